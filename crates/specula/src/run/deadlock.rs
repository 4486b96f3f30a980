//! Whether a standstill is a deadlock. Whatever might still end it, seen or not, speaks against that.

use std::time::Duration;

use specula_trace::job::{Failure, NO_DEADLOCK, Trouble, TroubleKind};

use super::End;
use super::board::{Order, Seat, Status, Wait};
use super::execution::Execution;
use super::gaps::Gap;
use super::offers::{Mover, Offer};

/// How long a thread outside the run gets to end a deadlock, once for each deadlock. It orders no events.
const GRACE: Duration = Duration::from_millis(200);

fn is_at_channel(seat: &Seat) -> bool {
    matches!(seat.waits_for(), Some(Wait::Message(_) | Wait::Room(_)))
}

fn stuck_actors(seats: &[Seat]) -> Option<Failure> {
    // Idle workers that share a receiver queue up at its lock.
    let shares_receiver = seats.iter().any(|seat| seat.actor.may_wait && is_at_channel(seat));
    let is_stuck = |seat: &&Seat| match seat.status {
        Status::Locked => !(seat.actor.may_wait && shares_receiver),
        _ => seat.is_parked() && !seat.actor.may_wait,
    };
    let stuck: Vec<_> = seats.iter().filter(is_stuck).collect();
    let names: Vec<_> = stuck.iter().map(|seat| format!("`{}`", seat.actor.name)).collect();
    Some(Failure {
        property: NO_DEADLOCK.to_owned(),
        message: format!("deadlock: nothing can wake {}", names.join(" or ")),
        place: stuck.first()?.place.clone(),
    })
}

/// Everybody who could hold a lock waits for one in the middle of a call. No call of the driver's can end that.
fn hold_each_other_up(seats: &[Seat]) -> bool {
    let mut under_way =
        seats.iter().filter(|seat| seat.place.is_some() && seat.status != Status::Done).peekable();
    under_way.peek().is_some() && under_way.all(|seat| seat.status == Status::Locked && seat.inside_call)
}

/// A channel with no buffer hands a message over only to a receiver that really blocks.
fn may_be_rendezvous(seats: &[Seat]) -> bool {
    let receives = |item| seats.iter().any(|seat| seat.waits_for() == Some(Wait::Message(item)));
    seats.iter().any(|seat| matches!(seat.waits_for(), Some(Wait::Room(item)) if receives(item)))
}

impl Execution<'_> {
    /// At quiescence: somebody waits, and neither a call nor a timeout can end that. After an actor has stopped
    /// for good, others may rightly wait for ever.
    pub(super) fn deadlock(&mut self, offers: &[Offer]) -> Result<Option<Failure>, Trouble> {
        let may_help = |(mover, choice): &Offer| matches!(mover, Mover::Call(_)) && !choice.is_fault;
        let mut board = self.link.board.lock();
        let is_timed =
            board.seats.iter().any(|seat| matches!(seat.status, Status::Waiting { may_time_out: true, .. }));
        if is_timed && board.allowances.timeouts == 0 {
            board.gaps.note(Gap::TimeoutsSpent);
        }
        let is_excused = is_timed
            || offers.iter().any(may_help)
            || board.seats.iter().any(|seat| seat.status == Status::Stopped);
        let failure = stuck_actors(&board.seats).filter(|_| !is_excused || hold_each_other_up(&board.seats));
        drop(board);
        if self.clock().is_some() {
            self.suspected = failure;
            return Ok(None);
        }
        failure.map(|failure| self.confirm(failure)).transpose()
    }

    /// Only moving the clock shows whether a timer is pending, so that is put off until the run has ended.
    pub(super) fn settle_timers(&mut self, end: End) -> Result<(), Trouble> {
        let matters =
            self.suspected.is_some() || (end == End::Finished && self.link.board.lock().fatal.is_none());
        let Some(runtime) = self.clock().filter(|_| matters) else { return Ok(()) };
        self.link.pulse.turn("passing time");
        self.resume(runtime, Order::TimeOut);
        if self.has_fired_timer() {
            let mut board = self.link.board.lock();
            if board.allowances.timeouts == 0 {
                board.gaps.note(Gap::TimeoutsSpent);
            }
        } else if let Some(failure) = self.suspected.take() {
            let failure = self.confirm(failure)?;
            self.turns.last_mut().into_iter().for_each(|turn| turn.failures.push(failure.clone()));
        }
        Ok(())
    }

    fn confirm(&mut self, failure: Failure) -> Result<Failure, Trouble> {
        let can_be_woken = |seat: &Seat| seat.status == Status::Pending || is_at_channel(seat);
        let is_exposed =
            self.link.board.lock().seats.iter().any(|seat| seat.place.is_some() && can_be_woken(seat));
        if is_exposed && self.runner.confirmed_deadlocks.insert(failure.message.clone()) {
            std::thread::sleep(GRACE);
            self.probe();
        }
        let board = self.link.board.lock();
        // Beside a reproduction, other tests of the same process run annotated code too.
        let has_company = super::saw_foreign_thread() && super::serves_job();
        let was_woken = board.seats.iter().any(|seat| seat.status == Status::Ready)
            || [&board.gaps, &self.runner.gaps].iter().any(|gaps| gaps.has(Gap::ForeignWake));
        let cause = if was_woken || has_company {
            "a thread that the driver did not start"
        } else if may_be_rendezvous(&board.seats) {
            "a channel that may have no buffer"
        } else {
            return Ok(failure);
        };
        let message = format!("an actor waits for {cause}, which the scheduler cannot follow");
        Err(Trouble { kind: TroubleKind::Stuck, message, place: failure.place })
    }
}

#[cfg(not(feature = "tokio"))]
impl Execution<'_> {
    pub(super) fn clock(&self) -> Option<usize> {
        None
    }

    fn has_fired_timer(&self) -> bool {
        false
    }
}
