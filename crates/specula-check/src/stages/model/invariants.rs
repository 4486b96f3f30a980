//! What `model.toml` says of invariants, held against the models.

use heck::ToSnakeCase;
use specula_engine::Model;
use specula_source::index::Role;
use specula_tla::Entry;
use specula_trace::job::{NO_DEADLOCK, NO_PANIC};
use specula_trace::same_name;

use super::Case;
use super::places::ModelToml;
use crate::project::InvariantConfig;
use crate::report::{Fallible, Finding, InvariantKind, InvariantSummary, Problem, Report, Verdict};
use crate::stages::drivers::Driver;
use crate::stages::{Context, Loaded, Subject, replay};

/// The faults that a driver can declare by a method of its own.
const FAULTS: [&str; 6] = ["lose", "duplicate", "crash", "partition", "cancel", "stop"];

fn entries(model: &Model) -> impl Iterator<Item = &Entry> {
    model.invariants().iter().chain(&model.config().properties)
}

fn has_action(model: &Model, name: &str) -> bool {
    model.actions().iter().any(|action| same_name(&action.name, name))
}

fn described<'s>(subject: &'s Subject, property: &str) -> Option<&'s InvariantConfig> {
    subject.config.invariants.iter().find(|(name, _)| same_name(name, property)).map(|(_, config)| config)
}

fn is_temporal(model: &Model, entry: &Entry) -> bool {
    model.config().properties.iter().any(|property| property.def == entry.def)
        && model.checking(entry.clone()).is_ok_and(|alone| alone.checks_liveness())
}

/// Each described invariant must exist, be of the kind that it claims, and meet the faults that it claims to bear.
pub(super) fn validate(
    context: &Context<'_>,
    subject: &Subject,
    models: &[&Loaded],
    drivers: &[&Driver],
    report: &mut Report,
) -> Fallible<()> {
    let (toml, mut errors) = (ModelToml::of(subject, context.locator), Vec::new());
    let models = || models.iter().map(|loaded| &loaded.model);
    let marked =
        || subject.functions(&context.index).filter(|function| matches!(function.role, Role::Invariant(_)));
    let mut known: Vec<_> = marked().map(|function| function.name.clone()).collect();
    let oracles = drivers.iter().flat_map(|driver| &driver.answer.oracles).map(String::as_str);
    for name in
        oracles.chain(models().flat_map(entries).map(|entry| &*entry.name)).chain([NO_PANIC, NO_DEADLOCK])
    {
        known.extend((!known.iter().any(|known| same_name(known, name))).then(|| name.to_owned()));
    }
    for (name, config) in &subject.config.invariants {
        let place = toml.key("invariants").key(name);
        if !known.iter().any(|known| same_name(known, name)) {
            errors.push(place.unknown(&subject.name, "invariant", name, &known));
            continue;
        }
        let entry = models()
            .find_map(|model| Some((model, entries(model).find(|entry| same_name(&entry.name, name))?)));
        let is_always = marked().any(|function| {
            same_name(&function.name, name)
                && matches!(function.role, Role::Invariant(options) if !options.at_quiescence)
        });
        match (config.kind, entry.is_some_and(|(model, entry)| is_temporal(model, entry))) {
            (Some(InvariantKind::Safety), true) => errors.push(
                place
                    .key("kind")
                    .error(format!("`{name}` is about what happens in the end, which is liveness")),
            ),
            (Some(InvariantKind::Liveness), false) if is_always => errors.push(
                (place.key("kind").error(format!("`{name}` is checked after every step, which is safety")))
                    .help("what must hold once nobody can move is `#[specula::invariant(at = quiescence)]`"),
            ),
            _ => {}
        }
        for (at, fault) in config.faults.iter().flatten().enumerate() {
            let place = place.key("faults").index(at);
            let checks_it =
                |model: &&Model| entry.is_none() || entries(model).any(|entry| same_name(&entry.name, name));
            if models().filter(checks_it).any(|model| has_action(model, fault)) {
                continue;
            }
            let actions = models().flat_map(Model::actions).map(|action| action.name.to_snake_case());
            let mut faults: Vec<_> = actions.chain(FAULTS.map(str::to_owned)).collect();
            faults.sort();
            faults.dedup();
            if !faults.iter().any(|known| same_name(known, fault)) {
                errors.push(place.unknown(&subject.name, "fault or action", fault, &faults));
                continue;
            }
            let message = format!("`{name}` must hold under `{fault}`, and is never checked under it");
            let help = "declare the fault in the driver; a written model also needs an action of that name";
            report.problems.push(
                Problem::new(Verdict::Weak, "fault-not-modelled", message).at(place.location()).help(help),
            );
        }
    }
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

pub(super) fn summaries(case: &Case<'_, '_>) -> Vec<InvariantSummary> {
    let (context, model) = (case.context, &case.loaded.model);
    let summary = |entry: &Entry| {
        let config = described(case.subject, &entry.name).cloned().unwrap_or_default();
        let twin = (case.subject.functions(&context.index)).find(|function| {
            matches!(function.role, Role::Invariant(_)) && same_name(&function.name, &entry.name)
        });
        let at_quiescence =
            twin.is_some_and(|twin| matches!(twin.role, Role::Invariant(options) if options.at_quiescence));
        let kind = if at_quiescence || is_temporal(model, entry) {
            InvariantKind::Liveness
        } else {
            InvariantKind::Safety
        };
        let modelled =
            || FAULTS.into_iter().filter(|fault| has_action(model, fault)).map(str::to_owned).collect();
        let in_tla = || case.loaded.derived.is_none().then(|| case.tla(model.spec()[entry.def].span));
        InvariantSummary {
            name: replay::twin_of(case, &entry.name).unwrap_or_else(|| entry.name.to_string()),
            location: twin.map(|twin| context.locator.source(&twin.location)).or_else(in_tla),
            statement: config.statement,
            level: config.level,
            kind: config.kind.unwrap_or(kind),
            faults: config.faults.unwrap_or_else(modelled),
            evidence: config.evidence,
        }
    };
    entries(model).map(summary).collect()
}

/// A fault model excuses nothing, but whoever reads the finding should know.
pub(super) fn note_other_faults(subject: &Subject, finding: &mut Finding) {
    let Some(borne) = described(subject, &finding.property).and_then(|config| config.faults.as_ref()) else {
        return;
    };
    let is_among = |fault: &str, name: &String| same_name(fault, name);
    for fault in FAULTS {
        if finding.steps.iter().any(|step| is_among(fault, &step.action))
            && !borne.iter().any(|name| is_among(fault, name))
        {
            finding.notes.push(format!(
                "it takes the fault `{fault}`, which model.toml does not list for this invariant"
            ));
        }
    }
}
