//! Hands numbered jobs to any number of workers, with the result that one worker would get.
//!
//! A job may end the work. Whatever the schedule, every job up to the first that does so is run exactly once.
//! `.ci/run` has `cargo specula check` explore that, with the driver in `tests/drivers.rs`.
//!
//! ```
//! let queue = specula_queue::Queue::new(5);
//! while let Some(job) = queue.claim() {
//!     if job == 2 {
//!         queue.stop_after(job);
//!     }
//! }
//! assert_eq!(queue.end(), 3);
//! ```

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

#[specula::state]
pub struct Queue {
    next: AtomicUsize,
    end: AtomicUsize,
}

impl Queue {
    pub fn new(jobs: usize) -> Queue {
        Queue { next: AtomicUsize::new(0), end: AtomicUsize::new(jobs) }
    }

    /// Each worker gets its jobs in increasing order.
    #[specula::operation]
    pub fn claim(&self) -> Option<usize> {
        let job = self.next.fetch_add(1, SeqCst);
        (job < self.end.load(SeqCst)).then_some(job)
    }

    /// Later jobs may be under way already. Their results do not count.
    #[specula::action]
    pub fn stop_after(&self, job: usize) {
        self.end.fetch_min(job + 1, SeqCst);
    }

    /// Once no worker is at work: whether any job is left.
    pub fn has_jobs(&self) -> bool {
        self.next.load(SeqCst) < self.end()
    }

    /// Once no worker is at work: the results of the jobs below this count.
    pub fn end(&self) -> usize {
        self.end.load(SeqCst)
    }
}
