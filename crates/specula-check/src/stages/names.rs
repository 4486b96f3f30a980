//! Whether code and model speak of the same things, and whether a pass would mean anything.

use std::collections::BTreeSet;

use specula_engine::{Outcome, SiteKind};
use specula_source::index::Role;
use specula_tla::Spec;
use specula_tla::tree::{Expr, ExprKind, Level, UnaryOp};
use specula_trace::job::{NO_DEADLOCK, NO_PANIC};
use specula_trace::{Kind, PARKED, Trace, Value, same_name};

use super::Case;
use super::conform::Conformance;
use super::subjects::STEPS_OF_DRIVERS;
use crate::report::{Problem, Report, Verdict};

pub(super) fn compare(case: &Case<'_, '_>, traces: &[&Trace], report: &mut Report) {
    if case.loaded.derived.is_none() {
        compare_actions(case, traces, report);
    }
    compare_invariants(case, report);
    list_unmapped(case, traces, report);
}

fn compare_actions(case: &Case<'_, '_>, traces: &[&Trace], report: &mut Report) {
    let (context, model) = (case.context, &case.subject.name);
    let steps: Vec<_> = case.subject.functions(&context.index).flat_map(|function| &function.steps).collect();
    let recorded: BTreeSet<_> =
        traces.iter().flat_map(|trace| &trace.events).map(|event| event.site.action.as_str()).collect();
    let mut reported = BTreeSet::new();
    for step in steps.iter().filter(|step| {
        step.is_named && case.matcher.action(&step.name).is_none() && reported.insert(&step.name)
    }) {
        let problem = Problem::new(
            Verdict::Disagreement,
            "action-not-in-model",
            format!("the model `{model}` has no action `{}`", step.name),
        );
        let defined = case
            .loaded
            .model
            .spec()
            .visible_defs()
            .into_iter()
            .any(|def| same_name(&case.loaded.model.spec()[def].name, &step.name));
        let help = if defined {
            "it is defined, but `Next` does not reach it except inside another action"
        } else {
            "define an operator of that name, and use it in `Next`"
        };
        report.problems.push(problem.at(context.locator.source(&step.location)).help(help));
    }
    // Without a driver's traces, there is no telling which steps it makes itself.
    let of_any_driver = STEPS_OF_DRIVERS.into_iter().filter(|_| case.drivers.is_empty());
    let drivers_ran = case.drivers.iter().all(|driver| driver.is_usable());
    let declared = || {
        case.drivers
            .iter()
            .flat_map(|driver| &driver.answer.bounds)
            .filter_map(|bound| bound.split(' ').next())
    };
    for action in case.loaded.model.actions().iter().filter(|_| drivers_ran) {
        let mut in_code = steps
            .iter()
            .map(|step| step.name.as_str())
            .chain(recorded.iter().copied())
            .chain(declared())
            .chain(of_any_driver.clone());
        if !in_code.any(|name| same_name(name, &action.name))
            && action.def.is_none_or(|def| !case.loaded.hidden.contains(&def))
            && !only_stutters(case, action)
        {
            let problem = Problem::new(
                Verdict::Disagreement,
                "action-not-in-code",
                format!("the code has no step for the model's action `{}`", action.name),
            );
            let help = format!(
                "mark the code that takes it; if the code cannot record it, list it in model.toml: `hidden = [\"{}\"]`",
                action.name
            );
            let of_driver = STEPS_OF_DRIVERS.iter().any(|name| same_name(name, &action.name));
            let help = if of_driver {
                "this step is a driver's: declare the fault there, as with `crashes`, `losses` or `may_cancel`".to_owned()
            } else {
                help
            };
            report.problems.push(problem.at(case.tla(action.span)).help(help));
        }
    }
}

/// An action like `Done /\ UNCHANGED vars`, which models have so that their end is no deadlock.
pub(super) fn only_stutters(case: &Case<'_, '_>, action: &specula_engine::Action) -> bool {
    let spec = case.loaded.model.spec();
    action.def.and_then(|def| spec[def].expr()).is_some_and(|body| changes_nothing(spec, body, 8))
}

fn changes_nothing(spec: &Spec, expr: &Expr, depth: usize) -> bool {
    match &expr.kind {
        _ if expr.level < Level::Action => true,
        ExprKind::Unary(UnaryOp::Unchanged, _) => true,
        ExprKind::And(all) | ExprKind::Or(all) => all.iter().all(|part| changes_nothing(spec, part, depth)),
        ExprKind::Call(def, _) => {
            depth > 0 && spec[*def].expr().is_some_and(|body| changes_nothing(spec, body, depth - 1))
        }
        _ => false,
    }
}

