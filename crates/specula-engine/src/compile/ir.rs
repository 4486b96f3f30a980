//! The intermediate form: names are slots, arguments are inlined or passed by value, and primes are gone.
//!
//! Every variable, bound name and cached result has one fixed slot in the machine. A procedure that is
//! entered again saves its own slots first.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use specula_tla::Span;

use super::reads::{self, Reads};
use crate::native::Native;
use crate::run::Code;
use crate::value::{Name, Shape};
use crate::{Error, Result, Value};

pub(crate) type Slot = u32;

/// What an expression's value depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Facts {
    /// The lowest slot that it reads but does not bind. Binders take slots before their bodies do.
    pub free: Slot,
    /// One bit for each bank of state variables that it reads, and [`Facts::RUN`].
    pub banks: u32,
    pub impure: bool,
}

impl Facts {
    pub(crate) const CONSTANT: Self = Self { free: Slot::MAX, banks: 0, impure: false };
    pub(crate) const CURRENT: u32 = 1;
    pub(crate) const NEXT: u32 = 2;
    /// Reads the progress of the run, as `TLCGet` does.
    pub(crate) const RUN: u32 = 1 << 31;

    pub(crate) fn and(self, other: Self) -> Self {
        Self {
            free: self.free.min(other.free),
            banks: self.banks | other.banks,
            impure: self.impure || other.impure,
        }
    }

    /// The facts outside a binder whose first slot is `first`.
    pub(crate) fn binding(self, first: Slot) -> Self {
        Self { free: if self.free >= first { Slot::MAX } else { self.free }, ..self }
    }

    pub(crate) fn is_constant(self) -> bool {
        self == Self::CONSTANT
    }
}

#[derive(Clone)]
pub(crate) struct Expr(Rc<Node>);

pub(crate) struct Node {
    pub op: Op,
    pub span: Span,
    pub facts: Facts,
    pub reads: Reads,
    /// A guess at the work of evaluating it, where a look-up is 1.
    pub cost: u32,
}

impl std::ops::Deref for Expr {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

pub(crate) enum Op {
    Const(Value),
    Fail(Error),
    Local(Slot),
    Var(Variable),
    Thunk(Rc<Thunk>),
    /// A constant definition: computed once for all workers, with random draws from its own seed.
    Shared(Arc<OnceLock<Value>>, u64, Expr),
    /// Forgets these cached results, then evaluates.
    Let(Vec<Slot>, Expr),
    Call(usize, Vec<Expr>),
    Not(Expr),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    If(Expr, Expr, Expr),
    Domain(Expr),
    Field(Expr, Name),
    Unary(fn(&Value) -> Result<Value>, Expr),
    Binary(Binary, Expr, Expr),
    Bind(Binding, Binder, Expr),
    /// `{e : x \in S, y \in T}`; if `listed`, as a tuple with repeats.
    Image {
        binders: Vec<Binder>,
        body: Expr,
        listed: bool,
    },
    Set(Vec<Expr>),
    Tuple(Vec<Expr>),
    /// One value for each key of the shape.
    Record(Shape, Vec<Expr>),
    Except(Expr, Update),
    Native(&'static Native, Vec<Argument>),
    Special(Special, Vec<Expr>),
    /// Whether the action has a solution once these slots are emptied.
    Satisfiable(Vec<Slot>, Box<Act>),
}

#[derive(Clone)]
pub(crate) struct Variable {
    pub slot: Slot,
    pub bank: usize,
    /// As messages show it, with its prime.
    pub name: Arc<str>,
}

/// An expression that is evaluated at its first use and then remembered in `slot`.
pub(crate) struct Thunk {
    pub slot: Slot,
    pub lifetime: Lifetime,
    pub expr: Expr,
    pub code: OnceCell<Code>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lifetime {
    /// Until its scope is entered again.
    Scope,
    /// Until another state is loaded. The next slot holds the stamp.
    State,
    /// Until any variable is assigned. The next slot holds the stamp.
    Assignment,
}

#[derive(Clone, Copy)]
pub(crate) enum Binary {
    Equal,
    /// Whether a part of a subscript has kept its value.
    Same,
    In,
    SubsetEq,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Add,
    Subtract,
    Interval,
    Apply,
    Other(fn(&Value, &Value) -> Result<Value>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Binding {
    Forall,
    Exists,
    Choose,
    Filter,
    Function,
    /// The body with the pattern bound to the binder's `set` itself.
    At,
}

/// Operators that need the evaluator's insides.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Special {
    Assert,
    AssertError,
    /// `TLCGet`; in the successor state if `next`.
    Get {
        next: bool,
    },
    GetOrDefault,
    GetAndSet,
    Set,
    Trace {
        next: bool,
    },
    CounterExample,
}

#[derive(Clone)]
pub(crate) struct Binder {
    pub pattern: Pattern,
    pub set: Expr,
}

#[derive(Clone)]
pub(crate) enum Pattern {
    One(Slot),
    Tuple(Vec<Pattern>),
}

impl Pattern {
    pub(crate) fn binds(&self, slot: Slot) -> bool {
        match self {
            Self::One(own) => *own == slot,
            Self::Tuple(parts) => parts.iter().any(|part| part.binds(slot)),
        }
    }

