//! The resolved tree: a specification with every name replaced by an id and every module flattened away.
//!
//! - Constants, definitions, `LET` definitions and operators of the standard modules are all [`Def`]s.
//! - `INSTANCE` copies the definitions of its module. A substituted expression becomes a definition of its
//!   own, so `x'` under `x <- a + b` is `Prime(Call(x))` and means `(a + b)'`. The parameters of
//!   `I(p) == INSTANCE M` become leading parameters of each copy. The copies of an instance inside a `LET`
//!   are definitions of that `LET`.
//! - Arguments are passed by name, as TLA+ defines: a parameter may be primed, or stand for an action.
//! - Parentheses, labels, theorems and proofs are gone. A named theorem or assumption is a definition.

use std::sync::Arc;

use crate::Span;
use crate::standard::NativeOperator;

pub type Name = Arc<str>;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    /// A state variable; its index in [`Spec::variables`](crate::Spec::variables).
    VarId
    /// A definition or constant; its index in [`Spec::defs`](crate::Spec::defs).
    DefId
    /// A parameter, bound variable or `@`; its index in [`Spec::locals`](crate::Spec::locals).
    /// Each is bound in exactly one place.
    LocalId
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    #[default]
    Constant,
    State,
    Action,
    Temporal,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Name,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Local {
    pub name: Name,
    pub span: Span,
    /// Above 0 for an operator parameter, such as `F` in `Map(F(_), s)`.
    pub arity: usize,
}

#[derive(Clone, Debug)]
pub struct Def {
    /// As written where it is defined, without an instance prefix. Symbols have their ASCII spelling.
    pub name: Name,
    /// The named instances through which it came, such as `A!B!`; often empty.
    pub prefix: Name,
    /// The module whose text defines it.
    pub module: Name,
    /// Its name in the source. For a native operator, the first mention of its module.
    pub span: Span,
    pub kind: DefKind,
    pub params: Vec<LocalId>,
    pub body: Body,
    /// The level of the body if every argument is constant.
    pub level: Level,
    /// Declared `RECURSIVE`, or a function that mentions itself.
    pub recursive: bool,
    /// Listed in an [`ExprKind::Let`], so its body may mention the locals in scope there.
    pub nested: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefKind {
    Operator,
    /// `f[x \in S] == e`. The body is an [`ExprKind::Function`], in which `f` is a call of this definition.
    Function,
    /// Declared by `CONSTANT`. The cfg gives it its body.
    Constant,
    /// What an `INSTANCE` puts in place of a constant or variable of its module.
    Substitution,
}

#[derive(Clone, Debug)]
pub enum Body {
    Expr(Expr),
    /// An operator of a standard or community module, which the engine binds by `module` and `name`.
    Native {
        module: &'static str,
        operator: &'static NativeOperator,
    },
    /// A constant that no cfg has given a value. [`Spec::configure`](crate::Spec::configure) leaves none.
    Unset,
}

/// An `ASSUME` that TLC checks: those of the root module and of the modules that it extends.
#[derive(Clone, Debug)]
pub struct Assumption {
    pub name: Option<Name>,
    pub expr: Expr,
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    /// The level if every parameter in scope is constant. An expression that mentions a parameter can
    /// therefore still depend on the state, through the argument.
    pub level: Level,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Bool(bool),
    /// Within `i64::MIN..=u64::MAX`. Negative only from a cfg: `-1` in a module calls `-.` of `Integers`.
    Int(i128),
    /// A literal such as `3.14`, which TLC refuses to evaluate.
    Decimal(Name),
    String(Name),
    /// Only from a cfg.
    ModelValue(Name),
    Var(VarId),
    /// A bound variable, `@`, or a parameter of arity 0.
    Local(LocalId),
    /// A definition or constant, with one argument for each of its parameters.
    Call(DefId, Vec<Expr>),
    /// An operator parameter, applied.
    CallLocal(LocalId, Vec<Expr>),
    /// The argument for an operator parameter, and nothing else. Every such argument has this form:
    /// `Fold(+, s)` becomes `Fold(LAMBDA a, b: a + b, s)`.
    Lambda(Vec<LocalId>, Box<Expr>),
    Let(Vec<DefId>, Box<Expr>),

