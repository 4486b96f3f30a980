//! The types, fields and functions that have only changed their names.

use std::collections::{BTreeMap, BTreeSet};

use quote::{ToTokens, quote};
use specula_source::index::Index;
use specula_source::signature::parameters;
use syn::Item;

use super::catalog::Catalog;

/// One rename can hide another, as a type's does its methods'.
const ROUNDS: usize = 3;
/// Marks what an action is known by when its body has changed too: its type and its signature.
const STEP: &str = "step";

/// From the old name to the new. Both versions are read through it, so a namesake that stays does no harm.
#[derive(Default)]
pub(super) struct Renames(BTreeMap<String, String>);

/// The names of a version's declarations, by all else that they say.
#[derive(Default)]
struct Declarations(BTreeMap<String, BTreeSet<String>>);

impl Renames {
    pub(super) fn between(old: &Index, new: &Index) -> Renames {
        let mut renames = Renames::default();
        for _ in 0..ROUNDS {
            let [before, after] = [old, new].map(|index| Declarations::of(index, &renames));
            let mut found = Vec::new();
            for (content, names) in &before.0 {
                let Some(now) = after.0.get(content) else { continue };
                let (gone, come): (Vec<_>, Vec<_>) =
                    (names.difference(now).collect(), now.difference(names).collect());
                // Where each version has both names, reading one as the other would hide a change.
                if let ([gone], [come]) = (gone.as_slice(), come.as_slice())
                    && !(after.has(gone) && (before.has(come) || content.starts_with(STEP)))
                {
                    found.push(((*gone).clone(), (*come).clone()));
                }
            }
            if found.is_empty() {
                break;
            }
            renames.0.extend(found);
        }
        renames
    }

    pub(super) fn of<'a>(&'a self, name: &'a str) -> &'a str {
        self.0.get(name).map_or(name, String::as_str)
    }

    pub(super) fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(old, new)| (old.as_str(), new.as_str()))
    }

    /// A text with the new name for each word.
    pub(super) fn within(&self, text: &str) -> String {
        let is_gap = |c: char| !c.is_alphanumeric() && c != '_';
        let renamed = |piece: &str| {
            let word = piece.trim_end_matches(is_gap);
            format!("{}{}", self.of(word), &piece[word.len()..])
        };
        text.split_inclusive(is_gap).map(renamed).collect()
    }
}

impl Declarations {
    fn of(index: &Index, renames: &Renames) -> Declarations {
        let (catalog, mut all) = (Catalog::new([index], renames), Declarations::default());
        let mut add = |content: String, name: String| {
            all.0.entry(content).or_default().insert(renames.of(&name).to_owned());
        };
        for function in &index.functions {
            let (inputs, body) = (&function.signature.inputs, &function.body);
            let owner = function.owner.as_deref().map(|owner| renames.of(owner));
            add(format!("fn {owner:?} {}", catalog.text(&quote!(#inputs #body))), function.name.clone());
            if !function.steps.is_empty() {
                let types = parameters(&function.signature).into_iter().map(|parameter| parameter.ty);
                let output = &function.signature.output;
                add(
                    format!("{STEP} {owner:?} {}", catalog.text(&quote!(#(#types),* #output))),
                    function.name.clone(),
                );
            }
        }
        for item in index.modules.iter().flat_map(|module| &module.items) {
            match item {
                Item::Struct(it) => {
                    let types: Vec<_> = it.fields.iter().map(|field| catalog.text(&field.ty)).collect();
                    add(format!("struct {types:?}"), it.ident.to_string());
                    let owner = it.ident.to_string();
                    for (at, (field, ty)) in it.fields.iter().zip(types).enumerate() {
                        let name = field.ident.to_token_stream().to_string();
                        add(format!("field {at} of {}: {ty}", renames.of(&owner)), name);
                    }
                }
                Item::Enum(it) => add(format!("enum {}", catalog.text(&it.variants)), it.ident.to_string()),
                Item::Const(it) => add(format!("const {}", catalog.text(&it.expr)), it.ident.to_string()),
                _ => {}
            }
        }
        all
    }

    fn has(&self, name: &str) -> bool {
        self.0.values().any(|names| names.contains(name))
    }
}
