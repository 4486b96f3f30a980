//! Values that are one small change away from those that a variable was seen to have.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Value, View};

/// A string that no model uses stands for every one that the search did not see.
const UNSEEN: &str = "<other>";

/// What was seen at one place inside a variable, such as "the field `term` of any entry".
#[derive(Default)]
pub(super) struct Shape {
    pub(super) values: BTreeSet<Value>,
    /// By field. The items of a set or a sequence and the values of a function go under `*`, and its keys under `?`.
    inner: BTreeMap<String, Shape>,
}

impl Shape {
    pub(super) fn add(&mut self, value: &Value) {
        if !self.values.insert(value.clone()) {
            return;
        }
        let mut add = |place: &str, value| self.inner.entry(place.to_owned()).or_default().add(value);
        match value.view() {
            View::Tuple(items) | View::Set(items) => items.iter().for_each(|item| add("*", item)),
            View::Record(fields) => {
                fields.iter().for_each(|(name, value)| add(name.as_str().unwrap_or_default(), value))
            }
            View::Function(pairs) => pairs.iter().for_each(|(key, value)| {
                add("?", key);
                add("*", value);
            }),
            _ => {}
        }
    }

    /// `atoms` are the numbers and strings that the formulas name.
    pub(super) fn neighbours(&self, value: &Value, atoms: &BTreeSet<Value>) -> Vec<Value> {
        let inside = |place: &str, value: &Value| {
            let Some(shape) = self.inner.get(place) else { return Vec::new() };
            shape
                .values
                .iter()
                .take(64)
                .cloned()
                .chain(shape.neighbours(value, atoms))
                .filter(|other| other != value)
                .collect()
        };
        let changed = |items: &[Value], at: usize, item: Option<Value>| -> Vec<Value> {
            items[..at].iter().cloned().chain(item).chain(items[at + 1..].iter().cloned()).collect()
        };
        let rebuilt = |build: fn(Vec<Value>) -> Value, items: &[Value]| -> Vec<Value> {
            let replaced = |at: usize| {
                inside("*", &items[at])
                    .into_iter()
                    .map(Some)
                    .chain([None])
                    .map(move |item| changed(items, at, item))
            };
            (0..items.len()).flat_map(replaced).map(build).collect()
        };
        let mut found = match value.view() {
            View::Bool(flag) => vec![Value::bool(!flag)],
            View::Int(number) => {
                let named = atoms.iter().filter_map(|atom| atom.as_int().ok());
                named
                    .chain([number])
                    .flat_map(|near| [near - 1, near, near + 1])
                    .filter_map(|near| Value::wide_int(near).ok())
                    .collect()
            }
            View::Str(_) => atoms
                .iter()
                .filter(|atom| atom.as_str().is_ok())
                .cloned()
                .chain([Value::string(UNSEEN)])
                .collect(),
            View::Tuple(items) => rebuilt(Value::tuple, items),
            View::Set(items) => rebuilt(Value::set, items),
            View::Record(pairs) | View::Function(pairs) => {
                let is_record = matches!(value.view(), View::Record(_));
                let pairs: Vec<_> = pairs.iter().map(|(key, value)| (key.clone(), value.clone())).collect();
                let with = |key: &Value, new| {
                    Value::function([(key.clone(), new)].into_iter().chain(pairs.iter().cloned()))
                };
                let place = |key: &Value| if is_record { key.as_str().unwrap_or_default() } else { "*" };
                // Another tag needs other fields, so a variant is replaced as a whole where another was seen.
                let has_variants = self.inner.get("tag").is_some_and(|tags| tags.values.len() > 1);
                let untagged = pairs.iter().filter(|(key, _)| place(key) != "tag" || !has_variants);
                untagged
                    .flat_map(|(key, old)| {
                        inside(place(key), old).into_iter().map(|new| with(key, new)).collect::<Vec<_>>()
                    })
                    .collect()
            }
            View::Model(_) | View::Symbolic => Vec::new(),
        };
        found.extend(self.grown(value, atoms));
        // A tuple that was only ever seen with one length is an array or a function, and not a growing sequence.
        let length = |value: &Value| value.as_seq().ok().map(<[Value]>::len);
        if length(value) > Some(0) && self.values.iter().all(|seen| length(seen) == length(value)) {
            found.retain(|other| length(other) == length(value));
        }
        found
    }

    /// The collection with one more item.
    pub(super) fn grown(&self, value: &Value, atoms: &BTreeSet<Value>) -> Vec<Value> {
        let candidates = |place: &str, present: Vec<&Value>| -> Vec<Value> {
            let Some(shape) = self.inner.get(place) else { return vec![Value::from(present.len() as u64)] };
            let beside =
                present.last().copied().or(shape.values.last()).map(|last| shape.neighbours(last, atoms));
            let fresh = present
                .last()
                .filter(|last| last.as_str().is_ok())
                .map(|_| Value::string(&format!("{UNSEEN}{}", present.len())));
            shape.values.iter().take(64).cloned().chain(beside.into_iter().flatten()).chain(fresh).collect()
        };
        let pairs = value.pairs().unwrap_or_default();
        let mut found: Vec<Value> = match value.view() {
            View::Set(items) => candidates("*", items.iter().collect())
                .into_iter()
                .map(|new| Value::set(items.iter().cloned().chain([new])))
                .collect(),
            View::Tuple(items) => candidates("*", items.iter().collect())
                .into_iter()
                .map(|new| Value::tuple(items.iter().cloned().chain([new])))
                .collect(),
            _ => Vec::new(),
        };
        // The empty function is also the empty tuple.
        if let (View::Tuple(_) | View::Function(_), Some(_), Some(values)) =
            (value.view(), self.inner.get("?"), self.inner.get("*"))
        {
            let keys = candidates("?", pairs.iter().map(|(key, _)| key).collect());
            found.extend(
                keys.into_iter()
                    .zip(values.values.iter().cycle())
                    .map(|(key, new)| Value::function(pairs.iter().cloned().chain([(key, new.clone())]))),
            );
        }
        found.retain(|other| other != value);
        found
    }
}
