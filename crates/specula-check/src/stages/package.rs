//! The check of one package: build it, and take each model through its stages unless its result is known.

use std::path::PathBuf;

use specula_derive::{fingerprint, written_name};
use specula_source::index::{Function, Index, Role};
use specula_trace::Trace;

use super::drivers::{self, Driver};
use super::jobs::{self, Share};
use super::model::check_subject;
use super::{Context, Loaded, Subject, build, gaps, helpers, regressions, tests};
use crate::cache::{Key, Memory, Outputs};
use crate::project::Settings;
use crate::report::{Fallible, Problem, Report, Risk};
use crate::{Options, Package, files, traces};

/// How the name of a scratch folder starts.
pub(crate) const SCRATCH: &str = ".scratch";

/// A model, and what is to be done about it.
struct Task<'s> {
    subject: &'s Subject,
    key: Option<Key>,
    share: Share,
    /// The declared drivers that may run its code, by their positions in the index.
    drivers: Vec<usize>,
}

/// A declared driver that has made its seeded runs.
struct Run {
    driver: Driver,
    /// Its position in the index.
    function: usize,
    report: Report,
    traces: Vec<PathBuf>,
}

/// `position` is the package's among those that shards divide.
pub(crate) fn check_package(
    package: &Package<'_>,
    position: usize,
    settings: &Settings,
    options: &Options<'_>,
    memory: &mut Memory<'_>,
    report: &mut Report,
) -> Fallible<()> {
    (options.progress)(&format!("building {}", package.name()));
    let mut build = build::build(package, options.cancel, report)?;
    if memory.cache.expose_missed_changes(&build.observed) {
        memory.read_inputs(settings);
        build = build::build(package, options.cancel, report)?;
        memory.cache.expose_missed_changes(&build.observed);
    }
    memory.after_build(&build.observed);
    let (index, output) = (package.index(&build.features)?, package.output());
    let scratch =
        tempfile::TempDir::with_prefix_in(SCRATCH, &output).map_err(files::failure("create", &output))?;
    let (locator, left_to_others) = (&package.project.locator, Vec::new());
    let mut context = Context {
        package,
        options,
        locator,
        settings: settings.clone(),
        build,
        index,
        scratch,
        left_to_others,
    };

    let mut subjects = Subject::discover(package, &context.index)?;
    for config in subjects.iter_mut().map(|subject| &mut subject.config) {
        let depth = settings.at(options.profile, config.risk);
        config.max_depth = config.max_depth.or(depth.max_depth);
        config.max_states = config.max_states.or(depth.max_states);
    }
    gaps::refuse_unseen_wake_ups(&context)?;
    gaps::require_built_drivers(&context, report)?;
    helpers::require_marked(&context, report);
    if subjects.is_empty() {
        report.uncovered(format!("`{}` has no marked steps", package.name()));
        return Ok(());
    }
    let shares = jobs::divide(package, position, &subjects, options.shard, &mut report.scope);
    let tasks: Vec<_> = (subjects.iter().zip(shares))
        .map(|(subject, share)| {
            let key = memory.key_of(subject);
            let may_run = |at: &usize| {
                key.as_ref().is_none_or(|key| key.may_be_run_by(&context.index.functions[*at].name))
            };
            Task { subject, drivers: declared_drivers(&context).filter(may_run).collect(), key, share }
        })
        .collect();
    check_models(&mut context, settings, &tasks, memory, report)?;
    if options.shard.is_none_or(|shard| shard.takes(position, 0)) {
        run_earlier_reproductions(&mut context, report)?;
    }
    Ok(())
}

/// A finding makes them needless, unless a lock may accept it.
fn run_earlier_reproductions(context: &mut Context<'_>, report: &mut Report) -> Result<(), Problem> {
    if !report.findings.is_empty() {
        if !context.package.directory().join("specula/specula.lock").exists() {
            return Ok(());
        }
        let is_of_finding = |target: &str| {
            let mut names =
                report.findings.iter().map(|finding| format!("specula_{}", finding.id.replace('.', "_")));
            names.any(|name| target.starts_with(&name))
        };
        context.build.reproductions.retain(|program| !is_of_finding(&program.target));
        // The reproductions inside the crate run all at once.
        let mut tests = report.findings.iter().flat_map(|finding| &finding.repro);
        if tests.any(|repro| repro.file.contains("tests/specula/")) {
            context.build.tests.clear();
        }
    }
    regressions::run(context, report)
}

fn declared_drivers<'c>(context: &'c Context<'_>) -> impl Iterator<Item = usize> + 'c {
    let functions = context.index.functions.iter().enumerate();
    functions.filter(|(_, function)| matches!(function.role, Role::Driver)).map(|(at, _)| at)
}

