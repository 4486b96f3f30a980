//! The tool `simulate`: a package's models, run alone, with their steps named as in the code.

use std::process::ExitCode;
use std::time::Duration;

use specula_check::project::Locator;
use specula_check::report::{Fallible, Problem, Step, Verdict};
use specula_check::{Loaded, Project, Subject, traces};
use specula_engine::{Behavior, CheckOptions, Model, Outcome, Simulation, SiteKind};
use specula_trace::same_name;

use super::jobs::packages;
use crate::terminal::{self, print, printable};
use crate::tla::limits;
use crate::{render, selection};

const SIMULATED_STEPS: usize = 100;

#[derive(clap::Args)]
pub(super) struct Args {
    #[arg(long)]
    model: Option<String>,
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u64).range(1..))]
    behaviours: u64,
    #[arg(long)]
    max_depth: Option<usize>,
    #[arg(long)]
    exhaustive: bool,
    #[arg(long, default_value = "60s", value_parser = limits::duration)]
    timeout: Duration,
    #[command(flatten)]
    selection: selection::Args,
}

pub(super) fn run(args: &Args) -> ExitCode {
    args.selection.run(|project| {
        let steps = args.max_depth.unwrap_or(SIMULATED_STEPS);
        let options = CheckOptions {
            max_depth: args.max_depth,
            max_time: Some(args.timeout),
            // Only replay can tell a deadlock from a normal end.
            check_deadlock: Some(false),
            simulation: (!args.exhaustive).then_some(Simulation { behaviors: args.behaviours, steps }),
            ..CheckOptions::default()
        };
        let (mut is_clean, cancel) = (true, terminal::cancel_on_interrupt());
        for Loaded { model, .. } in models(project, args.model.as_deref())? {
            let outcome = specula_engine::check(&model, &options, &mut |_| {}, cancel);
            let problems = problems(&model, &outcome, &project.locator);
            problems.iter().for_each(|problem| print(&render::problem(project.locator.root(), problem)));
            print(&printable(&summary(&model, &outcome, args)));
            is_clean &= problems.is_empty();
        }
        Ok(ExitCode::from(u8::from(!is_clean)))
    })
}

fn models(project: &Project, wanted: Option<&str>) -> Fallible<Vec<Loaded>> {
    let (mut models, mut known) = (Vec::new(), Vec::new());
    for package in packages(project)? {
        let index = package.index(&package.features())?;
        for subject in Subject::discover(&package, &index)? {
            known.push(subject.name.clone());
            match subject.written() {
                _ if wanted.is_some_and(|wanted| !same_name(wanted, &subject.name)) => {}
                Some(_) => models.extend(subject.load(&package, &index)?),
                None => {
                    for derived in subject.derive_all(&package, &index)? {
                        models.push(subject.load_derived(&package, derived)?);
                    }
                }
            }
        }
    }
    match wanted.filter(|_| !known.is_empty()) {
        _ if !models.is_empty() => Ok(models),
        Some(name) => Err(Problem::error("usage", format!("there is no model `{name}`"))
            .help(format!("there are: {}", known.join(", ")))
            .into()),
        None => Err(Problem::error("usage", "nothing is marked yet, so there is no model").into()),
    }
}

fn problems(model: &Model, outcome: &Outcome, locator: &Locator) -> Vec<Problem> {
    let sources = &model.spec().sources;
    let with_steps = |mut problem: Problem, behavior: Option<&Behavior>| {
        if let Some(trace) = behavior.map(|it| specula_engine::debug::trace_of(model, it, "the behaviour")) {
            let start: Vec<_> = trace.start.iter().map(|(name, value)| format!("{name} = {value}")).collect();
            problem.steps = traces::walk(&trace, locator).map(|it| Step { location: None, ..it.0 }).collect();
            problem.notes.push(format!("{} starts with {}", trace.name, start.join(", ")));
        }
        problem
    };
    let violations = outcome.violations.iter().map(|violation| {
        let message = format!("`{}` fails in the model", violation.name);
        let problem = Problem::new(Verdict::Violation, "suspicion", message)
            .at(locator.tla(sources, violation.span))
            .help("the tool `check` shows whether the code can do this");
        with_steps(problem, violation.behavior.as_ref())
    });
    let failure = outcome.failure.iter().map(|failure| {
        with_steps(locator.diagnostic(sources, &failure.error.to_diagnostic()), failure.behavior.as_ref())
    });
    violations.chain(failure).collect()
}

fn summary(model: &Model, outcome: &Outcome, args: &Args) -> String {
    let how = match () {
        () if outcome.failure.is_some() || !outcome.violations.is_empty() => {
            "up to the first problem".to_owned()
        }
        () if outcome.stopped.is_some() => "no violation before time or memory ran out".to_owned(),
        () if args.exhaustive => "no violation within the bounds".to_owned(),
        () => format!("no violation in {} random behaviours", args.behaviours),
    };
    let actions = outcome.coverage.iter().filter(|site| site.kind == SiteKind::Action);
    let counts: String =
        actions.map(|site| format!("\n  {:>9} steps of {}", site.steps, site.name)).collect();
    format!("model {}: {} distinct states, {how}{counts}", model.spec().name, outcome.distinct_states)
}
