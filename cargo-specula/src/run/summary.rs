//! The report of a run, for a terminal and as Markdown.

use std::path::Path;

use specula_agent::prompts::fenced;
use specula_agent::run::{Bug, Decision, Outcome, StageSpend, TriedClaim, Weakening};
use specula_check::report::{Evidence, Verdict};

use crate::render::{self, Format, View};
use crate::terminal::printable;

pub(super) fn human(root: &Path, outcome: &Outcome, is_applied: bool) -> String {
    let run = &outcome.run;
    let mut ending =
        vec![headline(outcome), format!("report: {}", outcome.folder.join("report.md").display())];
    ending.push(match () {
        () if !outcome.has_changes => "patch: nothing to change".to_owned(),
        () if is_applied => "patch: applied to the project".to_owned(),
        () => format!("patch: {}", outcome.patch.display()),
    });
    if outcome.stopped.is_some() {
        ending.push(format!("to go on: cargo specula run --resume {run}"));
    } else if outcome.has_changes && !is_applied {
        ending.push(format!("to apply it, with the tests: cargo specula run --resume {run} --apply"));
    }
    let check = has_check(outcome).then(|| render::report(root, &outcome.check));
    let own = sections(outcome).into_iter().map(|(heading, text)| format!("{heading}:\n{}", indented(&text)));
    let blocks: Vec<_> =
        check.into_iter().chain(own.chain([ending.join("\n")]).map(|it| printable(&it))).collect();
    blocks.iter().map(|block| block.trim_end()).collect::<Vec<_>>().join("\n\n")
}

/// An agent's words stand in fences, where they can neither link nor mention anyone.
pub(super) fn markdown(root: &Path, outcome: &Outcome) -> String {
    let mut page = format!("## cargo specula run\n\n{}\n", fenced("text", &printable(&headline(outcome))));
    for (heading, text) in sections(outcome) {
        let heading = heading[..1].to_uppercase() + &heading[1..];
        page += &format!("### {heading}\n\n{}\n", fenced("text", &printable(&text)));
    }
    page.extend(
        has_check(outcome).then(|| render::plain(Format::Markdown, &View::new(root, &outcome.check, None))),
    );
    page
}

/// A run that stopped before anything was marked has none worth showing.
fn has_check(outcome: &Outcome) -> bool {
    outcome.stopped.is_none() || !outcome.check.models.is_empty() || !outcome.check.findings.is_empty()
}

fn headline(outcome: &Outcome) -> String {
    let result = match (outcome.verdict, outcome.bugs.len()) {
        (_, 1) => "1 bug reproduced".to_owned(),
        (_, count @ 2..) => format!("{count} bugs reproduced"),
        _ if outcome.stopped.is_some() => "no result yet; only accepted answers count".to_owned(),
        (Verdict::Passed, _) => "no bug found, within the stated bounds".to_owned(),
        (verdict, _) => format!("no bug reproduced, and no pass ({})", word(verdict)),
    };
    let stop = outcome.stopped.iter().map(|why| format!("\nstopped: {why}")).collect::<String>();
    let idle = if outcome.total.rounds + outcome.total.calls == 0 && stop.is_empty() {
        "; no agent was needed"
    } else {
        ""
    };
    format!("run {} of {}: {result}{idle}{stop}", outcome.run, outcome.package)
}

fn word(variant: impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("  {line}\n")).collect()
}

fn bullets(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().map(|item| format!("- {}\n", item.trim().replace('\n', "\n  "))).collect()
}

fn sections(outcome: &Outcome) -> Vec<(&'static str, String)> {
    let tasks = outcome.tasks.iter().map(|task| {
        let ending = task.failure.as_ref().map_or("accepted", |_| "failed");
        format!("{}: {} ({ending} in round {})", task.stage, task.title, task.rounds)
    });
    let all = [
        ("weakened, for you to accept", bullets(outcome.weakenings.iter().map(weakening))),
        ("bugs", bullets(outcome.bugs.iter().map(bug))),
        ("the reviewer's claims", bullets(outcome.claims.iter().map(claim))),
        ("left open", bullets(outcome.open.iter().cloned())),
        ("suspects", bullets(outcome.suspects.iter().cloned())),
        ("remarks", bullets(outcome.remarks.iter().cloned())),
        ("review", outcome.review.clone().unwrap_or_default()),
        ("tasks", bullets(tasks)),
        (
            "spend",
            if outcome.total.rounds + outcome.total.calls > 0 { spend(outcome) } else { String::new() },
        ),
    ];
    all.into_iter().filter(|(_, text)| !text.is_empty()).collect()
}

fn cited(evidence: &[Evidence]) -> impl Iterator<Item = String> {
    evidence.iter().map(|it| {
        it.quote.iter().fold(format!("evidence: {it}"), |text, quote| format!("{text}: \"{quote}\""))
    })
}

fn bug(bug: &Bug) -> String {
    let severity = bug.review.as_ref().map_or("not reviewed".to_owned(), |review| match review.upheld {
        true => word(review.severity),
        false => "disputed".to_owned(),
    });
    let mut lines = vec![format!("{} ({severity}): {}", bug.id, bug.message)];
    let label = if bug.decision == Some(Decision::Person) { "for you to judge" } else { "cause" };
    lines.extend(bug.reason.iter().map(|reason| format!("{label}: {reason}")));
    lines.extend(bug.masked_by.iter().map(|mask| format!("masked by: {mask}")));
    lines.extend(cited(&bug.evidence));
    lines.extend(bug.review.iter().map(|review| format!("reviewer: {}", review.reason)));
    lines.extend(
        bug.command.iter().map(|command| format!("its failing test, which the patch adds: {command}")),
    );
    lines.join("\n")
}

fn claim(claim: &TriedClaim) -> String {
    match &claim.command {
        Some(command) => {
            format!("{}\nthe reviewer's test fails; read it, and run: {command}", claim.statement)
        }
        None => format!("unconfirmed: {}", claim.statement),
    }
}

fn weakening(weakening: &Weakening) -> String {
    let mut lines = vec![weakening.message.clone(), format!("reason: {}", weakening.reason)];
    lines.extend(weakening.counterexample.iter().map(|steps| format!("counterexample: {steps}")));
    lines.extend(cited(&weakening.evidence));
    lines.join("\n")
}

/// A column with nothing in it, as all that counts an agent's work in hand-off mode, is left out.
fn spend(outcome: &Outcome) -> String {
    let cells = |it: &StageSpend| {
        let count = |count: u64| (count > 0).then(|| count.to_string());
        let time = format!("{}:{:02}", it.milliseconds / 60_000, it.milliseconds / 1000 % 60);
        let usd = it.spend.usd.map(|usd| format!("{usd:.2}"));
        [count(it.calls.into()), count(it.rounds.into()), count(it.spend.tokens()), usd, Some(time)]
    };
    let total = cells(&outcome.total);
    let row = |name: &str, cells: &[Option<String>]| {
        let shown = cells.iter().zip(&total).filter(|(_, total)| total.is_some());
        let shown: String =
            shown.map(|(cell, _)| format!("{:>10}", cell.as_deref().unwrap_or("-"))).collect();
        format!("{name:<10}{shown}\n")
    };
    let stages: String =
        outcome.spend.iter().map(|(stage, it)| row(&stage.to_string(), &cells(it))).collect();
    let heading = ["calls", "rounds", "tokens", "dollars", "minutes"].map(|word| Some(word.to_owned()));
    row("stage", &heading) + &stages + &row("total", &total)
}
