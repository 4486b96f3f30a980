//! The check of one model: conform, explore, replay and reproduce.

pub(super) mod causes;
mod evidence;
mod invariants;
mod places;
mod scenario;

use std::collections::BTreeSet;

use specula_engine::Outcome;
use specula_engine::matching::Matcher;
use specula_trace::Trace;

use super::drivers::Driver;
use super::{Context, Loaded, Subject, conform, derived, explore, findings, gaps, names, replay, vacuity};
use crate::report::{Fallible, ModelSummary, Report, Verdict};

/// The job that is the reference model's. Each scenario is a job of its own name.
const REFERENCE: &str = "";

pub(super) fn check_subject(
    context: &Context<'_>,
    subject: &Subject,
    loaded: Option<&Loaded>,
    drivers: &[&Driver],
    tests: &[Trace],
    report: &mut Report,
) -> Fallible<()> {
    let mut suspects = Vec::new();
    let outcome = match loaded {
        Some(loaded) => validate_config(context, subject, &[loaded], drivers, report)
            .and_then(|()| check_model(context, subject, loaded, drivers, tests, &mut suspects, report)),
        None => check_derived(context, subject, drivers, tests, &mut suspects, report),
    };
    if context.takes(REFERENCE) {
        findings::add_from_seeded_runs(&context.index, drivers, &mut suspects);
    }
    gaps::list(context, subject, drivers, report);
    for suspect in suspects {
        let mut finding = findings::conclude(context, subject, suspect, report)?;
        invariants::note_other_faults(subject, &mut finding);
        report.findings.push(finding);
    }
    outcome
}

/// The names in `model.toml` must be those of one of the subject's models.
pub(super) fn validate_config(
    context: &Context<'_>,
    subject: &Subject,
    models: &[&Loaded],
    drivers: &[&Driver],
    report: &mut Report,
) -> Fallible<()> {
    let results = [
        invariants::validate(context, subject, models, drivers, report),
        scenario::validate(subject, context.locator, models),
    ];
    let problems: Vec<_> = results.into_iter().filter_map(Result::err).flatten().collect();
    if problems.is_empty() { Ok(()) } else { Err(problems) }
}

fn check_derived<'d>(
    context: &Context<'_>,
    subject: &Subject,
    drivers: &[&'d Driver],
    tests: &[Trace],
    suspects: &mut Vec<findings::Suspect<'d>>,
    report: &mut Report,
) -> Fallible<()> {
    if drivers.is_empty() {
        return Err(subject.without_driver(context.package, &context.index).into());
    }
    derived::list_stale_parts(context, subject, report);
    let mut models = Vec::new();
    let all: Vec<_> = drivers
        .iter()
        .map(|driver| derived::load(context, subject, &driver.source, drivers.len() > 1))
        .collect();
    if let Ok(all) = all.iter().map(Result::as_ref).collect::<Result<Vec<_>, _>>() {
        validate_config(context, subject, &all, drivers, report)?;
    }
    for (driver, loaded) in drivers.iter().zip(all) {
        let loaded = loaded?;
        let takes_any_call = loaded.derived.as_ref().is_some_and(|derived| derived.takes_any_call);
        if loaded.derived.as_ref().is_some_and(|derived| derived.varies_with_test) {
            report.uncovered(format!(
                "`cfg(test)` changes the code of `{}`: only the form that `{}` runs is checked, and no test's trace",
                subject.name, driver.name
            ));
        } else if !takes_any_call && !tests.is_empty() {
            report.uncovered(format!(
                "the traces of tests are not held against `{}`, whose steps are those of driver `{}`",
                subject.name, driver.name
            ));
        }
        check_model(
            context,
            subject,
            &loaded,
            &[driver],
            if takes_any_call { tests } else { &[] },
            suspects,
            report,
        )?;
        models.extend(loaded.derived);
    }
    models.iter().for_each(|model| derived::list_holes(context, model, report));
    if suspects.is_empty() && models.iter().all(|model| model.holes.is_empty()) {
        derived::require_reached(context, subject, &models.iter().collect::<Vec<_>>(), report);
    }
    Ok(())
}

