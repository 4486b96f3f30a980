//! Arithmetic whose exact result may be beyond the checker's integers.

use super::Machine;
use crate::term::{Head, Term};
use crate::types::Width;

impl Machine<'_> {
    pub(super) fn wrapping(&self, name: &str, one: &Term, other: &Term, width: Width) -> Term {
        let (exact, fits) = (self.exact(name, one, other, width), self.fits(name, one, other, width));
        if width.bits != 64 || exact.is_literal() {
            return self.wrapped(&exact, width);
        }
        // The result before it wraps may be beyond the checker's integers.
        let unsigned = Width { is_signed: false, ..width };
        let operator = match name {
            "add" => "WrappingSum",
            "sub" => "WrappingDifference",
            _ => "WrappingProduct",
        };
        let bits = |term: &Term| if width.is_signed { self.wrapped(term, unsigned) } else { term.clone() };
        let wrapped = Term::call(operator, [&bits(one), &bits(other), &Term::int(64)]);
        fits.select(&exact, &if width.is_signed { self.wrapped(&wrapped, width) } else { wrapped })
    }

    /// Whether a sum of unsigned numbers fits, without computing one that does not.
    pub(super) fn total_fits(&self, total: &Term, width: Width) -> Term {
        let (fits, bits) = (self.in_range(total, width), Term::int(64));
        let parts_fit = |one, other| self.total_fits(one, width).and(&self.total_fits(other, width));
        match total.view() {
            _ if width.bits != 64 || fits.is_literal() => fits,
            (Head::Call("Sum"), [set, each]) => Term::call("TotalFits", [set, each, &bits]),
            (Head::If, [when, one, other]) => {
                when.select(&self.total_fits(one, width), &self.total_fits(other, width))
            }
            (Head::Add, [one, other]) if other.as_int().is_none_or(|number| number > 0) => {
                parts_fit(one, other).and(&Term::call("SumFits", [one, other, &bits]))
            }
            (Head::Multiply, [one, other]) => Term::call("ProductFits", [one, other, &bits]),
            _ => fits,
        }
    }

    pub(super) fn power_fits(&self, base: &Term, exponent: &Term, width: Width) -> Term {
        let (size, most) =
            (if width.is_signed { Term::call("Abs", [base]) } else { base.clone() }, width.range().1);
        let is_odd = exponent.modulo(&Term::int(2)).equals(&Term::int(1));
        let is_negative = Term::bool(width.is_signed).and(&base.less(&Term::int(0))).and(&is_odd);
        // The limits of the checkers come first, so that one meets a larger number only if it must.
        let smaller =
            [i32::MAX.into(), u64::MAX.into()].into_iter().filter(|limit| *limit < most).map(Term::int);
        let limits = smaller.chain([is_negative.select(&Term::int(most + 1), &Term::int(most))]);
        Term::new(Head::Or, limits.map(|limit| Term::call("PowerWithin", [&size, exponent, &limit])))
    }
}
