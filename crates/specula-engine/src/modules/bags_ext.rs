//! The module `BagsExt`.

use super::bags::{copies, with_count};
use super::support::{multiply, natural, ordered_pairs, sum};
use crate::native::{Call, Native};
use crate::{Error, Result, Value};

pub(super) const OPERATORS: &[Native] = &[
    Native::pure("BagAdd", |call| recount(call, |count| count + 1)),
    Native::pure("BagRemove", |call| recount(call, |count| (count - 1).max(0))),
    Native::pure("BagRemoveAll", |call| recount(call, |_| 0)),
    Native::pure("MapThenFoldBag", map_then_fold),
    Native::pure("FoldBag", fold),
    Native::pure("SumBag", total),
    Native::pure("ProductBag", product),
];

fn recount(call: &Call<'_>, change: fn(i128) -> i128) -> Result<Value> {
    let (bag, element) = (call.arg(0), call.arg(1));
    with_count(bag, element, change(copies(bag, element)?))
}

/// Each element with its count, in the order of `CHOOSE`.
fn counted(call: &Call<'_>, bag: &Value) -> Result<Vec<(Value, usize)>> {
    let positive = |(element, count): (Value, Value)| match natural(&count) {
        Ok(copies @ 1..) => Ok((element, copies)),
        _ => Err(Error::expected("a bag, whose counts are positive", bag)),
    };
    ordered_pairs(call, bag)?.into_iter().map(positive).collect()
}

/// Folds `copies` of one element into `start` with the call's first argument.
fn repeat(call: &mut Call<'_>, start: Value, element: &Value, copies: usize) -> Result<Value> {
    (0..copies).try_fold(start, |so_far, _| call.apply(0, &[so_far, element.clone()]))
}

fn fold(call: &mut Call<'_>) -> Result<Value> {
    let base = call.arg(1).clone();
    counted(call, call.arg(2))?
        .iter()
        .try_fold(base, |so_far, (element, n)| repeat(call, so_far, element, *n))
}

/// As the module defines it: the copies of each element are folded apart, each time from the base, and
/// the fourth argument is never consulted.
fn map_then_fold(call: &mut Call<'_>) -> Result<Value> {
    let base = call.arg(1);
    counted(call, call.arg(4))?.into_iter().rev().try_fold(base.clone(), |so_far, (element, copies)| {
        let image = call.apply(2, &[element])?;
        let part = repeat(call, base.clone(), &image, copies)?;
        call.apply(0, &[part, so_far])
    })
}

fn total(call: &mut Call<'_>) -> Result<Value> {
    let terms = counted(call, call.arg(0))?.into_iter();
    sum(terms.map(|(element, copies)| Value::wide_int(multiply(element.as_int()?, copies as i128)?)))
}

fn product(call: &mut Call<'_>) -> Result<Value> {
    let factors = counted(call, call.arg(0))?;
    // The other factors may overflow on their own.
    if factors.iter().any(|(element, _)| *element == Value::int(0)) {
        return Ok(Value::int(0));
    }
    let mut product = 1;
    for (element, copies) in factors {
        let power =
            u32::try_from(copies).ok().zip(Some(element.as_int()?)).and_then(|(n, x)| x.checked_pow(n));
        product = multiply(product, power.ok_or_else(|| Value::overflow(&format!("{element}^{copies}")))?)?;
    }
    Value::wide_int(product)
}
