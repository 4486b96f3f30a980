//! Everything that a cfg asks for, compiled into one program.

use std::sync::Arc;

use specula_tla::{Behavior, Entry, Span};

use super::stepping::Pool;
use crate::compile::ir::{Act, Expr, Facts, Op};
use crate::compile::traits::{Traits, variable_bit};
use crate::compile::{Atoms, Compiler, Formula, Mode, SiteInfo, Source};
use crate::run::{Code, Machine, Steps, Test};
use crate::{Error, Result, ViolationKind};

/// A predicate that must hold.
pub(crate) struct Check {
    pub kind: ViolationKind,
    pub name: Arc<str>,
    pub span: Span,
    /// Each with the variables that it reads; `None` if it must be evaluated even when none has changed.
    conjuncts: Vec<(Test, Option<u128>)>,
}

impl Check {
    pub(crate) fn holds(&self, machine: &mut Machine<'_>) -> Result<bool> {
        self.holds_after(machine, None)
    }

    /// Given the variables that a step has changed, from a state in which it held.
    #[inline]
    pub(crate) fn holds_after(&self, machine: &mut Machine<'_>, changed: Option<u128>) -> Result<bool> {
        for (test, reads) in &self.conjuncts {
            if reads.zip(changed).is_none_or(|(reads, changed)| reads & changed != 0) && !test.run(machine)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// The parts of a `VIEW`.
pub(crate) struct View {
    /// For each variable, whether it is a part.
    pub variables: Vec<bool>,
    pub computed: Vec<Code>,
}

#[derive(Default)]
pub(crate) struct Temporal {
    pub fairness: Vec<Formula>,
    pub properties: Vec<(Arc<str>, Span, Formula)>,
    pub state_atoms: Vec<Atom>,
    pub step_atoms: Vec<Atom>,
}

pub(crate) struct Atom {
    /// Among all atoms.
    pub index: usize,
    pub test: Test,
    /// An atom of the first state without which this one holds of no step.
    pub needs: Option<usize>,
}

/// Predicates of one state read it as the next state, where the enumerator has just put it.
pub(crate) struct Plan {
    pub pool: Pool,
    /// `Init` and `Next`, unless only assumptions are checked.
    pub behavior: Option<(Steps, Steps)>,
    /// The definition that gives the initial states.
    start: Option<Span>,
    pub sites: Vec<SiteInfo>,
    /// The sites that can label a step.
    pub actions: Vec<u32>,
    /// The site of `Next` as a whole.
    pub root: u32,
    pub assumptions: Vec<Check>,
    pub constraints: Vec<Check>,
    pub action_constraints: Vec<Check>,
    /// Invariants, initial predicates and action properties.
    pub checks: Vec<Check>,
    pub temporal: Temporal,
    /// Whether a step to a state that was seen before needs a look.
    pub checks_steps: bool,
    pub postconditions: Vec<Check>,
    pub view: Option<View>,
    pub symmetry: Option<(Code, Span)>,
    /// Whether states must be explored one at a time and kept, because the model watches the search.
    pub observes_order: bool,
    /// Whether nothing would show that initial states were found and checked twice, or out of order.
    pub can_repeat_start: bool,
}

struct Planner<'s> {
    source: &'s Source,
    compiler: Compiler<'s>,
    atoms: Atoms,
    temporal: Temporal,
}

impl Plan {
    pub(super) fn new(source: &Source, config: &specula_tla::Model) -> Result<Self> {
        let compiler = Compiler::new(source, false);
        let mut planner = Planner { source, compiler, atoms: Atoms::new(), temporal: Temporal::default() };
        let mut checks = planner.entries(&config.invariants, ViolationKind::Invariant, Mode::SUCCESSOR);
        for entry in &config.properties {
            planner.property(entry, &mut checks)?;
        }
        let behavior = planner.behavior(&config.behavior)?;
        if let (None, Some(entry)) = (&behavior, config.invariants.iter().chain(&config.properties).next()) {
            let message = format!(
                "`{}` cannot be checked: the cfg names no SPECIFICATION, nor INIT and NEXT",
                entry.name
            );
            return Err(Error::model(message).at(entry.span));
        }
        planner.emit_atoms();
        let start = match &config.behavior {
            Behavior::None => None,
            Behavior::InitNext { init: entry, .. } | Behavior::Specification(entry) => Some(entry),
        };
        let of_states = [&config.invariants, &config.properties, &config.constraints].into_iter().flatten();
        let is_pure =
            of_states.chain(start).chain(&config.view).all(|entry| !source.traits(entry.def).impure);
        Ok(Self {
            start: start.map(|entry| source.spec[entry.def].span),
            root: behavior.as_ref().and_then(|(_, next)| next.outermost_site()).unwrap_or_default(),
            actions: behavior.as_ref().map_or_else(Vec::new, |(_, next)| planner.actions(next)),
            behavior: behavior.map(|(init, next)| {
                (planner.compiler.emitter.steps(&init), planner.compiler.emitter.next_steps(&next))
            }),
            assumptions: planner.assumptions(),
            constraints: planner.entries(&config.constraints, ViolationKind::Invariant, Mode::SUCCESSOR),
            action_constraints: planner.entries(
                &config.action_constraints,
                ViolationKind::ActionProperty,
                Mode::STEP,
            ),
            checks_steps: !planner.temporal.properties.is_empty()
                || checks.iter().any(|check| check.kind == ViolationKind::ActionProperty),
            checks,
            postconditions: planner.entries(
                &config.postconditions,
                ViolationKind::Postcondition,
                Mode::STATE,
            ),
            view: config.view.as_ref().map(|entry| planner.view(entry)),
            symmetry: config.symmetry.as_ref().map(|entry| (planner.code(entry, Mode::STATE), entry.span)),
            pool: Pool::new(planner.compiler.program()),
            observes_order: planner.compiler.observes_order,
            can_repeat_start: is_pure && !planner.compiler.observes_order,
            sites: planner.compiler.sites,
            temporal: planner.temporal,
        })
    }

    /// An error that has no better place is about the initial states.
    pub(crate) fn located(&self, error: Error) -> Error {
        self.start.into_iter().fold(error, Error::at)
    }

    pub(crate) fn checks_liveness(&self) -> bool {
        !self.temporal.properties.is_empty()
    }
}

impl Planner<'_> {
    fn check(&mut self, kind: ViolationKind, entry: &Entry, expr: &Expr, traits: Traits) -> Check {
        let (name, span) = (entry.name.clone(), self.source.spec[entry.def].span);
        if kind != ViolationKind::Invariant {
            let reads = (!traits.impure).then_some(traits.variables);
            return Check { kind, name, span, conjuncts: vec![(self.compiler.emitter.test(expr), reads)] };
        }
        let (mut parts, count) = (Vec::new(), self.source.spec.variables.len());
        self.compiler.conjuncts_in(expr, &mut parts);
        let conjunct = |part: &Expr| {
            let variables = part.reads.iter().try_fold(0, |bits, read| {
                let variable =
                    (read.slot as usize).checked_sub(count).filter(|&variable| variable < count)?;
                Some(bits | variable_bit(variable))
            });
            let reads = variables.or(Some(traits.variables)).filter(|_| !part.facts.impure);
            (self.compiler.emitter.test(part), reads)
        };
        Check { kind, name, span, conjuncts: parts.iter().map(conjunct).collect() }
    }

    fn view(&mut self, entry: &Entry) -> View {
        let count = self.source.spec.variables.len();
        let mut view = View { variables: vec![false; count], computed: Vec::new() };
        for part in self.compiler.view(entry.def) {
            match &part.op {
                Op::Var(variable) if variable.bank == 1 => {
                    view.variables[variable.slot as usize - count] = true
                }
                _ => view.computed.push(self.compiler.emitter.value(&part)),
            }
        }
        view
    }

    fn entries(&mut self, entries: &[Entry], kind: ViolationKind, mode: Mode) -> Vec<Check> {
        let check = |entry: &Entry| {
            let expr = self.compiler.definition(entry.def, mode).0;
            self.check(kind, entry, &expr, self.source.traits(entry.def))
        };
        entries.iter().map(check).collect()
    }

    fn code(&mut self, entry: &Entry, mode: Mode) -> Code {
        let expr = self.compiler.definition(entry.def, mode).0;
        self.compiler.emitter.value(&expr)
    }

    fn assumptions(&mut self) -> Vec<Check> {
        let mut checks = Vec::new();
        for assumption in &self.source.spec.assumptions {
            let expr = self.compiler.expression(&assumption.expr);
            let name = assumption.name.clone().unwrap_or_else(|| "ASSUME".into());
            let test = self.compiler.emitter.test(&expr);
            checks.push(Check {
                kind: ViolationKind::Assumption,
                name,
                span: assumption.expr.span,
                conjuncts: vec![(test, None)],
            });
        }
        checks
    }

    fn property(&mut self, entry: &Entry, checks: &mut Vec<Check>) -> Result<()> {
        let property = self.compiler.property(entry.def, &mut self.atoms)?;
        for expr in &property.initial {
            checks.push(self.check(ViolationKind::InitialProperty, entry, expr, Traits::default()));
        }
        for (kind, parts) in
            [(ViolationKind::Invariant, property.invariants), (ViolationKind::ActionProperty, property.steps)]
        {
            checks.extend(parts.iter().map(|(expr, traits)| self.check(kind, entry, expr, *traits)));
        }
        if !property.temporal.is_empty() {
            let span = self.source.spec[entry.def].span;
            self.temporal.properties.push((entry.name.clone(), span, Formula::And(property.temporal)));
        }
        Ok(())
    }

    fn behavior(&mut self, behavior: &Behavior) -> Result<Option<(Act, Act)>> {
        Ok(match behavior {
            Behavior::None => None,
            Behavior::InitNext { init, next } => {
                Some((self.compiler.init_definition(init.def), self.compiler.action_definition(next.def).0))
            }
            Behavior::Specification(entry) => {
                let atoms = (!self.temporal.properties.is_empty()).then_some(&mut self.atoms);
                let specification = self.compiler.specification(entry.def, atoms)?;
                self.temporal.fairness = specification.fairness;
                Some((specification.init, specification.next))
            }
        })
    }

    fn emit_atoms(&mut self) {
        for (index, atom) in self.atoms.iter().enumerate() {
            let of_step = atom.facts.banks & Facts::NEXT != 0;
            let list = if of_step { &mut self.temporal.step_atoms } else { &mut self.temporal.state_atoms };
            let needs = self.compiler.enabling.get(&index).copied();
            list.push(Atom { index, test: self.compiler.emitter.test(atom), needs });
        }
    }

    fn actions(&self, next: &Act) -> Vec<u32> {
        let mut found = Vec::new();
        next.labels(&mut found);
        // Those that only a recursive action calls are not on the way through `next` itself.
        for (id, site) in (0..).zip(&self.compiler.sites) {
            if site.is_action
                && site.def.is_some_and(|def| self.source.named_actions.contains(&def))
                && !found.contains(&id)
            {
                found.push(id);
            }
        }
        found
    }
}
