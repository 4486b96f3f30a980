//! A decider that follows a list of moves as far as it can, and then goes on at random.

use std::collections::{HashMap, VecDeque};

use specula_trace::job::Move;

use super::hash_of;
use crate::run::{Choice, Decider, Turn};

/// Seeded choice that prefers what has not been tried from the same state.
pub(crate) struct Random {
    seed: u64,
    tried: HashMap<u64, u32>,
    /// The state, and the decisions of the turn so far.
    situation: u64,
}

impl Random {
    pub(crate) fn new(seed: u64) -> Random {
        Random { seed, tried: HashMap::new(), situation: 0 }
    }

    /// SplitMix64. It is spelled out because a stored reproduction must behave the same in every release.
    pub(crate) fn below(&mut self, bound: u64) -> u64 {
        self.seed = self.seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mix = |z: u64, shift: u32, factor: u64| (z ^ (z >> shift)).wrapping_mul(factor);
        let z = mix(mix(self.seed, 30, 0xbf58_476d_1ce4_e5b9), 27, 0x94d0_49bb_1331_11eb);
        (z ^ (z >> 31)) % bound.max(1)
    }

    fn choose(&mut self, choices: &[Choice]) -> usize {
        let keys: Vec<u64> = choices.iter().map(|choice| hash_of((self.situation, &choice.label))).collect();
        // Faults are few, and spent early they would never meet a deep state.
        let weight = |(choice, key): (&Choice, &u64)| {
            let tries = u64::from(self.tried.get(key).copied().unwrap_or(0));
            1 + (if choice.is_fault { 1 << 14 } else { 1 << 16 }) / (1 + tries).pow(2)
        };
        let weights: Vec<u64> = choices.iter().zip(&keys).map(weight).collect();
        let mut point = self.below(weights.iter().sum());
        let chosen = weights
            .iter()
            .position(|&weight| point.checked_sub(weight).map(|rest| point = rest).is_none())
            .unwrap_or(0);
        *self.tried.entry(keys[chosen]).or_default() += 1;
        self.situation = keys[chosen];
        chosen
    }
}

/// The failure at which a walk ends.
pub(crate) enum Until {
    AnyFailure,
    Failure(String),
    /// Only a panic, or having nothing left to do, ends it.
    TheEnd,
}

pub(crate) struct Walk {
    script: VecDeque<Move>,
    /// The scripted picks of the turn under way.
    picks: VecDeque<(String, String)>,
    random: Option<Random>,
    until: Until,
}

impl Walk {
    /// A move of `script` that is not possible is skipped. Without `random` the run ends with the script.
    pub(crate) fn new(script: Vec<Move>, random: Option<Random>, until: Until) -> Walk {
        let mut script = VecDeque::from(script);
        let set_up =
            script.front().is_some_and(|first| first.mover.is_empty()).then(|| script.pop_front()).flatten();
        Walk { script, picks: set_up.map(|set_up| set_up.picks.into()).unwrap_or_default(), random, until }
    }

    pub(crate) fn into_random(self) -> Random {
        self.random.unwrap_or_else(|| Random::new(0))
    }
}

impl Decider for Walk {
    fn decide(&mut self, pick: Option<&str>, choices: &[Choice]) -> Option<usize> {
        let position = |label: &str| choices.iter().position(|choice| choice.label == label);
        if let Some(name) = pick {
            let scripted =
                self.picks.iter().position(|(known, _)| known == name).and_then(|at| self.picks.remove(at));
            let scripted = scripted.and_then(|(_, label)| position(&label));
            return scripted
                .or_else(|| Some(self.random.as_mut().map_or(0, |random| random.choose(choices))));
        }
        while let Some(next) = self.script.pop_front() {
            if let Some(chosen) = position(&next.mover) {
                self.picks = next.picks.into();
                return Some(chosen);
            }
        }
        self.picks.clear();
        Some(self.random.as_mut()?.choose(choices))
    }

    fn goes_on(&mut self, turn: &Turn) -> bool {
        if let Some(random) = &mut self.random {
            // Threads' own progress is not in the state, so the last mover stands in for it.
            random.situation = hash_of((&turn.state, turn.by_actor.then_some(&turn.step.mover)));
        }
        let failed = match &self.until {
            Until::AnyFailure => !turn.failures.is_empty(),
            Until::Failure(property) => turn.failures.iter().any(|failure| failure.property == *property),
            Until::TheEnd => false,
        };
        !failed && (!turn.at_bound || !self.script.is_empty())
    }
}
