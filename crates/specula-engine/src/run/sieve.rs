//! Passes over the elements of a set that fail a first look at their fields, as in
//! `\E m \in messages : m.type = "vote" /\ m.to = i /\ ...`, without binding them.

use super::Emitter;
use super::code::Place;
use super::machine::Machine;
use crate::Value;
use crate::compile::ir::{Binary, Expr, Op, Pattern};
use crate::value::Field;

/// Fields, each with what it must equal.
#[derive(Default)]
pub(super) struct Sieve(Vec<(Field, Place)>);

impl Sieve {
    /// Whether the condition is sure to be false. One that might fail is left to do so.
    #[inline(always)]
    pub(super) fn rejects(&self, element: &Value, machine: &Machine<'_>) -> bool {
        for (field, wanted) in &self.0 {
            match field.of(element).zip(wanted.peek(machine)).and_then(|(a, b)| a.decide_equal(b)) {
                Some(true) => {}
                Some(false) => return true,
                None => break,
            }
        }
        false
    }
}

impl Emitter {
    /// For a condition that starts with these conjuncts.
    pub(super) fn sieve<'a>(
        &mut self,
        pattern: &Pattern,
        conjuncts: impl IntoIterator<Item = &'a Expr>,
    ) -> Sieve {
        let mut sieve = Sieve::default();
        conjuncts.into_iter().all(|conjunct| self.sift(pattern, conjunct, &mut sieve));
        sieve
    }

    /// Tells whether the sieve now covers all of `condition`.
    fn sift(&mut self, pattern: &Pattern, condition: &Expr, sieve: &mut Sieve) -> bool {
        let &Pattern::One(element) = pattern else { return false };
        match &condition.op {
            Op::And(parts) => parts.iter().all(|part| crate::with_stack(|| self.sift(pattern, part, sieve))),
            Op::Let(_, body) => crate::with_stack(|| self.sift(pattern, body, sieve)),
            Op::Binary(Binary::Equal, left, right) => {
                let Op::Field(record, name) = &left.op else { return false };
                let is_fixed = match right.op {
                    Op::Local(slot) => slot != element,
                    _ => matches!(right.op, Op::Const(_) | Op::Var(_) | Op::Shared(..)),
                };
                let fits = is_fixed && matches!(record.op, Op::Local(slot) if slot == element);
                sieve.0.extend(fits.then(|| (Field::new(*name), self.value(right).place)));
                fits
            }
            _ => false,
        }
    }
}
