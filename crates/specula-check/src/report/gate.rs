//! What a person has decided to live with.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Acceptance {
    /// Of the finding or the weakening.
    pub id: String,
    pub message: String,
    pub reason: String,
    /// The base lacks it.
    pub is_new: bool,
}
