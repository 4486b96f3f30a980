//! `.specula/answer.toml`: what an agent says, beside the files that it changes.

use std::path::Path;

use serde::{Deserialize, Serialize};
use specula_check::report::{Evidence, Fallible, InvariantKind, InvariantLevel, Problem};

use crate::copies::DESK;
use crate::files;
use crate::secrets::Secrets;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Answer {
    pub(crate) version: Option<u64>,
    /// Why the task cannot be done.
    pub(crate) give_up: Option<String>,
    /// Why less is checked than before.
    pub(crate) narrowing: Option<String>,
    pub(crate) verdict: Option<Decision>,
    pub(crate) reason: Option<String>,
    pub(crate) evidence: Vec<Evidence>,
    pub(crate) masked_by: Option<String>,
    /// The finding that shows a suspect to be real.
    pub(crate) finding: Option<String>,
    /// The suspects that the finding under decision shows to be real.
    pub(crate) settles: Vec<String>,
    pub(crate) summary: Option<String>,
    pub(crate) invariants: Vec<Invariant>,
    pub(crate) scenarios: Vec<Scenario>,
    pub(crate) suspects: Vec<Suspect>,
    pub(crate) dropped: Vec<Dropped>,
    pub(crate) reviews: Vec<Review>,
    pub(crate) claims: Vec<Claim>,
}

/// What is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Code,
    Model,
    Invariant,
    Driver,
    Masked,
    Person,
    /// Of a suspect: the code is right.
    Refuted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Invariant {
    pub(crate) name: String,
    pub(crate) statement: String,
    pub(crate) level: InvariantLevel,
    #[serde(default)]
    pub(crate) kind: InvariantKind,
    pub(crate) faults: Vec<String>,
    pub(crate) evidence: Vec<Evidence>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Scenario {
    pub(crate) name: String,
    pub(crate) statement: String,
    pub(crate) variables: Vec<String>,
    pub(crate) actions: Vec<String>,
    pub(crate) evidence: Vec<Evidence>,
}

/// A defect that was seen only by reading.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Suspect {
    pub(crate) name: String,
    pub(crate) statement: String,
    pub(crate) evidence: Vec<Evidence>,
}

/// An invariant or a scenario of the analysis that is not checked after all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Dropped {
    pub(crate) name: String,
    pub(crate) reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Review {
    pub finding: String,
    pub upheld: bool,
    pub severity: Severity,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Critical,
    High,
    Medium,
    Low,
}

/// A further defect, which the reviewer alleges.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Claim {
    pub(crate) statement: String,
    /// The name of a file in `tests/` that fails because of it.
    pub(crate) test: Option<String>,
}

const FILE: &str = "answer.toml";

impl Answer {
    /// No file says nothing.
    pub(crate) fn read(copy: &Path, secrets: &Secrets) -> Result<Answer, Problem> {
        let path = copy.join(DESK).join(FILE);
        if !path.symlink_metadata().is_ok_and(|found| found.is_file()) {
            return Ok(Answer::default());
        }
        Answer::parse(&secrets.redact(&specula_check::files::read(&path)?))
    }

    pub(crate) fn is_dropped(&self, name: &str) -> bool {
        self.dropped.iter().any(|it| it.name == name && !it.reason.trim().is_empty())
    }

    /// Sentences for the report.
    pub(crate) fn omissions(&self) -> impl Iterator<Item = String> {
        self.dropped.iter().map(|it| format!("`{}` is not checked: {}", it.name, it.reason))
    }

    /// A verdict counts only with a reason.
    pub(crate) fn decision(&self, allowed: &[Decision]) -> Fallible<Decision> {
        let words: Vec<_> = allowed.iter().map(|it| format!("\"{it:?}\"").to_lowercase()).collect();
        match self.verdict.filter(|verdict| allowed.contains(verdict)) {
            None => Err(invalid(
                format!("`verdict` must be one of {}", words.join(", ")),
                "the task says what each means",
            )
            .into()),
            Some(_) if is_blank(self.reason.as_deref()) => {
                Err(invalid("the verdict has no `reason`", "say in a few sentences what shows it").into())
            }
            Some(verdict) => Ok(verdict),
        }
    }

    pub(crate) fn parse(text: &str) -> Result<Answer, Problem> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let answer: Answer = toml_edit::de::from_str(&text).map_err(|error| {
            Problem::error("answer", format!("{DESK}/{FILE} cannot be read"))
                .output(error.to_string().trim_end())
                .help(
                    "follow the task's example. Keys that belong to no table come before the first `[[..]]`",
                )
        })?;
        match answer.version {
            Some(version) if version > files::VERSION => Err(invalid(
                format!("version {version} is newer than {}", files::VERSION),
                "leave `version` out",
            )),
            _ => Ok(answer),
        }
    }
}

pub(crate) fn invalid(message: impl std::fmt::Display, help: &str) -> Problem {
    Problem::error("answer", format!("in the answer, {message}")).help(help)
}

pub(crate) fn is_blank(text: Option<&str>) -> bool {
    text.is_none_or(|text| text.trim().is_empty())
}

pub(crate) fn none_of(problems: Vec<Problem>) -> Fallible<()> {
    if problems.is_empty() { Ok(()) } else { Err(problems) }
}
