//! Equality and the total order in which sets and domains are stored.

use std::cmp::Ordering;

use super::{Entries, Items, Name, Repr, Value};
use crate::{Error, ErrorKind, Result};

/// Values of different kinds are incomparable in TLA+; the total order sorts them like this.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Model,
    Bool,
    Int,
    Str,
    Function,
    Set,
}

#[inline]
pub(super) fn same_items(a: &Items, b: &Items) -> bool {
    a.as_ptr() == b.as_ptr() || (!a.header.header.rules_out(&b.header.header) && a.slice == b.slice)
}

impl PartialEq for Value {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Repr::Int(a), Repr::Int(b)) => a == b,
            (Repr::Str(a), Repr::Str(b)) | (Repr::Model(a), Repr::Model(b)) => a == b,
            (Repr::Int(_) | Repr::Str(_) | Repr::Model(_), _) => false,
            _ => self.descend(|| self.eq_other(other)),
        }
    }
}

impl Eq for Value {}

impl Ord for Value {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (&self.0, &other.0) {
            (Repr::Int(a), Repr::Int(b)) => a.cmp(b),
            (Repr::Str(a), Repr::Str(b)) | (Repr::Model(a), Repr::Model(b)) => a.cmp(b),
            _ => self.descend(|| self.cmp_other(other)),
        }
    }
}

impl PartialOrd for Value {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[inline]
fn cmp_items(a: &Items, b: &Items) -> Ordering {
    if a.as_ptr() == b.as_ptr() {
        return Ordering::Equal;
    }
    a.slice.len().cmp(&b.slice.len()).then_with(|| a.slice.cmp(&b.slice))
}

/// The letter of a typed model value such as `a_1`, which compares only with values of its type.
fn type_letter(name: Name) -> Option<u8> {
    match name.as_str().as_bytes() {
        [letter, b'_', _, ..] => Some(*letter),
        _ => None,
    }
}

impl Value {
    #[inline]
    pub(super) fn kind(&self) -> Kind {
        match &self.0 {
            Repr::Model(_) => Kind::Model,
            Repr::False | Repr::True => Kind::Bool,
            Repr::Int(_) | Repr::Big(_) => Kind::Int,
            Repr::Str(_) => Kind::Str,
            Repr::Tuple(_) | Repr::Map(_) => Kind::Function,
            Repr::Lazy(lazy) if !lazy.is_set() => Kind::Function,
            Repr::Set(_) | Repr::Lazy(_) => Kind::Set,
        }
    }

    /// Runs a comparison that may recurse into this value's parts.
    #[inline(never)]
    fn descend<T>(&self, compare: impl FnOnce() -> T) -> T {
        if self.kind() >= Kind::Function { crate::with_stack(compare) } else { compare() }
    }

