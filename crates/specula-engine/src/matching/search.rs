//! Depth-first search for an order of the events, and states, that the model allows.

use rustc_hash::FxHashSet;
use specula_trace::Event;

use super::{Matched, Matcher};
use crate::{Error, Label, Result, State};

/// The search may try this many nodes, and so many more for each event.
const BUDGET: (usize, usize) = (200_000, 200);
/// Of the candidates that got furthest, this many are kept to be explained.
const MAX_DEAD_ENDS: usize = 12;

/// Which events are done: all before `next` but those in `passed_over`, whose intervals are still open.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Position {
    next: usize,
    passed_over: Vec<usize>,
}

impl Position {
    fn done(&self) -> usize {
        self.next - self.passed_over.len()
    }

    /// An event can come next unless a pending one ended before it began. The earliest end comes first.
    fn candidates(&self, events: &[(usize, &Event)]) -> Vec<usize> {
        let end = |at: &usize| events[*at].1.order[1];
        let mut candidates = self.passed_over.clone();
        let mut first_end = candidates.iter().map(end).min().unwrap_or(u64::MAX);
        for at in self.next..events.len() {
            if events[at].1.order[0] >= first_end && !candidates.is_empty() {
                break;
            }
            first_end = first_end.min(end(&at));
            candidates.push(at);
        }
        candidates.sort_by_key(end);
        candidates
    }

    fn after(&self, taken: usize) -> Position {
        let pending = self.passed_over.iter().copied().chain(self.next..taken);
        Position { next: self.next.max(taken + 1), passed_over: pending.filter(|at| *at != taken).collect() }
    }
}

struct Node {
    parent: Option<usize>,
    position: Position,
    matched: Matched,
    beyond_next: bool,
}

pub(super) enum Ending {
    Explained,
    /// The events that could not come next, each with a state and the node's path, where most were done.
    Stuck(Vec<(usize, State)>),
    Failed(usize, Error),
    GaveUp(usize),
}

pub(super) struct Found {
    /// To the end, or as far as any candidate got.
    pub(super) path: Vec<Matched>,
    pub(super) beyond_next: Option<usize>,
    pub(super) ending: Ending,
}

struct Search<'a> {
    events: &'a [(usize, &'a Event)],
    nodes: Vec<Node>,
    stack: Vec<usize>,
    seen: FxHashSet<(Position, State)>,
}

impl Search<'_> {
    fn push(&mut self, parent: Option<usize>, position: Position, matched: Matched, beyond_next: bool) {
        if self.seen.insert((position.clone(), matched.state.clone())) {
            self.stack.push(self.nodes.len());
            self.nodes.push(Node { parent, position, matched, beyond_next });
        }
    }

    fn found(&self, last: usize, ending: Ending) -> Found {
        let mut nodes: Vec<_> =
            std::iter::successors(self.nodes.get(last), |node| self.nodes.get(node.parent?)).collect();
        nodes.reverse();
        let beyond_next = nodes.iter().find(|node| node.beyond_next).and_then(|node| node.matched.event);
        Found { path: nodes.into_iter().map(|node| node.matched.clone()).collect(), beyond_next, ending }
    }
}

impl Matcher<'_> {
    /// `events` come with their positions in the trace.
    pub(super) fn search(&mut self, starts: Vec<State>, events: &[(usize, &Event)], strict: bool) -> Found {
        let mut search = Search { events, nodes: Vec::new(), stack: Vec::new(), seen: FxHashSet::default() };
        for state in starts.into_iter().rev() {
            search.push(
                None,
                Position { next: 0, passed_over: Vec::new() },
                Matched { event: None, label: None, state },
                false,
            );
        }
        let (mut furthest, mut dead_ends) = (search.stack.last().copied().unwrap_or(0), Vec::new());
        while let Some(at) = search.stack.pop() {
            let (position, state) =
                (search.nodes[at].position.clone(), search.nodes[at].matched.state.clone());
            let candidates = position.candidates(events);
            let Some(first) = candidates.first().map(|first| events[*first].0) else {
                return search.found(at, Ending::Explained);
            };
            if position.done() > search.nodes[furthest].position.done() {
                (furthest, dead_ends) = (at, Vec::new());
            }
            if position.done() == search.nodes[furthest].position.done() {
                let room = MAX_DEAD_ENDS.saturating_sub(dead_ends.len());
                dead_ends.extend(
                    candidates.iter().take(room).map(|candidate| (events[*candidate].0, state.clone())),
                );
            }
            if search.nodes.len() > BUDGET.0 + BUDGET.1 * events.len() {
                return search
                    .found(furthest, Ending::GaveUp(dead_ends.first().map_or(first, |(event, _)| *event)));
            }
            if let Err(error) = self.expand(&mut search, at, &candidates, strict) {
                return search.found(at, Ending::Failed(first, error));
            }
        }
        search.found(furthest, Ending::Stuck(dead_ends))
    }

    /// What is pushed last is tried first: events before hidden steps, and the earliest event first.
    fn expand(
        &mut self,
        search: &mut Search<'_>,
        at: usize,
        candidates: &[usize],
        strict: bool,
    ) -> Result<()> {
        let (position, state) = (search.nodes[at].position.clone(), search.nodes[at].matched.state.clone());
        if !self.hidden.is_empty() && self.model.within_constraints(&state)? {
            let is_hidden = |label: &Label| label.def.is_some_and(|def| self.hidden.contains(&def));
            let steps = self.model.successors(&state)?;
            for step in steps.into_iter().filter(|step| is_hidden(&step.label)) {
                search.push(
                    Some(at),
                    position.clone(),
                    Matched { event: None, label: Some(step.label), state: step.state },
                    false,
                );
            }
        }
        for &candidate in candidates.iter().rev() {
            let (number, event) = search.events[candidate];
            for way in self.explanations(event, &state, strict)?.into_iter().rev() {
                let matched = Matched { event: Some(number), label: way.label, state: way.state };
                search.push(Some(at), position.after(candidate), matched, way.beyond_next);
            }
        }
        Ok(())
    }
}
