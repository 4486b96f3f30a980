//! Lowers expressions that are evaluated to a value.

use std::rc::Rc;

use specula_tla::Span;
use specula_tla::tree::{self, BinaryOp, Bound, ExprKind, UnaryOp};

use super::Compiler;
use super::env::{Closure, Env, Meaning, Mode, Scope};
use super::ir::{Binary, Binder, Binding, Expr, Op, Pattern, Slot, Update};
use crate::value::{Name, Shape};
use crate::{Error, Value};

impl<'s> Compiler<'s> {
    pub(super) fn value(&mut self, expr: &'s tree::Expr, env: &Env<'s>, mode: Mode) -> Expr {
        self.lowered_nodes += 1;
        crate::with_stack(|| self.lower_value(expr, env, mode))
    }

    pub(super) fn values(&mut self, exprs: &'s [tree::Expr], env: &Env<'s>, mode: Mode) -> Vec<Expr> {
        exprs.iter().map(|expr| self.value(expr, env, mode)).collect()
    }

    fn lower_value(&mut self, expr: &'s tree::Expr, env: &Env<'s>, mode: Mode) -> Expr {
        let span = expr.span;
        let op = match &expr.kind {
            ExprKind::Bool(value) => Op::Const(Value::bool(*value)),
            ExprKind::Int(value) => {
                Value::wide_int(*value).map_or_else(|error| Op::Fail(error.at(span)), Op::Const)
            }
            ExprKind::String(text) => Op::Const(Value::string(text)),
            ExprKind::ModelValue(name) => Op::Const(Value::model_value(name)),
            ExprKind::BooleanSet => Op::Const(Value::set([Value::FALSE, Value::TRUE])),
            ExprKind::StringSet => Op::Const(Value::strings()),
            ExprKind::Var(variable) => {
                return self.variable(mode.current, variable.index(), &self.spec[*variable].name, span);
            }
            ExprKind::Local(local) => return self.local(*local, span, env, mode),
            ExprKind::Call(def, args) => return self.call(*def, args, span, env, mode),
            ExprKind::CallLocal(..) | ExprKind::Let(..) => return self.inline(expr, env, mode),
            ExprKind::Unary(operator, operand) => return self.unary(*operator, operand, span, env, mode),
            ExprKind::Binary(operator @ (BinaryOp::In | BinaryOp::NotIn), element, set) => {
                binary(*operator, self.value(element, env, mode), self.container(set, env, mode), span)
            }
            ExprKind::Binary(operator, left, right) => {
                binary(*operator, self.value(left, env, mode), self.value(right, env, mode), span)
            }
            ExprKind::And(parts) => Op::And(self.values(parts, env, mode)),
            ExprKind::Or(parts) => Op::Or(self.values(parts, env, mode)),
            ExprKind::If(condition, then, otherwise) => Op::If(
                self.value(condition, env, mode),
                self.value(then, env, mode),
                self.value(otherwise, env, mode),
            ),
            ExprKind::Case(arms, other) => {
                let other = other.as_ref().map_or_else(|| no_arm(span), |other| self.value(other, env, mode));
                return arms.iter().rfold(other, |rest, (guard, value)| {
                    Expr::new(Op::If(self.value(guard, env, mode), self.value(value, env, mode), rest), span)
                });
            }
            ExprKind::Forall(bounds, body) => {
                return self.quantified(Binding::Forall, bounds, body, span, env, mode);
            }
            ExprKind::Exists(bounds, body) => {
                return self.quantified(Binding::Exists, bounds, body, span, env, mode);
            }
            ExprKind::Choose(bound, body) => {
                self.bind(Binding::Choose, std::slice::from_ref(bound), body, env, mode)
            }
            ExprKind::Filter(bound, body) => {
                self.bind(Binding::Filter, std::slice::from_ref(bound), body, env, mode)
            }
            ExprKind::Function(bounds, body) => self.bind(Binding::Function, bounds, body, env, mode),
            ExprKind::Map(bounds, body) => {
                let scope = self.scope(self.bank_bits(mode));
                let (inner, binders) = self.binders(bounds.iter(), &scope, env, mode);
                return scope.around(Expr::new(
                    Op::Image { binders, body: self.value(body, &inner, mode), listed: false },
                    span,
                ));
            }
            ExprKind::Set(elements) => Op::Set(self.values(elements, env, mode)),
            ExprKind::Tuple(items) => Op::Tuple(self.values(items, env, mode)),
            ExprKind::Product(sets) => product(Op::Tuple(self.values(sets, env, mode)), span),
            ExprKind::Record(fields) => self.record(fields, env, mode),
            ExprKind::RecordSet(fields) => product(self.record(fields, env, mode), span),
            ExprKind::FunctionSet(domain, range) => {
                let operator = Binary::Other(Value::functions_to);
                Op::Binary(operator, self.value(domain, env, mode), self.value(range, env, mode))
            }
            ExprKind::Apply(function, argument) => return self.apply(function, argument, span, env, mode),
            ExprKind::Field(record, name) => Op::Field(self.value(record, env, mode), Name::new(name)),
            ExprKind::Except(function, updates) => {
                let function = self.value(function, env, mode);
                return updates.iter().fold(function, |function, update| {
                    Expr::new(Op::Except(function, self.update(update, env, mode)), span)
                });
            }
            ExprKind::ActionOrStutter { action, subscript } => {
                Op::Or(vec![self.unchanged(subscript, env, mode), self.value(action, env, mode)])
            }
            ExprKind::ActionAndChange { action, subscript } => {
                return self.changing(action, subscript, span, env, mode);
            }
            ExprKind::Enabled { action, rebinds } => {
                return self.enabled(action, None, rebinds, span, env, mode);
            }
            ExprKind::Compose { .. } => return self.composition_holds(expr, env, mode),
            ExprKind::Decimal(_) => Op::Fail(Error::model("real numbers cannot be evaluated").at(span)),
            ExprKind::Unbounded(..) => {
                let message = "a quantifier or CHOOSE without a set cannot be evaluated; write `x \\in S`, or give \
                               the definition a value in the cfg";
                Op::Fail(Error::model(message).at(span))
            }
            ExprKind::Lambda(..) => Op::Fail(Error::model("an operator is not a value").at(span)),
            ExprKind::Fairness { .. } => temporal(span),
        };
        Expr::new(op, span)
    }

