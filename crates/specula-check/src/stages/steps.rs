//! Runs and behaviours as numbered steps that show only what changed.

use specula_engine::Behavior;
use specula_engine::matching::to_recorded;
use specula_trace::job::Witness;
use specula_trace::{Event, Fields, Site, Trace, Value, same_name};

use super::{Case, Context};
use crate::changes::learn;
use crate::report::{Binding, Location, Step};

/// Of a rejected trace, so many steps before the rejected one are shown.
const RECENT: usize = 5;

pub(super) fn locate(context: &Context<'_>, site: &Site) -> Location {
    let (file, line) = (context.locator.absolute(&site.file), site.line as usize);
    let mut known = context.index.function_at(&file, line).into_iter().flat_map(|function| &function.steps);
    let exact = known.find(|step| step.name == site.action && step.location.line() == line);
    exact
        .map_or_else(|| context.locator.line(&file, site.line), |step| context.locator.source(&step.location))
}

pub(crate) fn bindings(fields: &Fields) -> Vec<Binding> {
    fields.iter().map(|(name, value)| Binding { name: name.clone(), value: value.to_string() }).collect()
}

/// `known` is the state so far, and takes in what the event saw.
pub(crate) fn of_event(event: &Event, location: Location, actor: Option<String>, known: &mut Fields) -> Step {
    learn(known, &event.before);
    let changes = learn(known, &event.after);
    let instance = event.instance.iter().map(|id| ("self".to_owned(), id.clone()));
    let result =
        event.result.as_ref().filter(|result| **result != Value::Tuple(Vec::new())).map(Value::to_string);
    let args = bindings(&instance.chain(event.args.iter().cloned()).collect());
    Step { action: event.site.action.clone(), actor, args, result, location: Some(location), changes }
}

/// For each move, its steps.
pub(super) fn of_witness(context: &Context<'_>, witness: &Witness) -> Vec<Vec<Step>> {
    let mut known = witness.start.clone();
    let mut of_move = |made: &specula_trace::job::Move| {
        made.events
            .iter()
            .map(|event| {
                of_event(
                    event,
                    locate(context, &event.site),
                    event.actor.map(|_| made.mover.clone()),
                    &mut known,
                )
            })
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
            event,
            locate(context, &event.site),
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
