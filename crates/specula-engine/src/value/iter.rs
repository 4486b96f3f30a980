//! Visiting the elements of a set in sorted order, without holding them all.

use std::ops::RangeInclusive;

use super::symbolic::{Symbolic, too_large};
use super::{Items, Repr, Shape, Value};
use crate::{Error, Result};

/// The most elements that a quantifier may range over, or `Cardinality` count.
const MAX_VISITED: u128 = 1 << 32;

/// The elements of a set, sorted by `Ord`.
pub struct Elements(Source);

enum Source {
    Listed(Items, usize),
    Interval(RangeInclusive<i128>),
    /// `digits` picks one element of each part; `None` after the last function.
    Product {
        shape: Shape,
        parts: Vec<Items>,
        digits: Option<Vec<usize>>,
    },
    /// `picked` holds increasing positions in `base`; `None` after the full set.
    Subsets {
        base: Items,
        picked: Option<Vec<usize>>,
    },
}

impl Value {
    #[inline]
    pub(crate) fn check_countable(size: u128) -> Result<()> {
        if size <= MAX_VISITED { Ok(()) } else { Err(too_large(size, MAX_VISITED, "counted or visited")) }
    }

    pub fn elements(&self) -> Result<Elements> {
        if let Repr::Lazy(lazy) = &self.0
            && !matches!(lazy.form, Symbolic::Custom(_))
            && let Some(size) = lazy.form.size()
            && !self.is_small_set()
        {
            return Self::check_countable(size).and_then(|()| lazy.form.stream());
        }
        Ok(Elements(Source::Listed(self.set_items()?.clone(), 0)))
    }
}

impl Symbolic {
    pub(super) fn stream(&self) -> Result<Elements> {
        let product = |shape: Shape, parts: Vec<&Value>| -> Result<Source> {
            let parts =
                parts.into_iter().map(|part| part.set_items().cloned()).collect::<Result<Vec<_>>>()?;
            Ok(Source::Product { shape, digits: Some(vec![0; parts.len()]), parts })
        };
        let listed = |elements: Vec<Value>| Source::Listed(super::items(elements.into_iter()), 0);
        Ok(Elements(match self {
            _ if self.size() == Some(0) => listed(Vec::new()),
            Self::Interval(low, high) => Source::Interval(*low..=*high),
            Self::Subsets(base) => {
                Source::Subsets { base: base.set_items()?.clone(), picked: Some(Vec::new()) }
            }
            Self::Functions(domain, range) => {
                product(Shape::of(domain)?, vec![range; domain.as_set()?.len()])?
            }
            Self::Product(shape, parts) => product(shape.clone(), parts.iter().collect())?,
            Self::Sequences(base) if base.cardinality() == Ok(0) => listed(vec![Value::tuple([])]),
            _ => return Err(Error::model(format!("cannot list the elements of {self}, which is infinite"))),
        }))
    }
}

impl Iterator for Elements {
    type Item = Value;

    #[inline]
    fn next(&mut self) -> Option<Value> {
        match &mut self.0 {
            Source::Listed(items, next) => {
                *next += 1;
                items.slice().get(*next - 1).cloned()
            }
            Source::Interval(range) => Value::wide_int(range.next()?).ok(),
            Source::Product { shape, parts, digits } => {
                let current = digits.take()?;
                let function =
                    shape.build(parts.iter().zip(&current).map(|(part, &digit)| part.slice()[digit].clone()));
                *digits = next_digits(current, parts);
                Some(function)
            }
            Source::Subsets { base, picked } => {
                let current = picked.take()?;
                let subset = Value::sorted_set(current.iter().map(|&at| base.slice()[at].clone()));
                *picked = next_subset(current, base.slice().len());
                Some(subset)
            }
        }
    }
}

fn next_digits(mut digits: Vec<usize>, parts: &[Items]) -> Option<Vec<usize>> {
    let at = (0..digits.len()).rfind(|&at| digits[at] + 1 < parts[at].slice().len())?;
    digits[at] += 1;
    digits[at + 1..].fill(0);
    Some(digits)
}

fn next_subset(mut picked: Vec<usize>, size: usize) -> Option<Vec<usize>> {
    let count = picked.len();
    let Some(at) = (0..count).rfind(|&at| picked[at] + (count - at) < size) else {
        return (count < size).then(|| (0..=count).collect());
    };
    let first = picked[at] + 1;
    picked[at..].iter_mut().zip(first..).for_each(|(slot, position)| *slot = position);
    Some(picked)
}
