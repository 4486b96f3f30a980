//! The slots on which a result depends: while they hold equal values, a pure result is the same.

use smallvec::SmallVec;

use super::ir::{Act, Binary, Binder, Expr, Op, Procedure, Routine, Slot};
use super::traits::variable_bit;

/// From here on, a number stands for all that the procedure with that offset reads, which is not known
/// while its body is being lowered.
const PENDING: Slot = 1 << 31;
/// Stands for what is never known.
const UNKNOWN: Slot = Slot::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Read {
    pub slot: Slot,
    /// The slot that holds the one key at which the function is applied. It is among the reads too.
    pub at: Option<Slot>,
}

impl Read {
    fn whole(slot: Slot) -> Self {
        Self { slot, at: None }
    }
}

/// Once it is in a node: sorted, and without a part of what is read whole.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reads(SmallVec<[Read; 4]>);

impl std::ops::Deref for Reads {
    type Target = [Read];

    fn deref(&self) -> &[Read] {
        &self.0
    }
}

impl Reads {
    pub(crate) fn is_complete(&self) -> bool {
        self.last().is_none_or(|read| read.slot < PENDING)
    }

    pub(crate) fn includes(&self, other: &Self) -> bool {
        other.iter().all(|read| self.binary_search(read).is_ok())
    }

    fn add<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) {
        exprs.into_iter().for_each(|expr| self.0.extend_from_slice(&expr.reads));
    }

    /// Leaves out, from position `start` on, the slots that a binder gives values to.
    fn unbind(&mut self, start: usize, is_bound: impl Fn(Slot) -> bool) {
        let mut kept = start;
        for position in start..self.len() {
            let read = self.0[position];
            self.0[kept] = Read { at: read.at.filter(|&at| !is_bound(at)), ..read };
            kept += usize::from(!is_bound(read.slot));
        }
        self.0.truncate(kept);
    }

    fn add_within(&mut self, body: &Expr, is_bound: impl Fn(Slot) -> bool) {
        let start = self.len();
        self.add([body]);
        self.unbind(start, is_bound);
    }

    fn close(&mut self, start: usize, binder: &Binder) {
        self.unbind(start, |slot| binder.pattern.binds(slot));
        self.add([&binder.set]);
    }

    fn sorted(mut self) -> Self {
        self.0.sort_unstable();
        self.0.dedup_by(|later, earlier| later == earlier || *earlier == Read::whole(later.slot));
        self
    }
}

/// For a call, see [`of_call`].
pub(super) fn of(op: &Op) -> Reads {
    let mut reads = Reads::default();
    match op {
        Op::Const(_) | Op::Fail(_) | Op::Shared(..) => {}
        Op::Local(slot) => reads.0.push(Read::whole(*slot)),
        Op::Var(variable) => reads.0.push(Read::whole(variable.slot)),
        Op::Thunk(thunk) => return thunk.expr.reads.clone(),
        Op::Let(_, a) | Op::Not(a) | Op::Domain(a) | Op::Field(a, _) | Op::Unary(_, a) => {
            return a.reads.clone();
        }
        Op::Binary(operator, a, b) => match (operator, &a.op, &b.op) {
            (Binary::Apply, Op::Var(_) | Op::Local(_), &Op::Local(key)) => {
                reads.0.extend([Read { slot: a.reads[0].slot, at: Some(key) }, Read::whole(key)]);
            }
            _ => reads.add([a, b]),
        },
        Op::If(a, b, c) => reads.add([a, b, c]),
        Op::And(parts)
        | Op::Or(parts)
        | Op::Set(parts)
        | Op::Tuple(parts)
        | Op::Record(_, parts)
        | Op::Special(_, parts) => reads.add(parts),
        Op::Bind(_, binder, body) => {
            reads.add([body]);
            reads.close(0, binder);
        }
        Op::Image { binders, body, .. } => {
            reads.add([body]);
            binders.iter().rev().for_each(|binder| reads.close(0, binder));
        }
        Op::Except(function, update) => {
            reads.add_within(&update.value, |slot| update.old == Some(slot));
            reads.add(update.path.iter().chain([function]));
        }
        Op::Native(_, arguments) => {
            for argument in arguments {
                reads.add_within(&argument.body, |slot| argument.params.contains(&slot));
            }
        }
        Op::Satisfiable(emptied, act) => {
            let mut footprint = Footprint::new(0);
            footprint.visit(act);
            reads = footprint.reads;
            reads.0.extend(footprint.targets.into_iter().map(Read::whole));
            reads.unbind(0, |slot| emptied.binary_search(&slot).is_ok());
        }
        Op::Call(..) => reads.0.push(Read::whole(UNKNOWN)),
    }
    reads.sorted()
}

