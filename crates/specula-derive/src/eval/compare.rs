//! `PartialEq` and `Ord`, derived or written.

use super::{Flow, Machine, Step, Value, boolean};
use crate::program::address;
use crate::term::{Head, Term};
use crate::types::{Kind, Ty};

/// A recursive type's order cannot be written out.
const MAX_NESTING: usize = 8;

impl<'a> Machine<'a> {
    /// Whether two values of the type are equal exactly where their terms are.
    fn has_plain_equality(&self, ty: &Ty) -> bool {
        !self.type_has(ty, &|machine, ty| {
            machine.types.peek(ty) == Some(Kind::Foreign) || machine.user_member(ty, "eq").is_some()
        })
    }

    /// The term of an element of a set, or of a key of a map.
    pub(super) fn key(&mut self, value: &Value<'a>) -> Flow<'a, Term> {
        let (term, ty) = (self.known(value)?, self.type_of(value));
        if !self.has_plain_equality(&ty) {
            return self
                .hole("a key with a `PartialEq` of its own, or with a part that the model cannot hold");
        }
        Ok(term)
    }

    pub(super) fn equal(&mut self, left: &Value<'a>, right: &Value<'a>) -> Flow<'a, Term> {
        let (left, right) = (self.snapshot(left), self.snapshot(right));
        let ty = self.type_of(&left);
        if self.user_member(&ty, "eq").is_some() {
            let truth =
                self.joined(&|machine| machine.call_member(&ty, "eq", vec![left.clone(), right.clone()]))?;
            return self.term(&truth);
        }
        self.expect(&right, &ty);
        if let Some(Kind::Int(_)) = self.types.peek(&ty) {
            return Ok(self.integer(&left)?.equals(&self.integer(&right)?));
        }
        let (one, other) = (self.known(&left)?, self.known(&right)?);
        match (&left, &right) {
            (Value::Parts(_, variant, parts), subject) | (subject, Value::Parts(_, variant, parts))
                if parts.is_empty() && self.adt_of(&ty).is_some() =>
            {
                self.is_variant(subject, *variant)
            }
            _ if self.has_plain_equality(&ty) => Ok(one.equals(&other)),
            _ => self.hole("a comparison of values that hold a type with a `PartialEq` of its own, or one that the model cannot hold"),
        }
    }

    pub(super) fn at_most(&mut self, left: &Value<'a>, right: &Value<'a>) -> Flow<'a, Term> {
        let ty = self.type_of(left);
        let is_partial = |machine: &Self, ty: &Ty| {
            machine.user_member(ty, "partial_cmp").is_some() && machine.exact_members(ty, "cmp").is_empty()
        };
        if is_partial(self, &ty) {
            let truth = self.call_library(
                "is_at_most",
                address(self.site.syntax),
                vec![left.clone(), right.clone()],
            )?;
            return self.term(&truth);
        }
        if self.type_has(&ty, &is_partial) {
            return self.hole("a comparison of values that hold a type with a partial order of its own");
        }
        Ok(self.less(right, left)?.not())
    }

    pub(super) fn less(&mut self, left: &Value<'a>, right: &Value<'a>) -> Flow<'a, Term> {
        self.expect(right, &self.type_of(left));
        self.less_within(&self.snapshot(left), &self.snapshot(right), MAX_NESTING)
    }

    fn less_within(&mut self, left: &Value<'a>, right: &Value<'a>, nesting: usize) -> Flow<'a, Term> {
        let ty = self.type_of(left);
        let Some(nesting) = nesting.checked_sub(1) else { return self.hole("the order of a recursive type") };
        if let Some(written) =
            ["cmp", "partial_cmp"].into_iter().find(|name| !self.exact_members(&ty, name).is_empty())
        {
            let order =
                self.joined(&|machine| machine.call_member(&ty, written, vec![left.clone(), right.clone()]))?;
            let (order, less) = (self.known(&order)?, Term::string("Less"));
            let some = Term::record([("tag".into(), Term::string("Some")), ("value".into(), less.clone())]);
            return Ok(order.equals(if written == "cmp" { &less } else { &some }));
        }
        let (one, other) = (self.known(left)?, self.known(right)?);
        Ok(match self.types.kind(&ty) {
            Some(Kind::Int(_)) => self.integer(left)?.less(&self.integer(right)?),
            Some(Kind::Bool) => one.not().and(&other),
            Some(Kind::Str | Kind::Char) => Term::call("StringBefore", [&one, &other]),
            Some(Kind::Vec | Kind::Array | Kind::Deque) => {
                Term::call("SeqBefore", [&one, &other, &self.order_of(&self.types.arg(&ty, 0))?])
            }
            Some(Kind::Adt(adt)) if self.program.adts[adt].is_enum => {
                let mut cases = vec![self.discriminant(left)?.less(&self.discriminant(right)?)];
                for (variant, declared) in self.program.adts[adt].variants.iter().enumerate() {
                    let both = self.is_variant(left, variant)?.and(&self.is_variant(right, variant)?);
                    if both.as_bool() != Some(false) {
                        cases.push(both.and(&self.lexicographic(
                            [left, right],
                            variant,
                            declared.fields.len(),
                            nesting,
                        )?));
                    }
                }
                Term::new(Head::Or, cases)
            }
            Some(Kind::Tuple | Kind::Adt(_)) => {
                self.lexicographic([left, right], 0, self.fields(left).len(), nesting)?
            }
            _ => return self.hole(format!("the order of {} is not supported", self.describe(&ty))),
        })
    }

    fn lexicographic(
        &mut self,
        sides: [&Value<'a>; 2],
        variant: usize,
        count: usize,
        nesting: usize,
    ) -> Flow<'a, Term> {
        let mut later = Term::bool(false);
        for field in (0..count).rev() {
            let [left, right] = sides.map(|side| self.project(side, &Step::Part(variant, field)));
            let ties =
                if later.as_bool() == Some(false) { later.clone() } else { self.equal(&left, &right)? };
            later = self.less_within(&left, &right, nesting)?.or(&ties.and(&later));
        }
        Ok(later)
    }

    /// `LAMBDA a, b : a < b`, by the type's `Ord`.
    pub(super) fn order_of(&mut self, ty: &Ty) -> Flow<'a, Term> {
        self.formula(&["a", "b"], &|machine, sides| {
            let [left, right] = [0, 1].map(|at| machine.data(sides[at].clone(), ty.clone()));
            machine.less(&left, &right).map(boolean)
        })
    }

    /// The first or the last element of a set that has one.
    pub(super) fn extreme(&mut self, set: &Term, element: &Ty, is_last: bool) -> Flow<'a, Term> {
        if self.width(element).is_some() {
            return Ok(Term::call(if is_last { "Greatest" } else { "Least" }, [set]));
        }
        let order = self.formula(&["a", "b"], &|machine, sides| {
            let [left, right] =
                [is_last, !is_last].map(|at| machine.data(sides[usize::from(at)].clone(), element.clone()));
            machine.less(&left, &right).map(boolean)
        })?;
        Ok(Term::call("LeastBy", [set, &order]))
    }
}
