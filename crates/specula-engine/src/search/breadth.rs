//! Breadth-first search.
//!
//! States are numbered in the order in which one worker would find them. Workers expand a batch of states
//! against a table that does not change; their events are then merged in order. Of a state only its
//! fingerprint and its origin are kept once it has been explored.

use std::mem;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::expand::{Event, Expander, Known, Problem, Rules};
use super::frontier::{Frontier, NOBODY, Origin, Origins, Piece};
use super::replay::Replayer;
use super::store::Block;
use super::table::Table;
use super::workers::Workers;
use super::{Cut, Run, Stop, ViolationKind};
use crate::State;
use crate::liveness::{self, Bits, Graph};
use crate::run::{Context, Flow, Visit};

/// The most states that are explored between two merges. A job has the square root of their number.
const BATCH: usize = 1 << 14;
/// How many events ahead the merge fetches the table's memory.
const LOOKAHEAD: usize = 24;
/// Temporal properties are checked on the part explored so far at this many states, and each time the
/// number has grown fourfold.
const FIRST_LIVENESS_CHECK: usize = 20_000;

struct Chunk {
    events: Vec<Event>,
    /// One state for each [`Event::State`].
    blocks: Vec<Arc<Block>>,
    cut: Cut,
    counts: Vec<u64>,
    /// Sites, each with the first state of the chunk from which a step went through it.
    firsts: Vec<(usize, u32)>,
}

struct Search<'r, 'a, 'e> {
    run: &'r mut Run<'a>,
    rules: &'e Rules<'e>,
    /// That of the first worker. It has the kept states, if the model watches the search.
    context: Context,
    seen: Table,
    origins: Origins,
    queue: Frontier,
    /// The level of the states being explored; 0 for the initial predicate.
    level: usize,
    /// The state whose events are being merged.
    parent: u32,
    graph: Graph,
    edges: Vec<(u32, Bits)>,
    counts: Vec<u64>,
    firsts: FxHashMap<usize, u32>,
}

pub(super) fn search<'e>(run: &mut Run<'_>, rules: &'e Rules<'e>, workers: &mut Workers<'e>) {
    let mut search = Search {
        run,
        rules,
        context: mem::take(&mut workers.own.machine.context),
        seen: Table::new(rules.plan.checks_liveness()),
        origins: Origins::default(),
        queue: Frontier::default(),
        level: 0,
        parent: NOBODY,
        graph: Graph::default(),
        edges: Vec::new(),
        counts: vec![0; rules.plan.sites.len()],
        firsts: FxHashMap::default(),
    };
    search.explore(workers);
    let outcome = &mut search.run.outcome;
    // The steps of a state count once it is done, which the last may not be.
    outcome.generated_states = outcome.generated_states.max(outcome.distinct_states);
    let decided = outcome.failure.is_some() || (!outcome.violations.is_empty() && !rules.keep_going);
    if !decided && outcome.stopped != Some(Stop::Memory) {
        search.check_liveness();
    }
    search.cover();
    search.context.queue = search.queue.len() as u64;
    workers.own.machine.context = search.context;
}

impl<'e> Search<'_, '_, 'e> {
    fn explore(&mut self, workers: &mut Workers<'e>) {
        if self.batch(workers, &[Vec::new()], 1, 0) == Flow::Stop {
            return;
        }
        self.graph.initial = self.seen.len() as u32;
        let batch = if self.rules.plan.observes_order { 1 } else { BATCH };
        let (mut width, mut left_in_level, mut liveness_due) = (0, 0, FIRST_LIVENESS_CHECK);
        while self.queue.len() > 0 && self.run.pause(self.queue.len() as u64) == Flow::Continue {
            if left_in_level == 0 {
                (width, left_in_level, self.level) = (self.queue.len(), self.queue.len(), self.level + 1);
            }
            let count = left_in_level.div_ceil(left_in_level.div_ceil(batch));
            let size = count.isqrt();
            let jobs: Vec<_> =
                (0..count).step_by(size).map(|at| self.queue.take(size.min(count - at))).collect();
            left_in_level -= count;
            if self.batch(workers, &jobs, size, width) == Flow::Stop {
                return;
            }
            if self.parent as usize >= liveness_due && self.queue.len() > 0 {
                liveness_due *= 4;
                if self.check_liveness() == Flow::Stop {
                    return;
                }
            }
        }
    }

