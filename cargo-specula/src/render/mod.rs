//! The report, for a person.

mod snippet;

use std::fmt::Write;
use std::path::Path;

use annotate_snippets::Level;
use anstream::adapter::strip_str;
use specula_check::Report;
use specula_check::report::{Binding, Finding, Location, ModelSummary, Problem, Status, Step, Verdict};

use crate::terminal::printable;

const BOLD: &str = "\x1b[1m";
const DIM: &str = "\x1b[2m";
const RESET: &str = "\x1b[0m";

pub(crate) fn report(root: &Path, report: &Report) -> String {
    let mut blocks: Vec<_> = report.findings.iter().map(|found| finding(root, found)).collect();
    blocks.extend(report.problems.iter().map(|found| problem(root, found)));
    blocks.extend(report.models.iter().map(model));
    let (colour, meaning) = match report.verdict {
        Verdict::Passed => (32, "passed".to_owned()),
        Verdict::Violation => {
            let bugs =
                report.findings.iter().filter(|finding| finding.verdict() == Verdict::Violation).count();
            let bugs =
                bugs + report.problems.iter().filter(|problem| problem.verdict == Verdict::Violation).count();
            (31, format!("violation: {} reproduced on the code", counted(bugs as u64, "bug")))
        }
        Verdict::Error => (31, "error: the check could not run".to_owned()),
        Verdict::Disagreement => (31, "disagreement: model and code differ".to_owned()),
        Verdict::Weak => (33, "weak: a pass would mean too little".to_owned()),
        Verdict::Incomplete => (33, "incomplete: nothing is shown either way".to_owned()),
    };
    let mut ending = format!("\x1b[1;{colour}m{meaning}{RESET}\n");
    if !report.not_covered.is_empty() {
        _ = writeln!(ending, "{BOLD}not covered:{RESET}");
        report.not_covered.iter().for_each(|text| _ = writeln!(ending, "  - {}", printable(text)));
    }
    blocks.push(ending);
    blocks.iter().map(|block| block.trim_end()).collect::<Vec<_>>().join("\n\n")
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn model(model: &ModelSummary) -> String {
    let origin = format!("{:?}", model.origin).to_lowercase();
    let figures = [
        (model.distinct_states, "distinct state"),
        (model.traces as u64, "trace"),
        (model.replayed as u64, "behaviour"),
    ];
    let [states, traces, replayed] = figures.map(|(count, noun)| counted(count, noun));
    let mut text = format!(
        "{BOLD}model {}{RESET} ({origin}): {states}, {traces} validated, {replayed} replayed\n",
        printable(&model.name)
    );
    for (heading, items) in [("checks", &model.properties), ("bounds", &model.bounds)] {
        let lines = if heading == "checks" { vec![items.join(", ")] } else { items.clone() };
        for (number, line) in lines.iter().filter(|line| !line.is_empty()).enumerate() {
            _ = writeln!(
                text,
                "  {:8}{}",
                if number == 0 { format!("{heading}:") } else { String::new() },
                printable(line)
            );
        }
    }
    text
}

pub(crate) fn problem(root: &Path, problem: &Problem) -> String {
    // The compiler has said it in its own way.
    if let Some(output) = problem.output.as_ref().filter(|_| problem.code == "compile") {
        return printable(output);
    }
    let own_label = |location: &Location| {
        problem.labels.iter().find(|label| label.location == *location).map(|label| label.message.clone())
    };
    let primary = problem.location.iter().map(|location| (location, own_label(location).unwrap_or_default()));
    let others = problem.labels.iter().filter(|label| Some(&label.location) != problem.location.as_ref());
    let marks: Vec<_> = primary.chain(others.map(|label| (&label.location, label.message.clone()))).collect();
    let mut text =
        snippet::diagnostic(root, Level::ERROR, Some(&problem.code), &problem.message, &marks) + "\n";
    text += &steps(&problem.steps, false);
    problem
        .output
        .iter()
        .flat_map(|output| output.lines())
        .for_each(|line| _ = writeln!(text, "    {}", printable(&strip_str(line).to_string())));
    let notes = problem.notes.iter().map(|note| ("note", note.clone()));
    text + &footer(notes.chain(problem.help.iter().map(|help| ("help", help.clone()))))
}

fn heading(root: &Path, finding: &Finding) -> String {
    let (level, id) = match finding.status {
        Status::Reproduced => (Level::ERROR, "reproduced"),
        Status::Masked => (Level::ERROR, "masked"),
        Status::Unconfirmed => (Level::WARNING, "unconfirmed"),
        Status::Accepted => (Level::WARNING, "accepted"),
    };
    let label = match finding.steps.len() {
        0 => "from the start".to_owned(),
        count => format!("after {}", counted(count as u64, "step")),
    };
    let mut text =
        snippet::diagnostic(root, level, Some(id), &finding.message, &[(&finding.location, label)]) + "\n";
    if !finding.start.is_empty() {
        let binding = |binding: &Binding| format!("{} = {}", binding.name, binding.value);
        let all: Vec<_> = finding.start.iter().map(binding).collect();
        let separator = if all.iter().map(String::len).sum::<usize>() > 70 { "\n         " } else { ", " };
        _ = writeln!(text, "  {BOLD}start:{RESET} {}", printable(&all.join(separator)));
    }
    text
}

fn finding(root: &Path, finding: &Finding) -> String {
    let explain = ("step by step", format!("cargo specula explain {}", finding.id));
    heading(root, finding) + &steps(&finding.steps, true) + &footer(closing(finding).chain([explain]))
}

/// Each step on its source line.
pub(crate) fn explanation(root: &Path, finding: &Finding) -> String {
    let mut text = heading(root, finding);
    for (number, step) in (1..).zip(&finding.steps) {
        let label = if step.changes.is_empty() { "changes nothing that is recorded" } else { "" };
        let marks = Vec::from_iter(step.location.iter().map(|location| (location, label.to_owned())));
        let name = format!("step {number}");
        _ = writeln!(
            text,
            "\n{}",
            snippet::diagnostic(root, Level::NOTE.with_name(&name), None, &step.to_string(), &marks)
        );
        step.changes
            .iter()
            .for_each(|change| _ = writeln!(text, "        {}", printable(&change.to_string())));
    }
    text + "\n" + &footer(closing(finding))
}

fn closing(finding: &Finding) -> impl Iterator<Item = (&'static str, String)> {
    let needs = finding.level.as_deref().map(|level| match level {
        "calls" => "only calls of the public API",
        "order" => "a certain order of calls among threads or tasks",
        "faults" => "a fault, or an answer of the environment, that the driver allows",
        _ => "a switch of threads inside a call",
    });
    let seen = finding
        .consequence
        .clone()
        .filter(|seen| !seen.starts_with(finding.message.trim_start_matches("the code ")));
    let notes = finding.notes.iter().map(|note| ("note", note.clone()));
    let repro = finding
        .repro
        .iter()
        .flat_map(|repro| [("test", repro.file.clone()), ("reproduce", repro.command.clone())]);
    needs
        .map(|needs| ("needs", needs.to_owned()))
        .into_iter()
        .chain(seen.map(|seen| ("a caller then sees", seen)))
        .chain(notes)
        .chain(repro)
}

fn footer(lines: impl Iterator<Item = (&'static str, String)>) -> String {
    lines
        .map(|(name, text)| {
            format!("  = {BOLD}{name}:{RESET} {}\n", printable(&text).replace('\n', "\n    "))
        })
        .collect()
}

/// Steps from the start are numbered; the last few of a trace are not.
fn steps(steps: &[Step], numbered: bool) -> String {
    let bullet = |number| if numbered { format!("{number}.") } else { "->".to_owned() };
    (1..).zip(steps).map(|(number, each)| step(&bullet(number), each)).collect()
}

pub(crate) fn step(bullet: &str, step: &Step) -> String {
    let place =
        step.location.as_ref().map(|location| format!("  {DIM}{}{RESET}", printable(&location.to_string())));
    let mut text =
        format!("  {BOLD}{bullet:>3} {}{RESET}{}\n", printable(&step.to_string()), place.unwrap_or_default());
    step.changes.iter().for_each(|change| _ = writeln!(text, "        {}", printable(&change.to_string())));
    text
}
