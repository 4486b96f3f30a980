//! What each definition can reach, found before anything is lowered.

use rustc_hash::FxHashSet;
use specula_tla::Spec;
use specula_tla::tree::{Body, DefId, Expr, ExprKind, UnaryOp};

use super::builtins::{self, Builtin};
use super::ir::Special;
use crate::native::Effect;

/// A superset of what evaluating an expression can involve.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Traits {
    /// Bit `i % 128` for each variable `i` that it mentions.
    pub variables: u128,
    pub primes: bool,
    /// Has an `ENABLED`, whose own primes do not count.
    pub enabled: bool,
    pub temporal: bool,
    pub impure: bool,
    pub reads_run: bool,
}

pub(crate) fn variable_bit(index: usize) -> u128 {
    1 << (index % 128)
}

/// The variables, out of `count`, whose bits are set.
#[inline(always)]
pub(crate) fn variables_in(bits: u128, count: usize) -> impl Iterator<Item = usize> {
    let (mut word, mut first) = (bits as u64, 0);
    std::iter::from_fn(move || {
        while word == 0 {
            first += 64;
            if first >= count {
                return None;
            }
            word = (bits >> (first % 128)) as u64;
        }
        let variable = first + word.trailing_zeros() as usize;
        word &= word - 1;
        (variable < count).then_some(variable)
    })
}

impl Traits {
    pub(crate) fn and(self, other: Self) -> Self {
        Self {
            variables: self.variables | other.variables,
            primes: self.primes || other.primes,
            enabled: self.enabled || other.enabled,
            temporal: self.temporal || other.temporal,
            impure: self.impure || other.impure,
            reads_run: self.reads_run || other.reads_run,
        }
    }

    /// `named` gives the traits of what a call or a local name refers to.
    pub(crate) fn of(expr: &Expr, named: &impl Fn(&ExprKind) -> Self) -> Self {
        use specula_tla::tree::{BinaryOp, UnboundedOp};
        let mut traits = Self::default();
        crate::with_stack(|| expr.for_each_child(|child| traits = traits.and(Self::of(child, named))));
        match &expr.kind {
            ExprKind::Var(variable) => traits.variables |= variable_bit(variable.index()),
            ExprKind::Call(..) | ExprKind::Local(_) | ExprKind::CallLocal(..) => {
                traits = traits.and(named(&expr.kind))
            }
            ExprKind::Enabled { .. } => (traits.primes, traits.enabled) = (false, true),
            ExprKind::Unary(UnaryOp::Prime | UnaryOp::Unchanged, _)
            | ExprKind::ActionOrStutter { .. }
            | ExprKind::ActionAndChange { .. }
            | ExprKind::Compose { .. } => traits.primes = true,
            ExprKind::Unary(UnaryOp::Always | UnaryOp::Eventually, _)
            | ExprKind::Binary(BinaryOp::LeadsTo | BinaryOp::WhilePlus, ..)
            | ExprKind::Unbounded(UnboundedOp::TemporalExists | UnboundedOp::TemporalForall, ..)
            | ExprKind::Fairness { .. } => traits.temporal = true,
            _ => {}
        }
        traits
    }
}

/// The traits of every definition, given constant arguments.
pub(crate) fn of_definitions(spec: &Spec) -> Vec<Traits> {
    let mut callers = vec![Vec::new(); spec.defs.len()];
    let mut rebound = FxHashSet::default();
    let mut traits = vec![Traits::default(); spec.defs.len()];
    for (index, def) in spec.defs.iter().enumerate() {
        match &def.body {
            Body::Expr(body) => scan(body, index, &mut callers, &mut rebound),
            Body::Native { module, operator } => {
                traits[index] = of_builtin(builtins::find(module, operator.name))
            }
            Body::Unset => {}
        }
    }
    // Under ENABLED these are variables of their own, whatever they stand for elsewhere.
    for def in rebound {
        traits[def.index()].variables = u128::MAX;
    }
    let mut pending: std::collections::BTreeSet<usize> = (0..spec.defs.len()).collect();
    while let Some(index) = pending.pop_first() {
        let Some(body) = spec.defs[index].expr() else { continue };
        let named = |kind: &ExprKind| {
            if let ExprKind::Call(def, _) = kind { traits[def.index()] } else { Traits::default() }
        };
        let found = Traits::of(body, &named).and(traits[index]);
        if found != traits[index] {
            traits[index] = found;
            pending.extend(&callers[index]);
        }
    }
    traits
}

fn scan(expr: &Expr, owner: usize, callers: &mut [Vec<usize>], rebound: &mut FxHashSet<DefId>) {
    match &expr.kind {
        ExprKind::Call(def, _) => callers[def.index()].push(owner),
        ExprKind::Enabled { rebinds, .. }
        | ExprKind::Compose { rebinds, .. }
        | ExprKind::Fairness { rebinds, .. } => {
            rebound.extend(rebinds);
        }
        _ => {}
    }
    crate::with_stack(|| expr.for_each_child(|child| scan(child, owner, callers, rebound)));
}

fn of_builtin(builtin: Option<Builtin>) -> Traits {
    match builtin {
        Some(Builtin::Native(native)) => {
            Traits { impure: native.effect == Effect::Impure, ..Traits::default() }
        }
        Some(Builtin::Special(Special::Assert | Special::AssertError)) => Traits::default(),
        Some(Builtin::Special(_)) => Traits { impure: true, reads_run: true, ..Traits::default() },
        _ => Traits::default(),
    }
}
