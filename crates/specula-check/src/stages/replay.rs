//! Model to code: counterexamples, dead ends and sampled behaviours are replayed through the drivers.

use std::collections::BTreeSet;

use specula_engine::matching::to_recorded;
use specula_engine::{Behavior, Outcome, Violation, ViolationKind};
use specula_trace::job::{NO_DEADLOCK, NO_PANIC, Plan, PlannedStep, Replay, ReplayOutcome};
use specula_trace::{Value, same_name};

use super::drivers::{Driver, Source};
use super::findings::{self, Lead, Suspect, Suspicion};
use super::{Case, names, rejections, steps};
use crate::report::{Doubt, Fallible, Problem, Report, Verdict};

const SAMPLE_STEPS: usize = 25;
const TOURED_STEPS_A_RUN: usize = 20;

enum Purpose<'a> {
    Violation(&'a Violation),
    DeadEnd,
    Sample,
}

struct Attempt<'a, 'd> {
    purpose: Purpose<'a>,
    scenario: Option<&'a str>,
    behavior: Behavior,
    plan: Plan,
    /// The most telling answer of any driver so far.
    best: Option<(&'d Driver, Replay)>,
}

/// Gives how many of the model's behaviours the code followed. Samples are tried only if `sample`: where code and
/// model are known to disagree, they would only say so again.
pub(super) fn replay<'d>(
    case: &Case<'_, 'd>,
    outcome: &Outcome,
    sample: bool,
    suspects: &mut Vec<Suspect<'d>>,
    report: &mut Report,
) -> Fallible<usize> {
    let mut samples = Vec::new();
    if sample && outcome.violations.is_empty() && outcome.failure.is_none() {
        samples.extend(outcome.coverage.iter().filter_map(|site| site.witness.clone()));
        let settings = &case.context.settings;
        let length = case.subject.config.max_depth.unwrap_or(SAMPLE_STEPS).min(SAMPLE_STEPS);
        let seeds = (0..settings.samples).map(|number| settings.seed.wrapping_add(number));
        samples.extend(seeds.filter_map(|seed| case.loaded.model.sample(seed, length).ok()));
        if case.loaded.derived.is_some() && case.drivers.iter().any(|driver| hides_state(driver)) {
            let (tours, is_whole) =
                super::tours::tours(&case.loaded.model, settings.runs * TOURED_STEPS_A_RUN);
            samples.extend(tours);
            if !is_whole {
                report.uncovered(format!(
                    "part of the state of `{}` is opaque, and not every step of its model was replayed (`runs` in specula.toml)",
                    case.name()
                ));
            }
        }
    }
    replay_found(case, outcome, samples, None, suspects, report)
}

fn hides_state(driver: &Driver) -> bool {
    let states = driver.answer.traces.iter().flat_map(|trace| trace.events.iter().map(|event| &event.after));
    states.flatten().any(|(_, value)| value.any(&mut |part| matches!(part, Value::Opaque(_))))
}

