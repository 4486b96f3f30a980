//! The module `Combinatorics`.

use super::support::{binomial, multiply, natural};
use crate::native::{Call, Native};
use crate::{Result, Value};

pub(super) const OPERATORS: &[Native] = &[
    Native::pure("factorial", |_| Ok(Value::lazy_function(Value::naturals(), factorial))),
    Native::pure("choose", choose),
];

fn factorial(n: &Value) -> Result<Value> {
    Value::wide_int((1..=n.as_int()?).try_fold(1, multiply)?)
}

fn choose(call: &mut Call<'_>) -> Result<Value> {
    let (n, k) = (natural(call.arg(0))?, natural(call.arg(1))?);
    let ways = binomial(n as u128, k as u128).and_then(|ways| u64::try_from(ways).ok());
    ways.map(Value::from).ok_or_else(|| Value::overflow(&format!("choose({n}, {k})")))
}
