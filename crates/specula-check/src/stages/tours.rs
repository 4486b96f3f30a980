//! Behaviours that together take every step of a model, nearest states first.
//!
//! The driver's sweep goes by the states that it can see. Where part of the state is opaque, it takes many for one,
//! and only the model can say which runs lead somewhere new.

use std::collections::HashMap;

use specula_engine::{Behavior, Model, State, Step};

/// After its first new step a tour goes on for so long, if there are new ones.
const FURTHER_STEPS: usize = 25;

struct Node {
    state: State,
    /// The node before it on a shortest way, and the step from there.
    parent: Option<(usize, Step)>,
    /// Its steps that no tour has taken, with their targets, once they are known.
    untaken: Option<Vec<(Step, usize)>>,
}

struct Graph<'m> {
    model: &'m Model,
    nodes: Vec<Node>,
    numbers: HashMap<State, usize>,
}

/// Stops once the tours have `budget` steps. Says whether they take every step.
pub(super) fn tours(model: &Model, budget: usize) -> (Vec<Behavior>, bool) {
    let mut graph = Graph { model, nodes: Vec::new(), numbers: HashMap::new() };
    model.initial_states().into_iter().flatten().for_each(|state| _ = graph.number(&state, None));
    let (mut tours, mut spent, mut next) = (Vec::new(), 0, 0);
    while next < graph.nodes.len() && spent < budget {
        if graph.untaken(next).is_empty() {
            next += 1;
            continue;
        }
        let (mut tour, mut at) = (graph.way_to(next), next);
        for _ in 0..FURTHER_STEPS {
            let Some((step, target)) = graph.untaken(at).pop() else { break };
            tour.steps.push(step);
            at = target;
        }
        spent += tour.steps.len();
        tours.push(tour);
    }
    (tours, next == graph.nodes.len())
}

impl Graph<'_> {
    fn number(&mut self, state: &State, parent: Option<(usize, Step)>) -> usize {
        *self.numbers.entry(state.clone()).or_insert_with(|| {
            self.nodes.push(Node { state: state.clone(), parent, untaken: None });
            self.nodes.len() - 1
        })
    }

    fn untaken(&mut self, at: usize) -> &mut Vec<(Step, usize)> {
        if self.nodes[at].untaken.is_none() {
            let mut steps = self.model.successors(&self.nodes[at].state).unwrap_or_default();
            steps.retain(|step| self.model.within_constraints(&step.state).unwrap_or(false));
            let with_target = |step: Step| {
                let target = self.number(&step.state, Some((at, step.clone())));
                (step, target)
            };
            let mut steps: Vec<_> = steps.into_iter().map(with_target).collect();
            // Those that stay are taken before one that leaves.
            steps.sort_by_key(|(_, target)| *target == at);
            self.nodes[at].untaken = Some(steps);
        }
        self.nodes[at].untaken.get_or_insert_default()
    }

    fn way_to(&self, mut at: usize) -> Behavior {
        let mut steps = Vec::new();
        while let Some((parent, step)) = &self.nodes[at].parent {
            steps.push(step.clone());
            at = *parent;
        }
        steps.reverse();
        Behavior { initial: self.nodes[at].state.clone(), steps, cycle: None }
    }
}
