//! Visits the elements of a set.

use std::borrow::Cow;
use std::sync::OnceLock;

use specula_tla::Span;

use super::Emitter;
use super::code::Code;
use super::machine::Machine;
use super::sieve::Sieve;
use crate::compile::ir::{Binary, Expr, Op};
use crate::value::Elements;
use crate::{Located, Result, Value};

/// Symbolic sets up to this size are listed in order to be sorted or filtered at once.
pub(super) const LISTED: u128 = 1 << 17;

/// A compiled set.
pub(super) struct Source {
    form: Form,
    /// For a constant: its elements in the order of their visit, once they have been listed.
    listed: Option<OnceLock<Value>>,
    pub span: Span,
}

enum Form {
    Interval(Code, Code),
    Domain(Code),
    Set(Code),
    /// Visited in TLC's order.
    Arranged(Code),
}

enum Cursor {
    /// The [`Value::parts`] of this.
    Listed(Value),
    /// The first and the last.
    Integers(i64, i64),
    Elements(Box<Elements>),
}

impl Source {
    /// Visits each element that the sieve lets through while `go_on` is true, and tells whether it always was.
    #[inline(always)]
    pub(super) fn all<'p>(
        &self,
        machine: &mut Machine<'p>,
        sieve: &Sieve,
        mut go_on: impl FnMut(&mut Machine<'p>, Value) -> Result<bool>,
    ) -> Result<bool> {
        let mut cursor;
        let (listed, mut integers, mut streamed) = match self.listed.as_ref().and_then(OnceLock::get) {
            Some(listed) => (listed.parts(), (1, 0), None),
            None => {
                cursor = self.open(machine)?;
                match &mut cursor {
                    Cursor::Listed(listed) => (listed.parts(), (1, 0), None),
                    Cursor::Integers(first, last) => (&[][..], (*first, *last), None),
                    Cursor::Elements(elements) => (&[][..], (1, 0), Some(elements)),
                }
            }
        };
        let mut listed = listed.iter();
        loop {
            machine.tick()?;
            let element = match listed.next() {
                Some(element) if sieve.rejects(element, machine) => continue,
                Some(element) => element.clone(),
                None if integers.0 <= integers.1 => {
                    integers.0 += 1;
                    Value::int(integers.0 - 1)
                }
                None => match streamed.as_mut().and_then(|elements| elements.next()) {
                    Some(element) => element,
                    None => return Ok(true),
                },
            };
            if !go_on(machine, element)? {
                return Ok(false);
            }
        }
    }

    fn open(&self, machine: &mut Machine<'_>) -> Result<Cursor> {
        let cursor = match &self.form {
            Form::Interval(low, high) => {
                low.with_both(high, machine, |low, high| match (low.small_int(), high.small_int()) {
                    (Some(low), Some(high))
                        if high.saturating_sub(low) < LISTED as i64 && high < i64::MAX =>
                    {
                        Ok(Cursor::Integers(low, high))
                    }
                    _ => elements(Value::interval(low, high)?),
                })
            }
            Form::Domain(function) => function.with(machine, |function| match function.explicit_seq() {
                Some(items) => Ok(Cursor::Integers(1, items.len() as i64)),
                None => elements(function.domain()?),
            }),
            Form::Set(set) => set.run(machine).and_then(elements),
            Form::Arranged(set) => set.run(machine).and_then(|set| arranged(set, machine)),
        }
        .at(self.span)?;
        if let (Some(cell), Cursor::Listed(listed)) = (&self.listed, &cursor) {
            cell.get_or_init(|| listed.clone().pinned());
        }
        Ok(cursor)
    }
}

#[inline]
fn elements(set: Value) -> Result<Cursor> {
    if set.is_small_set() {
        return set.explicit().map(Cursor::Listed);
    }
    Ok(Cursor::Elements(Box::new(set.elements()?)))
}

fn arranged(set: Value, machine: &Machine<'_>) -> Result<Cursor> {
    if set.is_symbolic() && set.known_size().is_some_and(|size| size > LISTED) {
        return elements(set);
    }
    Ok(Cursor::Listed(match machine.order().arrange(set.as_set()?) {
        Cow::Owned(values) => Value::tuple_exact(values.into_iter()),
        Cow::Borrowed(_) => set.explicit()?,
    }))
}

impl Emitter {
    /// With `arranged`, the elements come in TLC's order.
    pub(super) fn source(&mut self, set: &Expr, arranged: bool) -> Source {
        let constant = set.facts.is_constant();
        let form = match &set.op {
            Op::Binary(Binary::Interval, low, high) if !constant => {
                Form::Interval(self.value(low), self.value(high))
            }
            _ if arranged => Form::Arranged(self.value(set)),
            Op::Domain(function) if !constant => Form::Domain(self.value(function)),
            _ => Form::Set(self.value(set)),
        };
        Source { form, listed: constant.then(OnceLock::new), span: set.span }
    }
}
