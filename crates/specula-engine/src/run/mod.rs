//! Turns the intermediate form into closures, and runs them on a [`Machine`].

mod actions;
mod binders;
mod code;
mod context;
mod deferred;
mod lookup;
mod machine;
mod memo;
pub(crate) mod operators;
mod parts;
mod predicates;
mod probes;
mod procedures;
mod sieve;
mod source;
mod steps;
mod values;
mod variables;

use std::sync::Arc;

pub(crate) use binders::components;
pub(crate) use code::{Code, Test};
pub(crate) use context::{Context, Visit, counterexample_value, is_order_independent};
pub(crate) use machine::{Machine, Memory, Program, Setting, Tracer, Wanted};
pub(crate) use memo::Memos;
pub(crate) use parts::Part;
pub(crate) use steps::{Flow, Steps};
pub(crate) use variables::Change;

use crate::compile::reads::Reads;
use procedures::Compiled;

/// Closures nest as deeply as expressions do, so one in this many checks that the stack has room.
const STACK_CHECK_INTERVAL: usize = 24;

pub(crate) struct Emitter {
    variables: usize,
    /// Whether `\E` in an action must follow TLC's order even where that costs a sort in each state.
    tlc_order: bool,
    depth: usize,
    procedures: Vec<Arc<Compiled>>,
    /// How many places remember their results.
    pub(crate) memos: usize,
    /// What the innermost of them around this point reads.
    enclosing: Option<Reads>,
}

impl Emitter {
    pub(crate) fn new(variables: usize, tlc_order: bool) -> Self {
        Self { variables, tlc_order, depth: 0, procedures: Vec::new(), memos: 0, enclosing: None }
    }

    /// Emits one level further in, and tells whether that level should check the stack.
    fn nested<T>(&mut self, emit: impl FnOnce(&mut Self) -> T) -> (T, bool) {
        self.depth += 1;
        let emitted = crate::with_stack(|| emit(self));
        let checks = self.depth.is_multiple_of(STACK_CHECK_INTERVAL);
        self.depth -= 1;
        (emitted, checks)
    }
}
