//! Expands the package's own `macro_rules!`.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use specula_source::signature::words;
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::visit::Visit;

/// A part of a rule's pattern, or of its body.
enum Piece {
    Token(TokenTree),
    Group(Delimiter, Vec<Piece>),
    /// `$name`, and in a pattern its kind.
    Fragment(String, String),
    /// With the separator.
    Repeated(Vec<Piece>, Vec<TokenTree>),
}

/// What a pattern has matched: fragments, and for each repetition what each of its rounds has.
#[derive(Clone, Default)]
struct Matched {
    fragments: BTreeMap<String, TokenStream>,
    repetitions: Vec<(BTreeSet<String>, Vec<Matched>)>,
}

fn is_sign(token: &TokenTree, signs: &str) -> bool {
    matches!(token, TokenTree::Punct(sign) if signs.contains(sign.as_char()))
}

fn pieces(tokens: TokenStream, is_pattern: bool) -> Vec<Piece> {
    let (mut tokens, mut found) = (tokens.into_iter().peekable(), Vec::new());
    while let Some(token) = tokens.next() {
        found.push(match (tokens.next_if(|_| is_sign(&token, "$")), token) {
            (Some(TokenTree::Group(group)), _) => {
                let separator = tokens.by_ref().take_while(|token| !is_sign(token, "*+?"));
                let mut separator: Vec<_> = separator.collect();
                // In `$(..)+*` the first sign is the separator.
                if separator.is_empty() && tokens.next_if(|token| is_sign(token, "*")).is_some() {
                    separator.extend(quote::quote!(+));
                }
                Piece::Repeated(pieces(group.stream(), is_pattern), separator)
            }
            (Some(TokenTree::Ident(name)), _) if name == "crate" => Piece::Token(name.into()),
            (Some(name), _) => {
                let kind = if is_pattern { tokens.nth(1) } else { None };
                Piece::Fragment(name.to_string(), kind.map(|kind| kind.to_string()).unwrap_or_default())
            }
            (None, TokenTree::Group(group)) => {
                Piece::Group(group.delimiter(), pieces(group.stream(), is_pattern))
            }
            (None, token) => Piece::Token(token),
        });
    }
    found
}

fn names(pieces: &[Piece]) -> BTreeSet<String> {
    let of = |piece: &Piece| match piece {
        Piece::Token(_) => BTreeSet::new(),
        Piece::Fragment(name, _) => [name.clone()].into(),
        Piece::Group(_, inner) | Piece::Repeated(inner, _) => names(inner),
    };
    pieces.iter().flat_map(of).collect()
}

/// How many of the tokens are a fragment of this kind.
fn fragment_length(kind: &str, tokens: &[TokenTree]) -> Option<usize> {
    let rest = |input: ParseStream<'_>| {
        match kind {
            "expr" | "expr_2021" => input.parse::<syn::Expr>().map(drop),
            "ident" => Ident::parse_any(input).map(drop),
            "ty" => input.parse::<syn::Type>().map(drop),
            "path" => input.parse::<syn::Path>().map(drop),
            "pat" => syn::Pat::parse_multi_with_leading_vert(input).map(drop),
            "pat_param" => syn::Pat::parse_single(input).map(drop),
            "literal" => input.parse::<syn::Lit>().map(drop),
            "block" => input.parse::<syn::Block>().map(drop),
            "lifetime" => input.parse::<syn::Lifetime>().map(drop),
            _ => input.parse::<TokenTree>().map(drop),
        }?;
        Ok(input.parse::<TokenStream>()?.into_iter().count())
    };
    Some(tokens.len() - rest.parse2(tokens.iter().cloned().collect()).ok()?)
}

fn after<'t>(wanted: &[TokenTree], tokens: &'t [TokenTree]) -> Option<&'t [TokenTree]> {
    let (start, rest) = tokens.split_at_checked(wanted.len())?;
    start.iter().zip(wanted).all(|(one, other)| one.to_string() == other.to_string()).then_some(rest)
}

impl Matched {
    fn takes_all(&mut self, pattern: &[Piece], tokens: TokenStream) -> Option<()> {
        self.takes(pattern, &Vec::from_iter(tokens))?.is_empty().then_some(())
    }

