//! Generates and checks the successors of one state. Workers do this; what it means for the search as a
//! whole is decided afterwards, in order, from the [`Event`]s.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rustc_hash::FxHashSet;

use super::finds::Finder;
use super::fingerprint::Fingerprinter;
use super::store::{Reader, Store, Writer};
use super::symmetry::Symmetry;
use super::table::Table;
use crate::liveness::Bits;
use crate::model::{Atom, Plan};
use crate::run::{Change, Flow, Machine, Part};
use crate::{Cut, Error, Result, State, Value, ViolationKind};

/// From this many states on, the table is slow to reach. So a successor waits, with at most so many others,
/// while its place there is fetched.
const LARGE_TABLE: usize = 1 << 14;
const MAX_WAITING: usize = 64;
/// Packing pays when a level has this many states, and one more for each so much of a state's weight.
const WIDE_LEVEL: usize = 32;
const WEIGHT_PER_STATE: usize = 64;

pub(super) enum Event {
    /// A successor within the constraints that this worker has not seen. It is solution number `index`,
    /// and the next state in the worker's [`Writer`].
    State {
        fingerprint: u64,
        index: u32,
        action: Option<u32>,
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
    pub store: Store,
}

/// What is known when a batch of states is handed out.
#[derive(Clone, Copy)]
pub(super) struct Known<'a> {
    pub seen: &'a Table,
    /// For each check, whether it has been reported already.
    pub reported: &'a [bool],
    /// Whether new successors lie beyond the bound on depth.
    pub at_bound: bool,
    /// How many states the level has; `None` if new states are needed as they are.
    pub width: Option<usize>,
    pub finds: Option<Finder<'a>>,
}

/// What has the solutions that are looked at.
#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    /// The initial predicate or a part of it, until the worker has found more than `most` states.
    Initial {
        part: Option<&'a Part>,
        most: u64,
    },
    State(&'a [Value]),
}

pub(super) struct Expander<'a> {
    pub machine: Machine<'a>,
    pub inspector: Inspector<'a>,
    pub reader: Option<Box<Reader>>,
}

/// Looks at each solution while the machine holds it.
pub(super) struct Inspector<'a> {
    pub rules: &'a Rules<'a>,
    fingerprinter: Fingerprinter<'a>,
    /// The fingerprints that this worker has found in this batch.
    pub found: FxHashSet<u64>,
    pub events: Vec<Event>,
    pub writer: Writer,
    pub cut: Cut,
    initial: bool,
    index: u32,
    /// That of the state being explored.
    weight: usize,
    /// Successors that have not been looked up yet, each with where its assignments end in `changes`.
    waiting: Vec<(Successor, usize)>,
    changes: Vec<Change>,
    /// The step atoms that can hold of a step from this state.
    possible: Vec<&'a Atom>,
}

#[derive(Clone, Copy)]
struct Successor {
    /// `None` outside the constraints.
    fingerprint: Option<u64>,
    index: u32,
    action: Option<u32>,
    changed: u128,
}

impl<'a> Expander<'a> {
    pub(super) fn new(rules: &'a Rules<'a>, mut machine: Machine<'a>) -> Self {
        let plan = rules.plan;
        machine.interrupt = Arc::downgrade(rules.interrupt);
        machine.counts = vec![0; plan.sites.len()];
        let inspector = Inspector {
            rules,
            fingerprinter: Fingerprinter::new(
                plan.pool.program.variables,
                plan.view.as_ref(),
                rules.symmetry.as_ref(),
            ),
            found: FxHashSet::default(),
            events: Vec::new(),
            writer: Writer::default(),
            cut: Cut::default(),
            initial: false,
            index: 0,
            weight: 0,
            waiting: Vec::new(),
            changes: Vec::new(),
            possible: Vec::new(),
        };
        Self { machine, inspector, reader: None }
    }

    /// Stops if the whole search is sure to.
    pub(super) fn expand(&mut self, source: Source<'_>, level: usize, known: Known<'_>) -> Flow {
        let state = if let Source::State(state) = source { Some(state) } else { None };
        self.machine.context.level = level;
        let is_broken =
            self.inspector.rules.each_cause && state.is_some_and(|state| self.breaks_an_invariant(state));
        self.machine.load(state);
        let (inspector, values) = (&mut self.inspector, state.unwrap_or_default());
        inspector.fingerprinter.start_from(values);
        (inspector.initial, inspector.index) = (state.is_none(), 0);
        inspector.weight = values.iter().map(|value| value.weight() as usize).sum();
        self.explore(source, known, is_broken).unwrap_or_else(|error| {
            let error = self.inspector.rules.plan.located(error);
            let cause = Cause::Failed { error, action: self.machine.action.site };
            self.inspector.report(cause, None, false)
        })
    }

    fn breaks_an_invariant(&mut self, state: &[Value]) -> bool {
        self.machine.load(Some(state));
        self.machine.load_next(Some(state));
        let mut checks = self.inspector.rules.plan.checks.iter();
        checks.any(|check| {
            check.kind == ViolationKind::Invariant && matches!(check.holds(&mut self.machine), Ok(false))
        })
    }

