//! Tells a `RwLock`'s `read()` and an atomic's `load(order)` from those of anything else, where no shim does.

use std::collections::BTreeSet;

use quote::ToTokens;
use syn::Expr;
use syn::visit::{self, Visit};

use super::Index;
use crate::points::{ORDERINGS, PointKind};
use crate::signature::words;

/// A type, and the fields, constants, statics, parameters and aliases that are declared with it.
struct Holders(BTreeSet<String>);

impl Holders {
    fn of(index: &Index, ty: &str) -> Holders {
        let mut holders = Holders([ty.to_owned()].into());
        if index.sources.values().any(|text| text.contains(ty)) {
            let items = || index.modules.iter().flat_map(|module| &module.items);
            // Twice, since an alias may stand after its use.
            items().chain(items()).for_each(|item| holders.visit_item(item));
        }
        holders
    }

    fn add(&mut self, name: &impl ToTokens, ty: &syn::Type) {
        if words(ty).iter().any(|word| self.0.contains(word) && word.starts_with(char::is_uppercase)) {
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

    fn visit_impl_item_const(&mut self, constant: &syn::ImplItemConst) {
        self.add(&constant.ident, &constant.ty);
    }

    fn visit_local(&mut self, local: &syn::Local) {
        let is_ordering = |word: &String| ORDERINGS.contains(&word.as_str());
        if let (true, Some(init)) = (self.0.contains("Ordering"), &local.init)
            && matches!(*init.expr, Expr::Path(_) | Expr::If(_) | Expr::Match(_))
            && words(&init.expr).iter().any(is_ordering)
        {
            self.0.extend(words(&local.pat).pop());
        }
        visit::visit_local(self, local);
    }

    fn visit_item(&mut self, item: &syn::Item) {
        match item {
            syn::Item::Const(it) => self.add(&it.ident, &it.ty),
            syn::Item::Static(it) => self.add(&it.ident, &it.ty),
            syn::Item::Type(it) => self.add(&it.ident, &it.ty),
            _ => visit::visit_item(self, item),
        }
    }
}

pub(super) fn settle(index: &mut Index) {
    let (locks, orderings) = (Holders::of(index, "RwLock"), Holders::of(index, "Ordering"));
    for function in &mut index.functions {
        function.unseen_points.retain_mut(|(_, point, name)| {
            point.is_certain |= match point.kind {
                PointKind::Notify => return true,
                PointKind::Atomic(_) => orderings.0.contains(name),
                _ => locks.0.contains(name),
            };
            point.is_certain
        });
    }
}
