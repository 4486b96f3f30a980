//! The inspector: list, show, diff and eval.

use std::fmt::Write;
use std::ops::RangeInclusive;

use serde_json::json;
use specula_check::report::{Fallible, Problem, Step};
use specula_check::traces;
use specula_engine::At;
use specula_engine::debug::Session;
use specula_tla::tree::Level;
use specula_trace::{Event, Fields, same_name};

use super::{Answer, Place, Source};
use crate::render;
use crate::terminal::printable;

pub(super) fn list(place: &Place) -> Fallible<Answer> {
    let (mut text, mut rows) = (String::new(), Vec::new());
    for (name, path) in place.stored()? {
        let trace = traces::read(&path, place.locator())?;
        let cut = trace.cut.as_ref().map_or(String::new(), |cause| format!("  (cut off: {cause})"));
        _ = writeln!(text, "{:>7} events  {}", trace.events.len(), printable(&format!("{name}{cut}")));
        rows.push(json!({"name": name, "file": place.locator().relative(&path), "origin": trace.origin.word(), "events": trace.events.len(), "cut": trace.cut}));
    }
    Ok(Answer::new(text, json!({"traces": rows})))
}

#[derive(clap::Args)]
pub(crate) struct Query {
    /// Only these steps, counted from 1, both ends included: 4, 4..9, 4.., ..9
    #[arg(long, value_name = "RANGE", value_parser = range)]
    steps: Option<RangeInclusive<usize>>,
    /// Only steps of this action; may be repeated.
    #[arg(long, value_name = "NAME")]
    action: Vec<String>,
    /// Only steps of the thread or task with this number, or of the instance with this id.
    #[arg(long, value_name = "ID")]
    actor: Option<String>,
    /// Only steps that change this variable, and only its changes; may be repeated.
    #[arg(long, value_name = "NAME")]
    variable: Vec<String>,
    /// Show the whole state after each step.
    #[arg(long)]
    states: bool,
}

fn range(text: &str) -> Result<RangeInclusive<usize>, String> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    let end = |end: &str, open| if end.is_empty() { Ok(open) } else { end.trim_start_matches('=').parse() };
    end(first, 0)
        .and_then(|first| Ok(first..=end(last, usize::MAX)?))
        .map_err(|_| "expected steps such as 4, 4..9, 4.. or ..9".to_owned())
}

impl Query {
    fn wants_variable(&self, path: &str) -> bool {
        self.variable.is_empty()
            || self
                .variable
                .iter()
                .any(|name| path.split(['[', '.']).next().is_some_and(|root| same_name(root, name)))
    }

    fn matches(&self, number: usize, event: &Event, step: &Step) -> bool {
        // In a model's own behaviour, an actor is whatever the action's first argument is.
        let first_argument = event
            .args
            .first()
            .map(|(_, value)| value)
            .filter(|_| event.actor.is_none() && event.site.function.is_empty());
        let mut ids = event
            .actor
            .map(|actor| actor.to_string())
            .into_iter()
            .chain(event.instance.iter().chain(first_argument).map(ToString::to_string));
        self.steps.as_ref().is_none_or(|steps| steps.contains(&number))
            && (self.action.is_empty() || self.action.iter().any(|name| same_name(name, &step.action)))
            && self.actor.as_ref().is_none_or(|wanted| ids.any(|id| id.trim_matches('"') == wanted))
            && (self.variable.is_empty() || !step.changes.is_empty())
    }
}

pub(super) fn state_json(state: &Fields) -> serde_json::Value {
    state
        .iter()
        .map(|(name, value)| (name.clone(), json!(value.to_string())))
        .collect::<serde_json::Map<_, _>>()
        .into()
}

pub(super) fn state_text(state: &Fields) -> String {
    state
        .iter()
        .map(|(name, value)| format!("        {}\n", printable(&format!("{name} = {value}"))))
        .collect()
}

