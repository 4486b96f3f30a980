//! Emits everything that ranges over a set.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::sync::OnceLock;

use specula_tla::Span;

use super::code::Code;
use super::deferred::Deferred;
use super::machine::Machine;
use super::{Emitter, operators};
use crate::compile::ir::{Binary, Binder, Expr, Op, Pattern};
use crate::value::{Elements, Shape};
use crate::{Error, ErrorKind, Located, Result, Value};

/// Symbolic sets up to this size are listed in order to be sorted or filtered at once.
const LISTED: u128 = 1 << 17;
/// Constant domains up to this size become interned shapes.
const INTERNED: usize = 256;

pub(crate) fn components(value: &Value, count: usize) -> Result<&[Value]> {
    let parts = value.as_seq().ok().filter(|parts| parts.len() == count);
    parts.ok_or_else(|| Error::expected(&format!("a tuple of {count} components"), value))
}

#[inline(always)]
pub(super) fn bind(machine: &mut Machine<'_>, pattern: &Pattern, value: Value) -> Result<()> {
    match pattern {
        Pattern::One(slot) => {
            machine.set(*slot, value);
            Ok(())
        }
        Pattern::Tuple(patterns) => bind_tuple(machine, patterns, &value),
    }
}

fn bind_tuple(machine: &mut Machine<'_>, patterns: &[Pattern], value: &Value) -> Result<()> {
    let parts = components(value, patterns.len())?;
    patterns.iter().zip(parts).try_for_each(|(pattern, part)| bind(machine, pattern, part.clone()))
}

/// A compiled set, for visiting its elements.
pub(super) struct Source {
    form: Form,
    span: Span,
}

enum Form {
    Interval(Code, Code),
    Domain(Code),
    Set(Code),
    /// Visited in TLC's order, which for a constant is worked out once.
    Arranged(Code, Option<OnceLock<Vec<Value>>>),
}

pub(super) enum Cursor<'a> {
    Borrowed(std::slice::Iter<'a, Value>),
    Owned(std::vec::IntoIter<Value>),
    Integers(RangeInclusive<i64>),
    Listed(Value, usize),
    Elements(Box<Elements>),
}

impl Iterator for Cursor<'_> {
    type Item = Value;

    #[inline(always)]
    fn next(&mut self) -> Option<Value> {
        match self {
            Self::Borrowed(values) => values.next().cloned(),
            Self::Owned(values) => values.next(),
            Self::Integers(range) => range.next().map(Value::int),
            Self::Listed(set, next) => {
                *next += 1;
                set.as_set().ok()?.get(*next - 1).cloned()
            }
            Self::Elements(elements) => elements.next(),
        }
    }
}

impl Source {
    pub(super) fn cursor(&self, machine: &mut Machine<'_>) -> Result<Cursor<'_>> {
        match &self.form {
            Form::Interval(low, high) => {
                low.with_both(high, machine, |low, high| match (low.small_int(), high.small_int()) {
                    (Some(low), Some(high)) if high.saturating_sub(low) < LISTED as i64 => {
                        Ok(Cursor::Integers(low..=high))
                    }
                    _ => elements(&Value::interval(low, high)?),
                })
            }
            Form::Domain(function) => function.with(machine, |function| match function.explicit_seq() {
                Some(items) => Ok(Cursor::Integers(1..=items.len() as i64)),
                None => elements(&function.domain()?),
            }),
            Form::Set(set) => match set.known() {
                Some(known) if known.is_small_set() => {
                    known.as_set().map(|values| Cursor::Borrowed(values.iter()))
                }
                _ => set.with(machine, elements),
            },
            Form::Arranged(set, constant) => match constant.as_ref().and_then(OnceLock::get) {
                Some(arranged) => Ok(Cursor::Borrowed(arranged.iter())),
                None => arranged(&set.run(machine)?, constant.as_ref(), machine),
            },
        }
        .at(self.span)
    }
}

#[inline]
fn elements<'a>(set: &Value) -> Result<Cursor<'a>> {
    if set.is_set() && !set.is_symbolic() {
        return Ok(Cursor::Listed(set.clone(), 0));
    }
    Ok(Cursor::Elements(Box::new(set.elements()?)))
}

fn arranged<'a>(
    set: &Value,
    constant: Option<&'a OnceLock<Vec<Value>>>,
    machine: &Machine<'_>,
) -> Result<Cursor<'a>> {
    if set.is_symbolic() && set.known_size().is_some_and(|size| size > LISTED) {
        return elements(set);
    }
    Ok(match (machine.order().arrange(set.as_set()?), constant) {
        (values, Some(cell)) => Cursor::Borrowed(cell.get_or_init(|| values.into_owned()).iter()),
        (Cow::Owned(values), None) => Cursor::Owned(values.into_iter()),
        (Cow::Borrowed(_), None) => elements(set)?,
    })
}

/// A compiled `x \in S`.
pub(super) struct Range {
    pub pattern: Pattern,
    pub source: Source,
}

