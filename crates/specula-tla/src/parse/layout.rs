//! The text that the grammar reads: each token in its own column, and nothing else.
//!
//! The grammar would otherwise parse PlusCal inside comments, count a tab as one column, and spend most of
//! its time on prose.

use super::tokens::Token;
use crate::{Diagnostic, MAX_NESTING, Span, operators};

/// The grammar's scanner keeps open lists and proofs in a buffer of 1 KiB, and does not check its bounds.
const MAX_LIST_NESTING: usize = 200;
const MAX_PROOF_NESTING: usize = 64;
/// The scanner holds columns in 16 bits.
const MAX_LIST_COLUMN: u32 = 30_000;
/// The scanner counts from the start of the line for each token, so longer lines are folded.
const FOLD_WIDTH: u32 = 160;

pub(super) struct Layout<'a> {
    pub text: String,
    pub tokens: &'a [Token<'a>],
    /// Where each token starts in `text`.
    starts: Vec<u32>,
}

impl<'a> Layout<'a> {
    /// `tokens` is not empty.
    pub(super) fn new(before: &str, tokens: &'a [Token<'a>], after: &str) -> Result<Self, Diagnostic> {
        let mut layout = Layout { text: before.to_owned(), tokens, starts: Vec::with_capacity(tokens.len()) };
        let mut nesting = Nesting::default();
        let mut column = 0;
        for (index, token) in tokens.iter().enumerate() {
            nesting.enter(tokens, index)?;
            let (new_line, target) = nesting.position(tokens, index, column);
            if new_line {
                layout.text.push('\n');
                column = 0;
            }
            layout.text.extend(std::iter::repeat_n(' ', (target - column) as usize));
            layout.starts.push(layout.text.len() as u32);
            if is_shown_as_name(tokens, index) {
                layout.text.extend(std::iter::repeat_n('o', token.text.len()));
                column = target + token.text.len() as u32;
            } else {
                // The grammar would take a NUL in a string for the end of the text.
                match token.text.starts_with('"') {
                    true => layout.text.push_str(&token.text.replace('\0', " ")),
                    false => layout.text.push_str(token.text),
                }
                column = target + token.text.chars().count() as u32;
            }
        }
        layout.text.push_str(after);
        Ok(layout)
    }

    /// The grammar lets an unfinished list item go on to the left of its bullet. TLA+ does not, and taking
    /// the next bullet for a missing operand would change the meaning.
    pub(super) fn check_indentation(&self, item: std::ops::Range<usize>) -> Result<(), Diagnostic> {
        let end = self.starts.partition_point(|&start| (start as usize) < item.end);
        let Some([bullet, rest @ ..]) = self.tokens.get(self.token_from(item.start)..end) else {
            return Ok(());
        };
        match rest.iter().find(|token| token.starts_line && token.column <= bullet.column) {
            Some(token) => Err(super::explain::outside_item(token, bullet)),
            None => Ok(()),
        }
    }

    /// The source text of a range of `text`, if that lies within one token.
    pub(super) fn token_text(&self, range: std::ops::Range<usize>) -> Option<&'a str> {
        let index = self.token_from(range.start);
        let start = *self.starts.get(index)? as usize;
        self.tokens[index].text.get(range.start.saturating_sub(start)..range.end.checked_sub(start)?)
    }

    /// The index of the first token that ends after `offset`; the number of tokens if there is none.
    pub(super) fn token_from(&self, offset: usize) -> usize {
        let next = self.starts.partition_point(|&start| start as usize <= offset);
        match next.checked_sub(1) {
            Some(last) if offset < self.starts[last] as usize + self.tokens[last].text.len() => last,
            _ => next,
        }
    }

    /// The place in the source of a range of `text`, without white space at either end.
    pub(super) fn span(&self, range: std::ops::Range<usize>) -> Span {
        let first = self.token_from(range.start).min(self.tokens.len() - 1);
        let last =
            self.starts.partition_point(|&start| (start as usize) < range.end).saturating_sub(1).max(first);
        let source = |index: usize, offset: usize| {
            let span = self.tokens[index].span;
            (span.start + (offset as u32).saturating_sub(self.starts[index])).min(span.end)
        };
        Span {
            file: self.tokens[first].span.file,
            start: source(first, range.start),
            end: source(last, range.end),
        }
    }
}