/// All behaviours are the reference model's, whichever `scenario` led to them.
pub(super) fn replay_found<'d>(
    case: &Case<'_, 'd>,
    outcome: &Outcome,
    samples: Vec<Behavior>,
    scenario: Option<&str>,
    suspects: &mut Vec<Suspect<'d>>,
    report: &mut Report,
) -> Fallible<usize> {
    let mut attempts = Vec::new();
    let mut add = |purpose, behavior: &Behavior, oracle| {
        let (behavior, mut plan) = (behavior.clone(), plan(case, behavior));
        plan.oracle = oracle;
        if !attempts
            .iter()
            .any(|known: &Attempt<'_, '_>| known.plan == plan && matches!(purpose, Purpose::Sample))
        {
            attempts.push(Attempt { purpose, scenario, behavior, plan, best: None });
        }
    };
    for violation in &outcome.violations {
        match &violation.behavior {
            Some(behavior) => add(Purpose::Violation(violation), behavior, twin_of(case, &violation.name)),
            None => report.problems.push(
                Problem::error("model", format!("`{}` is false in the model", violation.name))
                    .at(case.tla(violation.span)),
            ),
        }
    }
    outcome
        .deadlocks
        .iter()
        .for_each(|behavior| add(Purpose::DeadEnd, behavior, Some(NO_DEADLOCK.to_owned())));
    // Beyond a bug, the code may panic where the model goes on.
    if case.drivers.iter().all(|driver| driver.answer.failures.is_empty()) {
        samples.iter().for_each(|behavior| add(Purpose::Sample, behavior, None));
    }
    ask_drivers(case, &mut attempts, report)?;

    let followed = attempts
        .iter()
        .filter(|attempt| attempt.outcome().is_some_and(|outcome| outcome < ReplayOutcome::Diverged))
        .count();
    attempts.sort_by_key(|attempt| {
        (
            matches!(attempt.purpose, Purpose::Sample),
            attempt.best.as_ref().map_or(0, |(_, replay)| replay.steps_taken),
        )
    });
    let mut diverged_at = BTreeSet::new();
    for attempt in attempts {
        judge(case, attempt, &mut diverged_at, suspects, report);
    }
    if (1..outcome.deadlocked_states).contains(&(outcome.deadlocks.len() as u64)) && suspects.is_empty() {
        let message = format!(
            "only the first {} of the states of `{}` without a successor were replayed, and another may be a deadlock",
            outcome.deadlocks.len(),
            case.subject.name
        );
        let help = "let its normal ends stutter, with a disjunct `Done /\\ UNCHANGED vars` in `Next`";
        report.problems.push(Problem::new(Verdict::Incomplete, "too-many-dead-ends", message).help(help));
    }
    Ok(followed)
}

impl Attempt<'_, '_> {
    fn outcome(&self) -> Option<ReplayOutcome> {
        self.best.as_ref().map(|(_, replay)| replay.outcome)
    }

    /// The action at which replay stopped, and the cause, if the generated driver cannot call it.
    fn uncalled(&self) -> Option<&(String, String)> {
        let (driver, replay) = self.best.as_ref()?;
        let Source::Generated(generated) = &driver.source else { return None };
        let stuck = self.plan.steps.get(replay.steps_taken)?;
        generated.uncalled.iter().find(|(action, _)| same_name(action, &stuck.action))
    }

    fn is_settled(&self) -> bool {
        self.outcome() == Some(ReplayOutcome::Reproduced)
            || (self.plan.oracle.is_none() && self.outcome() == Some(ReplayOutcome::Followed))
    }
}

fn ask_drivers<'d>(
    case: &Case<'_, 'd>,
    attempts: &mut [Attempt<'_, 'd>],
    report: &mut Report,
) -> Fallible<()> {
    // A spent budget leaves open what a divergence would close.
    let rank = |replay: &Replay| {
        (replay.outcome == ReplayOutcome::Diverged, replay.outcome, std::cmp::Reverse(replay.steps_taken))
    };
    for &driver in case.drivers.iter().filter(|driver| driver.is_usable()) {
        let open: Vec<_> = attempts.iter_mut().filter(|attempt| !attempt.is_settled()).collect();
        if open.is_empty() {
            break;
        }
        (case.context.options.progress)(&format!(
            "replaying {} behaviours through {}",
            open.len(),
            driver.name
        ));
        let answer =
            driver.ask(case.context, 0, open.iter().map(|attempt| attempt.plan.clone()).collect())?;
        report.problems.extend(answer.trouble.map(|trouble| driver.problem(case.context, &trouble)));
        for (attempt, replay) in open.into_iter().zip(answer.replays) {
            if attempt.best.as_ref().is_none_or(|(_, best)| rank(&replay) < rank(best)) {
                attempt.best = Some((driver, replay));
            }
        }
    }
    Ok(())
}

pub(super) fn twin_of(case: &Case<'_, '_>, property: &str) -> Option<String> {
    let marked = case
        .subject
        .functions(&case.context.index)
        .filter(|function| matches!(function.role, specula_source::index::Role::Invariant(_)));
    let oracles = case
        .drivers
        .iter()
        .flat_map(|driver| &driver.answer.oracles)
        .chain(marked.map(|function| &function.name));
    oracles
        .map(String::as_str)
        .chain([NO_PANIC, NO_DEADLOCK])
        .find(|oracle| same_name(oracle, property))
        .map(str::to_owned)
}

