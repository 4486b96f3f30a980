//! One page that needs no other file, no network and no script.

mod diagram;
mod models;
mod sources;

use std::fmt::Write;

use specula_check::Report;
use specula_check::report::{Acceptance, Binding, Finding, Problem, Verdict};

use super::text::{self, markup};
use super::view::Severity;
use super::{View, mutation, words};
use sources::Sources;

const STYLE: &str = include_str!("style.css");

/// The body so far, and the lines that it links to.
struct Page<'a> {
    view: &'a View<'a>,
    html: String,
    sources: Sources<'a>,
    /// The anchor and the heading of each section.
    sections: Vec<(&'static str, &'static str)>,
}

pub(super) fn render(view: &View<'_>) -> String {
    let report = view.report;
    let mut page = Page { view, html: String::new(), sources: Sources::new(view), sections: Vec::new() };
    page.section("findings", "Findings", &report.findings, Page::finding);
    page.section("problems", "Problems", &report.problems, Page::problem);
    page.section("overview", "Models", report.figures.first(), |page, _| page.overview());
    report.models.iter().for_each(|model| page.model(model));
    page.section("mutants", "Mutants", view.mutation, Page::mutation);
    let lists = [
        (
            "skipped",
            "Skipped",
            report.scope.skipped.iter().map(|name| format!("{name}: {}", words::SKIPPED)).collect(),
        ),
        ("accepted", "Accepted earlier", words::old_acceptances(report).map(words::acceptance).collect()),
        ("not-cached", "Not cached", report.scope.uncached.clone()),
        ("not-covered", "Not covered", report.not_covered.clone()),
    ];
    for (anchor, heading, items) in lists {
        page.section(anchor, heading, (!items.is_empty()).then_some(items), |page, items: Vec<String>| {
            _ = write!(page.html, "<div class=\"card\">{}</div>", bullets(&items));
        });
    }
    let listings = page.sources.listings();
    page.section("source", "Source", listings, |page, listing| page.html += &listing);

    // `mutate` may come before any check.
    let (verdict, title) = match view.mutation.filter(|_| *report == Report::default()) {
        Some(mutated) => (mutated.verdict, mutation::verdict(mutated).to_owned()),
        None => (report.verdict, words::verdict(report)),
    };
    let scope: String = words::scope(report).iter().map(|part| format!(" · {}", markup(part))).collect();
    let links: String = page
        .sections
        .iter()
        .map(|(anchor, heading)| format!("<a href=\"#{anchor}\">{heading}</a>"))
        .collect();
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"/>\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\"/>\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\"/>\n\
         <title>cargo specula: {title}</title>\n<style>{STYLE}</style></head>\n<body>{}\
         <header class=\"{}\"><p class=\"dim\">cargo specula · exit code {}{scope}</p><h1>{title}</h1></header>\n\
         <nav>{links}</nav>\n<main>{}</main></body></html>\n",
        newly_accepted(words::new_acceptances(report)),
        tone(verdict),
        verdict.exit_code(),
        page.html
    )
}

fn tone(verdict: Verdict) -> &'static str {
    match Severity::of(verdict) {
        Severity::Error if verdict != Verdict::Weak => "bad",
        Severity::Error | Severity::Warning => "warn",
        Severity::Note => "good",
    }
}

fn code(text: &str) -> String {
    format!("<code>{}</code>", markup(text))
}

fn message(text: &str) -> String {
    text::with_names(text, markup, code)
}

fn badge(tone: &str, text: &str) -> String {
    format!("<span class=\"badge {tone}\">{}</span>", markup(text))
}

fn bullets(items: &[String]) -> String {
    format!("<ul>{}</ul>", items.iter().map(|item| format!("<li>{}</li>", message(item))).collect::<String>())
}

/// The values are HTML already.
fn definitions(pairs: impl IntoIterator<Item = (&'static str, String)>) -> String {
    let pairs: String =
        pairs.into_iter().map(|(name, html)| format!("<dt>{name}</dt><dd>{html}</dd>")).collect();
    if pairs.is_empty() { pairs } else { format!("<dl>{pairs}</dl>") }
}

fn newly_accepted<'a>(acceptances: impl Iterator<Item = &'a Acceptance>) -> String {
    let items: Vec<_> = acceptances.map(words::acceptance).collect();
    if items.is_empty() {
        return String::new();
    }
    format!("<aside class=\"card warn\"><h3>Accepted in this change</h3>{}</aside>\n", bullets(&items))
}

impl Page<'_> {
    /// Nothing, if there are no items.
    fn section<T>(
        &mut self,
        anchor: &'static str,
        heading: &'static str,
        items: impl IntoIterator<Item = T>,
        write: impl Fn(&mut Self, T),
    ) {
        for (at, item) in items.into_iter().enumerate() {
            if at == 0 {
                self.sections.push((anchor, heading));
                _ = write!(self.html, "\n<h2 id=\"{anchor}\">{heading}</h2>\n");
            }
            write(self, item);
        }
    }

    fn finding(&mut self, finding: &Finding) {
        let (report, tone) = (self.view.report, tone(finding.verdict()).replace("good", "calm"));
        let age = words::age(finding).map(|age| badge(if age == "new" { "bad" } else { "calm" }, age));
        let place = self.sources.link(&finding.location);
        let start: Vec<_> =
            finding.start.iter().map(|Binding { name, value }| format!("{name} = {value}")).collect();
        let end = format!("{} is violated", finding.property);
        let diagram = diagram::render(&mut self.sources, &finding.model, &start, &finding.steps, &end);
        let facts = words::facts(report, finding).into_iter().map(|(name, fact)| match name {
            "test" | "reproduce" => (name, code(&fact)),
            _ => (name, message(&fact)),
        });
        let explain = ("step by step", code(&format!("cargo specula explain {}", finding.id)));
        _ = writeln!(
            self.html,
            "<article class=\"card {tone}\"><h3>{}{}{}</h3><p class=\"dim\">model {} · {place} · {}</p>{diagram}{}</article>",
            badge(&tone, &words::word(finding.status)),
            age.unwrap_or_default(),
            message(&finding.message),
            markup(&finding.model),
            words::counted(finding.steps.len(), "step"),
            definitions(facts.chain([explain]))
        );
    }

    fn problem(&mut self, problem: &Problem) {
        let tone = tone(problem.verdict);
        let mut body = String::new();
        if let Some(location) = &problem.location {
            _ = write!(body, "<p class=\"dim\">{}</p>", self.sources.link(location));
        }
        for label in &problem.labels {
            _ = write!(body, "<p>{} {}</p>", self.sources.link(&label.location), message(&label.message));
        }
        if !problem.steps.is_empty() {
            body += &diagram::render(&mut self.sources, "code", &[], &problem.steps, &problem.code);
        }
        problem
            .output
            .iter()
            .for_each(|output| _ = write!(body, "<pre>{}</pre>", markup(&text::unstyled(output))));
        let notes = problem.notes.iter().map(|note| ("note", message(note)));
        body += &definitions(notes.chain(problem.help.iter().map(|help| ("help", message(help)))));
        _ = writeln!(
            self.html,
            "<article class=\"card {tone}\"><h3>{}{}</h3>{body}</article>",
            badge(tone, &problem.code),
            message(&problem.message)
        );
    }
}
