//! Emits the [`Steps`] of an action.

use std::mem;
use std::ops::Range as Slots;

use super::binders::Range;
use super::code::Test;
use super::machine::{Cell, Machine};
use super::memo::WORTHWHILE;
use super::sieve::Sieve;
use super::steps::{Alternative, Continuation, Entrance, Flow, Step, Steps};
use super::variables::MASKED;
use super::{Emitter, operators, procedures};
use crate::compile::ir::{Act, Binder, Expr, Op, Site, Slot};
use crate::compile::reads;
use crate::{Located, Result, Value};

/// One conjunct of an action.
#[derive(Clone, Copy)]
enum Part<'a> {
    Enter(&'a Site),
    Act(&'a Act),
}

impl<'a> Part<'a> {
    fn all_of(act: &'a Act, parts: &mut Vec<Self>) {
        match act {
            Act::All(acts) => acts.iter().for_each(|act| crate::with_stack(|| Self::all_of(act, parts))),
            Act::Site(site, body) => {
                parts.push(Self::Enter(site));
                crate::with_stack(|| Self::all_of(body, parts));
            }
            _ => parts.push(Self::Act(act)),
        }
    }

    fn act(self) -> Option<&'a Act> {
        if let Self::Act(act) = self { Some(act) } else { None }
    }

    fn guard(self) -> Option<&'a Expr> {
        if let Self::Act(Act::Guard(test)) = self { Some(test) } else { None }
    }

    /// Whether it neither assigns nor chooses.
    fn only_tests(self) -> bool {
        matches!(self, Self::Enter(_) | Self::Act(Act::Guard(_) | Act::Forget(_)))
    }
}

impl Emitter {
    pub(crate) fn steps(&mut self, act: &Act) -> Steps {
        self.steps_from(act, false)
    }

    /// The next-state relation of a search, which remembers the solutions of its actions.
    pub(crate) fn next_steps(&mut self, act: &Act) -> Steps {
        self.steps_from(act, true)
    }