    /// `BOOLEAN`.
    BooleanSet,
    /// `STRING`.
    StringSet,
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// A bulleted list or an infix chain, with one operand or more.
    And(Vec<Expr>),
    Or(Vec<Expr>),
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    /// Arms as (guard, value), and the `OTHER` arm.
    Case(Vec<(Expr, Expr)>, Option<Box<Expr>>),

    Forall(Vec<Bound>, Box<Expr>),
    Exists(Vec<Bound>, Box<Expr>),
    Choose(Box<Bound>, Box<Expr>),
    /// A binder without a set, which cannot be evaluated. A cfg often overrides the definition that holds it.
    Unbounded(UnboundedOp, Vec<LocalId>, Box<Expr>),

    Set(Vec<Expr>),
    /// `{x \in S : p}`.
    Filter(Box<Bound>, Box<Expr>),
    /// `{e : x \in S, y \in T}`.
    Map(Vec<Bound>, Box<Expr>),
    /// `S \X T \X U`, with two factors or more.
    Product(Vec<Expr>),
    Tuple(Vec<Expr>),
    /// `[x \in S, y \in T |-> e]`. With several bounds the domain is their product.
    Function(Vec<Bound>, Box<Expr>),
    /// `[S -> T]`.
    FunctionSet(Box<Expr>, Box<Expr>),
    /// `f[x]`. `f[x, y]` has a tuple as its argument.
    Apply(Box<Expr>, Box<Expr>),
    /// `[a |-> e]`, in source order, with distinct fields.
    Record(Vec<(Name, Expr)>),
    /// `[a : S]`, in source order, with distinct fields.
    RecordSet(Vec<(Name, Expr)>),
    /// `r.a`.
    Field(Box<Expr>, Name),
    Except(Box<Expr>, Vec<Update>),

    /// `[action]_subscript`.
    ActionOrStutter {
        action: Box<Expr>,
        subscript: Box<Expr>,
    },
    /// `<<action>>_subscript`.
    ActionAndChange {
        action: Box<Expr>,
        subscript: Box<Expr>,
    },
    Enabled {
        action: Box<Expr>,
        rebinds: Rebinds,
    },
    /// `first \cdot second`.
    Compose {
        first: Box<Expr>,
        second: Box<Expr>,
        rebinds: Rebinds,
    },
    /// `WF_subscript(action)` or `SF_subscript(action)`. `rebinds` applies to the `ENABLED` within it.
    Fairness {
        strong: bool,
        subscript: Box<Expr>,
        action: Box<Expr>,
        rebinds: Rebinds,
    },
}

/// The [`DefKind::Substitution`]s that stand for variables of the module in which an `ENABLED`, `\cdot`,
/// `WF` or `SF` is written.
///
/// Substitution does not distribute over these operators: they quantify over the next (for `\cdot`, the
/// middle) values of that module's own variables. So within them a primed call of one of these definitions
/// is a fresh variable, which `x' = e` assigns. The list is empty where there is no instance, or one that
/// only renames variables.
pub type Rebinds = Vec<DefId>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Not,
    /// `SUBSET`.
    PowerSet,
    /// `UNION`.
    BigUnion,
    Domain,
    Prime,
    Unchanged,
    Always,
    Eventually,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Implies,
    Equivalent,
    Equal,
    NotEqual,
    In,
    NotIn,
    SubsetEq,
    Union,
    Intersection,
    Difference,
    /// `~>`.
    LeadsTo,
    /// `-+->`.
    WhilePlus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnboundedOp {
    Forall,
    Exists,
    Choose,
    /// `\AA`.
    TemporalForall,
    /// `\EE`.
    TemporalExists,
}

/// `x \in set` or `<<x, y>> \in set`. `x, y \in S` is two bounds, each with its own copy of `S`.
/// No set mentions a variable of its own binder.
#[derive(Clone, Debug)]
pub struct Bound {
    pub pattern: Pattern,
    pub set: Expr,
}

#[derive(Clone, Debug)]
pub enum Pattern {
    One(LocalId),
    Tuple(Vec<LocalId>),
}

/// One `![a].b = value` of an `EXCEPT`.
#[derive(Clone, Debug)]
pub struct Update {
    /// `.b` is the string `"b"`, and `[a, b]` is a tuple.
    pub path: Vec<Expr>,
    /// `@`, if `value` mentions it.
    pub old: Option<LocalId>,
    pub value: Expr,
}

impl Pattern {
    pub fn locals(&self) -> &[LocalId] {
        match self {
            Pattern::One(local) => std::slice::from_ref(local),
            Pattern::Tuple(locals) => locals,
        }
    }
}

impl Def {
    /// The name with its instance prefix, such as `Inner!Next`.
    pub fn full_name(&self) -> String {
        format!("{}{}", self.prefix, self.name)
    }

