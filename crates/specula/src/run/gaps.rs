//! What the runs of a driver could not explore. None of it may pass in silence.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gap {
    ForeignWake,
    UncheckedQuiescence,
    TimeoutsSpent,
    #[cfg(feature = "tokio")]
    SharedRuntime,
}

impl Gap {
    fn describe(self) -> &'static str {
        match self {
            Gap::ForeignWake => {
                "a thread that it did not start woke a task, at a moment that was not scheduled"
            }
            Gap::UncheckedQuiescence => {
                "invariants were not checked where nobody could move, because a parked actor held a lock of the state"
            }
            Gap::TimeoutsSpent => {
                "some runs ended with a timer or a timed wait pending, after all that `timeouts` allows"
            }
            #[cfg(feature = "tokio")]
            Gap::SharedRuntime => {
                "tasks that code without annotations spawned ran as one actor, `runtime`, in tokio's order"
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Gaps {
    met: BTreeSet<Gap>,
    /// By file and line: whether a `try_lock` there has found its lock taken.
    tries: BTreeMap<(&'static str, u32), bool>,
}

impl Gaps {
    pub(super) fn note(&mut self, gap: Gap) {
        self.met.insert(gap);
    }

    pub(super) fn has(&self, gap: Gap) -> bool {
        self.met.contains(&gap)
    }

    pub(super) fn note_try(&mut self, place: (&'static str, u32), was_taken: bool) {
        *self.tries.entry(place).or_default() |= was_taken;
    }

    pub(super) fn absorb(&mut self, other: Gaps) {
        self.met.extend(other.met);
        other.tries.into_iter().for_each(|(place, was_taken)| self.note_try(place, was_taken));
    }

    pub(super) fn describe(&self) -> Vec<String> {
        let always_free = self.tries.iter().filter(|(_, was_taken)| !**was_taken).map(|((file, line), _)| {
            format!("the attempt to lock at {file}:{line} never failed: a lock that is held for one step is never seen taken")
        });
        self.met.iter().map(|gap| gap.describe().to_owned()).chain(always_free).collect()
    }
}
