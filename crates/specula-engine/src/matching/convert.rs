//! The checker's values to and from those of traces.

use smallvec::SmallVec;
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

/// [`Recorded::agrees_with`], which is asked only if a quick look does not show that the two are the same.
pub(super) fn agree(recorded: &Recorded, value: &Value) -> bool {
    is_plainly(recorded, value) || recorded.agrees_with(&to_recorded(value))
}

fn is_plainly(recorded: &Recorded, value: &Value) -> bool {
    let is_entry = |(key, part): &(Recorded, Recorded), at: (&Value, &Value)| {
        is_plainly(key, at.0) && is_plainly(part, at.1)
    };
    match (recorded, value.view()) {
        (Recorded::Unknown | Recorded::Opaque(_), _) => true,
        (Recorded::Bool(ours), View::Bool(theirs)) => *ours == theirs,
        (Recorded::Int(ours), View::Int(theirs)) => *ours == theirs,
        (Recorded::Str(ours), View::Str(theirs)) | (Recorded::Symbol(ours), View::Model(theirs)) => {
            ours == theirs
        }
        (Recorded::Seq(ours) | Recorded::Tuple(ours), View::Tuple(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| is_plainly(a, b))
        }
        (Recorded::Set(ours), View::Set(theirs)) => {
            pair_off(ours, theirs.len(), |ours, at| is_plainly(ours, &theirs[at]))
        }
        (Recorded::Record(ours), View::Record(theirs)) => {
            pair_off(ours, theirs.keys.len(), |(name, part), at| {
                theirs.keys[at].name().is_some_and(|key| key.as_str() == name)
                    && is_plainly(part, &theirs.values[at])
            })
        }
        (Recorded::Map(ours), View::Record(theirs) | View::Function(theirs)) => {
            pair_off(ours, theirs.keys.len(), |ours, at| {
                is_entry(ours, (&theirs.keys[at], &theirs.values[at]))
            })
        }
        (Recorded::Map(ours), View::Tuple(theirs)) => {
            pair_off(ours, theirs.len(), |ours, at| is_entry(ours, (&(at + 1).into(), &theirs[at])))
        }
        (Recorded::Partial(ours), View::Record(theirs) | View::Function(theirs)) => {
            ours.iter().all(|ours| theirs.iter().any(|entry| is_entry(ours, entry)))
        }
        (Recorded::Partial(ours), View::Tuple(theirs)) => ours
            .iter()
            .all(|ours| (1usize..).zip(theirs).any(|(key, part)| is_entry(ours, (&key.into(), part)))),
        _ => false,
    }
}

/// Whether each of `ours` fits one of `count` positions, each taking the first that is still free.
fn pair_off<T>(ours: &[T], count: usize, fits: impl Fn(&T, usize) -> bool) -> bool {
    let mut taken: SmallVec<[bool; 32]> = smallvec::smallvec![false; count];
    ours.len() == count
        && ours.iter().enumerate().all(|(position, item)| {
            let free = (position..count).chain(0..position).find(|&at| !taken[at] && fits(item, at));
            free.map(|at| taken[at] = true).is_some()
        })
}
