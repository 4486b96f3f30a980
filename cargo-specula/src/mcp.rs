//! `cargo specula mcp`.

mod jobs;
mod simulate;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::parser::ValueSource;
use clap::{ArgMatches, Command, FromArgMatches};
use specula_agent::mcp::{self, Config};
use specula_agent::secrets::Secrets;
use specula_check::Project;
use specula_check::project::AgentSettings;
use specula_check::report::Verdict;

use crate::{selection, terminal};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
pub(crate) struct Args {
    /// A further variable that holds a key, which tests must not see; may be repeated.
    #[arg(long, value_name = "NAME")]
    secret: Vec<String>,
    /// Also serve a tool that makes folders and removes files, for an agent that has no shell.
    #[arg(long)]
    file_tools: bool,
    #[command(flatten)]
    selection: Forwarded,
    #[command(subcommand)]
    job: Option<jobs::Job>,
}

pub(crate) fn run(args: &Args) -> ExitCode {
    match args.job.as_ref().map_or_else(|| serve(args).map(|()| ExitCode::SUCCESS), |job| Ok(job.run())) {
        Ok(code) => code,
        Err(cause) => {
            terminal::complain(&format!("error: {}", terminal::printable(&cause)));
            ExitCode::from(Verdict::Error.exit_code())
        }
    }
}

fn serve(args: &Args) -> Result<(), String> {
    let manifest = manifest(args.selection.manifest.as_deref())?;
    // A broken manifest is for the tools to report, so that the agent can repair it.
    let project = args.selection.parsed.open().ok();
    let root = project.as_ref().map_or(manifest.parent(), |project| Some(project.locator.root()));
    let secrets = args.secret.iter().cloned().chain(project.iter().flat_map(named_secrets)).collect();
    mcp::serve(Config {
        program: std::env::current_exe().map_err(|error| format!("cannot find our own program: {error}"))?,
        root: root.unwrap_or(&manifest).to_owned(),
        selection: [vec!["--manifest-path".into(), manifest.clone().into()], args.selection.words.clone()]
            .concat(),
        secrets: Secrets::new(&AgentSettings { secrets, ..AgentSettings::default() }),
        file_tools: args.file_tools,
    })
}

/// Absolute, since the tools run in the root of the workspace.
fn manifest(given: Option<&Path>) -> Result<PathBuf, String> {
    let here = std::env::current_dir().map_err(|error| format!("cannot find the working folder: {error}"))?;
    match given {
        Some(path) if path.is_file() => Ok(here.join(path)),
        Some(path) => Err(format!("there is no manifest {}", path.display())),
        None => (here.ancestors().map(|folder| folder.join("Cargo.toml")).find(|path| path.is_file()))
            .ok_or_else(|| format!("{} is in no Cargo project; pass `--manifest-path`", here.display())),
    }
}

fn named_secrets(project: &Project) -> Vec<String> {
    let packages = project.packages().unwrap_or_default();
    packages.iter().filter_map(|package| package.settings().ok()).flat_map(|it| it.agent.secrets).collect()
}

const MANIFEST: &str = "manifest_path";

/// The flags for packages and features, also as words for the commands that the tools run.
struct Forwarded {
    parsed: selection::Args,
    manifest: Option<PathBuf>,
    /// For all but the manifest.
    words: Vec<OsString>,
}

impl clap::Args for Forwarded {
    fn augment_args(command: Command) -> Command {
        selection::Args::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Forwarded {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut words = Vec::new();
        for flag in <Self as clap::Args>::augment_args(Command::new("mcp")).get_arguments() {
            let (id, name) = (flag.get_id().as_str(), flag.get_long().unwrap_or_default());
            let is_given = matches.value_source(id) == Some(ValueSource::CommandLine);
            for value in matches.get_raw(id).into_iter().flatten().filter(|_| is_given && id != MANIFEST) {
                words.push(format!("--{name}").into());
                words.extend(flag.get_action().takes_values().then(|| value.to_owned()));
            }
        }
        let manifest = matches.get_one(MANIFEST).cloned();
        Ok(Forwarded { parsed: selection::Args::from_arg_matches(matches)?, manifest, words })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|updated| *self = updated)
    }
}
