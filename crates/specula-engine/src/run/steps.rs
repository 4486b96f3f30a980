//! The one enumerator, for `Init`, `Next`, `ENABLED` and `\cdot`.
//!
//! Conjuncts run in order. One with several solutions calls a continuation for each, and takes its
//! assignments back in between.

use super::code::{Code, Test};
use super::machine::{Current, Machine, Wanted};
use super::values;
use crate::compile::ir::{Role, Slot};
use crate::{Error, Result, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flow {
    Continue,
    Stop,
}

impl Flow {
    #[inline]
    pub(super) fn unless_stopped(completed: bool) -> Self {
        if completed { Self::Continue } else { Self::Stop }
    }
}

pub(crate) type Continuation<'a, 'p> = &'a mut dyn FnMut(&mut Machine<'p>) -> Result<Flow>;

type Branch = Box<dyn for<'p> Fn(&mut Machine<'p>, Continuation<'_, 'p>) -> Result<Flow> + Send + Sync>;

pub(super) enum Step {
    Guard(Test),
    /// Has at most one solution.
    Single(Test),
    Forget(Vec<Slot>),
    /// `UNCHANGED`, for the variables in a mask.
    Keep(u64),
    /// `UNCHANGED` for the rest: target slots, each with the variable of the current state that it copies.
    Copy(Vec<(Slot, Slot)>),
    /// What follows is within a site, until the enumeration backtracks.
    Enter(Entrance),
    Branch(Branch),
}

pub(super) struct Entrance {
    pub id: u32,
    pub role: Role,
    pub args: Vec<Code>,
}

impl Step {
    pub(super) fn branch(
        run: impl for<'p> Fn(&mut Machine<'p>, Continuation<'_, 'p>) -> Result<Flow> + Send + Sync + 'static,
    ) -> Self {
        Self::Branch(Box::new(run))
    }

    pub(super) fn single(run: impl Fn(&mut Machine<'_>) -> Result<bool> + Send + Sync + 'static) -> Self {
        Self::Single(Test::new(run))
    }
}

/// A compiled action.
pub(crate) struct Steps(pub(super) Vec<Step>);

impl Steps {
    pub(super) fn of(step: Step) -> Self {
        Self(vec![step])
    }

    /// Calls `next` with each solution assigned. The caller takes back what is still assigned afterwards.
    #[inline]
    pub(crate) fn run<'p>(&self, machine: &mut Machine<'p>, next: Continuation<'_, 'p>) -> Result<Flow> {
        run(&self.0, machine, next)
    }

    pub(super) fn is_single(&self) -> bool {
        self.0.iter().all(|step| !matches!(step, Step::Branch(_) | Step::Enter(_)))
    }

    /// For steps that [`Steps::is_single`].
    pub(super) fn holds(&self, machine: &mut Machine<'_>) -> Result<bool> {
        Ok(self.run(machine, &mut |_| Ok(Flow::Stop))? == Flow::Stop)
    }
}

/// One way to go on from a choice. Most fail at their first guard, so that is tried before anything else.
pub(super) struct Alternative {
    forgotten: Vec<Slot>,
    guard: Option<Test>,
    /// The first so many steps enter the sites that stood before the guard.
    entrances: usize,
    steps: Vec<Step>,
}

impl Alternative {
    pub(super) fn new(Steps(mut steps): Steps) -> Self {
        let before = steps.iter().take_while(|step| matches!(step, Step::Enter(_) | Step::Forget(_))).count();
        let Some(Step::Guard(guard)) = steps.get(before) else {
            return Self { forgotten: Vec::new(), guard: None, entrances: 0, steps };
        };
        let (guard, mut forgotten, rest) = (Some(guard.clone()), Vec::new(), steps.split_off(before + 1));
        steps.retain(|step| {
            if let Step::Forget(slots) = step {
                forgotten.extend(slots);
            }
            matches!(step, Step::Enter(_))
        });
        let entrances = steps.len();
        steps.extend(rest);
        Self { forgotten, guard, entrances, steps }
    }

    /// Tells whether to go on with the next alternative.
    #[inline(always)]
    pub(super) fn attempt<'p>(&self, machine: &mut Machine<'p>, next: Continuation<'_, 'p>) -> Result<bool> {
        values::forget(machine, &self.forgotten);
        match self.guard.as_ref().map_or(Ok(true), |guard| guard.run(machine)) {
            Ok(true) => {}
            Ok(false) => return Ok(true),
            Err(error) => return self.fail(machine, error),
        }
        let choice = machine.choice_point();
        let flow = run(&self.steps, machine, next)?;
        machine.backtrack(choice);
        Ok(flow == Flow::Continue)
    }

    /// The guard's error belongs to the action that it stands in.
    #[cold]
    fn fail(&self, machine: &mut Machine<'_>, error: Error) -> Result<bool> {
        let choice = machine.choice_point();
        run(&self.steps[..self.entrances], machine, &mut |_| Err(error.clone()))?;
        // That action is not the one that is wanted.
        machine.backtrack(choice);
        Ok(true)
    }
}

pub(super) fn run<'p>(
    mut steps: &[Step],
    machine: &mut Machine<'p>,
    next: Continuation<'_, 'p>,
) -> Result<Flow> {
    while let [step, rest @ ..] = steps {
        let holds = match step {
            Step::Guard(test) | Step::Single(test) => test.run(machine)?,
            Step::Forget(slots) => {
                values::forget(machine, slots);
                true
            }
            Step::Keep(variables) => machine.keep(*variables),
            Step::Copy(pairs) => copy(machine, pairs),
            Step::Enter(site) => {
                let names_step = site.role == Role::Named && !machine.action.named;
                match site.role {
                    Role::Disjunct => machine.disjuncts.push(site.id),
                    _ if machine.action.named => {}
                    role => machine.action = Current { site: Some(site.id), named: role == Role::Named },
                }
                if machine.tracer.is_some() {
                    return traced(site, names_step, rest, machine, next);
                }
                true
            }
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
fn copy(machine: &mut Machine<'_>, pairs: &[(Slot, Slot)]) -> bool {
    for &(target, source) in pairs {
        if machine.get(target).is_none() {
            machine.assign_same(target, source);
        } else if machine.get(target) != machine.get(source) {
            return false;
        }
    }
    true
}

/// An argument that cannot be evaluated before the step shows as `_`.
#[cold]
fn traced<'p>(
    &Entrance { id, ref args, .. }: &Entrance,
    names_step: bool,
    rest: &[Step],
    machine: &mut Machine<'p>,
    next: Continuation<'_, 'p>,
) -> Result<Flow> {
    fn wanted<'a>(machine: &'a Machine<'_>) -> Option<&'a Wanted> {
        machine.tracer.as_ref()?.wanted.as_ref()
    }
    if names_step && wanted(machine).is_some_and(|wanted| wanted.site != id) {
        return Ok(Flow::Continue);
    }
    let random = machine.random.clone();
    let args: Vec<_> =
        args.iter().map(|arg| arg.run(machine).unwrap_or_else(|_| Value::model_value("_"))).collect();
    machine.random = random;
    let differs = |(known, arg): (&Option<Value>, &Value)| {
        known.as_ref().is_some_and(|known| arg.settled_hash().is_some() && known != arg)
    };
    if names_step && wanted(machine).is_some_and(|wanted| wanted.args.iter().zip(&args).any(differs)) {
        return Ok(Flow::Continue);
    }
    machine.tracer.get_or_insert_default().sites.push((id, args));
    let flow = crate::with_stack(|| run(rest, machine, next));
    machine.tracer.get_or_insert_default().sites.pop();
    flow
}
