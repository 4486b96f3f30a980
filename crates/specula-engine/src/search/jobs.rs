//! The pieces of a breadth-first search that are handed to workers, and what comes back.

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use super::Cut;
use super::expand::{Event, Expander, Known, Source};
use super::frontier::{Frontier, Piece};
use super::store::Block;
use crate::run::{Flow, Part};

pub(super) enum Job {
    /// Finds the initial states, or a part of them, and gives up once it has more than `most`.
    Initial { part: Option<Part>, most: u64 },
    /// Explores consecutive states, of which the first has the number `first`.
    Explore { first: u32, pieces: Vec<Piece> },
}

pub(super) struct Chunk {
    pub events: Vec<Event>,
    /// One state for each [`Event::State`].
    pub blocks: Vec<Arc<Block>>,
    pub cut: Cut,
    pub counts: Vec<u64>,
    /// Sites, each with the first state of the chunk from which a step went through it.
    pub firsts: Vec<(usize, u32)>,
}

/// Makes jobs of the next `count` states. Coverage is counted by the job, so they must not depend on the workers.
pub(super) fn take(queue: &mut Frontier, first: u32, count: usize) -> Vec<Job> {
    let size = count.isqrt();
    let job = |at| Job::Explore { first: first + at as u32, pieces: queue.take(size.min(count - at)) };
    (0..count).step_by(size).map(job).collect()
}

/// The stretches in which `count` jobs are handed out. Neighbouring states share most of what a worker remembers,
/// so the first are long. The last are short, so that all workers end together.
pub(super) fn stretches(count: usize, workers: usize) -> Vec<Range<usize>> {
    let from =
        |start: usize| (start < count).then(|| start..start + ((count - start) / (workers + 1)).max(1));
    std::iter::successors(from(0), |last| from(last.end)).collect()
}

impl Job {
    pub(super) fn run(
        &self,
        expander: &mut Expander<'_>,
        level: usize,
        known: Known<'_>,
        witnesses: bool,
    ) -> (Chunk, Flow) {
        let mut firsts = Vec::new();
        let flow = match *self {
            Self::Initial { ref part, most } => {
                expander.expand(Source::Initial { part: part.as_ref(), most }, level, known)
            }
            Self::Explore { first, ref pieces } => {
                let mut untaken: Vec<_> = (0..expander.machine.counts.len()).filter(|_| witnesses).collect();
                explore(expander, pieces, level, known, |offset, counts| {
                    let taken = untaken.extract_if(.., |site| counts[*site] > 0);
                    firsts.extend(taken.map(|site| (site, first + offset as u32)));
                })
            }
        };
        let Expander { machine, inspector, .. } = expander;
        let counts = machine.counts.iter_mut().map(mem::take).collect();
        let (events, blocks) =
            (inspector.events.drain(..).collect(), inspector.writer.finish(&inspector.rules.store));
        (Chunk { events, blocks, cut: mem::take(&mut inspector.cut), counts, firsts }, flow)
    }
}

/// `explored` is told the position of each state, and the steps through each site so far.
fn explore(
    expander: &mut Expander<'_>,
    pieces: &[Piece],
    level: usize,
    known: Known<'_>,
    mut explored: impl FnMut(usize, &[u64]),
) -> Flow {
    let (rules, mut reader) = (expander.inspector.rules, expander.reader.take().unwrap_or_default());
    let mut flow = Flow::Continue;
    let states =
        pieces.iter().flat_map(|piece| piece.positions.clone().map(move |position| (piece, position)));
    for (offset, (piece, position)) in states.enumerate() {
        let (variables, follows) = (rules.plan.pool.program.variables, position > piece.positions.start);
        let state = reader.state(&rules.store, &piece.block, position, variables, follows);
        flow = state.map_or(Flow::Stop, |state| expander.expand(Source::State(state), level, known));
        explored(offset, &expander.machine.counts);
        if flow == Flow::Stop {
            break;
        }
    }
    expander.reader = Some(reader);
    flow
}

impl Chunk {
    pub(super) fn states(&self) -> usize {
        self.blocks.iter().map(|block| block.len).sum()
    }
}

/// Makes the events of the parts of the initial predicate those of the whole: its solutions are numbered
/// throughout, and it ends once.
pub(super) fn join_initial(chunks: &mut [Chunk]) {
    let (mut before, mut end) = (0, None);
    for chunk in chunks.iter_mut() {
        for event in &mut chunk.events {
            if let Event::State { index, .. } = event {
                *index += before as u32;
            }
        }
        end = chunk.events.pop_if(|event| matches!(event, Event::Done { .. }));
        if let Some(Event::Done { generated, .. }) = &mut end {
            before += *generated;
            *generated = before;
        }
    }
    chunks.last_mut().into_iter().for_each(|last| last.events.extend(end.take()));
}
