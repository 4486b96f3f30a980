//! The paths of one move, as transitions; and the driver's calls and faults.

use specula_source::index::Location;

use super::world::{World, declared_at, is_set, list, setting};
use super::{Lessons, Model, Transition, invariants};
use crate::eval::{Condition, End, Explored, Flow, Machine, Stop, Stopped, Turn};
use crate::term::{Facts, Head, Name, Term};

/// A move with more paths than this is derived again, with its paths joined after each statement.
const READABLE: usize = 64;
const MAX_PATHS: usize = 2048;

/// When the driver's calls can be made.
pub(super) struct Calls {
    /// Some call that is bound to happen.
    pub is_obliged: Term,
    /// Some call that is not a fault.
    pub may_help: Term,
}

/// Who moves: the name of a move that runs no marked code, and where it is declared.
pub(super) struct Mover {
    pub name: Name,
    pub location: Location,
}

pub(super) fn paths<'a>(
    machine: &mut Machine<'a>,
    prefix: &[usize],
    work: &dyn Fn(&mut Machine<'a>) -> Flow<'a>,
) -> Explored<'a> {
    let found = machine.paths(
        prefix,
        if prefix.is_empty() && machine.scheduling.actor.is_none() { READABLE } else { MAX_PATHS },
        work,
    );
    let joined = |machine: &mut Machine<'a>| {
        machine.merges = machine.scheduling.actor.is_none();
        let found = machine.paths(prefix, MAX_PATHS, work);
        machine.merges = false;
        found
    };
    let too_many = |machine: &mut Machine<'a>| {
        machine.paths(&[], 1, &|machine| {
            machine.hole(format!("there are more than {MAX_PATHS} paths through this"))
        })
    };
    found.or_else(|| joined(machine)).or_else(|| too_many(machine)).unwrap_or_default()
}

pub(super) fn calls<'a>(
    machine: &mut Machine<'a>,
    world: &World<'a>,
    model: &mut Model,
    learnt: &mut Lessons,
) -> Calls {
    let count: i128 = list(machine, &world.driver, "actors")
        .iter()
        .filter_map(|actors| setting(machine, actors, "count").as_int())
        .sum();
    machine.scheduling.actors = (count > 0).then(|| Term::int(0).up_to(&Term::int(count - 1)));
    let mut calls = Calls { is_obliged: Term::bool(false), may_help: Term::bool(false) };
    for (number, call) in list(machine, &world.driver, "calls").iter().enumerate() {
        let mover = Mover {
            name: setting(machine, call, "name").as_str().cloned().unwrap_or_default(),
            location: declared_at(machine, call),
        };
        let found =
            paths(machine, &[], &|machine| machine.call_library("make_call", number, vec![call.clone()]));
        model.transitions.extend(found.ends.iter().map(|end| mover.ended(machine, end, learnt)));
        model.transitions.extend(
            found
                .stops
                .iter()
                .filter(|stopped| stopped.cause != Stop::Blocked)
                .map(|stopped| mover.stopped(machine, stopped)),
        );
        let is_enabled = invariants::value_of(machine, &|machine| {
            machine.call_library("is_enabled", !number, vec![call.clone()])
        });
        let is_enabled = is_enabled.unwrap_or(Term::bool(true));
        if is_set(machine, call, "is_obliged") {
            calls.is_obliged = calls.is_obliged.or(&is_enabled);
        }
        if !is_set(machine, call, "is_fault") {
            calls.may_help = calls.may_help.or(&is_enabled);
        }
    }
    calls
}

/// The term over the state at the start of its turn. `None` if a part of it is from an earlier turn.
pub(super) fn present(term: &Term, turn: usize) -> Option<Term> {
    let mut is_stale = false;
    let term = term.rewritten(&mut |part| match part.head() {
        Head::Variable(_, number) | Head::Local(_, number) if *number != turn => {
            is_stale = true;
            part
        }
        Head::Variable(name, _) => Term::leaf(Head::Variable(name.clone(), 0)),
        Head::Local(name, _) => Term::leaf(Head::Local(name.clone(), 0)),
        _ => part,
    });
    (!is_stale).then_some(term)
}

impl Transition {
    pub(super) fn terms_mut(&mut self) -> impl Iterator<Item = &mut Term> {
        let conditions =
            self.conditions.iter_mut().map(|(Condition::Holds(term) | Condition::Picks(_, term))| term);
        let result = self.event.iter_mut().filter_map(|event| event.result.as_mut()?.as_mut());
        conditions.chain(self.updates.iter_mut().map(|(_, value)| value)).chain(result)
    }

