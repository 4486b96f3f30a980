use crate::project::{Project, actions, problem, reproduced};

const CODE: &str = "src/lib.rs";
const MODEL: &str = "specula/two-phase-commit/TwoPhaseCommit.tla";
const CFG: &str = "specula/two-phase-commit/TwoPhaseCommit.cfg";

fn example() -> Project {
    Project::example("two-phase-commit")
}

#[test]
fn it_passes() {
    let report = example().check(0);
    assert_eq!(report["models"][0]["distinct_states"], 2011);
    assert!(report["models"][0]["replayed"].as_u64() > Some(20), "{report:#}");
    assert!(report["not_covered"].to_string().contains("only samples tie it to the model"), "{report:#}");
}

#[test]
fn a_bug_in_code_and_model_is_reproduced() {
    let project = example();
    // A prepared participant forgets its promise in a crash.
    project.edit(
        CODE,
        "Node { phase: self.phase,",
        "Node { phase: if self.phase == Phase::Prepared { Phase::Aborted } else { self.phase },",
    );
    project.edit(MODEL, "UNCHANGED <<phase, network, losses>>", "UNCHANGED <<network, losses>> /\\ Become(node, IF phase[node] = \"Prepared\" THEN \"Aborted\" ELSE phase[node])");
    let report = project.check(1);
    let finding = reproduced(&report);
    assert_eq!(finding["level"], "faults");
    assert_eq!(actions(finding).len(), 6);
    assert!(actions(finding).contains(&"crash"));
    project.reproduce(finding).exits(101).says("invariant `nodes_agree` does not hold");
}

#[test]
fn a_code_change_that_the_model_lacks_is_shown_on_its_action() {
    let project = example();
    project.edit(CODE, "self.votes.insert(message.from);", "self.votes.insert(message.from * 2);");
    let report = project.check(3);
    let rejection = problem(&report, "trace-rejected");
    assert_eq!(
        (&rejection["location"]["file"], &rejection["location"]["line"]),
        (&CODE.into(), &project.line_of(CODE, "fn receive").into())
    );
    assert_eq!(rejection["labels"][1]["location"]["line"], project.line_of(MODEL, "votes' = IF Is"));
    let shown = project.specula(&["check"]).exits(3);
    shown
        .says("event 3 of test `all_commit_when_all_are_willing`")
        .says("this conjunct is false: expected `votes[0]` = {2}, actual {4}");
}

#[test]
fn a_false_guard_is_named_with_its_values() {
    let project = example();
    project.edit(
        CODE,
        "self.me != COORDINATOR && self.phase == Phase::Working",
        "self.phase == Phase::Working",
    );
    project
        .specula(&["check"])
        .exits(3)
        .says("this conjunct is false: its sides are \"Working\" and \"Prepared\"");
}

#[test]
fn a_model_that_allows_too_much_has_diverged_and_is_no_bug() {
    let project = example();
    project.edit(
        MODEL,
        "/\\ phase[self] = IF self = Coordinator THEN \"Prepared\" ELSE \"Working\"",
        "/\\ phase[self] = \"Prepared\" \\/ (self # Coordinator /\\ phase[self] = \"Working\")",
    );
    let report = project.check(3);
    let finding = &report["findings"][0];
    assert_eq!(
        (&finding["status"], &finding["doubt"]),
        (&"unconfirmed".into(), &"diverged".into()),
        "{report:#}"
    );
    assert!(finding["repro"].is_null());
}

#[test]
fn looseness_that_breaks_no_invariant_is_found_by_sampling() {
    let project = example();
    project.edit(CFG, "MaxLosses = 1", "MaxLosses = 2");
    assert!(problem(&project.check(3), "diverged").to_string().contains("no run of the driver takes step"));
}

#[test]
fn actions_must_be_on_both_sides() {
    let project = example();
    project.edit(CODE, "pub fn take_messages", "#[specula::action]\npub fn take_messages");
    project.edit(MODEL, "Next == ", "Vanish == network' = EmptyBag /\\ UNCHANGED <<phase, votes, down, losses, crashes>>\nNext == Vanish \\/\n        ");
    let report = project.check(3);
    assert_eq!(
        problem(&report, "action-not-in-model")["location"]["line"],
        project.line_of(CODE, "fn take_messages")
    );
    assert_eq!(
        problem(&report, "action-not-in-code")["location"]["line"],
        project.line_of(MODEL, "Vanish ==")
    );
}

#[test]
fn no_traces_is_weak() {
    let project = example();
    project.remove("tests");
    problem(&project.check(4), "no-traces");
}

#[test]
fn no_invariant_is_weak() {
    let project = example();
    project.edit(CFG, "INVARIANT NodesAgree", "");
    let report = project.check(4);
    problem(&report, "no-invariant");
    problem(&report, "invariant-not-in-model");
}

#[test]
fn an_action_that_never_fires_is_weak() {
    let project = example();
    project.edit(CFG, "MaxLosses = 1", "MaxLosses = 0").edit("tests/drivers.rs", ".losses(1)", ".losses(0)");
    problem(&project.check(4), "action-never-fires");
}

#[test]
fn code_that_does_not_compile_is_an_error_with_its_span() {
    let project = example();
    project.edit(CODE, "self.broadcast(Kind::Prepare);", "self.broadcast(Kind::Prepared);");
    let report = project.check(2);
    let location = &problem(&report, "compile")["location"];
    assert_eq!(
        (&location["file"], &location["line"]),
        (&CODE.into(), &project.line_of(CODE, "Kind::Prepared").into())
    );
}

#[test]
fn a_model_that_does_not_parse_is_an_error_with_its_span() {
    let project = example();
    project.edit(MODEL, "losses' = losses + 1", "losses' = losses + + )");
    let report = project.check(2);
    let location = &problem(&report, "model")["location"];
    assert_eq!(
        (&location["file"], &location["line"]),
        (&MODEL.into(), &project.line_of(MODEL, "+ + )").into())
    );
}
