//! Tries every move in every state, nearest states first.
//!
//! Random runs rarely come to the far end of even a small space, such as a full pool. That is where the code may
//! take a step that its model does not have.

use std::collections::{BTreeMap, HashMap};

use specula_trace::Event;
use specula_trace::job::Trouble;

use super::hash_of;
use crate::run::{Choice, Decider, Run, Runner, Turn};

pub(super) struct Swept {
    /// The states in which every move was tried.
    pub(super) states: usize,
    pub(super) is_complete: bool,
}

/// Hands each run to `take`, until `budget` moves are spent.
pub(super) fn sweep(
    runner: &mut Runner,
    mut budget: usize,
    mut take: impl FnMut(Run),
) -> Result<Swept, Trouble> {
    let mut sweep = Sweep { nodes: vec![Node::default()], ..Sweep::default() };
    let mut next = 0;
    while budget > 0 && next < sweep.nodes.len() {
        let (script, trying) = (sweep.nodes[next].script.clone(), (next == 0).then_some((0, 0)));
        let before = sweep.tried;
        sweep.run = Position { script, trying, ..Position::default() };
        let run;
        (run, sweep) = runner.run(sweep)?;
        sweep.end_turn();
        budget = budget.saturating_sub(run.turns.len().max(1));
        // State that is not recorded can make a script lead elsewhere.
        sweep.nodes[next].is_done |= sweep.tried == before;
        next += sweep.nodes[next..].iter().take_while(|node| node.is_done).count();
        if !run.turns.is_empty() {
            take(run);
        }
    }
    let states = sweep.nodes[1..].iter().filter(|node| node.is_done).count();
    Ok(Swept { states, is_complete: next == sweep.nodes.len() && !sweep.met_bound })
}

/// A state between turns. The first node stands for the driver's set-up.
#[derive(Default)]
struct Node {
    /// The decisions that lead to it.
    script: Vec<usize>,
    /// The decisions of its next turn, each with its number of choices. They count up like an odometer.
    next_turn: Vec<(usize, usize)>,
    is_done: bool,
}

#[derive(Default)]
struct Position {
    script: Vec<usize>,
    taken: Vec<usize>,
    /// The node whose turn is under way, and how many of its decisions are made.
    trying: Option<(usize, usize)>,
    state: u64,
    /// What each actor has done, which stands in for its program counter and locals.
    histories: BTreeMap<String, u64>,
}

#[derive(Default)]
struct Sweep {
    nodes: Vec<Node>,
    known: HashMap<u64, usize>,
    tried: u64,
    met_bound: bool,
    run: Position,
}

impl Sweep {
    fn end_turn(&mut self) {
        let Some((node, made)) = self.run.trying.take() else { return };
        let node = &mut self.nodes[node];
        node.next_turn.truncate(made);
        while node.next_turn.pop_if(|(chosen, count)| *chosen + 1 >= *count).is_some() {}
        node.next_turn.last_mut().into_iter().for_each(|(chosen, _)| *chosen += 1);
        node.is_done = node.next_turn.is_empty();
        self.tried += 1;
    }

    fn arrive(&mut self, choices: &[Choice]) -> usize {
        let labels: Vec<_> = choices.iter().map(|choice| &choice.label).collect();
        *self.known.entry(hash_of((self.run.state, &self.run.histories, labels))).or_insert_with(|| {
            self.nodes.push(Node { script: self.run.taken.clone(), ..Node::default() });
            self.nodes.len() - 1
        })
    }
}

impl Decider for Sweep {
    fn decide(&mut self, _: Option<&str>, choices: &[Choice]) -> Option<usize> {
        let chosen = match self.run.script.get(self.run.taken.len()) {
            Some(scripted) => *scripted,
            None => {
                let (node, made) = self.run.trying.unwrap_or_else(|| (self.arrive(choices), 0));
                let turn = &mut Some(&mut self.nodes[node]).filter(|node| !node.is_done)?.next_turn;
                turn.extend((made == turn.len()).then_some((0, choices.len())));
                self.run.trying = Some((node, made + 1));
                turn[made].0
            }
        };
        self.run.taken.push(chosen);
        Some(chosen).filter(|chosen| *chosen < choices.len())
    }

    fn goes_on(&mut self, turn: &Turn) -> bool {
        self.end_turn();
        self.run.state = hash_of(&turn.state);
        if turn.by_actor || turn.step.mover.is_empty() {
            let events: Vec<_> = turn.step.events.iter().map(Event::to_string).collect();
            let history = self.run.histories.entry(turn.step.mover.clone()).or_default();
            *history = hash_of((*history, &turn.step.picks, events));
        }
        self.met_bound |= turn.at_bound;
        turn.failures.is_empty() && !turn.at_bound
    }
}
