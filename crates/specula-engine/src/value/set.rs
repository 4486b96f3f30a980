//! Operations on sets, explicit or symbolic.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::compare::Kind;
use super::symbolic::Symbolic;
use super::{Items, Repr, Value, items};
use crate::{Error, Result};

/// Up to this many elements, a scan for equality beats a binary search.
const SCAN: usize = 8;
/// Symbolic operands up to this size are listed rather than wrapped in another symbolic set.
const SMALL: u128 = 1 << 12;

#[inline]
pub(super) fn position(sorted: &[Value], wanted: &Value) -> Option<usize> {
    match wanted.0 {
        Repr::Model(name) if sorted.len() <= SCAN => {
            sorted.iter().position(|item| matches!(item.0, Repr::Model(other) if other == name))
        }
        Repr::Str(name) if sorted.len() <= 2 * SCAN => {
            sorted.iter().position(|item| item.name() == Some(name))
        }
        _ => search(sorted, wanted),
    }
}

fn search(sorted: &[Value], wanted: &Value) -> Option<usize> {
    // Numbers mostly come without gaps.
    if let Some((number, first)) = wanted.small_int().zip(sorted.first()?.small_int())
        && let guess = number.wrapping_sub(first) as usize
        && sorted.get(guess).and_then(Value::small_int) == Some(number)
    {
        return Some(guess);
    }
    let hash_of = |value: &Value| value.body().and_then(Items::known_hash);
    if let Some(hash) = hash_of(wanted).filter(|_| sorted.len() <= 4 * SCAN && hash_of(&sorted[0]).is_some())
    {
        sorted.iter().position(|item| hash_of(item).is_none_or(|own| own == hash) && item == wanted)
    } else if sorted.len() <= SCAN {
        sorted.iter().position(|item| item == wanted)
    } else {
        sorted.binary_search(wanted).ok()
    }
}

#[inline]
pub(super) fn contains(sorted: &[Value], wanted: &Value) -> Result<bool> {
    if position(sorted, wanted).is_some() {
        return Ok(true);
    }
    let (Some(first), Some(last)) = (sorted.first(), sorted.last()) else { return Ok(false) };
    let kind = last.kind();
    // A set of mixed kinds has no one type for `wanted` to contradict.
    if !wanted.comparable_with(kind) && (first.kind() == kind || first.kind() == Kind::Model) {
        return Err(wanted.incomparable(last));
    }
    if wanted.listed().is_symbolic() {
        for item in sorted {
            wanted.equals(item)?;
        }
    }
    Ok(false)
}

impl Value {
    /// From elements in any order, repeats allowed.
    pub fn set(elements: impl IntoIterator<Item = Value>) -> Self {
        let mut elements: Vec<_> = elements.into_iter().collect();
        elements.sort();
        elements.dedup();
        Self::sorted_set(elements.into_iter())
    }

    /// From elements that are already sorted by `Ord` and distinct.
    #[inline]
    pub(crate) fn sorted_set(elements: impl ExactSizeIterator<Item = Value>) -> Self {
        Self(Repr::Set(items(elements)))
    }

    #[inline]
    pub fn is_set(&self) -> bool {
        self.kind() == Kind::Set
    }

    /// The elements, sorted by `Ord`. Lists a symbolic set, once.
    #[inline]
    pub fn as_set(&self) -> Result<&[Value]> {
        Ok(self.set_items()?.slice())
    }

    #[inline]
    pub(super) fn set_items(&self) -> Result<&Items> {
        match &self.0 {
            Repr::Set(items) => Ok(items),
            Repr::Lazy(lazy) if lazy.is_set() => lazy.expanded()?.set_items(),
            _ => Err(Error::expected("a set", self)),
        }
    }

    #[inline]
    fn form(&self) -> Option<&Symbolic> {
        if let Repr::Lazy(lazy) = &self.0 { Some(&lazy.form) } else { None }
    }

    pub(super) fn symbolic_set(&self) -> Result<&Symbolic> {
        match &self.0 {
            Repr::Lazy(lazy) if lazy.is_set() => Ok(&lazy.form),
            _ => Err(Error::expected("a set", self)),
        }
    }

    /// TLA+'s `element \in self`.
    #[inline]
    pub fn contains(&self, element: &Value) -> Result<bool> {
        match &self.0 {
            Repr::Set(items) => contains(items.slice(), element),
            _ => self.symbolic_set()?.contains(element),
        }
    }

    #[inline]
    pub fn cardinality(&self) -> Result<u128> {
        match &self.0 {
            Repr::Set(items) => Ok(items.slice().len() as u128),
            _ => self.symbolic_set()?.size().map_or_else(|| Ok(self.as_set()?.len() as u128), Ok),
        }
    }

    pub fn is_finite(&self) -> Result<bool> {
        match &self.0 {
            Repr::Set(_) => Ok(true),
            _ => (self.symbolic_set()?.is_finite())
                .ok_or_else(|| Error::model(format!("cannot tell whether {} is finite", self.brief()))),
        }
    }

    /// The size, where it is known without listing the set. It saturates.
    #[inline]
    pub(crate) fn known_size(&self) -> Option<u128> {
        match &self.0 {
            Repr::Set(items) => Some(items.slice().len() as u128),
            Repr::Lazy(lazy) => lazy.form.size(),
            _ => None,
        }
    }

