//! What to search for, and what was found.

use std::sync::Arc;
use std::time::Duration;

use specula_tla::Span;
use specula_tla::tree::DefId;

use crate::{Behavior, Error, ErrorKind};

#[derive(Clone, Debug, Default)]
pub struct CheckOptions {
    /// 0 for one on each core. The outcome is the same for any number.
    pub workers: usize,
    /// The most steps in a behaviour.
    pub max_depth: Option<usize>,
    pub max_states: Option<u64>,
    pub max_time: Option<Duration>,
    /// In bytes, of the whole process. On Linux the default is three quarters of what the machine has.
    pub max_memory: Option<u64>,
    /// Go on after a violation, and report each property once.
    pub keep_going: bool,
    /// With `keep_going`: report an invariant once for each action that breaks it, and explore no state that
    /// breaks one, since what follows from there is only a consequence.
    pub each_cause: bool,
    /// Overrides the cfg's `CHECK_DEADLOCK`.
    pub check_deadlock: Option<bool>,
    /// Above 0, a deadlock is no violation, and the behaviours to the first so many are handed back.
    pub collect_deadlocks: usize,
    /// Whether [`Coverage::witness`] is filled in.
    pub witnesses: bool,
    /// Sample behaviours at random instead of exploring all.
    pub simulation: Option<Simulation>,
}

#[derive(Clone, Copy, Debug)]
pub struct Simulation {
    pub behaviors: u64,
    /// The most steps in each.
    pub steps: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub distinct_states: u64,
    pub generated_states: u64,
    /// States that wait to be explored, or behaviours to be sampled.
    pub queued: u64,
    pub depth: usize,
    pub elapsed: Duration,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// In the order found.
    pub violations: Vec<Violation>,
    pub failure: Option<Failure>,
    pub stopped: Option<Stop>,
    /// With [`Stop::Memory`]: what went wrong, if it was the disk that could not hold the waiting states.
    pub disk_failure: Option<String>,
    pub cut: Cut,
    pub distinct_states: u64,
    pub generated_states: u64,
    /// The number of states on the longest of the shortest paths; in a simulation, on the longest behaviour.
    pub depth: usize,
    pub coverage: Vec<Coverage>,
    /// See [`CheckOptions::collect_deadlocks`].
    pub deadlocks: Vec<Behavior>,
    /// The explored states that have no successor.
    pub deadlocked_states: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    pub kind: ViolationKind,
    pub name: Arc<str>,
    pub span: Span,
    /// `None` for an assumption or a postcondition.
    pub behavior: Option<Behavior>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ViolationKind {
    Assumption,
    /// An `INVARIANT`, or a conjunct `[]P` of a `PROPERTY`.
    Invariant,
    Deadlock,
    /// A conjunct of a `PROPERTY` about the initial state.
    InitialProperty,
    ActionProperty,
    Temporal,
    Postcondition,
}

/// An evaluation that failed.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub error: Error,
    /// The action that was being taken.
    pub action: Option<Arc<str>>,
    /// What led there.
    pub behavior: Option<Behavior>,
}

/// Why a run ended with nothing proved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Cancelled,
    Time,
    Memory,
    /// The model called `TLCSet("exit", TRUE)`.
    Exit,
}

/// Which bounds kept states from being explored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cut {
    pub constraint: bool,
    pub depth: bool,
    pub states: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Coverage {
    pub kind: SiteKind,
    /// For a disjunct, that of the action around it.
    pub name: Arc<str>,
    pub def: Option<DefId>,
    pub span: Span,
    /// How many steps were generated through it, within the constraints or not.
    pub steps: u64,
    /// A shortest behaviour whose last step goes through it.
    pub witness: Option<Behavior>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SiteKind {
    Action,
    Disjunct,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Ok,
    Invariant,
    Deadlock,
    Property,
    Assumption,
    Incomplete,
    /// The model is at fault.
    Error,
    /// The checker is.
    Unsupported,
}

impl Verdict {
    pub fn of_error(error: &Error) -> Self {
        match error.kind() {
            ErrorKind::Model | ErrorKind::Assertion | ErrorKind::Limit => Self::Error,
            ErrorKind::Unsupported => Self::Unsupported,
            ErrorKind::Interrupted => Self::Incomplete,
        }
    }
}

impl Outcome {
    /// The first violation decides. Bounds on depth and states are part of the claim, and pass.
    pub fn verdict(&self) -> Verdict {
        match (self.violations.first().map(|violation| violation.kind), &self.failure) {
            (Some(ViolationKind::Assumption | ViolationKind::Postcondition), _) => Verdict::Assumption,
            (Some(ViolationKind::Invariant), _) => Verdict::Invariant,
            (Some(ViolationKind::Deadlock), _) => Verdict::Deadlock,
            (Some(_), _) => Verdict::Property,
            (None, Some(failure)) => Verdict::of_error(&failure.error),
            (None, None) if self.stopped.is_some() => Verdict::Incomplete,
            (None, None) => Verdict::Ok,
        }
    }

    /// An estimate of the chance that two different things shared a 64-bit hash, and so a state was missed.
    /// Each state meets all others, and each step meets the entries of a few caches.
    pub fn collision_chance(&self) -> f64 {
        let (distinct, generated) = (self.distinct_states as f64, self.generated_states as f64);
        let cached = generated.min(crate::cache::MAX_TRUTHS as f64);
        (distinct * distinct / 2.0 + 4.0 * generated * cached) / 2f64.powi(64)
    }
}
