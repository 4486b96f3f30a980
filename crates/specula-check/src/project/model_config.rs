//! `model.toml`.

use std::collections::BTreeMap;
use std::num::NonZero;

use serde::{Deserialize, Serialize};

use crate::report::{Evidence, InvariantKind, InvariantLevel, Risk};

/// `specula/<model>/model.toml`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelConfig {
    pub module: Option<String>,
    pub types: Vec<String>,
    pub hidden: Vec<String>,
    pub ignore_tests: Vec<String>,
    pub risk: Risk,
    pub max_depth: Option<usize>,
    pub max_states: Option<NonZero<u64>>,
    /// For a derived model: the greatest value of a number, or size of a collection.
    pub bounds: BTreeMap<String, u64>,
    /// For a derived model: by function, the TLA+ that stands for it.
    pub written: BTreeMap<String, WrittenPart>,
    /// By property: the mitigation that hides its consequence.
    pub masked: BTreeMap<String, String>,
    pub invariants: BTreeMap<String, InvariantConfig>,
    pub scenarios: BTreeMap<String, ScenarioConfig>,
    /// By name: a TLA+ condition on one state, for `must_reach` and `must_fail`.
    pub states: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenPart {
    pub operator: String,
    /// A condition on the same arguments. Where it is false, the function stays derived.
    pub when: Option<String>,
    /// Of the function's code when the operator was written. Another crate's function has none.
    pub hash: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct InvariantConfig {
    pub statement: Option<String>,
    pub level: Option<InvariantLevel>,
    pub kind: Option<InvariantKind>,
    /// The actions that are the faults under which it must hold.
    pub faults: Option<Vec<String>>,
    pub evidence: Vec<Evidence>,
}

/// Wherever it names an action, conditions on the arguments may follow: `receive(message.body = Vote)`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ScenarioConfig {
    pub statement: Option<String>,
    pub evidence: Vec<Evidence>,
    /// Of a derived model with several drivers, the one that it is for.
    pub driver: Option<String>,
    pub disable: Vec<String>,
    /// By action: how often it may happen.
    pub bound: BTreeMap<String, u32>,
    /// By the name of the new step.
    pub coarsen: BTreeMap<String, Coarsening>,
    /// By the name of the new step: actions that happen in this order, with nothing between them.
    #[serde(alias = "serialize")]
    pub serialise: BTreeMap<String, Vec<String>>,
    /// The actions of each phase. One that no phase lists may happen at any time.
    pub phases: Vec<Vec<String>>,
    /// Without them, the model's bounds apply.
    pub max_depth: Option<usize>,
    pub max_states: Option<NonZero<u64>>,
    /// Random behaviours that follow a search which a bound has cut short.
    pub simulations: Option<u64>,
    pub must_fail: Vec<String>,
    pub must_reach: Vec<String>,
}

/// One step for `first` and all of `then` that can follow it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Coarsening {
    pub first: String,
    pub then: Vec<String>,
    /// The most steps of the reference model that it stands for.
    pub max_steps: Option<usize>,
    /// An action that goes straight to the outcome, in place of the generated one.
    pub tla: Option<String>,
}
