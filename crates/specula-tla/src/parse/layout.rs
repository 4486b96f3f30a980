//! The text that the grammar reads: each token in its own column, and nothing else.
//!
//! The grammar would otherwise parse PlusCal inside comments, count a tab as one column, and spend most of
//! its time on prose.

use super::tokens::Token;
use crate::{Diagnostic, MAX_NESTING, Span};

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
            let previous = index.checked_sub(1).map(|previous| &tokens[previous]);
            let mut target = token.column;
            if !token.starts_line && !starts_list(tokens, index) {
                // Only the first token of a line can end a list, so the others may move.
                target = column + u32::from(previous.is_some_and(|last| last.span.end != token.span.start));
                let margin = nesting.margin();
                if target > margin + FOLD_WIDTH
                    && (target > column || previous.is_some_and(|last| last.text == ","))
                {
                    target = margin;
                }
            }
            if token.starts_line || target < column {
                layout.text.push('\n');
                column = 0;
            }
            layout.text.extend(std::iter::repeat_n(' ', (target - column) as usize));
            layout.starts.push(layout.text.len() as u32);
            layout.text.push_str(token.text);
            column = target + token.text.chars().count() as u32;
        }
        layout.text.push_str(after);
        Ok(layout)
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

pub(super) fn is_bullet(token: &Token) -> bool {
    matches!(token.text, "/\\" | "\\/" | "∧" | "∨")
}

/// Whether a token may be the first bullet of a list: it does not follow what can only end an operand.
pub(super) fn starts_list(tokens: &[Token], index: usize) -> bool {
    is_bullet(&tokens[index]) && !index.checked_sub(1).is_some_and(|previous| ends_operand(&tokens[previous]))
}

pub(super) fn ends_operand(token: &Token) -> bool {
    let is_word =
        token.text.starts_with(|first: char| first.is_ascii_alphanumeric() || matches!(first, '"' | '_'));
    if is_word {
        // A word before a bullet is mostly a name, but `<1>a` is a step of a proof.
        return !super::is_keyword(token.text);
    }
    matches!(token.canonical(), ")" | "]" | "}" | ">>" | "'" | "@" | "^+" | "^*" | "^#")
}

/// An upper estimate of what the grammar has open, to refuse early what it cannot hold.
#[derive(Default)]
struct Nesting {
    brackets: usize,
    /// The column of each open list, and how many brackets were open at its start.
    lists: Vec<(u32, usize)>,
    proof_levels: Vec<u64>,
}

impl Nesting {
    /// A column that is to the right of every open list.
    fn margin(&self) -> u32 {
        self.lists.iter().map(|(column, _)| column + 1).max().unwrap_or(0)
    }

    fn enter(&mut self, tokens: &[Token], index: usize) -> Result<(), Diagnostic> {
        let token = &tokens[index];
        if token.starts_line {
            let stays_open =
                |column: u32| column < token.column || (column == token.column && is_bullet(token));
            self.lists.retain(|(column, _)| stays_open(*column));
        }
        match token.canonical() {
            "(" | "[" | "{" | "<<" => self.brackets += 1,
            ")" | "]" | "]_" | "}" | ">>" | ">>_" => {
                self.brackets = self.brackets.saturating_sub(1);
                self.lists.retain(|(_, brackets)| *brackets <= self.brackets);
            }
            "<" => self.enter_proof_step(&tokens[index..]),
            "QED" => drop(self.proof_levels.pop()),
            _ if is_bullet(token) => self.enter_bullet(tokens, index)?,
            _ => {}
        }
        let limits = [
            ("brackets", self.brackets, MAX_NESTING),
            ("bulleted lists", self.lists.len(), MAX_LIST_NESTING),
            ("proofs", self.proof_levels.len(), MAX_PROOF_NESTING),
        ];
        match limits.into_iter().find(|(_, depth, limit)| depth > limit) {
            Some((what, _, limit)) => Err(super::too_deep(what, limit, token.span)),
            None => Ok(()),
        }
    }

    fn enter_bullet(&mut self, tokens: &[Token], index: usize) -> Result<(), Diagnostic> {
        let token = &tokens[index];
        let after_step_name = index >= 2
            && tokens[index - 2].text == ">"
            && tokens[index - 2].span.end == tokens[index - 1].span.start;
        if !starts_list(tokens, index) && !after_step_name {
            return Ok(());
        }
        if token.column > MAX_LIST_COLUMN {
            let message = format!("this list starts beyond the limit of column {MAX_LIST_COLUMN}");
            return Err(Diagnostic::unsupported(message, token.span));
        }
        self.lists.push((token.column, self.brackets));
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
