//! What to show of a package: the last check's report, and the live analysis, which is newer but unconfirmed.

use std::collections::BTreeMap;
use std::path::PathBuf;

use specula_check::Report;
use specula_check::live::{Analysis, Outline, Suspicion, Symbol, SymbolKind};
use specula_check::report::{
    ActionCoverage, Binding, Finding, Location, ModelSummary, Problem, Status, Step,
};
use specula_trace::same_name;

use crate::analysis::Numbered;
use crate::places::Places;
use crate::reproductions;
use crate::server::Server;
use crate::workspaces::Member;

/// The problems that the live analysis finds too, so that an older report's add nothing.
const FOUND_LIVE: [&str; 11] = [
    "source",
    "config",
    "evidence",
    "model",
    "hole",
    "invariant-not-derived",
    "no-model",
    "stale-part",
    "not-atomic",
    "unmarked-helper",
    "action-not-in-model",
];

/// A result, with the way from its locations to the present text.
pub(crate) struct Source<'a, T> {
    pub(crate) result: &'a T,
    pub(crate) places: Places<'a>,
    /// The code has changed since.
    pub(crate) is_stale: bool,
}

pub(crate) struct Results<'a> {
    pub(crate) member: Option<&'a Member>,
    pub(crate) latest: Option<Source<'a, Analysis>>,
    pub(crate) outlined: Option<Source<'a, Analysis>>,
    pub(crate) checked: Option<Source<'a, Report>>,
}

/// A finding of a check, or a suspicion.
pub(crate) struct Violation<'a> {
    /// Stays the same when a suspicion is reproduced.
    pub(crate) key: String,
    /// Only what a check has found has one.
    pub(crate) id: Option<&'a str>,
    pub(crate) model: &'a str,
    pub(crate) property: &'a str,
    pub(crate) status: Status,
    pub(crate) is_stale: bool,
    pub(crate) message: &'a str,
    pub(crate) location: &'a Location,
    pub(crate) start: &'a [Binding],
    pub(crate) steps: &'a [Step],
    pub(crate) notes: Vec<String>,
    pub(crate) reproduction: Option<PathBuf>,
    pub(crate) places: &'a Places<'a>,
}

impl Violation<'_> {
    /// An acceptance is for a bug with these actions, and for no other way to break the property.
    fn may_cover(&self, suspicion: &Suspicion) -> bool {
        let is_among = |some: &[Step], all: &[Step]| {
            some.iter().all(|step| all.iter().any(|other| same_name(&step.action, &other.action)))
        };
        self.status != Status::Accepted
            || (is_among(self.steps, &suspicion.steps) && is_among(&suspicion.steps, self.steps))
    }

    pub(crate) fn standing(&self) -> String {
        format!(
            "{}{}",
            format!("{:?}", self.status).to_lowercase(),
            if self.is_stale { ", stale" } else { "" }
        )
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ActionState {
    Conforms,
    Stale,
    Diverged,
    NeverTraced,
}

impl ActionState {
    pub(crate) fn words(self) -> &'static str {
        match self {
            ActionState::Conforms => "conforms",
            ActionState::Stale => "stale",
            ActionState::Diverged => "diverged",
            ActionState::NeverTraced => "never traced",
        }
    }
}

impl Server {
    /// `key` is that of [`Server::live`].
    pub(crate) fn results<'a>(&'a self, key: &std::path::Path) -> Results<'a> {
        let (member, live) = (self.members.get(key), self.live.get(key));
        let root = member.map_or(key.parent().unwrap_or(key), Member::root);
        let source = |(edit, analysis): &'a Numbered| Source {
            result: &**analysis,
            places: Places::new(&self.documents, root, &analysis.texts),
            is_stale: live.is_some_and(|live| live.edit != *edit),
        };
        let checked = member.and_then(|member| {
            let checked = member.checked.as_ref()?;
            let places = Places::new(&self.documents, root, &checked.texts);
            Some(Source {
                result: &checked.report,
                places,
                is_stale: !checked.is_current(member, &self.documents),
            })
        });
        let [latest, outlined] =
            [live.and_then(|it| it.latest.as_ref()), live.and_then(|it| it.outlined.as_ref())]
                .map(|it| it.map(source));
        Results { member, latest, outlined, checked }
    }

    pub(crate) fn all_results(&self) -> impl Iterator<Item = Results<'_>> {
        self.live.keys().map(|key| self.results(key))
    }

    /// Of the package that has the file, or the specification that it is.
    pub(crate) fn results_for(&self, file: &std::path::Path) -> Results<'_> {
        let member = self.member_of(file).filter(|_| !self.live.contains_key(file));
        self.results(member.map_or(file, |member| &member.folder))
    }
}

