//! Splits a module into tokens, leaving out comments and the text around it.

use crate::{Diagnostic, FileId, Span, operators};

const TAB_WIDTH: u32 = 8;

/// Symbols that are not operators.
const PUNCTUATION: &[&str] = &[
    "==", "<-", "|->", "->", "<<", ">>", ">>_", "]_", "::", "(", ")", "[", "]", "{", "}", ",", ":", ".", "!",
    "@", "≜", "←", "⟵", "↦", "⟼", "→", "⟶", "⟨", "⟩", "⟩_", "〈", "〉", "〉_", "∷", "∀", "∃", "ℕ", "ℤ", "ℝ",
];
const LONGEST_SYMBOL: usize = 4;

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    pub span: Span,
    /// From 0, in characters, with tabs expanded. Junction lists depend on it.
    pub column: u32,
    pub starts_line: bool,
}

impl Token<'_> {
    /// The text in its usual ASCII spelling.
    pub(super) fn canonical(&self) -> &str {
        match self.text {
            "≜" => "==",
            "⟨" | "〈" => "<<",
            "⟩" | "〉" => ">>",
            "⟩_" | "〉_" => ">>_",
            "↦" | "⟼" => "|->",
            "→" | "⟶" => "->",
            "∀" | "\\forall" => "\\A",
            "∃" | "\\exists" => "\\E",
            text if text.starts_with("====") => "====",
            text if text.starts_with("----") => "----",
            text if text.starts_with(|first: char| first.is_ascii_alphanumeric()) => text,
            text => operators::find(text).map_or(text, |operator| operator.name()),
        }
    }
}

/// The tokens from the first module header at or after `from` to the line that ends that module.
pub(super) fn of_module(file: FileId, text: &str, from: usize) -> Result<Vec<Token<'_>>, Diagnostic> {
    let Some((start, _)) = headers(text).find(|(start, _)| *start >= from) else {
        return Err(Diagnostic::error("no module begins in this file", Span::new(file, 0..0))
            .with_help("a module starts with a line such as `---- MODULE Name ----` and ends with `====`"));
    };
    let mut lexer = Lexer::new(file, text);
    lexer.skip(start);
    let (mut tokens, mut open_modules) = (Vec::<Token>::new(), 0);
    while let Some(token) = lexer.next()? {
        if token.text == "MODULE" && tokens.last().is_some_and(|last| last.text.starts_with("----")) {
            open_modules += 1;
        }
        tokens.push(token);
        if token.text.starts_with("====") {
            open_modules -= 1;
            if open_modules <= 0 {
                return Ok(tokens);
            }
        }
    }
    let end = text.trim_end().len();
    let end = Span::new(file, end..end);
    Err(Diagnostic::error("the module does not end", end).with_fix("add the closing line", end, "\n===="))
}

pub(super) fn of_expression(file: FileId, text: &str) -> Result<Vec<Token<'_>>, Diagnostic> {
    let mut lexer = Lexer::new(file, text);
    std::iter::from_fn(|| lexer.next().transpose()).collect()
}

/// Where each module header starts, and the name in it.
pub(super) fn headers(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.match_indices("MODULE").filter_map(|(at, keyword)| {
        let before = text[..at].trim_end_matches([' ', '\t']);
        let after = text[at + keyword.len()..].trim_start();
        before.ends_with("----").then(|| (before.trim_end_matches('-').len(), &after[..word_length(after)]))
    })
}

/// The length of the white space or comment that starts `text`, or `None` for a comment that never ends.
pub(super) fn gap_length(text: &str) -> Option<usize> {
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\n', '\r', '\u{c}']);
        if rest.starts_with("\\*") {
            rest = &rest[rest.find(['\n', '\r']).unwrap_or(rest.len())..];
        } else if rest.starts_with("(*") {
            rest = &rest[block_comment_length(rest)?..];
        } else {
            return Some(text.len() - rest.len());
        }
    }
}

fn block_comment_length(text: &str) -> Option<usize> {
    let (bytes, mut at, mut depth) = (text.as_bytes(), 2, 1);
    while depth > 0 {
        match bytes.get(at..at + 2)? {
            b"(*" => (at, depth) = (at + 2, depth + 1),
            b"*)" => (at, depth) = (at + 2, depth - 1),
            _ => at += 1,
        }
    }
    Some(at)
}

/// The error for a gap, starting at `offset`, for which [`gap_length`] gave `None`.
pub(super) fn unclosed_comment(file: FileId, text: &str, mut offset: usize) -> Diagnostic {
    loop {
        let rest = text[offset..].trim_start();
        offset = text.len() - rest.len();
        let length =
            if rest.starts_with("\\*") { rest.find(['\n', '\r']) } else { block_comment_length(rest) };
        match length {
            Some(length) => offset += length,
            None => break,
        }
    }
    Diagnostic::error("this comment is never closed", Span::new(file, offset..offset + 2))
        .with_help("comments nest, so each `(*` needs its own `*)`")
}

