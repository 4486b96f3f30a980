//! One run: set the driver up, then offer moves to the decider and look at the state after each.

use std::any::Any;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};

use specula_trace::job::{Failure, Level, Move, NO_DEADLOCK, Place, Trouble, TroubleKind};
use specula_trace::{Event, Fields, Kind, PARKED, Site, Value};

use super::actors::{self, Running, take_turn};
use super::interruption::catch;
use super::link::{Board, Link, Order, Seat, SharedBoard, Status};
use super::watchdog::Pulse;
use super::{Choice, Decider, WAITING};
use crate::Driver;
use crate::driver::Source;
use crate::record::Context;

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
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    /// Nothing more can happen.
    Finished,
    /// The decider ended it.
    Stopped,
    /// A call of the driver's would have blocked, or had nothing to pick from.
    Abandoned,
}

pub(crate) struct Run {
    pub(crate) turns: Vec<Turn>,
    pub(crate) level: Level,
    pub(crate) end: End,
}

/// Makes runs of one driver, and gathers what they all show.
pub(crate) struct Runner {
    driver: fn(&mut Driver),
    pulse: Pulse,
    pub(crate) evaluated_oracles: BTreeSet<String>,
    pub(crate) bounds: Vec<String>,
}

impl Runner {
    pub(super) fn new(driver: fn(&mut Driver), pulse: Pulse) -> Runner {
        Runner { driver, pulse, evaluated_oracles: BTreeSet::new(), bounds: Vec::new() }
    }

    pub(crate) fn run<D: Decider>(&mut self, decider: D) -> Result<(Run, D), Trouble> {
        let board = SharedBoard(Arc::new(Mutex::new(Board {
            seats: Vec::new(),
            decider: Some(Box::new(decider)),
            turn: empty_move(String::new()),
            picked: Vec::new(),
            spent: false,
            level: Level::Calls,
            panic: None,
            abandoned: false,
            misuse: None,
            tearing_down: false,
        })));
        let link = Rc::new(Link::new(board.clone(), self.pulse.clone(), None, None));
        Context::attach(Some(link.clone()));
        let (back, returned) = mpsc::channel();
        let driver = Driver::new();
        let mut execution = Execution { runner: self, link, driver, running: Vec::new(), back, returned, turns: Vec::new(), last_actor: None };
        let end = execution.play();
        let turns = execution.tear_down();
        Context::attach(None);
        let mut board = board.lock();
        let decider = board.decider.take().and_then(|decider| (decider as Box<dyn Any>).downcast().ok());
        Ok((Run { turns, level: board.level, end: end? }, *decider.expect("the decider is the one that was passed in")))
    }
}

fn empty_move(mover: String) -> Move {
    Move { mover, picks: Vec::new(), events: Vec::new() }
}

fn misuse(message: String, place: Option<Place>) -> Trouble {
    Trouble { kind: TroubleKind::Misuse, message, place }
}

#[derive(Clone, Copy)]
enum Mover {
    Actor(usize, Order),
    Stop(usize),
    Call(usize),
}

struct Execution<'a> {
    runner: &'a mut Runner,
    link: Rc<Link>,
    driver: Driver,
    running: Vec<Running>,
    back: Sender<()>,
    returned: Receiver<()>,
    turns: Vec<Turn>,
    last_actor: Option<usize>,
}

