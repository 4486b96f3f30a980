//! A disposable crate, and the commands that a user runs in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub(crate) fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// `cargo specula`, as built for these tests.
pub(crate) fn program() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-specula"));
    command.arg("specula");
    command
}

pub(crate) struct Project {
    pub(crate) root: PathBuf,
}

pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Ran {
        assert_eq!(self.code, code, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Ran {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.stdout, self.stderr))
    }
}

impl Project {
    /// A folder of the running test's own. It stays under `target/`, to be looked at after a failure.
    pub(crate) fn empty() -> Project {
        let name = std::thread::current().name().unwrap().replace("::", "-");
        let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("projects").join(name);
        _ = fs::remove_dir_all(&root);
        fs::create_dir_all(&root).unwrap();
        Project { root }
    }

    /// A copy of one of `examples/`.
    pub(crate) fn example(name: &str) -> Project {
        let project = Project::empty();
        project.copy(&repository().join("examples").join(name), Path::new(""));
        project.write("Cargo.toml", &project.read("Cargo.toml"));
        project
    }

    /// A library `demo` with this source, and nothing else.
    pub(crate) fn library(source: &str) -> Project {
        let project = Project::empty();
        let manifest = fs::read_to_string(repository().join("examples/lost-update/Cargo.toml")).unwrap();
        project.write("Cargo.toml", &manifest.replace("lost-update", "demo")).write("src/lib.rs", source);
        project
    }

    pub(crate) fn copy(&self, from: &Path, to: &Path) {
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            if name == "target" || name == "Cargo.lock" || name.starts_with("specula_") {
            } else if entry.path().is_dir() {
                self.copy(&entry.path(), &to.join(name));
            } else {
                fs::create_dir_all(self.root.join(to)).unwrap();
                fs::write(self.root.join(to).join(name), fs::read(entry.path()).unwrap()).unwrap();
            }
        }
    }

    pub(crate) fn read(&self, file: &str) -> String {
        fs::read_to_string(self.root.join(file)).unwrap_or_else(|error| panic!("{file}: {error}"))
    }

    /// A manifest gets the runtime's real path, and a version of its own: all projects share one build folder,
    /// where Cargo would take two packages of one name and version for the same.
    pub(crate) fn write(&self, file: &str, text: &str) -> &Self {
        let mut text = text.to_owned();
        if file.ends_with("Cargo.toml") {
            let runtime = format!("{:?}", repository().join("crates/specula"));
            let tag = self.root.file_name().unwrap().to_string_lossy().replace('_', "-");
            text = text
                .replace("\"../../crates/specula\"", &runtime)
                .replace("version = \"0.1.0\"", &format!("version = \"0.1.0-{tag}\""));
        }
        fs::create_dir_all(self.root.join(file).parent().unwrap()).unwrap();
        fs::write(self.root.join(file), text).unwrap();
        self
    }

    #[track_caller]
    pub(crate) fn edit(&self, file: &str, from: &str, to: &str) -> &Self {
        let text = self.read(file);
        assert_eq!(text.matches(from).count(), 1, "{from:?} must stand once in {file}");
        self.write(file, &text.replace(from, to))
    }

    pub(crate) fn remove(&self, path: &str) -> &Self {
        let path = self.root.join(path);
        if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
        self
    }

    #[track_caller]
    pub(crate) fn line_of(&self, file: &str, text: &str) -> usize {
        1 + self.read(file).lines().position(|line| line.contains(text)).unwrap()
    }

    pub(crate) fn run(&self, command: &mut Command) -> Ran {
        let build = Path::new(env!("CARGO_TARGET_TMPDIR")).join("build");
        command
            .current_dir(&self.root)
            .env("CARGO_BUILD_BUILD_DIR", build)
            .env("CARGO_TARGET_DIR", self.root.join("target"));
        let output =
            command.env("CARGO_PROFILE_DEV_DEBUG", "false").env("RUST_BACKTRACE", "0").output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let code = output.status.code().unwrap_or_else(|| panic!("{}:\n{stderr}", output.status));
        Ran { code, stdout, stderr }
    }

    pub(crate) fn specula(&self, args: &[&str]) -> Ran {
        self.run(program().args(args))
    }

    /// The JSON report of a check that must end with this exit code.
    #[track_caller]
    pub(crate) fn check(&self, code: i32) -> Value {
        self.specula(&["check", "--format", "json"]).exits(code).json()
    }

    /// Runs a finding's own command, as it stands in the report.
    pub(crate) fn reproduce(&self, finding: &Value) -> Ran {
        self.run(Command::new("sh").args(["-c", finding["repro"]["command"].as_str().unwrap()]))
    }

    /// Builds a finding's test once, and sees it fail for the property's sake in each of `SPECULA_TEST_REPEATS` runs.
    #[track_caller]
    pub(crate) fn fails_every_time(&self, finding: &Value) {
        let runs = std::env::var("SPECULA_TEST_REPEATS").map_or(25, |count| count.parse().unwrap());
        let command =
            format!("{} --no-run --message-format json", finding["repro"]["command"].as_str().unwrap());
        let built = self.run(Command::new("sh").args(["-c", &command])).exits(0);
        let artifacts = built.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let program = artifacts
            .filter_map(|artifact| artifact["executable"].as_str().map(str::to_owned))
            .next_back()
            .unwrap();
        let cause = finding["message"].as_str().unwrap().trim_start_matches("the code ");
        (0..runs).for_each(|_| _ = self.run(&mut Command::new(&program)).exits(101).says(cause));
    }
}

/// The one problem with this code.
#[track_caller]
pub(crate) fn problem<'r>(report: &'r Value, code: &str) -> &'r Value {
    let found: Vec<_> =
        report["problems"].as_array().unwrap().iter().filter(|problem| problem["code"] == code).collect();
    assert_eq!(found.len(), 1, "problems with the code {code}:\n{report:#}");
    found[0]
}

/// The only finding, which the search of the model must have led to.
#[track_caller]
pub(crate) fn reproduced(report: &Value) -> &Value {
    let findings = report["findings"].as_array().unwrap();
    assert!(findings.len() == 1 && findings[0]["status"] == "reproduced", "{report:#}");
    assert_eq!(
        (&findings[0]["notes"], &report["problems"]),
        (&Value::Array(vec![]), &Value::Array(vec![])),
        "{report:#}"
    );
    &findings[0]
}

pub(crate) fn actions(finding: &Value) -> Vec<&str> {
    finding["steps"].as_array().unwrap().iter().map(|step| step["action"].as_str().unwrap()).collect()
}
