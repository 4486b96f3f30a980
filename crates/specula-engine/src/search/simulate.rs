//! Random behaviours. Each depends only on the seed and its number, and so not on the workers.

use std::mem;

use rustc_hash::FxHashMap;

use super::expand::{Cause, Event, Expander, Known, Rules, Source};
use super::replay::Replayer;
use super::table::Table;
use super::workers::Workers;
use super::{Cut, Run, Simulation, Stop, ViolationKind};
use crate::liveness::{self, Bits, Graph, Lasso};
use crate::run::{Context, Flow, Visit};
use crate::value::hash;
use crate::{State, Value};

/// The behaviours between two merges.
const BATCH: u64 = 64;

/// Draws a group, and then one of its items.
pub(crate) fn draw<T, K: PartialEq>(
    random: &mut fastrand::Rng,
    mut items: Vec<T>,
    group: impl Fn(&T) -> K,
) -> Option<T> {
    let mut groups = Vec::new();
    for key in items.iter().map(&group) {
        if !groups.contains(&key) {
            groups.push(key);
        }
    }
    let drawn = random.choice(groups)?;
    items.retain(|item| group(item) == drawn);
    random.choice(items)
}

struct Candidate {
    fingerprint: u64,
    action: Option<u32>,
    state: State,
}

/// What one behaviour found.
#[derive(Default)]
struct Walk {
    salt: u64,
    states: Vec<State>,
    fingerprints: Vec<u64>,
    generated: u64,
    counts: Vec<u64>,
    cut: Cut,
    /// Each with the states that lead to it.
    problems: Vec<(Cause, Vec<State>)>,
    /// Each with the index of its temporal property, and its states.
    lassos: Vec<(usize, Lasso, Vec<State>)>,
    nodes: Vec<Node>,
}

/// The atoms that hold of an explored state, of its stuttering step, and of its steps by their target.
#[derive(Default)]
struct Node {
    state: Bits,
    stutter: Bits,
    edges: Vec<(u64, Bits)>,
}

pub(super) fn search<'e>(
    run: &mut Run<'_>,
    rules: &'e Rules<'e>,
    workers: &mut Workers<'e>,
    simulation: Simulation,
) {
    let (nothing, mut seen) = (Table::new(false), Table::new(false));
    let mut counts = vec![0; rules.plan.sites.len()];
    let mut start = Walk::default();
    let known = Known { seen: &nothing, reported: &run.reported, at_bound: false, width: None, finds: None };
    let (starts, _) = start.expand(&mut workers.own, known);
    let mut flow = merge(run, rules, &workers.own.machine.context, start, &mut seen, &mut counts);
    let steps = simulation.steps.min(run.options.max_depth.unwrap_or(usize::MAX));
    let (seed, mut done) = (run.model.seed(), 0);
    while flow == Flow::Continue && done < simulation.behaviors && !starts.is_empty() {
        let known =
            Known { seen: &nothing, reported: &run.reported, at_bound: false, width: None, finds: None };
        let walks =
            workers.run_in_order(BATCH.min(simulation.behaviors - done) as usize, |expander, number| {
                let salt = hash::combine(
                    Value::from(seed).content_hash(),
                    Value::from(done + number as u64).content_hash(),
                );
                Walk { salt, ..Walk::default() }.take(expander, rules, &starts, steps, known)
            });
        done += walks.len() as u64;
        let context = &workers.own.machine.context;
        let stopped = walks
            .into_iter()
            .any(|walk| merge(run, rules, context, walk, &mut seen, &mut counts) == Flow::Stop);
        run.outcome.stopped = run.outcome.stopped.or(context.exit.then_some(Stop::Exit));
        flow = if stopped || done == simulation.behaviors {
            Flow::Stop
        } else {
            run.pause(simulation.behaviors - done)
        };
    }
    run.cover(&counts, |_| None);
}

fn merge(
    run: &mut Run<'_>,
    rules: &Rules<'_>,
    context: &Context,
    walk: Walk,
    seen: &mut Table,
    counts: &mut [u64],
) -> Flow {
    walk.fingerprints.iter().for_each(|&fingerprint| _ = seen.insert(fingerprint));
    counts.iter_mut().zip(walk.counts).for_each(|(total, count)| *total += count);
    let outcome = &mut run.outcome;
    outcome.distinct_states = seen.len() as u64;
    outcome.generated_states += walk.generated;
    outcome.depth = outcome.depth.max(walk.states.len());
    outcome.cut.constraint |= walk.cut.constraint;
    outcome.cut.depth |= walk.cut.depth;
    let replayer = || Replayer::new(rules, &Context { salt: walk.salt, ..context.clone() });
    for (cause, states) in walk.problems {
        if run.record(cause, || replayer().labelled(states)) == Flow::Stop {
            return Flow::Stop;
        }
    }
    for (index, lasso, states) in walk.lassos {
        let (name, span, _) = &rules.plan.temporal.properties[index];
        if !run.has_reported(name)
            && run.violated(ViolationKind::Temporal, name.clone(), *span, replayer().looped(&lasso, states))
                == Flow::Stop
        {
            return Flow::Stop;
        }
    }
    run.outcome.cut.states = run.options.max_states.is_some_and(|limit| run.outcome.distinct_states >= limit);
    if run.outcome.cut.states { Flow::Stop } else { Flow::Continue }
}

