//! What `model.toml` says of invariants, and what came of its scenarios.

use serde::{Deserialize, Serialize};

use super::Location;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InvariantSummary {
    pub name: String,
    pub location: Option<Location>,
    pub statement: Option<String>,
    /// The faults under which it must hold.
    pub faults: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScenarioSummary {
    pub name: String,
    pub distinct_states: u64,
    pub traces: usize,
    pub bounds: Vec<String>,
}
