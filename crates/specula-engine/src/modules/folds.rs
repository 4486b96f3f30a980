//! The module `Folds`, and the loop that the other modules' folds share.

use crate::native::{Call, Native};
use crate::{Error, Result, Value};

pub(super) const OPERATORS: &[Native] = &[Native::pure("MapThenFoldSet", map_then_fold)];

/// Applies the call's first argument to each item and the result so far, in that order.
pub(super) fn fold(
    call: &mut Call<'_>,
    base: &Value,
    items: impl IntoIterator<Item = Value>,
) -> Result<Value> {
    items.into_iter().try_fold(base.clone(), |so_far, item| call.apply(0, &[item, so_far]))
}

/// The element that is chosen first is the outermost, so it is folded last.
fn map_then_fold(call: &mut Call<'_>) -> Result<Value> {
    let mut rest = call.arg(4).as_set()?.to_vec();
    let mut images = Vec::with_capacity(rest.len());
    while !rest.is_empty() {
        let remaining = Value::sorted_set(rest.iter().cloned());
        let chosen = call.apply(3, std::slice::from_ref(&remaining))?;
        let at = rest.binary_search(&chosen).map_err(|_| {
            Error::model(format!("the fold chose {}, which is not in {}", chosen.brief(), remaining.brief()))
        })?;
        images.push(call.apply(2, &[rest.remove(at)])?);
    }
    fold(call, call.arg(1), images.into_iter().rev())
}
