//! Checks a model: its assumptions, then its behaviours, then its postconditions.

mod breadth;
mod expand;
mod finds;
mod fingerprint;
mod frontier;
mod jobs;
mod outcome;
mod paths;
mod recheck;
mod replay;
mod simulate;
mod store;
mod symmetry;
mod table;
mod watch;
mod workers;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

pub use outcome::{
    CheckOptions, Coverage, Cut, Failure, Outcome, Progress, Simulation, SiteKind, Stop, Verdict, Violation,
    ViolationKind,
};
pub(crate) use simulate::draw;

use crate::model::{Check, Plan};
use crate::run::{Flow, Machine, counterexample_value};
use crate::{Behavior, ErrorKind, Model, Result};
use expand::{Cause, Rules};
use store::Store;
use symmetry::Symmetry;
use watch::Watch;
use workers::Workers;

/// Checks everything that the model's cfg names. Setting `cancel` ends the run with what is known so far.
pub fn check(
    model: &Model,
    options: &CheckOptions,
    progress: &mut dyn FnMut(&Progress),
    cancel: &AtomicBool,
) -> Outcome {
    let watch = Watch::new(options, cancel);
    let reported = vec![false; model.plan.checks.len()];
    let mut run = Run {
        model,
        options,
        watch: &watch,
        progress,
        reported,
        causes: Vec::new(),
        shown: Instant::now(),
        outcome: Outcome::default(),
    };
    watch.during(|| crate::with_stack(|| run.all()));
    run.outcome
}

/// What the two kinds of search share.
struct Run<'a> {
    model: &'a Model,
    options: &'a CheckOptions,
    watch: &'a Watch<'a>,
    progress: &'a mut dyn FnMut(&Progress),
    shown: Instant,
    /// For each of the plan's checks, whether it is among the violations.
    reported: Vec<bool>,
    /// The invariants that are reported for each action: the check and the action's site.
    causes: Vec<(usize, Option<u32>)>,
    outcome: Outcome,
}