    pub(crate) fn first(&self) -> Slot {
        match self {
            Self::One(slot) => *slot,
            Self::Tuple(parts) => parts.first().map_or(Slot::MAX, Self::first),
        }
    }
}

pub(crate) struct Update {
    pub path: Vec<Expr>,
    pub old: Option<Slot>,
    pub value: Expr,
}

pub(crate) struct Argument {
    /// Empty unless the argument is an operator.
    pub params: Vec<Slot>,
    pub body: Expr,
}

/// A formula whose solutions are enumerated by assigning variables.
pub(crate) enum Act {
    Guard(Expr),
    /// Assigns the variable, or compares it if it has a value already.
    Assign(Slot, Expr),
    AssignIn(Slot, Expr),
    /// `UNCHANGED`, as a target slot and the variable that it copies.
    Keep(Slot, Expr),
    Forget(Vec<Slot>),
    All(Vec<Act>),
    Any(Vec<Act>),
    If(Expr, Box<Act>, Box<Act>),
    Exists(Binder, Box<Act>),
    /// The body uses the slots in the range.
    Forall(Binder, Box<Act>, std::ops::Range<Slot>),
    Call(usize, Vec<Expr>, Span),
    /// An action or disjunct, for labels and coverage.
    Site(Site, Box<Act>),
    /// At most one solution of a formula that assigns nothing.
    Once(Box<Act>),
    Probe(Box<Probe>, Box<Act>),
}

pub(crate) struct Site {
    pub id: u32,
    pub role: Role,
    pub args: Vec<Expr>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// One of the action operators that the caller named. The outermost labels the step.
    Named,
    /// Reached from the top through disjunctions and `\E`. The innermost labels the step.
    Implicit,
    Disjunct,
}

/// What to record about a conjunct when a step is explained.
pub(crate) struct Probe {
    pub span: Span,
    /// False for a quantifier, which is blamed only if it has nothing to try.
    pub is_leaf: bool,
    pub sides: Option<(Expr, Expr)>,
    pub reads: Vec<usize>,
    pub bound: Vec<(Arc<str>, Expr)>,
}

pub(crate) struct Procedure {
    pub name: String,
    pub params: Vec<Slot>,
    /// Holds a value while the procedure runs.
    pub active: Slot,
    pub own: Vec<Slot>,
    /// Where a function definition remembers its results.
    pub memo: Option<(Slot, Lifetime)>,
    pub facts: Facts,
    pub is_recursive: bool,
    /// `None` while it is being lowered.
    pub body: Option<Routine>,
}

pub(crate) enum Routine {
    Value(Expr),
    Action(Act),
}

fn all<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Facts {
    exprs.into_iter().fold(Facts::CONSTANT, |facts, expr| facts.and(expr.facts))
}

/// Beyond this a guess at the cost is of no use.
const MAX_COST: u32 = 64;

fn total_cost<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> u32 {
    exprs.into_iter().fold(0, |total, expr| (total + expr.cost).min(MAX_COST))
}

fn cost_of(op: &Op) -> u32 {
    const BUILDING: u32 = 12;
    match op {
        Op::Const(_) | Op::Fail(_) | Op::Local(_) | Op::Var(_) | Op::Shared(..) | Op::Thunk(_) => 1,
        Op::Let(_, a) | Op::Not(a) | Op::Field(a, _) | Op::Domain(a) | Op::Unary(_, a) => 1 + a.cost,
        Op::And(parts) if parts.iter().all(|part| matches!(part.op, Op::Binary(Binary::Same, ..))) => 3,
        Op::And(parts) | Op::Or(parts) => total_cost(parts).div_ceil(2) + 1,
        Op::If(condition, a, b) => condition.cost + a.cost.max(b.cost),
        // A whole variable is tested against its type.
        Op::Binary(Binary::In, a, _) if matches!(a.op, Op::Var(_)) => 4 * BUILDING,
        Op::Binary(Binary::SubsetEq | Binary::Other(_), a, b) => BUILDING + total_cost([a, b]),
        Op::Binary(_, a, b) => 1 + total_cost([a, b]),
        Op::Bind(_, binder, body) => BUILDING + binder.set.cost + 3 * body.cost,
        Op::Set(parts) | Op::Tuple(parts) | Op::Record(_, parts) => BUILDING / 2 + total_cost(parts),
        Op::Except(function, update) => {
            BUILDING * update.path.len().min(4) as u32 + total_cost([function, &update.value])
        }
        Op::Native(_, arguments) => BUILDING + total_cost(arguments.iter().map(|argument| &argument.body)),
        Op::Call(_, args) | Op::Special(_, args) => total_cost(args),
        Op::Image { .. } | Op::Satisfiable(..) => MAX_COST,
    }
}

impl Expr {
    pub(crate) fn new(op: Op, span: Span) -> Self {
        Self::with_facts(op, span, Facts::CONSTANT)
    }