    fn explore(&mut self, source: Source<'_>, known: Known<'_>, is_broken: bool) -> Result<Flow> {
        let Self { machine, inspector, .. } = self;
        let plan = inspector.rules.plan;
        let Some((init, next)) = &plan.behavior else { return Ok(Flow::Stop) };
        let is_node = !inspector.initial && plan.checks_liveness();
        // A model that watches the search sees its counters as they are after the state's steps.
        let of_state =
            (is_node && !plan.observes_order).then(|| holding(&plan.temporal.state_atoms, machine));
        if is_node {
            let enabled = of_state.as_ref().and_then(|bits| bits.as_ref().ok());
            let is_possible =
                |atom: &&Atom| atom.needs.zip(enabled).is_none_or(|(needed, bits)| bits.contains(needed));
            inspector.possible.clear();
            inspector.possible.extend(plan.temporal.step_atoms.iter().filter(is_possible));
            // The steps draw as they do when they are taken again.
            machine.random = None;
        }
        let enumerated = match source {
            Source::State(_) if is_broken => Ok(Flow::Continue),
            Source::State(_) => next.run(machine, &mut |machine| inspector.inspect(machine, known)),
            Source::Initial { part, most } => init.run_part(part, machine, &mut |machine| {
                let flow = inspector.inspect(machine, known);
                if inspector.found.len() as u64 > most { Ok(Flow::Stop) } else { flow }
            }),
        };
        // What is wrong with an earlier successor comes before a later failure.
        let mut flow = match inspector.admit_waiting(machine, known)? {
            Flow::Continue => enumerated?,
            Flow::Stop => Flow::Stop,
        };
        if inspector.index == 0 && !inspector.initial && !is_broken {
            flow = inspector.report(Cause::Deadlock, None, false);
        }
        let mut atoms = None;
        if is_node && flow == Flow::Continue {
            machine.load_next(None);
            let of_state = of_state.unwrap_or_else(|| holding(&plan.temporal.state_atoms, machine));
            atoms = Some(Box::new((of_state?, holding(inspector.possible.iter().copied(), machine)?)));
        }
        inspector.events.push(Event::Done { generated: inspector.index.into(), atoms });
        Ok(flow)
    }
}

