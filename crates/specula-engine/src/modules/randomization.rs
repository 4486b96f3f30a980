//! The module `Randomization`.

use rustc_hash::FxHashSet;

use super::support::{natural, try_set, try_tuple};
use crate::native::{Call, Native};
use crate::{Error, Result, Value};

pub(super) const OPERATORS: &[Native] = &[
    Native::impure("RandomSubset", subset),
    Native::impure("RandomSetOfSubsets", set_of_subsets),
    Native::impure("TestRandomSetOfSubsets", |call| {
        try_tuple((0..5).map(|_| Ok(set_of_subsets(call)?.as_set()?.len().into())))
    }),
];

fn subset(call: &mut Call<'_>) -> Result<Value> {
    let (wanted, set) = (natural(call.arg(0))?, call.arg(1));
    let available = set.known_size().map_or_else(|| set.cardinality(), Ok)?;
    if available <= wanted as u128 * 2 {
        let elements = set.as_set()?;
        let picked = call.random().choose_multiple(elements.iter(), wanted.min(elements.len()));
        return Ok(Value::set(picked.into_iter().cloned()));
    }
    // Most draws are new, and the set, which is often astronomical, is never listed.
    Value::check_set_size(wanted as u128)?;
    let mut picked = FxHashSet::default();
    while picked.len() < wanted {
        picked.insert(set.random_element(call.random())?);
    }
    Ok(Value::set(picked))
}

fn set_of_subsets(call: &mut Call<'_>) -> Result<Value> {
    let (draws, mean_size, set) = (natural(call.arg(0))?, natural(call.arg(1))?, call.arg(2));
    let size = set.as_set()?.len();
    if mean_size > size {
        return Err(Error::expected(&format!("a mean size of at most {size}"), call.arg(1)));
    }
    if size < 64 && draws as u64 > 1 << size {
        return Err(Error::expected(&format!("at most 2^{size} draws"), call.arg(0)));
    }
    Value::check_set_size(draws as u128)?;
    try_set((0..draws).map(|_| set.filter(|_| Ok(call.random().usize(..size) < mean_size))))
}