    /// `extra` covers what the operands do not show, such as the body of a called procedure.
    pub(crate) fn with_facts(op: Op, span: Span, extra: Facts) -> Self {
        let (reads, cost) = (reads::of(&op), cost_of(&op));
        Self::assemble(op, span, extra, reads, cost)
    }

    pub(crate) fn call(procedures: &[Procedure], index: usize, args: Vec<Expr>, span: Span) -> Self {
        let procedure = &procedures[index];
        let body = match &procedure.body {
            Some(Routine::Value(body)) if !procedure.is_recursive => body.cost,
            _ => MAX_COST,
        };
        let (reads, cost) = (reads::of_call(procedure, index, &args), 4 + body + total_cost(&args));
        Self::assemble(Op::Call(index, args), span, procedure.facts, reads, cost)
    }

    fn assemble(op: Op, span: Span, extra: Facts, reads: Reads, cost: u32) -> Self {
        let facts = extra.and(match &op {
            Op::Const(_) | Op::Fail(_) | Op::Var(_) | Op::Shared(..) | Op::Satisfiable(..) => Facts::CONSTANT,
            Op::Local(slot) => Facts { free: *slot, ..Facts::CONSTANT },
            Op::Thunk(thunk) => thunk.expr.facts,
            Op::Let(_, a) | Op::Not(a) | Op::Domain(a) | Op::Field(a, _) | Op::Unary(_, a) => a.facts,
            Op::Binary(_, a, b) => all([a, b]),
            Op::If(a, b, c) => all([a, b, c]),
            Op::Call(_, parts)
            | Op::And(parts)
            | Op::Or(parts)
            | Op::Set(parts)
            | Op::Tuple(parts)
            | Op::Record(_, parts)
            | Op::Special(_, parts) => all(parts),
            Op::Bind(_, binder, body) => binder.around(body.facts),
            Op::Image { binders, body, .. } => {
                binders.iter().rfold(body.facts, |facts, binder| binder.around(facts))
            }
            Op::Except(function, update) => {
                let value = update.value.facts.binding(update.old.unwrap_or(Slot::MAX));
                all(&update.path).and(function.facts).and(value)
            }
            Op::Native(_, arguments) => arguments.iter().fold(Facts::CONSTANT, |facts, argument| {
                facts.and(argument.body.facts.binding(argument.params.first().copied().unwrap_or(Slot::MAX)))
            }),
        });
        let cost = if facts.is_constant() { 1 } else { cost.min(MAX_COST) };
        Self(Rc::new(Node { op, span, facts, reads, cost }))
    }

