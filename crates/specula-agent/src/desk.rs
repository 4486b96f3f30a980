//! `.specula/` in the agent's copy: the task, the manual, and what we know of the project's past.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;
use specula_check::report::Problem;

use crate::copies::{self, DESK, git};
use crate::run::Run;
use crate::{files, prompts};

/// In the run's folder: the originals of what is laid out for each task.
pub(crate) const FOLDER: &str = "desk";

const COMMITS: &str = "--max-count=400";
const FIX_WORDS: [&str; 8] = ["fix", "bug", "race", "deadlock", "hang", "leak", "panic", "revert"];
const GH_TIME: Duration = Duration::from_secs(60);

/// Collects the history and the issues, and gives the numbers of the latter.
pub(crate) fn gather(run: &Run<'_>) -> Result<Vec<u64>, Problem> {
    let (origin, folder) = (&run.record.origin, run.folder.join(FOLDER));
    let Some(home) = origin.history() else { return Ok(Vec::new()) };
    let put = |name: &str, text: &str| files::put(&folder.join(name), run.bench.secrets.redact(text));
    let place = format!("./{}", origin.folder);
    // A repository with no commit has no log.
    let log = |flags: &[&str]| {
        git(home, &[&["log", COMMITS, "--no-merges", "--no-color"], flags, &["--", &place]].concat())
    };
    if let Ok(commits) = log(&["--name-only", "--format=%x00%h %as %s%n%b%x01"]) {
        put(
            "history.txt",
            &format!("{}{}", most_fixed(&commits), commits.replace('\0', "\n").replace('\u{1}', "")),
        )?;
        let words = FIX_WORDS.map(|word| format!("--grep={word}"));
        let mut flags = vec![
            "--max-count=40",
            "--regexp-ignore-case",
            "--patch",
            "--no-ext-diff",
            "--format=%n%h %s%n%b",
        ];
        flags.extend(words.iter().map(String::as_str));
        put("fixes.patch", &log(&flags)?)?;
    }
    let issues = if git(home, &["remote"])?.is_empty() { Vec::new() } else { issues(run) };
    if !issues.is_empty() {
        put("issues.json", &format!("{:#}", Value::from(issues.clone())))?;
    }
    Ok(issues.iter().filter_map(|issue| issue["number"].as_u64()).collect())
}

/// The Rust files that several commits have fixed.
fn most_fixed(commits: &str) -> String {
    let mut fixes: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (message, names) in commits.split('\0').filter_map(|commit| commit.split_once('\u{1}')) {
        let mut words =
            message.lines().take(1).flat_map(|subject| subject.split(|it: char| !it.is_alphabetic()));
        if words.any(|word| FIX_WORDS.iter().any(|start| word.to_lowercase().starts_with(start))) {
            for name in names.lines().filter(|name| name.ends_with(".rs")) {
                fixes.entry(name).or_default().extend(message.split(' ').next());
            }
        }
    }
    let mut often: Vec<_> = fixes.into_iter().filter(|(_, commits)| commits.len() > 1).collect();
    often.sort_by_key(|(_, commits)| std::cmp::Reverse(commits.len()));
    often
        .iter()
        .take(15)
        .map(|(name, commits)| format!("{name} was fixed by {}\n", commits.join(", ")))
        .collect()
}

/// None without `gh`, a login, or a repository on GitHub.
fn issues(run: &Run<'_>) -> Vec<Value> {
    (run.host.progress)("fetching issues and pull requests");
    let fetch = |kind: &str| {
        let mut gh = Command::new("gh");
        gh.args([kind, "list", "--state=all", "--limit=200", "--json=number,title,state,body"]);
        let ran =
            run.host.run(gh.current_dir(&run.record.origin.home), Some(Instant::now() + GH_TIME)).ok()?;
        serde_json::from_str::<Vec<Value>>(&ran.stdout).ok()
    };
    ["issue", "pr"].into_iter().filter_map(fetch).flatten().collect()
}

/// Clears the desk for a new task.
pub(crate) fn lay(run: &Run<'_>) -> Result<(), Problem> {
    let desk = run.work().join(DESK);
    files::remove(&desk)?;
    copies::restore(&run.folder.join(FOLDER), &Default::default(), &desk)?;
    prompts::MANUAL.iter().try_for_each(|(name, text)| files::put(&desk.join("manual").join(name), text))?;
    put_task(run)
}

pub(crate) fn put_task(run: &Run<'_>) -> Result<(), Problem> {
    let desk = run.work().join(DESK);
    if desk.is_symlink() {
        files::remove(&desk)?;
    }
    files::put(&desk.join("task.md"), prompts::briefing(run))
}
