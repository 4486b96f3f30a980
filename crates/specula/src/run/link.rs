//! One thread's end of a run: how the code under test takes turns, asks for decisions and hands in events.

use std::cell::Cell;
use std::sync::mpsc::{Receiver, Sender};

use specula_trace::job::{Level, Place};
use specula_trace::{Branch, Event, Kind, Value};

use super::board::{Order, Seat, SharedBoard};
use super::watchdog::Pulse;
use super::{Choice, abandon};
use crate::record::Site;

/// At the end of a run, a call that passes more synchronisation points than this is taken to spin.
const POINTS_TO_FINISH: u32 = 64;

/// How an actor with a thread of its own takes the turn and gives it back.
pub(super) struct Baton {
    pub(super) orders: Receiver<Order>,
    pub(super) back: Sender<()>,
}

/// It is `pub` only because hidden traits of the shims name it.
pub struct Link {
    pub(super) board: SharedBoard,
    pub(super) pulse: Pulse,
    /// On the driver's own thread this changes with the mover.
    pub(super) actor: Cell<Option<usize>>,
    /// The driver's own thread has none: what runs there cannot be suspended.
    pub(super) baton: Option<Baton>,
}

impl Link {
    pub(crate) fn actor(&self) -> Option<usize> {
        self.actor.get()
    }

    pub(crate) fn is_tearing_down(&self) -> bool {
        self.board.lock().tearing_down
    }

    pub(super) fn seat(&self, change: impl FnOnce(&mut Seat)) {
        if let Some(actor) = self.actor.get() {
            change(&mut self.board.lock().seats[actor]);
        }
    }

    pub(crate) fn enter_call(&self) {
        self.seat(|seat| {
            seat.last_step = seat.last_step.filter(|_| seat.calls > 0);
            seat.calls += 1;
        });
    }

    pub(crate) fn leave_call(&self) {
        self.seat(|seat| {
            seat.calls = seat.calls.saturating_sub(1);
            seat.last_step = seat.last_step.filter(|_| seat.calls > 0);
        });
    }

    /// Gives the turn back, until the scheduler has an order for this actor.
    pub(super) fn hand_back(&self) -> Order {
        self.baton.iter().for_each(|baton| _ = baton.back.send(()));
        self.next_order()
    }

    pub(super) fn next_order(&self) -> Order {
        self.baton.as_ref().and_then(|baton| baton.orders.recv().ok()).unwrap_or(Order::Unwind)
    }

    /// [`Link::hand_back`] from inside the user's code, which only unwinding can leave early.
    pub(super) fn park(&self) -> Order {
        let order = self.hand_back();
        if order == Order::Unwind {
            self.seat(|seat| seat.points_left = Some(POINTS_TO_FINISH));
            self.unwind_between_calls();
        }
        order
    }

    /// Unwinding through a held lock poisons it, and destructors then panic. So a call under way may finish first.
    fn unwind_between_calls(&self) {
        let mut is_due = false;
        self.seat(|seat| {
            seat.points_left = seat.points_left.map(|left| left.saturating_sub(1));
            is_due = seat.points_left.take_if(|left| *left == 0 || !seat.inside_call).is_some();
        });
        if is_due {
            abandon();
        }
    }

    pub(super) fn arrive_at(&self, site: &'static Site) {
        // Outside an operation, a later region of the same function is taken for the same call.
        let same_call = |last: &Site| {
            last.kind == Kind::Step && last.function() == site.function() && last.line < site.line
        };
        self.pulse.passed(site.file, site.line);
        self.seat(|seat| {
            seat.inside_call = seat.is_inside_operation() || seat.last_step.is_some_and(same_call);
            seat.place = Some(place_of(site));
        });
    }

    /// Lets others move before the step at `site`, if this actor has had its step.
    pub(crate) fn await_turn(&self, site: &'static Site) {
        self.arrive_at(site);
        self.park_if_spent();
    }

    /// An action with `&mut self` begins without a switch. Others get theirs when it reaches what they share.
    pub(crate) fn await_owed_turn(&self, site: &'static Site) {
        if std::mem::take(&mut self.board.lock().owes_turn) {
            self.await_turn(site);
            self.spend();
        }
    }

    /// [`Link::await_turn`] in the driver's own code.
    pub(crate) fn yield_if_spent(&self) {
        self.seat(|seat| seat.inside_call = seat.is_inside_operation());
        self.park_if_spent();
    }

    fn park_if_spent(&self) {
        if self.is_tearing_down() {
            return self.unwind_between_calls();
        }
        let yields = self.board.lock().spent;
        // A panic is reported when its unwinding ends, which must be in the turn that raised it.
        if yields && self.baton.is_some() && !std::thread::panicking() {
            self.park();
        }
    }

    pub(crate) fn spend_turn(&self, site: &'static Site) {
        self.seat(|seat| seat.last_step = Some(site));
        let mut board = self.board.lock();
        board.owes_turn = std::mem::replace(&mut board.spent, true);
    }

    pub(crate) fn spend(&self) {
        self.board.lock().spent = true;
    }

    /// The mover cannot go on and cannot be suspended.
    pub(crate) fn give_up(&self) {
        self.board.lock().abandoned = true;
        abandon();
    }

    /// The driver is at fault, so the job ends.
    pub(crate) fn report_misuse(&self, message: String) {
        self.board.lock().misuse.get_or_insert(message);
    }

    /// Has the decider choose among `labels`, of which there is at least one.
    pub(crate) fn decide(&self, name: &str, labels: Vec<String>, is_fault: bool) -> usize {
        let level = if is_fault { Level::Faults } else { Level::Calls };
        let choices: Vec<_> =
            labels.into_iter().map(|label| Choice { label, level, is_fault: false }).collect();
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

    /// Adds to the path of the turn's last event.
    pub(crate) fn add_branch(&self, branch: Branch) {
        let mut board = self.board.lock();
        if !board.tearing_down
            && let Some(last) = board.turn.events.last_mut()
        {
            last.add_branch(branch);
        }
    }

    pub(crate) fn emit(&self, event: Result<Event, String>) {
        let mut board = self.board.lock();
        match event {
            _ if board.tearing_down => {}
            // Addresses differ from run to run.
            Ok(event) => board.turn.events.push(Event {
                actor: self.actor.get().map(|at| at as u32),
                object: None,
                ..event
            }),
            Err(cause) => board.misuse = Some(format!("a step could not be recorded: {cause}")),
        }
    }
}

pub(super) fn place_of(site: &Site) -> Place {
    Place { file: site.file.to_owned(), line: site.line }
}
