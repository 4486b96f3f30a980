//! Votes counted in a map, with ties broken by name.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

#[specula::state]
#[derive(Clone, Debug, Default)]
pub struct Election {
    votes: HashMap<u8, char>,
    winner: Option<char>,
}

impl Election {
    fn tally(&self) -> BTreeMap<char, usize> {
        self.votes.values().fold(BTreeMap::new(), |mut tally, &choice| {
            *tally.entry(choice).or_insert(0) += 1;
            tally
        })
    }

    #[specula::action(voter in 0..3, choice in 'a'..='b')]
    pub fn vote(&mut self, voter: u8, choice: char) -> bool {
        self.winner.is_none() && self.votes.insert(voter, choice).is_none()
    }

    #[specula::action]
    pub fn close(&mut self) {
        self.winner =
            self.tally().into_iter().max_by_key(|&(name, n)| (n, Reverse(name))).map(|(name, _)| name);
    }

    #[specula::invariant]
    fn winner_has_half(&self) -> bool {
        self.winner.iter().all(|winner| 2 * self.tally()[winner] >= self.votes.len())
    }
}
