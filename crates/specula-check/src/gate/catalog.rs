//! A package's definitions by name, to tell whether a piece of code, with all that it uses, has changed.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use specula_source::index::Index;
use specula_source::signature::words;
use syn::{ImplItem, Item, UseTree};

use super::renames::Renames;

/// Operators and loops call these without naming them.
const IMPLICIT: &str = "eq ne cmp partial_cmp lt le gt ge deref index not neg add sub mul div rem bitand bitor \
    bitxor shl shr into_iter next from try_from hash drop";

struct Definition {
    /// Of a method or an associated constant.
    owner: Option<String>,
    kind: Kind,
    is_test: bool,
    tokens: TokenStream,
}

#[derive(PartialEq)]
enum Kind {
    Function,
    Value,
    Type,
    /// An enum whose variants are compared by their order.
    OrderedType,
    Import,
}

pub(super) struct Catalog<'a> {
    definitions: BTreeMap<String, Vec<Definition>>,
    pub(super) constants: BTreeMap<String, Vec<syn::Expr>>,
    features: Vec<String>,
    renames: &'a Renames,
}

/// A few letters that stand for a text.
pub(super) fn digest(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..12].to_owned()
}

impl<'a> Catalog<'a> {
    /// The first index is the package's, and the others those of its dependencies.
    pub(super) fn new<'i>(indexes: impl IntoIterator<Item = &'i Index>, renames: &'a Renames) -> Catalog<'a> {
        let (definitions, constants, features) = Default::default();
        let mut catalog = Catalog { definitions, constants, features, renames };
        for index in indexes {
            catalog
                .features
                .extend(index.cfg.0.iter().filter(|option| option.starts_with("feature")).cloned());
            for function in &index.functions {
                let (signature, body) = (&function.signature, &function.body);
                let is_test = index.modules[function.module].is_test;
                let tokens = quote!(#signature #body);
                catalog.add(
                    &function.name,
                    Definition { owner: function.owner.clone(), kind: Kind::Function, is_test, tokens },
                );
            }
            for module in &index.modules {
                module.items.iter().for_each(|item| catalog.add_item(item, module.is_test));
            }
        }
        catalog
    }

    fn add(&mut self, name: &(impl ToString + ?Sized), definition: Definition) {
        self.definitions.entry(name.to_string()).or_default().push(definition);
    }

    /// Says that a function has a stand-in with this text.
    pub(super) fn add_stand_in(&mut self, function: &str, text: &str) {
        let (name, text) = (function.rsplit("::").next().unwrap_or(function), digest(text));
        self.add(
            name,
            Definition { owner: None, kind: Kind::Function, is_test: false, tokens: quote!(#text) },
        );
    }

    fn add_item(&mut self, item: &Item, is_test: bool) {
        let free = |kind, tokens| Definition { owner: None, kind, is_test, tokens };
        match item {
            Item::Const(syn::ItemConst { ident, expr, .. })
            | Item::Static(syn::ItemStatic { ident, expr, .. }) => {
                self.constants.entry(ident.to_string()).or_default().push((**expr).clone());
                self.add(ident, free(Kind::Value, quote!(#expr)));
            }
            Item::Macro(syn::ItemMacro { ident: Some(ident), mac, .. }) => {
                self.add(ident, free(Kind::Value, mac.tokens.clone()));
            }
            Item::Struct(it) => self.add(&it.ident, free(Kind::Type, it.fields.to_token_stream())),
            Item::Type(it) => self.add(&it.ident, free(Kind::Type, it.ty.to_token_stream())),
            Item::Enum(it) => {
                let is_ordered = it.attrs.iter().flat_map(words).any(|word| word == "PartialOrd")
                    || it.variants.iter().any(|variant| variant.discriminant.is_some());
                let kind = if is_ordered { Kind::OrderedType } else { Kind::Type };
                self.add(&it.ident, free(kind, it.variants.to_token_stream()));
            }
            Item::Use(it) => self.add_import(&it.tree, &TokenStream::new(), is_test),
            Item::Impl(block) => {
                let syn::Type::Path(owner) = &*block.self_ty else { return };
                let owner = owner.path.segments.last().map(|last| last.ident.to_string());
                for inner in &block.items {
                    let ImplItem::Const(syn::ImplItemConst { ident, expr, .. }) = inner else { continue };
                    self.constants.entry(ident.to_string()).or_default().push(expr.clone());
                    self.add(ident, Definition { owner: owner.clone(), ..free(Kind::Value, quote!(#expr)) });
                }
            }
            _ => {}
        }
    }

    fn add_import(&mut self, tree: &UseTree, path: &TokenStream, is_test: bool) {
        let import = |kind, tokens| Definition { owner: None, kind, is_test, tokens };
        match tree {
            UseTree::Path(syn::UsePath { ident, tree, .. }) => {
                self.add_import(tree, &quote!(#path #ident ::), is_test);
            }
            UseTree::Group(group) => group.items.iter().for_each(|tree| self.add_import(tree, path, is_test)),
            UseTree::Name(syn::UseName { ident }) => {
                self.add(ident, import(Kind::Import, quote!(#path #ident)))
            }
            UseTree::Rename(syn::UseRename { ident, rename, .. }) => {
                self.add(rename, import(Kind::Value, quote!(#path #ident)));
            }
            UseTree::Glob(_) => {}
        }
    }

    /// How many things outside `impl` blocks have this name.
    fn namesakes(&self, name: &str) -> usize {
        let is_free = |it: &&Definition| it.owner.is_none() && it.kind != Kind::Import;
        self.definitions.get(name).map_or(0, |all| all.iter().filter(is_free).count())
    }

    fn is_type(&self, name: &str) -> bool {
        let is_type = |it: &Definition| matches!(it.kind, Kind::Type | Kind::OrderedType);
        self.definitions.get(name).is_some_and(|all| all.iter().any(is_type))
    }

    /// The code without layout, comments, trailing commas, and the modules before a name that only one thing has.
    pub(super) fn text(&self, code: &impl ToTokens) -> String {
        let mut parts = Vec::new();
        self.flatten(code.to_token_stream(), &mut parts);
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        parts.iter().fold(String::new(), |text, part| {
            let gap = if text.ends_with(is_word) && part.starts_with(is_word) { " " } else { "" };
            text + gap + part
        })
    }

    fn flatten(&self, tokens: TokenStream, parts: &mut Vec<String>) {
        for token in tokens {
            match token {
                TokenTree::Group(group) => {
                    let is_doc = words(&group.stream()).first().is_some_and(|word| word == "doc");
                    if is_doc && parts.pop_if(|last| last == "#").is_some() {
                        continue;
                    }
                    let (open, close) = match group.delimiter() {
                        Delimiter::Brace => ("{", "}"),
                        Delimiter::Bracket => ("[", "]"),
                        _ => ("(", ")"),
                    };
                    parts.push(open.to_owned());
                    self.flatten(group.stream(), parts);
                    parts.pop_if(|last| last == ",");
                    parts.push(close.to_owned());
                }
                TokenTree::Ident(ident) => {
                    let name = ident.to_string();
                    while let [.., module, one, two] = parts.as_slice()
                        && [one, two] == [":", ":"]
                        && module.starts_with(char::is_lowercase)
                        && self.namesakes(&name) == 1
                    {
                        parts.truncate(parts.len() - 3);
                    }
                    parts.push(self.renames.of(&name).to_owned());
                }
                other => parts.push(other.to_string()),
            }
        }
    }

    /// The types that these are made of, themselves included.
    pub(super) fn types_within(&self, names: impl IntoIterator<Item = String>) -> BTreeSet<String> {
        let (mut found, mut pending) = (BTreeSet::new(), Vec::from_iter(names));
        while let Some(name) = pending.pop() {
            if self.is_type(&name) && found.insert(name.clone()) {
                pending.extend(self.definitions[&name].iter().flat_map(|it| words(&it.tokens)));
            }
        }
        found
    }

    /// A digest of the code and of whatever it may use. Methods count for the types in `around`, for those that the
    /// code names, and for the types inside them.
    pub(super) fn digest(&self, code: &impl ToTokens, around: &[String]) -> String {
        digest(&format!("{}{:?}", self.text(code), self.used(code.to_token_stream(), around, |_| true)))
    }

    /// The text of a driver's code, and a digest of the constants and test code that it uses, if there are any.
    pub(super) fn label(&self, code: &impl ToTokens) -> String {
        let used = self.used(code.to_token_stream(), &[], |it| it.is_test || it.kind == Kind::Value);
        let mark =
            if used.is_empty() { String::new() } else { format!(" #{}", digest(&format!("{used:?}"))) };
        self.text(code) + &mark
    }

    fn used(
        &self,
        code: TokenStream,
        around: &[String],
        counts: fn(&Definition) -> bool,
    ) -> BTreeSet<String> {
        let (mut texts, mut seen) = (BTreeSet::new(), BTreeSet::new());
        let mut mentions = Mentions::default();
        mentions.members.extend(IMPLICIT.split_whitespace().map(str::to_owned));
        mentions.add(code);
        loop {
            let types = self.types_within(around.iter().chain(&mentions.plain).cloned());
            let names: BTreeSet<_> =
                mentions.plain.iter().chain(&mentions.members).chain(&types).cloned().collect();
            let before = seen.len();
            for (name, all) in names.iter().filter_map(|name| self.definitions.get_key_value(name)) {
                for (at, it) in all.iter().enumerate().filter(|(_, it)| counts(it)) {
                    let is_used = match (&it.kind, &it.owner) {
                        (Kind::Type, _) => false,
                        (Kind::OrderedType, _) => mentions.compares,
                        (Kind::Import, _) => mentions.plain.contains(name) && self.namesakes(name) > 1,
                        (_, Some(owner)) => {
                            mentions.members.contains(name) && (types.contains(owner) || !self.is_type(owner))
                        }
                        // A trait's own methods have no owner.
                        (_, None) => mentions.plain.contains(name) || mentions.called.contains(name),
                    };
                    if is_used && seen.insert((name, at)) {
                        texts.insert(format!("{} {}", self.renames.of(name), self.text(&it.tokens)));
                        mentions.add(it.tokens.clone());
                    }
                }
            }
            if seen.len() == before {
                texts.extend(self.features.iter().filter(|_| mentions.plain.contains("cfg")).cloned());
                return texts;
            }
        }
    }
}

#[derive(Default)]
struct Mentions {
    /// Names that do not follow a dot.
    plain: BTreeSet<String>,
    /// Methods that are called after a dot.
    called: BTreeSet<String>,
    /// Those, and names that follow `::`.
    members: BTreeSet<String>,
    compares: bool,
}

impl Mentions {
    fn add(&mut self, code: TokenStream) {
        let tokens: Vec<_> = code.into_iter().collect();
        let is = |at: Option<usize>, sign: char| matches!(at.and_then(|at| tokens.get(at)), Some(TokenTree::Punct(it)) if it.as_char() == sign);
        for (at, token) in tokens.iter().enumerate() {
            let (name, last, earlier) = match token {
                TokenTree::Group(group) => {
                    self.add(group.stream());
                    continue;
                }
                TokenTree::Ident(name) => (name.to_string(), at.checked_sub(1), at.checked_sub(2)),
                _ => {
                    self.compares |= is(Some(at), '<') || (is(Some(at), '>') && !is(at.checked_sub(1), '-'));
                    continue;
                }
            };
            self.compares |= ["as", "cmp", "max", "min", "is_sorted"].contains(&name.as_str());
            let is_call = is(Some(at + 1), ':')
                || matches!(tokens.get(at + 1), Some(TokenTree::Group(it)) if it.delimiter() == Delimiter::Parenthesis);
            if !is(last, '.') || is(earlier, '.') {
                self.members.extend((is(last, ':') && is(earlier, ':')).then(|| name.clone()));
                self.plain.insert(name);
            } else if is_call {
                self.members.insert(name.clone());
                self.called.insert(name);
            }
        }
    }
}
