//! The finite domains over which formulas are compared: declared by a type invariant, or else seen and nearby.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use rustc_hash::FxHashSet;
use specula_tla::tree::DefId;

use super::formula::{Mentions, conjuncts, declaration, is_type_invariant};
use super::neighbours::Shape;
use super::{Example, Formula};
use crate::{At, Error, Model, ModelOptions, Result, State, Value, View};

/// The states, breadth first, from which values are gathered; deeper ones come from random behaviours.
const SURVEYED_STATES: usize = 1500;
const SURVEYED_BEHAVIORS: (u64, usize) = (8, 40);
/// A declared set, or a variable's values with their neighbours, beyond which they are only sampled.
const MAX_VALUES: usize = 70_000;
/// Random walks away from what was seen: how many, and how long at least and at most.
const WALKS: (usize, usize, usize) = (150, 12, 300);

struct Variable {
    name: String,
    shape: Shape,
    /// A copy of the model that has the test for the declared set.
    declared: Option<(Model, DefId)>,
    values: Vec<Value>,
}

impl Variable {
    fn admits(&self, value: &Value) -> bool {
        let test = |(model, def): &(Model, DefId)| {
            model
                .evaluate(*def, std::slice::from_ref(value), At::Constant)
                .and_then(|answer| answer.as_bool())
        };
        self.declared.as_ref().is_none_or(|declared| test(declared).unwrap_or(false))
    }
}

pub(super) struct Domains {
    /// Those that the formulas mention.
    variables: Vec<Variable>,
    /// With which `Next` calls the actions.
    pub(super) arguments: Vec<Vec<Value>>,
    /// For each formula, a state that gives the other variables some value.
    pub(super) bases: Vec<State>,
    atoms: BTreeSet<Value>,
    is_complete: bool,
}

