//! Functions, records and tuples.

use std::cmp::Ordering;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use smallvec::SmallVec;

use super::compare::Kind;
use super::set::position;
use super::{Items, Name, Repr, Value, hash, items};
use crate::{Error, Result};

/// A prepared domain, from which any number of functions are built without sorting or copying keys.
#[derive(Clone)]
pub struct Shape {
    keys: Items,
    is_sequence: bool,
}

impl Shape {
    pub fn of(domain: &Value) -> Result<Self> {
        let keys = domain.set_items()?;
        Ok(Self { is_sequence: is_one_to_n(keys.slice()), keys: keys.clone() })
    }

    /// Only for domains fixed by a model's text.
    pub(crate) fn pinned(self) -> Self {
        Self { keys: Value::of_keys(&self.keys).pinned().body().cloned().unwrap_or(self.keys), ..self }
    }

    /// What the hash of each function of this shape starts from.
    pub(crate) fn seed(&self) -> u64 {
        if self.is_sequence { hash::TUPLE } else { hash::seed_of_map(&self.keys) }
    }

    /// Sorted by `Ord`.
    #[inline]
    pub fn keys(&self) -> &[Value] {
        self.keys.slice()
    }

    /// The function that maps each of [`Shape::keys`] to the value at the same position.
    #[inline]
    pub fn build(&self, values: impl ExactSizeIterator<Item = Value>) -> Value {
        assert_eq!(values.len(), self.keys().len(), "one value for each key");
        if self.is_sequence { Value::tuple_exact(values) } else { map(self.keys.clone(), values) }
    }
}

#[inline]
fn map(keys: Items, values: impl ExactSizeIterator<Item = Value>) -> Value {
    Value(Repr::Map(Items::new(Some(keys), values)))
}

/// A field's name, with where it stands in records of each of a few shapes.
pub(crate) struct Field {
    pub(crate) name: Name,
    positions: [AtomicU8; 32],
}

impl Clone for Field {
    fn clone(&self) -> Self {
        Self::new(self.name)
    }
}

impl Field {
    pub(crate) fn new(name: Name) -> Self {
        Self { name, positions: Default::default() }
    }

    /// As [`Value::field`].
    #[inline(always)]
    pub(crate) fn of<'a>(&self, record: &'a Value) -> Option<&'a Value> {
        let Repr::Map(map) = &record.0 else { return None };
        let shape = map.keys().pin_number();
        let hint = &self.positions[shape.unwrap_or(0) as usize % self.positions.len()];
        let (keys, mut at) = (map.keys().slice(), usize::from(hint.load(Relaxed)));
        if keys.get(at).and_then(Value::name) != Some(self.name) {
            at = keys.iter().position(|key| key.name() == Some(self.name))?;
            // Two shapes that share a hint must not keep overwriting it, since all workers read it.
            if shape.is_some() && hint.load(Relaxed) == 0 {
                hint.store(at as u8, Relaxed);
            }
        }
        map.slice().get(at)
    }
}

#[inline]
fn is_one_to_n(sorted: &[Value]) -> bool {
    let bounds = sorted.first().zip(sorted.last());
    bounds.is_none_or(|(first, last)| {
        first.small_int() == Some(1) && last.small_int() == Some(sorted.len() as i64)
    })
}

/// The keys of a record or function, sorted by `Ord`, and the value of each.
#[derive(Clone, Copy, Debug)]
pub struct Entries<'a> {
    pub keys: &'a [Value],
    pub values: &'a [Value],
}

impl<'a> Entries<'a> {
    #[inline]
    pub(super) fn of(map: &'a Items) -> Self {
        Self { keys: map.keys().slice(), values: map.slice() }
    }

    pub(super) fn is_record(self) -> bool {
        [self.keys.first(), self.keys.last()].iter().all(|key| key.is_some_and(|key| key.kind() == Kind::Str))
    }

    pub fn iter(self) -> impl ExactSizeIterator<Item = (&'a Value, &'a Value)> {
        self.keys.iter().zip(self.values)
    }
}

impl Value {
    /// Of two fields with one name, the first counts.
    pub fn record<S: AsRef<str>>(fields: impl IntoIterator<Item = (S, Value)>) -> Self {
        Self::function(fields.into_iter().map(|(name, value)| (Self::string(name.as_ref()), value)))
    }

