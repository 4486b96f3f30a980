//! Emits expressions whose value is needed only as true or false.

use std::cmp::Ordering;

use specula_tla::Span;

use super::binders::bind;
use super::code::Test;
use super::variables::MASKED;
use super::{Emitter, operators, values};
use crate::compile::ir::{Binary, Binding, Expr, Op, Slot};
use crate::{Located, Result, Value};

impl Emitter {
    pub(crate) fn test(&mut self, expr: &Expr) -> Test {
        self.expect(expr, true)
    }

    /// Tests whether `expr` has the truth value `wanted`, so that a negation costs nothing.
    fn expect(&mut self, expr: &Expr, wanted: bool) -> Test {
        if expr.facts.is_constant() {
            return self.boolean_value(expr, wanted);
        }
        let (test, checks_stack) =
            self.nested(|this| this.remembered_test(expr, |this| this.predicate(expr, wanted)));
        if checks_stack { Test::new(move |m| crate::with_stack(|| test.run(m))) } else { test }
    }

    fn boolean_value(&mut self, expr: &Expr, wanted: bool) -> Test {
        let (code, span) = (self.value(expr), expr.span);
        Test::new(move |m| Ok(code.with(m, Value::as_bool).at(span)? == wanted))
    }

    pub(super) fn predicate(&mut self, expr: &Expr, wanted: bool) -> Test {
        let span = expr.span;
        match &expr.op {
            Op::Not(inner) => self.expect(inner, !wanted),
            Op::And(parts) => {
                let general = self.junction(parts, true, wanted);
                let Some(variables) = self.kept_variables(parts) else { return general };
                Test::new(move |m| {
                    m.has_kept(variables).map_or_else(|| general.run(m), |kept| Ok(kept == wanted))
                })
            }
            Op::Binary(Binary::Same, next, current) => {
                self.relation(operators::same, next, current, wanted, span)
            }
            Op::Or(parts) => self.junction(parts, false, wanted),
            Op::If(condition, then, otherwise) => {
                let (condition, then, otherwise) =
                    (self.test(condition), self.expect(then, wanted), self.expect(otherwise, wanted));
                Test::new(move |m| if condition.run(m)? { &then } else { &otherwise }.run(m))
            }
            Op::Let(slots, body) => forgetting(slots.clone(), self.expect(body, wanted)),
            Op::Binary(Binary::Equal, a, b) => self.equality(a, b, wanted, span),
            Op::Binary(Binary::SubsetEq, a, b) => self.relation(Value::is_subset, a, b, wanted, span),
            Op::Binary(Binary::In, element, set) => self.membership(element, set, wanted, span),
            Op::Binary(Binary::Less, a, b) => self.ordering(Ordering::Less, a, b, wanted, span),
            Op::Binary(Binary::Greater, a, b) => self.ordering(Ordering::Greater, a, b, wanted, span),
            Op::Binary(Binary::AtLeast, a, b) => self.ordering(Ordering::Less, a, b, !wanted, span),
            Op::Binary(Binary::AtMost, a, b) => self.ordering(Ordering::Greater, a, b, !wanted, span),
            Op::Bind(binding @ (Binding::Forall | Binding::Exists), binder, body) => {
                let universal = *binding == Binding::Forall;
                let (range, undecided) =
                    (self.range(binder, false, condition_of(body, universal)), self.expect(body, universal));
                Test::new(move |m| Ok((range.all(m, |m| undecided.run(m))? == universal) == wanted))
            }
            Op::Satisfiable(slots, act) => self.satisfiable(slots, act, wanted),
            _ => self.boolean_value(expr, wanted),
        }
    }

    /// The mask of the variables, if these conjuncts say only that some are `UNCHANGED`.
    fn kept_variables(&self, parts: &[Expr]) -> Option<u64> {
        parts.iter().try_fold(0, |mask, part| {
            let Op::Binary(Binary::Same, next, current) = &part.op else { return None };
            let (Op::Var(next), Op::Var(current)) = (&next.op, &current.op) else { return None };
            let is_plain = current.bank == 0 && next.slot == current.slot + self.variables as Slot;
            (is_plain && current.slot < MASKED).then(|| mask | 1 << current.slot)
        })
    }

