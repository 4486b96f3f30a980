//! Reads the states and steps of TLC's counterexamples.

use specula_engine::{Behavior, Cycle, Label, Model, State, Step};

use crate::messages::{Message, code};
use crate::places;
use crate::values::Reader;

/// Reads `/\ x = 1 /\ y = 2`, in which the variables may stand in any order.
pub(crate) fn state(model: &Model, text: &str) -> Result<State, String> {
    let mut values = vec![None; model.variables().len()];
    let mut reader = Reader::new(text);
    while !reader.is_done() {
        reader.eat("/\\");
        let name = reader.word()?;
        let index = model.variable(name).ok_or_else(|| format!("`{name}` is not a variable"))?;
        reader.expect("=")?;
        // A variable that the step left without a value.
        values[index] =
            Some(reader.value()?).filter(|value| !value.is_model_value() || !is_unset(model, value));
    }
    let known = |(value, name): (Option<_>, _)| value.ok_or_else(|| format!("`{name}` has no value"));
    values.into_iter().zip(model.variables()).map(known).collect::<Result<_, _>>().map(State::new)
}

fn is_unset(model: &Model, value: &specula_engine::Value) -> bool {
    value.to_string() == "null" && !model.config().model_values.iter().any(|name| &**name == "null")
}

/// The behaviour that these messages print. On an error, also the part before it.
pub(crate) fn behavior(model: &Model, messages: &[Message]) -> (Option<Behavior>, Result<(), String>) {
    let mut behavior = None;
    let read = messages.iter().try_for_each(|message| extend(model, &mut behavior, message));
    (behavior, read)
}

fn extend(model: &Model, behavior: &mut Option<Behavior>, message: &Message) -> Result<(), String> {
    let (heading, body) = match message.code {
        code::LONE_STATE => ("", &message.text[..]),
        _ => message.text.split_once('\n').unwrap_or((&message.text, "")),
    };
    let Some(behavior) = behavior else {
        *behavior = Some(Behavior { initial: state(model, body)?, steps: Vec::new(), cycle: None });
        return Ok(());
    };
    match message.code {
        code::STUTTERING => behavior.cycle = Some(Cycle::Stutter),
        code::BACK_TO_STATE => {
            let number = heading.split(':').next().and_then(|number| number.trim().parse::<usize>().ok());
            let target = number.and_then(|number| behavior.states().enumerate().nth(number.checked_sub(1)?));
            let (state, target) = target.ok_or_else(|| format!("`{heading}` names no state"))?;
            behavior.cycle =
                Some(Cycle::BackTo { state, label: label(model, heading, behavior.last(), target) });
        }
        _ => {
            let state = state(model, body)?;
            behavior.steps.push(Step { label: label(model, heading, behavior.last(), &state), state });
        }
    }
    Ok(())
}

/// The engine's label for this step, which has all arguments and heeds the actions that the caller named.
/// TLC's own decides between several, and stands in if the engine cannot take the step.
fn label(model: &Model, heading: &str, from: &State, to: &State) -> Label {
    let printed = printed_label(model, heading);
    let steps = model.successors(from).unwrap_or_default().into_iter().filter(|step| step.state == *to);
    let labels = steps.map(|step| step.label);
    labels.min_by_key(|label| (label.name != printed.name, label.args != printed.args)).unwrap_or(printed)
}

/// From `2: <Send(p1,3) line 7, col 14 to line 7, col 82 of module M>`.
fn printed_label(model: &Model, heading: &str) -> Label {
    let mut reader = Reader::new(heading.split_once('<').map_or("", |(_, action)| action));
    let name = reader.word().unwrap_or("Next");
    let args =
        if reader.eat("(") { reader.list(",", ")", Reader::value).unwrap_or_default() } else { Vec::new() };
    let span = places::last_in(model.spec(), heading).unwrap_or_else(|| places::next(model));
    Label { name: name.into(), def: model.spec().lookup(name), span, args }
}
