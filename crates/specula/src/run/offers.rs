//! The moves that are possible between two turns.

use specula_trace::job::Level;

use super::Choice;
use super::board::{Board, Order, Seat, Status, Wait};
use super::execution::Execution;

/// A move. Most carry the number of their actor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mover {
    Go(usize),
    Call(usize),
    TimeOut(usize),
    WakeSpuriously(usize),
    Cancel(usize),
    Stop(usize),
    /// The runtime's actor moves its clock to the next timer.
    Clock(usize),
    /// The run ends, though faults are left.
    Nobody,
}

impl Mover {
    pub(super) fn actor(self) -> Option<usize> {
        match self {
            Mover::Go(actor) | Mover::TimeOut(actor) | Mover::WakeSpuriously(actor) => Some(actor),
            Mover::Cancel(actor) | Mover::Stop(actor) => Some(actor),
            Mover::Call(_) | Mover::Clock(_) | Mover::Nobody => None,
        }
    }
}

pub(super) type Offer = (Mover, Choice);

/// An actor's moves, each with what its label adds to the actor's name.
fn moves_of(actor: usize, seat: &Seat, board: &Board, is_declared: bool) -> Vec<(Mover, &'static str)> {
    let is_ready = seat.status == Status::Ready;
    let is_timed = matches!(seat.status, Status::Waiting { may_time_out: true, .. });
    let may_wake =
        is_declared && (seat.status == Status::Pending || matches!(seat.waits_for(), Some(Wait::Condvar(_))));
    let moves = [
        (is_ready, Mover::Go(actor), ""),
        (is_timed && board.allowances.timeouts > 0, Mover::TimeOut(actor), " times out"),
        (
            may_wake && board.allowances.spurious_wakeups > 0,
            Mover::WakeSpuriously(actor),
            " wakes spuriously",
        ),
        (
            seat.actor.may_cancel && seat.at_await && seat.status != Status::Stopped,
            Mover::Cancel(actor),
            " is cancelled",
        ),
        (seat.actor.may_stop && is_ready && !seat.inside_call, Mover::Stop(actor), " stops"),
    ];
    moves.into_iter().filter(|(possible, ..)| *possible).map(|(_, mover, label)| (mover, label)).collect()
}

impl Execution<'_> {
    /// Every move that is possible now: actors first, then calls, then faults.
    pub(super) fn offers(&mut self) -> Vec<Offer> {
        self.probe();
        let calls = self.driver.calls.iter().enumerate().filter(|(_, call)| call.is_enabled(&self.link));
        let calls: Vec<_> =
            calls.map(|(number, call)| (Mover::Call(number), call.name.clone(), call.is_fault)).collect();
        let clock = self.clock().map(|actor| (Mover::Clock(actor), "time passes".to_owned(), true));
        let board = self.link.board.lock();
        let of_actors = board.seats.iter().enumerate().flat_map(|(actor, seat)| {
            let moves = moves_of(actor, seat, &board, actor < self.declared).into_iter();
            moves.map(|(mover, label)| (mover, format!("{}{label}", seat.actor.name), !label.is_empty()))
        });
        let all = of_actors.chain(calls).chain(clock.filter(|_| board.allowances.timeouts > 0));
        let offer = |(mover, label, is_fault)| {
            (mover, Choice { label, level: self.level_of(mover, is_fault, &board), is_fault })
        };
        let mut offers: Vec<_> = all.map(offer).collect();
        offers.sort_by_key(|(_, choice)| choice.is_fault);
        let is_timeout = |(mover, _): &Offer| matches!(mover, Mover::TimeOut(_) | Mover::Clock(_));
        if offers.iter().any(is_timeout) {
            let bound = format!("timeouts (at most {})", self.driver.allowances.timeouts);
            if !self.runner.bounds.contains(&bound) {
                self.runner.bounds.push(bound);
            }
        }
        offers
    }

    /// A suspected deadlock is settled when time passes or the run ends, so one of the two must be on offer.
    pub(super) fn offer_to_end(&self, others: &[Offer]) -> Option<Offer> {
        let choice = Choice { label: "nothing more happens".to_owned(), level: Level::Calls, is_fault: true };
        let is_settled =
            others.is_empty() || others.iter().any(|(mover, _)| matches!(mover, Mover::Clock(_)));
        (self.suspected.is_some() && !is_settled).then_some((Mover::Nobody, choice))
    }

    fn level_of(&self, mover: Mover, is_fault: bool, board: &Board) -> Level {
        let is_interrupted = |seat: &Seat| seat.status == Status::Ready && seat.inside_call && !seat.at_await;
        let order = match self.last_actor.filter(|last| mover.actor() != Some(*last)) {
            Some(last) if is_interrupted(&board.seats[last]) => Level::Switches,
            Some(_) => Level::Order,
            None => Level::Calls,
        };
        order.max(if is_fault { Level::Faults } else { Level::Calls })
    }

    /// Real locks and channels give no sign when they become free, so those who wait for one are asked.
    pub(super) fn probe(&mut self) {
        #[cfg(feature = "tokio")]
        self.follow_runtimes();
        self.ask(|seat| {
            seat.met_lock |= seat.status == Status::Locked;
            seat.met_lock && matches!(seat.status, Status::Locked | Status::Ready)
        });
        let receives = |seat: &mut Seat| matches!(seat.waits_for(), Some(Wait::Message(_)));
        self.ask(receives);
        // A sender can only be asked by sending, which would let nobody overtake it. A receiver wakes it sooner.
        if self.link.board.lock().seats.iter().all(|seat| seat.status != Status::Ready) {
            self.ask(|seat| matches!(seat.waits_for(), Some(Wait::Room(_))));
            self.ask(receives);
        }
    }

    fn ask(&mut self, is_asked: impl Fn(&mut Seat) -> bool) {
        let seats = self.link.board.lock().seats.len();
        for actor in 0..seats {
            let asked = is_asked(&mut self.link.board.lock().seats[actor]);
            if asked {
                self.order(actor, Order::Probe);
            }
        }
    }
}
