//! The ratchet: a change may not check less than its base, unless a person accepts that and says why.

mod accept;
mod base;
mod catalog;
mod comparison;
mod facts;
mod inventory;
mod lock;
mod logic;
mod measures;
mod renames;
mod review;
#[cfg(test)]
mod tests;
mod version;
mod weakening;

pub use accept::{Decision, accept};
use lock::{Accepted, Lock};
use review::Review;

use crate::project::Profile;
use crate::report::{Acceptance, Finding, Status, Verdict};
use crate::{Options, Package, Project, Report};

/// With this variable set, the test of an accepted finding fails like any other.
pub(crate) const UNACCEPTED_VARIABLE: &str = "SPECULA_IGNORE_ACCEPTED";

/// Adds what the change has weakened, and marks the findings that are accepted or new. It writes nothing of the user's.
pub(crate) fn judge(project: &Project, options: &Options<'_>, report: &mut Report) {
    match review::review(project, options, report) {
        Ok(reviews) => reviews.iter().for_each(|review| apply(review, project, options, report)),
        // What keeps a package from being read has mostly been said, in the compiler's words.
        Err(_) if report.problems.iter().any(|it| it.verdict == Verdict::Error) => {}
        Err(problems) => report.problems.extend(problems),
    }
}

/// The names of the reproductions whose findings a package's lock accepts.
pub(crate) fn accepted_tests(package: &Package<'_>) -> Vec<String> {
    let lock = Lock::read(&Lock::path(package.directory()), &package.project.locator).ok().flatten();
    let tests = lock.into_iter().flat_map(|lock| lock.accepted).filter_map(|it| it.test);
    tests.map(|file| file.trim_end_matches(".rs").to_owned()).collect()
}

/// What an acceptance of a finding is for.
fn appearance(finding: &Finding) -> String {
    let doubt =
        finding.doubt.map_or(String::new(), |doubt| format!("; unconfirmed ({doubt:?})").to_lowercase());
    let harm = if finding.consequence.is_some() { "; callers see it" } else { "" };
    format!("{}{doubt}{harm}", finding.fingerprint())
}

fn apply(review: &Review<'_>, project: &Project, options: &Options<'_>, report: &mut Report) {
    let flags = flags(review, project, options);
    // A misspelt mark looks like one that is gone.
    if report.problems.iter().all(|it| it.code != "compile") {
        report.problems.extend(review.pending().iter().map(|weakening| weakening.problem(&flags)));
    }
    let shown = |it: &Accepted| Acceptance {
        id: it.id.clone(),
        message: it.message.clone(),
        reason: it.reason.clone(),
        is_new: review.is_new(it),
    };
    report
        .acceptances
        .extend(review.accepted().filter(|it| it.finding.is_none() && review.is_new(it)).map(shown));

    let own: Vec<_> =
        (0..report.findings.len()).filter(|at| review.has(report, &report.findings[*at])).collect();
    let mut remarks = Vec::new();
    for at in own {
        let finding = &mut report.findings[at];
        let is_it = |it: &&Accepted| it.finding.is_some() && it.id == finding.id;
        let (accepted, looks) = (review.accepted().find(is_it), Some(appearance(finding)));
        let was_known =
            review.old_lock.iter().flat_map(|it| &it.accepted).any(|it| is_it(&it) && it.finding == looks);
        if options.since.is_some() {
            finding.is_new =
                if was_known { Some(false) } else { review.is_new.get(&finding.id).copied().flatten() };
        }
        match accepted {
            Some(accepted) if accepted.finding == looks => {
                finding.status = Status::Accepted;
                finding.notes.push(format!("accepted: {}", accepted.reason));
                report.acceptances.push(shown(accepted));
                remarks.push(format!(
                    "what lies beyond accepted finding `{}`: it ends the search, and may hide other ways to break `{}`",
                    finding.id, finding.property
                ));
            }
            Some(accepted) => {
                let [was, is] = [&accepted.finding, &looks].map(|it| it.as_deref().unwrap_or_default());
                finding
                    .notes
                    .push(format!("it has changed since it was accepted: from \"{was}\" to \"{is}\""));
            }
            None => {}
        }
        if let Some(repro) = finding.repro.as_mut().filter(|_| accepted.is_some()) {
            repro.command =
                repro.command.replacen("cargo test", &format!("{UNACCEPTED_VARIABLE}=1 cargo test"), 1);
        }
    }
    remarks.extend(remarks_on_lock(review, options, report, &flags));
    remarks.into_iter().for_each(|remark| report.uncovered(remark));
}

fn remarks_on_lock(review: &Review<'_>, options: &Options<'_>, report: &Report, flags: &str) -> Vec<String> {
    let models = review.models(report);
    let Some(Lock { models: recorded, min_states_percent, .. }) = &review.lock else {
        let advice = "no specula.lock records what is checked: `cargo specula accept` writes one, to commit";
        return Vec::from_iter((!models.is_empty() && review.old_lock.is_none()).then(|| advice.to_owned()));
    };
    let fixed = review.accepted().filter(|it| accept::is_fixed(it, review, report));
    let mut remarks: Vec<_> = fixed
        .map(|it| {
            format!("accepted finding `{}` is gone: `cargo specula accept` drops it from the lock", it.id)
        })
        .collect();
    let unrecorded =
        models.iter().filter(|it| options.profile == Profile::Pr && !recorded.contains_key(&it.name));
    remarks
        .extend(unrecorded.map(|it| {
            format!("specula.lock has no record of `{}`: `cargo specula accept` adds it", it.name)
        }));
    let is_comparable = |it: &&&_| options.profile == Profile::Pr && measures::has_passed(review, report, it);
    for model in models.iter().filter(is_comparable) {
        let Some(record) = recorded.get(&model.name) else { continue };
        remarks.extend(measures::lost_coverage(model, record));
        if review.pending().is_empty() && measures::is_behind(model, record, *min_states_percent) {
            remarks.push(format!(
                "the lock records more for `{}` than it now has: run `cargo specula accept{flags}` before you merge",
                model.name
            ));
        }
    }
    remarks
}

/// The flags with which `accept` sees what this check saw.
fn flags(review: &Review<'_>, project: &Project, options: &Options<'_>) -> String {
    let selection = &project.selection;
    let package = review.package.as_ref().filter(|_| project.metadata.workspace_members.len() > 1);
    let valued = [
        ("--manifest-path", selection.manifest_path.as_ref().and_then(|path| path.to_str())),
        ("-p", package.map(|it| it.name()).filter(|_| !selection.packages.is_empty())),
        ("--since", options.since),
        ("--profile", Some(options.profile.name()).filter(|_| options.profile != Profile::Pr)),
    ];
    let valued = valued.into_iter().filter_map(|(flag, value)| Some([flag, value?])).flatten();
    let words = valued.chain(selection.workspace.then_some("--workspace")).map(str::to_owned);
    let quoted = |word: String| format!(" {}", shlex::try_quote(&word).unwrap_or_default());
    words.chain(selection.feature_flags()).map(quoted).collect()
}
