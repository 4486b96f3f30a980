use crate::project::{Project, actions, problem, repository, reproduced};

const MODEL: &str = "specula/counter/Counter.tla";

#[test]
fn the_race_becomes_a_test_that_fails_until_it_is_fixed() {
    let project = Project::example("lost-update");
    let report = project.check(1);
    let finding = reproduced(&report);
    assert_eq!(actions(finding), ["Read", "Read", "Write", "Write"]);
    assert_eq!((&report["verdict"], &finding["level"]), (&"violation".into(), &"switches".into()));
    assert_eq!(finding["location"]["line"], project.line_of("src/lib.rs", "fn no_save_is_lost"));
    project.fails_every_time(finding);
    assert_eq!(project.specula(&["check", "--no-cache", "--format", "json"]).exits(1).json(), report);

    // The fix deletes both steps that the test gates.
    project.write(
        "src/lib.rs",
        &std::fs::read_to_string(repository().join("examples/lost-update-fixed/src/lib.rs")).unwrap(),
    );
    project.reproduce(finding).exits(0);
}

#[test]
fn the_fixed_counter_passes_with_nine_states() {
    let project = Project::example("lost-update-fixed");
    let report = project.check(0);
    assert_eq!((&report["verdict"], &report["models"][0]["distinct_states"]), (&"passed".into(), &9.into()));
    assert_eq!(project.specula(&["check", "--no-cache", "--format", "json"]).exits(0).json(), report);
}

#[test]
fn the_model_finds_what_seeded_runs_miss() {
    let project = Project::example("lost-update");
    project.write("specula/specula.toml", "runs = 0");
    assert_eq!(actions(reproduced(&project.check(1))).len(), 4);
}

#[test]
fn a_model_that_hides_the_race_in_next_is_rejected() {
    let project = Project::example("lost-update");
    project.edit(MODEL, "done[t] < SavesEach", "saving = 0 /\\ done[t] < SavesEach");
    project.edit(
        "src/lib.rs",
        "row.saving > 0 || row.stored == row.saves",
        "row.saving > 0 || row.stored <= row.saves",
    );
    project.edit(MODEL, "=> stored = saves", "=> stored <= saves");
    let report = project.check(3);
    assert!(
        problem(&report, "trace-rejected").to_string().contains("`Next` does not offer this action"),
        "{report:#}"
    );
}

#[test]
fn a_property_without_a_rust_twin_stays_unconfirmed() {
    let project = Project::example("lost-update-fixed");
    project.edit(MODEL, "====", "FewSaves == saves < 3\n====").edit(
        "specula/counter/Counter.cfg",
        "NoSaveIsLost",
        "NoSaveIsLost FewSaves",
    );
    let finding = &project.check(5)["findings"][0];
    assert_eq!((&finding["status"], &finding["doubt"]), (&"unconfirmed".into(), &"no_oracle".into()));
    assert!(finding["repro"].is_null());
}

#[test]
fn twins_that_differ_are_a_disagreement() {
    let project = Project::example("lost-update-fixed");
    project.edit(MODEL, "== stored = saves", "== stored = saves /\\ saves < 3");
    let report = project.check(3);
    assert_eq!(report["findings"][0]["doubt"], "held");
    assert!(
        problem(&report, "trace-rejected").to_string().contains("`no_save_is_lost` in Rust is true"),
        "{report:#}"
    );
}

#[test]
fn a_named_mitigation_masks_a_finding() {
    let project = Project::example("lost-update");
    project.write("specula/counter/model.toml", "[masked]\nno_save_is_lost = \"a nightly job recounts\"");
    assert_eq!(project.check(1)["findings"][0]["status"], "masked");
}
