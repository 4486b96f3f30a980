//! Emits everything that ranges over a set.

use std::sync::OnceLock;

use specula_tla::Span;

use super::code::Code;
use super::deferred::Deferred;
use super::machine::Machine;
use super::sieve::Sieve;
use super::source::{LISTED, Source};
use super::{Emitter, operators};
use crate::compile::ir::{Binder, Expr, Pattern};
use crate::value::Shape;
use crate::{Error, ErrorKind, Located, Result, Value};

/// Constant domains up to this size are prepared once.
const PREPARED: usize = 256;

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

/// A compiled `x \in S`.
pub(super) struct Range {
    pub pattern: Pattern,
    pub source: Source,
    sieve: Sieve,
}

impl Range {
    /// Binds each element in turn while `go_on` is true, and tells whether it always was.
    #[inline(always)]
    pub(super) fn all<'p>(
        &self,
        machine: &mut Machine<'p>,
        mut go_on: impl FnMut(&mut Machine<'p>) -> Result<bool>,
    ) -> Result<bool> {
        self.source.all(machine, &self.sieve, |machine, element| {
            self.enter(machine, element)?;
            go_on(machine)
        })
    }

    #[inline(always)]
    pub(super) fn enter(&self, machine: &mut Machine<'_>, element: Value) -> Result<()> {
        bind(machine, &self.pattern, element).at(self.source.span)
    }
}

impl Emitter {
    /// Elements that fail the first of the `conditions` may be left out.
    pub(super) fn range<'a>(
        &mut self,
        binder: &Binder,
        arranged: bool,
        conditions: impl IntoIterator<Item = &'a Expr>,
    ) -> Range {
        let (source, sieve) = (self.source(&binder.set, arranged), self.sieve(&binder.pattern, conditions));
        Range { pattern: binder.pattern.clone(), source, sieve }
    }

    pub(super) fn choose(&mut self, binder: &Binder, body: &Expr, span: Span) -> Code {
        let (range, body) = (self.range(binder, true, [body]), self.test(body));
        Code::new(move |m| {
            let mut chosen = None;
            range.source.all(m, &range.sieve, |m, element| {
                range.enter(m, element.clone())?;
                chosen = body.run(m)?.then_some(element);
                Ok(chosen.is_none())
            })?;
            chosen.ok_or_else(|| Error::model("no element of the set satisfies this CHOOSE").at(span))
        })
    }

    /// A constant set whose condition fails on some element can still be asked about the others.
    pub(super) fn filter(&mut self, binder: &Binder, body: &Expr, span: Span, constant: bool) -> Code {
        let sieve = self.sieve(&binder.pattern, [body]);
        let (pattern, set, body) = (binder.pattern.clone(), self.value(&binder.set), self.test(body));
        Code::new(move |m| {
            let set = set.run(m)?;
            if set.is_symbolic() && set.is_set() && set.known_size().is_none_or(|size| size > LISTED) {
                return Ok(Deferred::new(m, &pattern).filter(set, body.clone()));
            }
            let keep = |element: &Value| {
                m.tick()?;
                if sieve.rejects(element, m) {
                    return Ok(false);
                }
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
                    Ok(shape) if constant && shape.keys().len() <= PREPARED => {
                        fixed.get_or_init(|| shape.pinned())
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
        let ranges: Vec<_> = binders.iter().map(|binder| self.range(binder, false, None)).collect();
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
