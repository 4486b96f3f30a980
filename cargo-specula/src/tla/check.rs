//! `cargo specula tla check`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use specula_engine::{CheckOptions, Model, Outcome, Progress, Simulation, Verdict};
use specula_tla::{Diagnostic, Loader, Severity, SourceMap};

use super::{diagnostic, host, json, limits, report, tlc};
use crate::terminal::{self, Format, print};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The root module.
    spec: PathBuf,
    /// The cfg file [default: the one beside the module, with its name]
    #[arg(long, value_name = "CFG")]
    config: Option<PathBuf>,
    /// Another folder in which to look for modules; may be repeated.
    #[arg(long, short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// How many threads explore; the result is the same for any number [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    workers: Option<u16>,
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
    /// Go on after a violation, and report each property once.
    #[arg(long)]
    keep_going: bool,
    /// Do not report states that have no successor.
    #[arg(long)]
    no_deadlock: bool,
    /// List how many steps each action and disjunct took.
    #[arg(long)]
    coverage: bool,
    /// Show every variable in each state of a counterexample, not only those that changed.
    #[arg(long)]
    full_states: bool,
    /// Write the counterexample to this file, for `cargo specula trace`.
    #[arg(long, value_name = "FILE")]
    trace_out: Option<PathBuf>,
    /// Sample this many random behaviours instead of exploring all.
    #[arg(long, value_name = "BEHAVIORS", conflicts_with = "cross_check", value_parser = clap::value_parser!(u64).range(1..))]
    simulate: Option<u64>,
    /// The most steps in a behaviour [default: no bound, or 100 with --simulate]
    #[arg(long, value_name = "STEPS", help_heading = "Limits")]
    max_depth: Option<usize>,
    /// The most distinct states to explore.
    #[arg(long, value_name = "N", help_heading = "Limits", value_parser = clap::value_parser!(u64).range(1..))]
    max_states: Option<u64>,
    /// Give up, as incomplete, after this long: 30s, 10m, 2h.
    #[arg(long, value_name = "TIME", help_heading = "Limits", value_parser = limits::duration)]
    timeout: Option<Duration>,
    /// Give up, as incomplete, above this much memory: 512M, 4G [default on Linux: 3/4 of the machine's]
    #[arg(long, value_name = "SIZE", help_heading = "Limits", value_parser = limits::size)]
    memory: Option<u64>,
    #[command(flatten)]
    host: host::Args,
    #[command(flatten)]
    tlc: tlc::Args,
}

const SIMULATED_STEPS: usize = 100;

/// Why there is no outcome to show.
struct Refusal {
    verdict: Verdict,
    sources: SourceMap,
    diagnostics: Vec<Diagnostic>,
}

pub(super) fn run(args: &Args) -> ExitCode {
    let started = Instant::now();
    let options = args.options();
    let (model, outcome) = match load(args).and_then(|model| search(args, model, &options)) {
        Ok(checked) => checked,
        Err(Refusal { verdict, sources, diagnostics }) => {
            match args.format {
                Format::Human => diagnostic::emit(&sources, &diagnostics),
                Format::Json => print(&json::refusal(verdict, &sources, &diagnostics).to_string()),
            }
            return exit_code(verdict);
        }
    };
    match args.format {
        Format::Human => {
            diagnostic::emit(&model.spec().sources, &model.spec().warnings);
            let style = report::Style { coverage: args.coverage, full_states: args.full_states };
            print(&report::render(&model, &options, &outcome, style, started.elapsed()));
        }
        Format::Json => print(&json::outcome(&model, &options, &outcome).to_string()),
    }
    let behavior = outcome
        .violations
        .iter()
        .map(|found| &found.behavior)
        .chain(outcome.failure.iter().map(|failed| &failed.behavior))
        .flatten()
        .next();
    if let Some((path, behavior)) = args.trace_out.as_ref().zip(behavior)
        && let Err(problem) = specula_check::files::write(
            path,
            &specula_engine::debug::trace_of(&model, behavior, "counterexample").to_ndjson(),
        )
    {
        terminal::complain(&format!("error: {}", problem.message));
        return exit_code(Verdict::Error);
    }
    exit_code(outcome.verdict())
}

fn exit_code(verdict: Verdict) -> ExitCode {
    ExitCode::from(match verdict {
        Verdict::Ok => 0,
        Verdict::Invariant | Verdict::Deadlock | Verdict::Property | Verdict::Assumption => 1,
        Verdict::Error | Verdict::Unsupported => 2,
        Verdict::Incomplete => 5,
    })
}

fn load(args: &Args) -> Result<Model, Refusal> {
    let config = args.config.clone().unwrap_or_else(|| args.spec.with_extension("cfg"));
    let loader = args.include.iter().fold(Loader::new(), |loader, folder| loader.search_path(folder));
    let (spec, config) = loader.load_model(&args.spec, &config).map_err(|error| {
        let verdict = if error.is_unsupported() { Verdict::Unsupported } else { Verdict::Error };
        Refusal { verdict, sources: error.sources, diagnostics: error.diagnostics }
    })?;
    let sources = spec.sources.clone();
    Model::new(spec, &config, args.host.model_options()).map_err(|error| Refusal {
        verdict: Verdict::of_error(&error),
        sources,
        diagnostics: vec![error.to_diagnostic()],
    })
}

impl Args {
    fn options(&self) -> CheckOptions {
        let steps = self.max_depth.unwrap_or(SIMULATED_STEPS);
        CheckOptions {
            workers: self.workers.map_or(0, usize::from),
            max_depth: self.max_depth,
            max_states: self.max_states,
            max_time: self.timeout,
            max_memory: self.memory,
            keep_going: self.keep_going,
            check_deadlock: self.no_deadlock.then_some(false),
            simulation: self.simulate.map(|behaviors| Simulation { behaviors, steps }),
            ..CheckOptions::default()
        }
    }
}

fn search(args: &Args, model: Model, options: &CheckOptions) -> Result<(Model, Outcome), Refusal> {
    let (cancel, status) = (terminal::cancel_on_interrupt(), terminal::Status::new());
    let mut progress = |progress: &Progress| status.show(&report::progress(progress));
    let outcome = if args.coverage && args.tlc.replaces_engine() {
        Err(tlc::NoAnswer {
            verdict: Verdict::Unsupported,
            message: "--coverage needs the embedded checker".into(),
        })
    } else {
        args.tlc.check(&model, options, &mut progress, cancel)
    };
    outcome.map(|outcome| (model, outcome)).map_err(|tlc::NoAnswer { verdict, message }| Refusal {
        verdict,
        sources: SourceMap::default(),
        diagnostics: vec![Diagnostic::new(Severity::Error, message, None)],
    })
}
