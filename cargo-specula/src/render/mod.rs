//! The views of a report. Each gives text, and writes nothing.

mod github;
mod html;
mod human;
mod junit;
mod markdown;
mod mutation;
mod sarif;
mod snippet;
mod text;
mod view;
mod words;

pub(crate) use github::without_commands;
pub(crate) use human::{explanation, problem, report, step};
pub(crate) use mutation::mutation;
pub(crate) use text::inert_json;
pub(crate) use view::View;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    Human,
    Json,
    Sarif,
    Github,
    Junit,
    Markdown,
    Html,
}

/// Without colours, as a file or a program takes it.
pub(crate) fn plain(format: Format, view: &View<'_>) -> String {
    match format {
        Format::Human => text::unstyled(&report(view.root, view.report)) + "\n",
        Format::Json => inert_json(&view.report.to_json()),
        Format::Sarif => sarif::render(view),
        Format::Github => github::render(view),
        Format::Junit => junit::render(view),
        Format::Markdown => markdown::render(view),
        Format::Html => html::render(view),
    }
}