/// A driver runs as deep as the riskiest of its models asks. `None` if it is no model's.
fn risk_of_driver(tasks: &[Task<'_>], at: usize) -> Option<Risk> {
    tasks.iter().filter(|task| task.drivers.contains(&at)).map(|task| task.subject.config.risk).max()
}

impl Task<'_> {
    /// What its result depends on beyond files and flags.
    fn depth(&self, tasks: &[Task<'_>], index: &Index) -> String {
        let risks: Vec<_> = self.drivers.iter().map(|at| risk_of_driver(tasks, *at)).collect();
        let is_written =
            |function: &&Function| self.subject.config.written.contains_key(&written_name(function));
        let hashes: Vec<_> =
            index.functions.iter().filter(is_written).map(|function| fingerprint(index, function)).collect();
        format!("{risks:?} {:?} {hashes:?}", self.share.left)
    }
}

fn check_models(
    context: &mut Context<'_>,
    settings: &Settings,
    tasks: &[Task<'_>],
    memory: &Memory<'_>,
    report: &mut Report,
) -> Fallible<()> {
    let (package, profile) = (context.package, context.options.profile);
    let mut due = Vec::new();
    for task in tasks.iter().filter(|task| task.share.has_any) {
        if task.key.as_ref().is_some_and(|key| memory.is_model_unaffected(task.subject, key)) {
            report.scope.skipped.push(format!("{}/{}", package.name(), task.subject.name));
            continue;
        }
        let depth = task.depth(tasks, &context.index);
        let known = task.key.as_ref().and_then(|key| memory.recall_model(key, task.subject, &depth));
        // A mistake in a written model shows before any test has run.
        let written = task.subject.written().filter(|_| known.is_none());
        let loaded = written.map_or(Ok(None), |_| task.subject.load(package, &context.index))?;
        due.push((task, known, loaded));
    }
    let stale = || due.iter().filter(|(_, known, _)| known.is_none()).map(|(task, ..)| task);

    _ = std::fs::remove_dir_all(package.traces_directory());
    let tests = match memory.recall_tests(stale().next().is_some()) {
        Some(traces) => traces,
        None => tests::trace(context).inspect(|traces| _ = memory.keep_tests(traces))?,
    };
    store(context, &tests)?;
    let runs =
        run_drivers(context, settings, tasks, |at| stale().any(|task| task.drivers.contains(&at)), report)?;
    gaps::refuse_split_steps(
        context,
        tests.iter().chain(runs.iter().flat_map(|run| &run.driver.answer.traces)),
    )?;

    for (task, known, loaded) in &due {
        if let Some(known) = known {
            report.absorb(known.report.clone());
            continue;
        }
        context.settings = settings.at(profile, task.subject.config.risk);
        context.left_to_others = task.share.left.clone();
        let mut part = Report::default();
        match (check_task(context, task, loaded.as_ref(), &tests, &runs, &mut part), &task.key) {
            (Ok(written), Some(key)) => {
                memory.keep_model(key, task.subject, &task.depth(tasks, &context.index), &part, &written);
            }
            (checked, _) => part.problems.extend(checked.err().into_iter().flatten()),
        }
        report.absorb(part);
    }
    // Last, since a driver that has run again has stored the same traces.
    due.iter().flat_map(|(_, known, _)| known).try_for_each(|known| known.restore_files(package))?;
    Ok(())
}

/// The declared drivers that are needed, and those of no model, which may still be in trouble.
fn run_drivers(
    context: &mut Context<'_>,
    settings: &Settings,
    tasks: &[Task<'_>],
    is_needed: impl Fn(usize) -> bool,
    report: &mut Report,
) -> Fallible<Vec<Run>> {
    let mut runs = Vec::new();
    for at in declared_drivers(context).collect::<Vec<_>>() {
        let risk = risk_of_driver(tasks, at);
        if risk.is_none() || is_needed(at) {
            context.settings = settings.at(context.options.profile, risk.unwrap_or_default());
            let mut part = Report::default();
            let driver = drivers::run_one(context, at, &mut part)?;
            report.absorb(part.clone());
            runs.push(Run {
                traces: store(context, &driver.answer.traces)?,
                driver,
                function: at,
                report: part,
            });
        }
    }
    Ok(runs)
}

/// Gives the files of the package's output that belong to the result.
fn check_task(
    context: &Context<'_>,
    task: &Task<'_>,
    loaded: Option<&Loaded>,
    tests: &[Trace],
    runs: &[Run],
    report: &mut Report,
) -> Fallible<Vec<PathBuf>> {
    let (subject, before) = (task.subject, Outputs::of(context.package));
    // A driver in trouble has no traces that would show whose it is.
    let may_be_own = |run: &&Run| task.drivers.contains(&run.function);
    runs.iter().filter(may_be_own).for_each(|run| report.absorb(run.report.clone()));
    let own: Vec<_> = runs.iter().filter(|run| subject.is_driven_by(context, &run.driver)).collect();
    let generated = if own.is_empty() { drivers::run_generated(context, subject, report)? } else { None };
    if let Some(driver) = &generated {
        store(context, &driver.answer.traces)?;
        gaps::refuse_split_steps(context, driver.answer.traces.iter())?;
    }
    let drivers: Vec<_> = own.iter().map(|run| &run.driver).chain(&generated).collect();
    let tests: Vec<_> = tests.iter().filter_map(|trace| subject.share_of(context, trace, report)).collect();
    let checked = check_subject(context, subject, loaded, &drivers, &tests, report);
    report.problems.extend(checked.err().into_iter().flatten());
    let of_drivers = own.iter().flat_map(|run| run.traces.iter().cloned());
    Ok(Outputs::of(context.package).written_since(&before).chain(of_drivers).collect())
}

fn store(context: &Context<'_>, recorded: &[Trace]) -> Fallible<Vec<PathBuf>> {
    recorded.iter().map(|trace| Ok(traces::store(context.package, trace.origin.word(), trace)?)).collect()
}
