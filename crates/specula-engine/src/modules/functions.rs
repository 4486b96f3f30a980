//! The module `Functions`.

use itertools::Itertools;

use super::folds::fold;
use super::support::{all, holds, injections, ordered_pairs, sum, tabulate};
use crate::native::{Call, Native};
use crate::{Error, Result, Value};

pub(super) const OPERATORS: &[Native] = &[
    Native::pure("Restrict", |call| tabulate(call.arg(1), |key| call.arg(0).apply(key))),
    Native::pure("RestrictDomain", |call| restrict(call, |(key, _)| key)),
    Native::pure("RestrictValues", |call| restrict(call, |(_, value)| value)),
    Native::pure("IsRestriction", is_restriction),
    Native::pure("Range", |call| range(call.arg(0))),
    Native::pure("Pointwise", pointwise),
    Native::pure("Inverse", |call| match call.arg(2).as_set()? {
        [] => Ok(Value::tuple([])),
        _ => inverse(call, call.arg(1), call.arg(2)),
    }),
    Native::pure("AntiFunction", |call| inverse(call, &call.arg(0).domain()?, &range(call.arg(0))?)),
    Native::pure("IsInjective", is_injective),
    Native::pure("Injection", |call| injections(call.arg(0), call.arg(1))),
    Native::pure("Surjection", surjections),
    Native::pure("Bijection", bijections),
    Native::pure("ExistsInjection", |call| compare_sizes(call, |from, to| from <= to)),
    Native::pure("ExistsSurjection", |call| {
        compare_sizes(call, |from, to| from == to || (from > to && to > 0))
    }),
    Native::pure("ExistsBijection", |call| compare_sizes(call, |from, to| from == to)),
    Native::pure("FoldFunction", fold_function),
    Native::pure("FoldFunctionOnSet", fold_on_set),
    Native::pure("SumFunction", |call| sum(call.arg(0).values()?.iter().cloned().map(Ok))),
    Native::pure("SumFunctionOnSet", |call| {
        sum(call.arg(1).as_set()?.iter().map(|key| call.arg(0).apply(key)))
    }),
];

pub(super) fn range(function: &Value) -> Result<Value> {
    Ok(Value::set(function.values()?.iter().cloned()))
}

fn restrict(call: &mut Call<'_>, tested: fn(&(Value, Value)) -> &Value) -> Result<Value> {
    let mut kept = Vec::new();
    for pair in call.arg(0).pairs()? {
        if holds(call, 1, tested(&pair))? {
            kept.push(pair);
        }
    }
    Ok(Value::function(kept))
}

fn is_restriction(call: &mut Call<'_>) -> Result<Value> {
    let (narrow, wide) = (call.arg(0), call.arg(1));
    let agrees = |(key, value): (Value, Value)| value.equals(&wide.apply(&key)?);
    Ok((narrow.domain()?.is_subset(&wide.domain()?)? && all(narrow.pairs()?, agrees)?).into())
}

/// TLC also takes a set of records, for the function from its fields to their sets.
fn is_injective(call: &mut Call<'_>) -> Result<Value> {
    let values = call.arg(0).factors().map_or_else(|| call.arg(0).values(), Ok)?;
    Ok(values.iter().all_unique().into())
}

fn pointwise(call: &mut Call<'_>) -> Result<Value> {
    let left = call.arg(0);
    tabulate(&left.domain()?, |key| call.apply(2, &[left.apply(key)?, call.arg(1).apply(key)?]))
}

/// Each target maps to its first source, or to the first of all sources if the function never gives it.
fn inverse(call: &Call<'_>, sources: &Value, targets: &Value) -> Result<Value> {
    let function = call.arg(0);
    let (images, sources) = (range(function)?, call.ordered(sources)?);
    tabulate(targets, |target| {
        let reached = images.contains(target)?;
        for source in sources.iter() {
            if !reached || function.apply(source)?.equals(target)? {
                return Ok(source.clone());
            }
        }
        Err(Error::model(format!("the inverse has no element to map {} to", target.brief())))
    })
}

fn surjections(call: &mut Call<'_>) -> Result<Value> {
    let size = call.arg(1).as_set()?.len();
    call.arg(0)
        .functions_to(call.arg(1))?
        .filter(|function| Ok(function.values()?.iter().unique().count() == size))
}

fn bijections(call: &mut Call<'_>) -> Result<Value> {
    let (from, to) = (call.arg(0), call.arg(1));
    if from.cardinality()? == to.cardinality()? { injections(from, to) } else { Ok(Value::set([])) }
}

fn compare_sizes(call: &Call<'_>, test: fn(u128, u128) -> bool) -> Result<Value> {
    Ok(test(call.arg(0).cardinality()?, call.arg(1).cardinality()?).into())
}

pub(super) fn fold_function(call: &mut Call<'_>) -> Result<Value> {
    let pairs = ordered_pairs(call, call.arg(2))?;
    fold(call, call.arg(1), pairs.into_iter().map(|(_, value)| value))
}

fn fold_on_set(call: &mut Call<'_>) -> Result<Value> {
    let function = call.arg(2);
    if !function.is_function() {
        return Err(Error::expected("a function", function));
    }
    let items: Vec<_> = call.ordered(call.arg(3))?.iter().map(|key| function.apply(key)).try_collect()?;
    fold(call, call.arg(1), items)
}
