//! From Rust to TLA+ and back. In Rust only the declaration of a marked name answers, so that jumps
//! inside the code stay rust-analyzer's.

use std::path::Path;

use lsp_types::{
    Location, Position, Range, ReferenceParams, SymbolInformation, TextDocumentPositionParams, Url,
};
use specula_check::live::{Outline, Symbol, SymbolKind};
use specula_check::{files, report, sources};

use crate::documents::path_of;
use crate::results::Results;
use crate::server::Server;
use crate::text::holds;

fn definitions(symbol: &Symbol) -> impl Iterator<Item = &report::Location> {
    symbol.definitions.iter().map(|definition| &definition.location)
}

pub(super) fn symbol_at<'a>(
    results: &Results<'a>,
    file: &Path,
    position: Position,
) -> Option<(&'a Outline, &'a Symbol, Range)> {
    let places = &results.outlined.as_ref()?.places;
    results.symbols().find_map(|(model, symbol)| {
        let all = symbol.code.iter().chain(definitions(symbol)).chain(&symbol.uses);
        Some((
            model,
            symbol,
            all.filter_map(|it| places.range_in(file, it)).find(|range| holds(*range, position))?,
        ))
    })
}

fn cited(results: &Results<'_>, symbol: &Symbol) -> Vec<Location> {
    let all = symbol.evidence.iter().filter_map(|citation| citation.cited.as_ref());
    all.filter_map(|cited| results.outlined.as_ref()?.places.as_named(cited)).collect()
}

impl Server {
    /// A derived module gets a file only when somebody is about to look at it.
    pub(crate) fn write_generated(&self, file: &Path) {
        let results = self.results_for(file);
        for analysis in results.outlined.iter().map(|outlined| outlined.result) {
            let texts = analysis.generated.iter().filter_map(|module| analysis.texts.get_key_value(module));
            for (module, text) in texts.filter(|(module, text)| sources::read(module).as_ref() != Some(text))
            {
                // The client reports a file that it cannot open.
                _ = files::write(module, &**text);
            }
        }
    }
}

pub(crate) fn definition(server: &Server, params: &TextDocumentPositionParams) -> Option<Vec<Location>> {
    let file = path_of(&params.text_document.uri)?;
    let results = server.results_for(&file);
    let (_, symbol, here) = symbol_at(&results, &file, params.position)?;
    let places = &results.outlined.as_ref()?.places;
    server.write_generated(&file);
    let is_here = |location: &report::Location| places.range_in(&file, location) == Some(here);
    let in_model = definitions(symbol).filter_map(|it| places.location(it));
    let in_code = symbol.code.iter().filter_map(|it| places.location(it));
    Some(match () {
        () if symbol.code.iter().any(is_here) => in_model.chain(cited(&results, symbol)).collect(),
        () if definitions(symbol).any(is_here) => in_code.chain(cited(&results, symbol)).collect(),
        () => in_code.chain(in_model).collect(),
    })
}

pub(crate) fn references(server: &Server, params: &ReferenceParams) -> Option<Vec<Location>> {
    let (file, position) =
        (path_of(&params.text_document_position.text_document.uri)?, params.text_document_position.position);
    let results = server.results_for(&file);
    let places = &results.outlined.as_ref()?.places;
    let Some((_, symbol, here)) = symbol_at(&results, &file, position) else {
        // From a cited line back to the invariants that cite it.
        let cites = |symbol: &&Symbol| {
            let mut all = symbol.evidence.iter().filter_map(|citation| citation.cited.as_ref());
            all.any(|cited| places.file(cited) == file && cited.line == position.line as usize + 1)
        };
        let citing = results.symbols().map(|(_, symbol)| symbol).filter(cites);
        let found: Vec<_> =
            citing.filter_map(|it| places.location(it.code.iter().chain(definitions(it)).next()?)).collect();
        return Some(found).filter(|found| !found.is_empty());
    };
    server.write_generated(&file);
    let is_wanted = |it: &&report::Location| {
        params.context.include_declaration || places.range_in(&file, it) != Some(here)
    };
    let declared = symbol.code.iter().chain(definitions(symbol)).filter(is_wanted);
    Some(
        declared
            .chain(&symbol.uses)
            .filter_map(|it| places.location(it))
            .chain(cited(&results, symbol))
            .collect(),
    )
}

fn informations(results: &Results<'_>, is_wanted: impl Fn(&str, &Path) -> bool) -> Vec<SymbolInformation> {
    let Some(places) = results.outlined.as_ref().map(|outlined| &outlined.places) else { return Vec::new() };
    let mut found = Vec::new();
    for (model, symbol) in results.symbols() {
        let kind = match symbol.kind {
            SymbolKind::Action => lsp_types::SymbolKind::EVENT,
            SymbolKind::Variable => lsp_types::SymbolKind::VARIABLE,
            SymbolKind::Invariant => lsp_types::SymbolKind::BOOLEAN,
            SymbolKind::Segment => continue,
        };
        let in_model = symbol.definitions.iter().map(|definition| (&definition.name, &definition.location));
        let all = symbol.code.iter().map(|code| (&symbol.name, code)).chain(in_model);
        for (name, location) in all.filter(|(name, location)| is_wanted(name, &places.file(location))) {
            #[expect(deprecated, reason = "the type has no constructor")]
            found.extend(places.location(location).map(|location| SymbolInformation {
                name: name.clone(),
                kind,
                tags: None,
                deprecated: None,
                location,
                container_name: Some(model.name.clone()),
            }));
        }
    }
    found
}

pub(crate) fn in_document(server: &Server, uri: &Url) -> Option<Vec<SymbolInformation>> {
    let file = path_of(uri)?;
    Some(informations(&server.results_for(&file), |_, home| home == file)).filter(|found| !found.is_empty())
}

pub(crate) fn in_workspace(server: &Server, query: &str) -> Vec<SymbolInformation> {
    let plain = |name: &str| name.replace('_', "").to_lowercase();
    let query = plain(query);
    let of = |results: Results<'_>| {
        let is_generated =
            |file: &Path| results.member.is_some_and(|member| file.starts_with(member.project.output()));
        informations(&results, |name, file| plain(name).contains(&query) && !is_generated(file))
    };
    server.all_results().flat_map(of).collect()
}
