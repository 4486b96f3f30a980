//! Moves the places in a stored result to where the same tokens stand now.

use std::collections::BTreeMap;

use serde_json::Value;

use super::tokens::Position;
use crate::report::{Location, Range, Report};

/// By file, the position of each token then and now. A file that has not changed is absent.
pub(super) struct Moves<'a>(pub(super) BTreeMap<&'a str, (&'a [Position], &'a [Position])>);

/// What to do with a line whose tokens now stand on several, or that had none.
#[derive(Clone, Copy, PartialEq)]
enum Unsure {
    Fail,
    Guess,
}

impl Moves<'_> {
    fn line(&self, file: &str, line: usize, unsure: Unsure) -> Option<usize> {
        let (then, now) = self.0[file];
        let mut lines = then.iter().zip(now).filter(|(old, _)| old[0] == line).map(|(_, new)| new[0]);
        let first = lines.next();
        match unsure {
            Unsure::Guess => first.or(Some(line)),
            Unsure::Fail => first.filter(|first| lines.all(|other| other == *first)),
        }
    }

    fn location(&self, old: Location) -> Option<Location> {
        let Some((then, now)) = self.0.get(old.file.as_str()) else { return Some(old) };
        let Some(range) = old.range else {
            return Some(Location { line: self.line(&old.file, old.line, Unsure::Fail)?, ..old });
        };
        let start = now.get(then.iter().position(|token| token[..2] == [old.line, range.column])?)?;
        let end = now.get(then.iter().position(|token| token[2..] == [range.end_line, range.end_column])?)?;
        let range = Range { column: start[1], end_line: end[2], end_column: end[3] };
        Some(Location { line: start[0], range: Some(range), ..old })
    }

    /// Rewrites each `file:line`, also as a trace spells it.
    fn text(&self, text: &str, unsure: Unsure) -> Option<String> {
        let mut text = text.to_owned();
        for (file, separator) in self.0.keys().flat_map(|file| [(file, ":"), (file, "\",\"line\":")]) {
            let start = format!("{file}{separator}");
            let mut pieces = text.split(&start);
            let mut moved = pieces.next().unwrap_or_default().to_owned();
            for piece in pieces {
                let is_other_file = moved.ends_with(|c: char| c.is_alphanumeric() || "/_-.".contains(c));
                let rest = piece.trim_start_matches(|c: char| c.is_ascii_digit());
                let has_column =
                    rest.strip_prefix(':').is_some_and(|rest| rest.starts_with(char::is_numeric));
                moved += &start;
                match piece[..piece.len() - rest.len()].parse() {
                    Ok(_) if has_column && unsure == Unsure::Fail => return None,
                    Ok(line) if !is_other_file => {
                        moved += &format!("{}{rest}", self.line(file, line, unsure)?)
                    }
                    _ => moved += piece,
                }
            }
            text = moved;
        }
        Some(text)
    }

    fn value(&self, value: &mut Value) -> Option<()> {
        match value {
            Value::Object(fields) if fields.contains_key("file") && fields.contains_key("line") => {
                let mut old = serde_json::from_value::<Location>(Value::Object(fields.clone())).ok()?;
                old = self.location(old)?;
                fields.extend(serde_json::to_value(old).ok()?.as_object()?.clone());
            }
            Value::Object(fields) => fields.values_mut().try_for_each(|field| self.value(field))?,
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.value(item))?,
            Value::String(text) => *text = self.text(text, Unsure::Fail)?,
            _ => {}
        }
        Some(())
    }

    /// `None` if some place cannot be told exactly.
    pub(super) fn report(&self, report: &Report) -> Option<Report> {
        let mut value = serde_json::to_value(report).ok()?;
        self.value(&mut value)?;
        serde_json::from_value(value).ok()
    }

    /// In a trace or a generated module, a line that was split gives way to its first part.
    pub(super) fn file(&self, text: &str) -> Option<String> {
        self.text(text, Unsure::Guess)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_follows_its_tokens_or_is_given_up() {
        let (then, now) =
            ([[1, 1, 1, 3], [2, 1, 2, 2], [2, 3, 2, 4]], [[5, 2, 5, 4], [6, 1, 6, 2], [7, 1, 7, 2]]);
        let moves = Moves([("src/a.rs", (&then[..], &now[..]))].into());
        let exactly = |text| moves.text(text, Unsure::Fail);
        assert_eq!(exactly("src/a.rs:1 and b/src/a.rs:1").unwrap(), "src/a.rs:5 and b/src/a.rs:1");
        assert_eq!(
            [exactly("src/a.rs:2"), exactly("src/a.rs:3"), exactly("src/a.rs:1:1")],
            [None, None, None]
        );
        assert_eq!(moves.file(r#""file":"src/a.rs","line":2}"#).unwrap(), r#""file":"src/a.rs","line":6}"#);
        let at = |line, column, end_line, end_column| Location {
            file: "src/a.rs".to_owned(),
            line,
            range: Some(Range { column, end_line, end_column }),
        };
        assert_eq!(moves.location(at(2, 1, 2, 4)), Some(at(6, 1, 7, 2)));
    }
}
