//! A Rust file as a list of items, each with the names that lead to it and from it.

use std::collections::BTreeSet;

use quote::{ToTokens, quote};

use super::tokens::Tokens;

pub(super) struct Item {
    pub(super) role: Role,
    /// The inline modules around it.
    pub(super) module: String,
    pub(super) tokens: Tokens,
}

pub(super) enum Role {
    /// It matters to code that has one of these names.
    Named(Vec<String>),
    /// A struct or an enum: its own name, then those of its variants.
    Type(Vec<String>),
    /// A block for a type of this name.
    Impl(String),
    Macro(String),
    /// A test, a driver or a `main`, by its name.
    Entry(String),
    /// A `use` or a `mod`: it always counts, and runs nothing. It has these names of its own making.
    Declaration(Vec<String>),
    /// It may matter to any code.
    Global,
}

pub(super) struct Source {
    pub(super) items: Vec<Item>,
    /// It is not Rust as we know it, so nothing can be said of it.
    pub(super) is_unread: bool,
}

impl Source {
    pub(super) fn parse(bytes: &[u8]) -> Source {
        let text = String::from_utf8_lossy(bytes);
        let Ok(file) = specula_source::file::parse(&text) else {
            let tokens = Tokens::of(specula_source::file::tokens(&text).unwrap_or_default());
            let whole = Item { role: Role::Global, module: String::new(), tokens };
            return Source { items: vec![whole], is_unread: true };
        };
        let attributes = &file.attrs;
        let mut source = Source { items: Vec::new(), is_unread: false };
        source.push(Role::Declaration(Vec::new()), "", quote!(#(#attributes)*));
        source.add(&file.items, "");
        source
    }

    fn push(&mut self, role: Role, module: &str, item: impl ToTokens) {
        let tokens = Tokens::of(item.into_token_stream());
        let role = if tokens.has_inner_impl && !matches!(role, Role::Macro(_)) { Role::Global } else { role };
        self.items.push(Item { role, module: module.to_owned(), tokens });
    }

    fn add(&mut self, items: &[syn::Item], module: &str) {
        for item in items {
            match item {
                syn::Item::Mod(syn::ItemMod { attrs, vis, ident, content: Some((_, inner)), .. }) => {
                    self.push(Role::Declaration(Vec::new()), module, quote!(#(#attrs)* #vis #ident));
                    self.add(inner, &format!("{module}::{ident}"));
                }
                _ => self.push(role(item), module, item),
            }
        }
    }

    pub(super) fn has_word(&self, word: &str) -> bool {
        self.items.iter().any(|item| item.tokens.words.contains(word))
    }

    pub(super) fn strings(&self) -> impl Iterator<Item = &String> {
        self.items.iter().flat_map(|item| &item.tokens.strings)
    }

    /// Whether what it does may depend on where code stands, or on source as text.
    pub(super) fn sees_layout(&self) -> bool {
        let asks =
            |item: &Item| ["line", "column", "file"].iter().any(|name| item.tokens.macros.contains(*name));
        self.is_unread
            || self.items.iter().any(asks)
            || (self.has_word("Location") && self.has_word("caller"))
            || self.has_word("Backtrace")
            || self.strings().any(|string| string.ends_with(".rs") || string == "rs")
    }
}

fn plain(ident: &syn::Ident) -> String {
    syn::ext::IdentExt::unraw(ident).to_string()
}

fn role(item: &syn::Item) -> Role {
    use syn::Item as I;
    match item {
        I::Fn(function) => {
            let attributes = &function.attrs;
            let words: BTreeSet<_> = Tokens::of(quote!(#(#attributes)*)).words;
            let name = plain(&function.sig.ident);
            let is_entry = name == "main" || words.contains("test") || words.contains("driver");
            if is_entry { Role::Entry(name) } else { Role::Named(vec![name]) }
        }
        I::Struct(syn::ItemStruct { ident, .. }) => Role::Type(vec![plain(ident)]),
        I::Enum(syn::ItemEnum { ident, variants, .. }) => Role::Type(
            [ident].into_iter().chain(variants.iter().map(|variant| &variant.ident)).map(plain).collect(),
        ),
        I::Const(syn::ItemConst { ident, .. })
        | I::Static(syn::ItemStatic { ident, .. })
        | I::Trait(syn::ItemTrait { ident, .. })
        | I::Type(syn::ItemType { ident, .. })
            if ident != "_" =>
        {
            Role::Named(vec![plain(ident)])
        }
        I::Impl(block) => match &*block.self_ty {
            syn::Type::Path(syn::TypePath { qself: None, path }) if path.segments.len() == 1 => {
                let name = &path.segments[0].ident;
                let is_blanket = block.generics.type_params().any(|parameter| parameter.ident == *name);
                if is_blanket { Role::Global } else { Role::Impl(plain(name)) }
            }
            _ => Role::Global,
        },
        I::Macro(syn::ItemMacro { ident: Some(name), .. }) => Role::Macro(plain(name)),
        I::Use(import) => Role::Declaration(renames(&import.tree)),
        I::Mod(_) | I::ExternCrate(_) => Role::Declaration(Vec::new()),
        _ => Role::Global,
    }
}

fn renames(tree: &syn::UseTree) -> Vec<String> {
    match tree {
        syn::UseTree::Path(path) => renames(&path.tree),
        syn::UseTree::Group(group) => group.items.iter().flat_map(renames).collect(),
        syn::UseTree::Rename(renamed) if renamed.rename != "_" => vec![plain(&renamed.rename)],
        _ => Vec::new(),
    }
}
