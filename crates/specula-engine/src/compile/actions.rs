//! Lowers formulas whose solutions are enumerated: `Init`, `Next`, and the operands of `ENABLED` and `\cdot`.

use specula_tla::Span;
use specula_tla::tree::{self, BinaryOp, Body, DefId, ExprKind, UnaryOp};

use super::env::{Closure, Env, Meaning, Mode, Use};
use super::ir::{Act, Binary, Expr, Facts, Op, Probe, Role, Routine, Site, Slot};
use super::traits::variable_bit;
use super::values::no_arm;
use super::{Compiler, SiteInfo};
use crate::{Error, Value};

/// How deeply `ENABLED` and `\cdot` may nest; each level needs a bit of [`Facts::banks`].
const MAX_BANK_DEPTH: u32 = 30;

/// Where in an action the lowering stands.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub mode: Mode,
    /// The bank whose variables are being assigned.
    pub target: usize,
    /// Whether actions, disjuncts and probes are marked here.
    sites: bool,
    /// Reached from the top through nothing but disjunctions, `\E` and definitions.
    spine: bool,
    /// The action around this place, and whether the caller named it.
    action: Option<(DefId, bool)>,
    /// Inside a formula that assigns nothing, which is taken apart only to explain it.
    in_guard: bool,
}

impl Place {
    pub(super) const INIT: Self = Self::unmarked(Mode::SUCCESSOR, 1);
    pub(super) const NEXT: Self = Self { sites: true, spine: true, ..Self::unmarked(Mode::STEP, 1) };

    const fn unmarked(mode: Mode, target: usize) -> Self {
        Self { mode, target, sites: false, spine: false, action: None, in_guard: false }
    }

    fn off_spine(self) -> Self {
        Self { spine: false, ..self }
    }
}

impl<'s> Compiler<'s> {
    /// A definition as an action, and the slots from which it reads its arguments.
    pub(crate) fn action_definition(&mut self, def: DefId) -> (Act, Vec<Slot>) {
        let (env, params) = self.bind_parameters(def, &Env::default());
        let Some(body) = self.spec[def].expr() else {
            let span = self.spec[def].span;
            let failure = Expr::fail(Error::model("a built-in operator is not an action"), span);
            return (self.anonymous(Act::Guard(failure), span), params);
        };
        (self.called(def, Closure { expr: body, env }, Place::NEXT), params)
    }

    pub(crate) fn init_definition(&mut self, def: DefId) -> Act {
        match self.spec[def].expr() {
            Some(body) => self.action(body, &Env::default(), Place::INIT),
            None => Act::Guard(self.definition(def, Mode::SUCCESSOR).0),
        }
    }

    /// `Next` as it stands in a specification, where it need not be a definition.
    pub(super) fn next_action(&mut self, expr: &'s tree::Expr, env: &Env<'s>) -> Act {
        let body = self.action(expr, env, Place::NEXT);
        self.anonymous(body, expr.span)
    }

    fn anonymous(&mut self, body: Act, span: Span) -> Act {
        let id = self.site(SiteInfo { is_action: true, def: None, name: "Next".into(), span });
        Act::Site(Site { id, role: Role::Implicit, args: Vec::new() }, Box::new(body))
    }

    pub(super) fn action(&mut self, expr: &'s tree::Expr, env: &Env<'s>, place: Place) -> Act {
        self.lowered_nodes += 1;
        let traits = self.traits(expr, env);
        let assigns = if place.mode.next.is_some() { traits.primes } else { traits.variables != 0 };
        let names_action = place.spine && matches!(expr.kind, ExprKind::Call(..));
        if assigns || names_action || place.in_guard {
            crate::with_stack(|| self.structure(expr, env, place))
        } else if self.probes && place.sites {
            Act::Once(Box::new(self.structure(expr, env, Place { in_guard: true, ..place.off_spine() })))
        } else {
            Act::Guard(self.value(expr, env, place.mode))
        }
    }

