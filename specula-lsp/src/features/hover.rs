//! What an action, a field or an invariant is in the model.

use lsp_types::{Hover, HoverContents, MarkupContent, MarkupKind, TextDocumentPositionParams};
use specula_check::live::{CodePath, Outline, PathOutcome, Symbol, SymbolKind};

use super::navigation::symbol_at;
use crate::documents::path_of;
use crate::results::Results;
use crate::server::Server;

const MAX_PATHS: usize = 16;

pub(crate) fn at(server: &Server, params: &TextDocumentPositionParams) -> Option<Hover> {
    let file = path_of(&params.text_document.uri)?;
    let results = server.results_for(&file);
    let (model, symbol, range) = symbol_at(&results, &file, params.position)?;
    let value = describe(&results, model, symbol).join("\n\n");
    Some(Hover {
        contents: HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value }),
        range: Some(range),
    })
}

/// Users' text stays text.
fn escaped(text: &str) -> String {
    let escape = |letter: char| letter.is_ascii_punctuation().then_some('\\').into_iter().chain([letter]);
    text.chars().flat_map(escape).collect()
}

fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}

fn listed<'a>(label: &str, names: impl IntoIterator<Item = &'a String>) -> Option<String> {
    let names: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    (!names.is_empty()).then(|| format!("{label}: {}", names.join(", ")))
}

fn describe(results: &Results<'_>, model: &Outline, symbol: &Symbol) -> Vec<String> {
    let sharing = |kind| {
        let others = model.symbols.iter().filter(move |other| other.kind == kind);
        others.filter(|other| !other.variables.is_disjoint(&symbol.variables)).map(|other| &other.name)
    };
    let (noun, state) = match symbol.kind {
        SymbolKind::Variable => ("variable", String::new()),
        kind => {
            let noun = if kind == SymbolKind::Invariant { "invariant" } else { "action" };
            (noun, format!(": {}", results.describe(model, symbol, &results.violations())))
        }
    };
    let mut parts = vec![format!("**{noun}** `{}` of model `{}`{state}", symbol.name, model.name)];
    if results.outlined.as_ref().is_some_and(|outlined| outlined.is_stale) {
        parts.push("*Stale: from before the last edit.*".to_owned());
    }
    parts.extend(symbol.statement.as_deref().map(escaped));
    match symbol.kind {
        SymbolKind::Action | SymbolKind::Segment => {
            parts.extend(listed("Invariants that read what it writes", sharing(SymbolKind::Invariant)));
            let coverage = results.coverage(model, symbol).filter(|_| results.is_check_current());
            for (number, path) in (1..).zip(&symbol.paths).take(MAX_PATHS) {
                let untaken =
                    coverage.and_then(|it| it.paths.iter().find(|path| path.number == number && !path.taken));
                let note =
                    untaken.map_or("", |path| if path.reachable { ", never taken" } else { ", unreachable" });
                parts.push(format!(
                    "**Path {number}**, to line {}{note}\n{}",
                    path.location.line,
                    fenced("tlaplus", &formulas(path))
                ));
            }
            if symbol.paths.len() > MAX_PATHS {
                parts.push(format!(
                    "`cargo specula paths {}` lists all {} paths.",
                    symbol.name,
                    symbol.paths.len()
                ));
            }
        }
        SymbolKind::Invariant => {
            parts.extend(listed("Reads", &symbol.variables));
            parts.extend(listed("Actions that write those", sharing(SymbolKind::Action)));
            parts.extend(
                symbol.evidence.iter().map(|citation| format!("Evidence: {}", escaped(&citation.text))),
            );
        }
        SymbolKind::Variable => {
            parts.extend(listed("Written by", sharing(SymbolKind::Action)));
            parts.extend(listed("Read by invariants", sharing(SymbolKind::Invariant)));
        }
    }
    parts.extend(
        symbol
            .definitions
            .first()
            .map(|definition| format!("**TLA+**\n{}", fenced("tlaplus", &definition.text))),
    );
    parts
}

fn formulas(path: &CodePath) -> String {
    let list = |word: &str, items: &[String], otherwise: &str| {
        format!(
            "{word:<8} {}",
            if items.is_empty() { otherwise.to_owned() } else { items.join("\n         ") }
        )
    };
    let mut lines = vec![list("requires", &path.requires, "nothing")];
    match &path.outcome {
        PathOutcome::Returns(result) => {
            lines.push(list("ensures", &path.ensures, "no change"));
            lines.extend(result.iter().map(|result| list("returns", &[], result)));
        }
        PathOutcome::Panics(message) => lines.push(list("panics", &[], message)),
        PathOutcome::Hole(reason) => lines.push(list("hole", &[], reason)),
    }
    lines.join("\n")
}
