//! The fingerprints of the states seen so far.

/// Open addressing with linear probing. Fingerprints are already well mixed, and never 0.
pub(super) struct Table {
    keys: Vec<u64>,
    /// The number of each state, kept only where a graph is built.
    numbers: Option<Vec<u32>>,
    len: usize,
}

impl Table {
    pub(super) fn new(numbered: bool) -> Self {
        Self::with_slots(1 << 10, numbered)
    }

    fn with_slots(slots: usize, numbered: bool) -> Self {
        Self { keys: vec![0; slots], numbers: numbered.then(|| vec![0; slots]), len: 0 }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// The slot that holds the fingerprint, or the empty one where it belongs.
    #[inline]
    fn slot(&self, fingerprint: u64) -> usize {
        let mask = self.keys.len() - 1;
        let mut slot = fingerprint as usize & mask;
        while self.keys[slot] != fingerprint && self.keys[slot] != 0 {
            slot = (slot + 1) & mask;
        }
        slot
    }

    #[inline]
    pub(super) fn contains(&self, fingerprint: u64) -> bool {
        self.keys[self.slot(fingerprint)] != 0
    }

    /// How many fingerprints were inserted before this one.
    pub(super) fn number(&self, fingerprint: u64) -> Option<u32> {
        let slot = self.slot(fingerprint);
        self.numbers.as_ref().filter(|_| self.keys[slot] != 0).map(|numbers| numbers[slot])
    }

    /// Whether the fingerprint is new.
    pub(super) fn insert(&mut self, fingerprint: u64) -> bool {
        let is_new = self.put(fingerprint, self.len as u32);
        if self.len * 4 > self.keys.len() * 3 {
            self.grow();
        }
        is_new
    }

    fn put(&mut self, fingerprint: u64, number: u32) -> bool {
        let slot = self.slot(fingerprint);
        if self.keys[slot] != 0 {
            return false;
        }
        self.keys[slot] = fingerprint;
        if let Some(numbers) = &mut self.numbers {
            numbers[slot] = number;
        }
        self.len += 1;
        true
    }

    fn grow(&mut self) {
        let old = std::mem::replace(self, Self::with_slots(self.keys.len() * 2, self.numbers.is_some()));
        for (slot, &key) in old.keys.iter().enumerate().filter(|(_, key)| **key != 0) {
            self.put(key, old.numbers.as_ref().map_or(0, |numbers| numbers[slot]));
        }
    }
}
