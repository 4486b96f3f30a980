//! A blocking queue of fixed capacity that can be closed.
//!
//! `closed` is not under the mutex. If the queue is closed after a consumer has read the flag and before it
//! sleeps, the notification finds nobody, and that consumer sleeps for ever.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Condvar, Mutex};

use specula::step;

#[specula::state]
pub struct Queue {
    capacity: usize,
    items: Mutex<VecDeque<u8>>,
    closed: AtomicBool,
    not_empty: Condvar,
    not_full: Condvar,
}

impl Queue {
    pub fn new(capacity: usize) -> Queue {
        let (items, closed) = Default::default();
        Queue { capacity, items, closed, not_empty: Condvar::new(), not_full: Condvar::new() }
    }

    /// Waits for room.
    #[specula::operation]
    pub fn push(&self, item: u8) {
        let mut items = self.items.lock().unwrap();
        while items.len() == self.capacity {
            items = step!(WaitForRoom, self.not_full.wait(items).unwrap());
        }
        items.push_back(item);
        self.not_empty.notify_one();
    }

    /// Waits for an item. `None` once the queue is closed and empty.
    #[specula::operation]
    pub fn pop(&self) -> Option<u8> {
        let mut items = self.items.lock().unwrap();
        while items.is_empty() {
            if step!(IsClosed, self.closed.load(SeqCst)) {
                return None;
            }
            items = step!(WaitForItem, self.not_empty.wait(items).unwrap());
        }
        self.not_full.notify_one();
        items.pop_front()
    }

    #[specula::action]
    pub fn close(&self) {
        self.closed.store(true, SeqCst);
        self.not_empty.notify_all();
    }

    #[specula::invariant(at = quiescence)]
    fn nobody_waits_once_closed(&self) -> bool {
        !self.closed.load(SeqCst) || specula::waiting() == 0
    }
}
