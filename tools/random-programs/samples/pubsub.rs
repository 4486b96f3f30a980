//! The order of a hash table matters here.

use std::collections::{HashMap, HashSet, VecDeque};

#[specula::state]
#[derive(Clone, Debug, Default)]
pub struct Broker {
    subscribers: HashSet<u8>,
    pending: Vec<bool>,
    outbox: VecDeque<(u8, bool)>,
    seen: HashMap<u8, bool>,
}

impl Broker {
    #[specula::action(who in 0..2)]
    pub fn subscribe(&mut self, who: u8) {
        self.subscribers.insert(who);
    }

    #[specula::action]
    pub fn publish(&mut self, news: bool) {
        if self.pending.len() < 2 {
            self.pending.push(news);
        }
    }

    #[specula::action]
    pub fn flush(&mut self) {
        if !self.outbox.is_empty() {
            return;
        }
        for news in self.pending.drain(..) {
            for &who in &self.subscribers {
                self.outbox.push_back((who, news));
            }
        }
    }

    #[specula::action]
    pub fn deliver(&mut self) {
        self.seen.extend(self.outbox.pop_front());
    }

    #[specula::invariant]
    fn only_subscribers_hear(&self) -> bool {
        self.seen.keys().all(|who| self.subscribers.contains(who))
    }
}
