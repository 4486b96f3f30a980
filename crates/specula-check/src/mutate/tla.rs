//! Mutants of written TLA+, as changes to its resolved tree.

use std::collections::BTreeSet;

use specula_tla::tree::{BinaryOp, Body, DefId, Expr, ExprKind, Level, UnaryOp};
use specula_tla::{Behavior, FileId, Span, Spec};

use super::candidates::{self, Candidate, one_line};
use crate::Loaded;
use crate::project::Locator;
use crate::report::MutantKind;

const SHIFTS: [(&str, &str); 4] = [("<", "<="), ("<=", "<"), (">", ">="), (">=", ">")];
const NUMERIC: [&str; 7] = ["+", "-", "*", "%", "\\div", "Len", "Cardinality"];

/// Another expression for the one at the same span.
pub(super) struct Edit {
    def: DefId,
    with: Expr,
}

impl Edit {
    pub(super) fn apply(&self, spec: &mut Spec) {
        fn replace(expr: &mut Expr, with: &Expr) {
            if expr.span == with.span {
                *expr = with.clone();
            } else {
                expr.for_each_child_mut(|child| replace(child, with));
            }
        }
        if let Body::Expr(body) = &mut spec.defs[self.def.index()].body {
            replace(body, &self.with);
        }
    }
}

/// Each comes without its edit, which stands beside it. `shared` gets the helpers that are left alone.
pub(super) fn candidates(
    loaded: &Loaded,
    locator: &Locator,
    shared: &mut Vec<String>,
) -> Vec<(Candidate, Edit)> {
    let (model, spec) = (&loaded.model, loaded.model.spec());
    let mut walker = Walker {
        spec,
        locator,
        generated: loaded.derived.as_ref().and(spec.sources.files().next()).map(|(file, _)| file),
        protected: used_by_properties(spec, model.config()),
        seen: BTreeSet::new(),
        pending: Vec::new(),
        action: String::new(),
        def: DefId(0),
        shared,
        found: Vec::new(),
    };
    for def in model.actions().iter().filter_map(|action| action.def) {
        walker.action(def, spec[def].expr());
    }
    // The guards that stand outside any action.
    match &model.config().behavior {
        Behavior::InitNext { next, .. } => walker.action(next.def, spec[next.def].expr()),
        Behavior::Specification(entry) => {
            for def in BTreeSet::from_iter(spec.reachable([entry.def])) {
                let mut pending =
                    Vec::from_iter(spec[def].expr().filter(|_| spec[def].level == Level::Temporal));
                while let Some(expr) = pending.pop() {
                    match &expr.kind {
                        ExprKind::ActionOrStutter { action, .. } => match action.kind {
                            ExprKind::Call(next, _) => walker.action(next, spec[next].expr()),
                            _ => walker.action(def, Some(action)),
                        },
                        _ => expr.for_each_child(|child| pending.push(child)),
                    }
                }
            }
        }
        Behavior::None => {}
    }
    walker.found
}

/// A change to one of these would change what is checked. An action that a property names, as in `ENABLED`, is
/// meant to be the model's own.
fn used_by_properties(spec: &Spec, config: &specula_tla::Model) -> BTreeSet<DefId> {
    let lists = [&config.invariants, &config.properties, &config.constraints, &config.action_constraints];
    let mut used: BTreeSet<_> = lists.into_iter().flatten().map(|entry| entry.def).collect();
    let mut pending: Vec<_> = used.iter().filter_map(|def| spec[*def].expr()).collect();
    while let Some(expr) = pending.pop() {
        if let ExprKind::Call(def, _) = expr.kind
            && spec[def].level != Level::Action
            && used.insert(def)
        {
            pending.extend(spec[def].expr());
        }
        expr.for_each_child(|child| pending.push(child));
    }
    used
}

struct Walker<'s> {
    spec: &'s Spec,
    locator: &'s Locator,
    /// The file of a derived module, whose mutants are made in Rust.
    generated: Option<FileId>,
    protected: BTreeSet<DefId>,
    seen: BTreeSet<DefId>,
    pending: Vec<DefId>,
    action: String,
    /// The definition that is being walked.
    def: DefId,
    shared: &'s mut Vec<String>,
    found: Vec<(Candidate, Edit)>,
}