    fn structure(&mut self, expr: &'s tree::Expr, env: &Env<'s>, place: Place) -> Act {
        let inner = place.off_spine();
        match &expr.kind {
            ExprKind::And(parts) | ExprKind::Or(parts) if parts.len() == 1 => {
                self.action(&parts[0], env, place)
            }
            ExprKind::And(parts) => {
                let parts = parts.iter().map(|part| self.action(part, env, inner));
                Act::All(
                    parts.map(|act| if place.in_guard { Act::Once(Box::new(act)) } else { act }).collect(),
                )
            }
            ExprKind::Or(parts) => {
                Act::Any(parts.iter().map(|part| self.disjunct(part, env, place)).collect())
            }
            ExprKind::If(condition, then, otherwise) => {
                let otherwise = self.action(otherwise, env, inner);
                self.conditional(condition, then, otherwise, env, inner)
            }
            ExprKind::Binary(BinaryOp::Implies, condition, then) => {
                self.conditional(condition, then, Act::All(Vec::new()), env, inner)
            }
            ExprKind::Case(arms, other) => {
                let other = other
                    .as_ref()
                    .map_or_else(|| Act::Guard(no_arm(expr.span)), |other| self.action(other, env, inner));
                arms.iter().rfold(other, |rest, (guard, arm)| self.conditional(guard, arm, rest, env, inner))
            }
            ExprKind::Exists(bounds, body) => {
                let act = self.exists(bounds, body, env, place);
                self.probed(act, expr, false, env, place)
            }
            ExprKind::Forall(bounds, body) => self.forall(bounds, body, env, inner),
            ExprKind::ActionOrStutter { action, subscript } => {
                let stutter = self.keep(subscript, env, inner);
                Act::Any(vec![
                    self.action(action, env, inner),
                    self.probed(stutter, subscript, true, env, inner),
                ])
            }
            ExprKind::ActionAndChange { action, subscript } => {
                let changed = Act::Guard(self.unchanged(subscript, env, place.mode).negated());
                Act::All(vec![
                    self.action(action, env, inner),
                    self.probed(changed, subscript, true, env, inner),
                ])
            }
            ExprKind::Compose { first, second, rebinds } => self.compose(first, second, rebinds, env, inner),
            ExprKind::Call(def, args) if self.spec[*def].recursive && !place.in_guard => {
                self.recursive_action(*def, args, expr.span, env, inner)
            }
            _ => self.unfolded_or_leaf(expr, env, place),
        }
    }

    fn stable_banks(&self, place: Place) -> u32 {
        self.bank_bits(place.mode) & !self.bank_bit(place.target)
    }

    fn unfolded_or_leaf(&mut self, expr: &'s tree::Expr, env: &Env<'s>, place: Place) -> Act {
        let def = if let ExprKind::Call(def, _) = &expr.kind { Some(*def) } else { None };
        let opaque = self.is_opaque(expr, place.mode);
        let Some((body, scope)) = self.unfold(expr, env, self.stable_banks(place)).filter(|_| !opaque) else {
            let leaf = self.leaf(expr, env, place);
            return self.probed(leaf, expr, true, env, place);
        };
        let act = self.deeper(expr.span, |this| match def.filter(|&def| this.spec[def].expr().is_some()) {
            Some(def) => this.called(def, body, place),
            None => this.action(body.expr, &body.env, place),
        });
        scope.around_act(act.unwrap_or_else(Act::Guard))
    }

    /// The body of a called definition, marked if it can label a step.
    fn called(&mut self, def: DefId, body: Closure<'s>, place: Place) -> Act {
        let inside_named = place.action.is_some_and(|(_, named)| named);
        let named =
            place.sites && !inside_named && !place.in_guard && self.source.named_actions.contains(&def);
        if !named && !place.spine {
            return self.action(body.expr, &body.env, place);
        }
        let definition = &self.spec[def];
        let args = (definition.params.iter().filter(|&&param| self.spec[param].arity == 0))
            .map(|&param| self.local(param, definition.span, &body.env, place.mode))
            .collect();
        let name = definition.full_name().into();
        let id = self.site(SiteInfo { is_action: true, def: Some(def), name, span: definition.span });
        let act =
            self.action(body.expr, &body.env, Place { spine: !named, action: Some((def, named)), ..place });
        Act::Site(Site { id, role: if named { Role::Named } else { Role::Implicit }, args }, Box::new(act))
    }

    fn site(&mut self, info: SiteInfo) -> u32 {
        let known = self.sites.iter().position(|site| *site == info);
        known.unwrap_or_else(|| {
            self.sites.push(info);
            self.sites.len() - 1
        }) as u32
    }

    fn disjunct(&mut self, expr: &'s tree::Expr, env: &Env<'s>, place: Place) -> Act {
        let act = self.action(expr, env, place);
        // A disjunct that consists of actions is covered when they are.
        if !place.sites || place.in_guard || !act.labels(&mut Vec::new()) {
            return act;
        }
        let def = place.action.map(|(def, _)| def);
        let name = def.map_or_else(|| "Next".into(), |def| self.spec[def].full_name().into());
        let id = self.site(SiteInfo { is_action: false, def, name, span: expr.span });
        Act::Site(Site { id, role: Role::Disjunct, args: Vec::new() }, Box::new(act))
    }

