//! Flags, files and the commands beside `check`.

use crate::project::{Project, problem, reproduced};

const TEST: &str = "tests/specula_counter_no_save_is_lost.rs";

#[test]
fn the_report_and_explain_read_like_rustc() {
    let project = Project::example("lost-update");
    let ran = project
        .specula(&["check"])
        .exits(1)
        .says("error[reproduced]: invariant `no_save_is_lost` does not hold\n  --> src/lib.rs:44:8");
    let ran = ran
        .says("   4. thread 1: Write  src/lib.rs:31\n        saving: 1 -> 0\n        saves: 1 -> 2\n")
        .says("bounds: Threads = {0, 1}");
    let end = ran.stdout.trim_end().rsplit("\n\n").next().unwrap();
    assert!(end.contains("not covered") && end.contains("anything beyond the bounds"), "{end}");
    assert!(!ran.stdout.contains('\x1b'));
    assert_eq!(ran.stderr, "", "a pipe gets no progress");

    project
        .specula(&["explain", "is_lost"])
        .exits(0)
        .says("step 3: thread 0: Write")
        .says("specula::step!(Write, {")
        .says("stored: 0 -> 1");
    project.specula(&["explain", "other"]).exits(2).says("it has: counter.no_save_is_lost");
}

#[test]
fn an_existing_test_file_is_never_overwritten() {
    let project = Project::example("lost-update");
    project.write(TEST, "// mine\n");
    let report = project.check(1);
    let file = reproduced(&report)["repro"]["file"].as_str().unwrap();
    assert_eq!(
        (project.read(TEST).as_str(), file),
        ("// mine\n", "tests/specula_counter_no_save_is_lost_2.rs")
    );

    let commented = project.read(file).replace('\n', "\r\n") + "// see the incident\r\n";
    project.write(file, &commented);
    assert_eq!((project.check(1), project.read(file)), (report.clone(), commented));
}

#[test]
fn no_write_keeps_the_test_under_target() {
    let project = Project::example("lost-update");
    let report = project.specula(&["check", "--no-write", "--format", "json"]).exits(1).json();
    let finding = reproduced(&report);
    assert!(
        finding["repro"]["file"].as_str().unwrap().starts_with("target/specula/")
            && !project.root.join(TEST).exists()
    );
    project.reproduce(finding).exits(101).says("no_save_is_lost");
}

#[test]
fn a_workspace_member_is_chosen_with_its_features() {
    let project = Project::example("lost-update");
    let manifest = project.read("Cargo.toml").replace("[workspace]", "[features]\nchecked = []");
    std::fs::create_dir(project.root.join("a member")).unwrap();
    for part in ["src", "tests", "specula"] {
        std::fs::rename(project.root.join(part), project.root.join("a member").join(part)).unwrap();
    }
    project
        .write("a member/Cargo.toml", &manifest)
        .write("Cargo.toml", "[workspace]\nresolver = \"2\"\nmembers = [\"a member\", \"other\"]");
    project
        .write("other/Cargo.toml", "[package]\nname = \"other\"\nversion = \"0.1.0\"")
        .write("other/src/lib.rs", "");
    project.edit(
        "a member/src/lib.rs",
        "#[specula::invariant]",
        "#[cfg(feature = \"checked\")] #[specula::invariant]",
    );

    let flags = [
        "check",
        "--format",
        "json",
        "--manifest-path",
        "other/Cargo.toml",
        "-p",
        "lost-update",
        "--features",
        "checked",
    ];
    let report = project.specula(&flags).exits(1).json();
    assert_eq!(reproduced(&report)["location"]["file"], "a member/src/lib.rs");
    project.reproduce(reproduced(&report)).exits(101).says("no_save_is_lost");
    assert_eq!(project.check(5)["findings"][0]["doubt"], "no_oracle");
    project.specula(&["check", "-p", "lost"]).exits(2).says("the workspace has no package `lost`");
}

#[test]
fn init_sets_a_crate_up_and_doctor_says_what_is_amiss() {
    let project = Project::empty();
    project
        .write(
            "Cargo.toml",
            "# mine\n[package]\nname = \"fresh\"\nversion = \"0.1.0\"\nedition = \"2018\"\n\n[workspace]\n",
        )
        .write("src/lib.rs", "");
    project.specula(&["doctor"]).exits(2).says("run `cargo specula init`");
    problem(&project.check(2), "not-set-up");

    project
        .specula(&["init"])
        .exits(0)
        .says("added specula with record to [dev-dependencies]")
        .says("resolver 1");
    let manifest = project.read("Cargo.toml");
    project.specula(&["init"]).exits(0).says("already set up");
    assert!(manifest.starts_with("# mine\n") && manifest == project.read("Cargo.toml"));
    project.specula(&["doctor"]).exits(0).says("nothing in `fresh` is marked yet").says("resolver 1");
    problem(&project.check(4), "nothing-marked");

    // The commented settings are the real keys.
    let settings: Vec<_> = project
        .read("specula/specula.toml")
        .lines()
        .filter(|line| line.contains(" = "))
        .map(|line| line.trim_start_matches("# ").to_owned())
        .collect();
    project.write("specula/specula.toml", &settings.join("\r\n"));
    problem(&project.check(4), "nothing-marked");
    project.write("specula/specula.toml", "seed = 1\nrnus = 3");
    assert_eq!(problem(&project.check(2), "config")["location"]["line"], 2);
}

#[test]
fn outside_a_project_json_is_still_one_object() {
    let report = Project::empty()
        .specula(&["check", "--format", "json", "--manifest-path", "none/Cargo.toml"])
        .exits(2)
        .json();
    assert_eq!((&report["schema"], &report["verdict"]), (&1.into(), &"error".into()));
}