    pub(super) fn local(&mut self, local: tree::LocalId, span: Span, env: &Env<'s>, mode: Mode) -> Expr {
        match env.local(local) {
            Some(Meaning::Value(_, value)) => value.clone(),
            Some(Meaning::Argument(_, closure, traits, scope)) => {
                self.remembered(super::env::Key::Local(local), closure, scope, mode.as_seen_by(*traits))
            }
            _ => {
                Expr::fail(Error::unsupported(format!("`{}` is not bound here", self.spec[local].name)), span)
            }
        }
    }

    /// The set in a membership test. A definition that filters a large set is inlined rather than
    /// remembered, so that its condition is tried on the one element only.
    fn container(&mut self, set: &'s tree::Expr, env: &Env<'s>, mode: Mode) -> Expr {
        let (filter, scopes) = self.unfold_fully(set, env, mode);
        if let ExprKind::Filter(bound, _) = &filter.expr.kind
            && let ExprKind::Unary(UnaryOp::PowerSet, _)
            | ExprKind::FunctionSet(..)
            | ExprKind::RecordSet(_)
            | ExprKind::Product(_) = self.unfold_fully(&bound.set, &filter.env, mode).0.expr.kind
            && let traits = self.traits(set, env)
            && !traits.impure
            && (traits.variables != 0 || filter.env.lowest_slot() != Slot::MAX)
            && let Ok(inlined) = self.deeper(set.span, |this| this.value(filter.expr, &filter.env, mode))
        {
            return scopes.iter().rfold(inlined, |inner, scope| scope.around(inner));
        }
        self.value(set, env, mode)
    }

    /// What an expression comes to behind its definitions, with the scopes passed on the way.
    fn unfold_fully(&self, expr: &'s tree::Expr, env: &Env<'s>, mode: Mode) -> (Closure<'s>, Vec<Rc<Scope>>) {
        const MAX_STEPS: usize = 16;
        let (mut closure, mut scopes) = (Closure { expr, env: env.clone() }, Vec::new());
        while scopes.len() < MAX_STEPS
            && !self.is_opaque(closure.expr, mode)
            && let Some((inner, scope)) = self.unfold(closure.expr, &closure.env, self.bank_bits(mode))
        {
            closure = inner;
            scopes.push(scope);
        }
        (closure, scopes)
    }

    /// Whether this is a call that must not be replaced by its definition's body.
    pub(super) fn is_opaque(&self, expr: &tree::Expr, mode: Mode) -> bool {
        let ExprKind::Call(def, _) = &expr.kind else { return false };
        self.spec[*def].recursive
            || mode.next.into_iter().chain([mode.current]).any(|bank| self.banks[bank].rebinds.contains(def))
    }

