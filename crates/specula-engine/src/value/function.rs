//! Functions, records and tuples.

use std::sync::{LazyLock, Mutex, PoisonError};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use triomphe::ThinArc;

use super::compare::Kind;
use super::hash::HashCell;
use super::set::position;
use super::{Items, Name, Repr, Value, items};
use crate::{Error, Result};

pub(super) type Map = ThinArc<MapHeader, Value>;

pub(super) struct MapHeader {
    pub(super) hash: HashCell,
    pub(super) keys: Keys,
}

#[derive(Clone)]
pub(super) enum Keys {
    /// Shared without a reference count, for which threads would contend.
    Interned(&'static Items),
    Own(Items),
}

impl Keys {
    #[inline]
    pub(super) fn items(&self) -> &Items {
        match self {
            Self::Interned(items) => items,
            Self::Own(items) => items,
        }
    }
}

/// A prepared domain, from which any number of functions are built without sorting or copying keys.
#[derive(Clone)]
pub struct Shape {
    keys: Keys,
    is_sequence: bool,
}

impl Shape {
    pub fn of(domain: &Value) -> Result<Self> {
        let keys = domain.set_items()?;
        Ok(Self { is_sequence: is_one_to_n(&keys.slice), keys: Keys::Own(keys.clone()) })
    }

    /// A shape that lives as long as the process: only for domains fixed by a model's text.
    pub(crate) fn interned(self) -> Self {
        static SHAPES: LazyLock<Mutex<FxHashMap<Value, &'static Items>>> = LazyLock::new(Mutex::default);
        let keys = self.keys.items();
        let mut shapes = SHAPES.lock().unwrap_or_else(PoisonError::into_inner);
        let shared =
            shapes.entry(Value(Repr::Set(keys.clone()))).or_insert_with(|| Box::leak(Box::new(keys.clone())));
        Self { keys: Keys::Interned(shared), ..self }
    }

    /// Sorted by `Ord`.
    #[inline]
    pub fn keys(&self) -> &[Value] {
        &self.keys.items().slice
    }

    /// The function that maps each of [`Shape::keys`] to the value at the same position.
    #[inline]
    pub fn build(&self, values: impl ExactSizeIterator<Item = Value>) -> Value {
        assert_eq!(values.len(), self.keys().len(), "one value for each key");
        if self.is_sequence { Value::tuple_exact(values) } else { map(self.keys.clone(), values) }
    }
}

#[inline]
fn map(keys: Keys, values: impl ExactSizeIterator<Item = Value>) -> Value {
    Value(Repr::Map(ThinArc::from_header_and_iter(MapHeader { hash: HashCell::default(), keys }, values)))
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
    pub(super) fn of(map: &'a Map) -> Self {
        Self { keys: &map.header.header.keys.items().slice, values: &map.slice }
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
        let shape = Shape { is_sequence: is_one_to_n(&keys.slice), keys: Keys::Own(keys) };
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
                (index < items.slice.len()).then_some(index)
            }
            Repr::Map(map) => position(Entries::of(map).keys, key),
            _ => None,
        }
    }

    /// `self[key]`, if this is an explicit function with `key` in its domain.
    #[inline]
    pub fn get(&self, key: &Value) -> Option<&Value> {
        match &self.0 {
            Repr::Tuple(items) => items.slice.get(usize::try_from(key.small_int()?).ok()?.wrapping_sub(1)),
            Repr::Map(map) => map.slice.get(position(Entries::of(map).keys, key)?),
            _ => None,
        }
    }

    /// `self.name`, if this is a record with that field.
    #[inline]
    pub fn field(&self, name: Name) -> Option<&Value> {
        let Repr::Map(map) = &self.0 else { return None };
        map.slice.get(Entries::of(map).keys.iter().position(|key| key.name() == Some(name))?)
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
            Repr::Tuple(tuple) => Ok(Self(Repr::Set(items((1..tuple.slice.len() + 1).map(Self::from))))),
            Repr::Map(map) => Ok(Self(Repr::Set(map.header.header.keys.items().clone()))),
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
            Repr::Tuple(items) => Ok(&items.slice),
            Repr::Map(map) => Ok(&map.slice),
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
            Repr::Tuple(items) => items.slice.len() == keys.len() && is_one_to_n(keys),
            Repr::Map(map) => std::ptr::eq(Entries::of(map).keys, keys) || Entries::of(map).keys == keys,
            _ => false,
        }
    }

    /// The function on the same domain with other values, one for each key.
    #[inline]
    pub(crate) fn with_values(&self, values: impl ExactSizeIterator<Item = Value>) -> Value {
        match &self.0 {
            Repr::Map(old) => map(old.header.header.keys.clone(), values),
            _ => Self::tuple_exact(values),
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
        let values = function.values()?;
        let Some(index) = function.index_of(key) else { return Ok(function.clone()) };
        let mut new = Some(change(&values[index])?);
        let replaced = values
            .iter()
            .enumerate()
            .map(|(at, old)| new.take_if(|_| at == index).unwrap_or_else(|| old.clone()));
        Ok(function.with_values(replaced))
    }

    /// `self @@ other`: the union of two functions, where `self` wins.
    pub fn merge(&self, other: &Value) -> Result<Value> {
        Ok(Self::function(self.pairs()?.into_iter().chain(other.pairs()?)))
    }
}
