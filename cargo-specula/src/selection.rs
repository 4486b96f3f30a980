//! Cargo's flags for choosing packages and features.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use specula_check::report::{Fallible, Verdict};
use specula_check::{Project, Selection};

use crate::{render, terminal};

#[derive(clap::Args)]
#[group(id = "selection")]
#[command(next_help_heading = "Packages and features")]
pub(crate) struct Args {
    /// The Cargo.toml to start from.
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
    /// A package of the workspace; may be repeated.
    #[arg(long, short = 'p', value_name = "NAME")]
    package: Vec<String>,
    /// Every package of the workspace.
    #[arg(long, conflicts_with = "package")]
    workspace: bool,
    /// Features to turn on, separated by commas or spaces.
    #[arg(long, short = 'F', value_name = "FEATURES")]
    features: Vec<String>,
    /// Turn on every feature.
    #[arg(long)]
    all_features: bool,
    /// Leave the default features off.
    #[arg(long)]
    no_default_features: bool,
}

impl Args {
    pub(crate) fn open(&self) -> Fallible<Project> {
        Project::open(Selection {
            manifest_path: self.manifest_path.clone(),
            packages: self.package.clone(),
            workspace: self.workspace,
            features: self.features.clone(),
            all_features: self.all_features,
            no_default_features: self.no_default_features,
        })
    }

    /// Runs a command on the project, and shows its problems if it cannot run.
    pub(crate) fn run(&self, command: impl FnOnce(&Project) -> Fallible<ExitCode>) -> ExitCode {
        let project = self.open();
        let root = project.as_ref().map_or(Path::new(""), |project| project.locator.root()).to_owned();
        project.and_then(|project| command(&project)).unwrap_or_else(|problems| {
            problems.iter().for_each(|problem| terminal::complain(&render::problem(&root, problem)));
            ExitCode::from(Verdict::Error.exit_code())
        })
    }
}
