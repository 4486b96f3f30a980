//! Follows every branch of an action from left to right, as the checker does, noting what each assigns.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::env::Term;
use super::facts::Facts;
use crate::tree::{BinaryOp, DefId, Expr, ExprKind, Level, UnaryOp, VarId};
use crate::{Span, Spec};

/// Limits on the work for one action. Beyond them the lint says that it is incomplete.
const MAX_BRANCHES: usize = 2048;
const MAX_STEPS: usize = 1_000_000;

/// The conjunct that gives a variable its value.
#[derive(Clone)]
pub(super) struct Assignment<'a> {
    pub conjunct: Term<'a>,
    pub how: How<'a>,
}

#[derive(Clone)]
pub(super) enum How<'a> {
    Equal(Term<'a>),
    Unchanged,
    /// `\in`, `\subseteq`, or a whole step.
    Chosen,
}

/// An alternative that gives a variable no value, although one beside it does.
#[derive(Clone)]
pub(super) struct Omission<'a> {
    pub arm: Arm<'a>,
    /// A later choice also sets the variable on some arms only, so the two may go together.
    pub uncertain: bool,
}

#[derive(Clone)]
pub(super) enum Arm<'a> {
    Written {
        term: Term<'a>,
        in_chain: bool,
    },
    /// The case of `p => A` in which `p` is false.
    FalsePremise(Term<'a>),
}

impl<'a> Arm<'a> {
    pub(super) fn term(&self) -> &Term<'a> {
        let (Arm::Written { term, .. } | Arm::FalsePremise(term)) = self;
        term
    }
}

#[derive(Clone, Default)]
pub(super) struct Branch<'a> {
    pub assigned: BTreeMap<VarId, Assignment<'a>>,
    pub omitted: BTreeMap<VarId, Omission<'a>>,
    facts: Facts,
}

impl Branch<'_> {
    /// Branches with the same key give the same findings from here on, or nearly so.
    fn key(&self) -> (Vec<VarId>, Vec<(VarId, Span)>) {
        let omitted =
            self.omitted.iter().map(|(variable, omission)| (*variable, omission.arm.term().expr.span));
        (self.assigned.keys().copied().collect(), omitted.collect())
    }
}

pub(super) struct EarlyRead<'a> {
    pub variable: VarId,
    pub at: &'a Expr,
    /// The conjuncts from the one that reads the variable to the one that sets it.
    pub until_set: Option<&'a [Expr]>,
    pub uncertain: bool,
}

pub(super) struct SecondAssignment<'a> {
    pub variable: VarId,
    pub first: Assignment<'a>,
    pub second: Assignment<'a>,
    pub uncertain: bool,
}

pub(super) struct Walker<'a> {
    pub spec: &'a Spec,
    /// `State` for an initial predicate, which assigns `x`; `Action` for an action, which assigns `x'`.
    pub level: Level,
    pub early_reads: Vec<EarlyRead<'a>>,
    pub second_assignments: Vec<SecondAssignment<'a>>,
    /// The branches of the parts of each `\cdot`, which must each be complete.
    pub inner_steps: Vec<(Term<'a>, Vec<Branch<'a>>)>,
    /// From where each definition was called as an action.
    pub call_sites: FxHashMap<DefId, FxHashSet<Span>>,
    pub exhausted: bool,
    open_calls: Vec<DefId>,
    steps: usize,
}

type Branches<'a> = Vec<Branch<'a>>;

impl<'a> Walker<'a> {
    pub(super) fn new(spec: &'a Spec, level: Level) -> Self {
        let (early_reads, second_assignments, inner_steps, call_sites, open_calls) = Default::default();
        Walker {
            spec,
            level,
            early_reads,
            second_assignments,
            inner_steps,
            call_sites,
            exhausted: false,
            open_calls,
            steps: 0,
        }
    }

    fn may_step(&mut self) -> bool {
        self.steps += 1;
        self.exhausted |= self.steps > MAX_STEPS;
        self.steps <= MAX_STEPS
    }

