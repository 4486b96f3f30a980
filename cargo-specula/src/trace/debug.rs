//! The debugger. It takes all its breakpoints at once and prints every stop, which suits a person and a program alike.

use std::fmt::Write;

use serde_json::{Value as Json, json};
use specula_check::report::{Fallible, Location, Problem, Verdict};
use specula_check::traces;
use specula_engine::debug::{Drift, Frame, Session};
use specula_engine::{At, Branch, BranchEnd, Model};
use specula_tla::Span;
use specula_tla::tree::{DefId, Level};
use specula_trace::same_name;

use super::inspect::{state_json, state_text};
use super::{Answer, Source};
use crate::render;
use crate::terminal::printable;

#[derive(clap::Args)]
#[group(id = "debugger")]
pub(crate) struct Args {
    /// Stop before each step of this action; may be repeated.
    #[arg(long, value_name = "NAME")]
    break_action: Vec<String>,
    /// Stop before each step that starts on this Rust line, or evaluates this TLA+ line; may be repeated.
    #[arg(long, value_name = "FILE:LINE", value_parser = file_and_line)]
    break_line: Vec<(String, usize)>,
    /// Stop only where this TLA+ expression is true. Primed variables mean the state after the step.
    #[arg(long, value_name = "EXPRESSION", allow_hyphen_values = true)]
    break_if: Option<String>,
    /// At each stop, show this expression in place of all variables; may be repeated.
    #[arg(long, value_name = "EXPRESSION", allow_hyphen_values = true)]
    print: Vec<String>,
    /// Count, for each conjunct, how often it held and how often it ended its branch.
    #[arg(long)]
    hits: bool,
}

fn file_and_line(text: &str) -> Result<(String, usize), String> {
    let parsed = text.rsplit_once(':').and_then(|(file, line)| Some((file.to_owned(), line.parse().ok()?)));
    parsed.ok_or_else(|| "expected a place such as src/lib.rs:20 or Counter.tla:14".to_owned())
}

pub(super) fn validate(source: &Source<'_>) -> Fallible<Answer> {
    let loaded = source.model()?;
    let session = Session::new(&loaded.model, loaded.hidden.clone(), &source.trace)
        .map_err(|error| source.failure(&loaded.model, &error))?;
    Ok(conclusion(source, &loaded.model, &session))
}

fn conclusion(source: &Source<'_>, model: &Model, session: &Session<'_>) -> Answer {
    let (trace, locator) = (&source.trace, source.place.locator());
    let explained = session.frames.iter().filter(|frame| frame.event.is_some() && frame.to.is_some()).count();
    let is_vacuous = session.frames.iter().all(|frame| frame.label.is_none());
    let vacuous = || {
        is_vacuous.then(|| {
            Problem::new(Verdict::Weak, "nothing-compared", "no event of the trace is a step of the model")
        })
    };
    let problem = traces::objection(model, trace, &session.validation, locator).or_else(vacuous);
    let remarks: Vec<_> =
        session.validation.remarks.iter().filter_map(|remark| traces::remark_text(remark, trace)).collect();
    let mut text =
        problem.iter().map(|problem| render::problem(locator.root(), problem) + "\n").collect::<String>();
    _ = writeln!(
        text,
        "`{}` explains {explained} of the {} events of {}",
        model.spec().name,
        trace.events.len(),
        printable(&traces::describe(trace))
    );
    remarks.iter().for_each(|remark| _ = writeln!(text, "not covered: {}", printable(remark)));
    let verdict = problem.as_ref().map_or(Verdict::Passed, |problem| problem.verdict);
    Answer {
        text,
        verdict,
        json: json!({"verdict": verdict, "explained": explained, "problems": Vec::from_iter(problem), "not_covered": remarks}),
    }
}

struct Debugger<'a> {
    source: &'a Source<'a>,
    args: &'a Args,
    model: &'a Model,
    session: Session<'a>,
    /// Evaluates the expressions to print and, last, the condition.
    asked: Model,
    expressions: Vec<DefId>,
}

