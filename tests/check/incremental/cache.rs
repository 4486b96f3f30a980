use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::workspace::*;
use crate::project::Project;

const NONE: [&str; 0] = [];

fn entries(project: &Project) -> Vec<PathBuf> {
    let listed = fs::read_dir(project.root.join("target/specula/cache")).into_iter().flatten();
    listed.map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn only_the_model_that_a_change_reaches_is_checked_again() {
    let project = workspace();
    let first = project.check(0);
    assert_eq!(redone(&first), ["Gate", "Quota"]);
    let second = project.check(0);
    assert_eq!(redone(&second), NONE);
    assert_eq!(without_cached(second), without_cached(first));

    project.edit(SPEC, "level < 5", "5 > level");
    assert_eq!(redone(&project.check(0)), ["Gate"]);
    project.edit(QUOTA, "    2\n", "    3\n");
    let found = project.check(1);
    assert_eq!(redone(&found), ["Quota"]);

    // Comments and layout change nothing but the lines, in the report and in the stored traces.
    project.edit(QUOTA, "impl Quota {", "// Why.\n\n/// What.\nimpl   Quota\n{");
    let moved = project.check(1);
    assert_eq!(redone(&moved), NONE);
    assert_eq!(moved["findings"][0]["location"]["line"], project.line_of(QUOTA, "fn is_within_two"));
    let line = project.line_of(QUOTA, "fn take(");
    assert_eq!(moved["findings"][0]["steps"][0]["location"]["line"], line);
    let trace = project.read("target/specula/app/traces/finding-quota.is_within_two.ndjson");
    assert!(trace.contains(&format!("\"line\":{line}}}")), "{trace}");

    let test = found["findings"][0]["repro"]["file"].as_str().unwrap();
    let text = project.read(test);
    project.remove(test).check(1);
    assert_eq!(project.read(test), text);

    // A check that no longer finds the bug does not get past its reproduction, cached or not.
    project.write("app/specula/quota/model.toml", "max_depth = 1");
    project.write("app/specula/specula.toml", "runs = 0\nsamples = 0");
    for _ in 0..2 {
        check(&project, &[]).exits(1).says("still fails");
    }
}

#[test]
fn whatever_a_test_depends_on_is_in_the_key() {
    let project = workspace();
    project.check(0);
    for (file, good, bad) in [
        ("app/data.txt", "good", "bad"),
        ("included.txt", "good", "bad"),
        ("base/src/lib.rs", "true", "false"),
    ] {
        project.edit(file, good, bad).check(2);
        assert_eq!(redone(&project.edit(file, bad, good).check(0)), NONE, "{file}");
    }
    project.run(command(&[]).env("APP_MODE", "1")).exits(2);
    project.check(0);
    project.run(command(&[]).env("RUSTFLAGS", "--no-such-flag")).exits(2);
    project.write(".cargo/config.toml", "[build]\nrustc-wrapper = \"no-such-program\"").check(2);
    project.remove(".cargo").check(0);

    // Cargo itself takes no notice of this one.
    project.edit(GATE, "% 3", "% 4");
    let file = fs::File::options().append(true).open(project.root.join(GATE)).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000)).unwrap();
    project.check(3);
    project.edit(GATE, "% 4", "% 3").check(0);
    check(&project, &["-p", "app", "--features", "broken"]).exits(2);
}

#[test]
fn a_kill_a_rival_a_corrupt_entry_or_a_move_costs_only_time() {
    let project = workspace();
    project.edit(QUOTA, "    2\n", "    3\n");
    let flags = ["--no-write"];
    let mut killed = start(&project, &flags);
    while !project.root.join("target/specula/app/traces").exists() && killed.0.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(2));
    }
    drop(killed);

    let mut rival = start(&project, &flags);
    let report = without_cached(check(&project, &flags).exits(1).json());
    assert_eq!(without_cached(serde_json::from_reader(rival.0.stdout.take().unwrap()).unwrap()), report);
    let left = fs::read_dir(project.root.join("target/specula/app")).unwrap();
    assert!(left.flatten().all(|entry| !entry.file_name().to_string_lossy().starts_with(".scratch")));

    for entry in entries(&project).into_iter().chain([project.root.join("target/specula/app/last")]) {
        let text = fs::read_to_string(&entry).unwrap();
        fs::write(&entry, text.replace("\"reproduced\"", "\"accepted\"").replace("Gate", "Gaet")).unwrap();
    }
    let again = check(&project, &flags).exits(1).json();
    assert_eq!(redone(&again), ["Gate", "Quota"]);
    assert_eq!(without_cached(again), report);

    let elsewhere = Project { root: project.root.with_extension("moved") };
    _ = fs::remove_dir_all(&elsewhere.root);
    fs::rename(&project.root, &elsewhere.root).unwrap();
    assert_eq!(redone(&check(&elsewhere, &flags).exits(1).json()), NONE);

    // Another build of the same version.
    let program = elsewhere
        .root
        .join("target")
        .join(Path::new(env!("CARGO_BIN_EXE_cargo-specula")).file_name().unwrap());
    if cfg!(target_os = "linux") {
        let script = "cp \"$0\" \"$1\" && echo >> \"$1\" && \"$1\" specula check --no-write --format json";
        let mut shell = std::process::Command::new("sh");
        let ran =
            elsewhere.run(shell.args(["-c", script, env!("CARGO_BIN_EXE_cargo-specula")]).arg(&program));
        fs::remove_file(program).unwrap();
        assert_eq!(redone(&ran.exits(1).json()), ["Gate", "Quota"]);
    }
}

#[test]
fn an_incomplete_result_is_not_kept_and_a_build_script_s_inputs_count() {
    let project = workspace();
    project.edit(SPEC, "====", "Never == level < 2\n====").edit(
        "app/specula/gate/Gate.cfg",
        "IsLow",
        "IsLow Never",
    );
    let script = r#"fn main() {
        let (file, variable) = (format!("{0}{0}/mode.txt", '.'), format!("{}_FAULT", "app".to_uppercase()));
        println!("cargo:rerun-if-changed={file}\ncargo:rerun-if-env-changed={variable}");
        assert!(std::fs::read(file).unwrap() == b"good" && std::env::var(variable).is_err());
    }"#;
    project.write("app/build.rs", script).write("mode.txt", "good").check(5);
    assert_eq!(redone(&project.check(5)), ["Gate"]);
    project.edit("app/specula/gate/Gate.cfg", " Never", "").check(0);
    assert_eq!(redone(&project.check(0)), NONE);
    project.run(command(&[]).env("APP_FAULT", "1")).exits(2);
    project.check(0);
    project.write("mode.txt", "bad").check(2);
}
