//! The module `SequencesExt`, apart from the operators on parts of sequences, which also take strings.

use itertools::Itertools;

use super::folds::fold;
use super::functions::{fold_function, range};
use super::support::{all, arrangements, check_subset_count, holds, position, try_tuple};
use super::{bags, tlc};
use crate::native::{Call, Native};
use crate::{Error, Result, Value};

pub(super) const OPERATORS: &[Native] = &[
    Native::pure("ToSet", |call| range(call.arg(0))),
    Native::pure("ToBag", |call| bags::collect(call.arg(0).values()?.iter().map(|x| (x.clone(), 1.into())))),
    Native::pure("SetToSeq", |call| Ok(Value::tuple(call.ordered(call.arg(0))?.iter().cloned()))),
    Native::pure("SetToSortSeq", |call| tlc::sort(call, call.ordered(call.arg(0))?.into_owned())),
    Native::pure("SetToSeqs", |call| orderings(call.arg(0), |size| size)),
    Native::pure("SetToAllKPermutations", |call| orderings(call.arg(0), |_| 0)),
    Native::pure("TupleOf", |call| tuples_of(call.arg(0), call.arg(1))),
    Native::pure("SeqOf", bounded_sequences),
    Native::pure("BoundedSeq", bounded_sequences),
    Native::pure("Contains", |call| Ok(index_of(call.arg(0), call.arg(1))?.is_some().into())),
    Native::pure("IsSorted", is_sorted),
    Native::pure("Reverse", |call| Ok(Value::tuple(call.arg(0).as_seq()?.iter().rev().cloned()))),
    Native::pure("Remove", remove),
    Native::pure("RemoveFirst", |call| without(call.arg(0), index_of(call.arg(0), call.arg(1))?)),
    Native::pure("RemoveFirstMatch", remove_first_match),
    Native::pure("ReplaceAll", replace_all),
    Native::pure("ReplaceAt", |call| call.arg(0).update(call.arg(1), |_| Ok(call.arg(2).clone()))),
    Native::pure("SelectInSeq", |call| select(call, 1, indices(call.arg(0))?)),
    Native::pure("SelectLastInSeq", |call| select(call, 1, indices(call.arg(0))?.rev())),
    Native::pure("SelectInSubSeq", |call| select(call, 3, indices_between(call)?)),
    Native::pure("SelectLastInSubSeq", |call| select(call, 3, indices_between(call)?.rev())),
    Native::pure("Cons", |call| {
        Ok(Value::tuple([call.arg(0)].into_iter().chain(call.arg(1).as_seq()?).cloned()))
    }),
    Native::pure("Snoc", |call| Ok(Value::tuple(call.arg(1).as_seq()?.iter().chain([call.arg(0)]).cloned()))),
    Native::pure("Last", last),
    Native::pure("SeqMod", one_based_modulo),
    Native::pure("FoldSeq", fold_function),
    Native::pure("FoldLeft", |call| fold_left(call, call.arg(2).as_seq()?.iter().cloned())),
    Native::pure("FoldLeftDomain", |call| fold_left(call, indices(call.arg(2))?.map(Value::from))),
    Native::pure("FoldRight", |call| fold(call, call.arg(2), call.arg(1).as_seq()?.iter().rev().cloned())),
    Native::pure("FoldRightDomain", |call| {
        fold(call, call.arg(2), indices(call.arg(1))?.rev().map(Value::from))
    }),
    Native::pure("Zip", zip),
    Native::pure("Interleave", interleave),
    Native::pure("AllSubSeqs", scattered_subsequences),
];

type Indices = std::ops::Range<usize>;

fn indices(sequence: &Value) -> Result<Indices> {
    Ok(1..sequence.as_seq()?.len() + 1)
}

fn indices_between(call: &Call<'_>) -> Result<Indices> {
    let (from, to) = (call.arg(1).as_int()?, call.arg(2).as_int()?);
    let within = super::subsequences::window(call.arg(0).as_seq()?.len(), from, to)?;
    Ok(within.start + 1..within.end + 1)
}

/// The first of these indices whose item passes the test, or 0.
fn select(call: &mut Call<'_>, test: usize, indices: impl Iterator<Item = usize>) -> Result<Value> {
    let items = call.arg(0).as_seq()?;
    for index in indices {
        if holds(call, test, &items[index - 1])? {
            return Ok(index.into());
        }
    }
    Ok(Value::int(0))
}

