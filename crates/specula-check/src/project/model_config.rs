//! `model.toml`.

use std::collections::BTreeMap;
use std::num::NonZero;

use serde::Deserialize;

/// `specula/<model>/model.toml`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelConfig {
    pub module: Option<String>,
    pub types: Vec<String>,
    pub hidden: Vec<String>,
    pub ignore_tests: Vec<String>,
    pub max_depth: Option<usize>,
    pub max_states: Option<NonZero<u64>>,
    /// For a derived model: the greatest value of a number, or size of a collection.
    pub bounds: BTreeMap<String, u64>,
    /// For a derived model: by function, the TLA+ that stands for it.
    pub written: BTreeMap<String, WrittenPart>,
    /// By property: the mitigation that hides its consequence.
    pub masked: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenPart {
    pub operator: String,
    /// Of the function's code when the operator was written. Another crate's function has none.
    pub hash: Option<String>,
}
