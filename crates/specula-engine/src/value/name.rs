//! Interned strings.

use std::cmp::Ordering;
use std::fmt;
use std::sync::{LazyLock, PoisonError, RwLock};

use rustc_hash::FxHashMap;

use super::hash;

/// An interned string. Equality is one pointer comparison; order and hash depend on the text alone.
#[derive(Clone, Copy)]
pub struct Name(&'static Entry);

struct Entry {
    text: &'static str,
    hash: u64,
    /// The first eight bytes, big-endian, which decide most comparisons.
    prefix: u64,
    index: usize,
    letter: Option<u8>,
}

#[derive(Default)]
struct Table {
    by_text: FxHashMap<&'static str, Name>,
    by_index: Vec<Name>,
}

static TABLE: LazyLock<RwLock<Table>> = LazyLock::new(RwLock::default);

impl Name {
    pub fn new(text: &str) -> Self {
        if let Some(name) = TABLE.read().unwrap_or_else(PoisonError::into_inner).by_text.get(text) {
            return *name;
        }
        let mut table = TABLE.write().unwrap_or_else(PoisonError::into_inner);
        if let Some(name) = table.by_text.get(text) {
            return *name;
        }
        let text: &'static str = Box::leak(text.into());
        let mut prefix = [0; 8];
        let shared = text.len().min(8);
        prefix[..shared].copy_from_slice(&text.as_bytes()[..shared]);
        let name = Self(Box::leak(Box::new(Entry {
            text,
            hash: hash::of_text(text),
            prefix: u64::from_be_bytes(prefix),
            index: table.by_index.len(),
            letter: if let [letter, b'_', _, ..] = text.as_bytes() { Some(*letter) } else { None },
        })));
        table.by_text.insert(text, name);
        table.by_index.push(name);
        name
    }

    /// Brings a copy of the list of all names, by [`Name::index`], up to date.
    pub(super) fn extend_list(list: &mut Vec<Name>) {
        list.extend_from_slice(&TABLE.read().unwrap_or_else(PoisonError::into_inner).by_index[list.len()..]);
    }

    /// The letter of a typed model value such as `a_1`, which compares only with values of its type.
    #[inline]
    pub(super) fn type_letter(self) -> Option<u8> {
        self.0.letter
    }

    #[inline]
    pub fn as_str(self) -> &'static str {
        self.0.text
    }

    #[inline]
    pub(super) fn content_hash(self) -> u64 {
        self.0.hash
    }

    /// A dense number for side tables. It depends on timing, so it must never decide an order.
    #[inline]
    pub(super) fn index(self) -> usize {
        self.0.index
    }
}

impl PartialEq for Name {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Name {}

impl Ord for Name {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        if self == other {
            return Ordering::Equal;
        }
        self.0.prefix.cmp(&other.0.prefix).then_with(|| self.0.text.cmp(other.0.text))
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl std::hash::Hash for Name {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}
