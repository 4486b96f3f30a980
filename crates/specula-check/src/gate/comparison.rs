//! Two versions of a package, side by side.

use std::collections::BTreeMap;
use std::time::Duration;

use specula_engine::{CheckOptions, Outcome};
use specula_trace::job::{NO_DEADLOCK, NO_PANIC};
use specula_trace::same_name;

use super::facts::{Extent, Fact, Inventory, losses};
use super::inventory::{self, bound_name, model_name};
use super::logic::Logic;
use super::renames::Renames;
use super::version::Version;
use super::weakening::Weakening;
use crate::report::Finding;
use crate::{Loaded, Options};

/// A base's model is searched for so many states at most. Beyond that only the lock tells its size.
const MAX_STATES: u64 = 500_000;

pub(super) struct Comparison<'a> {
    old: &'a Version<'a>,
    new: &'a Version<'a>,
    options: &'a Options<'a>,
    renames: Renames,
    /// For each subject of now: the base's, and whether the two are the same.
    origins: Vec<Option<(usize, bool)>>,
}

/// What a search of the base's model shows.
pub(super) enum Size {
    /// It has a violation, so its size is nothing to keep.
    Broken,
    States(u64),
    Unknown,
}

impl<'a> Comparison<'a> {
    pub(super) fn new(
        old: &'a Version<'a>,
        new: &'a Version<'a>,
        options: &'a Options<'a>,
    ) -> Comparison<'a> {
        let renames = Renames::between(&old.index, &new.index);
        let (before, after) = (old.catalog(&renames), new.catalog(&renames));
        let origin = |at| {
            let was = old.counterpart(new, at, &renames)?;
            Some((was, old.digest_of(was, &before) == new.digest_of(at, &after)))
        };
        let origins = (0..new.subjects.len()).map(origin).collect();
        Comparison { old, new, options, renames, origins }
    }

    pub(super) fn weakenings(&self) -> Vec<Weakening> {
        let [mut before, mut after] =
            [self.old, self.new].map(|it| inventory::take(it, &it.catalog(&self.renames), &self.renames));
        for (now, origin) in self.origins.iter().enumerate() {
            let Some((was, is_same)) = *origin else { continue };
            // A model may follow its type to a new name, or be taken along by a type that holds it.
            let [from, to] = [(self.old, was), (self.new, now)]
                .map(|(version, at)| model_name(self.renames.of(&version.subjects[at].name)));
            if !is_same && self.old.written(was).is_none() && self.new.written(now).is_none() {
                self.add_derived_bounds((was, &from, &mut before), (now, &to, &mut after));
            }
        }
        for was in 0..self.old.subjects.len() {
            let from = model_name(self.renames.of(&self.old.subjects[was].name));
            let now = self.new.counterpart(self.old, was, &self.renames);
            let heir =
                now.and_then(|now| after.get(&model_name(self.renames.of(&self.new.subjects[now].name))));
            if let Some(facts) = heir.filter(|_| !after.contains_key(&from)).cloned() {
                after.insert(from, facts);
            }
        }
        let logic = Logic { old: self.old, new: self.new, renames: &self.renames };
        let judged = |loss: &super::facts::Loss<'_>| {
            let meaning = loss.old.and_then(|fact| fact.meaning.as_ref());
            meaning.inspect(|_| (self.options.progress)(&format!("comparing {} with the base", loss.name)));
            Weakening::of(loss, meaning.map(|meaning| logic.judge(meaning)))
        };
        losses(&before, &after).iter().filter_map(judged).collect()
    }

    /// A derived model chooses limits where model.toml sets none, and those count too. One that it newly needs does
    /// not: a violation ends the search before any is chosen.
    fn add_derived_bounds(&self, old: (usize, &str, &mut Inventory), new: (usize, &str, &mut Inventory)) {
        let limits = |version: &Version<'_>, at| {
            let mut limits = BTreeMap::new();
            let models = version.derived(at).iter().flatten().filter_map(|it| it.derived.as_ref());
            for bound in models.flat_map(|derived| &derived.bounds) {
                let limit = limits.entry(self.renames.within(&bound.name)).or_insert(0);
                *limit = bound.limit.max(*limit);
            }
            limits
        };
        let now = limits(self.new, new.0);
        let (Some(before), Some(after)) = (old.2.get_mut(old.1), new.2.get_mut(new.1)) else { return };
        let fact = |limit| Fact { extent: Extent::at_most(limit), location: None, meaning: None };
        for (measure, limit) in limits(self.old, old.0) {
            before.entry(bound_name(&measure)).or_insert(fact(limit));
            now.get(&measure)
                .into_iter()
                .for_each(|limit| _ = after.entry(bound_name(&measure)).or_insert(fact(*limit)));
        }
    }

    /// The subject of now that a report's model or finding belongs to.
    fn subject_of(&self, model: &str) -> Option<usize> {
        let names = || self.new.subjects.iter().map(|subject| &subject.name);
        let has_it = |name: &String| model.strip_prefix(name).is_some_and(|driver| driver.starts_with('_'));
        names().position(|name| name == model).or_else(|| names().position(has_it))
    }

    fn search(&self, subject: usize, loaded: &Loaded, limit: u64, keep_going: bool) -> Outcome {
        let settings = self.old.settings(subject, self.options.profile);
        (self.options.progress)(&format!("exploring the base's {}", self.old.subjects[subject].name));
        let options = CheckOptions {
            max_depth: settings.max_depth,
            max_states: Some(settings.max_states.map_or(limit, |states| limit.min(states.get()))),
            max_time: Some(
                self.options.timeout.unwrap_or(Duration::from_secs(settings.timeout.get().into())),
            ),
            check_deadlock: Some(false),
            keep_going,
            ..CheckOptions::default()
        };
        specula_engine::check(&loaded.model, &options, &mut |_| {}, self.options.cancel)
    }

    /// The size of the base's version of a model, unless that is the same or has at most `enough` states.
    pub(super) fn size_above(&self, model: &str, enough: u64, is_known_to_exceed: bool) -> Size {
        let Some((was, false)) = self.subject_of(model).and_then(|now| self.origins[now]) else {
            return Size::Unknown;
        };
        let all = self.old.explored(was);
        let is_it = |(label, _): &&(&str, &Loaded)| all.len() == 1 || self.renames.within(label) == model;
        let Some((_, loaded)) = all.iter().find(is_it).filter(|_| enough < MAX_STATES) else {
            return Size::Unknown;
        };
        if !is_known_to_exceed && self.search(was, loaded, enough + 1, false).distinct_states <= enough {
            return Size::Unknown;
        }
        let outcome = self.search(was, loaded, MAX_STATES, false);
        if outcome.violations.is_empty() { Size::States(outcome.distinct_states) } else { Size::Broken }
    }

    /// Whether the base lacks a finding; `None` where only building the base could tell.
    pub(super) fn is_new(&self, finding: &Finding) -> Option<bool> {
        let Some((was, is_same)) = self.origins[self.subject_of(&finding.model)?] else { return Some(true) };
        if is_same {
            return Some(false);
        }
        let models = self.old.explored(was);
        let mut is_certain = !models.is_empty();
        for (_, loaded) in models {
            let is_it = |name: &str| {
                let renamed = self.renames.pairs().find(|(old, _)| same_name(old, name));
                same_name(renamed.map_or(name, |(_, new)| new), &finding.property)
            };
            // The first violation often is the one, and a search beyond it may not end.
            let mut outcome = self.search(was, loaded, MAX_STATES, false);
            if !outcome.violations.is_empty() && !outcome.violations.iter().any(|it| is_it(&it.name)) {
                outcome =
                    self.search(was, loaded, (outcome.distinct_states * 10).clamp(50_000, MAX_STATES), true);
            }
            if let Some(violation) = outcome.violations.iter().find(|it| is_it(&it.name)) {
                // All panics are one property, and each is a finding of its own.
                let last =
                    violation.behavior.as_ref().and_then(|it| it.steps.last()).zip(finding.steps.last());
                let ends_alike = last.is_none_or(|(old, new)| same_name(&old.label.name, &new.action));
                return (finding.property != NO_PANIC || ends_alike).then_some(false);
            }
            let is_built_in = [NO_PANIC, NO_DEADLOCK].contains(&finding.property.as_str());
            let can_see = match &loaded.derived {
                Some(derived) => derived.holes.is_empty(),
                None => !is_built_in || loaded.model.invariants().iter().any(|it| is_it(&it.name)),
            };
            is_certain &= can_see
                && outcome.stopped.is_none()
                && outcome.failure.is_none()
                && outcome.distinct_states < MAX_STATES;
        }
        is_certain.then_some(true)
    }
}