    fn unary(
        &mut self,
        operator: UnaryOp,
        operand: &'s tree::Expr,
        span: Span,
        env: &Env<'s>,
        mode: Mode,
    ) -> Expr {
        let op = match operator {
            UnaryOp::Prime => return self.primed(operand, env, mode),
            UnaryOp::Unchanged => return self.unchanged(operand, env, mode),
            UnaryOp::Not => Op::Not(self.value(operand, env, mode)),
            UnaryOp::Domain => Op::Domain(self.value(operand, env, mode)),
            UnaryOp::PowerSet => Op::Unary(Value::subsets, self.value(operand, env, mode)),
            UnaryOp::BigUnion => big_union(self.value(operand, env, mode)),
            UnaryOp::Always | UnaryOp::Eventually => temporal(span),
        };
        Expr::new(op, span)
    }

    fn primed(&mut self, expr: &'s tree::Expr, env: &Env<'s>, mode: Mode) -> Expr {
        match mode.next {
            Some(current) => self.value(expr, env, Mode { current, next: None }),
            None => Expr::fail(Error::model("this is primed where there is no next state"), expr.span),
        }
    }

    /// The primed and unprimed value of each part of a subscript, looking through tuples and definitions.
    pub(super) fn components(
        &mut self,
        expr: &'s tree::Expr,
        env: &Env<'s>,
        mode: Mode,
    ) -> Vec<(Expr, Expr)> {
        if let ExprKind::Tuple(items) = &expr.kind {
            return items.iter().flat_map(|item| self.components(item, env, mode)).collect();
        }
        if !self.is_opaque(expr, mode)
            && let Some((inner, scope)) = self.unfold(expr, env, self.bank_bit(0))
        {
            let parts = self.deeper(expr.span, |this| this.components(inner.expr, &inner.env, mode));
            let parts = parts.unwrap_or_else(|failure| vec![(failure.clone(), failure)]);
            return parts
                .into_iter()
                .map(|(next, current)| (scope.around(next), scope.around(current)))
                .collect();
        }
        vec![(self.primed(expr, env, mode), self.value(expr, env, mode))]
    }

    pub(super) fn unchanged(&mut self, expr: &'s tree::Expr, env: &Env<'s>, mode: Mode) -> Expr {
        let same = |(next, current)| Expr::new(Op::Binary(Binary::Same, next, current), expr.span);
        Expr::new(Op::And(self.components(expr, env, mode).into_iter().map(same).collect()), expr.span)
    }

    /// `<<action>>_subscript`.
    pub(super) fn changing(
        &mut self,
        action: &'s tree::Expr,
        subscript: &'s tree::Expr,
        span: Span,
        env: &Env<'s>,
        mode: Mode,
    ) -> Expr {
        let changed = self.unchanged(subscript, env, mode).negated();
        Expr::new(Op::And(vec![changed, self.value(action, env, mode)]), span)
    }

    fn record(&mut self, fields: &'s [(tree::Name, tree::Expr)], env: &Env<'s>, mode: Mode) -> Op {
        let mut fields: Vec<_> =
            fields.iter().map(|(name, value)| (Value::string(name), self.value(value, env, mode))).collect();
        fields.sort_by(|a, b| a.0.cmp(&b.0));
        let (keys, values): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
        Shape::of(&Value::set(keys)).map_or_else(Op::Fail, |shape| Op::Record(shape.pinned(), values))
    }

    fn update(&mut self, update: &'s tree::Update, env: &Env<'s>, mode: Mode) -> Update {
        let path = self.values(&update.path, env, mode);
        let (env, old) = self.bind_slots(update.old.as_slice(), env);
        Update { path, old: old.first().copied(), value: self.value(&update.value, &env, mode) }
    }

    fn pattern(&mut self, pattern: &tree::Pattern, env: &Env<'s>) -> (Env<'s>, Pattern) {
        let (env, slots) = self.bind_slots(pattern.locals(), env);
        let pattern = match (pattern, slots.as_slice()) {
            (tree::Pattern::One(_), [slot]) => Pattern::One(*slot),
            _ => Pattern::Tuple(slots.into_iter().map(Pattern::One).collect()),
        };
        (env, pattern)
    }

