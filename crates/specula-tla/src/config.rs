//! A cfg file as written. [`Spec::configure`](crate::Spec::configure) resolves its names.

use crate::Span;
pub use crate::syntax::Word;
use crate::tree::Name;

#[derive(Clone, Debug, Default)]
pub struct Config {
    /// The entries of `CONSTANT` and `CONSTANTS`.
    pub constants: Vec<Assignment>,
    pub specification: Option<Word>,
    pub init: Option<Word>,
    pub next: Option<Word>,
    pub invariants: Vec<Word>,
    pub properties: Vec<Word>,
    pub constraints: Vec<Word>,
    pub action_constraints: Vec<Word>,
    pub symmetry: Option<Word>,
    pub view: Option<Word>,
    pub alias: Option<Word>,
    pub postconditions: Vec<Word>,
    pub check_deadlock: Option<(bool, Span)>,
    /// `_PERIODIC`.
    pub periodic: Option<Word>,
    /// `_RL_REWARD`.
    pub reward: Option<Word>,
    /// `_POSSIBLE`.
    pub possible: Vec<Word>,
}

/// `Target = value`, `Target(1, 2) = value` or `Target <- Other`; `[Module]` may precede the right side.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub target: Word,
    pub arguments: Vec<Value>,
    /// The module in whose scope `target` is looked up, if not the root.
    pub module: Option<Word>,
    pub replacement: Replacement,
}

#[derive(Clone, Debug)]
pub enum Replacement {
    Value(Value),
    Definition(Word),
}

#[derive(Clone, Debug)]
pub struct Value {
    pub kind: ValueKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ValueKind {
    Bool(bool),
    Int(i128),
    String(Name),
    ModelValue(Name),
    Set(Vec<Value>),
}
