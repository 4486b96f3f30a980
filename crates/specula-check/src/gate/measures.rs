//! Holds what a check measured to the base's lock, and to the size of the base's models.

use super::comparison::{Comparison, Size};
use super::lock::{DEFAULT_PERCENT, Measured};
use super::review::{Review, is_of};
use super::weakening::Weakening;
use crate::project::Profile;
use crate::report::{ModelSummary, Verdict};
use crate::{Options, Report};

/// Whether a model's figures are those of a search that no violation ended.
pub(super) fn has_passed(review: &Review<'_>, report: &Report, model: &ModelSummary) -> bool {
    !report.findings.iter().any(|it| is_of(&model.name, it) && review.has(report, it))
}

/// The lock records the profile `pr`.
pub(super) fn compare(
    review: &mut Review<'_>,
    comparison: Option<&Comparison<'_>>,
    options: &Options<'_>,
    report: &Report,
) {
    let percent =
        review.lock.as_ref().or(review.old_lock.as_ref()).map_or(DEFAULT_PERCENT, |it| it.min_states_percent);
    let old_percent = review.old_lock.as_ref().map_or(DEFAULT_PERCENT, |it| it.min_states_percent);
    let mut found = Vec::from_iter((percent < old_percent).then(|| {
        let how = format!("fell from {old_percent} to {percent}");
        Weakening::new("`min_states_percent` in the lock", &how, old_percent, percent)
    }));
    // A search that was cut short says nothing of a model's size, and what is known to check less is reported once.
    let is_cut = report.problems.iter().any(|it| it.verdict != Verdict::Weak);
    let is_explained = review.weakenings.iter().any(|it| it.may_shrink);
    let waits = review.pending().iter().any(|it| it.may_shrink);
    for model in review.models(report).into_iter().filter(|_| !is_cut && !waits) {
        let recorded = |lock: &Option<super::lock::Lock>| {
            lock.as_ref().filter(|_| options.profile == Profile::Pr)?.models.get(&model.name).cloned()
        };
        let (before, now) = (recorded(&review.old_lock), recorded(&review.lock));
        if !has_passed(review, report, model) {
            continue;
        }
        // Accepting a weakening has recorded the size that came with it.
        let (record, comparison) = if is_explained { (&now, None) } else { (&before, comparison) };
        found.extend(shrunk(model, record.as_ref(), comparison, percent));
        if comparison.is_none() && review.weakenings.is_empty() {
            found.extend(record.as_ref().and_then(|record| fewer_invariants(model, record)));
        }
        if let Some(before) = before.filter(|it| it.passed && review.lock.is_some()) {
            let kept = now.filter(|it| it.passed).map_or(0, |it| it.states);
            if kept * 100 < before.states.min(model.distinct_states) * percent {
                let what = format!("the lock's record of model `{}`", model.name);
                found.push(Weakening::new(what, "was removed or lowered by hand", before.states, kept));
            }
        }
    }
    review.weakenings.extend(found);
}

fn shrunk(
    model: &ModelSummary,
    record: Option<&Measured>,
    comparison: Option<&Comparison<'_>>,
    percent: u64,
) -> Option<Weakening> {
    let states = model.distinct_states;
    let enough = states.saturating_mul(100).checked_div(percent)?;
    let recorded = record.filter(|it| it.passed).map(|it| it.states).filter(|before| *before > enough);
    let before = match comparison
        .map_or(Size::Unknown, |it| it.size_above(&model.name, enough, recorded.is_some()))
    {
        Size::Broken => return None,
        // A finding need not show in the model, and the lock knows that this one had some.
        Size::States(before) if record.is_some_and(|it| !it.passed && it.states == before) => return None,
        Size::States(before) => recorded.or(Some(before)).filter(|before| *before > enough)?,
        Size::Unknown => recorded?,
    };
    let how = format!("fell from {before} to {states}, below {percent}%");
    let weakening = Weakening::new(format!("the number of states of `{}`", model.name), &how, before, states);
    let note = "a guard or a limit may keep the search from behaviours that it used to check".to_owned();
    Some(Weakening { notes: vec![note], ..weakening })
}

/// What an earlier commit took away shows only in the lock. A name alone may have changed for the better.
fn fewer_invariants(model: &ModelSummary, record: &Measured) -> Option<Weakening> {
    // A derived model has these two only while its code could panic or wait.
    let own = |all: &[String]| {
        Vec::from_iter(all.iter().filter(|it| !["NoPanic", "NoDeadlock"].contains(&it.as_str())).cloned())
    };
    let (before, now) = (own(&record.invariants), own(&model.properties));
    let gone: Vec<_> = before.iter().filter(|it| !now.contains(it)).map(|it| format!("`{it}`")).collect();
    (now.len() < before.len()).then(|| {
        let what = format!("the list of invariants of `{}`", model.name);
        Weakening::new(
            what,
            &format!("lost {} since the lock was recorded", gone.join(", ")),
            before.join(", "),
            now.join(", "),
        )
    })
}

/// Whether the model, once it is the base, would be weaker than its record.
pub(super) fn is_behind(model: &ModelSummary, record: &Measured, percent: u64) -> bool {
    shrunk(model, Some(record), None, percent).or_else(|| fewer_invariants(model, record)).is_some()
}

/// The actions whose runs take fewer paths, or none, beside the lock.
pub(super) fn lost_coverage(model: &ModelSummary, record: &Measured) -> Vec<String> {
    let now = Measured::of(model, true).paths;
    let has_lost = |(name, (taken, all)): (&String, &(usize, usize))| {
        let (taken_now, all_now) = now.get(name)?;
        (all_now - taken_now > all.saturating_sub(*taken)).then(|| {
            format!(
                "runs take {taken_now} of the {all_now} paths of `{name}`; the lock records {taken} of {all}"
            )
        })
    };
    record.paths.iter().filter_map(has_lost).collect()
}
