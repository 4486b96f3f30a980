//! A trace beside its model, step by step: what each conjunct said, and where a variable went astray.

use std::collections::{BTreeMap, BTreeSet};

use specula_tla::Span;
use specula_tla::tree::{DefId, Expr, ExprKind};
use specula_trace::{Event, Fields, Kind, Origin, Site, Trace};

use crate::matching::{Matcher, Reason, Validation, from_recorded, to_recorded};
use crate::{Behavior, Branch, BranchEnd, Cycle, Label, Model, Result, State, Step};

/// A model's behaviour in the form of a trace, in which every step shows the whole state.
/// A lasso gets its closing step, and says in its name how it goes on.
pub fn trace_of(model: &Model, behavior: &Behavior, name: &str) -> Trace {
    let (closing, name) = match &behavior.cycle {
        None => (None, name.to_owned()),
        Some(Cycle::Stutter) => (None, format!("{name}, which then stays in its last state")),
        Some(Cycle::BackTo { state, label }) => {
            let closing = behavior
                .states()
                .nth(*state)
                .map(|state| Step { label: label.clone(), state: state.clone() });
            (closing, format!("{name}, which repeats from step {}", state + 1))
        }
    };
    let spec = model.spec();
    let fields = |state: &State| -> Fields {
        model
            .variables()
            .iter()
            .zip(state.values())
            .map(|(name, value)| (name.to_string(), to_recorded(value)))
            .collect()
    };
    let event = |(tick, Step { label, state }): (u64, &Step)| {
        let file = spec.sources.file(label.span.file).path();
        let file = std::path::absolute(file).unwrap_or(file.to_owned()).to_string_lossy().into_owned();
        let site = Site {
            action: label.name.to_string(),
            kind: Kind::Step,
            function: String::new(),
            file,
            line: spec.sources.start(label.span).line,
        };
        let parameters = label
            .def
            .into_iter()
            .flat_map(|def| &spec[def].params)
            .map(|parameter| spec[*parameter].name.to_string());
        Event {
            order: [tick; 2],
            args: parameters.zip(label.args.iter().map(to_recorded)).collect(),
            after: fields(state),
            ..Event::new(site)
        }
    };
    Trace {
        start: fields(&behavior.initial),
        events: (0..).zip(behavior.steps.iter().chain(&closing)).map(event).collect(),
        ..Trace::new(name, Origin::Model)
    }
}

/// One step of the closest behaviour.
pub struct Frame {
    /// Its position in the trace; `None` for a hidden step.
    pub event: Option<usize>,
    pub label: Option<Label>,
    pub from: State,
    /// `None` for the event that was rejected.
    pub to: Option<State>,
}

/// How often a conjunct was true, and how often it ended its branch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hits {
    pub held: u64,
    pub failed: u64,
}

/// The history of a variable on which a rejection depends. The numbers are positions among the frames.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Drift {
    pub variable: usize,
    /// The last step after which the code showed it, with the model's value.
    pub confirmed: Option<usize>,
    /// The steps since in which the model changed it unseen. The first is where it can first have drifted.
    pub changed: Vec<usize>,
}

pub struct Session<'a> {
    model: &'a Model,
    trace: &'a Trace,
    matcher: Matcher<'a>,
    pub validation: Validation,
    pub frames: Vec<Frame>,
}

impl<'a> Session<'a> {
    pub fn new(model: &'a Model, hidden: Vec<DefId>, trace: &'a Trace) -> Result<Self> {
        let mut matcher = Matcher::new(model, hidden)?;
        let validation = matcher.validate(trace);
        let steps =
            validation.path.windows(2).filter(|pair| pair[1].event.is_some() || pair[1].label.is_some());
        let frame = |pair: &[crate::matching::Matched]| Frame {
            event: pair[1].event,
            label: pair[1].label.clone(),
            from: pair[0].state.clone(),
            to: Some(pair[1].state.clone()),
        };
        let mut frames: Vec<_> = steps.map(frame).collect();
        let stuck =
            validation.rejection.as_ref().and_then(|rejection| rejection.event).zip(validation.path.last());
        frames.extend(stuck.map(|(event, last)| Frame {
            event: Some(event),
            label: None,
            from: last.state.clone(),
            to: None,
        }));
        Ok(Session { model, trace, matcher, validation, frames })
    }

    pub fn fields(&self, state: &State) -> Fields {
        self.matcher.fields(state)
    }

    /// The model's state after so many events, and the one after the next, as far as the model explains the trace.
    pub fn states_after(&self, events: usize) -> Option<(&State, Option<&State>)> {
        let following = self.frames.iter().find(|frame| frame.event == Some(events));
        let state = match events.checked_sub(1) {
            None => self.validation.path.first().map(|first| &first.state),
            Some(last) => self.frames.iter().find(|frame| frame.event == Some(last))?.to.as_ref(),
        };
        Some((state?, following.and_then(|frame| frame.to.as_ref())))
    }