fn plan(case: &Case<'_, '_>, behavior: &Behavior) -> Plan {
    let model = &case.loaded.model;
    let is_hidden = |action: &specula_engine::Action| {
        action.def.is_some_and(|def| case.loaded.hidden.contains(&def)) || names::only_stutters(case, action)
    };
    let step = |step: &specula_engine::Step| {
        let parameters = step.label.def.into_iter().flat_map(|def| case.matcher.parameters(def));
        PlannedStep {
            action: step.label.name.to_string(),
            parameters: parameters
                .zip(&step.label.args)
                .map(|(name, value)| (name.to_owned(), to_recorded(value)))
                .collect(),
            state: case.matcher.fields(&step.state),
            hidden: model.actions().iter().any(|action| action.name == step.label.name && is_hidden(action)),
        }
    };
    let actions = model
        .actions()
        .iter()
        .filter(|action| !is_hidden(action))
        .map(|action| action.name.to_string())
        .collect();
    Plan {
        start: case.matcher.fields(&behavior.initial),
        steps: behavior.steps.iter().map(step).collect(),
        actions,
        oracle: None,
        by_moves: case.loaded.derived.is_some(),
    }
}

fn judge<'d>(
    case: &Case<'_, 'd>,
    attempt: Attempt<'_, 'd>,
    diverged_at: &mut BTreeSet<String>,
    suspects: &mut Vec<Suspect<'d>>,
    report: &mut Report,
) {
    let name = case.name();
    let outcome = attempt.outcome();
    if let Some((driver, witness)) =
        attempt.best.as_ref().and_then(|(driver, replay)| Some((*driver, replay.witness.clone()?)))
    {
        let by_model = attempt.plan.oracle.is_some();
        let lead = Lead { by_model, scenario: attempt.scenario.map(str::to_owned), other_ways: Vec::new() };
        findings::add_witness(&case.context.index, suspects, driver, witness, lead);
        if by_model {
            return;
        }
    }
    match (&attempt.purpose, outcome) {
        (Purpose::Sample | Purpose::DeadEnd, _) if attempt.uncalled().is_some() => {}
        (Purpose::Violation(violation), _) => {
            findings::add_suspicion(suspects, suspicion(case, violation, &attempt))
        }
        (_, Some(ReplayOutcome::Diverged)) => {
            let Some((_, replay)) = &attempt.best else { return };
            let stuck = attempt
                .plan
                .steps
                .get(replay.steps_taken)
                .map(|step| step.action.clone())
                .unwrap_or_default();
            if diverged_at.insert(stuck) {
                let mut steps = steps::of_behavior(case, &attempt.behavior);
                steps.truncate(replay.steps_taken + 1);
                let problem = Problem::new(
                    Verdict::Disagreement,
                    "diverged",
                    format!("`{name}` allows a behaviour that the code cannot follow"),
                );
                let problem = problem
                    .at(steps.last().and_then(|step| step.location.clone()))
                    .note(divergence(&attempt.plan, replay));
                report.problems.push(Problem {
                    steps,
                    ..problem.help("tighten the model, or let the driver do what the model allows")
                });
            }
        }
        (Purpose::DeadEnd, Some(ReplayOutcome::BudgetSpent))
            if diverged_at.insert(NO_DEADLOCK.to_owned()) =>
        {
            let problem = Problem::new(
                Verdict::Incomplete,
                "budget-spent",
                format!(
                    "a state of `{name}` has no successor, and replay could not tell whether the code deadlocks there"
                ),
            );
            report.problems.push(Problem {
                steps: steps::of_behavior(case, &attempt.behavior),
                ..problem.help("raise `replay_budget` in specula.toml")
            });
        }
        (Purpose::DeadEnd, Some(ReplayOutcome::Followed)) => {
            if let Some((driver, _)) = &attempt.best {
                let driver = &driver.name;
                report.uncovered(format!(
                    "`{name}` ends in states from which driver `{driver}` could still go on"
                ));
            }
        }
        (Purpose::Sample, Some(ReplayOutcome::BudgetSpent)) => report.uncovered(format!(
            "some sampled behaviours of `{name}` were not replayed to their end: `replay_budget` was spent"
        )),
        (Purpose::Sample, None) => report.uncovered(format!(
            "no behaviour of `{name}` was replayed on the code, so the model may allow too much"
        )),
        _ => {}
    }
}

