//! Raft: leader election, a replicated log, and the index that a linearizable read must wait for.
//!
//! It has a bug. A new leader may not know how much its predecessor committed, so it must serve no read until
//! it has committed an entry of its own. `read_index` makes one exception too many.

use std::collections::{BTreeMap, BTreeSet};

pub const NODES: u8 = 3;
const QUORUM: usize = 2;

#[specula::state]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Follower,
    Candidate,
    Leader,
}

#[specula::state]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub term: u8,
    pub command: u8,
}

#[specula::state]
#[derive(Clone, Debug)]
pub enum Body {
    RequestVote {
        last_term: u8,
        length: usize,
    },
    Vote,
    /// The leader's whole log, which spares us the search for the point where two logs part.
    Append {
        entries: Vec<Entry>,
        commit: usize,
    },
    Appended {
        length: usize,
    },
}

#[specula::state]
#[derive(Clone, Debug)]
pub struct Message {
    pub from: u8,
    pub to: u8,
    pub term: u8,
    pub body: Body,
}

#[specula::state(id = self.me)]
pub struct Node {
    me: u8,
    // On disk.
    term: u8,
    voted_for: Option<u8>,
    log: Vec<Entry>,
    // In memory only.
    role: Role,
    /// How many entries are known to be committed.
    commit: usize,
    /// A candidate's voters.
    votes: BTreeSet<u8>,
    /// How many of a leader's entries each follower has confirmed.
    matched: BTreeMap<u8, usize>,
    #[specula(skip)]
    outbox: Vec<Message>,
}

impl Node {
    pub fn new(me: u8) -> Node {
        Node {
            me,
            term: 0,
            voted_for: None,
            log: Vec::new(),
            role: Role::Follower,
            commit: 0,
            votes: BTreeSet::new(),
            matched: BTreeMap::new(),
            outbox: Vec::new(),
        }
    }

    /// The node as it comes up after a crash.
    pub fn recover(self) -> Node {
        Node { term: self.term, voted_for: self.voted_for, log: self.log, ..Node::new(self.me) }
    }

    pub fn is_leader(&self) -> bool {
        self.role == Role::Leader
    }

    pub fn committed(&self) -> &[Entry] {
        &self.log[..self.commit]
    }

    pub fn take_messages(&mut self) -> Vec<Message> {
        std::mem::take(&mut self.outbox)
    }

    /// How many entries a read must see, or `None` if this node may serve no read now. The caller then confirms
    /// that no later term has begun, by a lease or a round of heartbeats.
    pub fn read_index(&self) -> Option<usize> {
        let is_fresh_cluster = self.commit == 0;
        if self.is_leader() && (is_fresh_cluster || self.term_at(self.commit) == self.term) {
            Some(self.commit)
        } else {
            None
        }
    }

    /// The election timer has run out.
    #[specula::action]
    pub fn time_out(&mut self) {
        if self.is_leader() {
            return;
        }
        self.enter_term(self.term + 1);
        self.role = Role::Candidate;
        self.voted_for = Some(self.me);
        self.votes.insert(self.me);
        let length = self.log.len();
        self.broadcast(Body::RequestVote { last_term: self.term_at(length), length });
    }

    /// Whether this node is the leader, and so has taken the command.
    #[specula::action]
    pub fn propose(&mut self, command: u8) -> bool {
        if !self.is_leader() {
            return false;
        }
        self.log.push(Entry { term: self.term, command });
        self.broadcast(Body::Append { entries: self.log.clone(), commit: self.commit });
        true
    }

    #[specula::action]
    pub fn receive(&mut self, message: Message) {
        if message.term < self.term {
            return;
        }
        if message.term > self.term {
            self.enter_term(message.term);
        }
        match message.body {
            Body::RequestVote { last_term, length } => self.consider(message.from, last_term, length),
            Body::Vote if self.role == Role::Candidate => self.count_vote(message.from),
            Body::Append { entries, commit } => self.append(message.from, entries, commit),
            Body::Appended { length } if self.is_leader() => self.count_copy(message.from, length),
            _ => {}
        }
    }

    fn enter_term(&mut self, term: u8) {
        self.term = term;
        self.voted_for = None;
        self.role = Role::Follower;
        self.votes.clear();
        self.matched.clear();
    }

    fn consider(&mut self, candidate: u8, last_term: u8, length: usize) {
        let own_term = self.term_at(self.log.len());
        let is_current = last_term > own_term || (last_term == own_term && length >= self.log.len());
        if is_current && self.voted_for.is_none() {
            self.voted_for = Some(candidate);
            self.send(candidate, Body::Vote);
        }
    }

    fn count_vote(&mut self, voter: u8) {
        self.votes.insert(voter);
        if self.votes.len() >= QUORUM {
            self.role = Role::Leader;
            self.votes.clear();
        }
    }

    fn append(&mut self, leader: u8, entries: Vec<Entry>, commit: usize) {
        self.role = Role::Follower;
        self.votes.clear();
        let length = entries.len();
        // An older message that arrives late must not shorten the log.
        if !self.log.starts_with(&entries) {
            self.log = entries;
        }
        self.commit = self.commit.max(commit);
        self.send(leader, Body::Appended { length });
    }

    fn count_copy(&mut self, follower: u8, length: usize) {
        if length <= self.commit {
            return;
        }
        let known = self.matched.get(&follower).copied().unwrap_or(0);
        self.matched.insert(follower, known.max(length));
        let copies = 1 + self.matched.values().filter(|confirmed| **confirmed >= length).count();
        if copies >= QUORUM && self.term_at(length) == self.term {
            self.commit = length;
        }
    }

    /// The term of the last of the first `length` entries.
    fn term_at(&self, length: usize) -> u8 {
        if length == 0 {
            0
        } else {
            self.log[length - 1].term
        }
    }

    fn broadcast(&mut self, body: Body) {
        for peer in 0..NODES {
            if peer != self.me {
                self.send(peer, body.clone());
            }
        }
    }

    fn send(&mut self, to: u8, body: Body) {
        self.outbox.push(Message { from: self.me, to, term: self.term, body });
    }

    #[specula::invariant]
    fn one_leader_per_term(nodes: &[&Self]) -> bool {
        let rivals = |a: &Node, b: &Node| a.me != b.me && a.is_leader() && b.is_leader() && a.term == b.term;
        !nodes.iter().any(|a| nodes.iter().any(|b| rivals(a, b)))
    }

    /// A read sees all that was committed up to its leader's term.
    #[specula::invariant]
    fn no_stale_read(nodes: &[&Self]) -> bool {
        nodes.iter().all(|leader| match leader.read_index() {
            Some(index) => nodes.iter().all(|node| node.term > leader.term || node.commit <= index),
            None => true,
        })
    }
}