    fn conditional(
        &mut self,
        condition: &'s tree::Expr,
        then: &'s tree::Expr,
        otherwise: Act,
        env: &Env<'s>,
        place: Place,
    ) -> Act {
        let test = self.value(condition, env, place.mode);
        let passed = self.probed(Act::All(Vec::new()), condition, true, env, place);
        Act::If(test, Box::new(Act::All(vec![passed, self.action(then, env, place)])), Box::new(otherwise))
    }

    /// TLC varies the first bound fastest, and with a `VIEW` the order can change the count.
    fn exists(
        &mut self,
        bounds: &'s [tree::Bound],
        body: &'s tree::Expr,
        env: &Env<'s>,
        place: Place,
    ) -> Act {
        let scope = self.scope(self.stable_banks(place));
        let (inner, binders) = self.binders(bounds.iter().rev(), &scope, env, place.mode);
        let body = self.action(body, &inner, place);
        scope.around_act(binders.into_iter().rfold(body, |body, binder| Act::Exists(binder, Box::new(body))))
    }

    fn forall(
        &mut self,
        bounds: &'s [tree::Bound],
        body: &'s tree::Expr,
        env: &Env<'s>,
        place: Place,
    ) -> Act {
        let first = self.slots;
        let (inner, binder) = self.joint_binder(bounds, env, place.mode);
        let body = self.action(body, &inner, place);
        let body = if place.in_guard { Act::Once(Box::new(body)) } else { body };
        Act::Forall(binder, Box::new(body), first..self.slots)
    }

    fn recursive_action(
        &mut self,
        def: DefId,
        args: &'s [tree::Expr],
        span: Span,
        env: &Env<'s>,
        place: Place,
    ) -> Act {
        let args = self.values(args, env, place.mode);
        let usage = Use::Action { target: place.target, sites: place.sites };
        let index = self.procedure(def, env, place.mode, usage, |this, body, home| {
            let (env, params) = this.bind_parameters(def, home);
            (params, Routine::Action(this.called(def, Closure { expr: body, env }, place)))
        });
        Act::Call(index, args, span)
    }

    fn leaf(&mut self, expr: &'s tree::Expr, env: &Env<'s>, place: Place) -> Act {
        if let ExprKind::Unary(UnaryOp::Unchanged, subscript) = &expr.kind {
            return self.keep(subscript, env, place);
        }
        let test = self.value(expr, env, place.mode);
        if let Op::Binary(operator, left, right) = &test.op
            && let Some(slot) = assignable(left, place)
        {
            match operator {
                Binary::Equal => return Act::Assign(slot, right.clone()),
                Binary::In => return Act::AssignIn(slot, right.clone()),
                Binary::SubsetEq => {
                    return Act::AssignIn(
                        slot,
                        Expr::new(Op::Unary(Value::subsets, right.clone()), right.span),
                    );
                }
                _ => {}
            }
        }
        Act::Guard(test)
    }

    fn keep(&mut self, subscript: &'s tree::Expr, env: &Env<'s>, place: Place) -> Act {
        let part = |(next, current): (Expr, Expr)| match assignable(&next, place) {
            Some(slot) if matches!(current.op, Op::Var(_)) => Act::Keep(slot, current),
            Some(slot) => Act::Assign(slot, current),
            None => Act::Guard(Expr::new(Op::Binary(Binary::Equal, next, current), subscript.span)),
        };
        Act::All(self.components(subscript, env, place.mode).into_iter().map(part).collect())
    }

    /// The depth for a bank that must not be confused with those of `mode`, nor with the real next state.
    fn inner_depth(&self, mode: Mode, span: Span) -> Result<u32, Expr> {
        let depth = (self.bank_bits(mode) | Facts::NEXT).ilog2() + 1;
        let refusal = || Error::limit(format!("ENABLED and \\cdot may nest at most {MAX_BANK_DEPTH} deep"));
        if depth > MAX_BANK_DEPTH { Err(Expr::fail(refusal(), span)) } else { Ok(depth) }
    }

    /// `ENABLED action`, or `ENABLED <<action>>_subscript`.
    pub(super) fn enabled(
        &mut self,
        action: &'s tree::Expr,
        subscript: Option<&'s tree::Expr>,
        rebinds: &[DefId],
        span: Span,
        env: &Env<'s>,
        mode: Mode,
    ) -> Expr {
        let depth = match self.inner_depth(mode, span) {
            Ok(depth) => depth,
            Err(failure) => return failure,
        };
        let known =
            self.banks.iter().position(|bank| bank.shared && bank.depth == depth && bank.rebinds == rebinds);
        let bank =
            known.unwrap_or_else(|| self.owned_by(None, |this| this.new_bank(depth, rebinds.to_vec())));
        self.banks[bank].shared = true;
        let place = Place::unmarked(Mode { next: Some(bank), ..mode }, bank);
        let mut parts = vec![self.action(action, env, place)];
        parts.extend(
            subscript.map(|subscript| Act::Guard(self.unchanged(subscript, env, place.mode).negated())),
        );
        let first = self.banks[bank].first;
        let slots = (first..first + (self.spec.variables.len() + rebinds.len()) as Slot).collect();
        self.satisfiable(slots, Act::All(parts), depth, span)
    }

