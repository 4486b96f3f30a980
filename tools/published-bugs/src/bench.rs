//! Runs the check and the reproductions on annotated copies, and times the check.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;
use support::{Result, cargo, output_of};

use crate::copy;
use crate::effort::Effort;
use crate::target::Target;

pub(crate) struct Bench {
    pub(crate) work: PathBuf,
    pub(crate) specula: PathBuf,
}

pub(crate) struct Checked {
    pub(crate) package: PathBuf,
    pub(crate) report: Value,
    pub(crate) effort: Effort,
    pub(crate) wall: Duration,
    pub(crate) cpu: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Test {
    Passes,
    /// With the property as the reason.
    Fails,
    CannotRun,
}

/// The processor time of the processes that have ended below this one.
#[cfg(unix)]
fn cpu_of_children() -> Option<Duration> {
    use nix::sys::resource::{UsageWho, getrusage};
    use nix::sys::time::TimeValLike;

    let usage = getrusage(UsageWho::RUSAGE_CHILDREN).ok()?;
    Some(Duration::from_micros((usage.user_time() + usage.system_time()).num_microseconds().try_into().ok()?))
}

#[cfg(not(unix))]
fn cpu_of_children() -> Option<Duration> {
    None
}

impl Bench {
    /// All the copies share one build folder, so that specula is built once.
    fn inside<'c>(&self, package: &Path, command: &'c mut Command) -> &'c mut Command {
        command
            .current_dir(package)
            .env("CARGO_TARGET_DIR", self.work.join("target"))
            .env("CARGO_PROFILE_DEV_DEBUG", "false")
    }

    pub(crate) fn check(&self, target: &Target, version: &str) -> Result<Checked> {
        eprintln!("checking {} {version}", target.name);
        let (package, effort) = copy::prepare(target, version, &self.work)?;
        // Built first, so that the time does not depend on which target came before.
        output_of(self.inside(&package, cargo(&package).args(["test", "--no-run"])))?;
        let mut command = Command::new(&self.specula);
        command.args(["specula", "check", "--no-cache", "--format", "json"]);
        let (start, cpu_before) = (Instant::now(), cpu_of_children());
        let output = self.inside(&package, &mut command).output();
        let output = output.map_err(|error| format!("cannot run {}: {error}", self.specula.display()))?;
        let (wall, cpu) = (start.elapsed(), cpu_of_children().zip(cpu_before).map(|(now, then)| now - then));
        fs::write(package.join("report.json"), &output.stdout)?;
        let report = serde_json::from_slice(&output.stdout);
        let report = report
            .map_err(|_| format!("the check gave no report:\n{}", String::from_utf8_lossy(&output.stderr)))?;
        Ok(Checked { package, report, effort, wall, cpu })
    }

    /// Runs the buggy version's reproduction `file` on that version, and then on the fixed one.
    pub(crate) fn test_both(
        &self,
        versions: [&Checked; 2],
        file: &Path,
        property: &str,
    ) -> Result<[Test; 2]> {
        let [buggy, fixed] = versions.map(|checked| &checked.package);
        let before = self.test(buggy, file, property)?;
        fs::write(fixed.join(file), fs::read(buggy.join(file))?)?;
        Ok([before, self.test(fixed, file, property)?])
    }

    fn test(&self, package: &Path, file: &Path, property: &str) -> Result<Test> {
        let mut command = cargo(package);
        command.args(["test", "--test"]).args(file.file_stem());
        let output = self.inside(package, &mut command).output()?;
        let said = String::from_utf8_lossy(&output.stdout);
        Ok(match output.status.success() {
            true if said.contains("ok. 1 passed") => Test::Passes,
            false if said.contains(&format!("`{property}` does not hold")) => Test::Fails,
            _ => Test::CannotRun,
        })
    }
}

impl Checked {
    pub(crate) fn list(&self, key: &str) -> &[Value] {
        self.report[key].as_array().map_or(&[], Vec::as_slice)
    }

    pub(crate) fn finding(&self, property: &str) -> Option<&Value> {
        self.list("findings").iter().find(|finding| finding["property"] == property)
    }

    /// The properties that break and the codes of the problems, or else the verdict.
    pub(crate) fn summary(&self) -> String {
        let broken = self.list("findings").iter().map(|finding| &finding["property"]);
        let causes = broken.chain(self.list("problems").iter().map(|problem| &problem["code"]));
        let causes: Vec<_> = causes.filter_map(Value::as_str).map(|cause| format!("`{cause}`")).collect();
        match causes.as_slice() {
            [] => self.report["verdict"].as_str().unwrap_or("no verdict").to_owned(),
            _ => format!("reports {}", causes.join(", ")),
        }
    }
}
