//! Threads and tasks: a program counter for each pause, and the locals that are live there.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::invariants::possible;
use super::moves::{Mover, paths, present};
use super::visibility::Visible;
use super::world::{World, declared_at, is_set, list, part, setting};
use super::{Lessons, Model, Transition, Variable, variable};
use crate::RESUME;
use crate::eval::{Condition, HELD, Jump, Machine, Pause, Stop, Value, Wait};
use crate::term::{Binder, Head, Name, Term};

const PC: &str = "pc";
const LOCALS: &str = "locals";
const PARKED: &str = "parked";
const STRANDED: &str = "stranded";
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
    wait: Wait,
    hides_state: bool,
    /// Some path from here cannot be taken at all times, though the actor is not parked.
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
    let mut explored: Vec<(Value<'a>, Term)> = Vec::new();
    for threads in list(machine, &world.driver, "actors") {
        let known = explored.iter().find(|(earlier, _)| are_alike(machine, earlier, &threads));
        let start = known
            .map(|(_, start)| start.clone())
            .unwrap_or_else(|| automaton.explore(machine, &threads, learnt));
        starts.extend((0..setting(machine, &threads, "count").as_int().unwrap_or(0)).map(|_| start.clone()));
        explored.push((threads, start));
    }
    (machine.scheduling.actor, machine.scheduling.turn, machine.scheduling.is_local) = (None, 0, false);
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
    let mut finished: Vec<_> =
        automaton.edges.iter().map(|edge| automaton.finish(edge, &actors, learnt)).collect();
    let idle = automaton.idle(&finished, &actors);
    let mut stops = automaton.stops(&actors, machine);
    if machine.scheduling.variables.iter().any(|(_, name)| &**name == STRANDED) {
        let all = model.transitions.iter_mut().chain(&mut finished).chain(&mut stops);
        all.filter(|it| it.stop.is_none()).for_each(|transition| release_stranded(transition, &actors));
    }
    let visible = Visible::of(machine, world, model);
    model
        .transitions
        .extend(finished.into_iter().flat_map(|transition| visible.cases(transition)).chain(stops));
    Some(idle)
}

/// Actors that a loop declares share their program counters.
fn are_alike<'a>(machine: &Machine<'a>, one: &Value<'a>, other: &Value<'a>) -> bool {
    let is_same = |name: &str| machine.is_same_work(&part(machine, one, name), &part(machine, other, name));
    setting(machine, one, "count").as_int() == Some(1)
        && ["count", "work", "is_task", "is_local", "may_wait", "may_stop", "may_cancel"]
            .into_iter()
            .all(is_same)
}

/// A sender that waits for room learns that the receiver is gone only once nobody else is ready to move.
fn release_stranded(transition: &mut Transition, actors: &Term) {
    let after = |name: &str| {
        let update = transition.updates.iter().find(|(changed, _)| &**changed == name);
        update.map_or_else(|| variable(name), |(_, value)| value.clone())
    };
    let (parked, other) = (after(PARKED), Term::bound(0));
    let has_ended = after(PC).at(&other).is_in(&Term::new(Head::Set, [DONE, STOPPED].map(Term::string)));
    let is_still = Term::bind(Binder::All, 0, "other", actors, &other.is_in(&parked).or(&has_ended));
    let parked = is_still.select(&parked.without(&after(STRANDED)), &parked);
    transition.updates.retain(|(name, _)| &**name != PARKED);
    transition.updates.push((PARKED.into(), parked));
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
        let mover = Mover { name: RESUME.into(), location: declared_at(machine, threads) };
        machine.scheduling.declaration = Some(threads.clone());
        machine.scheduling.is_local = is_set(machine, threads, "is_local");
        let (may_wait, may_stop) =
            (is_set(machine, threads, "may_wait"), is_set(machine, threads, "may_stop"));
        let counter = |key, trail, turn, may_stop, wait| Counter {
            name: "".into(),
            key,
            trail,
            turn,
            may_stop,
            may_wait,
            wait,
            hides_state: false,
            may_block: false,
            live: BTreeSet::new(),
        };
        let first = self.add("start", counter(None, Vec::new(), 0, may_stop, Wait::Nothing));
        let mut from = first;
        while let Some(Counter { trail, turn, .. }) = self.counters.get(from) {
            let turn = *turn;
            machine.scheduling.turn = turn;
            let found = paths(machine, &trail.clone(), &|machine| {
                machine.call_library("run_actor", first, vec![threads.clone()])
            });
            for end in found.ends.iter().filter(|end| end.state.turn.number == turn) {
                let mut transition = mover.ended(machine, end, learnt);
                let mut to = None;
                if let (Err(Jump::Paused(pause)), None) = (&end.flow, &transition.stop) {
                    learnt.contended.extend(pause.locks.iter().map(|(name, _)| name.clone()));
                    let known = self.counters[first..]
                        .iter()
                        .position(|counter| counter.key == Some(pause.key))
                        .map(|at| first + at);
                    let label = if pause.label.is_empty() { RESUME } else { &pause.label };
                    let new = counter(
                        Some(pause.key),
                        end.trail.clone(),
                        turn + 1,
                        may_stop && !pause.is_inside_call,
                        pause.wait,
                    );
                    let new = Counter { hides_state: pause.hides_state, ..new };
                    match known {
                        None if self.counters.len() >= MAX_COUNTERS => {
                            transition.fail("a thread can pause in too many ways")
                        }
                        _ => to = Some((known.unwrap_or_else(|| self.add(label, new)), pause.clone())),
                    }
                }
                self.edges.push(Edge { from, to, is_fault: end.state.turn.is_fault, transition });
            }
            for stopped in found.stops.iter().filter(|stopped| stopped.turn.number == turn) {
                match stopped.cause {
                    Stop::Blocked => self.counters[from].may_block |= !stopped.turn.is_fault,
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
            self.counters.iter().filter(|counter| counter.may_stop).map(|counter| {
                let is_parked = Term::argument("actor").is_in(&variable(PARKED));
                is_at(&counter.name).and(&Term::bool(counter.wait != Wait::Nothing).and(&is_parked).not())
            }),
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

    fn idle(&self, transitions: &[Transition], actors: &Term) -> Idle {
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
        let is_parked = actor.is_in(&variable(PARKED));
        let can_move = any_counter(&|at, counter| match counter.may_block {
            true => some_edge(at, &|edge| !edge.is_fault),
            false => Term::bool(counter.wait == Wait::Nothing).or(&is_parked.not()),
        });
        let may_time_out = any_counter(&|_, counter| {
            Term::bool(matches!(counter.wait, Wait::Notification { is_timed: true, .. })).and(&is_parked)
        });
        // Idle workers that share a receiver queue up at its lock.
        let shares_receiver = any_counter(&|_, counter| {
            let is_at_channel = matches!(counter.wait, Wait::Notification { is_channel: true, .. });
            Term::bool(counter.may_wait && is_at_channel).and(&is_parked)
        });
        let is_stuck = any_counter(&|_, counter| {
            let is_excused = Term::bool(counter.may_wait).and(&is_parked.or(&shares_receiver));
            Term::bool(counter.may_block || counter.wait != Wait::Nothing).and(&is_excused.not())
        });
        let has_stopped = if self.counters.iter().any(|counter| counter.may_stop) {
            some(is_at(STOPPED))
        } else {
            Term::bool(false)
        };
        Idle {
            none_can_move: can_move.not(),
            none_is_stuck: is_stuck.not().or(&may_time_out).or(&has_stopped),
            no_lock_is_held: any_counter(&|_, counter| Term::bool(counter.hides_state)).not(),
        }
    }
}