pub(super) fn debug(source: &Source<'_>, args: &Args) -> Fallible<Answer> {
    let loaded = source.model()?;
    let model = &loaded.model;
    let (asked, expressions) = source
        .with_expressions(model, &args.print.iter().chain(&args.break_if).cloned().collect::<Vec<_>>())?;
    let session = Session::new(model, loaded.hidden.clone(), &source.trace)
        .map_err(|error| source.failure(model, &error))?;
    let debugger = Debugger { source, args, model, session, asked, expressions };

    let known = model
        .actions()
        .iter()
        .map(|action| &*action.name)
        .chain(source.trace.events.iter().map(|event| event.site.action.as_str()));
    if let Some(unknown) =
        args.break_action.iter().find(|wanted| !known.clone().any(|name| same_name(name, wanted)))
    {
        return Err(Problem::error(
            "no-action",
            format!("neither the model nor the trace has an action `{unknown}`"),
        )
        .into());
    }
    let (mut text, mut stops, mut all_branches) = (String::new(), Vec::new(), Vec::new());
    for (at, frame) in debugger.session.frames.iter().enumerate() {
        let branches = debugger.session.branches(frame).map_err(|error| source.failure(model, &error))?;
        if frame.to.is_none() || debugger.breaks(frame, &branches)? {
            let (shown, json) = debugger.stop(frame, &format!("before {}", debugger.name(at)), &branches)?;
            text += &shown;
            stops.push(json);
        }
        all_branches.extend(branches.into_iter().filter(|_| args.hits));
    }
    // A counterexample's last state is the one that matters most, and no step starts there.
    let end = debugger.session.frames.last().and_then(|last| last.to.clone());
    if let Some(end) = end.map(|from| Frame { event: None, label: None, from, to: None })
        && debugger.breaks(&end, &[])?
    {
        let (shown, json) = debugger.stop(&end, "at the end", &[])?;
        text += &shown;
        stops.push(json);
    }
    let mut hits = Vec::new();
    text += if args.hits { "   held  failed  conjunct\n" } else { "" };
    for (span, count) in Session::hits(&all_branches) {
        _ = writeln!(
            text,
            "{:>7} {:>7}  {}  {}",
            count.held,
            count.failed,
            debugger.locate(span),
            debugger.quote(span)
        );
        hits.push(json!({"location": debugger.locate(span), "text": debugger.quote(span), "held": count.held, "failed": count.failed}));
    }
    let mut answer = conclusion(source, model, &debugger.session);
    let (walked, drifts): (String, Vec<_>) =
        debugger.session.drifts().iter().map(|drift| debugger.drift(drift)).unzip();
    answer.text = format!("{text}{}{}{walked}", if args.hits { "\n" } else { "" }, answer.text);
    (answer.json["stops"], answer.json["hits"], answer.json["drift"]) =
        (stops.into(), hits.into(), drifts.into());
    Ok(answer)
}

