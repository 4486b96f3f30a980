//! What several modules share.

use itertools::Itertools;

use crate::native::Call;
use crate::{Error, Result, Value, View};

pub(super) fn try_set(elements: impl IntoIterator<Item = Result<Value>>) -> Result<Value> {
    elements.into_iter().process_results(|elements| Value::set(elements))
}

pub(super) fn try_tuple(items: impl IntoIterator<Item = Result<Value>>) -> Result<Value> {
    items.into_iter().process_results(|items| Value::tuple(items))
}

/// `[key \in domain |-> rule(key)]`.
pub(super) fn tabulate(domain: &Value, rule: impl FnMut(&Value) -> Result<Value>) -> Result<Value> {
    let shape = crate::value::Shape::of(domain)?;
    let values: smallvec::SmallVec<[_; 8]> = shape.keys().iter().map(rule).try_collect()?;
    Ok(shape.build(values.into_iter()))
}

/// The position of the first item that passes the test.
pub(super) fn position<T>(
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Result<bool>,
) -> Result<Option<usize>> {
    for (index, item) in items.into_iter().enumerate() {
        if test(item)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

pub(super) fn all<T>(
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Result<bool>,
) -> Result<bool> {
    Ok(position(items, |item| test(item).map(|holds| !holds))?.is_none())
}

/// Applies the predicate that was passed at this position.
pub(super) fn holds(call: &mut Call<'_>, predicate: usize, argument: &Value) -> Result<bool> {
    call.apply(predicate, std::slice::from_ref(argument))?.as_bool()
}

pub(super) fn natural(value: &Value) -> Result<usize> {
    usize::try_from(value.as_int()?).map_err(|_| Error::expected("a natural number", value))
}

pub(super) fn sum(terms: impl IntoIterator<Item = Result<Value>>) -> Result<Value> {
    // Fewer than 2^63 terms of 64 bits cannot overflow 128.
    Value::wide_int(terms.into_iter().map(|term| term?.as_int()).sum::<Result<i128>>()?)
}

pub(super) fn multiply(a: i128, b: i128) -> Result<i128> {
    a.checked_mul(b).ok_or_else(|| Value::overflow(&format!("{a} * {b}")))
}

/// Refuses to list the subsets of this many elements, if there are too many.
pub(super) fn check_subset_count(elements: usize) -> Result<()> {
    Value::check_set_size(if elements < 127 { 1 << elements } else { u128::MAX })
}

/// The number of ways to pick `k` of `n`, if it fits.
pub(super) fn binomial(n: u128, k: u128) -> Option<u128> {
    let Some(rest) = n.checked_sub(k) else { return Some(0) };
    (0..k.min(rest)).try_fold(1_u128, |ways, i| Some(ways.checked_mul(n - i)? / (i + 1)))
}

/// Every way to line up `length` of these items, none twice.
pub(super) fn arrangements(items: &[Value], length: usize) -> Result<impl Iterator<Item = Vec<Value>>> {
    let choices = (0..length).map(|taken| items.len().saturating_sub(taken) as u128);
    Value::check_set_size(choices.fold(1, u128::saturating_mul))?;
    Ok(items.iter().cloned().permutations(length))
}

/// The set of one-to-one functions from one set into another.
pub(super) fn injections(domain: &Value, range: &Value) -> Result<Value> {
    let shape = crate::value::Shape::of(domain)?;
    let images = arrangements(range.as_set()?, shape.keys().len())?;
    Ok(Value::set(images.map(|image| shape.build(image.into_iter()))))
}

/// A value as TLA+ text. Equal values give equal text, so `1..2` is written `{1, 2}`.
pub(super) fn text(value: &Value) -> String {
    fn listed(value: &Value) -> Value {
        match value.view() {
            View::Set(elements) => Value::set(elements.iter().map(listed)),
            View::Tuple(items) => Value::tuple(items.iter().map(listed)),
            View::Record(entries) | View::Function(entries) => {
                Value::function(entries.iter().map(|(key, value)| (listed(key), listed(value))))
            }
            _ => value.clone(),
        }
    }
    listed(value).to_string()
}

/// A string without its quotes, and any other value as [`text`].
pub(super) fn unquoted(value: &Value) -> String {
    value.as_str().map_or_else(|_| text(value), str::to_owned)
}

/// A function's keys and values in the order in which `CHOOSE` visits the keys.
pub(super) fn ordered_pairs(call: &Call<'_>, function: &Value) -> Result<Vec<(Value, Value)>> {
    let mut pairs = function.pairs()?;
    pairs.sort_by(|a, b| call.order().compare(&a.0, &b.0));
    Ok(pairs)
}
