//! Stage 1: what the code promises, and where it may fail to.

use std::collections::BTreeSet;

use specula_check::report::Evidence;

use super::{Job, Judged, with_archive};
use crate::answer::{Answer, invalid, is_blank, none_of};
use crate::prompts;
use crate::run::record::Task;
use crate::run::{Goal, Run};

pub(super) fn next(run: &Run<'_>) -> Option<Task> {
    let progress = &run.record.progress;
    if run.record.goal != Goal::Whole || progress.analysis.is_some() {
        return None;
    }
    let mut facts = format!(
        "Read the package, and write down what it promises and where that is at risk. Change no file but the \
         answer.\n\n{}",
        prompts::sources(run)
    );
    let checked = progress.checked.report.models.iter().flat_map(|model| &model.invariants);
    let names: BTreeSet<_> = checked.map(|invariant| invariant.name.as_str()).collect();
    if !names.is_empty() {
        facts += &format!(
            "\nThese are checked already; keep their names: {}.\n",
            Vec::from_iter(names).join(", ")
        );
    }
    Some(Task::new(Job::Analyse, "find the invariants and the risks", facts, Vec::new()))
}

fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_lowercase())
        && text.chars().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || it == '_')
}

pub(super) fn accept(run: &mut Run<'_>, answer: Answer) -> Judged {
    let mut problems = Vec::new();
    if answer.invariants.is_empty() {
        problems.push(invalid(
            "there is no `[[invariants]]`",
            "state at least one thing that this code promises",
        ));
    }
    if is_blank(answer.summary.as_deref()) {
        problems.push(invalid("there is no `summary`", "say what the shared state is, and who acts on it"));
    }
    let invariants = answer.invariants.iter().map(|it| ("invariant", &it.name, &it.statement, &it.evidence));
    let scenarios = answer.scenarios.iter().map(|it| ("scenario", &it.name, &it.statement, &it.evidence));
    let suspects = answer.suspects.iter().map(|it| ("suspect", &it.name, &it.statement, &it.evidence));
    let (mut names, mut claims) = (BTreeSet::new(), Vec::<(String, &[Evidence])>::new());
    for (kind, name, statement, evidence) in invariants.chain(scenarios).chain(suspects) {
        if !is_name(name) || !names.insert(name) {
            problems.push(invalid(
                format!("`{name}` cannot name a {kind}"),
                "give each entry its own snake_case name",
            ));
        }
        if is_blank(Some(statement)) {
            problems.push(invalid(format!("{kind} `{name}` has no `statement`"), "say it in one sentence"));
        }
        claims.push((format!("{kind} `{name}`"), evidence));
    }
    for fault in answer.invariants.iter().flat_map(|it| &it.faults).filter(|fault| !is_name(fault)) {
        problems.push(invalid(
            format!("`{fault}` cannot name a fault"),
            "use one word in snake_case, such as `crash`",
        ));
    }
    for scenario in answer.scenarios.iter().filter(|it| it.variables.is_empty() || it.actions.is_empty()) {
        let message = format!("scenario `{}` needs `variables` and `actions`", scenario.name);
        problems.push(invalid(message, "name the fields and the functions that take part"));
    }
    with_archive(run, |archive| {
        problems.extend(claims.iter().flat_map(|(claim, evidence)| archive.require(claim, evidence)));
        none_of(problems)
    })?;
    run.record.progress.analysis = Some(answer);
    Ok(())
}
