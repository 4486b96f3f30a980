use proptest::{collection::vec, prelude::*, sample::Index};

use crate::{Node, NODES};

fn check(nodes: &[Node]) {
    for (leader, index) in nodes.iter().filter_map(|node| Some((node, node.read_index()?))) {
        assert!(nodes.iter().all(|node| node.term > leader.term || node.commit <= index), "no_stale_read");
    }
    let leaders = |term| nodes.iter().filter(|node| node.is_leader() && node.term == term).count();
    assert!(nodes.iter().all(|node| leaders(node.term) <= 1), "one_leader_per_term");
}

// Most moves are deliveries, or no election would ever end.
proptest! {
    #[test]
    fn any_moves(moves in vec((0..10, any::<Index>()), 0..50)) {
        let (mut nodes, mut in_flight) = (Vec::from_iter((0..NODES).map(Node::new)), Vec::new());
        for (kind, which) in moves {
            let node = which.get_mut(&mut nodes);
            match kind {
                0 => node.time_out(),
                1 => _ = node.propose(7),
                2 => *node = std::mem::replace(node, Node::new(0)).recover(),
                _ if in_flight.is_empty() => {}
                _ => {
                    let message: crate::Message = in_flight.remove(which.index(in_flight.len()));
                    nodes[usize::from(message.to)].receive(message);
                }
            }
            in_flight.extend(nodes.iter_mut().flat_map(Node::take_messages));
            check(&nodes);
        }
    }
}
