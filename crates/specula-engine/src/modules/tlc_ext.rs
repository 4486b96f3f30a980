//! The module `TLCExt`, apart from the operators that the compiler treats specially.

use crate::native::{Call, Native};
use crate::{Error, Result, Value};

pub(super) const OPERATORS: &[Native] = &[
    Native::impure("AssertEq", assert_eq),
    Native::pure("TLCModelValue", |call| Ok(Value::model_value(call.arg(0).as_str()?))),
    Native::pure("TLCFP", |call| Ok((call.arg(0).content_hash() as i32).into())),
    Native::pure("PickSuccessor", pick_successor),
];

fn assert_eq(call: &mut Call<'_>) -> Result<Value> {
    let (left, right) = (call.arg(0), call.arg(1));
    let equal = left.equals(right)?;
    if !equal {
        call.print(&format!("AssertEq failed\n  left:  {left}\n  right: {right}"));
    }
    Ok(equal.into())
}

fn pick_successor(call: &mut Call<'_>) -> Result<Value> {
    let refusal =
        || Error::unsupported("`PickSuccessor(FALSE)` asks a person to choose, which only TLC does");
    call.arg(0).as_bool()?.then_some(Value::TRUE).ok_or_else(refusal)
}
