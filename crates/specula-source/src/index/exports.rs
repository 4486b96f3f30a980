//! The path by which another crate reaches an item, through `pub use` where its module is private.

use syn::{Item, UseTree, Visibility};

use super::Module;

/// Longer chains of re-exports are cycles of globs.
const MAX_HOPS: usize = 8;

/// One leaf of a `use` tree.
pub(super) struct Import {
    /// Without the last name.
    pub(super) from: Vec<String>,
    /// The name there and the name here; `None` for `*`.
    pub(super) names: Option<(String, String)>,
}

pub(super) fn imports(module: &Module, public_only: bool) -> Vec<Import> {
    fn flatten(tree: &UseTree, mut from: Vec<String>, all: &mut Vec<Import>) {
        match tree {
            UseTree::Path(path) => {
                from.push(path.ident.to_string());
                flatten(&path.tree, from, all);
            }
            UseTree::Group(group) => group.items.iter().for_each(|tree| flatten(tree, from.clone(), all)),
            UseTree::Name(name) => {
                all.push(Import { from, names: Some((name.ident.to_string(), name.ident.to_string())) })
            }
            UseTree::Rename(name) => {
                all.push(Import { from, names: Some((name.ident.to_string(), name.rename.to_string())) })
            }
            UseTree::Glob(_) => all.push(Import { from, names: None }),
        }
    }
    let mut all = Vec::new();
    for item in &module.items {
        if let Item::Use(import) = item
            && (!public_only || matches!(import.vis, Visibility::Public(_)))
        {
            flatten(&import.tree, Vec::new(), &mut all);
        }
    }
    all
}

/// The module that a path in a `use` of `within` names. Edition 2015 starts such paths at the root.
fn resolve(modules: &[Module], within: &Module, path: &[String]) -> Option<usize> {
    [within.path.clone(), Vec::new()].into_iter().find_map(|mut at| {
        for segment in path {
            match segment.as_str() {
                "crate" => at.clear(),
                "self" => {}
                "super" => drop(at.pop()),
                _ => at.push(segment.clone()),
            }
        }
        modules.iter().position(|module| module.target == within.target && module.path == at)
    })
}

/// The name under which `exporter` offers the item `name` of the module `home`.
fn exported_as(modules: &[Module], exporter: usize, home: usize, name: &str, hops: usize) -> Option<String> {
    if exporter == home {
        return Some(name.to_owned());
    }
    let module = modules.get(exporter).filter(|_| hops < MAX_HOPS)?;
    imports(module, true).into_iter().find_map(|import| {
        let there = exported_as(modules, resolve(modules, module, &import.from)?, home, name, hops + 1)?;
        match import.names {
            None => Some(there),
            Some((original, here)) => (original == there).then_some(here),
        }
    })
}

pub(super) fn public_path(modules: &[Module], home: usize, name: &str) -> Option<Vec<String>> {
    let is_open =
        |module: &Module| module.is_public && !module.is_test && module.target == modules[home].target;
    let paths =
        modules.iter().enumerate().filter(|(_, module)| is_open(module)).filter_map(|(exporter, module)| {
            Some(
                module
                    .path
                    .iter()
                    .cloned()
                    .chain([exported_as(modules, exporter, home, name, 0)?])
                    .collect::<Vec<_>>(),
            )
        });
    paths.min_by_key(Vec::len)
}
