//! A TLA+ model checker. It knows no Rust and prints nothing.
//!
//! Build a [`Model`] from a loaded specification, then [`check`] it or step through it.

mod behavior;
mod cache;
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
mod stack;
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
use stack::with_stack;
