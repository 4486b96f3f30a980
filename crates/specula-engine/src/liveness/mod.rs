//! Looks in the state graph for a fair behaviour that violates a temporal property.
//!
//! The negated property is split into disjuncts. In each, the conjuncts that speak only of what happens
//! infinitely often, as fairness does, become an [`acceptance`] condition on cycles. The others go through
//! a [`tableau`], whose product with the graph is searched for a cycle that meets the condition.

mod acceptance;
mod bits;
mod cycles;
mod product;
mod tableau;

use std::sync::atomic::AtomicBool;

use rustc_hash::FxHashMap;

pub(crate) use bits::Bits;

use crate::Result;
use crate::compile::Formula;
use acceptance::{Condition, Predicates};
use product::Product;
use tableau::Tableau;

/// The explored states, numbered from 0 with the initial ones first. Each edge is labelled with the atoms
/// that hold of its step. A state that has not been explored has no edges, not even its stuttering one.
#[derive(Default)]
pub(crate) struct Graph {
    pub initial: u32,
    /// Where each explored state's edges end.
    ends: Vec<usize>,
    /// Targets and labels.
    edges: Vec<(u32, u32)>,
    labels: Vec<Bits>,
    label_numbers: FxHashMap<Bits, u32>,
}

impl Graph {
    /// Adds the next state, given the atoms of the state, of its stuttering step and of its other steps.
    pub(crate) fn add_node(&mut self, state: &Bits, stutter: Bits, steps: impl Iterator<Item = (u32, Bits)>) {
        let stutter = (self.ends.len() as u32, self.label(state, stutter));
        let mut edges: Vec<_> = steps.map(|(to, atoms)| (to, self.label(state, atoms))).collect();
        edges.sort_unstable();
        edges.dedup();
        self.edges.push(stutter);
        self.edges.extend(edges.into_iter().filter(|&edge| edge != stutter));
        self.ends.push(self.edges.len());
    }

    fn label(&mut self, state: &Bits, mut step: Bits) -> u32 {
        step.extend(state);
        *self.label_numbers.entry(step).or_insert_with_key(|atoms| {
            self.labels.push(atoms.clone());
            self.labels.len() as u32 - 1
        })
    }

    fn is_explored(&self, node: u32) -> bool {
        (node as usize) < self.ends.len()
    }

    fn edges(&self, node: u32) -> &[(u32, u32)] {
        &self.edges[span_of(&self.ends, node)]
    }
}

/// The part of a flat list that belongs to `node`, given where each node's part ends.
fn span_of(ends: &[usize], node: u32) -> std::ops::Range<usize> {
    let node = node as usize;
    node.checked_sub(1).map_or(0, |before| ends[before])..ends[node]
}

/// A path whose last node leads back to the one at `back_to`, which may be itself.
pub(crate) struct Lasso {
    pub nodes: Vec<u32>,
    pub back_to: usize,
}

pub(crate) fn violation(
    graph: &Graph,
    fairness: &[Formula],
    property: &Formula,
    interrupt: Option<&AtomicBool>,
) -> Result<Option<Lasso>> {
    let mut disjuncts = Vec::new();
    flatten(property.clone().negated(), false, &mut disjuncts);
    // Those that need no tableau share one pass over the graph.
    let (mut tails, others): (Vec<_>, Vec<_>) =
        disjuncts.into_iter().partition(|disjunct| Predicates::default().condition(disjunct).is_some());
    if !tails.is_empty() {
        tails = vec![Formula::Or(tails)];
    }
    for disjunct in others.into_iter().chain(tails) {
        let mut conjuncts = Vec::new();
        flatten(Formula::And(fairness.iter().cloned().chain([disjunct]).collect()), true, &mut conjuncts);
        if let Some(lasso) = satisfy(graph, conjuncts, interrupt)? {
            return Ok(Some(lasso));
        }
    }
    Ok(None)
}

fn flatten(formula: Formula, conjunction: bool, found: &mut Vec<Formula>) {
    match formula {
        Formula::And(parts) if conjunction || parts.len() == 1 => {
            parts.into_iter().for_each(|part| flatten(part, conjunction, found))
        }
        Formula::Or(parts) if !conjunction || parts.len() == 1 => {
            parts.into_iter().for_each(|part| flatten(part, conjunction, found))
        }
        other => found.push(other),
    }
}

fn satisfy(graph: &Graph, conjuncts: Vec<Formula>, interrupt: Option<&AtomicBool>) -> Result<Option<Lasso>> {
    let (mut predicates, mut conditions, mut rest) = (Predicates::default(), Vec::new(), Vec::new());
    for conjunct in conjuncts {
        match predicates.condition(&conjunct) {
            Some(condition) => conditions.push(condition),
            None => rest.push(conjunct),
        }
    }
    let mut tableau = Tableau::new(&rest);
    conditions.extend(tableau.eventualities().map(|eventuality| predicates.fulfilment(eventuality)));
    let product = Product::new(graph, &mut tableau, &predicates, interrupt)?;
    Ok(cycles::accepted(&product, &Condition::All(conditions))
        .map(|(prefix, cycle)| product.lasso(&prefix, &cycle)))
}
