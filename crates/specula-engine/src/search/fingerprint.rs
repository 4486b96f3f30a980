//! The fingerprint of a state is a sum with one term for each variable, so a step costs only what it changes.

use super::symmetry::{Hasher, Symmetry};
use crate::compile::traits::variables_in;
use crate::model::View;
use crate::run::Machine;
use crate::value::hash::{UNLISTABLE, scramble};
use crate::{Result, Value};

/// Under a symmetry there is one sum, or lane, for each permutation, and the least stands for them all.
pub(super) struct Fingerprinter<'a> {
    view: Option<&'a View>,
    hasher: Option<Hasher<'a>>,
    /// The content hash of each variable of the state that steps start from.
    hashes: Vec<u64>,
    /// For each of those variables, its term in each lane.
    terms: Vec<u64>,
    base: Vec<u64>,
    /// Room for one term, and one sum, in each lane.
    term: Vec<u64>,
    sums: Vec<u64>,
}

#[inline(always)]
fn term(position: usize, hash: u64) -> u64 {
    scramble(hash.wrapping_add((position as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15)))
}

#[inline]
fn replace_term(sums: &mut [u64], old: &[u64], new: &[u64]) {
    for ((sum, old), new) in sums.iter_mut().zip(old).zip(new) {
        *sum = sum.wrapping_sub(*old).wrapping_add(*new);
    }
}

impl<'a> Fingerprinter<'a> {
    pub(super) fn new(variables: usize, view: Option<&'a View>, symmetry: Option<&'a Symmetry>) -> Self {
        let lanes = vec![0; symmetry.map_or(1, Symmetry::size)];
        Self {
            view,
            hasher: symmetry.map(Hasher::new),
            hashes: vec![UNLISTABLE; variables],
            terms: vec![0; variables * lanes.len()],
            base: lanes.clone(),
            term: lanes.clone(),
            sums: lanes,
        }
    }

    #[inline(always)]
    fn counts(&self, variable: usize) -> bool {
        self.view.is_none_or(|view| view.variables[variable])
    }

    #[inline]
    fn compute_term(&mut self, position: usize, value: &Value, hash: u64) {
        match &mut self.hasher {
            None => self.term[0] = term(position, hash),
            Some(hasher) => {
                hasher.hash(value, &mut self.term);
                self.term.iter_mut().for_each(|lane| *lane = term(position, *lane));
            }
        }
    }

    /// The steps that follow start from this state.
    pub(super) fn start_from(&mut self, state: &[Value]) {
        for (variable, value) in state.iter().enumerate() {
            let hash = value.content_hash();
            if hash != self.hashes[variable] && self.counts(variable) {
                self.hashes[variable] = hash;
                self.compute_term(variable, value, hash);
                let old = &mut self.terms[variable * self.base.len()..];
                replace_term(&mut self.base, old, &self.term);
                old.iter_mut().zip(&self.term).for_each(|(old, new)| *old = *new);
            }
        }
    }

    /// Of the machine's next state, which differs from the start in these variables at most. Never 0.
    #[inline]
    pub(super) fn of_next(&mut self, machine: &mut Machine<'_>, changed: u128) -> Result<u64> {
        if self.view.is_some() || self.hasher.is_some() {
            return self.in_lanes(machine, changed);
        }
        let mut sum = self.base[0];
        for variable in variables_in(changed, self.hashes.len()) {
            let hash = machine.next_value(variable).map_or(UNLISTABLE, Value::content_hash);
            if hash == UNLISTABLE {
                machine.check_next_state()?;
            }
            sum = sum.wrapping_sub(self.terms[variable]).wrapping_add(term(variable, hash));
        }
        Ok(scramble(sum).max(1))
    }

    fn in_lanes(&mut self, machine: &mut Machine<'_>, changed: u128) -> Result<u64> {
        self.sums.copy_from_slice(&self.base);
        for variable in variables_in(changed, self.hashes.len()) {
            let Some(value) = machine.next_value(variable).filter(|_| self.counts(variable)) else {
                continue;
            };
            let hash = value.content_hash();
            if hash == UNLISTABLE {
                machine.check_next_state()?;
            } else if hash != self.hashes[variable] {
                self.compute_term(variable, value, hash);
                replace_term(&mut self.sums, &self.terms[variable * self.base.len()..], &self.term);
            }
        }
        for (code, position) in self.view.into_iter().flat_map(|view| &view.computed).zip(self.hashes.len()..)
        {
            let value = code.run(machine)?;
            if !value.is_listable() {
                machine.check_next_state()?;
                value.require_listable()?;
            }
            self.compute_term(position, &value, value.content_hash());
            self.sums.iter_mut().zip(&self.term).for_each(|(sum, term)| *sum = sum.wrapping_add(*term));
        }
        Ok(scramble(self.sums.iter().copied().min().unwrap_or_default()).max(1))
    }
}
