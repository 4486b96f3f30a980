//! Explores a model.

use std::time::Duration;

use specula_engine::{CheckOptions, Outcome, Progress, Stop, ViolationKind};
use specula_tla::tree::DefKind;
use specula_trace::PARKED;

use super::{Case, steps};
use crate::report::{Fallible, Problem, Report, Verdict};

/// So many states without a successor are replayed, to tell deadlocks from normal ends.
const MAX_DEAD_ENDS: usize = 400;
/// After a first violation, other properties get ten times the states that it took, and at least so many.
const MIN_STATES_AFTER_VIOLATION: u64 = 50_000;

pub(super) fn explore(case: &Case<'_, '_>, report: &mut Report) -> Fallible<Outcome> {
    let (context, model, name) = (case.context, &case.loaded.model, &case.subject.name);
    let timeout =
        context.options.timeout.unwrap_or(Duration::from_secs(context.settings.timeout.get().into()));
    // Only a thread or a task can be left waiting.
    let has_actors = case
        .drivers
        .iter()
        .flat_map(|driver| &driver.answer.traces)
        .any(|trace| trace.start.iter().any(|(name, _)| name == PARKED));
    let check_deadlock = model.config().check_deadlock && has_actors;
    let mut options = CheckOptions {
        max_depth: case.subject.config.max_depth,
        max_states: case.subject.config.max_states.map(u64::from),
        max_time: Some(timeout),
        check_deadlock: Some(check_deadlock),
        ..CheckOptions::default()
    };
    let mut progress = |progress: &Progress| {
        (context.options.progress)(&format!(
            "exploring {name}: {} states, depth {}",
            progress.distinct_states, progress.depth
        ))
    };
    let outcome = match context.options.explorer {
        Some(explorer) => {
            let mut run = |options: &CheckOptions| {
                explorer(model, options, &mut progress, context.options.cancel)
                    .map_err(|cause| Problem::error("engine", cause))
            };
            let mut outcome = run(&options)?;
            // It stops at the first state without a successor, which may be a normal end.
            if let Some(dead_end) =
                outcome.violations.pop_if(|violation| violation.kind == ViolationKind::Deadlock)
            {
                outcome = Outcome {
                    deadlocks: Vec::from_iter(dead_end.behavior),
                    ..run(&CheckOptions { check_deadlock: Some(false), ..options })?
                };
                // How many more there are is not known.
                outcome.deadlocked_states = u64::MAX;
            }
            outcome
        }
        None => {
            options.max_memory = Some(u64::from(context.settings.memory_mib.get()) << 20);
            (options.collect_deadlocks, options.witnesses) =
                (if check_deadlock { MAX_DEAD_ENDS } else { 0 }, true);
            let first = specula_engine::check(model, &options, &mut progress, context.options.cancel);
            if first.violations.is_empty() || model.invariants().len() + model.config().properties.len() < 2 {
                first
            } else {
                let allowed = (first.distinct_states * 10)
                    .max(MIN_STATES_AFTER_VIOLATION)
                    .min(options.max_states.unwrap_or(u64::MAX));
                let mut further = specula_engine::check(
                    model,
                    &CheckOptions { keep_going: true, max_states: Some(allowed), ..options },
                    &mut progress,
                    context.options.cancel,
                );
                if case.loaded.derived.is_some() {
                    further.violations.retain(|violation| !follows_another(model, violation));
                }
                // Beyond a violation the model may not even make sense.
                if further.violations.len() > first.violations.len() {
                    Outcome { failure: None, stopped: None, ..further }
                } else {
                    first
                }
            }
        }
    };

    if let Some(failure) = &outcome.failure {
        let steps =
            failure.behavior.as_ref().map(|behavior| steps::of_behavior(case, behavior)).unwrap_or_default();
        report.problems.push(Problem { steps, ..case.loaded.problem(context.locator, &failure.error) });
    }
    let cause = match outcome.stopped {
        Some(Stop::Time) => format!("ran out of time ({timeout:?}; `timeout` in specula.toml)"),
        Some(Stop::Memory) => "ran out of memory (`memory_mib` in specula.toml)".to_owned(),
        Some(_) => "was stopped".to_owned(),
        None => return Ok(outcome),
    };
    let problem =
        Problem::new(Verdict::Incomplete, "search-incomplete", format!("the search of `{name}` {cause}"));
    report
        .problems
        .push(problem.help(
            "bound the model with a CONSTRAINT, or with `max_depth` or `max_states` in its model.toml",
        ));
    Ok(outcome)
}

/// Whether some invariant was broken on the way, so that this is only a consequence: a leak that overflows in the end.
pub(super) fn follows_another(model: &specula_engine::Model, violation: &specula_engine::Violation) -> bool {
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
    let (model, config) = (&case.loaded.model, &case.subject.config);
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
    let depth = config.max_depth.filter(|_| outcome.cut.depth).map(|depth| format!("at most {depth} steps"));
    let states =
        config.max_states.filter(|_| outcome.cut.states).map(|states| format!("the first {states} states"));
    let drivers = case
        .drivers
        .iter()
        .filter(|driver| driver.is_usable())
        .map(|driver| format!("driver `{}`: {}", driver.name, driver.answer.bounds.join(", ")));
    let limits = case.loaded.derived.iter().flat_map(super::derived::bounds);
    constants.chain(constraints).chain(limits).chain(depth).chain(states).chain(drivers).collect()
}