/// The sequences of distinct elements, from the length that `shortest` gives for the set's size.
fn orderings(set: &Value, shortest: fn(usize) -> usize) -> Result<Value> {
    let elements = set.as_set()?;
    let by_length: Vec<_> = (shortest(elements.len())..=elements.len())
        .map(|length| arrangements(elements, length))
        .try_collect()?;
    Ok(Value::set(by_length.into_iter().flatten().map(Value::tuple)))
}

fn tuples_of(set: &Value, length: &Value) -> Result<Value> {
    Value::interval(&Value::int(1), length)?.functions_to(set)
}

fn bounded_sequences(call: &mut Call<'_>) -> Result<Value> {
    let lengths = Value::interval(&Value::int(0), call.arg(1))?;
    lengths
        .as_set()?
        .iter()
        .try_fold(Value::set([]), |all, length| all.union(&tuples_of(call.arg(0), length)?))
}

fn index_of(sequence: &Value, element: &Value) -> Result<Option<usize>> {
    position(sequence.as_seq()?, |item| item.equals(element))
}

fn is_sorted(call: &mut Call<'_>) -> Result<Value> {
    let pairs = call.arg(0).as_seq()?.iter().tuple_combinations();
    all(pairs, |(a, b)| call.apply(1, &[a.clone(), b.clone()])?.as_bool()).map(Value::bool)
}

fn remove(call: &mut Call<'_>) -> Result<Value> {
    let kept =
        |item: &Value| item.equals(call.arg(1)).map(|equal| (!equal).then(|| item.clone())).transpose();
    try_tuple(call.arg(0).as_seq()?.iter().filter_map(kept))
}

fn without(sequence: &Value, dropped: Option<usize>) -> Result<Value> {
    let items = sequence.as_seq()?.iter().enumerate();
    Ok(Value::tuple(items.filter(|(index, _)| Some(*index) != dropped).map(|(_, item)| item.clone())))
}

fn remove_first_match(call: &mut Call<'_>) -> Result<Value> {
    let sequence = call.arg(0);
    without(sequence, position(sequence.as_seq()?, |item| holds(call, 1, item))?)
}

fn replace_all(call: &mut Call<'_>) -> Result<Value> {
    let replaced = |item: &Value| Ok(if item.equals(call.arg(1))? { call.arg(2) } else { item }.clone());
    try_tuple(call.arg(0).as_seq()?.iter().map(replaced))
}

fn last(call: &mut Call<'_>) -> Result<Value> {
    call.arg(0).as_seq()?.last().cloned().ok_or_else(|| Error::expected("a non-empty sequence", call.arg(0)))
}

fn one_based_modulo(call: &mut Call<'_>) -> Result<Value> {
    match (call.arg(0).as_int()?, call.arg(1).as_int()?) {
        (number, modulus @ 1..) => Value::wide_int((number - 1).rem_euclid(modulus) + 1),
        _ => Err(Error::expected("a positive modulus", call.arg(1))),
    }
}

fn fold_left(call: &mut Call<'_>, mut items: impl Iterator<Item = Value>) -> Result<Value> {
    items.try_fold(call.arg(1).clone(), |so_far, item| call.apply(0, &[so_far, item]))
}

fn zip(call: &mut Call<'_>) -> Result<Value> {
    let pairs = call.arg(0).as_seq()?.iter().zip(call.arg(1).as_seq()?);
    Ok(Value::tuple(pairs.map(|(a, b)| Value::tuple([a.clone(), b.clone()]))))
}

/// Each item is wrapped in a sequence of its own, as the module has it.
fn interleave(call: &mut Call<'_>) -> Result<Value> {
    match (call.arg(0).as_seq()?, call.arg(1).as_seq()?) {
        ([], []) => Ok(Value::tuple([Value::tuple([]), Value::tuple([])])),
        (a, b) if a.len() == b.len() => {
            Ok(Value::tuple(a.iter().interleave(b).map(|item| Value::tuple([item.clone()]))))
        }
        (a, _) => Err(Error::expected(&format!("a sequence of length {}", a.len()), call.arg(1))),
    }
}

fn scattered_subsequences(call: &mut Call<'_>) -> Result<Value> {
    let items = call.arg(0).as_seq()?;
    check_subset_count(items.len())?;
    Ok(Value::set(items.iter().cloned().powerset().map(Value::tuple)))
}