pub(super) fn show(source: &Source<'_>, query: &Query) -> Fallible<Answer> {
    let trace = &source.trace;
    let recorded =
        || trace.events.iter().flat_map(|event| event.before.iter().chain(&event.after)).chain(&trace.start);
    if let Some(unknown) =
        query.variable.iter().find(|wanted| !recorded().any(|(name, _)| same_name(name, wanted)))
    {
        return Err(Problem::error("no-variable", format!("the trace has no variable `{unknown}`")).into());
    }
    let chosen = |mut state: Fields| {
        state.retain(|(name, _)| query.wants_variable(name));
        state
    };
    let start = chosen(traces::start(trace));
    let shows_start = query.action.is_empty()
        && query.actor.is_none()
        && query.steps.as_ref().is_none_or(|steps| steps.contains(&0));
    let mut text = if shows_start && !start.is_empty() {
        format!("   0. start\n{}", state_text(&start))
    } else {
        String::new()
    };
    let mut rows = Vec::new();
    for ((number, event), (mut step, state)) in
        (1..).zip(&trace.events).zip(traces::walk(trace, source.place.locator()))
    {
        step.changes.retain(|change| query.wants_variable(&change.variable));
        if !query.matches(number, event, &step) {
            continue;
        }
        let path: Vec<_> = event.path.iter().map(ToString::to_string).collect();
        let state = query.states.then(|| chosen(state));
        rows.push(
            json!({"number": number, "step": step, "path": path, "state": state.as_ref().map(state_json)}),
        );
        step.changes.retain(|_| state.is_none());
        text += &(render::step(&format!("{number}."), &step)
            + &state.as_ref().map(state_text).unwrap_or_default());
        if !path.is_empty() && query.variable.is_empty() {
            _ = writeln!(text, "        path {}", printable(&path.join(", ")));
        }
    }
    _ = writeln!(
        text,
        "{} of the {} steps of {}",
        rows.len(),
        trace.events.len(),
        printable(&traces::describe(trace))
    );
    Ok(Answer::new(text, json!({"trace": trace.name, "start": state_json(&start), "steps": rows})))
}

#[derive(clap::Args)]
pub(crate) struct Pair {
    /// A state, by the number of steps before it: 0 is the start.
    from: usize,
    to: usize,
}

fn no_such_state(source: &Source<'_>, state: usize) -> Problem {
    Problem::error(
        "no-step",
        format!("there is no state {state}: the trace has the states 0 to {}", source.trace.events.len()),
    )
}

pub(super) fn diff(source: &Source<'_>, pair: &Pair) -> Fallible<Answer> {
    let state = |number: usize| {
        let later = traces::walk(&source.trace, source.place.locator()).map(|(_, state)| state);
        std::iter::once(traces::start(&source.trace))
            .chain(later)
            .nth(number)
            .ok_or_else(|| no_such_state(source, number))
    };
    let changes = traces::difference(&state(pair.from)?, &state(pair.to)?);
    let lines: Vec<_> = changes.iter().map(|change| printable(&change.to_string())).collect();
    let text =
        if lines.is_empty() { "nothing that is recorded differs".to_owned() } else { lines.join("\n") };
    Ok(Answer::new(text, json!({"changes": changes})))
}

#[derive(clap::Args)]
pub(crate) struct Question {
    /// The state, by the number of steps before it: 0 is the start.
    state: usize,
    /// It may use the model's variables and definitions; primed ones mean the next state.
    #[arg(allow_hyphen_values = true)]
    expression: String,
}

pub(super) fn eval(source: &Source<'_>, question: &Question) -> Fallible<Answer> {
    if question.state > source.trace.events.len() {
        return Err(no_such_state(source, question.state).into());
    }
    let loaded = source.model()?;
    let session = Session::new(&loaded.model, loaded.hidden.clone(), &source.trace)
        .map_err(|error| source.failure(&loaded.model, &error))?;
    let unexplained = |what: &str| {
        Problem::error("no-step", format!("the model has no {what}"))
            .help("`trace validate` says how far it explains the trace")
    };
    let (state, next) = session
        .states_after(question.state)
        .ok_or_else(|| unexplained(&format!("state after step {}", question.state)))?;
    let (model, defs) = source.with_expressions(&loaded.model, std::slice::from_ref(&question.expression))?;
    let at = match next {
        Some(next) => At::Step(state, next),
        None if model.spec()[defs[0]].level >= Level::Action => {
            return Err(unexplained("next state to give primed variables their values").into());
        }
        None => At::State(state),
    };
    let value = model.evaluate(defs[0], &[], at).map_err(|error| source.failure(&model, &error))?.to_string();
    Ok(Answer::new(printable(&value), json!({"value": value})))
}
