//! Violations, problems and lints, each on its line.

use std::collections::BTreeMap;
use std::path::PathBuf;

use lsp_types::{Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, NumberOrString, Range};
use specula_check::report::{Location, Problem, Status, Step, Verdict};

use crate::places::Places;
use crate::results::{Results, Violation, counted};
use crate::server::Server;

/// Of what a failing test or Cargo printed, a message shows only the end.
const OUTPUT_LINES: usize = 12;

pub(crate) fn all(server: &Server) -> BTreeMap<PathBuf, Vec<Diagnostic>> {
    let mut all: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for results in server.all_results() {
        let violations = results.violations();
        let of_violations = violations.iter().filter_map(|violation| of_violation(&results, violation));
        let of_problems = results
            .problems()
            .into_iter()
            .filter_map(|(it, places, is_stale)| of_problem(&results, it, places, is_stale));
        let of_lints = results.latest.iter().flat_map(|latest| {
            latest.result.lints.iter().filter_map(|lint| {
                let (file, mut diagnostic) =
                    of_problem(&results, &lint.problem, &latest.places, latest.is_stale)?;
                diagnostic.severity = Some(if lint.is_warning {
                    DiagnosticSeverity::WARNING
                } else {
                    DiagnosticSeverity::ERROR
                });
                Some((file, diagnostic))
            })
        });
        for (file, diagnostic) in of_violations.chain(of_problems).chain(of_lints) {
            let known = all.entry(file).or_default();
            if !known.contains(&diagnostic) {
                known.push(diagnostic);
            }
        }
    }
    all
}

/// What is stale is dropped with its line. What is current and has no line in a source goes on the manifest.
pub(super) fn place(
    results: &Results<'_>,
    places: &Places<'_>,
    location: Option<&Location>,
    is_stale: bool,
) -> Option<(PathBuf, Range)> {
    let is_generated =
        |file: &PathBuf| results.member.is_some_and(|member| file.starts_with(member.project.output()));
    let own = location.and_then(|location| Some((places.file(location), places.range(location)?)));
    let fallback = results.member.filter(|_| !is_stale).map(|member| (member.manifest(), Range::default()));
    own.filter(|(file, _)| !is_generated(file)).or(fallback)
}

pub(super) fn step_text(number: usize, step: &Step) -> String {
    let changes: Vec<_> = step.changes.iter().map(ToString::to_string).collect();
    format!("{number}. {step}{}{}", if changes.is_empty() { "" } else { "  ·  " }, changes.join("; "))
}

fn related(
    places: &Places<'_>,
    location: Option<&Location>,
    message: String,
) -> Option<DiagnosticRelatedInformation> {
    Some(DiagnosticRelatedInformation { location: places.location(location?)?, message })
}

/// A step whose line is gone still belongs to the story, and points at the diagnostic itself.
fn steps(places: &Places<'_>, steps: &[Step], home: Option<&Location>) -> Vec<DiagnosticRelatedInformation> {
    let one = |(number, step): (usize, &Step)| {
        let text = step_text(number, step);
        related(places, step.location.as_ref(), text.clone())
            .or_else(|| related(places, home, format!("{text} (its line is unknown)")))
    };
    (1..).zip(steps).filter_map(one).collect()
}

fn diagnostic(
    range: Range,
    severity: DiagnosticSeverity,
    code: &str,
    lines: Vec<String>,
    related: Vec<DiagnosticRelatedInformation>,
) -> Diagnostic {
    let code = Some(NumberOrString::String(code.to_owned()));
    Diagnostic::new(
        range,
        Some(severity),
        code,
        Some("specula".to_owned()),
        lines.join("\n"),
        Some(related).filter(|all| !all.is_empty()),
        None,
    )
}

fn of_violation(results: &Results<'_>, violation: &Violation<'_>) -> Option<(PathBuf, Diagnostic)> {
    let (file, range) = place(results, violation.places, Some(violation.location), violation.is_stale)?;
    let severity = match violation.status {
        Status::Accepted => DiagnosticSeverity::INFORMATION,
        Status::Reproduced | Status::Masked if !violation.is_stale => DiagnosticSeverity::ERROR,
        _ => DiagnosticSeverity::WARNING,
    };
    let headline = format!(
        "{}: {}, after {}",
        violation.standing(),
        violation.message,
        counted(violation.steps.len(), "step")
    );
    let lines = [headline].into_iter().chain(violation.notes.iter().cloned()).collect();
    let code = format!("{:?}", violation.status).to_lowercase();
    Some((
        file,
        diagnostic(
            range,
            severity,
            &code,
            lines,
            steps(violation.places, violation.steps, Some(violation.location)),
        ),
    ))
}

fn of_problem(
    results: &Results<'_>,
    problem: &Problem,
    places: &Places<'_>,
    is_stale: bool,
) -> Option<(PathBuf, Diagnostic)> {
    let (file, range) = place(results, places, problem.location.as_ref(), is_stale)?;
    let is_error = problem.verdict <= Verdict::Disagreement && !is_stale;
    let mut lines = vec![format!("{}{}", if is_stale { "stale: " } else { "" }, problem.message)];
    lines.extend(
        problem.location.iter().filter(|it| places.file(it) != file).map(|location| format!("at {location}")),
    );
    let mut information = Vec::new();
    for label in &problem.labels {
        match related(places, Some(&label.location), label.message.clone()) {
            Some(label) => information.push(label),
            None => lines.push(label.message.clone()),
        }
    }
    information.extend(steps(places, &problem.steps, problem.location.as_ref()));
    lines
        .extend(problem.notes.iter().cloned().chain(problem.help.iter().map(|help| format!("help: {help}"))));
    let output: Vec<_> = problem.output.iter().flat_map(|output| output.lines()).map(str::to_owned).collect();
    lines.extend_from_slice(&output[output.len().saturating_sub(OUTPUT_LINES)..]);
    let severity = if is_error { DiagnosticSeverity::ERROR } else { DiagnosticSeverity::WARNING };
    Some((file, diagnostic(range, severity, &problem.code, lines, information)))
}
