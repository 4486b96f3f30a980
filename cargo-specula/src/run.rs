//! `cargo specula run`.

mod summary;

use std::io::IsTerminal;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};

use anstream::adapter::strip_str;
use specula_agent::Host;
use specula_agent::run::{Choices, Goal, Outcome, Run, State, run_around, run_of};
use specula_check::files;
use specula_check::project::{AgentName, Stage};
use specula_check::report::{Fallible, Problem, Verdict};

use crate::output::print_for_person;
use crate::terminal::{self, Format, printable};
use crate::{render, selection};

pub(crate) const EXAMPLES: &str = "Examples:
  cargo specula run --max-usd 20               all seven stages, with the agent that is installed
  cargo specula run --agent external           hand the tasks to `cargo specula task`
  cargo specula run --since origin/main        only what a change calls for
  cargo specula run --resume --apply           go on with the latest run, and apply its patch
  cargo specula run --fork 1 --from review --agent codex

The exit codes are those of `check`. A run that has stopped and can be resumed exits 5.";

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("goal").args(["since", "model", "resume", "fork"]))]
pub(crate) struct Args {
    /// Wake the agent only for what the changes since the merge base with this git revision call for.
    #[arg(long, value_name = "REF")]
    since: Option<String>,
    /// Only bring this model of the package up to date.
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Go on with this run, or with the latest.
    #[arg(long, value_name = "RUN")]
    resume: Option<Option<u32>>,
    /// Start from what this run had before the stage that `--from` names.
    #[arg(long, value_name = "RUN", requires = "from")]
    fork: Option<u32>,
    /// analyse, instrument, model, conform, hunt, reproduce or review.
    #[arg(long, value_name = "STAGE", requires = "fork")]
    from: Option<Stage>,
    /// claude, codex, copilot, opencode, command or external [default: as in specula.toml, or the first installed]
    #[arg(long, value_name = "NAME")]
    agent: Option<AgentName>,
    /// The language model that the agent uses.
    #[arg(long, value_name = "NAME")]
    agent_model: Option<String>,
    /// A file with what you want the agent to know.
    #[arg(long, value_name = "PATH")]
    guidance: Option<PathBuf>,
    /// Put the patch into the project at the end.
    #[arg(long)]
    apply: bool,
    /// Also write the patch to this file. It is empty if there is nothing to change.
    #[arg(long, value_name = "PATH")]
    patch: Option<PathBuf>,
    /// Also write the report to this file, as Markdown.
    #[arg(long, value_name = "PATH")]
    summary: Option<PathBuf>,
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
    /// Dollars, for the whole run.
    #[arg(long, value_name = "N", help_heading = "Budget")]
    max_usd: Option<f64>,
    /// Tokens, in and out.
    #[arg(long, value_name = "N", help_heading = "Budget")]
    max_tokens: Option<NonZero<u64>>,
    /// Minutes [default: 240]
    #[arg(long, value_name = "N", help_heading = "Budget")]
    max_minutes: Option<NonZero<u64>>,
    /// Answers that are judged [default: 100]
    #[arg(long, value_name = "N", help_heading = "Budget")]
    max_rounds: Option<NonZero<u32>>,
    #[command(flatten)]
    selection: selection::Args,
}

pub(crate) fn run(args: &Args) -> ExitCode {
    with_host(|host| {
        let choices = Choices {
            agent: args.agent,
            model: args.agent_model.clone(),
            guidance: args.guidance.as_ref().and_then(|path| std::path::absolute(path).ok()),
            usd: args.max_usd,
            tokens: args.max_tokens,
            minutes: args.max_minutes,
            rounds: args.max_rounds,
        };
        let mut run = match (args.resume, args.fork.zip(args.from)) {
            (Some(number), _) => Run::resume(host, &find(&args.selection, number)?, choices)?,
            (_, Some((parent, stage))) => {
                Run::fork(host, &find(&args.selection, Some(parent))?, stage, choices)?
            }
            _ if enclosing_run().is_some() => {
                let problem = Problem::error("run", "this is the private copy of a run");
                return Err(problem.help("`cargo specula task next` prints its task").into());
            }
            _ => {
                let goal = args.since.clone().map(Goal::Since).or(args.model.clone().map(Goal::Model));
                Run::start(host, &args.selection.open()?, goal.unwrap_or(Goal::Whole), choices)?
            }
        };
        let state = run.advance()?;
        (host.progress)("");
        if args.apply && !matches!(state, State::Finished(_)) {
            terminal::complain("note: the run is not over, so `--apply` has changed nothing");
        }
        let (State::Finished(outcome) | State::Stopped(outcome)) = &state else {
            show(&run, &state, args.format, false)?;
            return Ok(ExitCode::SUCCESS);
        };
        let is_applied = args.apply && outcome.stopped.is_none();
        let applied = if is_applied { run.apply(outcome) } else { Ok(()) };
        show(&run, &state, args.format, is_applied && applied.is_ok())?;
        for (to, from) in [(&args.patch, &outcome.patch), (&args.summary, &summary_file(outcome))] {
            to.iter().try_for_each(|to| {
                files::write(to, &std::fs::read(from).map_err(files::failure("read", from))?)
            })?;
        }
        applied?;
        Ok(ExitCode::from(outcome.verdict.exit_code()))
    })
}