pub(super) fn of_call(procedure: &Procedure, index: usize, args: &[Expr]) -> Reads {
    let (mut reads, own) = (Reads::default(), PENDING + index as Slot);
    match &procedure.body {
        None => reads.0.push(Read::whole(own)),
        Some(Routine::Action(_)) => reads.0.push(Read::whole(UNKNOWN)),
        Some(Routine::Value(body)) => {
            reads.add([body]);
            // Without recursion, a parameter that is a key stands for the name that is passed for it.
            for (&param, arg) in procedure.params.iter().zip(args).filter(|_| body.reads.is_complete()) {
                if let Op::Local(key) = arg.op {
                    reads
                        .0
                        .iter_mut()
                        .filter(|read| read.at == Some(param))
                        .for_each(|read| read.at = Some(key));
                }
            }
            reads.unbind(0, |slot| slot == own || procedure.params.contains(&slot));
        }
    }
    reads.add(args);
    reads.sorted()
}

/// Of variables of the next state, by [`variable_bit`].
#[derive(Clone, Copy, Default)]
struct Assigned {
    kept: u128,
    written: u128,
}

impl Assigned {
    fn and(self, other: Self) -> Self {
        Self { kept: self.kept | other.kept, written: self.written | other.written }
    }
}

struct Footprint {
    /// How many variables have an `UNCHANGED` that reads nothing.
    variables: Slot,
    reads: Reads,
    targets: Vec<Slot>,
    /// Variables that one solution may both write and keep, which compares the two values.
    compared: u128,
    impure: bool,
}

impl Footprint {
    fn new(variables: usize) -> Self {
        let variables = variables as Slot;
        Self { variables, reads: Reads::default(), targets: Vec::new(), compared: 0, impure: false }
    }

    fn evaluate(&mut self, expr: &Expr) {
        self.reads.add([expr]);
        self.impure |= expr.facts.impure;
    }

    fn in_turn<'a>(&mut self, acts: impl IntoIterator<Item = &'a Act>) -> Assigned {
        acts.into_iter().fold(Assigned::default(), |before, act| {
            let own = self.visit(act);
            self.compared |= before.kept & own.written | before.written & own.kept;
            before.and(own)
        })
    }

    fn visit(&mut self, act: &Act) -> Assigned {
        let (nothing, variables) = (Assigned::default(), self.variables);
        let bit = |target: Slot| variable_bit(target.saturating_sub(variables) as usize);
        crate::with_stack(|| match act {
            Act::Keep(target, source) if matches!(&source.op, Op::Var(own) if own.slot < variables && own.slot + variables == *target) => {
                Assigned { kept: bit(*target), ..nothing }
            }
            Act::Assign(target, value) | Act::AssignIn(target, value) | Act::Keep(target, value) => {
                self.evaluate(value);
                self.targets.push(*target);
                Assigned { written: bit(*target), ..nothing }
            }
            Act::Guard(test) => {
                self.evaluate(test);
                nothing
            }
            Act::Forget(_) => nothing,
            Act::All(parts) => self.in_turn(parts),
            Act::Any(parts) => parts.iter().fold(nothing, |all, part| all.and(self.visit(part))),
            Act::If(condition, then, otherwise) => {
                self.evaluate(condition);
                self.visit(then).and(self.visit(otherwise))
            }
            Act::Exists(binder, body) | Act::Forall(binder, body, _) => {
                let start = self.reads.len();
                let assigned = self.visit(body);
                self.reads.close(start, binder);
                self.impure |= binder.set.facts.impure;
                if matches!(act, Act::Forall(..)) {
                    self.compared |= assigned.kept & assigned.written;
                }
                assigned
            }
            Act::Site(_, body) => self.visit(body),
            Act::Call(..) | Act::Once(_) | Act::Probe(..) => {
                self.reads.0.push(Read::whole(UNKNOWN));
                nothing
            }
        })
    }
}

/// What the solutions of a conjunction depend on when no variable has been assigned yet, if that is known
/// and if they change something. Variables that they merely keep do not count.
pub(crate) fn of_solutions<'a>(acts: impl IntoIterator<Item = &'a Act>, variables: usize) -> Option<Reads> {
    let mut footprint = Footprint::new(variables);
    let Assigned { kept, written } = footprint.in_turn(acts);
    let Footprint { mut reads, compared, impure, variables, targets } = footprint;
    let next = variables..2 * variables;
    // A variable of the next state holds what was worked out from the other reads, or else its old value.
    reads.0.retain(|read| {
        let is_next = next.contains(&read.slot);
        read.slot -= if is_next { variables } else { 0 };
        !is_next || kept & variable_bit(read.slot as usize) != 0
    });
    reads
        .0
        .extend((0..variables).filter(|&slot| compared & variable_bit(slot as usize) != 0).map(Read::whole));
    let is_plain = !impure && written != 0 && targets.iter().all(|target| next.contains(target));
    Some(reads.sorted()).filter(|reads| is_plain && reads.is_complete())
}