fn divergence(plan: &Plan, replay: &Replay) -> String {
    let Some(step) = plan.steps.get(replay.steps_taken) else {
        return "diverged: no run of the driver starts in the model's state".to_owned();
    };
    let instead =
        replay.instead.as_ref().map(|event| match Value::first_difference(&event.after, &step.state) {
            _ if event.panicked => format!("; the code's `{event}` panics"),
            Some((variable, recorded, expected)) => {
                let (path, recorded, expected) = rejections::narrow(variable.to_owned(), recorded, expected);
                format!("; after `{event}` the code has `{path}` = {recorded}, and the model {expected}")
            }
            None => String::new(),
        });
    format!(
        "diverged: no run of the driver takes step {}, `{}`{}",
        replay.steps_taken + 1,
        step.action,
        instead.unwrap_or_default()
    )
}

fn suspicion(case: &Case<'_, '_>, violation: &Violation, attempt: &Attempt<'_, '_>) -> Suspicion {
    let property = attempt.plan.oracle.clone().unwrap_or_else(|| violation.name.to_string());
    let (doubt, note) = match (&attempt.best, &attempt.plan.oracle) {
        (None, _) => {
            (Doubt::NoDriver, "there is no driver to replay it with; write a `#[specula::driver]`".to_owned())
        }
        _ if attempt.uncalled().is_some() => {
            let cause = attempt.uncalled().map(|(action, cause)| format!("replay cannot call `{action}`: {cause}"));
            (Doubt::NoDriver, cause.unwrap_or_default())
        }
        (Some((_, replay)), _) if replay.outcome == ReplayOutcome::Diverged => {
            (Doubt::Diverged, divergence(&attempt.plan, replay))
        }
        (Some((_, replay)), _) if replay.outcome == ReplayOutcome::BudgetSpent => (
            Doubt::BudgetSpent,
            format!("replay got as far as step {} before `replay_budget` was spent", replay.steps_taken),
        ),
        (Some(_), None) if violation.kind != ViolationKind::Invariant => (
            Doubt::NoOracle,
            "the code takes these steps, but no test can judge such a property; say what must not happen in an invariant, perhaps `at = quiescence`".to_owned(),
        ),
        (Some(_), None) => (
            Doubt::NoOracle,
            format!(
                "the code takes these steps, but has no `#[specula::invariant]` named like `{property}` to judge them"
            ),
        ),
        (Some(_), Some(_)) => (
            Doubt::Held,
            format!("held: the code takes these steps, and `{property}` holds in Rust; the twins differ"),
        ),
    };
    let model = &case.loaded.model;
    let in_rust = case
        .subject
        .functions(&case.context.index)
        .find(|function| function.name == property && attempt.plan.oracle.is_some());
    let entries = model.invariants().iter().chain(&model.config().properties);
    let in_tla = entries
        .into_iter()
        .find(|entry| *entry.name == *violation.name)
        .map_or(violation.span, |entry| model.spec()[entry.def].span);
    let forever = attempt.behavior.cycle.as_ref().map(|cycle| match cycle {
        specula_engine::Cycle::Stutter => "then nothing more happens".to_owned(),
        specula_engine::Cycle::BackTo { state, .. } => {
            format!("then it repeats for ever from step {}", state + 1)
        }
    });
    Suspicion {
        message: format!(
            "{} `{property}` fails in the model",
            if violation.kind == ViolationKind::Invariant { "invariant" } else { "property" }
        ),
        location: in_rust
            .map_or_else(|| case.tla(in_tla), |function| case.context.locator.source(&function.location)),
        start: steps::bindings(&attempt.plan.start),
        steps: steps::of_behavior(case, &attempt.behavior),
        trace: specula_engine::debug::trace_of(model, &attempt.behavior, &property),
        notes: forever.into_iter().chain([note]).collect(),
        scenario: attempt.scenario.map(str::to_owned),
        property,
        doubt,
    }
}
