//! Remembers the results of pure expressions, and the solutions of actions, by the values that they read.
//!
//! A step changes few variables, so most of what is evaluated in one state was evaluated in another. Each
//! place measures whether remembering pays there, and rests for a while where it does not. No result
//! depends on that.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Emitter;
use super::code::{Code, Test};
use super::machine::{Current, Machine};
use super::steps::{Continuation, Flow, Step, Steps};
use super::variables::Change;
use crate::cache::{Cache, Truths};
use crate::compile::ir::Expr;
use crate::compile::reads::{Read, Reads};
use crate::value::hash::{combine, scramble};
use crate::{Result, Value};

/// Anything cheaper is not worth a look-up. Costs are counted as [`Node::cost`](crate::compile::ir::Node).
pub(super) const WORTHWHILE: u32 = 16;
const MAX_READS: usize = 32;
/// The most that is recorded of one action in one state.
const MAX_RECORDING: usize = 1 << 10;

/// The costs of a look-up, of storing a result, of one round of a loop, and of one part of a solution.
const LOOKING: i32 = 9;
const STORING: i32 = 40;
const ROUND: u64 = 3;
const ASSIGNING: u64 = 6;
/// A place rests once it has lost this much, and can save up no more than that.
const MAX_LOSS: i32 = 16_000;
const MAX_SAVINGS: i32 = 60_000;
/// In uses of the place.
const FIRST_REST: u32 = 1 << 9;
const LONGEST_REST: u32 = 1 << 16;

/// How one place is doing.
#[derive(Clone, Copy, Default)]
struct Gauge {
    resting: u32,
    last_rest: u32,
    balance: i32,
    /// What a result of a test saves, on average.
    saves: i32,
}

enum Instruction {
    Change(Change),
    /// The solution goes through this disjunct.
    Pass(u32),
    /// The end of a solution.
    Yield(Current),
}

/// Each item comes with the work that finding it saves. Without gauges, nothing is remembered.
#[derive(Default)]
pub(crate) struct Memos {
    gauges: Vec<Gauge>,
    truths: Truths,
    values: Cache<(Value, i32)>,
    solutions: Cache<(Option<Arc<[Instruction]>>, i32)>,
}

impl Memos {
    pub(super) fn new(places: usize) -> Self {
        Self { gauges: vec![Gauge::default(); places], ..Self::default() }
    }
}

/// One place in the code.
struct Memo {
    number: usize,
    seed: u64,
    reads: Reads,
}

impl Memo {
    /// `None` while the place rests.
    #[inline(always)]
    fn key(&self, machine: &mut Machine<'_>) -> Option<u64> {
        let gauge = machine.memos.gauges.get_mut(self.number)?;
        if gauge.resting > 0 {
            gauge.resting -= 1;
            return None;
        }
        self.hash_reads(machine)
    }

    #[inline(never)]
    fn hash_reads(&self, machine: &mut Machine<'_>) -> Option<u64> {
        let key = self.reads.iter().try_fold(self.seed, |key, &Read { slot, at }| {
            let value = match at {
                None => machine.get(slot)?,
                Some(at) => machine.get(slot)?.get(machine.get(at)?)?,
            };
            Some(combine(key, value.settled_hash()?))
        });
        if key.is_none() {
            self.account(machine, -STORING);
        }
        key
    }

    #[inline]
    fn account(&self, machine: &mut Machine<'_>, gain: i32) {
        let gauge = &mut machine.memos.gauges[self.number];
        gauge.balance += gain - LOOKING - self.reads.len() as i32;
        if gauge.balance > MAX_SAVINGS {
            (gauge.balance, gauge.last_rest) = (MAX_SAVINGS, 0);
        } else if gauge.balance < -MAX_LOSS {
            let rest = (gauge.last_rest * 2).clamp(FIRST_REST, LONGEST_REST);
            *gauge = Gauge { resting: rest, last_rest: rest, balance: 0, ..*gauge };
        }
    }

    #[inline(always)]
    fn value(&self, machine: &mut Machine<'_>, key: u64, cost: u32, code: &Code) -> Result<Value> {
        if let Some((value, saves)) = machine.memos.values.get(key).cloned() {
            self.account(machine, saves);
            return Ok(value);
        }
        let before = machine.rounds;
        let value = code.run(machine)?;
        self.store(machine, key, &value, savings(u64::from(cost) + ROUND * (machine.rounds - before)));
        Ok(value)
    }

    #[inline(always)]
    fn truth(&self, machine: &mut Machine<'_>, key: u64, cost: u32, test: &Test) -> Result<bool> {
        let saves = machine.memos.gauges[self.number].saves;
        if let Some(holds) = machine.memos.truths.get(key) {
            self.account(machine, saves);
            return Ok(holds);
        }
        let before = machine.rounds;
        let holds = test.run(machine)?;
        let took = savings(u64::from(cost) + ROUND * (machine.rounds - before));
        machine.memos.gauges[self.number].saves = if saves == 0 { took } else { (3 * saves + took) / 4 };
        machine.memos.truths.insert(key, holds);
        self.account(machine, -LOOKING / 2);
        Ok(holds)
    }

    #[inline(never)]
    fn store(&self, machine: &mut Machine<'_>, key: u64, value: &Value, saves: i32) {
        if value.settled_hash().is_some() {
            machine.memos.values.insert(key, value.weight(), (value.clone(), saves));
        }
        self.account(machine, if value.parts().is_empty() { -STORING / 4 } else { -STORING });
    }

