//! The module `TLC`, apart from the operators that the compiler treats specially.

use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

use super::support::{injections, text};
use crate::native::{Call, Native};
use crate::value::CustomSet;
use crate::{Error, Result, Value};

pub(super) const OPERATORS: &[Native] = &[
    Native::impure("Print", print),
    Native::impure("PrintT", print_true),
    Native::impure("JavaTime", seconds_since_epoch),
    Native::impure("RandomElement", |call| call.arg(0).random_element(call.random())),
    Native::pure("Permutations", |call| injections(call.arg(0), call.arg(0))),
    Native::pure("SortSeq", |call| sort(call, call.arg(0).as_seq()?.to_vec())),
    Native::pure("Any", |_| Ok(Value::custom_set(Everything))),
    Native::pure("ToString", |call| Ok(Value::string(&text(call.arg(0))))),
];

fn print(call: &mut Call<'_>) -> Result<Value> {
    call.print(&format!("{}  {}", call.arg(0), call.arg(1)));
    Ok(call.arg(1).clone())
}

fn print_true(call: &mut Call<'_>) -> Result<Value> {
    call.print(&call.arg(0).to_string());
    Ok(Value::TRUE)
}

fn seconds_since_epoch(_: &mut Call<'_>) -> Result<Value> {
    Ok(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs().into())
}

/// Sorts by the operator in the call's second argument. Models pass `<=` and partial orders as well as
/// `<`, and insertion is the method that places the ties where TLC does.
pub(super) fn sort(call: &mut Call<'_>, mut items: Vec<Value>) -> Result<Value> {
    for unsorted in 1..items.len() {
        for at in (1..=unsorted).rev() {
            if !call.apply(1, &[items[at].clone(), items[at - 1].clone()])?.as_bool()? {
                break;
            }
            items.swap(at, at - 1);
        }
    }
    Ok(Value::tuple(items))
}

struct Everything;

impl fmt::Display for Everything {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Any")
    }
}

impl CustomSet for Everything {
    fn contains(&self, _: &Value) -> Result<bool> {
        Ok(true)
    }

    fn list(&self) -> Result<Vec<Value>> {
        Err(Error::model("`Any` holds every value, so its elements cannot be listed"))
    }
}
