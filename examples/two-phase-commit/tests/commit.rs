use two_phase_commit::{Node, Phase, NODES};

fn settle(nodes: &mut [Node]) {
    let mut in_flight: Vec<_> = nodes.iter_mut().flat_map(Node::take_messages).collect();
    while let Some(message) = in_flight.pop() {
        let node = &mut nodes[usize::from(message.to)];
        node.receive(message);
        in_flight.extend(node.take_messages());
    }
}

#[test]
fn all_commit_when_all_are_willing() {
    let mut nodes: Vec<_> = (0..NODES).map(Node::new).collect();
    nodes[0].begin();
    settle(&mut nodes);
    assert!(nodes.iter().all(|node| node.phase() == Phase::Committed));
}
