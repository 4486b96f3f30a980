//! What the recorded path of an event must be, for each path of a derived model.

use specula_engine::matching::{ExpectedPath, Matcher};
use specula_source::index::Index;

use crate::{Loaded, Subject};

impl Subject {
    /// Has the matcher tell which disjunct explains each event, if the model is derived.
    pub fn expect_paths(&self, _: &Index, loaded: &Loaded, matcher: &mut Matcher<'_>) {
        for step in loaded.derived.iter().flat_map(|derived| &derived.steps) {
            if let Some(action) = loaded.model.spec().lookup(&step.operator) {
                matcher.expect_paths(action, vec![ExpectedPath::default(); step.paths.len()]);
            }
        }
    }
}
