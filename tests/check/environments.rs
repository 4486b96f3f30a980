//! The shapes that users' folders, workspaces and terminals take.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::project::{Project, program, reproduced};

const LOCKERS: &str = include_str!("../../examples/lockers/src/lib.rs");

#[test]
fn a_virtual_workspace_on_resolver_1_in_an_awkward_folder() {
    let (project, member) = (Project::library(LOCKERS), "größe & 'co' $x");
    let manifest = project.read("Cargo.toml").replace("[workspace]", "");
    std::fs::create_dir(project.root.join(member)).unwrap();
    std::fs::rename(project.root.join("src"), project.root.join(member).join("src")).unwrap();
    project.write(&format!("{member}/Cargo.toml"), &manifest);
    project.write("Cargo.toml", &format!("[workspace]\nmembers = [\"{member}\"]"));

    let report = project.check(1);
    let finding = reproduced(&report);
    assert_eq!(finding["location"]["file"], format!("{member}/src/lib.rs"));
    project.reproduce(finding).exits(101).says("a_key_for_each_renter");
    project.specula(&["doctor"]).exits(0).says("resolver 1");

    if Command::new("cargo").args(["nextest", "--version"]).output().is_ok_and(|ran| ran.status.success()) {
        project.run(Command::new("cargo").args(["nextest", "run"])).exits(100).says("does not hold");
    } else {
        _ = writeln!(std::io::stderr(), "skipped: a reproduction under nextest, which is not installed");
    }
}

#[test]
fn colours_follow_the_environment_and_a_closed_pipe_keeps_the_exit_code() {
    let project = Project::library(LOCKERS);
    let is_coloured = |variables: &[&str]| {
        let mut command = program();
        command.arg("check").env_remove("NO_COLOR").envs(variables.iter().map(|name| (name, "1")));
        project.run(&mut command).exits(1).stdout.contains('\x1b')
    };
    assert!(is_coloured(&["CLICOLOR_FORCE"]) && !is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"]));

    let commands = [
        ("check", 1),
        ("check --format json", 1),
        ("paths", 0),
        ("model", 0),
        ("trace list", 0),
        ("--help", 0),
    ];
    for (words, code) in commands {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = project.run(program().args(words.split(' ')).stdout(writer).stderr(Stdio::piped()));
        assert_eq!(ran.exits(code).stderr, "", "{words}");
    }
}

#[test]
fn a_runtime_of_another_version_is_named() {
    let project = Project::empty();
    let package =
        |name: &str| format!("[package]\nname = \"{name}\"\nversion = \"0.0.7\"\nedition = \"2021\"\n");
    project
        .write("old/Cargo.toml", &(package("specula") + "[features]\nrecord = []"))
        .write("old/src/lib.rs", "");
    let dependency = "[dev-dependencies]\nspecula = { path = \"old\", features = [\"record\"] }\n[workspace]";
    project.write("Cargo.toml", &(package("mismatched") + dependency)).write("src/lib.rs", "");
    let warning =
        format!("built with specula 0.0.7 and checked by cargo-specula {}", env!("CARGO_PKG_VERSION"));
    project.specula(&["check"]).exits(4).says(&warning);
    project.specula(&["doctor"]).exits(0).says(&warning);
}

#[cfg(unix)]
#[test]
fn bash_completes_our_words_and_leaves_the_others_to_cargo() {
    let project = Project::empty();
    project.write("ours", &project.specula(&["completions", "bash"]).exits(0).stdout);
    let script = r#"theirs() { COMPREPLY=(by-cargo); }; complete -F theirs cargo; . ./ours; . ./ours
        offer() {
            COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
            _specula_or_cargo cargo "${COMP_WORDS[$COMP_CWORD]}" "${COMP_WORDS[$COMP_CWORD - 1]}"
            echo "${COMPREPLY[*]}"
        }
        offer cargo specula doc; offer cargo specula check --sin; offer cargo specula tla li; offer cargo build -"#;
    let ran = project.run(Command::new("bash").args(["-c", script])).exits(0);
    assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("doctor\n--since\nlint\nby-cargo\n", ""));
}

#[test]
fn a_lock_that_is_too_old_for_the_recorder_is_told_how_to_catch_up() {
    let project = Project::library(LOCKERS);
    project.edit("Cargo.toml", "[dependencies]", "[dependencies]\nparking_lot = \"0.12\"");
    project.run(Command::new("cargo").args(["update", "parking_lot", "--precise", "0.12.1"])).exits(0);
    project.specula(&["init"]).exits(0);
    project.specula(&["check"]).exits(2).says("run `cargo update parking_lot`");
}
