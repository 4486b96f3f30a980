//! What `model.toml` says of the symbols, and where.

use std::path::PathBuf;
use std::sync::Arc;

use specula_trace::same_name;
use toml_edit::{Document, Item};

use super::super::{Context, Subject};
use super::{Citation, Symbol, SymbolKind};
use crate::Package;
use crate::report::{Evidence, Location};
use crate::sources::Texts;

fn configs<'t>(
    package: &Package<'_>,
    texts: &'t Texts,
) -> impl Iterator<Item = (&'t PathBuf, &'t Arc<str>)> + use<'t> {
    let home = package.directory().join("specula");
    texts.iter().filter(move |(file, _)| file.starts_with(&home) && file.ends_with("model.toml"))
}

pub(super) fn cite(context: &Context<'_>, subject: &Subject, texts: &Texts, symbols: &mut [Symbol]) {
    for (name, config) in &subject.config.invariants {
        let is_it =
            |symbol: &&mut Symbol| symbol.kind == SymbolKind::Invariant && same_name(&symbol.name, name);
        let Some(symbol) = symbols.iter_mut().find(is_it) else { continue };
        symbol.statement = config.statement.clone();
        let citation = |it: &Evidence| Citation { text: it.to_string(), cited: cited(context, it) };
        symbol.evidence = config.evidence.iter().map(citation).collect();
        symbol.uses.extend(configs(context.package, texts).find_map(|(file, text)| {
            let document = Document::parse(&**text).ok()?;
            let key = document.get("invariants").and_then(Item::as_table_like)?.key(name)?.span()?;
            Some(context.locator.bytes(file, text, key))
        }));
    }
}

fn cited(context: &Context<'_>, evidence: &Evidence) -> Option<Location> {
    let named =
        evidence.file.as_ref().filter(|_| evidence.commit.is_none()).or(evidence.document.as_ref())?;
    let file = Some(context.package.directory().join(named)).filter(|file| file.is_file())?;
    let first = evidence.lines.as_ref().and_then(|lines| lines.split('-').next()?.trim().parse().ok());
    Some(context.locator.line(file, first.unwrap_or(1)))
}

/// Where a `model.toml` has the first name that a message about it quotes.
pub(super) fn mention(package: &Package<'_>, texts: &Texts, message: &str) -> Option<Location> {
    let name = message.split('`').nth(1).filter(|name| !name.is_empty())?;
    configs(package, texts).find_map(|(file, text)| {
        let start = text.find(name)?;
        Some(package.project.locator.bytes(file, text, start..start + name.len()))
    })
}
