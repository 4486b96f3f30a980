//! Generates and checks the successors of one state. Workers do this; what it means for the search as a
//! whole is decided afterwards, in order, from the [`Event`]s.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rustc_hash::FxHashSet;

use super::symmetry::{Hasher, Symmetry};
use super::table::Table;
use crate::compile::traits::variable_bit;
use crate::liveness::Bits;
use crate::model::{Check, Plan};
use crate::run::{Flow, Machine, Test};
use crate::value::hash;
use crate::{Cut, Error, Result, State, ViolationKind};

pub(super) enum Event {
    /// A successor within the constraints that this worker has not seen. It is solution number `index`.
    State {
        fingerprint: u64,
        index: u32,
        action: Option<u32>,
        state: State,
    },
    /// A step within the constraints, with the step atoms that hold of it.
    Edge {
        fingerprint: u64,
        atoms: Bits,
    },
    Problem(Box<Problem>),
    /// The end of one state's events. With temporal properties, `atoms` has those of the state and those
    /// of its stuttering step.
    Done {
        generated: u64,
        atoms: Option<Box<(Bits, Bits)>>,
    },
}

pub(super) struct Problem {
    pub cause: Cause,
    /// The successor at fault, if one is.
    pub successor: Option<State>,
    /// Whether it counts only if the state of the last [`Event::State`] proves to be new.
    pub if_new: bool,
}

pub(super) enum Cause {
    /// The index of one of the plan's checks, and the action of the step.
    Violated(usize, Option<u32>),
    Deadlock,
    Failed {
        error: Error,
        action: Option<u32>,
    },
}

/// What all workers go by.
pub(super) struct Rules<'a> {
    pub plan: &'a Plan,
    pub symmetry: Option<Symmetry>,
    pub keep_going: bool,
    pub each_cause: bool,
    pub deadlock_is_violation: bool,
    pub interrupt: &'a Arc<AtomicBool>,
    /// There is no point in generating more initial states than this.
    pub max_initial: u64,
}

/// What is known when a batch of states is handed out.
#[derive(Clone, Copy)]
pub(super) struct Known<'a> {
    pub seen: &'a Table,
    /// For each check, whether it has been reported already.
    pub reported: &'a [bool],
    /// Whether new successors lie beyond the bound on depth.
    pub at_bound: bool,
}

pub(super) struct Expander<'a> {
    pub machine: Machine<'a>,
    pub inspector: Inspector<'a>,
}

/// Looks at each solution while the machine holds it.
pub(super) struct Inspector<'a> {
    rules: &'a Rules<'a>,
    hasher: Option<Hasher<'a>>,
    /// The fingerprints that this worker has found in this batch.
    pub found: FxHashSet<u64>,
    pub events: Vec<Event>,
    pub cut: Cut,
    initial: bool,
    index: u32,
}

impl<'a> Expander<'a> {
    pub(super) fn new(rules: &'a Rules<'a>, mut machine: Machine<'a>) -> Self {
        machine.interrupt = Arc::downgrade(rules.interrupt);
        machine.counts = vec![0; rules.plan.sites.len()];
        let (hasher, found) = (rules.symmetry.as_ref().map(Hasher::new), FxHashSet::default());
        let inspector = Inspector {
            rules,
            hasher,
            found,
            events: Vec::new(),
            cut: Cut::default(),
            initial: false,
            index: 0,
        };
        Self { machine, inspector }
    }

    /// Explores `state`, or without one the initial predicate. Stops if the whole search is sure to.
    pub(super) fn expand(&mut self, state: Option<&State>, level: usize, known: Known<'_>) -> Flow {
        self.machine.context.level = level;
        let is_broken =
            self.inspector.rules.each_cause && state.is_some_and(|state| self.breaks_an_invariant(state));
        self.machine.load(state);
        (self.inspector.initial, self.inspector.index) = (state.is_none(), 0);
        self.explore(known, is_broken).unwrap_or_else(|error| {
            let error = self.inspector.rules.plan.located(error);
            let cause = Cause::Failed { error, action: self.machine.action.site };
            self.inspector.report(cause, None, false)
        })
    }

    fn breaks_an_invariant(&mut self, state: &State) -> bool {
        self.machine.load(Some(state));
        self.machine.load_next(Some(state));
        let mut checks = self.inspector.rules.plan.checks.iter();
        checks.any(|check| {
            check.kind == ViolationKind::Invariant && matches!(check.test.run(&mut self.machine), Ok(false))
        })
    }

    fn explore(&mut self, known: Known<'_>, is_broken: bool) -> Result<Flow> {
        let Self { machine, inspector } = self;
        let plan = inspector.rules.plan;
        let Some((init, next)) = &plan.behavior else { return Ok(Flow::Stop) };
        let steps = if inspector.initial { init } else { next };
        let mut flow = match is_broken {
            true => Flow::Continue,
            false => steps.run(machine, &mut |machine| inspector.inspect(machine, known))?,
        };
        if inspector.index == 0 && !inspector.initial && !is_broken {
            flow = inspector.report(Cause::Deadlock, None, false);
        }
        let mut atoms = None;
        if flow == Flow::Continue && !inspector.initial && plan.checks_liveness() {
            machine.load_next(None);
            atoms = Some(Box::new((
                holding(&plan.temporal.state_atoms, machine)?,
                holding(&plan.temporal.step_atoms, machine)?,
            )));
        }
        inspector.events.push(Event::Done { generated: inspector.index.into(), atoms });
        Ok(flow)
    }
}

pub(super) fn holding(atoms: &[(usize, Test)], machine: &mut Machine<'_>) -> Result<Bits> {
    let mut bits = Bits::default();
    for (index, atom) in atoms {
        if atom.run(machine)? {
            bits.insert(*index);
        }
    }
    Ok(bits)
}