/// Whether a token is a name that the grammar would not take for one, and so is shown to it as `ooo`.
fn is_shown_as_name(tokens: &[Token], index: usize) -> bool {
    let token = &tokens[index];
    if matches!(
        token.text,
        "Nat" | "Int" | "Real" | "ℕ" | "ℤ" | "ℝ" | "TRUE" | "FALSE" | "BOOLEAN" | "STRING"
    ) {
        return true;
    }
    let (Some(previous), next) = (index.checked_sub(1).map(|index| &tokens[index]), tokens.get(index + 1))
    else {
        return false;
    };
    match previous.text {
        // `I!+` as an argument.
        "!" => {
            operators::find(token.text).is_some()
                && next.is_some_and(|next| next.starts_line || matches!(next.text, "," | ")"))
        }
        // A record field may be spelt like a keyword.
        "[" | "," => {
            next.is_some_and(|next| matches!(next.canonical(), "|->" | ":")) && super::is_keyword(token.text)
        }
        "." => super::is_keyword(token.text) && index >= 2 && !follows_step_name(tokens, index - 1),
        _ => false,
    }
}

/// Whether the tokens before this one are `<1>` or `<1>a`, the start of a step of a proof.
fn follows_step_name(tokens: &[Token], index: usize) -> bool {
    let is_level =
        |tokens: &[Token]| matches!(tokens, [.., open, _, close] if open.text == "<" && close.text == ">");
    let before = &tokens[..index];
    is_level(before)
        || matches!(before, [.., close, name] if close.span.end == name.span.start && is_level(&before[..index - 1]))
}

pub(super) fn is_bullet(token: &Token) -> bool {
    matches!(token.text, "/\\" | "\\/" | "∧" | "∨")
}

/// Whether a token may be the first bullet of a list: it does not follow what can only end an operand.
pub(super) fn starts_list(tokens: &[Token], index: usize) -> bool {
    is_bullet(&tokens[index]) && !follows_operand(tokens, index)
}

fn follows_operand(tokens: &[Token], index: usize) -> bool {
    index
        .checked_sub(1)
        .is_some_and(|previous| ends_operand(&tokens[previous]) || is_shown_as_name(tokens, previous))
        && !follows_step_name(tokens, index)
}

pub(super) fn ends_operand(token: &Token) -> bool {
    let is_word =
        token.text.starts_with(|first: char| first.is_ascii_alphanumeric() || matches!(first, '"' | '_'));
    if is_word {
        return !super::is_keyword(token.text);
    }
    matches!(token.canonical(), ")" | "]" | "}" | ">>" | "'" | "@" | "^+" | "^*" | "^#")
}

/// A bulleted list, with its column, or a `CASE`.
#[derive(Clone, Copy)]
struct Open {
    column: Option<u32>,
    /// How many brackets were open at its start.
    brackets: usize,
}

/// An upper estimate of what the grammar has open.
#[derive(Default)]
struct Nesting {
    brackets: usize,
    open: Vec<Open>,
    proof_levels: Vec<u64>,
}

impl Nesting {
    fn list_columns(open: &[Open]) -> impl Iterator<Item = u32> {
        open.iter().filter_map(|open| open.column)
    }

    /// Whether a token goes on a new line, and in which column, given where the one before it ends.
    fn position(&mut self, tokens: &[Token], index: usize, end: u32) -> (bool, u32) {
        let token = &tokens[index];
        if let Some(column) = self.close_lists_before(tokens, index) {
            return (true, column);
        }
        if token.starts_line || starts_list(tokens, index) {
            return (token.starts_line || token.column < end, token.column);
        }
        // Only the first token of a line can end a list, so the others may move.
        let previous = &tokens[index - 1];
        let spaced = previous.span.end != token.span.start;
        if end > FOLD_WIDTH && (spaced || previous.text == ",") {
            let margin = Nesting::list_columns(&self.open).max().map_or(0, |column| column + 1);
            if end > margin + FOLD_WIDTH {
                return (true, margin);
            }
        }
        (false, end + u32::from(spaced))
    }

