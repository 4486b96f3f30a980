//! Rust with its annotations taken out, token by token, so that it works on every edition and inside macros.

use proc_macro2::{Delimiter, Punct, Spacing, TokenStream, TokenTree};
use quote::ToTokens;
use syn::Expr;

#[derive(Clone, Debug)]
pub(super) struct Token {
    pub(super) text: String,
    pub(super) line: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// The arguments of an attribute.
    Options,
    Invariant,
    /// A driver, or a test module that holds some.
    Harness,
    /// The expression that a `choose!` leaves to the driver.
    Choice,
}

/// Code that is there for the check alone.
pub(super) struct Addition {
    pub(super) kind: Kind,
    pub(super) tokens: TokenStream,
}

#[derive(Default)]
pub(super) struct Stripped {
    pub(super) tokens: Vec<Token>,
    pub(super) additions: Vec<Addition>,
}

impl Stripped {
    /// A function that `original` has stays, even if it is now marked as an invariant.
    pub(super) fn of(source: TokenStream, original: &str) -> Stripped {
        let mut stripper = Stripper { stripped: Stripped::default(), original };
        stripper.stream(source);
        stripper.stripped
    }

    pub(super) fn text(&self) -> String {
        joined(&self.tokens)
    }
}

pub(super) fn joined(tokens: &[Token]) -> String {
    tokens.iter().flat_map(|token| [&token.text, " "]).collect()
}

pub(super) fn is(tree: Option<&TokenTree>, text: &str) -> bool {
    match tree {
        Some(TokenTree::Ident(word)) => word == text,
        Some(TokenTree::Punct(mark)) => text.len() == 1 && text.starts_with(mark.as_char()),
        _ => false,
    }
}

pub(super) fn starts(trees: &[TokenTree], texts: &[&str]) -> bool {
    texts.iter().enumerate().all(|(at, text)| is(trees.get(at), text))
}

pub(super) fn group(tree: Option<&TokenTree>, delimiter: Delimiter) -> Option<TokenStream> {
    match tree? {
        TokenTree::Group(group) if group.delimiter() == delimiter => Some(group.stream()),
        _ => None,
    }
}

/// What follows `specula::` or `::specula::`.
fn after_our_name(trees: &[TokenTree]) -> Option<&[TokenTree]> {
    let trees = if starts(trees, &[":", ":"]) { &trees[2..] } else { trees };
    starts(trees, &["specula", ":", ":"]).then(|| &trees[3..])
}

/// The name and the arguments of an attribute of ours. That of a field has no name.
fn our_attribute(inside: &TokenStream) -> Option<(String, Option<TokenStream>)> {
    let trees: Vec<_> = inside.clone().into_iter().collect();
    let (name, rest) = match after_our_name(&trees) {
        Some([name, rest @ ..]) => (name.to_string(), rest),
        _ if is(trees.first(), "specula") => (String::new(), &trees[1..]),
        _ => return None,
    };
    Some((name, group(rest.first(), Delimiter::Parenthesis)))
}

/// Up to and with the first block.
fn item(trees: &[TokenTree]) -> &[TokenTree] {
    let end = trees.iter().position(|tree| group(Some(tree), Delimiter::Brace).is_some());
    end.map_or(&[], |end| &trees[..=end])
}

struct Stripper<'o> {
    stripped: Stripped,
    original: &'o str,
}

