//! Shows the diagnostics of a TLA+ model as rustc shows those of a crate, or as JSON.

use std::io::Write;

use annotate_snippets::{AnnotationKind, Group, Level, Patch, Renderer, Snippet};
use serde_json::{Value, json};
use specula_tla::{Diagnostic, FileId, Severity, SourceMap, Span};

use crate::terminal::printable;

/// The diagnostic with its source lines, without colour.
pub(crate) fn render(sources: &SourceMap, diagnostic: &Diagnostic) -> String {
    Renderer::plain().render(&groups(sources, diagnostic))
}

/// Writes to stderr, in colour on a terminal.
pub(crate) fn emit(sources: &SourceMap, diagnostics: &[Diagnostic]) {
    let mut stderr = anstream::stderr().lock();
    let plain = stderr.current_choice() == anstream::ColorChoice::Never;
    for diagnostic in diagnostics {
        let text = match plain {
            true => render(sources, diagnostic),
            false => Renderer::styled().render(&groups(sources, diagnostic)),
        };
        if writeln!(stderr, "{text}\n").is_err() {
            return;
        }
    }
}

pub(crate) fn to_json(sources: &SourceMap, diagnostic: &Diagnostic) -> Value {
    let location = |span: Span| {
        let (start, end) = (sources.start(span), sources.end(span));
        json!({
            "file": sources.file(span.file).path().to_string_lossy(),
            "line": start.line, "column": start.column, "end_line": end.line, "end_column": end.column,
        })
    };
    let labels = diagnostic
        .labels
        .iter()
        .map(|label| json!({"location": location(label.span), "message": label.message}));
    let fix = diagnostic.fix.as_ref();
    json!({
        "severity": severity_name(diagnostic.severity),
        "code": diagnostic.code,
        "message": diagnostic.message,
        "location": diagnostic.span.map(location),
        "labels": labels.collect::<Vec<_>>(),
        "help": diagnostic.help,
        "fix": fix.map(|fix| json!({"title": fix.title, "location": location(fix.span), "replacement": fix.replacement})),
    })
}

fn severity_name(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Unsupported => "unsupported",
        Severity::Warning => "warning",
    }
}

fn groups<'a>(sources: &'a SourceMap, diagnostic: &'a Diagnostic) -> Vec<Group<'a>> {
    let level = if diagnostic.severity == Severity::Warning { Level::WARNING } else { Level::ERROR };
    let mut title = level.with_name(severity_name(diagnostic.severity)).primary_title(&diagnostic.message);
    if let Some(code) = diagnostic.code {
        title = title.id(code);
    }
    let mut files: Vec<FileId> = Vec::new();
    for span in diagnostic.span.into_iter().chain(diagnostic.labels.iter().map(|label| label.span)) {
        if !files.contains(&span.file) {
            files.push(span.file);
        }
    }
    let snippets =
        files.into_iter().map(|file| snippet(sources, file).annotations(annotations(diagnostic, file)));
    let help = diagnostic.help.iter().map(|help| Level::HELP.message(printable(help)));
    let mut groups = vec![Group::with_title(title).elements(snippets).elements(help)];
    groups.extend(diagnostic.fix.iter().map(|fix| {
        let patch = Patch::new(fix.span.range(), fix.replacement.replace('\r', ""));
        Level::HELP
            .secondary_title(printable(&fix.title))
            .element(snippet(sources, fix.span.file).patch(patch))
    }));
    groups
}

fn snippet<T: Clone>(sources: &SourceMap, file: FileId) -> Snippet<'_, T> {
    let file = sources.file(file);
    Snippet::source(file.text()).path(printable(&file.path().to_string_lossy()))
}

fn annotations(diagnostic: &Diagnostic, file: FileId) -> Vec<annotate_snippets::Annotation<'_>> {
    let bare = diagnostic
        .span
        .filter(|span| span.file == file && !diagnostic.labels.iter().any(|label| label.span == *span));
    let labelled = diagnostic.labels.iter().filter(|label| label.span.file == file).map(|label| {
        let kind = if Some(label.span) == diagnostic.span {
            AnnotationKind::Primary
        } else {
            AnnotationKind::Context
        };
        kind.span(label.span.range()).label(printable(&label.message))
    });
    bare.map(|span| AnnotationKind::Primary.span(span.range())).into_iter().chain(labelled).collect()
}