impl Walk {
    fn take(
        mut self,
        expander: &mut Expander<'_>,
        rules: &Rules<'_>,
        starts: &[Candidate],
        steps: usize,
        known: Known<'_>,
    ) -> (Self, Flow) {
        let mut random = fastrand::Rng::with_seed(self.salt);
        expander.machine.context.salt = self.salt;
        expander.machine.context.history.clear();
        let first = &starts[random.usize(..starts.len())];
        let mut next = Some(Candidate { state: first.state.clone(), ..*first });
        let mut flow = Flow::Continue;
        while let Some(Candidate { fingerprint, state, .. }) = next.take() {
            if rules.plan.observes_order {
                let context = &mut expander.machine.context;
                context
                    .history
                    .push(Visit { state: state.clone(), parent: self.states.len().checked_sub(1) });
                context.current = Some(self.states.len());
            }
            self.states.push(state);
            self.fingerprints.push(fingerprint);
            if self.states.len() > steps {
                self.cut.depth = true;
                break;
            }
            let candidates;
            (candidates, flow) = self.expand(expander, known);
            if flow == Flow::Continue && !expander.machine.context.exit {
                next = draw(&mut random, candidates, |candidate| candidate.action);
            }
        }
        self.counts = expander.machine.counts.iter_mut().map(mem::take).collect();
        if flow == Flow::Continue && rules.plan.checks_liveness() {
            self.look_for_lassos(rules);
        }
        (self, if expander.machine.context.exit { Flow::Stop } else { flow })
    }

    /// Checks every successor of the last state, or every initial state, and gives those to go on from.
    fn expand(&mut self, expander: &mut Expander<'_>, known: Known<'_>) -> (Vec<Candidate>, Flow) {
        expander.inspector.found.clear();
        let initial = Source::Initial { part: None, most: u64::MAX };
        let source = self.states.last().map_or(initial, |state| Source::State(state.values()));
        let mut flow = expander.expand(source, self.states.len(), known);
        self.cut.constraint |= mem::take(&mut expander.inspector.cut).constraint;
        let (mut candidates, mut edges) = (Vec::new(), Vec::new());
        let mut states = expander.inspector.writer.plain.drain(..);
        for event in expander.inspector.events.drain(..) {
            match event {
                Event::State { fingerprint, action, .. } => {
                    candidates.extend(states.next().map(|state| Candidate { fingerprint, action, state }))
                }
                Event::Edge { fingerprint, atoms } => edges.push((fingerprint, atoms)),
                Event::Problem(problem) => {
                    if matches!(problem.cause, Cause::Failed { .. }) {
                        flow = Flow::Stop;
                    }
                    let repeats = |(cause, _): &(Cause, _)| matches!((cause, &problem.cause), (Cause::Violated(a, _), Cause::Violated(b, _)) if a == b);
                    if !self.problems.iter().any(repeats) {
                        self.problems.push((
                            problem.cause,
                            self.states.iter().cloned().chain(problem.successor).collect(),
                        ));
                    }
                }
                Event::Done { generated, atoms } => {
                    self.generated += generated;
                    self.nodes.extend(atoms.map(|atoms| Node {
                        state: atoms.0,
                        stutter: atoms.1,
                        edges: mem::take(&mut edges),
                    }));
                }
            }
        }
        (candidates, flow)
    }

    /// Checks the temporal properties on the graph of the states that this behaviour went through.
    fn look_for_lassos(&mut self, rules: &Rules<'_>) {
        let (mut numbers, mut positions) = (FxHashMap::default(), Vec::new());
        for (position, &fingerprint) in self.fingerprints.iter().enumerate().take(self.nodes.len()) {
            numbers.entry(fingerprint).or_insert_with(|| {
                positions.push(position);
                positions.len() as u32 - 1
            });
        }
        let mut graph = Graph::default();
        graph.initial = 1;
        for &position in &positions {
            let Node { state, stutter, edges } = mem::take(&mut self.nodes[position]);
            graph.add_node(
                &state,
                stutter,
                edges.into_iter().filter_map(|(to, atoms)| Some((*numbers.get(&to)?, atoms))),
            );
        }
        let temporal = &rules.plan.temporal;
        for (index, (_, span, property)) in temporal.properties.iter().enumerate() {
            match liveness::violation(&graph, &temporal.fairness, property, Some(rules.interrupt)) {
                Ok(None) => {}
                Ok(Some(lasso)) => {
                    let states = lasso
                        .nodes
                        .iter()
                        .map(|&node| self.states[positions[node as usize]].clone())
                        .collect();
                    self.lassos.push((index, lasso, states));
                }
                Err(error) => {
                    self.problems.push((Cause::Failed { error: error.at(*span), action: None }, Vec::new()))
                }
            }
        }
    }
}
