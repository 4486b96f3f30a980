use raft::{Entry, Node, NODES};

fn settle(nodes: &mut [Node]) {
    let mut in_flight: Vec<_> = nodes.iter_mut().flat_map(Node::take_messages).collect();
    while let Some(message) = in_flight.pop() {
        let node = &mut nodes[usize::from(message.to)];
        node.receive(message);
        in_flight.extend(node.take_messages());
    }
}

fn led_by(leader: usize) -> Vec<Node> {
    let mut nodes: Vec<_> = (0..NODES).map(Node::new).collect();
    nodes[leader].time_out();
    settle(&mut nodes);
    nodes
}

#[test]
fn only_the_leader_takes_commands() {
    let mut nodes = led_by(1);
    assert!(!nodes[0].propose(7));
    assert!(nodes[1].propose(7));
    settle(&mut nodes);
    assert_eq!(nodes[1].committed(), [Entry { term: 1, command: 7 }]);
    assert_eq!((nodes[0].read_index(), nodes[1].read_index()), (None, Some(1)));
}

#[test]
fn a_new_leader_reads_once_it_has_committed() {
    let mut nodes = led_by(0);
    for command in [7, 8] {
        nodes[0].propose(command);
        settle(&mut nodes);
    }
    nodes[2].time_out();
    settle(&mut nodes);
    assert_eq!(nodes[2].read_index(), None);
    nodes[2].propose(9);
    settle(&mut nodes);
    assert_eq!(nodes[2].read_index(), Some(3));
}
