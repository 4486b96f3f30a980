//! The outcome of `tla check`, for people.

use std::sync::Arc;
use std::time::Duration;

use specula_engine::{
    Behavior, CheckOptions, Coverage, Cycle, Error, Label, Model, Outcome, Progress, SiteKind, Stop, Value,
    Verdict, Violation, ViolationKind,
};
use specula_tla::Diagnostic;

use super::diagnostic::render as snippet;

#[derive(Clone, Copy)]
pub(super) struct Style {
    pub coverage: bool,
    pub full_states: bool,
}

pub(super) type Fields = Vec<(Arc<str>, Value)>;

/// What to show of each state. Where the `ALIAS` fails, that is the variables, and the error comes too.
pub(super) fn shown(model: &Model, behavior: &Behavior) -> (Vec<Fields>, Option<Error>) {
    let states: Vec<_> = behavior.states().collect();
    let mut failure = None;
    let fields = states.iter().enumerate().map(|(index, state)| {
        model.shown(state, states.get(index + 1).copied()).unwrap_or_else(|error| {
            failure.get_or_insert(error);
            model.variables().iter().cloned().zip(state.values().iter().cloned()).collect()
        })
    });
    (fields.collect(), failure)
}

pub(super) fn diagnostic(violation: &Violation) -> Diagnostic {
    let name = &violation.name;
    let message = match violation.kind {
        ViolationKind::Assumption if &**name == "ASSUME" => "an assumption is false".to_owned(),
        ViolationKind::Assumption => format!("the assumption `{name}` is false"),
        ViolationKind::Invariant => format!("the invariant `{name}` is violated"),
        ViolationKind::Deadlock => "deadlock: a state has no next step".to_owned(),
        ViolationKind::InitialProperty => format!("an initial state violates the property `{name}`"),
        ViolationKind::ActionProperty => format!("a step violates the property `{name}`"),
        ViolationKind::Temporal => format!("the temporal property `{name}` is violated"),
        ViolationKind::Postcondition => format!("the postcondition `{name}` is false"),
    };
    let diagnostic = Diagnostic::error(message, violation.span);
    if violation.kind == ViolationKind::Deadlock {
        return diagnostic
            .with_help("if the model is meant to stop there, put `CHECK_DEADLOCK FALSE` in the cfg");
    }
    diagnostic
}

/// Why the run ended early, if it did.
pub(super) fn reason(outcome: &Outcome) -> Option<&str> {
    Some(match outcome.stopped? {
        Stop::Cancelled => "the run was interrupted",
        Stop::Time => "the time limit was reached",
        Stop::Memory => {
            outcome.disk_failure.as_deref().unwrap_or("the memory limit was reached; `--memory` sets it")
        }
        Stop::Exit => "the model ended the run with TLCSet(\"exit\", TRUE)",
    })
}

/// With thousands separated.
fn number(count: u64) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

pub(super) fn progress(progress: &Progress) -> String {
    let (states, queued) = (number(progress.distinct_states), number(progress.queued));
    format!("{states} states, {queued} waiting, depth {}, {} s", progress.depth, progress.elapsed.as_secs())
}

pub(super) fn render(
    model: &Model,
    options: &CheckOptions,
    outcome: &Outcome,
    style: Style,
    elapsed: Duration,
) -> String {
    let sources = &model.spec().sources;
    let mut sections = Vec::new();
    for violation in &outcome.violations {
        sections.push(snippet(sources, &diagnostic(violation)));
        sections.extend(violation.behavior.as_ref().map(|behavior| steps(model, behavior, style)));
    }
    if let Some(failure) = &outcome.failure {
        sections.push(snippet(sources, &failure.error.to_diagnostic()));
        let doing =
            failure.action.as_ref().map_or_else(String::new, |action| format!(", while trying `{action}`"));
        let introduced = |behavior| {
            format!("It happened in the last state below{doing}.\n\n{}", steps(model, behavior, style))
        };
        sections.extend(failure.behavior.as_ref().map(introduced));
    }
    sections.extend((style.coverage && !outcome.coverage.is_empty()).then(|| coverage(model, outcome)));
    let mut closing = vec![summary(outcome, elapsed)];
    closing.extend(not_covered(model, options, outcome).iter().map(|gap| format!("not covered: {gap}")));
    sections.push(closing.join("\n"));
    sections.iter().map(|section| section.trim_end()).collect::<Vec<_>>().join("\n\n")
}

