//! Puts a test's events in order, and leaves out what a missing step may have changed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use super::attribution::Label;
use super::read::{Recorded, Spool};
use crate::{Origin, Trace};

const CRASHED: &str = "a process was killed or aborted";
const UNFINISHED: &str = "a thread was in the middle of a step when its process ended";
const FULL: &str = "a thread's recording reached its limit (SPECULA_RECORD_LIMIT) or could not be written";
const UNRECORDED: &str = "a thread could not create its file";

#[derive(Default)]
struct Gathered {
    events: Vec<Recorded>,
    /// When the first missing step started, and why it is missing.
    cut: Option<(u64, &'static str)>,
    missing: u64,
}

impl Gathered {
    fn cut(&mut self, time: u64, cause: &'static str, missing: u64) {
        self.cut = self.cut.filter(|(earlier, _)| *earlier <= time).or(Some((time, cause)));
        self.missing = self.missing.saturating_add(missing);
    }
}

pub(super) fn traces(
    spools: Vec<Spool>,
    labels: &HashMap<u64, Label>,
    unrecorded_from: Option<u64>,
) -> Vec<Trace> {
    let mut tests = BTreeMap::<&Label, Gathered>::new();
    for spool in spools {
        let label = |owner| labels.get(&owner).unwrap_or(&labels[&spool.thread.number]);
        let cut = match spool.missing_from {
            Some(time) if spool.dropped > 0 => Some((time, FULL, spool.dropped)),
            Some(time) => Some((time, if spool.crashed { CRASHED } else { UNFINISHED }, 1)),
            None => spool.crashed.then_some((u64::MAX, CRASHED, 0)),
        };
        if let Some((time, cause, missing)) = cut {
            tests.entry(label(spool.owner)).or_default().cut(time, cause, missing);
        }
        for recorded in spool.events {
            tests.entry(label(recorded.owner)).or_default().events.push(recorded);
        }
    }
    if let Some(time) = unrecorded_from {
        tests.values_mut().for_each(|test| test.cut(time, UNRECORDED, 1));
    }
    tests.into_iter().map(|((name, _), test)| trace(name, test)).collect()
}

fn trace(name: &str, Gathered { mut events, cut, missing }: Gathered) -> Trace {
    let mut trace = Trace::new(name, Origin::Test);
    if let Some((time, cause)) = cut {
        let left_out = keep_before(time, &mut events);
        trace.cut = Some(cause.to_owned());
        trace.lost = Some(missing.saturating_add(left_out)).filter(|&lost| lost > 0);
    }
    events.sort_by_key(|recorded| recorded.event.order);
    forget_racy_state(&mut events);
    // Times, threads and addresses differ from run to run; their order of appearance need not.
    let mut times: Vec<u64> = events.iter().flat_map(|recorded| recorded.event.order).collect();
    times.sort_unstable();
    times.dedup();
    let (mut actors, mut objects) = (HashMap::new(), HashMap::new());
    for Recorded { mut event, thread, .. } in events {
        let (next_actor, next_object) = (actors.len() as u32, objects.len() as u64);
        event.actor = Some(*actors.entry(thread).or_insert(next_actor));
        event.object = event.object.map(|address| *objects.entry(address).or_insert(next_object));
        event.order = event.order.map(|time| times.partition_point(|&earlier| earlier < time) as u64);
        trace.events.push(event);
    }
    trace
}

/// Keeps the events that no missing one can have preceded, and counts the others.
fn keep_before(mut cut: u64, events: &mut Vec<Recorded>) -> u64 {
    // A step that spans the cut may have seen the missing one, and those that it overlaps may have seen it.
    events.sort_by_key(|recorded| Reverse(recorded.event.order[1]));
    let is_tainted = |recorded: &&Recorded| {
        let [start, end] = recorded.event.order;
        (end >= cut).then(|| cut = cut.min(start)).is_some()
    };
    let tainted = events.iter().take_while(is_tainted).count();
    events.drain(..tainted);
    tainted as u64
}

/// What a step saw through `&self` may be another thread's work if their steps overlap.
fn forget_racy_state(events: &mut [Recorded]) {
    let mut busy_until = None;
    for index in 0..events.len() {
        let [start, end] = events[index].event.order;
        let overlaps =
            busy_until > Some(start) || events.get(index + 1).is_some_and(|next| next.event.order[0] < end);
        let Recorded { event, racy, .. } = &mut events[index];
        for (state, is_racy) in [&mut event.before, &mut event.after].into_iter().zip(*racy) {
            if overlaps && is_racy {
                state.clear();
            }
        }
        busy_until = busy_until.max(Some(end));
    }
}
