mod config;
mod files;
mod limits;
mod lint;
mod parse;
mod print;
mod resolve;

use std::path::Path;

use specula_tla::{Diagnostic, Fix, LoadError, Loader, SourceMap, Spec};

/// A module `Test` with this body, which starts on line 2.
fn module(body: &str) -> String {
    format!("---- MODULE Test ----\n{body}\n====\n")
}

/// A loader for `mem/Test.tla`, with other modules beside it as (name, body).
fn loader(body: &str, others: &[(&str, &str)]) -> Loader {
    others.iter().fold(Loader::new().overlay("mem/Test.tla", module(body)), |loader, (name, body)| {
        loader.overlay(format!("mem/{name}.tla"), format!("---- MODULE {name} ----\n{body}\n===="))
    })
}

fn load(body: &str, others: &[(&str, &str)]) -> Result<Spec, LoadError> {
    loader(body, others).load(Path::new("mem/Test.tla"))
}

/// The marked text and the message, as `text: message`.
fn brief(sources: &SourceMap, diagnostic: &Diagnostic) -> String {
    format!("{}: {}", diagnostic.span.map_or("", |span| sources.text(span)), diagnostic.message)
}

fn first_error<T>(result: Result<T, LoadError>) -> String {
    let Err(error) = result else { return "no error".to_owned() };
    brief(&error.sources, &error.diagnostics[0])
}

fn apply(sources: &SourceMap, fix: &Fix) -> String {
    let mut text = sources.file(fix.span.file).text().to_owned();
    text.replace_range(fix.span.range(), &fix.replacement);
    text
}
