//! Which disjunct of an action a step went through, and whether the event's recorded path is that disjunct's.

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use specula_tla::Span;
use specula_tla::tree::{DefId, ExprKind};
use specula_trace::{Branch, Event};

use super::{MAX_CACHED_STATES, Matcher, Reason};
use crate::{BranchEnd, Label, Result, State, Value};

/// What the path of an event must look like if it is a step of one disjunct.
#[derive(Clone, Debug, Default)]
pub struct ExpectedPath {
    pub required: Vec<Branch>,
    pub forbidden: Vec<Branch>,
}

/// An action with its arguments, and the state that it starts from.
type Call = (DefId, Vec<Value>, State);
/// Each successor, with the position of a disjunct that leads to it.
type Ways = Arc<[(State, usize)]>;

#[derive(Default)]
pub(super) struct Paths {
    expected: FxHashMap<DefId, Vec<ExpectedPath>>,
    ways: RefCell<FxHashMap<Call, Ways>>,
}

impl ExpectedPath {
    /// A branch that speaks against the event, and whether the event has it.
    fn misfit(&self, event: &Event) -> Option<(&Branch, bool)> {
        let missing = self.required.iter().find(|branch| !event.path.contains(branch));
        let extra = || self.forbidden.iter().find(|branch| event.path.contains(branch));
        missing.map(|branch| (branch, false)).or_else(|| Some((extra()?, true)))
    }
}

impl Matcher<'_> {
    /// From now on the action's events are held to these, one for each of its [`Matcher::disjuncts`].
    pub fn expect_paths(&mut self, action: DefId, paths: Vec<ExpectedPath>) {
        self.paths.expected.insert(action, paths);
    }

    /// The outermost disjuncts of an action, or else its whole body.
    pub fn disjuncts(&self, action: DefId) -> Vec<Span> {
        let Some(body) = self.model.spec()[action].expr() else { return Vec::new() };
        match &body.kind {
            ExprKind::Or(all) => all.iter().map(|disjunct| disjunct.span).collect(),
            _ => vec![body.span],
        }
    }

    /// The positions of the disjuncts that explain the step and the event's path.
    pub fn paths_taken(&self, event: &Event, from: &State, label: &Label, to: &State) -> Result<Vec<usize>> {
        let mut candidates = self.candidates(from, label, to)?;
        candidates.retain(|(_, expected)| expected.misfit(event).is_none());
        Ok(candidates.into_iter().map(|(at, _)| at).collect())
    }

    pub(super) fn wrong_path(
        &self,
        event: &Event,
        from: &State,
        label: Option<&Label>,
        to: &State,
    ) -> Result<Option<Reason>> {
        let Some((label, action)) = label.and_then(|label| Some((label, label.def?))) else {
            return Ok(None);
        };
        let candidates = self.candidates(from, label, to)?;
        let misfits = candidates.iter().map(|(at, expected)| Some((*at, expected.misfit(event)?)));
        let first = misfits.collect::<Option<Vec<_>>>().and_then(|misfits| misfits.first().copied());
        Ok(first.map(|(at, (branch, is_recorded))| Reason::Path {
            branch: branch.clone(),
            is_recorded,
            span: self.disjuncts(action)[at],
        }))
    }

    fn candidates(&self, from: &State, label: &Label, to: &State) -> Result<Vec<(usize, &ExpectedPath)>> {
        let Some((action, expected)) = label.def.and_then(|def| Some((def, self.paths.expected.get(&def)?)))
        else {
            return Ok(Vec::new());
        };
        if let [only] = expected.as_slice() {
            return Ok(vec![(0, only)]);
        }
        let ways = self.ways(action, &label.args, from)?;
        let leading_there = ways.iter().filter(|(state, _)| state == to);
        Ok(leading_there.filter_map(|(_, at)| Some((*at, expected.get(*at)?))).collect())
    }

    fn ways(&self, action: DefId, args: &[Value], from: &State) -> Result<Ways> {
        let (key, mut known) = ((action, args.to_vec(), from.clone()), self.paths.ways.borrow_mut());
        if let Some(ways) = known.get(&key) {
            return Ok(ways.clone());
        }
        if known.len() >= MAX_CACHED_STATES {
            known.clear();
        }
        let disjuncts = self.disjuncts(action);
        let way = |branch: crate::Branch| {
            let BranchEnd::Successor { state, assigned_by } = branch.end else { return None };
            let mut conjuncts = branch.passed.iter().chain(&assigned_by);
            Some((state, conjuncts.find_map(|span| disjuncts.iter().position(|all| all.contains(*span)))?))
        };
        let ways: Ways =
            self.model.explain(Some((action, args)), from)?.into_iter().filter_map(way).collect();
        known.insert(key, ways.clone());
        Ok(ways)
    }
}
