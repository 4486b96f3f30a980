//! Stage 6. Each check has replayed what it could; this is for what is left, and for defects seen only by reading.

use specula_check::report::{Doubt, Finding, Problem, Status, Verdict};
use specula_trace::job::{NO_DEADLOCK, NO_PANIC};

use super::trial::{Tolerated, Trial, as_problem, finding_key};
use super::{Job, Judged, Submission, close, is_open, listed, refuse, shown_finding, with_archive};
use crate::answer::{Decision, Suspect, none_of};
use crate::run::Run;
use crate::run::record::Task;

pub(super) fn next(run: &Run<'_>) -> Option<Task> {
    let progress = &run.record.progress;
    let findings = || progress.checked.report.findings.iter().filter(|it| is_open(run, &finding_key(it)));
    let is_silent = |finding: &&Finding| {
        finding.status == Status::Reproduced
            && finding.consequence.is_none()
            && ![NO_PANIC, NO_DEADLOCK].contains(&&*finding.property)
            && progress.decisions.get(&finding.id).is_some_and(|it| it.verdict == Some(Decision::Code))
    };
    (findings().find(|it| it.verdict() == Verdict::Incomplete).map(|it| reach(run, it)))
        .or_else(|| findings().find(is_silent).map(|it| consequence(run, it)))
        .or_else(|| open_suspects(run).next().map(|it| suspect(run, it)))
}

pub(super) fn open_suspects<'r>(run: &'r Run<'_>) -> impl Iterator<Item = &'r Suspect> {
    let all = run.record.progress.analysis.iter().flat_map(|analysis| &analysis.suspects);
    all.filter(|suspect| is_open(run, &suspect_key(&suspect.name)))
}

/// The finding with this id is reproduced.
pub(super) fn confirm_suspect(run: &mut Run<'_>, name: &str, id: &str) {
    run.record.progress.suspects.push(format!("`{name}` is the finding `{id}`"));
    close(run, suspect_key(name));
}

fn suspect_key(name: &str) -> String {
    format!("suspect {name}")
}

fn reach(run: &Run<'_>, finding: &Finding) -> Task {
    let lack = match finding.doubt {
        Some(Doubt::NoOracle) => "No Rust invariant has the property's name: write one that says the same.",
        Some(Doubt::NoDriver) => "No driver runs this code: write one that allows these steps.",
        Some(Doubt::BudgetSpent) => {
            "The search for these steps ran out: add a smaller driver that still allows them."
        }
        _ => {
            "The code failed under the driver, but the test for it does not build or does not fail; see the notes."
        }
    };
    let facts = format!(
        "The model has this violation, and it could not be tried on the code. {lack} It needs no answer file, unless \
         your verdict is `person`.\n\n{}",
        shown_finding(run, finding)
    );
    Task::new(
        Job::Reach(Box::new(finding.clone())),
        format!("reproduce `{}`", finding.id),
        facts,
        vec![finding_key(finding)],
    )
}

fn consequence(run: &Run<'_>, finding: &Finding) -> Task {
    let facts = format!(
        "This violation is reproduced, but no run shows a caller any harm from it: no panic, failed assertion or hang. \
         For the verdict `code`, extend the driver so that it goes on and `assert!`s what a caller relies on, until \
         the finding has a consequence. Otherwise the verdict is `invariant` (it is too strong), `masked` or \
         `person`.\n\n{}",
        shown_finding(run, finding)
    );
    let title = format!("show the harm of `{}`", finding.id);
    Task::new(Job::Consequence(Box::new(finding.clone())), title, facts, vec![finding_key(finding)])
}

fn reproduced(findings: &[Finding]) -> String {
    let confirmed = findings.iter().filter(|finding| finding.doubt.is_none());
    match listed(confirmed.map(|finding| format!("`{}`: {}", finding.id, finding.message))) {
        none if none.is_empty() => "No finding is reproduced.\n".to_owned(),
        some => format!("These findings are reproduced:\n\n{some}"),
    }
}

fn suspect(run: &Run<'_>, Suspect { name, statement, evidence }: &Suspect) -> Task {
    let cited = evidence.iter().map(|it| format!("{it}: {}", it.quote.as_deref().unwrap_or_default()));
    let facts = format!(
        "From reading alone, the analysis suspects: {statement}\n\n{}\nShow it on the real code, or refute it. {}",
        listed(cited),
        reproduced(&run.record.progress.checked.report.findings)
    );
    Task::new(Job::Suspect(name.clone()), format!("try the suspect `{name}`"), facts, vec![suspect_key(name)])
}

pub(super) fn accept_reach(run: &mut Run<'_>, finding: &Finding, submission: &Submission) -> Judged {
    let answer = &submission.answer;
    let is_left =
        answer.verdict == Some(Decision::Person) && answer.decision(&[Decision::Person])? == Decision::Person;
    let trial = Trial::of(run, submission, Tolerated::Disagreements, None)?;
    match trial.checked.finding(&finding.id) {
        Some(now) if now.verdict() == Verdict::Incomplete && !is_left => {
            return refuse(
                as_problem(now)
                    .help("it is still unconfirmed. If it must stay so, answer `verdict = \"person\"`"),
            );
        }
        None => {
            let help =
                "leave the model's steps and the property as they were: this task is to try them on the code";
            return refuse(
                Problem::error("lost-finding", format!("`{}` is no longer found", finding.id)).help(help),
            );
        }
        Some(_) => trial.keep(run),
    }
    if is_left {
        let reason = answer.reason.as_deref().unwrap_or_default();
        run.record.progress.open.push(format!("`{}` is unconfirmed: {reason}", finding.id));
        close(run, finding_key(finding));
    }
    Ok(())
}

pub(super) fn accept_suspect(run: &mut Run<'_>, name: &str, submission: &Submission) -> Judged {
    let answer = &submission.answer;
    let decision = answer.decision(&[Decision::Code, Decision::Refuted, Decision::Person])?;
    if decision == Decision::Refuted {
        with_archive(run, |archive| {
            none_of(archive.require(&format!("the refutation of `{name}`"), &answer.evidence))
        })?;
    }
    let trial = Trial::of(run, submission, Tolerated::Disagreements, None)?;
    let shown_by =
        answer.finding.as_ref().and_then(|id| trial.checked.finding(id)).filter(|it| it.doubt.is_none());
    let reason = answer.reason.as_deref().unwrap_or_default();
    let progress = &mut run.record.progress;
    match (decision, shown_by) {
        (Decision::Code, Some(finding)) => confirm_suspect(run, name, &finding.id),
        (Decision::Code, None) => {
            let problem = Problem::error(
                "unconfirmed",
                "`finding` in the answer names nothing that our check reproduced",
            );
            let help =
                "give the id of a reproduced finding; without one, the verdict is `refuted` or `person`";
            return refuse(problem.note(reproduced(&trial.checked.report.findings).trim_end()).help(help));
        }
        (Decision::Refuted, _) => progress.suspects.push(format!("`{name}` is refuted: {reason}")),
        _ => progress.open.push(format!("the suspect `{name}` is unconfirmed: {reason}")),
    }
    trial.keep(run);
    close(run, suspect_key(name));
    Ok(())
}