    /// Every way through the frame's action, with the frame's arguments.
    pub fn branches(&self, frame: &Frame) -> Result<Vec<Branch>> {
        if let Some((def, label)) = frame.label.as_ref().and_then(|label| Some((label.def?, label))) {
            return self.model.explain(Some((def, &label.args)), &frame.from);
        }
        let event = frame.event.map(|event| &self.trace.events[event]);
        let Some((event, action)) =
            event.and_then(|event| Some((event, self.matcher.action(&event.site.action)?)))
        else {
            return Ok(Vec::new());
        };
        let args: Option<Vec<_>> =
            self.matcher.parameters(action).map(|name| from_recorded(&event.parameter(name)?)).collect();
        let mut branches = self.model.explain(args.as_deref().map(|args| (action, args)), &frame.from)?;
        branches.retain(|branch| {
            args.is_some() || branch.label.as_ref().is_some_and(|label| label.def == Some(action))
        });
        Ok(branches)
    }

    /// By conjunct, in the order of the source.
    pub fn hits(branches: &[Branch]) -> Vec<(Span, Hits)> {
        let mut hits: BTreeMap<_, (Span, Hits)> = BTreeMap::new();
        let mut count = |span: Span, held| {
            let (_, hits) = hits.entry((span.file, span.start, span.end)).or_insert((span, Hits::default()));
            *if held { &mut hits.held } else { &mut hits.failed } += 1;
        };
        for branch in branches {
            branch.passed.iter().for_each(|span| count(*span, true));
            if let BranchEnd::Blocked(blocked) = &branch.end {
                count(blocked.span, false);
            }
        }
        hits.into_values().collect()
    }

    /// Walks back from the rejection, for the variable that differs and for those that its conjunct reads.
    pub fn drifts(&self) -> Vec<Drift> {
        let (variable, span) =
            match self.validation.rejection.as_ref().and_then(|rejection| rejection.reasons.first()) {
                Some(Reason::After { variable, span, .. }) => (Some(variable), *span),
                Some(Reason::Before { variable, .. }) => (Some(variable), None),
                Some(Reason::Disabled { span, .. }) => (None, Some(*span)),
                Some(
                    Reason::Result { span, .. } | Reason::Twin { span, .. } | Reason::NotOffered { span },
                ) => (None, Some(*span)),
                _ => (None, None),
            };
        let mut variables: BTreeSet<usize> =
            variable.and_then(|name| self.model.variable(name)).into_iter().collect();
        let spec = self.model.spec();
        for (def, body) in spec.defs.iter().filter_map(|def| Some((def, def.expr()?))) {
            let found =
                if Some(def.span) == span { Some(body) } else { span.and_then(|span| find(body, span)) };
            found
                .into_iter()
                .for_each(|conjunct| self.add_reads(conjunct, &mut BTreeSet::new(), &mut variables));
        }
        variables.into_iter().map(|variable| self.drift(variable)).collect()
    }

    fn add_reads(&self, expr: &Expr, entered: &mut BTreeSet<DefId>, variables: &mut BTreeSet<usize>) {
        match &expr.kind {
            ExprKind::Var(variable) => _ = variables.insert(variable.index()),
            ExprKind::Call(def, _) if entered.insert(*def) => {
                self.model.spec()[*def]
                    .expr()
                    .into_iter()
                    .for_each(|body| crate::with_stack(|| self.add_reads(body, entered, variables)));
            }
            _ => {}
        }
        expr.for_each_child(|child| crate::with_stack(|| self.add_reads(child, entered, variables)));
    }

    fn drift(&self, variable: usize) -> Drift {
        let shows =
            |state: &Fields| state.iter().any(|(name, _)| self.matcher.variable(name) == Some(variable));
        let event = |at: usize| {
            self.frames
                .get(at)
                .filter(|frame| frame.to.is_some())?
                .event
                .map(|event| &self.trace.events[event])
        };
        let was_seen = |at: &usize| {
            event(*at).is_some_and(|event| shows(&event.after))
                || event(at + 1).is_some_and(|next| shows(&next.before))
        };
        let confirmed = (0..self.frames.len()).rev().find(was_seen);
        let changes = |at: &usize| {
            self.frames[*at].to.as_ref().is_some_and(|to| to[variable] != self.frames[*at].from[variable])
        };
        Drift {
            variable,
            confirmed,
            changed: (confirmed.map_or(0, |at| at + 1)..self.frames.len()).filter(changes).collect(),
        }
    }
}

fn find(expr: &Expr, span: Span) -> Option<&Expr> {
    let mut found = (expr.span == span).then_some(expr);
    expr.for_each_child(|child| found = found.or_else(|| crate::with_stack(|| find(child, span))));
    found
}
