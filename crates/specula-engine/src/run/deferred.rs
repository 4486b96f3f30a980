//! Values that carry code: functions and filtered sets that cannot be worked out when they are made.

use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::binders::bind;
use super::code::{Code, Test};
use super::machine::{Machine, Memory, Program};
use super::memo::Memos;
use crate::compile::ir::Pattern;
use crate::value::CustomSet;
use crate::{Result, Value};

/// A copy of the machine at the point where the value was made.
pub(super) struct Deferred {
    program: Arc<Program>,
    snapshot: Memory,
    level: usize,
    interrupt: Weak<AtomicBool>,
    pattern: Pattern,
    /// Copies that have been used before, so that each use need not make one.
    spare: Mutex<Vec<Memory>>,
}

impl Deferred {
    pub(super) fn new(machine: &Machine<'_>, pattern: &Pattern) -> Self {
        Self {
            program: machine.program.clone(),
            snapshot: machine.memory.clone(),
            level: machine.context.level,
            interrupt: machine.interrupt.clone(),
            pattern: pattern.clone(),
            spare: Mutex::default(),
        }
    }

    fn run<T>(&self, work: impl FnOnce(&mut Machine<'_>) -> Result<T>) -> Result<T> {
        let spare = || self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        let memory = spare().pop().unwrap_or_else(|| self.snapshot.clone());
        let mut machine = Machine::with_memory(&self.program, memory, Memos::default());
        (machine.context.level, machine.interrupt) = (self.level, self.interrupt.clone());
        let result = nested(|| work(&mut machine));
        spare().push(machine.into_memory());
        result
    }

    fn enter(&self, machine: &mut Machine<'_>, argument: &Value) -> Result<()> {
        machine.tick()?;
        bind(machine, &self.pattern, argument.clone())
    }

    pub(super) fn function(self, domain: Value, body: Code) -> Value {
        Value::lazy_function(domain, move |argument| {
            self.run(|machine| self.enter(machine, argument).and_then(|()| body.run(machine)))
        })
    }

    pub(super) fn filter(self, base: Value, keep: Test) -> Value {
        Value::custom_set(Filtered { deferred: self, base, keep })
    }
}

/// Each use runs on a machine of its own, so recursion through these values is counted by the thread.
fn nested<T>(run: impl FnOnce() -> Result<T>) -> Result<T> {
    const MAX_NESTING: usize = 2000;
    thread_local!(static DEPTH: std::cell::Cell<usize> = const { std::cell::Cell::new(0) });
    let depth = DEPTH.get();
    if depth >= MAX_NESTING {
        return Err(crate::Error::limit(format!(
            "functions on infinite sets apply one another more than {MAX_NESTING} deep"
        )));
    }
    DEPTH.set(depth + 1);
    let result = crate::with_stack(run);
    DEPTH.set(depth);
    result
}

struct Filtered {
    deferred: Deferred,
    base: Value,
    keep: Test,
}

impl Filtered {
    fn keeps(&self, machine: &mut Machine<'_>, element: &Value) -> Result<bool> {
        self.deferred.enter(machine, element)?;
        self.keep.run(machine)
    }
}

impl CustomSet for Filtered {
    fn contains(&self, element: &Value) -> Result<bool> {
        Ok(self.base.contains(element)? && self.deferred.run(|machine| self.keeps(machine, element))?)
    }

    fn list(&self) -> Result<Vec<Value>> {
        let kept = self.deferred.run(|machine| self.base.filter(|element| self.keeps(machine, element)))?;
        Ok(kept.as_set()?.to_vec())
    }
}

impl fmt::Display for Filtered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{x \\in {} : ...}}", self.base)
    }
}
