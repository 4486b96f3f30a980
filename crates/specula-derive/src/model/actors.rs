//! Threads: a program counter for each pause, and the locals that are live there.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::invariants::possible;
use super::moves::{Mover, paths, present};
use super::world::{World, declared_at, is_set, list, part, setting};
use super::{Lessons, Model, Transition, Variable, variable};
use crate::eval::{Condition, HELD, Jump, Machine, Pause, Stop, Value};
use crate::term::{Binder, Head, Name, Term};

const PC: &str = "pc";
const LOCALS: &str = "locals";
const DONE: &str = "done";
const STOPPED: &str = "stopped";
/// More program counters than this mean that a thread's stack grows without end.
const MAX_COUNTERS: usize = 400;

/// What the threads' standing still means.
pub(super) struct Idle {
    pub none_can_move: Term,
    /// No thread waits that must not, or a timeout or a stop excuses it.
    pub none_is_stuck: Term,
    pub no_lock_is_held: Term,
}

struct Counter {
    name: Name,
    key: Option<u64>,
    /// The decisions that lead here, and how many turns they span.
    trail: Vec<usize>,
    turn: usize,
    may_stop: bool,
    may_wait: bool,
    /// Some path from here cannot be taken at all times.
    may_block: bool,
    live: BTreeSet<Name>,
}

struct Edge {
    from: usize,
    /// The counter that it leads to, unless the thread ends or the path does.
    to: Option<(usize, Rc<Pause>)>,
    is_fault: bool,
    transition: Transition,
}

#[derive(Default)]
struct Automaton {
    counters: Vec<Counter>,
    edges: Vec<Edge>,
}

pub(super) fn derive<'a>(
    machine: &mut Machine<'a>,
    world: &World<'a>,
    model: &mut Model,
    learnt: &mut Lessons,
) -> Option<Idle> {
    let actors = machine.scheduling.actors.clone()?;
    let (mut automaton, mut starts) = (Automaton::default(), Vec::new());
    machine.scheduling.actor = Some(Term::argument("actor"));
    for threads in list(machine, &world.driver, "actors") {
        let start = automaton.explore(machine, &threads, learnt);
        starts.extend((0..setting(machine, &threads, "count").as_int().unwrap_or(0)).map(|_| start.clone()));
    }
    (machine.scheduling.actor, machine.scheduling.turn) = (None, 0);
    automaton.find_live_locals();

    let for_each = |value: &Term| Term::bind(Binder::Function, 0, "actor", &actors, value);
    let is_alike = starts.iter().all(|start| *start == starts[0]);
    let entries = (0..).zip(&starts).flat_map(|(actor, start)| [Term::int(actor), start.clone()]);
    let own = [
        Some((PC, if is_alike { for_each(&starts[0]) } else { Term::new(Head::Map, entries) })),
        automaton
            .counters
            .iter()
            .any(|counter| !counter.live.is_empty())
            .then(|| (LOCALS, for_each(&Term::record([])))),
        (!learnt.contended.is_empty()).then(|| (HELD, for_each(&Term::new(Head::Set, [])))),
    ];
    model.variables.extend(own.into_iter().flatten().map(|(name, initial)| Variable {
        name: name.into(),
        initial,
        ty: None,
        is_column: true,
    }));
    let finished: Vec<_> =
        automaton.edges.iter().map(|edge| automaton.finish(edge, &actors, learnt)).collect();
    let idle = automaton.idle(&finished, &actors, learnt);
    model.transitions.extend(finished.into_iter().flat_map(|transition| by_visibility(transition, world)));
    model.transitions.extend(automaton.stops(&actors, machine));
    Some(idle)
}

/// A turn that runs no marked code is recorded only if it changes what is recorded.
fn by_visibility(transition: Transition, world: &World<'_>) -> Vec<Transition> {
    if transition.event.is_some() || transition.stop.is_some() {
        return vec![transition];
    }
    let recorded = transition.updates.iter().filter(|(name, _)| world.is_recorded(name));
    let is_same = Term::new(Head::And, recorded.map(|(name, value)| value.equals(&variable(name))));
    let cases = [(transition.name.clone(), is_same.not()), (crate::UNSEEN.into(), is_same)];
    let case = |(name, when): (Name, Term)| {
        let conditions = transition
            .conditions
            .iter()
            .cloned()
            .chain((!when.is_literal()).then(|| Condition::Holds(when.clone())));
        (when.as_bool() != Some(false)).then(|| Transition {
            name,
            conditions: conditions.collect(),
            ..transition.clone()
        })
    };
    cases.into_iter().filter_map(case).collect()
}

