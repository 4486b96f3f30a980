//! The one result of a check. The terminal and JSON are views of it.

mod coverage;
mod figures;
mod gate;
mod mutants;
mod scenarios;
mod scope;

use std::path::Path;

pub use coverage::*;
pub use figures::*;
pub use gate::*;
pub use mutants::*;
pub use scenarios::*;
pub use scope::*;
use serde::{Deserialize, Serialize};

pub const SCHEMA: u32 = 1;

/// In order of precedence: where several apply, the least decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Error,
    Violation,
    Disagreement,
    Weak,
    Incomplete,
    Passed,
}

impl Verdict {
    pub fn exit_code(self) -> u8 {
        match self {
            Verdict::Passed => 0,
            Verdict::Violation => 1,
            Verdict::Error => 2,
            Verdict::Disagreement => 3,
            Verdict::Weak => 4,
            Verdict::Incomplete => 5,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub schema: u32,
    pub verdict: Verdict,
    pub models: Vec<ModelSummary>,
    pub findings: Vec<Finding>,
    /// Everything else that keeps the check from passing.
    pub problems: Vec<Problem>,
    pub not_covered: Vec<String>,
    #[serde(default)]
    pub acceptances: Vec<Acceptance>,
    /// Follows from the rest; [`Report::conclude`] fills it in.
    #[serde(default)]
    pub figures: Vec<Figures>,
    /// By file of the checked packages: the [`hash`](crate::sources::hash) of the text that was checked.
    #[serde(default)]
    pub sources: std::collections::BTreeMap<String, String>,
    #[serde(default)]
    pub scope: Scope,
}

impl Default for Report {
    /// A report has not passed until [`Report::conclude`] says so.
    fn default() -> Report {
        let (models, findings, problems, not_covered, acceptances, scope) = Default::default();
        Report {
            schema: SCHEMA,
            verdict: Verdict::Incomplete,
            models,
            findings,
            problems,
            not_covered,
            acceptances,
            figures: Vec::new(),
            sources: Default::default(),
            scope,
        }
    }
}

impl Report {
    pub fn of_problems(problems: Vec<Problem>) -> Report {
        Report { problems, ..Report::default() }.conclude()
    }

    pub(crate) fn conclude(mut self) -> Report {
        let is_whole = self.scope.skipped.is_empty() && self.scope.shard.is_none();
        if is_whole && self.models.is_empty() && self.problems.is_empty() && self.findings.is_empty() {
            let nothing = Problem::new(Verdict::Weak, "nothing-marked", "there is nothing to check");
            self.problems.push(nothing.help("mark a type with `#[specula::state]`, its steps with `#[specula::action]`, and what must hold with `#[specula::invariant]`"));
        }
        self.problems.sort_by_key(|problem| problem.verdict);
        let verdicts = self
            .problems
            .iter()
            .map(|problem| problem.verdict)
            .chain(self.findings.iter().map(Finding::verdict));
        self.verdict = verdicts.min().unwrap_or(Verdict::Passed);
        self.figures = self.score();
        self
    }

    pub(crate) fn uncovered(&mut self, text: impl Into<String>) {
        let text = text.into();
        if !self.not_covered.contains(&text) {
            self.not_covered.push(text);
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report has only strings as keys")
    }

    pub fn read(path: &Path) -> Result<Report, String> {
        let text =
            crate::files::text_of(path, crate::files::MAX_RECORD_BYTES).map_err(|it| it.to_string())?;
        let report: serde_json::Value = serde_json::from_str(&text).map_err(|error| error.to_string())?;
        match report["schema"].as_u64() {
            Some(schema) if schema > SCHEMA.into() => {
                Err(format!("its schema {schema} is newer than {SCHEMA}"))
            }
            _ => serde_json::from_value(report).map_err(|error| error.to_string()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Derived,
    Written,
    Mixed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelSummary {
    pub name: String,
    pub package: String,
    pub origin: Origin,
    pub cached: bool,
    pub distinct_states: u64,
    /// The traces of which the model explains at least one step.
    pub traces: usize,
    /// The model's behaviours that the code was seen to follow.
    pub replayed: usize,
    pub properties: Vec<String>,
    /// What the claim is limited to.
    pub bounds: Vec<String>,
    /// The properties that broke in its search, its scenarios or the runs of its drivers.
    #[serde(default)]
    pub violated: Vec<String>,
    #[serde(default)]
    pub actions: Vec<ActionCoverage>,
    #[serde(default)]
    pub invariants: Vec<InvariantSummary>,
    #[serde(default)]
    pub scenarios: Vec<ScenarioSummary>,
}

/// Paths are relative to the workspace's root where they are inside it. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: usize,
    /// Without it, the whole line is meant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub range: Option<Range>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Range {
    pub column: usize,
    pub end_line: usize,
    pub end_column: usize,
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    pub location: Location,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    /// What it makes of the check.
    pub verdict: Verdict,
    /// The kind of problem, such as `trace-rejected`.
    pub code: String,
    pub message: String,
    pub location: Option<Location>,
    pub labels: Vec<Label>,
    /// The steps that lead to it.
    pub steps: Vec<Step>,
    pub notes: Vec<String>,
    pub help: Option<String>,
    /// What the compiler or a test printed.
    pub output: Option<String>,
    /// The model that cannot be read because of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unparsed_model: Option<String>,
}

impl Problem {
    pub fn new(verdict: Verdict, code: &str, message: impl Into<String>) -> Problem {
        let (labels, steps, notes) = Default::default();
        Problem {
            verdict,
            code: code.to_owned(),
            message: message.into(),
            location: None,
            labels,
            steps,
            notes,
            help: None,
            output: None,
            unparsed_model: None,
        }
    }

    pub fn error(code: &str, message: impl Into<String>) -> Problem {
        Problem::new(Verdict::Error, code, message)
    }

    pub fn at(self, location: impl Into<Option<Location>>) -> Problem {
        Problem { location: location.into(), ..self }
    }

    pub fn label(mut self, location: Location, message: impl Into<String>) -> Problem {
        self.labels.push(Label { location, message: message.into() });
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Problem {
        self.notes.push(note.into());
        self
    }

    pub fn help(self, help: impl Into<String>) -> Problem {
        Problem { help: Some(help.into()), ..self }
    }

    pub fn output(self, output: impl Into<String>) -> Problem {
        Problem { output: Some(output.into()), ..self }
    }
}

/// The error of a stage that cannot go on.
pub type Fallible<T> = Result<T, Vec<Problem>>;

impl From<Problem> for Vec<Problem> {
    fn from(problem: Problem) -> Vec<Problem> {
        vec![problem]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Reproduced,
    Masked,
    Unconfirmed,
    /// A person chose to live with it.
    Accepted,
}

/// Why a finding is unconfirmed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    /// The code took the steps, and the oracle held.
    Held,
    /// An exhausted search found no run that takes the steps.
    Diverged,
    NoOracle,
    NoDriver,
    BudgetSpent,
    /// The code failed under the driver, but no test could be made of it.
    NoTest,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub id: String,
    pub model: String,
    pub property: String,
    pub status: Status,
    pub doubt: Option<Doubt>,
    pub message: String,
    pub location: Location,
    /// The state before the first step.
    pub start: Vec<Binding>,
    pub steps: Vec<Step>,
    /// What the reproduction needs: `calls`, `order`, `faults` or `switches`.
    pub level: Option<String>,
    /// What a caller sees if the run goes on.
    pub consequence: Option<String>,
    pub repro: Option<Repro>,
    /// The scenario whose search found it.
    #[serde(default)]
    pub scenario: Option<String>,
    /// With `--since`: whether the base lacks it.
    #[serde(default)]
    pub is_new: Option<bool>,
    pub notes: Vec<String>,
}

impl Finding {
    pub fn verdict(&self) -> Verdict {
        match self.doubt {
            _ if self.status == Status::Accepted => Verdict::Passed,
            None => Verdict::Violation,
            Some(Doubt::Held | Doubt::Diverged) => Verdict::Disagreement,
            Some(_) => Verdict::Incomplete,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repro {
    pub file: String,
    pub command: String,
}

/// Values are shown as Rust would write them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    pub name: String,
    pub value: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub action: String,
    pub actor: Option<String>,
    pub args: Vec<Binding>,
    pub result: Option<String>,
    pub location: Option<Location>,
    pub changes: Vec<Change>,
}

impl std::fmt::Display for Step {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.actor.iter().try_for_each(|actor| write!(f, "{actor}: "))?;
        let args: Vec<_> =
            self.args.iter().map(|argument| format!("{} = {}", argument.name, argument.value)).collect();
        write!(
            f,
            "{}{}",
            self.action,
            if args.is_empty() { String::new() } else { format!("({})", args.join(", ")) }
        )?;
        self.result.iter().try_for_each(|result| write!(f, " -> {result}"))
    }
}

/// `from` is absent for an entry that was added, and `to` for one that was removed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub variable: String,
    pub from: Option<String>,
    pub to: Option<String>,
}

impl std::fmt::Display for Change {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.from, &self.to) {
            (Some(from), Some(to)) => write!(f, "{}: {from} -> {to}", self.variable),
            (None, added) => write!(f, "{}: + {}", self.variable, added.as_deref().unwrap_or_default()),
            (Some(removed), None) => write!(f, "{}: - {removed}", self.variable),
        }
    }
}
