//! Computes the level of every expression, and refuses those that have none, such as `x''`.

use crate::resolve::Symbol;
use crate::tree::{BinaryOp, Body, DefId, Expr, ExprKind, Level, LocalId, UnaryOp};
use crate::{Diagnostic, Span, Spec};

/// An expression's level is the highest of `level` and those of the arguments given for `params`.
#[derive(Clone, Debug, Default, PartialEq)]
struct Shape {
    level: Level,
    /// Sorted.
    params: Vec<LocalId>,
}

impl Shape {
    fn at(level: Level) -> Shape {
        Shape { level, params: Vec::new() }
    }

    fn add(&mut self, other: &Shape) {
        self.level = self.level.max(other.level);
        for param in &other.params {
            if let Err(position) = self.params.binary_search(param) {
                self.params.insert(position, *param);
            }
        }
    }
}

struct Checker<'a> {
    spec: &'a mut Spec,
    shapes: Vec<Shape>,
    /// The highest level that each parameter's uses allow.
    limits: Vec<Level>,
    is_param: Vec<bool>,
    /// The definitions that this pass has called.
    read: Vec<bool>,
    /// A definition changed after this pass had called it.
    unsettled: bool,
    errors: Vec<Diagnostic>,
}

/// Sets every level in the specification, and returns the errors.
pub(crate) fn check(spec: &mut Spec) -> Vec<Diagnostic> {
    let mut is_param = vec![false; spec.locals.len()];
    spec.defs.iter().flat_map(|def| &def.params).for_each(|param| is_param[param.index()] = true);
    let mut checker = Checker {
        shapes: vec![Shape::default(); spec.defs.len()],
        limits: vec![Level::Temporal; spec.locals.len()],
        is_param,
        read: vec![false; spec.defs.len()],
        unsettled: true,
        errors: Vec::new(),
        spec,
    };
    // Shapes only grow and limits only fall, so this ends. Without recursion or overrides it runs once.
    while std::mem::take(&mut checker.unsettled) {
        checker.errors.clear();
        checker.read.fill(false);
        for def in (0..checker.shapes.len() as u32).map(DefId) {
            if !checker.spec[def].nested {
                checker.def(def);
            }
        }
    }
    checker.assumptions();
    // A faulty substitution makes errors within its module, which would only mislead.
    let within_modules = std::mem::take(&mut checker.errors);
    checker.substitutions();
    if checker.errors.is_empty() { within_modules } else { checker.errors }
}

/// How a message names something of this level.
pub(crate) fn describe(level: Level) -> &'static str {
    match level {
        Level::Constant => "a constant",
        Level::State => "an expression with variables",
        Level::Action => "an action",
        Level::Temporal => "a temporal formula",
    }
}

