//! The marks that would suit a function or a type.

use specula_source::atomicity::split_of_action;
use specula_source::signature::{Receiver, is_named, parameters, words};
use syn::visit::{self, Visit};
use syn::{Attribute, Block, Ident, ReturnType, Signature};

const INTEGERS: [&str; 10] = ["u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64", "isize"];

/// An attribute to insert.
#[derive(Debug, PartialEq, Eq)]
pub struct Annotation {
    /// `state`, `action`, `operation` or `invariant`.
    pub role: &'static str,
    pub name: String,
    pub attribute: String,
    /// Where it goes: a line, counted from 1, and a column in characters from 0.
    pub before: (usize, usize),
}

/// For the unmarked item whose name stands on this line. Like [`analyse`](super::analyse), it needs a thread of its own.
pub fn annotations_at(text: &str, line: usize) -> Vec<Annotation> {
    let mut finder = Finder { line, found: Vec::new() };
    syn::parse_file(text).iter().for_each(|file| finder.visit_file(file));
    finder.found
}

struct Finder {
    line: usize,
    found: Vec<Annotation>,
}

impl Finder {
    fn offer(
        &mut self,
        item: &impl quote::ToTokens,
        attributes: &[Attribute],
        name: &Ident,
        role: &'static str,
        options: &str,
    ) {
        let is_mark = |attribute: &Attribute| {
            let said = words(&attribute.meta);
            said.iter().any(|word| word == "specula")
                || ["state", "action", "operation", "invariant", "driver", "test"].contains(&said[0].as_str())
        };
        if attributes.iter().any(is_mark) {
            return;
        }
        // After the documentation, and before `derive`. An attribute is two tokens.
        let documentation =
            attributes.iter().take_while(|attribute| attribute.path().is_ident("doc")).count();
        let start = item
            .to_token_stream()
            .into_iter()
            .nth(2 * documentation)
            .map_or(name.span(), |token| token.span())
            .start();
        let attribute = if options.is_empty() {
            format!("#[specula::{role}]")
        } else {
            format!("#[specula::{role}({options})]")
        };
        self.found.push(Annotation {
            role,
            name: name.to_string(),
            attribute,
            before: (start.line, start.column),
        });
    }

    fn is_here(&self, name: &Ident) -> bool {
        name.span().start().line == self.line
    }

    fn function(
        &mut self,
        item: &impl quote::ToTokens,
        attributes: &[Attribute],
        signature: &Signature,
        body: &Block,
    ) {
        if !self.is_here(&signature.ident) {
            return;
        }
        let gives_bool = matches!(&signature.output, ReturnType::Type(_, ty) if is_named(ty, "bool"));
        if gives_bool
            && signature.inputs.len() == 1
            && Receiver::of(signature) == Receiver::Shared
            && signature.asyncness.is_none()
        {
            self.offer(item, attributes, &signature.ident, "invariant", "");
        }
        let numbers = parameters(signature)
            .into_iter()
            .filter(|it| INTEGERS.iter().any(|name| is_named(&it.picked().0, name)));
        let domains: Vec<_> = numbers.map(|parameter| format!("{} in 0..3", parameter.name)).collect();
        let role = if split_of_action(body).is_some() { "operation" } else { "action" };
        self.offer(item, attributes, &signature.ident, role, &domains.join(", "));
    }
}

impl Visit<'_> for Finder {
    fn visit_item(&mut self, item: &syn::Item) {
        match item {
            syn::Item::Struct(syn::ItemStruct { attrs, ident, .. })
            | syn::Item::Enum(syn::ItemEnum { attrs, ident, .. })
                if self.is_here(ident) =>
            {
                self.offer(item, attrs, ident, "state", "");
            }
            syn::Item::Fn(function) => self.function(item, &function.attrs, &function.sig, &function.block),
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        self.function(method, &method.attrs, &method.sig, &method.block);
    }
}
