//! Everything that a cfg asks for, compiled into one program.

use std::sync::Arc;

use specula_tla::{Behavior, Entry, Span};

use super::stepping::Pool;
use crate::compile::ir::{Act, Expr, Facts};
use crate::compile::traits::Traits;
use crate::compile::{Atoms, Compiler, Formula, Mode, SiteInfo, Source};
use crate::run::{Code, Steps, Test};
use crate::{Error, Result, ViolationKind};

/// A predicate that must hold.
pub(crate) struct Check {
    pub kind: ViolationKind,
    pub name: Arc<str>,
    pub span: Span,
    pub test: Test,
    /// The variables that it reads; `None` if it must be evaluated even when none of them has changed.
    pub reads: Option<u128>,
}

impl Check {
    /// Whether a step that changes only these variables can make it false.
    #[inline]
    pub(crate) fn is_affected_by(&self, changed: u128) -> bool {
        self.reads.is_none_or(|reads| reads & changed != 0)
    }
}

#[derive(Default)]
pub(crate) struct Temporal {
    pub fairness: Vec<Formula>,
    pub properties: Vec<(Arc<str>, Span, Formula)>,
    /// Each with its index among all atoms.
    pub state_atoms: Vec<(usize, Test)>,
    pub step_atoms: Vec<(usize, Test)>,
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
    pub postconditions: Vec<Check>,
    pub view: Option<Code>,
    pub symmetry: Option<(Code, Span)>,
    /// Whether states must be explored one at a time and kept, because the model watches the search.
    pub observes_order: bool,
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
        Ok(Self {
            start: match &config.behavior {
                Behavior::None => None,
                Behavior::InitNext { init: entry, .. } | Behavior::Specification(entry) => {
                    Some(source.spec[entry.def].span)
                }
            },
            root: behavior.as_ref().and_then(|(_, next)| next.outermost_site()).unwrap_or_default(),
            actions: behavior.as_ref().map_or_else(Vec::new, |(_, next)| planner.actions(next)),
            behavior: behavior.map(|(init, next)| {
                (planner.compiler.emitter.steps(&init), planner.compiler.emitter.steps(&next))
            }),
            assumptions: planner.assumptions(),
            constraints: planner.entries(&config.constraints, ViolationKind::Invariant, Mode::SUCCESSOR),
            action_constraints: planner.entries(
                &config.action_constraints,
                ViolationKind::ActionProperty,
                Mode::STEP,
            ),
            checks,
            postconditions: planner.entries(
                &config.postconditions,
                ViolationKind::Postcondition,
                Mode::STATE,
            ),
            view: config.view.as_ref().map(|entry| planner.code(entry, Mode::SUCCESSOR)),
            symmetry: config.symmetry.as_ref().map(|entry| (planner.code(entry, Mode::STATE), entry.span)),
            pool: Pool::new(planner.compiler.program()),
            observes_order: planner.compiler.observes_order,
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
        Check {
            kind,
            name,
            span,
            test: self.compiler.emitter.test(expr),
            reads: (!traits.impure).then_some(traits.variables),
        }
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
                test,
                reads: None,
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
            list.push((index, self.compiler.emitter.test(atom)));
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
