//! What ties a written part of a model to the code that it stands for.

use std::collections::BTreeSet;

use quote::ToTokens;
use specula_source::index::{Function, Index};
use specula_source::signature::words;
use syn::{ImplItem, Item};

/// How model.toml names a function of the package.
pub fn written_name(function: &Function) -> String {
    function.owner.as_ref().map_or(function.name.clone(), |owner| format!("{owner}::{}", function.name))
}

/// A hash of the function's tokens, and of those of every function and constant that it names, and so on.
/// Comments, layout and the place in a file do not count.
pub fn fingerprint(index: &Index, function: &Function) -> String {
    let text_of = |function: &Function| {
        format!("{} {}", function.signature.to_token_stream(), function.body.to_token_stream())
    };
    let is_shipped = |module: usize| !index.modules[module].is_test;
    let functions = index.functions.iter().filter(|other| is_shipped(other.module));
    let mut others: Vec<_> =
        functions.map(|other| (other.name.clone(), text_of(other), words(&other.body))).collect();
    for item in index.modules.iter().filter(|module| !module.is_test).flat_map(|module| &module.items) {
        let constant = |name: &syn::Ident, value: &syn::Expr| {
            (name.to_string(), value.to_token_stream().to_string(), words(value))
        };
        match item {
            Item::Const(it) => others.push(constant(&it.ident, &it.expr)),
            Item::Static(it) => others.push(constant(&it.ident, &it.expr)),
            Item::Impl(block) => others.extend(block.items.iter().filter_map(|inner| match inner {
                ImplItem::Const(it) => Some(constant(&it.ident, &it.expr)),
                _ => None,
            })),
            _ => {}
        }
    }
    let (mut texts, mut named) = (BTreeSet::from([text_of(function)]), words(&function.body));
    while let Some(word) = named.pop() {
        for (name, text, mentioned) in others.extract_if(.., |(name, ..)| *name == word) {
            texts.insert(format!("{name} {text}"));
            named.extend(mentioned);
        }
    }
    // FNV-1a, which stays the same from one release of Rust to the next.
    let bytes = texts.iter().flat_map(|text| text.bytes()).filter(|byte| !byte.is_ascii_whitespace());
    format!(
        "{:016x}",
        bytes.fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte))
            .wrapping_mul(0x100_0000_01b3))
    )
}
