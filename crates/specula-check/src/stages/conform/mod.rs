//! Code to model: every trace must be a behaviour of the model.

mod coverage;
mod hidden;
mod paths;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering;

pub(super) use coverage::{coverage, list_untaken_paths};
use specula_engine::matching::{Matched, Rejection, Remark, Validation};
use specula_engine::strength::is_type_invariant;
use specula_engine::{At, Value};
use specula_source::index::Role;
use specula_tla::tree::DefId;
use specula_trace::{Kind, Origin, Trace, same_name};

use super::{Case, rejections, steps};
use crate::report::{Problem, Report, Verdict};
use crate::traces::{describe, remark_text};

/// Tests that share a remark are named up to this many.
const MAX_NAMED: usize = 3;

pub(super) struct Conformance {
    /// Those of which the model explains at least one step.
    pub(super) traces: usize,
    /// The actions that explain some event.
    pub(super) actions: BTreeSet<DefId>,
    pub(super) broken: Vec<Broken>,
    seen: coverage::Seen,
}

/// An invariant of the model that is false in a state of a test, on the behaviour that explains the whole test.
/// Rust's invariants do not run there, since they would take locks.
pub(super) struct Broken {
    pub(super) invariant: DefId,
    /// Up to that state.
    pub(super) trace: Trace,
}

fn add_broken(case: &Case<'_, '_>, trace: &Trace, validation: &Validation, broken: &mut Vec<Broken>) {
    let model = &case.loaded.model;
    for entry in model.invariants() {
        let is_false = |matched: &&Matched| {
            model.evaluate(entry.def, &[], At::State(&matched.state)).is_ok_and(|value| value == Value::FALSE)
        };
        // A test may use larger values than a type invariant lists, and its own threads are not the model's actors.
        let is_judged = !broken.iter().any(|known| known.invariant == entry.def)
            && !is_type_invariant(model.spec(), entry.def)
            && is_always(case, &entry.name);
        let steps = validation.path.iter().filter(|matched| is_judged && matched.event.is_some());
        if let Some(last) = steps.into_iter().find(is_false).and_then(|matched| matched.event) {
            broken.push(Broken {
                invariant: entry.def,
                trace: Trace { events: trace.events[..=last].to_vec(), ..trace.clone() },
            });
        }
    }
}

fn is_always(case: &Case<'_, '_>, invariant: &str) -> bool {
    let mut twins =
        case.subject.functions(&case.context.index).filter(|function| same_name(&function.name, invariant));
    twins.any(|twin| matches!(twin.role, Role::Invariant(options) if !options.at_quiescence))
}

fn paths_taken(case: &Case<'_, '_>, trace: &Trace, validation: &Validation) -> Vec<(DefId, usize)> {
    let of_step = |pair: &[Matched]| {
        let (event, label) = (&trace.events[pair[1].event?], pair[1].label.as_ref()?);
        let (action, paths) =
            (label.def?, case.matcher.paths_taken(event, &pair[0].state, label, &pair[1].state).ok()?);
        Some(paths.into_iter().map(move |at| (action, at)))
    };
    validation.path.windows(2).filter_map(of_step).flatten().collect()
}

