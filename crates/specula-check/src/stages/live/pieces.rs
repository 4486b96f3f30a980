//! Cuts Rust into its items by tokens alone, which is many times cheaper than parsing it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The hash of an identifier. Two that collide only keep more code.
pub(super) type Word = u64;

pub(super) fn word(text: &str) -> Word {
    let mut hasher = DefaultHasher::new();
    text.trim_start_matches("r#").hash(&mut hasher);
    hasher.finish()
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A struct, an enum or a union.
    Type,
    Impl,
    Import,
    /// A glob import or an `extern crate`, which may bring any name.
    Glob,
    Other,
}

pub(super) struct Piece {
    pub(super) bytes: Range<usize>,
    pub(super) kind: Kind,
    /// What it defines or imports. For an `impl`, the words of its type.
    pub(super) names: Vec<Word>,
    /// The functions and constants of an `impl` or a trait.
    pub(super) members: Vec<Word>,
    pub(super) mentions: Vec<Word>,
    /// The words in its attributes, and the names of the macros that it calls.
    pub(super) marks: Vec<Word>,
}

/// Modules and inner attributes are no pieces. Text whose brackets do not match has none at all.
pub(super) fn of_text(text: &str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    text.parse().into_iter().for_each(|tokens| cut(tokens, &mut pieces));
    pieces
}

fn is_punct(token: Option<&TokenTree>, among: &str) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if among.contains(punct.as_char()))
}

fn is_word(token: Option<&TokenTree>, among: &[&str]) -> bool {
    matches!(token, Some(TokenTree::Ident(ident)) if among.iter().any(|word| ident == word))
}

fn braced(token: &TokenTree) -> Option<TokenStream> {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => Some(group.stream()),
        _ => None,
    }
}

fn word_of(token: &TokenTree) -> Option<Word> {
    if let TokenTree::Ident(ident) = token { Some(word(&ident.to_string())) } else { None }
}

fn cut(tokens: TokenStream, pieces: &mut Vec<Piece>) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let mut rest = tokens.as_slice();
    while !rest.is_empty() {
        if is_punct(rest.first(), "#") && is_punct(rest.get(1), "!") {
            rest = rest.get(3..).unwrap_or_default();
            continue;
        }
        let is_keyword = |at: &usize| match &rest[*at] {
            TokenTree::Ident(ident) if ident == "const" => {
                !is_word(rest.get(at + 1), &["fn", "unsafe", "async", "extern"])
            }
            token @ TokenTree::Ident(_) => {
                !is_word(Some(token), &["pub", "unsafe", "async", "default", "extern", "auto"])
            }
            token => braced(token).is_some() || is_punct(Some(token), ";"),
        };
        let keyword = (0..rest.len()).find(is_keyword).unwrap_or(rest.len() - 1);
        let needs_semicolon = is_word(rest.get(keyword), &["const", "static", "type", "use"]);
        // Braces before `>` or `,` are a generic argument.
        let is_last = |at: &usize| {
            is_punct(rest.get(*at), ";")
                || (!needs_semicolon && braced(&rest[*at]).is_some() && !is_punct(rest.get(at + 1), ">,"))
        };
        let last = (keyword..rest.len()).find(is_last).unwrap_or(rest.len() - 1);
        if is_word(rest.get(keyword), &["mod"]) {
            braced(&rest[last]).into_iter().for_each(|inner| cut(inner, pieces));
        } else {
            pieces.push(piece(&rest[..=last], keyword));
        }
        rest = &rest[last + 1..];
    }
}

fn piece(item: &[TokenTree], keyword: usize) -> Piece {
    let (header, last) = (&item[keyword + 1..], &item[item.len() - 1]);
    let mut piece = Piece {
        bytes: item[0].span().byte_range().start..last.span().byte_range().end,
        kind: Kind::Other,
        names: header
            .iter()
            .filter(|token| !is_word(Some(token), &["mut"]))
            .find_map(word_of)
            .into_iter()
            .collect(),
        members: Vec::new(),
        mentions: Vec::new(),
        marks: Vec::new(),
    };
    read_words(item, false, &mut piece);
    let is = |keywords: &[&str]| is_word(item.get(keyword), keywords);
    if is(&["impl", "trait"]) {
        let inner: Vec<_> = braced(last).into_iter().flatten().collect();
        let members = inner.windows(2).filter(|pair| is_word(pair.first(), &["fn", "const"]));
        piece.members = members.filter_map(|pair| word_of(&pair[1])).collect();
    }
    if is(&["impl"]) {
        let before_bounds = header.split(|token| is_word(Some(token), &["where"])).next().unwrap_or_default();
        let own_type =
            before_bounds.rsplit(|token| is_word(Some(token), &["for"])).next().unwrap_or_default();
        (piece.kind, piece.names) = (Kind::Impl, own_type.iter().filter_map(word_of).collect());
    } else if is(&["use"]) {
        (piece.kind, piece.names, piece.mentions) = (Kind::Import, Vec::new(), Vec::new());
        read_import(header, &mut piece);
    } else if is(&["crate"]) {
        piece.kind = Kind::Glob;
    } else if is(&["struct", "enum", "union"]) {
        piece.kind = Kind::Type;
    }
    for words in [&mut piece.mentions, &mut piece.marks] {
        words.sort_unstable();
        words.dedup();
        words.shrink_to_fit();
    }
    piece
}

fn read_words(tokens: &[TokenTree], in_attribute: bool, piece: &mut Piece) {
    for (at, token) in tokens.iter().enumerate() {
        if let TokenTree::Group(group) = token {
            let is_attribute = at > 0 && is_punct(tokens.get(at - 1), "#");
            read_words(&Vec::from_iter(group.stream()), in_attribute || is_attribute, piece);
        } else if let Some(word) = word_of(token) {
            piece.mentions.push(word);
            piece.marks.extend((in_attribute || is_punct(tokens.get(at + 1), "!")).then_some(word));
        }
    }
}

/// An import mentions its path and what it renames, but not the other names in its list.
fn read_import(tokens: &[TokenTree], piece: &mut Piece) {
    for (at, token) in tokens.iter().enumerate() {
        let leads_on = is_punct(tokens.get(at + 1), ":") || is_word(tokens.get(at + 1), &["as"]);
        match token {
            TokenTree::Group(group) => read_import(&Vec::from_iter(group.stream()), piece),
            _ if is_punct(Some(token), "*") => piece.kind = Kind::Glob,
            _ if leads_on => piece.mentions.extend(word_of(token)),
            _ if is_word(Some(token), &["self"]) => piece.names.extend(&piece.mentions),
            _ => piece.names.extend(word_of(token)),
        }
    }
}
