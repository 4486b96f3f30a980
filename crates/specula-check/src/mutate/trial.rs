//! The search of a model as it is, and the bounded search of a mutant.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use specula_engine::{CheckOptions, Model, ModelOptions, Outcome, Stop};
use specula_tla::Spec;
use specula_trace::same_name;

use super::names::Names;
use crate::project::{ModelConfig, Settings};
use crate::report::{Problem, Verdict};
use crate::{Loaded, Options};

/// Every mutant may have so many states, and up to here its search goes on after a violation.
const SMALL: u64 = 20_000;
/// A mutant may also have so many times the states of the model.
const GROWTH: u64 = 10;

pub(super) struct Limits<'a> {
    options: CheckOptions,
    ignored: &'a [String],
    cancel: &'a AtomicBool,
}

impl<'a> Limits<'a> {
    pub(super) fn new(
        settings: &Settings,
        config: &ModelConfig,
        ignored: &'a [String],
        options: &Options<'a>,
    ) -> Limits<'a> {
        let check = CheckOptions {
            max_depth: config.max_depth.into_iter().chain(settings.max_depth).min(),
            max_states: config.max_states.into_iter().chain(settings.max_states).min().map(u64::from),
            max_time: Some(options.timeout.unwrap_or(Duration::from_secs(settings.timeout.get().into()))),
            max_memory: Some(u64::from(settings.memory_mib.get()) << 20),
            ..CheckOptions::default()
        };
        Limits { options: check, ignored, cancel: options.cancel }
    }

    pub(super) fn ignores(&self, property: &str) -> bool {
        self.ignored.iter().any(|name| same_name(name, property))
    }

    fn model(
        &self,
        spec: Spec,
        mut config: specula_tla::Model,
        options: ModelOptions,
        only: Option<&[String]>,
    ) -> specula_engine::Result<Model> {
        let is_wanted = |entry: &specula_tla::Entry| {
            !self.ignores(&entry.name)
                && only.is_none_or(|only| only.iter().any(|name| **name == *entry.name))
        };
        config.invariants.retain(is_wanted);
        config.properties.retain(is_wanted);
        Model::new(spec, &config, options)
    }

    fn search(&self, model: &Model, options: &CheckOptions) -> Outcome {
        specula_engine::check(model, options, &mut |_| {}, self.cancel)
    }
}

/// What the search of a mutant showed.
#[derive(Default)]
pub(super) struct Trial {
    pub(super) breaks: Vec<String>,
    /// Why it may break more than that.
    pub(super) doubt: Option<String>,
    /// It was killed, and its search stopped short of the states that it may have.
    pub(super) ended_early: bool,
    /// Of time or memory, so another run may give another answer.
    pub(super) ran_out: bool,
}

impl Trial {
    pub(super) fn undecided(cause: impl Into<String>) -> Trial {
        Trial { doubt: Some(cause.into()), ..Trial::default() }
    }

    pub(super) fn join(&mut self, other: Trial) {
        for property in other.breaks {
            self.breaks.extend((!self.breaks.contains(&property)).then_some(property));
        }
        self.doubt = self.doubt.take().or(other.doubt);
        self.ended_early |= other.ended_early;
        self.ran_out |= other.ran_out;
    }
}

/// A model that passes.
pub(super) struct Baseline {
    pub(super) loaded: Loaded,
    pub(super) distinct_states: u64,
    /// Its cfg asks for it, and it has no normal ends that would look the same.
    pub(super) checks_deadlock: bool,
}

impl Baseline {
    pub(super) fn explore(
        loaded: Loaded,
        names: &Names<'_>,
        limits: &Limits<'_>,
    ) -> Result<Baseline, Problem> {
        let (spec, config) = (loaded.model.spec(), loaded.model.config());
        let (name, locator) = (&names.subject.name, names.locator);
        let faulty =
            |error: &specula_engine::Error| locator.diagnostic(&spec.sources, &error.to_diagnostic());
        let options = ModelOptions { actions: Vec::new(), host: loaded.model.host().clone() };
        let model =
            limits.model(spec.clone(), config.clone(), options, None).map_err(|error| faulty(&error))?;
        let collect_deadlocks = usize::from(config.check_deadlock);
        let outcome = limits.search(&model, &CheckOptions { collect_deadlocks, ..limits.options.clone() });
        if let Some(violation) = outcome.violations.first() {
            let property = names.shown(&violation.name);
            let problem = Problem::error(
                "fails-unmutated",
                format!("`{name}` breaks `{property}` without any mutation"),
            );
            let location = names.location(&violation.name, locator.tla(&spec.sources, violation.span));
            let help =
                format!("`cargo specula check` shows how; fix that first, or pass `--ignore {property}`");
            return Err(problem.at(location).help(help));
        }
        if let Some(failure) = &outcome.failure {
            return Err(faulty(&failure.error));
        }
        if let Some(stop) = outcome.stopped {
            let message = format!("`{name}` was not mutated: {}", stopped(stop));
            return Err(Problem::new(Verdict::Incomplete, "search-incomplete", message));
        }
        let checks_deadlock = config.check_deadlock && outcome.deadlocked_states == 0;
        Ok(Baseline { distinct_states: outcome.distinct_states, checks_deadlock, loaded })
    }

    pub(super) fn try_mutant(
        &self,
        spec: Spec,
        config: specula_tla::Model,
        options: ModelOptions,
        limits: &Limits<'_>,
        only: Option<&[String]>,
    ) -> Trial {
        let model = match limits.model(spec, config, options, only) {
            Ok(model) => model,
            Err(error) => return Trial::undecided(format!("its model does not load: {error}")),
        };
        let claimed = limits.options.max_states;
        let most = (self.distinct_states * GROWTH).max(SMALL).min(claimed.unwrap_or(u64::MAX));
        let search = |states, keep_going| {
            let options = CheckOptions {
                // Each core has a mutant of its own.
                workers: 1,
                max_states: Some(states),
                keep_going,
                check_deadlock: Some(self.checks_deadlock && only.is_none()),
                ..limits.options.clone()
            };
            limits.search(&model, &options)
        };
        let first = if only.is_some() { most } else { most.min(SMALL) };
        let mut outcome = search(first, true);
        let is_short =
            first < most && outcome.cut.states && outcome.failure.is_none() && outcome.stopped.is_none();
        if is_short && outcome.violations.is_empty() {
            outcome = search(most, false);
        }
        // Where the model's own claim ends at so many states, the mutant's does too.
        let is_claim = claimed == Some(most) && self.distinct_states >= most;
        let error = outcome.failure.map(|failure| format!("its model gives an error: {}", failure.error));
        let size = (outcome.cut.states && !is_claim)
            .then(|| format!("nothing breaks in its first {most} states, and it has more"));
        Trial {
            ended_early: is_short && !outcome.violations.is_empty(),
            breaks: outcome.violations.iter().map(|violation| violation.name.to_string()).collect(),
            doubt: error.or(outcome.stopped.map(|stop| stopped(stop).to_owned())).or(size),
            ran_out: matches!(outcome.stopped, Some(Stop::Time | Stop::Memory)),
        }
    }
}

fn stopped(stop: Stop) -> &'static str {
    match stop {
        Stop::Time => "its search ran out of time",
        Stop::Memory => "its search ran out of memory",
        Stop::Cancelled | Stop::Exit => "its search was stopped",
    }
}
