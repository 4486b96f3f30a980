//! The module `FiniteSetsExt`.

use std::fmt;

use itertools::Itertools;

use super::folds::fold;
use super::functions::range;
use super::support::{binomial, holds, multiply, sum, tabulate, try_set};
use crate::native::{Call, Native};
use crate::value::CustomSet;
use crate::{Error, Result, Value};

pub(super) const OPERATORS: &[Native] = &[
    Native::pure("FoldSet", |call| fold_set(call, call.arg(1), call.arg(2))),
    Native::pure("ReduceSet", |call| fold_set(call, call.arg(2), call.arg(1))),
    Native::pure("SumSet", |call| sum(call.arg(0).elements()?.map(Ok))),
    Native::pure("ProductSet", product),
    Native::pure("MapThenSumSet", |call| {
        sum(call.arg(1).elements()?.map(|element| call.apply(0, &[element])))
    }),
    Native::pure("FlattenSet", |call| call.arg(0).flatten()),
    Native::pure("SymDiff", symmetric_difference),
    Native::pure("Quantify", count),
    Native::pure("kSubset", subsets_of_size),
    Native::pure("Max", |call| Ok(extremes(call.arg(0))?.1.clone())),
    Native::pure("Min", |call| Ok(extremes(call.arg(0))?.0.clone())),
    Native::pure("Choices", choices),
    Native::pure("ChooseUnique", choose_unique),
];

fn fold_set(call: &mut Call<'_>, base: &Value, set: &Value) -> Result<Value> {
    let elements = call.ordered(set)?;
    fold(call, base, elements.iter().cloned())
}

fn product(call: &mut Call<'_>) -> Result<Value> {
    // The other factors may overflow on their own.
    if call.arg(0).contains(&Value::int(0))? {
        return Ok(Value::int(0));
    }
    let mut factors = call.arg(0).as_set()?.iter();
    Value::wide_int(factors.try_fold(1, |product, factor| multiply(product, factor.as_int()?))?)
}

fn symmetric_difference(call: &mut Call<'_>) -> Result<Value> {
    let (a, b) = (call.arg(0), call.arg(1));
    a.difference(b)?.union(&b.difference(a)?)
}

fn count(call: &mut Call<'_>) -> Result<Value> {
    let hits = call.arg(0).elements()?.map(|element| holds(call, 1, &element).map(usize::from));
    hits.sum::<Result<usize>>().map(Value::from)
}

/// The least and the greatest of a set of integers.
fn extremes(set: &Value) -> Result<(&Value, &Value)> {
    let elements = set.as_set()?;
    (elements.first().zip(elements.last()))
        .filter(|(least, greatest)| least.as_int().is_ok() && greatest.as_int().is_ok())
        .ok_or_else(|| Error::expected("a non-empty set of integers", set))
}

fn choices(call: &mut Call<'_>) -> Result<Value> {
    let picks = Value::product(&tabulate(call.arg(0), |set| Ok(set.clone()))?)?;
    try_set(picks.as_set()?.iter().map(range))
}

fn choose_unique(call: &mut Call<'_>) -> Result<Value> {
    let found = call.arg(0).filter(|element| holds(call, 1, element))?;
    match found.as_set()? {
        [only] => Ok(only.clone()),
        _ => Err(Error::expected("exactly one element to pass the test of `ChooseUnique`", &found)),
    }
}

fn subsets_of_size(call: &mut Call<'_>) -> Result<Value> {
    let base = call.arg(1);
    let available = base.cardinality()?;
    Ok(match usize::try_from(call.arg(0).as_int()?) {
        Ok(size) if size as u128 <= available => {
            let count = binomial(available, size as u128).unwrap_or(u128::MAX);
            Value::custom_set(SubsetsOfSize { base: base.clone(), size, count })
        }
        _ => Value::set([]),
    })
}

struct SubsetsOfSize {
    base: Value,
    size: usize,
    count: u128,
}

impl fmt::Display for SubsetsOfSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kSubset({}, {})", self.size, self.base)
    }
}

impl CustomSet for SubsetsOfSize {
    fn contains(&self, element: &Value) -> Result<bool> {
        Ok(self.base.subsets()?.contains(element)? && element.cardinality()? == self.size as u128)
    }

    fn list(&self) -> Result<Vec<Value>> {
        Value::check_set_size(self.count)?;
        Ok(self.base.as_set()?.iter().cloned().combinations(self.size).map(Value::set).collect())
    }

    fn size(&self) -> Option<u128> {
        Some(self.count)
    }
}
