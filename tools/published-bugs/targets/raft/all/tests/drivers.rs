extern crate raft;
extern crate specula;

use std::collections::{BTreeMap, BTreeSet};

use raft::eraftpb::{Message, MessageType};
use raft::storage::MemStorage;
use raft::{Config, Raft, StateRole};

const IDS: [u64; 3] = [1, 2, 3];

type Node = Raft<MemStorage>;

fn start(id: u64) -> Node {
    let config = Config {
        id,
        peers: IDS.to_vec(),
        pre_vote: true,
        election_tick: 10,
        heartbeat_tick: 1,
        max_inflight_msgs: 256,
        ..Config::default()
    };
    Raft::new(&config, MemStorage::new())
}

/// The model is of elections, so the network loses all replication.
fn sent(node: &mut Node) -> Vec<Message> {
    node.msgs.drain(..).filter(|message| message.get_msg_type() != MessageType::MsgAppend).collect()
}

#[specula::driver]
fn three_nodes(d: &mut specula::Driver) {
    // By node: who has answered a request for a pre-vote since its timer last ran out.
    let answered =
        d.ghost("answered", IDS.iter().map(|&id| (id, BTreeSet::new())).collect::<BTreeMap<_, _>>());
    let time_out = move |node: &mut Node| {
        while !node.tick() {}
        answered.update(|all| all.insert(node.id, BTreeSet::new()));
    };
    let receive = move |node: &mut Node, message: Message| {
        if message.get_msg_type() == MessageType::MsgRequestPreVoteResponse {
            answered.update(|all| all.entry(node.id).or_default().insert(message.get_from()));
        }
        node.step(message).unwrap();
    };

    let mut cluster = d.cluster(IDS.to_vec(), start);
    cluster.call_if("time_out", |node| node.state != StateRole::Leader, time_out).at_most(3);
    cluster.network(sent, Message::get_to, receive);

    let nodes = cluster.nodes();
    d.invariant("a_pre_vote_counts_only_its_own_answers", move || {
        nodes.iter().map(|node| node.get()).filter(|node| node.state == StateRole::PreCandidate).all(|node| {
            node.votes.keys().all(|voter| *voter == node.id || answered.get()[&node.id].contains(voter))
        })
    });
}
