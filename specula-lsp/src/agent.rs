//! Has `cargo specula run` bring a model up to date. Its patch is shown, and applied only if the user says so.

use std::path::{Path, PathBuf};

use lsp_types::MessageType;
use serde::Deserialize;
use serde::de::IgnoredAny;
use specula_check::report::Verdict;

use crate::server::{Outgoing, Server};
use crate::tasks::{CANCELLED, Finished, Runner};

/// The newest form of a run's outcome that we can read.
const VERSION: u64 = 1;

/// What we read of `run --format json`.
#[derive(Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
enum State {
    Task { run: String, title: String },
    Stopped { run: String, stopped: String },
    Finished(Outcome),
}

#[derive(Deserialize)]
struct Outcome {
    version: u64,
    run: String,
    folder: PathBuf,
    verdict: Verdict,
    patch: PathBuf,
    has_changes: bool,
    weakenings: Vec<IgnoredAny>,
}

fn failure(finished: &Finished) -> String {
    format!("{} ({})", finished.stderr.trim(), finished.status)
}

/// The exit code is that of a check, and so says nothing of whether the run worked.
fn state_of(finished: Finished) -> Result<State, String> {
    match serde_json::from_str(&finished.stdout) {
        Ok(State::Finished(outcome)) if outcome.version > VERSION => Err(crate::checks::NEWER.to_owned()),
        Ok(state) => Ok(state),
        Err(_) => Err(failure(&finished)),
    }
}

impl Server {
    pub(crate) fn update_model(&mut self, folder: &Path, model: String) -> Result<(), String> {
        let member = (self.members.get(folder))
            .ok_or_else(|| format!("{} is no package that depends on specula", folder.display()))?;
        if let Some(file) = member.listing.sources.iter().find(|file| self.documents.is_modified(file)) {
            return Err(format!("save {} first: the agent works on the saved files", file.display()));
        }
        let mut command = self.cargo_specula(member, "run");
        command.args(["--model", &model, "--format", "json"]);
        let (work, key) =
            (move |runner: &Runner| runner.run(&mut command).and_then(state_of), folder.to_owned());
        self.start_task(folder, format!("updating {model}"), work, move |server, state| match state {
            Ok(State::Finished(outcome)) => server.offer_patch(key, &model, outcome),
            Ok(State::Task { run, title }) => server.send(Outgoing::Show(
                MessageType::INFO,
                format!("run {run} waits for you: {title}. `cargo specula task next` prints the task"),
            )),
            Ok(State::Stopped { run, stopped }) => server.send(Outgoing::Show(
                MessageType::WARNING,
                format!("run {run} has stopped: {stopped}. `cargo specula run --resume {run}` goes on"),
            )),
            Err(cause) => server.complain(cause),
        });
        Ok(())
    }

    fn complain(&self, cause: String) {
        if cause != CANCELLED {
            self.send(Outgoing::Show(MessageType::ERROR, cause));
        }
    }

    fn offer_patch(&self, folder: PathBuf, model: &str, outcome: Outcome) {
        let Outcome { run, verdict, .. } = outcome;
        let (report, verdict) = (outcome.folder.join("report.md"), crate::checks::word(verdict));
        if !outcome.has_changes {
            self.open_file(&report);
            let text = format!("run {run} has no change for {model}; its verdict: {verdict}");
            return self.send(Outgoing::Show(MessageType::INFO, text));
        }
        self.open_file(&outcome.patch);
        let warning = if outcome.weakenings.is_empty() { "" } else { " It weakens the check." };
        let (handle, report) = (self.handle.clone(), report.display());
        self.send(Outgoing::Ask {
            text: format!(
                "run {run} has a patch for {model}; its verdict: {verdict}.{warning} The report is {report}"
            ),
            choice: "Apply",
            chosen: Box::new(move || handle.change(move |server| server.apply_patch(folder, &run))),
        });
    }

    fn apply_patch(&mut self, folder: PathBuf, run: &str) {
        let Some(member) = self.members.get(&folder) else { return };
        let mut command = self.cargo_specula(member, "run");
        command.args(["--resume", run, "--apply"]);
        let work = move |runner: &Runner| {
            let finished = runner.run(&mut command)?;
            let has_run =
                finished.status.code().is_some_and(|code| code != i32::from(Verdict::Error.exit_code()));
            if has_run { Ok(()) } else { Err(failure(&finished)) }
        };
        self.start_task(&folder.clone(), format!("applying run {run}"), work, move |server, result| {
            match result {
                Ok(()) => server.request_check(&folder, true),
                Err(cause) => server.complain(cause),
            }
        });
    }
}
