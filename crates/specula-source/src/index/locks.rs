//! Tells the `read()` and `write()` of a `RwLock` from those of anything else, where no shim does.

use std::collections::BTreeSet;

use quote::ToTokens;
use syn::visit::{self, Visit};

use super::Index;
use crate::points::PointKind;
use crate::signature::words;

/// The fields, statics, parameters and aliases that are declared with a `RwLock`.
#[derive(Default)]
struct Holders(BTreeSet<String>);

impl Holders {
    fn add(&mut self, name: &impl ToTokens, ty: &syn::Type) {
        let is_lock = |word: &String| {
            word == "RwLock" || (self.0.contains(word) && word.starts_with(char::is_uppercase))
        };
        if words(ty).iter().any(is_lock) {
            self.0.extend(words(name).pop());
        }
    }
}

impl Visit<'_> for Holders {
    fn visit_fields(&mut self, fields: &syn::Fields) {
        fields.members().zip(fields).for_each(|(name, field)| self.add(&name, &field.ty));
    }

    fn visit_pat_type(&mut self, typed: &syn::PatType) {
        self.add(&typed.pat, &typed.ty);
    }

    fn visit_item(&mut self, item: &syn::Item) {
        match item {
            syn::Item::Static(it) => self.add(&it.ident, &it.ty),
            syn::Item::Type(it) => self.add(&it.ident, &it.ty),
            _ => visit::visit_item(self, item),
        }
    }
}

pub(super) fn settle(index: &mut Index) {
    let mut holders = Holders::default();
    if index.sources.values().any(|text| text.contains("RwLock")) {
        let items = || index.modules.iter().flat_map(|module| &module.items);
        // Twice, since an alias may stand after its use.
        items().chain(items()).for_each(|item| holders.visit_item(item));
    }
    for function in &mut index.functions {
        function.unseen_points.retain_mut(|(_, point, receiver)| {
            point.is_certain |= point.kind != PointKind::Notify && holders.0.contains(receiver);
            point.is_certain || point.kind == PointKind::Notify
        });
    }
}
