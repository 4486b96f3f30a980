//! Takes specifications and properties apart into what the search checks.

use std::rc::Rc;

use specula_tla::Span;
use specula_tla::tree::{self, BinaryOp, Bound, DefId, ExprKind, Pattern, UnaryOp};

use super::Compiler;
use super::actions::Place;
use super::env::{Closure, Env, Meaning, Mode, Scope};
use super::ir::{Act, Expr, Facts, Op};
use super::traits::Traits;
use crate::{Error, Result, Value};

/// A temporal formula in negation normal form. Atoms are predicates of a step or of its first state.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Formula {
    Atom {
        index: usize,
        holds: bool,
    },
    /// `TRUE` when empty.
    And(Vec<Formula>),
    /// `FALSE` when empty.
    Or(Vec<Formula>),
    Always(Box<Formula>),
    Eventually(Box<Formula>),
}

impl Formula {
    pub(crate) fn negated(self) -> Self {
        let each = |parts: Vec<Self>| parts.into_iter().map(Self::negated).collect();
        match self {
            Self::Atom { index, holds } => Self::Atom { index, holds: !holds },
            Self::And(parts) => Self::Or(each(parts)),
            Self::Or(parts) => Self::And(each(parts)),
            Self::Always(inner) => inner.negated().eventually(),
            Self::Eventually(inner) => inner.negated().always(),
        }
    }

    fn always(self) -> Self {
        Self::Always(Box::new(self))
    }

    fn eventually(self) -> Self {
        Self::Eventually(Box::new(self))
    }

    fn implies(self, then: Self) -> Self {
        Self::Or(vec![self.negated(), then])
    }

    fn truth(value: bool) -> Self {
        if value { Self::And(Vec::new()) } else { Self::Or(Vec::new()) }
    }
}

/// The predicates that [`Formula::Atom`] refers to.
pub(crate) type Atoms = Vec<Expr>;

pub(crate) struct Specification {
    pub init: Act,
    pub next: Act,
    /// The conjuncts that constrain only infinite behaviours, such as fairness.
    pub fairness: Vec<Formula>,
}

/// A `PROPERTY`, by the kind of check that each conjunct needs.
#[derive(Default)]
pub(crate) struct Property {
    pub initial: Vec<Expr>,
    /// Each with what it reads.
    pub invariants: Vec<(Expr, Traits)>,
    pub steps: Vec<(Expr, Traits)>,
    pub temporal: Vec<Formula>,
}

/// A subformula, with the scopes that are open around it.
#[derive(Clone)]
struct Part<'s> {
    expr: &'s tree::Expr,
    env: Env<'s>,
    scopes: Vec<Rc<Scope>>,
}

impl<'s> Part<'s> {
    fn at(&self, expr: &'s tree::Expr) -> Self {
        Self { expr, ..self.clone() }
    }

    fn close(&self, expr: Expr) -> Expr {
        self.scopes.iter().fold(expr, |expr, scope| scope.around(expr))
    }

    fn close_act(&self, act: Act) -> Act {
        self.scopes.iter().fold(act, |act, scope| scope.around_act(act))
    }
}

