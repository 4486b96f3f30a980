//! Expressions together with the arguments that their parameters stand for.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use rustc_hash::{FxHashSet, FxHasher};

use crate::tree::{Body, DefId, Expr, ExprKind, Level, LocalId, VarId};
use crate::{Span, Spec};

/// Definitions may call each other without end, so no chase goes further than this.
const MAX_CHASE: usize = 64;

struct Binding<'a> {
    param: LocalId,
    argument: Term<'a>,
    outer: Option<Rc<Binding<'a>>>,
}

/// An expression in the place where it is used.
#[derive(Clone)]
pub(super) struct Term<'a> {
    pub expr: &'a Expr,
    /// The module-level definition whose text holds the expression.
    pub owner: DefId,
    bindings: Option<Rc<Binding<'a>>>,
    /// The highest level among the arguments in scope.
    argument_level: Level,
}

impl<'a> Term<'a> {
    pub(super) fn body_of(spec: &'a Spec, def: DefId) -> Option<Term<'a>> {
        Some(Term { expr: spec[def].expr()?, owner: def, bindings: None, argument_level: Level::Constant })
    }

    /// A part of this expression.
    pub(super) fn part(&self, expr: &'a Expr) -> Term<'a> {
        Term { expr, ..self.clone() }
    }

    /// An upper bound on the level, arguments included.
    pub(super) fn level(&self) -> Level {
        self.expr.level.max(self.argument_level)
    }

    fn argument(&self, local: LocalId) -> Option<&Term<'a>> {
        let mut bindings =
            std::iter::successors(self.bindings.as_deref(), |binding| binding.outer.as_deref());
        bindings.find(|binding| binding.param == local).map(|binding| &binding.argument)
    }

    fn bind(mut self, params: &[LocalId], arguments: &'a [Expr], caller: &Term<'a>) -> Term<'a> {
        for (&param, argument) in params.iter().zip(arguments) {
            let argument = caller.part(argument);
            self.argument_level = self.argument_level.max(argument.level());
            self.bindings = Some(Rc::new(Binding { param, argument, outer: self.bindings.take() }));
        }
        self
    }

    /// What a call, a parameter or a `LET` stands for.
    pub(super) fn expand(&self, spec: &'a Spec) -> Option<Term<'a>> {
        match &self.expr.kind {
            ExprKind::Let(_, body) => Some(self.part(body)),
            ExprKind::Local(local) => self.argument(*local).cloned(),
            ExprKind::Call(def, arguments) => {
                let body = if spec[*def].nested {
                    self.part(spec[*def].expr()?)
                } else {
                    Term::body_of(spec, *def)?
                };
                Some(body.bind(&spec[*def].params, arguments, self))
            }
            ExprKind::CallLocal(local, arguments) => {
                let lambda = self.argument(*local)?;
                let ExprKind::Lambda(params, body) = &lambda.expr.kind else { return None };
                Some(lambda.part(body).bind(params, arguments, self))
            }
            _ => None,
        }
    }

    /// Expands as far as possible.
    pub(super) fn chase(&self, spec: &'a Spec) -> Term<'a> {
        let chain = std::iter::successors(Some(self.clone()), |term| term.expand(spec));
        chain.take(MAX_CHASE).last().unwrap_or_else(|| self.clone())
    }

    /// The name and arguments, if this calls an operator of a built-in module.
    pub(super) fn native_call(&self, spec: &'a Spec) -> Option<(&'static str, &'a [Expr])> {
        let ExprKind::Call(def, arguments) = &self.expr.kind else { return None };
        let Body::Native { operator, .. } = spec[*def].body else { return None };
        Some((operator.name, arguments))
    }

    /// Every variable that the expression mentions, in order of declaration.
    pub(super) fn variables(&self, spec: &'a Spec) -> Vec<VarId> {
        let (mut found, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![self.clone()]);
        while let Some(term) = pending.pop() {
            match &term.expr.kind {
                _ if term.level() == Level::Constant => continue,
                ExprKind::Var(variable) => found.push(*variable),
                ExprKind::Enabled { .. } => continue,
                ExprKind::Call(def, _) if seen.insert(def.0) => pending.extend(term.expand(spec)),
                ExprKind::Local(local) | ExprKind::CallLocal(local, _) if seen.insert(!local.0) => {
                    pending.extend(term.argument(*local).cloned());
                }
                _ => {}
            }
            term.expr.for_each_child(|child| pending.push(term.part(child)));
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    /// Equal for two expressions that are written alike, wherever they stand.
    pub(super) fn fingerprint(&self, spec: &'a Spec) -> u64 {
        let (mut hasher, mut pending) = (FxHasher::default(), vec![(self.clone(), self.expr.span)]);
        // Arguments can double at each call; past this size, only the same node counts as alike.
        for _ in 0..512 {
            let Some((term, whole)) = pending.pop() else { return hasher.finish() };
            if let ExprKind::Local(local) = term.expr.kind
                && let Some(argument) = term.argument(local)
            {
                pending.push((argument.clone(), argument.expr.span));
                continue;
            }
            hash_node(spec, term.expr, whole, &mut hasher);
            let before = pending.len();
            term.expr.for_each_child(|child| pending.push((term.part(child), whole)));
            (pending.len() - before).hash(&mut hasher);
        }
        std::ptr::from_ref(self.expr).hash(&mut hasher);
        hasher.finish()
    }
}

fn hash_node(spec: &Spec, expr: &Expr, whole: Span, hasher: &mut FxHasher) {
    std::mem::discriminant(&expr.kind).hash(hasher);
    match &expr.kind {
        ExprKind::Bool(value) => value.hash(hasher),
        ExprKind::Int(value) => value.hash(hasher),
        ExprKind::Decimal(text)
        | ExprKind::String(text)
        | ExprKind::ModelValue(text)
        | ExprKind::Field(_, text) => text.hash(hasher),
        ExprKind::Var(variable) => variable.hash(hasher),
        // A variable bound within the whole goes by name, so that two copies of `\E i \in S : P(i)` are alike.
        ExprKind::Local(local) if whole.contains(spec[*local].span) => spec[*local].name.hash(hasher),
        ExprKind::Local(local) | ExprKind::CallLocal(local, _) => local.hash(hasher),
        ExprKind::Call(def, _) => def.hash(hasher),
        ExprKind::Unary(op, _) => op.hash(hasher),
        ExprKind::Binary(op, ..) => op.hash(hasher),
        ExprKind::Record(fields) | ExprKind::RecordSet(fields) => {
            fields.iter().for_each(|(name, _)| name.hash(hasher))
        }
        _ => {}
    }
}
