//! The module `Json`.

use itertools::Itertools;
use serde_json::Value as Json;

use super::files::{self, Mode};
use super::support::{ordered_pairs, try_tuple, unquoted};
use crate::native::{Call, Native};
use crate::{Error, Result, Value, View};

pub(super) const OPERATORS: &[Native] = &[
    Native::pure("ToJson", |call| Ok(Value::string(&encode(call, call.arg(0))?))),
    Native::pure("ToJsonArray", to_array),
    Native::pure("ToJsonObject", to_object),
    Native::impure("JsonSerialize", serialize),
    Native::impure("ndJsonSerialize", |call| {
        files::write(call, call.arg(0), Mode::Replace, &encode_lines(call, call.arg(1))?)
    }),
    Native::pure("JsonDeserialize", |call| parse(call.arg(0), 0, &files::read(call, call.arg(0))?)),
    Native::pure("ndJsonDeserialize", deserialize_lines),
];

fn quote(text: &str) -> String {
    Json::from(text).to_string()
}

fn encode(call: &Call<'_>, value: &Value) -> Result<String> {
    let array = |items: &[Value]| {
        items
            .iter()
            .map(|item| encode(call, item))
            .process_results(|mut items| format!("[{}]", items.join(",")))
    };
    match value.view() {
        View::Bool(truth) => Ok(truth.to_string()),
        View::Int(number) => Ok(number.to_string()),
        View::Str(text) | View::Model(text) => Ok(quote(text)),
        View::Tuple(items) => array(items),
        View::Set(_) => array(&call.ordered(value)?),
        View::Record(_) | View::Function(_) => object(call, ordered_pairs(call, value)?),
        View::Symbolic => Err(Error::expected("a finite value to write as JSON", value)),
    }
}

fn object(call: &Call<'_>, pairs: impl IntoIterator<Item = (Value, Value)>) -> Result<String> {
    let member = |(key, value)| Ok(format!("{}:{}", quote(&unquoted(&key)), encode(call, &value)?));
    pairs.into_iter().map(member).process_results(|mut members| format!("{{{}}}", members.join(",")))
}

pub(super) fn encode_lines(call: &Call<'_>, sequence: &Value) -> Result<String> {
    sequence.as_seq()?.iter().map(|item| Ok(encode(call, item)? + "\n")).collect()
}

fn to_array(call: &mut Call<'_>) -> Result<Value> {
    match call.arg(0).view() {
        View::Tuple(_) | View::Set(_) | View::Function(_) => Ok(Value::string(&encode(call, call.arg(0))?)),
        _ => Err(Error::expected("a sequence or a set", call.arg(0))),
    }
}

/// A sequence's keys count from 0 here, as in TLC.
fn to_object(call: &mut Call<'_>) -> Result<Value> {
    let text = match call.arg(0).view() {
        View::Tuple(items) => object(call, (0_usize..).map(Value::from).zip(items.iter().cloned())),
        _ => object(call, ordered_pairs(call, call.arg(0))?),
    };
    Ok(Value::string(&text?))
}

fn serialize(call: &mut Call<'_>) -> Result<Value> {
    if !call.arg(1).is_function() {
        return Err(Error::expected("a sequence or a record", call.arg(1)));
    }
    files::write(call, call.arg(0), Mode::Replace, &encode(call, call.arg(1))?)
}

fn deserialize_lines(call: &mut Call<'_>) -> Result<Value> {
    let text = files::read(call, call.arg(0))?;
    let lines = text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty());
    try_tuple(lines.map(|(lines_before, line)| parse(call.arg(0), lines_before, line)))
}

fn parse(file: &Value, lines_before: usize, text: &str) -> Result<Value> {
    let fault =
        |line: usize, what: &str| Error::model(format!("{}:{}: {what}", unquoted(file), lines_before + line));
    let json = serde_json::from_str(text).map_err(|error| {
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&message[..], |(cause, _)| cause);
        fault(error.line().max(1), &format!("not JSON at column {}: {cause}", error.column()))
    })?;
    decode(&json).map_err(|error| fault(1, error.message()))
}

fn decode(json: &Json) -> Result<Value> {
    match json {
        Json::Null => Err(Error::model("`null` has no value in TLA+")),
        Json::Bool(truth) => Ok((*truth).into()),
        Json::String(text) => Ok(Value::string(text)),
        // TLC drops a fraction, and traces that are written for it rely on that.
        Json::Number(number) => Value::wide_int(
            number.as_i128().unwrap_or_else(|| number.as_f64().map_or(i128::MAX, |n| n as i128)),
        ),
        Json::Array(items) => try_tuple(items.iter().map(decode)),
        Json::Object(members) => {
            let field = |(name, json): (&String, &Json)| match decode(json) {
                Ok(value) => Ok((Value::string(name), value)),
                Err(error) => Err(Error::model(format!("in `{name}`: {error}"))),
            };
            members.iter().map(field).process_results(|fields| Value::function(fields))
        }
    }
}
