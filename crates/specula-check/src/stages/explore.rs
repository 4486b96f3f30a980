//! Explores a model.

use std::time::Duration;

use specula_engine::{CheckOptions, Cut, Model, Outcome, Progress, Stop, ViolationKind};
use specula_tla::tree::DefKind;
use specula_trace::PARKED;

use super::{Case, Context, Subject, steps};
use crate::report::{Fallible, Problem, Report, Verdict};

/// So many states without a successor are replayed, to tell deadlocks from normal ends.
const MAX_DEAD_ENDS: usize = 400;
/// After a first violation, other causes get ten times the states that it took, and at least so many.
const MIN_STATES_AFTER_VIOLATION: u64 = 50_000;

#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub(super) depth: Option<usize>,
    pub(super) states: Option<u64>,
}

impl Limits {
    pub(super) fn of(subject: &Subject) -> Limits {
        Limits { depth: subject.config.max_depth, states: subject.config.max_states.map(u64::from) }
    }
}

pub(super) struct Searched {
    pub(super) outcome: Outcome,
    pub(super) states_to_violation: Option<u64>,
}

/// The search of the reference model.
pub(super) fn explore(case: &Case<'_, '_>, report: &mut Report) -> Fallible<Outcome> {
    let title = format!("`{}`", case.subject.name);
    let Searched { outcome, .. } = search(case, &case.loaded.model, &title, Limits::of(case.subject), true)?;
    if let Some(failure) = &outcome.failure {
        let steps =
            failure.behavior.as_ref().map(|behavior| steps::of_behavior(case, behavior)).unwrap_or_default();
        report.problems.push(Problem { steps, ..case.loaded.problem(case.context.locator, &failure.error) });
    }
    report.problems.extend(incomplete(case, &title, &outcome));
    Ok(outcome)
}

fn timeout(context: &Context<'_>) -> Duration {
    context.options.timeout.unwrap_or(Duration::from_secs(context.settings.timeout.get().into()))
}

/// For the embedded checker.
pub(super) fn options(case: &Case<'_, '_>, model: &Model, limits: Limits) -> CheckOptions {
    // Only a thread or a task can be left waiting.
    let has_actors = case
        .drivers
        .iter()
        .flat_map(|driver| &driver.answer.traces)
        .any(|trace| trace.start.iter().any(|(name, _)| name == PARKED));
    let check_deadlock = model.config().check_deadlock && has_actors;
    CheckOptions {
        max_depth: limits.depth,
        max_states: limits.states,
        max_time: Some(timeout(case.context)),
        max_memory: Some(u64::from(case.context.settings.memory_mib.get()) << 20),
        check_deadlock: Some(check_deadlock),
        collect_deadlocks: if check_deadlock { MAX_DEAD_ENDS } else { 0 },
        witnesses: true,
        ..CheckOptions::default()
    }
}

/// Breadth first. With `goes_on`, a violation is followed by a search for those that have other causes.
pub(super) fn search(
    case: &Case<'_, '_>,
    model: &Model,
    title: &str,
    limits: Limits,
    goes_on: bool,
) -> Fallible<Searched> {
    let (context, options) = (case.context, options(case, model, limits));
    let mut progress = |progress: &Progress| {
        (context.options.progress)(&format!(
            "exploring {}: {} states, depth {}",
            title.replace('`', ""),
            progress.distinct_states,
            progress.depth
        ))
    };
    let mut outcome = match context.options.explorer {
        Some(explorer) => search_elsewhere(&options, |options| {
            explorer(model, options, &mut progress, context.options.cancel)
                .map_err(|cause| Problem::error("engine", cause))
        })?,
        None => specula_engine::check(model, &options, &mut progress, context.options.cancel),
    };
    let states_to_violation = (!outcome.violations.is_empty()).then_some(outcome.distinct_states);
    if let Some(states) = states_to_violation.filter(|_| goes_on && context.options.explorer.is_none()) {
        let allowed = (states * 10).max(MIN_STATES_AFTER_VIOLATION).min(limits.states.unwrap_or(u64::MAX));
        let options =
            CheckOptions { keep_going: true, each_cause: true, max_states: Some(allowed), ..options };
        let mut further = specula_engine::check(model, &options, &mut progress, context.options.cancel);
        further.violations.retain(|violation| {
            violation.kind == ViolationKind::Invariant || !follows_another(model, violation)
        });
        // The claim stays that of the first search, which the violation ended.
        if further.violations.len() > outcome.violations.len() {
            outcome.violations = further.violations;
        }
    }
    Ok(Searched { outcome, states_to_violation })
}

