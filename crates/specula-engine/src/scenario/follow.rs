//! Behaviours of the reference model, held against a scenario as far as they stay within it.
//!
//! Whether they stay within it is decided from their labels and the scenario's description, never from its module.
//! So a module that allows too little is found out.

use rustc_hash::FxHashMap;

use super::{Projection, Rest, Scenario, Target};
use crate::{Label, Model, Result, State, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    /// All of it stays within the scenario, which has it. It may end in the middle of a group.
    Within,
    /// It leaves the scenario, which has it up to there.
    Leaves,
    /// The steps before `end` stay within the scenario, which lacks the last of them, or the group that they end.
    Missing { end: usize, group: Option<usize> },
}

pub struct Follower<'f> {
    scenario: &'f Scenario,
    projection: &'f Projection,
    reference: &'f Model,
    projected: &'f Model,
    initial: Vec<State>,
    successors: FxHashMap<State, Vec<Step>>,
}

/// How much of the scenario's allowance is used.
#[derive(Clone)]
struct Ledger {
    counts: Vec<u32>,
    phase: usize,
}

enum Run {
    Complete(usize, Ledger),
    Unfinished,
    Outside,
}

impl Ledger {
    /// After a step that is each target that `is` accepts, if the scenario allows it.
    fn after(&self, scenario: &Scenario, is: impl Fn(&Target) -> bool) -> Option<Ledger> {
        let mut next = self.clone();
        for (count, (_, limit)) in
            next.counts.iter_mut().zip(&scenario.bounds).filter(|(_, (target, _))| is(target))
        {
            *count = (*count < *limit).then(|| *count + 1)?;
        }
        let mut listed =
            (0..scenario.phases.len()).filter(|at| scenario.phases[*at].iter().any(&is)).peekable();
        if listed.peek().is_some() {
            next.phase = listed.find(|at| *at >= self.phase)?;
        }
        Some(next)
    }

    fn after_step(&self, scenario: &Scenario, label: &Label) -> Option<Ledger> {
        let is_disabled = scenario.disabled.iter().any(|selector| selector.matches(label));
        self.after(scenario, |target| matches!(target, Target::Steps(selector) if selector.matches(label)))
            .filter(|_| !is_disabled)
    }
}

impl<'f> Follower<'f> {
    /// `projected` is the model of the scenario's module.
    pub fn new(
        scenario: &'f Scenario,
        projection: &'f Projection,
        reference: &'f Model,
        projected: &'f Model,
    ) -> Result<Follower<'f>> {
        Ok(Follower {
            scenario,
            projection,
            reference,
            projected,
            initial: projected.initial_states()?,
            successors: FxHashMap::default(),
        })
    }

    /// Each step must change the state.
    pub fn follow(&mut self, initial: &State, steps: &[Step]) -> Result<Fit> {
        let shows = |state: &State, wanted: &State| state.values().starts_with(wanted.values());
        let mut states: Vec<_> = self.initial.iter().filter(|state| shows(state, initial)).cloned().collect();
        let (mut ledger, mut done) = (Ledger { counts: vec![0; self.scenario.bounds.len()], phase: 0 }, 0);
        while !states.is_empty() && done < steps.len() {
            let from = done.checked_sub(1).map_or(initial, |last| &steps[last].state);
            let (group, run) = self.next_run(from, &steps[done..], &ledger)?;
            match run {
                Run::Complete(length, after) => (done, ledger) = (done + length, after),
                Run::Unfinished if done > 0 => return Ok(Fit::Within),
                Run::Unfinished | Run::Outside => return Ok(Fit::Leaves),
            }
            // Another step of the scenario may happen to end in the same state.
            let is_meant = |step: &&Step| {
                self.projection.group_of(&step.label) == group && shows(&step.state, &steps[done - 1].state)
            };
            for state in std::mem::take(&mut states) {
                if !self.successors.contains_key(&state) {
                    self.successors.insert(state.clone(), self.projected.successors(&state)?);
                }
                for step in self.successors[&state].iter().filter(is_meant) {
                    states.extend((!states.contains(&step.state)).then(|| step.state.clone()));
                }
            }
            if states.is_empty() {
                return Ok(Fit::Missing { end: done, group });
            }
        }
        Ok(if done > 0 { Fit::Within } else { Fit::Leaves })
    }

    /// The step of the scenario with which `steps` start, and its group.
    fn next_run(&self, from: &State, steps: &[Step], ledger: &Ledger) -> Result<(Option<usize>, Run)> {
        let (groups, label) = (&self.scenario.groups, &steps[0].label);
        if !groups.iter().flat_map(|group| group.members()).any(|member| member.matches(label)) {
            let after = ledger.after_step(self.scenario, label);
            let after = if self.is_constrained(from, &steps[0].state)? { None } else { after };
            return Ok((None, after.map_or(Run::Outside, |after| Run::Complete(1, after))));
        }
        let mut best = Run::Outside;
        for at in 0..groups.len() {
            match self.run_of(at, from, steps, ledger)? {
                Run::Outside => {}
                Run::Unfinished => best = Run::Unfinished,
                complete => return Ok((Some(at), complete)),
            }
        }
        Ok((None, best))
    }

    fn run_of<'s>(&self, at: usize, mut from: &'s State, steps: &'s [Step], ledger: &Ledger) -> Result<Run> {
        let (scenario, group) = (self.scenario, &self.scenario.groups[at]);
        let Some(mut ledger) = ledger.after(scenario, |target| *target == Target::Group(at)) else {
            return Ok(Run::Outside);
        };
        // A written step shows no single steps to count.
        let take = |ledger: &Ledger, number, from: &State, step: &Step| -> Result<Option<Ledger>> {
            let is_allowed = group.allows(number, &step.label) && !self.is_constrained(from, &step.state)?;
            let after = ledger.after_step(scenario, &step.label).filter(|_| is_allowed);
            Ok(after.map(|after| if group.written().is_some() { ledger.clone() } else { after }))
        };
        for number in 0..group.max_steps() {
            if let Some(step) = steps.get(number)
                && let Some(after) = take(&ledger, number, from, step)?
            {
                (ledger, from) = (after, &step.state);
                continue;
            }
            let mut is_settled = number > 0 && matches!(group.rest, Rest::UntilSettled { .. });
            for step in if is_settled { self.reference.successors(from)? } else { Vec::new() } {
                is_settled &= step.state == *from || take(&ledger, number, from, &step)?.is_none();
            }
            return Ok(match is_settled {
                true => Run::Complete(number, ledger),
                false if number == steps.len() => Run::Unfinished,
                false => Run::Outside,
            });
        }
        Ok(Run::Complete(group.max_steps(), ledger))
    }

    fn is_constrained(&self, from: &State, to: &State) -> Result<bool> {
        Ok(!self.reference.within_constraints(from)?
            || !self.reference.within_action_constraints(from, to)?)
    }
}
