//! The one enumerator, for `Init`, `Next`, `ENABLED` and `\cdot`.
//!
//! Conjuncts run in order. One with several solutions calls a continuation for each, and takes its
//! assignments back in between.

use std::mem;
use std::ops::Range as Slots;

use super::binders::Range;
use super::code::{Code, Test};
use super::machine::{Cell, Current, Machine};
use super::{Emitter, operators, procedures, values};
use crate::compile::ir::{Act, Binder, Expr, Op, Role, Site, Slot};
use crate::{Located, Result, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flow {
    Continue,
    Stop,
}

impl Flow {
    #[inline]
    fn unless_stopped(completed: bool) -> Self {
        if completed { Self::Continue } else { Self::Stop }
    }
}

pub(crate) type Continuation<'a, 'p> = &'a mut dyn FnMut(&mut Machine<'p>) -> Result<Flow>;

type Branch = Box<dyn for<'p> Fn(&mut Machine<'p>, Continuation<'_, 'p>) -> Result<Flow> + Send + Sync>;

pub(super) enum Step {
    /// Has at most one solution.
    Single(Test),
    /// `UNCHANGED`: target slots, each with the variable of the current state that it copies.
    Keep(Vec<(Slot, Slot)>),
    Branch(Branch),
}

impl Step {
    pub(super) fn branch(
        run: impl for<'p> Fn(&mut Machine<'p>, Continuation<'_, 'p>) -> Result<Flow> + Send + Sync + 'static,
    ) -> Self {
        Self::Branch(Box::new(run))
    }

    fn single(run: impl Fn(&mut Machine<'_>) -> Result<bool> + Send + Sync + 'static) -> Self {
        Self::Single(Test::new(run))
    }
}

/// A compiled action.
pub(crate) struct Steps(Vec<Step>);

impl Steps {
    /// Calls `next` with each solution assigned. The caller takes back what is still assigned afterwards.
    #[inline]
    pub(crate) fn run<'p>(&self, machine: &mut Machine<'p>, next: Continuation<'_, 'p>) -> Result<Flow> {
        run(&self.0, machine, next)
    }

    /// Runs one alternative of a choice.
    #[inline]
    fn attempt<'p>(&self, machine: &mut Machine<'p>, next: Continuation<'_, 'p>) -> Result<bool> {
        let mark = machine.trail.len();
        let flow = self.run(machine, next)?;
        machine.undo(mark);
        Ok(flow == Flow::Continue)
    }

    fn is_single(&self) -> bool {
        self.0.iter().all(|step| !matches!(step, Step::Branch(_)))
    }

    /// For steps that [`Steps::is_single`].
    fn holds(&self, machine: &mut Machine<'_>) -> Result<bool> {
        Ok(self.run(machine, &mut |_| Ok(Flow::Stop))? == Flow::Stop)
    }
}

fn run<'p>(mut steps: &[Step], machine: &mut Machine<'p>, next: Continuation<'_, 'p>) -> Result<Flow> {
    while let [step, rest @ ..] = steps {
        let holds = match step {
            Step::Single(test) => test.run(machine)?,
            Step::Keep(pairs) => keep(machine, pairs),
            Step::Branch(branch) if rest.is_empty() => return branch(machine, next),
            Step::Branch(branch) => {
                return branch(machine, &mut |machine| crate::with_stack(|| run(rest, machine, next)));
            }
        };
        if !holds {
            return Ok(Flow::Continue);
        }
        steps = rest;
    }
    next(machine)
}

#[inline]
fn keep(machine: &mut Machine<'_>, pairs: &[(Slot, Slot)]) -> bool {
    for &(target, source) in pairs {
        if matches!(machine.cell(target), Cell::Unset) {
            machine.assign(target, Cell::Same(source));
        } else if machine.get(target) != machine.get(source) {
            return false;
        }
    }
    true
}

