//! `run.json`: all that a run knows, so that any process can go on with it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use specula_check::project::{AgentName, Stage};

use super::Choices;
use crate::Spend;
use crate::answer::Answer;
use crate::copies::{Edits, Origin, Relocation};
use crate::guards::ratchet::Weakening;
use crate::stages::{Checked, Job, Split, TriedClaim};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    /// All seven stages.
    Whole,
    /// What the changes since the merge base with a git revision call for.
    Since(String),
    /// Bring one model up to date.
    Model(String),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) origin: Origin,
    pub(crate) goal: Goal,
    pub(crate) choices: Choices,
    pub(crate) relocations: Vec<Relocation>,
    /// The numbers of the issues and pull requests that were fetched.
    pub(crate) issues: Vec<u64>,
    /// The last stage whose output is stored.
    pub(crate) finished: Option<Stage>,
    pub(crate) progress: Progress,
    pub(crate) task: Option<Task>,
    pub(crate) spend: BTreeMap<Stage, StageSpend>,
    /// In milliseconds since 1970: up to when time has been charged.
    pub(crate) clock: u64,
    /// Why it does not go on until it is resumed.
    pub(crate) stopped: Option<String>,
}

/// The validated output of the stages so far. It is stored at the end of each, and a fork goes on from there.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Progress {
    pub(crate) edits: Edits,
    /// Of `edits`, from the bench.
    pub(crate) checked: Checked,
    pub(crate) analysis: Option<Answer>,
    /// Changed concurrent functions that have no annotation.
    pub(crate) unmarked: Vec<String>,
    /// The keys of what is settled, given up, or none of this run's business.
    pub(crate) closed: BTreeSet<String>,
    /// The function that is being written path by path.
    pub(crate) split: Option<Split>,
    /// By finding.
    pub(crate) decisions: BTreeMap<String, Answer>,
    pub(crate) review: Option<Answer>,
    pub(crate) claims: Vec<TriedClaim>,
    pub(crate) weakenings: Vec<Weakening>,
    /// Sentences on the suspects that were shown or refuted.
    pub(crate) suspects: Vec<String>,
    /// Sentences on what was dropped.
    pub(crate) remarks: Vec<String>,
    /// Sentences on what a person must settle.
    pub(crate) open: Vec<String>,
    pub(crate) log: Vec<Closed>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Task {
    pub(crate) job: Job,
    pub(crate) title: String,
    /// What is particular to it. The job's guide and the rules come on top.
    pub(crate) facts: String,
    /// What is closed if it fails.
    pub(crate) keys: Vec<String>,
    pub(crate) rounds: usize,
    /// A digest of each refusal since it was handed out or resumed.
    pub(crate) failures: Vec<String>,
    pub(crate) refusal: Option<String>,
    pub(crate) session: Option<Session>,
    /// The agent has finished a turn that is not yet judged.
    pub(crate) is_answered: bool,
}

impl Task {
    pub(crate) fn new(job: Job, title: impl Into<String>, facts: String, keys: Vec<String>) -> Task {
        let (rounds, failures, refusal, session, is_answered) = Default::default();
        Task { job, title: title.into(), facts, keys, rounds, failures, refusal, session, is_answered }
    }

    pub(crate) fn digest(&self) -> String {
        digest(&format!("{}\n{}", self.title, self.facts))
    }
}

pub(crate) fn digest(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..16].to_owned()
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Session {
    pub(crate) agent: Option<AgentName>,
    pub(crate) id: String,
    pub(crate) spend: Spend,
}

/// A task that is over.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Closed {
    pub stage: Stage,
    pub title: String,
    pub rounds: usize,
    /// Why it was not accepted.
    pub failure: Option<String>,
    pub(crate) digest: String,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct StageSpend {
    /// How often an agent was started.
    pub calls: u32,
    /// Answers that were judged.
    pub rounds: u32,
    pub milliseconds: u64,
    #[serde(flatten)]
    pub spend: Spend,
}

impl std::ops::Add for StageSpend {
    type Output = StageSpend;

    fn add(self, other: StageSpend) -> StageSpend {
        StageSpend {
            calls: self.calls + other.calls,
            rounds: self.rounds + other.rounds,
            milliseconds: self.milliseconds + other.milliseconds,
            spend: self.spend + other.spend,
        }
    }
}

impl Record {
    pub(crate) fn total(&self) -> StageSpend {
        self.spend.values().fold(StageSpend::default(), |sum, stage| sum + *stage)
    }

    /// That of the open task's stage, or else of the last one's.
    pub(crate) fn account(&mut self) -> &mut StageSpend {
        let stage = self.task.as_ref().map(|task| task.job.stage());
        let stage = stage.or(self.progress.log.last().map(|last| last.stage));
        self.spend.entry(stage.unwrap_or(Stage::Analyse)).or_default()
    }
}