fn search_elsewhere(
    options: &CheckOptions,
    mut run: impl FnMut(&CheckOptions) -> Result<Outcome, Problem>,
) -> Result<Outcome, Problem> {
    let options =
        CheckOptions { max_memory: None, collect_deadlocks: 0, witnesses: false, ..options.clone() };
    let mut outcome = run(&options)?;
    // It stops at the first state without a successor, which may be a normal end.
    let Some(dead_end) = outcome.violations.pop_if(|violation| violation.kind == ViolationKind::Deadlock)
    else {
        return Ok(outcome);
    };
    let rest = run(&CheckOptions { check_deadlock: Some(false), ..options })?;
    // How many more there are is not known.
    Ok(Outcome { deadlocks: Vec::from_iter(dead_end.behavior), deadlocked_states: u64::MAX, ..rest })
}

pub(super) fn incomplete(case: &Case<'_, '_>, title: &str, outcome: &Outcome) -> Option<Problem> {
    let cause = match outcome.stopped? {
        Stop::Time => format!("ran out of time ({:?}; `timeout` in specula.toml)", timeout(case.context)),
        Stop::Memory => match &outcome.disk_failure {
            Some(failure) => format!("could not go on: {failure}"),
            None => "ran out of memory (`memory_mib` in specula.toml)".to_owned(),
        },
        _ => "was stopped".to_owned(),
    };
    let problem =
        Problem::new(Verdict::Incomplete, "search-incomplete", format!("the search of {title} {cause}"));
    Some(
        problem
            .help("bound the model with a CONSTRAINT, or with `max_depth` or `max_states` in its model.toml"),
    )
}

/// The limits that kept states from being explored, in words.
pub(super) fn cuts(limits: Limits, cut: Cut) -> impl Iterator<Item = String> {
    let depth = limits
        .depth
        .filter(|_| cut.depth)
        .map(|depth| format!("at most {depth} step{}", if depth == 1 { "" } else { "s" }));
    depth
        .into_iter()
        .chain(limits.states.filter(|_| cut.states).map(|states| format!("the first {states} states")))
}

/// Whether some invariant was broken on the way, so that this is only a consequence: a leak that overflows in the end.
pub(super) fn follows_another(model: &Model, violation: &specula_engine::Violation) -> bool {
    let is_broken = |state| {
        let holds = |def| {
            model.evaluate(def, &[], specula_engine::At::State(state)).and_then(|holds| holds.as_bool())
        };
        model.invariants().iter().any(|invariant| matches!(holds(invariant.def), Ok(false)))
    };
    violation
        .behavior
        .as_ref()
        .is_some_and(|behavior| behavior.states().take(behavior.steps.len()).any(is_broken))
}

/// What the claim about this model is limited to.
pub(super) fn bounds(case: &Case<'_, '_>, outcome: &Outcome) -> Vec<String> {
    let model = &case.loaded.model;
    let spec = model.spec();
    let constants = spec
        .visible_defs()
        .into_iter()
        .filter(|def| spec[*def].kind == DefKind::Constant && spec[*def].params.is_empty());
    let constants = constants.filter_map(|def| {
        Some(format!("{} = {}", spec[def].name, model.evaluate(def, &[], specula_engine::At::Constant).ok()?))
    });
    let constraints = model
        .config()
        .constraints
        .iter()
        .chain(&model.config().action_constraints)
        .filter(|_| case.loaded.derived.is_none())
        .map(|entry| {
            let text = spec[entry.def].expr().map_or(&*entry.name, |body| spec.sources.text(body.span));
            format!("only states with {}", text.split_whitespace().collect::<Vec<_>>().join(" "))
        });
    let drivers = case
        .drivers
        .iter()
        .filter(|driver| driver.is_usable())
        .map(|driver| format!("driver `{}`: {}", driver.name, driver.answer.bounds.join(", ")));
    let limits = case.loaded.derived.iter().flat_map(super::derived::bounds);
    constants
        .chain(constraints)
        .chain(limits)
        .chain(cuts(Limits::of(case.subject), outcome.cut))
        .chain(drivers)
        .collect()
}
