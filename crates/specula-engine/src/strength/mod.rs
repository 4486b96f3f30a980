//! Logical strength: does one formula say more than another, and does it say anything at all?
//!
//! Both hold in every reachable state of a passing model, so those tell nothing. The comparison ranges over all
//! states of the variables' finite domains, or with Z3 over all integers and booleans.

mod domains;
mod form;
mod formula;
mod implication;
mod neighbours;
mod smt;

use std::path::Path;

use domains::Domains;
pub use form::Form;
pub use formula::{is_type_invariant, keep_only_path};
pub use implication::{Implication, Search, entails, implies};
use specula_tla::tree::{DefId, Level};

use crate::{At, Error, Model, Result, State, Value};

/// Up to so many states are all tried. Of more, only a sample is, which can show a difference but no equality.
const MAX_STATES: u64 = 300_000;
const SAMPLES: u64 = 20_000;

/// A definition of a model: a predicate, or an action with or without parameters.
#[derive(Clone, Copy)]
pub struct Formula<'a> {
    pub model: &'a Model,
    pub def: DefId,
}

/// Of the new formula, beside the old.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    Stronger,
    Equal,
    Weaker,
    /// Each allows something that the other does not, or a sample could not tell.
    Undetermined,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// Decided by Z3.
    Exact,
    /// Every one of so many states was tried.
    Bounded(u64),
    Sampled(u64),
}

/// Values for the variables and parameters that matter; for an effect, also for the primed variables.
pub type Example = Vec<(String, Value)>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comparison {
    pub basis: Basis,
    /// What the old formula allows and the new one does not.
    pub only_old: Option<Example>,
    pub only_new: Option<Example>,
    /// Whether the new formula allows anything.
    pub is_satisfiable: bool,
}

