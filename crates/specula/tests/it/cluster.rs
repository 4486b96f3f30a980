//! Nodes on a network, with each fault.

use specula::{Cluster, Driver, Network};
use specula_trace::job::Level;

use crate::runs::{movers, runs};

#[specula::state]
#[derive(Clone)]
struct Note {
    to: u8,
    number: u8,
}

#[specula::state(id = self.id)]
struct Node {
    #[specula(skip)]
    id: u8,
    /// Durable.
    heard: Vec<u8>,
    /// Volatile.
    unsynced: u8,
    #[specula(skip)]
    outbox: Vec<Note>,
}

impl Node {
    fn new(id: u8) -> Node {
        let outbox = (1..=2).map(|number| Note { to: 1, number }).filter(|_| id == 0).collect();
        Node { id, heard: Vec::new(), unsynced: 0, outbox }
    }

    #[specula::action]
    fn hear(&mut self, note: Note) {
        self.heard.push(note.number);
        self.unsynced += 1;
    }
}

fn connect<'a>(cluster: &'a mut Cluster<'_, u8, Node>) -> Network<'a, u8, Node, Note> {
    cluster.network(|node| std::mem::take(&mut node.outbox), |note| note.to, Node::hear)
}

fn pair(d: &mut Driver, faults: fn(&mut Cluster<'_, u8, Node>)) {
    let mut cluster = d.cluster(0..2, Node::new);
    let listener = cluster.nodes()[1];
    faults(&mut cluster);
    d.view("log", || listener.get().heard.clone());
    d.view("forgotten", || {
        let node = listener.get();
        node.heard.len() - usize::from(node.unsynced)
    });
    d.at_quiescence("all_is_heard", || [1, 2].iter().all(|number| listener.get().heard.contains(number)));
}

#[test]
fn messages_arrive_in_any_order_before_quiescence() {
    assert_eq!(runs(|d| pair(d, |cluster| _ = connect(cluster))).pass().endings("log"), ["[1, 2]", "[2, 1]"]);
}

#[test]
fn losses_are_bounded() {
    let runs = runs(|d| pair(d, |cluster| _ = connect(cluster).losses(1)));
    assert_eq!(runs.endings("log"), ["[1, 2]", "[1]", "[2, 1]", "[2]"]);
    let witness = runs.breaking("all_is_heard");
    assert_eq!((movers(witness).len(), witness.level), (2, Level::Faults));
}

#[test]
fn duplicates_are_bounded() {
    let runs = runs(|d| pair(d, |cluster| _ = connect(cluster).duplicates(1))).pass();
    assert_eq!((runs.endings("log").len(), runs.most("hear")), (8, 3));
}

#[test]
fn a_partition_holds_messages_back_until_it_heals() {
    let runs = runs(|d| pair(d, |cluster| _ = connect(cluster).partitions(2))).pass();
    assert_eq!(runs.most("partition"), 2);
    for trace in &runs.0.traces {
        let actions: Vec<_> = trace.events.iter().map(|event| event.site.action.as_str()).collect();
        assert!(actions.windows(2).all(|pair| pair[0] != "partition" || pair[1] == "heal"), "{actions:?}");
    }
}

#[test]
fn a_crash_keeps_what_is_durable_and_a_node_that_is_down_hears_nothing() {
    let faults = |d: &mut Driver| {
        pair(d, |cluster| _ = connect(cluster.crashes(1, |old| Node { unsynced: 0, ..old })))
    };
    let runs = runs(faults).pass();
    assert_eq!(
        (runs.endings("forgotten"), runs.most("crash")),
        (["0", "1", "2"].map(String::from).into(), 1)
    );
    for trace in &runs.0.traces {
        let events: Vec<_> = trace.events.iter().map(ToString::to_string).collect();
        assert!(
            events.windows(2).all(|pair| pair[0] != "crash(node = 1)" || pair[1] == "restart(node = 1)"),
            "{events:?}"
        );
    }
}

#[specula::driver]
fn stray_note(d: &mut Driver) {
    let mut cluster = d.cluster(0..2, Node::new);
    connect(&mut cluster);
    cluster.call_if(
        "answer",
        |node| node.heard.len() == 2,
        |node| node.outbox.push(Note { to: 7, number: 0 }),
    );
}

#[test]
fn a_call_waits_for_its_condition_and_a_message_to_nobody_is_a_finding() {
    assert_eq!(movers(runs(stray_note).breaking("no_panic")), ["deliver", "deliver", "answer"]);
}
