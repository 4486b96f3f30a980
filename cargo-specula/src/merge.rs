//! `cargo specula merge`.

use std::path::PathBuf;
use std::process::ExitCode;

use specula_check::{Project, Selection};

use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The JSON reports of `check --shard K/N`, or folders that hold them.
    #[arg(required = true, value_name = "REPORT")]
    reports: Vec<PathBuf>,
    #[command(flatten)]
    output: output::Args,
    /// The Cargo.toml of the project whose source the report shows.
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
}

pub(crate) fn run(args: &Args) -> ExitCode {
    // The reports say all that the verdict needs, so a job without a checkout can merge them.
    let project =
        Project::open(Selection { manifest_path: args.manifest_path.clone(), ..Selection::default() });
    let project = match project {
        Err(problems) if args.manifest_path.is_some() => {
            return args.output.emit(None, specula_check::Report::of_problems(problems));
        }
        project => project.ok(),
    };
    args.output.emit(project.as_ref(), specula_check::merge(&args.reports, project.as_ref()))
}
