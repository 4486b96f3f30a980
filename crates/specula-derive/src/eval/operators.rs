//! Operators and conversions, with integers at their real width.

use syn::{BinOp, ExprBinary, UnOp};

use super::{Flow, Machine, Value, boolean, opaque, unit};
use crate::term::{Head, Term};
use crate::types::{Kind, Ty, Width};

/// Narrower types are tested against their limits outright. TLC cannot read the limits of wider ones.
const WIDE: u32 = 32;

/// The name of the operator's trait method, and whether it assigns.
fn arithmetic_name(operator: &BinOp) -> Option<(&'static str, bool)> {
    macro_rules! names {
        ($($name:literal $plain:ident $assigning:ident)*) => {
            match operator {
                $(BinOp::$plain(_) => Some(($name, false)), BinOp::$assigning(_) => Some(($name, true)),)*
                _ => None,
            }
        };
    }
    names! {
        "add" Add AddAssign  "sub" Sub SubAssign  "mul" Mul MulAssign  "div" Div DivAssign  "rem" Rem RemAssign
        "bitand" BitAnd BitAndAssign  "bitor" BitOr BitOrAssign  "bitxor" BitXor BitXorAssign
        "shl" Shl ShlAssign  "shr" Shr ShrAssign
    }
}

impl<'a> Machine<'a> {
    pub(super) fn binary(&mut self, binary: &'a ExprBinary) -> Flow<'a> {
        if let BinOp::And(_) | BinOp::Or(_) = binary.op {
            return self.short_circuit(binary);
        }
        if let Some((name, true)) = arithmetic_name(&binary.op) {
            let right = self.eval(&binary.right)?;
            let held = self.temporary(right);
            let place = self.place(&binary.left)?;
            let (place, right) = (self.referent(&place), self.read(&held));
            self.blame(binary);
            let (old, assigning) = (self.read(&place), format!("{name}_assign"));
            if self.user_member(&self.type_of(&old), &assigning).is_some()
                && !matches!(old, Value::Opaque(..))
            {
                return self.call_member(&self.type_of(&old), &assigning, vec![Value::Ref(place), right]);
            }
            let new = self.arithmetic(name, &old, &right)?;
            return self.write(&place, new).map(|()| unit());
        }
        let operands = match arithmetic_name(&binary.op) {
            Some(_) => self.eval_all([&*binary.left, &binary.right])?,
            None => {
                let left = self.place(&binary.left)?;
                let held = self.temporary(self.borrow(&left));
                let right = self.place(&binary.right)?;
                vec![self.read(&held), self.borrow(&right)]
            }
        };
        let (left, right) = (&operands[0], &operands[1]);
        self.blame(binary);
        Ok(boolean(match binary.op {
            BinOp::Eq(_) => self.equal(left, right)?,
            BinOp::Ne(_) => self.equal(left, right)?.not(),
            BinOp::Lt(_) => self.less(left, right)?,
            BinOp::Gt(_) => self.less(right, left)?,
            BinOp::Le(_) => self.at_most(left, right)?,
            BinOp::Ge(_) => self.at_most(right, left)?,
            _ => {
                return self.arithmetic(
                    arithmetic_name(&binary.op).map_or("", |(name, _)| name),
                    left,
                    right,
                );
            }
        }))
    }

    /// One formula where the right side only computes; otherwise a fork, so that each effect has its own path.
    fn short_circuit(&mut self, binary: &'a ExprBinary) -> Flow<'a> {
        let side = |machine: &mut Self, side| {
            machine.scoped(|it| it.eval(side).and_then(|value| it.truth(&value)).map(boolean))
        };
        let left = side(self, &binary.left)?;
        let (left, decides) = (self.term(&left)?, matches!(binary.op, BinOp::Or(_)));
        let work = |machine: &mut Self| {
            if machine.branch(&left)? == decides {
                Ok(boolean(Term::bool(decides)))
            } else {
                side(machine, &binary.right)
            }
        };
        match self.explore(&work)? {
            Some(found) if found.ends.iter().any(|end| self.differs_from(&end.state)) => {
                self.go_on_with(found)
            }
            Some(found) => self.go_on_with(self.joining(found)),
            None => work(self),
        }
    }

    pub(super) fn width(&mut self, ty: &Ty) -> Option<Width> {
        if let Some(Kind::Int(width)) = self.types.kind(ty) { Some(width) } else { None }
    }

    fn arithmetic(&mut self, name: &str, left: &Value<'a>, right: &Value<'a>) -> Flow<'a> {
        let (left, right) = (self.snapshot(left), self.snapshot(right));
        let ty = self.type_of(&left);
        if self.adt_of(&ty).is_none()
            && self.adt_of(&self.type_of(&right)).is_none()
            && !name.starts_with("sh")
        {
            self.expect(&right, &ty);
        }
        match (&left, &right) {
            (Value::Opaque(_, mystery), _) if mystery.skipped.is_some() => return Ok(left),
            (unknown @ Value::Opaque(..), _) | (_, unknown @ Value::Opaque(..)) => {
                return self.baffled(unknown);
            }
            _ => {}
        }
        if self.types.peek(&ty) == Some(Kind::Bool) {
            let (one, other) = (self.term(&left)?, self.term(&right)?);
            return Ok(boolean(match name {
                "bitand" => one.and(&other),
                "bitor" => one.or(&other),
                _ => one.equals(&other).not(),
            }));
        }
        let Some(width) = self.width(&ty).filter(|_| self.adt_of(&self.type_of(&right)).is_none()) else {
            return self.call_member(&ty, name, vec![left, right]);
        };
        let (one, other) = (self.integer(&left)?, self.integer(&right)?);
        let (verb, zero) = match name {
            "add" => ("add", None),
            "sub" => ("subtract", None),
            "mul" => ("multiply", None),
            "shl" => ("shift left", None),
            "shr" => ("shift right", None),
            "div" => ("divide", Some("attempt to divide by zero")),
            _ => (
                "calculate the remainder",
                (name == "rem").then_some("attempt to calculate the remainder with a divisor of zero"),
            ),
        };
        if let Some(message) = zero {
            self.check(&other.equals(&Term::int(0)).not(), message)?;
        }
        self.check(&self.fits(name, &one, &other, width), &format!("attempt to {verb} with overflow"))?;
        Ok(Value::Data(self.exact(name, &one, &other, width), ty))
    }

    /// The result of an operation that does not overflow.
    pub(super) fn exact(&self, name: &str, one: &Term, other: &Term, width: Width) -> Term {
        let is_natural = !width.is_signed
            || (self.state.facts.interval(one).0 >= 0 && self.state.facts.interval(other).0 >= 0);
        let complement = |term: &Term| match term.view() {
            (Head::Subtract, [all, bits]) if all.as_int() == Some(width.range().1) && !width.is_signed => {
                Some(bits.clone())
            }
            (Head::Int(number), _)
                if width.bits >= WIDE && *number > width.range().1 / 2 && !width.is_signed =>
            {
                Some(Term::int(width.range().1 - number))
            }
            _ => None,
        };
        match name {
            "add" => one.plus(other),
            "sub" => one.minus(other),
            "mul" => one.times(other),
            "wrapping_add" | "wrapping_sub" | "wrapping_mul" => {
                self.wrapping(&name["wrapping_".len()..], one, other, width)
            }
            "div" if is_natural => one.over(other),
            "div" => Term::call("Quotient", [one, other]),
            "rem" if is_natural => one.modulo(other),
            "rem" => Term::call("Remainder", [one, other]),
            "pow" => other.equals(&Term::int(0)).select(&Term::int(1), &one.power(other)),
            "bitand" => match complement(other) {
                Some(cleared) => one.minus(&Term::call("BitAnd", [one, &cleared])),
                None => Term::call("BitAnd", [one, other]),
            },
            "bitor" => Term::call("BitOr", [one, other]),
            "bitxor" => Term::call("BitXor", [one, other]),
            "shr" => one.over(&Term::int(2).power(other)),
            _ => {
                let shifted = one.times(&Term::int(2).power(other));
                let is_safe = width.bits < WIDE
                    || (width.is_signed && width.bits != 64)
                    || shifted.is_literal()
                    || self.in_range(&shifted, width).is_literal();
                if is_safe {
                    self.wrapped(&shifted, width)
                } else {
                    let operator = if width.is_signed { "ShiftLeftSigned" } else { "ShiftLeft" };
                    Term::call(operator, [one, other, &Term::int(width.bits.into())])
                }
            }
        }
    }

    /// Whether the operation does not overflow.
    pub(super) fn fits(&self, name: &str, one: &Term, other: &Term, width: Width) -> Term {
        match name {
            "sub" if !width.is_signed => one.less(other).not(),
            "add" | "sub" | "mul" | "pow" => {
                let fits = self.in_range(&self.exact(name, one, other, width), width);
                // The result itself may be beyond the checker's integers.
                let bits = Term::int(width.bits.into());
                match (name, width.is_signed, width.bits) {
                    ("pow", ..)
                        if !fits.is_literal()
                            || (width.bits > 64 && !(one.is_literal() && other.is_literal())) =>
                    {
                        self.power_fits(one, other, width)
                    }
                    _ if fits.is_literal() => fits,
                    ("add", false, WIDE..=64) => Term::call("SumFits", [one, other, &bits]),
                    ("mul", false, WIDE..=64) => Term::call("ProductFits", [one, other, &bits]),
                    ("add", true, 64) => Term::call("SumFitsSigned", [one, other, &bits]),
                    ("sub", true, 64) => {
                        Term::call("SumFitsSigned", [one, &Term::int(0).minus(other), &bits])
                    }
                    ("mul", true, 64) => Term::call("ProductFitsSigned", [one, other, &bits]),
                    (_, false, 128) => Term::bool(true),
                    _ => fits,
                }
            }
            "div" | "rem" if width.is_signed => {
                other.equals(&Term::int(-1)).and(&one.equals(&Term::int(width.range().0))).not()
            }
            "shl" | "shr" => other.less(&Term::int(0)).not().and(&other.less(&Term::int(width.bits.into()))),
            _ => Term::bool(true),
        }
    }

    pub(super) fn in_range(&self, number: &Term, width: Width) -> Term {
        let (facts, (least, most), bits) = (&self.state.facts, width.range(), Term::int(width.bits.into()));
        let (low, high) = (
            facts.refine(&number.less(&Term::int(least)).not()),
            facts.refine(&number.at_most(&Term::int(most))),
        );
        match low.and(&high) {
            both if both.is_literal() || width.bits < WIDE => both,
            // Every number that a checker can hold is below 2^127.
            _ if width.is_signed && width.bits > 64 => Term::bool(true),
            _ if width.is_signed => Term::call("FitsSigned", [number, &bits]),
            _ if high.is_literal() || width.bits > 64 => low,
            _ => low.and(&Term::call("SumFits", [&Term::int(0), number, &bits])),
        }
    }

    /// The number modulo the size of the type.
    pub(super) fn wrapped(&self, number: &Term, width: Width) -> Term {
        let (least, most) = width.range();
        match self.in_range(number, width).as_bool() {
            Some(true) => number.clone(),
            _ if width.bits < WIDE || number.is_literal() => {
                let size = Term::int(most - least + 1);
                let has_room = least == 0 || self.state.facts.interval(number).1 <= i64::MAX.into();
                if has_room { number.clone() } else { number.modulo(&size) }
                    .offset(-least)
                    .modulo(&size)
                    .offset(least)
            }
            _ => Term::call(
                if width.is_signed { "ToSigned" } else { "ToUnsigned" },
                [number, &Term::int(width.bits.into())],
            ),
        }
    }

    pub(super) fn unary(&mut self, unary: &'a syn::ExprUnary) -> Flow<'a> {
        let value = self.eval(&unary.expr)?;
        self.blame(unary);
        let (ty, is_not) = (self.type_of(&value), matches!(unary.op, UnOp::Not(_)));
        if self.types.peek(&ty) == Some(Kind::Bool) || matches!(value, Value::Opaque(..)) {
            return Ok(boolean(self.known(&value)?.not()));
        }
        let Some(width) = self.width(&ty) else {
            return self.call_member(&ty, if is_not { "not" } else { "neg" }, vec![value]);
        };
        let number = self.integer(&value)?;
        if is_not {
            return Ok(Value::Data(
                Term::int(if width.is_signed { -1 } else { width.range().1 }).minus(&number),
                ty,
            ));
        }
        let negated = Term::int(0).minus(&number);
        self.check(&self.in_range(&negated, width), "attempt to negate with overflow")?;
        Ok(Value::Data(negated, ty))
    }

    pub(super) fn cast(&mut self, cast: &'a syn::ExprCast) -> Flow<'a> {
        let (value, to) = (self.eval(&cast.expr)?, self.lower(&cast.ty));
        self.blame(cast);
        let Some(width) = self.width(&to) else {
            return match &*cast.ty {
                syn::Type::Reference(_) => Ok(value),
                syn::Type::Ptr(pointer) => self.pointer_cast(value, pointer),
                _ => Ok(opaque(to, "a cast to a type that is not an integer")),
            };
        };
        if matches!(*cast.expr, syn::Expr::Lit(_)) {
            self.expect(&value, &to);
        }
        let number = self.number(&value)?;
        Ok(Value::Data(self.wrapped(&number, width), to))
    }

    /// An integer, a `bool`, a `char` or an enum without data, as `as` sees it.
    pub(super) fn number(&mut self, value: &Value<'a>) -> Flow<'a, Term> {
        let (term, ty) = (self.known(value)?, self.type_of(value));
        match self.types.kind(&ty) {
            Some(Kind::Int(_)) => self.integer(value),
            Some(Kind::Bool) => Ok(term.select(&Term::int(1), &Term::int(0))),
            Some(Kind::Char) => Ok(match term.as_str().and_then(|text| text.chars().next()) {
                Some(known) => Term::int(u32::from(known).into()),
                None => Term::call("CharCode", [&term]),
            }),
            Some(Kind::Adt(_)) => self.discriminant(&self.snapshot(value)),
            _ => self.baffled(value),
        }
    }

    pub(super) fn discriminant(&mut self, value: &Value<'a>) -> Flow<'a, Term> {
        let ty = self.type_of(value);
        let Some(adt) = self.adt_of(&ty) else { return self.baffled(value) };
        let (mut numbers, mut next) = (Vec::new(), Term::int(0));
        for variant in &adt.variants {
            if let Some(written) = variant.discriminant {
                next = self.in_frame(self.fresh_frame(adt.scope, 0), |machine| {
                    machine.eval(written).and_then(|it| machine.term(&it))
                })?;
            }
            numbers.push(next.clone());
            next = next.offset(1);
        }
        let last = numbers.pop().unwrap_or(next);
        numbers.iter().enumerate().try_rfold(last, |later, (variant, number)| {
            Ok(self.is_variant(value, variant)?.select(number, &later))
        })
    }

    /// `From` and `Into`.
    pub(super) fn convert(&mut self, value: Value<'a>, to: &Ty) -> Flow<'a> {
        let from = self.type_of(&value);
        let (Some(source), Some(target)) = (self.types.kind(&from), self.types.kind(to)) else {
            return Ok(opaque(
                to.clone(),
                "a conversion whose type could not be inferred; write the type out",
            ));
        };
        let written: Vec<_> = self.exact_members(to, "from");
        let args = vec![value.clone()];
        let takes_it =
            |machine: &mut Self| machine.select(&[&written[..], &written[..]].concat(), to, &args, 0);
        if let Value::Ref(place) = &value {
            if takes_it(self).is_some() {
                return self.call_member(to, "from", args);
            } else if self.adt_of(&from).is_none() {
                // As from a slice to a vector.
                let copy = self.cloned(&self.referent(place))?;
                return self.convert(copy, to);
            }
        }
        match (source, target) {
            _ if source == target && (self.types.may_be(&from, to) || takes_it(self).is_none()) => {
                self.types.unify(&from, to);
                Ok(value)
            }
            _ if takes_it(self).is_some() => self.call_member(to, "from", args),
            (Kind::Int(_) | Kind::Bool | Kind::Char, Kind::Int(_)) => {
                Ok(Value::Data(self.number(&value)?, to.clone()))
            }
            (Kind::Char, Kind::Str) => Ok(Value::Data(self.known(&value)?, to.clone())),
            (_, Kind::Foreign) => Ok(opaque(to.clone(), "a value of a type that the model cannot hold")),
            (_, Kind::Array) | (Kind::Int(_), Kind::Char) => self.hole("this conversion is not supported"),
            _ if self.members(to, "from_iter").is_empty() => {
                self.hole(format!("this conversion to {} is not supported", self.describe(to)))
            }
            _ => self.call_member(to, "from_iter", args),
        }
    }
}
