//! The search of one scenario, with all that it finds expanded into the reference model and judged there.

use std::path::Path;

use specula_engine::scenario::{Checks, Unexpanded};
use specula_engine::{Behavior, CheckOptions, Cut, Model, Outcome, Simulation, SiteKind, Violation};
use specula_tla::{Diagnostic, SourceMap};

use super::definition::Definition;
use crate::changes::learn;
use crate::report::{Fallible, Problem, Report, Verdict};
use crate::stages::explore::{self, Limits, Searched};
use crate::stages::{Case, steps};

/// Without `simulations`, so many for each of the settings' `samples`.
const SIMULATIONS_A_SAMPLE: u64 = 10;
/// A simulated behaviour is so many times as long as the breadth-first search was deep, and has at least so many steps.
const SIMULATED_LENGTH: (usize, usize) = (4, 100);

pub(super) struct Run<'r, 'a, 'd> {
    pub(super) case: &'r Case<'a, 'd>,
    pub(super) definition: &'r Definition<'r>,
    /// Where the module is written.
    pub(super) module: &'r Path,
}

#[derive(Default)]
pub(super) struct Found {
    /// The violations and dead ends that the reference model bears out.
    pub(super) in_reference: Outcome,
    /// A behaviour of the reference model for each kind of step of the scenario.
    pub(super) samples: Vec<Behavior>,
    pub(super) distinct_states: u64,
    pub(super) states_to_violation: Option<u64>,
    pub(super) simulated: u64,
    pub(super) cut: Cut,
}

/// The breadth-first search, and the simulation if one followed.
pub(super) struct Searches {
    breadth: Searched,
    simulation: Option<(u64, Outcome)>,
}

impl Searches {
    fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        std::iter::once(&self.breadth.outcome).chain(self.simulation.iter().map(|(_, outcome)| outcome))
    }

    pub(super) fn violations(&self) -> impl Iterator<Item = (&Violation, &Behavior)> {
        let violations = self.outcomes().flat_map(|outcome| &outcome.violations);
        violations.filter_map(|violation| Some((violation, violation.behavior.as_ref()?)))
    }

    /// Whether it went as far as the bounds allow.
    pub(super) fn is_complete(&self) -> bool {
        self.outcomes().all(|outcome| outcome.stopped.is_none() && outcome.failure.is_none())
    }
}

