//! Expressions.

use super::Resolver;
use super::call::{UNRESOLVED, node};
use crate::syntax::{self, Access, Binder, ExprKind as Syntax, Junction, Subscripted, Word};
use crate::tree::{Bound, Expr, ExprKind, Name, Pattern, Update};
use crate::{Diagnostic, Span};

/// Instances of instances, and sets shared by several bound variables, can multiply a text without bound.
/// This many expressions are allowed for each MiB of text, or part of one.
const MAX_NODES: usize = 1 << 21;

impl Resolver<'_> {
    pub(super) fn expr(&mut self, expr: &syntax::Expr) -> Expr {
        self.nodes += 1;
        if self.nodes.is_multiple_of(MAX_NODES)
            && self.nodes / MAX_NODES
                > self.spec.sources.files().map(|(_, file)| file.text().len()).sum::<usize>() >> 20
        {
            let message = format!("the specification expands beyond the limit of {} expressions", self.nodes);
            self.stop(Diagnostic::unsupported(message, expr.span));
        }
        // Calls are known by their spans, so a label leaves its body's as it is.
        let unlabelled = std::iter::successors(Some(expr), |expr| match &expr.kind {
            Syntax::Label(_, _, body) => Some(body),
            _ => None,
        });
        let expr = unlabelled.last().unwrap_or(expr);
        node(if self.stopped { UNRESOLVED } else { crate::with_stack(|| self.kind(expr)) }, expr.span)
    }

    fn boxed(&mut self, expr: &syntax::Expr) -> Box<Expr> {
        Box::new(self.expr(expr))
    }

    fn all(&mut self, exprs: &[syntax::Expr]) -> Vec<Expr> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    fn kind(&mut self, expr: &syntax::Expr) -> ExprKind {
        match &expr.kind {
            Syntax::Int(value) => ExprKind::Int(i128::from(*value)),
            Syntax::Decimal(text) => ExprKind::Decimal(text.clone()),
            Syntax::String(text) => ExprKind::String(text.clone()),
            Syntax::Call(..) | Syntax::Path(_) => self.call(expr),
            Syntax::Label(_, _, body) => self.kind(body),
            Syntax::Lambda(..) => {
                let message = "a `LAMBDA` can only be the argument for an operator parameter, such as `F(_)`";
                self.error(Diagnostic::error(message, expr.span));
                UNRESOLVED
            }

            Syntax::Let(definitions, body) => self.let_in(definitions, body),
            Syntax::Junction { junction: Junction::And, items, .. } => ExprKind::And(self.all(items)),
            Syntax::Junction { junction: Junction::Or, items, .. } => ExprKind::Or(self.all(items)),
            Syntax::If(parts) => {
                ExprKind::If(self.boxed(&parts[0]), self.boxed(&parts[1]), self.boxed(&parts[2]))
            }
            Syntax::Case(arms, other) => {
                let arms = arms.iter().map(|(guard, value)| (self.expr(guard), self.expr(value))).collect();
                ExprKind::Case(arms, other.as_ref().map(|other| self.boxed(other)))
            }
            Syntax::Binder(binder, bounds, body) => self.binder(*binder, bounds, body),
            Syntax::Unbounded { op, names, body, .. } => self.scoped(|this| {
                let locals = names.iter().map(|name| this.bind_local(name, 0)).collect();
                ExprKind::Unbounded(*op, locals, this.boxed(body))
            }),
            Syntax::Set(items) => ExprKind::Set(self.all(items)),
            Syntax::Product(items) => ExprKind::Product(self.all(items)),
            Syntax::Tuple(items) => ExprKind::Tuple(self.all(items)),
            Syntax::FunctionSet(domain, range) => {
                ExprKind::FunctionSet(self.boxed(domain), self.boxed(range))
            }
            Syntax::Apply(function, arguments) => {
                ExprKind::Apply(self.boxed(function), Box::new(self.index(arguments, expr.span)))
            }
            Syntax::Record(fields) => ExprKind::Record(self.fields(fields)),
            Syntax::RecordSet(fields) => ExprKind::RecordSet(self.fields(fields)),
            Syntax::Field(record, field) => ExprKind::Field(self.boxed(record), field.name.clone()),
            Syntax::Except(function, updates) => ExprKind::Except(
                self.boxed(function),
                updates.iter().map(|update| self.update(update)).collect(),
            ),
            Syntax::Old => self.old_value(expr.span),
            Syntax::Subscripted { form, action, subscript } => self.subscripted(*form, action, subscript),
        }
    }

    fn let_in(&mut self, definitions: &[syntax::Definition], body: &syntax::Expr) -> ExprKind {
        let (outer, first) = (std::mem::take(&mut self.let_defs), self.spec.defs.len());
        let body = self.scoped(|this| {
            definitions.iter().for_each(|definition| this.definition(definition, super::Visibility::Local));
            if definitions.iter().any(|definition| matches!(definition, syntax::Definition::Recursive(_))) {
                this.require_recursive_bodies(first);
            }
            this.boxed(body)
        });
        ExprKind::Let(std::mem::replace(&mut self.let_defs, outer), body)
    }

    fn binder(&mut self, binder: Binder, bounds: &[syntax::Bound], body: &syntax::Expr) -> ExprKind {
        let (mut bounds, body) = self.scoped(|this| (this.bounds(bounds), this.boxed(body)));
        match binder {
            Binder::Forall => ExprKind::Forall(bounds, body),
            Binder::Exists => ExprKind::Exists(bounds, body),
            Binder::Map => ExprKind::Map(bounds, body),
            Binder::Function => ExprKind::Function(bounds, body),
            Binder::Choose => ExprKind::Choose(Box::new(bounds.remove(0)), body),
            Binder::Filter => ExprKind::Filter(Box::new(bounds.remove(0)), body),
        }
    }

    /// Resolves every set, and only then binds the variables.
    pub(super) fn bounds(&mut self, bounds: &[syntax::Bound]) -> Vec<Bound> {
        let mut sets = Vec::new();
        for bound in bounds {
            let size = if bound.tuple { bound.names.len() } else { 1 };
            sets.extend(bound.names.chunks(size).map(|names| (names, bound.tuple, self.expr(&bound.set))));
        }
        let bind = |(names, tuple, set): (&[Word], bool, Expr)| {
            let locals: Vec<_> = names.iter().map(|name| self.bind_local(name, 0)).collect();
            Bound { pattern: if tuple { Pattern::Tuple(locals) } else { Pattern::One(locals[0]) }, set }
        };
        sets.into_iter().map(bind).collect()
    }

    /// What stands between square brackets.
    fn index(&mut self, arguments: &[syntax::Expr], fallback: Span) -> Expr {
        match arguments {
            [only] => self.expr(only),
            [first, .., last] => node(ExprKind::Tuple(self.all(arguments)), first.span.to(last.span)),
            [] => node(ExprKind::Tuple(Vec::new()), fallback),
        }
    }

    fn fields(&mut self, fields: &[(Word, syntax::Expr)]) -> Vec<(Name, Expr)> {
        let mut seen = rustc_hash::FxHashMap::default();
        for (field, _) in fields {
            if let Some(earlier) = seen.insert(&field.name, field.span) {
                let error =
                    Diagnostic::error(format!("the field `{}` appears twice", field.name), field.span);
                self.error(error.with_label(earlier, "first here"));
            }
        }
        fields.iter().map(|(field, value)| (field.name.clone(), self.expr(value))).collect()
    }

    fn update(&mut self, update: &syntax::Update) -> Update {
        let step = |access: &Access| match access {
            Access::Field(field) => node(ExprKind::String(field.name.clone()), field.span),
            Access::Index(arguments) => self.index(arguments, update.value.span),
        };
        let path = update.path.iter().map(step).collect();
        self.place.old_values.push(None);
        let value = self.expr(&update.value);
        Update { path, old: self.place.old_values.pop().flatten(), value }
    }

    fn old_value(&mut self, span: Span) -> ExprKind {
        let Some(known) = self.place.old_values.pop() else {
            self.error(Diagnostic::error("`@` has a meaning only in the new value of an `EXCEPT`", span));
            return UNRESOLVED;
        };
        let local = known.unwrap_or_else(|| self.new_local(&Word { name: "@".into(), span }, 0));
        self.place.old_values.push(Some(local));
        ExprKind::Local(local)
    }

    fn subscripted(
        &mut self,
        form: Subscripted,
        action: &syntax::Expr,
        subscript: &syntax::Expr,
    ) -> ExprKind {
        let (action, subscript) = (self.boxed(action), self.boxed(subscript));
        match form {
            Subscripted::OrStutter => ExprKind::ActionOrStutter { action, subscript },
            Subscripted::AndChange => ExprKind::ActionAndChange { action, subscript },
            Subscripted::WeakFairness | Subscripted::StrongFairness => {
                let strong = form == Subscripted::StrongFairness;
                ExprKind::Fairness { strong, subscript, action, rebinds: self.rebinds() }
            }
        }
    }
}
