//! The log of a job in GitHub Actions, with a command for each annotation.

use std::fmt::Write;

use super::view::{Notice, Severity};
use super::{View, human, text};
use crate::terminal::printable;

pub(super) fn render(view: &View<'_>) -> String {
    let mut log = without_commands(&text::unstyled(&human::report(view.root, view.report)));
    view.notices().iter().for_each(|notice| _ = writeln!(log, "{}", annotation(view, notice)));
    log
}

/// The runner obeys no command between the two lines that this puts around the text.
pub(crate) fn without_commands(text: &str) -> String {
    let mut token = format!("specula-{}", specula_check::sources::hash(text));
    // The runner compares it without regard to case.
    while text.to_lowercase().contains(&token) {
        token.push('x');
    }
    format!("::stop-commands::{token}\n{}\n::{token}::\n", text.trim_end())
}

fn annotation(view: &View<'_>, notice: &Notice<'_>) -> String {
    let mut properties = Vec::new();
    if let Some((location, file)) = notice.location.and_then(|at| Some((at, view.in_repository(&at.file)?))) {
        properties.extend([format!("file={}", property(&file)), format!("line={}", location.line)]);
        properties.extend(location.range.map(|range| match range.end_line == location.line {
            true => format!("col={},endColumn={}", range.column, range.end_column),
            // GitHub takes columns only within one line.
            false => format!("endLine={}", range.end_line),
        }));
    }
    properties.push(format!("title={}", property(&notice.title)));
    let command = match notice.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note => "notice",
    };
    format!("::{command} {}::{}", properties.join(","), data(&notice.detail))
}

fn data(text: &str) -> String {
    printable(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
