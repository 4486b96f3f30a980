//! Where a workspace lies in its repository, for the files that run `check` from elsewhere.

use std::path::PathBuf;
use std::process::Command;

use crate::Project;
use crate::git::Repository;
use crate::report::Problem;

pub(super) struct Place {
    pub(super) root: PathBuf,
    /// From the root; `.` if it is the root.
    pub(super) workspace: String,
}

impl Place {
    pub(super) fn of(project: &Project, flag: &str) -> Result<Place, Problem> {
        let folder = project.locator.root();
        let repository = Repository::containing(folder)?.ok_or_else(|| {
            Problem::error(
                "git",
                format!("`{flag}` needs a git repository, and {} is in none", folder.display()),
            )
            .help("run `git init` first")
        })?;
        let prefix = ask(Command::new("git").current_dir(folder).args(["rev-parse", "--show-prefix"]));
        let workspace = prefix.as_deref().and_then(|prefix| prefix.strip_suffix('/')).unwrap_or(".");
        Ok(Place { root: repository.root().to_owned(), workspace: workspace.to_owned() })
    }

    pub(super) fn ask(&self, arguments: &[&str]) -> Option<String> {
        ask(Command::new("git").current_dir(&self.root).args(arguments))
    }
}

fn ask(git: &mut Command) -> Option<String> {
    let output = git.output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim_end_matches(['\r', '\n']).to_owned())
}

pub(super) fn for_shell(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

/// Every package that uses specula, also one that comes later, with the features that `init` was given.
pub(super) fn check_flags(project: &Project) -> String {
    let flags = std::iter::once("--workspace".to_owned()).chain(project.selection.feature_flags());
    flags.map(|flag| for_shell(&flag)).collect::<Vec<_>>().join(" ")
}
