//! Conditions on which predicates hold somewhere along a cycle.

use super::Bits;
use crate::compile::Formula;

#[derive(Clone, PartialEq)]
pub(super) enum Condition {
    /// Some edge of the cycle satisfies this predicate: `[]<>p`.
    Recurs(usize),
    /// None does: `<>[]~p`.
    Ceases(usize),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

impl Condition {
    /// Its value, given which predicates recur and which cease.
    pub(super) fn holds(&self, recurs: &impl Fn(usize) -> bool, ceases: &impl Fn(usize) -> bool) -> bool {
        match self {
            Self::Recurs(predicate) => recurs(*predicate),
            Self::Ceases(predicate) => ceases(*predicate),
            Self::All(parts) => parts.iter().all(|part| part.holds(recurs, ceases)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(recurs, ceases)),
        }
    }

    /// The condition with some of its leaves decided, and flattened.
    pub(super) fn given(&self, decided: &impl Fn(&Self) -> Option<bool>) -> Self {
        let join = |all: bool, parts| if all { Self::All(parts) } else { Self::Any(parts) };
        let (Self::All(parts) | Self::Any(parts)) = self else {
            return decided(self).map_or_else(|| self.clone(), |value| join(value, Vec::new()));
        };
        let all = matches!(self, Self::All(_));
        let mut kept = Vec::new();
        for part in parts {
            match part.given(decided) {
                Self::All(inner) if all => kept.extend(inner),
                Self::Any(inner) if !all => kept.extend(inner),
                Self::All(inner) | Self::Any(inner) if inner.is_empty() => return join(!all, inner),
                part => kept.push(part),
            }
        }
        if kept.len() == 1 { kept.remove(0) } else { join(all, kept) }
    }

    /// The predicates that must cease whatever else happens.
    pub(super) fn must_cease(&self) -> Vec<usize> {
        match self {
            Self::Ceases(predicate) => vec![*predicate],
            Self::All(parts) => parts.iter().flat_map(Self::must_cease).collect(),
            _ => Vec::new(),
        }
    }

    pub(super) fn first_ceasing(&self) -> Option<usize> {
        match self {
            Self::Recurs(_) => None,
            Self::Ceases(predicate) => Some(*predicate),
            Self::All(parts) | Self::Any(parts) => parts.iter().find_map(Self::first_ceasing),
        }
    }
}

#[derive(PartialEq)]
enum Predicate {
    /// A formula without temporal operators holds of the step.
    Step(Formula),
    /// The tableau does not put this eventuality off.
    Fulfils(usize),
}

/// The predicates of edges that conditions refer to by number.
#[derive(Default)]
pub(super) struct Predicates(Vec<Predicate>);

impl Predicates {
    fn number(&mut self, predicate: Predicate) -> usize {
        self.0.iter().position(|known| *known == predicate).unwrap_or_else(|| {
            self.0.push(predicate);
            self.0.len() - 1
        })
    }

    pub(super) fn fulfilment(&mut self, eventuality: usize) -> Condition {
        Condition::Recurs(self.number(Predicate::Fulfils(eventuality)))
    }

    /// The formula as a condition, if it depends only on what happens infinitely often.
    pub(super) fn condition(&mut self, formula: &Formula) -> Option<Condition> {
        let mut each =
            |parts: &[Formula]| parts.iter().map(|part| self.condition(part)).collect::<Option<_>>();
        match formula {
            Formula::Atom { .. } => None,
            Formula::And(parts) => each(parts).map(Condition::All),
            Formula::Or(parts) => each(parts).map(Condition::Any),
            Formula::Always(inner) | Formula::Eventually(inner) => match (formula, &**inner) {
                (Formula::Always(_), Formula::Eventually(step)) if is_step(step) => {
                    Some(Condition::Recurs(self.number(Predicate::Step((**step).clone()))))
                }
                (Formula::Eventually(_), Formula::Always(step)) if is_step(step) => {
                    Some(Condition::Ceases(self.number(Predicate::Step((**step).clone().negated()))))
                }
                _ => self.condition(inner),
            },
        }
    }

    /// The predicates that hold of an edge with these atoms, on which these eventualities are put off.
    pub(super) fn of_edge(&self, atoms: &Bits, postponed: &Bits) -> Bits {
        let holds = |predicate: &Predicate| match predicate {
            Predicate::Step(formula) => step_holds(formula, atoms),
            Predicate::Fulfils(eventuality) => !postponed.contains(*eventuality),
        };
        (0..self.0.len()).filter(|&number| holds(&self.0[number])).collect()
    }
}

fn is_step(formula: &Formula) -> bool {
    match formula {
        Formula::Atom { .. } => true,
        Formula::And(parts) | Formula::Or(parts) => parts.iter().all(is_step),
        Formula::Always(_) | Formula::Eventually(_) => false,
    }
}

fn step_holds(formula: &Formula, atoms: &Bits) -> bool {
    match formula {
        Formula::Atom { index, holds } => atoms.contains(*index) == *holds,
        Formula::And(parts) => parts.iter().all(|part| step_holds(part, atoms)),
        Formula::Or(parts) => parts.iter().any(|part| step_holds(part, atoms)),
        Formula::Always(_) | Formula::Eventually(_) => false,
    }
}
