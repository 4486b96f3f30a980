//! Parses a cfg file.

use super::tokens::{gap_length, string_length, unclosed_comment, unescape, word_length};
use crate::config::{Assignment, Config, Replacement, Value, ValueKind};
use crate::syntax::Word;
use crate::{Diagnostic, FileId, MAX_NESTING, SourceMap, Span, operators};

pub(crate) const KEYWORDS: &[&str] = &[
    "CONSTANT",
    "CONSTANTS",
    "SPECIFICATION",
    "INIT",
    "NEXT",
    "INVARIANT",
    "INVARIANTS",
    "PROPERTY",
    "PROPERTIES",
    "CONSTRAINT",
    "CONSTRAINTS",
    "ACTION_CONSTRAINT",
    "ACTION_CONSTRAINTS",
    "SYMMETRY",
    "VIEW",
    "ALIAS",
    "POSTCONDITION",
    "POSTCONDITIONS",
    "CHECK_DEADLOCK",
    "_PERIODIC",
    "_RL_REWARD",
    "_POSSIBLE",
];

type Parsed<T> = Result<T, Diagnostic>;

pub fn parse_config(sources: &SourceMap, file: FileId) -> Parsed<Config> {
    let text = sources.file(file).text();
    let end = text.trim_end().len();
    let mut parser = Parser { tokens: tokenize(file, text)?, next: 0, end: Span::new(file, end..end) };
    let mut config = Config::default();
    while let Some(keyword) = parser.take() {
        parser.section(&keyword, &mut config)?;
    }
    Ok(config)
}

fn tokenize(file: FileId, text: &str) -> Parsed<Vec<Word>> {
    let (mut tokens, mut offset) = (Vec::new(), 0);
    loop {
        offset += gap_length(&text[offset..]).ok_or_else(|| unclosed_comment(file, text, offset))?;
        let rest = &text[offset..];
        let Some(first) = rest.chars().next() else { return Ok(tokens) };
        let unclosed =
            || Diagnostic::error("this string is never closed", Span::new(file, offset..offset + 1));
        let length = match first {
            '"' => string_length(rest).ok_or_else(unclosed)?,
            // In `N=-1` and `N<-1`, the sign belongs to what follows.
            _ if rest.starts_with("<-") => 2,
            _ => super::tokens::token_length(rest).unwrap_or(first.len_utf8()).max(word_length(rest)),
        };
        tokens.push(Word { name: rest[..length].into(), span: Span::new(file, offset..offset + length) });
        offset += length;
    }
}

fn is_identifier(text: &str) -> bool {
    word_length(text) == text.len() && text.contains(|character: char| character.is_ascii_alphabetic())
}

struct Parser {
    tokens: Vec<Word>,
    next: usize,
    end: Span,
}

impl Parser {
    fn peek(&self) -> Option<&str> {
        self.tokens.get(self.next).map(|token| &*token.name)
    }

    fn take(&mut self) -> Option<Word> {
        let token = self.tokens.get(self.next).cloned()?;
        self.next += 1;
        Some(token)
    }

    fn accept(&mut self, text: &str) -> bool {
        let found = self.peek() == Some(text);
        self.next += usize::from(found);
        found
    }

