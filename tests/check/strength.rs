use crate::project::{Project, problem};

const MODEL: &str = "specula/counter/Counter.tla";

#[test]
fn an_invariant_that_nothing_can_break_is_weak() {
    let project = Project::example("lost-update-fixed");
    project.edit(
        "src/lib.rs",
        "row.stored == row.saves",
        "row.stored >= row.saves || row.stored < row.saves",
    );
    project.edit(MODEL, "== stored = saves", "== stored >= saves \\/ stored < saves");
    let report = project.check(4);
    assert_eq!(
        problem(&report, "vacuous-invariant")["location"]["line"],
        project.line_of("src/lib.rs", "fn no_save_is_lost")
    );
}

#[test]
fn two_versions_of_a_model_are_compared() {
    let project = Project::example("embassy-channel");
    let model = "specula/mailbox/Mailbox.tla";
    project.write("old/Mailbox.tla", &project.read(model));
    project.edit(model, "parked = {} \\/ queued = Capacity", "parked = {} \\/ queued >= Capacity").edit(
        model,
        "\\/ queued = Capacity /\\",
        "\\/ queued > 0 /\\",
    );
    let compare = |words: &[&str]| {
        project.specula(&[&["tla", "compare", model, "--old-spec", "old/Mailbox.tla"], words].concat())
    };
    compare(&["NoSenderWaitsBesideRoom"])
        .exits(0)
        .says("the new predicate is weaker (bounded")
        .says("only the new one allows: parked = {0}, queued = 2");
    let path = |number| compare(&["Send", "--path", number, "--format", "json"]);
    assert_eq!(path("1").exits(0).json()["guard"]["strength"], "equal");
    let second = path("2").exits(0).json();
    assert_eq!(
        (&second["guard"]["strength"], &second["effect"]["strength"]),
        (&"weaker".into(), &"equal".into())
    );
    path("3").exits(2).says("there is no path 3: this has 2");
}