impl Emitter {
    pub(crate) fn steps(&mut self, act: &Act) -> Steps {
        let mut steps = Vec::new();
        let ((), checks_stack) = self.nested(|this| this.push(act, &mut steps));
        let steps = Steps(steps);
        if !checks_stack || steps.is_single() {
            return steps;
        }
        Steps(vec![Step::branch(move |m, next| crate::with_stack(|| steps.run(m, next)))])
    }

    fn push(&mut self, act: &Act, steps: &mut Vec<Step>) {
        let step = match act {
            Act::All(parts) => {
                return parts.iter().for_each(|part| crate::with_stack(|| self.push(part, steps)));
            }
            Act::Guard(test) => Step::Single(self.test(test)),
            Act::Keep(target, source) => match (&source.op, steps.last_mut()) {
                (Op::Var(variable), _) if variable.slot as usize >= self.variables => {
                    self.assign(*target, source)
                }
                (Op::Var(variable), Some(Step::Keep(pairs))) => return pairs.push((*target, variable.slot)),
                (Op::Var(variable), _) => Step::Keep(vec![(*target, variable.slot)]),
                _ => self.assign(*target, source),
            },
            Act::Assign(target, value) => self.assign(*target, value),
            Act::AssignIn(target, set) => self.assign_in(*target, set),
            Act::Forget(slots) => {
                let slots = slots.clone();
                Step::single(move |m| {
                    values::forget(m, &slots);
                    Ok(true)
                })
            }
            Act::Any(alternatives) => self.any(alternatives),
            Act::If(condition, then, otherwise) => self.conditional(condition, then, otherwise),
            Act::Exists(binder, body) => {
                let (range, body) = (self.range(binder, self.arranges(&binder.set)), self.steps(body));
                Step::branch(move |m, next| range.all(m, |m| body.attempt(m, next)).map(Flow::unless_stopped))
            }
            Act::Forall(binder, body, slots) => self.forall(binder, body, slots.clone()),
            Act::Call(index, args, span) => {
                let (index, args, span) = (*index, self.values(args), *span);
                Step::branch(move |m, next| {
                    procedures::push_arguments(&args, m)?;
                    m.program.procedures[index].enumerate(m, next).at(span)
                })
            }
            Act::Site(site, body) => self.site(site, body),
            Act::Once(body) => self.once(body),
            Act::Probe(probe, body) => self.probe(probe, body),
        };
        steps.push(step);
    }

    fn arranges(&self, set: &Expr) -> bool {
        self.tlc_order || set.facts.is_constant()
    }

    fn assign(&mut self, target: Slot, value: &Expr) -> Step {
        let (span, value) = (value.span, self.value(value));
        Step::single(move |m| {
            let value = value.run(m)?;
            if let Some(assigned) = m.get(target) {
                return assigned.equals(&value).at(span);
            }
            m.assign(target, Cell::Full(operators::settled(value)));
            Ok(true)
        })
    }

    fn assign_in(&mut self, target: Slot, set: &Expr) -> Step {
        let (span, whole, source) = (set.span, self.value(set), self.source(set, self.arranges(set)));
        Step::branch(move |m, next| {
            if let Some(assigned) = m.get(target).cloned() {
                return if whole.with(m, |set| set.contains(&assigned)).at(span)? {
                    next(m)
                } else {
                    Ok(Flow::Continue)
                };
            }
            let mark = m.trail.len();
            for element in source.cursor(m)? {
                m.tick()?;
                m.assign(target, Cell::Full(element));
                if next(m)? == Flow::Stop {
                    return Ok(Flow::Stop);
                }
                m.undo(mark);
            }
            Ok(Flow::Continue)
        })
    }

    fn any(&mut self, alternatives: &[Act]) -> Step {
        let alternatives: Vec<_> = alternatives.iter().map(|act| self.steps(act)).collect();
        Step::branch(move |m, next| {
            for alternative in &alternatives {
                if !alternative.attempt(m, next)? {
                    return Ok(Flow::Stop);
                }
            }
            Ok(Flow::Continue)
        })
    }

