//! What users stored with each version of a format still opens. The fixtures are never rewritten.

use crate::project::{Project, problem, program, repository};

const TEST: &str = "specula_lockers_a_key_for_each_renter";

fn stored(version: u32) -> Project {
    let project = Project::library("");
    project.copy(&repository().join(format!("tests/check/stored/{version}")), "".as_ref());
    project.write("src/lib.rs", &project.read("lib.rs"));
    project.write(&format!("tests/{TEST}.rs"), &project.read("reproduction.rs"));
    project
}

#[test]
fn version_1_opens_whole() {
    let project = stored(1);
    let report = project.check(0);
    let (finding, model) = (&report["findings"][0], &report["models"][0]);
    assert_eq!(finding["status"], "accepted", "{report:#}");
    assert_eq!(model["scenarios"][0]["name"], "prompt_renters");
    assert!(model["invariants"].to_string().contains("Each key that is out belongs to a renter."));
    assert_eq!(model["bounds"][0], "`keys_out` at most 4");

    let mut test = std::process::Command::new("cargo");
    project.run(test.args(["test", "--test", TEST])).exits(0);
    let lock = format!("\u{feff}{}", project.read("specula/specula.lock").replace("test = ", "test   = "));
    let utf16: Vec<_> = lock.replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(project.root.join("specula/specula.lock"), utf16).unwrap();
    project.run(&mut test).exits(0);
    project.run(test.env("SPECULA_IGNORE_ACCEPTED", "1")).exits(101).says("does not hold");
    project.specula(&["trace", "validate", "trace.ndjson"]).exits(0);
    project.specula(&["merge", "report.json"]).exits(0).says("a_key_for_each_renter");
    project.specula(&["explain", "a_key"]).exits(0).says("step 3: clear_out");
}

#[test]
fn a_newer_version_is_refused() {
    let project = stored(1);
    let newer = [
        ("trace.ndjson", "\"specula_trace\":1", "trace show trace.ndjson"),
        ("report.json", "\"schema\": 1", "merge report.json"),
        ("specula/lockers/model.toml", "version = 1", "model"),
    ];
    for (file, version, words) in newer {
        project.edit(file, version, &version.replace('1', "2"));
        project.run(program().args(words.split(' '))).exits(2).says("newer than 1");
    }
    project.edit("specula/specula.toml", "version = 1", "version = 2");
    project.edit("specula/specula.lock", "version = 1", "version = 2");
    let report = project.check(2);
    assert!(report["problems"][0]["message"].as_str().unwrap().contains("newer than 1"));
    project.edit("specula/specula.toml", "version = 2", "").edit(
        "specula/lockers/model.toml",
        "version = 2",
        "",
    );
    assert!(problem(&project.check(2), "lock")["message"].as_str().unwrap().contains("newer than 1"));
}
