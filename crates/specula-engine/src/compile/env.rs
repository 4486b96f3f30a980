//! What names mean at a point of the lowering.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use specula_tla::tree::{self, DefId, LocalId};

use super::ir::{Act, Expr, Op, Slot};
use super::traits::Traits;

/// Which banks of slots hold the unprimed and the primed variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Mode {
    pub current: usize,
    pub next: Option<usize>,
}

impl Mode {
    pub(crate) const STATE: Self = Self { current: 0, next: None };
    pub(crate) const STEP: Self = Self { current: 0, next: Some(1) };
    /// The state that was just generated, read where it was assigned.
    pub(crate) const SUCCESSOR: Self = Self { current: 1, next: None };

    /// Drops what an expression with these traits cannot tell apart, so that its code is shared.
    pub(super) fn as_seen_by(self, traits: Traits) -> Self {
        match traits {
            Traits { primes: true, .. } => self,
            Traits { variables: 0, reads_run: false, .. } => Self::STATE,
            _ => Self { next: None, ..self },
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Local(LocalId),
    Def(DefId),
}

/// How a procedure is called.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Use {
    Value,
    /// A function definition at one argument.
    Point,
    Action {
        target: usize,
        sites: bool,
    },
}

/// One inlined call or `LET`: what has been lowered for its names so far.
#[derive(Default)]
pub(super) struct Scope {
    /// The procedure whose slots these are.
    pub owner: Option<usize>,
    /// The banks that cannot change while the scope is open.
    pub stable: u32,
    pub forget: RefCell<Vec<Slot>>,
    pub lowered: RefCell<FxHashMap<(Key, Mode), Expr>>,
    pub procedures: RefCell<FxHashMap<(DefId, Mode, Use), usize>>,
}

impl Scope {
    pub(super) fn around(&self, body: Expr) -> Expr {
        let forget = self.forget.borrow();
        if forget.is_empty() || matches!(body.op, Op::Const(_) | Op::Var(_) | Op::Local(_)) {
            return body;
        }
        let span = body.span;
        Expr::new(Op::Let(forget.clone(), body), span)
    }

    pub(super) fn around_act(&self, body: Act) -> Act {
        let forget = self.forget.borrow();
        if forget.is_empty() { body } else { Act::All(vec![Act::Forget(forget.clone()), body]) }
    }
}

/// A piece of the tree with the meanings of its free names.
#[derive(Clone)]
pub(super) struct Closure<'s> {
    pub expr: &'s tree::Expr,
    pub env: Env<'s>,
}

pub(super) enum Meaning<'s> {
    /// A slot or a constant.
    Value(LocalId, Expr),
    Argument(LocalId, Closure<'s>, Traits, Rc<Scope>),
    Definitions(&'s [DefId], Rc<Scope>),
}

#[derive(Clone, Default)]
pub(super) struct Env<'s>(Option<Rc<Link<'s>>>);

struct Link<'s> {
    meaning: Meaning<'s>,
    outer: Env<'s>,
    traits: Traits,
    lowest_slot: Slot,
}

impl<'s> Env<'s> {
    pub(super) fn with(&self, meaning: Meaning<'s>) -> Self {
        let (traits, slot) = match &meaning {
            Meaning::Value(_, value) => (Traits::default(), value.facts.free),
            Meaning::Argument(_, closure, traits, _) => (*traits, closure.env.lowest_slot()),
            Meaning::Definitions(..) => (Traits::default(), Slot::MAX),
        };
        let (traits, lowest_slot) = (traits.and(self.traits()), slot.min(self.lowest_slot()));
        Self(Some(Rc::new(Link { meaning, outer: self.clone(), traits, lowest_slot })))
    }

    /// The traits of all arguments in scope.
    pub(super) fn traits(&self) -> Traits {
        self.0.as_ref().map_or_else(Traits::default, |link| link.traits)
    }

    /// The lowest slot that any name in scope can read.
    pub(super) fn lowest_slot(&self) -> Slot {
        self.0.as_ref().map_or(Slot::MAX, |link| link.lowest_slot)
    }

    /// Each meaning, innermost first, with the environment that ends in it.
    pub(super) fn meanings(&self) -> impl Iterator<Item = (&Meaning<'s>, &Self)> {
        std::iter::successors(Some(self), |env| env.0.as_ref().map(|link| &link.outer))
            .filter_map(|env| Some((&env.0.as_ref()?.meaning, env)))
    }

    pub(super) fn local(&self, wanted: LocalId) -> Option<&Meaning<'s>> {
        self.meanings().map(|(meaning, _)| meaning).find(
            |meaning| matches!(meaning, Meaning::Value(local, _) | Meaning::Argument(local, ..) if *local == wanted),
        )
    }

    /// The environment and scope of the `LET` that defines `wanted`.
    pub(super) fn definition(&self, wanted: DefId) -> Option<(Self, Rc<Scope>)> {
        self.meanings().find_map(|(meaning, env)| match meaning {
            Meaning::Definitions(defs, scope) if defs.contains(&wanted) => Some((env.clone(), scope.clone())),
            _ => None,
        })
    }
}