pub(super) fn holding<'a>(
    atoms: impl IntoIterator<Item = &'a Atom>,
    machine: &mut Machine<'_>,
) -> Result<Bits> {
    let mut bits = Bits::default();
    for atom in atoms {
        if atom.test.run(machine)? {
            bits.insert(atom.index);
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
        let if_new = if_new && (self.rules.plan.view.is_some() || self.rules.symmetry.is_some());
        self.events.push(Event::Problem(Box::new(Problem { cause, successor, if_new })));
        if fatal && !if_new { Flow::Stop } else { Flow::Continue }
    }

    #[inline(always)]
    fn inspect(&mut self, machine: &mut Machine<'_>, known: Known<'_>) -> Result<Flow> {
        self.index += 1;
        for &site in machine.action.site.iter().chain(&machine.disjuncts) {
            machine.counts[site as usize] += 1;
        }
        let Some(changed) = machine.changed() else {
            return machine.next_state_of(&self.rules.plan.sites).map(|_| Flow::Stop);
        };
        // Checks draw apart from the action, since which of them run depends on what this worker has seen.
        let random = machine.random.take();
        let flow = match self.identify(machine, changed) {
            Ok(successor) if known.seen.len() >= LARGE_TABLE && known.width.is_some() => {
                successor.fingerprint.into_iter().for_each(|fingerprint| known.seen.prefetch(fingerprint));
                self.changes.extend(machine.changes());
                self.waiting.push((successor, self.changes.len()));
                if self.waiting.len() < MAX_WAITING {
                    Ok(Flow::Continue)
                } else {
                    self.catch_up(machine, known)
                }
            }
            Ok(successor) => self.admit(machine, known, successor),
            Err(error) => match self.catch_up(machine, known)? {
                Flow::Continue => self.fail(machine, error),
                Flow::Stop => Ok(Flow::Stop),
            },
        };
        machine.random = random;
        flow
    }

    #[cold]
    fn fail(&mut self, machine: &Machine<'_>, error: Error) -> Result<Flow> {
        let successor = machine.next_state_of(&self.rules.plan.sites)?;
        Ok(self.report(Cause::Failed { error, action: None }, Some(successor), false))
    }

    #[inline]
    fn identify(&mut self, machine: &mut Machine<'_>, changed: u128) -> Result<Successor> {
        let mut successor =
            Successor { fingerprint: None, index: self.index - 1, action: machine.action.site, changed };
        let (plan, since) = (self.rules.plan, (!self.initial).then_some(changed));
        for check in plan.constraints.iter().chain(plan.action_constraints.iter().filter(|_| !self.initial)) {
            // An action constraint need not hold of a step that changes nothing that it reads.
            if !check.holds_after(machine, since.filter(|_| check.kind == ViolationKind::Invariant))? {
                return Ok(successor);
            }
        }
        successor.fingerprint = Some(self.fingerprinter.of_next(machine, changed)?);
        Ok(successor)
    }

    /// The fingerprint of the machine's next state.
    pub(super) fn fingerprint(&mut self, machine: &mut Machine<'_>) -> Result<u64> {
        self.fingerprinter.of_next(machine, u128::MAX)
    }

    /// Admits the waiting successors in the middle of an enumeration, which can go on afterwards.
    #[cold]
    fn catch_up(&mut self, machine: &mut Machine<'_>, known: Known<'_>) -> Result<Flow> {
        if self.waiting.is_empty() {
            return Ok(Flow::Continue);
        }
        let suspended: Vec<_> = machine.changes().collect();
        let flow = self.admit_waiting(machine, known)?;
        machine.undo(0);
        suspended.iter().for_each(|change| machine.apply(change));
        Ok(flow)
    }

    fn admit_waiting(&mut self, machine: &mut Machine<'_>, known: Known<'_>) -> Result<Flow> {
        let (mut flow, mut start, action) = (Ok(Flow::Continue), 0, machine.action.site);
        for at in 0..self.waiting.len() {
            let (successor, end) = self.waiting[at];
            let changes = std::mem::replace(&mut start, end)..end;
            let is_seen = |fingerprint| known.seen.contains(fingerprint) || self.found.contains(&fingerprint);
            if !self.rules.plan.checks_steps && successor.fingerprint.is_some_and(is_seen) {
                continue;
            }
            machine.undo(0);
            self.changes[changes].iter().for_each(|change| machine.apply(change));
            machine.action.site = successor.action;
            flow = self.admit(machine, known, successor);
            if !matches!(flow, Ok(Flow::Continue)) {
                break;
            }
        }
        self.waiting.clear();
        self.changes.clear();
        flow.inspect(|_| machine.action.site = action)
    }

    /// Checks the successor that the machine holds, and keeps it if it is new.
    #[inline]
    fn admit(&mut self, machine: &mut Machine<'_>, known: Known<'_>, successor: Successor) -> Result<Flow> {
        self.try_admit(machine, known, successor).or_else(|error| self.fail(machine, error))
    }

    fn try_admit(
        &mut self,
        machine: &mut Machine<'_>,
        known: Known<'_>,
        successor: Successor,
    ) -> Result<Flow> {
        let (plan, Successor { fingerprint, index, action, changed }) = (self.rules.plan, successor);
        // Checks draw the same whether or not the successor has waited.
        machine.random = None;
        let Some(fingerprint) = fingerprint else {
            self.cut.constraint = true;
            return Ok(if known.at_bound {
                Flow::Continue
            } else {
                self.verify(machine, known, changed, Newness::Outside)
            });
        };
        let seen = known.seen.contains(fingerprint);
        if known.at_bound && !seen {
            self.cut.depth = true;
            return Ok(Flow::Continue);
        }
        let is_new = !seen
            && self.found.insert(fingerprint)
            && known.finds.is_none_or(|finds| finds.claim(fingerprint));
        if is_new {
            self.keep(machine, known)?;
            self.events.push(Event::State { fingerprint, index, action });
            machine.context.queue += 1;
            machine.context.distinct += 1;
        }
        let flow = self.verify(machine, known, changed, if is_new { Newness::New } else { Newness::Seen });
        if flow == Flow::Continue && !self.initial && plan.checks_liveness() {
            self.events
                .push(Event::Edge { fingerprint, atoms: holding(self.possible.iter().copied(), machine)? });
        }
        Ok(flow)
    }

    fn keep(&mut self, machine: &Machine<'_>, known: Known<'_>) -> Result<()> {
        let wide = WIDE_LEVEL + self.weight / WEIGHT_PER_STATE;
        // One state, or the initial predicate, may have solutions enough for a wide level.
        if known.width.is_none_or(|width| width.max(self.index as usize / 16) < wide) {
            self.writer.push(&self.rules.store, machine.next_state()?);
            return Ok(());
        }
        // The fingerprint has met only the variables that are in the view.
        if self.rules.plan.view.is_some() {
            machine.check_next_state()?;
        }
        self.writer.pack(&self.rules.store, machine.next_values());
        Ok(())
    }

    /// Like TLC, this also checks a successor that lies outside the constraints.
    fn verify(
        &mut self,
        machine: &mut Machine<'_>,
        known: Known<'_>,
        changed: u128,
        newness: Newness,
    ) -> Flow {
        let changed = (!self.initial).then_some(changed);
        for (index, check) in self.rules.plan.checks.iter().enumerate() {
            let applies = match check.kind {
                ViolationKind::ActionProperty => !self.initial,
                ViolationKind::InitialProperty => self.initial && newness != Newness::Seen,
                _ => newness != Newness::Seen,
            };
            if known.reported[index] || !applies {
                continue;
            }
            let cause = match check.holds_after(machine, changed) {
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
