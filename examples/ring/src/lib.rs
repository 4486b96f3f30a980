//! A lock-free ring with one producer and many consumers, as the run queue of a work-stealing scheduler is.
//!
//! It has a bug. `pop` reads its slot after it has moved `head`, when the producer may already have reused it.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};

use specula::step;

pub const CAPACITY: usize = 2;

#[specula::state]
#[derive(Default)]
pub struct Ring {
    /// How many items have left.
    head: AtomicUsize,
    /// How many items have entered.
    tail: AtomicUsize,
    slots: [AtomicU32; CAPACITY],
}

impl Ring {
    /// Whether there was room. Only one thread at a time may push.
    #[specula::operation]
    pub fn push(&self, item: u32) -> bool {
        let tail = step!(BeginPush, self.tail.load(Relaxed));
        if !step!(FindRoom, tail - self.head.load(Acquire) < CAPACITY) {
            return false;
        }
        step!(WriteSlot, self.slots[tail % CAPACITY].store(item, Relaxed));
        step!(Publish, self.tail.store(tail + 1, Release));
        true
    }

    /// The oldest item, if there is one.
    #[specula::operation]
    pub fn pop(&self) -> Option<u32> {
        loop {
            let head = step!(BeginPop, self.head.load(Acquire));
            if !step!(FindItem, head < self.tail.load(Acquire)) {
                return None;
            }
            if step!(Claim, self.head.compare_exchange(head, head + 1, AcqRel, Relaxed).is_ok()) {
                return Some(step!(ReadSlot, self.slots[head % CAPACITY].load(Relaxed)));
            }
        }
    }
}
