//! What `model.toml` says of invariants, and what came of its scenarios.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Finding, Location};

/// How much is at stake in a model, which picks the depth of its search.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    Low,
    #[default]
    Medium,
    High,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InvariantLevel {
    /// Any implementation of the protocol must keep it.
    Protocol,
    /// This implementation relies on it.
    Code,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InvariantKind {
    #[default]
    Safety,
    Liveness,
}

/// Where a claim comes from. Paths start at the package.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Evidence {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Of `file`: `12` or `12-20`.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "number_or_text")]
    pub lines: Option<String>,
    /// With `file`, the commit whose version of it is meant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "number_or_text")]
    pub issue: Option<String>,
    /// A path, a URL or a title.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub document: Option<String>,
    /// Words that the file or the document must hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quote: Option<String>,
}

fn number_or_text<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a number or a string")]
    enum Either {
        Number(u64),
        Text(String),
    }
    Ok(Option::deserialize(deserializer)?.map(|either| match either {
        Either::Number(number) => number.to_string(),
        Either::Text(text) => text,
    }))
}

impl std::fmt::Display for Evidence {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let lines = self.lines.as_ref().map_or(String::new(), |lines| format!(":{lines}"));
        let parts = [
            self.file.as_ref().map(|file| format!("{file}{lines}")),
            self.commit.as_ref().map(|commit| format!("commit {commit}")),
            self.issue.as_ref().map(|issue| format!("issue {issue}")),
            self.document.clone(),
        ];
        f.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

/// One for each property that the model checks, whether or not `model.toml` describes it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct InvariantSummary {
    /// As findings name it.
    pub name: String,
    pub location: Option<Location>,
    pub statement: Option<String>,
    pub level: Option<InvariantLevel>,
    pub kind: InvariantKind,
    /// The faults under which it must hold.
    pub faults: Vec<String>,
    pub evidence: Vec<Evidence>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ScenarioSummary {
    pub name: String,
    /// In `model.toml`.
    pub location: Option<Location>,
    pub statement: Option<String>,
    pub evidence: Vec<Evidence>,
    /// The generated module.
    pub module: String,
    /// What it does to the reference model, in words.
    pub operations: Vec<String>,
    /// Of its breadth-first search.
    pub distinct_states: u64,
    /// The states searched until the first violation, if there is one.
    pub states_to_violation: Option<u64>,
    /// The random behaviours that followed the breadth-first search.
    pub simulated: u64,
    /// The traces that stay within it, and were validated against it.
    pub traces: usize,
    pub bounds: Vec<String>,
    /// The properties that it breaks.
    pub violated: Vec<String>,
    pub expectations: Vec<Expectation>,
}

/// An entry of `must_fail` or `must_reach`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Expectation {
    pub kind: ExpectationKind,
    pub name: String,
    pub is_met: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExpectationKind {
    MustFail,
    MustReach,
}

impl Finding {
    /// How each note starts that names a further action which breaks the property.
    pub(crate) const OTHER_WAY: &str = "it is also broken by ";

    /// What the finding is, beyond its id: the actions that it takes, and the other actions that break its property.
    /// Lines, values and the order of the steps are no part of it.
    pub fn fingerprint(&self) -> String {
        let actions: BTreeSet<_> = self.steps.iter().map(|step| step.action.as_str()).collect();
        let others =
            self.notes.iter().filter_map(|note| note.strip_prefix(Finding::OTHER_WAY)?.split('`').nth(1));
        let others: String =
            others.collect::<BTreeSet<_>>().into_iter().flat_map(|name| ["; also ", name]).collect();
        format!("{}: {}{others}", self.property, Vec::from_iter(actions).join(", "))
    }
}
