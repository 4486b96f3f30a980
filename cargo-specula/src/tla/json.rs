//! The one object that `tla check --format json` prints.

use serde_json::{Map, Value as Json, json};
use specula_engine::{
    Behavior, CheckOptions, Cycle, Label, Model, Outcome, SiteKind, Stop, Verdict, ViolationKind,
};
use specula_tla::{Diagnostic, SourceMap, Span};

use super::{diagnostic, report};

fn result(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Ok => "ok",
        Verdict::Invariant => "invariant",
        Verdict::Deadlock => "deadlock",
        Verdict::Property => "property",
        Verdict::Assumption => "assumption",
        Verdict::Incomplete => "incomplete",
        Verdict::Error => "error",
        Verdict::Unsupported => "unsupported",
    }
}

fn kind(kind: ViolationKind) -> &'static str {
    match kind {
        ViolationKind::Assumption => "assumption",
        ViolationKind::Invariant => "invariant",
        ViolationKind::Deadlock => "deadlock",
        ViolationKind::InitialProperty => "initial_property",
        ViolationKind::ActionProperty => "action_property",
        ViolationKind::Temporal => "temporal_property",
        ViolationKind::Postcondition => "postcondition",
    }
}

pub(super) fn refusal(verdict: Verdict, sources: &SourceMap, diagnostics: &[Diagnostic]) -> Json {
    let lines: Vec<_> = diagnostics.iter().map(|each| each.one_line(sources)).collect();
    let diagnostics: Vec<_> = diagnostics.iter().map(|each| diagnostic::to_json(sources, each)).collect();
    json!({"result": result(verdict), "message": lines.join("\n"), "diagnostics": diagnostics})
}

pub(super) fn outcome(model: &Model, options: &CheckOptions, outcome: &Outcome) -> Json {
    let sources = &model.spec().sources;
    let error = outcome.failure.as_ref().map(|failure| failure.error.to_diagnostic());
    let diagnostics =
        error.iter().chain(&model.spec().warnings).map(|each| diagnostic::to_json(sources, each));
    let violations = outcome.violations.iter().map(|violation| {
        let about = json!({"kind": kind(violation.kind), "name": &*violation.name, "location": location(sources, violation.span)});
        with_trace(about, model, violation.behavior.as_ref())
    });
    let coverage = outcome.coverage.iter().map(|site| {
        let kind = if site.kind == SiteKind::Action { "action" } else { "disjunct" };
        json!({"kind": kind, "name": &*site.name, "location": location(sources, site.span), "steps": site.steps})
    });
    let stopped = outcome.stopped.map(|stop| match stop {
        Stop::Cancelled => "cancelled",
        Stop::Time => "time",
        Stop::Memory if outcome.disk_failure.is_some() => "disk",
        Stop::Memory => "memory",
        Stop::Exit => "exit",
    });
    let mut answer = json!({
        "result": result(outcome.verdict()),
        "distinct_states": outcome.distinct_states,
        "generated_states": outcome.generated_states,
        "depth": outcome.depth,
        "collision_chance": outcome.collision_chance(),
        "cut": {"constraint": outcome.cut.constraint, "depth": outcome.cut.depth, "states": outcome.cut.states},
        "stopped": stopped,
        "violations": violations.collect::<Json>(),
        "coverage": coverage.collect::<Json>(),
        "diagnostics": diagnostics.collect::<Json>(),
        "not_covered": report::not_covered(model, options, outcome),
    });
    let (message, behavior) = match (outcome.violations.first(), &outcome.failure) {
        (Some(violation), _) => {
            (Some(report::diagnostic(violation).one_line(sources)), violation.behavior.as_ref())
        }
        (None, Some(failure)) => (error.map(|error| error.one_line(sources)), failure.behavior.as_ref()),
        (None, None) => (report::reason(outcome).map(str::to_owned), None),
    };
    if let Some(message) = message {
        answer["message"] = message.into();
    }
    with_trace(answer, model, behavior)
}

fn location(sources: &SourceMap, span: Span) -> Json {
    let start = sources.start(span);
    json!({"file": sources.file(span.file).path().to_string_lossy(), "line": start.line, "column": start.column})
}

fn action(sources: &SourceMap, label: &Label) -> Json {
    let args: Vec<_> = label.args.iter().map(ToString::to_string).collect();
    json!({"name": &*label.name, "args": args, "location": location(sources, label.span)})
}

fn with_trace(mut object: Json, model: &Model, behavior: Option<&Behavior>) -> Json {
    let Some(behavior) = behavior else { return object };
    let sources = &model.spec().sources;
    let labels =
        std::iter::once(None).chain(behavior.steps.iter().map(|step| Some(action(sources, &step.label))));
    let entry = |(action, fields): (Option<Json>, report::Fields)| {
        let state: Map<_, _> =
            fields.into_iter().map(|(name, value)| (name.to_string(), value.to_string().into())).collect();
        json!({"action": action, "state": state})
    };
    object["trace"] = labels.zip(report::shown(model, behavior).0).map(entry).collect();
    match &behavior.cycle {
        Some(Cycle::Stutter) => object["cycle"] = json!({"back_to": behavior.steps.len(), "action": null}),
        Some(Cycle::BackTo { state, label }) => {
            object["cycle"] = json!({"back_to": state, "action": action(sources, label)})
        }
        None => {}
    }
    object
}