    /// Each job but the last has `size` states, out of a level of `width`. An empty one finds the initial states.
    fn batch(&mut self, workers: &mut Workers<'e>, jobs: &[Vec<Piece>], size: usize, width: usize) -> Flow {
        let outcome = &self.run.outcome;
        let context = &mut self.context;
        (context.queue, context.diameter) = (self.queue.len() as u64, outcome.depth);
        (context.distinct, context.generated) = (outcome.distinct_states, outcome.generated_states);
        context.current =
            (self.parent != NOBODY && self.rules.plan.observes_order).then_some(self.parent as usize);

        let at_bound = self.run.options.max_depth.is_some_and(|steps| self.level > steps);
        let width = (!self.rules.plan.observes_order).then_some(width);
        let known = Known { seen: &self.seen, reported: &self.run.reported, at_bound, width };
        let (level, first, witnesses) = (self.level, self.parent, self.run.options.witnesses);
        mem::swap(&mut self.context, &mut workers.own.machine.context);
        let chunks = workers.run_in_order(jobs.len(), |expander, number| {
            expand_chunk(
                expander,
                &jobs[number],
                first.wrapping_add((number * size) as u32),
                level,
                known,
                witnesses,
            )
        });
        mem::swap(&mut self.context, &mut workers.own.machine.context);

        if chunks.into_iter().any(|chunk| self.merge(chunk) == Flow::Stop) {
            return Flow::Stop;
        }
        if let Some(failure) = self.rules.store.failure.get() {
            (self.run.outcome.stopped, self.run.outcome.disk_failure) =
                (Some(Stop::Memory), Some(failure.clone()));
            return Flow::Stop;
        }
        if self.context.exit {
            self.run.outcome.stopped = Some(Stop::Exit);
            return Flow::Stop;
        }
        Flow::Continue
    }

    fn merge(&mut self, chunk: Chunk) -> Flow {
        self.run.outcome.cut.constraint |= chunk.cut.constraint;
        self.run.outcome.cut.depth |= chunk.cut.depth;
        self.counts.iter_mut().zip(chunk.counts).for_each(|(total, count)| *total += count);
        for (site, state) in chunk.firsts {
            self.firsts.entry(site).or_insert(state);
        }
        let mut states = chunk.blocks.iter().flat_map(|block| (0..block.len).map(move |at| (block, at)));
        let (mut events, mut was_new) = (chunk.events.into_iter(), false);
        events.as_slice().iter().take(LOOKAHEAD).for_each(|event| self.prepare(event));
        while let Some(event) = events.next() {
            events.as_slice().get(LOOKAHEAD).into_iter().for_each(|event| self.prepare(event));
            let mut flow = Flow::Continue;
            match event {
                Event::State { fingerprint, index, .. } => {
                    let state = states.next().filter(|_| !self.seen.contains(fingerprint));
                    was_new = state.is_some();
                    flow =
                        state.map_or(flow, |(block, position)| self.add(fingerprint, index, block, position));
                }
                Event::Edge { fingerprint, atoms } => {
                    self.edges.extend(self.seen.number(fingerprint).map(|to| (to, atoms)))
                }
                Event::Problem(problem) if problem.if_new && !was_new => {}
                Event::Problem(problem) => flow = self.problem(*problem),
                Event::Done { generated, atoms } => {
                    self.run.outcome.generated_states += generated;
                    if let Some(atoms) = atoms {
                        self.graph.add_node(&atoms.0, atoms.1, self.edges.drain(..));
                    }
                    self.parent = self.parent.wrapping_add(1);
                }
            }
            if flow == Flow::Stop {
                return flow;
            }
        }
        Flow::Continue
    }

    #[inline]
    fn prepare(&self, event: &Event) {
        if let Event::State { fingerprint, .. } | Event::Edge { fingerprint, .. } = event {
            self.seen.prefetch(*fingerprint);
        }
    }

    #[inline]
    fn add(&mut self, fingerprint: u64, index: u32, block: &Arc<Block>, position: usize) -> Flow {
        let outcome = &mut self.run.outcome;
        if self.run.options.max_states.is_some_and(|limit| outcome.distinct_states >= limit) {
            outcome.cut.states = true;
            return Flow::Stop;
        }
        if self.seen.len() == NOBODY as usize {
            outcome.stopped = Some(Stop::Memory);
            return Flow::Stop;
        }
        self.seen.insert(fingerprint);
        self.origins.push(Origin { parent: self.parent, index });
        (outcome.distinct_states, outcome.depth) = (self.seen.len() as u64, self.level + 1);
        if let Some(state) = block.plain(position).filter(|_| self.rules.plan.observes_order) {
            self.context.history.push(Visit { state: state.clone(), parent: self.context.current });
        }
        self.queue.push(block, position);
        Flow::Continue
    }

    fn problem(&mut self, problem: Problem) -> Flow {
        let Self { run, rules, context, origins, parent, .. } = self;
        run.record(problem.cause, || {
            let mut paths = Paths::new(rules, context, origins);
            let mut states = paths.to(*parent)?;
            states.extend(problem.successor);
            paths.replayer.labelled(states)
        })
    }

