//! A bounded table of things that can be worked out again, found by a 64-bit hash.

/// The most entries in one cache. More would hit more often, but be further from the processor.
const MAX_ENTRIES: usize = 1 << 14;
pub(crate) const MAX_TRUTHS: usize = 1 << 16;
const FIRST_ENTRIES: usize = 1 << 8;
/// The most that the entries of one cache may weigh, as [`Value::weight`](crate::Value::weight) counts.
const MAX_WEIGHT: u64 = 1 << 22;

struct Entry<T> {
    key: u64,
    weight: u32,
    item: T,
}

/// Each key has one place, and a newcomer takes it. The table grows with use.
pub(crate) struct Cache<T> {
    entries: Vec<Option<Entry<T>>>,
    inserted: usize,
    weight: u64,
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), inserted: 0, weight: 0 }
    }
}

impl<T> Cache<T> {
    #[inline(always)]
    fn place(&self, key: u64) -> usize {
        key as usize & self.entries.len().wrapping_sub(1)
    }

    #[inline(always)]
    pub(crate) fn get(&self, key: u64) -> Option<&T> {
        let entry = self.entries.get(self.place(key))?.as_ref()?;
        (entry.key == key).then_some(&entry.item)
    }

    pub(crate) fn insert(&mut self, key: u64, weight: u32, item: T) {
        self.inserted += 1;
        if self.inserted * 4 > self.entries.len() && self.entries.len() < MAX_ENTRIES {
            self.grow();
        }
        let place = self.place(key);
        self.weight -= self.entries[place].take().map_or(0, |old| u64::from(old.weight));
        if self.weight + u64::from(weight) <= MAX_WEIGHT {
            self.weight += u64::from(weight);
            self.entries[place] = Some(Entry { key, weight, item });
        }
    }

    #[cold]
    fn grow(&mut self) {
        let size = (self.entries.len() * 2).max(FIRST_ENTRIES);
        let old = std::mem::replace(&mut self.entries, std::iter::repeat_with(|| None).take(size).collect());
        for entry in old.into_iter().flatten() {
            let place = self.place(entry.key);
            self.entries[place] = Some(entry);
        }
    }
}

/// A [`Cache`] of Booleans in one word each: the key, with the answer in place of its lowest bit.
/// The key's place implies that bit.
#[derive(Default)]
pub(crate) struct Truths {
    words: Vec<u64>,
    inserted: usize,
}

impl Truths {
    #[inline(always)]
    pub(crate) fn get(&self, key: u64) -> Option<bool> {
        let word = *self.words.get(key as usize & self.words.len().wrapping_sub(1))?;
        (word | 1 == key | 1).then_some(word & 1 == 1)
    }

    #[inline]
    pub(crate) fn insert(&mut self, key: u64, holds: bool) {
        self.inserted += 1;
        if self.inserted * 4 > self.words.len() && self.words.len() < MAX_TRUTHS {
            // Each word is then in both of the places that it may belong in.
            self.words = if self.words.is_empty() { vec![0; FIRST_ENTRIES] } else { self.words.repeat(2) };
        }
        let place = key as usize & (self.words.len() - 1);
        self.words[place] = key & !1 | u64::from(holds);
    }
}
