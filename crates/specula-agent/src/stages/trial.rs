//! Our own check of an answer's files, and what no answer may do to its result.

use serde::{Deserialize, Serialize};
use specula_check::Report;
use specula_check::report::{Finding, Problem, Verdict};
use specula_derive::written_name;

use super::{Judged, Submission, is_open, with_archive};
use crate::answer::{Decision, none_of};
use crate::copies::{self, Edits};
use crate::guards::is_reproduction;
use crate::guards::ratchet::{self, Excuse, Weakening};
use crate::run::Run;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Checked {
    pub(crate) report: Report,
    /// The tests that the check wrote.
    pub(crate) reproductions: Edits,
    pub(super) gaps: Vec<Gap>,
}

/// Code that the model lacks, or describes as it used to be.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Gap {
    /// As `model.toml` names it. Outside any function, the problem's message.
    pub(super) function: String,
    pub(super) problem: Problem,
}

impl Gap {
    pub(super) fn key(&self) -> String {
        gap_key(&self.function)
    }

    pub(super) fn is_stale(&self) -> bool {
        self.problem.code == STALE
    }
}

const BESIDE_A_FINDING: &str = "TLA+ was written while the check had a finding, and a model with one has only its \
    counterexamples replayed; check again after the fix";

const STALE: &str = "stale-part";

pub(super) fn is_gap(problem: &Problem) -> bool {
    ["hole", "invariant-not-derived", STALE].contains(&&*problem.code)
}

pub(super) fn gap_key(function: &str) -> String {
    format!("gap {function}")
}

pub(super) fn problem_key(problem: &Problem) -> String {
    format!("{} {}", problem.code, problem.message)
}

pub(super) fn finding_key(finding: &Finding) -> String {
    format!("finding {}", finding.id)
}

impl Checked {
    pub(super) fn of(run: &Run<'_>, base: &Edits, edits: &Edits, flags: &[&str]) -> Result<Checked, Problem> {
        let mut report = run.bench.check(base, edits, flags)?;
        // A person may rewrite the code around a hole, and an agent may not.
        for hole in report.problems.iter_mut().filter(|problem| problem.code == "hole") {
            hole.help = Some("describe it in TLA+; see derivation.md in the manual".to_owned());
        }
        let mut reproductions = run.bench.written(edits)?;
        reproductions
            .retain(|name, _| name.strip_prefix(&run.record.origin.folder).is_some_and(is_reproduction));
        let problems: Vec<_> = report.problems.iter().filter(|it| is_gap(it)).collect();
        let find_functions = || {
            run.bench.read(edits, |package, index| {
                let around = |problem: &&Problem| {
                    let place = problem.location.as_ref()?;
                    index
                        .function_at(&package.project.locator.absolute(&place.file), place.line)
                        .map(written_name)
                };
                Ok(problems.iter().map(around).collect::<Vec<_>>())
            })
        };
        let functions = if problems.is_empty() { Vec::new() } else { find_functions().unwrap_or_default() };
        let gap = |(at, problem): (usize, &&Problem)| Gap {
            function: functions.get(at).cloned().flatten().unwrap_or_else(|| problem.message.clone()),
            problem: (*problem).clone(),
        };
        Ok(Checked { gaps: problems.iter().enumerate().map(gap).collect(), reproductions, report })
    }

    /// Weakenings are relative to one step of the run, which keeps its own list of them.
    pub(super) fn without_weakenings(mut self) -> Checked {
        ratchet::take_weakenings(&mut self.report);
        let report = &self.report;
        let verdicts =
            report.problems.iter().map(|it| it.verdict).chain(report.findings.iter().map(Finding::verdict));
        self.report.verdict = verdicts.min().unwrap_or(Verdict::Passed);
        self
    }

    pub(super) fn gaps_of(&self, function: &str) -> Vec<Problem> {
        self.gaps.iter().filter(|gap| gap.function == function).map(|gap| gap.problem.clone()).collect()
    }

    /// The problems that are no gaps, and that the run still cares about.
    pub(super) fn open_problems<'c>(&'c self, run: &'c Run<'_>) -> impl Iterator<Item = &'c Problem> {
        self.report.problems.iter().filter(|it| !is_gap(it) && is_open(run, &problem_key(it)))
    }

    pub(super) fn finding(&self, id: &str) -> Option<&Finding> {
        self.report.findings.iter().find(|finding| finding.id == id)
    }
}

