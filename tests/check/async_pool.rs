use crate::project::{Project, actions, reproduced};

const SOURCE: &str = "src/lib.rs";
const PING: &str = "step!(Ping, connection.ping().await);";
const LEASE: &str = "Lease { pool: self, connection: Some(connection) }";

#[test]
fn a_caller_cancelled_during_the_ping_is_found_and_gone_after_either_fix() {
    let project = Project::example("async-pool");
    let report = project.check(1);
    let finding = reproduced(&report);
    assert_eq!(finding["property"], "every_caller_is_served");
    assert!(actions(finding).contains(&"cancel"), "{finding:#}");
    assert_eq!(project.failures(finding, 20), 20);

    let buggy = project.read(SOURCE);
    project.edit(SOURCE, LEASE, "lease");
    project.edit(
        SOURCE,
        PING,
        &format!("let lease = {LEASE};\nstep!(Ping, lease.connection().ping().await);"),
    );
    project.reproduce(finding).exits(0);

    // Without the ping, the step at which the test cancels is gone.
    project.write(SOURCE, &buggy).edit(SOURCE, PING, "");
    project.reproduce(finding).exits(0);
}
