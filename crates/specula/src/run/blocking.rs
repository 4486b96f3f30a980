//! Blocking, simulated: an actor that would block gives the turn back, so the scheduler knows who waits for what.

use specula_trace::job::{Failure, NO_DEADLOCK};

use super::abandon;
use super::board::{Order, Seat, Status, Wait};
use super::link::{Link, place_of};
use crate::record::Site;

impl Link {
    /// Returns when `is_free`, and then nobody has moved since it was.
    pub(crate) fn await_lock(&self, site: &'static Site, is_free: &dyn Fn() -> bool) {
        self.arrive_at(site);
        if self.baton.is_none() && !is_free() {
            self.report_if_alone(site);
        }
        self.await_free(is_free);
    }

    /// The driver's own thread has met a taken lock. If no actor can be its holder, that thread is.
    fn report_if_alone(&self, site: &'static Site) {
        let mut board = self.board.lock();
        let is_task = self.actor().is_some();
        let may_hold = |seat: &Seat| {
            seat.status != Status::Done && seat.place.is_some() && !(is_task && seat.actor.is_local)
        };
        if !board.seats.iter().any(may_hold) {
            let message =
                format!("deadlock: `{}` waits for a lock that its own thread holds", board.turn.mover);
            board.fatal.get_or_insert(Failure {
                property: NO_DEADLOCK.to_owned(),
                message,
                place: Some(place_of(site)),
            });
        }
    }

    pub(crate) fn await_free(&self, is_free: &dyn Fn() -> bool) {
        let mut order = Order::Go;
        while !self.is_tearing_down() {
            let free = is_free();
            self.seat(|seat| seat.status = if free { Status::Ready } else { Status::Locked });
            match &self.baton {
                _ if free && order == Order::Go => return,
                Some(_) => order = self.park(),
                None => return self.give_up(),
            }
        }
        self.await_other_destructors(is_free);
    }

    /// At the end of a run an actor that unwinds may need a lock that another is about to give up.
    fn await_other_destructors(&self, is_free: &dyn Fn() -> bool) {
        let is_leaving = |seat: &Seat| !matches!(seat.status, Status::Done | Status::Locked);
        while !is_free() {
            self.seat(|seat| seat.status = Status::Locked);
            if !self.board.lock().seats.iter().any(is_leaving) && !is_free() {
                return self.leave();
            }
            std::thread::yield_now();
        }
        self.seat(|seat| seat.status = Status::Ready);
    }

    /// Whether the lock at `address` may be poisoned only because a run was torn down while somebody held it.
    pub(crate) fn owes_unpoisoning(&self, address: usize) -> bool {
        let mut board = self.board.lock();
        board.locks.insert(address) || board.tearing_down
    }

    pub(crate) fn note_try(&self, site: &'static Site, was_taken: bool) {
        self.board.lock().gaps.note_try((site.file, site.line), was_taken);
    }

    /// Returns when the condition variable is notified, or the scheduler lets the time run out: then `true`.
    pub(crate) fn await_notification(&self, site: &'static Site, condvar: usize, may_time_out: bool) -> bool {
        self.arrive_at(site);
        self.wait(Wait::Condvar(condvar), may_time_out) == Order::TimeOut
    }

    /// Returns when `attempt` has succeeded or is worth another try, or the time has run out: then `true`.
    pub(crate) fn await_channel(
        &self,
        site: &'static Site,
        on: Wait,
        may_time_out: bool,
        attempt: &mut dyn FnMut() -> bool,
    ) -> bool {
        self.arrive_at(site);
        loop {
            match self.wait(on, may_time_out) {
                Order::Probe if attempt() => break,
                Order::Probe => {}
                order => return order == Order::TimeOut,
            }
        }
        self.seat(|seat| seat.status = Status::Ready);
        self.park();
        false
    }

    fn wait(&self, on: Wait, may_time_out: bool) -> Order {
        if self.baton.is_some() && !self.is_tearing_down() {
            self.seat(|seat| seat.status = Status::Waiting { on, may_time_out });
            match self.park() {
                Order::Unwind => abandon(),
                order => return order,
            }
        }
        // Nobody else moves now, so only time can end the wait.
        let times_out = may_time_out && self.board.lock().allowances.take_timeout();
        if !times_out {
            self.leave();
        }
        Order::TimeOut
    }

    /// Gets out of a wait that will never end.
    fn leave(&self) {
        if self.baton.is_some() && std::thread::panicking() {
            self.stay_behind();
        }
        self.give_up();
    }

    /// For a destructor that cannot finish while its thread unwinds: the run goes on without that thread.
    pub(super) fn stay_behind(&self) -> ! {
        self.seat(|seat| seat.status = Status::Done);
        self.baton.iter().for_each(|baton| _ = baton.back.send(()));
        loop {
            std::thread::park();
        }
    }

    /// Wakes all who wait for this, or one of them, and says how many.
    pub(crate) fn notify(&self, on: Wait, all: bool) -> usize {
        let (mut waiters, names): (Vec<_>, Vec<_>) = {
            let board = self.board.lock();
            let waiters = board.seats.iter().enumerate().filter(|(_, seat)| seat.waits_for() == Some(on));
            waiters.map(|(at, seat)| (at, seat.actor.name.clone())).unzip()
        };
        if !all && waiters.len() > 1 {
            waiters = vec![waiters[self.decide("wake", names, false)]];
        }
        waiters.iter().for_each(|waiter| self.board.lock().seats[*waiter].status = Status::Ready);
        waiters.len()
    }
}
