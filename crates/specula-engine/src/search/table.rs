//! The fingerprints of the states seen so far.

/// The table grows one shard at a time, so it never needs room for two copies of itself.
const SHARD_BITS: u32 = 6;

/// Fingerprints are already well mixed, and never 0.
pub(super) struct Table {
    shards: Box<[Shard; 1 << SHARD_BITS]>,
    len: usize,
}

/// Open addressing with linear probing.
struct Shard {
    keys: Vec<u64>,
    /// The number of each state; empty unless a graph is built.
    numbers: Vec<u32>,
    len: usize,
}

impl Table {
    pub(super) fn new(numbered: bool) -> Self {
        Self { shards: Box::new(std::array::from_fn(|_| Shard::new(8, numbered))), len: 0 }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    fn shard(&self, fingerprint: u64) -> &Shard {
        &self.shards[(fingerprint >> (u64::BITS - SHARD_BITS)) as usize]
    }

    /// Starts to fetch the memory that a look-up will need.
    #[inline(always)]
    pub(super) fn prefetch(&self, fingerprint: u64) {
        let shard = self.shard(fingerprint);
        let (home, last) = (shard.home(fingerprint), shard.keys.len() - 1);
        prefetch(&shard.keys[home]);
        prefetch(&shard.keys[(home + 4) & last]);
        shard.numbers.get(home).into_iter().for_each(prefetch);
    }

    #[inline]
    pub(super) fn contains(&self, fingerprint: u64) -> bool {
        let shard = self.shard(fingerprint);
        shard.keys[shard.slot(fingerprint)] != 0
    }

    /// How many fingerprints were inserted before this one.
    #[inline]
    pub(super) fn number(&self, fingerprint: u64) -> Option<u32> {
        let shard = self.shard(fingerprint);
        let slot = shard.slot(fingerprint);
        shard.numbers.get(slot).copied().filter(|_| shard.keys[slot] != 0)
    }

    /// Whether the fingerprint is new.
    #[inline]
    pub(super) fn insert(&mut self, fingerprint: u64) -> bool {
        let shard = &mut self.shards[(fingerprint >> (u64::BITS - SHARD_BITS)) as usize];
        let is_new = shard.put(fingerprint, self.len as u32);
        self.len += usize::from(is_new);
        if shard.len * 4 > shard.keys.len() * 3 {
            shard.grow();
        }
        is_new
    }
}

impl Shard {
    fn new(slots: usize, numbered: bool) -> Self {
        Self { keys: vec![0; slots], numbers: vec![0; if numbered { slots } else { 0 }], len: 0 }
    }

    #[inline(always)]
    fn home(&self, fingerprint: u64) -> usize {
        fingerprint as usize & (self.keys.len() - 1)
    }

    /// The slot that holds the fingerprint, or the empty one where it belongs.
    #[inline]
    fn slot(&self, fingerprint: u64) -> usize {
        let mut slot = self.home(fingerprint);
        while self.keys[slot] != fingerprint && self.keys[slot] != 0 {
            slot = (slot + 1) & (self.keys.len() - 1);
        }
        slot
    }

    #[inline]
    fn put(&mut self, fingerprint: u64, number: u32) -> bool {
        let slot = self.slot(fingerprint);
        if self.keys[slot] != 0 {
            return false;
        }
        self.keys[slot] = fingerprint;
        if let Some(place) = self.numbers.get_mut(slot) {
            *place = number;
        }
        self.len += 1;
        true
    }

    #[cold]
    fn grow(&mut self) {
        let old = std::mem::replace(self, Self::new(self.keys.len() * 2, !self.numbers.is_empty()));
        for (slot, &key) in old.keys.iter().enumerate().filter(|(_, key)| **key != 0) {
            self.put(key, old.numbers.get(slot).copied().unwrap_or(0));
        }
    }
}

/// A large table is beyond the processor's caches. With a plain read, 7.5 million states took 1.2 times as long.
#[cfg(target_arch = "x86_64")]
#[expect(unsafe_code)]
#[inline(always)]
fn prefetch<T: Copy>(place: &T) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: every x86-64 has the instruction, and it changes nothing that a program can see.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(place).cast()) }
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn prefetch<T: Copy>(place: &T) {
    std::hint::black_box(*place);
}
