//! Splits a test's events by the object that they act on.

use std::collections::BTreeMap;

use specula_trace::{Event, Fields};

/// Events, with their positions in the trace.
pub(super) type Piece<'a> = Vec<(usize, &'a Event)>;

/// Objects of one type with no id have nothing to do with each other. Anything else is one system.
pub(super) fn by_object<'a>(events: Piece<'a>, is_initial: impl Fn(&Fields) -> bool) -> Vec<Piece<'a>> {
    if !are_independent(&events) {
        return vec![events];
    }
    // A step that names no object goes with the last that its thread used.
    let mut last_used = BTreeMap::new();
    let mut by_address: BTreeMap<u64, Piece<'_>> = BTreeMap::new();
    for (number, event) in events {
        let object = event.object.or_else(|| last_used.get(&event.actor).copied()).unwrap_or(0);
        last_used.insert(event.actor, object);
        by_address.entry(object).or_default().push((number, event));
    }
    let mut pieces: Vec<Piece<'_>> = Vec::new();
    for piece in by_address.into_values() {
        // An object that was moved turns up at a new address as it was left at the old one.
        let (start, first) = piece[0];
        let was_left_so = |earlier: &&mut Piece<'_>| {
            earlier.last().is_some_and(|(end, last)| *end < start && last.after == first.before)
        };
        match pieces.iter_mut().rfind(was_left_so).filter(|_| !is_initial(&first.before)) {
            Some(earlier) => earlier.extend(piece),
            None => pieces.push(piece),
        }
    }
    pieces
}

fn are_independent(events: &Piece<'_>) -> bool {
    let mut variables: BTreeMap<u64, Vec<&str>> = BTreeMap::new();
    for (object, event) in events.iter().filter_map(|(_, event)| Some((event.object?, event))) {
        let names = variables.entry(object).or_default();
        for (name, _) in event.before.iter().chain(&event.after) {
            if !names.contains(&name.as_str()) {
                names.push(name);
            }
        }
    }
    let seen: Vec<_> = variables.values().filter(|names| !names.is_empty()).collect();
    let one_type = seen.windows(2).all(|pair| pair[0].iter().any(|name| pair[1].contains(name)));
    variables.len() > 1 && one_type && events.iter().all(|(_, event)| event.instance.is_none())
}
