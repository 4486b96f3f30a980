//! What the threads of a run share, and each one's end of it.

use std::cell::Cell;
use std::sync::mpsc::{Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use specula_trace::job::{Failure, Level, Move, Place};
use specula_trace::{Event, Fields, Kind, Value};

use super::watchdog::Pulse;
use super::{Choice, Decider, abandon};
use crate::record::Site;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Status {
    Ready,
    /// It has found its lock taken. It is asked again after every turn.
    Locked,
    /// On the condition variable at this address.
    Waiting { condvar: usize, may_time_out: bool },
    /// A task whose last poll was pending and whose waker has not been called since.
    Pending,
    /// Stopped for good by a fault.
    Stopped,
    Done,
}

pub(super) struct Seat {
    pub(super) name: String,
    pub(super) status: Status,
    /// It is between two steps of one call.
    pub(super) inside_call: bool,
    /// A task that is between polls, where it can be cancelled.
    pub(super) at_await: bool,
    /// Its waker was called during its poll.
    pub(super) woken: bool,
    /// The same for every poll, since code under test asks `will_wake`.
    pub(super) waker: Option<std::task::Waker>,
    pub(super) place: Option<Place>,
}

impl Seat {
    pub(super) fn is_parked(&self) -> bool {
        matches!(self.status, Status::Waiting { .. } | Status::Pending)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    Go,
    /// Only say whether your lock is free now.
    Probe,
    TimeOut,
    Cancel,
    Unwind,
}

pub(super) struct Board {
    pub(super) seats: Vec<Seat>,
    pub(super) decider: Option<Box<dyn Decider>>,
    /// The turn under way.
    pub(super) turn: Move,
    pub(super) picked: Fields,
    /// The mover has taken its step, so it yields at the next one.
    pub(super) spent: bool,
    pub(super) level: Level,
    pub(super) panic: Option<Failure>,
    /// The turn could not be completed, so the run ends without it.
    pub(super) abandoned: bool,
    pub(super) misuse: Option<String>,
    pub(super) tearing_down: bool,
}

#[derive(Clone)]
pub(super) struct SharedBoard(pub(super) Arc<Mutex<Board>>);

impl SharedBoard {
    pub(super) fn lock(&self) -> MutexGuard<'_, Board> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// How an actor with a thread of its own takes the turn and gives it back.
pub(super) struct Baton {
    pub(super) orders: Receiver<Order>,
    pub(super) back: Sender<()>,
}

pub(crate) struct Link {
    pub(super) board: SharedBoard,
    pub(super) pulse: Pulse,
    /// On the driver's own thread this changes with the mover.
    pub(super) actor: Cell<Option<usize>>,
    /// The driver's own thread has none: what runs there cannot be suspended.
    pub(super) baton: Option<Baton>,
    calls: Cell<u32>,
    /// The last step, unless the operation that it was part of has returned.
    last_step: Cell<Option<&'static Site>>,
}

impl Link {
    pub(super) fn new(board: SharedBoard, pulse: Pulse, actor: Option<usize>, baton: Option<Baton>) -> Link {
        Link { board, pulse, actor: Cell::new(actor), baton, calls: Cell::new(0), last_step: Cell::new(None) }
    }

    pub(crate) fn actor(&self) -> Option<usize> {
        self.actor.get()
    }

    pub(crate) fn is_tearing_down(&self) -> bool {
        self.board.lock().tearing_down
    }

    pub(crate) fn enter_call(&self) {
        if self.calls.replace(self.calls.get() + 1) == 0 {
            self.last_step.set(None);
        }
    }

    pub(crate) fn leave_call(&self) {
        self.calls.set(self.calls.get().saturating_sub(1));
        if self.calls.get() == 0 {
            self.last_step.set(None);
        }
    }

    pub(super) fn seat(&self, change: impl FnOnce(&mut Seat)) {
        if let Some(actor) = self.actor.get() {
            change(&mut self.board.lock().seats[actor]);
        }
    }

    /// Gives the turn back, until the scheduler has an order for this actor.
    pub(super) fn park(&self, baton: &Baton) -> Order {
        _ = baton.back.send(());
        self.next_order(baton)
    }

    pub(super) fn next_order(&self, baton: &Baton) -> Order {
        let order = baton.orders.recv().unwrap_or(Order::Unwind);
        if order == Order::Unwind {
            abandon();
        }
        order
    }

    fn arrive_at(&self, site: &'static Site) {
        // Outside an operation, a later region of the same function is taken for the same call.
        let same_call = |last: &Site| last.kind == Kind::Step && last.function() == site.function() && last.line < site.line;
        let inside_call = self.last_step.get().is_some_and(|last| self.calls.get() > 0 || same_call(last));
        self.pulse.passed(site.file, site.line);
        self.seat(|seat| {
            seat.inside_call = inside_call;
            seat.place = Some(Place { file: site.file.to_owned(), line: site.line });
        });
    }

    /// Lets others move first, if this actor has had its step.
    pub(crate) fn await_turn(&self, site: &'static Site) {
        self.arrive_at(site);
        self.yield_if_spent();
    }

    pub(crate) fn yield_if_spent(&self) {
        let yields = {
            let board = self.board.lock();
            board.spent && !board.tearing_down
        };
        if let Some(baton) = self.baton.as_ref().filter(|_| yields) {
            self.park(baton);
        }
    }

    pub(crate) fn spend_turn(&self, site: &'static Site) {
        self.last_step.set(Some(site));
        self.spend();
    }

    pub(crate) fn spend(&self) {
        self.board.lock().spent = true;
    }

    /// Returns when `is_free`, and then nobody has moved since it was.
    pub(crate) fn await_lock(&self, site: &'static Site, is_free: &dyn Fn() -> bool) {
        self.arrive_at(site);
        self.await_free(is_free);
    }

    pub(crate) fn await_free(&self, is_free: &dyn Fn() -> bool) {
        let mut order = Order::Go;
        while !self.is_tearing_down() {
            let free = is_free();
            self.seat(|seat| seat.status = if free { Status::Ready } else { Status::Locked });
            match &self.baton {
                _ if free && order == Order::Go => return,
                Some(baton) => order = self.park(baton),
                None => return self.give_up(),
            }
        }
    }

    /// Returns when the condition variable is notified, or the scheduler lets the time run out: then `true`.
    pub(crate) fn await_notification(&self, site: &'static Site, condvar: usize, may_time_out: bool) -> bool {
        self.arrive_at(site);
        match &self.baton {
            Some(baton) if !self.is_tearing_down() => {
                self.seat(|seat| seat.status = Status::Waiting { condvar, may_time_out });
                self.park(baton) == Order::TimeOut
            }
            // A destructor waits while the run is torn down. Nobody will wake it, so its thread is left behind.
            Some(baton) if std::thread::panicking() => {
                _ = baton.back.send(());
                loop {
                    std::thread::park();
                }
            }
            _ => {
                self.give_up();
                true
            }
        }
    }

    /// The mover cannot go on and cannot be suspended.
    pub(crate) fn give_up(&self) {
        self.board.lock().abandoned = true;
        abandon();
    }

    pub(crate) fn notify(&self, condvar: usize, all: bool) {
        let waits = |seat: &Seat| matches!(seat.status, Status::Waiting { condvar: awaited, .. } if awaited == condvar);
        let (mut waiters, names): (Vec<_>, Vec<_>) = {
            let board = self.board.lock();
            board.seats.iter().enumerate().filter(|(_, seat)| waits(seat)).map(|(at, seat)| (at, seat.name.clone())).unzip()
        };
        if !all && waiters.len() > 1 {
            waiters = vec![waiters[self.decide("wake", names, false)]];
        }
        waiters.into_iter().for_each(|waiter| self.board.lock().seats[waiter].status = Status::Ready);
    }

    /// Has the decider choose among `labels`, of which there is at least one.
    pub(crate) fn decide(&self, name: &str, labels: Vec<String>, is_fault: bool) -> usize {
        let level = if is_fault { Level::Faults } else { Level::Calls };
        let choices: Vec<_> = labels.into_iter().map(|label| Choice { label, level, is_fault: false }).collect();
        let mut board = self.board.lock();
        if board.tearing_down || board.abandoned {
            return 0;
        }
        let chosen = board.decider.as_mut().and_then(|decider| decider.decide(Some(name), &choices));
        board.abandoned = chosen.is_none();
        board.level = board.level.max(level);
        let chosen = chosen.unwrap_or(0);
        board.turn.picks.push((name.to_owned(), choices[chosen].label.clone()));
        chosen
    }

    /// A value that the driver picked; it is an argument of the turn if no marked code makes an event.
    pub(crate) fn note_pick(&self, name: &str, value: Value) {
        self.board.lock().picked.push((name.to_owned(), value));
    }

    pub(crate) fn emit(&self, event: Result<Event, String>) {
        let mut board = self.board.lock();
        match event {
            _ if board.tearing_down => {}
            // Addresses differ from run to run.
            Ok(event) => board.turn.events.push(Event { actor: self.actor.get().map(|at| at as u32), object: None, ..event }),
            Err(cause) => board.misuse = Some(format!("a step could not be recorded: {cause}")),
        }
    }
}
