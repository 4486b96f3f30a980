//! Lowers uses of definitions.
//!
//! TLA+ passes arguments by name, so a call is inlined and each argument becomes a thunk. Where that
//! makes no difference, and for recursion, the definition becomes a procedure that takes values.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::PoisonError;

use specula_tla::Span;
use specula_tla::tree::{self, Body, DefId, DefKind, ExprKind};

use super::Compiler;
use super::builtins::{self, Builtin};
use super::env::{Closure, Env, Key, Meaning, Mode, Scope, Use};
use super::ir::{
    Argument, Binary, Binder, Binding, Expr, Facts, Lifetime, Op, Pattern, Procedure, Routine, Slot, Special,
    Thunk,
};
use crate::native::Effect;
use crate::{Error, Value};

/// How deeply calls may be inlined in one another.
const MAX_INLINING: usize = 2000;
/// Past this many nodes, calls are no longer inlined for speed or laziness alone.
const INLINING_BUDGET: usize = 300_000;
/// Past this many nodes, the compiler gives up.
const MAX_NODES: usize = 5_000_000;
/// A definition whose text is longer is shared between calls where it can be.
const SMALL_DEFINITION: usize = 200;

impl<'s> Compiler<'s> {
    /// Lowers one level further in, unless the definitions expand without end.
    pub(super) fn deeper<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> T) -> Result<T, Expr> {
        if self.depth >= MAX_INLINING || self.lowered_nodes > MAX_NODES {
            self.lowered_nodes = MAX_NODES + 1;
            let message = format!(
                "definitions expand too far here: the limits are {MAX_INLINING} calls deep and {MAX_NODES} nodes"
            );
            return Err(Expr::fail(Error::limit(message), span));
        }
        self.depth += 1;
        let result = crate::with_stack(|| lower(self));
        self.depth -= 1;
        Ok(result)
    }

    /// The environment and scope in which a definition's body stands.
    pub(super) fn home(&self, def: DefId, env: &Env<'s>) -> (Env<'s>, Rc<Scope>) {
        let found = self.spec[def].nested.then(|| env.definition(def)).flatten();
        found.unwrap_or_else(|| (Env::default(), self.root.clone()))
    }

    /// What a `LET`, a parameter or a call stands for, and the scope to close around its lowering.
    pub(super) fn unfold(
        &self,
        expr: &'s tree::Expr,
        env: &Env<'s>,
        stable: u32,
    ) -> Option<(Closure<'s>, Rc<Scope>)> {
        let argument = |local| match env.local(local) {
            Some(Meaning::Argument(_, closure, ..)) => Some(closure.clone()),
            _ => None,
        };
        match &expr.kind {
            ExprKind::Let(defs, body) => {
                let scope = self.scope(stable);
                Some((
                    Closure { expr: body, env: env.with(Meaning::Definitions(defs, scope.clone())) },
                    scope,
                ))
            }
            ExprKind::Local(local) => Some((argument(*local)?, self.scope(stable))),
            ExprKind::CallLocal(local, args) => {
                let lambda = argument(*local)?;
                let ExprKind::Lambda(params, body) = &lambda.expr.kind else { return None };
                Some(self.pass(params, args, env, Closure { expr: body, env: lambda.env }, stable))
            }
            ExprKind::Call(def, args) => self.unfold_call(*def, args, env, stable),
            _ => None,
        }
    }

    fn unfold_call(
        &self,
        def: DefId,
        args: &'s [tree::Expr],
        env: &Env<'s>,
        stable: u32,
    ) -> Option<(Closure<'s>, Rc<Scope>)> {
        match &self.spec[def].body {
            Body::Expr(body) => {
                let body = Closure { expr: body, env: self.home(def, env).0 };
                Some(self.pass(&self.spec[def].params, args, env, body, stable))
            }
            Body::Native { module, operator } => match builtins::find(module, operator.name)? {
                Builtin::Identity => {
                    Some((Closure { expr: args.first()?, env: env.clone() }, self.scope(stable)))
                }
                _ => None,
            },
            Body::Unset => None,
        }
    }

    fn pass(
        &self,
        params: &[tree::LocalId],
        args: &'s [tree::Expr],
        caller: &Env<'s>,
        mut body: Closure<'s>,
        stable: u32,
    ) -> (Closure<'s>, Rc<Scope>) {
        let scope = self.scope(stable);
        for (&param, arg) in params.iter().zip(args) {
            let closure = Closure { expr: arg, env: caller.clone() };
            body.env =
                body.env.with(Meaning::Argument(param, closure, self.traits(arg, caller), scope.clone()));
        }
        (body, scope)
    }

    pub(super) fn inline(&mut self, expr: &'s tree::Expr, env: &Env<'s>, mode: Mode) -> Expr {
        let unfolded = self.unfold(expr, env, self.bank_bits(mode));
        self.lower_unfolded(unfolded, expr.span, mode)
    }

    fn lower_unfolded(&mut self, unfolded: Option<(Closure<'s>, Rc<Scope>)>, span: Span, mode: Mode) -> Expr {
        let Some((body, scope)) = unfolded else {
            return Expr::fail(Error::unsupported("this operator has no definition here"), span);
        };
        let body = self.deeper(span, |this| this.value(body.expr, &body.env, mode));
        scope.around(body.unwrap_or_else(|failure| failure))
    }

    /// An argument or a `LET` definition without parameters: lowered once, and evaluated at most once.
    pub(super) fn remembered(&mut self, key: Key, closure: &Closure<'s>, scope: &Scope, mode: Mode) -> Expr {
        if let Some(known) = scope.lowered.borrow().get(&(key, mode)) {
            return known.clone();
        }
        let lowered = self.owned_by(scope.owner, |this| {
            let expr = this.deeper(closure.expr.span, |this| this.value(closure.expr, &closure.env, mode));
            this.thunk(expr.unwrap_or_else(|failure| failure), scope)
        });
        scope.lowered.borrow_mut().insert((key, mode), lowered.clone());
        lowered
    }

    pub(super) fn thunk(&mut self, expr: Expr, scope: &Scope) -> Expr {
        if expr.is_lookup() {
            return expr;
        }
        let volatile = expr.facts.banks & !scope.stable & !Facts::RUN != 0;
        let (thunk, slot) =
            self.thunk_for(expr, if volatile { Lifetime::Assignment } else { Lifetime::Scope });
        if !thunk.facts.is_constant() {
            scope.forget.borrow_mut().push(slot);
        }
        thunk
    }

    fn thunk_for(&mut self, expr: Expr, lifetime: Lifetime) -> (Expr, Slot) {
        let (slot, span) = (self.slot(), expr.span);
        if lifetime != Lifetime::Scope {
            self.slot();
        }
        (Expr::new(Op::Thunk(Rc::new(Thunk { slot, lifetime, expr, code: OnceCell::new() })), span), slot)
    }

    pub(super) fn call(
        &mut self,
        id: DefId,
        args: &'s [tree::Expr],
        span: Span,
        env: &Env<'s>,
        mode: Mode,
    ) -> Expr {
        let def = &self.spec[id];
        if let Some(at) = self.banks[mode.current].rebinds.iter().position(|&rebound| rebound == id) {
            return self.variable(mode.current, self.spec.variables.len() + at, &def.name, span);
        }
        let body = match &def.body {
            Body::Expr(body) => body,
            Body::Native { module, operator } => {
                return self.builtin(module, operator.name, args, span, env, mode);
            }
            Body::Unset => {
                return Expr::fail(Error::model(format!("the constant `{}` has no value", def.name)), span);
            }
        };
        let seen = mode.as_seen_by(self.definition_traits(id, env));
        if args.is_empty() && !def.nested {
            return self.global(id, span, seen);
        }
        if args.is_empty() && (def.kind == DefKind::Function || !def.recursive) {
            let (home, scope) = self.home(id, env);
            return self.remembered(Key::Def(id), &Closure { expr: body, env: home }, &scope, seen);
        }
        if !self.passes_values(id, args, env) {
            let unfolded = self.unfold_call(id, args, env, self.bank_bits(mode));
            return self.lower_unfolded(unfolded, span, mode);
        }
        let args = self.values(args, env, mode);
        let index = self.value_procedure(id, env, seen);
        Expr::call(&self.procedures, index, args, span)
    }

    fn passes_values(&self, id: DefId, args: &[tree::Expr], env: &Env<'s>) -> bool {
        let def = &self.spec[id];
        if def.params.iter().any(|&param| self.spec[param].arity > 0) {
            return false;
        }
        let large = def.expr().is_some_and(|body| body.span.range().len() > SMALL_DEFINITION);
        let over_budget = self.lowered_nodes > INLINING_BUDGET && !self.may_prime_arguments(id, env);
        def.recursive || over_budget || (large && args.iter().all(|arg| is_known_value(arg, env)))
    }

    fn may_prime_arguments(&self, id: DefId, env: &Env<'s>) -> bool {
        let traits = self.definition_traits(id, env);
        traits.primes || traits.enabled
    }

    /// A top-level definition without parameters: computed once, or once for each state.
    fn global(&mut self, id: DefId, span: Span, mode: Mode) -> Expr {
        let key = (Key::Def(id), mode);
        if let Some(known) = self.root.lowered.borrow().get(&key) {
            return known.clone();
        }
        let cell = self
            .source
            .constants
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(id)
            .or_default()
            .clone();
        if let Some(value) = cell.get().filter(|_| self.source.traits(id).variables == 0) {
            return Expr::constant(value.clone(), span);
        }
        let index = self.value_procedure(id, &Env::default(), mode);
        let facts = self.procedures[index].facts;
        let call = Expr::call(&self.procedures, index, Vec::new(), span);
        let lowered = match &self.procedures[index].body {
            Some(Routine::Value(body)) if body.is_lookup() => body.clone(),
            None => return call,
            _ if facts.banks == 0 => Expr::new(Op::Shared(cell, u64::from(id.0), call), span),
            _ if facts.impure => call,
            _ => {
                let lifetime =
                    if facts.banks == Facts::CURRENT { Lifetime::State } else { Lifetime::Assignment };
                self.owned_by(None, |this| this.thunk_for(call, lifetime).0)
            }
        };
        self.root.lowered.borrow_mut().insert(key, lowered.clone());
        lowered
    }

    fn value_procedure(&mut self, id: DefId, env: &Env<'s>, mode: Mode) -> usize {
        self.procedure(id, env, mode, Use::Value, |this, body, home| {
            let (env, params) = this.bind_parameters(id, home);
            (params, Routine::Value(this.value(body, &env, mode)))
        })
    }

    /// The procedure for this use of a definition. `lower` makes its parameters and body the first time.
    pub(super) fn procedure(
        &mut self,
        id: DefId,
        env: &Env<'s>,
        mode: Mode,
        usage: Use,
        lower: impl FnOnce(&mut Self, &'s tree::Expr, &Env<'s>) -> (Vec<Slot>, Routine),
    ) -> usize {
        let (home, scope) = self.home(id, env);
        if let Some(&index) = scope.procedures.borrow().get(&(id, mode, usage)) {
            return index;
        }
        let (def, index) = (&self.spec[id], self.procedures.len());
        scope.procedures.borrow_mut().insert((id, mode, usage), index);
        let active = self.owned_by(None, Self::slot);
        let facts = self.assumed_facts(id, &home, mode);
        let name = def.full_name();
        self.procedures.push(Procedure {
            name,
            params: Vec::new(),
            active,
            own: Vec::new(),
            memo: None,
            facts,
            is_recursive: def.recursive,
            body: None,
        });
        let undefined = || Expr::fail(Error::unsupported("this operator has no definition here"), def.span);
        let lowered = def.expr().ok_or_else(undefined).and_then(|body| {
            self.owned_by(Some(index), |this| this.deeper(def.span, |this| lower(this, body, &home)))
        });
        let (params, body) = lowered.unwrap_or_else(|failure| (Vec::new(), Routine::Value(failure)));
        let facts = match &body {
            Routine::Value(expr) => expr.facts,
            Routine::Action(act) => act.facts(&self.procedures),
        };
        let facts = facts.binding(params.first().copied().unwrap_or(Slot::MAX));
        let remembers = usage == Use::Point && def.recursive && !facts.impure;
        let lifetime = if facts.banks & !scope.stable == 0 { Lifetime::Scope } else { Lifetime::Assignment };
        let memo = remembers.then(|| (self.owned_by(scope.owner, Self::slot), lifetime));
        if def.nested {
            scope.forget.borrow_mut().extend(memo.map(|(slot, _)| slot));
        }
        let procedure = &mut self.procedures[index];
        (procedure.params, procedure.body, procedure.facts, procedure.memo) =
            (params, Some(body), facts, memo);
        index
    }

    /// The most that a recursive call can depend on, for use before its body is known.
    fn assumed_facts(&self, id: DefId, home: &Env<'s>, mode: Mode) -> Facts {
        let traits = self.source.traits(id).and(home.traits());
        let banks = if traits.variables == 0 { 0 } else { self.bank_bits(mode) };
        Facts {
            free: home.lowest_slot(),
            banks: banks | if traits.reads_run { Facts::RUN } else { 0 },
            impure: traits.impure,
        }
    }

    /// `function[argument]`. A recursive or local function definition is computed only where it is applied.
    pub(super) fn apply(
        &mut self,
        function: &'s tree::Expr,
        argument: &'s tree::Expr,
        span: Span,
        env: &Env<'s>,
        mode: Mode,
    ) -> Expr {
        if let ExprKind::Call(id, args) = &function.kind
            && let def = &self.spec[*id]
            && args.is_empty()
            && def.kind == DefKind::Function
            && (def.recursive || def.nested)
            && let Some(ExprKind::Function(bounds, body)) = def.expr().map(|expr| &expr.kind)
        {
            let seen = mode.as_seen_by(self.definition_traits(*id, env));
            let argument = self.value(argument, env, mode);
            let index = self.procedure(*id, env, seen, Use::Point, |this, _, home| {
                let param = this.slot();
                (vec![param], Routine::Value(this.point(param, bounds, body, home, seen)))
            });
            return Expr::call(&self.procedures, index, vec![argument], span);
        }
        Expr::new(
            Op::Binary(Binary::Apply, self.value(function, env, mode), self.value(argument, env, mode)),
            span,
        )
    }

    fn point(
        &mut self,
        param: Slot,
        bounds: &'s [tree::Bound],
        body: &'s tree::Expr,
        env: &Env<'s>,
        mode: Mode,
    ) -> Expr {
        let (inner, mut binder) = self.joint_binder(bounds, env, mode);
        let (span, argument) = (binder.set.span, Expr::new(Op::Local(param), binder.set.span));
        binder.set = Expr::new(Op::Binary(Binary::Other(in_domain), argument, binder.set), span);
        Expr::new(Op::Bind(Binding::At, binder, self.value(body, &inner, mode)), body.span)
    }

    fn builtin(
        &mut self,
        module: &str,
        name: &str,
        args: &'s [tree::Expr],
        span: Span,
        env: &Env<'s>,
        mode: Mode,
    ) -> Expr {
        let op = match (builtins::find(module, name), args) {
            (Some(Builtin::Constant(make)), _) => Op::Const(make()),
            (Some(Builtin::Identity), [first, ..]) => return self.value(first, env, mode),
            (Some(Builtin::Unary(operator)), [a]) => Op::Unary(operator, self.value(a, env, mode)),
            (Some(Builtin::Binary(operator)), [a, b]) => {
                Op::Binary(operator, self.value(a, env, mode), self.value(b, env, mode))
            }
            (Some(Builtin::Special(Special::GetAndSet)), [key, operator, value, default]) => {
                return self.get_and_set([key, operator, value, default], span, env, mode);
            }
            (Some(Builtin::Special(special)), _) => {
                let args = self.values(args, env, mode);
                return self.special(special, args, span, mode);
            }
            (Some(Builtin::Native(native)), _) => {
                let arguments = args.iter().map(|arg| self.native_argument(arg, env, mode)).collect();
                let facts = Facts { impure: native.effect == Effect::Impure, ..Facts::CONSTANT };
                return Expr::with_facts(Op::Native(native, arguments), span, facts);
            }
            _ => {
                Op::Fail(Error::unsupported(format!("`{name}` of module {module} is not supported")).at(span))
            }
        };
        Expr::new(op, span)
    }

    fn native_argument(&mut self, arg: &'s tree::Expr, env: &Env<'s>, mode: Mode) -> Argument {
        let (locals, body) = match &arg.kind {
            ExprKind::Lambda(locals, body) => (locals.as_slice(), &**body),
            _ => (&[][..], arg),
        };
        let (env, params) = self.bind_slots(locals, env);
        Argument { params, body: self.value(body, &env, mode) }
    }

    /// Sets the register to `operator(old, value)`, and gives `old`.
    fn get_and_set(
        &mut self,
        [key, operator, value, default]: [&'s tree::Expr; 4],
        span: Span,
        env: &Env<'s>,
        mode: Mode,
    ) -> Expr {
        let [key, value, default] = [key, value, default].map(|arg| self.value(arg, env, mode));
        let old = self.special(Special::GetOrDefault, vec![key.clone(), default], span, mode);
        let Argument { params, body } = self.native_argument(operator, env, mode);
        let stored = self.special(Special::Set, vec![key, body], span, mode);
        let result = Expr::new(Op::Local(params.first().copied().unwrap_or_default()), span);
        let pattern = Pattern::Tuple(params.into_iter().map(Pattern::One).collect());
        let binder = Binder { pattern, set: Expr::new(Op::Tuple(vec![old, value]), span) };
        Expr::new(
            Op::Bind(Binding::At, binder, Expr::new(Op::If(stored, result.clone(), result), span)),
            span,
        )
    }

    fn special(&mut self, special: Special, args: Vec<Expr>, span: Span, mode: Mode) -> Expr {
        let next = mode.current != 0;
        let special = match special {
            Special::Assert | Special::AssertError => return Expr::new(Op::Special(special, args), span),
            Special::Get { .. } => Special::Get { next },
            Special::Trace { .. } => Special::Trace { next },
            other => other,
        };
        let key =
            args.first().and_then(|key| if let Op::Const(key) = &key.op { key.as_str().ok() } else { None });
        let independent =
            matches!(special, Special::Get { .. }) && key.is_some_and(crate::run::is_order_independent);
        self.observes_order |= !independent && special != Special::CounterExample;
        Expr::with_facts(
            Op::Special(special, args),
            span,
            Facts { banks: Facts::RUN, impure: true, ..Facts::CONSTANT },
        )
    }
}

/// Whether an argument is a literal or a bound variable, which passing by value cannot change.
fn is_known_value(arg: &tree::Expr, env: &Env<'_>) -> bool {
    match &arg.kind {
        ExprKind::Bool(_) | ExprKind::Int(_) | ExprKind::String(_) | ExprKind::ModelValue(_) => true,
        ExprKind::Local(local) => match env.local(*local) {
            Some(Meaning::Argument(_, closure, ..)) => is_known_value(closure.expr, &closure.env),
            meaning => meaning.is_some(),
        },
        _ => false,
    }
}

fn in_domain(argument: &Value, domain: &Value) -> crate::Result<Value> {
    if domain.contains(argument)? {
        return Ok(argument.clone());
    }
    Err(Error::model(format!("{} is not in the function's domain {}", argument.brief(), domain.brief())))
}
