//! Inserts an attribute before every function, struct and enum of a file, and changes nothing else.

use proc_macro2::{Delimiter, LineColumn, TokenStream, TokenTree};
use specula_source::atomicity::split_of_action;
use specula_source::legacy;
use specula_source::points::returned_future;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Block, Signature, Visibility};

const ACTION: &str = "#[specula::action] ";
const OPERATION: &str = "#[specula::operation] ";
const STATE: &str = "#[specula::state] ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Marking {
    /// `#[action]` where it is accepted, and `#[operation]` elsewhere.
    Actions,
    Operations,
}

#[derive(Default)]
pub(crate) struct Counts {
    pub(crate) actions: usize,
    pub(crate) operations: usize,
    pub(crate) types: usize,
}

pub(crate) fn annotate(text: &str, marking: Marking, counts: &mut Counts) -> syn::Result<String> {
    let mut finder = Finder { marking, marks: Vec::new() };
    finder.visit_file(&legacy::parse(text.parse()?)?);
    finder.marks.sort_by_key(|(place, _)| std::cmp::Reverse(*place));
    let mut lines: Vec<String> = text.split_inclusive('\n').map(str::to_owned).collect();
    for (place, mark) in finder.marks {
        let line = &mut lines[place.line - 1];
        line.insert_str(line.char_indices().nth(place.column).map_or(line.len(), |(at, _)| at), mark);
        *match mark {
            ACTION => &mut counts.actions,
            OPERATION => &mut counts.operations,
            _ => &mut counts.types,
        } += 1;
    }
    Ok(lines.concat())
}

struct Finder {
    marking: Marking,
    marks: Vec<(LineColumn, &'static str)>,
}

fn start(visibility: &Visibility, rest: &impl Spanned) -> LineColumn {
    if matches!(visibility, Visibility::Inherited) { rest.span().start() } else { visibility.span().start() }
}

impl Finder {
    /// A marked test would be one step, and hide all that it calls.
    fn function(
        &mut self,
        attributes: &[Attribute],
        visibility: &Visibility,
        signature: &Signature,
        body: &Block,
    ) {
        let is_test = |each: &Attribute| each.path().segments.last().is_some_and(|last| last.ident == "test");
        if !attributes.iter().any(is_test) {
            let split = match returned_future(&mut body.clone()) {
                Some(future) => split_of_action(&future.block),
                None => split_of_action(body),
            };
            let mark = if self.marking == Marking::Actions && split.is_none() { ACTION } else { OPERATION };
            self.marks.push((start(visibility, signature), mark));
        }
    }

    /// The functions that a `macro_rules!` writes. Their bodies are not known yet, so they become operations.
    fn transcriber(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let is_braced = |token: &TokenTree| matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace);
        for (at, token) in tokens.iter().enumerate() {
            match token {
                TokenTree::Group(group) => self.transcriber(group.stream()),
                TokenTree::Ident(word)
                    if word == "fn" && !matches!(tokens.get(at + 1), Some(TokenTree::Group(_))) =>
                {
                    let end = tokens[at..].iter().find(|next| is_braced(next) || next.to_string() == ";");
                    let is_qualifier = |token: &&TokenTree| {
                        let text = token.to_string();
                        ["pub", "const", "async", "unsafe", "(crate)", "(super)"].contains(&text.as_str())
                    };
                    let first = at - tokens[..at].iter().rev().take_while(is_qualifier).count();
                    let before = first.checked_sub(1).map(|before| tokens[before].to_string());
                    let is_item =
                        before.is_none_or(|text| text.ends_with([']', '}', ';', '*']) && text != "[test]");
                    if is_item && end.is_some_and(is_braced) {
                        self.marks.push((tokens[first].span().start(), OPERATION));
                    }
                }
                _ => {}
            }
        }
    }
}

impl Visit<'_> for Finder {
    fn visit_item_fn(&mut self, function: &syn::ItemFn) {
        self.function(&function.attrs, &function.vis, &function.sig, &function.block);
        visit::visit_item_fn(self, function);
    }

    fn visit_impl_item_fn(&mut self, function: &syn::ImplItemFn) {
        self.function(&function.attrs, &function.vis, &function.sig, &function.block);
        visit::visit_impl_item_fn(self, function);
    }

    fn visit_trait_item_fn(&mut self, function: &syn::TraitItemFn) {
        if let Some(body) = &function.default {
            self.function(&function.attrs, &Visibility::Inherited, &function.sig, body);
        }
        visit::visit_trait_item_fn(self, function);
    }

    fn visit_item_struct(&mut self, item: &syn::ItemStruct) {
        self.marks.push((start(&item.vis, &item.struct_token), STATE));
    }

    fn visit_item_enum(&mut self, item: &syn::ItemEnum) {
        self.marks.push((start(&item.vis, &item.enum_token), STATE));
    }

    fn visit_item_macro(&mut self, item: &syn::ItemMacro) {
        let tokens: Vec<_> = item.mac.tokens.clone().into_iter().filter(|_| item.ident.is_some()).collect();
        for pair in tokens.windows(2) {
            if let [TokenTree::Punct(arrow), TokenTree::Group(transcriber)] = pair
                && arrow.as_char() == '>'
            {
                self.transcriber(transcriber.stream());
            }
        }
    }
}