    /// `EXCEPT` and the `[]` of a `CASE` end the lists before them, but the grammar sees that only if they
    /// stand in the outermost one's column.
    fn close_lists_before(&mut self, tokens: &[Token], index: usize) -> Option<u32> {
        let outside = match tokens[index].text {
            "EXCEPT" => {
                self.open.iter().rposition(|open| open.brackets < self.brackets).map_or(0, |at| at + 1)
            }
            "[]" | "□" if follows_operand(tokens, index) => {
                self.open.iter().rposition(|open| open.column.is_none())? + 1
            }
            _ => return None,
        };
        Nesting::list_columns(&self.open.split_off(outside)).min()
    }

    /// Refuses early what the grammar cannot hold.
    fn enter(&mut self, tokens: &[Token], index: usize) -> Result<(), Diagnostic> {
        let token = &tokens[index];
        if token.starts_line {
            let ends = |column: u32| column > token.column || (column == token.column && !is_bullet(token));
            let kept = self.open.iter().position(|open| open.column.is_some_and(ends));
            self.open.truncate(kept.unwrap_or(self.open.len()));
            if is_bullet(token)
                && let Some(list) = self.open.iter().rposition(|open| open.column == Some(token.column))
            {
                self.open.truncate(list + 1);
            }
        }
        match token.canonical() {
            "(" | "[" | "{" | "<<" => self.brackets += 1,
            ")" | "]" | "]_" | "}" | ">>" | ">>_" => {
                self.brackets = self.brackets.saturating_sub(1);
                self.open.truncate(self.open.partition_point(|open| open.brackets <= self.brackets));
            }
            "<" => self.enter_proof_step(&tokens[index..]),
            "QED" => drop(self.proof_levels.pop()),
            "CASE" => {
                // A `CASE` has no end of its own, so the latest takes the place of the one before it.
                self.open.pop_if(|open| open.column.is_none() && open.brackets == self.brackets);
                self.open.push(Open { column: None, brackets: self.brackets });
            }
            _ if starts_list(tokens, index) => self.enter_list(token)?,
            _ => {}
        }
        if self.brackets > MAX_NESTING {
            return Err(super::too_deep("brackets", MAX_NESTING, token.span));
        }
        if self.proof_levels.len() > MAX_PROOF_NESTING {
            return Err(super::too_deep("proofs", MAX_PROOF_NESTING, token.span));
        }
        Ok(())
    }

    fn enter_list(&mut self, bullet: &Token) -> Result<(), Diagnostic> {
        if bullet.column > MAX_LIST_COLUMN {
            let message = format!("this list starts beyond the limit of column {MAX_LIST_COLUMN}");
            return Err(Diagnostic::unsupported(message, bullet.span));
        }
        if Nesting::list_columns(&self.open).count() >= MAX_LIST_NESTING {
            return Err(super::too_deep("bulleted lists", MAX_LIST_NESTING, bullet.span));
        }
        self.open.push(Open { column: Some(bullet.column), brackets: self.brackets });
        Ok(())
    }

    fn enter_proof_step(&mut self, tokens: &[Token]) {
        let [_, level, close, ..] = tokens else { return };
        if !close.text.starts_with('>') {
            return;
        }
        let current = self.proof_levels.last().copied();
        let level = match level.text {
            "+" => current.unwrap_or(0).saturating_add(1),
            "*" => current.unwrap_or(0),
            digits => digits.parse().unwrap_or(0),
        };
        if current.is_none_or(|current| level > current) {
            self.proof_levels.push(level);
        }
    }
}