impl Checker<'_> {
    fn error(&mut self, error: Diagnostic) {
        if !self.errors.iter().any(|earlier| earlier.span == error.span) {
            self.errors.push(error);
        }
    }

    fn limits_of(&self, def: DefId) -> Vec<Level> {
        self.spec[def].params.iter().map(|param| self.limits[param.index()]).collect()
    }

    fn def(&mut self, def: DefId) {
        let limits = self.limits_of(def);
        let mut body = std::mem::replace(&mut self.spec.defs[def.index()].body, Body::Unset);
        let shape = match &mut body {
            Body::Expr(expr) => self.expr(expr),
            other => {
                let mut params = self.spec[def].params.clone();
                params.sort_unstable();
                let level =
                    if let Body::Native { operator, .. } = other { operator.level } else { Level::Constant };
                Shape { level, params }
            }
        };
        let changed = shape != self.shapes[def.index()] || limits != self.limits_of(def);
        self.unsettled |= changed && self.read[def.index()];
        let defined = &mut self.spec.defs[def.index()];
        (defined.body, defined.level) = (body, shape.level);
        self.shapes[def.index()] = shape;
        self.refuse_primed_recursion(def);
    }

    /// TLA+ lets no recursive operator prime an argument, so the engine may pass them by value.
    fn refuse_primed_recursion(&mut self, def: DefId) {
        let def = &self.spec[def];
        let is_primed = |param: &&LocalId| self.limits[param.index()] <= Level::State;
        let Some(param) = def.params.iter().rfind(is_primed).filter(|_| def.recursive) else { return };
        let param = &self.spec[*param];
        let message =
            format!("the recursive `{}` has its parameter `{}` under a prime", def.name, param.name);
        let is_own = def.expr().is_some_and(|body| def.span.to(body.span).contains(param.span));
        self.error(match is_own {
            true => Diagnostic::error(message, param.span)
                .with_help(format!("prime only the variable, as in `x'[{0}]` for `x[{0}]'`", param.name)),
            false => Diagnostic::unsupported(message, def.span)
                .with_label(param.span, "it is a parameter of this instance"),
        });
    }

    fn assumptions(&mut self) {
        let mut assumptions = std::mem::take(&mut self.spec.assumptions);
        for assumption in &mut assumptions {
            // A recursive `LET` in it settles as any other does.
            let mut shape = self.expr(&mut assumption.expr);
            while std::mem::take(&mut self.unsettled) {
                shape = self.expr(&mut assumption.expr);
            }
            self.require(&shape, Level::Constant, assumption.expr.span, "an assumption must be constant");
        }
        self.spec.assumptions = assumptions;
    }

    fn substitutions(&mut self) {
        for substitution in std::mem::take(&mut self.spec.names.level_limits) {
            let level = match substitution.symbol {
                Symbol::Def { def, .. } => self.spec[def].level,
                _ => Level::State,
            };
            if level > substitution.limit {
                let kind = if substitution.limit == Level::Constant { "constant" } else { "variable" };
                let message = format!(
                    "the {kind} `{}` cannot be replaced by {}",
                    substitution.parameter,
                    describe(level)
                );
                self.error(Diagnostic::error(message, substitution.span));
            }
        }
    }

    fn require(&mut self, shape: &Shape, limit: Level, span: Span, rule: &str) {
        if shape.level > limit {
            self.error(Diagnostic::error(format!("{rule}, but this is {}", describe(shape.level)), span));
        }
        for param in &shape.params {
            self.limits[param.index()] = self.limits[param.index()].min(limit);
        }
    }

    fn limited(&mut self, expr: &mut Expr, limit: Level, rule: &str) -> Shape {
        let shape = self.expr(expr);
        self.require(&shape, limit, expr.span, rule);
        shape
    }

    fn expr(&mut self, expr: &mut Expr) -> Shape {
        let shape = crate::with_stack(|| self.shape(expr));
        expr.level = shape.level;
        shape
    }

    fn shape(&mut self, expr: &mut Expr) -> Shape {
        const SUBSCRIPT: &str = "a subscript can have no primes";
        const STEP: &str = "expected an action";
        match &mut expr.kind {
            ExprKind::Var(_) => Shape::at(Level::State),
            ExprKind::Local(local) if self.is_param[local.index()] => {
                Shape { level: Level::Constant, params: vec![*local] }
            }
            ExprKind::CallLocal(local, _) => {
                let mut shape = Shape { level: Level::Constant, params: vec![*local] };
                shape.add(&self.operands(expr, Level::Temporal));
                shape
            }
            ExprKind::Call(def, arguments) => self.call(*def, arguments),
            ExprKind::Let(defs, body) => {
                defs.iter().for_each(|def| self.def(*def));
                self.expr(body)
            }
            ExprKind::Unary(op @ (UnaryOp::Prime | UnaryOp::Unchanged), operand) => {
                let rule = if *op == UnaryOp::Prime {
                    "what is primed can have no primes of its own"
                } else {
                    "`UNCHANGED` takes an expression without primes"
                };
                self.limited(operand, Level::State, rule);
                Shape::at(Level::Action)
            }
            ExprKind::Unary(op @ (UnaryOp::Always | UnaryOp::Eventually), operand) => {
                self.modality(*op, operand)
            }
            ExprKind::Binary(BinaryOp::LeadsTo | BinaryOp::WhilePlus, left, right) => {
                for operand in [left, right] {
                    if self.expr(operand).level == Level::Action {
                        self.error(Diagnostic::error(
                            "an action cannot be an operand of a temporal operator",
                            operand.span,
                        ));
                    }
                }
                Shape::at(Level::Temporal)
            }
            ExprKind::ActionOrStutter { action, subscript }
            | ExprKind::ActionAndChange { action, subscript }
            | ExprKind::Fairness { action, subscript, .. } => {
                self.limited(action, Level::Action, STEP);
                self.limited(subscript, Level::State, SUBSCRIPT);
                Shape::at(if matches!(expr.kind, ExprKind::Fairness { .. }) {
                    Level::Temporal
                } else {
                    Level::Action
                })
            }
            ExprKind::Enabled { action, .. } => {
                self.limited(action, Level::Action, STEP);
                Shape::at(Level::State)
            }
            ExprKind::Compose { first, second, .. } => {
                self.limited(first, Level::Action, STEP);
                self.limited(second, Level::Action, STEP);
                Shape::at(Level::Action)
            }
            _ => self.plain(expr),
        }
    }

    /// The forms whose level is the highest among their operands.
    fn plain(&mut self, expr: &mut Expr) -> Shape {
        use crate::tree::UnboundedOp::{Choose, TemporalExists, TemporalForall};
        match &expr.kind {
            ExprKind::And(_)
            | ExprKind::Or(_)
            | ExprKind::Unary(UnaryOp::Not, _)
            | ExprKind::Binary(BinaryOp::Implies | BinaryOp::Equivalent, ..)
            | ExprKind::Forall(..)
            | ExprKind::Exists(..) => {
                let shape = self.operands(expr, Level::Temporal);
                if shape.level == Level::Temporal {
                    expr.for_each_child(|operand| self.refuse_action_among_temporal(operand));
                }
                shape
            }
            ExprKind::Unbounded(TemporalExists | TemporalForall, ..) => {
                self.operands(expr, Level::Temporal);
                Shape::at(Level::Temporal)
            }
            ExprKind::Unbounded(Choose, ..) => self.operands(expr, Level::Action),
            ExprKind::If(..)
            | ExprKind::Case(..)
            | ExprKind::Function(..)
            | ExprKind::Record(..)
            | ExprKind::Lambda(..)
            | ExprKind::Unbounded(..) => self.operands(expr, Level::Temporal),
            _ => self.operands(expr, Level::Action),
        }
    }

    fn refuse_action_among_temporal(&mut self, operand: &Expr) {
        if operand.level == Level::Action {
            let error =
                Diagnostic::error("an action cannot be combined with a temporal formula", operand.span);
            self.error(error.with_help("to say that every step is this action, write `[][Action]_vars`"));
        }
    }

    fn operands(&mut self, expr: &mut Expr, limit: Level) -> Shape {
        let mut shape = Shape::default();
        expr.for_each_child_mut(|operand| shape.add(&self.limited(operand, limit, "expected a value")));
        shape
    }

    fn call(&mut self, def: DefId, arguments: &mut [Expr]) -> Shape {
        self.read[def.index()] = true;
        let mut shape = self.shapes[def.index()].clone();
        let mut passed = Shape::default();
        for (index, argument) in arguments.iter_mut().enumerate() {
            let param = self.spec[def].params[index];
            let given = self.expr(argument);
            let limit = self.limits[param.index()];
            let rule = match given.level > limit {
                true => format!("`{}` can take at most {} here", self.spec[def].name, describe(limit)),
                false => String::new(),
            };
            self.require(&given, limit, argument.span, &rule);
            if let Ok(position) = shape.params.binary_search(&param) {
                shape.params.remove(position);
                passed.add(&given);
            }
        }
        shape.add(&passed);
        shape
    }

    /// `[]` and `<>` take an action only with a subscript, so that stuttering cannot change their truth.
    fn modality(&mut self, op: UnaryOp, operand: &mut Expr) -> Shape {
        if self.expr(operand).level == Level::Action {
            let inner = self.spec.unfold(operand);
            let (fits, message) = match op {
                UnaryOp::Always => (
                    matches!(inner.kind, ExprKind::ActionOrStutter { .. }),
                    "after `[]`, an action must have the form `[Action]_vars`",
                ),
                _ => (
                    matches!(inner.kind, ExprKind::ActionAndChange { .. }),
                    "after `<>`, an action must have the form `<<Action>>_vars`",
                ),
            };
            if !fits {
                self.error(Diagnostic::error(message, operand.span));
            }
        }
        Shape::at(Level::Temporal)
    }
}