/// What may newly appear in the report, for a later task to deal with. Each level includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tolerated {
    /// What makes a check weak or incomplete. It often shows only once model and code agree.
    Doubts,
    /// A hole hides every rejected trace, so no repair may make one.
    Holes,
    Disagreements,
}

pub(super) struct Trial {
    edits: Edits,
    pub(super) checked: Checked,
    weakenings: Vec<Weakening>,
}

impl Trial {
    /// `dismissed` is the finding that the answer declares to be a false alarm.
    pub(super) fn of(
        run: &Run<'_>,
        Submission { answer, edits }: &Submission,
        tolerated: Tolerated,
        dismissed: Option<&Finding>,
    ) -> Judged<Trial> {
        let (base, before) = (&run.record.progress.edits, &run.record.progress.checked);
        if edits == base {
            return Ok(Trial { edits: edits.clone(), checked: before.clone(), weakenings: Vec::new() });
        }
        with_archive(run, |archive| {
            let text = |edits, name| copies::text_in(&run.bench.original, edits, name).unwrap_or_default();
            let models = edits.keys().filter(|name| name.ends_with("/model.toml"));
            none_of(
                models
                    .flat_map(|name| archive.require_added(&text(base, name), &text(edits, name)))
                    .collect(),
            )
        })?;
        let mut checked = Checked::of(run, base, edits, &[])?;
        let is_new = |problem: &&Problem| {
            !before.report.problems.iter().any(|old| problem_key(old) == problem_key(problem))
        };
        // After an error, the rest of a report says nothing.
        let errors = checked.report.problems.iter().filter(|it| it.verdict == Verdict::Error && !is_gap(it));
        none_of(errors.filter(is_new).cloned().collect())?;

        let reason = answer.narrowing.as_deref().or(dismissed.and(answer.reason.as_deref()));
        let blames_invariant = answer.verdict == Some(Decision::Invariant);
        let excuse = Excuse { reason, evidence: &answer.evidence, dismissed, blames_invariant };
        let held =
            with_archive(run, |archive| ratchet::hold(&before.report, &mut checked.report, &excuse, archive));
        let mut problems = held.clone().err().unwrap_or_default();
        let unwanted = checked.report.problems.iter().filter(is_new).filter(|it| tolerated < needed_for(it));
        problems.extend(
            unwanted.map(|it| if it.code == "diverged" { overfitted(it.clone()) } else { it.clone() }),
        );
        let is_phantom = |finding: &&Finding| {
            let was_so =
                before.finding(&finding.id).is_some_and(|old| old.verdict() == Verdict::Disagreement);
            finding.verdict() == Verdict::Disagreement && !was_so && tolerated < Tolerated::Disagreements
        };
        problems
            .extend(checked.report.findings.iter().filter(is_phantom).map(|it| overfitted(as_problem(it))));
        none_of(problems)?;
        Ok(Trial { edits: edits.clone(), checked: checked.without_weakenings(), weakenings: held? })
    }

    pub(super) fn keep(self, run: &mut Run<'_>) {
        let progress = &mut run.record.progress;
        let is_rewritten = self
            .edits
            .iter()
            .any(|(name, text)| name.ends_with(".tla") && progress.edits.get(name) != Some(text));
        if is_rewritten
            && !self.checked.report.findings.is_empty()
            && !progress.remarks.iter().any(|it| it == BESIDE_A_FINDING)
        {
            progress.remarks.push(BESIDE_A_FINDING.to_owned());
        }
        (progress.edits, progress.checked) = (self.edits, self.checked);
        progress.weakenings.extend(self.weakenings);
    }
}

fn needed_for(problem: &Problem) -> Tolerated {
    match problem.verdict {
        Verdict::Disagreement | Verdict::Violation => Tolerated::Disagreements,
        _ if is_gap(problem) => Tolerated::Holes,
        _ => Tolerated::Doubts,
    }
}

pub(super) fn as_problem(finding: &Finding) -> Problem {
    let message = format!("{} (finding `{}`)", finding.message, finding.id);
    let problem = Problem::error("finding", message).at(finding.location.clone());
    Problem { steps: finding.steps.clone(), notes: finding.notes.clone(), ..problem }
}

pub(super) fn overfitted(problem: Problem) -> Problem {
    let message = format!("the model now does what the code does not: {}", problem.message);
    Problem { code: "overfitted".to_owned(), message, ..problem }.help(
        "a model that merely admits the traces is no repair. Give each step the guard and the exact effect that the \
         Rust code has: no free choice and no extra case that the code lacks",
    )
}
