//! Traces that span processes, that are cut off, or that leave steps out.

use serde_json::Value;
use specula_trace::Trace;

use crate::project::{Project, actions, problem, reproduced};

const RELAY: &str = r#"
#[specula::state(id = self.lane)]
pub struct Runner { lane: u8, legs: u8 }

impl Runner {
    #[specula::action]
    pub fn run_leg(&mut self, aborts: bool) {
        self.legs += 1;
        if aborts { std::process::abort() }
    }
}

#[cfg(test)]
fn in_a_child(lane: u8, aborts: bool) {
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", "child", "--ignored"]).env("LANE", lane.to_string()).env("ABORTS", aborts.to_string());
    assert_eq!(child.status().unwrap().success(), !aborts);
}

#[test] #[ignore = "the other test starts it"]
fn child() {
    let given = |name| std::env::var(name).unwrap();
    Runner { lane: given("LANE").parse().unwrap(), legs: 0 }.run_leg(given("ABORTS") == "true");
}

#[test]
fn a_lap() {
    let mut first = Runner { lane: 0, legs: 0 };
    first.run_leg(false);
    in_a_child(1, false);
    in_a_child(2, false);
    first.run_leg(false);
}
"#;

/// Each step needs the baton from the one before, which another process took.
const RELAY_MODEL: &str = r"---- MODULE Relay ----
EXTENDS Naturals
VARIABLES legs, baton
Init == legs = [lane \in 0..2 |-> 0] /\ baton = 0
RunLeg(self) == baton = self /\ baton' = (self + 1) % 3 /\ legs' = [legs EXCEPT ![self] = @ + 1]
Next == \E lane \in 0..2 : legs[lane] < 2 /\ RunLeg(lane)
NobodyOvertakes == legs[2] <= legs[0]
====";

fn relay() -> Project {
    let project = Project::library(RELAY);
    project
        .write("specula/relay/Relay.tla", RELAY_MODEL)
        .write("specula/relay/Relay.cfg", "INIT Init NEXT Next INVARIANT NobodyOvertakes");
    project
}

fn lanes(project: &Project) -> Vec<String> {
    let trace = Trace::from_ndjson(&project.read("target/specula/demo/traces/test-a_lap.ndjson")).unwrap();
    trace.events.iter().map(|event| event.instance.as_ref().unwrap().to_string()).collect()
}

#[track_caller]
fn admits(report: &Value, text: &str) -> bool {
    report["not_covered"].to_string().contains(text)
}

#[test]
fn the_processes_of_a_test_make_one_trace() {
    let project = relay();
    let report = project.check(0);
    assert_eq!(lanes(&project), ["0", "1", "2", "0"]);
    assert!(report["models"][0]["traces"] == 1 && !admits(&report, "a_lap"), "{report:#}");

    project.edit("src/lib.rs", "in_a_child(1, false);", "");
    assert!(problem(&project.check(3), "trace-rejected").to_string().contains("event 2 of test `a_lap`"));
}

#[test]
fn a_trace_is_used_up_to_a_child_that_aborts() {
    let project = relay();
    project.edit("src/lib.rs", "in_a_child(2, false)", "in_a_child(2, true)");
    let report = project.check(0);
    assert_eq!(lanes(&project), ["0", "1"]);
    let mark = "test `a_lap`: cut off, and validated up to the cut: a process was killed or aborted; at least 2 events";
    assert!(report["models"][0]["traces"] == 1 && admits(&report, mark), "{report:#}");

    project.edit("src/lib.rs", "self.legs += 1", "self.legs += 1 + self.lane");
    problem(&project.check(3), "trace-rejected");
}

const LEASE: &str = r#"
#[specula::state]
#[derive(Default)]
pub struct Lease { held: bool, writes: u8, #[specula(skip)] flushed: bool }

impl Lease {
    #[specula::action]
    pub fn acquire(&mut self) { self.held = true }

    #[specula::action]
    pub fn write(&mut self) -> bool {
        self.writes += u8::from(self.flushed);
        std::mem::take(&mut self.flushed)
    }

    // Neither of these two is recorded. The one changes what the steps see, and the other does not.
    pub fn expire(&mut self) { self.held = false }
    pub fn flush(&mut self) { self.flushed = self.held }

    #[specula::invariant]
    fn writes_need_the_lease(&self) -> bool { self.held || self.writes < 2 }
}

#[test]
fn ordinary_use() {
    let mut lease = Lease::default();
    lease.acquire();
    lease.flush();
    assert!(lease.write());
    lease.expire();
    lease.acquire();
}
"#;

const LEASE_DRIVER: &str = r#"
#[specula::driver]
fn holder(d: &mut specula::Driver) {
    let lease = d.owned(demo::Lease::default());
    d.call("acquire", || lease.get().acquire());
    d.call("write", || _ = lease.get().write()).at_most(4);
    d.call("timer", || lease.get().expire());
    d.call("background", || lease.get().flush());
}"#;

const LEASE_MODEL: &str = r"---- MODULE Lease ----
EXTENDS Naturals
VARIABLES held, writes, flushed
Init == held = FALSE /\ writes = 0 /\ flushed = FALSE
Acquire == held' = TRUE /\ UNCHANGED <<writes, flushed>>
WriteResult == flushed
Write == flushed /\ writes' = writes + 1 /\ flushed' = FALSE /\ UNCHANGED held
Expire == held' = FALSE /\ UNCHANGED <<writes, flushed>>
Flush == flushed' = held /\ UNCHANGED <<held, writes>>
Next == Acquire \/ Expire \/ Flush \/ (writes < 4 /\ Write)
WritesNeedTheLease == held \/ writes < 2
====";

#[test]
fn hidden_steps_are_validated_and_replayed() {
    let project = Project::library(LEASE);
    project
        .write("tests/drivers.rs", LEASE_DRIVER)
        .write("specula/lease/Lease.tla", LEASE_MODEL)
        .write("specula/lease/Lease.cfg", "INIT Init NEXT Next INVARIANT WritesNeedTheLease");
    project.specula(&["check"]).exits(1).says("the code has no step for the model's action `Flush`");

    project.write("specula/lease/model.toml", "hidden = [\"Expire\", \"Flush\"]");
    let report = project.check(1);
    let finding = reproduced(&report);
    assert_eq!(actions(finding).iter().filter(|action| ["timer", "background"].contains(action)).count(), 3);
    assert!(
        report["models"][0]["traces"].as_u64() > Some(50) && !admits(&report, "ordinary_use"),
        "{report:#}"
    );

    project.edit("src/lib.rs", "self.writes < 2", "self.writes < 5").edit(
        "specula/lease/Lease.tla",
        "writes < 2",
        "writes < 5",
    );
    project.edit("tests/drivers.rs", ".at_most(4)", ".when(|| lease.get().writes < 4)").edit(
        "src/lib.rs",
        " writes: u8",
        " pub writes: u8",
    );
    let report = project.check(0);
    assert!(
        report["models"][0]["replayed"].as_u64() > Some(20) && !admits(&report, "replay_budget"),
        "{report:#}"
    );
}
