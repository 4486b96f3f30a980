//! Watches the clock, the memory and the caller's flag, so that even one long evaluation can be stopped.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};

use super::{CheckOptions, Stop};

pub(super) const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Ending as incomplete, with what is known, beats being killed for lack of memory.
static DEFAULT_MEMORY: LazyLock<Option<u64>> = LazyLock::new(|| {
    let first_number = |path| {
        std::fs::read_to_string(path).ok()?.split_whitespace().find_map(|word| word.parse::<u64>().ok())
    };
    let physical = first_number("/proc/meminfo").map(|kibibytes| kibibytes * 1024);
    physical.into_iter().chain(first_number("/sys/fs/cgroup/memory.max")).min().map(|bytes| bytes / 4 * 3)
});

pub(super) struct Watch<'a> {
    options: &'a CheckOptions,
    cancel: &'a AtomicBool,
    pub started: Instant,
    /// What the evaluators look at.
    pub interrupt: Arc<AtomicBool>,
    reason: OnceLock<Stop>,
}

impl<'a> Watch<'a> {
    pub(super) fn new(options: &'a CheckOptions, cancel: &'a AtomicBool) -> Self {
        Self { options, cancel, started: Instant::now(), interrupt: Arc::default(), reason: OnceLock::new() }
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

    pub(super) fn max_memory(&self) -> Option<u64> {
        self.options.max_memory.or_else(|| *DEFAULT_MEMORY)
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
        } else if self.max_memory().is_some_and(exceeds) {
            Stop::Memory
        } else {
            return;
        };
        self.reason.get_or_init(|| reason);
        self.interrupt.store(true, Relaxed);
    }
}
