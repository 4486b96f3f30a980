use crate::project::{Project, actions, reproduced};

#[test]
fn a_new_leader_serves_a_stale_read_until_the_barrier_is_mended() {
    let project = Project::example("raft");
    // With no seeded runs, only the search of the model can lead to the bug.
    project.write("specula/specula.toml", "runs = 0");
    let report = project.check(1);
    let finding = reproduced(&report);
    assert_eq!((&finding["property"], actions(finding).len()), (&"no_stale_read".into(), 9));
    assert_eq!(project.failures(finding, 20), 20);

    project.edit(
        "src/lib.rs",
        "is_fresh_cluster = self.commit == 0",
        "is_fresh_cluster = self.log.is_empty()",
    );
    project.reproduce(finding).exits(0);
    project
        .edit("specula/raft/Raft.tla", "commit[n] = 0 \\/", "log[n] = <<>> \\/")
        .remove("specula/specula.toml");
    let model = &project.check(0)["models"][0];
    assert_eq!(model["distinct_states"], 56_024);
    assert!(model["replayed"].as_u64() > Some(20), "{model:#}");
}