    /// The body, if it is TLA+.
    pub fn expr(&self) -> Option<&Expr> {
        match &self.body {
            Body::Expr(expr) => Some(expr),
            Body::Native { .. } | Body::Unset => None,
        }
    }
}

/// The one list of each node's operands, for shared and for mutable access.
macro_rules! visit_children {
    ($kind:expr, $visit:ident, $($mutable:tt)?) => {{
        use ExprKind::*;
        match $kind {
            Bool(_) | Int(_) | Decimal(_) | String(_) | ModelValue(_) | Var(_) | Local(_) => {}
            BooleanSet | StringSet => {}
            Call(_, all) | CallLocal(_, all) | And(all) | Or(all) | Set(all) | Product(all) | Tuple(all) => {
                all.into_iter().for_each($visit)
            }
            Lambda(_, one) | Let(_, one) | Unary(_, one) | Unbounded(_, _, one) | Field(one, _) => $visit(one),
            Enabled { action, .. } => $visit(action),
            Binary(_, first, second)
            | FunctionSet(first, second)
            | Apply(first, second)
            | Compose { first, second, .. }
            | ActionOrStutter { action: first, subscript: second }
            | ActionAndChange { action: first, subscript: second }
            | Fairness { subscript: first, action: second, .. } => {
                $visit(first);
                $visit(second);
            }
            If(condition, then, otherwise) => {
                $visit(condition);
                $visit(then);
                $visit(otherwise);
            }
            Case(arms, other) => {
                for (guard, value) in arms {
                    $visit(guard);
                    $visit(value);
                }
                if let Some(other) = other {
                    $visit(other);
                }
            }
            Forall(bounds, body) | Exists(bounds, body) | Map(bounds, body) | Function(bounds, body) => {
                bounds.into_iter().for_each(|bound| $visit(& $($mutable)? bound.set));
                $visit(body);
            }
            Choose(bound, body) | Filter(bound, body) => {
                $visit(& $($mutable)? bound.set);
                $visit(body);
            }
            Record(fields) | RecordSet(fields) => fields.into_iter().for_each(|(_, value)| $visit(value)),
            Except(function, updates) => {
                $visit(function);
                for Update { path, value, .. } in updates {
                    path.into_iter().for_each(&mut $visit);
                    $visit(value);
                }
            }
        }
    }};
}

impl Clone for Expr {
    fn clone(&self) -> Expr {
        Expr { kind: crate::with_stack(|| self.kind.clone()), ..*self }
    }
}

impl Expr {
    /// Visits each direct operand. The bodies of a `LET`'s definitions are not operands.
    pub fn for_each_child<'a>(&'a self, mut visit: impl FnMut(&'a Expr)) {
        visit_children!(&self.kind, visit,)
    }

    pub fn for_each_child_mut(&mut self, mut visit: impl FnMut(&mut Expr)) {
        visit_children!(&mut self.kind, visit, mut)
    }
}