impl<'a> Run<'a> {
    fn plan(&self) -> &'a Plan {
        &self.model.plan
    }

    fn all(&mut self) {
        let (plan, options) = (self.plan(), self.options);
        let check_deadlock = options.check_deadlock.unwrap_or(self.model.config().check_deadlock);
        let mut machine = Machine::new(&plan.pool.program);
        machine.interrupt = Arc::downgrade(&self.watch.interrupt);
        machine.context.started = Some(self.watch.started);
        machine.context.simulating = options.simulation.is_some();
        machine.context.check_deadlock = check_deadlock;
        if self.constants_hold(&plan.assumptions, &mut machine) == Flow::Stop {
            return;
        }
        let symmetry = match symmetry(plan, &mut machine) {
            Ok(symmetry) => symmetry,
            Err(error) => {
                self.record(Cause::Failed { error, action: None }, || None);
                return;
            }
        };
        let deadlock_is_violation = check_deadlock && options.collect_deadlocks == 0;
        let rules = Rules {
            plan,
            symmetry,
            keep_going: options.keep_going,
            each_cause: options.each_cause,
            deadlock_is_violation,
            interrupt: &self.watch.interrupt,
            store: Store::new(self.watch.max_memory()),
        };
        let mut workers = Workers::new(&rules, machine, options.workers);
        match options.simulation {
            _ if plan.behavior.is_none() => {}
            Some(simulation) => simulate::search(self, &rules, &mut workers, simulation),
            None => breadth::search(self, &rules, &mut workers),
        }
        self.postconditions(&mut workers.own.machine);
    }

    fn constants_hold(&mut self, checks: &[Check], machine: &mut Machine<'_>) -> Flow {
        let mut flow = Flow::Continue;
        for check in checks {
            match check.holds(machine) {
                Ok(true) => {}
                Ok(false) => {
                    self.violated(check.kind, check.name.clone(), check.span, None);
                    flow = Flow::Stop;
                }
                Err(error) => {
                    return self.record(Cause::Failed { error: error.at(check.span), action: None }, || None);
                }
            }
            if flow == Flow::Stop && !self.options.keep_going {
                break;
            }
        }
        flow
    }

    fn postconditions(&mut self, machine: &mut Machine<'_>) {
        let (outcome, plan) = (&self.outcome, self.plan());
        let interrupted = outcome.stopped.is_some_and(|stop| stop != Stop::Exit);
        if plan.postconditions.is_empty() || outcome.failure.is_some() || interrupted {
            return;
        }
        machine.load(None);
        let context = &mut machine.context;
        let behavior = outcome.violations.first().and_then(|violation| violation.behavior.as_ref());
        context.counterexample = Some(counterexample_value(behavior, self.model.variables()));
        (context.level, context.current, context.diameter) = (0, None, outcome.depth);
        (context.distinct, context.generated) = (outcome.distinct_states, outcome.generated_states);
        self.constants_hold(&plan.postconditions, machine);
    }

    fn violated(
        &mut self,
        kind: ViolationKind,
        name: Arc<str>,
        span: specula_tla::Span,
        behavior: Option<Behavior>,
    ) -> Flow {
        self.outcome.violations.push(Violation { kind, name, span, behavior });
        if self.options.keep_going { Flow::Continue } else { Flow::Stop }
    }

    fn has_reported(&self, name: &str) -> bool {
        self.outcome.violations.iter().any(|violation| &*violation.name == name)
    }

    /// Enters a problem in the outcome. Its behaviour is rebuilt only if it is needed.
    fn record(&mut self, cause: Cause, behavior: impl FnOnce() -> Option<Behavior>) -> Flow {
        let plan = self.plan();
        match cause {
            Cause::Violated(index, action)
                if self.reported[index] || self.causes.contains(&(index, action)) =>
            {
                Flow::Continue
            }
            Cause::Violated(index, action) => {
                let Check { kind, name, span, .. } = &plan.checks[index];
                if self.options.each_cause && *kind == ViolationKind::Invariant {
                    self.causes.push((index, action));
                } else {
                    self.reported
                        .iter_mut()
                        .zip(&plan.checks)
                        .for_each(|(reported, check)| *reported |= check.name == *name);
                }
                self.violated(*kind, name.clone(), *span, behavior())
            }
            Cause::Deadlock => self.deadlock(behavior),
            // An interruption inside a deferred value can surface as another error.
            Cause::Failed { error, .. }
                if error.kind() == ErrorKind::Interrupted || self.watch.interrupt.load(Relaxed) =>
            {
                self.outcome.stopped = self.watch.reason().or(Some(Stop::Cancelled));
                Flow::Stop
            }
            Cause::Failed { error, action } => {
                let action = action.map(|site| plan.sites[site as usize].name.clone());
                self.outcome.failure = Some(Failure { error, action, behavior: behavior() });
                Flow::Stop
            }
        }
    }

    fn deadlock(&mut self, behavior: impl FnOnce() -> Option<Behavior>) -> Flow {
        self.outcome.deadlocked_states += 1;
        if self.outcome.deadlocks.len() < self.options.collect_deadlocks {
            self.outcome.deadlocks.extend(behavior());
            return Flow::Continue;
        }
        let checked = self.options.check_deadlock.unwrap_or(self.model.config().check_deadlock);
        if !checked || self.options.collect_deadlocks > 0 || self.outcome.deadlocked_states > 1 {
            return Flow::Continue;
        }
        let span = self.plan().sites[self.plan().root as usize].span;
        self.violated(ViolationKind::Deadlock, "deadlock".into(), span, behavior())
    }

    /// Between batches: shows progress now and then, and stops if a limit has been reached.
    fn pause(&mut self, queued: u64) -> Flow {
        if self.shown.elapsed() >= watch::PROGRESS_INTERVAL {
            self.shown = Instant::now();
            let Outcome { distinct_states, generated_states, depth, .. } = self.outcome;
            (self.progress)(&Progress {
                distinct_states,
                generated_states,
                queued,
                depth,
                elapsed: self.watch.started.elapsed(),
            });
        }
        self.outcome.stopped = self.outcome.stopped.or_else(|| self.watch.reason());
        if self.outcome.stopped.is_some() { Flow::Stop } else { Flow::Continue }
    }

    /// Lists every action and disjunct with its count. `witness` is asked only about those that were taken.
    fn cover(&mut self, counts: &[u64], mut witness: impl FnMut(u32) -> Option<Behavior>) {
        let plan = self.plan();
        let disjuncts = (0..).zip(&plan.sites).filter(|(_, site)| !site.is_action).map(|(id, _)| id);
        for id in plan.actions.iter().copied().chain(disjuncts) {
            let (site, steps) = (&plan.sites[id as usize], counts[id as usize]);
            let kind = if site.is_action { SiteKind::Action } else { SiteKind::Disjunct };
            let witness = (self.options.witnesses && steps > 0).then(|| witness(id)).flatten();
            self.outcome.coverage.push(Coverage {
                kind,
                name: site.name.clone(),
                def: site.def,
                span: site.span,
                steps,
                witness,
            });
        }
    }
}

fn symmetry(plan: &Plan, machine: &mut Machine<'_>) -> Result<Option<Symmetry>> {
    let group = |(code, span): &(crate::run::Code, _)| {
        code.run(machine).and_then(|set| Symmetry::generated_by(&set)).map_err(|error| error.at(*span))
    };
    plan.symmetry.as_ref().map(group).transpose()
}
