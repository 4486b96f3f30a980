use std::fs;

use specula_trace::Trace;

use crate::project::{Project, actions, problem, reproduced};

const CODE: &str = "src/lib.rs";
const MODEL: &str = "specula/ring/Ring.tla";
const READ_SLOT: &str = "step!(ReadSlot, self.slots[head % CAPACITY].load(Relaxed))";

const LOCKED: &str = "
pub const CAPACITY: usize = 2;

#[specula::state]
#[derive(Default)]
pub struct Ring { items: std::sync::Mutex<std::collections::VecDeque<u32>> }

impl Ring {
    #[specula::action]
    pub fn push(&self, item: u32) -> bool {
        let mut items = self.items.lock().unwrap();
        (items.len() < CAPACITY).then(|| items.push_back(item)).is_some()
    }

    #[specula::action]
    pub fn pop(&self) -> Option<u32> { self.items.lock().unwrap().pop_front() }
}";

/// The slot is read before it is claimed.
fn mend_the_code(project: &Project) {
    project.edit(CODE, READ_SLOT, "item").edit(
        CODE,
        "if step!(Claim",
        &format!("let item = {READ_SLOT};\nif step!(Claim"),
    );
}

fn mend_the_model(project: &Project) {
    project
        .edit(MODEL, "GoOn(actor, \"ReadSlot\") /\\ UNCHANGED taken", "Take(actor, calls[actor].item)")
        .edit(MODEL, "GoOn(actor, \"Claim\")", "GoOn(actor, \"ReadSlot\")")
        .edit(
            MODEL,
            "Take(actor, ReadSlotResult(actor))",
            "calls' = [calls EXCEPT ![actor] = [next |-> \"Claim\", item |-> ReadSlotResult(actor)] @@ @] /\\ UNCHANGED <<taken, returned>>",
        );
}

#[test]
fn a_slot_is_read_after_its_reuse_until_that_is_fixed() {
    let project = Project::example("ring");
    project.write("specula/specula.toml", "runs = 0");
    let report = project.check(1);
    let finding = reproduced(&report);
    assert_eq!((&finding["level"], actions(finding).last()), (&"switches".into(), Some(&"ReadSlot")));
    project.fails_every_time(finding);
    let weaker = format!("src/lib.rs:{} (Release)", project.line_of(CODE, "step!(Publish"));
    assert!(report["not_covered"].to_string().contains(&weaker), "{report:#}");

    assert_eq!(report["models"][0]["traces"], 2);
    assert!(!report["not_covered"].to_string().contains("not validated"), "{report:#}");
    let stored = project.root.join("target/specula/ring/traces/test-consumers_share_each_batch.ndjson");
    let events = Trace::from_ndjson(&fs::read_to_string(stored).unwrap()).unwrap().events;
    assert!(events.iter().all(|event| event.order[0] < event.order[1]), "every step has an interval");
    assert_eq!(events.iter().filter_map(|event| event.actor).max(), Some(2));

    mend_the_code(&project);
    project.reproduce(finding).exits(0);
    // The tests' traces alone show that the model is out of date.
    assert!(problem(&project.check(3), "trace-rejected").to_string().contains("ReadSlot"));
    mend_the_model(&project);
    project.remove("specula/specula.toml").check(0);

    project.write(CODE, LOCKED).reproduce(finding).exits(0);
}
