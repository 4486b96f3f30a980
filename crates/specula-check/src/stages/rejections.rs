//! A rejected trace in words: the test, the event, the Rust line, the conjunct, and both values.

use specula_engine::matching::{Reason, Rejection};
use specula_tla::Span;
use specula_trace::{Trace, Value};

use super::{Case, steps};
use crate::report::{Location, Problem, Verdict};
use crate::traces::describe;

/// Further candidates and branches are only counted.
const MAX_REASONS: usize = 3;

/// `count` traces are rejected at the same action.
pub(super) fn problem(case: &Case<'_, '_>, trace: &Trace, rejection: &Rejection, count: usize) -> Problem {
    let (context, model) = (case.context, &case.subject.name);
    let problem = match rejection.event {
        None => Problem::new(
            Verdict::Disagreement,
            "trace-rejected",
            format!("the code starts in a state that is not an initial state of `{model}`"),
        )
        .at(case.subject.location(context))
        .note(format!("in {}", describe(trace))),
        Some(at) => {
            let (event, location) = (&trace.events[at], steps::locate(context, &trace.events[at].site));
            let problem = Problem::new(
                Verdict::Disagreement,
                "trace-rejected",
                format!("the code took a step of `{}` that `{model}` does not allow", event.site.action),
            );
            let problem = problem
                .at(location.clone())
                .label(location, format!("event {} of {}: {event}", at + 1, describe(trace)));
            Problem { steps: steps::leading_to(context, trace, at), ..problem }
        }
    };
    let problem = with_reasons(problem, rejection, &|span| case.tla(span));
    if count > 1 {
        problem.note(format!("other traces are rejected at this action: {}", count - 1))
    } else {
        problem
    }
}

pub(crate) fn with_reasons(
    mut problem: Problem,
    rejection: &Rejection,
    locate: &dyn Fn(Span) -> Location,
) -> Problem {
    let mut reasons: Vec<_> = rejection.reasons.iter().collect();
    // Where some branch of the action was taken, why the others were not is beside the point.
    if reasons.first().is_some_and(|closest| !matches!(closest, Reason::Disabled { .. })) {
        reasons.retain(|reason| !matches!(reason, Reason::Disabled { .. }));
    }
    for reason in reasons.iter().take(MAX_REASONS) {
        problem = match explain(reason) {
            (Some(span), text) => problem.label(locate(span), text),
            (None, text) => problem.note(text),
        };
    }
    let counts = [
        (reasons.len().saturating_sub(MAX_REASONS), "other branches and candidate states fail too"),
        (rejection.overlapping.len(), "events that overlap this one in time do not fit here either"),
    ];
    problem.notes.extend(
        counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{what}: {count}")),
    );
    problem
        .help("the code is the ground truth: bring the model up to date, unless this step is itself the bug")
}

fn explain(reason: &Reason) -> (Option<Span>, String) {
    let differ = |variable: &str, recorded: &Value, expected: &Value| {
        let (path, recorded, expected) = narrow(variable.to_owned(), recorded, expected);
        format!("expected `{path}` = {expected}, actual {recorded}")
    };
    match reason {
        Reason::After { variable, recorded, expected, span: Some(span) } => (Some(*span), format!("this conjunct is false: {}", differ(variable, recorded, expected))),
        Reason::After { variable, recorded, expected, span: None } => {
            (None, format!("the model has no action for this step, so it must change nothing: {}", differ(variable, recorded, expected)))
        }
        Reason::Before { variable, recorded, expected } => (None, format!("the state differs already: {}", differ(variable, recorded, expected))),
        Reason::Instance { recorded, shown } => (None, format!("it is a step of the instance {recorded}, but shows the state of {shown}")),
        Reason::Result { recorded, expected, span } => (Some(*span), format!("expected the result {expected}, actual {recorded}")),
        Reason::Twin { name, in_rust, span } => (Some(*span), format!("this is {} after the step, but `{name}` in Rust is {in_rust}", !in_rust)),
        Reason::Path { branch, is_recorded, span } => (Some(*span), format!("this path of the model leads there, but the recorded path {} the branch `{branch}`", if *is_recorded { "also has" } else { "lacks" })),
        Reason::WakeUps { recorded, expected } => (None, format!("expected it to wake the actors {expected}, actual {recorded}")),
        Reason::NotOffered { span } => (Some(*span), "`Next` does not offer this action with these arguments in this state; its sets must cover the driver's, and bounds belong in a CONSTRAINT".to_owned()),
        Reason::Disabled { span, sides, reads } => {
            let values = match sides {
                Some((left, right)) => format!(": its sides are {left} and {right}"),
                None if reads.is_empty() => String::new(),
                None => format!(", with {}", reads.iter().map(|(name, value)| format!("`{name}` = {value}")).collect::<Vec<_>>().join(", ")),
            };
            (Some(*span), format!("this conjunct is false{values}"))
        }
    }
}

/// Follows a difference into the one entry or field where it lies.
pub(super) fn narrow<'v>(
    path: String,
    recorded: &'v Value,
    expected: &'v Value,
) -> (String, &'v Value, &'v Value) {
    let (Some(ours), Some(theirs)) = (recorded.entries(), expected.entries()) else {
        return (path, recorded, expected);
    };
    let paired = ours
        .iter()
        .map(|(key, value)| Some((key, *value, theirs.iter().find(|(other, _)| key.agrees_with(other))?.1)));
    let Some(mut pairs) = paired.collect::<Option<Vec<_>>>() else { return (path, recorded, expected) };
    pairs.retain(|(_, ours, theirs)| !ours.agrees_with(theirs));
    match (recorded, pairs.as_slice()) {
        (Value::Partial(_), [(key, ours, theirs), ..]) => narrow(format!("{path}[{key}]"), ours, theirs),
        (Value::Map(_), [(key, ours, theirs)]) => narrow(format!("{path}[{key}]"), ours, theirs),
        (Value::Record(_), [(Value::Str(field), ours, theirs)]) if field != "tag" => {
            narrow(format!("{path}.{field}"), ours, theirs)
        }
        _ => (path, recorded, expected),
    }
}
