//! `init --hook`: `check` before each commit.

use std::path::Path;

use super::git::{Place, check_flags, for_shell};
use crate::report::Problem;
use crate::{Project, files};

const MARK: &str = "# Written by `cargo specula init --hook`.";
/// Where a hook that was there goes. It stays in its folder, so its relative paths hold.
const EARLIER: &str = "pre-commit.before-specula";

/// Installs the hook, or adds this workspace to it. Says what it did.
pub fn add_hook(project: &Project) -> Result<String, Problem> {
    let place = Place::of(project, "--hook")?;
    // This follows `core.hooksPath`, and leads from a linked worktree to the hooks that all share.
    let folder = place.ask(&["rev-parse", "--git-path", "hooks"]);
    let folder =
        place.root.join(folder.ok_or_else(|| Problem::error("git", "git does not say where its hooks are"))?);
    let (hook, earlier) = (folder.join("pre-commit"), folder.join(EARLIER));
    let shown = hook.strip_prefix(&place.root).unwrap_or(&hook).display().to_string();
    let start = format!("\ncheck {} ", for_shell(&place.workspace));
    let line = format!("{start}{}\n", check_flags(project));

    if let Some(text) = files::read(&hook).ok().filter(|text| text.contains(MARK)) {
        if text.contains(&start) {
            make_executable(&hook)?;
            return Ok(format!("{shown} already runs the check"));
        }
        files::write(&hook, &format!("{}{line}", text.trim_end()))?;
        make_executable(&hook)?;
        return Ok(format!("added this workspace to {shown}"));
    }
    let exists = |path: &Path| path.symlink_metadata().is_ok();
    let has_other = exists(&hook);
    if has_other && exists(&earlier) {
        let problem = Problem::error(
            "hook",
            format!("{shown} was replaced, and {EARLIER} beside it holds an older hook"),
        );
        return Err(problem.help("remove the one that you no longer need, and run this again"));
    }
    if has_other {
        std::fs::rename(&hook, &earlier).map_err(files::failure("move", &hook))?;
    }
    let written =
        files::create(&hook, &format!("{}{line}", script().trim_end())).and_then(|()| make_executable(&hook));
    if written.is_err() && has_other {
        _ = std::fs::rename(&earlier, &hook);
    }
    written?;
    Ok(format!("created {shown}")
        + &if has_other {
            format!(", which first runs the hook that was there, now {EARLIER}")
        } else {
            String::new()
        })
}

fn script() -> String {
    format!(
        r#"#!/bin/sh
{MARK} `git commit --no-verify` skips it.
earlier="$(dirname "$0")/{EARLIER}"
if [ -x "$earlier" ]; then
  # Hook managers tell what to run by the script's name, so a shell script keeps that.
  case "$(head -n 1 "$earlier")" in
    '#!/bin/sh' | '#!/usr/bin/env sh') sh -c 'hook=$1; shift; . "$hook"' "$0" "$earlier" "$@" ;;
    '#!/bin/bash' | '#!/usr/bin/env bash') bash -c 'hook=$1; shift; . "$hook"' "$0" "$earlier" "$@" ;;
    *) "$earlier" "$@" ;;
  esac || exit
fi

# Git sets these for its hooks, and they would lead the tests' own use of git into this repository.
unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE GIT_PREFIX

# Other branches, and other repositories with the same hooks, may have no such workspace.
check() {{
  folder=$1
  shift
  git -C "$folder" grep -q --untracked specula -- '*Cargo.toml' 2>/dev/null || return 0
  (cd "$folder" && cargo specula check --no-write "$@") || exit
}}
"#
    )
}

#[cfg(unix)]
fn make_executable(file: &Path) -> Result<(), Problem> {
    let permissions = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    std::fs::set_permissions(file, permissions).map_err(files::failure("make executable", file))
}

#[cfg(not(unix))]
fn make_executable(_: &Path) -> Result<(), Problem> {
    Ok(())
}
