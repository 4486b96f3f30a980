//! The traces that stay within a scenario must be behaviours of it.

use specula_engine::scenario::{Fit, Follower};
use specula_engine::{Behavior, Model, Step};
use specula_trace::Trace;

use super::search::Run;
use crate::report::{Problem, Report, Verdict};
use crate::stages::{Case, steps};
use crate::traces::describe;

/// The traces that are behaviours of the reference model from start to end, less the steps that change nothing.
pub(super) fn as_behaviors<'t>(case: &mut Case<'_, '_>, traces: &[&'t Trace]) -> Vec<(&'t Trace, Behavior)> {
    let behavior = |trace: &&'t Trace| {
        let validation = case.matcher.validate(trace);
        if validation.rejection.is_some() || validation.error.is_some() || !validation.remarks.is_empty() {
            return None;
        }
        let mut path = validation.path.into_iter();
        let mut behavior = Behavior { initial: path.next()?.state, steps: Vec::new(), cycle: None };
        for matched in path {
            if matched.state != *behavior.last() {
                behavior.steps.push(Step { label: matched.label?, state: matched.state });
            }
        }
        Some((*trace, behavior))
    };
    traces.iter().filter_map(behavior).collect()
}

/// Gives how many stay within the scenario. The others are validated up to the step with which they leave it.
pub(super) fn validate(
    run: &Run<'_, '_, '_>,
    model: &Model,
    traces: &[(&Trace, Behavior)],
    report: &mut Report,
) -> usize {
    let definition = run.definition;
    let fits = Follower::new(&definition.scenario, &definition.projection, &run.case.loaded.model, model)
        .and_then(|mut follower| {
            traces
                .iter()
                .map(|(_, behavior)| follower.follow(&behavior.initial, &behavior.steps))
                .collect::<Result<Vec<_>, _>>()
        });
    let fits = fits.unwrap_or_else(|error| {
        let problem = run.problem(&model.spec().sources, &error.to_diagnostic());
        let is_known = report.problems.iter().any(|known| known.message == problem.message);
        report.problems.extend((!is_known).then_some(problem));
        Vec::new()
    });
    let missing = fits.iter().zip(traces).filter_map(|(fit, trace)| match *fit {
        Fit::Missing { end, group } => Some((end, group, trace)),
        _ => None,
    });
    if let Some((end, group, (trace, behavior))) = missing.min_by_key(|(end, ..)| *end) {
        let step = group
            .map_or("its last step".to_owned(), |at| format!("`{}`", definition.scenario.groups[at].name));
        let message = format!("{} lacks a behaviour that the code has", run.title());
        let problem = Problem::new(Verdict::Disagreement, "scenario-rejects-trace", message)
            .at(group.map_or(&definition.location, |at| &definition.group_locations[at]).clone())
            .note(format!("{} stays within it, and {step} cannot end in the same state", describe(trace)))
            .help("let its `tla` give every outcome of its actions, or narrow them by their arguments");
        let shown = Behavior { steps: behavior.steps[..end].to_vec(), ..behavior.clone() };
        report.problems.push(Problem { steps: steps::of_behavior(run.case, &shown), ..problem });
    }
    fits.iter().filter(|fit| **fit == Fit::Within).count()
}
