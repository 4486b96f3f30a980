//! Stage 4: model and code must agree in both directions, and each violation needs a verdict.
//!
//! Every answer is followed by trace validation, a search of the model and replay. So a repair that only fits the
//! traces shows at once, as a behaviour or a violation that the code does not have.

use specula_check::report::{Doubt, Problem, Verdict};

use super::trial::{Tolerated, Trial, as_problem, finding_key, overfitted, problem_key};
use super::{Job, Judged, Submission, decide, is_open, shown, since};
use crate::answer::none_of;
use crate::run::Run;
use crate::run::record::Task;

pub(super) fn next(run: &Run<'_>) -> Option<Task> {
    let repair = |verdict: Verdict, title: &str| {
        let open = run.record.progress.checked.open_problems(run);
        let problems: Vec<Problem> = open.filter(|problem| problem.verdict == verdict).cloned().collect();
        let keys: Vec<_> = problems.iter().map(problem_key).collect();
        (!problems.is_empty()).then(|| {
            let facts = format!(
                "Mend all of this:\n\n{}{}",
                shown(run, &run.sources(), &problems),
                since::change(run)
            );
            Task::new(Job::Repair(keys.clone()), title, facts, keys)
        })
    };
    repair(Verdict::Error, "make the check run")
        .or_else(|| repair(Verdict::Disagreement, "make the model agree with the code"))
        .or_else(|| decide::next(run))
        .or_else(|| repair(Verdict::Weak, "make the check able to fail"))
        .or_else(|| repair(Verdict::Incomplete, "let the check finish"))
}

pub(super) fn accept(run: &mut Run<'_>, targets: &[String], submission: &Submission) -> Judged {
    let is_target = |problem: &&Problem| targets.contains(&problem_key(problem));
    let tolerated =
        match run.record.progress.checked.report.problems.iter().find(is_target).map(|it| it.verdict) {
            Some(Verdict::Error) => Tolerated::Disagreements,
            Some(Verdict::Disagreement) => Tolerated::Doubts,
            _ => Tolerated::Holes,
        };
    let trial = Trial::of(run, submission, tolerated, None)?;
    let report = &trial.checked.report;
    let mut problems: Vec<_> = report.problems.iter().filter(is_target).cloned().collect();
    if tolerated == Tolerated::Doubts {
        // Also one that the model had before: a repair which keeps the wrong step beside the right one only fits the traces.
        let phantoms = report
            .findings
            .iter()
            .filter(|it| it.doubt == Some(Doubt::Diverged) && is_open(run, &finding_key(it)));
        problems.extend(phantoms.map(|finding| overfitted(as_problem(finding))));
    }
    none_of(problems)?;
    trial.keep(run);
    Ok(())
}
