//! The mutable state of one evaluator.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;
use specula_tla::Span;

use super::context::Context;
use super::procedures::Compiled;
use crate::compile::ir::Slot;
use crate::native::Host;
use crate::value::{ChoiceOrder, hash};
use crate::{Branch, Error, ErrorKind, Result, State, Value};

/// What stays the same for every evaluation of a model.
pub(crate) struct Setting {
    pub host: Host,
    /// The host without its printer, for steps that are taken a second time.
    pub muted_host: Host,
    pub order: ChoiceOrder,
    pub tlc_order: bool,
    pub variables: Vec<Arc<str>>,
}

pub(crate) struct Program {
    pub(crate) procedures: Vec<Arc<Compiled>>,
    pub(crate) slots: usize,
    pub(crate) variables: usize,
    pub(crate) setting: Arc<Setting>,
}

#[derive(Clone, Default)]
pub(super) enum Cell {
    #[default]
    Unset,
    Full(Value),
    /// The same as this variable of the current state, which spares `UNCHANGED` a reference count.
    Same(Slot),
    /// An argument whose evaluation failed. That matters only if it is used.
    Failed(Error),
    Memo(Box<Memo>),
}

/// The results of a function definition; `None` where one is still being computed.
#[derive(Default)]
pub(super) struct Memo {
    pub results: FxHashMap<Value, Option<Value>>,
    pub stamp: i64,
}

/// Copies of a machine start with nothing remembered.
impl Clone for Memo {
    fn clone(&self) -> Self {
        Self::default()
    }
}

/// The slots: first the current state's variables, then the next state's, then the rest.
#[derive(Clone)]
pub(crate) struct Memory {
    pub(super) slots: Vec<Cell>,
    /// Advances when a state is loaded.
    pub(super) generation: i64,
    /// Advances whenever any variable changes.
    pub(super) epoch: i64,
}

/// The action that the step being built belongs to.
#[derive(Clone, Copy, Default)]
pub(crate) struct Current {
    pub site: Option<u32>,
    pub(super) named: bool,
}

/// A site that a step went through, with the values of its arguments.
pub(crate) type Passage = (u32, Vec<Value>);

/// What is recorded when steps are labelled or explained.
#[derive(Default)]
pub(crate) struct Tracer {
    /// The sites passed so far, with their arguments.
    pub sites: Vec<Passage>,
    pub passed: Vec<Span>,
    pub assigned_by: FxHashMap<usize, Span>,
    /// Each with the site and arguments of its label, which the model turns into names.
    pub branches: Vec<(Option<Passage>, Branch)>,
}

pub(crate) struct Machine<'p> {
    pub(super) program: &'p Arc<Program>,
    pub(super) memory: Memory,
    /// The variables assigned so far, in order, for backtracking.
    pub(super) trail: Vec<Slot>,
    /// The slots of activations that a recursive call has set aside.
    pub(super) saved: Vec<Cell>,
    /// The parts of the values that are being built.
    parts: Vec<Value>,
    pub(super) arguments: Vec<Cell>,
    pub(super) calls: usize,
    fuel: u32,
    pub(crate) interrupt: Weak<AtomicBool>,
    pub(crate) random: Option<fastrand::Rng>,
    pub(crate) action: Current,
    /// How many successors have been generated, in all and through each site.
    pub(crate) generated: u64,
    pub(crate) counts: Vec<u64>,
    pub(crate) tracer: Option<Box<Tracer>>,
    pub(crate) context: Context,
}

/// Loop iterations and calls between looks at the interrupt flag.
const FUEL: u32 = 1 << 12;

impl<'p> Machine<'p> {
    pub(crate) fn new(program: &'p Arc<Program>) -> Self {
        Self::with_memory(
            program,
            Memory { slots: vec![Cell::Unset; program.slots], generation: 0, epoch: 0 },
        )
    }

    pub(crate) fn with_memory(program: &'p Arc<Program>, memory: Memory) -> Self {
        Self {
            program,
            memory,
            trail: Vec::new(),
            saved: Vec::new(),
            parts: Vec::new(),
            arguments: Vec::new(),
            calls: 0,
            fuel: FUEL,
            interrupt: Weak::new(),
            random: None,
            action: Current::default(),
            generated: 0,
            counts: Vec::new(),
            tracer: None,
            context: Context::default(),
        }
    }

    pub(crate) fn into_memory(mut self) -> Memory {
        self.undo(0);
        self.memory
    }

    #[inline(always)]
    pub(super) fn cell(&self, slot: Slot) -> &Cell {
        &self.memory.slots[slot as usize]
    }

