//! Tests that misbehave, source past the limits, and writes that fail.

use crate::project::{Project, problem};

const SWITCH: &str = "#[specula::state] #[derive(Default)] pub struct Switch { level: u8 }
impl Switch {
    #[specula::action] pub fn flip(&mut self) { self.level = 1 - self.level; }
    #[specula::invariant] fn is_on_or_off(&self) -> bool { self.level < 2 }
}
";

#[cfg(unix)]
#[test]
fn a_test_that_hangs_aborts_or_prints_for_ever_is_named_and_leaves_nothing_running() {
    let tests = r#"
        use std::io::Write;
        use std::os::unix::process::CommandExt;

        /// It leaves the test's process group, and holds a lock for as long as it lives.
        fn start_daemon(name: &str) {
            let file = std::fs::File::create(name).unwrap();
            file.lock().unwrap();
            std::process::Command::new("sleep").arg("600").stdin(file).process_group(0).spawn().unwrap();
        }
        #[test] fn passes() { start_daemon("passes.lock") }
        #[test] fn hangs() { start_daemon("hangs.lock"); loop { std::thread::park() } }
        #[test] fn aborts() { start_daemon("aborts.lock"); std::process::abort() }
        #[test] fn prints() {
            let piece = vec![b'\n'; 1 << 20];
            loop { std::io::stderr().write_all(&piece).unwrap() }
        }"#;
    let project = Project::library(SWITCH);
    project.write("tests/wild.rs", &tests.replace("#[test] fn hangs", "#[test] #[ignore] fn hangs"));
    let ran = project.specula(&["check"]).exits(2).says("test `aborts` was ended by signal");
    ran.says("printed more than 256 MiB").says("in test `prints`");

    project.write("tests/wild.rs", &tests.replace("#[test] fn prints", "#[test] #[ignore] fn prints"));
    project.write("specula/specula.toml", "test_timeout = 3");
    project.specula(&["check"]).exits(2).says("test `hangs` did not end within 3s");
    for name in ["passes.lock", "hangs.lock", "aborts.lock"] {
        let file = std::fs::File::open(project.root.join(name)).unwrap();
        let is_free = || file.try_lock().is_ok();
        let mut attempts = (0..600).inspect(|_| std::thread::sleep(std::time::Duration::from_millis(50)));
        assert!(attempts.any(|_| is_free()), "the holder of {name} lives on");
    }
}

#[test]
fn a_flooded_trace_is_cut_and_says_so() {
    let flood =
        "#[test] fn floods() { let mut it = Switch::default(); (0..100_000).for_each(|_| it.flip()); }";
    let project = Project::library(&format!("{SWITCH}{flood}"));
    let ran = project.run(crate::project::program().arg("check").env("SPECULA_RECORD_LIMIT", "20000"));
    ran.exits(0).says("reached its limit");
}

#[test]
fn source_is_read_up_to_the_limits_and_refused_past_them() {
    let project = Project::library(SWITCH);
    for (open, close, within, past) in
        [("(", ")", 490, 510), ("!!", "", 4900, 5100), ("", " + 0", 4900, 5100)]
    {
        let nested =
            |depth: usize| format!("{SWITCH}fn f() {{ {}x{} }}", open.repeat(depth), close.repeat(depth));
        project.write("src/lib.rs", &nested(within));
        project.specula(&["paths"]).exits(0).says("flip");
        project.write("src/lib.rs", &nested(past));
        project.specula(&["paths"]).exits(2).says("the limit of").says("src/lib.rs:6");
    }
    project
        .write("src/lib.rs", SWITCH)
        .write("specula/specula.toml", &format!("inputs = {}", "[".repeat(100_000)));
    problem(&project.check(2), "config");
}

/// A write past the shell's limit on a file's size kills the process. With the signal ignored it fails instead, as
/// on a full disk.
#[cfg(unix)]
#[test]
fn a_kill_or_a_full_disk_in_the_middle_of_a_write_leaves_the_old_file() {
    let long = "x".repeat(200_000);
    let project = Project::library("");
    let manifest = format!("# {long}\n[package]\nname = \"demo\"\nedition = \"2021\"\n[workspace]\n");
    let module = format!("VARIABLE x\nInit == x = \"{long}\"\nNext == x' = x\nNever == x = \"\"");
    let report =
        std::fs::read_to_string(crate::project::repository().join("tests/check/stored/1/report.json"));
    project
        .write("Cargo.toml", &manifest)
        .write("M.tla", &format!("---- MODULE M ----\n{module}\n===="))
        .write("M.cfg", "INIT Init NEXT Next INVARIANT Never")
        .write("report.json", &report.unwrap().replace("a_key_for_each_renter", &long))
        .write("kept", "the user's");
    let commands = [
        ("init", "Cargo.toml"),
        ("merge report.json --output json=kept", "kept"),
        ("tla check M.tla --trace-out kept", "kept"),
    ];
    for (words, file) in commands {
        let before = project.read(file);
        for (trap, ending) in
            [("trap '' XFSZ", format!("{file}: File too large")), (":", "ended by XFSZ".into())]
        {
            let script = format!(
                "{trap}; ulimit -c 0; ulimit -f 100; \"$0\" specula {words} || echo ended by $(kill -l $?)"
            );
            let mut shell = std::process::Command::new("sh");
            project.run(shell.args(["-c", &script, env!("CARGO_BIN_EXE_cargo-specula")])).says(&ending);
            assert!(project.read(file) == before, "`{words}` changed {file}");
        }
    }
    project.specula(&["tla", "check", "M.tla", "--trace-out", "/dev/stdout"]).says("specula_trace");
}

#[test]
fn a_tree_that_takes_no_test_still_gets_its_bug() {
    let project = Project::example("lockers");
    // Root may write anywhere, but not into a file as if it were a folder.
    project.write("tests", "");
    let finding = &project.check(1)["findings"][0];
    assert_eq!(finding["status"], "reproduced");
    assert!(finding["notes"][0].as_str().unwrap().starts_with("cannot write "), "{finding:#}");
    assert!(project.read(finding["repro"]["file"].as_str().unwrap()).contains("must_hold"));
}

#[test]
fn settings_beside_the_manifest_are_not_passed_over() {
    let project = Project::example("lockers");
    project.write("specula.toml", "runs = 1");
    assert_eq!(problem(&project.check(2), "config")["location"]["file"], "specula.toml");
}
