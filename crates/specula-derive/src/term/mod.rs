//! The expressions that the evaluator builds: TLA+ values and formulas over the state before a step.
//!
//! A term is simplified as it is built. Conjunctions, disjunctions and conditionals keep their order, since an
//! earlier part may be what makes a later one defined.

mod facts;
mod helpers;
mod print;
mod simplify;

use std::collections::{HashMap, HashSet};
use std::hash::{Hash, Hasher};
use std::rc::Rc;

pub(crate) use facts::Facts;
pub(crate) use print::{Printer, quoted};

pub(crate) type Name = Rc<str>;

/// A bound variable, numbered by how deeply its binder nests.
pub(crate) type Level = u8;

pub(crate) const MAX_LEVEL: Level = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Binder {
    All,
    Exists,
    Filter,
    Image,
    Function,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Head {
    Bool(bool),
    Int(i128),
    Str(Name),
    /// A variable of the model as it is at the start of an actor's `n`th turn.
    Variable(Name, usize),
    /// A local that an actor keeps between turns, likewise.
    Local(Name, usize),
    /// A parameter of the step, or something that it picks.
    Argument(Name),
    Bound(Level),
    /// A Rust constant, equal to its one operand.
    Constant(Name),
    /// A field of the wrong variant. No path that can be taken evaluates it.
    Undefined,
    Not,
    And,
    Or,
    If,
    Equal,
    Less,
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    Power,
    /// Both ends are in it.
    Range,
    Set,
    In,
    Subset,
    Union,
    Minus,
    Intersect,
    Seq,
    Concat,
    /// Keys and values in turn. The keys are literals.
    Map,
    Domain,
    Index,
    /// Function, key, new value.
    Except,
    Record(Rc<[Name]>),
    Field(Name),
    /// Record, new value.
    With(Name),
    /// An operator of a standard module or of `helpers.tla`.
    Call(&'static str),
    /// An operator that a person wrote.
    Written(Name),
    /// Set, body.
    Bind(Binder, Level, Name),
    /// It binds one level for each name, from this one up.
    Lambda(Level, Rc<[Name]>),
}

struct Node {
    head: Head,
    args: Vec<Term>,
    /// Terms share their parts so much that only a wide hash compares them in reasonable time.
    hash: u128,
    /// One bit for each level that occurs free.
    free: u128,
    size: u32,
    is_literal: bool,
}

#[derive(Clone)]
pub(crate) struct Term(Rc<Node>);

impl PartialEq for Term {
    fn eq(&self, other: &Term) -> bool {
        self.0.hash == other.0.hash
    }
}

impl Eq for Term {}

impl Hash for Term {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash as u64);
    }
}

struct Mixer(u128);

impl Hasher for Mixer {
    fn finish(&self) -> u64 {
        self.0 as u64
    }

    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|byte| self.write_u128(u128::from(*byte)));
    }

    fn write_isize(&mut self, number: isize) {
        self.write_u128(number as u128);
    }

    fn write_u128(&mut self, number: u128) {
        let product = (self.0 ^ number).wrapping_mul(0x2d35_8dcc_aa6c_78a5_8bb8_4b93_962e_acc9);
        self.0 = (product ^ (product >> 67))
            .wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835)
            .rotate_left(61);
    }
}

impl Head {
    /// The levels that this binds in its last operand.
    fn binds(&self) -> u128 {
        match self {
            Head::Bind(_, level, _) => 1 << level,
            Head::Lambda(level, names) => ((1 << names.len()) - 1) << level,
            _ => 0,
        }
    }
}

impl Term {
    pub(crate) fn new(head: Head, args: impl IntoIterator<Item = Term>) -> Term {
        let args: Vec<_> = args.into_iter().collect();
        simplify::rewrite(&head, &args).unwrap_or_else(|| Term::raw(head, args))
    }

