//! `cargo specula task`: the tasks of a run, for a person or for an agent that is already open.

use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;
use specula_agent::prompts::install_skills;
use specula_agent::run::{Round, Run, State};
use specula_check::report::Verdict;

use crate::run::{emit, find, in_words, show, with_host};
use crate::selection;
use crate::terminal::{self, Format, printable};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print the open task, or the report if the run is over.
    Next(Args),
    /// Have the work in the private copy judged. Exits 0 if it is accepted, 1 if not, and 5 if the run has stopped.
    Submit(Args),
    /// Install the prompts as skills for a coding agent.
    Skills {
        /// Where the agent looks for skills, such as .claude/skills.
        #[arg(default_value = ".agents/skills")]
        folder: PathBuf,
    },
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The run's number [default: the run of this private copy, or the latest]
    #[arg(long, value_name = "RUN")]
    run: Option<u32>,
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
    #[command(flatten)]
    selection: selection::Args,
}

impl Command {
    pub(crate) fn run(&self) -> ExitCode {
        with_host(|host| match self {
            Command::Skills { folder } => {
                let written = install_skills(folder)?;
                written
                    .iter()
                    .for_each(|path| terminal::print(&printable(&format!("wrote {}", path.display()))));
                Ok(ExitCode::SUCCESS)
            }
            Command::Next(args) => {
                let mut run = Run::open(host, &find(&args.selection, args.run)?)?;
                let state = run.advance()?;
                (host.progress)("");
                match &state {
                    State::Task(task) => emit(args.format, &printable(&task.text), &json!(state)),
                    _ => show(&run, &state, args.format, false)?,
                }
                Ok(exit_code(&state, true))
            }
            Command::Submit(args) => {
                let mut run = Run::open(host, &find(&args.selection, args.run)?)?;
                let round = run.submit()?;
                let state = run.advance()?;
                (host.progress)("");
                let words = match &round {
                    Some(Round::Refused { text, .. }) if matches!(state, State::Task(_)) => {
                        printable(&format!(
                            "not accepted:\n\n{text}\nYour files are as you left them. Mend this, and submit again."
                        ))
                    }
                    Some(round @ (Round::Refused { text, .. } | Round::Ended { text, .. })) => {
                        printable(&format!("{text}\n{}\n\n", round.in_brief()))
                            + &in_words(&run, &state, false)?
                    }
                    Some(Round::Accepted { standing }) => {
                        let lines: String =
                            standing.iter().map(|line| printable(&format!("  {line}\n"))).collect();
                        format!("accepted\n{lines}\n{}", in_words(&run, &state, false)?)
                    }
                    None => format!("nothing was judged\n\n{}", in_words(&run, &state, false)?),
                };
                emit(args.format, words.trim_start(), &json!({ "submitted": round, "next": state }));
                Ok(exit_code(&state, matches!(round, Some(Round::Accepted { .. }))))
            }
        })
    }
}

fn exit_code(state: &State, is_accepted: bool) -> ExitCode {
    match state {
        State::Stopped(_) => ExitCode::from(Verdict::Incomplete.exit_code()),
        _ => ExitCode::from(u8::from(!is_accepted)),
    }
}
