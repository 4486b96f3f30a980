use raft::{Node, NODES};

#[specula::driver]
fn three_nodes(d: &mut specula::Driver) {
    let mut cluster = d.cluster(0..NODES, Node::new);
    cluster.call_if("time_out", |node| !node.is_leader(), |node| node.time_out()).at_most(2);
    cluster.call_if("propose", |node| node.is_leader(), |node| _ = node.propose(7)).at_most(1);
    cluster.network(|node| node.take_messages(), |message| message.to, |node, message| node.receive(message));
    cluster.crashes(1, Node::recover);
}
