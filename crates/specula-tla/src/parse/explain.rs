//! Says why the grammar stopped at a token, from the tokens around it.

use super::is_keyword;
use super::layout::{ends_operand, is_bullet, starts_list};
use super::tokens::Token;
use crate::{Diagnostic, Span, operators};

/// The error for `tokens[index]`, or for the end of the text if there is no such token.
pub(super) fn unexpected(tokens: &[Token], index: usize) -> Diagnostic {
    let index = misread_symbol(tokens, index).unwrap_or(index);
    let index = start_of_definition(tokens, index).unwrap_or(index);
    let index = single_equals_sign(tokens, index).unwrap_or(index);
    let place = Place { tokens, index };
    let explanations = [
        Place::foreign_syntax,
        Place::misplaced_keyword,
        Place::outside_list,
        Place::missing_operand,
        Place::unclosed,
    ];
    explanations.iter().find_map(|explain| explain(&place)).unwrap_or_else(|| place.plain())
}

pub(super) fn outside_item(token: &Token, bullet: &Token) -> Diagnostic {
    Diagnostic::error(format!("`{}` is outside a list item that is not finished", token.text), token.span)
        .with_label(bullet.span, "the item starts here")
        .with_help("every line of an item must start to the right of its bullet")
}

pub(super) fn first_unmatched_bracket(tokens: &[Token]) -> Option<usize> {
    let mut depth = 0;
    tokens
        .iter()
        .position(|token| {
            depth += i64::from(token.text == "(") - i64::from(token.text == ")");
            depth < 0
        })
        .or((depth > 0).then_some(tokens.len()))
}

/// The grammar takes any infix symbol for the start of a call such as `+(a, b)`, `==` for two of them, and
/// a misplaced keyword for a name, so it stops one token late.
fn misread_symbol(tokens: &[Token], index: usize) -> Option<usize> {
    let [.., before, symbol] = &tokens[..index] else { return None };
    let misread = match operators::find(symbol.text) {
        Some(operator) => {
            operator.arity() == 2
                && symbol.text != "-"
                && !is_bullet(symbol)
                && (expects_operand(before) || before.text == "!")
        }
        None if matches!(symbol.text, "IF" | "LET" | "CASE" | "CHOOSE") => ends_operand(before),
        None => {
            symbol.text == "=="
                && (head_before(tokens, index - 1).is_none()
                    || start_of_definition(tokens, index - 1).is_some())
        }
    };
    misread.then_some(index - 1)
}

/// `A = b` could begin the definition of an infix operator, so the grammar stops only after it.
fn single_equals_sign(tokens: &[Token], index: usize) -> Option<usize> {
    (index.saturating_sub(2)..index).find(|&at| {
        tokens[at].text == "="
            && head_before(tokens, at).is_some_and(|name| name > 0 && !expects_operand(&tokens[name - 1]))
    })
}

/// Where `Name`, `Name(…)` or `Name[…]` starts, if that ends before `index` and could begin a definition.
fn head_before(tokens: &[Token], index: usize) -> Option<usize> {
    let mut depth = 0;
    let name = (0..index).rev().find(|&at| {
        let outside = depth == 0;
        depth +=
            i64::from(matches!(tokens[at].text, ")" | "]")) - i64::from(matches!(tokens[at].text, "(" | "["));
        outside && depth == 0
    })?;
    let introduced =
        name > 0 && matches!(tokens[name - 1].text, "LET" | "LOCAL" | "ASSUME" | "THEOREM" | "LEMMA");
    (is_name(&tokens[name]) && (tokens[name].starts_line || introduced)).then_some(name)
}

/// After an unfinished expression, the name of the next definition passes for an operand.
fn start_of_definition(tokens: &[Token], index: usize) -> Option<usize> {
    let start = head_before(tokens, index)
        .filter(|start| *start > 0 && tokens.get(index).is_some_and(|token| token.canonical() == "=="))?;
    expects_operand(&tokens[start - 1]).then_some(start)
}

fn is_name(token: &Token) -> bool {
    token.text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && !is_keyword(token.text)
}

fn expects_operand(token: &Token) -> bool {
    match operators::find(token.text) {
        Some(operator) => operator.fixity != operators::Fixity::Postfix,
        None => matches!(
            token.canonical(),
            "==" | "|->" | "->" | "<-" | ":" | "IF" | "THEN" | "ELSE" | "IN" | "CASE" | "(" | "[" | ","
        ),
    }
}

/// What must come to finish the construct that a token opens.
fn closer(token: &Token) -> Option<&'static str> {
    Some(match token.canonical() {
        "(" => ")",
        "[" => "]",
        "{" => "}",
        "<<" => ">>",
        "IF" => "THEN",
        "THEN" => "ELSE",
        "LET" => "IN",
        "\\A" | "\\E" | "\\AA" | "\\EE" | "CHOOSE" | "LAMBDA" => ":",
        _ => return None,
    })
}

fn innermost_open<'a>(tokens: &'a [Token<'a>]) -> Option<&'a Token<'a>> {
    let mut open: Vec<&Token> = Vec::new();
    for token in tokens {
        if open.last().and_then(|last| closer(last)) == Some(token.canonical().trim_end_matches('_')) {
            open.pop();
        }
        if closer(token).is_some() {
            open.push(token);
        }
    }
    open.pop()
}

struct Place<'a> {
    tokens: &'a [Token<'a>],
    index: usize,
}

