//! Lowers the resolved tree to the [`ir`], from which [`crate::run`] makes closures.

mod actions;
mod builtins;
mod calls;
mod env;
pub(crate) mod ir;
pub(crate) mod reads;
mod temporal;
pub(crate) mod traits;
mod values;

use std::rc::Rc;
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;
use specula_tla::tree::{self, DefId, ExprKind};
use specula_tla::{Span, Spec};

pub(crate) use env::Mode;
pub(crate) use temporal::{Atoms, Formula};

use crate::run::{Emitter, Machine, Program, Setting};
use crate::{Error, Result, Value};
use env::{Env, Meaning, Scope};
use ir::{Expr, Facts, Op, Procedure, Routine, Slot, Variable};
use traits::Traits;

/// What all code of one model is compiled from.
pub(crate) struct Source {
    pub spec: Arc<Spec>,
    pub setting: Arc<Setting>,
    /// The operators that label steps wherever they are called.
    pub named_actions: Vec<DefId>,
    traits: Vec<Traits>,
    constants: Mutex<FxHashMap<DefId, Arc<OnceLock<Value>>>>,
}

impl Source {
    pub(crate) fn new(spec: Arc<Spec>, setting: Setting, named_actions: Vec<DefId>) -> Self {
        let traits = traits::of_definitions(&spec);
        Self { spec, setting: Arc::new(setting), named_actions, traits, constants: Mutex::default() }
    }

    pub(crate) fn traits(&self, def: DefId) -> Traits {
        self.traits[def.index()]
    }
}

/// An action or a disjunct of one, as coverage and labels name it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SiteInfo {
    pub is_action: bool,
    /// For a disjunct, the action around it.
    pub def: Option<DefId>,
    pub name: Arc<str>,
    pub span: Span,
}

/// One copy of the state variables.
struct Bank {
    first: Slot,
    /// How deeply `ENABLED` and `\cdot` nest here; the bank's bit in [`Facts::banks`].
    depth: u32,
    /// Substitutions that are variables of their own in this bank, in the slots after the real ones.
    rebinds: Vec<DefId>,
    /// Whether it serves every `ENABLED` of its depth, each of which sets the contents aside.
    shared: bool,
}

/// Compiles any number of entry points into one [`Program`].
pub(crate) struct Compiler<'s> {
    source: &'s Source,
    spec: &'s Spec,
    slots: Slot,
    banks: Vec<Bank>,
    procedures: Vec<Procedure>,
    root: Rc<Scope>,
    /// The procedure to which new slots belong.
    owner: Option<usize>,
    /// How many calls are being inlined around this point.
    depth: usize,
    lowered_nodes: usize,
    /// Whether to add probes, so that steps can be explained.
    probes: bool,
    pub sites: Vec<SiteInfo>,
    /// Whether the code can observe the order of the search, through registers or counters.
    pub observes_order: bool,
    /// For an atom `<<A>>_v`, the atom `ENABLED <<A>>_v`.
    pub enabling: FxHashMap<usize, usize>,
    pub emitter: Emitter,
}

impl<'s> Compiler<'s> {
    pub(crate) fn new(source: &'s Source, probes: bool) -> Self {
        let mut compiler = Self {
            source,
            spec: &source.spec,
            slots: 0,
            banks: Vec::new(),
            procedures: Vec::new(),
            root: Rc::default(),
            owner: None,
            depth: 0,
            lowered_nodes: 0,
            probes,
            sites: Vec::new(),
            observes_order: false,
            enabling: FxHashMap::default(),
            emitter: Emitter::new(source.spec.variables.len(), source.setting.tlc_order),
        };
        compiler.new_bank(0, Vec::new());
        compiler.new_bank(1, Vec::new());
        compiler
    }

    /// All that has been lowered so far, ready to run.
    pub(crate) fn program(&mut self) -> Arc<Program> {
        Arc::new(Program {
            procedures: self.emitter.procedures(&self.procedures),
            slots: self.slots as usize,
            variables: self.spec.variables.len(),
            memos: self.emitter.memos,
            setting: self.source.setting.clone(),
        })
    }

    /// A definition's value, and the slots from which it reads its arguments.
    pub(crate) fn definition(&mut self, def: DefId, mode: Mode) -> (Expr, Vec<Slot>) {
        let (env, params) = self.bind_parameters(def, &Env::default());
        let body = match self.spec[def].expr() {
            Some(body) if !params.is_empty() => self.value(body, &env, mode),
            _ if params.is_empty() => self.call(def, &[], self.spec[def].span, &env, mode),
            _ => Expr::fail(
                Error::unsupported("a built-in operator cannot be evaluated by name"),
                self.spec[def].span,
            ),
        };
        (body, params)
    }

    pub(crate) fn expression(&mut self, expr: &'s tree::Expr) -> Expr {
        self.value(expr, &Env::default(), Mode::STATE)
    }

