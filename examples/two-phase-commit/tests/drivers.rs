use two_phase_commit::{Node, NODES};

#[specula::driver]
fn three_nodes(d: &mut specula::Driver) {
    let mut cluster = d.cluster(0..NODES, Node::new);
    cluster.call("begin", |node| node.begin());
    cluster.call("give_up", |node| node.give_up());
    cluster
        .network(|node| node.take_messages(), |message| message.to, |node, message| node.receive(message))
        .losses(1);
    cluster.crashes(1, Node::recover);
}
