//! A lock table with shared and exclusive holders, and a search for cycles among waiters.

use std::collections::{BTreeMap, BTreeSet};

type Txn = u8;

#[derive(Clone, Debug, PartialEq)]
pub enum Held {
    Shared(BTreeSet<Txn>),
    Exclusive(Txn),
}

#[specula::state]
#[derive(Clone, Debug, Default)]
pub struct Locks {
    table: BTreeMap<&'static str, Held>,
    waits_for: BTreeMap<Txn, Txn>,
}

impl Locks {
    fn reaches(&self, from: Txn, goal: Txn) -> bool {
        std::iter::successors(Some(from), |txn| self.waits_for.get(txn).copied())
            .take(4)
            .any(|txn| txn == goal)
    }

    #[specula::action(txn in 0..2, key in ["a", "b"])]
    pub fn lock(&mut self, txn: Txn, key: &'static str, write: bool) -> Result<(), Txn> {
        let fresh = || if write { Held::Exclusive(txn) } else { Held::Shared([txn].into()) };
        let blocker = match self.table.entry(key).or_insert_with(fresh) {
            Held::Shared(readers) if !write => {
                readers.insert(txn);
                None
            }
            Held::Shared(readers) => readers.iter().copied().find(|reader| *reader != txn),
            &mut Held::Exclusive(owner) => (owner != txn).then_some(owner),
        };
        let Some(blocker) = blocker else { return Ok(()) };
        if !self.reaches(blocker, txn) {
            self.waits_for.insert(txn, blocker);
        }
        Err(blocker)
    }

    #[specula::action(txn in 0..2)]
    pub fn commit(&mut self, txn: Txn) {
        self.table.retain(|_, held| match held {
            Held::Exclusive(owner) => *owner != txn,
            Held::Shared(readers) => {
                readers.remove(&txn);
                !readers.is_empty()
            }
        });
        self.waits_for.retain(|&waiter, &mut holder| ![waiter, holder].contains(&txn));
    }

    #[specula::invariant]
    fn no_cycle(&self) -> bool {
        self.waits_for.iter().all(|(&waiter, &holder)| !self.reaches(holder, waiter))
    }
}