/// The length of the string literal that starts `text`, if it ends on its line.
pub(super) fn string_length(text: &str) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), 1);
    loop {
        match bytes.get(at)? {
            b'"' => return Some(at + 1),
            b'\n' | b'\r' => return None,
            b'\\' if !matches!(bytes.get(at + 1), Some(b'\n' | b'\r')) => at += 2,
            _ => at += 1,
        }
    }
}

/// The value of a string literal, given with its quotes.
pub(super) fn unescape(literal: &str, span: Span) -> Result<String, Diagnostic> {
    let mut value = String::new();
    let mut characters = literal[1..literal.len() - 1].chars();
    while let Some(character) = characters.next() {
        value.push(match character {
            '\\' => match characters.next().unwrap_or('\\') {
                'n' => '\n',
                't' => '\t',
                'r' => '\r',
                'f' => '\u{c}',
                same @ ('"' | '\\') => same,
                other => {
                    return Err(Diagnostic::error(format!("unknown escape `\\{other}` in a string"), span)
                        .with_help(r#"the escapes are \\, \", \n, \t, \r and \f"#));
                }
            },
            plain => plain,
        });
    }
    Ok(value)
}

pub(super) fn word_length(text: &str) -> usize {
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
}

struct Lexer<'a> {
    file: FileId,
    text: &'a str,
    offset: usize,
    column: u32,
    starts_line: bool,
}

impl<'a> Lexer<'a> {
    fn new(file: FileId, text: &'a str) -> Self {
        Lexer { file, text, offset: 0, column: 0, starts_line: true }
    }

    fn skip(&mut self, length: usize) {
        let mut skipped = &self.text[self.offset..self.offset + length];
        if let Some(at) = skipped.rfind(['\n', '\r']) {
            (skipped, self.column, self.starts_line) = (&skipped[at + 1..], 0, true);
        }
        for character in skipped.chars() {
            self.column += if character == '\t' { TAB_WIDTH - self.column % TAB_WIDTH } else { 1 };
        }
        self.offset += length;
    }

    fn next(&mut self) -> Result<Option<Token<'a>>, Diagnostic> {
        let gap = gap_length(&self.text[self.offset..]);
        self.skip(gap.ok_or_else(|| unclosed_comment(self.file, self.text, self.offset))?);
        let rest = &self.text[self.offset..];
        let Some(first) = rest.chars().next() else { return Ok(None) };
        let here = |length: usize| Span::new(self.file, self.offset..self.offset + length);
        let length = match first {
            '"' => string_length(rest)
                .ok_or_else(|| Diagnostic::error("this string is never closed", here(1)))?,
            _ => token_length(rest).ok_or_else(|| stray_character(first, here(first.len_utf8())))?,
        };
        let token = Token {
            text: &rest[..length],
            span: here(length),
            column: self.column,
            starts_line: self.starts_line,
        };
        self.skip(length);
        self.starts_line = false;
        Ok(Some(token))
    }
}

pub(super) fn token_length(text: &str) -> Option<usize> {
    let word = word_length(text);
    if word > 0 {
        return Some(word);
    }
    for (rule, character) in [("----", '-'), ("====", '=')] {
        if text.starts_with(rule) {
            return Some(text.len() - text.trim_start_matches(character).len());
        }
    }
    if let Some(letters) = text.strip_prefix('\\').map(word_length).filter(|letters| *letters > 0) {
        return Some(1 + letters);
    }
    let symbolic = text.bytes().take(LONGEST_SYMBOL).take_while(|byte| *byte != b' ').count();
    (1..=symbolic).rev().find(|&length| {
        text.get(..length)
            .is_some_and(|symbol| operators::find(symbol).is_some() || PUNCTUATION.contains(&symbol))
    })
}

fn stray_character(character: char, span: Span) -> Diagnostic {
    let shown = match character.is_control() || character.is_whitespace() || character == '\u{feff}' {
        true => format!("U+{:04X}", character as u32),
        false => format!("`{character}`"),
    };
    let error = Diagnostic::error(format!("unexpected character {shown}"), span);
    match character {
        ';' => error.with_fix("definitions need no terminator", span, ""),
        '“' | '”' => error.with_fix("use a straight quote", span, "\""),
        '’' | '′' => error.with_fix("use an apostrophe", span, "'"),
        _ if character.is_whitespace() => error.with_fix("use a plain space", span, " "),
        _ => error,
    }
}
