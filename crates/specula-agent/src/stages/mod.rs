//! The seven stages. Each says which task it has next, and whether an answer does it.
//!
//! The next task is that of the first stage which has one. So a finding that diverges late goes back to `conform`,
//! and a hole that a longer driver reaches goes back to `model`.

mod analyse;
mod baseline;
mod conform;
mod decide;
mod hunt;
mod instrument;
mod model;
mod reproduce;
mod review;
mod since;
mod split;
mod trial;

use std::path::Path;

pub(crate) use baseline::prepare;
pub use review::TriedClaim;
use serde::{Deserialize, Serialize};
use specula_check::project::Stage;
use specula_check::report::{Fallible, Finding, Problem};
pub(crate) use split::Split;
pub(crate) use trial::Checked;

use crate::answer::Answer;
use crate::copies::Edits;
use crate::guards::{Archive, Scope};
use crate::prompts::{self, Guide, fenced};
use crate::run::Run;
use crate::run::record::Task;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Job {
    Analyse,
    Instrument,
    /// Close the holes of a function, or bring its written part up to date.
    Write(String),
    /// The next case of the split function.
    Case,
    /// Join its cases, where that could not be done mechanically.
    Merge(String),
    /// By the keys of its problems.
    Repair(Vec<String>),
    Decide(Box<Finding>),
    Hunt,
    Reach(Box<Finding>),
    Consequence(Box<Finding>),
    Suspect(String),
    Review,
}

impl Job {
    pub(crate) fn stage(&self) -> Stage {
        match self {
            Job::Analyse => Stage::Analyse,
            Job::Instrument => Stage::Instrument,
            Job::Write(_) | Job::Case | Job::Merge(_) => Stage::Model,
            Job::Repair(_) | Job::Decide(_) => Stage::Conform,
            Job::Hunt => Stage::Hunt,
            Job::Reach(_) | Job::Consequence(_) | Job::Suspect(_) => Stage::Reproduce,
            Job::Review => Stage::Review,
        }
    }

    pub(crate) fn scope(&self) -> Scope {
        match self {
            Job::Analyse => Scope::AnswerOnly,
            Job::Hunt => Scope::Scenarios,
            Job::Review => Scope::NewTests,
            _ => Scope::Checks,
        }
    }

    pub(crate) fn guides(&self) -> &'static [Guide] {
        match self {
            Job::Analyse => &[prompts::ANALYSE],
            Job::Instrument => &[prompts::INSTRUMENT],
            Job::Write(_) | Job::Case | Job::Merge(_) => &[prompts::MODEL],
            Job::Repair(_) => &[prompts::CONFORM],
            Job::Decide(_) | Job::Consequence(_) => &[prompts::DECIDE],
            Job::Hunt => &[prompts::HUNT],
            Job::Reach(_) | Job::Suspect(_) => &[prompts::REPRODUCE],
            Job::Review => &[prompts::REVIEW],
        }
    }

    /// How many answers may follow the first.
    pub(crate) fn repairs(&self) -> usize {
        if self.is_essential() { 10 } else { 5 }
    }

    /// Nothing can be checked without it.
    pub(crate) fn is_essential(&self) -> bool {
        matches!(self, Job::Analyse | Job::Instrument)
    }
}

/// An answer whose files have passed the guards.
pub(crate) struct Submission {
    pub(crate) answer: Answer,
    /// With those that were accepted before.
    pub(crate) edits: Edits,
}

pub(crate) enum Objection {
    /// What the agent must mend. It costs a round.
    Refusal(Vec<Problem>),
    /// We could not judge.
    Trouble(Box<Problem>),
}

impl From<Vec<Problem>> for Objection {
    fn from(problems: Vec<Problem>) -> Objection {
        Objection::Refusal(problems)
    }
}

impl From<Problem> for Objection {
    fn from(problem: Problem) -> Objection {
        Objection::Trouble(Box::new(problem))
    }
}

type Judged<T = ()> = Result<T, Objection>;

