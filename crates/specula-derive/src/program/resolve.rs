//! From a path in the source to the item that it names.

use specula_source::index::TargetKind;

use super::{Definition, LIBRARY_SCOPE, Program, Scope, address, name_of};
use crate::types::Kind;

/// Longer chains of imports are cycles.
const MAX_HOPS: usize = 12;
pub(crate) const STANDARD: [&str; 3] = ["std", "core", "alloc"];

#[derive(Clone)]
pub(crate) enum Resolved<'a> {
    /// With the number of segments that follow it, as `new` follows `Vec`.
    Item(Definition<'a>, usize),
    /// A type that is built in, the number of its arguments, and the segments that follow.
    Builtin(Kind, usize, usize),
    /// `Box` and the like, which are their content.
    Erased(usize),
    /// A path into another crate that the library does not describe.
    Foreign(Vec<String>),
}

impl<'a> Program<'a> {
    pub(crate) fn resolve(&self, scope: usize, path: &syn::Path) -> Resolved<'a> {
        let resolve = || {
            let names: Vec<_> = path.segments.iter().map(|segment| name_of(&segment.ident)).collect();
            self.resolve_names(scope, &names, MAX_HOPS)
        };
        self.resolved.borrow_mut().entry((scope, address(path))).or_insert_with(resolve).clone()
    }

    pub(super) fn resolve_name(&self, scope: usize, name: &str) -> Resolved<'a> {
        self.resolve_names(scope, &[name.to_owned()], MAX_HOPS)
    }

    /// Whether the package has a macro of this name.
    pub(crate) fn defines_macro(&self, name: &str) -> bool {
        let name = format!("{name}!");
        self.scopes.iter().any(|scope| scope.items.contains_key(&name))
    }

    fn resolve_names(&self, scope: usize, names: &[String], hops: usize) -> Resolved<'a> {
        if let (LIBRARY_SCOPE, [first, rest @ ..]) = (scope, names)
            && let Some(item) = self.library(first)
        {
            return self.follow(item, rest, MAX_HOPS);
        }
        let (Some(module), Some((first, rest)), 1..) = (self.scopes[scope].module, names.split_first(), hops)
        else {
            return self.outside(names);
        };
        let (target, path) = (self.index.modules[module].target, &self.index.modules[module].path);
        let start = match first.as_str() {
            "crate" => self.module_scope(target, &[]),
            "self" => Some(module + 1),
            "super" => path.split_last().and_then(|(_, outer)| self.module_scope(target, outer)),
            _ => None,
        };
        if let Some(start) = start {
            return self.follow(Definition::Module(start), rest, hops);
        }
        let mut around = std::iter::successors(Some(scope), |scope| self.scopes[*scope].outer);
        let library =
            self.index.targets.iter().position(|target| {
                target.kind == TargetKind::Library && target.name.replace('-', "_") == *first
            });
        around
            .find_map(|scope| self.within(scope, names, hops))
            .or_else(|| Some(self.follow(Definition::Module(self.module_scope(library?, &[])?), rest, hops)))
            // Edition 2015 starts an import at the root.
            .or_else(|| {
                self.within(
                    self.module_scope(target, &[]).filter(|_| hops < MAX_HOPS && !rest.is_empty())?,
                    names,
                    hops - 1,
                )
            })
            .unwrap_or_else(|| self.outside(names))
    }

    /// Looks the first name up among the items and imports of one scope.
    fn within(&self, scope: usize, names: &[String], hops: usize) -> Option<Resolved<'a>> {
        let (first, rest) = names.split_first().filter(|_| hops > 0)?;
        let Scope { items, imports, .. } = &self.scopes[scope];
        if let Some(item) = items.get(first) {
            return Some(self.follow(*item, rest, hops));
        }
        if let Some((_, path)) =
            imports.iter().find(|(name, path)| name.as_ref() == Some(first) && path[0] != *first)
        {
            return Some(self.resolve_names(scope, &[path, rest].concat(), hops - 1));
        }
        let mut globs = imports.iter().filter(|(name, path)| {
            name.is_none() && path.first() != Some(first) && !STANDARD.contains(&first.as_str())
        });
        globs.find_map(|(_, path)| match self.resolve_names(scope, path, hops / 2) {
            Resolved::Item(Definition::Module(from), 0) => self.within(from, names, hops - 2.min(hops)),
            Resolved::Item(from @ Definition::Adt(_), 0) => Some(self.follow(from, names, hops))
                .filter(|found| matches!(found, Resolved::Item(Definition::Variant(..), _))),
            Resolved::Foreign(from) => Some(self.outside(&[&from, names].concat()))
                .filter(|found| !matches!(found, Resolved::Foreign(_))),
            _ => None,
        })
    }

    fn follow(&self, item: Definition<'a>, rest: &[String], hops: usize) -> Resolved<'a> {
        let found = match (item, rest.first()) {
            (Definition::Module(scope), Some(next)) if next == "super" => {
                Some(self.resolve_names(scope, rest, hops))
            }
            (Definition::Module(scope), Some(_)) => {
                Some(self.within(scope, rest, hops - 1).unwrap_or_else(|| Resolved::Foreign(rest.to_vec())))
            }
            (Definition::Adt(adt), Some(next)) if self.adts[adt].is_enum => {
                let variant = self.adts[adt].variants.iter().position(|variant| *variant.name == **next);
                variant.map(|variant| Resolved::Item(Definition::Variant(adt, variant), rest.len() - 1))
            }
            _ => None,
        };
        found.unwrap_or(Resolved::Item(item, rest.len()))
    }

    /// The library names `std::mem::take` as `mem_take` and `parking_lot::Mutex` as `parking_lot_Mutex`.
    /// A type of the standard library may go by its own name alone.
    fn outside(&self, names: &[String]) -> Resolved<'a> {
        let is_type = |name: &String| name.starts_with(char::is_uppercase) || Kind::named(name).is_some();
        let at = names.iter().position(is_type).unwrap_or(names.len().saturating_sub(1));
        let [name, rest @ ..] = &names[at..] else { return Resolved::Foreign(Vec::new()) };
        let is_standard = at == 0 || STANDARD.contains(&names[0].as_str());
        let prefixes = if is_standard { &names[at.saturating_sub(1)..at] } else { &names[..at] };
        let prefix: Vec<_> = prefixes.iter().map(String::as_str).filter(|prefix| *prefix != "sync").collect();
        let qualified = format!("{}_{name}", prefix.join("_"));
        let plain = || self.library(name).filter(|_| is_standard && (at == 0 || is_type(name)));
        if let Some(item) = self.library(&qualified).or_else(plain) {
            return self.follow(item, rest, MAX_HOPS);
        }
        match (name.as_str(), Kind::named(name)) {
            _ if !is_standard => Resolved::Foreign(names.to_vec()),
            (_, Some((kind, count))) => Resolved::Builtin(kind, count, rest.len()),
            ("Box" | "Pin", _) => Resolved::Erased(rest.len()),
            ("Some" | "None", _) => {
                self.resolve_names(LIBRARY_SCOPE, &["Option".to_owned(), name.clone()], 0)
            }
            ("Ok" | "Err", _) => self.resolve_names(LIBRARY_SCOPE, &["Result".to_owned(), name.clone()], 0),
            _ => Resolved::Foreign(names.to_vec()),
        }
    }
}
