//! Which test each thread worked for.
//!
//! A process that runs one test says so. Where tests share a process, the harness names each test's thread after
//! it, and stable Rust does not tell a thread's parent. Work that annotated code spawned names its owner. Any other
//! thread goes with the test whose objects it touched, unless that leaves a doubt.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::layout::Thread;
use super::read::Spool;

/// A trace's name, and a number that keeps apart namesakes from different processes.
pub(super) type Label = (String, u64);

/// A thread, with all that was done on its behalf.
struct Owner<'a> {
    thread: &'a Thread,
    is_test: bool,
    /// The time of its first step, and of its end.
    life: [u64; 2],
    objects: BTreeSet<u64>,
}

impl Owner<'_> {
    /// Addresses are used again, so an object is the same only for threads that were alive together.
    fn meets(&self, other: &Owner<'_>) -> bool {
        self.thread.process == other.thread.process
            && self.may_outlast(other)
            && other.may_outlast(self)
            && !self.objects.is_disjoint(&other.objects)
    }

    /// A test is alive long before its first step, if it has one at all: since before the threads that it spawned.
    fn may_outlast(&self, other: &Owner<'_>) -> bool {
        if other.is_test { other.thread.id < self.thread.id } else { self.life[1] >= other.life[0] }
    }

    fn label(&self) -> Label {
        let Thread { number, name, test, .. } = self.thread;
        match (test, name) {
            (Some(test), _) => (test.clone(), 0),
            (None, Some(name)) if self.is_test => (name.clone(), *number),
            (None, Some(name)) => (format!("thread {number} ({name})"), *number),
            (None, None) => (format!("thread {number}"), *number),
        }
    }
}

/// The trace of each thread, by its number.
pub(super) fn traces_of(spools: &[Spool]) -> HashMap<u64, Label> {
    let owners = owners(spools);
    let mut labels: HashMap<_, _> = owners.iter().map(|(number, owner)| (*number, owner.label())).collect();
    let shared = owners.values().filter(|owner| owner.thread.test.is_none() && !owner.objects.is_empty());
    let (tests, mut strays): (Vec<_>, Vec<_>) = shared.partition(|owner| owner.is_test);
    while !strays.is_empty() {
        let group = take_group(&mut strays);
        let met: Vec<_> = tests.iter().filter(|test| group.iter().any(|stray| stray.meets(test))).collect();
        let label = match met[..] {
            [test] => test.label(),
            [] => group[0].label(),
            _ => continue,
        };
        labels.extend(group.iter().map(|stray| (stray.thread.number, label.clone())));
    }
    labels
}

/// The first thread, and all that are joined to it by objects.
fn take_group<'a>(strays: &mut Vec<&'a Owner<'a>>) -> Vec<&'a Owner<'a>> {
    let mut group = vec![strays.remove(0)];
    let mut next = 0;
    while let Some(&member) = group.get(next) {
        group.extend(strays.extract_if(.., |stray| stray.meets(member)));
        next += 1;
    }
    group
}

fn owners(spools: &[Spool]) -> BTreeMap<u64, Owner<'_>> {
    let mut namesakes = HashMap::<_, BTreeSet<u64>>::new();
    for Spool { thread, .. } in spools {
        namesakes.entry((thread.process, &thread.name)).or_default().insert(thread.number);
    }
    let mut owners = BTreeMap::new();
    for Spool { thread, ended, .. } in spools {
        let is_test = thread.name.as_deref().is_some_and(is_path)
            && namesakes[&(thread.process, &thread.name)].len() == 1;
        let life = [u64::MAX, ended.unwrap_or(u64::MAX)];
        owners.insert(thread.number, Owner { thread, is_test, life, objects: BTreeSet::new() });
    }
    for recorded in spools.iter().flat_map(|spool| &spool.events) {
        if let Some(owner) = owners.get_mut(&recorded.owner) {
            let [start, end] = recorded.event.order;
            owner.life = [owner.life[0].min(start), owner.life[1].max(end)];
            owner.objects.extend(recorded.event.object);
        }
    }
    owners
}

fn is_path(name: &str) -> bool {
    name.chars().all(|c| c.is_alphanumeric() || "_:#".contains(c))
}
