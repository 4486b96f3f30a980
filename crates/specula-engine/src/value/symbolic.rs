//! Sets and functions that are described rather than listed.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::compare::Kind;
use super::set::all;
use super::{Repr, Shape, Value, hash};
use crate::{Error, ErrorKind, Result};

/// The most elements that a set may have when it is held in memory.
pub const MAX_SET_SIZE: u128 = 10_000_000;

/// A symbolic set defined outside this module. `Display` writes it as TLA+.
pub trait CustomSet: fmt::Display + Send + Sync {
    fn contains(&self, element: &Value) -> Result<bool>;

    /// The elements in any order, or why they cannot be listed.
    fn list(&self) -> Result<Vec<Value>>;

    /// The cardinality, if it is known without listing.
    fn size(&self) -> Option<u128> {
        None
    }
}

type Rule = Box<dyn Fn(&Value) -> Result<Value> + Send + Sync>;

pub(super) enum Symbolic {
    /// Never empty.
    Interval(i128, i128),
    Nat,
    Int,
    Real,
    Strings,
    Subsets(Value),
    Sequences(Value),
    Functions(Value, Value),
    /// A set of records or a Cartesian product: one set for each key.
    Product(Shape, Vec<Value>),
    Union(Vec<Value>),
    Intersection(Value, Value),
    Difference(Value, Value),
    Custom(Box<dyn CustomSet>),
    /// The one form that is not a set.
    Function(Value, Rule),
}

pub(super) struct Lazy {
    pub(super) form: Symbolic,
    expansion: OnceLock<Result<Value>>,
}

/// These may nest deeper than the stack allows a plain recursive drop to follow.
impl Drop for Lazy {
    fn drop(&mut self) {
        let parts = (std::mem::replace(&mut self.form, Symbolic::Nat), self.expansion.take());
        crate::with_stack(|| drop(parts));
    }
}

impl Lazy {
    #[inline]
    pub(super) fn is_set(&self) -> bool {
        self.domain().is_none()
    }

    #[inline]
    pub(super) fn domain(&self) -> Option<&Value> {
        if let Symbolic::Function(domain, _) = &self.form { Some(domain) } else { None }
    }

    pub(super) fn apply(&self, key: &Value) -> Result<Value> {
        match &self.form {
            Symbolic::Function(domain, rule) if domain.contains(key)? => rule(key),
            form => Err(Error::model(format!("{} is not in the domain of {form}", key.brief()))),
        }
    }

    pub(super) fn expanded(&self) -> Result<&Value> {
        let expansion = match self.expansion.get() {
            Some(known) => known,
            None => match crate::with_stack(|| self.form.expand()) {
                Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
                computed => self.expansion.get_or_init(|| computed),
            },
        };
        expansion.as_ref().map_err(Error::clone)
    }

    /// Tells apart values that cannot be listed. Those defined by code equal only themselves.
    pub(super) fn identity(&self) -> (String, usize) {
        let opaque = matches!(self.form, Symbolic::Custom(_) | Symbolic::Function(..));
        let mut identity = (self.form.to_string(), if opaque { std::ptr::from_ref(self).addr() } else { 0 });
        for part in self.form.parts() {
            if let Repr::Lazy(part) = &part.0 {
                identity.1 = identity.1.rotate_left(7) ^ part.identity().1;
            }
        }
        identity
    }

    pub(super) fn content_hash(&self) -> u64 {
        self.expanded().map_or(hash::UNLISTABLE, Value::content_hash)
    }
}

