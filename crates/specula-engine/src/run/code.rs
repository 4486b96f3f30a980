//! Compiled expressions.

use std::sync::{Arc, OnceLock};

use super::machine::Machine;
use crate::compile::ir::Slot;
use crate::value::Name;
use crate::{Result, Value};

type Run<T> = Arc<dyn Fn(&mut Machine<'_>) -> Result<T> + Send + Sync>;

/// A compiled predicate.
#[derive(Clone)]
pub(crate) struct Test(Run<bool>);

impl Test {
    pub(super) fn new(run: impl Fn(&mut Machine<'_>) -> Result<bool> + Send + Sync + 'static) -> Self {
        Self(Arc::new(run))
    }

    #[inline(always)]
    pub(crate) fn run(&self, machine: &mut Machine<'_>) -> Result<bool> {
        (self.0)(machine)
    }
}

/// A compiled expression. Many are mere look-ups, whose value can be borrowed from where it already is.
#[derive(Clone)]
pub(crate) struct Code {
    pub(super) place: Place,
    run: Run<Value>,
}

/// Where to look first. Finding nothing there says only that the expression must be run.
#[derive(Clone)]
pub(super) enum Place {
    Nowhere,
    Slot(Slot),
    Const(Value),
    Cell(Arc<OnceLock<Value>>),
    Path(Arc<Path>),
}

pub(super) enum Path {
    /// A slot that is valid while the next slot holds the machine's generation.
    Stamped(Slot),
    Field(Place, Name),
    Apply(Place, Place),
}

impl Place {
    #[inline(always)]
    pub(super) fn peek<'a>(&'a self, machine: &'a Machine<'_>) -> Option<&'a Value> {
        match self {
            Self::Nowhere => None,
            Self::Slot(slot) => machine.get(*slot),
            Self::Const(value) => Some(value),
            Self::Cell(cell) => cell.get(),
            Self::Path(path) => path.peek(machine),
        }
    }

    pub(super) fn exists(&self) -> bool {
        !matches!(self, Self::Nowhere)
    }
}

impl Path {
    fn peek<'a>(&'a self, machine: &'a Machine<'_>) -> Option<&'a Value> {
        match self {
            Self::Stamped(slot) => stamped(machine, *slot, machine.memory.generation),
            Self::Field(record, name) => record.peek(machine)?.field(*name),
            Self::Apply(function, key) => function.peek(machine)?.get(key.peek(machine)?),
        }
    }
}

#[inline]
pub(super) fn stamped<'a>(machine: &'a Machine<'_>, slot: Slot, stamp: i64) -> Option<&'a Value> {
    (machine.get(slot + 1)?.small_int() == Some(stamp)).then(|| machine.get(slot))?
}

impl Code {
    pub(super) fn new(run: impl Fn(&mut Machine<'_>) -> Result<Value> + Send + Sync + 'static) -> Self {
        Self::at(Place::Nowhere, run)
    }

    pub(super) fn at(
        place: Place,
        run: impl Fn(&mut Machine<'_>) -> Result<Value> + Send + Sync + 'static,
    ) -> Self {
        Self { place, run: Arc::new(run) }
    }

    #[inline(always)]
    pub(crate) fn run(&self, machine: &mut Machine<'_>) -> Result<Value> {
        match self.place.peek(machine) {
            Some(value) => Ok(value.clone()),
            None => (self.run)(machine),
        }
    }

    /// The value, if it is a constant that is known by now.
    #[inline]
    pub(super) fn known(&self) -> Option<&Value> {
        match &self.place {
            Place::Const(value) => Some(value),
            Place::Cell(cell) => cell.get(),
            _ => None,
        }
    }

    /// Reads the value without taking a reference count where that is possible.
    #[inline(always)]
    pub(super) fn with<T>(
        &self,
        machine: &mut Machine<'_>,
        read: impl FnOnce(&Value) -> Result<T>,
    ) -> Result<T> {
        let owned;
        read(match self.place.peek(machine) {
            Some(value) => value,
            None => {
                owned = (self.run)(machine)?;
                &owned
            }
        })
    }

    /// Like [`Code::with`], for two operands.
    #[inline(always)]
    pub(super) fn with_both<T>(
        &self,
        other: &Self,
        machine: &mut Machine<'_>,
        read: impl FnOnce(&Value, &Value) -> Result<T>,
    ) -> Result<T> {
        let (left, right);
        let (a, b) = match self.place.peek(machine) {
            None => {
                left = (self.run)(machine)?;
                match other.place.peek(machine) {
                    Some(b) => (&left, b),
                    None => {
                        right = (other.run)(machine)?;
                        (&left, &right)
                    }
                }
            }
            Some(a) => match other.place.peek(machine) {
                Some(b) => (a, b),
                None => {
                    right = (other.run)(machine)?;
                    match self.place.peek(machine) {
                        Some(a) => (a, &right),
                        None => {
                            left = (self.run)(machine)?;
                            (&left, &right)
                        }
                    }
                }
            },
        };
        read(a, b)
    }
}
