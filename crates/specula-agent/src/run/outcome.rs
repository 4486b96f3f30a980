//! What a run comes to: its report and its patch.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use specula_check::Report;
use specula_check::project::Stage;
use specula_check::report::{Evidence, Finding, Problem, Verdict};

use super::{Closed, Decision, Goal, Review, Run, StageSpend, TriedClaim, Weakening};
use crate::{copies, files};

#[derive(Serialize)]
pub struct Outcome {
    pub version: u64,
    pub run: String,
    pub package: String,
    pub folder: PathBuf,
    pub verdict: Verdict,
    /// Why the run did not come to its end.
    pub stopped: Option<String>,
    /// The findings that were reproduced on the code, the gravest first.
    pub bugs: Vec<Bug>,
    pub claims: Vec<TriedClaim>,
    pub weakenings: Vec<Weakening>,
    /// What a person must settle.
    pub open: Vec<String>,
    /// What became of the defects that were seen by reading.
    pub suspects: Vec<String>,
    /// What was dropped, and what to know of the patch.
    pub remarks: Vec<String>,
    /// The reviewer's summary.
    pub review: Option<String>,
    pub tasks: Vec<Closed>,
    pub spend: BTreeMap<Stage, StageSpend>,
    pub total: StageSpend,
    /// The file is empty if the run changes nothing.
    pub patch: PathBuf,
    pub has_changes: bool,
    /// Our own check of the patched code.
    pub check: Report,
}

#[derive(Serialize)]
pub struct Bug {
    pub id: String,
    pub message: String,
    pub command: Option<String>,
    pub decision: Option<Decision>,
    pub reason: Option<String>,
    pub evidence: Vec<Evidence>,
    pub masked_by: Option<String>,
    pub review: Option<Review>,
}

const PATCH: &str = "changes.patch";
const LOCAL_RUNTIME: &str = "the patch depends on `specula` by a path, as this command was installed from a checkout. \
    Before you commit it, name a source that others can reach";

impl Run<'_> {
    pub(super) fn conclude(&mut self, stopped: Option<String>) -> Result<Outcome, Problem> {
        if stopped.is_none() {
            self.finish_stages(None)?;
        }
        self.save()?;
        let (edits, record) = (self.all_edits(), &self.record);
        self.bench.show(&edits)?;
        let patch = copies::patch(&self.bench.original, &edits, &record.relocations)?;
        files::put(&self.folder.join(PATCH), &patch)?;

        let progress = &record.progress;
        let confirmed =
            progress.checked.report.findings.iter().filter(|it| it.verdict() == Verdict::Violation);
        let mut bugs: Vec<_> = confirmed.map(|finding| self.bug(finding)).collect();
        bugs.sort_by_key(|bug| {
            bug.review.as_ref().map_or((true, None), |it| (!it.upheld, Some(it.severity)))
        });
        // Before its first task is done, a whole run has nothing to check.
        let is_early = record.goal == Goal::Whole && stopped.is_some() && bugs.is_empty();
        let is_open = stopped.is_some() || !progress.open.is_empty() || !progress.claims.is_empty();
        let verdicts = [
            (!is_early).then_some(progress.checked.report.verdict),
            (!progress.weakenings.is_empty()).then_some(Verdict::Weak),
            is_open.then_some(Verdict::Incomplete),
        ];
        let is_local = patch.contains("\n+specula = { path");
        let outcome = Outcome {
            version: files::VERSION,
            run: self.name(),
            package: record.origin.package.clone(),
            folder: self.folder.clone(),
            verdict: verdicts.into_iter().flatten().min().unwrap_or(Verdict::Incomplete),
            stopped,
            bugs,
            claims: progress.claims.clone(),
            weakenings: progress.weakenings.clone(),
            open: progress.open.clone(),
            suspects: progress.suspects.clone(),
            remarks: progress
                .remarks
                .iter()
                .cloned()
                .chain(is_local.then(|| LOCAL_RUNTIME.to_owned()))
                .collect(),
            review: progress.review.as_ref().and_then(|review| review.summary.clone()),
            tasks: progress.log.clone(),
            spend: record.spend.clone(),
            total: record.total(),
            patch: self.folder.join(PATCH),
            has_changes: !patch.is_empty(),
            check: progress.checked.report.clone(),
        };
        files::store(&self.folder.join("report.json"), &outcome)?;
        Ok(outcome)
    }

    fn bug(&self, finding: &Finding) -> Bug {
        let progress = &self.record.progress;
        let answer = progress.decisions.get(&finding.id).cloned().unwrap_or_default();
        let mut reviews = progress.review.iter().flat_map(|review| &review.reviews);
        Bug {
            id: finding.id.clone(),
            message: finding.message.clone(),
            command: finding.repro.as_ref().map(|repro| repro.command.clone()),
            decision: answer.verdict,
            reason: answer.reason,
            evidence: answer.evidence,
            masked_by: answer.masked_by,
            review: reviews.find(|review| review.finding == finding.id).cloned(),
        }
    }

    /// Puts an outcome's patch into the user's project: all of it, or nothing.
    pub fn apply(&self, outcome: &Outcome) -> Result<(), Problem> {
        if outcome.has_changes { copies::apply(&outcome.patch, &self.record.origin.home) } else { Ok(()) }
    }
}
