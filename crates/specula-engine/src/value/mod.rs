//! TLA+ values.
//!
//! A [`Value`] is opaque, two words wide and cheap to clone. Each mathematical value has one explicit
//! form, so a function on `1..n` is a tuple and a function on strings is a record however it was
//! built. Sets that are large or infinite stay symbolic until something needs their elements.

mod compare;
mod display;
mod function;
pub(crate) mod hash;
mod items;
mod iter;
mod name;
mod order;
pub(crate) mod pack;
mod pin;
mod sample;
mod set;
mod symbolic;

use std::sync::Arc;

pub(crate) use function::Field;
pub use function::{Entries, Shape};
pub use iter::Elements;
pub use name::Name;
pub use order::ChoiceOrder;
pub use symbolic::{CustomSet, MAX_SET_SIZE};

use crate::{Error, Result};
use items::Items;
use symbolic::Lazy;

/// `==`, `Ord` and `Hash` are total and go by content. TLA+'s `=`, which refuses to compare a number
/// with a string, is [`Value::equals`].
pub struct Value(Repr);

/// Every payload is one word, which lets the compiler pass a value in two registers.
enum Repr {
    False,
    True,
    Int(i64),
    /// Above `i64::MAX`.
    Big(u64),
    Str(Name),
    Model(Name),
    Tuple(Items),
    /// Sorted, without duplicates.
    Set(Items),
    /// A function whose domain is not `1..n`.
    Map(Items),
    Lazy(Arc<Lazy>),
}

#[inline(always)]
fn items(values: impl ExactSizeIterator<Item = Value>) -> Items {
    Items::new(None, values)
}

