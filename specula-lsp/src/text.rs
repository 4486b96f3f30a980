//! The protocol's positions, which count UTF-16 units, and how they move from one text to another.

use std::sync::Arc;
use std::time::{Duration, Instant};

use lsp_types::{Position, Range, TextDocumentContentChangeEvent};
use similar::{Algorithm, DiffTag};
use specula_check::report::Location;

/// After this, the comparison of two texts takes the rest for changed.
const DIFF_TIME: Duration = Duration::from_millis(200);

/// Without their ends, which are `\n`, `\r\n` or `\r`. Text that ends with one has a last, empty line.
fn line_ranges(text: &str) -> Vec<std::ops::Range<usize>> {
    let (mut lines, mut start) = (Vec::new(), 0);
    for (at, end) in text.match_indices(['\n', '\r']) {
        if !(end == "\n" && text[..at].ends_with('\r')) {
            lines.push(start..at);
        }
        start = at + 1;
    }
    lines.push(start..text.len());
    lines
}

/// A position beyond its line or its text is clamped, and one inside a character moves to its start.
fn offset(text: &str, position: Position) -> usize {
    let Some(line) = line_ranges(text).into_iter().nth(position.line as usize) else { return text.len() };
    let mut units = 0;
    let beyond = text[line.clone()].char_indices().find(|(_, letter)| {
        units += letter.len_utf16();
        units > position.character as usize
    });
    beyond.map_or(line.end, |(at, _)| line.start + at)
}

pub(crate) fn apply(text: &mut String, change: TextDocumentContentChangeEvent) {
    let Some(range) = change.range else { return *text = change.text };
    let (start, end) = (offset(text, range.start), offset(text, range.end));
    text.replace_range(start.min(end)..start.max(end), &change.text);
}

/// Whether they differ at most in their line ends.
pub(crate) fn is_same(one: &Arc<str>, other: &Arc<str>) -> bool {
    Arc::ptr_eq(one, other) || one == other || one.lines().eq(other.lines())
}

pub(crate) fn holds(range: Range, position: Position) -> bool {
    range.start <= position && position <= range.end
}

struct Lines {
    text: Arc<str>,
    ranges: Vec<std::ops::Range<usize>>,
}

impl Lines {
    fn new(text: Arc<str>) -> Lines {
        Lines { ranges: line_ranges(&text), text }
    }

    fn line(&self, at: usize) -> &str {
        self.ranges.get(at).map_or("", |range| &self.text[range.clone()])
    }

    fn trimmed(&self) -> Vec<&str> {
        (0..self.ranges.len()).map(|at| self.line(at).trim()).collect()
    }

    fn position(&self, line: usize, column: usize) -> Position {
        Position::new(
            line as u32,
            self.line(line).chars().take(column).map(char::len_utf16).sum::<usize>() as u32,
        )
    }
}

/// Where the lines of an older text stand now.
pub(crate) struct Drift {
    old: Lines,
    new: Lines,
    /// By old line. `None` for one that is gone or rewritten.
    moved_to: Vec<Option<usize>>,
}

/// How many characters two lines share at their start, and how many of the rest at their end.
fn shared(old: &str, new: &str) -> (usize, usize) {
    let start = old.chars().zip(new.chars()).take_while(|(one, other)| one == other).count();
    let end = old.chars().rev().zip(new.chars().rev()).take_while(|(one, other)| one == other).count();
    (start, end.min(old.chars().count().min(new.chars().count()) - start))
}

impl Drift {
    pub(crate) fn new(old: Arc<str>, new: Arc<str>) -> Drift {
        let (old, new) = (Lines::new(old), Lines::new(new));
        let mut moved_to = Vec::from_iter((0..old.ranges.len()).map(Some));
        if old.text != new.text {
            moved_to.fill(None);
            let (before, after) = (old.trimmed(), new.trimmed());
            for hunk in similar::capture_diff_slices_deadline(
                Algorithm::Patience,
                &before,
                &after,
                Some(Instant::now() + DIFF_TIME),
            ) {
                let (tag, olds, news) = hunk.as_tag_tuple();
                let is_like = |from: usize, to: usize| {
                    let (start, end) = shared(before[from], after[to]);
                    4 * (start + end) >= 3 * before[from].chars().count()
                };
                for (from, to) in olds.clone().zip(news.clone()) {
                    let is_edited = olds.len() == news.len() && is_like(from, to);
                    moved_to[from] = (tag == DiffTag::Equal || is_edited).then_some(to);
                }
            }
        }
        Drift { old, new, moved_to }
    }