impl Execution<'_> {
    fn play(&mut self) -> Result<End, Trouble> {
        self.set_up()?;
        let mut mover = None;
        loop {
            if let Some(message) = self.link.board.lock().misuse.take() {
                return Err(misuse(message, None));
            }
            if self.link.board.lock().abandoned {
                return Ok(End::Abandoned);
            }
            let panicked = self.link.board.lock().panic.is_some();
            let (movers, choices): (Vec<_>, Vec<_>) = if panicked { Default::default() } else { self.offers().into_iter().unzip() };
            let turn = self.conclude_turn(mover, &movers)?;
            let mut board = self.link.board.lock();
            let Some(decider) = board.decider.as_mut() else { return Ok(End::Stopped) };
            let goes_on = decider.goes_on(&turn);
            self.turns.push(turn);
            if choices.is_empty() {
                return Ok(End::Finished);
            }
            let Some(chosen) = goes_on.then(|| decider.decide(None, &choices)).flatten() else { return Ok(End::Stopped) };
            let Choice { label, level, .. } = &choices[chosen];
            (board.turn, board.spent, board.level) = (empty_move(label.clone()), false, board.level.max(*level));
            drop(board);
            self.link.pulse.turn(&format!("`{label}`"));
            mover = Some(movers[chosen]);
            self.make(movers[chosen]);
        }
    }

    /// What the driver does while it sets up is not recorded: it builds the initial state.
    fn set_up(&mut self) -> Result<(), Trouble> {
        self.link.pulse.turn("the driver's set-up");
        take_turn(&self.link, || (self.runner.driver)(&mut self.driver));
        let mut board = self.link.board.lock();
        board.turn.events.clear();
        if let Some(Failure { message, place, .. }) = board.panic.take() {
            return Err(misuse(format!("the driver's set-up {message}"), place));
        }
        self.driver.validate().map_err(|(message, source)| misuse(message, Some(source.place())))?;
        if self.runner.bounds.is_empty() {
            self.runner.bounds = self.driver.bounds();
        }
        board.seats.extend(self.driver.actors.iter().map(|actor| Seat {
            name: actor.name.clone(),
            status: Status::Ready,
            inside_call: false,
            at_await: false,
            woken: false,
            waker: None,
            place: None,
        }));
        drop(board);
        for (number, actor) in self.driver.actors.iter_mut().enumerate() {
            let Some(body) = actor.body.take() else { continue };
            let started = actors::start(body, number, &self.link, &self.back);
            self.running.push(started.map_err(|error| misuse(format!("cannot start a thread: {error}"), None))?);
        }
        Ok(())
    }

    /// Every move that is possible now: actors first, then calls, then faults.
    fn offers(&mut self) -> Vec<(Mover, Choice)> {
        for actor in 0..self.running.len() {
            self.probe_if_locked(actor);
        }
        let calls: Vec<_> = self.driver.calls.iter().map(|call| call.is_enabled()).collect();
        let board = self.link.board.lock();
        let interrupted = self.last_actor.filter(|&last| board.seats[last].status == Status::Ready);
        let level_of = |mover: Option<usize>| match interrupted {
            Some(last) if mover != Some(last) && board.seats[last].inside_call => Level::Switches,
            _ if self.last_actor.is_some() && mover != self.last_actor => Level::Order,
            _ => Level::Calls,
        };
        let mut offers = Vec::new();
        let mut offer = |mover, label, actor, is_fault| {
            let level = level_of(actor).max(if is_fault { Level::Faults } else { Level::Calls });
            offers.push((mover, Choice { label, level, is_fault }));
        };
        for (actor, (seat, declared)) in board.seats.iter().zip(&self.driver.actors).enumerate() {
            let name = &seat.name;
            match seat.status {
                Status::Ready => offer(Mover::Actor(actor, Order::Go), name.clone(), Some(actor), false),
                Status::Waiting { may_time_out: true, .. } => {
                    offer(Mover::Actor(actor, Order::TimeOut), format!("{name} times out"), Some(actor), true);
                }
                _ => {}
            }
            if declared.may_cancel && seat.at_await && seat.status != Status::Stopped {
                offer(Mover::Actor(actor, Order::Cancel), format!("{name} is cancelled"), Some(actor), true);
            }
            if declared.may_stop && seat.status == Status::Ready && !seat.inside_call {
                offer(Mover::Stop(actor), format!("{name} stops"), Some(actor), true);
            }
        }
        for (number, call) in self.driver.calls.iter().enumerate().filter(|(number, _)| calls[*number]) {
            offer(Mover::Call(number), call.name.clone(), None, call.is_fault);
        }
        offers.sort_by_key(|(_, choice)| choice.is_fault);
        offers
    }

    fn probe_if_locked(&mut self, actor: usize) {
        let asked_before = self.driver.actors[actor].met_lock;
        let status = self.link.board.lock().seats[actor].status;
        if status == Status::Locked || (asked_before && status == Status::Ready) {
            self.driver.actors[actor].met_lock = true;
            self.order(actor, Order::Probe);
        }
    }

    fn make(&mut self, mover: Mover) {
        match mover {
            Mover::Call(number) => take_turn(&self.link, || self.driver.calls[number].make()),
            Mover::Stop(actor) => self.link.board.lock().seats[actor].status = Status::Stopped,
            Mover::Actor(actor, order) => {
                self.driver.actors[actor].met_lock = false;
                self.link.board.lock().seats[actor].status = Status::Ready;
                if order == Order::Cancel {
                    let event = self.driver_event(mover);
                    self.link.board.lock().turn.events.push(event);
                }
                self.order(actor, order);
                self.last_actor = Some(actor);
            }
        }
    }

    fn order(&mut self, actor: usize, order: Order) {
        match &mut self.running[actor] {
            Running::Thread(orders) => _ = orders.send(order).map(|()| self.returned.recv()),
            Running::Local(task) => {
                self.link.actor.set(Some(actor));
                take_turn(&self.link, || {
                    if order != Order::Go || task.as_mut().is_none_or(|future| actors::poll(future.as_mut(), &self.link)) {
                        *task = None;
                        self.link.seat(|seat| (seat.status, seat.at_await) = (Status::Done, false));
                    }
                });
                self.link.actor.set(None);
            }
        }
    }

    /// The event of a move that marked code does not record.
    fn driver_event(&self, mover: Mover) -> Event {
        let of_actor = |actor: usize, name: &str| (name.to_owned(), Some(actor as u32), self.driver.actors[actor].source);
        let (action, actor, Source(source)) = match mover {
            Mover::Call(number) => (self.driver.calls[number].name.clone(), None, self.driver.calls[number].source),
            Mover::Stop(actor) => of_actor(actor, "stop"),
            Mover::Actor(actor, Order::Cancel) => of_actor(actor, "cancel"),
            Mover::Actor(actor, _) => of_actor(actor, "resume"),
        };
        let site = Site { action, kind: Kind::Driver, function: String::new(), file: source.file().to_owned(), line: source.line() };
        let args = std::mem::take(&mut self.link.board.lock().picked);
        Event { actor, args, ..Event::new(site) }
    }

    fn conclude_turn(&mut self, mover: Option<Mover>, movers: &[Mover]) -> Result<Turn, Trouble> {
        let obliges = |mover: &Mover| match *mover {
            Mover::Actor(_, order) => order == Order::Go,
            Mover::Call(number) => self.driver.calls[number].is_obliged,
            Mover::Stop(_) => false,
        };
        let quiescent = !movers.iter().any(obliges);
        let (parked, panic) = {
            let board = self.link.board.lock();
            let parked = (0..).zip(&board.seats).filter(|(_, seat)| seat.is_parked()).map(|(actor, _)| Value::Int(actor));
            (parked.collect::<Vec<_>>(), board.panic.clone())
        };
        WAITING.set(parked.len());
        let (mut state, verdicts) = self.driver.world.inspect(quiescent, panic.is_none()).map_err(|message| misuse(message, None))?;
        if !self.driver.actors.is_empty() {
            state.push((PARKED.to_owned(), Value::Set(parked.clone())));
        }

        let panicked = panic.is_some();
        let mut failures: Vec<_> = panic.into_iter().collect();
        for verdict in &verdicts {
            self.runner.evaluated_oracles.extend(verdict.holds.map(|_| verdict.name.to_owned()));
            failures.extend((verdict.holds == Some(false)).then(|| Failure {
                property: verdict.name.to_owned(),
                message: format!("invariant `{}` does not hold", verdict.name),
                place: Some(Place { file: verdict.file.to_owned(), line: verdict.line }),
            }));
        }
        if quiescent && !panicked {
            failures.extend(self.deadlock(movers));
        }

        let earlier = self.turns.last().map(|turn| &turn.state);
        let idle = matches!(mover, Some(Mover::Actor(..))) && earlier == Some(&state) && !panicked;
        let mut step = std::mem::replace(&mut self.link.board.lock().turn, empty_move(String::new()));
        if let Some(mover) = mover.filter(|_| step.events.is_empty() && !idle) {
            step.events.push(Event { panicked, ..self.driver_event(mover) });
        }
        self.link.board.lock().picked.clear();
        if let Some(last) = step.events.last_mut() {
            let were_parked = earlier.and_then(|state| state.last()).map(|(_, parked)| parked);
            last.woke = (0..self.running.len() as u32)
                .filter(|&actor| Some(actor) != last.actor && !parked.contains(&Value::Int(actor.into())))
                .filter(|&actor| matches!(were_parked, Some(Value::Set(set)) if set.contains(&Value::Int(actor.into()))))
                .collect();
            last.after = state.clone();
            last.invariants = verdicts.iter().filter_map(|verdict| Some((verdict.name.to_owned(), verdict.holds?))).collect();
        }
        let by_actor = matches!(mover, Some(Mover::Actor(_, Order::Go)));
        Ok(Turn { step, by_actor, state, failures, quiescent, at_bound: self.turns.len() >= self.driver.max_moves })
    }

    /// At quiescence: somebody waits, and neither a call nor a timeout can end that. After an actor has stopped
    /// for good, others may rightly wait for ever.
    fn deadlock(&self, movers: &[Mover]) -> Option<Failure> {
        let may_help = |mover: &Mover| match *mover {
            Mover::Call(number) => !self.driver.calls[number].is_fault,
            Mover::Actor(_, order) => order == Order::TimeOut,
            Mover::Stop(_) => false,
        };
        let board = self.link.board.lock();
        if movers.iter().any(may_help) || board.seats.iter().any(|seat| seat.status == Status::Stopped) {
            return None;
        }
        let is_stuck = |seat: &Seat, may_wait: bool| seat.status == Status::Locked || (seat.is_parked() && !may_wait);
        let stuck: Vec<_> = board.seats.iter().zip(&self.driver.actors).filter(|(seat, actor)| is_stuck(seat, actor.may_wait)).collect();
        let (first, declared) = stuck.first()?;
        let names: Vec<_> = stuck.iter().map(|(seat, _)| format!("`{}`", seat.name)).collect();
        Some(Failure {
            property: NO_DEADLOCK.to_owned(),
            message: format!("deadlock: nothing can wake {}", names.join(" or ")),
            place: first.place.clone().or(Some(declared.source.place())),
        })
    }

    /// Unwinds the actors that are still parked. They go together, as one may need another's lock to leave.
    fn tear_down(self) -> Vec<Turn> {
        self.link.pulse.turn("a destructor at the end of the run");
        self.link.board.lock().tearing_down = true;
        let unwinds = |(actor, running): &(usize, &Running)| {
            let alive = self.link.board.lock().seats[*actor].status != Status::Done;
            alive && matches!(running, Running::Thread(orders) if orders.send(Order::Unwind).is_ok())
        };
        let unwinding = self.running.iter().enumerate().filter(unwinds).count();
        self.running.into_iter().for_each(|running| _ = catch(|| drop(running)));
        self.returned.iter().take(unwinding).count();
        self.driver.dismantle(|drop_one| _ = catch(drop_one));
        self.turns
    }
}
