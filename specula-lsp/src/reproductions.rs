//! Runs a reproduction, or builds it for a debugger. A reproduction goes by its place under `tests/`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use serde_json::{Value, json};
use specula_check::files;
use specula_check::report::Repro;

use crate::tasks::{Runner, cargo, for_member};
use crate::workspaces::Member;

fn kept_folder(member: &Member) -> PathBuf {
    member.package().output().join("reproductions")
}

/// Where it belongs. A check with `--no-write` has left it under `target/`.
pub(crate) fn home(member: &Member, repro: &Repro) -> PathBuf {
    let file = member.project.locator.absolute(&repro.file);
    file.strip_prefix(kept_folder(member)).map_or(file.clone(), |rest| member.folder.join("tests").join(rest))
}

pub(crate) fn name(file: &Path) -> String {
    file.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

pub(crate) struct Test {
    /// `cargo test` for its crates.
    command: Command,
    /// Tells it from the crate's other tests.
    filter: Vec<String>,
    folder: PathBuf,
}

impl Test {
    /// Puts it in its place if it is not there yet, as the command in the report does.
    pub(crate) fn prepare(member: &Member, file: &Path) -> Result<Test, String> {
        let below = file
            .strip_prefix(member.folder.join("tests"))
            .map_err(|_| format!("{} is no reproduction", file.display()))?;
        let is_inside_crate = below.components().count() > 1;
        if !file.exists() {
            let kept = kept_folder(member).join(below);
            if !kept.exists() {
                return Err(format!("{} is gone; check the package again", kept.display()));
            }
            files::read(&kept)
                .and_then(|text| files::create(file, &text))
                .map_err(|problem| problem.message)?;
            // Cargo does not know that a macro reads that folder.
            for target in member.package().cargo.targets.iter().filter(|_| is_inside_crate) {
                let root = std::fs::File::options().append(true).open(&target.src_path);
                _ = root.and_then(|root| root.set_modified(SystemTime::now()));
            }
        }
        let mut command = cargo();
        command.arg("test");
        let filter = if is_inside_crate {
            command.arg("--tests");
            vec![format!("::{}::", name(file))]
        } else {
            command.args(["--test", &name(file)]);
            // The driver's file may have tests of the user's.
            vec!["--skip".to_owned(), "drivers::".to_owned()]
        };
        Ok(Test { command: for_member(command, member), filter, folder: member.folder.clone() })
    }

    /// `outcome` is `passed`, `failed`, or `errored` if the test did not run.
    pub(crate) fn run(mut self, runner: &Runner) -> Result<Value, String> {
        let finished = runner.run(self.command.arg("--").args(&self.filter).env("RUST_BACKTRACE", "0"))?;
        let has_line =
            |end| finished.stdout.lines().any(|line| line.starts_with("test ") && line.ends_with(end));
        let outcome = match finished.status.success() {
            true if has_line("... ok") => "passed",
            false if has_line("... FAILED") => "failed",
            _ => "errored",
        };
        let failure = finished
            .stdout
            .split_once(" stdout ----\n")
            .and_then(|(_, rest)| rest.split("\nnote: run with").next());
        // An editor shows the first line beside the test, and the place of the panic says little.
        let failure = failure.map(|text| match text.trim_start().split_once('\n') {
            Some((first, rest)) if first.contains(" panicked at ") => rest,
            _ => text,
        });
        let message = failure.map_or_else(|| finished.output(), |text| text.trim().to_owned());
        Ok(json!({ "outcome": outcome, "message": message, "output": finished.output() }))
    }

    /// What a debugger must start.
    pub(crate) fn build(mut self, runner: &Runner) -> Result<Value, String> {
        self.command.args(["--no-run", "--message-format", "json-render-diagnostics"]);
        let built = runner.run(&mut self.command)?;
        let artifacts = built.stdout.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        for artifact in artifacts.filter(|artifact| artifact["profile"]["test"] == true) {
            let Some(program) = artifact["executable"].as_str() else { continue };
            if runner.run(Command::new(program).arg("--list").args(&self.filter))?.stdout.contains(": test") {
                self.filter.push("--nocapture".to_owned());
                return Ok(json!({ "program": program, "args": self.filter, "cwd": self.folder }));
            }
        }
        Err(format!("the reproduction cannot be built:\n{}", built.stderr.trim()))
    }
}