    /// The value of `first \cdot second` in a given step.
    pub(super) fn composition_holds(&mut self, expr: &'s tree::Expr, env: &Env<'s>, mode: Mode) -> Expr {
        let (Some(target), Ok(depth)) = (mode.next, self.inner_depth(mode, expr.span)) else {
            return Expr::fail(Error::model("\\cdot is used where there is no next state"), expr.span);
        };
        let act = self.structure(expr, env, Place::unmarked(mode, target));
        let holds = self.satisfiable(Vec::new(), act, depth, expr.span);
        Expr::with_facts(
            Op::And(vec![holds]),
            expr.span,
            Facts { banks: self.bank_bits(mode), ..Facts::CONSTANT },
        )
    }

    fn satisfiable(&self, slots: Vec<Slot>, act: Act, depth: u32, span: Span) -> Expr {
        let mut facts = act.facts(&self.procedures);
        facts.banks &= ((1 << depth) - 1) | Facts::RUN;
        Expr::with_facts(Op::Satisfiable(slots, Box::new(act)), span, facts)
    }

    fn compose(
        &mut self,
        first: &'s tree::Expr,
        second: &'s tree::Expr,
        rebinds: &[DefId],
        env: &Env<'s>,
        place: Place,
    ) -> Act {
        let middle = match self.inner_depth(place.mode, first.span) {
            Ok(depth) => self.new_bank(depth, rebinds.to_vec()),
            Err(failure) => return Act::Guard(failure),
        };
        let into_middle = Place { mode: Mode { next: Some(middle), ..place.mode }, target: middle, ..place };
        let from_middle = Place { mode: Mode { current: middle, ..place.mode }, ..place };
        Act::All(vec![self.action(first, env, into_middle), self.action(second, env, from_middle)])
    }

    fn probed(&mut self, act: Act, expr: &'s tree::Expr, is_leaf: bool, env: &Env<'s>, place: Place) -> Act {
        if !self.probes || !place.sites {
            return act;
        }
        let sides = self
            .comparison(expr)
            .map(|(a, b)| (self.value(a, env, place.mode), self.value(b, env, place.mode)));
        let mentioned = match &expr.kind {
            ExprKind::Exists(bounds, _) => {
                bounds.iter().fold(0, |all, bound| all | self.traits(&bound.set, env).variables)
            }
            _ => self.traits(expr, env).variables,
        };
        let reads =
            (0..self.spec.variables.len()).filter(|&index| mentioned & variable_bit(index) != 0).collect();
        let mut bound = Vec::new();
        for (meaning, _) in env.meanings() {
            if let Meaning::Value(local, _) | Meaning::Argument(local, ..) = meaning
                && self.spec[*local].arity == 0
            {
                bound.insert(
                    0,
                    (self.spec[*local].name.clone(), self.local(*local, expr.span, env, place.mode)),
                );
            }
        }
        Act::Probe(Box::new(Probe { span: expr.span, is_leaf, sides, reads, bound }), Box::new(act))
    }

    fn comparison(&self, expr: &'s tree::Expr) -> Option<(&'s tree::Expr, &'s tree::Expr)> {
        use BinaryOp::{Equal, Equivalent, In, NotEqual, NotIn, SubsetEq};
        match &expr.kind {
            ExprKind::Unary(UnaryOp::Not, inner) => self.comparison(inner),
            ExprKind::Binary(Equal | NotEqual | In | NotIn | SubsetEq | Equivalent, a, b) => Some((a, b)),
            ExprKind::Call(def, args) => match (&self.spec[*def].body, args.as_slice()) {
                (Body::Native { operator, .. }, [a, b])
                    if matches!(operator.name, "<" | ">" | "<=" | ">=") =>
                {
                    Some((a, b))
                }
                _ => None,
            },
            _ => None,
        }
    }
}

fn assignable(expr: &Expr, place: Place) -> Option<Slot> {
    match &expr.op {
        Op::Var(variable) if variable.bank == place.target => Some(variable.slot),
        _ => None,
    }
}
