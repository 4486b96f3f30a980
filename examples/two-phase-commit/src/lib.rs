//! Two-phase commit. Node 0 asks the others to prepare, and commits once all of them have.

use std::collections::BTreeSet;

pub const COORDINATOR: u8 = 0;
pub const NODES: u8 = 3;

#[specula::state]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Working,
    Prepared,
    Committed,
    Aborted,
}

#[specula::state]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Prepare,
    Yes,
    No,
    Commit,
    Abort,
}

#[specula::state]
#[derive(Clone, Copy, Debug)]
pub struct Message {
    pub from: u8,
    pub to: u8,
    pub kind: Kind,
}

#[specula::state(id = self.me)]
pub struct Node {
    me: u8,
    /// On disk.
    phase: Phase,
    /// The participants that have said yes; in memory only.
    votes: BTreeSet<u8>,
    #[specula(skip)]
    outbox: Vec<Message>,
}

impl Node {
    pub fn new(me: u8) -> Node {
        Node { me, phase: Phase::Working, votes: BTreeSet::new(), outbox: Vec::new() }
    }

    /// The node as it comes up after a crash.
    pub fn recover(self) -> Node {
        Node { phase: self.phase, ..Node::new(self.me) }
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    pub fn take_messages(&mut self) -> Vec<Message> {
        std::mem::take(&mut self.outbox)
    }

    #[specula::action]
    pub fn begin(&mut self) {
        if self.me == COORDINATOR && self.phase == Phase::Working {
            self.phase = Phase::Prepared;
            self.broadcast(Kind::Prepare);
        }
    }

    /// The coordinator may give up until it has committed; a participant, until it has said yes.
    #[specula::action]
    pub fn give_up(&mut self) {
        if self.me == COORDINATOR && self.phase == Phase::Prepared {
            self.decide(Phase::Aborted, Kind::Abort);
        } else if self.me != COORDINATOR && self.phase == Phase::Working {
            self.phase = Phase::Aborted;
        }
    }

    #[specula::action]
    pub fn receive(&mut self, message: Message) {
        match (message.kind, self.phase) {
            (Kind::Prepare, Phase::Working) => {
                self.phase = Phase::Prepared;
                self.send(message.from, Kind::Yes);
            }
            (Kind::Prepare, Phase::Aborted) => self.send(message.from, Kind::No),
            (Kind::Yes, Phase::Prepared) => {
                self.votes.insert(message.from);
                if self.votes.len() == usize::from(NODES - 1) {
                    self.decide(Phase::Committed, Kind::Commit);
                }
            }
            (Kind::No, Phase::Prepared) => self.decide(Phase::Aborted, Kind::Abort),
            (Kind::Commit, _) => self.phase = Phase::Committed,
            (Kind::Abort, _) => self.phase = Phase::Aborted,
            _ => {}
        }
    }

    fn decide(&mut self, phase: Phase, announcement: Kind) {
        self.phase = phase;
        self.broadcast(announcement);
    }

    fn broadcast(&mut self, kind: Kind) {
        for participant in 1..NODES {
            self.send(participant, kind);
        }
    }

    fn send(&mut self, to: u8, kind: Kind) {
        self.outbox.push(Message { from: self.me, to, kind });
    }

    #[specula::invariant]
    fn nodes_agree(nodes: &[&Self]) -> bool {
        let any = |phase| nodes.iter().any(|node| node.phase == phase);
        !(any(Phase::Committed) && any(Phase::Aborted))
    }
}
