//! What the recorded path of an event must be, for each path of a derived model.

use specula_derive::{Step, StepPath, written_name};
use specula_engine::matching::{ExpectedPath, Matcher};
use specula_source::branches::{Branch, ForkKind};
use specula_source::index::{Index, Role};

use super::coverage::as_recorded;
use crate::{Loaded, Subject};

impl Subject {
    /// Has the matcher hold each event's path against the disjunct that explains it, if the model is derived.
    pub fn expect_paths(&self, index: &Index, loaded: &Loaded, matcher: &mut Matcher<'_>) {
        for step in loaded.derived.iter().flat_map(|derived| &derived.steps) {
            if let Some(action) = loaded.model.spec().lookup(&step.operator) {
                matcher.expect_paths(action, self.expected_paths(index, step));
            }
        }
    }

    fn expected_paths(&self, index: &Index, step: &Step) -> Vec<ExpectedPath> {
        let function = index
            .function_at(&step.location.file, step.location.line())
            .filter(|function| !self.config.written.contains_key(&written_name(function)));
        let mut branches = function.map(|function| function.branches()).unwrap_or_default();
        // The model has a loop as a whole, and a condition as one formula.
        branches.retain(|branch| {
            branch.is_recorded && !branch.fork.repeats && branch.fork.kind != ForkKind::ShortCircuit
        });
        // The first event of an operation also has the branches before it, which are an earlier step's in the model.
        let is_whole = function.is_some_and(|function| matches!(function.role, Role::Action(_)));
        let expected = |path: &StepPath| {
            let certainty = |branch: &Branch| {
                let (start, answer) = (branch.fork.token.start(), branch.answer);
                let same = path.branches.iter().filter(|it| it.fork == (start.line, start.column));
                same.filter(|it| it.answer == answer).map(|it| it.is_certain).max()
            };
            let with = |wanted| branches.iter().filter(move |it| certainty(it) == wanted).map(as_recorded);
            ExpectedPath {
                required: with(Some(true)).collect(),
                forbidden: with(None).filter(|_| is_whole).collect(),
            }
        };
        step.paths.iter().map(expected).collect()
    }
}