fn check_model<'d>(
    context: &Context<'_>,
    subject: &Subject,
    loaded: &Loaded,
    drivers: &[&'d Driver],
    tests: &[Trace],
    suspects: &mut Vec<findings::Suspect<'d>>,
    report: &mut Report,
) -> Fallible<()> {
    let matcher = Matcher::new(&loaded.model, loaded.hidden.clone())
        .map_err(|error| loaded.problem(context.locator, &error))?;
    let mut case = Case { context, subject, loaded, drivers, matcher };
    let known_suspects = suspects.len();
    let traces: Vec<_> = tests
        .iter()
        .chain(drivers.iter().flat_map(|driver| driver.answer.traces.iter().chain(&driver.answer.sweep)))
        .collect();
    let modelled: Vec<_> =
        traces.iter().filter(|_| loaded.derived.is_some()).map(|trace| derived::as_modelled(trace)).collect();
    let traces = if loaded.derived.is_some() { modelled.iter().collect() } else { traces };
    if !context.takes(REFERENCE) {
        let scenarios = scenario::check_all(&mut case, &traces, false, suspects, report)?;
        let violated = violated(&case, None, &suspects[known_suspects..]);
        report.models.push(ModelSummary { scenarios, violated, ..summary(&case) });
        return Ok(());
    }
    let has_holes = loaded.derived.as_ref().is_some_and(|derived| !derived.holes.is_empty());
    let known_problems = report.problems.len();
    names::compare(&case, &traces, report);
    (context.options.progress)(&format!("validating {} traces against {}", traces.len(), subject.name));
    let conformance = conform::validate(&mut case, &traces, report);
    // A trace that runs into a hole cannot be followed further, and the hole is what is wrong.
    let later = report.problems.split_off(known_problems);
    report
        .problems
        .extend(later.into_iter().filter(|problem| !has_holes || problem.code != "trace-rejected"));
    let agrees =
        report.problems[known_problems..].iter().all(|problem| problem.verdict > Verdict::Disagreement);

    let outcome = explore::explore(&case, report)?;
    let replayed = replay::replay(&case, &outcome, agrees, suspects, report)?;
    let scenarios = scenario::check_all(&mut case, &traces, agrees, suspects, report)?;
    findings::add_from_tests(&case, &conformance.broken, drivers, suspects);
    // A bug cuts runs and searches short, so what they then leave out says nothing.
    let ran_fully =
        agrees && suspects.is_empty() && drivers.iter().all(|driver| driver.answer.failures.is_empty());
    if ran_fully && !has_holes {
        names::require_exercised(&case, &conformance, &outcome, report);
        vacuity::require_breakable(&case, report)?;
        vacuity::list_untaken_branches(&case, &outcome, report);
    }
    report.models.push(ModelSummary {
        distinct_states: outcome.distinct_states,
        traces: conformance.traces,
        replayed,
        violated: violated(&case, Some(&outcome), &suspects[known_suspects..]),
        bounds: explore::bounds(&case, &outcome),
        actions: conform::coverage(&case, &conformance, &outcome),
        scenarios,
        ..summary(&case)
    });
    Ok(())
}

/// A type's drivers share their findings, so each model notes what it broke itself.
fn violated(
    case: &Case<'_, '_>,
    outcome: Option<&Outcome>,
    suspects: &[findings::Suspect<'_>],
) -> Vec<String> {
    let in_model = outcome.into_iter().flat_map(|outcome| &outcome.violations).map(|it| &*it.name);
    let in_runs =
        case.drivers.iter().flat_map(|driver| &driver.answer.failures).map(|it| &*it.failure.property);
    let all: BTreeSet<_> =
        in_model.chain(in_runs).chain(suspects.iter().map(findings::Suspect::property)).collect();
    all.into_iter().map(str::to_owned).collect()
}

/// What can be said of a model before any search.
fn summary(case: &Case<'_, '_>) -> ModelSummary {
    let (loaded, config) = (case.loaded, case.loaded.model.config());
    ModelSummary {
        name: case.name().to_owned(),
        package: case.context.package.name().to_owned(),
        origin: loaded.origin,
        cached: false,
        distinct_states: 0,
        traces: 0,
        replayed: 0,
        properties: config
            .invariants
            .iter()
            .chain(&config.properties)
            .map(|entry| entry.name.to_string())
            .collect(),
        violated: Vec::new(),
        bounds: Vec::new(),
        actions: Vec::new(),
        invariants: invariants::summaries(case),
        scenarios: Vec::new(),
    }
}

/// One model with the code that it stands for.
pub(super) struct Case<'a, 'd> {
    pub(super) context: &'a Context<'a>,
    pub(super) subject: &'a Subject,
    pub(super) loaded: &'a Loaded,
    pub(super) drivers: &'a [&'d Driver],
    pub(super) matcher: Matcher<'a>,
}

impl Case<'_, '_> {
    /// Where a type has a derived model for each of several drivers, this has the driver's name too.
    pub(super) fn name(&self) -> &str {
        self.loaded.derived.as_ref().map_or(&self.subject.name, |derived| &derived.label)
    }

    pub(super) fn tla(&self, span: specula_tla::Span) -> crate::report::Location {
        self.context.locator.tla(&self.loaded.model.spec().sources, span)
    }
}