    /// A conjunction goes on while its parts are true, a disjunction while they are false.
    fn junction(&mut self, parts: &[Expr], conjunction: bool, wanted: bool) -> Test {
        if let [only] = parts {
            return self.expect(only, wanted);
        }
        let undecided: Vec<_> = parts.iter().map(|part| self.expect(part, conjunction)).collect();
        Test::new(move |m| {
            for part in &undecided {
                if !part.run(m)? {
                    return Ok(conjunction != wanted);
                }
            }
            Ok(conjunction == wanted)
        })
    }

    fn relation(
        &mut self,
        holds: impl Fn(&Value, &Value) -> Result<bool> + Send + Sync + 'static,
        a: &Expr,
        b: &Expr,
        wanted: bool,
        span: Span,
    ) -> Test {
        let (a, b) = (self.value(a), self.value(b));
        Test::new(move |m| Ok(a.with_both(&b, m, &holds).at(span)? == wanted))
    }

    fn equality(&mut self, a: &Expr, b: &Expr, wanted: bool, span: Span) -> Test {
        let Op::Const(constant) = &b.op else { return self.relation(Value::equals, a, b, wanted, span) };
        let (a, constant) = (self.value(a), constant.clone().pinned());
        Test::new(move |m| Ok(a.with(m, |a| a.equals(&constant)).at(span)? == wanted))
    }

    fn ordering(&mut self, order: Ordering, a: &Expr, b: &Expr, wanted: bool, span: Span) -> Test {
        self.relation(move |a, b| Ok(operators::compare(a, b)? == order), a, b, wanted, span)
    }

    /// Membership in the commonest sets needs no set to be built.
    fn membership(&mut self, element: &Expr, set: &Expr, wanted: bool, span: Span) -> Test {
        match &set.op {
            _ if set.facts.is_constant() => {}
            Op::Let(slots, inner) => {
                return forgetting(slots.clone(), self.membership(element, inner, wanted, span));
            }
            Op::Domain(function) => {
                return self.relation(|key, function| function.has_key(key), element, function, wanted, span);
            }
            Op::Binary(Binary::Interval, low, high) => {
                let (element, low, high) = (self.value(element), self.value(low), self.value(high));
                return Test::new(move |m| {
                    let element = element.run(m)?;
                    let within = |low: &Value, high: &Value| match (
                        low.small_int(),
                        element.small_int(),
                        high.small_int(),
                    ) {
                        (Some(low), Some(element), Some(high)) => Ok(low <= element && element <= high),
                        _ => Value::interval(low, high)?.contains(&element),
                    };
                    Ok(low.with_both(&high, m, within).at(span)? == wanted)
                });
            }
            Op::Bind(Binding::Filter, binder, body) => {
                let (element, base, body) = (self.value(element), self.value(&binder.set), self.test(body));
                let pattern = binder.pattern.clone();
                return Test::new(move |m| {
                    let element = element.run(m)?;
                    if !base.with(m, |base| base.contains(&element)).at(span)? {
                        return Ok(!wanted);
                    }
                    bind(m, &pattern, element).at(span)?;
                    Ok(body.run(m)? == wanted)
                });
            }
            _ => {}
        }
        let general = self.relation(|element, set| set.contains(element), element, set, wanted, span);
        self.lookup(element, set, wanted, general)
    }
}

/// What an element must satisfy to matter to a quantifier: for `\A`, the left side of an implication.
fn condition_of(body: &Expr, universal: bool) -> Option<&Expr> {
    match &body.op {
        _ if !universal => Some(body),
        Op::Let(_, inner) => condition_of(inner, universal),
        Op::Or(parts) => condition_of(parts.first()?, universal),
        Op::Not(condition) => Some(condition),
        _ => None,
    }
}

fn forgetting(slots: Vec<Slot>, body: Test) -> Test {
    Test::new(move |m| {
        values::forget(m, &slots);
        body.run(m)
    })
}
