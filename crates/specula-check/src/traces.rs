//! The traces that a check stores, and what the trace tools say of one.

use std::path::{Path, PathBuf};

use specula_engine::Model;
use specula_engine::matching::{Remark, Validation};
use specula_trace::{Fields, Origin, Trace};

use crate::changes::learn;
use crate::project::Locator;
use crate::report::{Change, Location, Problem, Step, Verdict};
use crate::stages::{rejections, steps};
use crate::{Package, files};

pub(crate) fn store(package: &Package<'_>, prefix: &str, trace: &Trace) -> Result<PathBuf, Problem> {
    let words: Vec<_> = trace
        .name
        .split(|c: char| !c.is_alphanumeric() && !"_.".contains(c))
        .filter(|word| !word.is_empty())
        .collect();
    let stem: String = words.join("-").chars().take(60).collect();
    let numbered = (1..).map(|copy| if copy == 1 { String::new() } else { format!("-{copy}") });
    let path = numbered
        .map(|copy| package.traces_directory().join(format!("{prefix}-{stem}{copy}.ndjson")))
        .find(|path| !path.exists())
        .unwrap_or_default();
    files::write(&path, &trace.to_ndjson()).map(|()| path)
}

/// The files of the last check: counterexamples, then tests, then driver runs.
pub fn stored(package: &Package<'_>) -> Result<Vec<PathBuf>, Problem> {
    let mut paths = files::entries(&package.traces_directory())?;
    paths.retain(|path| path.extension().is_some_and(|end| end == "ndjson"));
    paths.sort_by_key(|path| {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let (stem, run) = name
            .rsplit_once('-')
            .and_then(|(stem, run)| Some((stem, run.parse().ok()?)))
            .unwrap_or((&name, 0u64));
        (name.starts_with("driver-"), stem.to_owned(), run)
    });
    Ok(paths)
}

pub fn read(path: &Path, locator: &Locator) -> Result<Trace, Problem> {
    Trace::from_ndjson(&files::read_record(path)?).map_err(|error| {
        let place = locator.line(std::path::absolute(path).unwrap_or_default(), error.line as u32);
        Problem::error("trace", format!("not a trace: {}", error.message)).at(place)
    })
}

pub fn describe(trace: &Trace) -> String {
    let kind = match trace.origin {
        Origin::Test => "test",
        Origin::Driver => "driver run",
        Origin::Model => "behaviour",
    };
    format!("{kind} `{}`", trace.name)
}

/// Each event as a step, with all that is known of the state after it.
pub fn walk<'t>(trace: &'t Trace, locator: &'t Locator) -> impl Iterator<Item = (Step, Fields)> + 't {
    let mut known = start(trace);
    trace.events.iter().map(move |event| {
        let (location, actor) = (
            locator.line(&event.site.file, event.site.line),
            event.actor.map(|actor| format!("actor {actor}")),
        );
        (steps::of_event(event, location, actor, &mut known), known.clone())
    })
}

/// What is known of the state before the first event.
pub fn start(trace: &Trace) -> Fields {
    let mut known = trace.start.clone();
    trace.events.iter().take(1).for_each(|first| _ = learn(&mut known, &first.before));
    known
}

pub fn difference(from: &Fields, to: &Fields) -> Vec<Change> {
    learn(&mut from.clone(), to)
}

/// Why the model does not explain the whole trace, if it does not.
pub fn objection(
    model: &Model,
    trace: &Trace,
    validation: &Validation,
    locator: &Locator,
) -> Option<Problem> {
    let sources = &model.spec().sources;
    let place = |event: usize| -> (Location, String) {
        let (number, event) = (event + 1, &trace.events[event]);
        (
            locator.line(&event.site.file, event.site.line),
            format!("event {number} of {}: {event}", describe(trace)),
        )
    };
    if let Some((event, error)) = &validation.error {
        return Some(
            locator
                .diagnostic(sources, &error.to_diagnostic())
                .note(format!("while validating {}", place(*event).1)),
        );
    }
    if validation.remarks.iter().any(|remark| matches!(remark, Remark::GaveUp { .. })) {
        return Some(Problem::new(
            Verdict::Incomplete,
            "validation-gave-up",
            "too many orders or hidden steps could explain the trace",
        ));
    }
    let rejection = validation.rejection.as_ref()?;
    let problem = Problem::new(
        Verdict::Disagreement,
        "trace-rejected",
        format!("`{}` does not allow this trace", model.spec().name),
    );
    let problem = match rejection.event.map(place) {
        Some((location, text)) => problem.at(location.clone()).label(location, text),
        None => problem.note("it does not start in an initial state"),
    };
    Some(rejections::with_reasons(problem, rejection, &|span| locator.tla(sources, span)))
}

pub fn remark_text(remark: &Remark, trace: &Trace) -> Option<String> {
    let action = |event: &usize| &trace.events[*event].site.action;
    Some(match remark {
        Remark::BeyondNext { event } => {
            format!("`{}` is called beyond what the model explores", action(event))
        }
        Remark::Resumed { event } => format!(
            "before `{}`, unmarked code built or changed the object, in a way that the model does not explore",
            action(event)
        ),
        Remark::Outside { event, cause } => {
            format!("not validated from a call of `{}` on: {cause}", action(event))
        }
        Remark::OtherConstant { name } => {
            format!("not validated, since it has another value for the model's constant `{name}`")
        }
        Remark::GaveUp { .. } => return None,
    })
}
