//! Content hashes: the same for equal values, in every process and on every platform.

use super::{Items, Repr, Value};

const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
const BOOL: u64 = 0x243f_6a88_85a3_08d3;
const INT: u64 = 0x1319_8a2e_0370_7344;
const BIG: u64 = 0xa409_3822_299f_31d0;
const TEXT: u64 = 0x082e_fa98_ec4e_6c89;
const MODEL: u64 = 0x4528_21e6_38d0_1377;
pub(crate) const TUPLE: u64 = 0xbe54_66cf_34e9_0c6c;
const SET: u64 = 0xc0ac_29b7_c97c_50dd;

/// The hash of every value that holds something which cannot be listed, and so cannot be told from others.
pub(crate) const UNLISTABLE: u64 = u64::MAX;

const HEADER_WEIGHT: u32 = 3;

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
pub(crate) fn of_sequence<'a>(items: impl Iterator<Item = &'a Value>) -> u64 {
    scramble(items.map(Value::content_hash).fold(TUPLE, combine))
}

#[inline]
pub(super) fn seed_of_map(keys: &Items) -> u64 {
    keys.known_hash().unwrap_or_else(|| Value::of_keys(keys).content_hash()).rotate_left(17)
}

/// Works out a body's hash and weight. `compute` is asked about the parts whose hashes are not at hand.
#[inline(always)]
fn hash_parts(seed: u64, items: &Items, compute: impl Fn(&Value) -> Option<u64>) -> Option<u64> {
    let (mut hash, mut weight, mut is_listable) = (seed, u64::from(HEADER_WEIGHT), seed != UNLISTABLE);
    for part in items.slice() {
        // Tests in the order of their likelihood cost less than a jump by the variant.
        let (own, own_weight) = if let Repr::Int(n) = part.0 {
            (scramble(n as u64 ^ INT), 1)
        } else if let Some(known) = part.body().and_then(|body| Some((body.known_hash()?, body.weight()))) {
            known
        } else if let Repr::Str(name) = part.0 {
            (name.content_hash(), 1)
        } else if let Repr::Model(name) = part.0 {
            (combine(MODEL, name.content_hash()), 1)
        } else {
            (part.ready_hash().or_else(|| compute(part))?, part.weight())
        };
        is_listable &= own != UNLISTABLE;
        (hash, weight) = (combine(hash, own), weight + u64::from(own_weight));
    }
    let hash = if is_listable { scramble(hash) } else { UNLISTABLE };
    items.remember(hash, weight.min(u32::MAX.into()) as u32);
    Some(hash)
}

pub(super) fn weight_of(parts: &[Value]) -> u32 {
    parts.iter().fold(HEADER_WEIGHT, |weight, part| weight.saturating_add(part.weight()))
}

impl Value {
    /// A 64-bit hash of the content, remembered inside composite values.
    #[inline]
    pub fn content_hash(&self) -> u64 {
        self.ready_hash().unwrap_or_else(|| self.compute_hash())
    }

    #[inline(always)]
    fn ready_hash(&self) -> Option<u64> {
        if let Some(items) = self.body() {
            return items.known_hash();
        }
        Some(match &self.0 {
            Repr::False => BOOL,
            Repr::True => scramble(BOOL),
            Repr::Int(n) => scramble(*n as u64 ^ INT),
            Repr::Big(n) => scramble(*n ^ BIG),
            Repr::Str(name) => name.content_hash(),
            Repr::Model(name) => combine(MODEL, name.content_hash()),
            _ => return None,
        })
    }

    #[inline(never)]
    fn compute_hash(&self) -> u64 {
        let (seed, items) = match &self.0 {
            Repr::Tuple(items) => (TUPLE, items),
            Repr::Set(items) => (SET, items),
            Repr::Map(map) => (seed_of_map(map.keys()), map),
            Repr::Lazy(lazy) => return lazy.content_hash(),
            _ => return self.content_hash(),
        };
        let hash = hash_parts(seed, items, |part| Some(crate::with_stack(|| part.compute_hash())));
        hash.unwrap_or(UNLISTABLE)
    }

    /// The content hash, unless working it out would mean listing a symbolic value.
    #[inline(always)]
    pub(crate) fn settled_hash(&self) -> Option<u64> {
        self.ready_hash().or_else(|| self.compute_settled_hash()).filter(|&hash| hash != UNLISTABLE)
    }

    #[inline(never)]
    fn compute_settled_hash(&self) -> Option<u64> {
        let items = self.body()?;
        let seed = match &self.0 {
            Repr::Tuple(_) => TUPLE,
            Repr::Set(_) => SET,
            _ => {
                items
                    .keys()
                    .known_hash()
                    .or_else(|| Self::of_keys(items.keys()).settled_hash())
                    .filter(|&keys| keys != UNLISTABLE)?;
                seed_of_map(items.keys())
            }
        };
        hash_parts(seed, items, |part| crate::with_stack(|| part.compute_settled_hash()))
    }

    /// About how many values this would take if it shared none. Its hash must have been asked for.
    #[inline]
    pub(crate) fn weight(&self) -> u32 {
        match self.body() {
            Some(items) => items.weight(),
            None if self.is_symbolic() => self.listed().body().map_or(1, Items::weight),
            None => 1,
        }
    }
}

impl std::hash::Hash for Value {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_u64(self.content_hash());
    }
}
