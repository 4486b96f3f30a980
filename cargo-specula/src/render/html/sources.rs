//! The source lines that the page links to. It carries them, so the links work wherever it is opened.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use specula_check::report::Location;
use specula_check::sources;

use super::badge;
use crate::render::View;
use crate::render::text::markup;

/// So many lines are shown on each side of one that is linked.
const CONTEXT: usize = 8;

pub(super) struct Sources<'a> {
    view: &'a View<'a>,
    files: Vec<File>,
}

struct File {
    name: String,
    /// Absent if it is gone, is no source, or lies outside the repository.
    text: Option<Arc<str>>,
    /// The linked lines, each with its badges.
    marks: BTreeMap<usize, Vec<String>>,
}

impl<'a> Sources<'a> {
    pub(super) fn new(view: &'a View<'a>) -> Sources<'a> {
        Sources { view, files: Vec::new() }
    }

    pub(super) fn link(&mut self, location: &Location) -> String {
        self.marked(location, &location.to_string(), None)
    }

    /// A link that reads `text`. `mark` is the tone and the text of a badge for the line.
    pub(super) fn marked(&mut self, location: &Location, text: &str, mark: Option<(&str, &str)>) -> String {
        let at = self.files.iter().position(|file| file.name == location.file).unwrap_or_else(|| {
            let path = self.view.root.join(&location.file);
            let is_ours = self.view.in_repository(&location.file).is_some() && sources::is_source(&path);
            let text = is_ours.then(|| sources::read(&path)).flatten();
            self.files.push(File { name: location.file.clone(), text, marks: BTreeMap::new() });
            self.files.len() - 1
        });
        let file = &mut self.files[at];
        if !(1..=file.text.as_ref().map_or(0, |text| text.lines().count())).contains(&location.line) {
            return markup(text);
        }
        let marks = file.marks.entry(location.line).or_default();
        let mark = mark.map(|(tone, text)| badge(tone, text));
        marks.extend(mark.filter(|mark| !marks.contains(mark)));
        format!("<a href=\"#f{at}-{}\">{}</a>", location.line, markup(text))
    }

    pub(super) fn listings(&self) -> Vec<String> {
        let linked = self.files.iter().enumerate().filter(|(_, file)| !file.marks.is_empty());
        linked.map(|(at, file)| self.listing(at, file)).collect()
    }

    fn listing(&self, at: usize, file: &File) -> String {
        let text = file.text.as_deref().unwrap_or_default();
        let checked = self.view.report.sources.get(&file.name);
        let is_stale = checked.is_some_and(|hash| *hash != sources::hash(text));
        let mut html = format!(
            "<div class=\"card source\"><h3>{} {}</h3><div class=\"scroll\"><table>",
            markup(&file.name),
            if is_stale { badge("warn", "changed since the check") } else { String::new() }
        );
        let mut last = 0;
        for (number, line) in (1_usize..).zip(text.lines()) {
            if file.marks.range(number.saturating_sub(CONTEXT)..=number + CONTEXT).next().is_none() {
                continue;
            }
            if number != std::mem::replace(&mut last, number) + 1 {
                html += "<tr class=\"gap\"><th>⋮</th><td></td></tr>";
            }
            let url = self.view.permalink(&file.name, number);
            let shown = url.map_or(number.to_string(), |url| format!("<a href=\"{url}\">{number}</a>"));
            let marks = file.marks.get(&number).map(|marks| marks.concat()).unwrap_or_default();
            _ = write!(
                html,
                "\n<tr id=\"f{at}-{number}\"><th>{shown}</th><td>{} {marks}</td></tr>",
                markup(line)
            );
        }
        html + "</table></div></div>\n"
    }
}
