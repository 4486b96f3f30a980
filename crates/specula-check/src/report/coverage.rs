//! What the search and the traces reached of each action.

use serde::{Deserialize, Serialize};

use super::Location;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ActionCoverage {
    pub name: String,
    /// In the Rust code.
    pub location: Option<Location>,
    /// The search took it.
    pub fired: bool,
    /// Evaluating it gave an error.
    pub failed: bool,
    /// The events of traces that it explained.
    pub validated: usize,
    /// An event of a trace was not one of its steps.
    pub rejected: bool,
    pub paths: Vec<PathCoverage>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathCoverage {
    /// As `cargo specula paths` numbers it.
    pub number: usize,
    /// Where it ends.
    pub location: Location,
    /// Some run of the code took it.
    pub taken: bool,
    /// False if the search of a derived model came to no state in which it can be taken, as with most overflows.
    pub reachable: bool,
}
