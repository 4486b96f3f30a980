//! What the threads of a run share.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Waker;

use specula_trace::Fields;
use specula_trace::job::{Failure, Level, Move, Place};

use super::Decider;
use super::gaps::Gaps;
use crate::driver::{Actor, Allowances};
use crate::record::Site;

/// What a thread waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wait {
    /// The condition variable at this address.
    Condvar(usize),
    /// A message of this type. The two ends of a channel have nothing else in common that we can see.
    Message(&'static str),
    /// Room for a message of this type.
    Room(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Status {
    Ready,
    /// It has found its lock taken. It is asked again after every turn.
    Locked,
    Waiting {
        on: Wait,
        may_time_out: bool,
    },
    /// A task whose last poll was pending and whose waker has not been called since.
    Pending,
    /// Stopped for good by a fault.
    Stopped,
    Done,
}

pub(super) struct Seat {
    pub(super) actor: Actor,
    pub(super) status: Status,
    /// It found its lock taken and has not moved since, so the lock may be taken again.
    pub(super) met_lock: bool,
    /// How many operations it is inside.
    pub(super) calls: u32,
    /// Its last step, unless the operation that this was part of has returned.
    pub(super) last_step: Option<&'static Site>,
    /// It is between two steps of one call.
    pub(super) inside_call: bool,
    /// A task that is between polls, where it can be cancelled.
    pub(super) at_await: bool,
    /// Its waker was called during its poll.
    pub(super) woken: bool,
    /// The same for every poll, since code under test asks `will_wake`.
    pub(super) waker: Option<Waker>,
    pub(super) place: Option<Place>,
    /// The run is over, and it unwinds at the latest after so many synchronisation points.
    pub(super) points_left: Option<u32>,
}

impl Seat {
    pub(super) fn new(actor: Actor) -> Seat {
        Seat {
            actor,
            status: Status::Ready,
            met_lock: false,
            calls: 0,
            last_step: None,
            inside_call: false,
            at_await: false,
            woken: false,
            waker: None,
            place: None,
            points_left: None,
        }
    }

    pub(super) fn is_parked(&self) -> bool {
        matches!(self.status, Status::Waiting { .. } | Status::Pending)
    }

    pub(super) fn waits_for(&self) -> Option<Wait> {
        if let Status::Waiting { on, .. } = self.status { Some(on) } else { None }
    }

    pub(super) fn is_inside_operation(&self) -> bool {
        self.calls > 0 && self.last_step.is_some()
    }

    pub(super) fn wake(&mut self) {
        self.woken = true;
        if self.status == Status::Pending {
            self.status = Status::Ready;
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    Go,
    /// Only say whether your lock or channel is free now.
    Probe,
    TimeOut,
    Cancel,
    Unwind,
}

pub(super) struct Board {
    /// The driver's actors, then any that the run added.
    pub(super) seats: Vec<Seat>,
    pub(super) decider: Option<Box<dyn Decider>>,
    /// The turn under way.
    pub(super) turn: Move,
    pub(super) picked: Fields,
    /// The mover has taken its step, so it yields at the next one.
    pub(super) spent: bool,
    /// The step under way began although the turn was spent.
    pub(super) owes_turn: bool,
    pub(super) level: Level,
    /// The faults that are left.
    pub(super) allowances: Allowances,
    /// How often a task's waker has been called.
    pub(super) wakes: u64,
    /// The addresses of the locks that the run has taken.
    pub(super) locks: HashSet<usize>,
    pub(super) gaps: Gaps,
    /// A panic, or a deadlock of the driver's own thread. The run cannot go on after it.
    pub(super) fatal: Option<Failure>,
    /// The turn could not be completed, so the run ends without it.
    pub(super) abandoned: bool,
    pub(super) misuse: Option<String>,
    pub(super) tearing_down: bool,
    #[cfg(feature = "tokio")]
    pub(super) tokio: super::tokio::Shared,
}

impl Board {
    pub(super) fn start_turn(&mut self, mover: &str) -> Move {
        let next = Move { mover: mover.to_owned(), picks: Vec::new(), events: Vec::new() };
        (self.spent, self.owes_turn) = (false, false);
        self.picked.clear();
        std::mem::replace(&mut self.turn, next)
    }
}

#[derive(Clone)]
pub(super) struct SharedBoard(pub(super) Arc<Mutex<Board>>);

impl SharedBoard {
    pub(super) fn new(decider: Box<dyn Decider>) -> SharedBoard {
        SharedBoard(Arc::new(Mutex::new(Board {
            seats: Vec::new(),
            decider: Some(decider),
            turn: Move { mover: String::new(), picks: Vec::new(), events: Vec::new() },
            picked: Vec::new(),
            spent: false,
            owes_turn: false,
            level: Level::Calls,
            allowances: Allowances::default(),
            wakes: 0,
            locks: HashSet::new(),
            gaps: Gaps::default(),
            fatal: None,
            abandoned: false,
            misuse: None,
            tearing_down: false,
            #[cfg(feature = "tokio")]
            tokio: Default::default(),
        })))
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Board> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
