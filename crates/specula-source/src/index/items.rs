//! Finds the marked types and all functions of each module.

use std::collections::HashSet;

use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, ImplItem, Item, Meta, Result, TraitItem, Visibility};

use super::exports::{Import, imports};
use super::{Cfg, Function, Index, Location, Role, StateType, bodies};
use crate::annotation::{ActionOptions, FieldOptions, InvariantOptions, StateOptions, check_driver};
use crate::signature::words;

/// Tells our attributes and macros from others of the same name.
pub(super) struct Scope(Vec<Import>);

impl Scope {
    /// The name that the path has in the `specula` crate.
    pub(super) fn ours(&self, path: &syn::Path) -> Option<String> {
        let names: Vec<_> = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        match names.as_slice() {
            [first, name] if first == "specula" => Some(name.clone()),
            [name] => self.0.iter().find_map(|import| match &import.names {
                None => Some(name.clone()),
                Some((original, here)) => (here == name).then(|| original.clone()),
            }),
            _ => None,
        }
    }

    fn marks(&self, cfg: &Cfg, attributes: &[Attribute]) -> Vec<(String, TokenStream)> {
        let arguments = |meta: &Meta| meta.require_list().map(|list| list.tokens.clone()).unwrap_or_default();
        cfg.active(attributes)
            .iter()
            .filter_map(|meta| Some((self.ours(meta.path())?, arguments(meta))))
            .collect()
    }
}

struct Reader<'a> {
    index: &'a mut Index,
    cfg: &'a Cfg,
    module: usize,
    scope: Scope,
}

pub(super) fn collect(index: &mut Index, cfg: &Cfg) {
    let mut read = HashSet::new();
    for module in 0..index.modules.len() {
        let current = &index.modules[module];
        // Test crates often share a file.
        let Some(first) = current.items.first() else { continue };
        if !read.insert((current.file.clone(), first.span().start())) {
            continue;
        }
        // `use super::*` and `#[macro_use]` bring names from other modules.
        let around = index
            .modules
            .iter()
            .filter(|other| other.target == current.target && current.path.starts_with(&other.path));
        let ours =
            around.flat_map(|module| imports(module, false)).filter(|import| import.from == ["specula"]);
        let (scope, items) = (Scope(ours.collect()), current.items.clone());
        let mut reader = Reader { index, cfg, module, scope };
        items.into_iter().for_each(|item| reader.item(item));
    }
    let defaults: HashSet<_> = index
        .functions
        .iter()
        .filter(|function| function.in_trait_impl && function.name == "default")
        .filter_map(|function| function.owner.clone())
        .collect();
    index.types.iter_mut().for_each(|state| state.has_default |= defaults.contains(&state.name));
}

impl Reader<'_> {
    fn report(&mut self, outcome: Result<()>) {
        let file = self.index.modules[self.module].file.clone();
        outcome.unwrap_or_else(|error| self.index.refuse(&file, error));
    }

    fn item(&mut self, item: Item) {
        let outcome = match item {
            Item::Struct(declared) => self.state(declared.into()),
            Item::Enum(declared) => self.state(declared.into()),
            Item::Fn(function) => {
                self.function(&function.attrs, &function.vis, function.sig, *function.block, None, false)
            }
            Item::Impl(block) => {
                let owner = match &*block.self_ty {
                    syn::Type::Path(path) => path.path.segments.last().map(|last| last.ident.to_string()),
                    _ => None,
                };
                for inner in block.items {
                    if let ImplItem::Fn(method) = inner {
                        let outcome = self.function(
                            &method.attrs,
                            &method.vis,
                            method.sig,
                            method.block,
                            owner.clone(),
                            block.trait_.is_some(),
                        );
                        self.report(outcome);
                    }
                }
                Ok(())
            }
            Item::Trait(block) => block.items.into_iter().try_for_each(|inner| match inner {
                TraitItem::Fn(syn::TraitItemFn { attrs, sig, default: Some(body), .. }) => {
                    self.function(&attrs, &Visibility::Inherited, sig, body, None, true)
                }
                _ => Ok(()),
            }),
            _ => Ok(()),
        };
        self.report(outcome);
    }

    fn state(&mut self, item: syn::DeriveInput) -> Result<()> {
        let Some((_, arguments)) =
            self.scope.marks(self.cfg, &item.attrs).into_iter().find(|(name, _)| name == "state")
        else {
            return Ok(());
        };
        let fields =
            if let syn::Data::Struct(data) = &item.data { data.fields.iter().collect() } else { Vec::new() };
        let fields = fields
            .into_iter()
            .filter(|field| self.cfg.keeps(&field.attrs, true))
            .map(|field| Ok((field.clone(), FieldOptions::of(field)?)));
        let name = item.ident.to_string();
        let derives_default =
            |meta: &Meta| meta.path().is_ident("derive") && words(meta).iter().any(|word| word == "Default");
        self.index.types.push(StateType {
            module: self.module,
            location: Location::of(&self.index.modules[self.module].file, item.ident.span()),
            options: StateOptions::parse(arguments)?,
            fields: fields.collect::<Result<_>>()?,
            has_default: self.cfg.active(&item.attrs).iter().any(derives_default),
            public_path: self
                .index
                .public_path(self.module, &name)
                .filter(|_| matches!(item.vis, Visibility::Public(_))),
            name,
            item,
        });
        Ok(())
    }

    fn function(
        &mut self,
        attributes: &[Attribute],
        visibility: &Visibility,
        signature: syn::Signature,
        body: syn::Block,
        owner: Option<String>,
        in_trait_impl: bool,
    ) -> Result<()> {
        if !self.cfg.keeps(attributes, true) {
            return Ok(());
        }
        let mut role = Role::Unmarked;
        for (name, arguments) in self.scope.marks(self.cfg, attributes) {
            role = match name.as_str() {
                "action" => Role::Action(ActionOptions::parse(arguments, &signature)?),
                "operation" => Role::Operation(ActionOptions::parse(arguments, &signature)?),
                "invariant" => Role::Invariant(InvariantOptions::parse(arguments, &signature)?),
                "driver" => check_driver(arguments, &signature).map(|()| Role::Driver)?,
                _ => continue,
            };
        }
        let mut function = Function {
            name: signature.ident.unraw().to_string(),
            owner,
            in_trait_impl,
            is_public: matches!(visibility, Visibility::Public(_)),
            module: self.module,
            location: Location::of(&self.index.modules[self.module].file, signature.ident.span()),
            last_line: body.brace_token.span.close().end().line,
            role,
            signature,
            body,
            steps: Vec::new(),
            weak_orderings: Vec::new(),
            unseen_points: Vec::new(),
            waits_on: Vec::new(),
            callees: Vec::new(),
        };
        bodies::read(&mut function, &self.scope);
        let is_shipped = !self.index.modules[self.module].is_test;
        let is_kept = |item: &&Item| match item {
            Item::Fn(syn::ItemFn { attrs, .. }) | Item::Impl(syn::ItemImpl { attrs, .. }) => {
                is_shipped && self.cfg.keeps(attrs, true)
            }
            _ => false,
        };
        let inner: Vec<_> = function.inner_items().into_iter().filter(is_kept).cloned().collect();
        self.index.functions.push(function);
        inner.into_iter().for_each(|item| self.item(item));
        Ok(())
    }
}
