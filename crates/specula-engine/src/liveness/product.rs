//! The state graph and the tableau, run side by side.

use std::collections::hash_map::Entry;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustc_hash::FxHashMap;

use super::acceptance::Predicates;
use super::tableau::Tableau;
use super::{Bits, Graph, Lasso, span_of};
use crate::{Error, ErrorKind, Result};

struct Node {
    state: u32,
    tableau: u32,
    /// The node before it on a shortest path; itself if it is initial.
    parent: u32,
}

/// Nodes are numbered breadth first, so a lower number is no further from the start.
#[derive(Default)]
pub(super) struct Product {
    nodes: Vec<Node>,
    ends: Vec<usize>,
    /// Targets and colours.
    edges: Vec<(u32, u32)>,
    /// The predicates that hold of the edges of each colour.
    colors: Vec<Bits>,
}

impl Product {
    pub(super) fn new(
        graph: &Graph,
        tableau: &mut Tableau,
        predicates: &Predicates,
        interrupt: Option<&AtomicBool>,
    ) -> Result<Self> {
        let mut product = Self::default();
        let (mut numbers, mut moves) = (FxHashMap::default(), FxHashMap::default());
        for state in (0..graph.initial).take_while(|&state| graph.is_explored(state)) {
            numbers.insert((state, 0), state);
            product.nodes.push(Node { state, tableau: 0, parent: state });
        }
        while let Some(&Node { state, tableau: owed, .. }) = product.nodes.get(product.ends.len()) {
            if interrupt.is_some_and(|flag| flag.load(Relaxed)) {
                return Err(Error::new(ErrorKind::Interrupted, "the run was interrupted"));
            }
            let parent = product.ends.len() as u32;
            for &(state, label) in graph.edges(state).iter().filter(|(to, _)| graph.is_explored(*to)) {
                let moves: &Vec<_> = match moves.entry((owed, label)) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => {
                        new.insert(product.moves(tableau, owed, &graph.labels[label as usize], predicates)?)
                    }
                };
                for &(tableau, color) in moves {
                    let target = *numbers.entry((state, tableau)).or_insert_with(|| {
                        product.nodes.push(Node { state, tableau, parent });
                        product.nodes.len() as u32 - 1
                    });
                    product.edges.push((target, color));
                }
            }
            product.ends.push(product.edges.len());
        }
        Ok(product)
    }

    /// The tableau's next states on a step, each with the colour of its edge.
    fn moves(
        &mut self,
        tableau: &mut Tableau,
        state: u32,
        atoms: &Bits,
        predicates: &Predicates,
    ) -> Result<Vec<(u32, u32)>> {
        let colored = |(next, postponed)| {
            self.colors.push(predicates.of_edge(atoms, &postponed));
            (next, self.colors.len() as u32 - 1)
        };
        Ok(tableau.successors(state, atoms)?.into_iter().map(colored).collect())
    }

    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn edge_count(&self, node: u32) -> usize {
        span_of(&self.ends, node).len()
    }

    /// An edge's target, and the predicates that hold of it.
    pub(super) fn edge(&self, node: u32, index: usize) -> (u32, &Bits) {
        let (target, color) = self.edges[span_of(&self.ends, node).start + index];
        (target, &self.colors[color as usize])
    }

    /// A shortest path from an initial node to just before `node`.
    pub(super) fn path_before(&self, node: u32) -> Vec<u32> {
        let parent = |&node: &u32| Some(self.nodes[node as usize].parent).filter(|&parent| parent != node);
        let mut path: Vec<_> = std::iter::successors(parent(&node), parent).collect();
        path.reverse();
        path
    }

    /// The states along a path and the cycle after it, without stuttering or needless repetition.
    pub(super) fn lasso(&self, prefix: &[u32], cycle: &[u32]) -> Lasso {
        let states = |nodes: &[u32]| {
            let mut states: Vec<_> = nodes.iter().map(|&node| self.nodes[node as usize].state).collect();
            states.dedup();
            states
        };
        let (mut prefix, mut cycle) = (states(prefix), states(cycle));
        if cycle.len() > 1 && cycle.first() == cycle.last() {
            cycle.pop();
        }
        prefix.pop_if(|last| cycle.first() == Some(last));
        while cycle.len() > 1 && prefix.pop_if(|last| cycle.last() == Some(last)).is_some() {
            cycle.rotate_right(1);
        }
        Lasso { back_to: prefix.len(), nodes: prefix.into_iter().chain(cycle).collect() }
    }
}
