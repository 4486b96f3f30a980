//! A short search of one model.

use specula_engine::matching::Matcher;
use specula_engine::{Behavior, CheckOptions, Violation};
use specula_source::index::Role;
use specula_trace::job::{NO_DEADLOCK, NO_PANIC};
use specula_trace::{PARKED, Value, same_name};

use super::super::explore::follows_another;
use super::super::{Case, Context, Loaded, Subject, names, steps};
use super::Outline;
use crate::report::{Binding, Location, Problem, Report, Step};

const MAX_STATES: u64 = 100_000;
/// After a first violation, other properties get so many states.
const STATES_AFTER_VIOLATION: u64 = 1_000;
/// The variables of a derived model that stand for no field.
const BOOKKEEPING: [&str; 5] = ["pc", "locals", "held", "waits_on", "panic"];

/// A violation in a model, which no run of the code has confirmed.
#[derive(Clone)]
pub struct Suspicion {
    pub property: String,
    pub message: String,
    pub location: Location,
    pub start: Vec<Binding>,
    pub steps: Vec<Step>,
}

/// Gives the properties that hold, if the search came to its end and the model has no hole.
pub(super) fn search(
    context: &Context<'_>,
    subject: &Subject,
    loaded: &Loaded,
    outline: &mut Outline,
    report: &mut Report,
) -> Vec<String> {
    let model = &loaded.model;
    let case = match Matcher::new(model, loaded.hidden.clone()) {
        Ok(matcher) => Case { context, subject, loaded, drivers: &[], matcher },
        Err(error) => {
            report.problems.push(loaded.problem(context.locator, &error));
            return Vec::new();
        }
    };
    // The other comparisons need traces.
    let mut compared = Report::default();
    names::compare(&case, &[], &mut compared);
    report.problems.extend(compared.problems.into_iter().filter(|it| it.code == "action-not-in-model"));

    let run = |max_states: u64, keep_going| {
        let options = CheckOptions {
            workers: 1,
            max_depth: subject.config.max_depth,
            max_states: Some(subject.config.max_states.map_or(max_states, |own| max_states.min(own.get()))),
            max_time: context.options.timeout,
            // Only replay can tell a deadlock from a normal end.
            check_deadlock: Some(false),
            keep_going,
            ..CheckOptions::default()
        };
        specula_engine::check(model, &options, &mut |_| {}, context.options.cancel)
    };
    let outcome = run(MAX_STATES, false);
    if let Some(failure) = &outcome.failure {
        let steps =
            failure.behavior.as_ref().map(|behavior| shown_steps(&case, behavior)).unwrap_or_default();
        report.problems.push(Problem { steps, ..loaded.problem(context.locator, &failure.error) });
    }
    let further =
        if outcome.violations.is_empty() { Vec::new() } else { run(STATES_AFTER_VIOLATION, true).violations };
    for violation in outcome.violations.iter().chain(further.iter().filter(|it| !follows_another(model, it)))
    {
        let Some(behavior) = &violation.behavior else {
            let message = format!("`{}` is false in the model", violation.name);
            report.problems.push(Problem::error("model", message).at(case.tla(violation.span)));
            continue;
        };
        let suspicion = suspicion(&case, violation, behavior);
        // A derived model's comes last, and is the one that follows the code.
        outline.suspicions.retain(|known| !same_name(&known.property, &suspicion.property));
        outline.suspicions.push(suspicion);
    }
    let is_whole = outcome.verdict() == specula_engine::Verdict::Ok
        && !outcome.cut.states
        && loaded.derived.as_ref().is_some_and(|derived| derived.holes.is_empty());
    let properties =
        model.invariants().iter().map(|entry| entry.name.to_string()).chain([NO_PANIC.to_owned()]);
    properties.filter(|_| is_whole).collect()
}

fn is_shown(case: &Case<'_, '_>, path: &str) -> bool {
    case.loaded.derived.is_none() || !BOOKKEEPING.contains(&path.split(['[', '.']).next().unwrap_or(path))
}

/// As a run of the code would show them.
fn shown_steps(case: &Case<'_, '_>, behavior: &Behavior) -> Vec<Step> {
    let mut steps = steps::of_behavior(case, behavior);
    for step in &mut steps {
        step.changes.retain(|change| is_shown(case, &change.variable));
        step.actor =
            step.args.extract_if(.., |it| it.name == "actor").next().map(|it| format!("thread {}", it.value));
        let mut derived = case.loaded.derived.iter().flat_map(|derived| &derived.steps);
        if let Some(own) = derived.find(|it| it.operator == step.action || it.name == step.action) {
            step.action = own.name.clone();
            step.location = Some(case.context.locator.source(&own.location));
        }
    }
    steps.retain(|step| step.action != specula_derive::UNSEEN || !step.changes.is_empty());
    steps
}

fn suspicion(case: &Case<'_, '_>, violation: &Violation, behavior: &Behavior) -> Suspicion {
    let (context, model) = (case.context, &case.loaded.model);
    let steps = shown_steps(case, behavior);
    let mut invariants =
        case.subject.functions(&context.index).filter(|it| matches!(it.role, Role::Invariant(_)));
    let twin = invariants.find(|function| same_name(&function.name, &violation.name));
    let built_in = [NO_PANIC, NO_DEADLOCK].into_iter().find(|ours| same_name(ours, &violation.name));
    let property = twin.map(|twin| twin.name.as_str()).or(built_in).unwrap_or(&violation.name).to_owned();
    let panic = panic_of(case, behavior).filter(|_| built_in == Some(NO_PANIC));
    let message = match &panic {
        Some((_, message)) => format!("the code can panic: {message}"),
        None if built_in == Some(NO_DEADLOCK) => "the code can deadlock".to_owned(),
        None if case.loaded.derived.is_some() => format!("invariant `{property}` can fail"),
        None => format!("`{property}` fails in the written model"),
    };
    let entry = model.config().entries().find(|entry| entry.name == violation.name);
    let location = (twin.map(|twin| context.locator.source(&twin.location)))
        .or(panic.map(|(location, _)| location))
        .or_else(|| steps.last().filter(|_| case.loaded.derived.is_some())?.location.clone())
        .unwrap_or_else(|| case.tla(entry.map_or(violation.span, |entry| model.spec()[entry.def].span)));
    let mut start = case.matcher.fields(&behavior.initial);
    start
        .retain(|(name, value)| is_shown(case, name) && (name != PARKED || *value != Value::Set(Vec::new())));
    Suspicion { property, message, location, start: steps::bindings(&start), steps }
}

/// A derived model holds it as `file:line: message`.
fn panic_of(case: &Case<'_, '_>, behavior: &Behavior) -> Option<(Location, String)> {
    let state = case.matcher.fields(behavior.last());
    let (_, Value::Str(text)) = state.iter().find(|(name, _)| name == "panic")? else { return None };
    let (place, message) = text.split_once(": ")?;
    let (file, line) = place.rsplit_once(':')?;
    Some((case.context.locator.line(file, line.parse().ok()?), message.to_owned()))
}
