//! The module `Bags`. A bag is a function from its elements to their positive counts.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::support::{all, natural, sum, tabulate};
use crate::native::{Call, Native};
use crate::{Result, Value};

pub(super) const OPERATORS: &[Native] = &[
    Native::pure("IsABag", |call| Ok(is_bag(call.arg(0)).into())),
    Native::pure("BagToSet", |call| call.arg(0).domain()),
    Native::pure("SetToBag", |call| tabulate(call.arg(0), |_| Ok(Value::int(1)))),
    Native::pure("BagIn", |call| Ok((copies(call.arg(1), call.arg(0))? > 0).into())),
    Native::pure("EmptyBag", |_| Ok(Value::tuple([]))),
    Native::pure("(+)", |call| add(call.arg(0), call.arg(1))),
    Native::pure("(-)", subtract),
    Native::pure("BagUnion", |call| {
        call.arg(0).as_set()?.iter().try_fold(Value::tuple([]), |a, b| add(&a, b))
    }),
    Native::pure("\\sqsubseteq", is_sub_bag),
    Native::pure("SubBag", sub_bags),
    Native::pure("BagOfAll", map),
    Native::pure("BagCardinality", |call| sum(call.arg(0).values()?.iter().cloned().map(Ok))),
    Native::pure("CopiesIn", |call| Value::wide_int(copies(call.arg(1), call.arg(0))?)),
];

fn is_bag(value: &Value) -> bool {
    value.values().is_ok_and(|counts| counts.iter().all(|count| count.as_int().is_ok_and(|n| n > 0)))
}

pub(super) fn copies(bag: &Value, element: &Value) -> Result<i128> {
    if bag.has_key(element)? { bag.apply(element)?.as_int() } else { Ok(0) }
}

/// The bag of these elements, whose counts add up where one repeats.
pub(super) fn collect(counted: impl IntoIterator<Item = (Value, Value)>) -> Result<Value> {
    let mut totals = BTreeMap::new();
    for (element, count) in counted {
        *totals.entry(element).or_insert(0) += count.as_int()?;
    }
    let pairs = totals.into_iter().map(|(element, total)| Ok((element, Value::wide_int(total)?)));
    pairs.process_results(|pairs| Value::function(pairs))
}

/// The bag with this count for one element, which a count of 0 takes out.
pub(super) fn with_count(bag: &Value, element: &Value, count: i128) -> Result<Value> {
    if count == 0 {
        return Ok(Value::function(bag.pairs()?.into_iter().filter(|(key, _)| key != element)));
    }
    let count = Value::wide_int(count)?;
    if bag.has_key(element)? {
        bag.except(element, count)
    } else {
        bag.merge(&Value::function([(element.clone(), count)]))
    }
}

fn add(left: &Value, right: &Value) -> Result<Value> {
    let by_element = |a: &(Value, Value), b: &(Value, Value)| a.0.cmp(&b.0);
    let merged = left.pairs()?.into_iter().merge_join_by(right.pairs()?, by_element).map(|pair| match pair {
        itertools::EitherOrBoth::Both((element, a), (_, b)) => Ok((element, sum([Ok(a), Ok(b)])?)),
        one => Ok(one.reduce(|pair, _| pair)),
    });
    merged.process_results(|pairs| Value::function(pairs))
}

fn subtract(call: &mut Call<'_>) -> Result<Value> {
    let mut left = Vec::new();
    for (element, count) in call.arg(0).pairs()? {
        let count = count.as_int()? - copies(call.arg(1), &element)?;
        if count > 0 {
            left.push((element, Value::wide_int(count)?));
        }
    }
    Ok(Value::function(left))
}

fn is_sub_bag(call: &mut Call<'_>) -> Result<Value> {
    let larger = call.arg(1);
    let fits = |(element, count): (Value, Value)| {
        Ok(larger.has_key(&element)? && count.as_int()? <= copies(larger, &element)?)
    };
    all(call.arg(0).pairs()?, fits).map(Value::bool)
}

fn sub_bags(call: &mut Call<'_>) -> Result<Value> {
    let (elements, counts): (Vec<_>, Vec<_>) = call.arg(0).pairs()?.into_iter().unzip();
    let counts: Vec<usize> = counts.iter().map(natural).try_collect()?;
    Value::check_set_size(counts.iter().map(|&count| count as u128 + 1).fold(1, u128::saturating_mul))?;
    let bags = counts.iter().map(|&count| 0..=count).multi_cartesian_product().map(|counts| {
        let present = elements.iter().zip(counts).filter(|(_, count)| *count > 0);
        Value::function(present.map(|(element, count)| (element.clone(), count.into())))
    });
    Ok(Value::set(bags))
}

fn map(call: &mut Call<'_>) -> Result<Value> {
    let images =
        call.arg(1).pairs()?.into_iter().map(|(element, count)| Ok((call.apply(0, &[element])?, count)));
    collect(images.collect::<Result<Vec<_>>>()?)
}
