//! The reference model's `Next`, taken apart down to its actions, so that a scenario can keep some of them.

use specula_tla::tree::{Bound, DefId, Expr, ExprKind, Level, Pattern, UnaryOp};
use specula_tla::{Behavior, Spec, syntax};

use super::domains::Domains;
use super::quote::{Quoter, applied, hanging};
use crate::{Error, Model, Result};

/// A reference model's behaviour, as text.
pub struct Relation<'m> {
    pub(super) reference: &'m Model,
    pub(super) quoter: Quoter<'m>,
    pub(super) init: Vec<String>,
    pub(super) whole_next: String,
    pub(super) next: Branch,
    pub(super) fairness: Vec<String>,
    /// Those that a scenario can name.
    pub(super) actions: Vec<DefId>,
    pub(super) domains: Domains,
}

pub(super) enum Branch {
    Action(DefId, Vec<String>),
    /// Steps that are no action's.
    Other(String),
    Any(Vec<Branch>),
    /// The conjuncts before and after it.
    Guarded(Vec<String>, Box<Branch>, Vec<String>),
    /// Behind `\E x \in S :` or `LET .. IN`.
    Within(String, Box<Branch>),
    If(String, Box<Branch>, Box<Branch>),
    /// A definition that holds actions.
    Call {
        name: String,
        parameters: Vec<String>,
        arguments: Vec<String>,
        body: Box<Branch>,
    },
}

