//! Git in our own copies. The user's repository is only read, unless they ask for a patch to be applied.

use std::path::Path;
use std::process::{Command, Output, Stdio};

use specula_check::report::Problem;

use super::DESK;
use crate::files;

const SETTINGS: [&str; 7] = [
    "user.name=cargo specula",
    "user.email=specula@invalid",
    "commit.gpgsign=false",
    "core.hooksPath=no-hooks",
    "core.fsmonitor=false",
    "core.safecrlf=false",
    "gc.auto=0",
];

/// Inside a git hook, these point at the repository of the user.
pub(super) fn leave_hook(command: &mut Command) {
    for variable in ["DIR", "WORK_TREE", "INDEX_FILE", "PREFIX", "COMMON_DIR"] {
        command.env_remove(format!("GIT_{variable}"));
    }
}

/// `folder` is the top of a repository, or is taken to be in none.
fn run(folder: &Path, args: &[&str]) -> Result<Output, Problem> {
    let mut command = Command::new("git");
    leave_hook(&mut command);
    command.envs(folder.parent().map(|above| ("GIT_CEILING_DIRECTORIES", above)));
    command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(args);
    command.current_dir(folder).env("GIT_OPTIONAL_LOCKS", "0").stdin(Stdio::null()).output().map_err(
        |error| {
            Problem::error("git", format!("cannot run git: {error}")).help("`cargo specula run` needs git")
        },
    )
}

pub(crate) fn git(folder: &Path, args: &[&str]) -> Result<String, Problem> {
    let output = run(folder, args)?;
    if !output.status.success() {
        let message = format!("`git {}` failed in {}", args.first().unwrap_or(&""), folder.display());
        return Err(Problem::error("git", message).output(String::from_utf8_lossy(&output.stderr).trim()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Gives a copy a new repository, with the history of the user's and no remote. Whatever an agent or a test has put
/// into the old one is gone before git runs there.
pub(crate) fn mirror(history: Option<&Path>, copy: &Path) -> Result<(), Problem> {
    let (repository, staged) = (copy.join(".git"), copy.with_extension("clone"));
    files::remove(&repository)?;
    files::remove(&staged)?;
    match history.map(Path::to_string_lossy) {
        Some(from) => {
            let to = staged.to_string_lossy();
            git(
                copy,
                &["clone", "--quiet", "--shared", "--no-checkout", "--origin=origin", "--", &from, &to],
            )?;
            std::fs::rename(staged.join(".git"), &repository)
                .map_err(|error| files::failed("create", &repository, &error))?;
            files::remove(&staged)?;
            git(copy, &["remote", "remove", "origin"])?;
            git(copy, &["reset", "--quiet"])?;
        }
        None => _ = git(copy, &["init", "--quiet"])?,
    }
    files::put(&repository.join("info/exclude"), format!("/{DESK}/\ntarget/\nCargo.lock\n"))
}

/// The last commit is the base to which `check` holds a change.
pub(crate) fn commit_all(copy: &Path) -> Result<(), Problem> {
    git(copy, &["add", "--all"])?;
    git(copy, &["commit", "--quiet", "--allow-empty", "--no-verify", "--message=Work accepted so far"])
        .map(drop)
}
