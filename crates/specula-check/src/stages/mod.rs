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
pub mod live;
mod model;
mod names;
mod regressions;
pub(crate) mod rejections;
mod replay;
mod reproduction;
pub(crate) mod steps;
mod subjects;
mod tests;
mod vacuity;

use specula_source::index::Index;
pub use subjects::{Loaded, Subject};

use crate::project::{Locator, Settings};
use crate::report::{Fallible, Problem, Report};
use crate::{Options, Package, files, traces};
use model::{Case, check_subject};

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
    /// The jobs of the present model that other shards do.
    left_to_others: Vec<String>,
}

impl Context<'_> {
    /// A job is the name of a scenario, or `""` for the reference model.
    fn takes(&self, job: &str) -> bool {
        !self.left_to_others.iter().any(|other| other == job)
    }
}

impl<'a> Context<'a> {
    /// For the stages that run no program. It leaves `target/` alone.
    fn without_build(package: &'a Package<'a>, options: &'a Options<'a>, index: Index) -> Fallible<Self> {
        let scratch = tempfile::tempdir().map_err(files::failure("create", &std::env::temp_dir()))?;
        let (locator, settings) = (&package.project.locator, package.settings()?);
        let (build, left_to_others) = Default::default();
        Ok(Context { package, options, locator, settings, build, index, scratch, left_to_others })
    }
}

pub(crate) fn check_package(
    package: &Package<'_>,
    options: &Options<'_>,
    report: &mut Report,
) -> Fallible<()> {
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
    let context = Context {
        package,
        options,
        locator: &package.project.locator,
        settings,
        build,
        index,
        scratch,
        left_to_others: Vec::new(),
    };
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