    fn eq_other(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Repr::False, Repr::False) | (Repr::True, Repr::True) => true,
            (Repr::Big(a), Repr::Big(b)) => a == b,
            (Repr::Tuple(a), Repr::Tuple(b)) | (Repr::Set(a), Repr::Set(b)) => same_items(a, b),
            (Repr::Map(a), Repr::Map(b)) => {
                let (x, y) = (&a.header.header, &b.header.header);
                a.as_ptr() == b.as_ptr()
                    || (!x.hash.rules_out(&y.hash)
                        && same_items(x.keys.items(), y.keys.items())
                        && a.slice == b.slice)
            }
            (Repr::Lazy(_), _) | (_, Repr::Lazy(_)) => self.cmp_other(other).is_eq(),
            _ => false,
        }
    }

    fn cmp_other(&self, other: &Self) -> Ordering {
        match (&self.0, &other.0) {
            (Repr::Tuple(a), Repr::Tuple(b)) | (Repr::Set(a), Repr::Set(b)) => cmp_items(a, b),
            (Repr::Map(a), Repr::Map(b)) if a.as_ptr() == b.as_ptr() => Ordering::Equal,
            (Repr::Map(a), Repr::Map(b)) => {
                cmp_items(a.header.header.keys.items(), b.header.header.keys.items())
                    .then_with(|| a.slice.cmp(&b.slice))
            }
            (Repr::Big(a), Repr::Big(b)) => a.cmp(b),
            (Repr::False, Repr::True) | (Repr::Int(_), Repr::Big(_)) | (Repr::Tuple(_), Repr::Map(_)) => {
                Ordering::Less
            }
            (Repr::True, Repr::False) | (Repr::Big(_), Repr::Int(_)) | (Repr::Map(_), Repr::Tuple(_)) => {
                Ordering::Greater
            }
            (Repr::Lazy(_), _) | (_, Repr::Lazy(_)) if self.kind() == other.kind() => self.cmp_lazy(other),
            _ => self.kind().cmp(&other.kind()),
        }
    }

    /// What cannot be listed sorts last, by how it is written.
    fn cmp_lazy(&self, other: &Self) -> Ordering {
        let (a, b) = (self.listed(), other.listed());
        match (&a.0, &b.0) {
            (Repr::Lazy(a), Repr::Lazy(b)) => a.identity().cmp(&b.identity()),
            (Repr::Lazy(_), _) => Ordering::Greater,
            (_, Repr::Lazy(_)) => Ordering::Less,
            _ => a.cmp(b),
        }
    }

    /// TLA+'s `=`: an error where the language leaves the answer open, as for `1 = "a"`.
    #[inline]
    pub fn equals(&self, other: &Self) -> Result<bool> {
        self.decide_equal(other).ok_or_else(|| self.incomparable(other))
    }

    #[cold]
    pub(super) fn incomparable(&self, other: &Self) -> Error {
        let too_large =
            |value: &Self| value.clone().explicit().err().filter(|error| error.kind() != ErrorKind::Model);
        let undefined = |value: &Self| value.clone().evaluated().err().or_else(|| too_large(value));
        undefined(self).or_else(|| undefined(other)).unwrap_or_else(|| {
            Error::model(format!("cannot compare {} with {}", self.brief(), other.brief()))
        })
    }

    #[inline]
    pub(crate) fn decide_equal(&self, other: &Self) -> Option<bool> {
        match (&self.0, &other.0) {
            (Repr::Int(a), Repr::Int(b)) => Some(a == b),
            (Repr::Str(a), Repr::Str(b)) => Some(a == b),
            (Repr::Model(a), Repr::Model(b)) if a == b => Some(true),
            _ => self.descend(|| self.decide_other(other)),
        }
    }

    fn decide_other(&self, other: &Self) -> Option<bool> {
        match (&self.0, &other.0) {
            (Repr::Model(a), Repr::Model(b)) => match (type_letter(*a), type_letter(*b)) {
                (Some(a), Some(b)) if a != b => None,
                _ => Some(false),
            },
            (Repr::Model(name), _) | (_, Repr::Model(name)) => type_letter(*name).is_none().then_some(false),
            (Repr::Tuple(a), Repr::Tuple(b)) | (Repr::Set(a), Repr::Set(b)) => decide_all(&a.slice, &b.slice),
            (Repr::Map(a), Repr::Map(b)) => {
                let (a, b) = (Entries::of(a), Entries::of(b));
                if std::ptr::eq(a.keys, b.keys) || a.keys == b.keys {
                    decide_all(a.values, b.values)
                } else {
                    Some(false)
                }
            }
            _ if self.kind() != other.kind() => None,
            (Repr::Lazy(_), _) | (_, Repr::Lazy(_)) => self.decide_lazy(other),
            _ => Some(self == other),
        }
    }

    fn decide_lazy(&self, other: &Self) -> Option<bool> {
        if let (Some(a), Some(b)) = (self.interval_bounds(), other.interval_bounds()) {
            return Some(a == b);
        }
        if let (Ok(a), Ok(b)) = (self.cardinality(), other.cardinality())
            && a != b
        {
            return Some(false);
        }
        let (a, b) = (self.listed(), other.listed());
        if !a.is_symbolic() && !b.is_symbolic() {
            return a.decide_equal(b);
        }
        if a == b {
            return Some(true);
        }
        (a.is_finite().ok()? != b.is_finite().ok()?).then_some(false)
    }

    /// Whether asking if this is in a set of values of `kind` has an answer.
    #[inline]
    pub(super) fn comparable_with(&self, kind: Kind) -> bool {
        self.kind() == kind
            || kind == Kind::Model
            || matches!(self.0, Repr::Model(name) if type_letter(name).is_none())
    }
}

/// One definite difference settles it, whatever else is incomparable.
fn decide_all(a: &[Value], b: &[Value]) -> Option<bool> {
    if a.len() != b.len() {
        return Some(false);
    }
    let mut answer = Some(true);
    if !std::ptr::eq(a, b) {
        for (a, b) in a.iter().zip(b) {
            match a.decide_equal(b) {
                Some(true) => {}
                Some(false) => return Some(false),
                None => answer = None,
            }
        }
    }
    answer
}