impl Debugger<'_> {
    fn locate(&self, span: Span) -> Location {
        self.source.place.locator().tla(&self.model.spec().sources, span)
    }

    fn quote(&self, span: Span) -> String {
        printable(&self.model.spec().sources.text(span).split_whitespace().collect::<Vec<_>>().join(" "))
    }

    fn event(&self, frame: &Frame) -> Option<&specula_trace::Event> {
        frame.event.map(|event| &self.source.trace.events[event])
    }

    fn name(&self, at: usize) -> String {
        let frame = &self.session.frames[at];
        match frame.event.zip(self.event(frame)) {
            Some((number, event)) => printable(&format!("step {}, {event}", number + 1)),
            None => format!(
                "the hidden step {}",
                frame.label.as_ref().map(|label| printable(&label.to_string())).unwrap_or_default()
            ),
        }
    }

    /// `None` where it needs the state after a step that the model rejects.
    fn evaluate(&self, expression: DefId, frame: &Frame) -> Fallible<Option<specula_engine::Value>> {
        let at = match &frame.to {
            Some(to) => At::Step(&frame.from, to),
            None if self.asked.spec()[expression].level >= Level::Action => return Ok(None),
            None => At::State(&frame.from),
        };
        Ok(Some(
            self.asked
                .evaluate(expression, &[], at)
                .map_err(|error| self.source.failure(&self.asked, &error))?,
        ))
    }

    fn breaks(&self, frame: &Frame, branches: &[Branch]) -> Fallible<bool> {
        let Args { break_action, break_line, break_if, .. } = self.args;
        let event = self.event(frame);
        let name = event
            .map(|event| event.site.action.as_str())
            .or(frame.label.as_ref().map(|label| &*label.name))
            .unwrap_or_default();
        let in_rust = event.map(|event| self.source.place.locator().line(&event.site.file, event.site.line));
        let places: Vec<_> =
            Session::hits(branches).into_iter().map(|(span, _)| self.locate(span)).chain(in_rust).collect();
        let covers = |place: &Location, (file, line): &(String, usize)| {
            std::path::Path::new(&place.file).ends_with(file)
                && (place.line..=place.range.map_or(place.line, |range| range.end_line)).contains(line)
        };
        let is_hit = break_action.iter().any(|wanted| same_name(wanted, name))
            || break_line.iter().any(|wanted| places.iter().any(|place| covers(place, wanted)));
        let Some(condition) = self.expressions.last().filter(|_| break_if.is_some()) else {
            return Ok(is_hit);
        };
        if !is_hit && break_action.len() + break_line.len() > 0 {
            return Ok(false);
        }
        let holds = self.evaluate(*condition, frame)?.map(|value| value.as_bool()).transpose();
        Ok(holds
            .map_err(|error| self.source.failure(&self.asked, &error).note("in the condition of --break-if"))?
            .unwrap_or(false))
    }

    fn stop(&self, frame: &Frame, heading: &str, branches: &[Branch]) -> Fallible<(String, Json)> {
        let is_rejected = frame.to.is_none() && frame.event.is_some();
        let mut text = format!("{heading}{}\n", if is_rejected { ", which is rejected" } else { "" });
        let mut printed = serde_json::Map::new();
        for (expression, def) in self.args.print.iter().zip(&self.expressions) {
            let value =
                self.evaluate(*def, frame)?.map_or("(no next state)".to_owned(), |value| value.to_string());
            _ = writeln!(text, "        {}", printable(&format!("{expression} = {value}")));
            printed.insert(expression.clone(), value.into());
        }
        let state = self.session.fields(&frame.from);
        text += &if printed.is_empty() { state_text(&state) } else { String::new() };
        let mut blocked = Vec::new();
        for end in branches
            .iter()
            .filter_map(|branch| if let BranchEnd::Blocked(end) = &branch.end { Some(end) } else { None })
        {
            let bound: Vec<_> = end.bound.iter().map(|(name, value)| format!("{name} = {value}")).collect();
            let with = if bound.is_empty() {
                String::new()
            } else {
                printable(&format!(", with {}", bound.join(", ")))
            };
            _ = writeln!(text, "    false: {}  at {}{with}", self.quote(end.span), self.locate(end.span));
            blocked.push(
                json!({"location": self.locate(end.span), "text": self.quote(end.span), "bound": bound}),
            );
        }
        let step = frame.event.map(|event| event + 1);
        Ok((
            text + "\n",
            json!({"step": step, "rejected": is_rejected, "state": state_json(&state), "printed": printed, "false": blocked}),
        ))
    }

    fn drift(&self, drift: &Drift) -> (String, Json) {
        let (variable, frames) = (&self.model.variables()[drift.variable], &self.session.frames);
        let seen = drift.confirmed.map_or("no earlier step showed it".to_owned(), |at| {
            format!("code and model last agreed on it after {}", self.name(at))
        });
        let change = |at: &usize| {
            frames[*at]
                .to
                .as_ref()
                .map(|to| format!("{} -> {}", frames[*at].from[drift.variable], to[drift.variable]))
        };
        let since = match drift.changed.first().and_then(|first| Some((first, change(first)?))) {
            Some((first, change)) => format!(
                "it can first have drifted in {}, where the model made it {}",
                self.name(*first),
                printable(&change)
            ),
            None => "the model has not changed it since".to_owned(),
        };
        let number = |at: &usize| frames[*at].event.map(|event| event + 1);
        let changed: Vec<_> = drift.changed.iter().map(number).collect();
        (
            format!("`{variable}`: {seen}; {since}\n"),
            json!({"variable": &**variable, "agreed_after": drift.confirmed.as_ref().and_then(number), "changed_unseen_in": changed}),
        )
    }
}