impl<'a> Results<'a> {
    pub(crate) fn models(&self) -> &'a [Outline] {
        self.outlined.as_ref().map_or(&[], |it| &it.result.models)
    }

    pub(crate) fn symbols(&self) -> impl Iterator<Item = (&'a Outline, &'a Symbol)> + use<'a> {
        self.models().iter().flat_map(|model| model.symbols.iter().map(move |symbol| (model, symbol)))
    }

    /// A derived model with several drivers has a summary for each.
    pub(crate) fn summaries(&self, model: &str) -> Vec<&'a ModelSummary> {
        let is_of_driver = |name: &str| {
            name.strip_prefix(model).is_some_and(|rest| rest.starts_with('_'))
                && self.models().iter().all(|other| other.name != name)
        };
        let all = self.checked.iter().flat_map(|checked| &checked.result.models);
        all.filter(|summary| summary.name == model || is_of_driver(&summary.name)).collect()
    }

    pub(crate) fn is_check_current(&self) -> bool {
        self.checked.as_ref().is_some_and(|checked| !checked.is_stale)
    }

    pub(crate) fn violations(&self) -> Vec<Violation<'_>> {
        let mut findings: Vec<_> = self
            .checked
            .iter()
            .flat_map(|it| it.result.findings.iter().map(move |finding| self.of_finding(it, finding)))
            .collect();
        let mut violations = Vec::new();
        for (outlined, model) in
            self.outlined.iter().flat_map(|it| it.result.models.iter().map(move |model| (it, model)))
        {
            let is_about = |found: &Violation<'_>, property: &str| {
                found.model == model.name && same_name(found.property, property)
            };
            if self.is_check_current()
                && (!self.summaries(&model.name).is_empty()
                    || findings.iter().any(|it| it.model == model.name))
            {
                continue;
            }
            findings.retain(|found| !model.held.iter().any(|property| is_about(found, property)));
            for suspicion in &model.suspicions {
                let earlier = findings
                    .iter()
                    .position(|found| is_about(found, &suspicion.property) && found.may_cover(suspicion))
                    .map(|at| findings.remove(at));
                violations.push(of_suspicion(outlined, model, suspicion, earlier));
            }
        }
        violations.extend(findings);
        let mut counts = BTreeMap::new();
        for violation in &mut violations {
            let count = *counts
                .entry((violation.model, violation.property))
                .and_modify(|count| *count += 1)
                .or_insert(1);
            let folder = self.member.map(|member| member.folder.display().to_string()).unwrap_or_default();
            violation.key = format!("{folder}#{}.{}.{count}", violation.model, violation.property);
        }
        violations
    }

    fn of_finding<'r>(&self, checked: &'r Source<'r, Report>, finding: &'r Finding) -> Violation<'r> {
        let consequence = finding.consequence.iter().map(|it| format!("a caller then sees: {it}"));
        let scenario = finding.scenario.iter().map(|name| format!("found in scenario `{name}`"));
        Violation {
            key: String::new(),
            id: Some(&finding.id),
            model: &finding.model,
            property: &finding.property,
            status: finding.status,
            is_stale: checked.is_stale,
            message: &finding.message,
            location: &finding.location,
            start: &finding.start,
            steps: &finding.steps,
            notes: consequence.chain(scenario).chain(finding.notes.iter().cloned()).collect(),
            reproduction: self
                .member
                .zip(finding.repro.as_ref())
                .map(|(member, repro)| reproductions::home(member, repro)),
            places: &checked.places,
        }
    }

    /// Each with its places, and whether it is stale. The compiler's own errors are left to rust-analyzer.
    pub(crate) fn problems(&self) -> Vec<(&Problem, &Places<'_>, bool)> {
        let mut problems: Vec<(&Problem, _, _)> = Vec::new();
        for source in self.latest.iter().chain(&self.outlined) {
            let newer = problems.clone();
            let own = source
                .result
                .problems
                .iter()
                .filter(|it| newer.iter().all(|(known, ..)| known.message != it.message));
            problems.extend(own.map(|problem| (problem, &source.places, source.is_stale)));
        }
        let Some(checked) = &self.checked else { return problems };
        let lints = self.latest.iter().flat_map(|latest| &latest.result.lints).map(|lint| &lint.problem);
        let live: Vec<_> = problems.iter().map(|(problem, ..)| *problem).chain(lints).collect();
        let adds = |problem: &&Problem| match checked.is_stale {
            true => !FOUND_LIVE.contains(&problem.code.as_str()),
            false => !live.iter().any(|known| known.message == problem.message),
        };
        let reported =
            checked.result.problems.iter().filter(|problem| problem.code != "compile").filter(adds);
        problems.extend(reported.map(|problem| (problem, &checked.places, checked.is_stale)));
        problems
    }

    /// From the summary whose traces took most of its paths.
    pub(crate) fn coverage(&self, model: &Outline, action: &Symbol) -> Option<&'a ActionCoverage> {
        let all = self.summaries(&model.name).into_iter().flat_map(|summary| &summary.actions);
        let rank = |it: &&ActionCoverage| {
            (it.rejected, it.paths.iter().filter(|path| path.taken).count(), it.validated)
        };
        all.filter(|it| same_name(&it.name, &action.name)).max_by_key(rank)
    }

    pub(crate) fn action_state(&self, model: &Outline, action: &Symbol) -> ActionState {
        let place = action.code.as_ref().or(action.definitions.first().map(|it| &it.location));
        let is_here = |problem: &Problem| {
            problem
                .location
                .as_ref()
                .zip(place)
                .is_some_and(|(one, other)| (&one.file, one.line) == (&other.file, other.line))
        };
        let has = |problems: &[Problem], codes: &[&str]| {
            problems.iter().any(|it| codes.contains(&it.code.as_str()) && is_here(it))
        };
        let live = self.outlined.as_ref().map_or(&[][..], |it| &it.result.problems);
        let coverage = self.coverage(model, action);
        match &self.checked {
            _ if has(live, &["stale-part"]) => ActionState::Stale,
            _ if has(live, &["action-not-in-model"]) => ActionState::Diverged,
            Some(checked) if checked.is_stale && coverage.is_some() => ActionState::Stale,
            Some(checked) if checked.is_stale => ActionState::NeverTraced,
            Some(checked)
                if has(&checked.result.problems, &["trace-rejected", "diverged", "action-not-in-code"]) =>
            {
                ActionState::Diverged
            }
            _ if coverage.is_some_and(|it| it.rejected) => ActionState::Diverged,
            _ if coverage.is_some_and(|it| it.validated > 0) => ActionState::Conforms,
            _ => ActionState::NeverTraced,
        }
    }

    /// An action's state and paths, or what is known of an invariant, in a few words.
    pub(crate) fn describe(&self, model: &Outline, symbol: &Symbol, violations: &[Violation<'_>]) -> String {
        if symbol.kind == SymbolKind::Invariant {
            return self.describe_invariant(model, symbol, violations);
        }
        let state = self.action_state(model, symbol).words();
        let paths = self
            .coverage(model, symbol)
            .map(|it| Vec::from_iter(it.paths.iter().filter(|path| path.reachable || path.taken)));
        match paths.filter(|paths| !paths.is_empty() && self.is_check_current()) {
            Some(paths) => format!(
                "{state} · {} of {} covered",
                paths.iter().filter(|path| path.taken).count(),
                counted(paths.len(), "path")
            ),
            None => state.to_owned(),
        }
    }

    fn describe_invariant(&self, model: &Outline, symbol: &Symbol, violations: &[Violation<'_>]) -> String {
        let summaries = self.summaries(&model.name);
        let is_listed =
            summaries.iter().flat_map(|it| &it.properties).any(|name| same_name(name, &symbol.name));
        // Only a check with nothing at all against it vouches for an invariant.
        let has_passed = self
            .checked
            .as_ref()
            .is_some_and(|it| !it.is_stale && it.result.problems.is_empty() && it.result.findings.is_empty());
        match violations.iter().find(|it| it.model == model.name && same_name(it.property, &symbol.name)) {
            Some(violation) => format!("fails ({})", violation.standing()),
            None if has_passed && is_listed => {
                format!(
                    "holds in {}",
                    counted(summaries.iter().map(|it| it.distinct_states as usize).sum(), "state")
                )
            }
            None if self.outlined.as_ref().is_some_and(|it| !it.is_stale)
                && model.held.iter().any(|name| same_name(name, &symbol.name)) =>
            {
                "holds in the model; not confirmed by a check".to_owned()
            }
            None => "not confirmed by a check".to_owned(),
        }
    }
}

/// `earlier` is what a check of older code made of the same property.
fn of_suspicion<'r>(
    outlined: &'r Source<'r, Analysis>,
    model: &'r Outline,
    suspicion: &'r Suspicion,
    earlier: Option<Violation<'r>>,
) -> Violation<'r> {
    let was = earlier.as_ref().map(|earlier| earlier.status);
    let note = match was {
        Some(Status::Reproduced | Status::Masked) => {
            "it was reproduced before the last edit; a check tells whether it still is"
        }
        _ => "found in the model; a check replays it on the code",
    };
    Violation {
        key: String::new(),
        id: earlier.as_ref().and_then(|earlier| earlier.id),
        model: &model.name,
        property: &suspicion.property,
        status: was.filter(|status| *status == Status::Accepted).unwrap_or(Status::Unconfirmed),
        is_stale: outlined.is_stale,
        message: &suspicion.message,
        location: &suspicion.location,
        start: &suspicion.start,
        steps: &suspicion.steps,
        notes: vec![note.to_owned()],
        reproduction: earlier.and_then(|earlier| earlier.reproduction),
        places: &outlined.places,
    }
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
