//! Tasks with dependencies, and a breadth-first walk with a work list.

use std::collections::{BTreeSet, HashMap, VecDeque};

#[specula::state]
#[derive(Clone, Debug, Default)]
pub struct Build {
    needs: HashMap<u8, BTreeSet<u8>>,
    done: BTreeSet<u8>,
}

impl Build {
    fn closure(&self, task: u8) -> BTreeSet<u8> {
        let (mut found, mut queue) = (BTreeSet::new(), VecDeque::from(vec![task]));
        while let Some(next) = queue.pop_front() {
            if found.insert(next) {
                queue.extend(self.needs.get(&next).into_iter().flatten());
            }
        }
        found
    }

    #[specula::action(task in 0..3, on in 0..3)]
    pub fn depend(&mut self, task: u8, on: u8) -> bool {
        let is_fine = !self.done.contains(&task) && !self.closure(on).contains(&task);
        is_fine && self.needs.entry(task).or_default().insert(on)
    }

    #[specula::action(task in 0..3)]
    pub fn run(&mut self, task: u8) {
        if self.needs.get(&task).map_or(true, |needs| needs.is_subset(&self.done)) {
            self.done.insert(task);
        }
    }

    #[specula::invariant]
    fn needs_come_first(&self) -> bool {
        self.done.iter().all(|&task| (&self.closure(task) - &self.done).is_empty())
    }
}