    fn expected(&self, what: &str) -> Diagnostic {
        match self.tokens.get(self.next) {
            Some(token) => Diagnostic::error(format!("expected {what}, found `{}`", token.name), token.span),
            None => Diagnostic::error(format!("expected {what}, found the end of the file"), self.end),
        }
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.accept(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn in_section(&self) -> bool {
        self.peek().is_some_and(|text| !KEYWORDS.contains(&text))
    }

    fn section(&mut self, keyword: &Word, config: &mut Config) -> Parsed<()> {
        match &*keyword.name {
            "CONSTANT" | "CONSTANTS" => {
                while self.in_section() {
                    config.constants.push(self.assignment()?);
                    self.accept(",");
                }
                Ok(())
            }
            "SPECIFICATION" => self.single(keyword, &mut config.specification),
            "INIT" => self.single(keyword, &mut config.init),
            "NEXT" => self.single(keyword, &mut config.next),
            "SYMMETRY" => self.single(keyword, &mut config.symmetry),
            "VIEW" => self.single(keyword, &mut config.view),
            "ALIAS" => self.single(keyword, &mut config.alias),
            "_PERIODIC" => self.single(keyword, &mut config.periodic),
            "_RL_REWARD" => self.single(keyword, &mut config.reward),
            "_POSSIBLE" => self.list(&mut config.possible),
            "INVARIANT" | "INVARIANTS" => self.list(&mut config.invariants),
            "PROPERTY" | "PROPERTIES" => self.list(&mut config.properties),
            "CONSTRAINT" | "CONSTRAINTS" => self.list(&mut config.constraints),
            "ACTION_CONSTRAINT" | "ACTION_CONSTRAINTS" => self.list(&mut config.action_constraints),
            "POSTCONDITION" | "POSTCONDITIONS" => self.list(&mut config.postconditions),
            "CHECK_DEADLOCK" => {
                let value = self.peek() == Some("TRUE");
                if !self.accept("TRUE") && !self.accept("FALSE") {
                    return Err(self.expected("`TRUE` or `FALSE`"));
                }
                let span = keyword.span.to(self.tokens[self.next - 1].span);
                match config.check_deadlock.replace((value, span)) {
                    Some((_, earlier)) => Err(given_twice(keyword, earlier)),
                    None => Ok(()),
                }
            }
            "#" | "//" => Err(Diagnostic::error(format!("unexpected `{}`", keyword.name), keyword.span)
                .with_fix("a comment starts with `\\*`", keyword.span, "\\*")),
            other => {
                let message = format!(
                    "expected a keyword such as `CONSTANT`, `SPECIFICATION` or `INVARIANT`, found `{other}`"
                );
                Err(Diagnostic::error(message, keyword.span).with_similar(keyword, KEYWORDS.iter().copied()))
            }
        }
    }

    fn single(&mut self, keyword: &Word, slot: &mut Option<Word>) -> Parsed<()> {
        match slot.replace(self.name()?) {
            Some(earlier) => Err(given_twice(keyword, earlier.span)),
            None => Ok(()),
        }
    }

    fn list(&mut self, names: &mut Vec<Word>) -> Parsed<()> {
        while self.in_section() {
            names.push(self.name()?);
            self.accept(",");
        }
        Ok(())
    }

    /// `Name`, `Instance!Name` or an operator's symbol.
    fn name(&mut self) -> Parsed<Word> {
        let is_name = self.in_section()
            && self.peek().is_some_and(|text| is_identifier(text) || operators::find(text).is_some());
        let Some(mut word) = is_name.then(|| self.take()).flatten() else {
            return Err(self.expected("a name"));
        };
        if let Some(operator) = operators::find(&word.name) {
            word.name = operator.name().into();
        }
        while self.accept("!") {
            let Some(part) = self.take() else { return Err(self.expected("a name")) };
            word =
                Word { name: format!("{}!{}", word.name, part.name).into(), span: word.span.to(part.span) };
        }
        Ok(word)
    }

    fn assignment(&mut self) -> Parsed<Assignment> {
        let target = self.name()?;
        let arguments = if self.accept("(") { self.values(")", 0)? } else { Vec::new() };
        let by_name = arguments.is_empty() && (self.accept("<-") || self.accept("←"));
        if !by_name && !self.accept("=") {
            let error = self.expected(&format!("`=` or `<-` after `{}`", target.name));
            return Err(error.with_similar(&target, KEYWORDS.iter().copied()));
        }
        let mut module = None;
        if self.accept("[") {
            module = Some(self.name().map_err(with_value_help)?);
            self.expect("]").map_err(with_value_help)?;
        }
        let replacement = match by_name {
            true => Replacement::Definition(self.name().map_err(|error| {
                error.with_help("`<-` takes the name of a definition; `=` takes a value")
            })?),
            false => Replacement::Value(self.value(0)?),
        };
        if !by_name && self.peek().is_some_and(|text| text == "..") {
            return Err(with_value_help(self.expected("the next entry")));
        }
        Ok(Assignment { target, arguments, module, replacement })
    }

    fn values(&mut self, closer: &str, depth: usize) -> Parsed<Vec<Value>> {
        let mut values = Vec::new();
        while !self.accept(closer) {
            if !values.is_empty() && !self.accept(",") {
                return Err(self.expected(&format!("`,` or `{closer}`")));
            }
            values.push(crate::with_stack(|| self.value(depth + 1))?);
        }
        Ok(values)
    }

    fn value(&mut self, depth: usize) -> Parsed<Value> {
        let not_a_value = with_value_help(self.expected("a value"));
        let Some(first) = self.in_section().then(|| self.take()).flatten() else { return Err(not_a_value) };
        if depth >= MAX_NESTING {
            return Err(super::too_deep("sets", MAX_NESTING, first.span));
        }
        let kind = match &*first.name {
            "TRUE" => ValueKind::Bool(true),
            "FALSE" => ValueKind::Bool(false),
            "{" => ValueKind::Set(self.values("}", depth)?),
            "-" => match self.take().filter(|digits| is_number(&digits.name)) {
                Some(digits) => integer(&format!("-{}", digits.name), first.span.to(digits.span))?,
                None => return Err(not_a_value),
            },
            text if is_number(text) => integer(text, first.span)?,
            text if text.starts_with('"') => ValueKind::String(unescape(text, first.span)?.into()),
            text if is_identifier(text) => ValueKind::ModelValue(first.name.clone()),
            _ => return Err(not_a_value),
        };
        Ok(Value { kind, span: first.span.to(self.tokens[self.next - 1].span) })
    }
}

fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn integer(text: &str, span: Span) -> Parsed<ValueKind> {
    let range = i128::from(i64::MIN)..=i128::from(u64::MAX);
    text.parse().ok().filter(|value| range.contains(value)).map(ValueKind::Int).ok_or_else(|| {
        Diagnostic::unsupported(
            format!("this number is outside the limits of {} to {}", i64::MIN, u64::MAX),
            span,
        )
    })
}

fn with_value_help(error: Diagnostic) -> Diagnostic {
    error.with_help(
        "a cfg value is a number, string, Boolean, model value or set of these; \
         for any other, define it in the module and write `Name <- Definition`",
    )
}

fn given_twice(keyword: &Word, earlier: Span) -> Diagnostic {
    Diagnostic::error(format!("`{}` is given twice", keyword.name), keyword.span)
        .with_label(earlier, "first given here")
}
