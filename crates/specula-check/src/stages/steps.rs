//! Runs and behaviours as numbered steps that show only what changed.

use specula_engine::Behavior;
use specula_engine::matching::to_recorded;
use specula_trace::job::Witness;
use specula_trace::{Event, Fields, Site, Trace, Value, same_name};

use super::{Case, Context};
use crate::report::{Binding, Change, Location, Step};

/// Of a rejected trace, so many steps before the rejected one are shown.
const RECENT: usize = 5;
/// A collection with more text than this is shown by what came and went.
const BRIEF: usize = 40;

pub(super) fn locate(context: &Context<'_>, site: &Site) -> Location {
    let (file, line) = (context.locator.absolute(&site.file), site.line as usize);
    let mut known = context.index.function_at(&file, line).into_iter().flat_map(|function| &function.steps);
    let exact = known.find(|step| step.name == site.action && step.location.line() == line);
    exact
        .map_or_else(|| context.locator.line(&file, site.line), |step| context.locator.source(&step.location))
}

pub(super) fn bindings(fields: &Fields) -> Vec<Binding> {
    fields.iter().map(|(name, value)| Binding { name: name.clone(), value: value.to_string() }).collect()
}

fn of_event(context: &Context<'_>, event: &Event, actor: Option<String>, known: &mut Fields) -> Step {
    learn(known, &event.before);
    let changes = learn(known, &event.after);
    let instance = event.instance.iter().map(|id| ("self".to_owned(), id.clone()));
    let result =
        event.result.as_ref().filter(|result| **result != Value::Tuple(Vec::new())).map(Value::to_string);
    let (args, location) =
        (bindings(&instance.chain(event.args.iter().cloned()).collect()), Some(locate(context, &event.site)));
    Step { action: event.site.action.clone(), actor, args, result, location, changes }
}

/// For each move, its steps.
pub(super) fn of_witness(context: &Context<'_>, witness: &Witness) -> Vec<Vec<Step>> {
    let mut known = witness.start.clone();
    let mut of_move = |made: &specula_trace::job::Move| {
        made.events
            .iter()
            .map(|event| of_event(context, event, event.actor.map(|_| made.mover.clone()), &mut known))
            .collect()
    };
    witness.moves.iter().map(&mut of_move).collect()
}

/// The last few steps up to and including `event`.
pub(super) fn leading_to(context: &Context<'_>, trace: &Trace, event: usize) -> Vec<Step> {
    let mut known = trace.start.clone();
    let first = event.saturating_sub(RECENT);
    trace.events[..first]
        .iter()
        .flat_map(|earlier| [&earlier.before, &earlier.after])
        .for_each(|state| _ = learn(&mut known, state));
    let has_several = trace.events.iter().any(|event| event.actor > Some(0));
    let step = |event: &Event| {
        of_event(
            context,
            event,
            event.actor.filter(|_| has_several).map(|actor| format!("actor {actor}")),
            &mut known,
        )
    };
    trace.events[first..=event].iter().map(step).collect()
}

/// A model's behaviour, on the Rust lines of its actions where it has them.
pub(super) fn of_behavior(case: &Case<'_, '_>, behavior: &Behavior) -> Vec<Step> {
    let mut known = case.matcher.fields(&behavior.initial);
    let in_code: Vec<_> =
        case.subject.functions(&case.context.index).flat_map(|function| &function.steps).collect();
    let step = |step: &specula_engine::Step| {
        let label = &step.label;
        let site = in_code.iter().find(|site| same_name(&site.name, &label.name));
        let parameters = label.def.into_iter().flat_map(|def| case.matcher.parameters(def));
        Step {
            action: site.map_or(label.name.to_string(), |site| site.name.clone()),
            actor: None,
            args: bindings(
                &parameters
                    .zip(&label.args)
                    .map(|(name, value)| (name.to_owned(), to_recorded(value)))
                    .collect(),
            ),
            result: None,
            location: Some(
                site.map_or_else(|| case.tla(label.span), |site| case.context.locator.source(&site.location)),
            ),
            changes: learn(&mut known, &case.matcher.fields(&step.state)),
        }
    };
    behavior.steps.iter().map(step).collect()
}

/// Takes in what was seen, and gives how that differs from what was known.
fn learn(known: &mut Fields, seen: &Fields) -> Vec<Change> {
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
