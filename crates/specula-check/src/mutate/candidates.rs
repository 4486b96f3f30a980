//! The mutants of one subject, and the models that they give.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::Ordering;

use specula_derive::Derived;
use specula_engine::{ModelOptions, strength};
use specula_source::index::{Cfg, Index, Target};
use specula_tla::Loader;
use specula_trace::job::{NO_DEADLOCK, NO_PANIC};
use specula_trace::same_name;

use super::names::Names;
use super::trial::{Baseline, Limits, Trial};
use super::{rust, tla};
use crate::report::{Fallible, Location, MutantKind, Origin, Problem, Verdict};
use crate::{Options, Package, Subject};

const LONGEST_TEXT: usize = 80;

pub(super) struct Candidate {
    pub(super) action: String,
    pub(super) kind: MutantKind,
    pub(super) original: String,
    pub(super) replacement: String,
    pub(super) location: Location,
    pub(super) edit: Edit,
}

pub(super) enum Edit {
    Rust(rust::Edit),
    /// With the position of each baseline that has the expression.
    Tla(Vec<(usize, tla::Edit)>),
}

/// Source text as a report quotes it.
pub(super) fn one_line(text: &str) -> String {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match text.char_indices().nth(LONGEST_TEXT) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

/// A subject whose models pass. It holds no syntax, which cannot leave its thread.
pub(super) struct Bench<'a> {
    pub(super) package: &'a Package<'a>,
    pub(super) subject: &'a Subject,
    pub(super) options: &'a Options<'a>,
    /// The written model, or one for each driver.
    pub(super) baselines: Vec<Baseline>,
    limits: Limits<'a>,
    targets: Vec<Target>,
    cfg: Cfg,
    sources: BTreeMap<PathBuf, String>,
}