    /// Binders for nested loops, outermost first. `scope` keeps the inner sets from being rebuilt.
    pub(super) fn binders(
        &mut self,
        bounds: impl Iterator<Item = &'s Bound>,
        scope: &Scope,
        env: &Env<'s>,
        mode: Mode,
    ) -> (Env<'s>, Vec<Binder>) {
        let mut inner = env.clone();
        let mut binders = Vec::new();
        for bound in bounds {
            let set = self.value(&bound.set, env, mode);
            let set = if binders.is_empty() { set } else { self.thunk(set, scope) };
            let pattern;
            (inner, pattern) = self.pattern(&bound.pattern, &inner);
            binders.push(Binder { pattern, set });
        }
        (inner, binders)
    }

    /// One binder over the product of the bounds.
    pub(super) fn joint_binder(
        &mut self,
        bounds: &'s [Bound],
        env: &Env<'s>,
        mode: Mode,
    ) -> (Env<'s>, Binder) {
        let mut sets: Vec<_> = bounds.iter().map(|bound| self.value(&bound.set, env, mode)).collect();
        let mut inner = env.clone();
        let mut patterns = Vec::new();
        for bound in bounds {
            let pattern;
            (inner, pattern) = self.pattern(&bound.pattern, &inner);
            patterns.push(pattern);
        }
        if bounds.len() == 1 {
            return (inner, Binder { pattern: patterns.remove(0), set: sets.remove(0) });
        }
        let span = sets[0].span;
        (
            inner,
            Binder {
                pattern: Pattern::Tuple(patterns),
                set: Expr::new(product(Op::Tuple(sets), span), span),
            },
        )
    }

    fn bind(
        &mut self,
        binding: Binding,
        bounds: &'s [Bound],
        body: &'s tree::Expr,
        env: &Env<'s>,
        mode: Mode,
    ) -> Op {
        let (inner, binder) = self.joint_binder(bounds, env, mode);
        Op::Bind(binding, binder, self.value(body, &inner, mode))
    }

    fn quantified(
        &mut self,
        binding: Binding,
        bounds: &'s [Bound],
        body: &'s tree::Expr,
        span: Span,
        env: &Env<'s>,
        mode: Mode,
    ) -> Expr {
        let scope = self.scope(self.bank_bits(mode));
        let (inner, binders) = self.binders(bounds.iter(), &scope, env, mode);
        let body = self.value(body, &inner, mode);
        scope.around(
            binders.into_iter().rfold(body, |body, binder| Expr::new(Op::Bind(binding, binder, body), span)),
        )
    }
}

/// Sets that are written out are joined without first being sorted into a set, which would list them all.
fn big_union(sets: Expr) -> Op {
    let tuple = match &sets.op {
        Op::Set(parts) => Op::Tuple(parts.clone()),
        Op::Image { binders, body, .. } => {
            Op::Image { binders: binders.clone(), body: body.clone(), listed: true }
        }
        _ => return Op::Unary(Value::flatten, sets),
    };
    Op::Unary(|parts| Value::union_of(parts.as_seq()?), Expr::new(tuple, sets.span))
}

fn product(sets: Op, span: Span) -> Op {
    Op::Unary(Value::product, Expr::new(sets, span))
}

fn temporal(span: Span) -> Op {
    Op::Fail(Error::model("a temporal formula has no value in a state or a step").at(span))
}

pub(super) fn no_arm(span: Span) -> Expr {
    Expr::fail(Error::model("no arm of this CASE applies, and it has no OTHER"), span)
}

fn binary(operator: BinaryOp, left: Expr, right: Expr, span: Span) -> Op {
    let negated = |op| Op::Not(Expr::new(op, span));
    match operator {
        BinaryOp::Implies => Op::Or(vec![left.negated(), right]),
        BinaryOp::Equivalent => {
            Op::Binary(Binary::Other(|a, b| Ok(Value::bool(a.as_bool()? == b.as_bool()?))), left, right)
        }
        BinaryOp::Equal => Op::Binary(Binary::Equal, left, right),
        BinaryOp::NotEqual => negated(Op::Binary(Binary::Equal, left, right)),
        BinaryOp::In => Op::Binary(Binary::In, left, right),
        BinaryOp::NotIn => negated(Op::Binary(Binary::In, left, right)),
        BinaryOp::SubsetEq => Op::Binary(Binary::SubsetEq, left, right),
        BinaryOp::Union => Op::Binary(Binary::Other(Value::union), left, right),
        BinaryOp::Intersection => Op::Binary(Binary::Other(Value::intersection), left, right),
        BinaryOp::Difference => Op::Binary(Binary::Other(Value::difference), left, right),
        BinaryOp::LeadsTo | BinaryOp::WhilePlus => temporal(span),
    }
}
