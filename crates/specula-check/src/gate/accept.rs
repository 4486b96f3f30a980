//! The only thing that writes a lock.

use std::collections::BTreeSet;

use super::facts::{Inventory, shown};
use super::lock::{Accepted, Lock, Measured};
use super::renames::Renames;
use super::review::{Review, review};
use super::version::Version;
use super::{appearance, flags, inventory, measures};
use crate::project::Profile;
use crate::report::{Fallible, Finding, Problem, Status, Verdict};
use crate::{Options, Project, Report, files};

/// With neither ids nor a reason, the locks are only brought up to date.
#[derive(Clone, Copy, Debug, Default)]
pub struct Decision<'a> {
    /// Of weakenings or findings; a part that only one has is enough. With a reason and none, every weakening.
    pub ids: &'a [String],
    pub reason: Option<&'a str>,
}

/// Checks the project, records the decision in its locks, and says what that changed, a line each.
pub fn accept(project: &Project, options: &Options<'_>, decision: Decision<'_>) -> Fallible<Vec<String>> {
    let reason = decision.reason.map(str::trim).filter(|reason| !reason.is_empty());
    if reason.is_none() && (decision.reason.is_some() || !decision.ids.is_empty()) {
        return Err(Problem::error("accept", "an acceptance needs a reason")
            .help("add `--reason \"why\"`")
            .into());
    }
    let options = Options { no_write: true, shard: None, ..*options };
    // A lock records all of a package's models, so none may be skipped.
    let mut report = crate::check(project, &Options { since: None, ..options });
    report.problems.retain(|it| it.code != "weakened");
    let is_fatal = |it: &Problem| it.verdict == Verdict::Error || it.code == "interrupted";
    if report.problems.iter().any(is_fatal) {
        return Err(report.problems.into_iter().filter(is_fatal).collect());
    }
    let mut reviews = review(project, &options, &report)?;
    let offers: Vec<_> = reviews.iter().map(|review| offers(review, &report)).collect();
    let chosen = choose(&offers.concat(), decision)?;
    if reason.is_none() && reviews.iter().any(|review| !review.pending().is_empty()) {
        let problems = |review| {
            Review::pending(review)
                .into_iter()
                .map(|it| it.problem(&flags(review, project, &options)))
                .collect::<Vec<_>>()
        };
        let since = options.since.and_then(|it| shlex::try_quote(it).ok()).map(|it| format!(" --since {it}"));
        let refusal = Problem::error("accept", "the lock was left alone: this change checks less than its base")
            .help(format!(
                "accept each weakening with its reason, or all of them with `cargo specula accept{} --reason \"why\"`",
                since.unwrap_or_default()
            ));
        return Err(reviews.iter().flat_map(problems).chain([refusal]).collect());
    }

    let (mut said, mut writes) = (Vec::new(), Vec::new());
    for (review, offers) in reviews.iter_mut().zip(offers) {
        if !chosen.is_empty() && offers.iter().all(|offer| !chosen.contains(&offer.id)) {
            continue;
        }
        let (before, mut lines) = (review.lock.clone(), Vec::new());
        let mut lock = before.clone().unwrap_or_default();
        if let Some(old) = review.old_lock.as_ref().filter(|_| before.is_none()) {
            lock.min_states_percent = old.min_states_percent;
        }
        for offer in offers.into_iter().filter(|offer| chosen.contains(&offer.id)) {
            lines.push(format!("accepted {}: {}", offer.id, offer.message));
            lock.accepted.retain(|it| it.finding.is_none() || it.id != offer.id);
            lock.accepted.push(Accepted { reason: reason.unwrap_or_default().to_owned(), ..offer });
        }
        for fixed in lock.accepted.extract_if(.., |it| is_fixed(it, review, &report)) {
            lines.push(format!("dropped the acceptance of {}, which is gone", fixed.id));
        }
        review.lock = Some(lock.clone());
        // Recording a weakening that nobody has accepted would hide it.
        match review.pending().len() {
            0 => lines.extend(record(&mut lock, review, &options, &report)?),
            _ if lines.is_empty() => continue,
            count => lines.push(format!("weakenings that are not accepted yet: {count}")),
        }
        let (file, text) = (project.locator.relative(&review.path), lock.text());
        match before {
            None if lock.accepted.is_empty() && lock.models.is_empty() => continue,
            Some(before) if before.text() == text => {
                said.push(format!("{file} is up to date"));
                continue;
            }
            Some(_) => said.push(format!("updated {file}")),
            None => said.push(format!("wrote {file}; commit it")),
        }
        said.extend(lines.iter().map(|line| format!("  {line}")));
        writes.push((review.path.clone(), text));
    }
    writes.iter().try_for_each(|(path, text)| files::write(path, text))?;
    if said.is_empty() {
        said.push("no model was checked, so there is nothing to record".to_owned());
    }
    Ok(said)
}

