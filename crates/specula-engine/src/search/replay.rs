//! Takes steps a second time, with their labels, to rebuild the behaviours that the search did not keep.

use std::sync::Weak;

use super::expand::{Expander, Rules};
use crate::liveness::Lasso;
use crate::model::{Plan, label};
use crate::run::{Context, Flow, Machine};
use crate::{Behavior, Cycle, Label, State, Step};

pub(super) struct Replayer<'a> {
    plan: &'a Plan,
    expander: Expander<'a>,
}

impl<'a> Replayer<'a> {
    pub(super) fn new(rules: &'a Rules<'a>, context: &Context) -> Self {
        let mut expander = Expander::new(rules, Machine::new(&rules.plan.pool.program));
        expander.machine.interrupt = Weak::new();
        expander.machine.context = Context { muted: true, ..context.clone() };
        Self { plan: rules.plan, expander }
    }

    /// The first solution that `wanted` accepts, from `state` or else of the initial predicate.
    fn find(
        &mut self,
        state: Option<&State>,
        level: usize,
        mut wanted: impl FnMut(&mut Machine<'a>, &mut super::expand::Inspector<'a>) -> bool,
    ) -> Option<(Option<Label>, State)> {
        let (init, next) = self.plan.behavior.as_ref()?;
        let Expander { machine, inspector, .. } = &mut self.expander;
        machine.load(state.map(State::values));
        machine.context.level = level;
        machine.tracer = Some(Box::default());
        let mut found = None;
        let searched = if state.is_some() { next } else { init }.run(machine, &mut |machine| {
            if !wanted(machine, inspector) {
                return Ok(Flow::Continue);
            }
            found = Some((
                machine.traced_label().map(|traced| label(&self.plan.sites, traced)),
                machine.next_state()?,
            ));
            Ok(Flow::Stop)
        });
        searched.ok().and(found)
    }

    /// Solution number `index`.
    pub(super) fn nth(&mut self, state: Option<&State>, level: usize, index: u32) -> Option<State> {
        let mut indices = 0..;
        self.find(state, level, |_, _| indices.next() == Some(index)).map(|(_, state)| state)
    }

    /// The first step from `state` that goes through a site.
    pub(super) fn through(&mut self, state: &State, level: usize, site: u32) -> Option<Step> {
        let is_action = self.plan.sites[site as usize].is_action;
        let (label, state) = self.find(Some(state), level, |machine, _| match &machine.tracer {
            Some(tracer) if !is_action => tracer.sites.iter().any(|(passed, _)| *passed == site),
            _ => machine.action.site == Some(site),
        })?;
        Some(Step { label: label?, state })
    }

    /// Under a `VIEW` or `SYMMETRY`, `to` may only stand for the true successor. A model that watches the
    /// search may not take the step again at all; then the label is that of `Next` as a whole.
    fn label(&mut self, from: &State, to: &State, level: usize) -> Label {
        let exact = self.find(Some(from), level, |machine, _| machine.next_values().eq(to.values()));
        let found = exact.or_else(|| {
            let Expander { machine, inspector, .. } = &mut self.expander;
            machine.load_next(Some(to.values()));
            let wanted = inspector.fingerprint(machine).ok()?;
            self.find(Some(from), level, |machine, inspector| inspector.fingerprint(machine) == Ok(wanted))
        });
        found
            .and_then(|(label, _)| label)
            .unwrap_or_else(|| label(&self.plan.sites, (self.plan.root, Vec::new())))
    }

    pub(super) fn labelled(&mut self, states: Vec<State>) -> Option<Behavior> {
        let mut states = states.into_iter();
        let mut behavior = Behavior { initial: states.next()?, steps: Vec::new(), cycle: None };
        for state in states {
            let label = self.label(behavior.last(), &state, behavior.steps.len() + 1);
            behavior.steps.push(Step { label, state });
        }
        Some(behavior)
    }

    /// `states` has one state for each node of the lasso.
    pub(super) fn looped(&mut self, lasso: &Lasso, states: Vec<State>) -> Option<Behavior> {
        let target = states.get(lasso.back_to)?.clone();
        let mut behavior = self.labelled(states)?;
        behavior.cycle = Some(if lasso.back_to == behavior.steps.len() {
            Cycle::Stutter
        } else {
            Cycle::BackTo {
                state: lasso.back_to,
                label: self.label(behavior.last(), &target, behavior.steps.len() + 1),
            }
        });
        Some(behavior)
    }
}
