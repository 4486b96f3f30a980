//! The operators of `Naturals`, `Integers`, `Sequences` and `FiniteSets`.

use std::cmp::Ordering;

use super::values::Values;
use crate::native::Call;
use crate::value::MAX_SET_SIZE;
use crate::{Error, Result, Value};

/// Lists a small symbolic set that is about to be stored, so that later uses find it explicit.
#[inline]
pub(super) fn settled(value: Value) -> Value {
    if value.is_symbolic() && value.is_small_set() {
        value.clone().explicit().unwrap_or(value)
    } else {
        value
    }
}

/// The set of the parts from `start` on.
pub(super) fn set_of(parts: &mut Vec<Value>, start: usize) -> Result<Value> {
    let elements = &mut parts[start..];
    for element in elements.iter_mut().filter(|element| element.is_symbolic()) {
        *element = if element.is_set() { settled(element.clone()) } else { element.clone().explicit()? };
    }
    elements.sort_unstable();
    let mut distinct = elements.len().min(1);
    for at in 1..elements.len() {
        if elements[at] != elements[distinct - 1] {
            elements.swap(distinct, at);
            distinct += 1;
        }
    }
    Ok(Value::sorted_set(parts.drain(start..start + distinct)))
}

/// The tuple of the parts from `start` on.
pub(super) fn tuple_of(parts: &mut Vec<Value>, start: usize) -> Result<Value> {
    Ok(Value::tuple_exact(parts.drain(start..)))
}

/// Whether a part of a subscript kept its value. One that changed its type has changed.
#[inline]
pub(super) fn same(next: &Value, current: &Value) -> Result<bool> {
    if next.is_symbolic() || current.is_symbolic() { next.equals(current) } else { Ok(next == current) }
}

#[inline(always)]
pub(super) fn compare(a: &Value, b: &Value) -> Result<Ordering> {
    match (a.small_int(), b.small_int()) {
        (Some(a), Some(b)) => Ok(a.cmp(&b)),
        _ => Ok(a.as_int()?.cmp(&b.as_int()?)),
    }
}

#[inline(always)]
fn arithmetic(
    a: &Value,
    b: &Value,
    small: fn(i64, i64) -> Option<i64>,
    wide: fn(i128, i128) -> Option<i128>,
) -> Result<Value> {
    match a.small_int().zip(b.small_int()).and_then(|(a, b)| small(a, b)) {
        Some(result) => Ok(Value::int(result)),
        None => wide_arithmetic(a, b, wide),
    }
}

#[cold]
fn wide_arithmetic(a: &Value, b: &Value, wide: fn(i128, i128) -> Option<i128>) -> Result<Value> {
    wide(a.as_int()?, b.as_int()?).map_or_else(|| Err(Value::overflow("the result")), Value::wide_int)
}

#[inline(always)]
pub(super) fn add(a: &Value, b: &Value) -> Result<Value> {
    arithmetic(a, b, i64::checked_add, i128::checked_add)
}

#[inline(always)]
pub(super) fn subtract(a: &Value, b: &Value) -> Result<Value> {
    arithmetic(a, b, i64::checked_sub, i128::checked_sub)
}

pub(crate) fn multiply(a: &Value, b: &Value) -> Result<Value> {
    arithmetic(a, b, i64::checked_mul, i128::checked_mul)
}

pub(crate) fn negate(a: &Value) -> Result<Value> {
    subtract(&Value::int(0), a)
}

/// Rounds towards minus infinity.
pub(crate) fn divide(a: &Value, b: &Value) -> Result<Value> {
    if b.small_int() == Some(0) {
        return Err(Error::model(format!("{} is divided by 0", a.brief())));
    }
    let small = |a: i64, b: i64| (b > 0).then(|| a.div_euclid(b));
    arithmetic(a, b, small, |a, b| Some(if b > 0 { a.div_euclid(b) } else { (-a).div_euclid(-b) }))
}

pub(crate) fn modulo(a: &Value, b: &Value) -> Result<Value> {
    if b.small_int().is_some_and(|b| b <= 0) {
        return Err(Error::expected("a positive number after %", b));
    }
    arithmetic(a, b, i64::checked_rem_euclid, i128::checked_rem_euclid)
}