    pub(crate) fn constant(value: impl Into<Value>, span: Span) -> Self {
        Self::new(Op::Const(value.into()), span)
    }

    pub(crate) fn fail(error: Error, span: Span) -> Self {
        Self::new(Op::Fail(error.at(span)), span)
    }

    pub(crate) fn negated(self) -> Self {
        let span = self.span;
        Self::new(Op::Not(self), span)
    }

    /// Whether it is a look-up, or a part of one.
    pub(crate) fn is_path(&self) -> bool {
        match &self.op {
            Op::Field(record, _) => record.is_path(),
            Op::Binary(Binary::Apply, function, key) => function.is_path() && key.is_path(),
            _ => self.is_lookup(),
        }
    }

    /// Whether it is only a look-up, so that repeating it is as cheap as remembering it.
    pub(crate) fn is_lookup(&self) -> bool {
        match &self.op {
            Op::Const(_) | Op::Local(_) | Op::Var(_) | Op::Thunk(_) | Op::Shared(..) => true,
            Op::Field(record, _) => matches!(record.op, Op::Local(_) | Op::Var(_)),
            _ => false,
        }
    }
}

impl Binder {
    fn around(&self, body: Facts) -> Facts {
        body.binding(self.pattern.first()).and(self.set.facts)
    }
}

impl Act {
    /// `procedures` supplies the facts of calls.
    pub(crate) fn facts(&self, procedures: &[Procedure]) -> Facts {
        match self {
            Self::Guard(expr) | Self::Assign(_, expr) | Self::AssignIn(_, expr) | Self::Keep(_, expr) => {
                expr.facts
            }
            Self::Forget(_) => Facts::CONSTANT,
            Self::All(acts) | Self::Any(acts) => {
                acts.iter().fold(Facts::CONSTANT, |facts, act| facts.and(act.facts(procedures)))
            }
            Self::If(condition, a, b) => condition.facts.and(a.facts(procedures)).and(b.facts(procedures)),
            Self::Exists(binder, body) | Self::Forall(binder, body, _) => {
                binder.around(body.facts(procedures))
            }
            Self::Call(index, args, _) => all(args).and(procedures[*index].facts),
            Self::Site(_, body) | Self::Once(body) | Self::Probe(_, body) => body.facts(procedures),
        }
    }

    pub(crate) fn outermost_site(&self) -> Option<u32> {
        match self {
            Self::Site(site, _) => Some(site.id),
            Self::All(acts) => acts.iter().find_map(Self::outermost_site),
            _ => None,
        }
    }

    /// Collects the sites that can label a step, and tells whether a step can get by without one.
    pub(crate) fn labels(&self, found: &mut Vec<u32>) -> bool {
        match self {
            Self::Site(site, body) if site.role != Role::Disjunct => {
                let labels_steps = site.role == Role::Named || body.labels(found);
                if labels_steps && !found.contains(&site.id) {
                    found.push(site.id);
                }
                false
            }
            Self::All(acts) => acts.iter().filter(|act| !act.labels(found)).count() == 0,
            Self::Any(acts) => acts.iter().filter(|act| act.labels(found)).count() > 0,
            Self::If(_, a, b) => a.labels(found) | b.labels(found),
            Self::Exists(_, body) | Self::Forall(_, body, _) | Self::Site(_, body) | Self::Probe(_, body) => {
                body.labels(found)
            }
            Self::Guard(expr) => !matches!(&expr.op, Op::Fail(_) | Op::Const(_)) || expr.is_true(),
            _ => true,
        }
    }
}

impl Node {
    fn is_true(&self) -> bool {
        matches!(&self.op, Op::Const(value) if *value == Value::TRUE)
    }
}