impl<'s> Compiler<'s> {
    /// Fairness is lowered only where `atoms` is given, since only temporal properties need it.
    pub(crate) fn specification(
        &mut self,
        def: DefId,
        mut atoms: Option<&mut Atoms>,
    ) -> Result<Specification> {
        let (mut init, mut next, mut fairness) = (Vec::new(), None, Vec::new());
        for part in self.conjuncts_of(def)? {
            let traits = self.traits(part.expr, &part.env);
            if !traits.temporal {
                let act = self.action(part.expr, &part.env, Place::INIT);
                init.push(part.close_act(act));
            } else if let Some((step, action, _)) = self.boxed_action(&part) {
                let act = self.next_action(action, &step.env);
                if next.replace(step.close_act(act)).is_some() {
                    let message = "a specification may have only one conjunct of the form [][Next]_vars";
                    return Err(Error::unsupported(message).at(part.expr.span));
                }
            } else if self
                .boxed(&part)
                .is_some_and(|operand| !self.traits(operand.expr, &operand.env).temporal)
            {
                let message = "a specification cannot have a conjunct []P; make P part of Init and Next, or a CONSTRAINT";
                return Err(Error::unsupported(message).at(part.expr.span));
            } else if let Some(atoms) = &mut atoms {
                fairness.push(self.formula(&part, atoms)?);
            }
        }
        let lacks = |what| {
            let message = format!("the specification `{}` has no conjunct {what}", self.spec[def].name);
            Error::model(message).at(self.spec[def].span)
        };
        let next = next.ok_or_else(|| lacks("of the form [][Next]_vars"))?;
        if init.is_empty() {
            return Err(lacks("that gives the initial states"));
        }
        Ok(Specification { init: Act::All(init), next, fairness })
    }

    pub(crate) fn property(&mut self, def: DefId, atoms: &mut Atoms) -> Result<Property> {
        let mut property = Property::default();
        for part in self.conjuncts_of(def)? {
            let traits = self.traits(part.expr, &part.env);
            if !traits.temporal && traits.primes {
                let message = "a property cannot be a bare action; write [][A]_vars";
                return Err(Error::model(message).at(part.expr.span));
            } else if !traits.temporal {
                property.initial.push(self.lower_part(&part, Mode::SUCCESSOR));
            } else if let Some((step, ..)) = self.boxed_action(&part) {
                property.steps.push((self.lower_part(&step, Mode::STEP), traits));
            } else if let Some(predicate) = self.boxed_predicate(&part) {
                property.invariants.push((self.lower_part(&predicate, Mode::SUCCESSOR), traits));
            } else {
                property.temporal.push(self.formula(&part, atoms)?);
            }
        }
        Ok(property)
    }

    fn lower_part(&mut self, part: &Part<'s>, mode: Mode) -> Expr {
        part.close(self.value(part.expr, &part.env, mode))
    }

    fn unfold_part(&self, part: &Part<'s>) -> Option<Part<'s>> {
        let (Closure { expr, env }, scope) = self.unfold(part.expr, &part.env, Facts::CURRENT)?;
        let scopes = part.scopes.iter().cloned().chain([scope]).collect();
        Some(Part { expr, env, scopes })
    }

    fn conjuncts_of(&mut self, def: DefId) -> Result<Vec<Part<'s>>> {
        let definition = &self.spec[def];
        let body =
            definition.expr().ok_or_else(|| Error::model("this is not a formula").at(definition.span))?;
        let mut parts = Vec::new();
        self.conjuncts(Part { expr: body, env: Env::default(), scopes: Vec::new() }, &mut parts)?;
        Ok(parts)
    }

    fn conjuncts(&mut self, part: Part<'s>, found: &mut Vec<Part<'s>>) -> Result<()> {
        let span = part.expr.span;
        let inner = match &part.expr.kind {
            _ if !self.traits(part.expr, &part.env).temporal => None,
            ExprKind::And(parts) => Some(parts.iter().map(|expr| part.at(expr)).collect()),
            ExprKind::Or(parts) if parts.len() == 1 => Some(vec![part.at(&parts[0])]),
            ExprKind::Forall(bounds, body) => Some(self.instances(bounds, &part.at(body))?),
            ExprKind::If(condition, then, otherwise) => self
                .decided(&part.at(condition))?
                .map(|holds| vec![part.at(if holds { then } else { otherwise })]),
            _ => self.unfold_part(&part).map(|inner| vec![inner]),
        };
        let Some(inner) = inner else {
            found.push(part);
            return Ok(());
        };
        self.guarded(span, |this| inner.into_iter().try_for_each(|part| this.conjuncts(part, found)))
    }