    /// Matches the start of the tokens, and gives the rest.
    fn takes<'t>(&mut self, pattern: &[Piece], tokens: &'t [TokenTree]) -> Option<&'t [TokenTree]> {
        pattern.iter().try_fold(tokens, |mut tokens, piece| match (piece, tokens) {
            (Piece::Token(wanted), _) => after(std::slice::from_ref(wanted), tokens),
            (Piece::Group(delimiter, inner), [TokenTree::Group(group), rest @ ..]) => (group.delimiter()
                == *delimiter)
                .then(|| self.takes_all(inner, group.stream()))?
                .map(|()| rest),
            (Piece::Group(..), _) => None,
            (Piece::Fragment(name, kind), _) => {
                let (fragment, rest) = tokens.split_at(fragment_length(kind, tokens)?);
                let mut stream: TokenStream = fragment.iter().cloned().collect();
                if let (true, [first, _, ..]) = (kind.starts_with("expr") || kind == "literal", fragment) {
                    stream = quote::quote_spanned!(first.span()=> (#stream));
                }
                self.fragments.insert(name.clone(), stream);
                Some(rest)
            }
            (Piece::Repeated(inner, separator), _) => {
                let (mut rounds, mut round) = (Vec::new(), Matched::default());
                while let Some(start) = after(if rounds.is_empty() { &[] } else { separator }, tokens)
                    && let Some(rest) = round.takes(inner, start).filter(|rest| rest.len() < tokens.len())
                {
                    rounds.push(std::mem::take(&mut round));
                    tokens = rest;
                }
                self.repetitions.push((names(inner), rounds));
                Some(tokens)
            }
        })
    }

    /// What is known in one round of a repetition that uses these names. `None` after the last.
    fn round(&self, used: &BTreeSet<String>, at: usize) -> Option<Matched> {
        let (driving, repetitions): (Vec<_>, _) =
            self.repetitions.iter().cloned().partition(|(names, _)| !names.is_disjoint(used));
        let mut round = Matched { fragments: self.fragments.clone(), repetitions };
        driving.first()?;
        for (_, rounds) in driving {
            let inner = rounds.into_iter().nth(at)?;
            round.fragments.extend(inner.fragments);
            round.repetitions.extend(inner.repetitions);
        }
        Some(round)
    }

    /// The body's own tokens stand at the call, and those of its locals that are in `hidden` get new names.
    fn fill(&self, body: &[Piece], call: Span, hidden: &BTreeSet<String>) -> Option<TokenStream> {
        let mut tokens = TokenStream::new();
        for (at, piece) in body.iter().enumerate() {
            let is_dot = |back| matches!(at.checked_sub(back).map(|at| &body[at]), Some(Piece::Token(it)) if is_sign(it, "."));
            let mut token = match piece {
                Piece::Token(TokenTree::Ident(name))
                    if hidden.contains(&name.to_string()) && (!is_dot(1) || is_dot(2)) =>
                {
                    quote::format_ident!("{name}_of_macro").into()
                }
                Piece::Token(token) => token.clone(),
                Piece::Group(delimiter, inner) => {
                    Group::new(*delimiter, self.fill(inner, call, hidden)?).into()
                }
                Piece::Fragment(name, _) => {
                    tokens.extend(self.fragments.get(name)?.clone());
                    continue;
                }
                Piece::Repeated(inner, separator) => {
                    let used = names(inner);
                    for (at, round) in (0..).map_while(|at| self.round(&used, at)).enumerate() {
                        tokens.extend(separator.iter().filter(|_| at > 0).cloned());
                        tokens.extend(round.fill(inner, call, hidden)?);
                    }
                    continue;
                }
            };
            token.set_span(call);
            tokens.extend([token]);
        }
        Some(tokens)
    }
}

/// The names that the macro's own patterns bind.
struct Locals(Span, BTreeSet<String>);

impl Visit<'_> for Locals {
    fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
        let name = binding.ident.to_string();
        if binding.ident.span().start() == self.0.start() && !name.starts_with(char::is_uppercase) {
            self.1.insert(name);
        }
        syn::visit::visit_pat_ident(self, binding);
    }
}

/// The block that a call stands for, by the first of the rules that fits.
pub(super) fn expand(rules: &TokenStream, call: &syn::Macro) -> Option<syn::Expr> {
    let span = call.path.segments.last()?.ident.span();
    let groups = rules.clone().into_iter().filter_map(|token| match token {
        TokenTree::Group(group) => Some(group.stream()),
        _ => None,
    });
    let (matched, body) = groups.collect::<Vec<_>>().chunks_exact(2).find_map(|rule| {
        let mut matched = Matched::default();
        matched.takes_all(&pieces(rule[0].clone(), true), call.tokens.clone())?;
        Some((matched, pieces(rule[1].clone(), false)))
    })?;
    let block = |hidden: &BTreeSet<String>| {
        let tokens = matched.fill(&body, span, hidden)?;
        syn::parse2::<syn::Expr>(quote::quote_spanned!(span=> { #tokens })).ok()
    };
    // A local of the macro must not capture a name in the arguments.
    let mut locals = Locals(span, BTreeSet::new());
    locals.visit_expr(&block(&BTreeSet::new())?);
    block(&words(&call.tokens).into_iter().filter(|word| locals.1.contains(word)).collect())
}

/// The rules of each macro of this name among the items.
pub(super) fn definitions<'i>(
    items: impl Iterator<Item = &'i syn::Item>,
    name: &str,
) -> Vec<&'i TokenStream> {
    struct Finder<'i, 'n>(&'n str, Vec<&'i TokenStream>);
    impl<'i> Visit<'i> for Finder<'i, '_> {
        fn visit_item_macro(&mut self, item: &'i syn::ItemMacro) {
            self.1.extend(item.ident.as_ref().filter(|name| *name == self.0).map(|_| &item.mac.tokens));
        }

        // Each module is among the index's own.
        fn visit_item_mod(&mut self, _: &'i syn::ItemMod) {}
    }
    let mut finder = Finder(name, Vec::new());
    items.for_each(|item| finder.visit_item(item));
    finder.1
}
