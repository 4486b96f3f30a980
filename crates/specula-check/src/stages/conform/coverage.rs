//! What the search and the traces reached of each action and path.

use std::collections::{BTreeMap, BTreeSet};

use specula_derive::{Derived, StepPath, UNSEEN};
use specula_engine::{Outcome, SiteKind};
use specula_source::branches::Branch;
use specula_source::index::{self, SourcePath};
use specula_tla::tree::DefId;
use specula_trace::job::NO_PANIC;
use specula_trace::{Trace, same_name};

use super::{Case, Conformance};
use crate::report::{ActionCoverage, Location, PathCoverage, Report};

/// A line of the report names so many actions, or places, and counts the rest.
const MAX_LISTED: usize = 6;

/// What the traces of a model hold, by the names of their events.
#[derive(Default)]
pub(in crate::stages) struct Seen {
    actions: BTreeSet<String>,
    /// Each with the file of its event, as `file!()` gives it.
    branches: BTreeMap<String, BTreeSet<specula_trace::Branch>>,
    pub(super) validated: BTreeMap<DefId, usize>,
    pub(super) rejected: BTreeSet<String>,
    pub(super) failed: BTreeSet<String>,
    /// Of a derived model: the action, and the position of the path.
    pub(super) paths: BTreeSet<(DefId, usize)>,
}

impl Seen {
    pub(super) fn add(&mut self, trace: &Trace) {
        for event in &trace.events {
            self.actions.insert(event.site.action.clone());
            self.branches.entry(event.site.file.clone()).or_default().extend(event.path.iter().cloned());
        }
    }
}

/// The branch as the events of its own file record it.
pub(super) fn as_recorded(branch: &Branch) -> specula_trace::Branch {
    let (start, answer, repeats) = (branch.fork.token.start(), branch.answer, branch.fork.repeats);
    specula_trace::Branch {
        file: None,
        line: start.line as u32,
        column: start.column as u32 + 1,
        answer,
        repeats,
    }
}

/// The paths of each marked step, as syntax shows them.
fn source_paths(case: &Case<'_, '_>, seen: &Seen) -> Vec<(String, Location, Vec<PathCoverage>)> {
    let locator = case.context.locator;
    let all = seen.branches.iter().flat_map(|(home, branches)| {
        branches.iter().map(move |branch| {
            let file = locator.absolute(branch.file.as_ref().unwrap_or(home));
            (file, specula_trace::Branch { file: None, ..branch.clone() })
        })
    });
    let taken: BTreeSet<_> = all.collect();
    let of_step = |(step, paths): (&index::StepSite, Vec<SourcePath>)| {
        let covered = (1..).zip(paths).map(|(number, path)| PathCoverage {
            number,
            location: locator.line(&path.location.file, path.location.line() as u32),
            taken: path.branch.map_or_else(
                || seen.actions.contains(&step.name),
                |branch| taken.contains(&(locator.absolute(&path.location.file), as_recorded(&branch))),
            ),
            reachable: true,
        });
        (step.name.clone(), locator.source(&step.location), covered.collect())
    };
    case.subject.functions(&case.context.index).flat_map(index::Function::paths).map(of_step).collect()
}

fn derived_paths(
    case: &Case<'_, '_>,
    seen: &Seen,
    outcome: &Outcome,
    action: DefId,
    paths: &[StepPath],
) -> Vec<PathCoverage> {
    let locator = case.context.locator;
    let failures = || case.drivers.iter().flat_map(|driver| &driver.answer.failures).map(|it| &it.failure);
    let of_path = |(at, (path, span)): (usize, (&StepPath, _))| {
        let location = locator.line(&path.location.file, path.location.line() as u32);
        let returns = matches!(path.outcome, specula_derive::Outcome::Returns(_));
        let mut sites = outcome.coverage.iter().filter(|site| match site.kind {
            SiteKind::Action => paths.len() == 1 && site.def == Some(action),
            SiteKind::Disjunct => site.span == span,
        });
        // Another checker may not count disjuncts.
        let searched = sites.clone().next().map_or(returns, |_| sites.any(|site| site.steps > 0));
        // Validation ends before a step that panics.
        let mut panics = failures().filter(|it| it.property == NO_PANIC).filter_map(|it| it.place.as_ref());
        let taken = seen.paths.contains(&(action, at))
            || (!returns
                && searched
                && panics.any(|place| locator.line(&place.file, place.line) == location));
        PathCoverage { number: at + 1, location, taken, reachable: searched || taken }
    };
    paths.iter().zip(case.matcher.disjuncts(action)).enumerate().map(of_path).collect()
}