impl Comparison {
    pub fn strength(&self) -> Strength {
        match (self.basis, &self.only_old, &self.only_new) {
            (Basis::Sampled(_) | Basis::Bounded(0), ..) | (_, Some(_), Some(_)) => Strength::Undetermined,
            (_, Some(_), None) => Strength::Stronger,
            (_, None, Some(_)) => Strength::Weaker,
            (_, None, None) => Strength::Equal,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Difference {
    Predicate(Comparison),
    /// The effect is compared where both guards hold. It is stronger if it allows fewer next states.
    Action {
        guard: Comparison,
        effect: Comparison,
    },
}

impl Formula<'_> {
    fn is_action(self) -> bool {
        self.model.spec()[self.def].level == Level::Action
    }

    /// The model's state with these values, and `base`'s for the variables that they leave out.
    fn state(self, base: &State, values: &Example) -> State {
        let value = |(name, unchanged): (&std::sync::Arc<str>, &Value)| {
            values.iter().find(|(known, _)| **known == **name).map_or(unchanged, |(_, value)| value).clone()
        };
        State::new(self.model.variables().iter().zip(base.values()).map(value).collect())
    }

    /// What it allows in a state: for an action its next states, and for a predicate one empty one if it holds.
    /// `None` where it has no value, as on a state of the wrong shape.
    fn allows(
        self,
        base: &State,
        values: &Example,
        args: &[Value],
        shown: &[String],
    ) -> Option<Vec<Example>> {
        let state = self.state(base, values);
        if !self.is_action() {
            let holds = self.model.evaluate(self.def, args, At::State(&state)).ok()?.as_bool().ok()?;
            return Some(Vec::from_iter(holds.then(Vec::new)));
        }
        let primed = |next: State| {
            shown
                .iter()
                .filter_map(|name| Some((format!("{name}'"), next[self.model.variable(name)?].clone())))
                .collect()
        };
        Some(self.model.successors_under(self.def, args, &state).ok()?.into_iter().map(primed).collect())
    }
}

/// `z3` is the program to ask where both formulas are about integers and booleans only.
pub fn compare(old: Formula<'_>, new: Formula<'_>, z3: Option<&Path>) -> Result<Difference> {
    let shape = |formula: Formula<'_>| (formula.is_action(), formula.model.spec()[formula.def].params.len());
    if shape(old) != shape(new)
        || [old, new].iter().any(|formula| formula.model.spec()[formula.def].level > Level::Action)
    {
        return Err(Error::model(
            "only two predicates, or two actions with as many parameters, can be compared",
        ));
    }
    let domains = Domains::survey(&[old, new])?;
    let exact = z3.map(|z3| smt::compare(z3, old, new, &domains)).transpose()?.flatten();
    let [guard, effect] = exact.unwrap_or_else(|| compare_by_trying(old, new, &domains));
    Ok(if new.is_action() { Difference::Action { guard, effect } } else { Difference::Predicate(guard) })
}

fn compare_by_trying(old: Formula<'_>, new: Formula<'_>, domains: &Domains) -> [Comparison; 2] {
    let mut found = [(); 2].map(|()| Comparison {
        basis: Basis::Bounded(0),
        only_old: None,
        only_new: None,
        is_satisfiable: false,
    });
    let is_exhaustive = domains.size() <= MAX_STATES;
    let mut tried = [0, 0];
    let shared: Vec<_> = domains
        .names()
        .filter(|name| [old, new].iter().all(|formula| formula.model.variable(name).is_some()))
        .collect();
    let parameters = || {
        new.model.spec()[new.def].params.iter().map(|parameter| new.model.spec()[*parameter].name.to_string())
    };
    for (values, args) in domains.points(if is_exhaustive { None } else { Some(SAMPLES) }) {
        let allowed =
            |formula: Formula<'_>, base| formula.allows(&domains.bases[base], &values, args, &shared);
        let Some((by_old, by_new)) = allowed(old, 0).zip(allowed(new, 1)) else { continue };
        let example = |next: &[(String, Value)]| {
            parameters().zip(args.iter().cloned()).chain(values.iter().chain(next).cloned()).collect()
        };
        let [guard, effect] = &mut found;
        tried[0] += 1;
        guard.is_satisfiable |= !by_new.is_empty();
        match (by_old.is_empty(), by_new.is_empty()) {
            (false, true) => _ = guard.only_old.get_or_insert_with(|| example(&[])),
            (true, false) => _ = guard.only_new.get_or_insert_with(|| example(&[])),
            (true, true) => {}
            (false, false) => {
                tried[1] += 1;
                effect.is_satisfiable = true;
                let extra = |ours: &[Example], theirs: &[Example]| {
                    ours.iter().find(|next| !theirs.contains(next)).map(|next| example(next))
                };
                effect.only_old = effect.only_old.take().or_else(|| extra(&by_old, &by_new));
                effect.only_new = effect.only_new.take().or_else(|| extra(&by_new, &by_old));
            }
        }
    }
    for (comparison, tried) in found.iter_mut().zip(tried) {
        comparison.basis = if is_exhaustive { Basis::Bounded(tried) } else { Basis::Sampled(tried) };
    }
    found
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Breakable {
    By(Example),
    /// With a sampled basis, this only means that none was found.
    Never(Basis),
}

/// Whether any state at all breaks a predicate. One that none breaks checks nothing.
pub fn breakable(invariant: Formula<'_>, z3: Option<&Path>) -> Result<Breakable> {
    let domains = Domains::survey(&[invariant])?;
    if let Some(exact) = z3.map(|z3| smt::breakable(z3, invariant, &domains)).transpose()?.flatten() {
        return Ok(exact);
    }
    let is_exhaustive = domains.size() <= MAX_STATES;
    let judge = |values: &Example| {
        invariant.allows(&domains.bases[0], values, &[], &[]).map(|allowed| !allowed.is_empty())
    };
    // Calling an invariant vacuous fails a check, so states far from any that was seen get their chance too.
    if let Some(example) = domains.wander().find(|values| judge(values) == Some(false)) {
        return Ok(Breakable::By(example));
    }
    let mut held = 0;
    for (values, _) in domains.points(if is_exhaustive { None } else { Some(SAMPLES) }) {
        match judge(&values) {
            Some(false) => return Ok(Breakable::By(values)),
            verdict => held += u64::from(verdict.is_some()),
        }
    }
    Ok(Breakable::Never(if held == domains.size() { Basis::Bounded(held) } else { Basis::Sampled(held) }))
}