/// What can be accepted, as the lock would have it.
fn offers(review: &Review<'_>, report: &Report) -> Vec<Accepted> {
    let weakenings = review.pending().into_iter().map(|it| Accepted {
        id: it.id(),
        message: it.message.clone(),
        what: Some(it.what.clone()),
        from: Some(it.from.clone()),
        to: Some(it.to.clone()),
        base: Some(review.base.clone()),
        ..Accepted::default()
    });
    let is_open = |it: &&Finding| it.status != Status::Accepted && review.has(report, it);
    let findings = report.findings.iter().filter(is_open).map(|it| Accepted {
        id: it.id.clone(),
        message: it.message.clone(),
        model: Some(it.model.clone()),
        finding: Some(appearance(it)),
        profile: Some(report.scope.profile).filter(|profile| *profile != Profile::Pr),
        test: it.repro.as_ref().and_then(|repro| repro.file.rsplit('/').next()).map(str::to_owned),
        ..Accepted::default()
    });
    weakenings.chain(findings).collect()
}

fn choose(offers: &[Accepted], decision: Decision<'_>) -> Result<BTreeSet<String>, Problem> {
    let refusal = |message: String, among: &[&Accepted]| {
        let problem = Problem::error("accept", message);
        among.iter().fold(problem, |problem, it| problem.note(format!("{}: {}", it.id, it.message)))
    };
    let all = Vec::from_iter(offers);
    if decision.ids.is_empty() {
        let weakenings = offers.iter().filter(|it| it.finding.is_none() && decision.reason.is_some());
        let chosen: BTreeSet<_> = weakenings.map(|it| it.id.clone()).collect();
        if chosen.is_empty() && decision.reason.is_some() {
            let help =
                "name a finding by its id; for a weakening that is already committed, add `--since REF`";
            return Err(refusal("nothing is weakened".to_owned(), &all).help(help));
        }
        return Ok(chosen);
    }
    let find = |id: &String| {
        let is_whole = offers.iter().any(|it| it.id == *id);
        let found: Vec<_> =
            offers.iter().filter(|it| if is_whole { it.id == *id } else { it.id.contains(id) }).collect();
        match found.as_slice() {
            [] => Err(refusal(format!("there is no weakening or open finding `{id}`"), &all)
                .help("give `accept` the `--since` of the check that showed it")),
            [first, others @ ..] if others.iter().all(|it| it.id == first.id) => Ok(first.id.clone()),
            _ => Err(refusal(format!("`{id}` is a part of several ids"), &found)),
        }
    };
    decision.ids.iter().map(find).collect()
}

/// An accepted finding that a whole check of its model no longer has.
pub(super) fn is_fixed(accepted: &Accepted, review: &Review<'_>, report: &Report) -> bool {
    let Some(model) = &accepted.model else { return false };
    let is_its =
        |name: &str| name.strip_prefix(model).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'));
    let models: Vec<_> = review.models(report).into_iter().filter(|it| is_its(&it.name)).collect();
    let is_whole = report.problems.iter().all(|it| it.verdict == Verdict::Weak);
    let has_only_accepted = report
        .findings
        .iter()
        .filter(|it| it.model == *model)
        .all(|it| it.status == Status::Accepted && it.id != accepted.id);
    // A deeper profile may have found it, and then its test still fails.
    !models.is_empty()
        && is_whole
        && has_only_accepted
        && accepted.profile.is_none_or(|it| it == report.scope.profile)
}

/// Brings the record up to date, and says how.
fn record(
    lock: &mut Lock,
    review: &Review<'_>,
    options: &Options<'_>,
    report: &Report,
) -> Fallible<Vec<String>> {
    let (Some(package), models) = (&review.package, review.models(report)) else { return Ok(Vec::new()) };
    let (version, renames) = (Version::read(package, &BTreeSet::new())?, Renames::default());
    let checks = inventory::take(&version, &version.catalog(&renames), &renames);
    let mut lines = differences(&std::mem::replace(&mut lock.checks, checks), &lock.checks);
    if options.profile != Profile::Pr {
        return Ok(lines);
    }
    let is_whole = report.problems.iter().all(|it| it.verdict == Verdict::Weak);
    if !is_whole && !lock.models.is_empty() {
        lines.push("kept the numbers of states, since the check did not run to its end".to_owned());
        return Ok(lines);
    }
    let mut before = std::mem::take(&mut lock.models);
    for model in models {
        let (name, now) =
            (&model.name, Measured::of(model, is_whole && measures::has_passed(review, report, model)));
        let failing = if now.passed { "" } else { ", not passing; a finding is accepted only by its id" };
        match before.remove(name) {
            None => lines.push(format!("model `{name}`: {} states{failing}", now.states)),
            Some(old) if old.states != now.states => {
                lines.push(format!("model `{name}`: {} -> {} states{failing}", old.states, now.states));
            }
            Some(old) if old != now => {
                lines.push(format!("model `{name}`: its verdict, invariants, bounds or coverage"))
            }
            Some(_) => {}
        }
        lock.models.insert(name.clone(), now);
    }
    lines.extend(before.keys().map(|name| format!("model `{name}`: removed")));
    Ok(lines)
}

fn differences(old: &Inventory, new: &Inventory) -> Vec<String> {
    let mut lines = Vec::new();
    for part in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        let (Some(before), Some(after)) = (old.get(part), new.get(part)) else {
            lines.push(format!("{part}: {}", if new.contains_key(part) { "recorded" } else { "removed" }));
            continue;
        };
        for name in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
            let [was, is] = [before, after].map(|facts| shown(facts.get(name)));
            lines.extend((was != is).then(|| format!("{part}: {name}: {was} -> {is}")));
        }
    }
    lines
}
