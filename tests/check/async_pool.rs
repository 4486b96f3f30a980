use crate::project::{Project, actions, reproduced};

const SOURCE: &str = "src/lib.rs";
const PING: &str = "step!(Ping, connection.ping().await);";
const LEASE: &str = "Lease { pool: self, connection: Some(connection) }";

fn lease_before_the_ping(project: &Project) {
    project.edit(SOURCE, LEASE, "lease");
    project.edit(
        SOURCE,
        PING,
        &format!("let lease = {LEASE};\nstep!(Ping, lease.connection().ping().await);"),
    );
}

#[test]
fn a_caller_cancelled_during_the_ping_is_found_and_gone_after_either_fix() {
    let project = Project::example("async-pool");
    let report = project.check(1);
    let finding = reproduced(&report);
    assert_eq!(finding["property"], "every_caller_is_served");
    assert!(actions(finding).contains(&"cancel"), "{finding:#}");
    project.fails_every_time(finding);

    let buggy = project.read(SOURCE);
    lease_before_the_ping(&project);
    project.reproduce(finding).exits(0);

    // Without the ping, the step at which the test cancels is gone.
    project.write(SOURCE, &buggy).edit(SOURCE, PING, "");
    project.reproduce(finding).exits(0);
}

#[test]
fn the_cancellation_needs_no_written_model() {
    let project = Project::example("async-pool");
    project.remove("specula");
    let report = project.check(1);
    let finding = reproduced(&report);
    assert_eq!(finding["property"], "every_caller_is_served");
    assert!(actions(finding).contains(&"cancel"), "{finding:#}");

    lease_before_the_ping(&project);
    assert_eq!(project.check(0)["models"][0]["origin"], "derived");
}
