//! The end of a turn: the state that it left, its events, and what it broke.

use specula_trace::job::{Failure, Move, NO_PANIC, Place, Trouble};
use specula_trace::{Event, Fields, Kind, PARKED, Site, Value};

use super::WAITING;
use super::execution::{Execution, misuse};
use super::gaps::Gap;
use super::offers::{Mover, Offer};
use crate::driver::Source;
use crate::observe::Verdict;

/// A move, and what it led to.
pub(crate) struct Turn {
    pub(crate) step: Move,
    pub(crate) by_actor: bool,
    pub(crate) state: Fields,
    pub(crate) failures: Vec<Failure>,
    /// No thread or task can move, and no message can be delivered.
    pub(crate) quiescent: bool,
    /// The run is as long as the driver wants its seeded runs.
    pub(crate) at_bound: bool,
    parked: Vec<u32>,
}

fn broken(verdict: &Verdict) -> Option<Failure> {
    (verdict.holds == Some(false)).then(|| Failure {
        property: verdict.name.to_owned(),
        message: format!("invariant `{}` does not hold", verdict.name),
        place: Some(Place { file: verdict.file.to_owned(), line: verdict.line }),
    })
}

impl Execution<'_> {
    pub(super) fn conclude_turn(&mut self, mover: Option<Mover>, offers: &[Offer]) -> Result<Turn, Trouble> {
        let obliges = |(mover, _): &Offer| match *mover {
            Mover::Call(number) => self.driver.calls[number].is_obliged,
            other => matches!(other, Mover::Go(_)),
        };
        let quiescent = !offers.iter().any(obliges);
        let (parked, fatal) = {
            let board = self.link.board.lock();
            let parked = (0..).zip(&board.seats[..self.declared]).filter(|(_, seat)| seat.is_parked());
            (parked.map(|(actor, _)| actor).collect::<Vec<u32>>(), board.fatal.clone())
        };
        let (state, verdicts) = self.inspect(&parked, quiescent, fatal.is_none())?;

        let panicked = fatal.as_ref().is_some_and(|failure| failure.property == NO_PANIC);
        let earlier = self.turns.last();
        let is_idle = matches!(mover, Some(Mover::Go(_) | Mover::TimeOut(_) | Mover::WakeSpuriously(_)))
            && earlier.is_some_and(|turn| turn.state == state)
            && !panicked;
        let is_unrecorded = self.link.board.lock().turn.events.is_empty() && !is_idle;
        let own_event =
            mover.filter(|_| is_unrecorded).map(|mover| Event { panicked, ..self.driver_event(mover) });
        let mut step = self.link.board.lock().start_turn("");
        step.events.extend(own_event);
        if let Some(last) = step.events.last_mut() {
            let were_parked = earlier.into_iter().flat_map(|turn| &turn.parked).copied();
            last.woke =
                were_parked.filter(|actor| Some(*actor) != last.actor && !parked.contains(actor)).collect();
            last.after = state.clone();
            last.invariants = verdicts
                .iter()
                .filter_map(|verdict| Some((verdict.name.to_owned(), verdict.holds?)))
                .collect();
        }

        self.suspected = None;
        let deadlock = if quiescent && fatal.is_none() { self.deadlock(offers)? } else { None };
        let failures = fatal.into_iter().chain(verdicts.iter().filter_map(broken)).chain(deadlock).collect();
        let by_actor = matches!(mover, Some(Mover::Go(_)));
        let at_bound = self.turns.len() >= self.driver.max_moves;
        Ok(Turn { step, by_actor, state, failures, quiescent, at_bound, parked })
    }

    fn inspect(
        &mut self,
        parked: &[u32],
        quiescent: bool,
        check: bool,
    ) -> Result<(Fields, Vec<Verdict>), Trouble> {
        WAITING.set(parked.len());
        let (mut state, verdicts) =
            self.driver.world.inspect(quiescent, check).map_err(|message| misuse(message, None))?;
        if self.declared > 0 {
            state.push((
                PARKED.to_owned(),
                Value::Set(parked.iter().map(|actor| Value::Int((*actor).into())).collect()),
            ));
        }
        let is_unchecked =
            verdicts.as_ref().is_none_or(|all| all.iter().any(|verdict| verdict.holds.is_none()));
        // A state that nobody will leave is not one that a lock hides for a moment.
        if quiescent && check && is_unchecked && !self.runner.evaluated_oracles.is_empty() {
            self.runner.gaps.note(Gap::UncheckedQuiescence);
        }
        let verdicts = verdicts.unwrap_or_default();
        let evaluated = verdicts.iter().filter(|verdict| verdict.holds.is_some());
        self.runner.evaluated_oracles.extend(evaluated.map(|verdict| verdict.name.to_owned()));
        Ok((state, verdicts))
    }

    /// The event of a move that marked code does not record.
    pub(super) fn driver_event(&self, mover: Mover) -> Event {
        let mut board = self.link.board.lock();
        let (action, Source(source)) =
            match (mover, mover.actor().map(|actor| board.seats[actor].actor.source)) {
                (Mover::Call(number), _) => {
                    (self.driver.calls[number].name.as_str(), self.driver.calls[number].source)
                }
                (Mover::Stop(_), Some(source)) => ("stop", source),
                (Mover::Cancel(_), Some(source)) => ("cancel", source),
                (_, Some(source)) => ("resume", source),
                (_, None) => ("elapse", self.driver.timeouts_source.unwrap_or(board.seats[0].actor.source)),
            };
        let (action, file) = (action.to_owned(), source.file().to_owned());
        let site = Site { action, kind: Kind::Driver, function: String::new(), file, line: source.line() };
        Event {
            actor: mover.actor().map(|actor| actor as u32),
            args: std::mem::take(&mut board.picked),
            ..Event::new(site)
        }
    }
}