fn refuse<T>(problem: Problem) -> Judged<T> {
    Err(Objection::Refusal(vec![problem]))
}

/// `None` at the end of the run.
pub(crate) fn next(run: &mut Run<'_>) -> Fallible<Option<Task>> {
    if let Some(task) = split::next(run)? {
        return Ok(Some(task));
    }
    run.bench.show(&run.record.progress.edits)?;
    let stages = [
        analyse::next,
        instrument::next,
        model::next,
        conform::next,
        hunt::next,
        reproduce::next,
        review::next,
    ];
    Ok(stages.into_iter().find_map(|next| next(run)))
}

/// Takes the answer into the run's progress.
pub(crate) fn accept(run: &mut Run<'_>, job: &Job, submission: Submission) -> Judged {
    match job {
        Job::Analyse => analyse::accept(run, submission.answer),
        Job::Instrument => instrument::accept(run, &submission),
        Job::Write(function) | Job::Merge(function) => model::accept(run, function, &submission),
        Job::Case => split::accept(run, submission),
        Job::Repair(targets) => conform::accept(run, targets, &submission),
        Job::Decide(finding) => decide::accept(run, finding, submission, false),
        Job::Consequence(finding) => decide::accept(run, finding, submission, true),
        Job::Hunt => hunt::accept(run, &submission),
        Job::Reach(finding) => reproduce::accept_reach(run, finding, &submission),
        Job::Suspect(name) => reproduce::accept_suspect(run, name, &submission),
        Job::Review => review::accept(run, submission),
    }
}

/// A function that could not be written is tried again in smaller cases, unless the agent says that it cannot be.
pub(crate) fn fail(run: &mut Run<'_>, task: &Task, why: &str, has_given_up: bool) -> Fallible<()> {
    let goes_on = match &task.job {
        Job::Write(function) => !has_given_up && split::begin(run, function)?,
        Job::Case => split::fail(run, has_given_up),
        _ => false,
    };
    if !goes_on {
        run.record.progress.closed.extend(task.keys.iter().cloned());
        run.record.progress.open.push(format!("not done: {}: {why}", task.title));
    }
    Ok(())
}

fn is_open(run: &Run<'_>, key: &str) -> bool {
    !run.record.progress.closed.contains(key)
}

fn close(run: &mut Run<'_>, key: impl Into<String>) {
    run.record.progress.closed.insert(key.into());
}

fn with_archive<T>(run: &Run<'_>, work: impl FnOnce(&Archive<'_>) -> Fallible<T>) -> Fallible<T> {
    work(&Archive { package: &run.project.packages()?[0], issues: &run.record.issues })
}

/// As many problems, and as much of each, as a reader can use.
pub(crate) fn shown(run: &Run<'_>, workspace: &Path, problems: &[Problem]) -> String {
    const MOST: usize = 10;
    let texts =
        problems.iter().take(MOST).map(|it| shortened(&(run.host.show_problem)(workspace, it), 6_000));
    let more = (problems.len() > MOST).then(|| format!("and {} more", problems.len() - MOST));
    fenced("text", &run.bench.secrets.redact(&texts.chain(more).collect::<Vec<_>>().join("\n\n")))
}

fn shown_finding(run: &Run<'_>, finding: &Finding) -> String {
    let text = (run.host.show_finding)(&run.sources(), &run.record.progress.checked.report, finding);
    fenced("text", &shortened(&text, 20_000))
}

/// The start says what, and the end what to do.
fn shortened(text: &str, most: usize) -> String {
    let characters: Vec<_> = text.chars().collect();
    if characters.len() <= most {
        return text.to_owned();
    }
    let [start, end] =
        [&characters[..most / 2], &characters[characters.len() - most / 2..]].map(String::from_iter);
    format!("{start}\n[left out: {} characters]\n{end}", characters.len() - most)
}

fn listed(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().map(|item| format!("- {}\n", item.replace('\n', "\n  "))).collect()
}