    pub(super) fn action(&mut self, term: &Term<'a>, branches: Branches<'a>) -> Branches<'a> {
        self.steps += branches.len();
        if branches.is_empty() || !self.may_step() {
            return Vec::new();
        }
        if term.level() < self.level {
            return self.assume(term, true, branches);
        }
        crate::with_stack(|| self.action_of_kind(term, branches))
    }

    fn action_of_kind(&mut self, term: &Term<'a>, branches: Branches<'a>) -> Branches<'a> {
        match &term.expr.kind {
            ExprKind::And(items) => self.conjunction(term, items, branches),
            ExprKind::Or(items) => {
                let in_chain = !super::fixes::is_bulleted(self.spec, term.expr, items);
                let arms =
                    items.iter().map(|item| self.arm(term.part(item), in_chain, branches.clone())).collect();
                self.join(&branches, arms)
            }
            ExprKind::If(condition, then, otherwise) => {
                self.cases(term, [(&**condition, &**then)], Some(otherwise), branches)
            }
            ExprKind::Case(arms, other) => {
                self.cases(term, arms.iter().map(|(guard, value)| (guard, value)), other.as_deref(), branches)
            }
            ExprKind::Binary(BinaryOp::Implies, premise, conclusion) => {
                let premise = term.part(premise);
                let holds = self.test(&premise, true, branches.clone());
                let fails = (Arm::FalsePremise(term.clone()), self.assume(&premise, false, branches.clone()));
                let arms = vec![self.arm(term.part(conclusion), false, holds), fails];
                self.join(&branches, arms)
            }
            ExprKind::Exists(bounds, body) | ExprKind::Forall(bounds, body) => {
                bounds.iter().for_each(|bound| self.read(&term.part(&bound.set), &branches));
                self.action(&term.part(body), branches)
            }
            ExprKind::Binary(op @ (BinaryOp::Equal | BinaryOp::In | BinaryOp::SubsetEq), left, right) => {
                let Some(variable) = self.target(&term.part(left)) else {
                    return self.test(term, true, branches);
                };
                let value = term.part(right);
                self.read(&value, &branches);
                let how = if *op == BinaryOp::Equal { How::Equal(value) } else { How::Chosen };
                self.assign(variable, &Assignment { conjunct: term.clone(), how }, branches)
            }
            ExprKind::Unary(UnaryOp::Unchanged, operand) => {
                self.unchanged(term, &term.part(operand), branches, 0)
            }
            ExprKind::ActionOrStutter { action, subscript } => {
                let stutters = self.unchanged(term, &term.part(subscript), branches.clone(), 0);
                let arms = vec![
                    self.arm(term.part(action), false, branches.clone()),
                    (Arm::Written { term: term.clone(), in_chain: true }, stutters),
                ];
                self.join(&branches, arms)
            }
            ExprKind::ActionAndChange { action, subscript } => {
                let branches = self.action(&term.part(action), branches);
                self.read_variables(term.expr, &term.part(subscript), &branches);
                branches
            }
            ExprKind::Compose { first, second, .. } => self.compose(term, [first, second], branches),
            _ => self.call(term, branches),
        }
    }

    fn call(&mut self, term: &Term<'a>, branches: Branches<'a>) -> Branches<'a> {
        let Some(inner) = term.expand(self.spec) else { return self.test(term, true, branches) };
        let ExprKind::Call(def, _) = term.expr.kind else { return self.action(&inner, branches) };
        self.call_sites.entry(def).or_default().insert(term.expr.span);
        // The branches that end a recursion are followed; a deeper call only repeats them.
        self.within(def, |this| this.action(&inner, branches)).unwrap_or_default()
    }

    fn within<T>(&mut self, def: DefId, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        // `F(F(x))` opens a definition again without recursion.
        let reentries = if self.spec[def].recursive { 1 } else { 8 };
        if self.open_calls.iter().filter(|open| **open == def).count() >= reentries {
            return None;
        }
        self.open_calls.push(def);
        let result = work(self);
        self.open_calls.pop();
        Some(result)
    }

    fn conjunction(
        &mut self,
        term: &Term<'a>,
        items: &'a [Expr],
        mut branches: Branches<'a>,
    ) -> Branches<'a> {
        let mut reads_by_item = Vec::new();
        for (index, item) in items.iter().enumerate() {
            let known = self.early_reads.len();
            branches = self.action(&term.part(item), branches);
            for &(read, reader) in &reads_by_item {
                let read: &mut EarlyRead = &mut self.early_reads[read];
                if read.until_set.is_none()
                    && branches.iter().all(|branch| branch.assigned.contains_key(&read.variable))
                {
                    read.until_set = Some(&items[reader..=index]);
                }
            }
            reads_by_item.extend((known..self.early_reads.len()).map(|read| (read, index)));
        }
        branches
    }

    fn arm(&mut self, term: Term<'a>, in_chain: bool, branches: Branches<'a>) -> (Arm<'a>, Branches<'a>) {
        let branches = self.action(&term, branches);
        (Arm::Written { term, in_chain }, branches)
    }

    fn cases(
        &mut self,
        term: &Term<'a>,
        guarded: impl IntoIterator<Item = (&'a Expr, &'a Expr)>,
        other: Option<&'a Expr>,
        branches: Branches<'a>,
    ) -> Branches<'a> {
        let (mut arms, mut remaining) = (Vec::new(), branches.clone());
        for (guard, value) in guarded {
            let taken = self.test(&term.part(guard), true, remaining.clone());
            arms.push(self.arm(term.part(value), false, taken));
            remaining = self.assume(&term.part(guard), false, remaining);
        }
        arms.extend(other.map(|other| self.arm(term.part(other), false, remaining)));
        self.join(&branches, arms)
    }

    /// Brings the arms of a choice together, noting on each what the others assign and it does not.
    fn join(&mut self, before: &[Branch<'a>], arms: Vec<(Arm<'a>, Branches<'a>)>) -> Branches<'a> {
        let assigned_within = |variable: &VarId, assignment: &Assignment| {
            let same = |earlier: &Assignment| std::ptr::eq(earlier.conjunct.expr, assignment.conjunct.expr);
            !before.iter().any(|branch| branch.assigned.get(variable).is_some_and(same))
        };
        let all = arms.iter().flat_map(|(_, branches)| branches).flat_map(|branch| &branch.assigned);
        let gained: FxHashSet<VarId> = all
            .filter(|(variable, how)| assigned_within(variable, how))
            .map(|(variable, _)| *variable)
            .collect();
        let (mut joined, mut by_key) = (Branches::new(), FxHashMap::default());
        for (arm, branches) in arms {
            for mut branch in branches {
                for variable in gained.iter().filter(|variable| !branch.assigned.contains_key(variable)) {
                    let omission = branch
                        .omitted
                        .entry(*variable)
                        .or_insert_with(|| Omission { arm: arm.clone(), uncertain: false });
                    omission.uncertain |= before.iter().any(|earlier| earlier.omitted.contains_key(variable));
                }
                let index = *by_key.entry(branch.key()).or_insert(joined.len());
                match joined.get_mut(index) {
                    Some(same) => same.facts.intersect(&branch.facts),
                    None => joined.push(branch),
                }
            }
        }
        self.exhausted |= joined.len() > MAX_BRANCHES;
        joined.truncate(MAX_BRANCHES);
        joined
    }

    fn compose(&mut self, term: &Term<'a>, parts: [&'a Expr; 2], mut branches: Branches<'a>) -> Branches<'a> {
        for part in parts.map(|part| term.part(part)) {
            let inner = self.action(&part, vec![Branch::default()]);
            self.inner_steps.push((part, inner));
        }
        for variable in (0..self.spec.variables.len() as u32).map(VarId) {
            branches =
                self.assign(variable, &Assignment { conjunct: term.clone(), how: How::Chosen }, branches);
        }
        branches
    }

    /// The variable that an expression would assign if it stood to the left of `=`.
    fn target(&self, left: &Term<'a>) -> Option<VarId> {
        let mut left = left.chase(self.spec);
        if self.level == Level::Action {
            let ExprKind::Unary(UnaryOp::Prime, inner) = &left.expr.kind else { return None };
            left = left.part(inner).chase(self.spec);
        }
        if let ExprKind::Var(variable) = left.expr.kind { Some(variable) } else { None }
    }

    fn assign(
        &mut self,
        variable: VarId,
        assignment: &Assignment<'a>,
        mut branches: Branches<'a>,
    ) -> Branches<'a> {
        let uncertain = branches.iter().any(|branch| !branch.assigned.contains_key(&variable));
        for branch in &mut branches {
            branch.omitted.remove(&variable);
            let Some(first) = branch.assigned.get(&variable) else {
                branch.assigned.insert(variable, assignment.clone());
                continue;
            };
            self.second_assignments.push(SecondAssignment {
                variable,
                first: first.clone(),
                second: assignment.clone(),
                uncertain,
            });
        }
        branches
    }

    fn unchanged(
        &mut self,
        conjunct: &Term<'a>,
        operand: &Term<'a>,
        branches: Branches<'a>,
        depth: usize,
    ) -> Branches<'a> {
        let operand = operand.chase(self.spec);
        match &operand.expr.kind {
            _ if !self.may_step() => Vec::new(),
            ExprKind::Var(variable) => self.assign(
                *variable,
                &Assignment { conjunct: conjunct.clone(), how: How::Unchanged },
                branches,
            ),
            ExprKind::Tuple(items) if depth < 64 => items.iter().fold(branches, |branches, item| {
                self.unchanged(conjunct, &operand.part(item), branches, depth + 1)
            }),
            _ => {
                self.read_variables(conjunct.expr, &operand, &branches);
                branches
            }
        }
    }

    /// Evaluates a condition, and keeps the branches on which it can have this truth value.
    fn test(&mut self, condition: &Term<'a>, truth: bool, branches: Branches<'a>) -> Branches<'a> {
        self.read(condition, &branches);
        self.assume(condition, truth, branches)
    }

    fn assume(&self, condition: &Term<'a>, truth: bool, mut branches: Branches<'a>) -> Branches<'a> {
        let facts = Facts::of(self.spec, condition, truth);
        branches.retain(|branch| branch.facts.allows(&facts));
        branches.iter_mut().for_each(|branch| branch.facts.extend(&facts));
        branches
    }

    /// Evaluates an expression for its value, which needs every variable in it to be set.
    fn read(&mut self, term: &Term<'a>, branches: &[Branch<'a>]) {
        let all_set = branches.iter().all(|branch| branch.assigned.len() == self.spec.variables.len());
        if all_set || term.level() < self.level || !self.may_step() {
            return;
        }
        crate::with_stack(|| match &term.expr.kind {
            ExprKind::Var(_) if self.level == Level::State => self.read_variables(term.expr, term, branches),
            ExprKind::Unary(UnaryOp::Prime | UnaryOp::Unchanged, operand) => {
                self.read_variables(term.expr, &term.part(operand), branches)
            }
            ExprKind::Enabled { .. } | ExprKind::Compose { .. } => {}
            ExprKind::If(condition, then, otherwise) => {
                let holds = self.test(&term.part(condition), true, branches.to_vec());
                self.read(&term.part(then), &holds);
                self.read(
                    &term.part(otherwise),
                    &self.assume(&term.part(condition), false, branches.to_vec()),
                );
            }
            ExprKind::And(items) | ExprKind::Or(items) => {
                let goes_on = matches!(term.expr.kind, ExprKind::And(_));
                items
                    .iter()
                    .fold(branches.to_vec(), |branches, item| self.test(&term.part(item), goes_on, branches));
            }
            ExprKind::Binary(BinaryOp::Implies, premise, conclusion) => {
                let holds = self.test(&term.part(premise), true, branches.to_vec());
                self.read(&term.part(conclusion), &holds);
            }
            kind => match (term.expand(self.spec), kind) {
                (Some(inner), ExprKind::Call(def, _)) => {
                    self.within(*def, |this| this.read(&inner, branches)).unwrap_or_default()
                }
                (Some(inner), _) => self.read(&inner, branches),
                (None, _) => term.expr.for_each_child(|child| self.read(&term.part(child), branches)),
            },
        });
    }

    fn read_variables(&mut self, at: &'a Expr, operand: &Term<'a>, branches: &[Branch<'a>]) {
        for variable in operand.variables(self.spec) {
            let unset = branches.iter().filter(|branch| !branch.assigned.contains_key(&variable)).count();
            if unset > 0
                && !self.early_reads.iter().any(|read| read.variable == variable && read.at.span == at.span)
            {
                self.early_reads.push(EarlyRead {
                    variable,
                    at,
                    until_set: None,
                    uncertain: unset < branches.len(),
                });
            }
        }
    }
}
