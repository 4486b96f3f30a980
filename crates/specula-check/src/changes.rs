//! What differs between two states, in the fewest words.

use specula_trace::{Fields, Value};

use crate::report::Change;

/// A collection with more text than this is shown by what came and went.
const BRIEF: usize = 40;

/// Takes in what was seen, and gives how that differs from what was known.
pub(crate) fn learn(known: &mut Fields, seen: &Fields) -> Vec<Change> {
    let mut changes = Vec::new();
    for (name, value) in seen {
        let Some((_, old)) = known.iter_mut().find(|(variable, _)| variable == name) else {
            known.push((name.clone(), value.clone()));
            continue;
        };
        let (Value::Partial(all), Value::Partial(some)) = (&mut *old, value) else {
            compare(name, &std::mem::replace(old, value.clone()), value, &mut changes);
            continue;
        };
        for (id, value) in some.iter().filter(|(_, value)| *value != Value::Unknown) {
            match all.iter_mut().find(|(known, _)| known == id) {
                Some((_, old)) => compare(
                    &format!("{name}[{id}]"),
                    &std::mem::replace(old, value.clone()),
                    value,
                    &mut changes,
                ),
                None => all.push((id.clone(), value.clone())),
            }
        }
    }
    changes
}

fn compare(path: &str, old: &Value, new: &Value, changes: &mut Vec<Change>) {
    if old == new {
        return;
    }
    let change = |from, to| Change { variable: path.to_owned(), from, to };
    let is_brief = old.to_string().len().max(new.to_string().len()) <= BRIEF;
    let mut by_items = |old: Vec<String>, new: Vec<String>| {
        changes.extend(
            old.iter().filter(|item| !new.contains(item)).map(|item| change(Some(item.clone()), None)),
        );
        changes.extend(
            new.iter().filter(|item| !old.contains(item)).map(|item| change(None, Some(item.clone()))),
        );
    };
    let keys = |entries: &[(Value, Value)]| entries.iter().map(|(key, _)| key.clone()).collect::<Vec<_>>();
    let names = |fields: &Fields| fields.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>();
    // In a bag of messages, one copy goes without saying.
    let entry = |(key, value): &(Value, Value)| {
        if path == "network" && *value == Value::Int(1) { key.to_string() } else { format!("{key}: {value}") }
    };
    let entries = |value: &Value| {
        if let Value::Map(entries) = value { entries.iter().map(entry).collect() } else { Vec::new() }
    };
    match (old, new) {
        (Value::Record(ours), Value::Record(theirs))
            if names(ours) == names(theirs) && old.field("tag").is_none() =>
        {
            ours.iter()
                .zip(theirs)
                .for_each(|((name, old), (_, new))| compare(&format!("{path}.{name}"), old, new, changes));
        }
        (Value::Map(ours), Value::Map(theirs)) if keys(ours) == keys(theirs) && path != "network" => {
            ours.iter()
                .zip(theirs)
                .for_each(|((key, old), (_, new))| compare(&format!("{path}[{key}]"), old, new, changes));
        }
        (Value::Map(_), _) | (_, Value::Map(_)) if path == "network" => by_items(entries(old), entries(new)),
        (Value::Map(_), Value::Map(_)) if !is_brief => by_items(entries(old), entries(new)),
        (Value::Set(ours), Value::Set(theirs)) if !is_brief => by_items(
            ours.iter().map(Value::to_string).collect(),
            theirs.iter().map(Value::to_string).collect(),
        ),
        _ => changes.push(change(Some(old.to_string()), Some(new.to_string()))),
    }
}