pub(crate) fn power(a: &Value, b: &Value) -> Result<Value> {
    let (base, exponent) = (a.as_int()?, b.as_int()?);
    if exponent < 0 || (base, exponent) == (0, 0) {
        return Err(Error::model(format!("{base}^{exponent} is not defined")));
    }
    // Beyond 128 only the parity matters: 0, 1 and -1 repeat, and all else overflows.
    let reduced = if exponent > 128 { 128 + exponent % 2 } else { exponent } as u32;
    base.checked_pow(reduced)
        .map_or_else(|| Err(Value::overflow(&format!("{base}^{exponent}"))), Value::wide_int)
}

pub(crate) fn cardinality(set: &Value) -> Result<Value> {
    let size = set.cardinality()?;
    Value::check_countable(size)?;
    Ok((size as u64).into())
}

/// TLC counts a string in UTF-16 units.
fn units(text: &str) -> Vec<u16> {
    text.encode_utf16().collect()
}

pub(crate) fn len(sequence: &Value) -> Result<Value> {
    match sequence.name() {
        Some(text) => Ok(units(text.as_str()).len().into()),
        None => Ok(sequence.as_seq()?.len().into()),
    }
}

pub(crate) fn head(sequence: &Value) -> Result<Value> {
    sequence.as_seq()?.first().cloned().ok_or_else(|| Error::model("Head of the empty sequence"))
}

pub(crate) fn tail(sequence: &Value) -> Result<Value> {
    match len(sequence)?.as_int()? {
        0 => Err(Error::model("Tail of the empty sequence")),
        length => slice(sequence, 1..length as usize),
    }
}

fn slice(sequence: &Value, range: std::ops::Range<usize>) -> Result<Value> {
    match sequence.name() {
        Some(text) => Ok(Value::string(&String::from_utf16_lossy(&units(text.as_str())[range]))),
        None => Ok(Value::tuple_exact(sequence.as_seq()?[range].iter().cloned())),
    }
}

fn joined(a: &[Value], b: &[Value]) -> Value {
    Value::tuple_exact((0..a.len() + b.len()).map(|at| a.get(at).unwrap_or_else(|| &b[at - a.len()]).clone()))
}

pub(crate) fn append(sequence: &Value, item: &Value) -> Result<Value> {
    Ok(joined(sequence.as_seq()?, std::slice::from_ref(item)))
}

pub(crate) fn concatenate(a: &Value, b: &Value) -> Result<Value> {
    let fits = |length: usize| {
        let refusal =
            || Error::limit(format!("\\o would make a sequence of more than {MAX_SET_SIZE} elements"));
        (length as u128 <= MAX_SET_SIZE).then_some(()).ok_or_else(refusal)
    };
    if let Some(text) = a.name() {
        let parts = [text.as_str(), b.as_str()?];
        return fits(parts[0].len() + parts[1].len()).map(|()| Value::string(&parts.concat()));
    }
    let (left, right) = (a.as_seq()?, b.as_seq()?);
    fits(left.len() + right.len()).map(|()| joined(left, right))
}

pub(crate) fn sub_seq(call: &mut Call<'_>) -> Result<Value> {
    let (sequence, first, last) = (call.arg(0), call.arg(1).as_int()?, call.arg(2).as_int()?);
    let length = len(sequence)?.as_int()?;
    if first > last {
        return slice(sequence, 0..0);
    }
    if first < 1 || last > length {
        return Err(Error::model(format!("SubSeq from {first} to {last} is outside {}", sequence.brief())));
    }
    slice(sequence, first as usize - 1..last as usize)
}

pub(crate) fn select_seq(call: &mut Call<'_>) -> Result<Value> {
    let mut kept = Values::new();
    for item in call.arg(0).as_seq()? {
        if call.apply(1, std::slice::from_ref(item))?.as_bool()? {
            kept.push(item.clone());
        }
    }
    Ok(Value::tuple_exact(kept.into_iter()))
}

/// The states of a `CounterExample`, as a sequence.
pub(crate) fn to_trace(call: &mut Call<'_>) -> Result<Value> {
    let numbered = call.arg(0).apply(&"state".into())?;
    let states = numbered.as_set()?.iter().map(|pair| pair.apply(&Value::int(2)));
    Ok(Value::tuple(states.collect::<Result<Vec<_>>>()?))
}
