//! A workspace with a derived and a written model in one crate, a path dependency, and a crate apart.

use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::project::{Project, Ran};

pub(super) const QUOTA: &str = "app/src/quota.rs";
pub(super) const GATE: &str = "app/src/gate.rs";
pub(super) const SPEC: &str = "app/specula/gate/Gate.tla";

pub(super) const FILES: [(&str, &str); 14] = [
    ("Cargo.toml", "[workspace]\nresolver = \"2\"\nmembers = [\"app\", \"base\", \"apart\"]\n"),
    (".gitignore", "target\n"),
    (
        "app/Cargo.toml",
        r#"[package]
name = "app"
version = "0.1.0"
edition = "2021"
[features]
broken = []
[dependencies]
base = { path = "../base" }
specula = { path = "../../crates/specula" }
[dev-dependencies]
specula = { path = "../../crates/specula", features = ["record"] }
"#,
    ),
    (
        "app/src/lib.rs",
        r#"pub mod gate;
pub mod quota;

#[test]
fn the_surroundings_are_in_order() {
    assert!(base::is_sound() && !cfg!(feature = "broken"));
    assert_eq!(include_str!("../../included.txt"), "good");
    assert_eq!(std::fs::read_to_string("data.txt").unwrap(), "good");
    assert!(std::env::var("APP_MODE").is_err());
}
"#,
    ),
    (
        QUOTA,
        r#"#[specula::state]
#[derive(Default)]
pub struct Quota {
    used: u8,
}

fn limit() -> u8 {
    2
}

impl Quota {
    #[specula::action]
    pub fn take(&mut self) {
        if self.used < limit() {
            self.used += 1;
        }
    }

    #[specula::invariant]
    fn is_within_two(&self) -> bool {
        self.used <= 2
    }
}

#[specula::driver]
pub fn takers(d: &mut specula::Driver) {
    let quota = d.owned(Quota::default());
    d.call("take", move || quota.get().take());
}
"#,
    ),
    (
        GATE,
        r#"#[specula::state]
#[derive(Default)]
pub struct Gate {
    level: u8,
}

impl Gate {
    #[specula::action]
    pub fn turn(&mut self) {
        self.level = (self.level + 1) % 3;
    }

    #[specula::invariant]
    fn is_low(&self) -> bool {
        self.level < 5
    }
}

#[specula::driver]
pub fn turners(d: &mut specula::Driver) {
    let gate = d.owned(Gate::default());
    d.call("turn", move || gate.get().turn());
}

#[test]
fn turns() {
    Gate::default().turn();
}
"#,
    ),
    (
        SPEC,
        "---- MODULE Gate ----\nEXTENDS Naturals\nVARIABLE level\nInit == level = 0\n\
         Turn == level' = (level + 1) % 3\nNext == Turn\nIsLow == level < 5\n====\n",
    ),
    ("app/specula/gate/Gate.cfg", "INIT Init\nNEXT Next\nINVARIANT IsLow\n"),
    ("app/specula/gate/model.toml", "types = [\"Gate\"]\n"),
    ("app/specula/specula.toml", "runs = 2\nsamples = 2\n"),
    ("app/data.txt", "good"),
    ("included.txt", "good"),
    ("base/src/lib.rs", "pub fn is_sound() -> bool {\n    true\n}\n"),
    ("apart/src/lib.rs", "pub const N: u8 = 1;\n"),
];

pub(super) fn workspace() -> Project {
    let project = Project::empty();
    FILES.iter().for_each(|(file, text)| _ = project.write(file, text));
    for name in ["base", "apart"] {
        let manifest = format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n");
        project.write(&format!("{name}/Cargo.toml"), &manifest);
    }
    project
}

pub(super) fn command(flags: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-specula"));
    command.args(["specula", "check", "--format", "json"]).args(flags);
    command
}

pub(super) fn check(project: &Project, flags: &[&str]) -> Ran {
    project.run(&mut command(flags))
}

/// Ends with the test, however that ends.
pub(super) struct Started(pub(super) Child);

impl Drop for Started {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// A check that runs beside the test, in the surroundings that `Project::run` gives.
pub(super) fn start(project: &Project, flags: &[&str]) -> Started {
    let mut sample = Command::new("git");
    project.run(sample.arg("--version"));
    let variables = sample.get_envs().filter_map(|(name, value)| Some((name, value?)));
    let mut command = command(flags);
    command.current_dir(&project.root).envs(variables).stdout(Stdio::piped()).stderr(Stdio::null());
    Started(command.spawn().unwrap())
}

/// The names of the models that were checked anew.
pub(super) fn redone(report: &Value) -> Vec<&str> {
    let models = report["models"].as_array().unwrap().iter();
    models.filter(|model| model["cached"] == false).map(|model| model["name"].as_str().unwrap()).collect()
}

pub(super) fn without_cached(mut report: Value) -> Value {
    report["models"].as_array_mut().unwrap().iter_mut().for_each(|model| model["cached"] = false.into());
    report
}

pub(super) fn git(project: &Project, words: &str) {
    let settings =
        ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
    project.run(Command::new("git").args(settings).args(words.split(' '))).exits(0);
}