    fn guarded<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.deeper(span, lower).unwrap_or_else(|failure| match &failure.op {
            Op::Fail(error) => Err(error.clone()),
            _ => Err(Error::limit("definitions expand too far here").at(span)),
        })
    }

    /// The operand of `[]`, looking through definitions.
    fn boxed(&self, part: &Part<'s>) -> Option<Part<'s>> {
        let ExprKind::Unary(UnaryOp::Always, operand) = &part.expr.kind else { return None };
        let opened = |part: &Part<'s>| {
            let recursive = matches!(&part.expr.kind, ExprKind::Call(def, _) if self.spec[*def].recursive);
            if recursive || !self.traits(part.expr, &part.env).primes { None } else { self.unfold_part(part) }
        };
        std::iter::successors(Some(part.at(operand)), opened).take(specula_tla::MAX_NESTING).last()
    }

    /// For `[][A]_v`: `[A]_v`, `A` and `v`.
    fn boxed_action(&self, part: &Part<'s>) -> Option<(Part<'s>, &'s tree::Expr, &'s tree::Expr)> {
        let step = self.boxed(part)?;
        let ExprKind::ActionOrStutter { action, subscript } = &step.expr.kind else { return None };
        Some((step, action, subscript))
    }

    /// For `[]P` with a state predicate `P`.
    fn boxed_predicate(&self, part: &Part<'s>) -> Option<Part<'s>> {
        self.boxed(part).filter(|operand| {
            let traits = self.traits(operand.expr, &operand.env);
            !traits.temporal && !traits.primes
        })
    }

    /// The value of a constant condition; `None` if it depends on the state.
    fn decided(&mut self, condition: &Part<'s>) -> Result<Option<bool>> {
        let expr = self.lower_part(condition, Mode::STEP);
        if expr.facts.banks != 0 || self.traits(condition.expr, &condition.env).temporal {
            return Ok(None);
        }
        self.evaluate_now(&expr)?.as_bool().map(Some).map_err(|error| error.at(expr.span))
    }

    /// The body of a quantifier, once for each choice of its variables.
    fn instances(&mut self, bounds: &'s [Bound], body: &Part<'s>) -> Result<Vec<Part<'s>>> {
        let mut instances = vec![body.clone()];
        for bound in bounds {
            let span = bound.set.span;
            let set = self.lower_part(&body.at(&bound.set), Mode::STATE);
            if set.facts.banks != 0 {
                return Err(Error::unsupported(
                    "a quantifier around a temporal formula needs a constant set",
                )
                .at(span));
            }
            let set = self.evaluate_now(&set)?;
            let mut extended = Vec::new();
            for instance in &instances {
                for element in set.as_set().map_err(|error| error.at(span))? {
                    extended.push(Part {
                        env: bind_constant(bound, element, &instance.env)?,
                        ..instance.clone()
                    });
                }
            }
            instances = extended;
        }
        Ok(instances)
    }

    fn atom(&mut self, expr: Expr, atoms: &mut Atoms) -> Formula {
        // An error is left for the search to report, if it ever needs the atom.
        if expr.facts.is_constant()
            && let Ok(value) = self.evaluate_now(&expr).and_then(|value| value.as_bool())
        {
            return Formula::truth(value);
        }
        atoms.push(expr);
        Formula::Atom { index: atoms.len() - 1, holds: true }
    }

    fn formulas(
        &mut self,
        parts: impl IntoIterator<Item = Part<'s>>,
        atoms: &mut Atoms,
    ) -> Result<Vec<Formula>> {
        parts.into_iter().map(|part| self.formula(&part, atoms)).collect()
    }

    fn formula(&mut self, part: &Part<'s>, atoms: &mut Atoms) -> Result<Formula> {
        if !self.traits(part.expr, &part.env).temporal {
            let expr = self.lower_part(part, Mode::STEP);
            return Ok(self.atom(expr, atoms));
        }
        self.guarded(part.expr.span, |this| this.temporal_formula(part, atoms))
    }

    fn temporal_formula(&mut self, part: &Part<'s>, atoms: &mut Atoms) -> Result<Formula> {
        let mut sub = |this: &mut Self, expr: &'s tree::Expr| this.formula(&part.at(expr), atoms);
        Ok(match &part.expr.kind {
            ExprKind::Unary(UnaryOp::Not, a) => sub(self, a)?.negated(),
            ExprKind::Unary(UnaryOp::Always, a) => sub(self, a)?.always(),
            ExprKind::Unary(UnaryOp::Eventually, a) => sub(self, a)?.eventually(),
            ExprKind::Binary(BinaryOp::Implies, a, b) => sub(self, a)?.implies(sub(self, b)?),
            ExprKind::Binary(BinaryOp::LeadsTo, a, b) => {
                sub(self, a)?.implies(sub(self, b)?.eventually()).always()
            }
            ExprKind::Binary(BinaryOp::Equivalent, a, b) => {
                let (a, b) = (sub(self, a)?, sub(self, b)?);
                Formula::And(vec![a.clone().implies(b.clone()), b.implies(a)])
            }
            ExprKind::If(condition, then, otherwise) => match self.decided(&part.at(condition))? {
                Some(holds) => sub(self, if holds { then } else { otherwise })?,
                None => {
                    let test = sub(self, condition)?;
                    let then = test.clone().implies(sub(self, then)?);
                    Formula::And(vec![then, Formula::Or(vec![test, sub(self, otherwise)?])])
                }
            },
            ExprKind::And(parts) => {
                Formula::And(self.formulas(parts.iter().map(|expr| part.at(expr)), atoms)?)
            }
            ExprKind::Or(parts) => Formula::Or(self.formulas(parts.iter().map(|expr| part.at(expr)), atoms)?),
            ExprKind::Forall(bounds, body) | ExprKind::Exists(bounds, body) => {
                let instances = self.instances(bounds, &part.at(body))?;
                let join =
                    if matches!(part.expr.kind, ExprKind::Forall(..)) { Formula::And } else { Formula::Or };
                join(self.formulas(instances, atoms)?)
            }
            ExprKind::Fairness { strong, subscript, action, rebinds } => {
                let (span, env) = (part.expr.span, &part.env);
                let enabled =
                    part.close(self.enabled(action, Some(subscript), rebinds, span, env, Mode::STATE));
                let taken = part.close(self.changing(action, subscript, span, env, Mode::STEP));
                let is_pure = !enabled.facts.impure;
                let (disabled, taken) = (self.atom(enabled, atoms).negated(), self.atom(taken, atoms));
                if let (Formula::Atom { index: enabled, .. }, Formula::Atom { index: taken, .. }) =
                    (&disabled, &taken)
                {
                    self.enabling.extend(is_pure.then_some((*taken, *enabled)));
                }
                let excused =
                    if *strong { disabled.always().eventually() } else { disabled.eventually().always() };
                Formula::Or(vec![excused, taken.eventually().always()])
            }
            _ => {
                let refusal = || {
                    Error::unsupported("this form of temporal formula cannot be checked").at(part.expr.span)
                };
                self.formula(&self.unfold_part(part).ok_or_else(refusal)?, atoms)?
            }
        })
    }
}

fn bind_constant<'s>(bound: &Bound, element: &Value, env: &Env<'s>) -> Result<Env<'s>> {
    let span = bound.set.span;
    let values = match &bound.pattern {
        Pattern::One(_) => std::slice::from_ref(element),
        Pattern::Tuple(locals) => {
            crate::run::components(element, locals.len()).map_err(|error| error.at(span))?
        }
    };
    let pairs = bound.pattern.locals().iter().zip(values);
    Ok(pairs.fold(env.clone(), |env, (&local, value)| {
        env.with(Meaning::Value(local, Expr::constant(value.clone(), span)))
    }))
}