/// What a value is, for reading. Finite symbolic sets show their elements.
#[derive(Clone, Copy, Debug)]
pub enum View<'a> {
    Bool(bool),
    Int(i128),
    Str(&'static str),
    Model(&'static str),
    /// A function on `1..n`, the empty function included.
    Tuple(&'a [Value]),
    /// A function on a non-empty set of strings.
    Record(Entries<'a>),
    Function(Entries<'a>),
    /// Sorted by `Ord`.
    Set(&'a [Value]),
    /// A set, or a function on a set, that is infinite or too large to list.
    Symbolic,
}

impl Value {
    pub const TRUE: Self = Self(Repr::True);
    pub const FALSE: Self = Self(Repr::False);

    #[inline]
    pub const fn bool(value: bool) -> Self {
        if value { Self::TRUE } else { Self::FALSE }
    }

    #[inline]
    pub const fn int(value: i64) -> Self {
        Self(Repr::Int(value))
    }

    /// Any integer from `i64::MIN` to `u64::MAX`; outside that range, an overflow error.
    pub fn wide_int(value: i128) -> Result<Self> {
        i64::try_from(value)
            .map(Self::int)
            .or_else(|_| u64::try_from(value).map(Self::from))
            .map_err(|_| Self::overflow(&value.to_string()))
    }

    #[cold]
    pub fn overflow(result: &str) -> Error {
        Error::model(format!("integer overflow: {result} is outside {}..{}", i64::MIN, u64::MAX))
    }

    pub fn string(text: &str) -> Self {
        Name::new(text).into()
    }

    pub fn model_value(name: &str) -> Self {
        Self(Repr::Model(Name::new(name)))
    }

    pub fn tuple(values: impl IntoIterator<Item = Value>) -> Self {
        Self::tuple_exact(values.into_iter().collect::<smallvec::SmallVec<[_; 8]>>().into_iter())
    }

    #[inline]
    pub(crate) fn tuple_exact(values: impl ExactSizeIterator<Item = Value>) -> Self {
        Self(Repr::Tuple(items(values)))
    }

    pub fn view(&self) -> View<'_> {
        match &self.0 {
            Repr::False => View::Bool(false),
            Repr::True => View::Bool(true),
            Repr::Int(n) => View::Int((*n).into()),
            Repr::Big(n) => View::Int((*n).into()),
            Repr::Str(name) => View::Str(name.as_str()),
            Repr::Model(name) => View::Model(name.as_str()),
            Repr::Tuple(items) => View::Tuple(items.slice()),
            Repr::Set(items) => View::Set(items.slice()),
            Repr::Map(map) => match Entries::of(map) {
                entries if entries.is_record() => View::Record(entries),
                entries => View::Function(entries),
            },
            Repr::Lazy(lazy) => lazy.expanded().map_or(View::Symbolic, Self::view),
        }
    }

    #[inline]
    pub fn as_bool(&self) -> Result<bool> {
        match self.0 {
            Repr::True => Ok(true),
            Repr::False => Ok(false),
            _ => Err(Error::expected("a Boolean", self)),
        }
    }

    #[inline]
    pub fn as_int(&self) -> Result<i128> {
        match self.0 {
            Repr::Int(n) => Ok(n.into()),
            Repr::Big(n) => Ok(n.into()),
            _ => Err(Error::expected("an integer", self)),
        }
    }

    /// The integer, if this is one that fits `i64`.
    #[inline]
    pub fn small_int(&self) -> Option<i64> {
        if let Repr::Int(n) = self.0 { Some(n) } else { None }
    }

    pub fn as_str(&self) -> Result<&'static str> {
        self.name().map(Name::as_str).ok_or_else(|| Error::expected("a string", self))
    }

    /// The interned text, if this is a string.
    #[inline]
    pub fn name(&self) -> Option<Name> {
        if let Repr::Str(name) = self.0 { Some(name) } else { None }
    }

    #[inline]
    pub fn as_seq(&self) -> Result<&[Value]> {
        match &self.0 {
            Repr::Tuple(items) => Ok(items.slice()),
            Repr::Lazy(lazy) if !lazy.is_set() => lazy.expanded()?.as_seq(),
            _ => Err(Error::expected("a sequence", self)),
        }
    }

    #[inline]
    pub fn is_model_value(&self) -> bool {
        matches!(self.0, Repr::Model(_))
    }

    #[inline]
    pub fn is_symbolic(&self) -> bool {
        matches!(self.0, Repr::Lazy(_))
    }

    /// The same value with its elements listed, or the reason why they cannot be.
    #[inline]
    pub fn explicit(self) -> Result<Self> {
        match &self.0 {
            Repr::Lazy(lazy) => lazy.expanded().cloned(),
            _ => Ok(self),
        }
    }

    #[inline]
    pub(crate) fn explicit_seq(&self) -> Option<&[Value]> {
        if let Repr::Tuple(items) = &self.0 { Some(items.slice()) } else { None }
    }

    /// Whether every part of this can be listed, as those of a state must.
    #[inline]
    pub(crate) fn is_listable(&self) -> bool {
        self.content_hash() != hash::UNLISTABLE
    }

    pub(crate) fn require_listable(&self) -> Result<()> {
        if self.is_listable() {
            return Ok(());
        }
        let value = self.clone().explicit()?;
        let domain = value.domain().unwrap_or_else(|_| value.clone());
        let parts = domain.as_set()?.iter().chain(value.values().unwrap_or_default());
        crate::with_stack(|| parts.into_iter().try_for_each(Self::require_listable))
    }

    /// Brings out the error in a finite function or set that was left to be computed where it is used.
    pub(crate) fn evaluated(self) -> Result<Self> {
        match &self.0 {
            Repr::Tuple(_) | Repr::Map(_) => {
                let parts = self.values()?.iter().filter(|part| part.is_function() || part.is_symbolic());
                crate::with_stack(|| parts.cloned().try_for_each(|part| part.evaluated().map(drop)))
                    .map(|()| self)
            }
            Repr::Lazy(lazy) if lazy.domain().is_some_and(Self::is_small_set) => self.explicit()?.evaluated(),
            Repr::Lazy(lazy) if matches!(lazy.form, symbolic::Symbolic::Custom(_)) => {
                lazy.expanded().err().filter(|error| error.span().is_some()).map_or(Ok(self.clone()), Err)
            }
            _ => Ok(self),
        }
    }

    #[inline(always)]
    fn body(&self) -> Option<&Items> {
        if let Repr::Tuple(items) | Repr::Set(items) | Repr::Map(items) = &self.0 {
            Some(items)
        } else {
            None
        }
    }

    /// A value of the same kind as this tuple, set or function.
    fn with_body(&self, items: Items) -> Self {
        Self(match self.0 {
            Repr::Tuple(_) => Repr::Tuple(items),
            Repr::Set(_) => Repr::Set(items),
            _ => Repr::Map(items),
        })
    }

    #[inline]
    fn of_keys(keys: &Items) -> Self {
        Self(Repr::Set(keys.clone()))
    }

    /// The elements of an explicit set or the values of an explicit function; otherwise none.
    #[inline(always)]
    pub(crate) fn parts(&self) -> &[Value] {
        self.body().map_or(&[], Items::slice)
    }

    /// The explicit form where there is one.
    #[inline]
    fn listed(&self) -> &Self {
        match &self.0 {
            Repr::Lazy(lazy) => lazy.expanded().unwrap_or(self),
            _ => self,
        }
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::bool(value)
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::int(value)
    }
}

impl From<i32> for Value {
    fn from(value: i32) -> Self {
        Self::int(value.into())
    }
}

impl From<u64> for Value {
    #[inline]
    fn from(value: u64) -> Self {
        i64::try_from(value).map_or(Self(Repr::Big(value)), Self::int)
    }
}

impl From<usize> for Value {
    #[inline]
    fn from(value: usize) -> Self {
        (value as u64).into()
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::string(text)
    }
}

impl From<Name> for Value {
    fn from(name: Name) -> Self {
        Self(Repr::Str(name))
    }
}
