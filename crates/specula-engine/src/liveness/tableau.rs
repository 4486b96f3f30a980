//! An automaton for a temporal formula, built only for the steps that occur.
//!
//! A state is the set of subformulas that the rest of the behaviour owes. A run is accepted if no
//! eventuality is put off forever.

use rustc_hash::FxHashMap;

use super::Bits;
use crate::compile::Formula;
use crate::{Error, Result};

/// The most ways in which one step may meet a set of obligations.
const MAX_CHOICES: usize = 4096;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Node {
    Atom(usize, bool),
    And(Vec<usize>),
    Or(Vec<usize>),
    Always(usize),
    Eventually(usize),
}

/// One way to meet obligations on a step.
#[derive(Clone, Default)]
struct Choice {
    owed: Bits,
    postponed: Bits,
}

impl Choice {
    fn asks_no_more_than(&self, other: &Self) -> bool {
        self.owed.is_subset(&other.owed) && self.postponed.is_subset(&other.postponed)
    }
}

#[derive(Default)]
pub(super) struct Tableau {
    nodes: Vec<Node>,
    node_numbers: FxHashMap<Node, usize>,
    /// The first is the initial state.
    states: Vec<Bits>,
    state_numbers: FxHashMap<Bits, u32>,
}

impl Tableau {
    pub(super) fn new(conjuncts: &[Formula]) -> Self {
        let mut tableau = Self::default();
        let owed = conjuncts.iter().map(|formula| tableau.node(formula)).collect();
        tableau.state(owed);
        tableau
    }

    fn node(&mut self, formula: &Formula) -> usize {
        let node = match formula {
            Formula::Atom { index, holds } => Node::Atom(*index, *holds),
            Formula::And(parts) => Node::And(parts.iter().map(|part| self.node(part)).collect()),
            Formula::Or(parts) => Node::Or(parts.iter().map(|part| self.node(part)).collect()),
            Formula::Always(inner) => Node::Always(self.node(inner)),
            Formula::Eventually(inner) => Node::Eventually(self.node(inner)),
        };
        *self.node_numbers.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            self.nodes.len() - 1
        })
    }

    fn state(&mut self, owed: Bits) -> u32 {
        *self.state_numbers.entry(owed).or_insert_with_key(|owed| {
            self.states.push(owed.clone());
            self.states.len() as u32 - 1
        })
    }

    pub(super) fn eventualities(&self) -> impl Iterator<Item = usize> {
        (0..self.nodes.len()).filter(|&node| matches!(self.nodes[node], Node::Eventually(_)))
    }

    /// The states that follow `state` on a step with these atoms, each with the eventualities put off.
    pub(super) fn successors(&mut self, state: u32, atoms: &Bits) -> Result<Vec<(u32, Bits)>> {
        let choices = self.all(self.states[state as usize].iter(), atoms)?;
        Ok(choices.into_iter().map(|choice| (self.state(choice.owed), choice.postponed)).collect())
    }

    fn all(&self, nodes: impl Iterator<Item = usize>, atoms: &Bits) -> Result<Vec<Choice>> {
        let mut choices = vec![Choice::default()];
        for node in nodes {
            let (own, mut combined) = (self.choices(node, atoms)?, Vec::new());
            for (a, b) in choices.iter().flat_map(|a| own.iter().map(move |b| (a, b))) {
                add(
                    &mut combined,
                    Choice { owed: a.owed.union(&b.owed), postponed: a.postponed.union(&b.postponed) },
                )?;
            }
            choices = combined;
        }
        Ok(choices)
    }

    fn choices(&self, node: usize, atoms: &Bits) -> Result<Vec<Choice>> {
        let mut choices = Vec::new();
        match &self.nodes[node] {
            Node::Atom(index, holds) => {
                choices.extend((atoms.contains(*index) == *holds).then(Choice::default))
            }
            Node::And(parts) => return self.all(parts.iter().copied(), atoms),
            Node::Or(parts) => {
                for &part in parts {
                    self.choices(part, atoms)?
                        .into_iter()
                        .try_for_each(|choice| add(&mut choices, choice))?;
                }
            }
            Node::Always(inner) => {
                choices = self.choices(*inner, atoms)?;
                choices.iter_mut().for_each(|choice| choice.owed.insert(node));
            }
            Node::Eventually(inner) => {
                choices = self.choices(*inner, atoms)?;
                add(&mut choices, Choice { owed: Bits::of(node), postponed: Bits::of(node) })?;
            }
        }
        Ok(choices)
    }
}

/// Keeps only choices that no other makes redundant.
fn add(choices: &mut Vec<Choice>, new: Choice) -> Result<()> {
    if !choices.iter().any(|choice| choice.asks_no_more_than(&new)) {
        choices.retain(|choice| !new.asks_no_more_than(choice));
        choices.push(new);
    }
    if choices.len() > MAX_CHOICES {
        return Err(Error::unsupported(format!(
            "this temporal formula branches more than {MAX_CHOICES} ways on one step"
        )));
    }
    Ok(())
}
