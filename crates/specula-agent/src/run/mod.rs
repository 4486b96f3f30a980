//! A run: it hands out one task after another, and judges each answer.

mod budget;
mod choices;
mod outcome;
pub(crate) mod record;
mod round;
mod start;
mod store;
mod turn;

use std::fs::File;
use std::path::PathBuf;

pub use choices::Choices;
pub use outcome::{Bug, Outcome};
pub use record::{Closed, Goal, StageSpend};
use record::{Record, Task};
pub use round::Round;
use serde::Serialize;
use specula_check::Project;
use specula_check::project::{AgentSettings, Stage};
use specula_check::report::{Fallible, Problem};
pub use store::{run_around, run_of};

pub use crate::answer::{Decision, Review, Severity};
use crate::copies::{self, Bench};
pub use crate::guards::ratchet::Weakening;
use crate::host::CUT_SHORT;
pub use crate::stages::TriedClaim;
use crate::{Host, desk, files, prompts, stages};

pub struct Run<'h> {
    pub(crate) host: &'h Host<'h>,
    pub(crate) folder: PathBuf,
    pub(crate) record: Record,
    settings: AgentSettings,
    pub(crate) guidance: Option<String>,
    pub(crate) bench: Bench<'h>,
    /// The user's own.
    pub(crate) project: Project,
    _lock: File,
}

/// Where a run has come to rest.
#[derive(Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum State {
    /// It waits for `cargo specula task submit`.
    Task(HandOff),
    Stopped(Box<Outcome>),
    Finished(Box<Outcome>),
}

#[derive(Serialize)]
pub struct HandOff {
    pub run: String,
    pub stage: Stage,
    pub title: String,
    /// The private copy.
    pub folder: PathBuf,
    pub text: String,
}

impl Run<'_> {
    /// Goes on until the run is over, must stop, or has a task to hand off.
    pub fn advance(&mut self) -> Fallible<State> {
        while self.record.stopped.is_none() && !self.host.is_cancelled() {
            match self.step() {
                Ok(None) => {}
                Ok(Some(state)) => return Ok(state),
                Err(problems) => self.bear(problems)?,
            }
        }
        let interrupted = match self
            .record
            .task
            .as_ref()
            .is_some_and(|task| self.is_handed_off(task.job.stage()))
        {
            true => {
                "it was interrupted; the files in the copy are kept, and `cargo specula task submit` tries again"
            }
            false => "it was interrupted",
        };
        let why = self.record.stopped.clone().unwrap_or_else(|| interrupted.to_owned());
        Ok(State::Stopped(Box::new(self.conclude(Some(why))?)))
    }

    /// Judges the answer to the task that was handed off. `None` if the run is not waiting for one.
    pub fn submit(&mut self) -> Fallible<Option<Round>> {
        let is_waiting = self.record.task.as_ref().is_some_and(|task| self.is_handed_off(task.job.stage()));
        if !is_waiting || self.record.stopped.is_some() || self.stop_if_exhausted(true) {
            return Ok(None);
        }
        self.judge().map(Some).or_else(|problems| self.bear(problems).map(|()| None))
    }

    fn step(&mut self) -> Fallible<Option<State>> {
        self.allowance();
        let Some(task) = &self.record.task else {
            return Ok(match stages::next(self)? {
                Some(task) => self.hand_out(task).map(|()| None)?,
                None => Some(State::Finished(Box::new(self.conclude(None)?))),
            });
        };
        let (stage, title, is_answered) = (task.job.stage(), task.title.clone(), task.is_answered);
        if self.stop_if_exhausted(is_answered) {
            return Ok(None);
        }
        if is_answered {
            let round = self.judge()?;
            (self.host.announce)(&format!("  {}", round.in_brief()));
        } else if self.is_handed_off(stage) {
            self.save()?;
            let (run, folder, text) = (self.name(), self.work(), prompts::task(self, true));
            return Ok(Some(State::Task(HandOff { run, stage, title, folder, text })));
        } else {
            (self.host.announce)(&format!("{stage}: {title}"));
            self.take_turn(stage)?;
        }
        Ok(None)
    }

    /// Ctrl-C and the clock stop a run. Anything else is an error, after which it can be resumed too.
    fn bear(&mut self, problems: Vec<Problem>) -> Fallible<()> {
        let is_cut_short = problems.iter().any(|problem| problem.code == CUT_SHORT);
        if self.host.is_cancelled() || (is_cut_short && self.stop_if_exhausted(true)) {
            return Ok(());
        }
        self.save()?;
        Err(problems)
    }

    fn stop_if_exhausted(&mut self, is_answered: bool) -> bool {
        self.record.stopped = self.exhausted(is_answered);
        self.record.stopped.is_some()
    }

    fn hand_out(&mut self, task: Task) -> Result<(), Problem> {
        self.finish_stages(Some(task.job.stage()))?;
        let progress = &mut self.record.progress;
        if progress.log.iter().any(|closed| closed.digest == task.digest()) && !task.keys.is_empty() {
            progress.open.push(format!("{}: the same failure came back after it was dealt with", task.title));
            progress.closed.extend(task.keys);
            return Ok(());
        }
        let work = self.work();
        copies::restore(&self.bench.original, &self.all_edits(), &work)?;
        copies::mirror(self.record.origin.history(), &work)?;
        copies::commit_all(&work)?;
        self.bench.lend_builds(&work);
        self.record.charge_time();
        self.record.task = Some(task);
        desk::lay(self)?;
        self.save()
    }

    /// Stores the output of the stages before this one, or of all. Going back to a stage undoes nothing.
    fn finish_stages(&mut self, before: Option<Stage>) -> Result<(), Problem> {
        for stage in store::STAGES.into_iter().filter(|stage| before.is_none_or(|before| *stage < before)) {
            if Some(stage) > self.record.finished {
                files::store(&store::output(&self.folder, Some(stage)), &self.record.progress)?;
                self.record.finished = Some(stage);
            }
        }
        Ok(())
    }

    fn save(&mut self) -> Result<(), Problem> {
        self.record.charge_time();
        files::store(&self.folder.join(store::RECORD), &self.record)
    }

    /// What was accepted, with the tests that its check wrote.
    fn all_edits(&self) -> copies::Edits {
        let progress = &self.record.progress;
        progress.edits.clone().into_iter().chain(progress.checked.reproductions.clone()).collect()
    }

    pub(crate) fn work(&self) -> PathBuf {
        self.folder.join(store::WORK)
    }

    pub(crate) fn name(&self) -> String {
        self.folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The workspace with what was accepted, for showing source lines. It lasts while this run is open.
    pub fn sources(&self) -> PathBuf {
        self.bench.workspace()
    }
}
