//! Bids and asks by price, matched in a loop.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound::{Excluded, Unbounded};

#[specula::state]
#[derive(Clone, Debug, Default)]
pub struct Book {
    asks: BTreeMap<u32, VecDeque<u32>>,
}

impl Book {
    #[specula::action(price in 1..=2, size in 1..=2)]
    pub fn sell(&mut self, price: u32, size: u32) {
        if self.asks.values().map(VecDeque::len).sum::<usize>() < 3 {
            self.asks.entry(price).or_insert_with(VecDeque::new).push_back(size);
        }
    }

    #[specula::action(limit in 1..=2, wanted in [1, 3])]
    pub fn buy(&mut self, limit: u32, mut wanted: u32) -> u32 {
        let mut paid = 0;
        while wanted > 0 {
            let Some(mut level) = self.asks.first_entry().filter(|level| *level.key() <= limit) else {
                break;
            };
            let price = *level.key();
            let front = level.get_mut().front_mut().expect("no level is empty");
            let taken = wanted.min(*front);
            *front -= taken;
            wanted -= taken;
            paid += taken * price;
            if *front == 0 {
                level.get_mut().pop_front();
            }
            if level.get().is_empty() {
                level.remove();
            }
        }
        paid
    }

    #[specula::action(price in 0..2)]
    pub fn next_above(&self, price: u32) -> Option<u32> {
        self.asks.range((Excluded(price), Unbounded)).map(|(&price, _)| price).next()
    }

    #[specula::invariant]
    fn nothing_is_empty(&self) -> bool {
        self.asks.values().all(|level| !level.is_empty() && !level.contains(&0))
    }
}
