//! GitHub's Markdown, for a job summary or a comment.

use std::fmt::Write;

use specula_check::report::{Acceptance, Verdict};

use super::view::Notice;
use super::{View, text, words};
use crate::terminal::printable;

/// GitHub drops a summary of more than 1 MiB, so findings and problems get half of that.
const DETAIL_BYTES: usize = 512 << 10;

pub(super) fn render(view: &View<'_>) -> String {
    let report = view.report;
    let mut page = String::new();
    let accepted: Vec<_> = words::new_acceptances(report).collect();
    if !accepted.is_empty() {
        _ = writeln!(page, "> [!WARNING]\n> **Accepted in this change**\n>");
        accepted.iter().for_each(|it| _ = writeln!(page, "> - {}", acceptance(it)));
        page.push('\n');
    }
    let sign = if report.verdict == Verdict::Passed { '✅' } else { '❌' };
    _ = writeln!(page, "## {sign} cargo specula: {}\n", words::verdict(report));
    let scope = words::scope(report);
    if !scope.is_empty() {
        _ = writeln!(page, "{}\n", prose(&scope.join(", ")));
    }
    let findings = report.findings.iter().map(|finding| view.of_finding(finding));
    let notices = findings.chain(report.problems.iter().map(|problem| view.of_problem(problem)));
    let mut left_out = 0;
    for section in notices.map(|notice| section(view, &notice)) {
        if page.len() + section.len() > DETAIL_BYTES {
            left_out += 1;
        } else {
            page += &section;
        }
    }
    if left_out > 0 {
        _ = writeln!(page, "**{left_out} more did not fit here; `report.html` has all.**\n");
    }
    models(view, &mut page);
    let scenarios = report.models.iter().flat_map(|model| {
        let line = |it: &specula_check::report::ScenarioSummary| {
            prose(&format!("{}, {}: {}", model.name, it.name, words::scenario(it)))
        };
        model.scenarios.iter().map(line)
    });
    list(&mut page, "Scenarios", scenarios);
    let skipped = report.scope.skipped.iter().map(|name| format!("{}: {}", prose(name), words::SKIPPED));
    list(&mut page, "Skipped", skipped);
    list(&mut page, "Not cached", report.scope.uncached.iter().map(|text| message(text)));
    list(&mut page, "Accepted earlier", words::old_acceptances(report).map(acceptance));
    let bounds = report.models.iter().filter(|model| !model.bounds.is_empty());
    list(
        &mut page,
        "Bounds",
        bounds.map(|model| message(&format!("{}: {}", model.name, model.bounds.join("; ")))),
    );
    list(&mut page, "Not covered", report.not_covered.iter().map(|text| message(text)));
    page
}

/// Safe in a heading, an item or a cell, at its start too.
fn prose(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut is_at_start = true;
    for character in printable(text).chars() {
        match character {
            '\n' => escaped += "<br>",
            // Indentation would start a block of code.
            ' ' | '\t' if is_at_start && escaped == " " => {}
            '\t' => escaped.push(' '),
            '-' | '+' | '=' | '.' | ')' if is_at_start => escaped.extend(['\\', character]),
            _ if "\\`*_[]<>|&#~!$@:".contains(character) => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
        is_at_start &= character.is_ascii_digit() || " \t".contains(character);
    }
    escaped
}

fn message(text: &str) -> String {
    text::with_names(text, prose, |name| format!("`{name}`"))
}

fn acceptance(acceptance: &Acceptance) -> String {
    message(&words::acceptance(acceptance))
}

fn list(page: &mut String, heading: &str, items: impl Iterator<Item = String>) {
    let items: String = items.map(|item| format!("- {item}\n")).collect();
    if !items.is_empty() {
        _ = writeln!(page, "### {heading}\n\n{items}");
    }
}

fn section(view: &View<'_>, notice: &Notice<'_>) -> String {
    let place = notice.location.map(|at| {
        let shown =
            prose(&format!("{}:{}", view.in_repository(&at.file).unwrap_or(at.file.clone()), at.line));
        view.permalink(&at.file, at.line).map_or(shown.clone(), |url| format!("[{shown}]({url})")) + "\n\n"
    });
    let longest = notice.detail.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!(
        "### {}\n\n{}{fence}text\n{}\n{fence}\n\n",
        message(&notice.title),
        place.unwrap_or_default(),
        notice.detail
    )
}

fn models(view: &View<'_>, page: &mut String) {
    let report = view.report;
    if report.figures.is_empty() {
        return;
    }
    *page += "### Models\n\n| model | origin | states | traces | parses | actions run | actions validated | invariants hold | paths taken |\n";
    *page += "|---|---|--:|--:|---|--:|--:|--:|--:|\n";
    for (model, figures) in report.models.iter().zip(&report.figures) {
        let paths = Some(words::paths_taken(model)).filter(|paths| paths.of > 0);
        _ = writeln!(
            page,
            "| {} | {} | {} | {} | yes | {} | {} | {} | {} |",
            prose(&model.name),
            words::origin(model),
            model.distinct_states,
            model.traces,
            figures.actions_run,
            figures.actions_validated,
            figures.invariants_hold,
            paths.map(|paths| paths.to_string()).unwrap_or_default()
        );
    }
    for figures in words::unparsed(report) {
        _ = writeln!(page, "| {} | | | | **no** | 0 | 0 | 0 | |", prose(&figures.model));
    }
    page.push('\n');
}
