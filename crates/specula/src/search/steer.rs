//! Goes back to where the rarest paths were taken, and on from there.
//!
//! A path that no run took mostly lies a move or two beyond one that few did: behind the same guard, or in the
//! state that the rare one leaves.

use std::collections::HashMap;

use specula_trace::Event;
use specula_trace::job::Move;

use super::hash_of;
use crate::run::Run;

struct Lead {
    /// The fewest moves that are known to end with the path.
    moves: Vec<Move>,
    /// The events that took it.
    hits: usize,
    followed: usize,
}

/// The paths that runs have taken, in the order in which they were found.
#[derive(Default)]
pub(super) struct Leads {
    all: Vec<Lead>,
    by_path: HashMap<u64, usize>,
}

/// Branches in loops may follow the order of a hash table, and the same seed must give the same runs.
fn path_of(event: &Event) -> u64 {
    hash_of((&event.site.action, event.path.iter().filter(|branch| !branch.repeats).collect::<Vec<_>>()))
}

impl Leads {
    /// Says whether the run took a new path.
    pub(super) fn learn(&mut self, run: &Run) -> bool {
        let known = self.all.len();
        for (at, turn) in run.turns.iter().enumerate() {
            for event in &turn.step.events {
                let position = *self.by_path.entry(path_of(event)).or_insert(self.all.len());
                if position == self.all.len() {
                    self.all.push(Lead { moves: Vec::new(), hits: 0, followed: 0 });
                }
                let lead = &mut self.all[position];
                lead.hits += 1;
                // At the end of a run's moves there is nowhere to go.
                if !turn.at_bound && (lead.moves.is_empty() || at + 1 < lead.moves.len()) {
                    lead.moves = run.turns[..=at].iter().map(|turn| turn.step.clone()).collect();
                }
            }
        }
        self.all.len() > known
    }

    /// The moves that lead to the rarest path which has been followed less often than `limit`.
    pub(super) fn follow(&mut self, limit: usize) -> Option<Vec<Move>> {
        let open = self.all.iter_mut().filter(|lead| lead.followed < limit && !lead.moves.is_empty());
        let lead = open.min_by_key(|lead| lead.hits)?;
        lead.followed += 1;
        Some(lead.moves.clone())
    }
}
