//! The check of one package: build, trace, and for each model conform, explore, replay and reproduce.

mod build;
mod conform;
mod derived;
mod drivers;
mod explore;
mod findings;
mod gaps;
mod generated_driver;
mod harness;
mod helpers;
mod names;
mod regressions;
pub(crate) mod rejections;
mod replay;
mod reproduction;
pub(crate) mod steps;
mod subjects;
mod tests;
mod vacuity;

use std::sync::atomic::Ordering;

use specula_engine::matching::Matcher;
use specula_source::index::Index;
use specula_trace::Trace;
pub use subjects::{Loaded, Subject};

use crate::project::{Locator, Settings};
use crate::report::{Fallible, ModelSummary, Problem, Report, Verdict};
use crate::{Options, Package, Project, files, traces};
use drivers::Driver;

/// What the stages of one package share.
struct Context<'a> {
    package: &'a Package<'a>,
    options: &'a Options<'a>,
    locator: &'a Locator,
    settings: Settings,
    build: build::Build,
    index: Index,
    /// For files that do not outlive the check. Two checks at once each have their own.
    scratch: tempfile::TempDir,
}

/// Checks the selected packages, and stores the report under `target/specula`.
pub fn check(project: &Project, options: &Options<'_>) -> Report {
    let mut report = Report::default();
    match project.packages() {
        Err(problems) => report.problems = problems,
        Ok(packages) => {
            // In a whole workspace, members that have nothing to do with us are not errors.
            let is_asked = packages.len() == 1 || !project.selection.packages.is_empty();
            for package in packages.iter().filter(|package| is_asked || package.uses_specula()) {
                if let Err(problems) = check_package(package, options, &mut report) {
                    report.problems.extend(problems);
                }
            }
        }
    }
    if options.cancel.load(Ordering::Relaxed) {
        report.problems.retain(|problem| problem.code != "interrupted");
        report.problems.push(crate::process::interrupted());
    }
    let mut report = report.conclude();
    if let Err(problem) = files::write(&project.report_path(), &report.to_json()) {
        report.problems.push(problem);
    }
    report.conclude()
}

fn check_package(package: &Package<'_>, options: &Options<'_>, report: &mut Report) -> Fallible<()> {
    if !package.uses_specula() {
        let problem =
            Problem::error("not-set-up", format!("`{}` does not depend on specula", package.name()));
        return Err(problem.help("run `cargo specula init`").into());
    }
    let (settings, output) = (package.settings()?, package.output());
    (options.progress)(&format!("building {}", package.name()));
    let build = build::build(package, options.cancel, report)?;
    let index = package.index(&build.features)?;
    let scratch = std::fs::create_dir_all(&output)
        .and_then(|()| tempfile::tempdir_in(&output))
        .map_err(files::failure("create", &output))?;
    let context =
        Context { package, options, locator: &package.project.locator, settings, build, index, scratch };
    let subjects = Subject::discover(package, &context.index)?;
    let models = subjects
        .iter()
        .map(|subject| subject.written().map_or(Ok(None), |_| subject.load(package, &context.index)))
        .collect::<Fallible<Vec<_>>>()?;
    gaps::refuse_unseen_wake_ups(&context)?;
    helpers::require_marked(&context, report);
    if subjects.is_empty() {
        report.uncovered(format!("`{}` has no marked steps", package.name()));
        return Ok(());
    }

    let tests = tests::trace(&context)?;
    let mut drivers = drivers::run_declared(&context, report)?;
    let mut owned = Vec::new();
    for subject in &subjects {
        let mut own: Vec<usize> =
            (0..drivers.len()).filter(|at| subject.is_driven_by(&context, &drivers[*at])).collect();
        if own.is_empty() {
            own.extend(drivers::run_generated(&context, subject, report)?.map(|driver| {
                drivers.push(driver);
                drivers.len() - 1
            }));
        }
        owned.push(own);
    }
    let all_traces = || tests.iter().chain(drivers.iter().flat_map(|driver| &driver.answer.traces));
    traces::replace_all(package, all_traces())?;
    gaps::refuse_split_steps(&context, all_traces())?;

    let earlier_findings = report.findings.len();
    for ((subject, loaded), own) in subjects.iter().zip(&models).zip(owned) {
        let drivers: Vec<_> = own.into_iter().map(|at| &drivers[at]).collect();
        let tests: Vec<_> =
            tests.iter().filter_map(|trace| subject.share_of(&context, trace, report)).collect();
        let checked = check_subject(&context, subject, loaded.as_ref(), &drivers, &tests, report);
        report.problems.extend(checked.err().into_iter().flatten());
    }
    if report.findings.len() == earlier_findings {
        regressions::run(&context, report)?;
    }
    Ok(())
}