    /// From pairs in any order. Of two pairs with one key, the first counts.
    pub fn function(pairs: impl IntoIterator<Item = (Value, Value)>) -> Self {
        let mut pairs: SmallVec<[_; 8]> = pairs.into_iter().collect();
        pairs.sort_by(|a, b| a.0.cmp(&b.0));
        pairs.dedup_by(|a, b| a.0 == b.0);
        let keys = items(pairs.iter().map(|pair| pair.0.clone()));
        let shape = Shape { is_sequence: is_one_to_n(keys.slice()), keys };
        shape.build(pairs.into_iter().map(|pair| pair.1))
    }

    /// Whether this is a function, which includes records and tuples.
    #[inline]
    pub fn is_function(&self) -> bool {
        self.kind() == Kind::Function
    }

    #[inline]
    fn index_of(&self, key: &Value) -> Option<usize> {
        match &self.0 {
            Repr::Tuple(items) => {
                let index = usize::try_from(key.small_int()?).ok()?.wrapping_sub(1);
                (index < items.slice().len()).then_some(index)
            }
            Repr::Map(map) => position(Entries::of(map).keys, key),
            _ => None,
        }
    }

    /// `self[key]`, if this is an explicit function with `key` in its domain.
    #[inline(always)]
    pub fn get(&self, key: &Value) -> Option<&Value> {
        match &self.0 {
            Repr::Tuple(items) => items.slice().get(usize::try_from(key.small_int()?).ok()?.wrapping_sub(1)),
            Repr::Map(map) => map.slice().get(position(Entries::of(map).keys, key)?),
            _ => None,
        }
    }

    /// `self.name`, if this is a record with that field.
    #[inline]
    pub fn field(&self, name: Name) -> Option<&Value> {
        let Repr::Map(map) = &self.0 else { return None };
        map.slice().get(Entries::of(map).keys.iter().position(|key| key.name() == Some(name))?)
    }

    /// TLA+'s `self[key]`.
    #[inline]
    pub fn apply(&self, key: &Value) -> Result<Value> {
        self.get(key).map_or_else(|| self.apply_missing(key), |value| Ok(value.clone()))
    }

    #[cold]
    fn apply_missing(&self, key: &Value) -> Result<Value> {
        match &self.0 {
            Repr::Lazy(lazy) if !lazy.is_set() => lazy.apply(key),
            _ if !self.is_function() => Err(Error::model(format!(
                "{} is applied to {}, but is not a function",
                self.brief(),
                key.brief()
            ))),
            _ => Err(Error::model(format!("{} is not in the domain of {}", key.brief(), self.brief()))),
        }
    }

    pub fn domain(&self) -> Result<Value> {
        match &self.0 {
            Repr::Tuple(tuple) => Ok(Self(Repr::Set(items((1..tuple.slice().len() + 1).map(Self::from))))),
            Repr::Map(map) => Ok(Self::of_keys(map.keys())),
            Repr::Lazy(lazy) => lazy.domain().cloned().ok_or_else(|| Error::expected("a function", self)),
            _ => Err(Error::expected("a function", self)),
        }
    }

    /// `key \in DOMAIN self`, without building the domain.
    #[inline]
    pub fn has_key(&self, key: &Value) -> Result<bool> {
        match &self.0 {
            Repr::Tuple(_) if key.small_int().is_some() => Ok(self.index_of(key).is_some()),
            Repr::Map(map) => super::set::contains(Entries::of(map).keys, key),
            _ => self.domain()?.contains(key),
        }
    }

    /// A function's values, in the order of its keys.
    #[inline]
    pub fn values(&self) -> Result<&[Value]> {
        match &self.0 {
            Repr::Tuple(items) => Ok(items.slice()),
            Repr::Map(map) => Ok(map.slice()),
            Repr::Lazy(lazy) if !lazy.is_set() => lazy.expanded()?.values(),
            _ => Err(Error::expected("a function", self)),
        }
    }

