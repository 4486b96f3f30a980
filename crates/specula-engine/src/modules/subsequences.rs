//! The operators of `SequencesExt` that cut, join and search sequences. Strings count as sequences here.

use std::borrow::Cow;
use std::ops::Range;

use itertools::Itertools;

use super::support::{all, position, try_set};
use crate::native::{Call, Native};
use crate::{Error, Result, Value};

pub(super) const OPERATORS: &[Native] = &[
    Native::pure("Front", front),
    Native::pure("InsertAt", insert_at),
    Native::pure("RemoveAt", remove_at),
    Native::pure("IsPrefix", |call| is_affix(call, End::Front, 0)),
    Native::pure("IsStrictPrefix", |call| is_affix(call, End::Front, 1)),
    Native::pure("IsSuffix", |call| is_affix(call, End::Back, 0)),
    Native::pure("IsStrictSuffix", |call| is_affix(call, End::Back, 1)),
    Native::pure("Prefixes", |call| prefixes(call.arg(0))),
    Native::pure("Suffixes", suffixes),
    Native::pure("SubSeqs", contiguous_parts),
    Native::pure("CommonPrefixes", common_prefixes),
    Native::pure("LongestCommonPrefix", |call| longest_common_prefix(call.arg(0))),
    Native::pure("FlattenSeq", flatten),
    Native::pure("IndexFirstSubSeq", index_of_part),
    Native::pure("ReplaceSubSeqAt", replace_at),
    Native::pure("ReplaceFirstSubSeq", |call| replace(call, 1)),
    Native::pure("ReplaceAllSubSeqs", |call| replace(call, usize::MAX)),
];

/// The offsets of the items `from..to`, counted from 1, which must exist unless there are none.
pub(super) fn window(length: usize, from: i128, to: i128) -> Result<Range<usize>> {
    if from > to {
        Ok(0..0)
    } else if from >= 1 && to <= length as i128 {
        Ok(from as usize - 1..to as usize)
    } else {
        Err(Error::model(format!("the indices {from}..{to} are not all within 1..{length}")))
    }
}

/// A sequence's items, or a string's characters.
struct Items<'a> {
    items: Cow<'a, [Value]>,
    is_text: bool,
}

impl<'a> Items<'a> {
    fn of(value: &'a Value) -> Result<Self> {
        let Some(text) = value.name() else {
            return Ok(Self { items: value.as_seq()?.into(), is_text: false });
        };
        let characters = text.as_str().chars().map(|character| character.encode_utf8(&mut [0; 4])[..].into());
        Ok(Self { items: characters.collect(), is_text: true })
    }

    /// The items of another value, which must be a string exactly if this one is.
    fn alike<'b>(&self, other: &'b Value) -> Result<Cow<'b, [Value]>> {
        if self.is_text { other.as_str().map(drop) } else { other.as_seq().map(drop) }?;
        Ok(Items::of(other)?.items)
    }

    fn between(&self, from: i128, to: i128) -> Result<&[Value]> {
        Ok(&self.items[window(self.items.len(), from, to)?])
    }

    fn starting_at(&self, from: i128) -> Result<&[Value]> {
        self.between(from, self.items.len() as i128)
    }

    /// A value of this kind, made of these parts.
    fn join(&self, parts: &[&[Value]]) -> Result<Value> {
        let items = parts.iter().copied().flatten();
        if self.is_text {
            Ok(Value::string(&items.map(Value::as_str).collect::<Result<String>>()?))
        } else {
            Ok(Value::tuple(items.cloned()))
        }
    }

    fn parts(&self, ranges: impl Iterator<Item = Range<usize>>) -> Result<Value> {
        try_set(ranges.map(|range| self.join(&[&self.items[range]])))
    }
}

fn starts_with(items: &[Value], prefix: &[Value]) -> Result<bool> {
    Ok(prefix.len() <= items.len() && all(prefix.iter().zip(items), |(a, b)| a.equals(b))?)
}

fn find(items: &[Value], part: &[Value]) -> Result<Option<usize>> {
    position(0..=items.len(), |start| starts_with(&items[start..], part))
}

fn front(call: &mut Call<'_>) -> Result<Value> {
    let whole = Items::of(call.arg(0))?;
    whole.join(&[&whole.items[..whole.items.len().saturating_sub(1)]])
}

fn insert_at(call: &mut Call<'_>) -> Result<Value> {
    let whole = Items { items: call.arg(0).as_seq()?.into(), is_text: false };
    let at = call.arg(1).as_int()?;
    whole.join(&[whole.between(1, at - 1)?, std::slice::from_ref(call.arg(2)), whole.starting_at(at)?])
}

