//! Faults planted in a model, and the properties that noticed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Location, Origin, Problem, Verdict};

/// The one result of `mutate`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mutation {
    pub schema: u32,
    pub verdict: Verdict,
    pub models: Vec<MutatedModel>,
    pub problems: Vec<Problem>,
    pub not_covered: Vec<String>,
    /// The files that it rests on, each with a hash of its content.
    pub inputs: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MutatedModel {
    pub name: String,
    pub package: String,
    pub origin: Origin,
    /// Without any mutation.
    pub distinct_states: u64,
    pub mutants: Vec<Mutant>,
    /// The invariants that no mutant was seen to break.
    pub unbroken_invariants: Vec<String>,
    /// The guards whose removal is known to break nothing.
    pub unneeded_guards: Vec<Guard>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Guard {
    pub action: String,
    pub text: String,
    pub location: Location,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mutant {
    pub action: String,
    pub kind: MutantKind,
    /// The source text at `location`, on one line.
    pub original: String,
    /// What stands there in the mutant. Empty if nothing does.
    pub replacement: String,
    pub location: Location,
    pub outcome: Fate,
    /// The properties that it breaks.
    pub breaks: Vec<String>,
    /// Why it is undecided.
    pub cause: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MutantKind {
    DropGuard,
    DropUpdate,
    ShiftComparison,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Killed,
    Survived,
    Undecided,
}

impl MutatedModel {
    pub fn count(&self, fate: Fate) -> usize {
        self.mutants.iter().filter(|mutant| mutant.outcome == fate).count()
    }
}