    fn check_liveness(&mut self) -> Flow {
        let temporal = &self.rules.plan.temporal;
        // Once the search has been stopped, what it found is still worth this last pass.
        let interrupt = self.run.outcome.stopped.is_none().then_some(&**self.rules.interrupt);
        for (name, span, property) in &temporal.properties {
            if self.run.has_reported(name) {
                continue;
            }
            let lasso = match liveness::violation(&self.graph, &temporal.fairness, property, interrupt) {
                Ok(Some(lasso)) => lasso,
                Ok(None) => continue,
                Err(error) => {
                    return self
                        .run
                        .record(super::Cause::Failed { error: error.at(*span), action: None }, || None);
                }
            };
            let mut paths = Paths::new(self.rules, &self.context, &self.origins);
            let states = lasso
                .nodes
                .iter()
                .map(|&node| paths.state(node).map(|(state, _)| state))
                .collect::<Option<_>>();
            let behavior = states.and_then(|states| paths.replayer.looped(&lasso, states));
            if self.run.violated(ViolationKind::Temporal, name.clone(), *span, behavior) == Flow::Stop {
                return Flow::Stop;
            }
        }
        Flow::Continue
    }

    fn cover(&mut self) {
        let Self { run, rules, context, origins, firsts, counts, .. } = self;
        let mut paths = None;
        run.cover(counts, |site| {
            let paths = paths.get_or_insert_with(|| Paths::new(rules, context, origins));
            let states = paths.to(*firsts.get(&(site as usize))?)?;
            let mut behavior = paths.replayer.labelled(states)?;
            let step = paths.replayer.through(behavior.last(), behavior.steps.len() + 1, site)?;
            behavior.steps.push(step);
            Some(behavior)
        });
    }
}

fn expand_chunk(
    expander: &mut Expander<'_>,
    pieces: &[Piece],
    first: u32,
    level: usize,
    known: Known<'_>,
    witnesses: bool,
) -> (Chunk, Flow) {
    let (rules, mut reader, mut firsts) =
        (expander.inspector.rules, expander.reader.take().unwrap_or_default(), Vec::new());
    let mut untaken: Vec<_> = (0..expander.machine.counts.len()).filter(|_| witnesses).collect();
    let mut flow = if pieces.is_empty() { expander.expand(None, level, known) } else { Flow::Continue };
    let states =
        pieces.iter().flat_map(|piece| piece.positions.clone().map(move |position| (piece, position)));
    for (offset, (piece, position)) in states.enumerate() {
        let (variables, follows) = (rules.plan.pool.program.variables, position > piece.positions.start);
        let state = reader.state(&rules.store, &piece.block, position, variables, follows);
        flow = state.map_or(Flow::Stop, |state| expander.expand(Some(state), level, known));
        let taken = untaken.extract_if(.., |site| expander.machine.counts[*site] > 0);
        firsts.extend(taken.map(|site| (site, first + offset as u32)));
        if flow == Flow::Stop {
            break;
        }
    }
    expander.reader = Some(reader);
    let Expander { machine, inspector, .. } = expander;
    let counts = machine.counts.iter_mut().map(mem::take).collect();
    let (events, blocks) = (inspector.events.drain(..).collect(), inspector.writer.finish(&rules.store));
    (Chunk { events, blocks, cut: mem::take(&mut inspector.cut), counts, firsts }, flow)
}

/// Rebuilds states from their origins.
struct Paths<'s, 'e> {
    replayer: Replayer<'e>,
    history: &'s [Visit],
    origins: &'s Origins,
    /// Each with its level.
    rebuilt: FxHashMap<u32, (State, usize)>,
}

impl<'s, 'e> Paths<'s, 'e> {
    fn new(rules: &'e Rules<'e>, context: &'s Context, origins: &'s Origins) -> Self {
        Self {
            replayer: Replayer::new(rules, context),
            history: &context.history,
            origins,
            rebuilt: FxHashMap::default(),
        }
    }

    fn ancestry(&self, node: u32) -> impl Iterator<Item = u32> + use<'s> {
        let origins = self.origins;
        let real = |node: u32| (node != NOBODY).then_some(node);
        std::iter::successors(real(node), move |&node| real(origins.of(node).parent))
    }

    fn state(&mut self, node: u32) -> Option<(State, usize)> {
        let missing: Vec<_> =
            self.ancestry(node).take_while(|node| !self.rebuilt.contains_key(node)).collect();
        for node in missing.into_iter().rev() {
            let Origin { parent, index } = self.origins.of(node);
            let (from, level) =
                self.rebuilt.get(&parent).map_or((None, 0), |(state, level)| (Some(state), *level));
            let state = match self.history.get(node as usize) {
                Some(visit) => visit.state.clone(),
                None => self.replayer.nth(from, level, index)?,
            };
            self.rebuilt.insert(node, (state, level + 1));
        }
        self.rebuilt.get(&node).cloned()
    }

    /// The states of a shortest path to `node`.
    fn to(&mut self, node: u32) -> Option<Vec<State>> {
        let mut states =
            self.ancestry(node).map(|node| Some(self.state(node)?.0)).collect::<Option<Vec<_>>>()?;
        states.reverse();
        Some(states)
    }
}