fn remove_at(call: &mut Call<'_>) -> Result<Value> {
    let (whole, at) = (Items::of(call.arg(0))?, call.arg(1).as_int()?);
    whole.join(&[whole.between(1, at - 1)?, whole.starting_at(at + 1)?])
}

enum End {
    Front,
    Back,
}

/// Whether the first argument stands at this end of the second, which is longer by `spare` or more.
fn is_affix(call: &Call<'_>, end: End, spare: usize) -> Result<Value> {
    let whole = Items::of(call.arg(1))?;
    let affix = whole.alike(call.arg(0))?;
    let Some(rest) = whole.items.len().checked_sub(affix.len()).filter(|rest| *rest >= spare) else {
        return Ok(Value::FALSE);
    };
    let start = match end {
        End::Front => 0,
        End::Back => rest,
    };
    starts_with(&whole.items[start..], &affix).map(Value::bool)
}

fn prefixes(sequence: &Value) -> Result<Value> {
    let whole = Items::of(sequence)?;
    whole.parts((0..=whole.items.len()).map(|end| 0..end))
}

fn suffixes(call: &mut Call<'_>) -> Result<Value> {
    let whole = Items::of(call.arg(0))?;
    let length = whole.items.len();
    whole.parts((0..=length).map(|start| start..length))
}

fn contiguous_parts(call: &mut Call<'_>) -> Result<Value> {
    let whole = Items::of(call.arg(0))?;
    let length = whole.items.len();
    Value::check_set_size((length as u128).pow(2) / 2)?;
    whole.parts((0..=length).flat_map(|start| (start..=length).map(move |end| start..end)))
}

fn longest_common_prefix(set: &Value) -> Result<Value> {
    let (first, others) =
        set.as_set()?.split_first().ok_or_else(|| Error::expected("a non-empty set", set))?;
    let first = Items::of(first)?;
    let mut shared = &first.items[..];
    for other in others {
        let other = first.alike(other)?;
        let differs = position(shared.iter().zip(other.iter()), |(a, b)| Ok(!a.equals(b)?))?;
        shared = &shared[..differs.unwrap_or(shared.len().min(other.len()))];
    }
    first.join(&[shared])
}

fn common_prefixes(call: &mut Call<'_>) -> Result<Value> {
    let set = call.arg(0);
    if set.as_set()?.is_empty() { Ok(set.clone()) } else { prefixes(&longest_common_prefix(set)?) }
}

fn flatten(call: &mut Call<'_>) -> Result<Value> {
    let outer = Items::of(call.arg(0))?;
    let Some(first) = outer.items.first() else { return Ok(call.arg(0).clone()) };
    let first = Items::of(first)?;
    let parts: Vec<_> = outer.items.iter().map(|part| first.alike(part)).try_collect()?;
    first.join(&parts.iter().map(AsRef::as_ref).collect_vec())
}

fn index_of_part(call: &mut Call<'_>) -> Result<Value> {
    let (part, sequence) = (call.arg(0), call.arg(1));
    let whole = Items::of(sequence)?;
    let missing = || Error::model(format!("{} does not occur in {}", part.brief(), sequence.brief()));
    Ok((find(&whole.items, &whole.alike(part)?)?.ok_or_else(missing)? + 1).into())
}

fn replace_at(call: &mut Call<'_>) -> Result<Value> {
    let (at, whole) = (call.arg(0).as_int()?, Items::of(call.arg(3))?);
    let after = at + Items::of(call.arg(2))?.items.len() as i128;
    whole.join(&[whole.between(1, at - 1)?, &whole.alike(call.arg(1))?, whole.starting_at(after)?])
}

/// Replaces up to `limit` occurrences, from the left. An empty pattern occurs before each item.
fn replace(call: &Call<'_>, limit: usize) -> Result<Value> {
    let whole = Items::of(call.arg(2))?;
    let (new, old) = (whole.alike(call.arg(0))?, whole.alike(call.arg(1))?);
    let mut rest = &whole.items[..];
    let mut parts = Vec::new();
    for _ in 0..limit {
        let Some(at) = find(rest, &old)? else { break };
        let stepped_over = usize::from(old.is_empty()).min(rest.len());
        parts.extend([&rest[..at], &new, &rest[..stepped_over]]);
        rest = &rest[at + old.len() + stepped_over..];
        if rest.is_empty() {
            break;
        }
    }
    parts.push(rest);
    whole.join(&parts)
}
