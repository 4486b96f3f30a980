//! The checker's values to and from those of traces.

use specula_trace::Value as Recorded;

use crate::{Value, View};

pub fn to_recorded(value: &Value) -> Recorded {
    match value.view() {
        View::Bool(flag) => Recorded::Bool(flag),
        View::Int(number) => Recorded::Int(number),
        View::Str(text) => Recorded::Str(text.to_owned()),
        View::Model(name) => Recorded::Symbol(name.to_owned()),
        View::Tuple(items) => Recorded::Seq(items.iter().map(to_recorded).collect()),
        View::Set(items) => Recorded::set(items.iter().map(to_recorded).collect()),
        View::Record(fields) => {
            let field = |(name, value): (&Value, &Value)| {
                (name.as_str().unwrap_or_default().to_owned(), to_recorded(value))
            };
            Recorded::Record(fields.iter().map(field).collect())
        }
        View::Function(pairs) => {
            Recorded::map(pairs.iter().map(|(key, value)| (to_recorded(key), to_recorded(value))).collect())
        }
        View::Symbolic => Recorded::Symbol(value.to_string()),
    }
}

/// `None` unless every part of the value was seen, and fits.
pub fn from_recorded(recorded: &Recorded) -> Option<Value> {
    let all = |items: &[Recorded]| items.iter().map(from_recorded).collect::<Option<Vec<_>>>();
    Some(match recorded {
        Recorded::Bool(flag) => Value::bool(*flag),
        Recorded::Int(number) => Value::wide_int(*number).ok()?,
        Recorded::Str(text) => Value::string(text),
        Recorded::Symbol(name) => Value::model_value(name),
        Recorded::Seq(items) | Recorded::Tuple(items) => Value::tuple(all(items)?),
        Recorded::Set(items) => Value::set(all(items)?),
        Recorded::Map(_) | Recorded::Record(_) => {
            let pair = |(key, value): (Recorded, &Recorded)| from_recorded(&key).zip(from_recorded(value));
            Value::function(recorded.entries()?.into_iter().map(pair).collect::<Option<Vec<_>>>()?)
        }
        Recorded::Partial(_) | Recorded::Opaque(_) | Recorded::Unknown => return None,
    })
}
