//! Source lines with marks on them, as rustc shows them.

use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use specula_check::report::Location;

use crate::terminal::printable;

/// A title, and marked places of which the first is the primary one. A file that is gone is only named.
pub(super) fn diagnostic(
    root: &Path,
    level: Level<'_>,
    id: Option<&str>,
    title: &str,
    marks: &[(&Location, String)],
) -> String {
    let mut files: Vec<(&str, Option<String>)> = Vec::new();
    for (location, _) in marks {
        if !files.iter().any(|(known, _)| *known == location.file) {
            let text = specula_check::sources::read(&root.join(&location.file));
            files.push((&location.file, text.map(|text| printable(&text.replace("\r\n", "\n")))));
        }
    }
    let title = level.primary_title(printable(title));
    let mut group = Group::with_title(if let Some(id) = id { title.id(printable(id)) } else { title });
    for (file, text) in &files {
        let own = || marks.iter().enumerate().filter(|(_, (location, _))| location.file == *file);
        let annotations: Vec<_> = own()
            .filter_map(|(number, (location, label))| {
                let kind = if number == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
                Some(
                    kind.span(byte_range(text.as_deref()?, location)?)
                        .label((!label.is_empty()).then(|| printable(label))),
                )
            })
            .collect();
        group = match text.as_deref().filter(|_| !annotations.is_empty()) {
            Some(text) => group.element(Snippet::source(text).path(printable(file)).annotations(annotations)),
            None => group.elements(own().map(|(_, (location, label))| {
                Level::NOTE.message(printable(&format!("{location}: {label}")))
            })),
        };
    }
    Renderer::styled().render(&[group])
}

/// The file may have changed since, so nothing is taken on trust.
fn byte_range(text: &str, location: &Location) -> Option<std::ops::Range<usize>> {
    let line = |number: usize| {
        let start: usize = text.split_inclusive('\n').take(number.checked_sub(1)?).map(str::len).sum();
        Some((start, text[start..].lines().next()?))
    };
    let offset = |number, column: usize| {
        let (start, content) = line(number)?;
        Some(start + content.char_indices().nth(column.saturating_sub(1)).map_or(content.len(), |(at, _)| at))
    };
    let (start, content) = line(location.line)?;
    let range = match location.range {
        Some(range) => {
            offset(location.line, range.column)?
                ..offset(range.end_line, range.end_column).unwrap_or(text.len())
        }
        None => start + content.len() - content.trim_start().len()..start + content.trim_end().len(),
    };
    Some(range.start..range.end.max(range.start))
}
