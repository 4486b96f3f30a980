//! Faults planted in a model, and the properties that noticed.

use serde::{Deserialize, Serialize};

use super::Location;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mutant {
    pub action: String,
    pub change: String,
    pub location: Location,
    /// The properties that it breaks.
    pub breaks: Vec<String>,
}
