//! A TLA+ model checker. It knows no Rust and prints nothing.
//!
//! Build a [`Model`] from a loaded specification, then [`check`] it or step through it.

mod behavior;
mod compile;
pub mod debug;
mod error;
mod liveness;
pub mod matching;
mod model;
mod modules;
pub mod native;
mod run;
pub mod scenario;
mod search;
pub mod strength;
pub mod value;

pub use behavior::{Behavior, Cycle, Label, State, Step};
pub use error::{Error, ErrorKind, Result};
pub use model::{Action, At, Blocked, Branch, BranchEnd, Model, ModelOptions};
pub use native::Host;
pub use search::{
    CheckOptions, Coverage, Cut, Failure, Outcome, Progress, Simulation, SiteKind, Stop, Verdict, Violation,
    ViolationKind, check,
};
pub use value::{Value, View};

use error::Located;

/// Runs `work` on a fresh stack segment if the current one is nearly used up.
#[inline(always)]
fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(512 << 10, 16 << 20, work)
}
