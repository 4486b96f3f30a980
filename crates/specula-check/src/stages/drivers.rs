//! Gives jobs to drivers, each in its test program.

use std::path::PathBuf;

use specula_trace::job::{Answer, JOB_VARIABLE, Job, Plan, Trouble, TroubleKind};
use specula_trace::{FORMAT_VERSION, Wire};

use super::build::test_command;
use super::generated_driver::{self, Generated};
use super::{Context, Subject};
use crate::report::{Fallible, Location, Problem, Report, Verdict};
use crate::{files, process};

pub(super) struct Driver {
    pub(super) name: String,
    pub(super) source: Source,
    location: Option<Location>,
    program: PathBuf,
    test: String,
    /// Of its seeded runs.
    pub(super) answer: Answer,
}

pub(super) enum Source {
    /// The position of its function in the index.
    Declared(usize),
    Generated(Generated),
}

/// `at` is the position of the driver's function in the index.
pub(super) fn run_one(context: &Context<'_>, at: usize, report: &mut Report) -> Fallible<Driver> {
    let (index, function) = (&context.index, &context.index.functions[at]);
    let location = context.locator.source(&function.location);
    let root = &index.target_of(function.module).root;
    let Some(program) = context.build.tests.iter().find(|program| program.root == *root) else {
        let message = format!("driver `{}` is in a target with `test = false`", function.name);
        return Err(Problem::error("driver", message).at(location).into());
    };
    let path = index.modules[function.module]
        .path
        .iter()
        .cloned()
        .chain([format!("specula_driver_{}", function.name)]);
    let (name, test) = (function.name.clone(), path.collect::<Vec<_>>().join("::"));
    let driver = Driver {
        name,
        source: Source::Declared(at),
        location: Some(location),
        program: program.path.clone(),
        test,
        answer: Answer::default(),
    };
    driver.sampled(context, report)
}

pub(super) fn run_generated(
    context: &Context<'_>,
    subject: &Subject,
    report: &mut Report,
) -> Fallible<Option<Driver>> {
    let library = context.build.library.as_ref().map(|(name, _)| name.as_str());
    let generated = match generated_driver::write(&context.index, library, subject, report) {
        Ok(generated) => generated,
        Err(cause) => {
            report.uncovered(format!(
                "`{}` has no driver, and none can be made from argument domains: {cause}",
                subject.name
            ));
            return Ok(None);
        }
    };
    let (program, test) = super::harness::compile(context, &generated)?;
    let (name, location) = (generated.name.clone(), subject.location(context));
    let driver = Driver {
        name,
        source: Source::Generated(generated),
        location,
        program,
        test,
        answer: Answer::default(),
    };
    Ok(Some(driver.sampled(context, report)?))
}

impl Driver {
    /// A driver in trouble has no traces, and the report has the problem.
    fn sampled(mut self, context: &Context<'_>, report: &mut Report) -> Fallible<Driver> {
        (context.options.progress)(&format!("running driver {}", self.name));
        self.answer = self.ask(context, context.settings.runs, Vec::new())?;
        report.problems.extend(self.answer.trouble.as_ref().map(|trouble| self.problem(context, trouble)));
        Ok(self)
    }

    pub(super) fn is_usable(&self) -> bool {
        self.answer.trouble.is_none()
    }

    pub(super) fn ask(
        &self,
        context: &Context<'_>,
        runs: usize,
        plans: Vec<Plan>,
    ) -> Result<Answer, Problem> {
        let settings = &context.settings;
        let (budget, watchdog_ms) = (settings.replay_budget.get(), u64::from(settings.watchdog.get()) * 1000);
        let job = Job { version: FORMAT_VERSION, seed: settings.seed, runs, plans, budget, watchdog_ms };
        let (question, answer) =
            (context.scratch.path().join("job"), context.scratch.path().join("job.answer"));
        _ = std::fs::remove_file(&answer);
        files::write(&question, &job.to_value().to_json())?;
        let mut command = test_command(context.package, &self.program);
        command.args(["--exact", &self.test, "--ignored", "--nocapture"]).env(JOB_VARIABLE, &question);
        let finished = process::run_test(&mut command, None, context.options.cancel)?;
        let failed = |cause: String| {
            Problem::error("driver", format!("driver `{}` {cause}", self.name)).at(self.location.clone())
        };
        if !answer.exists() {
            let status = finished.status.map(|status| status.to_string()).unwrap_or_default();
            return Err(failed(format!("gave no answer ({status})")).output(finished.output()));
        }
        Answer::parse(&files::read_record(&answer)?).map_err(|cause| {
            failed(format!("gave an answer that cannot be read: {cause}"))
                .help("use the same version of specula and cargo-specula")
        })
    }

    pub(super) fn problem(&self, context: &Context<'_>, trouble: &Trouble) -> Problem {
        let message = format!("driver `{}`: {}", self.name, trouble.message);
        let problem = match trouble.kind {
            TroubleKind::Misuse => Problem::error("driver", message),
            TroubleKind::Stuck => Problem::new(Verdict::Incomplete, "watchdog", message)
                .help("a function that locks or waits needs `#[specula::operation]`; for slow code, raise `watchdog` in specula.toml"),
            TroubleKind::Nondeterministic => Problem::new(Verdict::Incomplete, "nondeterministic", message)
                .help("look for the order of a `HashMap` or `HashSet`, a clock, or randomness, and let the driver decide it with `choose!`"),
        };
        problem.at(trouble
            .place
            .as_ref()
            .map(|place| context.locator.line(&place.file, place.line))
            .or(self.location.clone()))
    }
}
