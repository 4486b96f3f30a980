use std::collections::VecDeque;

use crate::{Node, NODES};

fn check(nodes: &[Node]) {
    for (leader, index) in nodes.iter().filter_map(|node| Some((node, node.read_index()?))) {
        assert!(nodes.iter().all(|node| node.term > leader.term || node.commit <= index), "no_stale_read");
    }
    let leaders = |term| nodes.iter().filter(|node| node.is_leader() && node.term == term).count();
    assert!(nodes.iter().all(|node| leaders(node.term) <= 1), "one_leader_per_term");
}

fn settle(nodes: &mut [Node]) {
    let mut in_flight: VecDeque<_> = nodes.iter_mut().flat_map(Node::take_messages).collect();
    while let Some(message) = in_flight.pop_front() {
        let node = &mut nodes[usize::from(message.to)];
        node.receive(message);
        in_flight.extend(node.take_messages());
        check(nodes);
    }
}

#[test]
fn each_node_leads_commits_and_crashes() {
    let mut nodes: Vec<_> = (0..NODES).map(Node::new).collect();
    for leader in 0..nodes.len() {
        nodes[leader].time_out();
        settle(&mut nodes);
        assert!(nodes[leader].propose(7));
        settle(&mut nodes);
        let recovered = nodes.remove(leader).recover();
        nodes.insert(leader, recovered);
    }
}
