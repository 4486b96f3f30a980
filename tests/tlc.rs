//! `tla check` with TLC's flags. A shell script stands in for Java, so no TLC is needed.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use tempfile::TempDir;

const CLOCK: &str = "---- MODULE Clock ----\nVARIABLE on\nInit == on = TRUE\nNext == on' = ~on\n====\n";

/// A folder with a model of two states, and a `java` that runs this script. `say CODE TEXT` prints a message.
fn folder(script: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    let say = r#"say() { printf '@!@!@STARTMSG %s:0 @!@!@\n%s\n@!@!@ENDMSG %s @!@!@\n' "$1" "$2" "$1"; }"#;
    let java = format!("#!/bin/sh\n{say}\n{script}\n");
    fs::create_dir_all(folder.path().join("bin")).unwrap();
    fs::create_dir_all(folder.path().join("tmp")).unwrap();
    for (name, text) in
        [("Clock.tla", CLOCK), ("Clock.cfg", "INIT Init NEXT Next"), ("tlc.jar", ""), ("java.sh", &java)]
    {
        fs::write(folder.path().join(name), text).unwrap();
    }
    // Copied by another process: a file that any thread here holds open for writing cannot be run.
    assert!(
        Command::new("cp").args(["java.sh", "bin/java"]).current_dir(&folder).status().unwrap().success()
    );
    fs::set_permissions(folder.path().join("bin/java"), fs::Permissions::from_mode(0o755)).unwrap();
    folder
}

fn passing_with(states: u32) -> TempDir {
    folder(&format!(
        "say 2193 Done.; say 2199 '3 states generated, {states} distinct states found, 0 states left.'"
    ))
}

fn check(folder: &TempDir, flags: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-specula"));
    command.args(["specula", "tla", "check", "Clock.tla"]).args(flags.split(' ')).current_dir(folder);
    command
        .env("JAVA_HOME", folder.path())
        .env("TMPDIR", folder.path().join("tmp"))
        .env_remove("SPECULA_TLC_JAR");
    command
}

fn assert_ends(output: Output, code: i32, wanted: &str) {
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(text.contains(wanted), "{text}");
    assert_eq!(output.status.code(), Some(code), "{text}");
}

#[test]
fn a_cross_check_fails_on_a_difference() {
    let run = |states| check(&passing_with(states), "--cross-check --tlc-jar tlc.jar").output().unwrap();
    assert_ends(run(2), 0, "TLC agrees.");
    assert_ends(run(3), 2, "the embedded checker counts 2 distinct states, and TLC counts 3");
}

#[test]
fn what_is_missing_is_named() {
    let folder = passing_with(2);
    assert_ends(check(&folder, "--engine tlc").output().unwrap(), 2, "--tlc-jar, or set SPECULA_TLC_JAR");
    assert_ends(check(&folder, "--tlc-jar tlc.jar").output().unwrap(), 2, "needs --engine tlc");
    let without_java = check(&folder, "--engine tlc --tlc-jar tlc.jar").env("JAVA_HOME", "absent").output();
    assert_ends(without_java.unwrap(), 2, "TLC needs Java, but `absent/bin/java` cannot be run");
}

#[test]
fn silence_is_no_pass() {
    let output =
        check(&folder("echo 'Killed by the system'"), "--engine tlc --tlc-jar tlc.jar --format json")
            .output();
    assert_ends(output.unwrap(), 2, r"TLC ended without a verdict. Its last output:\nKilled by the system");
}

#[test]
fn a_worker_that_cannot_start_ends_the_server() {
    let script = r#"case "$*" in
        *TLCWorker*) printf 'Error: Failed to start worker\n\tjava.io.NotSerializableException\n' ;;
        *) say 7000 Ready; exec sleep 600 ;;
        esac"#;
    let output = check(&folder(script), "--engine tlc --tlc-jar tlc.jar --distributed 1").output();
    assert_ends(output.unwrap(), 2, "The distributed mode of this build of TLC is broken");
}

#[test]
fn a_signal_leaves_no_process_and_no_file() {
    let signal = |name: &str, process: &str| {
        Command::new("sh").args(["-c", "kill $0 $1", name, process]).output().unwrap().status.success()
    };
    for name in ["-INT", "-TERM"] {
        let folder = folder("echo $$ > started; mv started pid; exec sleep 600");
        let mut child =
            check(&folder, "--engine tlc --tlc-jar tlc.jar").stdout(Stdio::piped()).spawn().unwrap();
        while !folder.path().join("pid").exists() {
            assert_eq!(child.try_wait().unwrap(), None);
            std::thread::sleep(Duration::from_millis(10));
        }
        assert!(signal(name, &child.id().to_string()));
        assert_ends(child.wait_with_output().unwrap(), 5, "incomplete");
        assert!(!signal("-0", fs::read_to_string(folder.path().join("pid")).unwrap().trim()));
        assert_eq!(fs::read_dir(folder.path().join("tmp")).unwrap().count(), 0);
    }
}
