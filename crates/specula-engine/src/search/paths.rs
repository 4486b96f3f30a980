//! Rebuilds states from their origins.

use rustc_hash::FxHashMap;

use super::expand::Rules;
use super::frontier::{NOBODY, Origin, Origins};
use super::replay::Replayer;
use crate::State;
use crate::run::{Context, Visit};

pub(super) struct Paths<'s, 'e> {
    pub replayer: Replayer<'e>,
    history: &'s [Visit],
    origins: &'s Origins,
    /// Each with its level.
    rebuilt: FxHashMap<u32, (State, usize)>,
}

impl<'s, 'e> Paths<'s, 'e> {
    pub(super) fn new(rules: &'e Rules<'e>, context: &'s Context, origins: &'s Origins) -> Self {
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

    pub(super) fn state(&mut self, node: u32) -> Option<(State, usize)> {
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
    pub(super) fn to(&mut self, node: u32) -> Option<Vec<State>> {
        let mut states =
            self.ancestry(node).map(|node| Some(self.state(node)?.0)).collect::<Option<Vec<_>>>()?;
        states.reverse();
        Some(states)
    }
}