impl<'a> Bench<'a> {
    pub(super) fn new(
        package: &'a Package<'a>,
        subject: &'a Subject,
        names: &Names<'_>,
        ignored: &'a [String],
        options: &'a Options<'a>,
    ) -> Fallible<Bench<'a>> {
        let Names { index, locator, .. } = *names;
        let models = match subject.written() {
            Some(_) => Vec::from_iter(subject.load(package, index)?),
            None => {
                let all = subject.derive_all(package, index)?;
                if let Some(hole) = all.iter().flat_map(|derived| &derived.holes).next() {
                    let message = format!("`{}` has a hole: {}", hole.within, hole.reason);
                    let problem =
                        Problem::new(Verdict::Weak, "hole", message).at(locator.source(&hole.location));
                    return Err(problem.help("`cargo specula check` lists all; fill them first").into());
                }
                all.into_iter()
                    .map(|derived| subject.load_derived(package, derived))
                    .collect::<Fallible<_>>()?
            }
        };
        let settings = package.settings()?.at(options.profile, subject.config.risk);
        let limits = Limits::new(&settings, &subject.config, ignored, options);
        let explored = |loaded| Baseline::explore(loaded, names, &limits);
        let baselines = models.into_iter().map(explored).collect::<Result<_, _>>()?;
        let (targets, cfg, sources) = (index.targets.clone(), index.cfg.clone(), index.sources.clone());
        Ok(Bench { package, subject, options, baselines, limits, targets, cfg, sources })
    }

    /// Those that some mutant should break: not ours, and not those that only state types.
    pub(super) fn properties(&self) -> Vec<(String, Location)> {
        let mut properties: Vec<(String, Location)> = Vec::new();
        for Baseline { loaded, .. } in &self.baselines {
            let (spec, config) = (loaded.model.spec(), loaded.model.config());
            let is_written = loaded.origin == Origin::Written;
            for entry in config.invariants.iter().chain(&config.properties) {
                let is_exempt = match is_written {
                    true => strength::is_type_invariant(spec, entry.def),
                    false => [NO_PANIC, NO_DEADLOCK].iter().any(|ours| same_name(ours, &entry.name)),
                };
                let is_known = properties.iter().any(|(known, _)| **known == *entry.name);
                if !is_exempt && !is_known && !self.limits.ignores(&entry.name) {
                    let location = self.package.project.locator.tla(&spec.sources, spec[entry.def].span);
                    properties.push((entry.name.to_string(), location));
                }
            }
        }
        properties
    }

    /// By action, in the order of the source.
    pub(super) fn candidates(&self, index: &Index, not_covered: &mut Vec<String>) -> Vec<Candidate> {
        let (locator, name) = (&self.package.project.locator, &self.subject.name);
        let derived: Vec<_> = self.baselines.iter().filter_map(|it| it.loaded.derived.as_ref()).collect();
        let mut shared = Vec::new();
        let mut all = rust::candidates(index, &derived, &self.subject.config, locator, &mut shared);
        for (at, baseline) in self.baselines.iter().enumerate() {
            for (candidate, edit) in tla::candidates(&baseline.loaded, locator, &mut shared) {
                let is_same = |known: &Candidate| {
                    (&known.location, known.kind, &known.replacement)
                        == (&candidate.location, candidate.kind, &candidate.replacement)
                };
                let position = all.iter().position(is_same).unwrap_or(all.len());
                all.extend((position == all.len()).then_some(candidate));
                if let Edit::Tla(edits) = &mut all[position].edit {
                    edits.push((at, edit));
                }
            }
        }
        all.sort_by_key(|Candidate { location: at, .. }| {
            (at.file.clone(), at.line, at.range.map(|it| it.column))
        });
        let actions: Vec<_> = all.iter().map(|candidate| candidate.action.clone()).collect();
        all.sort_by_cached_key(|candidate| actions.iter().position(|action| *action == candidate.action));
        shared.sort();
        shared.dedup();
        if !shared.is_empty() {
            let names = shared.join("`, `");
            not_covered
                .push(format!("`{name}`: helpers that a property uses too are not mutated: `{names}`"));
        }
        if self.baselines.iter().any(|it| it.loaded.model.config().check_deadlock && !it.checks_deadlock) {
            not_covered
                .push(format!("`{name}` has normal ends, so a state without a successor kills no mutant"));
        }
        all
    }

    /// `only` asks for a full search of these properties. `None` if the mutant's model is the same as before.
    pub(super) fn try_out(&self, candidate: &Candidate, only: Option<&[String]>) -> Option<Trial> {
        if self.options.cancel.load(Ordering::Relaxed) {
            return Some(Trial::undecided("the run was interrupted"));
        }
        let trials: Vec<_> = match &candidate.edit {
            Edit::Tla(edits) => {
                let on_baseline = |(at, baseline): (usize, &Baseline)| {
                    let mut own = edits.iter().filter(|(owner, _)| *owner == at).peekable();
                    own.peek()?;
                    let model = &baseline.loaded.model;
                    let mut spec = model.spec().clone();
                    own.for_each(|(_, edit)| edit.apply(&mut spec));
                    let options = ModelOptions { actions: Vec::new(), host: model.host().clone() };
                    Some(baseline.try_mutant(spec, model.config().clone(), options, &self.limits, only))
                };
                self.baselines.iter().enumerate().filter_map(on_baseline).collect()
            }
            Edit::Rust(edit) => match self.derive(edit) {
                Ok(all) if all.len() == self.baselines.len() => all
                    .iter()
                    .zip(&self.baselines)
                    .filter_map(|(it, base)| self.try_derived(it, base, only))
                    .collect(),
                Ok(_) => vec![Trial::undecided("it has other drivers")],
                Err(problems) => {
                    let causes =
                        problems.iter().map(|problem| problem.notes.first().unwrap_or(&problem.message));
                    let cause = causes.take(1).cloned().collect::<String>();
                    vec![Trial::undecided(format!("no model of it can be derived: {cause}"))]
                }
            },
        };
        trials.into_iter().reduce(|mut joined, trial| {
            joined.join(trial);
            joined
        })
    }

    fn derive(&self, edit: &rust::Edit) -> Fallible<Vec<Derived>> {
        let index = Index::read_with(self.targets.clone(), &self.cfg, edit.applied(self.sources.clone()));
        if let Some(problem) = index.problems.first() {
            return Err(Problem::error("source", &problem.message).into());
        }
        let mut subjects = Subject::discover(self.package, &index)?.into_iter();
        let subject = subjects.find(|subject| subject.name == self.subject.name);
        let mut subject = subject.ok_or_else(|| Problem::error("source", "it has no steps"))?;
        if let [Baseline { loaded, .. }] = self.baselines.as_slice() {
            let bounds = loaded.derived.iter().flat_map(|derived| &derived.bounds);
            subject.config.bounds = bounds.map(|bound| (bound.name.clone(), bound.limit)).collect();
        }
        // What a bound names may no longer change in the mutant, and then cannot be bounded.
        subject.derive_all(self.package, &index).or_else(|_| {
            subject.config.bounds.clear();
            subject.derive_all(self.package, &index)
        })
    }

    fn try_derived(&self, mutant: &Derived, baseline: &Baseline, only: Option<&[String]>) -> Option<Trial> {
        let original = baseline.loaded.derived.as_ref()?;
        if formulas(mutant).eq(formulas(original)) {
            return None;
        }
        // Beside the unmutated model, where its written parts are. Nothing is written.
        let (_, root) = baseline.loaded.model.spec().sources.files().next()?;
        let (root, cfg) = (root.path(), root.path().with_extension("cfg"));
        let loader = Loader::new().overlay(root, &mutant.module).overlay(&cfg, &mutant.cfg);
        let Ok((spec, config)) = loader.load_model(root, &cfg) else {
            return Some(Trial::undecided("its model does not load"));
        };
        let mut trial = baseline.try_mutant(spec, config, ModelOptions::default(), &self.limits, only);
        let is_tighter = |bound: &&specula_derive::Bound| {
            !original.bounds.iter().any(|known| known.name == bound.name && known.limit <= bound.limit)
        };
        let hole = mutant.holes.first().map(|hole| format!("its model has a hole: {}", hole.reason));
        let growth =
            mutant.bounds.iter().find(is_tighter).map(|bound| {
                format!("`{}` keeps growing, and nothing breaks up to {}", bound.name, bound.limit)
            });
        trial.doubt = trial.doubt.or(hole).or(growth);
        Some(trial)
    }
}

/// The module without its comments, which quote the code.
fn formulas(derived: &Derived) -> impl Iterator<Item = &str> {
    let is_comment = |line: &&str| line.trim_start_matches([' ', '\\', '/']).starts_with("* ");
    derived.module.lines().filter(move |line| !is_comment(line))
}