    /// The parts of a `VIEW`, as they are in the successor.
    pub(crate) fn view(&mut self, def: DefId) -> Vec<Expr> {
        match self.spec[def].expr() {
            Some(body) => {
                self.components(body, &Env::default(), Mode::STEP).into_iter().map(|part| part.0).collect()
            }
            None => vec![self.definition(def, Mode::SUCCESSOR).0],
        }
    }

    /// What a predicate is a conjunction of, looking through definitions without parameters.
    pub(crate) fn conjuncts_in(&self, expr: &Expr, found: &mut Vec<Expr>) {
        const MAX_CONJUNCTS: usize = 256;
        let inner = match &expr.op {
            _ if found.len() >= MAX_CONJUNCTS || expr.facts.impure || !expr.reads.is_complete() => None,
            Op::And(parts) => Some(parts.as_slice()),
            Op::Thunk(thunk) => Some(std::slice::from_ref(&thunk.expr)),
            Op::Call(index, args) if args.is_empty() => match &self.procedures[*index] {
                Procedure { body: Some(Routine::Value(body)), is_recursive: false, .. }
                    if matches!(body.op, Op::And(_)) =>
                {
                    Some(std::slice::from_ref(body))
                }
                _ => None,
            },
            _ => None,
        };
        match inner {
            Some(parts) => crate::with_stack(|| parts.iter().for_each(|part| self.conjuncts_in(part, found))),
            None => found.push(expr.clone()),
        }
    }

    fn evaluate_now(&mut self, expr: &Expr) -> Result<Value> {
        let code = self.emitter.value(expr);
        code.run(&mut Machine::new(&self.program()))
    }

    fn slot(&mut self) -> Slot {
        let slot = self.slots;
        self.slots += 1;
        if let Some(owner) = self.owner {
            self.procedures[owner].own.push(slot);
        }
        slot
    }

    fn owned_by<T>(&mut self, owner: Option<usize>, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.owner, owner);
        let result = lower(self);
        self.owner = outer;
        result
    }

    fn new_bank(&mut self, depth: u32, rebinds: Vec<DefId>) -> usize {
        let first = self.slots;
        for _ in 0..self.spec.variables.len() + rebinds.len() {
            self.slot();
        }
        self.banks.push(Bank { first, depth, rebinds, shared: false });
        self.banks.len() - 1
    }

    fn bank_bit(&self, bank: usize) -> u32 {
        1 << self.banks[bank].depth
    }

    fn bank_bits(&self, mode: Mode) -> u32 {
        self.bank_bit(mode.current) | mode.next.map_or(0, |next| self.bank_bit(next))
    }

    /// The variable at `offset` in a bank.
    fn variable(&self, bank: usize, offset: usize, name: &str, span: Span) -> Expr {
        let slot = self.banks[bank].first + offset as Slot;
        let facts = Facts { banks: self.bank_bit(bank), ..Facts::CONSTANT };
        Expr::with_facts(Op::Var(Variable { slot, bank, name: name.into() }), span, facts)
    }

    fn scope(&self, stable: u32) -> Rc<Scope> {
        Rc::new(Scope { owner: self.owner, stable, ..Scope::default() })
    }

    fn bind_slot(&mut self, local: tree::LocalId, env: &Env<'s>) -> (Env<'s>, Slot) {
        let slot = self.slot();
        (env.with(Meaning::Value(local, Expr::new(Op::Local(slot), self.spec[local].span))), slot)
    }

    fn bind_slots(&mut self, locals: &[tree::LocalId], env: &Env<'s>) -> (Env<'s>, Vec<Slot>) {
        let mut env = env.clone();
        let mut slots = Vec::new();
        for &local in locals {
            let slot;
            (env, slot) = self.bind_slot(local, &env);
            slots.push(slot);
        }
        (env, slots)
    }

    fn bind_parameters(&mut self, def: DefId, env: &Env<'s>) -> (Env<'s>, Vec<Slot>) {
        self.bind_slots(&self.spec[def].params, env)
    }

    fn definition_traits(&self, def: DefId, env: &Env<'s>) -> Traits {
        let own = self.source.traits(def);
        if !self.spec[def].nested {
            return own;
        }
        own.and(env.definition(def).map_or_else(|| env.traits(), |(home, _)| home.traits()))
    }

    fn traits(&self, expr: &tree::Expr, env: &Env<'s>) -> Traits {
        Traits::of(expr, &|kind| match kind {
            ExprKind::Call(def, _) => self.definition_traits(*def, env),
            ExprKind::Local(local) | ExprKind::CallLocal(local, _) => match env.local(*local) {
                Some(Meaning::Argument(_, _, traits, _)) => *traits,
                _ => Traits::default(),
            },
            _ => Traits::default(),
        })
    }
}