    /// A function's keys, sorted by `Ord`, each with its value.
    pub fn pairs(&self) -> Result<Vec<(Value, Value)>> {
        let values = self.values()?;
        Ok(self.domain()?.as_set()?.iter().cloned().zip(values.iter().cloned()).collect())
    }

    /// Whether this explicit function's domain is exactly these sorted keys.
    #[inline]
    pub(crate) fn has_domain(&self, keys: &[Value]) -> bool {
        match &self.0 {
            Repr::Tuple(items) => items.slice().len() == keys.len() && is_one_to_n(keys),
            Repr::Map(map) => std::ptr::eq(Entries::of(map).keys, keys) || Entries::of(map).keys == keys,
            _ => false,
        }
    }

    /// `[self EXCEPT ![key] = value]`.
    pub fn except(&self, key: &Value, value: Value) -> Result<Value> {
        self.update(key, |_| Ok(value))
    }

    /// `[self EXCEPT ![key] = change(@)]`. A key outside the domain changes nothing.
    #[inline]
    pub fn update(&self, key: &Value, change: impl FnOnce(&Value) -> Result<Value>) -> Result<Value> {
        let function = self.listed();
        if let Repr::Lazy(lazy) = &function.0
            && let Some(domain) = lazy.domain()
        {
            if !domain.contains(key)? {
                return Ok(self.clone());
            }
            let (old, key, new) = (self.clone(), key.clone(), change(&self.apply(key)?)?);
            return Ok(Self::lazy_function(domain.clone(), move |at| {
                if *at == key { Ok(new.clone()) } else { old.apply(at) }
            }));
        }
        function.values()?;
        function.clone().updated(key, change)
    }

    /// As [`Value::update`], and in place if nothing else refers to the function.
    #[inline(always)]
    pub(crate) fn into_updated(
        self,
        key: &Value,
        change: impl FnOnce(&Value) -> Result<Value>,
    ) -> Result<Value> {
        match self.0 {
            Repr::Tuple(_) | Repr::Map(_) => self.updated(key, change),
            _ => self.update(key, change),
        }
    }

    #[inline(always)]
    fn updated(self, key: &Value, change: impl FnOnce(&Value) -> Result<Value>) -> Result<Value> {
        let Some(index) = self.index_of(key) else { return Ok(self) };
        let new = change(&self.parts()[index])?;
        Ok(self.with_value_at(index, new))
    }

    fn with_value_at(mut self, index: usize, new: Value) -> Value {
        let (Repr::Tuple(items) | Repr::Map(items)) = &mut self.0 else { return self };
        if items.slice()[index].is_identical(&new) {
            return self;
        }
        if items.unique().is_none() {
            *items = items.copy();
        }
        items.unique().expect("a copy is not shared")[index] = new;
        self
    }

    /// `key :> value`.
    pub(crate) fn singleton(key: &Value, value: &Value) -> Result<Value> {
        let keys = items(std::iter::once(key.clone()));
        Ok(Shape { is_sequence: is_one_to_n(keys.slice()), keys }.build(std::iter::once(value.clone())))
    }

    /// `self @@ other`: the union of two functions, where `self` wins.
    pub fn merge(&self, other: &Value) -> Result<Value> {
        let values = (self.values()?, other.values()?);
        let domains = (self.domain()?, other.domain()?);
        let mut ours = domains.0.as_set()?.iter().zip(values.0).peekable();
        let mut theirs = domains.1.as_set()?.iter().zip(values.1).peekable();
        let mut pairs: SmallVec<[_; 32]> = SmallVec::with_capacity(values.0.len() + values.1.len());
        while let Some((a, b)) = ours.peek().zip(theirs.peek()) {
            match a.0.cmp(b.0) {
                Ordering::Less => pairs.extend(ours.next()),
                Ordering::Equal => drop(theirs.next()),
                Ordering::Greater => pairs.extend(theirs.next()),
            }
        }
        pairs.extend(ours.chain(theirs));
        let domain = match pairs.len() {
            size if size == values.0.len() => domains.0.clone(),
            size if size == values.1.len() => domains.1.clone(),
            _ => Self::sorted_set(pairs.iter().map(|pair| pair.0.clone())),
        };
        Ok(Shape::of(&domain)?.build(pairs.iter().map(|pair| pair.1.clone())))
    }
}
