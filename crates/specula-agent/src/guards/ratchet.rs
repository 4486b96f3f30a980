//! A round may not check less than the one before, or lose a bug, without saying why.

use serde::{Deserialize, Serialize};
use specula_check::Report;
use specula_check::report::{Evidence, Fallible, Finding, Problem};

use super::Archive;

const KEEP_IT: &str = "put the invariant back. It is weakened only against a counterexample: when a task asks you to \
    decide on its violation, answer `verdict = \"invariant\"` with evidence that the code never promised it. Here, \
    repair the model or the driver instead";

/// These problems say that an invariant cannot stay as it is written.
const COMPLAINTS: [&str; 3] = ["invariant-not-derived", "invariant-never-ran", "vacuous-invariant"];

/// For a person to accept.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Weakening {
    pub message: String,
    pub reason: String,
    pub counterexample: Option<String>,
    pub evidence: Vec<Evidence>,
}

/// What the agent offers for checking less.
pub(crate) struct Excuse<'e> {
    pub(crate) reason: Option<&'e str>,
    pub(crate) evidence: &'e [Evidence],
    /// The finding that it has declared to be a false alarm.
    pub(crate) dismissed: Option<&'e Finding>,
    pub(crate) blames_invariant: bool,
}

fn plain(text: &str) -> String {
    text.to_lowercase().replace('_', "")
}

/// Takes the weakenings out of a report.
pub(crate) fn take_weakenings(report: &mut Report) -> Vec<Problem> {
    report.problems.extract_if(.., |problem| problem.code == "weakened").collect()
}

pub(crate) fn hold(
    before: &Report,
    after: &mut Report,
    excuse: &Excuse<'_>,
    archive: &Archive<'_>,
) -> Fallible<Vec<Weakening>> {
    let (mut weakenings, mut problems) = (Vec::new(), Vec::new());
    let reason = excuse.reason.filter(|reason| !reason.trim().is_empty());
    let mut allow = |message, reason: &str, counterexample| {
        let evidence = excuse.evidence.to_vec();
        weakenings.push(Weakening { message, reason: reason.to_owned(), counterexample, evidence });
    };
    for problem in take_weakenings(after) {
        let kinds = ["invariant `", "property `", "postcondition `", "the fault model of `"];
        let is_invariant = kinds.iter().any(|kind| problem.message.starts_with(kind));
        let counterexample = counterexample(&problem, before, excuse).filter(|_| is_invariant);
        let refused = |help: &str| problem.clone().help(help);
        match reason {
            _ if is_invariant && counterexample.is_none() => problems.push(refused(KEEP_IT)),
            None => problems.push(refused(
                "put it back; or, if it must be so, give the reason as `narrowing = \"..\"` in the answer, for a person to accept",
            )),
            Some(reason) => {
                problems.extend(is_invariant.then(|| archive.require(&problem.message, excuse.evidence)).into_iter().flatten());
                allow(problem.message.clone(), reason, counterexample);
            }
        }
    }
    let is_kept =
        |old: &Finding| after.findings.iter().any(|new| new.property == old.property && new.doubt.is_none());
    for lost in before.findings.iter().filter(|old| old.doubt.is_none() && !is_kept(old)) {
        let message = format!("`{}` was reproduced on the code, and is no longer found", lost.id);
        match reason.filter(|_| excuse.dismissed.is_some()) {
            Some(reason) => allow(message, reason, Some(steps(lost))),
            None => problems.push(Problem::error("lost-finding", message).help(
                "keep the driver's calls and faults that lead to it, and put new ones in a driver of their own",
            )),
        }
    }
    if problems.is_empty() { Ok(weakenings) } else { Err(problems) }
}

pub(crate) fn steps(finding: &Finding) -> String {
    finding.steps.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
}

/// The violation of this very invariant, or the check's own complaint about it.
fn counterexample(weakened: &Problem, before: &Report, excuse: &Excuse<'_>) -> Option<String> {
    let name = plain(weakened.message.split('`').nth(1)?.rsplit("::").next()?);
    let violation =
        excuse.dismissed.filter(|it| excuse.blames_invariant && plain(&it.property) == name).map(steps);
    let names_it = |text: &String| plain(text).split(['`', ':']).any(|word| word == name);
    let mut complaints = before.problems.iter().filter(|it| COMPLAINTS.contains(&&*it.code));
    let complaint = complaints.find(|it| names_it(&it.message));
    violation.or(complaint.map(|problem| problem.message.clone()))
}