    /// Makes it a hole, which has no effect.
    pub(super) fn fail(&mut self, reason: &str) {
        (self.updates, self.stop) = (Vec::new(), Some(Stop::Hole(reason.to_owned())));
    }

    pub(super) fn bring_to_present(&mut self, turn: usize) {
        if turn > 0 && self.terms_mut().any(|term| present(term, turn).map(|now| *term = now).is_none()) {
            self.conditions.clear();
            self.fail("a value is kept across a step in a way that is not supported");
        }
    }
}

impl Mover {
    fn transition(
        &self,
        machine: &Machine<'_>,
        conditions: &[Condition],
        lines: &[(usize, usize)],
        turn: &Turn,
    ) -> Transition {
        let line = |(scope, line): &(usize, usize)| Location {
            file: machine.program.file(*scope).to_owned(),
            start: (*line, 0),
            end: (*line, 0),
        };
        let (name, site) =
            turn.event.as_ref().map_or((&self.name, &self.location), |event| (&event.name, &event.location));
        let lines: Vec<_> = lines.iter().map(line).collect();
        let in_marked_code = lines.iter().rfind(|line| line.file == site.file);
        Transition {
            name: name.clone(),
            event: turn.event.clone(),
            conditions: tidied(conditions),
            updates: Vec::new(),
            stop: None,
            site: site.clone(),
            location: in_marked_code.unwrap_or(site).clone(),
            lines,
        }
    }

    pub(super) fn stopped(&self, machine: &Machine<'_>, stopped: &Stopped) -> Transition {
        let transition = self.transition(machine, &stopped.conditions, &stopped.lines, &stopped.turn);
        Transition { stop: Some(stopped.cause.clone()), location: stopped.location.clone(), ..transition }
    }

    pub(super) fn ended<'a>(
        &self,
        machine: &mut Machine<'a>,
        end: &End<'a>,
        learnt: &mut Lessons,
    ) -> Transition {
        let mut transition =
            self.transition(machine, &end.state.conditions, &end.state.lines, &end.state.turn);
        let variables = machine.scheduling.variables.clone();
        for (place, name) in machine.changed_places([&end.state]) {
            let is_known =
                |known: &crate::eval::Place| known.slot == place.slot && place.path.starts_with(&known.path);
            if !variables.iter().chain(&learnt.changing).any(|(known, _)| is_known(known)) {
                match machine.encode(&machine.read(&place)) {
                    Ok(_) => learnt.changing.push((place.clone(), machine.part_name(&place, &name))),
                    Err(culprit) => {
                        machine.mystery(&culprit);
                        transition.fail(&format!("`{name}` changes, and the model cannot hold its value"))
                    }
                }
            }
        }
        let start = std::mem::replace(&mut machine.state, end.state.clone());
        let facts = &end.state.facts;
        let is_this_turn = end.state.turn.number == machine.scheduling.turn;
        for (place, name) in variables.iter().filter(|_| is_this_turn) {
            match machine.encode(&machine.read(place)).map(|value| facts.simplify(&value)) {
                Ok(value) if *value.head() == Head::Variable(name.clone(), end.state.turn.number) => {}
                Ok(value) if transition.stop.is_none() => transition.updates.push((name.clone(), value)),
                Ok(_) => {}
                Err(culprit) => {
                    transition.fail(&format!("`{name}` comes to hold {}", machine.mystery(&culprit)))
                }
            }
        }
        machine.state = start;
        transition
            .event
            .iter_mut()
            .filter_map(|event| event.result.as_mut()?.as_mut())
            .for_each(|result| *result = facts.simplify(result));
        transition
    }
}

/// The conditions without the parts that those before them decide.
fn tidied(conditions: &[Condition]) -> Vec<Condition> {
    let (mut facts, mut tidy) = (Facts::default(), Vec::new());
    for condition in conditions {
        let Condition::Holds(test) = condition else {
            tidy.push(condition.clone());
            continue;
        };
        let test = facts.refine(&facts.simplify(test));
        let parts = if *test.head() == Head::And { test.args() } else { std::slice::from_ref(&test) };
        tidy.extend(parts.iter().filter(|part| part.as_bool() != Some(true)).cloned().map(Condition::Holds));
        facts.assume(&test);
    }
    tidy
}
