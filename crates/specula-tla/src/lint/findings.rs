//! Turns what the walk over an action's branches saw into diagnostics.

use std::collections::BTreeMap;

use super::branches::{Arm, Assignment, Branch, EarlyRead, How, Omission, SecondAssignment, Walker};
use super::env::Term;
use super::{facts, fixes};
use crate::resolve::Symbol;
use crate::tree::{ExprKind, Level, UnaryOp, VarId};
use crate::{Diagnostic, Severity, Span};

fn severity(certain: bool) -> Severity {
    if certain { Severity::Error } else { Severity::Warning }
}

impl<'a> Walker<'a> {
    /// Everything that is wrong with `root`, which left these branches.
    pub(super) fn findings(&self, root: &Term<'a>, branches: &[Branch<'a>]) -> Vec<Diagnostic> {
        let mut found = self.missing(root, branches);
        found.extend(self.inner_steps.iter().flat_map(|(step, branches)| self.missing(step, branches)));
        found.extend(self.early_reads.iter().map(|read| self.early_read(read)));
        if self.level == Level::Action {
            let mut seen = rustc_hash::FxHashSet::default();
            let place = |twice: &SecondAssignment| {
                (twice.variable, twice.first.conjunct.expr.span, twice.second.conjunct.expr.span)
            };
            let distinct = self.second_assignments.iter().filter(|twice| seen.insert(place(twice)));
            found.extend(distinct.filter_map(|twice| self.second_assignment(twice)));
        }
        if self.exhausted {
            let message = "this has too many branches for the lint to follow them all";
            found.push(Diagnostic::warning(message, root.expr.span).with_code("lint-incomplete"));
        }
        found
    }

    /// `x'` in an action, `x` in an initial predicate.
    fn assigned_name(&self, variable: VarId) -> String {
        format!("{}{}", self.spec[variable].name, if self.level == Level::Action { "'" } else { "" })
    }

    /// What the text around a term calls a variable, if it can name it.
    fn name_at(&self, term: &Term, variable: VarId) -> Option<String> {
        let declared = self.spec[variable].span;
        let scope = self.spec.names.scope_of(term.owner)?;
        let names = scope.names.iter().filter(|(_, named)| named.symbol == Symbol::Var(variable));
        let declared_later = declared.file == term.expr.span.file && declared.start > term.expr.span.start;
        names.map(|(name, _)| name.to_string()).min().filter(|_| !declared_later)
    }

    fn missing(&self, root: &Term<'a>, branches: &[Branch<'a>]) -> Vec<Diagnostic> {
        let whole = Omission { arm: Arm::Written { term: root.clone(), in_chain: false }, uncertain: false };
        let mut by_place = BTreeMap::<(Span, bool), (Arm, Vec<VarId>)>::new();
        for branch in branches {
            let variables = (0..self.spec.variables.len() as u32).map(VarId);
            for variable in variables.filter(|variable| !branch.assigned.contains_key(variable)) {
                let omission = branch.omitted.get(&variable).unwrap_or(&whole);
                let arm = self.best_place(omission.arm.clone(), variable);
                let (_, variables) =
                    by_place.entry((arm.term().expr.span, omission.uncertain)).or_insert((arm, Vec::new()));
                variables.extend((!variables.contains(&variable)).then_some(variable));
            }
        }
        by_place
            .into_iter()
            .map(|((_, uncertain), (arm, variables))| self.missing_at(&arm, &variables, !uncertain))
            .collect()
    }

    /// Goes into the action that an arm calls, as long as an `UNCHANGED` there would affect no other arm.
    fn best_place(&self, mut arm: Arm<'a>, variable: VarId) -> Arm<'a> {
        while let Arm::Written { term, .. } = &arm {
            let inner = match &term.expr.kind {
                ExprKind::Exists(_, body) | ExprKind::Let(_, body) => Some(term.part(body)),
                ExprKind::And(items) => {
                    let is_action = |item: &&crate::tree::Expr| {
                        item.level >= self.level
                            && !matches!(item.kind, ExprKind::Unary(UnaryOp::Unchanged, _))
                    };
                    match items.iter().filter(is_action).collect::<Vec<_>>()[..] {
                        [only] => self.sole_callee(&term.part(only), variable),
                        _ => None,
                    }
                }
                _ => self.sole_callee(term, variable),
            };
            let Some(term) = inner else { break };
            arm = Arm::Written { term, in_chain: false };
        }
        arm
    }

    fn sole_callee(&self, call: &Term<'a>, variable: VarId) -> Option<Term<'a>> {
        let ExprKind::Call(def, _) = call.expr.kind else { return None };
        let alone =
            self.call_sites.get(&def).is_some_and(|sites| sites.len() == 1) && !self.spec[def].recursive;
        let is_override = |body: &Term| body.expr.span.file != self.spec[def].span.file;
        call.expand(self.spec)
            .filter(|body| alone && (is_override(body) || self.name_at(body, variable).is_some()))
    }

    fn missing_at(&self, arm: &Arm<'a>, variables: &[VarId], certain: bool) -> Diagnostic {
        let term = arm.term();
        let owner = &self.spec[term.owner];
        let list = variables
            .iter()
            .map(|variable| format!("`{}`", self.spec[*variable].name))
            .collect::<Vec<_>>()
            .join(", ");
        let is_whole = owner.expr().is_some_and(|body| std::ptr::eq(body, term.expr))
            && matches!(arm, Arm::Written { .. });
        let subject =
            if is_whole { format!("`{}`", owner.name) } else { format!("this branch of `{}`", owner.name) };
        let (verb, span) =
            (if certain { "gives" } else { "may give" }, if is_whole { owner.span } else { term.expr.span });
        if self.level == Level::State {
            let error = Diagnostic::new(
                severity(certain),
                format!("{subject} {verb} {list} no initial value"),
                Some(span),
            );
            let example = &self.spec[variables[0]].name;
            return error
                .with_code("missing-initial-value")
                .with_help(format!("add a conjunct `{example} = …` or `{example} \\in …`"));
        }
        let error =
            Diagnostic::new(severity(certain), format!("{subject} {verb} {list} no next value"), Some(span));
        let error = error.with_code("missing-unchanged");
        let names: Option<Vec<_>> = variables.iter().map(|variable| self.name_at(term, *variable)).collect();
        match (arm, names) {
            (Arm::FalsePremise(_), _) => error
                .with_help("`p => A` sets nothing where `p` is false; write `IF p THEN A ELSE UNCHANGED …`"),
            (Arm::Written { in_chain, .. }, Some(names)) if certain => Diagnostic {
                fix: Some(Box::new(fixes::add_unchanged(self.spec, term.expr, *in_chain, &names))),
                ..error
            },
            _ if certain => error.with_help("give each a next value, or list it in an `UNCHANGED`"),
            _ => error.with_help(
                "a later conjunct sets it in some cases only; make sure that one of the two always does",
            ),
        }
    }

    fn early_read(&self, read: &EarlyRead) -> Diagnostic {
        let name = self.assigned_name(read.variable);
        let message =
            format!("`{name}` {} read before it is set", if read.uncertain { "may be" } else { "is" });
        let error = Diagnostic::new(severity(!read.uncertain), message, Some(read.at.span))
            .with_code("read-before-set");
        if let Some(conjuncts @ [.., setter]) = read.until_set {
            let error = error.with_label(setter.span, "it is set here, and conjuncts are evaluated in order");
            return match fixes::move_up(self.spec, conjuncts, &name) {
                Some(fix) => Diagnostic { fix: Some(Box::new(fix)), ..error },
                None => error.with_help("move that conjunct before this one"),
            };
        }
        let error = error.with_help(format!(
            "only a conjunct `{name} = …` or `{name} \\in …` sets it, and that must come first"
        ));
        match &read.at.kind {
            ExprKind::Unary(UnaryOp::Prime, operand) if !read.uncertain => error.with_fix(
                "or read the current value",
                read.at.span,
                self.spec.sources.text(operand.span),
            ),
            _ => error,
        }
    }

    /// The checker takes a second assignment as a test of the first. Trace specifications rely on that, so
    /// it is reported only where it looks like an update, and is an error only where it can never hold.
    fn second_assignment(&self, twice: &SecondAssignment<'a>) -> Option<Diagnostic> {
        let SecondAssignment { variable, first, second, .. } = twice;
        let impossible = match (&first.how, &second.how) {
            (How::Equal(value), How::Unchanged) | (How::Unchanged, How::Equal(value)) => {
                let is_test =
                    matches!(second.how, How::Equal(_)) && first.conjunct.owner != second.conjunct.owner;
                if self.is_variable(value, *variable) || (is_test && !self.is_update(value, *variable)) {
                    return None;
                }
                self.always_changes(value, *variable)
            }
            (How::Equal(one), How::Equal(other)) => {
                let is_test =
                    first.conjunct.owner != second.conjunct.owner && !self.is_update(other, *variable);
                if is_test || one.fingerprint(self.spec) == other.fingerprint(self.spec) {
                    return None;
                }
                self.always_differ(one, other, *variable)
            }
            _ => return None,
        };
        // Across definitions, a contradiction may be meant: `Next /\ UNCHANGED x` picks the steps that keep `x`.
        let certain = impossible && !twice.uncertain && first.conjunct.owner == second.conjunct.owner;
        let name = self.assigned_name(*variable);
        let consequence = if impossible {
            "so this branch can never be taken"
        } else {
            "so this branch is taken only where both agree"
        };
        let error = Diagnostic::new(
            severity(certain),
            format!("`{name}` is set twice, {consequence}"),
            Some(second.conjunct.expr.span),
        )
        .with_code("double-assignment")
        .with_label(first.conjunct.expr.span, "first set here");
        Some(match [first, second].into_iter().find_map(|assignment| self.without(assignment, *variable)) {
            Some(fix) => Diagnostic { fix: Some(Box::new(fix)), ..error },
            None => error.with_help(format!("make both changes in one `{name} = …`")),
        })
    }

    /// The edit that takes a variable out of an `UNCHANGED`.
    fn without(&self, assignment: &Assignment<'a>, variable: VarId) -> Option<crate::Fix> {
        let conjunct = &assignment.conjunct;
        let ExprKind::Unary(UnaryOp::Unchanged, operand) = &conjunct.expr.kind else { return None };
        let items = if let ExprKind::Tuple(items) = &operand.kind {
            &items[..]
        } else {
            std::slice::from_ref(&**operand)
        };
        let mut kept = Vec::new();
        for item in items {
            let variables = conjunct.part(item).variables(self.spec);
            if !variables.contains(&variable) {
                kept.push(self.spec.sources.text(item.span).to_owned());
                continue;
            }
            for other in variables.into_iter().filter(|other| *other != variable) {
                kept.push(self.name_at(conjunct, other)?);
            }
        }
        fixes::keep_unchanged(self.spec, conjunct.expr, &self.spec[variable].name, &kept)
    }

    fn is_variable(&self, term: &Term<'a>, variable: VarId) -> bool {
        matches!(term.chase(self.spec).expr.kind, ExprKind::Var(found) if found == variable)
    }

    fn is_update(&self, value: &Term<'a>, variable: VarId) -> bool {
        value.variables(self.spec).contains(&variable)
    }

    /// `k`, if the value is `x + k` or `x - k` for a literal `k`, or `x` itself.
    fn offset(&self, value: &Term<'a>, variable: VarId) -> Option<i128> {
        let value = value.chase(self.spec);
        if self.is_variable(&value, variable) {
            return Some(0);
        }
        let (name @ ("+" | "-"), [left, right]) = value.native_call(self.spec)? else { return None };
        let ExprKind::Int(amount) = value.part(right).chase(self.spec).expr.kind else { return None };
        self.is_variable(&value.part(left), variable).then_some(if name == "+" { amount } else { -amount })
    }

    fn always_changes(&self, value: &Term<'a>, variable: VarId) -> bool {
        let value = value.chase(self.spec);
        match (&value.expr.kind, value.native_call(self.spec)) {
            (ExprKind::Unary(UnaryOp::Not, operand), _) => self.is_variable(&value.part(operand), variable),
            (_, Some(("Append" | "Tail", [sequence, ..]))) => {
                self.is_variable(&value.part(sequence), variable)
            }
            _ => self.offset(&value, variable).is_some_and(|offset| offset != 0),
        }
    }

    fn always_differ(&self, one: &Term<'a>, other: &Term<'a>, variable: VarId) -> bool {
        let literals = facts::literal(self.spec, one).zip(facts::literal(self.spec, other));
        let offsets = self.offset(one, variable).zip(self.offset(other, variable));
        literals.is_some_and(|(one, other)| one != other)
            || offsets.is_some_and(|(one, other)| one != other)
            || (self.is_variable(one, variable) && self.always_changes(other, variable))
            || (self.is_variable(other, variable) && self.always_changes(one, variable))
    }
}
