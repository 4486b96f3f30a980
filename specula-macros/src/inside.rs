//! Tests inside the user's crate, for a driver or a type that no other crate can name. The item includes them
//! itself, so that nobody has to edit its file.

use std::path::PathBuf;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use specula_source::inside::{DRIVER_VARIABLE, MODULE_PREFIX, folder_of};
use syn::Ident;

pub(crate) fn tests_of(item: &str) -> TokenStream {
    let variable = |name| std::env::var_os(name).map(PathBuf::from).unwrap_or_default();
    let entries = std::fs::read_dir(variable("CARGO_MANIFEST_DIR").join(folder_of(item)))
        .into_iter()
        .flatten()
        .flatten();
    let mut files: Vec<_> = entries
        .map(|entry| entry.path())
        .filter(|file| file.extension().is_some_and(|end| end == "rs"))
        .collect();
    files.sort();
    files.extend(
        Some(variable(DRIVER_VARIABLE))
            .filter(|file| file.parent().is_some_and(|folder| folder.ends_with(item))),
    );
    let modules = files.iter().filter_map(|file| {
        let (name, path) = (syn::parse_str::<Ident>(file.file_stem()?.to_str()?).ok()?, file.to_str()?);
        Some(quote!(#[path = #path] mod #name;))
    });
    let name = format_ident!("{MODULE_PREFIX}{item}");
    let module =
        (!files.is_empty()).then(|| quote!(#[cfg(test)] #[allow(non_snake_case)] mod #name { #(#modules)* }));
    // Reading the variable in the code too is what makes Cargo build again when it changes.
    quote!(#[cfg(test)] const _: () = { let _ = option_env!(#DRIVER_VARIABLE); }; #module)
}
