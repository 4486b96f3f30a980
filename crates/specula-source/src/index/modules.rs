//! Follows `mod` declarations from each crate's root.

use std::path::{Path, PathBuf};

use quote::ToTokens;
use syn::parse::Parser;
use syn::{Attribute, Expr, Item, Lit, Meta};

use super::{Cfg, Index, Location, Module, Problem, TargetKind};

/// Ends a cycle of `#[path]` attributes.
const MAX_DEPTH: usize = 64;

pub(super) fn load(index: &mut Index, cfg: &Cfg) {
    for (target, declared) in index.targets.clone().into_iter().enumerate() {
        let is_test = declared.kind == TargetKind::Test;
        let root = Module {
            target,
            path: Vec::new(),
            file: declared.root.clone(),
            is_public: true,
            is_test,
            items: Vec::new(),
        };
        let origin = Location { file: declared.root.clone(), start: (1, 0), end: (1, 0) };
        let cfg = if is_test { &cfg.tested(true) } else { cfg };
        load_file(index, cfg, root, directory_of(&declared.root), &origin);
    }
}

fn directory_of(file: &Path) -> PathBuf {
    file.parent().unwrap_or(file).to_owned()
}

/// `children` is the folder of the module's own file modules.
fn load_file(index: &mut Index, cfg: &Cfg, module: Module, children: PathBuf, declared_at: &Location) {
    let given = index.sources.get(&module.file).cloned();
    let text = match given.map_or_else(|| std::fs::read_to_string(&module.file), Ok) {
        Ok(text) if module.path.len() <= MAX_DEPTH => text,
        other => {
            let cause =
                other.err().map_or("its modules include each other".to_owned(), |error| error.to_string());
            let message = format!("cannot read {}: {cause}", module.file.display());
            return index.problems.push(Problem { message, location: declared_at.clone() });
        }
    };
    let parsed = crate::file::parse(&text);
    index.sources.insert(module.file.clone(), text);
    match parsed {
        Ok(file) if cfg.keeps(&file.attrs, true) => {
            let beside = directory_of(&module.file);
            load_items(index, cfg, module, file.items, &children, &beside);
        }
        Ok(_) => {}
        Err(error) => index.refuse(&module.file, error),
    }
}

fn attributes_of(item: &Item) -> Vec<Attribute> {
    let leading = |input: syn::parse::ParseStream<'_>| {
        let attributes = Attribute::parse_outer(input)?;
        input.parse::<proc_macro2::TokenStream>().map(|_| attributes)
    };
    leading.parse2(item.to_token_stream()).unwrap_or_default()
}

/// `base` is where a `#[path]` starts from.
fn load_items(
    index: &mut Index,
    cfg: &Cfg,
    mut module: Module,
    items: Vec<Item>,
    children: &Path,
    base: &Path,
) {
    let mut declared = Vec::new();
    for item in items.into_iter().filter(|item| cfg.keeps(&attributes_of(item), true)) {
        match item {
            Item::Mod(inner) => declared.push(inner),
            item => module.items.push(item),
        }
    }
    let parent = index.modules.len();
    index.modules.push(module);
    for inner in declared {
        let outer = &index.modules[parent];
        let name = syn::ext::IdentExt::unraw(&inner.ident).to_string();
        let declared_at = Location::of(&outer.file, inner.ident.span());
        let mut module = Module {
            target: outer.target,
            path: outer.path.iter().cloned().chain([name.clone()]).collect(),
            file: outer.file.clone(),
            is_public: outer.is_public && matches!(inner.vis, syn::Visibility::Public(_)),
            is_test: outer.is_test || !cfg.keeps(&inner.attrs, false),
            items: Vec::new(),
        };
        let explicit = cfg.active(&inner.attrs).iter().find_map(path_attribute).map(|path| base.join(path));
        let folder = children.join(&name);
        match (inner.content, explicit) {
            (Some((_, items)), explicit) => {
                let folder = explicit.unwrap_or(folder);
                load_items(index, cfg, module, items, &folder, &folder);
            }
            (None, Some(file)) => {
                let folder = directory_of(&file);
                module.file = file.canonicalize().unwrap_or(file);
                load_file(index, cfg, module, folder, &declared_at);
            }
            (None, None) => {
                let nested = folder.join("mod.rs");
                module.file = if nested.exists() { nested } else { children.join(format!("{name}.rs")) };
                load_file(index, cfg, module, folder, &declared_at);
            }
        }
    }
}

fn path_attribute(meta: &Meta) -> Option<String> {
    match &meta.require_name_value().ok().filter(|pair| pair.path.is_ident("path"))?.value {
        Expr::Lit(syn::ExprLit { lit: Lit::Str(path), .. }) => Some(path.value()),
        _ => None,
    }
}
