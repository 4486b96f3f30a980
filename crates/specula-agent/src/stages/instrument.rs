//! Stage 2: annotations, invariants and a driver.

use quote::ToTokens;
use specula_check::Subject;
use specula_check::project::InvariantConfig;
use specula_check::report::{Evidence, InvariantKind, Problem};
use specula_derive::written_name;
use specula_source::index::{Index, Role};
use specula_trace::job::{NO_DEADLOCK, NO_PANIC};
use specula_trace::same_name;

use super::trial::{Tolerated, Trial};
use super::{Job, Judged, Submission, close, is_open, listed, since};
use crate::answer::{Answer, Invariant, is_blank, none_of};
use crate::prompts::fenced;
use crate::run::Run;
use crate::run::record::Task;

const KEY: &str = "instrument";

/// The problems that lie in the annotations or the driver, whatever the model.
const OWN: [&str; 11] = [
    "action-never-fires",
    "fault-not-modelled",
    "invariant-never-ran",
    "no-invariant",
    "no-model",
    "no-traces",
    "nondeterministic",
    "nothing-marked",
    "unmarked-helper",
    "vacuous-invariant",
    "watchdog",
];

pub(super) fn next(run: &Run<'_>) -> Option<Task> {
    let progress = &run.record.progress;
    let (title, facts) = match &progress.analysis {
        _ if !is_open(run, KEY) => return None,
        Some(analysis) => ("annotate the code and write a driver", of_analysis(analysis)),
        None if progress.unmarked.is_empty() => return None,
        None => {
            let facts = format!(
                "These functions have changed, synchronise, and have no annotation:\n\n{}\nMark each, let a driver call \
                 it, and add an invariant for what it promises if none covers that. Keep what is there. List a \
                 function that is not worth checking under `[[dropped]]`.\n{}",
                listed(progress.unmarked.iter().map(|name| format!("`{name}`"))),
                since::change(run)
            );
            ("annotate changed concurrent code", facts)
        }
    };
    Some(Task::new(Job::Instrument, title, facts, Vec::new()))
}

/// Without lines, which annotations move.
pub(super) fn unplaced(evidence: &[Evidence]) -> Vec<Evidence> {
    evidence.iter().map(|it| Evidence { lines: None, ..it.clone() }).collect()
}

fn entry(invariant: &Invariant) -> String {
    let config = InvariantConfig {
        statement: Some(invariant.statement.clone()),
        level: Some(invariant.level),
        kind: None,
        faults: Some(invariant.faults.clone()),
        evidence: unplaced(&invariant.evidence),
    };
    format!("[invariants.{}]\n{}\n", invariant.name, toml_edit::ser::to_string(&config).unwrap_or_default())
}

fn of_analysis(analysis: &Answer) -> String {
    let invariants = analysis.invariants.iter().map(|it| {
        let when = if it.kind == InvariantKind::Liveness { "at quiescence" } else { "after every step" };
        format!("`{}`, {when}: {}", it.name, it.statement)
    });
    let scenarios =
        analysis.scenarios.iter().map(|it| format!("{} ({})", it.statement, it.actions.join(", ")));
    let risks = listed(scenarios.chain(analysis.suspects.iter().map(|it| it.statement.clone())));
    let risks = if risks.is_empty() {
        risks
    } else {
        format!("The driver must leave room for these risks:\n\n{risks}\n")
    };
    format!(
        "The analysis says: {}\n\nAnnotate the code, write a driver, and write each of these invariants in Rust, under \
         this very name:\n\n{}\n{risks}Put these entries into `specula/<type>/model.toml`, where `<type>` is the \
         outermost marked type of the invariant, in snake_case. They need no `kind`, which follows from the Rust. The dependency on `specula` is already in \
         Cargo.toml.\n\n{}",
        analysis.summary.as_deref().unwrap_or_default().trim(),
        listed(invariants),
        fenced("toml", &analysis.invariants.iter().map(entry).collect::<String>()),
    )
}

fn is_in_rust(index: &Index, name: &str) -> bool {
    let in_driver = |body: String| {
        ["invariant", "at_quiescence"].iter().any(|it| body.contains(&format!("{it}(\"{name}\"")))
    };
    [NO_PANIC, NO_DEADLOCK].contains(&name)
        || index.functions.iter().any(|function| match function.role {
            Role::Invariant(_) => same_name(&function.name, name),
            _ => in_driver(function.body.to_token_stream().to_string().replace(' ', "")),
        })
}

pub(super) fn accept(run: &mut Run<'_>, submission: &Submission) -> Judged {
    let (answer, progress) = (&submission.answer, &run.record.progress);
    let trial = Trial::of(run, submission, Tolerated::Disagreements, None)?;
    let mut problems: Vec<_> =
        trial.checked.open_problems(run).filter(|it| OWN.contains(&&*it.code)).cloned().collect();
    let mut remarks: Vec<_> = answer.omissions().collect();
    let missing = |message: String, help: &str| {
        let otherwise = "or list it in the answer under `[[dropped]]`, with `name` and `reason`";
        Problem::error("missing", message).help(format!("{help}, {otherwise}"))
    };
    run.bench.read(&submission.edits, |package, index| {
        let subjects = Subject::discover(package, index)?;
        let wanted = progress.analysis.iter().flat_map(|analysis| &analysis.invariants);
        for Invariant { name, faults, .. } in wanted.filter(|it| !answer.is_dropped(&it.name)) {
            let mut entries = subjects.iter().flat_map(|subject| &subject.config.invariants);
            let Some((_, entry)) = entries.find(|(known, _)| same_name(known, name)) else {
                problems.push(missing(format!("no model.toml has `[invariants.{name}]`"), "copy the entry from the task"));
                continue;
            };
            if !is_in_rust(index, name) {
                problems.push(missing(format!("no Rust invariant is named `{name}`"), "write it"));
            }
            for fault in faults.iter().filter(|fault| !entry.faults.iter().flatten().any(|it| same_name(it, fault))) {
                let message = format!("`{name}` is no longer held to the fault `{fault}`");
                if is_blank(answer.narrowing.as_deref()) {
                    let help = "declare the fault in the driver, or give the reason as `narrowing = \"..\"` in the answer";
                    problems.push(Problem::error("weakened", &message).help(help));
                }
                remarks.push(format!("{message}: {}", answer.narrowing.as_deref().unwrap_or_default()));
            }
        }
        let unwatched = index.functions.iter().filter(|function| since::is_unwatched(index, function));
        for name in unwatched.map(written_name).filter(|it| progress.unmarked.contains(it) && !answer.is_dropped(it)) {
            problems.push(missing(format!("`{name}` has no annotation"), "mark it"));
        }
        Ok(())
    })?;
    none_of(problems)?;
    trial.keep(run);
    run.record.progress.remarks.extend(remarks);
    close(run, KEY);
    Ok(())
}