    /// `is_first` says that this is in such a relation, and that no variable has been assigned before it.
    fn steps_from(&mut self, act: &Act, is_first: bool) -> Steps {
        let mut parts = Vec::new();
        Part::all_of(act, &mut parts);
        let (steps, checks_stack) = self.nested(|this| {
            // Cheap guards are quicker than a look-up, and what they read stays out of its key.
            let is_cheap = |part: &&Part<'_>| {
                part.only_tests() && part.guard().is_none_or(|test| test.cost < WORTHWHILE)
            };
            let (guards, rest) = parts.split_at(parts.iter().take_while(is_cheap).count());
            let reads = is_first
                .then(|| reads::of_solutions(rest.iter().filter_map(|part| part.act()), this.variables));
            let mut steps = this.conjunction(guards, false);
            steps.0.extend(this.remembered_steps(reads.flatten(), |this| this.conjunction(rest, is_first)).0);
            steps
        });
        if !checks_stack || steps.is_single() {
            return steps;
        }
        Steps::of(Step::branch(move |m, next| crate::with_stack(|| steps.run(m, next))))
    }

    fn conjunction(&mut self, parts: &[Part<'_>], mut is_first: bool) -> Steps {
        let mut steps = Vec::new();
        for &part in parts {
            match part {
                Part::Enter(&Site { id, role, ref args }) => {
                    steps.push(Step::Enter(Entrance { id, role, args: self.values(args) }))
                }
                Part::Act(act) => self.push(act, is_first, &mut steps),
            }
            is_first &= part.only_tests();
        }
        Steps(steps)
    }

    fn push(&mut self, act: &Act, is_first: bool, steps: &mut Vec<Step>) {
        let step = match act {
            Act::All(_) | Act::Site(..) => return steps.extend(self.steps(act).0),
            Act::Guard(test) => Step::Guard(self.test(test)),
            Act::Keep(target, source) => return self.keep(*target, source, steps),
            Act::Assign(target, value) => self.assign(*target, value),
            Act::AssignIn(target, set) => self.assign_in(*target, set),
            Act::Forget(slots) => match steps.last_mut() {
                Some(Step::Forget(earlier)) => return earlier.extend(slots),
                _ => Step::Forget(slots.clone()),
            },
            Act::Any(alternatives) => self.any(alternatives, is_first),
            Act::If(condition, then, otherwise) => self.conditional(condition, then, otherwise),
            Act::Exists(binder, body) => self.exists(binder, body, is_first),
            Act::Forall(binder, body, slots) => self.forall(binder, body, slots.clone()),
            Act::Call(index, args, span) => {
                let (index, args, span) = (*index, self.values(args), *span);
                Step::branch(move |m, next| {
                    procedures::push_arguments(&args, m)?;
                    m.program.procedures[index].enumerate(m, next).at(span)
                })
            }
            Act::Once(body) => self.once(body),
            Act::Probe(probe, body) => self.probe(probe, body),
        };
        steps.push(step);
    }

    fn keep(&mut self, target: Slot, source: &Expr, steps: &mut Vec<Step>) {
        let count = self.variables as Slot;
        let variable = match &source.op {
            Op::Var(variable) if variable.slot < count => variable.slot,
            _ => return steps.push(self.assign(target, source)),
        };
        match (variable < MASKED && target == count + variable, steps.last_mut()) {
            (true, Some(Step::Keep(variables))) => *variables |= 1 << variable,
            (true, _) => steps.push(Step::Keep(1 << variable)),
            (false, Some(Step::Copy(pairs))) => pairs.push((target, variable)),
            (false, _) => steps.push(Step::Copy(vec![(target, variable)])),
        }
    }

    fn exists(&mut self, binder: &Binder, body: &Act, is_first: bool) -> Step {
        let mut parts = Vec::new();
        Part::all_of(body, &mut parts);
        let guards = parts.iter().take_while(|part| part.only_tests()).filter_map(|part| part.guard());
        let (range, body) = (
            self.range(binder, self.arranges(&binder.set), guards),
            Alternative::new(self.steps_from(body, is_first)),
        );
        Step::branch(move |m, next| range.all(m, |m| body.attempt(m, next)).map(Flow::unless_stopped))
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
            m.assign(target, operators::settled(value));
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
            let choice = m.choice_point();
            let completed = source.all(m, &Sieve::default(), |m, element| {
                m.assign(target, element);
                let flow = next(m)?;
                m.backtrack(choice);
                Ok(flow == Flow::Continue)
            });
            completed.map(Flow::unless_stopped)
        })
    }

    fn any(&mut self, alternatives: &[Act], is_first: bool) -> Step {
        let alternatives: Vec<_> =
            alternatives.iter().map(|act| Alternative::new(self.steps_from(act, is_first))).collect();
        Step::branch(move |m, next| {
            for alternative in &alternatives {
                m.tick()?;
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
        let (range, body) = (self.range(binder, self.arranges(&binder.set), None), self.steps(body));
        if body.is_single() {
            return Step::single(move |m| range.all(m, |m| body.holds(m)));
        }
        let conjunction = Conjunction { range, body, slots: slots.start as usize..slots.end as usize };
        Step::branch(move |m, next| {
            let mut elements = Vec::new();
            conjunction.range.source.all(m, &Sieve::default(), |_, element| {
                elements.push(element);
                Ok(true)
            })?;
            conjunction.run(&elements, m, next)
        })
    }

    /// `ENABLED` and its kin: sets the bank aside, and looks for one solution.
    pub(super) fn satisfiable(&mut self, slots: &[Slot], act: &Act, wanted: bool) -> Test {
        let (slots, steps) = (slots.to_vec(), self.steps(act));
        Test::new(move |m| {
            let (saved, mark) = (m.saved.len(), m.mark());
            if slots.iter().any(|&slot| !matches!(m.cell(slot), Cell::Unset)) {
                m.saved.extend(slots.iter().map(|&slot| mem::take(&mut m.memory.slots[slot as usize])));
            }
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
        machine.tick()?;
        self.range.enter(machine, element.clone())?;
        self.body.run(machine, &mut |machine| {
            // Later elements overwrite the slots that this one's other solutions still need.
            let (saved, mark) = (machine.memory.slots[self.slots.clone()].to_vec(), machine.mark());
            let flow = crate::with_stack(|| self.run(rest, machine, next))?;
            machine.undo(mark);
            machine.memory.slots[self.slots.clone()].clone_from_slice(&saved);
            Ok(flow)
        })
    }
}
