//! What the text of a formula says: which variables it reads, which values it names, and its parts.

use std::collections::BTreeSet;

use specula_tla::Spec;
use specula_tla::tree::{BinaryOp, Body, DefId, Expr, ExprKind, Level, UnaryOp};

use super::Formula;
use crate::{At, Value, View};

#[derive(Default)]
pub(super) struct Mentions {
    pub(super) variables: BTreeSet<String>,
    /// Numbers and strings, as literals or as constants.
    pub(super) atoms: BTreeSet<Value>,
}

impl Mentions {
    pub(super) fn add(&mut self, formula: Formula<'_>) {
        let body = formula.model.spec()[formula.def].expr();
        body.into_iter().for_each(|body| self.visit(formula, body, &mut BTreeSet::new()));
    }

    fn visit(&mut self, formula: Formula<'_>, expr: &Expr, entered: &mut BTreeSet<DefId>) {
        let spec = formula.model.spec();
        match &expr.kind {
            // A variable that both sides leave alone makes no difference; one that only one does, the other primes.
            ExprKind::Unary(UnaryOp::Unchanged, _) => return,
            ExprKind::Var(variable) => _ = self.variables.insert(spec[*variable].name.to_string()),
            ExprKind::Int(number) => self.atoms.extend(Value::wide_int(*number).ok()),
            ExprKind::String(text) => _ = self.atoms.insert(Value::string(text)),
            ExprKind::Call(def, _) if entered.insert(*def) => {
                let called = &spec[*def];
                let is_constant =
                    called.level == Level::Constant && called.params.is_empty() && !called.nested;
                let value =
                    is_constant.then(|| formula.model.evaluate(*def, &[], At::Constant).ok()).flatten();
                self.atoms.extend(value.filter(|value| matches!(value.view(), View::Int(_))));
                called
                    .expr()
                    .into_iter()
                    .for_each(|body| crate::with_stack(|| self.visit(formula, body, entered)));
            }
            _ => {}
        }
        expr.for_each_child(|child| crate::with_stack(|| self.visit(formula, child, entered)));
    }
}

pub(super) fn conjuncts<'s>(spec: &'s Spec, expr: &'s Expr) -> Vec<&'s Expr> {
    match &spec.unfold(expr).kind {
        ExprKind::And(all) => {
            all.iter().flat_map(|part| crate::with_stack(|| conjuncts(spec, part))).collect()
        }
        _ => vec![spec.unfold(expr)],
    }
}

/// The variable and the text of the set, if the conjunct is `x \in S` or `x \subseteq S` with a constant set.
pub(super) fn declaration(spec: &Spec, conjunct: &Expr) -> Option<(String, String)> {
    let ExprKind::Binary(operator @ (BinaryOp::In | BinaryOp::SubsetEq), variable, set) = &conjunct.kind
    else {
        return None;
    };
    let ExprKind::Var(variable) = spec.unfold(variable).kind else { return None };
    // The indentation keeps a bulleted list inside it aligned.
    let text = format!(
        "\n{}{}",
        " ".repeat(spec.sources.start(set.span).column as usize - 1),
        spec.sources.text(set.span)
    );
    let text = if *operator == BinaryOp::In { format!("({text})") } else { format!("(SUBSET ({text}))") };
    (set.level == Level::Constant).then(|| (spec[variable].name.to_string(), text))
}

/// It only says what the variables' values are, or is named so. It declares domains, and is not held to them.
pub fn is_type_invariant(spec: &Spec, def: DefId) -> bool {
    let declares =
        |body| conjuncts(spec, body).into_iter().all(|conjunct| declaration(spec, conjunct).is_some());
    spec[def].name.to_lowercase().starts_with("type") || spec[def].expr().is_some_and(declares)
}

/// Narrows an action to one of the disjuncts of its outermost disjunction, counted from 1. The error is how many it has.
pub fn keep_only_path(spec: &mut Spec, action: DefId, path: usize) -> Result<(), usize> {
    fn disjunction(expr: &mut Expr) -> Option<&mut Vec<Expr>> {
        match &mut expr.kind {
            ExprKind::Or(all) if expr.level >= Level::Action => Some(all),
            ExprKind::Let(_, body) | ExprKind::Exists(_, body) => disjunction(body),
            ExprKind::And(all) => all.iter_mut().find_map(disjunction),
            _ => None,
        }
    }
    let Body::Expr(body) = &mut spec.defs[action.index()].body else { return Err(0) };
    match disjunction(body) {
        None if path == 1 => Ok(()),
        None => Err(1),
        Some(all) if (1..=all.len()).contains(&path) => {
            *all = vec![all.swap_remove(path - 1)];
            Ok(())
        }
        Some(all) => Err(all.len()),
    }
}
