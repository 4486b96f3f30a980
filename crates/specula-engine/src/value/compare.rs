//! Equality and the total order in which sets and domains are stored.

use std::cmp::Ordering;

use super::{Entries, Items, Repr, Value};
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
fn same_items(a: &Items, b: &Items) -> bool {
    let hashes_differ = || matches!((a.known_hash(), b.known_hash()), (Some(a), Some(b)) if a != b);
    a.address() == b.address() || (!hashes_differ() && crate::with_stack(|| a.slice() == b.slice()))
}

impl PartialEq for Value {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Repr::Int(a), Repr::Int(b)) => a == b,
            (Repr::Str(a), Repr::Str(b)) | (Repr::Model(a), Repr::Model(b)) => a == b,
            (Repr::Int(_) | Repr::Str(_) | Repr::Model(_), _) => false,
            _ => self.eq_other(other),
        }
    }
}

impl Eq for Value {}

impl Ord for Value {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        match (&self.0, &other.0) {
            (Repr::Int(a), Repr::Int(b)) => a.cmp(b),
            (Repr::Str(a), Repr::Str(b)) | (Repr::Model(a), Repr::Model(b)) => a.cmp(b),
            (Repr::Tuple(a), Repr::Tuple(b)) => cmp_items(a, b),
            _ => self.cmp_other(other),
        }
    }
}

impl PartialOrd for Value {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[inline(always)]
fn cmp_items(a: &Items, b: &Items) -> Ordering {
    if a.address() == b.address() { Ordering::Equal } else { cmp_parts(a.slice(), b.slice()) }
}

#[inline(never)]
fn cmp_parts(a: &[Value], b: &[Value]) -> Ordering {
    a.len().cmp(&b.len()).then_with(|| crate::with_stack(|| a.cmp(b)))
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

    /// Whether the two are equal on the face of it: the same body, or the same simple value.
    #[inline(always)]
    pub(crate) fn is_identical(&self, other: &Self) -> bool {
        match (self.body(), other.body()) {
            (Some(a), Some(b)) => a.address() == b.address(),
            _ => self.kind() < Kind::Function && self == other,
        }
    }

    #[inline(never)]
    fn eq_other(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Repr::False, Repr::False) | (Repr::True, Repr::True) => true,
            (Repr::Big(a), Repr::Big(b)) => a == b,
            (Repr::Tuple(a), Repr::Tuple(b)) | (Repr::Set(a), Repr::Set(b)) => same_items(a, b),
            (Repr::Map(a), Repr::Map(b)) => same_items(a.keys(), b.keys()) && same_items(a, b),
            (Repr::Lazy(_), _) | (_, Repr::Lazy(_)) => self.cmp_other(other).is_eq(),
            _ => false,
        }
    }

    #[inline(never)]
    fn cmp_other(&self, other: &Self) -> Ordering {
        match (&self.0, &other.0) {
            (Repr::Tuple(a), Repr::Tuple(b)) | (Repr::Set(a), Repr::Set(b)) => cmp_items(a, b),
            (Repr::Map(a), Repr::Map(b)) => cmp_items(a.keys(), b.keys()).then_with(|| cmp_items(a, b)),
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
            (Repr::Model(a), Repr::Model(b)) if a.type_letter() == b.type_letter() => Some(a == b),
            (Repr::Tuple(a), Repr::Tuple(b)) | (Repr::Set(a), Repr::Set(b))
                if a.slice().len() != b.slice().len() =>
            {
                Some(false)
            }
            _ => self.decide_other(other),
        }
    }

    #[inline(never)]
    fn decide_other(&self, other: &Self) -> Option<bool> {
        match (&self.0, &other.0) {
            (Repr::Model(a), Repr::Model(b)) => match (a.type_letter(), b.type_letter()) {
                (Some(a), Some(b)) if a != b => None,
                _ => Some(false),
            },
            (Repr::Model(name), _) | (_, Repr::Model(name)) => name.type_letter().is_none().then_some(false),
            (Repr::Tuple(a), Repr::Tuple(b)) | (Repr::Set(a), Repr::Set(b)) => {
                decide_all(a.slice(), b.slice())
            }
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
            || matches!(self.0, Repr::Model(name) if name.type_letter().is_none())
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
            match if a.is_identical(b) { Some(true) } else { crate::with_stack(|| a.decide_equal(b)) } {
                Some(true) => {}
                Some(false) => return Some(false),
                None => answer = None,
            }
        }
    }
    answer
}