    #[inline(never)]
    fn solutions<'p>(
        &self,
        machine: &mut Machine<'p>,
        key: u64,
        steps: &Steps,
        next: Continuation<'_, 'p>,
    ) -> Result<Flow> {
        let Some((recording, saves)) = machine.memos.solutions.get(key).cloned() else {
            return self.record(machine, key, steps, next);
        };
        self.account(machine, saves);
        let choice = machine.choice_point();
        for instruction in recording.as_deref().unwrap_or_default() {
            match instruction {
                Instruction::Change(change) => machine.apply(change),
                Instruction::Pass(site) => machine.disjuncts.push(*site),
                Instruction::Yield(action) => {
                    machine.action = *action;
                    if next(machine)? == Flow::Stop {
                        return Ok(Flow::Stop);
                    }
                    machine.backtrack(choice);
                }
            }
        }
        Ok(Flow::Continue)
    }

    #[inline(never)]
    fn record<'p>(
        &self,
        machine: &mut Machine<'p>,
        key: u64,
        steps: &Steps,
        next: Continuation<'_, 'p>,
    ) -> Result<Flow> {
        let (mut recording, mut weight) = (SmallVec::<[Instruction; 16]>::new(), Some(1u32));
        let (passed, mut start) = (machine.disjuncts.len(), machine.rounds);
        let flow = steps.run(machine, &mut |machine| {
            weight = weight.filter(|_| recording.len() < MAX_RECORDING);
            if weight.is_some() {
                for change in machine.changes() {
                    weight = weight.and_then(|weight| weight.checked_add(change.weight()?));
                    recording.push(Instruction::Change(change));
                }
                recording.extend(machine.disjuncts[passed..].iter().copied().map(Instruction::Pass));
                recording.push(Instruction::Yield(machine.action));
            }
            let before = machine.rounds;
            let flow = next(machine);
            start += machine.rounds - before;
            flow
        })?;
        let length = recording.len();
        if let (Flow::Continue, Some(weight)) = (flow, weight) {
            let saves = savings(4 + ROUND * (machine.rounds - start) + ASSIGNING * length as u64);
            let recording = (length > 0).then(|| recording.into_iter().collect());
            machine.memos.solutions.insert(key, weight.saturating_add(length as u32), (recording, saves));
        }
        self.account(machine, if length == 0 { -STORING / 4 } else { -STORING - 3 * length as i32 });
        Ok(flow)
    }
}

fn savings(work: u64) -> i32 {
    work.min(MAX_SAVINGS as u64) as i32
}

impl Emitter {
    /// Emits something, and gives it a place unless that could only hit where the one around it does.
    fn with_memo<T>(
        &mut self,
        reads: Option<&Reads>,
        emit: impl FnOnce(&mut Self) -> T,
    ) -> (T, Option<Memo>) {
        let is_useful = |reads: &&Reads| {
            reads.len() <= MAX_READS && !self.enclosing.as_ref().is_some_and(|outer| reads.includes(outer))
        };
        let Some(reads) = reads.filter(is_useful) else { return (emit(self), None) };
        let memo = Memo { number: self.memos, seed: scramble(!(self.memos as u64)), reads: reads.clone() };
        self.memos += 1;
        (self.within(Some(reads.clone()), emit), Some(memo))
    }

    /// Emits code that runs only when a look-up by `reads` has failed.
    pub(super) fn within<T>(&mut self, reads: Option<Reads>, emit: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.enclosing, reads);
        let emitted = emit(self);
        self.enclosing = outer;
        emitted
    }

    pub(super) fn remembered_value(&mut self, expr: &Expr, emit: impl FnOnce(&mut Self) -> Code) -> Code {
        match (self.with_memo(candidate(expr), emit), expr.cost) {
            ((code, None), _) => code,
            ((code, Some(memo)), cost) => Code::new(move |m| match memo.key(m) {
                None => code.run(m),
                Some(key) => memo.value(m, key, cost, &code),
            }),
        }
    }

    pub(super) fn remembered_test(&mut self, expr: &Expr, emit: impl FnOnce(&mut Self) -> Test) -> Test {
        match (self.with_memo(candidate(expr), emit), expr.cost) {
            ((test, None), _) => test,
            ((test, Some(memo)), cost) => Test::new(move |m| match memo.key(m) {
                None => test.run(m),
                Some(key) => memo.truth(m, key, cost, &test),
            }),
        }
    }

    /// For steps before which no variable is assigned.
    pub(super) fn remembered_steps(
        &mut self,
        reads: Option<Reads>,
        emit: impl FnOnce(&mut Self) -> Steps,
    ) -> Steps {
        // No state is explored twice.
        let is_variable = |read: &&Read| read.at.is_none() && (read.slot as usize) < self.variables;
        let reads = reads.filter(|reads| reads.iter().filter(is_variable).count() < self.variables);
        match self.with_memo(reads.as_ref(), emit) {
            (steps, None) => steps,
            (steps, Some(memo)) => Steps::of(Step::branch(move |m, next| {
                match m.tracer.is_none().then(|| memo.key(m)).flatten() {
                    Some(key) => memo.solutions(m, key, &steps, next),
                    None => steps.run(m, next),
                }
            })),
        }
    }
}

fn candidate(expr: &Expr) -> Option<&Reads> {
    Some(&expr.reads).filter(|reads| expr.cost >= WORTHWHILE && !expr.facts.impure && reads.is_complete())
}
