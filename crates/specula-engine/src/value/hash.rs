//! Content hashes: the same for equal values, in every process and on every platform.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Repr, Value};

const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
const BOOL: u64 = 0x243f_6a88_85a3_08d3;
const INT: u64 = 0x1319_8a2e_0370_7344;
const BIG: u64 = 0xa409_3822_299f_31d0;
const TEXT: u64 = 0x082e_fa98_ec4e_6c89;
const MODEL: u64 = 0x4528_21e6_38d0_1377;
const TUPLE: u64 = 0xbe54_66cf_34e9_0c6c;
const SET: u64 = 0xc0ac_29b7_c97c_50dd;

/// The hash of every value that holds something which cannot be listed, and so cannot be told from others.
pub(crate) const UNLISTABLE: u64 = u64::MAX;

/// A bijection in which every input bit reaches every output bit.
#[inline]
pub(crate) fn scramble(mut x: u64) -> u64 {
    x = (x ^ (x >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93);
    x = (x ^ (x >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93);
    x ^ (x >> 32)
}

/// Extends `hash` by one already well-mixed `item`.
#[inline]
pub(crate) fn combine(hash: u64, item: u64) -> u64 {
    let product = u128::from(hash.rotate_left(23) ^ item) * u128::from(MULTIPLIER);
    (product as u64) ^ ((product >> 64) as u64)
}

pub(super) fn of_text(text: &str) -> u64 {
    text.as_bytes().chunks(8).fold(scramble(TEXT ^ text.len() as u64), |hash, chunk| {
        let mut word = [0; 8];
        word[..chunk.len()].copy_from_slice(chunk);
        combine(hash, scramble(u64::from_le_bytes(word)))
    })
}

/// The hash of the tuple of these values.
#[inline]
pub(crate) fn of_sequence<'a>(items: impl Iterator<Item = &'a Value>) -> u64 {
    chain(TUPLE, items)
}

#[inline]
fn chain<'a>(seed: u64, items: impl Iterator<Item = &'a Value>) -> u64 {
    let mut unlistable = seed == UNLISTABLE;
    let hash = items.map(Value::content_hash).fold(seed, |hash, item| {
        unlistable |= item == UNLISTABLE;
        combine(hash, item)
    });
    if unlistable { UNLISTABLE } else { scramble(hash) }
}

/// A hash that is computed on first use. Racing threads store the same number.
#[derive(Default)]
pub(super) struct HashCell(AtomicU64);

impl HashCell {
    #[inline]
    fn known(&self) -> Option<u64> {
        Some(self.0.load(Relaxed)).filter(|&hash| hash != 0)
    }

    #[inline]
    pub(super) fn rules_out(&self, other: &Self) -> bool {
        matches!((self.known(), other.known()), (Some(a), Some(b)) if a != b)
    }

    #[inline]
    pub(super) fn get(&self, seed: impl FnOnce() -> u64, items: &[Value]) -> u64 {
        self.known().unwrap_or_else(|| self.fill(seed(), items))
    }

    fn fill(&self, seed: u64, items: &[Value]) -> u64 {
        let hash = crate::with_stack(|| chain(seed, items.iter()));
        self.0.store(hash, Relaxed);
        hash
    }
}

impl Value {
    /// A 64-bit hash of the content, remembered inside composite values.
    #[inline]
    pub fn content_hash(&self) -> u64 {
        match &self.0 {
            Repr::False => BOOL,
            Repr::True => scramble(BOOL),
            Repr::Int(n) => scramble(*n as u64 ^ INT),
            Repr::Big(n) => scramble(*n ^ BIG),
            Repr::Str(name) => name.content_hash(),
            Repr::Model(name) => combine(MODEL, name.content_hash()),
            Repr::Tuple(items) => items.header.header.get(|| TUPLE, &items.slice),
            Repr::Set(items) => items.header.header.get(|| SET, &items.slice),
            Repr::Map(map) => {
                let keys = map.header.header.keys.items();
                map.header
                    .header
                    .hash
                    .get(|| keys.header.header.get(|| SET, &keys.slice).rotate_left(17), &map.slice)
            }
            Repr::Lazy(lazy) => lazy.content_hash(),
        }
    }
}

impl std::hash::Hash for Value {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_u64(self.content_hash());
    }
}