fn compare_invariants(case: &Case<'_, '_>, report: &mut Report) {
    let (context, model) = (case.context, &case.loaded.model);
    let config = model.config();
    let in_model = |name: &str| {
        config.invariants.iter().chain(&config.properties).any(|entry| same_name(&entry.name, name))
    };
    let is_ours = |name: &str| case.loaded.derived.is_some() && name == NO_PANIC;
    if config.invariants.iter().all(|entry| is_ours(&entry.name)) && config.properties.is_empty() {
        // Another driver of the type may have invariants of its own.
        let name = case.loaded.derived.as_ref().map_or(&case.subject.name, |derived| &derived.label);
        let message = format!("`{name}` has no invariant, so nothing could have failed");
        let problem = Problem::new(Verdict::Weak, "no-invariant", message);
        report.problems.push(problem.at(case.subject.location(context)).help("write an `#[specula::invariant]`; a written model also names its twin under INVARIANT in its cfg"));
    }
    let marked: Vec<_> = case
        .subject
        .functions(&context.index)
        .filter(|function| matches!(function.role, Role::Invariant(_)))
        .collect();
    for function in marked.iter().filter(|function| !in_model(&function.name)) {
        let problem = Problem::new(
            Verdict::Weak,
            "invariant-not-in-model",
            format!("the model does not check invariant `{}`", function.name),
        );
        report.problems.push(
            problem
                .at(context.locator.source(&function.location))
                .help("define its twin of the same name in TLA+, and name it under INVARIANT in the cfg"),
        );
    }
    let oracles: BTreeSet<_> = case.drivers.iter().flat_map(|driver| &driver.answer.oracles).collect();
    let is_alone = |name: &&String| !in_model(name) && !marked.iter().any(|function| function.name == **name);
    for driver in case.drivers {
        for name in driver.answer.oracles.iter().filter(is_alone) {
            report.uncovered(format!(
                "driver `{}`: its invariant `{name}` has no twin in the model, so only seeded runs checked it",
                driver.name
            ));
        }
    }
    let has_twin = |name: &str| {
        oracles
            .iter()
            .map(|oracle| oracle.as_str())
            .chain(marked.iter().map(|function| function.name.as_str()))
            .chain([NO_PANIC, NO_DEADLOCK])
            .any(|oracle| same_name(oracle, name))
    };
    let alone: Vec<_> = config
        .invariants
        .iter()
        .chain(&config.properties)
        .filter(|entry| !has_twin(&entry.name))
        .map(|entry| format!("`{}`", entry.name))
        .collect();
    if !alone.is_empty() {
        report.uncovered(format!(
            "{} of `{}` ran on the model only, with no Rust twin",
            alone.join(", "),
            case.subject.name
        ));
    }
}

/// Nobody is parked, or the field is the id by which its instance was matched.
fn says_nothing(variable: &str, value: &Value) -> bool {
    match value {
        Value::Set(parked) => variable == PARKED && parked.is_empty(),
        Value::Partial(entries) => entries.iter().all(|(id, value)| id == value),
        _ => false,
    }
}

/// Whether the user cannot mark the type. A primitive one is opaque only as a type parameter.
fn is_foreign(type_name: &str, published: &[String]) -> bool {
    let is_theirs = |home| ["core", "alloc", "std"].contains(&home) || published.iter().any(|it| it == home);
    type_name.split_once("::").is_none_or(|(home, _)| is_theirs(home))
}

/// Every recorded field is compared, or is listed here.
fn list_unmapped(case: &Case<'_, '_>, traces: &[&Trace], report: &mut Report) {
    let (mut unmapped, mut opaque, mut stuttering) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    let mut compares_state = false;
    let mut note_opaque = |value: &Value| {
        value.any(&mut |part| {
            opaque.extend(if let Value::Opaque(name) = part { Some(name.clone()) } else { None });
            false
        })
    };
    for event in traces.iter().flat_map(|trace| &trace.events) {
        for (name, value) in event.before.iter().chain(&event.after) {
            if let Some(counterpart) = case.matcher.counterpart(name) {
                compares_state |= !case.matcher.is_constant(counterpart);
                note_opaque(value);
            } else if !says_nothing(name, value) {
                unmapped.insert(format!("`{name}`"));
            }
        }
        let name = &event.site.action;
        let Some(action) = case.matcher.action(name) else {
            stuttering
                .extend(matches!(event.site.kind, Kind::Segment | Kind::Driver).then(|| format!("`{name}`")));
            continue;
        };
        for (argument, value) in &event.args {
            if case.matcher.parameters(action).any(|parameter| same_name(parameter, argument)) {
                note_opaque(value);
            } else {
                unmapped.insert(format!("the argument `{argument}` of `{name}`"));
            }
        }
        match event.result.as_ref().filter(|result| **result != Value::Tuple(Vec::new())) {
            Some(result) if case.matcher.compares_result(action) => _ = note_opaque(result),
            Some(_) => _ = unmapped.insert(format!("the result of `{name}`")),
            None => {}
        }
    }
    let model = &case.subject.name;
    let list = |names: BTreeSet<String>| (!names.is_empty()).then(|| Vec::from_iter(names).join(", "));
    let published = case.context.package.cargo.dependencies.iter().filter(|it| it.path.is_none());
    let published: Vec<_> = published.map(|it| it.name.replace('-', "_")).collect();
    let (foreign, opaque) = opaque.into_iter().partition(|name| is_foreign(name, &published));
    let texts = [
        list(unmapped).map(|names| format!("recorded but unmapped, since `{model}` has no counterpart: {names}")),
        list(opaque).map(|names| format!("values of these types are opaque and were not compared; mark them `#[specula::state]`: {names}")),
        list(foreign).map(|names| format!("values of type parameters and of other crates' types are opaque and were not compared; `#[specula(with = ..)]` can show a part: {names}")),
        list(stuttering).map(|names| format!("steps with no action in `{model}`, checked only to leave its variables alone: {names}")),
    ];
    texts.into_iter().flatten().for_each(|text| report.uncovered(text));
    let compares_results = case
        .loaded
        .model
        .actions()
        .iter()
        .any(|action| action.def.is_some_and(|def| case.matcher.compares_result(def)));
    if !compares_state && !compares_results && traces.iter().any(|trace| !trace.events.is_empty()) {
        let problem = Problem::new(
            Verdict::Weak,
            "nothing-compared",
            format!("no variable of `{model}` is among those that the code recorded"),
        );
        report.problems.push(
            problem
                .at(case.subject.location(case.context))
                .help("name the model's variables after the fields"),
        );
    }
}

