//! Breadth-first search.
//!
//! States are numbered in the order in which one worker would find them. Workers expand a batch of states
//! against a table that does not change; their events are then merged in order. Of a state only its
//! fingerprint and its origin are kept once it has been explored.

use std::mem;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::expand::{Event, Known, Problem, Rules};
use super::finds::Finds;
use super::frontier::{Frontier, NOBODY, Origin, Origins};
use super::jobs::{self, Chunk, Job};
use super::paths::Paths;
use super::store::Block;
use super::table::Table;
use super::workers::Workers;
use super::{Run, Stop, ViolationKind};
use crate::liveness::{self, Bits, Graph};
use crate::run::{Context, Flow, Visit};

/// The most states that are explored between two merges.
const BATCH: usize = 1 << 14;
/// More initial states than this are worth sharing out.
const MANY_INITIAL: usize = 1 << 10;
/// How many events ahead the merge fetches the table's memory.
const LOOKAHEAD: usize = 24;
/// Temporal properties are checked on the part explored so far at this many states, and each time the
/// number has grown fourfold.
const FIRST_LIVENESS_CHECK: usize = 20_000;

struct Search<'r, 'a, 'e> {
    run: &'r mut Run<'a>,
    rules: &'e Rules<'e>,
    /// That of the first worker. It has the kept states, if the model watches the search.
    context: Context,
    seen: Table,
    finds: Option<Finds>,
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
        finds: None,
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
        if self.start(workers) == Flow::Stop {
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
            let jobs = jobs::take(&mut self.queue, self.parent, count);
            left_in_level -= count;
            let chunks = self.expand(workers, &jobs, width);
            if self.merge_all(chunks) == Flow::Stop {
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

    /// Finds the initial states: in parts, once they have proved to be many.
    fn start(&mut self, workers: &mut Workers<'e>) -> Flow {
        let (plan, most) = (self.rules.plan, self.run.options.max_states.unwrap_or(u64::MAX));
        let whole = |most| [Job::Initial { part: None, most }];
        let trial = if plan.can_repeat_start { most.min(MANY_INITIAL as u64) } else { most };
        let mut chunks = self.expand(workers, &whole(trial), 0);
        if trial < most && chunks.iter().any(|chunk| chunk.states() > MANY_INITIAL) {
            let machine = &mut workers.own.machine;
            let parts = plan.behavior.as_ref().map_or_else(Vec::new, |(init, _)| init.parts(machine));
            let jobs: Vec<_> =
                parts.into_iter().map(|part| Job::Initial { part: Some(part), most }).collect();
            let whole = whole(most);
            chunks = self.expand(workers, if jobs.is_empty() { &whole } else { &jobs }, MANY_INITIAL);
            jobs::join_initial(&mut chunks);
        }
        self.merge_all(chunks)
    }

    /// `width` is the number of states in the level.
    fn expand(&mut self, workers: &mut Workers<'e>, jobs: &[Job], width: usize) -> Vec<Chunk> {
        let outcome = &self.run.outcome;
        let context = &mut self.context;
        (context.queue, context.diameter) = (self.queue.len() as u64, outcome.depth);
        (context.distinct, context.generated) = (outcome.distinct_states, outcome.generated_states);
        context.current =
            (self.parent != NOBODY && self.rules.plan.observes_order).then_some(self.parent as usize);

        let at_bound = self.run.options.max_depth.is_some_and(|steps| self.level > steps);
        let width = (!self.rules.plan.observes_order).then_some(width);
        let is_shared =
            workers.count() > 1 && jobs.len() > 1 && self.seen.len().max(width.unwrap_or(0)) >= MANY_INITIAL;
        let finds = is_shared.then(|| &*self.finds.get_or_insert_default());
        let known = Known { seen: &self.seen, reported: &self.run.reported, at_bound, width, finds: None };
        let (level, witnesses) = (self.level, self.run.options.witnesses);
        mem::swap(&mut self.context, &mut workers.own.machine.context);
        let stretches = jobs::stretches(jobs.len(), workers.count());
        let chunks = workers.run_in_order(stretches.len(), |expander, stretch| {
            let (mut chunks, mut flow) = (Vec::new(), Flow::Continue);
            for number in stretches[stretch].clone() {
                let known = Known { finds: finds.and_then(|finds| finds.for_job(number)), ..known };
                let chunk;
                (chunk, flow) = jobs[number].run(expander, level, known, witnesses);
                chunks.push(chunk);
                if flow == Flow::Stop {
                    break;
                }
            }
            (chunks, flow)
        });
        mem::swap(&mut self.context, &mut workers.own.machine.context);
        chunks.into_iter().flatten().collect()
    }

    fn merge_all(&mut self, chunks: Vec<Chunk>) -> Flow {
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