impl<'m> Relation<'m> {
    pub fn of(reference: &'m Model) -> Result<Relation<'m>> {
        let spec = reference.spec();
        let mut relation = Relation {
            reference,
            quoter: Quoter::new(spec),
            init: Vec::new(),
            whole_next: String::new(),
            next: Branch::Any(Vec::new()),
            fairness: Vec::new(),
            actions: Vec::new(),
            domains: Domains::default(),
        };
        match &reference.config().behavior {
            Behavior::None => return Err(Error::model("the cfg names no SPECIFICATION, nor INIT and NEXT")),
            Behavior::InitNext { init, next } => {
                (relation.init, relation.whole_next) = (vec![init.name.to_string()], next.name.to_string());
                relation.next = relation.call(next.def, &[], true)?;
            }
            Behavior::Specification(entry) => relation.specification(body_of(spec, entry.def)?)?,
        }
        Ok(relation)
    }

    fn specification(&mut self, expr: &Expr) -> Result<()> {
        let spec = self.reference.spec();
        match &expr.kind {
            _ if expr.level < Level::Temporal => self.init.push(self.quoter.text(expr)?),
            ExprKind::And(parts) => parts.iter().try_for_each(|part| self.specification(part))?,
            ExprKind::Call(def, args) if args.is_empty() => self.specification(body_of(spec, *def)?)?,
            ExprKind::Unary(UnaryOp::Always, operand) => match &spec.unfold(operand).kind {
                ExprKind::ActionOrStutter { action, .. } => {
                    (self.whole_next, self.next) = (self.quoter.text(action)?, self.branch(action, true)?)
                }
                _ => self.fairness.push(self.quoter.text(expr)?),
            },
            _ => self.fairness.push(self.quoter.text(expr)?),
        }
        Ok(())
    }

    /// `on_spine` is where any definition labels its steps: behind nothing but disjunctions, `\E` and definitions.
    fn holds_action(&self, expr: &Expr, on_spine: bool) -> bool {
        let spec = self.reference.spec();
        let labels = |def| self.reference.actions().iter().any(|action| action.def == Some(def));
        match &expr.kind {
            _ if expr.level < Level::Action && !on_spine => false,
            ExprKind::Call(def, _) if self.reference.is_named(*def) || (on_spine && labels(*def)) => true,
            ExprKind::Call(def, _) => {
                !spec[*def].recursive
                    && spec[*def].expr().is_some_and(|body| self.holds_action(body, on_spine))
            }
            ExprKind::Or(parts) => parts.iter().any(|part| self.holds_action(part, on_spine)),
            ExprKind::And(parts) => {
                parts.iter().any(|part| self.holds_action(part, on_spine && parts.len() == 1))
            }
            ExprKind::Exists(_, body) | ExprKind::Let(_, body) => self.holds_action(body, on_spine),
            _ => {
                let mut found = false;
                expr.for_each_child(|child| found |= self.holds_action(child, false));
                found
            }
        }
    }

    fn branch(&mut self, expr: &Expr, on_spine: bool) -> Result<Branch> {
        if matches!(expr.kind, ExprKind::Bool(false)) {
            return Ok(Branch::Any(Vec::new()));
        }
        if !self.holds_action(expr, on_spine) {
            return Ok(Branch::Other(self.quoter.text(expr)?));
        }
        Ok(match &expr.kind {
            ExprKind::Call(def, args) => {
                self.call(*def, args, on_spine).map_err(|error| error.at(expr.span))?
            }
            ExprKind::Or(parts) => {
                Branch::Any(parts.iter().map(|part| self.branch(part, on_spine)).collect::<Result<_>>()?)
            }
            ExprKind::And(parts) if parts.len() == 1 => self.branch(&parts[0], on_spine)?,
            ExprKind::And(parts) => {
                let holders: Vec<_> =
                    (0..parts.len()).filter(|at| self.holds_action(&parts[*at], false)).collect();
                let [at] = holders[..] else { return Err(refusal("two actions in one step").at(expr.span)) };
                let inner = self.branch(&parts[at], false)?;
                Branch::Guarded(self.texts(&parts[..at])?, Box::new(inner), self.texts(&parts[at + 1..])?)
            }
            ExprKind::Exists(bounds, body) => {
                self.domains.add_bounds(&self.quoter, bounds);
                Branch::Within(self.exists(bounds)?, Box::new(self.branch(body, on_spine)?))
            }
            ExprKind::Let(_, body) => {
                let syntax::ExprKind::Let(definitions, _) = &self.quoter.syntax(expr.span)?.kind else {
                    return Err(refusal("this `LET`").at(expr.span));
                };
                let definitions: Vec<_> = definitions.iter().map(ToString::to_string).collect();
                let head = hanging("LET ", &definitions.join("\n")) + "\nIN";
                Branch::Within(head, Box::new(self.branch(body, on_spine)?))
            }
            ExprKind::If(test, then, otherwise) => {
                let otherwise = self.branch(otherwise, false)?;
                self.conditional(test, then, otherwise)?
            }
            ExprKind::Case(arms, other) => {
                let other =
                    other.as_ref().map_or(Ok(Branch::Any(Vec::new())), |other| self.branch(other, false))?;
                arms.iter().try_rfold(other, |rest, (test, arm)| self.conditional(test, arm, rest))?
            }
            _ => return Err(refusal("an action inside this kind of formula").at(expr.span)),
        })
    }

    fn conditional(&mut self, test: &Expr, then: &Expr, otherwise: Branch) -> Result<Branch> {
        Ok(Branch::If(self.quoter.text(test)?, Box::new(self.branch(then, false)?), Box::new(otherwise)))
    }

    fn call(&mut self, def: DefId, args: &[Expr], on_spine: bool) -> Result<Branch> {
        let spec = self.reference.spec();
        let definition = &spec[def];
        if definition.nested && args.is_empty() {
            return self.branch(body_of(spec, def)?, on_spine);
        }
        if definition.nested
            || definition.recursive
            || definition.params.iter().any(|param| spec[*param].arity > 0)
        {
            let what = format!("`{}`, which is local, recursive or takes an operator", definition.name);
            return Err(refusal(&what).at(definition.span));
        }
        let arguments = self.texts(args)?;
        self.domains.add_call(&self.quoter, &definition.params, args);
        let holds_others = definition.expr().is_some_and(|body| self.holds_action(body, on_spine));
        if self.reference.is_named(def) || !holds_others {
            self.actions.extend((!self.actions.contains(&def)).then_some(def));
            return Ok(Branch::Action(def, arguments));
        }
        Ok(Branch::Call {
            name: definition.name.to_string(),
            parameters: self.parameters(def),
            arguments,
            body: Box::new(self.branch(body_of(spec, def)?, on_spine)?),
        })
    }

    pub(super) fn parameters(&self, def: DefId) -> Vec<String> {
        self.reference.spec()[def].params.iter().map(|param| self.quoter.local(*param)).collect()
    }

    /// An action's call on its own parameters.
    pub(super) fn plain_call(&self, def: DefId) -> String {
        applied(&self.reference.spec()[def].full_name(), &self.parameters(def))
    }

    fn exists(&self, bounds: &[Bound]) -> Result<String> {
        let mut head = "\\E ".to_owned();
        for (at, bound) in bounds.iter().enumerate() {
            let names: Vec<_> =
                bound.pattern.locals().iter().map(|local| self.quoter.local(*local)).collect();
            let pattern = match bound.pattern {
                Pattern::One(_) => names.concat(),
                Pattern::Tuple(_) => format!("<<{}>>", names.join(", ")),
            };
            let comma = if at > 0 { ", " } else { "" };
            head = hanging(&format!("{head}{comma}{pattern} \\in "), &self.quoter.text(&bound.set)?);
        }
        Ok(head + " :")
    }

    fn texts(&self, exprs: &[Expr]) -> Result<Vec<String>> {
        exprs.iter().map(|expr| self.quoter.text(expr)).collect()
    }
}

fn body_of(spec: &Spec, def: DefId) -> Result<&Expr> {
    let definition = &spec[def];
    let instanced = || {
        refusal(&format!("`{}`, which comes from an instance", definition.full_name())).at(definition.span)
    };
    definition.expr().filter(|_| definition.prefix.is_empty()).ok_or_else(instanced)
}

fn refusal(what: &str) -> Error {
    Error::unsupported(format!("a scenario cannot take apart {what}"))
}