fn check_subject(
    context: &Context<'_>,
    subject: &Subject,
    loaded: Option<&Loaded>,
    drivers: &[&Driver],
    tests: &[Trace],
    report: &mut Report,
) -> Fallible<()> {
    let mut suspects = Vec::new();
    let outcome = match loaded {
        Some(loaded) => check_model(context, subject, loaded, drivers, tests, &mut suspects, report),
        None => check_derived(context, subject, drivers, tests, &mut suspects, report),
    };
    findings::add_from_seeded_runs(drivers, &mut suspects);
    gaps::list(context, subject, drivers, report);
    for suspect in suspects {
        let finding = findings::conclude(context, subject, suspect, report)?;
        report.findings.push(finding);
    }
    outcome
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
    for driver in drivers {
        let loaded = derived::load(context, subject, &driver.source, drivers.len() > 1)?;
        let takes_any_call = loaded.derived.as_ref().is_some_and(|derived| derived.takes_any_call);
        if !takes_any_call && !tests.is_empty() {
            report.uncovered(format!(
                "the traces of tests are not held against `{}`, whose steps are those of its driver",
                subject.name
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
    let traces: Vec<_> = tests
        .iter()
        .chain(drivers.iter().flat_map(|driver| driver.answer.traces.iter().chain(&driver.answer.sweep)))
        .collect();
    let modelled: Vec<_> =
        traces.iter().filter(|_| loaded.derived.is_some()).map(|trace| derived::as_modelled(trace)).collect();
    let traces = if loaded.derived.is_some() { modelled.iter().collect() } else { traces };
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
    findings::add_from_tests(&case, &conformance.broken, drivers, suspects);
    // A bug cuts runs and searches short, so what they then leave out says nothing.
    let ran_fully =
        agrees && suspects.is_empty() && drivers.iter().all(|driver| driver.answer.failures.is_empty());
    if ran_fully && !has_holes {
        names::require_exercised(&case, &conformance, &outcome, report);
        vacuity::require_breakable(&case, report)?;
        vacuity::list_untaken_branches(&case, &outcome, report);
    }
    let config = loaded.model.config();
    report.models.push(ModelSummary {
        name: loaded.derived.as_ref().map_or(&subject.name, |derived| &derived.label).clone(),
        package: context.package.name().to_owned(),
        origin: loaded.origin,
        cached: false,
        distinct_states: outcome.distinct_states,
        traces: conformance.traces,
        replayed,
        properties: config
            .invariants
            .iter()
            .chain(&config.properties)
            .map(|entry| entry.name.to_string())
            .collect(),
        bounds: explore::bounds(&case, &outcome),
    });
    Ok(())
}

/// One model with the code that it stands for.
struct Case<'a, 'd> {
    context: &'a Context<'a>,
    subject: &'a Subject,
    loaded: &'a Loaded,
    drivers: &'a [&'d Driver],
    matcher: Matcher<'a>,
}

impl Case<'_, '_> {
    fn tla(&self, span: specula_tla::Span) -> crate::report::Location {
        self.context.locator.tla(&self.loaded.model.spec().sources, span)
    }
}
