//! Judges one given behaviour by a model's own properties and fairness.

use super::expand::holding;
use super::{Violation, ViolationKind};
use crate::liveness::{self, Graph, Lasso};
use crate::{At, Behavior, Cycle, Model, Result, State, Step};

impl Model {
    /// Each property that the behaviour breaks, with the part of it that does, the shortest first.
    /// The steps must be this model's.
    pub fn violations_in(&self, behavior: &Behavior) -> Result<Vec<Violation>> {
        let states: Vec<_> = behavior.states().collect();
        let mut found: Vec<Violation> = Vec::new();
        for (at, state) in states.iter().enumerate() {
            // Beyond a violation the model may not even make sense.
            let is_sound = found.is_empty();
            for check in &self.plan.checks {
                let applies = match check.kind {
                    ViolationKind::InitialProperty => at == 0,
                    ViolationKind::ActionProperty => at > 0,
                    _ => true,
                };
                if !applies || found.iter().any(|known| known.name == check.name) {
                    continue;
                }
                match self
                    .plan
                    .pool
                    .run(At::Step(states[at.saturating_sub(1)], state), |machine| check.holds(machine))
                {
                    Err(error) if is_sound => return Err(error.at(check.span)),
                    Ok(true) | Err(_) => continue,
                    Ok(false) => {}
                }
                let prefix = Behavior {
                    initial: behavior.initial.clone(),
                    steps: behavior.steps[..at].to_vec(),
                    cycle: None,
                };
                found.push(Violation {
                    kind: check.kind,
                    name: check.name.clone(),
                    span: check.span,
                    behavior: Some(prefix),
                });
            }
        }
        if behavior.cycle.is_some() && self.checks_liveness() {
            let (graph, temporal) = (self.graph_of(behavior, &states)?, &self.plan.temporal);
            for (name, span, property) in &temporal.properties {
                let lasso = liveness::violation(&graph, &temporal.fairness, property, None)
                    .map_err(|error| error.at(*span))?;
                found.extend(lasso.map(|lasso| Violation {
                    kind: ViolationKind::Temporal,
                    name: name.clone(),
                    span: *span,
                    behavior: Some(along(behavior, &states, &lasso)),
                }));
            }
        }
        Ok(found)
    }

    /// One node for each position.
    fn graph_of(&self, behavior: &Behavior, states: &[&State]) -> Result<Graph> {
        let temporal = &self.plan.temporal;
        let atoms =
            |atoms: &[_], from, to| self.plan.pool.run(At::Step(from, to), |machine| holding(atoms, machine));
        let mut graph = Graph::default();
        graph.initial = 1;
        for (at, state) in states.iter().enumerate() {
            let next = match behavior.cycle {
                _ if at + 1 < states.len() => Some(at + 1),
                Some(Cycle::BackTo { state, .. }) => Some(state),
                _ => None,
            };
            let edge = next.map(|next| Ok((next as u32, atoms(&temporal.step_atoms, state, states[next])?)));
            let edge: Result<Option<_>> = edge.transpose();
            let stutter = atoms(&temporal.step_atoms, state, state)?;
            graph.add_node(&atoms(&temporal.state_atoms, state, state)?, stutter, edge?.into_iter());
        }
        Ok(graph)
    }
}

/// The behaviour that goes through the positions of a lasso, which may stop earlier than `behavior` does.
fn along(behavior: &Behavior, states: &[&State], lasso: &Lasso) -> Behavior {
    let label = |from: u32| match (behavior.steps.get(from as usize), &behavior.cycle) {
        (Some(Step { label, .. }), _) | (None, Some(Cycle::BackTo { label, .. })) => Some(label.clone()),
        _ => None,
    };
    let steps = |nodes: &[u32]| -> Vec<Step> {
        let moves = nodes.windows(2).filter(|pair| pair[0] != pair[1]);
        moves
            .filter_map(|pair| Some(Step { label: label(pair[0])?, state: states[pair[1] as usize].clone() }))
            .collect()
    };
    let back_to = steps(&lasso.nodes[..=lasso.back_to]).len();
    let mut steps = steps(&[&lasso.nodes[..], &[lasso.nodes[lasso.back_to]]].concat());
    let last = if steps.len() > back_to { steps.pop() } else { None };
    let cycle = last.map_or(Cycle::Stutter, |last| Cycle::BackTo { state: back_to, label: last.label });
    Behavior { initial: behavior.initial.clone(), steps, cycle: Some(cycle) }
}
