//! A module as written, before any name is resolved. Comments, parentheses and proofs are not kept.
//!
//! Equality ignores spans, so two texts that differ only in layout give equal trees.

use std::sync::Arc;

use crate::Span;
use crate::tree::{Name, UnboundedOp};

/// A name where it is written. Symbols have their first spelling in [`operators`](crate::operators).
#[derive(Clone, Debug)]
pub struct Word {
    pub name: Name,
    pub span: Span,
}

impl PartialEq for Word {
    fn eq(&self, other: &Word) -> bool {
        self.name == other.name
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Module {
    pub name: Word,
    pub extends: Vec<Word>,
    pub units: Vec<Unit>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Unit {
    Variables(Vec<Word>),
    Constants(Vec<Declaration>),
    Definition {
        local: bool,
        definition: Definition,
    },
    Instance {
        local: bool,
        instance: Instance,
    },
    Assumption(Statement),
    /// Theorems of the form `ASSUME … PROVE` are skipped like proofs.
    Theorem(Statement),
    Module(Arc<Module>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub name: Option<Word>,
    pub expr: Expr,
}

/// `x`, `F(_, _)` or `_ + _`.
#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    pub name: Word,
    pub arity: usize,
}

/// What both a module and a `LET` can hold.
#[derive(Clone, Debug, PartialEq)]
pub enum Definition {
    Recursive(Vec<Declaration>),
    Operator(Arc<Operator>),
    Function { name: Word, bounds: Vec<Bound>, body: Expr },
    Instance { name: Word, params: Vec<Declaration>, instance: Instance },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Operator {
    pub name: Word,
    pub params: Vec<Declaration>,
    pub body: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    pub module: Word,
    pub substitutions: Vec<(Word, Expr)>,
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    /// Includes any parentheses around it.
    pub span: Span,
}

impl Clone for Expr {
    fn clone(&self) -> Expr {
        Expr { kind: crate::with_stack(|| self.kind.clone()), span: self.span }
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Expr) -> bool {
        crate::with_stack(|| self.kind == other.kind)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Int(u64),
    Decimal(Name),
    String(Name),
    /// A name or symbol with its arguments, if any: `x`, `TRUE`, `F(x)`, `a + b`, `x'`, or `+` as an argument.
    Call(Word, Vec<Expr>),
    /// `I(x)!Op(y)` or `Op!2`: two selectors or more.
    Path(Vec<Selector>),
    Lambda(Vec<Word>, Box<Expr>),
    Label(Word, Vec<Word>, Box<Expr>),
    Let(Vec<Definition>, Box<Expr>),
    /// A bulleted list, or a chain of two operands or more.
    Junction {
        junction: Junction,
        bulleted: bool,
        items: Vec<Expr>,
    },
    If(Box<[Expr; 3]>),
    Case(Vec<(Expr, Expr)>, Option<Box<Expr>>),
    Binder(Binder, Vec<Bound>, Box<Expr>),
    /// `tuple` is for `CHOOSE <<x, y>> : p`.
    Unbounded {
        op: UnboundedOp,
        names: Vec<Word>,
        tuple: bool,
        body: Box<Expr>,
    },
    Set(Vec<Expr>),
    Product(Vec<Expr>),
    Tuple(Vec<Expr>),
    FunctionSet(Box<Expr>, Box<Expr>),
    Apply(Box<Expr>, Vec<Expr>),
    Record(Vec<(Word, Expr)>),
    RecordSet(Vec<(Word, Expr)>),
    Field(Box<Expr>, Word),
    Except(Box<Expr>, Vec<Update>),
    /// `@`.
    Old,
    Subscripted {
        form: Subscripted,
        action: Box<Expr>,
        subscript: Box<Expr>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Junction {
    And,
    Or,
}

impl Junction {
    pub fn symbol(self) -> &'static str {
        match self {
            Junction::And => "/\\",
            Junction::Or => "\\/",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binder {
    Forall,
    Exists,
    Choose,
    Filter,
    Map,
    Function,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subscripted {
    /// `[A]_v`.
    OrStutter,
    /// `<<A>>_v`.
    AndChange,
    WeakFairness,
    StrongFairness,
}

/// `x, y \in set`, or `<<x, y>> \in set` if `tuple`.
#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    pub names: Vec<Word>,
    pub tuple: bool,
    pub set: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Update {
    pub path: Vec<Access>,
    pub value: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Access {
    Field(Word),
    Index(Vec<Expr>),
}

/// One part of a name with `!` in it.
#[derive(Clone, Debug, PartialEq)]
pub enum Selector {
    /// An instance, definition or label.
    Name(Word, Vec<Expr>),
    /// An operand, counted from 1. `<<` is 1.
    Operand(usize),
    /// `>>`.
    Last,
    /// `:`, the body of a definition.
    Body,
    /// `@`, the body of a binder as an operator.
    Unbound,
    /// `(a, b)`, the body of a binder with values for its variables.
    Bind(Vec<Expr>),
}

impl Expr {
    /// The direct operands, in the order in which `!1`, `!2` and so on count them, then any binder's body.
    pub fn operands(&self) -> Vec<&Expr> {
        use ExprKind::*;
        match &self.kind {
            Int(_) | Decimal(_) | String(_) | Old => Vec::new(),
            Call(_, items) | Junction { items, .. } | Set(items) | Product(items) | Tuple(items) => {
                items.iter().collect()
            }
            Path(selectors) => selectors.iter().flat_map(Selector::arguments).collect(),
            Lambda(_, body) | Label(_, _, body) | Let(_, body) | Unbounded { body, .. } | Field(body, _) => {
                vec![body]
            }
            If(parts) => parts.iter().collect(),
            Case(arms, other) => {
                arms.iter().flat_map(|(guard, value)| [guard, value]).chain(other.as_deref()).collect()
            }
            Binder(_, bounds, body) => bounds.iter().map(|bound| &bound.set).chain([&**body]).collect(),
            FunctionSet(domain, range) => vec![domain, range],
            Apply(function, arguments) => std::iter::once(&**function).chain(arguments).collect(),
            Record(fields) | RecordSet(fields) => fields.iter().map(|(_, value)| value).collect(),
            Except(function, updates) => {
                std::iter::once(&**function).chain(updates.iter().map(|update| &update.value)).collect()
            }
            Subscripted { form, action, subscript } => match form {
                self::Subscripted::OrStutter | self::Subscripted::AndChange => vec![action, subscript],
                _ => vec![subscript, action],
            },
        }
    }
}

impl Selector {
    pub fn arguments(&self) -> &[Expr] {
        match self {
            Selector::Name(_, arguments) | Selector::Bind(arguments) => arguments,
            _ => &[],
        }
    }
}