impl Domains {
    pub(super) fn survey(formulas: &[Formula<'_>]) -> Result<Domains> {
        let mut mentions = Mentions::default();
        formulas.iter().for_each(|formula| mentions.add(*formula));
        let mut shapes: BTreeMap<String, Shape> =
            mentions.variables.iter().map(|name| (name.clone(), Shape::default())).collect();
        let (mut bases, mut arguments) = (Vec::new(), BTreeSet::new());
        for formula in formulas {
            let states = reach(*formula, &mut arguments)?;
            for (name, shape) in &mut shapes {
                formula
                    .model
                    .variable(name)
                    .into_iter()
                    .for_each(|variable| states.iter().for_each(|state| shape.add(&state[variable])));
            }
            bases.push(
                states.into_iter().next().ok_or_else(|| Error::model("the model has no initial state"))?,
            );
        }
        let spec = formulas[0].model.spec();
        if spec[formulas[0].def].params.is_empty() {
            arguments = BTreeSet::from([Vec::new()]);
        } else if arguments.is_empty() {
            return Err(Error::model(
                "`Next` never takes this operator, so nothing gives its parameters values",
            )
            .at(spec[formulas[0].def].span));
        }
        let mut domains = Domains {
            variables: Vec::new(),
            arguments: arguments.into_iter().collect(),
            bases,
            atoms: mentions.atoms,
            is_complete: true,
        };
        for (name, shape) in shapes {
            let variable = domains.variable(name, shape, formulas);
            domains.is_complete &= variable.values.len() <= MAX_VALUES;
            domains.variables.push(variable);
        }
        Ok(domains)
    }

    fn variable(&self, name: String, shape: Shape, formulas: &[Formula<'_>]) -> Variable {
        let (declared, listed) = declared(&name, formulas)
            .map_or((None, None), |(model, test, listed)| (Some((model, test)), listed));
        let mut variable = Variable { name, shape, declared, values: Vec::new() };
        variable.values = listed.unwrap_or_else(|| {
            let mut values = variable.shape.values.clone();
            for seen in &variable.shape.values {
                if values.len() <= MAX_VALUES {
                    values.extend(
                        variable
                            .shape
                            .neighbours(seen, &self.atoms)
                            .into_iter()
                            .filter(|near| variable.admits(near)),
                    );
                }
            }
            // What was seen comes first, so that an example looks familiar.
            variable.shape.values.iter().chain(values.difference(&variable.shape.values)).cloned().collect()
        });
        variable
    }

    pub(super) fn names(&self) -> impl Iterator<Item = String> {
        self.variables.iter().map(|variable| variable.name.clone())
    }

    pub(super) fn seen(&self, name: &str) -> impl Iterator<Item = &Value> {
        self.variables
            .iter()
            .filter(move |variable| variable.name == name)
            .flat_map(|variable| &variable.shape.values)
    }

    pub(super) fn size(&self) -> u64 {
        let sizes = self.variables.iter().map(|variable| variable.values.len()).chain([self.arguments.len()]);
        sizes.fold(if self.is_complete { 1 } else { u64::MAX }, |size, factor| {
            size.saturating_mul(factor as u64)
        })
    }

    /// Every combination, or a seeded sample of so many.
    pub(super) fn points(&self, sample: Option<u64>) -> impl Iterator<Item = (Example, &[Value])> {
        let mut random = fastrand::Rng::with_seed(0);
        (0..sample.unwrap_or(self.size())).map(move |mut number| {
            let mut digit = |base: usize| match sample {
                Some(_) => random.usize(..base),
                None => {
                    let digit = number % base as u64;
                    number /= base as u64;
                    digit as usize
                }
            };
            let args = &self.arguments[digit(self.arguments.len())];
            (
                self.variables
                    .iter()
                    .map(|variable| {
                        (variable.name.clone(), variable.values[digit(variable.values.len())].clone())
                    })
                    .collect(),
                args.as_slice(),
            )
        })
    }

    /// States that are many changes away from any that was seen. Every other walk only makes collections grow,
    /// as far as the largest number that the formula names.
    pub(super) fn wander(&self) -> impl Iterator<Item = Example> {
        let largest = self
            .atoms
            .iter()
            .filter_map(|atom| usize::try_from(atom.as_int().ok()?).ok())
            .filter(|size| *size < WALKS.2)
            .max();
        (0..if self.variables.is_empty() { 0 } else { WALKS.0 }).flat_map(move |walk| {
            let mut random = fastrand::Rng::with_seed(walk as u64);
            let start = |variable: &Variable| {
                Some((variable.name.clone(), random.choice(&variable.shape.values)?.clone()))
            };
            let mut values: Example =
                self.variables.iter().map(start).collect::<Option<_>>().unwrap_or_default();
            let grows = walk < 2 * self.variables.len() && walk % 2 == 1;
            (0..WALKS.1 + if grows { largest.unwrap_or(0) } else { 0 }).filter_map(move |_| {
                let at = if grows { walk / 2 } else { random.usize(..self.variables.len()) };
                let (variable, (_, value)) = (&self.variables[at], values.get_mut(at)?);
                let options = if grows {
                    variable.shape.grown(value, &self.atoms)
                } else {
                    variable.shape.neighbours(value, &self.atoms)
                };
                *value = random.choice(options).filter(|next| variable.admits(next))?;
                Some(values.clone())
            })
        })
    }
}

fn reach(formula: Formula<'_>, arguments: &mut BTreeSet<Vec<Value>>) -> Result<Vec<State>> {
    let model = formula.model;
    let mut states = model.initial_states()?;
    states.truncate(SURVEYED_STATES);
    let (mut known, mut pending) =
        (states.iter().cloned().collect::<FxHashSet<_>>(), VecDeque::from(states.clone()));
    // By name, since the formula may be a narrowed copy of the action.
    let name = &*model.spec()[formula.def].name;
    let mut note =
        |step: &crate::Step| arguments.extend((*step.label.name == *name).then(|| step.label.args.clone()));
    while let Some(state) = pending.pop_front().filter(|_| states.len() < SURVEYED_STATES) {
        for step in model.successors(&state).unwrap_or_default() {
            note(&step);
            if model.within_constraints(&step.state).unwrap_or(false) && known.insert(step.state.clone()) {
                states.push(step.state.clone());
                pending.push_back(step.state);
            }
        }
    }
    let seeds = 0..if states.len() < SURVEYED_STATES { 0 } else { SURVEYED_BEHAVIORS.0 };
    for step in seeds
        .filter_map(|seed| model.sample(seed, SURVEYED_BEHAVIORS.1).ok())
        .flat_map(|behavior| behavior.steps)
    {
        note(&step);
        states.push(step.state);
    }
    Ok(states)
}

/// The conjuncts of the last formula's type invariants. One that is itself being judged declares nothing.
pub(super) fn declarations<'a>(formulas: &[Formula<'a>]) -> (&'a Model, Vec<&'a specula_tla::tree::Expr>) {
    let model = formulas[formulas.len() - 1].model;
    let spec = model.spec();
    let is_judged =
        |name: &str| formulas.iter().any(|formula| *formula.model.spec()[formula.def].name == *name);
    let types = model
        .invariants()
        .iter()
        .filter(|entry| is_type_invariant(spec, entry.def) && !is_judged(&entry.name));
    (model, types.filter_map(|entry| spec[entry.def].expr()).flat_map(|body| conjuncts(spec, body)).collect())
}

/// A test for the variable's declared set, and the set itself if it is small.
fn declared(name: &str, formulas: &[Formula<'_>]) -> Option<(Model, DefId, Option<Vec<Value>>)> {
    let (model, conjuncts) = declarations(formulas);
    let (_, set) = conjuncts
        .into_iter()
        .filter_map(|conjunct| declaration(model.spec(), conjunct))
        .find(|(variable, _)| variable == name)?;
    let mut spec = model.spec().clone();
    let test =
        spec.add_expression("<member>", &format!("candidate_value \\in {set}"), &["candidate_value"]).ok()?;
    let small = spec
        .add_expression("<set>", &format!("IF Cardinality({set}) <= {MAX_VALUES} THEN {set} ELSE {{}}"), &[])
        .ok();
    let model = Model::new(spec, model.config(), ModelOptions::default()).ok()?;
    let listed = small.and_then(|small| model.evaluate(small, &[], At::Constant).ok()).and_then(|set| {
        match set.view() {
            View::Set(items) if !items.is_empty() => Some(items.to_vec()),
            _ => None,
        }
    });
    Some((model, test, listed))
}
