//! Watches the clock, the memory and the caller's flag, so that even one long evaluation can be stopped.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::{CheckOptions, Stop};

pub(super) const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

pub(super) struct Watch<'a> {
    options: &'a CheckOptions,
    cancel: &'a AtomicBool,
    pub started: Instant,
    /// What the evaluators look at.
    pub interrupt: AtomicBool,
    reason: OnceLock<Stop>,
}

impl<'a> Watch<'a> {
    pub(super) fn new(options: &'a CheckOptions, cancel: &'a AtomicBool) -> Self {
        Self {
            options,
            cancel,
            started: Instant::now(),
            interrupt: AtomicBool::new(false),
            reason: OnceLock::new(),
        }
    }

    pub(super) fn during(&self, work: impl FnOnce()) {
        self.poll();
        std::thread::scope(|scope| {
            let (_working, finished) = mpsc::channel::<()>();
            scope.spawn(move || {
                while finished.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    self.poll();
                }
            });
            work();
        });
    }

    pub(super) fn reason(&self) -> Option<Stop> {
        self.reason.get().copied().or_else(|| self.cancel.load(Relaxed).then_some(Stop::Cancelled))
    }

    fn poll(&self) {
        let exceeds =
            |limit| memory_stats::memory_stats().is_some_and(|usage| usage.physical_mem as u64 > limit);
        let reason = if self.cancel.load(Relaxed) {
            Stop::Cancelled
        } else if self.options.max_time.is_some_and(|limit| self.started.elapsed() >= limit) {
            Stop::Time
        } else if self.options.max_memory.is_some_and(exceeds) {
            Stop::Memory
        } else {
            return;
        };
        self.reason.get_or_init(|| reason);
        self.interrupt.store(true, Relaxed);
    }
}
