//! Fetches published crates with known bugs, annotates them outside the repository, and checks each version.

mod annotate;
mod copy;
mod target;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use copy::{cargo, output_of};
use serde_json::Value;
use target::{Bug, Target};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const HEADINGS: [&str; 10] = [
    "crate",
    "property",
    "buggy",
    "model",
    "states",
    "finding",
    "its test",
    "fixed",
    "check",
    "the same test",
];

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap_or(Path::new(".")).to_owned()
}

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::from(2)
        },
        |as_expected| ExitCode::from(u8::from(!as_expected)),
    )
}

fn run() -> Result<bool> {
    let mut targets = Target::read_all(&Path::new(env!("CARGO_MANIFEST_DIR")).join("targets"))?;
    let (wanted, known): (Vec<_>, Vec<_>) =
        (env::args().skip(1).collect(), targets.iter().map(|target| target.name.clone()).collect());
    if wanted.iter().any(|name| !known.contains(name)) {
        return Err(format!(
            "usage: published-bugs [CRATE..], where a crate is one of: {}",
            known.join(", ")
        )
        .into());
    }
    targets.retain(|target| wanted.is_empty() || wanted.contains(&target.name));
    let bench = Bench { work: env::temp_dir().join("specula-published-bugs"), specula: build_specula()? };
    let (mut rows, mut as_expected) = (vec![HEADINGS.map(str::to_owned)], true);
    for target in &targets {
        let mut checked = BTreeMap::new();
        for version in target.bugs.iter().flat_map(|bug| [&bug.buggy, &bug.fixed]) {
            if !checked.contains_key(version) {
                checked.insert(version, bench.check(target, version)?);
            }
        }
        for bug in &target.bugs {
            let (row, is_right) = bench.judge(target, bug, &checked[&bug.buggy], &checked[&bug.fixed])?;
            rows.push(row);
            as_expected &= is_right;
        }
    }
    print_table(&rows);
    println!("\nThe annotated crates are in {}, each with its report.json.", bench.work.display());
    Ok(as_expected)
}

fn build_specula() -> Result<PathBuf> {
    if let Some(program) = env::var_os("SPECULA_PROGRAM") {
        return Ok(std::path::absolute(program)?);
    }
    eprintln!("building cargo-specula");
    let messages = output_of(cargo(&repository()).args([
        "build",
        "-p",
        "cargo-specula",
        "--message-format=json-render-diagnostics",
    ]))?;
    let program =
        |line| Some(PathBuf::from(serde_json::from_str::<Value>(line).ok()?["executable"].as_str()?));
    Ok(messages.lines().rev().find_map(program).ok_or("Cargo built no cargo-specula")?)
}

fn print_table(rows: &[[String; HEADINGS.len()]]) {
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    for row in rows {
        let cells: Vec<_> =
            row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}", width(column))).collect();
        println!("{}", cells.join("  ").trim_end());
    }
}

struct Bench {
    work: PathBuf,
    specula: PathBuf,
}

struct Checked {
    package: PathBuf,
    report: Value,
}

impl Checked {
    fn list(&self, key: &str) -> &[Value] {
        self.report[key].as_array().map_or(&[], Vec::as_slice)
    }

    fn finding(&self, property: &str) -> Option<&Value> {
        self.list("findings").iter().find(|finding| finding["property"] == property)
    }

    /// The verdict, and what led to it apart from `property`.
    fn summary(&self, property: &str) -> String {
        let broken =
            self.list("findings").iter().map(|finding| &finding["property"]).filter(|name| *name != property);
        let causes = broken.chain(self.list("problems").iter().map(|problem| &problem["code"]));
        let words: Vec<_> =
            [&self.report["verdict"]].into_iter().chain(causes).filter_map(Value::as_str).collect();
        words.join(": ")
    }
}

impl Bench {
    /// All the copies share one build folder, so that specula is built once.
    fn inside<'c>(&self, package: &Path, command: &'c mut Command) -> &'c mut Command {
        command
            .current_dir(package)
            .env("CARGO_TARGET_DIR", self.work.join("target"))
            .env("CARGO_PROFILE_DEV_DEBUG", "false")
    }

    fn check(&self, target: &Target, version: &str) -> Result<Checked> {
        eprintln!("checking {} {version}", target.name);
        let package = copy::prepare(target, version, &self.work)?;
        let mut command = Command::new(&self.specula);
        let output =
            self.inside(&package, command.args(["specula", "check", "--format", "json"])).output()?;
        fs::write(package.join("report.json"), &output.stdout)?;
        let report = serde_json::from_slice(&output.stdout);
        let report = report
            .map_err(|_| format!("the check gave no report:\n{}", String::from_utf8_lossy(&output.stderr)))?;
        Ok(Checked { package, report })
    }

    /// Runs the test `file` of `package`. It only counts as failing if the property is why.
    fn test(&self, package: &Path, file: &Path, property: &str) -> Result<&'static str> {
        let mut command = cargo(package);
        command.args(["test", "--test"]).args(file.file_stem());
        let output = self.inside(package, &mut command).output()?;
        let is_broken =
            String::from_utf8_lossy(&output.stdout).contains(&format!("`{property}` does not hold"));
        Ok(match (output.status.success(), is_broken) {
            (true, _) => "passes",
            (false, true) => "fails",
            (false, false) => "cannot run",
        })
    }

    /// The bug's row of the table, and whether it is found in the one version and gone in the other.
    fn judge(
        &self,
        target: &Target,
        bug: &Bug,
        buggy: &Checked,
        fixed: &Checked,
    ) -> Result<([String; HEADINGS.len()], bool)> {
        let finding = buggy.finding(&bug.property);
        let (mut before, mut after) = ("none", "none");
        if let Some(file) = finding.and_then(|finding| finding["repro"]["file"].as_str()).map(Path::new) {
            before = self.test(&buggy.package, file, &bug.property)?;
            fs::write(fixed.package.join(file), fs::read(buggy.package.join(file))?)?;
            after = self.test(&fixed.package, file, &bug.property)?;
        }
        // A finding that only seeded runs led to says so in a note.
        let by_model = finding.filter(|finding| {
            finding["status"] == "reproduced" && finding["notes"] == Value::Array(Vec::new())
        });
        let found = match by_model.filter(|_| buggy.list("problems").is_empty()) {
            Some(finding) => format!("reproduced, {} steps", finding["steps"].as_array().map_or(0, Vec::len)),
            None if finding.is_some() => format!("in doubt; {}", buggy.summary(&bug.property)),
            None => format!("missed; {}", buggy.summary(&bug.property)),
        };
        let is_gone = fixed.finding(&bug.property).is_none() && fixed.list("problems").is_empty();
        let verdict =
            format!("{}; {}", if is_gone { "gone" } else { "not shown gone" }, fixed.summary(&bug.property));
        let is_right = found.starts_with("reproduced") && is_gone && (before, after) == ("fails", "passes");
        let model = &buggy.report["models"][0];
        let (origin, states) =
            (model["origin"].as_str().unwrap_or("none"), model["distinct_states"].to_string());
        let row: [&str; HEADINGS.len()] = [
            &target.name,
            &bug.property,
            &bug.buggy,
            origin,
            &states,
            &found,
            before,
            &bug.fixed,
            &verdict,
            after,
        ];
        Ok((row.map(str::to_owned), is_right))
    }
}
