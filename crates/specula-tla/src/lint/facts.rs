//! What the guards on a branch have established, so that a branch that contradicts itself is not followed.

use super::env::Term;
use crate::Spec;
use crate::tree::{BinaryOp, ExprKind, UnaryOp};

/// How far a condition is taken apart.
const MAX_DEPTH: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fact {
    /// The condition with this fingerprint has this truth value.
    Holds(u64, bool),
    /// The subject is, or is not, the literal.
    Is {
        subject: u64,
        literal: u64,
        equal: bool,
    },
    Impossible,
}

impl Fact {
    fn contradicts(self, other: Fact) -> bool {
        match (self, other) {
            (Fact::Holds(first, truth), Fact::Holds(second, other)) => first == second && truth != other,
            (
                Fact::Is { subject, literal, equal },
                Fact::Is { subject: same, literal: other, equal: also },
            ) => subject == same && if literal == other { equal != also } else { equal && also },
            _ => false,
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Facts(Vec<Fact>);

impl Facts {
    /// What follows from a condition having a truth value.
    pub(super) fn of<'a>(spec: &'a Spec, condition: &Term<'a>, truth: bool) -> Facts {
        let mut facts = Facts::default();
        facts.learn(spec, condition, truth, 0);
        facts
    }

    pub(super) fn allows(&self, new: &Facts) -> bool {
        new.0
            .iter()
            .all(|fact| *fact != Fact::Impossible && !self.0.iter().any(|known| known.contradicts(*fact)))
    }

    pub(super) fn extend(&mut self, new: &Facts) {
        self.0.extend(&new.0);
    }

    /// Keeps what also holds on another branch.
    pub(super) fn intersect(&mut self, other: &Facts) {
        self.0.retain(|fact| other.0.contains(fact));
    }

    fn learn<'a>(&mut self, spec: &'a Spec, written: &Term<'a>, truth: bool, depth: usize) {
        if let Some(known) = constant_truth(spec, written, 0) {
            return self.0.extend((known != truth).then_some(Fact::Impossible));
        }
        self.0.push(Fact::Holds(written.fingerprint(spec), truth));
        if depth == MAX_DEPTH {
            return;
        }
        let condition = written.chase(spec);
        let mut learn = |part, truth| self.learn(spec, &condition.part(part), truth, depth + 1);
        match (&condition.expr.kind, truth) {
            (ExprKind::Unary(UnaryOp::Not, inner), _) => learn(inner, !truth),
            (ExprKind::And(items), true) | (ExprKind::Or(items), false) => {
                items.iter().for_each(|item| learn(item, truth))
            }
            (ExprKind::Binary(op, left, right), _) => {
                self.compare(spec, *op, &condition.part(left), &condition.part(right), truth)
            }
            _ => {
                if let Some((name, [left, right])) = condition.native_call(spec) {
                    self.order(
                        name,
                        condition.part(left).fingerprint(spec),
                        condition.part(right).fingerprint(spec),
                        truth,
                    );
                }
            }
        }
    }

    fn compare<'a>(&mut self, spec: &'a Spec, op: BinaryOp, left: &Term<'a>, right: &Term<'a>, truth: bool) {
        let truth = truth != matches!(op, BinaryOp::NotEqual | BinaryOp::NotIn);
        let (first, second) = (left.fingerprint(spec), right.fingerprint(spec));
        self.0.push(match (op, literal(spec, left), literal(spec, right)) {
            (BinaryOp::Equal | BinaryOp::NotEqual, _, Some(literal)) => {
                Fact::Is { subject: first, literal, equal: truth }
            }
            (BinaryOp::Equal | BinaryOp::NotEqual, Some(literal), _) => {
                Fact::Is { subject: second, literal, equal: truth }
            }
            (BinaryOp::Equal | BinaryOp::NotEqual, ..) => {
                relation("=", first.min(second), first.max(second), truth)
            }
            (BinaryOp::In | BinaryOp::NotIn, ..) => relation("\\in", first, second, truth),
            _ => return,
        });
    }

    fn order(&mut self, name: &str, left: u64, right: u64, truth: bool) {
        self.0.push(match name {
            "<" => relation("<", left, right, truth),
            ">" => relation("<", right, left, truth),
            ">=" => relation("<", left, right, !truth),
            "<=" => relation("<", right, left, !truth),
            _ => return,
        });
    }
}

fn relation(name: &str, left: u64, right: u64, truth: bool) -> Fact {
    Fact::Holds(std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, (name, left, right)), truth)
}

/// The fingerprint of a value that differs from every value with another fingerprint.
pub(super) fn literal<'a>(spec: &'a Spec, term: &Term<'a>) -> Option<u64> {
    let term = term.chase(spec);
    let is_literal = matches!(
        term.expr.kind,
        ExprKind::Bool(_) | ExprKind::Int(_) | ExprKind::String(_) | ExprKind::ModelValue(_)
    );
    is_literal.then(|| term.fingerprint(spec))
}

/// The truth value of a condition on literals, such as a switch that the cfg sets.
fn constant_truth<'a>(spec: &'a Spec, condition: &Term<'a>, depth: usize) -> Option<bool> {
    let condition = condition.chase(spec);
    let truth =
        |part| (depth < MAX_DEPTH).then(|| constant_truth(spec, &condition.part(part), depth + 1)).flatten();
    let integer = |part| match condition.part(part).chase(spec).expr.kind {
        ExprKind::Int(value) => Some(value),
        _ => None,
    };
    match &condition.expr.kind {
        ExprKind::Bool(value) => Some(*value),
        ExprKind::Unary(UnaryOp::Not, inner) => truth(inner).map(|value| !value),
        ExprKind::Binary(op @ (BinaryOp::Equal | BinaryOp::NotEqual), left, right) => {
            let equal = literal(spec, &condition.part(left))? == literal(spec, &condition.part(right))?;
            Some(equal == (*op == BinaryOp::Equal))
        }
        _ => match condition.native_call(spec)? {
            // A failed assertion ends the run, so nothing follows it.
            ("Assert", [claim, _]) => truth(claim).filter(|holds| !holds),
            ("Print", [_, value]) => truth(value),
            ("<", [left, right]) | (">", [right, left]) => Some(integer(left)? < integer(right)?),
            ("<=", [left, right]) | (">=", [right, left]) => Some(integer(left)? <= integer(right)?),
            _ => None,
        },
    }
}