fn is_at(name: &str) -> Term {
    variable(PC).at(&Term::argument("actor")).equals(&Term::string(name))
}

fn own_update(name: &str, value: &Term) -> (Name, Term) {
    (name.into(), variable(name).except(&Term::argument("actor"), value))
}

fn locals_in(term: &Term, found: &mut BTreeSet<Name>) {
    term.any(&mut |part| {
        found.extend(if let Head::Local(name, _) = part.head() { Some(name.clone()) } else { None });
        false
    });
}

impl Automaton {
    fn add(&mut self, label: &str, counter: Counter) -> usize {
        let names =
            (1..).map(|number| if number == 1 { label.to_owned() } else { format!("{label} #{number}") });
        let name = names.into_iter().find(|name| {
            ![DONE, STOPPED].contains(&name.as_str()) && self.counters.iter().all(|used| *used.name != **name)
        });
        self.counters.push(Counter { name: name.unwrap_or_default().into(), ..counter });
        self.counters.len() - 1
    }

    /// Follows the threads of one declaration from pause to pause, and gives the counter that they start at.
    fn explore<'a>(&mut self, machine: &mut Machine<'a>, threads: &Value<'a>, learnt: &mut Lessons) -> Term {
        let (work, mover) = (
            part(machine, threads, "work"),
            Mover { name: "resume".into(), location: declared_at(machine, threads) },
        );
        let (may_wait, may_stop) =
            (is_set(machine, threads, "may_wait"), is_set(machine, threads, "may_stop"));
        let counter = |key, trail, turn, may_stop| Counter {
            name: "".into(),
            key,
            trail,
            turn,
            may_stop,
            may_wait,
            may_block: false,
            live: BTreeSet::new(),
        };
        let first = self.add("start", counter(None, Vec::new(), 0, may_stop));
        let mut from = first;
        while let Some(Counter { trail, turn, .. }) = self.counters.get(from) {
            let turn = *turn;
            machine.scheduling.turn = turn;
            let found = paths(machine, &trail.clone(), &|machine| machine.apply(&work, Vec::new()));
            for end in found.ends.iter().filter(|end| end.state.turn.number == turn) {
                let mut transition = mover.ended(machine, end, learnt);
                let mut to = None;
                if let (Err(Jump::Paused(pause)), None) = (&end.flow, &transition.stop) {
                    learnt.contended.extend(pause.locks.iter().map(|(name, _)| name.clone()));
                    let known = self.counters[first..]
                        .iter()
                        .position(|counter| counter.key == Some(pause.key))
                        .map(|at| first + at);
                    let label = if pause.label.is_empty() { "resume" } else { &pause.label };
                    let new = counter(
                        Some(pause.key),
                        end.trail.clone(),
                        turn + 1,
                        may_stop && !pause.is_inside_call,
                    );
                    match known {
                        None if self.counters.len() >= MAX_COUNTERS => {
                            transition.fail("a thread can pause in too many ways")
                        }
                        _ => to = Some((known.unwrap_or_else(|| self.add(label, new)), pause.clone())),
                    }
                }
                self.counters[from].may_block |= end.state.turn.is_fault;
                self.edges.push(Edge { from, to, is_fault: end.state.turn.is_fault, transition });
            }
            for stopped in found.stops.iter().filter(|stopped| stopped.turn.number == turn) {
                match stopped.cause {
                    Stop::Blocked => self.counters[from].may_block = true,
                    _ => self.edges.push(Edge {
                        from,
                        to: None,
                        is_fault: stopped.turn.is_fault,
                        transition: mover.stopped(machine, stopped),
                    }),
                }
            }
            from += 1;
        }
        Term::string(&self.counters[first].name)
    }

    /// A local is live where some path reads it, if only to keep it in one that is live.
    fn find_live_locals(&mut self) {
        for edge in &mut self.edges {
            edge.transition.terms_mut().for_each(|term| locals_in(term, &mut self.counters[edge.from].live));
        }
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for Edge { from, to, .. } in &self.edges {
                let Some((to, pause)) = to else { continue };
                let mut live = self.counters[*from].live.clone();
                let kept = pause.locals.iter().filter(|(name, _)| self.counters[*to].live.contains(name));
                kept.chain(&pause.locks).for_each(|(_, term)| locals_in(term, &mut live));
                has_grown |= live.len() > self.counters[*from].live.len();
                self.counters[*from].live = live;
            }
        }
    }

    /// The edge's transition, with the actor's own variables in it.
    fn finish(&self, edge: &Edge, actors: &Term, learnt: &Lessons) -> Transition {
        let (mut transition, from) = (edge.transition.clone(), &self.counters[edge.from]);
        let to = edge.to.as_ref().map(|(to, pause)| (&self.counters[*to], pause));
        let kept = to
            .iter()
            .flat_map(|(to, pause)| pause.locals.iter().filter(|(name, _)| to.live.contains(name)).cloned());
        let own = [
            (
                PC,
                Term::string(to.map_or(DONE, |(to, _)| &to.name)),
                to.is_none_or(|(to, _)| to.name != from.name),
            ),
            (
                LOCALS,
                Term::record(kept),
                !from.live.is_empty() || to.is_some_and(|(to, _)| !to.live.is_empty()),
            ),
            (
                HELD,
                Term::new(
                    Head::Set,
                    to.iter().flat_map(|(_, pause)| pause.locks.iter().map(|(_, lock)| lock.clone())),
                ),
                !learnt.contended.is_empty(),
            ),
        ];
        transition.bring_to_present(from.turn);
        for (name, value, _) in own.into_iter().filter(|(.., may_change)| *may_change) {
            match present(&value, from.turn) {
                Some(value) if transition.stop.is_none() => transition.updates.push(own_update(name, &value)),
                Some(_) => {}
                None => transition.fail("a value is kept across a step in a way that is not supported"),
            }
        }
        let locals = variable(LOCALS).at(&Term::argument("actor"));
        for term in transition.terms_mut() {
            *term = term.rewritten(&mut |part| {
                if let Head::Local(name, _) = part.head() { locals.field(name) } else { part }
            });
        }
        transition.conditions.splice(
            ..0,
            [Condition::Picks("actor".into(), actors.clone()), Condition::Holds(is_at(&from.name))],
        );
        transition
    }

    fn stops(&self, actors: &Term, machine: &Machine<'_>) -> Option<Transition> {
        let may_stop = Term::new(
            Head::Or,
            self.counters.iter().filter(|counter| counter.may_stop).map(|counter| is_at(&counter.name)),
        );
        (!may_stop.is_literal()).then(|| Transition {
            name: "stop".into(),
            event: None,
            conditions: vec![Condition::Picks("actor".into(), actors.clone()), Condition::Holds(may_stop)],
            updates: vec![own_update(PC, &Term::string(STOPPED))],
            stop: None,
            site: machine.location(),
            location: machine.location(),
            lines: Vec::new(),
        })
    }

    fn idle(&self, transitions: &[Transition], actors: &Term, learnt: &Lessons) -> Idle {
        let actor = Term::argument("actor");
        let some = |holds: Term| {
            possible(&[Condition::Picks("actor".into(), actors.clone()), Condition::Holds(holds)])
        };
        let any_counter = |holds: &dyn Fn(usize, &Counter) -> Term| {
            some(Term::new(
                Head::Or,
                self.counters
                    .iter()
                    .enumerate()
                    .map(|(at, counter)| is_at(&counter.name).and(&holds(at, counter))),
            ))
        };
        let some_edge = |from: usize, test: &dyn Fn(&Edge) -> bool| {
            let edges =
                self.edges.iter().zip(transitions).filter(|(edge, _)| edge.from == from && test(edge));
            Term::new(Head::Or, edges.map(|(_, transition)| possible(&transition.conditions[2..])))
        };
        let can_move = any_counter(&|at, counter| {
            if counter.may_block { some_edge(at, &|edge| !edge.is_fault) } else { Term::bool(true) }
        });
        let may_time_out = any_counter(&|at, _| {
            some_edge(at, &|edge| {
                edge.is_fault && edge.transition.updates.iter().any(|(name, _)| &**name == "timeouts_left")
            })
        });
        let is_parked = actor.is_in(&variable("parked"));
        let is_stuck = any_counter(&|_, counter| {
            Term::bool(counter.may_block).and(&Term::bool(counter.may_wait).and(&is_parked).not())
        });
        let has_stopped = if self.counters.iter().any(|counter| counter.may_stop) {
            some(is_at(STOPPED))
        } else {
            Term::bool(false)
        };
        let holds = Term::bool(!learnt.contended.is_empty())
            .and(&variable(HELD).at(&actor).equals(&Term::new(Head::Set, [])).not());
        Idle {
            none_can_move: can_move.not(),
            none_is_stuck: is_stuck.not().or(&may_time_out).or(&has_stopped),
            no_lock_is_held: some(holds).not(),
        }
    }
}
