//! Whether one predicate still rules out all that another did.

use std::path::Path;

use super::domains::Domains;
use super::{Example, Form, Formula, MAX_STATES, SAMPLES, smt};
use crate::{Result, Value, View};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Implication {
    Holds,
    /// The premise allows this state, and the conclusion does not.
    Fails(Example),
    /// The states are too many to try, or the two predicates are about values of different shapes.
    Undetermined,
}

/// Which states count, and how they are searched.
#[derive(Clone, Copy, Default)]
pub struct Search<'a> {
    /// The variables cannot hold a negative number.
    pub is_unsigned: bool,
    pub z3: Option<&'a Path>,
}

/// Whether `conclusion` holds wherever `premise` does. They may belong to two versions of a model.
pub fn implies(premise: Formula<'_>, conclusion: Formula<'_>, search: Search<'_>) -> Result<Implication> {
    if entails(premise, conclusion) {
        return Ok(Implication::Holds);
    }
    let domains = Domains::survey(&[conclusion, premise])?;
    let counts = |state: &Example| !search.is_unsigned || !state.iter().any(|(_, value)| is_negative(value));
    let exact = search.z3.map(|z3| smt::compare(z3, conclusion, premise, &domains)).transpose()?.flatten();
    match exact.map(|[predicate, _]| predicate.only_new) {
        Some(None) => return Ok(Implication::Holds),
        Some(Some(example)) if counts(&example) => return Ok(Implication::Fails(example)),
        _ => {}
    }
    let holds = |formula: Formula<'_>, base: usize, state: &Example| {
        formula.allows(&domains.bases[base], state, &[], &[]).map(|allowed| !allowed.is_empty())
    };
    let is_exhaustive = domains.size() <= MAX_STATES;
    let near = domains.points((!is_exhaustive).then_some(SAMPLES)).map(|(state, _)| state);
    // How many states the premise allows, and in how many of them the conclusion has a value.
    let (mut allowed, mut judged) = (0_u64, 0_u64);
    for state in near.chain(domains.wander()).filter(counts) {
        if holds(premise, 1, &state) == Some(true) {
            allowed += 1;
            match holds(conclusion, 0, &state) {
                Some(false) => return Ok(Implication::Fails(state)),
                verdict => judged += u64::from(verdict.is_some()),
            }
        }
    }
    Ok(if is_exhaustive && judged * 2 > allowed { Implication::Holds } else { Implication::Undetermined })
}

/// Whether the text alone shows that `premise` implies `conclusion`.
pub fn entails(premise: Formula<'_>, conclusion: Formula<'_>) -> bool {
    let form = |formula: Formula<'_>| Form::of(formula.model.spec(), formula.def);
    form(premise).zip(form(conclusion)).is_some_and(|(premise, conclusion)| premise.entails(&conclusion))
}

fn is_negative(value: &Value) -> bool {
    match value.view() {
        View::Int(number) => number < 0,
        View::Tuple(items) | View::Set(items) => items.iter().any(is_negative),
        View::Record(pairs) | View::Function(pairs) => {
            pairs.iter().any(|(key, value)| is_negative(key) || is_negative(value))
        }
        _ => false,
    }
}
