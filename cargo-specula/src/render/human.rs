//! The report, for a person.

use std::fmt::Write;
use std::path::Path;

use annotate_snippets::Level;
use anstream::adapter::strip_str;
use specula_check::Report;
use specula_check::report::{Binding, Finding, Location, ModelSummary, Problem, Status, Step, Verdict};

use super::snippet;
use super::words::{self, counted};
use crate::terminal::printable;

pub(super) const BOLD: &str = "\x1b[1m";
pub(super) const DIM: &str = "\x1b[2m";
pub(super) const RESET: &str = "\x1b[0m";

pub(crate) fn report(root: &Path, report: &Report) -> String {
    let mut blocks = vec![list(words::NEWLY_ACCEPTED, words::new_acceptances(report).map(words::acceptance))];
    blocks.extend(report.findings.iter().map(|found| finding(root, report, found)));
    blocks.extend(report.problems.iter().map(|found| problem(root, found)));
    blocks.extend(report.models.iter().map(|it| model(report, it)));
    let unparsed = words::unparsed(report).map(|figures| ("model", &figures.model, words::figures(figures)));
    let skipped =
        report.scope.skipped.iter().map(|name| {
            (if name.contains('/') { "model" } else { "package" }, name, words::SKIPPED.to_owned())
        });
    let line =
        |(kind, name, text): (_, &String, _)| format!("{BOLD}{kind} {}{RESET}: {text}\n", printable(name));
    blocks.push(unparsed.chain(skipped).map(line).collect());
    blocks.push(list("accepted earlier", words::old_acceptances(report).map(words::acceptance)));
    blocks.push(list("not cached", report.scope.uncached.iter().cloned()));
    let scope = words::scope(report).join(", ");
    let scope = if scope.is_empty() { scope } else { format!(" ({})", printable(&scope)) };
    let gaps = list("not covered", report.not_covered.iter().cloned());
    blocks.push(format!("{}{scope}\n{gaps}", coloured(report.verdict, &words::verdict(report))));
    paragraphs(&blocks)
}

pub(super) fn paragraphs(blocks: &[String]) -> String {
    let blocks = blocks.iter().map(|block| block.trim_end()).filter(|block| !block.is_empty());
    blocks.collect::<Vec<_>>().join("\n\n")
}

pub(super) fn coloured(verdict: Verdict, text: &str) -> String {
    let colour = match verdict {
        Verdict::Passed => 32,
        Verdict::Weak | Verdict::Incomplete => 33,
        Verdict::Violation | Verdict::Error | Verdict::Disagreement => 31,
    };
    format!("\x1b[1;{colour}m{text}{RESET}")
}

/// Nothing, if there are no items.
pub(super) fn list(heading: &str, items: impl Iterator<Item = String>) -> String {
    let items: String =
        items.map(|item| format!("  - {}\n", printable(&item).replace('\n', "\n    "))).collect();
    if items.is_empty() { items } else { format!("{BOLD}{heading}:{RESET}\n{items}") }
}

fn model(report: &Report, model: &ModelSummary) -> String {
    let name = printable(&model.name);
    let mut text =
        format!("{BOLD}model {name}{RESET} ({}): {}\n", words::origin(model), words::effort(model));
    let paths = Some(words::paths_taken(model)).filter(|paths| paths.of > 0);
    let sections = [
        ("checks:", vec![model.properties.join(", ")]),
        ("score:", Vec::from_iter(words::figures_of(report, model).map(words::figures))),
        ("paths:", Vec::from_iter(paths.map(|paths| format!("{paths} taken by the code")))),
        ("bounds:", model.bounds.clone()),
    ];
    for (heading, lines) in sections {
        for (number, line) in lines.iter().filter(|line| !line.is_empty()).enumerate() {
            _ = writeln!(text, "  {:8}{}", if number == 0 { heading } else { "" }, printable(line));
        }
    }
    for scenario in &model.scenarios {
        _ = writeln!(
            text,
            "  scenario {}",
            printable(&format!("{}: {}", scenario.name, words::scenario(scenario)))
        );
        let limits = scenario.operations.iter().chain(&scenario.bounds);
        limits.for_each(|line| _ = writeln!(text, "          {}", printable(line)));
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
        count => format!("after {}", counted(count, "step")),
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

pub(super) fn finding(root: &Path, report: &Report, finding: &Finding) -> String {
    let explain = ("step by step", format!("cargo specula explain {}", finding.id));
    heading(root, finding)
        + &steps(&finding.steps, true)
        + &footer(words::facts(report, finding).into_iter().chain([explain]))
}

/// Each step on its source line.
pub(crate) fn explanation(root: &Path, report: &Report, finding: &Finding) -> String {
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
    text + "\n" + &footer(words::facts(report, finding).into_iter())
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
