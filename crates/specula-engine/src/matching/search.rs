//! Depth-first search for an order of the events, and states, that the model allows.

use rustc_hash::FxHashSet;
use specula_trace::Event;

use super::{Matched, Matcher};
use crate::{Error, Result, State};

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
        for (at, (_, event)) in events.iter().enumerate().skip(self.next) {
            if event.order[0] >= first_end && !candidates.is_empty() {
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
        // An order that did not happen may lead the model where it cannot be evaluated, so the search goes on.
        let mut failed = None;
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
            if let Some((event, error)) = self.expand(&mut search, at, &candidates, strict) {
                failed.get_or_insert((at, Ending::Failed(event, error)));
            }
        }
        let (last, ending) = failed.unwrap_or((furthest, Ending::Stuck(dead_ends)));
        search.found(last, ending)
    }

    /// What is pushed last is tried first: events before hidden steps, and the earliest event first.
    /// Gives the first event at which the model could not be evaluated, if there is one.
    fn expand(
        &mut self,
        search: &mut Search<'_>,
        at: usize,
        candidates: &[usize],
        strict: bool,
    ) -> Option<(usize, Error)> {
        let (position, state) = (search.nodes[at].position.clone(), search.nodes[at].matched.state.clone());
        let mut failure = None;
        match self.hidden_steps(&state) {
            Ok(steps) => {
                steps.into_iter().for_each(|step| search.push(Some(at), position.clone(), step, false))
            }
            Err(error) => failure = Some((search.events[candidates[0]].0, error)),
        }
        for &candidate in candidates.iter().rev() {
            let (number, event) = search.events[candidate];
            let ways =
                self.explanations(event, &state, strict).map_err(|error| failure = Some((number, error)));
            for way in ways.into_iter().flatten().rev() {
                let matched = Matched { event: Some(number), label: way.label, state: way.state };
                search.push(Some(at), position.after(candidate), matched, way.beyond_next);
            }
        }
        failure
    }

    fn hidden_steps(&mut self, from: &State) -> Result<Vec<Matched>> {
        if self.hidden.is_empty() || !self.model.within_constraints(from)? {
            return Ok(Vec::new());
        }
        let steps = self.successors(from, None)?;
        let hidden = steps.iter().filter(|step| step.label.def.is_some_and(|def| self.hidden.contains(&def)));
        Ok(hidden
            .map(|step| Matched { event: None, label: Some(step.label.clone()), state: step.state.clone() })
            .collect())
    }
}