    #[inline(always)]
    pub(super) fn cell_mut(&mut self, slot: Slot) -> &mut Cell {
        &mut self.memory.slots[slot as usize]
    }

    #[inline(always)]
    pub(super) fn get(&self, slot: Slot) -> Option<&Value> {
        match self.cell(slot) {
            Cell::Full(value) => Some(value),
            Cell::Same(source) => {
                if let Cell::Full(value) = self.cell(*source) {
                    Some(value)
                } else {
                    None
                }
            }
            _ => None,
        }
    }

    #[inline(always)]
    pub(crate) fn set(&mut self, slot: Slot, value: Value) {
        *self.cell_mut(slot) = Cell::Full(value);
    }

    /// Builds a value from the parts that `gather` pushes, with no buffer of its own.
    #[inline(always)]
    pub(super) fn build(
        &mut self,
        gather: impl FnOnce(&mut Self) -> Result<()>,
        finish: impl FnOnce(&mut Vec<Value>, usize) -> Result<Value>,
    ) -> Result<Value> {
        let start = self.parts.len();
        let built = gather(self).and_then(|()| finish(&mut self.parts, start));
        self.parts.truncate(start);
        built
    }

    #[inline(always)]
    pub(super) fn push(&mut self, part: Value) {
        self.parts.push(part);
    }

    #[inline]
    pub(super) fn assign(&mut self, slot: Slot, cell: Cell) {
        *self.cell_mut(slot) = cell;
        self.trail.push(slot);
        self.memory.epoch += 1;
    }

    /// Takes back every assignment after the first `mark`.
    #[inline]
    pub(crate) fn undo(&mut self, mark: usize) {
        if self.trail.len() > mark {
            for slot in self.trail.drain(mark..) {
                self.memory.slots[slot as usize] = Cell::Unset;
            }
            self.memory.epoch += 1;
        }
    }

    /// Makes `state` the current state, with no next state. Without one, no variable has a value.
    pub(crate) fn load(&mut self, state: Option<&State>) {
        self.undo(0);
        let mut values = state.into_iter().flat_map(State::values);
        for cell in &mut self.memory.slots[..self.program.variables] {
            *cell = values.next().cloned().map_or(Cell::Unset, Cell::Full);
        }
        self.memory.generation += 1;
        self.memory.epoch += 1;
        self.random = None;
        self.action = Current::default();
    }

    /// Makes `state` the next state; without one, the step stutters.
    pub(crate) fn load_next(&mut self, state: Option<&State>) {
        self.undo(0);
        let count = self.program.variables;
        for index in 0..count {
            let cell = state.map_or(Cell::Same(index as Slot), |state| Cell::Full(state[index].clone()));
            self.assign((count + index) as Slot, cell);
        }
    }

    /// A variable of the next state, and whether it is merely `UNCHANGED`.
    #[inline]
    pub(crate) fn next_value(&self, index: usize) -> Option<(&Value, bool)> {
        let slot = (self.program.variables + index) as Slot;
        Some((self.get(slot)?, matches!(self.cell(slot), Cell::Same(source) if *source as usize == index)))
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

    /// The site and arguments of the step being built, while tracing.
    pub(crate) fn traced_label(&self) -> Option<Passage> {
        let site = self.action.site?;
        self.tracer.as_ref()?.sites.iter().find(|(id, _)| *id == site).cloned()
    }

    #[inline(always)]
    pub(super) fn tick(&mut self) -> Result<()> {
        self.fuel -= 1;
        if self.fuel == 0 { self.refuel() } else { Ok(()) }
    }

    #[cold]
    fn refuel(&mut self) -> Result<()> {
        self.fuel = FUEL;
        match self.interrupt.upgrade() {
            Some(flag) if flag.load(Relaxed) => {
                Err(Error::new(ErrorKind::Interrupted, "the run was interrupted"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn host(&self) -> &'p Host {
        let setting = &self.program.setting;
        if self.context.muted { &setting.muted_host } else { &setting.host }
    }

    pub(super) fn order(&self) -> &'p ChoiceOrder {
        &self.program.setting.order
    }

    pub(super) fn generator(&mut self) -> &mut fastrand::Rng {
        let seed = self.random.is_none().then(|| {
            let state =
                hash::of_sequence((0..self.program.variables).filter_map(|slot| self.get(slot as Slot)));
            hash::combine(hash::combine(state, self.host().seed), self.context.salt)
        });
        self.random.get_or_insert_with(|| fastrand::Rng::with_seed(seed.unwrap_or_default()))
    }
}