    pub(crate) fn is_none(&self) -> bool {
        is_same(&self.old.text, &self.new.text)
    }

    /// Lines and columns count from 0 here. `None` inside text that has changed.
    fn position(&self, line: usize, column: usize, is_end: bool) -> Option<Position> {
        let to = (*self.moved_to.get(line)?)?;
        let (old, new) = (self.old.line(line), self.new.line(to));
        let [old_length, new_length] = [old, new].map(|line| line.chars().count());
        let ((start, end), column) = (shared(old, new), column.min(old_length));
        let from_end = (old_length - column <= end).then(|| new_length - (old_length - column));
        let from_start = (column < start || (column == start && is_end)).then_some(column);
        Some(self.new.position(to, from_start.or(from_end)?))
    }

    /// `None` if the place is gone.
    pub(crate) fn range(&self, location: &Location) -> Option<Range> {
        let line = location.line.checked_sub(1)?;
        let to = (*self.moved_to.get(line)?)?;
        let text = self.new.line(to);
        let line_end = self.new.position(to, text.trim_end().chars().count());
        let Some(range) = location.range else {
            let start =
                self.new.position(to, text.chars().take_while(|letter| letter.is_whitespace()).count());
            return Some(Range::new(start.min(line_end), line_end));
        };
        let start = self.position(line, range.column.saturating_sub(1), false)?;
        let end = self.position(range.end_line.saturating_sub(1), range.end_column.saturating_sub(1), true);
        Some(Range::new(start, end.or((range.end_line > location.line).then_some(line_end))?.max(start)))
    }
}

/// Of a line and a character, both counted from 0.
pub(crate) fn position_in(text: &Arc<str>, line: usize, column: usize) -> Position {
    Lines::new(text.clone()).position(line, column)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_count_utf16_and_clamp() {
        for (before, (line, character), after) in [
            ("a😀b", (0, 3), "a😀!b"),
            ("a😀b", (0, 2), "a!😀b"),
            ("é\r\nb", (0, 9), "é!\r\nb"),
            ("a\r\nb\rc\n", (2, 0), "a\r\nb\r!c\n"),
            ("a\n", (7, 7), "a\n!"),
        ] {
            let (mut text, at) = (before.to_owned(), Position::new(line, character));
            let range = Some(Range::new(at, at));
            apply(
                &mut text,
                TextDocumentContentChangeEvent { range, range_length: None, text: "!".to_owned() },
            );
            assert_eq!(text, after);
        }
    }

    #[test]
    fn a_place_follows_its_text_or_is_gone() {
        let old = "impl A {\n    fn check(&self, first: u8, second: u8) -> bool {\n}";
        let range = Some(specula_check::report::Range { column: 8, end_line: 2, end_column: 13 });
        let name = Location { file: String::new(), line: 2, range };
        for (from, to, expected) in [
            ("impl", "impl", Some((1, 7))),
            ("impl", "// 😀\r\n\nimpl", Some((3, 7))),
            ("    fn", "/*😀*/ fn", Some((1, 10))),
            ("    fn", "\tpub fn", Some((1, 8))),
            ("bool", "u8", Some((1, 7))),
            ("check", "other", None),
            ("check(&self, first: u8, second: u8) -> bool", "checked()", None),
            ("    fn check(&self, first: u8, second: u8) -> bool {\n", "", None),
        ] {
            let found = Drift::new(old.into(), old.replace(from, to).into()).range(&name);
            let expected =
                expected.map(|(line, at)| Range::new(Position::new(line, at), Position::new(line, at + 5)));
            assert_eq!(found, expected, "{to:?}");
        }
    }
}
