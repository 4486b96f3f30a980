//! Calls of definitions that were not inlined.

use std::mem;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use specula_tla::Span;

use super::Emitter;
use super::code::Code;
use super::machine::{Cell, Machine, Memo};
use super::steps::{Continuation, Flow, Steps};
use crate::compile::ir::{Act, Expr, Lifetime, Procedure, Routine, Slot};
use crate::{Error, ErrorKind, Result, Value};

/// How deeply calls may nest.
const MAX_CALLS: usize = 50_000;
/// The most results that a function definition remembers.
const MAX_MEMO: usize = 1 << 20;

pub(crate) struct Compiled {
    name: String,
    params: Vec<Slot>,
    active: Slot,
    own: Vec<Slot>,
    memo: Option<(Slot, Lifetime)>,
    body: Body,
}

enum Body {
    Value(Code),
    Action(Steps),
}

impl Emitter {
    /// Emits the procedures that are new since the last time, and gives all of them.
    pub(crate) fn procedures(&mut self, procedures: &[Procedure]) -> Vec<Arc<Compiled>> {
        for procedure in &procedures[self.procedures.len()..] {
            let body = match &procedure.body {
                Some(Routine::Value(expr)) => {
                    Body::Value(self.within(Some(expr.reads.clone()), |this| this.value(expr)))
                }
                Some(Routine::Action(act)) => Body::Action(self.steps(act)),
                None => Body::Action(self.steps(&Act::Any(Vec::new()))),
            };
            let Procedure { name, params, active, own, memo, .. } = procedure;
            let (name, params, own) = (name.clone(), params.clone(), own.clone());
            self.procedures.push(Arc::new(Compiled {
                name,
                params,
                active: *active,
                own,
                memo: *memo,
                body,
            }));
        }
        self.procedures.clone()
    }

    pub(super) fn call(&mut self, index: usize, args: &[Expr], span: Span) -> Code {
        let args = self.values(args);
        Code::new(move |m| {
            let procedure = &*m.program.procedures[index];
            let start = m.arguments.len();
            let result = push_arguments(&args, m).and_then(|()| match (procedure.memo, m.arguments.last()) {
                (Some(memo), Some(Cell::Full(key))) if !key.is_symbolic() => {
                    procedure.remembered(m, memo, key.clone())
                }
                _ => procedure.evaluate(m),
            });
            m.arguments.truncate(start);
            result.map_err(|error| error.called_from(span, &procedure.name))
        })
    }
}

/// Leaves the arguments on top of the machine's stack of them, for the call to take.
/// TLA+ evaluates an argument only where it is used, so a failure waits until then.
#[inline]
pub(super) fn push_arguments(args: &[Code], machine: &mut Machine<'_>) -> Result<()> {
    for arg in args {
        match arg.run(machine) {
            Ok(value) => machine.arguments.extend(std::iter::once(value).map(Cell::Full)),
            Err(error) if matches!(error.kind(), ErrorKind::Limit | ErrorKind::Interrupted) => {
                return Err(error);
            }
            Err(error) => machine.arguments.push(Cell::Failed(error)),
        }
    }
    Ok(())
}

impl Compiled {
    #[inline]
    fn enter(&self, machine: &mut Machine<'_>) -> Result<()> {
        if machine.calls >= MAX_CALLS {
            return Err(Error::limit(format!(
                "the recursion of `{}` goes more than {MAX_CALLS} calls deep",
                self.name
            )));
        }
        machine.tick()?;
        machine.calls += 1;
        Ok(())
    }

    #[inline]
    fn pass(&self, machine: &mut Machine<'_>) {
        for &slot in self.params.iter().rev() {
            match machine.arguments.pop().unwrap_or_default() {
                Cell::Full(value) => machine.set(slot, value),
                failed => *machine.cell_mut(slot) = failed,
            }
        }
    }

    fn evaluate(&self, machine: &mut Machine<'_>) -> Result<Value> {
        let Body::Value(body) = &self.body else { return Err(Error::model("an action has no value here")) };
        self.enter(machine)?;
        let (reentered, mark) = (matches!(machine.cell(self.active), Cell::Full(_)), machine.saved.len());
        machine.set(self.active, Value::TRUE);
        if reentered {
            let slots = &mut machine.memory.slots;
            machine.saved.extend(self.own.iter().map(|&slot| mem::take(&mut slots[slot as usize])));
        }
        self.pass(machine);
        let result = crate::with_stack(|| body.run(machine));
        if reentered {
            for (&slot, cell) in self.own.iter().zip(machine.saved.drain(mark..)) {
                machine.memory.slots[slot as usize] = cell;
            }
        } else {
            machine.clear(self.active);
        }
        machine.calls -= 1;
        result
    }

    /// A value that needs itself is an error. A function under construction then falls back on being
    /// computed where it is applied, which is what makes `f[i] == [j \in S |-> ... f[i][j - 1]]` work.
    fn remembered(&self, machine: &mut Machine<'_>, memo: (Slot, Lifetime), key: Value) -> Result<Value> {
        let known = with_memo(machine, memo, |results| {
            let known = results.get(&key).cloned();
            if known.is_none() && results.len() < MAX_MEMO {
                results.insert(key.clone(), None);
            }
            known
        });
        if let Some(known) = known {
            return known.ok_or_else(|| {
                Error::model(format!("`{}[{}]` is defined in terms of itself", self.name, key.brief()))
            });
        }
        let result = self.evaluate(machine);
        with_memo(machine, memo, |results| match (&result, results.get_mut(&key)) {
            (Ok(value), Some(entry)) => *entry = Some(value.clone()),
            _ => drop(results.remove(&key)),
        });
        result
    }

    /// Enumerates a recursive action. The caller's slots are put back for as long as `next` runs.
    pub(super) fn enumerate<'p>(
        &self,
        machine: &mut Machine<'p>,
        next: Continuation<'_, 'p>,
    ) -> Result<Flow> {
        let body = match &self.body {
            Body::Action(body) => body,
            Body::Value(failure) => return failure.run(machine).map(|_| Flow::Continue),
        };
        self.enter(machine)?;
        let mut other = vec![Cell::Unset; self.own.len()];
        let mut switch = |machine: &mut Machine<'_>| {
            self.own.iter().zip(&mut other).for_each(|(&slot, cell)| mem::swap(machine.cell_mut(slot), cell));
        };
        let mark = machine.mark();
        switch(machine);
        self.pass(machine);
        let result = crate::with_stack(|| {
            body.run(machine, &mut |machine| {
                switch(machine);
                let flow = crate::with_stack(|| next(machine));
                switch(machine);
                flow
            })
        });
        machine.undo(mark);
        switch(machine);
        machine.calls -= 1;
        result
    }
}

fn with_memo<T>(
    machine: &mut Machine<'_>,
    (slot, lifetime): (Slot, Lifetime),
    work: impl FnOnce(&mut FxHashMap<Value, Option<Value>>) -> T,
) -> T {
    let stamp = machine.stamp(lifetime);
    let mut memo = match mem::take(machine.cell_mut(slot)) {
        Cell::Memo(memo) if memo.stamp == stamp => memo,
        _ => Box::new(Memo { stamp, ..Memo::default() }),
    };
    let result = work(&mut memo.results);
    *machine.cell_mut(slot) = Cell::Memo(memo);
    result
}
