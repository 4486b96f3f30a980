use serde_json::json;

use crate::project::{Project, actions, reproduced};

const CONFIG: &str = "specula/raft/model.toml";

#[test]
fn a_new_leader_serves_a_stale_read_until_the_barrier_is_mended() {
    let project = Project::example("raft");
    // With no seeded runs, only the search of the model can lead to the bug.
    project.write("specula/specula.toml", "runs = 0");
    let report = project.check(1);
    let finding = reproduced(&report);
    assert_eq!((&finding["property"], actions(finding).len()), (&"no_stale_read".into(), 9));
    project.fails_every_time(finding);

    // Both searches stop at the bug, which is one finding.
    let (model, scenario) = (&report["models"][0], &report["models"][0]["scenarios"][0]);
    let states =
        [&model["distinct_states"], &scenario["states_to_violation"]].map(|count| count.as_u64().unwrap());
    assert_eq!((states, &scenario["violated"]), ([9_873, 18], &json!(["no_stale_read"])));
    assert!(states[0] >= 10 * states[1]);
    let operations = scenario["operations"].to_string();
    for operation in ["disables", "bounds", "coarsens", "serialises", "phase"] {
        assert!(operations.contains(operation), "{operations}");
    }

    // Where the reference model is searched less deeply, the scenario's counterexample is expanded and replayed.
    project.write(CONFIG, &format!("max_depth = 4\n{}", project.read(CONFIG)));
    let shallow = project.check(1);
    let by_scenario = reproduced(&shallow);
    assert_eq!((&by_scenario["id"], &by_scenario["scenario"]), (&finding["id"], &json!("leader_change")));
    project.edit(CONFIG, "max_depth = 4\n", "");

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
    assert_eq!(model["scenarios"][0]["expectations"][0]["is_met"], true);
    assert!(model["replayed"].as_u64() > Some(20), "{model:#}");
}
