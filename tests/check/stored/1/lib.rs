//! Lockers for rent. Clearing out those of late renters forgets their keys.
//!
//! These annotations are all that there is: no driver, no TLA+, no configuration.

use std::collections::BTreeMap;

#[specula::state]
#[derive(Default)]
pub struct Lockers {
    keys_out: u8,
    renters: BTreeMap<u8, bool>,
}

impl Lockers {
    #[specula::action(locker in 0..2)]
    pub fn rent(&mut self, locker: u8) -> bool {
        if self.renters.contains_key(&locker) {
            return false;
        }
        self.renters.insert(locker, false);
        self.keys_out += 1;
        true
    }

    #[specula::action(locker in 0..2)]
    pub fn remind(&mut self, locker: u8) {
        self.renters.entry(locker).and_modify(|is_late| *is_late = true);
    }

    #[specula::action]
    pub fn clear_out(&mut self) {
        self.renters.retain(|_, is_late| !*is_late);
    }

    #[specula::invariant]
    fn a_key_for_each_renter(&self) -> bool {
        usize::from(self.keys_out) == self.renters.len()
    }
}