impl Symbolic {
    fn parts(&self) -> Vec<&Value> {
        match self {
            Self::Subsets(a) | Self::Sequences(a) | Self::Function(a, _) => vec![a],
            Self::Functions(a, b) | Self::Intersection(a, b) | Self::Difference(a, b) => vec![a, b],
            Self::Product(_, parts) | Self::Union(parts) => parts.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// Whether it holds every integer between two of its elements.
    pub(super) fn is_convex(&self) -> bool {
        matches!(self, Self::Interval(..) | Self::Nat | Self::Int | Self::Real)
    }

    fn element_kind(&self) -> Option<Kind> {
        match self {
            Self::Interval(..) | Self::Nat | Self::Int | Self::Real => Some(Kind::Int),
            Self::Strings => Some(Kind::Str),
            Self::Subsets(_) => Some(Kind::Set),
            Self::Sequences(_) | Self::Functions(..) | Self::Product(..) => Some(Kind::Function),
            _ => None,
        }
    }

    pub(super) fn contains(&self, element: &Value) -> Result<bool> {
        if self.is_convex() { self.decide(element) } else { crate::with_stack(|| self.decide(element)) }
    }

    fn decide(&self, element: &Value) -> Result<bool> {
        if let Some(kind) = self.element_kind().filter(|&kind| element.kind() != kind) {
            if element.comparable_with(kind) {
                return Ok(false);
            }
            return Err(Error::model(format!("cannot tell whether {} is in {self}", element.brief())));
        }
        match self {
            Self::Interval(low, high) => Ok((*low..=*high).contains(&element.as_int()?)),
            Self::Nat => Ok(element.as_int()? >= 0),
            Self::Int | Self::Real | Self::Strings => Ok(true),
            Self::Subsets(base) => element.is_subset(base),
            Self::Sequences(base) => {
                element.values()?;
                element.as_seq().map_or(Ok(false), |items| all(items, |item| base.contains(item)))
            }
            Self::Functions(domain, range) => {
                let values = element.values()?;
                let sized = domain.known_size().is_none_or(|size| size == values.len() as u128);
                Ok(sized
                    && domain.is_finite()?
                    && element.listed().has_domain(domain.as_set()?)
                    && all(values, |value| range.contains(value))?)
            }
            Self::Product(shape, parts) => {
                let mut parts = parts.iter();
                Ok(element.listed().has_domain(shape.keys())
                    && all(element.values()?, |value| {
                        parts.next().map_or(Ok(false), |part| part.contains(value))
                    })?)
            }
            Self::Union(parts) => contains_in_any(parts, element),
            Self::Intersection(a, b) => Ok(a.contains(element)? && b.contains(element)?),
            Self::Difference(a, b) => Ok(a.contains(element)? && !b.contains(element)?),
            Self::Custom(set) => set.contains(element),
            Self::Function(..) => Err(Error::model(format!("expected a set, found {self}"))),
        }
    }

    pub(super) fn size(&self) -> Option<u128> {
        let power = |base: u128, exponent: u128| base.saturating_pow(exponent.min(u32::MAX.into()) as u32);
        let size = |set: &Value| crate::with_stack(|| set.cardinality().ok());
        match self {
            Self::Interval(low, high) => Some(high.abs_diff(*low) + 1),
            Self::Subsets(base) => Some(power(2, size(base)?)),
            Self::Sequences(base) => (base.known_size()? == 0).then_some(1),
            Self::Functions(domain, _) if domain.known_size() == Some(0) => Some(1),
            Self::Functions(domain, range) => Some(power(size(range)?, size(domain)?)),
            Self::Product(_, parts) if parts.iter().any(|part| part.known_size() == Some(0)) => Some(0),
            Self::Product(_, parts) => {
                parts.iter().try_fold(1u128, |total, part| Some(total.saturating_mul(size(part)?)))
            }
            Self::Custom(set) => set.size(),
            _ => None,
        }
    }

    pub(super) fn is_finite(&self) -> Option<bool> {
        let finite = |set: &Value| crate::with_stack(|| set.is_finite().ok());
        match self {
            _ if self.size().is_some() => Some(true),
            Self::Nat | Self::Int | Self::Real | Self::Strings => Some(false),
            Self::Sequences(base) => Some(finite(base)? && base.cardinality().ok()? == 0),
            Self::Functions(_, range) if range.known_size().is_some_and(|size| size <= 1) => Some(true),
            Self::Subsets(_) | Self::Functions(..) | Self::Product(..) | Self::Union(_) => {
                self.parts().into_iter().try_fold(true, |so_far, part| Some(so_far && finite(part)?))
            }
            Self::Intersection(a, b) => (finite(a) == Some(true) || finite(b) == Some(true)).then_some(true),
            Self::Difference(a, b) => finite(a).filter(|&a| a || finite(b) == Some(true)),
            Self::Custom(set) => set.list().ok().map(|_| true),
            Self::Interval(..) | Self::Function(..) => None,
        }
    }

    fn expand(&self) -> Result<Value> {
        if let Some(size) = self.size() {
            Value::check_set_size(size)?;
        }
        match self {
            Self::Function(domain, rule) => {
                let shape = Shape::of(domain)?;
                Ok(shape.build(shape.keys().iter().map(rule).collect::<Result<Vec<_>>>()?.into_iter()))
            }
            Self::Union(parts) => {
                let mut elements = Vec::new();
                for part in parts {
                    elements.extend_from_slice(part.as_set()?);
                    Value::check_set_size(elements.len() as u128)?;
                }
                Ok(Value::set(elements))
            }
            Self::Intersection(a, b) if a.is_finite() == Ok(true) => a.filter(|element| b.contains(element)),
            Self::Intersection(a, b) => b.filter(|element| a.contains(element)),
            Self::Difference(a, b) => a.filter(|element| Ok(!b.contains(element)?)),
            Self::Custom(set) => Ok(Value::set(set.list()?)),
            _ => Ok(Value::sorted_set(self.stream()?.collect::<Vec<_>>().into_iter())),
        }
    }
}

/// An element of one part is in the union even if it is incomparable with another part.
fn contains_in_any(parts: &[Value], element: &Value) -> Result<bool> {
    let mut answer = Ok(false);
    for part in parts {
        match part.contains(element) {
            Ok(true) => return Ok(true),
            Ok(false) => {}
            Err(error) => answer = answer.and(Err(error)),
        }
    }
    answer
}

impl Value {
    fn symbolic(form: Symbolic) -> Self {
        Self(Repr::Lazy(Arc::new(Lazy { form, expansion: OnceLock::new() })))
    }

    pub(super) fn symbolic_over(operands: &[&Value], form: Symbolic) -> Result<Self> {
        operands.iter().try_for_each(|operand| operand.require_set())?;
        Ok(Self::symbolic(form))
    }

    /// Refuses to hold a set of this size if it is above [`MAX_SET_SIZE`].
    #[inline]
    pub fn check_set_size(size: u128) -> Result<()> {
        if size <= MAX_SET_SIZE { Ok(()) } else { Err(too_large(size, MAX_SET_SIZE, "held in memory")) }
    }

    /// `low..high`.
    pub fn interval(low: &Value, high: &Value) -> Result<Self> {
        const LISTED: i128 = 16;
        let (low, high) = (low.as_int()?, high.as_int()?);
        if high - low >= LISTED {
            return Ok(Self::symbolic(Symbolic::Interval(low, high)));
        }
        if let (Ok(low), Ok(high)) = (i32::try_from(low), i32::try_from(high + 1)) {
            return Ok(Self::sorted_set((low..high).map(Self::from)));
        }
        let elements = (low..=high).map(Self::wide_int).collect::<Result<smallvec::SmallVec<[_; 16]>>>()?;
        Ok(Self::sorted_set(elements.into_iter()))
    }

    pub(super) fn interval_bounds(&self) -> Option<(i128, i128)> {
        match &self.0 {
            Repr::Lazy(lazy) => {
                if let Symbolic::Interval(low, high) = lazy.form {
                    Some((low, high))
                } else {
                    None
                }
            }
            _ => None,
        }
    }

    pub fn naturals() -> Self {
        Self::symbolic(Symbolic::Nat)
    }

    pub fn integers() -> Self {
        Self::symbolic(Symbolic::Int)
    }

    pub fn reals() -> Self {
        Self::symbolic(Symbolic::Real)
    }

    pub fn strings() -> Self {
        Self::symbolic(Symbolic::Strings)
    }

    /// `SUBSET self`.
    pub fn subsets(&self) -> Result<Self> {
        Self::symbolic_over(&[self], Symbolic::Subsets(self.clone()))
    }

    /// `Seq(self)`.
    pub fn sequences(&self) -> Result<Self> {
        Self::symbolic_over(&[self], Symbolic::Sequences(self.clone()))
    }

    /// `[self -> range]`.
    pub fn functions_to(&self, range: &Value) -> Result<Self> {
        Self::symbolic_over(&[self, range], Symbolic::Functions(self.clone(), range.clone()))
    }

    /// The functions that map each key of `sets` into the set that it has there: `A \X B` from
    /// `<<A, B>>`, and `[a : A]` from `[a |-> A]`. As in TLC, a part that is no set is an error only
    /// once it is needed.
    pub fn product(sets: &Value) -> Result<Self> {
        let parts = sets.values()?;
        Ok(Self::symbolic(Symbolic::Product(Shape::of(&sets.domain()?)?, parts.to_vec())))
    }

    /// The sets that a set of records or a product was built from, if it still is in that form.
    pub(crate) fn factors(&self) -> Option<&[Value]> {
        let Repr::Lazy(lazy) = &self.0 else { return None };
        if let Symbolic::Product(_, parts) = &lazy.form { Some(parts) } else { None }
    }

    pub fn custom_set(set: impl CustomSet + 'static) -> Self {
        Self::symbolic(Symbolic::Custom(Box::new(set)))
    }

    /// A function that is computed where it is applied, for domains that cannot be listed.
    pub fn lazy_function(
        domain: Value,
        rule: impl Fn(&Value) -> Result<Value> + Send + Sync + 'static,
    ) -> Self {
        Self::symbolic(Symbolic::Function(domain, Box::new(rule)))
    }
}

#[cold]
pub(super) fn too_large(size: u128, limit: u128, purpose: &str) -> Error {
    let size = if size == u128::MAX { "more than 2^127".to_owned() } else { size.to_string() };
    Error::limit(format!("a set of {size} elements is too large: at most {limit} can be {purpose}"))
}