    fn raw(head: Head, args: Vec<Term>) -> Term {
        let mut mixer = Mixer(1);
        match &head {
            Head::Bind(binder, level, _) => (u8::MAX, binder, level).hash(&mut mixer),
            Head::Lambda(level, _) => (u8::MAX - 1, level).hash(&mut mixer),
            head => head.hash(&mut mixer),
        }
        let (mut free, mut size) = (if let Head::Bound(level) = head { 1 << level } else { 0 }, 1u32);
        for (at, arg) in args.iter().enumerate() {
            mixer.write_u128(arg.0.hash);
            free |= if at + 1 == args.len() { arg.0.free & !head.binds() } else { arg.0.free };
            size = size.saturating_add(arg.0.size);
        }
        let is_literal = match head {
            Head::Bool(_) | Head::Int(_) | Head::Str(_) => true,
            Head::Constant(_) | Head::Set | Head::Seq | Head::Map | Head::Record(_) => {
                args.iter().all(Term::is_literal)
            }
            _ => false,
        };
        let (hash, size) = if let Head::Constant(_) = head { (args[0].0.hash, 1) } else { (mixer.0, size) };
        Term(Rc::new(Node { head, args, hash, free, size, is_literal }))
    }

    /// The term itself, or the value of a constant.
    fn plain(&self) -> &Node {
        if let Head::Constant(_) = self.0.head { self.0.args[0].plain() } else { &self.0 }
    }

    pub(crate) fn head(&self) -> &Head {
        &self.plain().head
    }

    pub(crate) fn args(&self) -> &[Term] {
        &self.plain().args
    }

    pub(crate) fn view(&self) -> (&Head, &[Term]) {
        (self.head(), self.args())
    }

    pub(crate) fn is_literal(&self) -> bool {
        self.0.is_literal
    }

    pub(crate) fn as_int(&self) -> Option<i128> {
        if let Head::Int(number) = self.head() { Some(*number) } else { None }
    }

    pub(crate) fn as_bool(&self) -> Option<bool> {
        if let Head::Bool(truth) = self.head() { Some(*truth) } else { None }
    }

    pub(crate) fn as_str(&self) -> Option<&Name> {
        if let Head::Str(text) = self.head() { Some(text) } else { None }
    }

    pub(crate) fn mentions(&self, level: Level) -> bool {
        self.0.free >> level & 1 == 1
    }

    /// Whether `test` holds for the term or for any part of it.
    pub(crate) fn any(&self, test: &mut dyn FnMut(&Term) -> bool) -> bool {
        let (mut seen, mut waiting) = (HashSet::new(), vec![self]);
        while let Some(term) = waiting.pop() {
            if seen.insert(term.0.hash) {
                if test(term) {
                    return true;
                }
                waiting.extend(term.args().iter().rev());
            }
        }
        false
    }

    pub(crate) fn contains(&self, part: &Term) -> bool {
        self.any(&mut |term| term == part)
    }

    /// Rebuilds the term from its leaves up, with `change` applied to every part.
    pub(crate) fn rewritten(&self, change: &mut dyn FnMut(Term) -> Term) -> Term {
        fn walk(term: &Term, change: &mut dyn FnMut(Term) -> Term, done: &mut HashMap<Term, Term>) -> Term {
            if term.is_literal() {
                return term.clone();
            }
            if let Some(known) = done.get(term) {
                return known.clone();
            }
            let args: Vec<_> =
                crate::with_stack(|| term.args().iter().map(|arg| walk(arg, change, done)).collect());
            let result =
                change(if args == term.args() { term.clone() } else { Term::new(term.head().clone(), args) });
            done.insert(term.clone(), result.clone());
            result
        }
        walk(self, change, &mut HashMap::new())
    }

    /// Puts `new` for each free occurrence of `old`, renaming binders that would capture a part of it.
    pub(crate) fn replace(&self, old: &Term, new: &Term) -> Term {
        self.replace_in(old, new, &mut HashMap::new())
    }

    fn replace_in(&self, old: &Term, new: &Term, done: &mut HashMap<Term, Term>) -> Term {
        if self == old {
            return new.clone();
        }
        if self.0.free & old.0.free != old.0.free || self.0.size <= old.0.size {
            return self.clone();
        }
        if let Some(known) = done.get(self) {
            return known.clone();
        }
        let captures = self.head().binds() & (new.0.free | old.0.free) != 0;
        let term = if captures { self.rebound(level_above([self, old, new])) } else { self.clone() };
        let args = crate::with_stack(|| {
            term.args().iter().map(|arg| arg.replace_in(old, new, done)).collect::<Vec<_>>()
        });
        let result = if args == term.args() { self.clone() } else { Term::new(term.head().clone(), args) };
        done.insert(self.clone(), result.clone());
        result
    }

