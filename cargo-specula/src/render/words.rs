//! What all formats say in the same words.

use specula_check::Report;
use specula_check::project::Profile;
use specula_check::report::{
    Acceptance, ExpectationKind, Figures, Finding, InvariantSummary, ModelSummary, PathCoverage,
    ScenarioSummary, Share, Verdict,
};

pub(super) fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The name of a variant, as JSON has it.
pub(super) fn word(variant: impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

pub(super) fn verdict(report: &Report) -> String {
    let meaning = match report.verdict {
        Verdict::Passed => return "passed".to_owned(),
        Verdict::Violation => {
            let verdicts = report.problems.iter().map(|problem| problem.verdict);
            let verdicts = verdicts.chain(report.findings.iter().map(Finding::verdict));
            let bugs = verdicts.filter(|verdict| *verdict == Verdict::Violation).count();
            &format!("{} reproduced on the code", counted(bugs, "bug"))
        }
        Verdict::Error => "the check could not run",
        Verdict::Disagreement => "model and code differ",
        Verdict::Weak => "a pass would mean too little",
        Verdict::Incomplete => "nothing is shown either way",
    };
    format!("{}: {meaning}", word(report.verdict))
}

pub(super) fn new_acceptances(report: &Report) -> impl Iterator<Item = &Acceptance> {
    report.acceptances.iter().filter(|acceptance| acceptance.is_new)
}

pub(super) fn old_acceptances(report: &Report) -> impl Iterator<Item = &Acceptance> {
    report.acceptances.iter().filter(|acceptance| !acceptance.is_new)
}

pub(super) const NEWLY_ACCEPTED: &str = "accepted in this change";

pub(super) fn acceptance(acceptance: &Acceptance) -> String {
    format!("{} ({}); reason: {}", acceptance.message, acceptance.id, acceptance.reason)
}

/// How a finding relates to the base of the change.
pub(super) fn age(finding: &Finding) -> Option<&'static str> {
    finding.is_new.map(|is_new| if is_new { "new" } else { "old" })
}

pub(super) fn statement<'r>(report: &'r Report, finding: &Finding) -> Option<&'r str> {
    let mut models = report.models.iter().filter(|model| model.has_finding(finding));
    models.find_map(|model| described(model, &finding.property)?.statement.as_deref())
}

/// What is known of a finding beyond its steps, by name.
pub(super) fn facts(report: &Report, finding: &Finding) -> Vec<(&'static str, String)> {
    let needs = finding.level.as_deref().map(|level| match level {
        "calls" => "only calls of the public API",
        "order" => "a certain order of calls among threads or tasks",
        "faults" => "a fault, or an answer of the environment, that the driver allows",
        _ => "a switch of threads inside a call",
    });
    let cause = finding.message.trim_start_matches("the code ");
    let seen = finding.consequence.clone().filter(|seen| !seen.starts_with(cause));
    let since = |is_new| if is_new { "the base does not have it" } else { "the base has it too" };
    let mut facts = Vec::from_iter(age(finding).zip(finding.is_new.map(since).map(str::to_owned)));
    facts.extend(statement(report, finding).map(|text| ("must hold", text.to_owned())));
    facts.extend(finding.scenario.clone().map(|name| ("found by scenario", name)));
    facts.extend(needs.map(|needs| ("needs", needs.to_owned())));
    facts.extend(seen.map(|seen| ("a caller then sees", seen)));
    facts.extend(finding.notes.iter().map(|note| ("note", note.clone())));
    if let Some(repro) = &finding.repro {
        facts.extend([("test", repro.file.clone()), ("reproduce", repro.command.clone())]);
    }
    facts
}

pub(super) fn origin(model: &ModelSummary) -> String {
    word(model.origin) + if model.cached { ", cached" } else { "" }
}

pub(super) fn effort(model: &ModelSummary) -> String {
    format!(
        "{}, {} validated, {} replayed",
        counted(model.distinct_states, "distinct state"),
        counted(model.traces, "trace"),
        counted(model.replayed, "behaviour")
    )
}

pub(super) fn figures_of<'r>(report: &'r Report, model: &ModelSummary) -> Option<&'r Figures> {
    report.figures.get(report.models.iter().position(|known| std::ptr::eq(known, model))?)
}

pub(super) fn unparsed(report: &Report) -> impl Iterator<Item = &Figures> {
    report.figures.iter().filter(|figures| !figures.parses)
}

pub(super) fn figures(figures: &Figures) -> String {
    if !figures.parses {
        return "does not parse, so no action runs, none is validated, and no invariant holds".to_owned();
    }
    format!(
        "parses; {} actions run, {} validated by traces; {} invariants hold",
        figures.actions_run, figures.actions_validated, figures.invariants_hold
    )
}

pub(super) fn paths_taken(model: &ModelSummary) -> Share {
    taken(model.actions.iter().flat_map(|action| &action.paths))
}

/// Of those that can be.
pub(super) fn taken<'p>(paths: impl IntoIterator<Item = &'p PathCoverage>) -> Share {
    Share::among(paths.into_iter().filter(|path| path.reachable || path.taken), |path| path.taken)
}

pub(super) fn described<'m>(model: &'m ModelSummary, property: &str) -> Option<&'m InvariantSummary> {
    model.invariants.iter().find(|invariant| specula_trace::same_name(&invariant.name, property))
}

/// What came of a scenario.
pub(super) fn scenario(scenario: &ScenarioSummary) -> String {
    let mut parts = vec![counted(scenario.distinct_states, "distinct state")];
    parts.extend((scenario.simulated > 0).then(|| counted(scenario.simulated, "random behaviour")));
    parts.push(counted(scenario.traces, "trace") + " validated");
    if !scenario.violated.is_empty() {
        let after = scenario.states_to_violation.map(|states| format!(" after {}", counted(states, "state")));
        parts.push(format!("breaks {}{}", scenario.violated.join(" and "), after.unwrap_or_default()));
    }
    parts.extend(scenario.expectations.iter().map(|expected| {
        let verb = if expected.kind == ExpectationKind::MustFail { "fail" } else { "reach" };
        format!("must {verb} {} and {}", expected.name, if expected.is_met { "does" } else { "does not" })
    }));
    parts.join(", ")
}

/// How the check was narrowed or deepened.
pub(super) fn scope(report: &Report) -> Vec<String> {
    let scope = &report.scope;
    let mut parts =
        Vec::from_iter((scope.profile != Profile::Pr).then(|| format!("profile {}", scope.profile.name())));
    parts.extend(scope.since.iter().map(|base| format!("changes since {base}")));
    parts.extend(scope.shard.iter().map(|part| format!("only shard {}", part.shard)));
    parts
}

pub(super) const SKIPPED: &str = "skipped, since the change cannot affect it";
