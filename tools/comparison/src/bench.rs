//! Runs a tool on a copy, and says what came of it.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};
use std::{env, fmt};

use serde_json::Value;
use support::{Result, cargo, output_of};

use crate::copy::Files;

pub(crate) struct Bench {
    work: PathBuf,
}

/// Each run of one command: whether it found the bug, and how long it took.
pub(crate) struct Runs(Vec<(bool, Duration)>);

impl Runs {
    pub(crate) fn found(&self) -> usize {
        self.0.iter().filter(|(is_found, _)| *is_found).count()
    }

    pub(crate) fn median_seconds(&self) -> f64 {
        let mut times: Vec<_> = self.0.iter().map(|(_, time)| *time).collect();
        times.sort();
        times[times.len() / 2].as_secs_f64()
    }
}

impl fmt::Display for Runs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.found(), self.0.len())
    }
}

fn printed(output: &Output) -> String {
    format!("{}{}", String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr))
}

impl Bench {
    pub(crate) fn new() -> Bench {
        Bench { work: env::temp_dir().join("specula-comparison") }
    }

    fn package(&self) -> PathBuf {
        self.work.join("package")
    }

    fn inside(&self, mut command: Command, arguments: &[&str]) -> Command {
        command.args(arguments).current_dir(self.package());
        command.env("CARGO_TARGET_DIR", self.work.join("target")).env("CARGO_PROFILE_DEV_DEBUG", "false");
        // Otherwise proptest starts each run with the failure of the last.
        command.env("PROPTEST_DISABLE_FAILURE_PERSISTENCE", "1").env("RUST_BACKTRACE", "0");
        command
    }

    fn repeat(mut command: Command, runs: usize, judge: impl Fn(&Output) -> Option<bool>) -> Result<Runs> {
        let run = |_| {
            let start = Instant::now();
            let output = command.output()?;
            let time = start.elapsed();
            let unclear = || format!("{command:?} failed for another reason:\n{}", printed(&output));
            Ok((judge(&output).ok_or_else(unclear)?, time))
        };
        (0..runs).map(run).collect::<Result<_>>().map(Runs)
    }

    pub(crate) fn lint(&self, files: &Files) -> Result<()> {
        files.write(&self.package())?;
        output_of(&mut self.inside(cargo(&self.work), &["clippy", "--tests", "--", "-D", "warnings"]))
            .map(drop)
    }

    pub(crate) fn rival(&self, files: &Files, property: &str, runs: usize) -> Result<Runs> {
        files.write(&self.package())?;
        output_of(&mut self.inside(cargo(&self.work), &["test", "--lib", "--no-run"]))?;
        // Uncaptured, since loom may abort after it has named a deadlock.
        Bench::repeat(
            self.inside(cargo(&self.work), &["test", "--lib", "--", "--nocapture"]),
            runs,
            |output| {
                if output.status.success() {
                    return (!printed(output).contains("running 0 tests")).then_some(false);
                }
                [property, "deadlock"].iter().any(|cause| printed(output).contains(cause)).then_some(true)
            },
        )
    }

    /// One run, since the same source gives the same report.
    pub(crate) fn specula(&self, program: &Path, files: &Files, property: &str) -> Result<Runs> {
        files.write(&self.package())?;
        output_of(&mut self.inside(cargo(&self.work), &["test", "--no-run"]))?;
        let check = ["specula", "check", "--no-cache", "--format", "json"];
        Bench::repeat(self.inside(Command::new(program), &check), 1, |output| {
            if output.status.success() {
                return Some(false);
            }
            let report: Value = serde_json::from_slice(&output.stdout).ok()?;
            let is_it =
                |finding: &Value| finding["property"] == property && finding["status"] == "reproduced";
            report["findings"].as_array()?.iter().any(is_it).then_some(true)
        })
    }
}