    /// The same binder, with its variables at `lowest` or above.
    fn rebound(&self, lowest: Level) -> Term {
        let mut args = self.args().to_vec();
        let Some(mut body) = args.pop() else { return self.clone() };
        let to = lowest.max((128 - (self.head().binds() | body.0.free).leading_zeros()) as Level);
        let (head, from, count) = match self.head() {
            Head::Bind(binder, level, name) => (Head::Bind(*binder, to, name.clone()), *level, 1),
            Head::Lambda(level, names) => (Head::Lambda(to, names.clone()), *level, names.len() as Level),
            _ => return self.clone(),
        };
        for offset in 0..count {
            body = body.replace(&Term::bound(from + offset), &Term::bound(to + offset));
        }
        args.push(body);
        Term::raw(head, args)
    }
}

/// A level that none of the terms has free.
pub(crate) fn level_above<'t>(terms: impl IntoIterator<Item = &'t Term>) -> Level {
    (128 - terms.into_iter().fold(0, |free, term| free | term.0.free).leading_zeros()) as Level
}

macro_rules! binary {
    ($($name:ident $head:ident)*) => {$(
        pub(crate) fn $name(&self, other: &Term) -> Term {
            Term::new(Head::$head, [self.clone(), other.clone()])
        }
    )*};
}

/// Constructors.
impl Term {
    binary! {
        and And  or Or  equals Equal  less Less  plus Add  minus Subtract  times Multiply  over Divide  modulo Modulo
        power Power  up_to Range  is_in In  union Union  without Minus  concat Concat  at Index
    }

    pub(crate) fn leaf(head: Head) -> Term {
        Term::raw(head, Vec::new())
    }

    pub(crate) fn bool(truth: bool) -> Term {
        Term::leaf(Head::Bool(truth))
    }

    pub(crate) fn int(number: i128) -> Term {
        Term::leaf(Head::Int(number))
    }

    pub(crate) fn string(text: &str) -> Term {
        Term::leaf(Head::Str(text.into()))
    }

    pub(crate) fn bound(level: Level) -> Term {
        Term::leaf(Head::Bound(level))
    }

    pub(crate) fn argument(name: &str) -> Term {
        Term::leaf(Head::Argument(name.into()))
    }

    pub(crate) fn not(&self) -> Term {
        Term::new(Head::Not, [self.clone()])
    }

    pub(crate) fn at_most(&self, other: &Term) -> Term {
        other.less(self).not()
    }

    pub(crate) fn offset(&self, by: i128) -> Term {
        self.plus(&Term::int(by))
    }

    pub(crate) fn select(&self, then: &Term, otherwise: &Term) -> Term {
        Term::new(Head::If, [self.clone(), then.clone(), otherwise.clone()])
    }

    pub(crate) fn field(&self, name: &str) -> Term {
        Term::new(Head::Field(name.into()), [self.clone()])
    }

    pub(crate) fn except(&self, key: &Term, value: &Term) -> Term {
        Term::new(Head::Except, [self.clone(), key.clone(), value.clone()])
    }

    pub(crate) fn domain(&self) -> Term {
        Term::new(Head::Domain, [self.clone()])
    }

    pub(crate) fn length(&self) -> Term {
        Term::call("Len", [self])
    }

    pub(crate) fn call<const N: usize>(operator: &'static str, args: [&Term; N]) -> Term {
        Term::new(Head::Call(operator), args.map(Term::clone))
    }

    pub(crate) fn record(fields: impl IntoIterator<Item = (Name, Term)>) -> Term {
        let (names, values): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
        if names.is_empty() {
            Term::new(Head::Seq, [])
        } else {
            Term::new(Head::Record(names.into()), values)
        }
    }

    pub(crate) fn bind(binder: Binder, level: Level, name: &str, set: &Term, body: &Term) -> Term {
        Term::new(Head::Bind(binder, level, name.into()), [set.clone(), body.clone()])
    }

    pub(crate) fn lambda(level: Level, names: &[&str], body: &Term) -> Term {
        Term::raw(
            Head::Lambda(level, names.iter().map(|name| Name::from(*name)).collect()),
            vec![body.clone()],
        )
    }
}
