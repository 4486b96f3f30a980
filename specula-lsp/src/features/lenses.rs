//! A line above each action, invariant and violation.

use lsp_types::{CodeLens, Url};
use specula_check::live::SymbolKind;

use super::commands::{self, command};
use crate::documents::path_of;
use crate::results::counted;
use crate::server::Server;

pub(crate) fn of(server: &Server, uri: &Url) -> Option<Vec<CodeLens>> {
    let file = path_of(uri)?;
    let results = server.results_for(&file);
    let violations = results.violations();
    let mut lenses = Vec::new();
    let mut add = |range, command| lenses.push(CodeLens { range, command: Some(command), data: None });
    let places = results.outlined.as_ref().map(|outlined| &outlined.places);
    for (model, symbol) in results.symbols() {
        let is_shown = match symbol.kind {
            SymbolKind::Action => true,
            SymbolKind::Segment => !symbol.paths.is_empty(),
            SymbolKind::Invariant => !violations
                .iter()
                .any(|it| it.model == model.name && specula_trace::same_name(it.property, &symbol.name)),
            SymbolKind::Variable => false,
        };
        let definitions = symbol.definitions.iter().map(|definition| &definition.location);
        for location in symbol.code.iter().chain(definitions.clone()).filter(|_| is_shown) {
            let Some((places, range)) = places.and_then(|it| Some((it, it.range_in(&file, location)?)))
            else {
                continue;
            };
            let title = results.describe(model, symbol, &violations);
            let other = symbol.code.iter().chain(definitions.clone()).find(|other| *other != location);
            match other
                .and_then(|other| places.location(other))
                .filter(|_| symbol.kind != SymbolKind::Invariant)
            {
                Some(other) => add(range, command(title, commands::OPEN, other)),
                None => add(range, command(title, commands::CHECK, uri)),
            }
        }
    }
    for violation in &violations {
        let Some(range) = violation.places.range_in(&file, violation.location) else { continue };
        let title = format!("{}: show {}", violation.standing(), counted(violation.steps.len(), "step"));
        add(range, command(title, commands::SHOW, &violation.key));
        match &violation.reproduction {
            Some(test) => {
                add(range, command("Run reproduction", commands::RUN, test));
                add(range, command("Debug", commands::DEBUG, test));
            }
            None => add(range, command("Check", commands::CHECK, uri)),
        }
    }
    lenses.sort_by_key(|lens| lens.range.start);
    Some(lenses)
}
