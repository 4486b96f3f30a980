//! The mutable state of one evaluator.

use std::mem;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;
use specula_tla::Span;

use super::context::Context;
use super::lookup::Indexes;
use super::memo::Memos;
use super::procedures::Compiled;
use super::variables::Undo;
use crate::compile::ir::{Lifetime, Slot};
use crate::native::Host;
use crate::value::{ChoiceOrder, hash};
use crate::{Branch, Error, ErrorKind, Result, Value};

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
    pub(crate) memos: usize,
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
    pub(super) variables: Slot,
    /// Of the first [`MASKED`](super::variables::MASKED) variables of the next state: those that are `UNCHANGED`, whose cells stay
    /// unset, and those whose cells are assigned.
    pub(super) kept: u64,
    pub(super) written: u64,
}

/// The action that the step being built belongs to.
#[derive(Clone, Copy, Default)]
pub(crate) struct Current {
    pub site: Option<u32>,
    pub(super) named: bool,
}

/// A site that a step went through, with the values of its arguments.
pub(crate) type Passage = (u32, Vec<Value>);

/// The only named action that is worth taking, with those of its arguments that are known.
pub(crate) struct Wanted {
    pub site: u32,
    pub args: Vec<Option<Value>>,
}

/// What is recorded when steps are labelled or explained.
#[derive(Default)]
pub(crate) struct Tracer {
    pub wanted: Option<Wanted>,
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
    pub(super) trail: Vec<Undo>,
    /// The slots of activations that a recursive call has set aside.
    pub(super) saved: Vec<Cell>,
    /// The parts of the values that are being built.
    parts: Vec<Value>,
    pub(super) arguments: Vec<Cell>,
    pub(super) calls: usize,
    /// Loop iterations and calls so far.
    pub(super) rounds: u64,
    pub(crate) memos: Memos,
    pub(super) indexes: Option<Box<Indexes>>,
    /// The error that is on its way out of a closure.
    failure: Option<Error>,
    pub(crate) interrupt: Weak<AtomicBool>,
    pub(crate) random: Option<fastrand::Rng>,
    pub(crate) action: Current,
    /// The disjuncts that the step being built goes through.
    pub(crate) disjuncts: Vec<u32>,
    /// How many successors have been generated through each site.
    pub(crate) counts: Vec<u64>,
    pub(crate) tracer: Option<Box<Tracer>>,
    pub(crate) context: Context,
}

/// Loop iterations and calls between looks at the interrupt flag.
const FUEL: u64 = 1 << 12;

#[cold]
fn overwrite(cell: &mut Cell, value: Option<Value>) {
    *cell = value.map_or(Cell::Unset, Cell::Full);
}

impl<'p> Machine<'p> {
    pub(crate) fn new(program: &'p Arc<Program>) -> Self {
        Self::with_memory(
            program,
            Memory {
                slots: vec![Cell::Unset; program.slots],
                generation: 0,
                epoch: 0,
                variables: program.variables as Slot,
                kept: 0,
                written: 0,
            },
            Memos::new(program.memos),
        )
    }

    pub(crate) fn with_memory(program: &'p Arc<Program>, memory: Memory, memos: Memos) -> Self {
        Self {
            program,
            memory,
            trail: Vec::new(),
            saved: Vec::new(),
            parts: Vec::new(),
            arguments: Vec::new(),
            calls: 0,
            rounds: 0,
            memos,
            indexes: None,
            failure: None,
            interrupt: Weak::new(),
            random: None,
            action: Current::default(),
            disjuncts: Vec::new(),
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
        if let Cell::Full(value) = self.cell(slot) { Some(value) } else { self.get_unchanged(slot) }
    }

    #[inline(never)]
    fn get_unchanged(&self, slot: Slot) -> Option<&Value> {
        let source = match self.cell(slot) {
            Cell::Same(source) => *source,
            _ if self.memory.kept & self.memory.bit(slot) != 0 => slot - self.memory.variables,
            _ => return None,
        };
        if let Cell::Full(value) = self.cell(source) { Some(value) } else { None }
    }

    // This and `clear` never move a whole cell: the processor stalls on a copy of what it has just
    // written in halves.
    #[inline(always)]
    pub(crate) fn set(&mut self, slot: Slot, value: Value) {
        match self.cell_mut(slot) {
            Cell::Full(old) => drop(mem::replace(old, value)),
            cell @ Cell::Unset => mem::forget(mem::replace(cell, Cell::Full(value))),
            cell => overwrite(cell, Some(value)),
        }
    }

    #[inline(always)]
    pub(super) fn clear(&mut self, slot: Slot) {
        let cell = self.cell_mut(slot);
        match cell {
            Cell::Unset => {}
            Cell::Full(old) => {
                let _old = mem::replace(old, Value::FALSE);
                mem::forget(mem::take(cell));
            }
            _ => overwrite(cell, None),
        }
    }

    /// What stays the same for as long as a result of this lifetime is valid.
    #[inline(always)]
    pub(super) fn stamp(&self, lifetime: Lifetime) -> i64 {
        match lifetime {
            Lifetime::Scope => 0,
            Lifetime::State => self.memory.generation,
            Lifetime::Assignment => self.memory.epoch,
        }
    }

    #[cold]
    pub(super) fn fail(&mut self, error: Error) {
        self.failure = Some(error);
    }

    #[cold]
    pub(super) fn failure(&mut self) -> Error {
        self.failure.take().expect("a closure that fails leaves its error")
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

    /// The site and arguments of the step being built, while tracing.
    pub(crate) fn traced_label(&self) -> Option<Passage> {
        let site = self.action.site?;
        self.tracer.as_ref()?.sites.iter().find(|(id, _)| *id == site).cloned()
    }

    #[inline(always)]
    pub(super) fn tick(&mut self) -> Result<()> {
        self.rounds += 1;
        if self.rounds.is_multiple_of(FUEL) { self.check_interrupt() } else { Ok(()) }
    }

    #[cold]
    fn check_interrupt(&mut self) -> Result<()> {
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
