//! The scheduler: one run of a driver, in which one actor moves at a time and a [`Decider`] says which.

mod actors;
mod blocking;
mod board;
mod deadlock;
mod execution;
mod gaps;
mod interruption;
mod link;
mod offers;
mod runner;
mod teardown;
#[cfg(feature = "tokio")]
pub(crate) mod tokio;
mod turn;
mod watchdog;

use std::any::Any;
use std::cell::Cell;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

#[cfg(feature = "tokio")]
use self::tokio::inside_runtime;
pub(crate) use board::Wait;
pub(crate) use interruption::{Interruption, abandon, is_observing, must_exit, observing};
pub(crate) use link::Link;
pub(crate) use runner::{End, Run, Runner};
use specula_trace::job::{JOB_VARIABLE, Level};
pub(crate) use turn::Turn;
pub(crate) use watchdog::supervise;

/// One of the ways in which a run can go on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Choice {
    pub(crate) label: String,
    /// What taking it asks of the environment.
    pub(crate) level: Level,
    pub(crate) is_fault: bool,
}

/// Steers a run. A run is nothing but its decisions.
pub(crate) trait Decider: Any + Send {
    /// Decides who moves or, if `pick` has a name, that value. `None` ends the run. There is always a choice.
    fn decide(&mut self, pick: Option<&str>, choices: &[Choice]) -> Option<usize>;

    /// Sees each turn, the driver's set-up first, and says whether to go on.
    fn goes_on(&mut self, turn: &Turn) -> bool;
}

#[cfg(not(feature = "tokio"))]
fn inside_runtime<R>(_: &Link, work: impl FnOnce() -> R) -> R {
    work()
}

thread_local!(static WAITING: Cell<usize> = const { Cell::new(0) });
static FOREIGN_THREAD: AtomicBool = AtomicBool::new(false);

/// This process runs one driver for `cargo specula check`, and no other test.
fn serves_job() -> bool {
    static SERVES: LazyLock<bool> = LazyLock::new(|| std::env::var_os(JOB_VARIABLE).is_some());
    *SERVES
}

pub(crate) fn waiting() -> usize {
    WAITING.get()
}

/// Annotated code ran on a thread that belongs to no driver.
pub(crate) fn note_foreign_thread() {
    FOREIGN_THREAD.store(true, Ordering::Relaxed);
}

pub(crate) fn saw_foreign_thread() -> bool {
    FOREIGN_THREAD.load(Ordering::Relaxed)
}