impl Range {
    /// Binds each element in turn while `go_on` is true, and tells whether it always was.
    #[inline(always)]
    pub(super) fn all<'p>(
        &self,
        machine: &mut Machine<'p>,
        mut go_on: impl FnMut(&mut Machine<'p>) -> Result<bool>,
    ) -> Result<bool> {
        for element in self.source.cursor(machine)? {
            self.enter(machine, element)?;
            if !go_on(machine)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[inline(always)]
    pub(super) fn enter(&self, machine: &mut Machine<'_>, element: Value) -> Result<()> {
        machine.tick()?;
        bind(machine, &self.pattern, element).at(self.source.span)
    }
}

impl Emitter {
    /// With `arranged`, the elements come in TLC's order.
    pub(super) fn source(&mut self, set: &Expr, arranged: bool) -> Source {
        let constant = set.facts.is_constant();
        let form = match &set.op {
            Op::Binary(Binary::Interval, low, high) if !constant => {
                Form::Interval(self.value(low), self.value(high))
            }
            _ if arranged => Form::Arranged(self.value(set), constant.then(OnceLock::new)),
            Op::Domain(function) if !constant => Form::Domain(self.value(function)),
            _ => Form::Set(self.value(set)),
        };
        Source { form, span: set.span }
    }

    pub(super) fn range(&mut self, binder: &Binder, arranged: bool) -> Range {
        Range { pattern: binder.pattern.clone(), source: self.source(&binder.set, arranged) }
    }

    pub(super) fn choose(&mut self, binder: &Binder, body: &Expr, span: Span) -> Code {
        let (range, body) = (self.range(binder, true), self.test(body));
        Code::new(move |m| {
            for element in range.source.cursor(m)? {
                range.enter(m, element.clone())?;
                if body.run(m)? {
                    return Ok(element);
                }
            }
            Err(Error::model("no element of the set satisfies this CHOOSE").at(span))
        })
    }

    /// A constant set whose condition fails on some element can still be asked about the others.
    pub(super) fn filter(&mut self, binder: &Binder, body: &Expr, span: Span, constant: bool) -> Code {
        let (pattern, set, body) = (binder.pattern.clone(), self.value(&binder.set), self.test(body));
        Code::new(move |m| {
            let set = set.run(m)?;
            if set.is_symbolic() && set.is_set() && set.known_size().is_none_or(|size| size > LISTED) {
                return Ok(Deferred::new(m, &pattern).filter(set, body.clone()));
            }
            let keep = |element: &Value| {
                m.tick()?;
                bind(m, &pattern, element.clone())?;
                body.run(m)
            };
            match set.filter(keep) {
                Err(error) if constant && set.is_set() && error.kind() == ErrorKind::Model => {
                    Ok(Deferred::new(m, &pattern).filter(set, body.clone()))
                }
                result => result.at(span),
            }
        })
    }

    /// A function is tabulated if it can be. Otherwise it is computed where it is applied, so that a
    /// point at which it is undefined is an error only if it is used.
    pub(super) fn function(&mut self, binder: &Binder, body: &Expr) -> Code {
        let (pattern, domain, body) = (binder.pattern.clone(), self.value(&binder.set), self.value(body));
        let (span, constant, fixed) = (binder.set.span, binder.set.facts.is_constant(), OnceLock::new());
        Code::new(move |m| {
            let made;
            let shape = match fixed.get() {
                Some(shape) => shape,
                None => match Shape::of(&domain.run(m)?) {
                    Ok(shape) if constant && shape.keys().len() <= INTERNED => {
                        fixed.get_or_init(|| shape.interned())
                    }
                    Ok(shape) => {
                        made = shape;
                        &made
                    }
                    Err(error) => return deferred_function(m, &pattern, &domain, &body, error.at(span)),
                },
            };
            match tabulate(m, &pattern, shape, &body) {
                Err(error) if error.kind() == ErrorKind::Model => {
                    deferred_function(m, &pattern, &domain, &body, error)
                }
                result => result.at(span),
            }
        })
    }

    pub(super) fn at(&mut self, binder: &Binder, body: &Expr) -> Code {
        let (pattern, span) = (binder.pattern.clone(), binder.set.span);
        let (argument, body) = (self.value(&binder.set), self.value(body));
        Code::new(move |m| {
            let argument = argument.run(m)?;
            bind(m, &pattern, argument).at(span)?;
            body.run(m)
        })
    }

    pub(super) fn image(&mut self, binders: &[Binder], body: &Expr, listed: bool, span: Span) -> Code {
        let ranges: Vec<_> = binders.iter().map(|binder| self.range(binder, false)).collect();
        let body = self.value(body);
        let finish = if listed { operators::tuple_of } else { operators::set_of };
        Code::new(move |m| m.build(|m| collect(m, &ranges, &body, &mut 0), finish).at(span))
    }
}

fn tabulate(machine: &mut Machine<'_>, pattern: &Pattern, shape: &Shape, body: &Code) -> Result<Value> {
    let gather = |machine: &mut Machine<'_>| {
        for key in shape.keys() {
            machine.tick()?;
            bind(machine, pattern, key.clone())?;
            let value = operators::settled(body.run(machine)?);
            machine.push(value);
        }
        Ok(())
    };
    machine.build(gather, |parts, start| Ok(shape.build(parts.drain(start..))))
}

#[cold]
fn deferred_function(
    machine: &mut Machine<'_>,
    pattern: &Pattern,
    domain: &Code,
    body: &Code,
    why: Error,
) -> Result<Value> {
    let domain = domain.run(machine)?;
    if !domain.is_set() {
        return Err(why);
    }
    Ok(Deferred::new(machine, pattern).function(domain, body.clone()))
}

fn collect(machine: &mut Machine<'_>, ranges: &[Range], body: &Code, count: &mut u128) -> Result<()> {
    let [range, inner @ ..] = ranges else {
        let element = body.run(machine)?;
        machine.push(element);
        *count += 1;
        return Value::check_set_size(*count);
    };
    range.all(machine, |machine| collect(machine, inner, body, count).map(|()| true)).map(drop)
}