impl Walker<'_> {
    /// Walks it, and the helpers that no earlier action has used.
    fn action(&mut self, def: DefId, body: Option<&Expr>) {
        if !self.seen.insert(def) {
            return;
        }
        let spec = self.spec;
        (self.action, self.def) = (spec[def].name.to_string(), def);
        body.into_iter().for_each(|body| self.walk(body));
        while let Some(helper) = self.pending.pop() {
            self.def = helper;
            let known = self.found.len();
            spec[helper].expr().into_iter().for_each(|body| self.walk(body));
            if self.protected.contains(&helper) && self.found.drain(known..).count() > 0 {
                self.shared.push(spec[helper].name.to_string());
            }
        }
    }

    fn walk(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::And(parts) if expr.level == Level::Action => {
                parts.iter().filter(|part| part.level < Level::Action).for_each(|part| self.guard(part));
            }
            ExprKind::If(condition, _, otherwise) => {
                self.guard(condition);
                // Where the other branch does nothing, taking it always would only drop the updates.
                if !matches!(otherwise.kind, ExprKind::Unary(UnaryOp::Unchanged, _) | ExprKind::Var(_)) {
                    self.force(condition, false);
                }
            }
            ExprKind::Case(arms, _) => arms.iter().for_each(|(guard, _)| self.guard(guard)),
            ExprKind::Binary(operator, left, right) => self.binary(expr, *operator, left, right),
            ExprKind::Call(def, arguments) => {
                self.pending.extend(self.seen.insert(*def).then_some(*def));
                self.comparison(expr, *def, arguments);
            }
            _ => {}
        }
        expr.for_each_child(|child| self.walk(child));
    }

    fn guard(&mut self, guard: &Expr) {
        match &guard.kind {
            ExprKind::And(parts) => parts.iter().for_each(|part| self.guard(part)),
            // A parameter may stand for an action.
            ExprKind::Bool(_) | ExprKind::CallLocal(..) => {}
            _ => self.force(guard, true),
        }
    }

    fn force(&mut self, guard: &Expr, value: bool) {
        let with = Expr { kind: ExprKind::Bool(value), span: guard.span, level: Level::Constant };
        self.add(MutantKind::DropGuard, with, value.to_string().to_uppercase());
    }

    fn binary(&mut self, expr: &Expr, operator: BinaryOp, left: &Expr, right: &Expr) {
        let with = |operator, right| Expr {
            kind: ExprKind::Binary(operator, Box::new(left.clone()), Box::new(right)),
            ..*expr
        };
        match (operator, &left.kind) {
            (BinaryOp::Equal | BinaryOp::In, ExprKind::Unary(UnaryOp::Prime, variable)) => {
                let name = self.text(variable.span);
                if name != self.text(right.span) {
                    self.add(
                        MutantKind::DropUpdate,
                        with(BinaryOp::Equal, (**variable).clone()),
                        format!("{name}' = {name}"),
                    );
                }
            }
            (BinaryOp::Equal | BinaryOp::NotEqual, _) if self.is_number(left) || self.is_number(right) => {
                let Some(plus) = self.native("+") else { return };
                let one = Expr { kind: ExprKind::Int(1), span: right.span, level: Level::Constant };
                let next = Expr { kind: ExprKind::Call(plus, vec![right.clone(), one]), ..*right };
                self.add(
                    MutantKind::ShiftComparison,
                    with(operator, next),
                    format!("{} + 1", self.text(expr.span)),
                );
            }
            _ => {}
        }
    }

    fn comparison(&mut self, expr: &Expr, def: DefId, arguments: &[Expr]) {
        let shift = SHIFTS.iter().find(|(from, _)| self.native_name(def) == Some(from));
        if let (Some((_, to)), [left, right]) = (shift, arguments)
            && let Some(shifted) = self.native(to)
        {
            let text = format!("{} {to} {}", self.text(left.span), self.text(right.span));
            self.add(
                MutantKind::ShiftComparison,
                Expr { kind: ExprKind::Call(shifted, arguments.to_vec()), ..*expr },
                text,
            );
        }
    }

    fn is_number(&self, expr: &Expr) -> bool {
        match self.spec.unfold(expr).kind {
            ExprKind::Int(_) => true,
            ExprKind::Call(def, _) => self.native_name(def).is_some_and(|name| NUMERIC.contains(&name)),
            _ => false,
        }
    }

    fn native_name(&self, def: DefId) -> Option<&str> {
        matches!(self.spec[def].body, Body::Native { .. }).then_some(&self.spec[def].name)
    }

    fn native(&self, name: &str) -> Option<DefId> {
        (0..self.spec.defs.len() as u32).map(DefId).find(|def| self.native_name(*def) == Some(name))
    }

    fn text(&self, span: Span) -> String {
        one_line(self.spec.sources.text(span))
    }

    fn add(&mut self, kind: MutantKind, with: Expr, replacement: String) {
        if Some(with.span.file) != self.generated {
            let candidate = Candidate {
                action: self.action.clone(),
                kind,
                original: self.text(with.span),
                replacement,
                location: self.locator.tla(&self.spec.sources, with.span),
                edit: candidates::Edit::Tla(Vec::new()),
            };
            self.found.push((candidate, Edit { def: self.def, with }));
        }
    }
}
