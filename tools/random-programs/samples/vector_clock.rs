//! Replicas with vector clocks, which are only partly ordered.

use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Clock([u8; 2]);

impl PartialOrd for Clock {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        let pairs = || std::iter::zip(self.0, other.0);
        match (pairs().all(|(a, b)| a <= b), pairs().all(|(a, b)| a >= b)) {
            (true, true) => Some(Ordering::Equal),
            (true, false) => Some(Ordering::Less),
            (false, true) => Some(Ordering::Greater),
            (false, false) => None,
        }
    }
}

#[specula::state]
#[derive(Clone, Debug, Default)]
pub struct Replicas {
    clocks: [Clock; 2],
    conflicts: bool,
}

impl Replicas {
    #[specula::action(at in 0..2)]
    pub fn write(&mut self, at: usize) {
        let own = &mut self.clocks[at].0[at];
        *own = (*own + 1).min(2);
    }

    #[specula::action(to in 0..2)]
    pub fn sync(&mut self, to: usize) {
        let theirs = self.clocks[1 - to];
        let ours = &mut self.clocks[to];
        self.conflicts = !(*ours <= theirs || *ours >= theirs);
        ours.0.iter_mut().zip(theirs.0.iter()).for_each(|(a, &b)| *a = std::cmp::max(*a, b));
    }

    #[specula::invariant]
    fn each_knows_itself_best(&self) -> bool {
        (0..2).all(|at| self.clocks.iter().map(|clock| clock.0[at]).max() == Some(self.clocks[at].0[at]))
    }
}