impl Stripper<'_> {
    fn push(&mut self, text: impl Into<String>, span: proc_macro2::Span) {
        self.stripped.tokens.push(Token { text: text.into(), line: span.start().line });
    }

    fn add(&mut self, kind: Kind, trees: &[TokenTree]) {
        self.stripped.additions.push(Addition { kind, tokens: trees.iter().cloned().collect() });
    }

    fn stream(&mut self, stream: TokenStream) {
        let trees: Vec<_> = stream.into_iter().collect();
        let mut at = 0;
        while at < trees.len() {
            let skipped = (self.attributes(&trees[at..]))
                .or_else(|| self.region(&trees, at))
                .or_else(|| self.block_of_invariants(&trees[at..]));
            if skipped.is_none() {
                self.tree(&trees[at], trees.get(at + 1));
            }
            at += skipped.unwrap_or(1);
        }
    }

    fn tree(&mut self, tree: &TokenTree, next: Option<&TokenTree>) {
        match tree {
            TokenTree::Group(group) => {
                let (open, close) = match group.delimiter() {
                    Delimiter::Brace => ("{", "}"),
                    Delimiter::Bracket => ("[", "]"),
                    _ => ("(", ")"),
                };
                self.push(open, group.span_open());
                self.stream(group.stream());
                self.push(close, group.span_close());
            }
            // `a && b` is not `a & &b`.
            TokenTree::Punct(mark)
                if mark.spacing() == Spacing::Joint
                    && "&|".contains(mark.as_char())
                    && is(next, &mark.to_string()) =>
            {
                self.push(format!("{mark}\u{200d}"), mark.span());
            }
            _ => self.push(tree.to_string().replace("\\r", ""), tree.span()),
        }
    }

    /// A run of attributes, with its item if that is ours. Gives the number of trees that it has dealt with.
    fn attributes(&mut self, trees: &[TokenTree]) -> Option<usize> {
        let inside =
            |pair: &[TokenTree]| group(pair.get(1), Delimiter::Bracket).filter(|_| is(pair.first(), "#"));
        let all: Vec<_> = trees.chunks(2).map_while(inside).collect();
        let (length, rest) = (2 * all.len(), &trees[2 * all.len()..]);
        if starts(rest, &["extern", "crate", "specula", ";"]) {
            return Some(length + 4);
        }
        let ours: Vec<_> = all.iter().map(our_attribute).collect();
        let is_marked = |name| ours.iter().flatten().any(|(mark, _)| mark == name);
        let is_test_module = all.iter().any(|it| it.to_string().replace(' ', "") == "cfg(test)")
            && is(rest.first(), "mod")
            && rest.get(1).is_some_and(|name| name.to_string().starts_with("specula"))
            && group(rest.get(2), Delimiter::Brace).is_some();
        if is_test_module || is_marked("driver") {
            self.add(Kind::Harness, &trees[..length + item(rest).len()]);
            return Some(length + item(rest).len());
        }
        if is_marked("invariant") {
            let text = Stripped::of(item(rest).iter().cloned().collect(), "").text();
            if !self.original.contains(&text) {
                self.add(Kind::Invariant, &trees[..length + item(rest).len()]);
                return Some(length + item(rest).len());
            }
        }
        for (pair, ours) in trees.chunks(2).zip(ours) {
            match ours {
                Some((_, options)) => self.add(Kind::Options, &Vec::from_iter(options.unwrap_or_default())),
                None => pair.iter().for_each(|tree| self.tree(tree, None)),
            }
        }
        (length > 0).then_some(length)
    }

    /// `specula::step!(Name, expression)` and `specula::choose!(..)` leave their expression.
    fn region(&mut self, trees: &[TokenTree], at: usize) -> Option<usize> {
        let [name, bang, TokenTree::Group(arguments), after @ ..] = after_our_name(&trees[at..])? else {
            return None;
        };
        let is_choice = is(Some(name), "choose");
        let inside: Vec<_> = arguments.stream().into_iter().collect();
        let comma = inside.iter().position(|tree| is(Some(tree), ","));
        let (head, body) = inside.split_at(comma.filter(|_| is(Some(bang), "!"))? + 1);
        let body = if is(body.last(), ",") { &body[..body.len() - 1] } else { body };
        if is_choice {
            self.add(Kind::Choice, body);
            self.add(Kind::Options, head.get(2..).unwrap_or_default());
        } else if !is(Some(name), "step") {
            return None;
        }
        let body: TokenStream = body.iter().cloned().collect();
        let regroups = regroups(&body, &trees[..at], after);
        regroups.then(|| self.push("(", arguments.span_open()));
        self.stream(body);
        regroups.then(|| self.push(")", arguments.span_close()));
        Some(trees.len() - after.len() - at)
    }

    /// An inherent `impl` that holds nothing else.
    fn block_of_invariants(&mut self, trees: &[TokenTree]) -> Option<usize> {
        let (block, head) = item(trees).split_last().filter(|_| is(trees.first(), "impl"))?;
        let inner = Stripped::of(group(Some(block), Delimiter::Brace)?, self.original);
        let is_inherent = !head.iter().any(|tree| is(Some(tree), "for") || is(Some(tree), ";"));
        (is_inherent && inner.tokens.is_empty() && !inner.additions.is_empty()).then(|| {
            self.stripped.additions.extend(inner.additions);
            head.len() + 1
        })
    }
}

/// Binary operators, from the loosest to the tightest.
const PRECEDENCE: [&str; 11] = [
    "= += -= *= /= %= ^= &= |= <<= >>=",
    ".. ..=",
    "||",
    "&&",
    "== != < > <= >=",
    "|",
    "^",
    "&",
    "<< >>",
    "+ -",
    "* / %",
];
const CAST: usize = PRECEDENCE.len() + 1;
const PREFIX: usize = CAST + 1;
const POSTFIX: usize = PREFIX + 1;

/// From 1; `None` for what is no binary operator.
fn precedence(operator: &str) -> Option<usize> {
    PRECEDENCE.iter().position(|level| level.split(' ').any(|it| it == operator)).map(|at| at + 1)
}

fn mark(tree: &TokenTree) -> Option<&Punct> {
    if let TokenTree::Punct(mark) = tree { Some(mark) } else { None }
}

/// A macro acts as parentheses do: `step!(A, a + b) * c` is not `a + b * c`.
fn regroups(body: &TokenStream, before: &[TokenTree], after: &[TokenTree]) -> bool {
    let own = match syn::parse2(body.clone()) {
        Ok(Expr::Binary(it)) => precedence(&it.op.to_token_stream().to_string()).unwrap_or(0),
        Ok(Expr::Range(_)) => precedence("..").unwrap_or(0),
        Ok(Expr::Assign(_) | Expr::Closure(_) | Expr::Return(_) | Expr::Break(_)) => 0,
        Ok(Expr::Cast(_)) => CAST,
        Ok(Expr::Unary(_) | Expr::Reference(_)) => PREFIX,
        _ => return false,
    };
    let marks = before.iter().rev().map_while(mark).enumerate();
    let left =
        marks.take_while(|(at, it)| *at == 0 || it.spacing() == Spacing::Joint).map(|(_, it)| it.as_char());
    let left: String = left.collect::<Vec<_>>().into_iter().rev().collect();
    let binds_left = match &*left {
        "" | "," | ";" | ":" | "=>" => false,
        // These may be prefixes.
        "-" | "*" | "&" => own < PREFIX,
        other => precedence(other).map_or(own < PREFIX, |level| level > 1 && level >= own),
    };
    let length = after.iter().map_while(mark).take_while(|it| it.spacing() == Spacing::Joint).count() + 1;
    let right: String = after.iter().map_while(mark).take(length).map(Punct::as_char).collect();
    let right = match after.first() {
        next if is(next, "as") => CAST,
        Some(TokenTree::Group(next)) if next.delimiter() != Delimiter::Brace => POSTFIX,
        _ if right.is_empty() || right.starts_with([',', ';']) || right == "=>" => 0,
        _ => precedence(&right).unwrap_or(POSTFIX),
    };
    binds_left || right > own
}
