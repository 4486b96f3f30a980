//! One run: set the driver up, and make the moves that the decider chooses.

use std::rc::Rc;
use std::sync::mpsc::{self, Receiver, Sender};

use specula_trace::job::{Failure, Place, Trouble, TroubleKind};

use super::actors::{self, Running, take_turn};
use super::board::{Order, Seat, Status};
use super::link::Link;
use super::offers::Mover;
use super::{Choice, End, Runner, Turn};
use crate::Driver;
use crate::driver::Actor;

pub(super) fn misuse(message: String, place: Option<Place>) -> Trouble {
    Trouble { kind: TroubleKind::Misuse, message, place }
}

pub(super) struct Execution<'a> {
    pub(super) runner: &'a mut Runner,
    pub(super) link: Rc<Link>,
    pub(super) driver: Driver,
    /// One for each seat.
    pub(super) running: Vec<Running>,
    back: Sender<()>,
    pub(super) returned: Receiver<()>,
    pub(super) turns: Vec<Turn>,
    /// How many of the seats are the driver's own threads and tasks.
    pub(super) declared: usize,
    pub(super) last_actor: Option<usize>,
    /// The deadlock that the last turn ended in, unless a timer is pending.
    pub(super) suspected: Option<Failure>,
}

impl<'a> Execution<'a> {
    pub(super) fn new(runner: &'a mut Runner, link: Rc<Link>) -> Execution<'a> {
        let (back, returned) = mpsc::channel();
        let (driver, running, turns) = (Driver::new(), Vec::new(), Vec::new());
        Execution {
            runner,
            link,
            driver,
            running,
            back,
            returned,
            turns,
            declared: 0,
            last_actor: None,
            suspected: None,
        }
    }

    pub(super) fn play(&mut self) -> Result<End, Trouble> {
        self.set_up()?;
        let mut mover = None;
        let end = loop {
            let (abandoned, fatal) = {
                let board = self.link.board.lock();
                (board.abandoned, board.fatal.is_some())
            };
            let mut offers = if abandoned || fatal { Vec::new() } else { self.offers() };
            if let Some(message) = self.link.board.lock().misuse.take() {
                return Err(misuse(message, None));
            }
            if abandoned && !fatal {
                return Ok(End::Abandoned);
            }
            let turn = self.conclude_turn(mover, &offers)?;
            offers.extend(self.offer_to_end(&offers));
            let (movers, choices): (Vec<_>, Vec<_>) = offers.into_iter().unzip();
            mover = self.decide(turn, &choices).map(|chosen| movers[chosen]);
            match mover {
                None if !movers.is_empty() => break End::Stopped,
                None | Some(Mover::Nobody) => break End::Finished,
                Some(mover) => self.make(mover),
            }
        };
        self.settle_timers(end)?;
        Ok(end)
    }

    /// What the driver does while it sets up is not recorded: it builds the initial state.
    fn set_up(&mut self) -> Result<(), Trouble> {
        self.link.pulse.turn("the driver's set-up");
        take_turn(&self.link, || (self.runner.driver)(&mut self.driver));
        let mut board = self.link.board.lock();
        board.turn.events.clear();
        board.allowances = self.driver.allowances;
        if let Some(Failure { message, place, .. }) = board.fatal.take() {
            return Err(misuse(format!("the driver's set-up failed: {message}"), place));
        }
        drop(board);
        self.driver.validate().map_err(|(message, source)| misuse(message, Some(source.place())))?;
        if self.runner.bounds.is_empty() {
            self.runner.bounds = self.driver.bounds();
        }
        self.declared = self.driver.actors.len();
        for (actor, body) in
            std::mem::take(&mut self.driver.actors).into_iter().zip(std::mem::take(&mut self.driver.bodies))
        {
            self.seat(actor, body.into());
        }
        #[cfg(feature = "tokio")]
        self.seat_runtime();
        Ok(())
    }

    pub(super) fn seat(&mut self, actor: Actor, running: Running) {
        self.link.board.lock().seats.push(Seat::new(actor));
        self.running.push(running);
    }

    /// Shows the decider the turn that has ended, and starts the one that it chooses.
    fn decide(&mut self, turn: Turn, choices: &[Choice]) -> Option<usize> {
        let mut board = self.link.board.lock();
        let decider = board.decider.as_mut()?;
        let goes_on = decider.goes_on(&turn) && !choices.is_empty();
        self.turns.push(turn);
        let chosen = goes_on.then(|| decider.decide(None, choices))??;
        let Choice { label, level, .. } = &choices[chosen];
        board.start_turn(label);
        board.level = board.level.max(*level);
        self.link.pulse.turn(&format!("`{label}`"));
        Some(chosen)
    }

    fn make(&mut self, mover: Mover) {
        #[cfg(feature = "tokio")]
        self.link.board.lock().tokio.forget_timers();
        if matches!(mover, Mover::Cancel(_) | Mover::Clock(_)) {
            let event = self.driver_event(mover);
            self.link.board.lock().turn.events.push(event);
        }
        let mut board = self.link.board.lock();
        match mover {
            Mover::TimeOut(_) | Mover::Clock(_) => _ = board.allowances.take_timeout(),
            Mover::WakeSpuriously(_) => board.allowances.spurious_wakeups -= 1,
            Mover::Stop(actor) => board.seats[actor].status = Status::Stopped,
            _ => {}
        }
        drop(board);
        match mover {
            Mover::Call(number) => take_turn(&self.link, || self.driver.calls[number].make()),
            Mover::Go(actor) | Mover::WakeSpuriously(actor) => self.resume(actor, Order::Go),
            Mover::TimeOut(actor) | Mover::Clock(actor) => self.resume(actor, Order::TimeOut),
            Mover::Cancel(actor) => self.resume(actor, Order::Cancel),
            Mover::Stop(_) | Mover::Nobody => {}
        }
    }

    pub(super) fn resume(&mut self, actor: usize, order: Order) {
        {
            let seat = &mut self.link.board.lock().seats[actor];
            (seat.status, seat.met_lock, seat.at_await) = (Status::Ready, false, false);
            seat.place.get_or_insert_with(|| seat.actor.source.place());
        }
        self.order(actor, order);
        self.last_actor = Some(actor);
    }

    /// Returns when the actor has given the turn back.
    pub(super) fn order(&mut self, actor: usize, order: Order) {
        self.running[actor] = match std::mem::replace(&mut self.running[actor], Running::Ended) {
            Running::Waiting(work) => match actors::start(work, actor, &self.link, &self.back) {
                Ok(orders) => self.hand_over(orders, order),
                Err(error) => return self.link.report_misuse(format!("cannot start a thread: {error}")),
            },
            Running::Thread(orders) => self.hand_over(orders, order),
            Running::Local(future) => {
                self.link.actor.set(Some(actor));
                let running = actors::turn_of_local(future, order, &self.link);
                self.link.actor.set(None);
                running
            }
            Running::Ended => Running::Ended,
        };
    }

    fn hand_over(&self, orders: Sender<Order>, order: Order) -> Running {
        _ = orders.send(order).map(|()| self.returned.recv());
        Running::Thread(orders)
    }
}
