//! The variables of the current and the next state, and the trail by which assignments are taken back.

use super::machine::{Cell, Current, Machine, Memory};
use crate::compile::ir::Slot;
use crate::compile::traits::{variable_bit, variables_in};
use crate::{Error, Result, State, Value};

/// How many variables have a bit in a mask, so that one instruction keeps them all.
pub(super) const MASKED: Slot = u64::BITS;

/// An assignment, as it is taken back.
#[derive(Clone, Copy)]
pub(super) enum Undo {
    Slot(u64),
    Kept(u64),
}

/// An assignment, as it is made again.
pub(crate) enum Change {
    Full(Slot, Value),
    Same(Slot, Slot),
    /// A recursive action has set the slot's value aside.
    Aside(Slot),
    Kept(u64),
}

impl Change {
    /// `None` if the value has symbolic parts.
    pub(super) fn weight(&self) -> Option<u32> {
        let Self::Full(_, value) = self else { return Some(0) };
        value.settled_hash().map(|_| value.weight())
    }
}

/// Where an enumeration stood when it had a choice.
#[derive(Clone, Copy)]
pub(super) struct ChoicePoint {
    trail: usize,
    disjuncts: usize,
    action: Current,
}

impl Memory {
    /// The bit of a slot in the masks, or 0 if it has none.
    #[inline(always)]
    pub(super) fn bit(&self, slot: Slot) -> u64 {
        let variable = slot.wrapping_sub(self.variables);
        if variable < self.variables.min(MASKED) { 1 << variable } else { 0 }
    }

    #[inline(always)]
    fn all_bits(&self) -> u64 {
        u64::MAX.checked_shr(MASKED.saturating_sub(self.variables)).unwrap_or(0)
    }
}

