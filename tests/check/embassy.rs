use crate::project::{Project, actions, reproduced};

#[test]
fn clear_leaves_a_sender_parked_until_version_0_7() {
    let project = Project::example("embassy-channel");
    let report = project.check(1);
    let finding = reproduced(&report);
    assert_eq!(actions(finding), ["try_send", "send", "clear"]);
    project.reproduce(finding).exits(101).says("invariant `no_sender_waits_beside_room` does not hold");

    project.edit("Cargo.toml", "=0.6.2", "=0.7.0");
    project.reproduce(finding).exits(0);
    // The model still describes the old code, and the wake-up shows that.
    project.specula(&["check"]).exits(3).says("expected `parked` = {0}, actual {}");
}

#[test]
fn a_bounded_deque_in_an_unsafe_cell_is_derived() {
    let project = Project::library(include_str!("sharing/embedded.rs"));
    project.edit("Cargo.toml", "[dependencies]", "[dependencies]\nheapless = \"0.8\"");
    let report = project.check(1);
    let finding = reproduced(&report);
    assert_eq!((&finding["property"], actions(finding).len()), (&"no_panic".into(), 3));

    project.edit("src/lib.rs", "MENDED: bool = false", "MENDED: bool = true");
    let model = &project.check(0)["models"][0];
    assert_eq!((&model["origin"], &model["distinct_states"]), (&"derived".into(), &7.into()));
}
