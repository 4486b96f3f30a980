//! A sliding window of counters in an array, shifted through slices.

const SLOTS: usize = 3;

#[specula::state]
#[derive(Clone, Debug, Default)]
pub struct Window {
    hits: [u16; SLOTS],
    peaks: [u16; SLOTS],
}

fn clear(slots: &mut [u16]) {
    slots.iter_mut().for_each(|slot| *slot = 0);
}

impl Window {
    const LIMIT: u16 = 2;

    #[specula::action]
    pub fn hit(&mut self) -> bool {
        let admitted = self.hits.iter().sum::<u16>() < Self::LIMIT;
        self.hits[0] += u16::from(admitted);
        for (hits, peak) in self.hits.iter().zip(&mut self.peaks) {
            *peak = (*peak).max(*hits);
        }
        admitted
    }

    #[specula::action(ticks in 1..=4)]
    pub fn pass(&mut self, ticks: usize) {
        let ticks = ticks.min(SLOTS);
        self.hits.copy_within(..SLOTS - ticks, ticks);
        clear(&mut self.hits[..ticks]);
    }

    #[specula::action]
    pub fn forget(&mut self) {
        let [_, older @ ..] = &mut self.peaks;
        older.copy_from_slice(&self.hits[1..]);
    }

    #[specula::invariant]
    fn within_limit(&self) -> bool {
        self.hits.into_iter().map(u32::from).sum::<u32>() <= Self::LIMIT.into()
    }
}