pub(super) fn validate(case: &mut Case<'_, '_>, traces: &[&Trace], report: &mut Report) -> Conformance {
    let mut conformance =
        Conformance { traces: 0, actions: BTreeSet::new(), broken: Vec::new(), seen: Default::default() };
    case.subject.expect_paths(&case.context.index, case.loaded, &mut case.matcher);
    // One fault rejects many traces: by action, the first test or else the shortest, and how many.
    let mut rejected: BTreeMap<String, (&Trace, Rejection, usize)> = BTreeMap::new();
    let mut remarks: BTreeMap<String, Vec<String>> = BTreeMap::new();
    let (mut error, mut gave_up) = (None, None);
    for &trace in traces.iter().take_while(|_| !case.context.options.cancel.load(Ordering::Relaxed)) {
        let validation = case.matcher.validate(trace);
        let events = validation
            .path
            .iter()
            .filter_map(|matched| Some((&trace.events[matched.event?], matched.label.is_some())));
        let explained: Vec<_> = events
            .filter(|(_, moved)| *moved)
            .filter_map(|(event, _)| case.matcher.action(&event.site.action))
            .collect();
        conformance.traces += usize::from(!explained.is_empty() && validation.rejection.is_none());
        explained.iter().for_each(|action| *conformance.seen.validated.entry(*action).or_default() += 1);
        conformance.actions.extend(explained);
        conformance.seen.add(trace);
        conformance.seen.paths.extend(paths_taken(case, trace, &validation));
        // A test that builds a state by hand may mean it to be wrong.
        let is_reached = validation.remarks.iter().all(|remark| matches!(remark, Remark::BeyondNext { .. }));
        if trace.origin == Origin::Test && validation.rejection.is_none() && is_reached {
            add_broken(case, trace, &validation, &mut conformance.broken);
        }
        let lost = trace
            .lost
            .filter(|lost| *lost > 0)
            .map_or(String::new(), |lost| format!("; at least {lost} events are lost or follow a lost one"));
        let cut =
            trace.cut.iter().map(|cause| format!("cut off, and validated up to the cut: {cause}{lost}"));
        for text in validation
            .remarks
            .iter()
            .filter_map(|remark| remark_text(remark, trace))
            .chain(cut)
            .collect::<BTreeSet<_>>()
        {
            remarks.entry(text).or_default().push(describe(trace));
        }
        gave_up = gave_up.or(validation.remarks.iter().find_map(|remark| {
            if let Remark::GaveUp { event } = remark { Some((trace, *event)) } else { None }
        }));
        conformance
            .seen
            .failed
            .extend(validation.error.iter().map(|(at, _)| trace.events[*at].site.action.clone()));
        error = error.or(validation.error.map(|(event, error)| (trace, event, error)));
        let Some(rejection) = validation.rejection else { continue };
        if trace.origin == Origin::Test && hidden::may_excuse(case, trace, &rejection) {
            let text = "followed only in part: unmarked code may have set state that traces do not show";
            remarks.entry(text.to_owned()).or_default().push(describe(trace));
            continue;
        }
        let event = rejection.event.map(|event| &trace.events[event]);
        // A marked step that the model lacks is reported as that.
        if event.is_some_and(|event| {
            matches!(event.site.kind, Kind::Action | Kind::Step)
                && case.matcher.action(&event.site.action).is_none()
        }) && report.problems.iter().any(|problem| problem.code == "action-not-in-model")
        {
            continue;
        }
        let rank = |trace: &Trace, rejection: &Rejection| (trace.origin, rejection.event);
        let known = rejected
            .entry(event.map(|event| event.site.action.clone()).unwrap_or_default())
            .or_insert((trace, rejection.clone(), 0));
        known.2 += 1;
        if rank(trace, &rejection) < rank(known.0, &known.1) {
            (known.0, known.1) = (trace, rejection);
        }
    }

    conformance.seen.rejected.extend(rejected.keys().cloned());
    // The runs of a sweep are too many to store, unless one is wanted for debugging.
    let swept = rejected
        .values()
        .map(|(trace, ..)| *trace)
        .filter(|trace| trace.origin == Origin::Driver && trace.name.contains(" sweep #"));
    report
        .problems
        .extend(swept.filter_map(|trace| crate::traces::store(case.context.package, "driver", trace).err()));
    report.problems.extend(
        rejected
            .into_values()
            .map(|(trace, rejection, count)| rejections::problem(case, trace, &rejection, count)),
    );
    if let Some((trace, event, error)) = error {
        let problem = case.loaded.problem(case.context.locator, &error).note(format!(
            "while validating event {} of {}",
            event + 1,
            describe(trace)
        ));
        report.problems.push(Problem { steps: steps::leading_to(case.context, trace, event), ..problem });
    }
    if let Some((trace, event)) = gave_up {
        let message = format!(
            "too many orders or hidden steps could explain {} up to event {}",
            describe(trace),
            event + 1
        );
        report.problems.push(
            Problem::new(Verdict::Incomplete, "validation-gave-up", message)
                .help("bound the hidden actions with a CONSTRAINT, or record more state"),
        );
    }
    for (text, traces) in remarks {
        let more = traces
            .len()
            .checked_sub(MAX_NAMED)
            .filter(|more| *more > 0)
            .map_or(String::new(), |more| format!(" and {more} more"));
        report.uncovered(format!("{}{more}: {text}", traces[..traces.len().min(MAX_NAMED)].join(", ")));
    }
    conformance
}