fn enclosing_run() -> Option<PathBuf> {
    run_around(&std::env::current_dir().ok()?)
}

/// The run of that number; else the one in whose copy we are; else the latest.
pub(crate) fn find(selection: &selection::Args, number: Option<u32>) -> Fallible<PathBuf> {
    match enclosing_run() {
        Some(own) => Ok(number.map_or(own.clone(), |number| own.with_file_name(number.to_string()))),
        None => Ok(run_of(&selection.open()?, number)?),
    }
}

pub(crate) fn with_host(command: impl FnOnce(&Host<'_>) -> Fallible<ExitCode>) -> ExitCode {
    let status = terminal::Status::new();
    // Whoever reads a pipe must be able to tell a long check from a hang, so each phase gets a line there.
    let is_piped = !std::io::stderr().is_terminal() && std::env::var_os("SPECULA_PROGRESS").is_none();
    let last_phase = Mutex::new(String::new());
    let progress = |text: &str| {
        status.show(text);
        let phase = text.split(':').next().unwrap_or(text);
        let mut last = last_phase.lock().unwrap_or_else(PoisonError::into_inner);
        if is_piped && !phase.is_empty() && *last != phase {
            terminal::complain(&printable(&format!("  .. {}", text.replace('\n', " "))));
            phase.clone_into(&mut last);
        }
    };
    let attempt = || {
        let program = std::env::current_exe()
            .map_err(|error| Problem::error("io", format!("cannot find this program's own file: {error}")))?;
        command(&Host {
            program,
            progress: &progress,
            announce: &|text| {
                status.show("");
                terminal::complain(&printable(text));
            },
            cancel: terminal::cancel_on_interrupt(),
            show_problem: |root, problem| strip_str(&render::problem(root, problem)).to_string(),
            show_finding: |root, report, it| strip_str(&render::explanation(root, report, it)).to_string(),
        })
    };
    attempt().unwrap_or_else(|problems| {
        status.show("");
        problems.iter().for_each(|problem| terminal::complain(&render::problem(Path::new(""), problem)));
        ExitCode::from(Verdict::Error.exit_code())
    })
}

fn summary_file(outcome: &Outcome) -> PathBuf {
    outcome.folder.join("report.md")
}

/// Where a run stands, in a few lines or as its report. The latter is also stored as Markdown.
pub(crate) fn in_words(run: &Run<'_>, state: &State, is_applied: bool) -> Fallible<String> {
    match state {
        State::Task(task) => Ok(printable(&format!(
            "run {} waits for its next task ({}): {}\n`cargo specula task next` prints it, and `cargo specula task \
             submit` hands it in.",
            task.run, task.stage, task.title
        ))),
        State::Finished(outcome) | State::Stopped(outcome) => {
            files::write(&summary_file(outcome), &summary::markdown(&run.sources(), outcome))?;
            Ok(summary::human(&run.sources(), outcome, is_applied))
        }
    }
}

pub(crate) fn show(run: &Run<'_>, state: &State, format: Format, is_applied: bool) -> Fallible<()> {
    emit(format, &in_words(run, state, is_applied)?, &serde_json::json!(state));
    Ok(())
}

pub(crate) fn emit(format: Format, words: &str, json: &serde_json::Value) {
    match format {
        Format::Human => print_for_person(words),
        Format::Json => terminal::print(&render::inert_json(&format!("{json:#}"))),
    }
}