fn steps(model: &Model, behavior: &Behavior, style: Style) -> String {
    let sources = &model.spec().sources;
    let titled = |label: &Label| format!("{label}  at {}", sources.location(label.span));
    let titles = std::iter::once("initial state".to_owned())
        .chain(behavior.steps.iter().map(|step| titled(&step.label)));
    let (states, alias_error) = shown(model, behavior);
    let mut lines = Vec::new();
    for (index, (title, fields)) in titles.zip(&states).enumerate() {
        lines.push(format!("{:>4}. {title}", index + 1));
        let before = index.checked_sub(1).filter(|_| !style.full_states).map(|before| &states[before]);
        let changed = fields.iter().filter(|field| before.is_none_or(|before| !before.contains(field)));
        lines.extend(changed.map(|(name, value)| format!("        {name} = {value}")));
    }
    lines.extend(behavior.cycle.as_ref().map(|cycle| match cycle {
        Cycle::Stutter => "      and then nothing changes, forever".to_owned(),
        Cycle::BackTo { state, label } => {
            format!("      then back to state {}, and round forever, by {}", state + 1, titled(label))
        }
    }));
    lines.extend(
        alias_error
            .map(|error| format!("note: the ALIAS failed: {}", error.to_diagnostic().one_line(sources))),
    );
    lines.join("\n")
}

fn coverage(model: &Model, outcome: &Outcome) -> String {
    let mut sites: Vec<_> = outcome.coverage.iter().collect();
    sites.sort_by_key(|site| site.span);
    let row = |site: &Coverage| {
        let what = if site.kind == SiteKind::Action {
            site.name.to_string()
        } else {
            format!("  a disjunct in {}", site.name)
        };
        format!("{:>13}  {what}  at {}", number(site.steps), model.spec().sources.location(site.span))
    };
    std::iter::once(format!("{:>13}  action", "steps"))
        .chain(sites.into_iter().map(row))
        .collect::<Vec<_>>()
        .join("\n")
}

fn summary(outcome: &Outcome, elapsed: Duration) -> String {
    let verdict = match outcome.verdict() {
        Verdict::Ok => "ok".to_owned(),
        Verdict::Incomplete => "incomplete".to_owned(),
        Verdict::Error => "error".to_owned(),
        Verdict::Unsupported => "unsupported".to_owned(),
        _ => counted(outcome.violations.len() as u64, "violation"),
    };
    let (distinct, generated) =
        (counted(outcome.distinct_states, "distinct state"), number(outcome.generated_states));
    format!(
        "{verdict}: {distinct} of {generated} generated, depth {}, in {:.2} s",
        outcome.depth,
        elapsed.as_secs_f64()
    )
}

/// What the verdict does not speak for.
pub(super) fn not_covered(model: &Model, options: &CheckOptions, outcome: &Outcome) -> Vec<String> {
    const NOTABLE_CHANCE: f64 = 1e-9;
    const MERGED_STATES: &str =
        "SYMMETRY and VIEW merge states, which can hide or invent a violation of a temporal property";
    let config = model.config();
    let merges = config.symmetry.is_some() || config.view.is_some();
    let mut gaps: Vec<String> = Vec::new();
    let mut gap = |applies: bool, text: &str| gaps.extend(applies.then(|| text.to_owned()));
    if let Some(reason) = reason(outcome) {
        gap(true, &format!("the rest of the states, because {reason}"));
    }
    if outcome.failure.is_some() || (!outcome.violations.is_empty() && !options.keep_going) {
        gap(outcome.distinct_states > 0, "the states after the first problem");
        gap(merges && outcome.violations.iter().any(|it| it.kind == ViolationKind::Temporal), MERGED_STATES);
        return gaps;
    }
    if matches!(config.behavior, specula_tla::Behavior::None) {
        gap(true, "all behaviours: the cfg names no SPECIFICATION, so only assumptions were checked");
        return gaps;
    }
    // TLC does not count the distinct states of a simulation.
    let states =
        if options.simulation.is_some() { outcome.generated_states } else { outcome.distinct_states };
    gap(states == 0 && outcome.stopped.is_none(), "everything: no initial state was found");
    gap(
        config.invariants.is_empty() && config.properties.is_empty(),
        "the cfg names no INVARIANT or PROPERTY",
    );
    if let Some(simulation) = options.simulation {
        gap(
            true,
            &format!(
                "all but a sample of at most {} (seed {})",
                counted(simulation.behaviors, "behaviour"),
                model.seed()
            ),
        );
    }
    let depth =
        options.max_depth.or(options.simulation.map(|simulation| simulation.steps)).unwrap_or_default();
    gap(outcome.cut.depth, &format!("behaviours of more than {}", counted(depth as u64, "step")));
    gap(outcome.cut.states, &format!("states beyond the first {}", number(outcome.distinct_states)));
    gap(outcome.cut.constraint, "what lies beyond the cfg's constraints");
    gap(model.checks_liveness() && merges, MERGED_STATES);
    let idle = outcome.coverage.iter().filter(|site| site.kind == SiteKind::Action && site.steps == 0);
    let idle: Vec<_> = idle.map(|site| &*site.name).collect();
    gap(
        !idle.is_empty() && outcome.distinct_states > 0 && outcome.stopped.is_none(),
        &format!("actions that took no step: {}", idle.join(", ")),
    );
    let chance = outcome.collision_chance();
    gap(
        chance > NOTABLE_CHANCE,
        &format!("a state missed through a fingerprint collision, with a chance of about {chance:.0e}"),
    );
    gaps
}