impl Machine<'_> {
    /// Gives a value to a variable that has none.
    #[inline(always)]
    pub(super) fn assign(&mut self, slot: Slot, value: Value) {
        self.set(slot, value);
        self.note_assignment(slot);
    }

    /// Makes a variable that has no value the same as one of the current state.
    #[inline]
    pub(super) fn assign_same(&mut self, slot: Slot, source: Slot) {
        *self.cell_mut(slot) = Cell::Same(source);
        self.note_assignment(slot);
    }

    #[inline(always)]
    fn note_assignment(&mut self, slot: Slot) {
        self.memory.written |= self.memory.bit(slot);
        self.trail.push(Undo::Slot(slot.into()));
        self.memory.epoch += 1;
    }

    /// `UNCHANGED` for these variables; false if one of them has another value already.
    #[inline]
    pub(super) fn keep(&mut self, variables: u64) -> bool {
        let (written, count) = (variables & self.memory.written, self.program.variables);
        let is_same = |variable| self.next_value(variable) == self.get(variable as Slot);
        if written != 0 && !variables_in(written.into(), count.min(MASKED as usize)).all(is_same) {
            return false;
        }
        let new = variables & !(written | self.memory.kept);
        self.memory.kept |= new;
        self.trail.push(Undo::Kept(new));
        self.memory.epoch += 1;
        true
    }

    /// Whether these variables have their old values, if that can be told without an error.
    #[inline]
    pub(super) fn has_kept(&self, variables: u64) -> Option<bool> {
        let Memory { kept, written, .. } = self.memory;
        (variables & !(kept | written) == 0).then_some(())?;
        for variable in variables_in((variables & written).into(), MASKED as usize) {
            let values = (self.next_value(variable)?, self.get(variable as Slot)?);
            if !super::operators::same(values.0, values.1).ok()? {
                return Some(false);
            }
        }
        Some(true)
    }

    /// How many assignments there have been, for [`Machine::undo`].
    #[inline(always)]
    pub(super) fn mark(&self) -> usize {
        self.trail.len()
    }

    /// Takes back every assignment after the first `mark`.
    #[inline(always)]
    pub(crate) fn undo(&mut self, mark: usize) {
        if self.trail.len() > mark {
            self.unwind(mark);
        }
    }

    fn unwind(&mut self, mark: usize) {
        for at in mark..self.trail.len() {
            match self.trail[at] {
                Undo::Kept(variables) => self.memory.kept &= !variables,
                Undo::Slot(slot) => {
                    self.memory.written &= !self.memory.bit(slot as Slot);
                    self.clear(slot as Slot);
                }
            }
        }
        self.trail.truncate(mark);
        self.memory.epoch += 1;
    }

    #[inline(always)]
    pub(super) fn choice_point(&self) -> ChoicePoint {
        ChoicePoint { trail: self.trail.len(), disjuncts: self.disjuncts.len(), action: self.action }
    }

    #[inline(always)]
    pub(super) fn backtrack(&mut self, choice: ChoicePoint) {
        self.undo(choice.trail);
        self.disjuncts.truncate(choice.disjuncts);
        self.action = choice.action;
    }

    /// The variables of the next state that were assigned after `mark`.
    pub(super) fn assigned_since(&self, mark: usize) -> Vec<usize> {
        let count = self.program.variables;
        let variables = |undo: &Undo| match *undo {
            Undo::Slot(slot) => Vec::from_iter((slot as usize).checked_sub(count)),
            Undo::Kept(bits) => variables_in(bits.into(), MASKED as usize).collect(),
        };
        self.trail[mark..].iter().flat_map(variables).collect()
    }

    /// All assignments so far, which [`Machine::apply`] can make again.
    #[inline]
    pub(crate) fn changes(&self) -> impl Iterator<Item = Change> {
        self.trail.iter().map(|undo| match *undo {
            Undo::Kept(variables) => Change::Kept(variables),
            Undo::Slot(slot) => match self.cell(slot as Slot) {
                Cell::Full(value) => Change::Full(slot as Slot, value.clone()),
                Cell::Same(source) => Change::Same(slot as Slot, *source),
                _ => Change::Aside(slot as Slot),
            },
        })
    }

    #[inline]
    pub(crate) fn apply(&mut self, change: &Change) {
        match change {
            Change::Full(slot, value) => self.assign(*slot, value.clone()),
            Change::Same(slot, source) => self.assign_same(*slot, *source),
            Change::Aside(slot) => self.note_assignment(*slot),
            Change::Kept(variables) => _ = self.keep(*variables),
        }
    }

    /// Makes `state` the current state, with no next state. Without one, no variable has a value.
    pub(crate) fn load(&mut self, state: Option<&[Value]>) {
        self.undo(0);
        for slot in 0..self.memory.variables {
            match (state.map(|state| &state[slot as usize]), self.cell(slot)) {
                (Some(new), Cell::Full(old)) if new.is_identical(old) => {}
                (Some(new), _) => self.set(slot, new.clone()),
                (None, _) => self.clear(slot),
            }
        }
        self.memory.generation += 1;
        self.memory.epoch += 1;
        self.random = None;
        self.action = Current::default();
        self.disjuncts.clear();
    }

    /// Makes `state` the next state; without one, the step stutters.
    pub(crate) fn load_next(&mut self, state: Option<&[Value]>) {
        self.undo(0);
        let count = self.memory.variables;
        if let Some(state) = state {
            return (count..).zip(state).for_each(|(slot, value)| self.assign(slot, value.clone()));
        }
        self.keep(self.memory.all_bits());
        (MASKED..count).for_each(|variable| self.assign_same(count + variable, variable));
    }

    #[inline(always)]
    pub(crate) fn next_value(&self, variable: usize) -> Option<&Value> {
        self.get(self.memory.variables + variable as Slot)
    }

    /// The variables of the next state that are not merely `UNCHANGED`, if all have a value.
    #[inline]
    pub(crate) fn changed(&self) -> Option<u128> {
        let Memory { variables, kept, written, .. } = self.memory;
        let mut changed = (kept | written == self.memory.all_bits()).then_some(written.into())?;
        for variable in MASKED..variables {
            match self.cell(variables + variable) {
                Cell::Same(source) if *source == variable => {}
                Cell::Same(_) | Cell::Full(_) => changed |= variable_bit(variable as usize),
                _ => return None,
            }
        }
        Some(changed)
    }

    pub(crate) fn next_values(&self) -> impl Iterator<Item = &Value> {
        (self.program.variables..2 * self.program.variables).filter_map(|slot| self.get(slot as Slot))
    }

    /// Fails unless every variable of the next state has a value that a state can hold.
    pub(crate) fn check_next_state(&self) -> Result<()> {
        let names = &self.program.setting.variables;
        let missing: Vec<_> = (0..names.len()).filter(|&index| self.next_value(index).is_none()).collect();
        if !missing.is_empty() {
            let list =
                missing.iter().map(|&index| format!("`{}`", names[index])).collect::<Vec<_>>().join(", ");
            let (what, hint) = match self.get(0) {
                Some(_) => ("step", "; assign it, or say that it is UNCHANGED"),
                None => ("initial predicate", ""),
            };
            return Err(Error::model(format!("the {what} gives no value to {list}{hint}")));
        }
        for (name, value) in names.iter().zip(self.next_values()) {
            value
                .require_listable()
                .map_err(|error| error.context(&format!("a state cannot hold this value of `{name}`")))?;
        }
        Ok(())
    }

    pub(crate) fn next_state(&self) -> Result<State> {
        let values: Vec<_> = self.next_values().cloned().collect();
        if values.len() != self.program.variables || values.iter().any(|value| !value.is_listable()) {
            self.check_next_state()?;
        }
        Ok(State::new(values))
    }
}