    /// Whether this is a set that costs little to list.
    #[inline]
    pub(crate) fn is_small_set(&self) -> bool {
        matches!(self.0, Repr::Set(_)) || self.known_size().is_some_and(|size| size <= SMALL)
    }

    pub fn is_subset(&self, other: &Value) -> Result<bool> {
        other.require_set()?;
        if let (Some((low, high)), Some(outer)) = (self.interval_bounds(), other.form())
            && outer.is_convex()
        {
            return Ok(other.contains(&Self::wide_int(low)?)? && other.contains(&Self::wide_int(high)?)?);
        }
        if let Repr::Set(items) = &self.0 {
            return all(items.slice(), |element| other.contains(element));
        }
        if let (Some(Symbolic::Subsets(a)), Some(Symbolic::Subsets(b))) = (self.form(), other.form()) {
            return a.is_subset(b);
        }
        for element in self.elements()? {
            if !other.contains(&element)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[inline]
    pub(super) fn require_set(&self) -> Result<()> {
        if self.is_set() { Ok(()) } else { Err(Error::expected("a set", self)) }
    }

    pub fn union(&self, other: &Value) -> Result<Value> {
        if !(self.is_small_set() && other.is_small_set()) {
            return Self::symbolic_over(&[self, other], Symbolic::Union(vec![self.clone(), other.clone()]));
        }
        let (mut a, mut b) = (self.as_set()?, other.as_set()?);
        let sizes = (a.len(), b.len());
        if let ([single], many) | (many, [single]) = (a, b) {
            let Err(at) = many.binary_search(single) else {
                return Ok(if sizes.0 == 1 { other.clone() } else { self.clone() });
            };
            let pick = |index: usize| match index.cmp(&at) {
                Ordering::Less => many[index].clone(),
                Ordering::Equal => single.clone(),
                Ordering::Greater => many[index - 1].clone(),
            };
            return Ok(Self::sorted_set((0..many.len() + 1).map(pick)));
        }
        let mut merged: SmallVec<[&Value; 32]> = SmallVec::with_capacity(a.len() + b.len());
        while let ([x, after_x @ ..], [y, after_y @ ..]) = (a, b) {
            let order = x.cmp(y);
            merged.push(if order.is_le() { x } else { y });
            a = if order.is_le() { after_x } else { a };
            b = if order.is_ge() { after_y } else { b };
        }
        merged.extend(a.iter().chain(b));
        Ok(match merged.len() {
            size if size == sizes.0 => self.clone(),
            size if size == sizes.1 => other.clone(),
            _ => Self::sorted_set(merged.iter().copied().cloned()),
        })
    }

    pub fn intersection(&self, other: &Value) -> Result<Value> {
        let (small, large) = if self.is_small_set() { (self, other) } else { (other, self) };
        if !small.is_small_set() {
            return Self::symbolic_over(&[self, other], Symbolic::Intersection(self.clone(), other.clone()));
        }
        large.require_set()?;
        small.filter(|element| large.contains(element))
    }

    pub fn difference(&self, other: &Value) -> Result<Value> {
        if !self.is_small_set() {
            return Self::symbolic_over(&[self, other], Symbolic::Difference(self.clone(), other.clone()));
        }
        other.require_set()?;
        self.filter(|element| Ok(!other.contains(element)?))
    }

    /// `UNION self`.
    pub fn flatten(&self) -> Result<Value> {
        Self::union_of(self.as_set()?)
    }

    pub(crate) fn union_of(parts: &[Value]) -> Result<Value> {
        if !parts.iter().all(Self::is_small_set) {
            return Self::symbolic_over(&parts.iter().collect::<Vec<_>>(), Symbolic::Union(parts.to_vec()));
        }
        let mut elements = Vec::new();
        for part in parts {
            elements.extend_from_slice(part.as_set()?);
        }
        Ok(Self::set(elements))
    }

    /// `{x \in self : keep(x)}`.
    #[inline]
    pub fn filter(&self, mut keep: impl FnMut(&Value) -> Result<bool>) -> Result<Value> {
        let Repr::Set(items) = &self.0 else { return self.filter_symbolic(&mut keep) };
        let mut kept: SmallVec<[&Value; 32]> = SmallVec::new();
        for element in items.slice() {
            if keep(element)? {
                kept.push(element);
            }
        }
        Ok(if kept.len() == items.slice().len() {
            self.clone()
        } else {
            Self::sorted_set(kept.iter().copied().cloned())
        })
    }

    fn filter_symbolic(&self, keep: &mut dyn FnMut(&Value) -> Result<bool>) -> Result<Value> {
        let mut kept = Vec::new();
        for element in self.elements()? {
            if keep(&element)? {
                kept.push(element);
                Self::check_set_size(kept.len() as u128)?;
            }
        }
        Ok(Self::sorted_set(kept.into_iter()))
    }
}

#[inline]
pub(super) fn all(values: &[Value], mut holds: impl FnMut(&Value) -> Result<bool>) -> Result<bool> {
    for value in values {
        if !holds(value)? {
            return Ok(false);
        }
    }
    Ok(true)
}