pub(in crate::stages) fn coverage(
    case: &Case<'_, '_>,
    Conformance { seen, .. }: &Conformance,
    outcome: &Outcome,
) -> Vec<ActionCoverage> {
    let derived = case.loaded.derived.as_ref();
    let in_source = if derived.is_some() { Vec::new() } else { source_paths(case, seen) };
    let (mut all, mut listed) = (Vec::new(), BTreeSet::new());
    for action in case.loaded.model.actions().iter().filter(|action| listed.insert(&action.name)) {
        let step =
            derived.and_then(|derived| derived.steps.iter().find(|step| step.operator == *action.name));
        let marked = in_source.iter().find(|(name, ..)| same_name(name, &action.name));
        let (name, location, paths) = match (step.zip(action.def), marked) {
            (Some((step, _)), _) if step.name == UNSEEN => continue,
            (Some((step, def)), _) if step.is_idle_turn() && !seen.validated.contains_key(&def) => continue,
            (Some((step, def)), _) => (
                step.name.clone(),
                Some(case.context.locator.source(&step.location)),
                derived_paths(case, seen, outcome, def, &step.paths),
            ),
            (None, Some((name, location, paths))) => (name.clone(), Some(location.clone()), paths.clone()),
            (None, None) => (action.name.to_string(), None, Vec::new()),
        };
        let validated = action.def.and_then(|def| seen.validated.get(&def).copied()).unwrap_or(0);
        let mut sites =
            outcome.coverage.iter().filter(|site| site.kind == SiteKind::Action && site.name == action.name);
        let is_among = |names: &BTreeSet<String>| names.iter().any(|known| same_name(known, &name));
        all.push(ActionCoverage {
            fired: sites.clone().next().map_or(validated > 0, |_| sites.any(|site| site.steps > 0)),
            failed: is_among(&seen.failed)
                || outcome
                    .failure
                    .as_ref()
                    .is_some_and(|failure| failure.action.as_ref() == Some(&action.name)),
            rejected: is_among(&seen.rejected),
            name,
            location,
            validated,
            paths,
        });
    }
    all
}

fn briefly(items: Vec<String>, separator: &str) -> String {
    let shown = items[..items.len().min(MAX_LISTED)].join(separator);
    if items.len() > MAX_LISTED { format!("{shown} and {} more", items.len() - MAX_LISTED) } else { shown }
}

/// Such as `src/lib.rs:4, 9, src/log.rs:2`.
fn places<'l>(all: impl IntoIterator<Item = (&'l str, usize)>) -> String {
    let mut last = "";
    let place = |(file, line)| {
        if std::mem::replace(&mut last, file) == file { format!("{line}") } else { format!("{file}:{line}") }
    };
    briefly(BTreeSet::from_iter(all).into_iter().map(place).collect(), ", ")
}

pub(in crate::stages) fn list_untaken_paths(
    case: &Case<'_, '_>,
    conformance: &Conformance,
    outcome: &Outcome,
    report: &mut Report,
) {
    let (name, steps): (_, Vec<_>) = match &case.loaded.derived {
        Some(derived) => {
            let actions = coverage(case, conformance, outcome);
            if outcome.stopped.is_none() {
                list_unreached_lines(case, derived, &actions, report);
            }
            (&derived.label, actions.into_iter().map(|action| (action.name, action.paths)).collect())
        }
        None => {
            let steps = source_paths(case, &conformance.seen).into_iter();
            (&case.subject.name, steps.map(|(name, _, paths)| (name, paths)).collect())
        }
    };
    let untaken = |(name, paths): &(String, Vec<PathCoverage>)| {
        let paths: Vec<_> = paths.iter().filter(|path| path.reachable && !path.taken).collect();
        let numbers = briefly(paths.iter().map(|path| path.number.to_string()).collect(), ", ");
        let lines = places(paths.iter().map(|path| (path.location.file.as_str(), path.location.line)));
        (!paths.is_empty()).then(|| format!("`{name}` {numbers} ({lines})"))
    };
    let untaken: Vec<_> = steps.iter().filter_map(untaken).collect();
    if !untaken.is_empty() {
        report.uncovered(format!(
            "paths of `{name}` that no run of the code took, as `cargo specula paths` numbers them: {}",
            briefly(untaken, "; ")
        ));
    }
}

/// Most paths that cannot be taken are overflows, or branches that exclude each other. Only dead lines are news.
fn list_unreached_lines(
    case: &Case<'_, '_>,
    derived: &Derived,
    actions: &[ActionCoverage],
    report: &mut Report,
) {
    let paths = || {
        derived.steps.iter().flat_map(|step| {
            let covered = actions.iter().find(|action| action.name == step.name);
            let is_reachable = move |at: usize| covered.is_none_or(|action| action.paths[at].reachable);
            step.paths.iter().enumerate().map(move |(at, path)| (path, is_reachable(at)))
        })
    };
    let reached: BTreeSet<_> = paths().filter(|(_, is)| *is).flat_map(|(path, _)| &path.lines).collect();
    let returning = paths().filter(|(path, _)| matches!(path.outcome, specula_derive::Outcome::Returns(_)));
    let first_dead = returning.filter_map(|(path, _)| path.lines.iter().find(|line| !reached.contains(line)));
    let dead: Vec<_> =
        first_dead.map(|line| (case.context.locator.relative(&line.file), line.line())).collect();
    if !dead.is_empty() {
        report.uncovered(format!(
            "code that no state of `{}` leads to within the bounds: {}",
            derived.label,
            places(dead.iter().map(|(file, line)| (file.as_str(), *line)))
        ));
    }
}