impl Place<'_> {
    fn token(&self) -> Option<&Token<'_>> {
        self.tokens.get(self.index)
    }

    fn previous(&self) -> Option<&Token<'_>> {
        self.tokens.get(self.index.checked_sub(1)?)
    }

    fn span(&self) -> Span {
        let last = self.tokens[self.tokens.len() - 1].span;
        self.token().map_or(Span { start: last.end, ..last }, |token| token.span)
    }

    fn found(&self) -> String {
        match self.token() {
            None => "the end of the expression".to_owned(),
            Some(token) if token.canonical() == "====" => "the end of the module".to_owned(),
            Some(token) => format!("`{}`", token.text),
        }
    }

    fn plain(&self) -> Diagnostic {
        let message = match self.token() {
            Some(token) if token.canonical() != "====" => format!("unexpected {}", self.found()),
            _ => format!("something is missing before {}", self.found()),
        };
        let error = Diagnostic::error(message, self.span());
        match self.previous() {
            Some(previous)
                if self.token().is_some_and(|token| token.starts_line) && !ends_operand(previous) =>
            {
                error.with_label(previous.span, "after this")
            }
            _ => error,
        }
    }

    /// Habits from other languages.
    fn foreign_syntax(&self) -> Option<Diagnostic> {
        let (token, previous) = (self.token()?, self.previous()?);

        let next = self.tokens.get(self.index + 1).filter(|next| next.span.start == token.span.end);
        let open = innermost_open(&self.tokens[..self.index]).map(Token::canonical);
        let heads_line = head_before(self.tokens, self.index).is_some();
        let fix = |title: &str, span, text: &str| Some(self.plain().with_fix(title, span, text));
        match token.canonical() {
            "=" if previous.text == "!" => {
                fix("inequality is `#` or `/=`", previous.span.to(token.span), "#")
            }
            "!" if next.is_some_and(|next| next.text == "=") => {
                fix("inequality is `#` or `/=`", token.span.to(next?.span), "#")
            }
            "!" if expects_operand(previous) => fix("negation is `~`", token.span, "~"),
            "=" if heads_line && matches!(open, None | Some("LET")) => {
                fix("a definition uses `==`", token.span, "==")
            }
            "==" if !heads_line && ends_operand(previous) => fix("a comparison uses `=`", token.span, "="),
            ")" | "]" | "}" | ">>" if previous.text == "," => fix("remove the last comma", previous.span, ""),
            ")" if previous.text == "(" && self.index >= 2 && is_name(&self.tokens[self.index - 2]) => {
                fix("an operator without parameters takes no parentheses", previous.span.to(token.span), "")
            }
            "//" => fix("a comment starts with `\\*`", token.span, "\\*"),
            _ => None,
        }
    }

    fn misplaced_keyword(&self) -> Option<Diagnostic> {
        let token = self.token()?;
        if token.text == "EXTENDS" {
            return Some(self.plain().with_help("a module has one `EXTENDS`, right after its first line"));
        }
        let capitals = token.text.to_ascii_uppercase();
        let awaited = innermost_open(&self.tokens[..self.index]).and_then(closer);
        if capitals != token.text && awaited == Some(&capitals) {
            return Some(self.plain().with_fix("keywords are in capitals", token.span, capitals));
        }
        let previous = self.previous()?;
        let capitals = previous.text.to_ascii_uppercase();
        (capitals != previous.text && is_keyword(&capitals) && !token.starts_line && is_name(token))
            .then(|| self.plain().with_fix("keywords are in capitals", previous.span, capitals))
    }

    /// A line that goes on with an unfinished item, but is not indented enough to belong to it.
    fn outside_list(&self) -> Option<Diagnostic> {
        let token = self.token().filter(|token| token.starts_line && token.canonical() != "====")?;
        let mut margin = u32::MAX;
        let bullet = (0..self.index).rev().find(|&index| {
            let earlier = &self.tokens[index];
            let item = starts_list(self.tokens, index) || (is_bullet(earlier) && earlier.starts_line);
            let is_open = item && earlier.column < margin;
            if earlier.starts_line {
                margin = margin.min(earlier.column);
            }
            is_open
        })?;
        let item = &self.tokens[bullet..self.index];
        let unfinished = innermost_open(item).is_some() || expects_operand(self.previous()?);
        let continues = !is_bullet(token) && !self.starts_definition();
        (unfinished && continues && token.column <= item[0].column).then(|| outside_item(token, &item[0]))
    }

    fn starts_definition(&self) -> bool {
        let mut line = self.tokens.iter().skip(self.index + 1).take_while(|token| !token.starts_line);
        self.token().is_some_and(is_name) && line.any(|token| token.canonical() == "==")
    }

    fn missing_operand(&self) -> Option<Diagnostic> {
        let previous =
            self.previous().filter(|previous| expects_operand(previous) && previous.text != ",")?;
        let message = format!("expected an expression after `{}`, found {}", previous.text, self.found());
        Some(
            Diagnostic::error(message, self.span())
                .with_label(previous.span, "an expression must follow this"),
        )
    }

    fn unclosed(&self) -> Option<Diagnostic> {
        let open = innermost_open(&self.tokens[..self.index])?;
        let awaited = closer(open)?;
        let token = self.token();
        let premature = token.is_some_and(|token| token.canonical().trim_end_matches('_') == awaited);
        if premature || !ends_operand(self.previous()?) {
            return None;
        }
        let in_list = matches!(awaited, ")" | "]" | "}" | ">>");
        let adjacent_operand = token.is_some_and(|token| {
            !token.starts_line
                && ends_operand(token)
                && token.text.starts_with(|first: char| first.is_alphanumeric() || first == '"')
        });
        let expected = match in_list && adjacent_operand {
            true => format!("an operator, `,` or `{awaited}`"),
            false => format!("`{awaited}`"),
        };
        let error = Diagnostic::error(format!("expected {expected}, found {}", self.found()), self.span())
            .with_label(open.span, format!("this `{}` needs it", open.text));
        Some(match awaited {
            "ELSE" => error.with_help("every `IF` has an `ELSE`"),
            _ => error,
        })
    }
}