impl Run<'_, '_, '_> {
    pub(super) fn title(&self) -> String {
        format!("scenario `{}` of `{}`", self.definition.scenario.name, self.case.subject.name)
    }

    pub(super) fn limits(&self) -> Limits {
        let (own, of_model) = (self.definition.config, Limits::of(self.case.subject));
        Limits {
            depth: own.max_depth.or(of_model.depth),
            states: own.max_states.map(u64::from).or(of_model.states),
        }
    }

    pub(super) fn load(&self, checks: Checks<'_>) -> Fallible<Model> {
        // Not the module's own folder, whose copies would stand in for the user's files in messages.
        let (context, folder) = (self.case.context, self.module.with_extension(""));
        let loaded =
            self.definition.projection.load(&self.case.loaded.model, checks, &folder, context.settings.seed);
        loaded.map_err(|error| {
            error.diagnostics.iter().map(|diagnostic| self.problem(&error.sources, diagnostic)).collect()
        })
    }

    pub(super) fn problem(&self, sources: &SourceMap, diagnostic: &Diagnostic) -> Problem {
        let locator = self.case.context.locator;
        let mut problem = locator.diagnostic(sources, diagnostic).note(format!("in {}", self.title()));
        let folder = locator.relative(self.module.with_extension("")) + "/";
        for location in
            problem.location.iter_mut().chain(problem.labels.iter_mut().map(|label| &mut label.location))
        {
            if let Some(name) = location.file.strip_prefix(&folder) {
                location.file = locator.relative(self.module.with_file_name(name));
            }
        }
        problem
    }

    /// Breadth first, and then at random if a bound has left states unseen. `goes_on` after a violation.
    pub(super) fn search(&self, model: &Model, goes_on: bool, report: &mut Report) -> Fallible<Searches> {
        let (case, title) = (self.case, self.title());
        let breadth = explore::search(case, model, &title, self.limits(), goes_on)?;
        let Outcome { cut, depth, violations, failure: None, stopped: None, .. } = &breadth.outcome else {
            return Ok(self.concluded(model, Searches { breadth, simulation: None }, report));
        };
        let behaviors = (self.definition.config.simulations)
            .unwrap_or(case.context.settings.samples.saturating_mul(SIMULATIONS_A_SAMPLE));
        let simulation = (violations.is_empty() && (cut.depth || cut.states) && behaviors > 0).then(|| {
            (case.context.options.progress)(&format!("simulating {title}"));
            let steps = (SIMULATED_LENGTH.0 * depth).max(SIMULATED_LENGTH.1);
            let unbounded = explore::options(case, model, Limits { depth: None, states: None });
            let options = CheckOptions { simulation: Some(Simulation { behaviors, steps }), ..unbounded };
            (behaviors, specula_engine::check(model, &options, &mut |_| {}, case.context.options.cancel))
        });
        Ok(self.concluded(model, Searches { breadth, simulation }, report))
    }

    fn concluded(&self, model: &Model, searches: Searches, report: &mut Report) -> Searches {
        for outcome in searches.outcomes() {
            report.problems.extend(explore::incomplete(self.case, &self.title(), outcome));
            let Some(failure) = &outcome.failure else { continue };
            let expanded = failure.behavior.as_ref().and_then(|behavior| self.expand(behavior, report));
            let steps = expanded.map(|behavior| steps::of_behavior(self.case, &behavior)).unwrap_or_default();
            let problem =
                Problem { steps, ..self.problem(&model.spec().sources, &failure.error.to_diagnostic()) };
            report.problems.extend((!report.problems.contains(&problem)).then_some(problem));
        }
        searches
    }

    /// A behaviour that has no counterpart in the reference model is the scenario's fault.
    pub(super) fn expand(&self, behavior: &Behavior, report: &mut Report) -> Option<Behavior> {
        let (case, definition, title) = (self.case, self.definition, self.title());
        let name = |group: usize| &definition.scenario.groups[group].name;
        let problem = match definition.scenario.expand(&definition.projection, &case.loaded.model, behavior) {
            Ok(expanded) => return Some(expanded),
            Err(Unexpanded::Failed(error)) => case.loaded.problem(case.context.locator, &error),
            Err(Unexpanded::BudgetSpent { group }) => {
                let message = format!("`{}` of {title} can go too many ways to be expanded", name(group));
                (Problem::new(Verdict::Incomplete, "expansion-gave-up", message)
                    .at(definition.group_locations[group].clone()))
                .help("lower its `max_steps`, or narrow its actions by their arguments")
            }
            Err(Unexpanded::NoSuchSteps { group, so_far, to }) => {
                let step = group.map_or("a step".to_owned(), |group| format!("`{}`", name(group)));
                let message = format!("{step} of {title} does what the reference model cannot do");
                let changes = learn(&mut case.matcher.fields(so_far.last()), &case.matcher.fields(&to));
                let changes: Vec<_> = changes.iter().map(ToString::to_string).collect();
                let problem = Problem::new(Verdict::Disagreement, "scenario-unsound", message)
                    .at(group.map_or(&definition.location, |group| &definition.group_locations[group]).clone())
                    .note(format!("no run of its actions makes this change: {}", changes.join("; ")))
                    .help("mend its `tla`, or raise its `max_steps`; the fault is the scenario's, and not the code's");
                Problem { steps: steps::of_behavior(case, &so_far), ..problem }
            }
        };
        let is_known = report
            .problems
            .iter()
            .any(|known| known.code == problem.code && known.message == problem.message);
        report.problems.extend((!is_known).then_some(problem));
        None
    }

    /// Gives the scenario's model too.
    pub(super) fn search_properties(&self, report: &mut Report) -> Fallible<(Model, Found)> {
        let (case, mut left_out) = (self.case, Vec::new());
        let in_model = |error| case.loaded.problem(case.context.locator, &error);
        loop {
            let model = self.load(Checks::AllBut(&left_out))?;
            let searches = self.search(&model, true, report)?;
            let (mut found, known_left_out) = (Found::default(), left_out.len());
            for (violation, behavior) in searches.violations() {
                let Some(expanded) = self.expand(behavior, report) else { continue };
                let mut broken = case.loaded.model.violations_in(&expanded).map_err(in_model)?;
                if broken.is_empty() && !left_out.iter().any(|name| **name == *violation.name) {
                    left_out.push(violation.name.to_string());
                    report.uncovered(format!(
                        "{} does not check `{}`: its counterexample is none in the reference model",
                        self.title(),
                        violation.name
                    ));
                }
                // A coarse step may hide an earlier violation, of which this one is only a consequence.
                let length =
                    |violation: &Violation| violation.behavior.as_ref().map(|behavior| behavior.steps.len());
                let shortest = broken.iter().map(length).min();
                broken.retain(|violation| {
                    Some(length(violation)) == shortest && !found.in_reference.violations.contains(violation)
                });
                found.in_reference.violations.extend(broken);
            }
            // The search has stopped at a false counterexample, short of what else there is to find.
            if left_out.len() > known_left_out {
                continue;
            }
            for dead_end in searches.outcomes().flat_map(|outcome| &outcome.deadlocks) {
                let Some(expanded) = self.expand(dead_end, report) else { continue };
                if case.loaded.model.successors(expanded.last()).map_err(in_model)?.is_empty() {
                    found.in_reference.deadlocks.push(expanded);
                }
            }
            let breadth = &searches.breadth.outcome;
            let unseen = breadth.deadlocked_states.saturating_sub(breadth.deadlocks.len() as u64);
            found.in_reference.deadlocked_states =
                (found.in_reference.deadlocks.len() as u64).saturating_add(unseen);
            let witnesses = breadth
                .coverage
                .iter()
                .filter(|site| site.kind == SiteKind::Action)
                .flat_map(|site| &site.witness);
            found.samples = witnesses.filter_map(|witness| self.expand(witness, report)).collect();
            if searches.is_complete() && searches.violations().next().is_none() {
                self.require_moving(&searches, report);
            }
            (found.distinct_states, found.cut) = (breadth.distinct_states, breadth.cut);
            let by_simulation = searches
                .simulation
                .iter()
                .map(|(_, outcome)| breadth.distinct_states + outcome.distinct_states);
            found.states_to_violation = searches.breadth.states_to_violation.or(by_simulation.max());
            found.simulated = searches.simulation.map_or(0, |(behaviors, _)| behaviors);
            return Ok((model, found));
        }
    }

    /// A scenario that cannot take its own steps has checked nothing of what it is for.
    fn require_moving(&self, searches: &Searches, report: &mut Report) {
        let (definition, title) = (self.definition, self.title());
        let weak = |message: String| Problem::new(Verdict::Weak, "scenario-never-fires", message);
        let known_problems = report.problems.len();
        for (at, operator) in definition.projection.groups.iter().enumerate() {
            let sites = searches.outcomes().flat_map(|outcome| &outcome.coverage);
            let counts = sites
                .filter(|site| site.kind == SiteKind::Action && *site.name == **operator)
                .map(|site| site.steps);
            if counts.max() == Some(0) {
                let problem =
                    weak(format!("`{}` never happens in {title}", definition.scenario.groups[at].name));
                let help =
                    "see that its actions can follow one another, and that the phases and bounds allow them";
                report.problems.push(problem.at(definition.group_locations[at].clone()).help(help));
            }
        }
        if report.problems.len() == known_problems && searches.outcomes().all(|outcome| outcome.depth <= 1) {
            report.problems.push(
                weak(format!("{title} never leaves its initial state")).at(definition.location.clone()),
            );
        }
    }
}
