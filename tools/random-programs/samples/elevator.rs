//! A lift whose next stop comes from a boxed iterator and a heap.

use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeSet, BinaryHeap};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(i8)]
pub enum Heading {
    Down = -1,
    #[default]
    Still,
    Up,
}

impl From<Ordering> for Heading {
    fn from(order: Ordering) -> Self {
        [Heading::Down, Heading::Still, Heading::Up][(order as i8 + 1) as usize]
    }
}

#[specula::state]
#[derive(Clone, Debug, Default)]
pub struct Lift {
    floor: u8,
    heading: Heading,
    calls: BTreeSet<u8>,
}

impl Lift {
    #[specula::action(floor in 0..4)]
    pub fn call(&mut self, floor: u8) {
        self.calls.insert(floor);
    }

    #[specula::action]
    pub fn step(&mut self) {
        let here = self.floor;
        let ahead: Box<dyn Iterator<Item = &u8>> = match self.heading {
            Heading::Down => Box::new(self.calls.range(..=here)),
            _ => Box::new(self.calls.iter()),
        };
        let distance: fn(u8, u8) -> u8 = u8::abs_diff;
        let mut nearest: BinaryHeap<_> = ahead.map(|&call| Reverse((distance(call, here), call))).collect();
        self.heading = nearest.pop().map_or(Heading::Still, |Reverse((_, call))| call.cmp(&here).into());
        self.floor = here.wrapping_add_signed(self.heading as i8);
        self.calls.remove(&self.floor);
    }

    #[specula::invariant]
    fn stays_in_the_shaft(&self) -> bool {
        self.floor < 4
    }
}
