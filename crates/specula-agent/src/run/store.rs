//! `target/specula/runs`: a folder for each run, by number.

use std::fs::File;
use std::path::{Path, PathBuf};

use fs4::fs_std::FileExt;
use specula_check::Project;
use specula_check::project::Stage;
use specula_check::report::Problem;

use crate::files;

pub(super) const RECORD: &str = "run.json";
pub(super) const WORK: &str = "work";

pub(super) const STAGES: [Stage; 7] = [
    Stage::Analyse,
    Stage::Instrument,
    Stage::Model,
    Stage::Conform,
    Stage::Hunt,
    Stage::Reproduce,
    Stage::Review,
];

/// The output of a stage; for `None`, what the first one starts from.
pub(super) fn output(run: &Path, stage: Option<Stage>) -> PathBuf {
    let name = stage.map_or("0-start".to_owned(), |stage| format!("{}-{stage}", stage as usize + 1));
    run.join("stages").join(name).with_extension("json")
}

pub(super) fn runs(project: &Project) -> PathBuf {
    project.output().join("runs")
}

fn numbers(runs: &Path) -> impl Iterator<Item = u32> {
    let entries = std::fs::read_dir(runs).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

pub(super) fn next_folder(runs: &Path) -> PathBuf {
    runs.join(numbers(runs).max().map_or(1, |last| last.saturating_add(1)).to_string())
}

/// The run in whose private copy a folder lies.
pub fn run_around(folder: &Path) -> Option<PathBuf> {
    let is_copy = |it: &&Path| it.ends_with(WORK) && it.with_file_name(RECORD).exists();
    Some(folder.ancestors().find(is_copy)?.parent()?.to_owned())
}

/// The run of that number, or else the latest.
pub fn run_of(project: &Project, number: Option<u32>) -> Result<PathBuf, Problem> {
    let runs = runs(project);
    let mut known: Vec<_> =
        numbers(&runs).filter(|it| runs.join(it.to_string()).join(RECORD).exists()).collect();
    known.sort_unstable();
    match (number.or(known.last().copied()), known.last()) {
        (Some(number), _) if known.contains(&number) => Ok(runs.join(number.to_string())),
        (Some(number), Some(last)) => {
            Err(Problem::error("run", format!("there is no run {number}"))
                .note(format!("the latest is {last}")))
        }
        _ => Err(Problem::error("run", "this project has no run")
            .help("start one with `cargo specula run`; add `--agent external` to do its tasks yourself")),
    }
}

/// The runs of a project share the bench. The lock ends with the process, however that ends.
pub(super) fn lock(runs: &Path) -> Result<File, Problem> {
    // It keeps the copies out of backups, and out of the inputs of the user's own checks.
    files::put(&runs.join("CACHEDIR.TAG"), "Signature: 8a477f597d28d172789f06886806bc55\n")?;
    let path = runs.join(".lock");
    let file = File::create(&path).map_err(|error| files::failed("create", &path, &error))?;
    match file.try_lock_exclusive() {
        Ok(false) => Err(Problem::error("run", "another process is working on a run of this project").help(
            "wait for it to end. An agent that `cargo specula run` has started submits by ending its turn",
        )),
        // Some network file systems have no locks.
        Ok(true) | Err(_) => Ok(file),
    }
}
