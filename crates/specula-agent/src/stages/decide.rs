//! The verdict on a violation. Our own check must bear it out.

use specula_check::report::{Finding, Problem, Verdict};

use super::reproduce::{confirm_suspect, open_suspects};
use super::trial::{Tolerated, Trial, as_problem, finding_key};
use super::{Job, Judged, Submission, is_open, listed, refuse, shown_finding, with_archive};
use crate::answer::{Decision, invalid, is_blank, none_of};
use crate::guards::ratchet::steps;
use crate::run::Run;
use crate::run::record::Task;

pub(super) fn next(run: &Run<'_>) -> Option<Task> {
    let progress = &run.record.progress;
    let finding = progress.checked.report.findings.iter().find(|finding| {
        let is_due = match finding.verdict() {
            Verdict::Violation => !progress.decisions.contains_key(&finding.id),
            other => other == Verdict::Disagreement,
        };
        is_due && is_open(run, &finding_key(finding))
    })?;
    let situation = match finding.doubt {
        None if finding.consequence.is_none() => {
            "The real code was driven into this violation, and no caller was seen to suffer from it. The verdict is \
                 `code`, `invariant`, `driver`, `masked` or `person`."
        }
        None => {
            "The real code was driven into this violation, and a caller suffers from it, so the model is not to blame and \
                 nothing masks it. The verdict is `code`, `invariant`, `driver` or `person`."
        }
        Some(_) => {
            "The model has this violation, and replay could not bring it about on the code; the notes say where \
                    the two part. The verdict is `model`, `driver`, `invariant` or `person`."
        }
    };
    let mut facts = format!("{situation}\n\n{}", shown_finding(run, finding));
    let suspects = listed(open_suspects(run).map(|it| format!("`{}`: {}", it.name, it.statement)));
    if finding.doubt.is_none() && !suspects.is_empty() {
        facts += &format!(
            "\nWith the verdict `code`, add `settles = [\"name\"]` for each of these suspects that is this very \
             defect. The others get tasks of their own.\n\n{suspects}"
        );
    }
    let title = format!("decide on `{}`", finding.id);
    Some(Task::new(Job::Decide(Box::new(finding.clone())), title, facts, vec![finding_key(finding)]))
}

/// With `must_show`, the verdict `code` needs a run in which a caller sees the harm.
pub(super) fn accept(
    run: &mut Run<'_>,
    finding: &Finding,
    submission: Submission,
    must_show: bool,
) -> Judged {
    use Decision::{Code, Driver, Invariant, Masked, Model, Person};
    let (answer, id) = (&submission.answer, &finding.id);
    let decision = answer.decision(match (finding.doubt, &finding.consequence) {
        (Some(_), _) => &[Model, Driver, Invariant, Person],
        (None, Some(_)) => &[Code, Invariant, Driver, Person],
        (None, None) => &[Code, Invariant, Driver, Masked, Person],
    })?;
    if decision == Masked && is_blank(answer.masked_by.as_deref()) {
        return refuse(invalid(
            "`masked_by` is missing",
            "name the mechanism that hides the harm, and cite it",
        ));
    }
    let is_settled = |name: &&String| decision == Code && open_suspects(run).any(|it| it.name == **name);
    if let Some(name) = answer.settles.iter().find(|name| !is_settled(name)) {
        return refuse(invalid(
            format!("`{name}` cannot be settled"),
            "`settles` goes with `code`, and takes the suspects that the task lists",
        ));
    }
    if decision != Person || !answer.evidence.is_empty() {
        with_archive(run, |archive| {
            none_of(archive.require(&format!("the verdict on `{id}`"), &answer.evidence))
        })?;
    }
    let dismissed =
        Some(finding).filter(|_| decision == Invariant || (decision == Driver && finding.doubt.is_none()));
    let tolerated = if must_show { Tolerated::Holes } else { Tolerated::Doubts };
    let trial = Trial::of(run, &submission, tolerated, dismissed)?;

    let is_same = |now: &&Finding| {
        now.verdict() == finding.verdict() && (finding.doubt.is_some() || steps(now) == steps(finding))
    };
    let now = trial.checked.finding(id);
    match (decision, now.filter(is_same)) {
        (Model | Driver | Invariant, Some(now)) => {
            let what = format!("{decision:?}").to_lowercase();
            let help =
                format!("the verdict is that the {what} is wrong, so change the {what} until this is gone");
            return refuse(as_problem(now).help(help));
        }
        (Code, _) if must_show && now.is_none_or(|now| now.consequence.is_none()) => {
            return refuse(Problem::error("no-consequence", format!("no caller sees any harm from `{id}` yet")).help(
                "let the driver go on, and `assert!` what a caller relies on; or answer `masked`, `invariant` or `person`",
            ));
        }
        _ => {}
    }
    trial.keep(run);
    answer.settles.iter().for_each(|name| confirm_suspect(run, name, id));
    let progress = &mut run.record.progress;
    let reason = answer.reason.as_deref().unwrap_or_default();
    match decision {
        Model | Driver | Invariant => _ = progress.decisions.remove(id),
        Person if finding.doubt.is_some() => {
            progress.open.push(format!("`{id}` is unconfirmed: {reason}"));
            progress.closed.insert(finding_key(finding));
        }
        _ => _ = progress.decisions.insert(id.clone(), submission.answer),
    }
    Ok(())
}
