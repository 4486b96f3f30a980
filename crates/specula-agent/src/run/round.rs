//! One round: an answer is accepted or refused, and a task that brings nothing new is ended.

use serde::Serialize;
use specula_check::Report;
use specula_check::report::{Fallible, Problem};

use super::Run;
use super::record::{Closed, Task, digest};
use crate::answer::{Answer, is_blank, none_of};
use crate::guards::{FileGuard, edited_traces};
use crate::stages::{self, Objection, Submission};
use crate::{copies, desk};

#[derive(Serialize)]
#[serde(tag = "round", rename_all = "snake_case")]
pub enum Round {
    /// With what our check of it came to.
    Accepted { standing: Vec<String> },
    /// The task stays open.
    Refused { codes: Vec<String>, text: String },
    /// The task has no further round. `text` is the last refusal, if there was one.
    Ended { why: String, text: String },
}

impl Round {
    pub fn in_brief(&self) -> String {
        match self {
            Round::Accepted { .. } => "accepted".to_owned(),
            Round::Refused { codes, .. } => format!("not accepted: {}", codes.join(", ")),
            Round::Ended { why, .. } => format!("the task is ended: {why}"),
        }
    }
}

enum Judgement {
    Accepted,
    GaveUp(String),
}

impl Run<'_> {
    pub(super) fn judge(&mut self) -> Fallible<Round> {
        let no_task = || Vec::from(Problem::error("run", "no task is open"));
        let Some(job) = self.record.task.as_ref().map(|task| task.job.clone()) else { return Err(no_task()) };
        let before = self.record.progress.clone();
        let judgement = match self.examine(&job) {
            Ok(judgement) => Ok(judgement),
            Err(objection) => {
                self.record.progress = before;
                match objection {
                    Objection::Refusal(problems) => Err(problems),
                    Objection::Trouble(problem) => return Err(vec![*problem]),
                }
            }
        };
        self.record.charge_time();
        self.record.account().rounds += 1;
        let Some(mut task) = self.record.task.take() else { return Err(no_task()) };
        (task.rounds, task.is_answered) = (task.rounds + 1, false);
        let round = match judgement {
            Ok(Judgement::Accepted) => {
                self.log(&task, None);
                Round::Accepted { standing: standing(&self.record.progress.checked.report) }
            }
            Ok(Judgement::GaveUp(why)) => self.end(task, format!("the agent gave up: {why}"), true)?,
            Err(problems) => self.refuse(task, &problems)?,
        };
        self.save()?;
        Ok(round)
    }

    fn examine(&mut self, job: &stages::Job) -> Result<Judgement, Objection> {
        let work = self.work();
        let answer = Answer::read(&work, &self.bench.secrets).map_err(Vec::from)?;
        if !is_blank(answer.give_up.as_deref()) {
            return Ok(Judgement::GaveUp(answer.give_up.unwrap_or_default()));
        }
        let (origin, accepted) = (&self.record.origin, &self.record.progress.edits);
        let (original, workspace, package) = (&*self.bench.original, &*origin.workspace, &*origin.folder);
        let guard = FileGuard { original, accepted, workspace, package, scope: job.scope() };
        let changes = guard.admit(copies::difference(original, accepted, &work)?)?;
        none_of(guard.leaks(&changes, &self.bench.secrets))?;

        let is_idle = changes.is_empty() && answer == Answer::default();
        let edits = accepted.clone().into_iter().chain(changes).collect();
        let tampering = edited_traces(&work.join(workspace), &origin.package);
        match stages::accept(self, job, Submission { answer, edits }) {
            Ok(()) => Ok(Judgement::Accepted),
            Err(Objection::Refusal(problems)) => {
                let idle = is_idle.then(|| {
                    Problem::error("nothing-done", "no file that counts has changed, and there is no answer").help(
                        "saying that it is done does nothing. Change the files that the task names, in the private \
                         copy; or write `give_up = \"why\"` in .specula/answer.toml",
                    )
                });
                Err(Objection::Refusal(tampering.or(idle).into_iter().chain(problems).collect()))
            }
            Err(trouble) => Err(trouble),
        }
    }

    fn refuse(&mut self, mut task: Task, problems: &[Problem]) -> Fallible<Round> {
        let text = stages::shown(self, &self.work().join(&self.record.origin.workspace), problems);
        let failure = digest(&problems.iter().map(essence).collect::<String>());
        let is_repeated = task.failures.contains(&failure);
        task.failures.push(failure);
        task.refusal = Some(text.clone());
        let first = problems.first().map_or("", |problem| &problem.message);
        if is_repeated {
            return self.end(
                task,
                format!("the same failure came twice, with no new evidence ({first})"),
                false,
            );
        }
        if task.failures.len() > task.job.repairs() {
            let why = format!("{} rounds of repair did not do it ({first})", task.job.repairs());
            return self.end(task, why, false);
        }
        self.record.task = Some(task);
        desk::put_task(self)?;
        let mut codes: Vec<_> = problems.iter().map(|problem| problem.code.clone()).collect();
        codes.dedup();
        Ok(Round::Refused { codes, text })
    }

    /// The work of a failed task is dropped, unless nothing can go on without it: then the run stops, and keeps it.
    fn end(&mut self, task: Task, why: String, has_given_up: bool) -> Fallible<Round> {
        let text = task.refusal.clone().filter(|_| !has_given_up).unwrap_or_default();
        if task.job.is_essential() {
            self.record.stopped = Some(format!("{}: {why}", task.title));
            self.record.task = Some(task);
        } else {
            self.log(&task, Some(why.clone()));
            stages::fail(self, &task, &why, has_given_up)?;
        }
        Ok(Round::Ended { why, text })
    }

    fn log(&mut self, task: &Task, failure: Option<String>) {
        let (stage, title, digest) = (task.job.stage(), task.title.clone(), task.digest());
        self.record.progress.log.push(Closed { stage, title, rounds: task.rounds, failure, digest });
    }
}

fn standing(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    for model in &report.models {
        let invariants: Vec<_> = model.invariants.iter().map(|it| it.name.as_str()).collect();
        lines.push(format!(
            "model {}: {} states; checks {}",
            model.name,
            model.distinct_states,
            invariants.join(", ")
        ));
        for scenario in &model.scenarios {
            let met =
                scenario.expectations.iter().filter(|it| it.is_met).map(|it| format!("; meets {}", it.name));
            lines.push(format!(
                "scenario {}: {} states{}",
                scenario.name,
                scenario.distinct_states,
                met.collect::<String>()
            ));
        }
    }
    lines
        .extend(report.findings.iter().map(|it| format!("{:?} finding ", it.status).to_lowercase() + &it.id));
    let problems = report.problems.iter().filter(|problem| problem.code != "nothing-marked");
    lines.extend(problems.map(|problem| format!("still open: {}", problem.message)));
    lines
}

/// A problem without its places, which any edit moves.
fn essence(problem: &Problem) -> String {
    let labels: Vec<_> = problem.labels.iter().map(|label| &label.message).collect();
    let steps: Vec<_> = problem.steps.iter().map(|step| (step.to_string(), &step.changes)).collect();
    let lines = problem.output.iter().flat_map(|output| output.lines()).filter(|line| !line.contains("-->"));
    let output: String =
        lines.map(|line| line.trim_start_matches(|it: char| it == ' ' || it.is_ascii_digit())).collect();
    format!("{:?}", (&problem.code, &problem.message, &problem.notes, labels, steps, output))
}
