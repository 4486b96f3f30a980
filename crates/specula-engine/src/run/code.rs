//! Compiled expressions.

use std::sync::{Arc, OnceLock};

use super::machine::{Cell, Machine};
use crate::compile::ir::{Lifetime, Slot};
use crate::value::Field;
use crate::{Result, Value};

/// Leaves any error in the machine. An `Option` comes back in registers, and a `Result` would not.
#[derive(Clone)]
struct Run<T>(Arc<Closure<T>>);

type Closure<T> = dyn Fn(&mut Machine<'_>) -> Option<T> + Send + Sync;

impl<T> Run<T> {
    fn new(run: impl Fn(&mut Machine<'_>) -> Result<T> + Send + Sync + 'static) -> Self {
        Self(Arc::new(move |machine| run(machine).map_err(|error| machine.fail(error)).ok()))
    }

    #[inline(always)]
    fn call(&self, machine: &mut Machine<'_>) -> Result<T> {
        (self.0)(machine).ok_or_else(|| machine.failure())
    }
}

/// A compiled predicate.
#[derive(Clone)]
pub(crate) struct Test(Run<bool>);

impl Test {
    pub(super) fn new(run: impl Fn(&mut Machine<'_>) -> Result<bool> + Send + Sync + 'static) -> Self {
        Self(Run::new(run))
    }

    #[inline(always)]
    pub(crate) fn run(&self, machine: &mut Machine<'_>) -> Result<bool> {
        self.0.call(machine)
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
    /// A slot that is valid while the next slot holds the stamp of this lifetime.
    Stamped(Slot, Lifetime),
    /// A part of what stands in another place.
    Path(Arc<Path>),
}

pub(super) struct Path {
    whole: Place,
    accesses: Vec<Access>,
}

#[derive(Clone)]
pub(super) enum Access {
    Field(Field),
    Key(Place),
}

impl Place {
    #[inline(always)]
    pub(super) fn peek<'a>(&'a self, machine: &'a Machine<'_>) -> Option<&'a Value> {
        match self {
            Self::Nowhere => None,
            Self::Slot(slot) => machine.get(*slot),
            Self::Const(value) => Some(value),
            Self::Cell(cell) => cell.get(),
            Self::Stamped(slot, lifetime) => stamped(machine, *slot, *lifetime),
            Self::Path(path) => path.peek(machine),
        }
    }

    /// The place of a part of this.
    pub(super) fn then(&self, access: Access) -> Self {
        let (whole, earlier) = match (self, &access) {
            (Self::Nowhere, _) | (_, Access::Key(Self::Nowhere)) => return Self::Nowhere,
            (Self::Path(path), _) => (&path.whole, &path.accesses[..]),
            _ => (self, &[][..]),
        };
        let accesses = earlier.iter().cloned().chain([access]).collect();
        Self::Path(Arc::new(Path { whole: whole.clone(), accesses }))
    }

    /// As [`Place::peek`], where a slot is by far the most likely.
    #[inline(always)]
    fn peek_slot<'a>(&'a self, machine: &'a Machine<'_>) -> Option<&'a Value> {
        if let Self::Slot(slot) = self { machine.get(*slot) } else { self.peek_other(machine) }
    }

    #[inline(never)]
    fn peek_other<'a>(&'a self, machine: &'a Machine<'_>) -> Option<&'a Value> {
        self.peek(machine)
    }
}

impl Path {
    #[inline(never)]
    fn peek<'a>(&'a self, machine: &'a Machine<'_>) -> Option<&'a Value> {
        let mut value = self.whole.peek_slot(machine)?;
        for access in &self.accesses {
            value = match access {
                Access::Field(field) => field.of(value)?,
                Access::Key(Place::Const(key)) => value.get(key)?,
                Access::Key(key) => value.get(key.peek_slot(machine)?)?,
            };
        }
        Some(value)
    }
}

#[inline(never)]
fn stamped<'a>(machine: &'a Machine<'_>, slot: Slot, lifetime: Lifetime) -> Option<&'a Value> {
    let is_fresh = matches!(machine.cell(slot + 1), Cell::Full(stamp) if stamp.small_int() == Some(machine.stamp(lifetime)));
    is_fresh.then(|| machine.get(slot))?
}

impl Code {
    pub(super) fn new(run: impl Fn(&mut Machine<'_>) -> Result<Value> + Send + Sync + 'static) -> Self {
        Self::at(Place::Nowhere, run)
    }

    pub(super) fn at(
        place: Place,
        run: impl Fn(&mut Machine<'_>) -> Result<Value> + Send + Sync + 'static,
    ) -> Self {
        Self { place, run: Run::new(run) }
    }

    #[inline(always)]
    pub(crate) fn run(&self, machine: &mut Machine<'_>) -> Result<Value> {
        match self.place.peek(machine) {
            Some(value) => Ok(value.clone()),
            None => self.run.call(machine),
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
                owned = self.run.call(machine)?;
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
                left = self.run.call(machine)?;
                match other.place.peek(machine) {
                    Some(b) => (&left, b),
                    None => {
                        right = other.run.call(machine)?;
                        (&left, &right)
                    }
                }
            }
            Some(a) => match other.place.peek(machine) {
                Some(b) => (a, b),
                None => {
                    right = other.run.call(machine)?;
                    match self.place.peek(machine) {
                        Some(a) => (a, &right),
                        None => {
                            left = self.run.call(machine)?;
                            (&left, &right)
                        }
                    }
                }
            },
        };
        read(a, b)
    }
}
