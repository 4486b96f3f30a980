//! Invariants and guards that say nothing.

use specula_engine::strength::{self, Basis, Breakable, Formula};
use specula_engine::{Outcome, SiteKind};
use specula_tla::tree::{DefId, Level};
use specula_trace::job::{NO_DEADLOCK, NO_PANIC};
use specula_trace::same_name;

use super::Case;
use crate::report::{Fallible, Origin, Problem, Report, Verdict};

/// An invariant that no state breaks, reachable or not, would pass whatever the code did.
pub(super) fn require_breakable(case: &Case<'_, '_>, report: &mut Report) -> Fallible<()> {
    let (context, model) = (case.context, &case.loaded.model);
    let spec = model.spec();
    let is_built_in = |name: &str| {
        case.loaded.origin != Origin::Written
            && [NO_PANIC, NO_DEADLOCK].iter().any(|ours| same_name(ours, name))
    };
    let is_about_types =
        |def: DefId| spec[def].level > Level::Constant && strength::is_type_invariant(spec, def);
    for entry in
        model.invariants().iter().filter(|entry| !is_built_in(&entry.name) && !is_about_types(entry.def))
    {
        (context.options.progress)(&format!("looking for a state that breaks {}", entry.name));
        let found = strength::breakable(Formula { model, def: entry.def }, context.settings.z3.as_deref());
        let twin =
            case.subject.functions(&context.index).find(|function| same_name(&function.name, &entry.name));
        let basis = match found.map_err(|error| case.loaded.problem(context.locator, &error))? {
            Breakable::By(_) => continue,
            Breakable::Never(Basis::Sampled(states)) => {
                report.uncovered(format!(
                    "invariant `{}` may be vacuous: none of {states} sampled states breaks it",
                    entry.name
                ));
                continue;
            }
            Breakable::Never(Basis::Bounded(states)) => format!(
                "bounded: {states} states were tried, with the values that the search saw and their neighbours"
            ),
            Breakable::Never(Basis::Exact) => "Z3 proves it from the type invariant alone".to_owned(),
        };
        let problem = Problem::new(
            Verdict::Weak,
            "vacuous-invariant",
            format!("no state breaks invariant `{}`, reachable or not", entry.name),
        );
        let location = twin
            .map_or_else(|| case.tla(spec[entry.def].span), |twin| context.locator.source(&twin.location));
        report.problems.push(problem.at(location).note(basis));
    }
    Ok(())
}

/// A derived model's branches are paths of the code, and are listed as such.
pub(super) fn list_untaken_branches(case: &Case<'_, '_>, outcome: &Outcome, report: &mut Report) {
    let is_taken = |span| outcome.coverage.iter().any(|site| site.span == span && site.steps > 0);
    let untaken =
        outcome.coverage.iter().filter(|site| site.kind == SiteKind::Disjunct && !is_taken(site.span));
    let mut places: Vec<_> = untaken.map(|site| case.tla(site.span).to_string()).collect();
    places.dedup();
    if !places.is_empty() && outcome.stopped.is_none() && case.loaded.origin == Origin::Written {
        report.uncovered(format!(
            "branches of `{}` whose guards are never true within the bounds: {}",
            case.subject.name,
            places.join(", ")
        ));
    }
}