/// For a check that found nothing: that must not be because parts of it never ran.
pub(super) fn require_exercised(
    case: &Case<'_, '_>,
    conformance: &Conformance,
    outcome: &Outcome,
    report: &mut Report,
) {
    let (context, model) = (case.context, &case.subject.name);
    if !case.drivers.iter().all(|driver| driver.is_usable()) {
        return;
    }
    if conformance.traces > 0 {
        super::conform::list_untaken_paths(case, conformance, outcome, report);
    }
    let mut weak = |code, message: String, location, help: &str| {
        report.problems.push(Problem::new(Verdict::Weak, code, message).at(location).help(help))
    };
    if conformance.traces == 0 {
        let help =
            "add a test that runs the marked code, a `#[specula::driver]`, or `Default` and argument domains";
        return weak(
            "no-traces",
            format!("no trace ties `{model}` to the code"),
            case.subject.location(context),
            help,
        );
    }
    let idle_turns =
        case.loaded.derived.iter().flat_map(|derived| &derived.steps).filter(|step| step.is_idle_turn());
    let mut reported: BTreeSet<&str> = idle_turns.map(|step| step.operator.as_str()).collect();
    for action in case
        .loaded
        .model
        .actions()
        .iter()
        .filter(|action| !only_stutters(case, action) && reported.insert(&*action.name))
    {
        let sites = || {
            outcome.coverage.iter().filter(|site| site.kind == SiteKind::Action && site.name == action.name)
        };
        let is_traced = action
            .def
            .is_none_or(|def| conformance.actions.contains(&def) || case.loaded.hidden.contains(&def));
        let step = case
            .subject
            .functions(&context.index)
            .flat_map(|function| &function.steps)
            .find(|step| same_name(&step.name, &action.name));
        let location =
            Some(step.map_or_else(|| case.tla(action.span), |step| context.locator.source(&step.location)));
        if outcome.stopped.is_none() && sites().next().is_some() && sites().all(|site| site.steps == 0) {
            weak(
                "action-never-fires",
                format!("`{}` is never enabled in the model", action.name),
                location,
                "raise the bounds, or mend its guard",
            );
        } else if !is_traced {
            weak(
                "action-never-traced",
                format!("no trace has a step of `{}`", action.name),
                location,
                "call it from a test or a driver, or raise `runs` in specula.toml",
            );
        }
    }
    let evaluated = |name: &String| case.drivers.iter().any(|driver| driver.answer.oracles.contains(name));
    for function in
        case.subject.functions(&context.index).filter(|function| matches!(function.role, Role::Invariant(_)))
    {
        if !evaluated(&function.name) {
            let help = match case.drivers {
                [] => {
                    "only a driver can: write a `#[specula::driver]`, or give the type `Default` and its actions argument domains"
                }
                _ => {
                    "give its object to the driver with `shared` or `owned`; one at quiescence needs a run in which nobody can move"
                }
            };
            weak(
                "invariant-never-ran",
                format!("no run evaluated invariant `{}`", function.name),
                Some(context.locator.source(&function.location)),
                help,
            );
        }
    }
}

#[test]
fn only_the_users_own_types_are_to_be_marked() {
    let published = ["bytes".to_owned()];
    let names = ["core::task::Waker", "u8", "bytes::Bytes", "demo::Entry<core::task::Waker>"];
    assert_eq!(names.map(|name| is_foreign(name, &published)), [true, true, true, false]);
}
