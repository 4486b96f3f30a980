//! Tells a worker of the new states that others have just found, so that it need not check and keep them too.
//!
//! Only the earliest job that finds a state counts, so no result depends on what is told or forgotten here.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// These bits of a fingerprint choose its place. There they hold the job that found it, counted from 1.
const PLACE: u64 = (1 << 16) - 1;

/// A newcomer takes the place. What an earlier batch has left is in the table of seen states by now.
pub(super) struct Finds(Vec<AtomicU64>);

/// The finds as one job uses them.
#[derive(Clone, Copy)]
pub(super) struct Finder<'a> {
    finds: &'a Finds,
    job: u64,
}

impl Default for Finds {
    fn default() -> Self {
        Self((0..=PLACE).map(|_| AtomicU64::new(0)).collect())
    }
}

impl Finds {
    pub(super) fn for_job(&self, number: usize) -> Option<Finder<'_>> {
        Some(Finder { finds: self, job: number as u64 + 1 }).filter(|finder| finder.job <= PLACE)
    }
}

impl Finder<'_> {
    /// False if an earlier job is known to have found the state. Otherwise this job must keep it.
    #[inline]
    pub(super) fn claim(self, fingerprint: u64) -> bool {
        let place = &self.finds.0[(fingerprint & PLACE) as usize];
        let (found, own) = (place.load(Relaxed), fingerprint & !PLACE | self.job);
        let is_earlier = found > own & !PLACE && found < own;
        if !is_earlier {
            place.store(own, Relaxed);
        }
        !is_earlier
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_state_in_an_earlier_job_takes_a_claim_away() {
        let finds = Finds::default();
        let claim = |job, fingerprint| finds.for_job(job).unwrap().claim(fingerprint);
        let (state, neighbour) = (0xabc_0007, 0xabd_0007);
        assert!(claim(3, 7), "an empty place holds no state");
        assert!(claim(5, state));
        assert!(!claim(6, state));
        assert!(claim(2, state));
        assert!(!claim(3, state));
        assert!(claim(4, neighbour));
        assert!(claim(6, state), "it has been forgotten");
        assert!(finds.for_job(1 << 16).is_none());
    }
}
