//! The module `Bitwise`. Negative operands count as two's complement.

use super::support::natural;
use crate::native::{Call, Native};
use crate::{Result, Value};

pub(super) const OPERATORS: &[Native] = &[
    Native::pure("&", |call| combine(call, |a, b| a & b)),
    Native::pure("|", |call| combine(call, |a, b| a | b)),
    Native::pure("^^", |call| combine(call, |a, b| a ^ b)),
    Native::pure("Not", not),
    Native::pure("shiftR", |call| Value::wide_int(call.arg(0).as_int()? >> natural(call.arg(1))?.min(127))),
];

fn combine(call: &Call<'_>, bits: fn(i128, i128) -> i128) -> Result<Value> {
    Value::wide_int(bits(call.arg(0).as_int()?, call.arg(1).as_int()?))
}

/// Flips the bits up to the highest one that is set.
fn not(call: &mut Call<'_>) -> Result<Value> {
    let number = call.arg(0).as_int()?;
    let number =
        u64::try_from(number).map_err(|_| crate::Error::expected("a natural number", call.arg(0)))?;
    Ok((number ^ u64::MAX.checked_shr(number.leading_zeros()).unwrap_or(0)).into())
}