impl Inspector<'_> {
    fn report(&mut self, cause: Cause, successor: Option<State>, if_new: bool) -> Flow {
        let fatal = match cause {
            Cause::Violated(..) => !self.rules.keep_going,
            Cause::Deadlock => self.rules.deadlock_is_violation && !self.rules.keep_going,
            Cause::Failed { .. } => true,
        };
        // Unless a fingerprint stands for several states, whichever copy is the new one has the same problem.
        let if_new = if_new && (self.rules.plan.view.is_some() || self.hasher.is_some());
        self.events.push(Event::Problem(Box::new(Problem { cause, successor, if_new })));
        if fatal && !if_new { Flow::Stop } else { Flow::Continue }
    }

    fn inspect(&mut self, machine: &mut Machine<'_>, known: Known<'_>) -> Result<Flow> {
        self.index += 1;
        machine.generated += 1;
        if let Some(site) = machine.action.site {
            machine.counts[site as usize] += 1;
        }
        let mut changed = 0;
        for index in 0..self.rules.plan.pool.program.variables {
            match machine.next_value(index) {
                Some((_, true)) => {}
                Some((_, false)) => changed |= variable_bit(index),
                None => return machine.next_state_of(&self.rules.plan.sites).map(|_| Flow::Stop),
            }
        }
        // Checks draw apart from the action, since which of them run depends on what this worker has seen.
        let random = machine.random.take();
        let flow = self.admit(machine, known, changed).or_else(|error| {
            let successor = machine.next_state_of(&self.rules.plan.sites)?;
            Ok(self.report(Cause::Failed { error, action: None }, Some(successor), false))
        });
        machine.random = random;
        if self.initial && self.found.len() as u64 > self.rules.max_initial { Ok(Flow::Stop) } else { flow }
    }

    fn admit(&mut self, machine: &mut Machine<'_>, known: Known<'_>, changed: u128) -> Result<Flow> {
        let plan = self.rules.plan;
        if !self.within_constraints(machine, changed)? {
            self.cut.constraint = true;
            return Ok(if known.at_bound {
                Flow::Continue
            } else {
                self.verify(machine, known, changed, Newness::Outside)
            });
        }
        let fingerprint = self.fingerprint(machine)?;
        let seen = known.seen.contains(fingerprint);
        if known.at_bound && !seen {
            self.cut.depth = true;
            return Ok(Flow::Continue);
        }
        let is_new = !seen && self.found.insert(fingerprint);
        if is_new {
            let (state, action) = (machine.next_state()?, machine.action.site);
            self.events.push(Event::State { fingerprint, index: self.index - 1, action, state });
            machine.context.queue += 1;
            machine.context.distinct += 1;
        }
        let flow = self.verify(machine, known, changed, if is_new { Newness::New } else { Newness::Seen });
        if flow == Flow::Continue && !self.initial && plan.checks_liveness() {
            self.events
                .push(Event::Edge { fingerprint, atoms: holding(&plan.temporal.step_atoms, machine)? });
        }
        Ok(flow)
    }

    fn within_constraints(&self, machine: &mut Machine<'_>, changed: u128) -> Result<bool> {
        let plan = self.rules.plan;
        let of_state = plan.constraints.iter().filter(|check| self.initial || check.is_affected_by(changed));
        for check in of_state.chain(plan.action_constraints.iter().filter(|_| !self.initial)) {
            if !check.test.run(machine)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The fingerprint of the machine's next state.
    pub(super) fn fingerprint(&mut self, machine: &mut Machine<'_>) -> Result<u64> {
        let view = self.rules.plan.view.as_ref().map(|view| view.run(machine)).transpose()?;
        let plain = view
            .as_ref()
            .map_or_else(|| hash::of_sequence(machine.next_values()), |view| view.content_hash());
        if plain == hash::UNLISTABLE {
            machine.check_next_state()?;
            view.iter().try_for_each(|view| view.require_listable())?;
        }
        Ok(match (&mut self.hasher, &view) {
            (None, _) => plain,
            (Some(hasher), None) => hasher.fingerprint(machine.next_values()),
            (Some(hasher), Some(view)) => hasher.fingerprint(std::iter::once(view)),
        }
        .max(1))
    }

    fn applies(&self, check: &Check, changed: u128, newness: Newness) -> bool {
        match check.kind {
            ViolationKind::ActionProperty => !self.initial && check.is_affected_by(changed),
            ViolationKind::InitialProperty => self.initial && newness != Newness::Seen,
            _ => newness != Newness::Seen && (self.initial || check.is_affected_by(changed)),
        }
    }

    /// Like TLC, this also checks a successor that lies outside the constraints.
    fn verify(
        &mut self,
        machine: &mut Machine<'_>,
        known: Known<'_>,
        changed: u128,
        newness: Newness,
    ) -> Flow {
        for (index, check) in self.rules.plan.checks.iter().enumerate() {
            if known.reported[index] || !self.applies(check, changed, newness) {
                continue;
            }
            let cause = match check.test.run(machine) {
                Ok(true) => continue,
                Ok(false) => Cause::Violated(index, machine.action.site),
                Err(error) => Cause::Failed { error: error.at(check.span), action: None },
            };
            let if_new = newness == Newness::New && check.kind != ViolationKind::ActionProperty;
            if self.report(cause, machine.next_state().ok(), if_new) == Flow::Stop {
                return Flow::Stop;
            }
        }
        Flow::Continue
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Newness {
    New,
    Seen,
    /// Outside the constraints, and so never remembered.
    Outside,
}
