//! From a scenario's behaviour to steps of the reference model.

use rustc_hash::FxHashSet;

use super::{Group, Projection, Scenario, projected};
use crate::{Behavior, Cycle, Error, Label, Model, State, Step};

/// The search for the steps behind one step may look at so many states.
const BUDGET: usize = 200_000;

/// Why a behaviour has no counterpart in the reference model.
#[derive(Debug)]
pub enum Unexpanded {
    /// No steps lead from the end of `so_far` to `to`, as the scenario claims for a group or else for one action.
    NoSuchSteps {
        group: Option<usize>,
        so_far: Box<Behavior>,
        to: State,
    },
    /// The group has too many ways to go.
    BudgetSpent {
        group: usize,
    },
    Failed(Error),
}

impl From<Error> for Unexpanded {
    fn from(error: Error) -> Unexpanded {
        Unexpanded::Failed(error)
    }
}

impl Scenario {
    pub fn expand(
        &self,
        projection: &Projection,
        reference: &Model,
        behavior: &Behavior,
    ) -> Result<Behavior, Unexpanded> {
        let mut expanded =
            Behavior { initial: projected(reference, &behavior.initial), steps: Vec::new(), cycle: None };
        let mut extend = |label: &Label, to: &State| {
            let group = projection.group_of(label);
            let to = projected(reference, to);
            match self.steps_between(reference, group, expanded.last(), &to)? {
                Some(steps) => expanded.steps.extend(steps),
                None => {
                    return Err(Unexpanded::NoSuchSteps { group, so_far: Box::new(expanded.clone()), to });
                }
            }
            Ok(expanded.steps.len())
        };
        // Where each of the scenario's states is among the expanded ones.
        let mut positions = vec![0];
        for step in &behavior.steps {
            positions.push(extend(&step.label, &step.state)?);
        }
        let mut cycle = behavior.cycle.as_ref().map(|_| Cycle::Stutter);
        if let Some(Cycle::BackTo { state, label }) = &behavior.cycle
            && let Some(target) = behavior.states().nth(*state)
            && extend(label, target)? > positions[*state]
        {
            cycle = expanded
                .steps
                .pop()
                .map(|last| Cycle::BackTo { state: positions[*state], label: last.label });
        }
        Ok(Behavior { cycle, ..expanded })
    }

    fn steps_between(
        &self,
        reference: &Model,
        group: Option<usize>,
        from: &State,
        to: &State,
    ) -> Result<Option<Vec<Step>>, Unexpanded> {
        if let Some(at) = group {
            return self.steps_of_group(reference, at, from, to);
        }
        if from == to {
            return Ok(Some(Vec::new()));
        }
        let mut steps = reference.successors(from)?;
        steps.retain(|step| step.state == *to);
        // Where several actions have this effect, one that the scenario allows is meant.
        let is_disabled = |step: &Step| self.disabled.iter().any(|selector| selector.matches(&step.label));
        if let Some(step) = steps.into_iter().min_by_key(is_disabled) {
            return Ok(Some(vec![step]));
        }
        // Another checker may label the step of a group in its own way.
        let of_any = (0..self.groups.len()).map(|at| self.steps_of_group(reference, at, from, to));
        of_any.filter_map(Result::transpose).next().transpose()
    }

    /// Breadth first, so the fewest steps.
    fn steps_of_group(
        &self,
        reference: &Model,
        at: usize,
        from: &State,
        to: &State,
    ) -> Result<Option<Vec<Step>>, Unexpanded> {
        let group: &Group = &self.groups[at];
        // Each step with its parent and its number within the group.
        let mut nodes: Vec<(Option<usize>, usize, Step)> = Vec::new();
        let mut seen = FxHashSet::default();
        for parent in std::iter::once(None).chain((0..).map(Some)) {
            let (state, number) = match parent.map(|parent| nodes.get(parent)) {
                None => (from.clone(), 0),
                Some(Some((_, number, step))) => (step.state.clone(), number + 1),
                Some(None) => break,
            };
            if number == group.max_steps() || (number > 0 && !reference.within_constraints(&state)?) {
                continue;
            }
            for step in reference.successors(&state)? {
                if !group.allows(number, &step.label) || !seen.insert((number, step.state.clone())) {
                    continue;
                }
                let is_there = step.state == *to;
                nodes.push((parent, number, step));
                if is_there {
                    let back = std::iter::successors(nodes.last(), |(parent, ..)| nodes.get((*parent)?));
                    let steps: Vec<_> = back.map(|(.., step)| step.clone()).collect();
                    return Ok(Some(steps.into_iter().rev().collect()));
                }
            }
            if nodes.len() > BUDGET {
                return Err(Unexpanded::BudgetSpent { group: at });
            }
        }
        Ok(None)
    }
}