    fn conditional(&mut self, condition: &Expr, then: &Act, otherwise: &Act) -> Step {
        let (condition, then, otherwise) = (self.test(condition), self.steps(then), self.steps(otherwise));
        if then.is_single() && otherwise.is_single() {
            return Step::single(move |m| {
                crate::with_stack(|| if condition.run(m)? { &then } else { &otherwise }.holds(m))
            });
        }
        Step::branch(move |m, next| if condition.run(m)? { &then } else { &otherwise }.run(m, next))
    }

    fn forall(&mut self, binder: &Binder, body: &Act, slots: Slots<Slot>) -> Step {
        let (range, body) = (self.range(binder, self.arranges(&binder.set)), self.steps(body));
        if body.is_single() {
            return Step::single(move |m| range.all(m, |m| body.holds(m)));
        }
        let conjunction = Conjunction { range, body, slots: slots.start as usize..slots.end as usize };
        Step::branch(move |m, next| {
            let elements: Vec<_> = conjunction.range.source.cursor(m)?.collect();
            conjunction.run(&elements, m, next)
        })
    }

    fn site(&mut self, site: &Site, body: &Act) -> Step {
        let (id, role, args, body) = (site.id, site.role, self.values(&site.args), self.steps(body));
        Step::branch(move |m, next| {
            let (outer, before) = (m.action, m.generated);
            if role != Role::Disjunct && !outer.named {
                m.action = Current { site: Some(id), named: role == Role::Named };
            }
            let flow =
                if m.tracer.is_some() { traced(id, &args, &body, m, next)? } else { body.run(m, next)? };
            m.action = outer;
            if role == Role::Disjunct && m.generated != before {
                m.counts[id as usize] += m.generated - before;
            }
            Ok(flow)
        })
    }

    /// `ENABLED` and its kin: sets the bank aside, and looks for one solution.
    pub(super) fn satisfiable(&mut self, slots: &[Slot], act: &Act, wanted: bool) -> Test {
        let (slots, steps) = (slots.to_vec(), self.steps(act));
        Test::new(move |m| {
            let (saved, mark) = (m.saved.len(), m.trail.len());
            m.saved.extend(slots.iter().map(|&slot| mem::take(&mut m.memory.slots[slot as usize])));
            m.memory.epoch += 1;
            let holds = steps.holds(m);
            m.undo(mark);
            for (&slot, cell) in slots.iter().zip(m.saved.drain(saved..)) {
                m.memory.slots[slot as usize] = cell;
            }
            m.memory.epoch += 1;
            Ok(holds? == wanted)
        })
    }
}

/// An argument that cannot be evaluated before the step shows as `_`.
#[cold]
fn traced<'p>(
    id: u32,
    args: &[Code],
    body: &Steps,
    machine: &mut Machine<'p>,
    next: Continuation<'_, 'p>,
) -> Result<Flow> {
    let random = machine.random.clone();
    let args = args.iter().map(|arg| arg.run(machine).unwrap_or_else(|_| Value::model_value("_"))).collect();
    machine.random = random;
    machine.tracer.get_or_insert_default().sites.push((id, args));
    let flow = body.run(machine, next);
    machine.tracer.get_or_insert_default().sites.pop();
    flow
}

/// `\A x \in S : A` where `A` can have several solutions.
struct Conjunction {
    range: Range,
    body: Steps,
    slots: Slots<usize>,
}

impl Conjunction {
    fn run<'p>(
        &self,
        elements: &[Value],
        machine: &mut Machine<'p>,
        next: Continuation<'_, 'p>,
    ) -> Result<Flow> {
        let [element, rest @ ..] = elements else { return next(machine) };
        self.range.enter(machine, element.clone())?;
        self.body.run(machine, &mut |machine| {
            // Later elements overwrite the slots that this one's other solutions still need.
            let (saved, mark) = (machine.memory.slots[self.slots.clone()].to_vec(), machine.trail.len());
            let flow = crate::with_stack(|| self.run(rest, machine, next))?;
            machine.undo(mark);
            machine.memory.slots[self.slots.clone()].clone_from_slice(&saved);
            Ok(flow)
        })
    }
}
