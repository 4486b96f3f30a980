//! Pieces that all the expansions use.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use specula_source::legacy;
use specula_source::names::Names;
use syn::visit_mut::VisitMut;
use syn::{Error, Ident, ItemFn};

use crate::fragments::Fragments;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Plain,
    Recording,
}

/// A local name that the user's code cannot see.
pub(crate) fn local(name: &str) -> Ident {
    Ident::new(&format!("__specula_{name}"), Span::mixed_site())
}

pub(crate) fn private() -> TokenStream {
    quote!(::specula::__private)
}

pub(crate) fn import_probes() -> TokenStream {
    let private = private();
    quote!(use #private::probes::*;)
}

/// Records `*value` in the encoder `out`.
pub(crate) fn observe(value: impl ToTokens, out: &Ident) -> TokenStream {
    let private = private();
    quote!(#private::observe!(#value, #out))
}

/// `Some(&dyn State)` if `*object` is of a marked type.
pub(crate) fn subject(object: Option<TokenStream>) -> TokenStream {
    let private = private();
    object.map_or(quote!(#private::None), |object| quote!((&&#private::Probe(#object)).specula_state()))
}

/// A `match` would try to coerce its value to what `&mut value` is expected to point to; a receiver does not.
pub(crate) fn uncoerced(value: TokenStream) -> TokenStream {
    let private = private();
    quote!(#private::Uncoerced(#value).into_inner())
}

/// The file and line of a token of the user's.
pub(crate) fn place(span: Span) -> TokenStream {
    quote_spanned!(span=> file!(), line!())
}

/// A `&'static Site`. Without `function` the site finds the function around it by itself.
pub(crate) fn site(action: &str, kind: &str, function: Option<&str>, span: Span) -> TokenStream {
    let (private, place, kind) = (private(), place(span), Ident::new(kind, Span::call_site()));
    let name = function.unwrap_or_default();
    let new = quote!(#private::Site::new(#action, #private::Kind::#kind, #name, #place));
    match function {
        Some(_) => quote!({ static __SPECULA_SITE: #private::Site = #new; &__SPECULA_SITE }),
        None => quote!({
            fn __specula_path() -> &'static #private::str { #private::type_name_of(__specula_path) }
            static __SPECULA_SITE: #private::Site = #new.around(__specula_path);
            &__SPECULA_SITE
        }),
    }
}

/// Expands an attribute on a function. The function stays beside an error, so that one mistake gives one error,
/// and half-typed code is left to the compiler and to rust-analyzer.
pub(crate) fn on_function(
    attribute: &str,
    item: TokenStream,
    expand: impl FnOnce(ItemFn) -> syn::Result<Option<TokenStream>>,
) -> TokenStream {
    let outcome = match legacy::parse::<ItemFn>(item.clone()) {
        Ok(mut function) => {
            Fragments.visit_item_fn_mut(&mut function);
            expand(function)
        }
        Err(_) if legacy::parse::<syn::Item>(item.clone()).is_ok() => Err(Error::new(
            Span::call_site(),
            format!("`#[specula::{attribute}]` goes on a function with a body"),
        )),
        Err(error) => Ok(Some(unreadable(item.clone(), &error))),
    };
    outcome.map_or_else(|error| beside(error, &item), |expanded| expanded.unwrap_or_else(|| item.clone()))
}

/// A function that does not parse is half typed, and the compiler has said so. If it compiles all the same, it must
/// not go unrecorded in silence, so it gets an error that comes only after every other stage has passed.
fn unreadable(function: TokenStream, error: &Error) -> TokenStream {
    let mut tokens: Vec<_> = function.into_iter().collect();
    if let Some(TokenTree::Group(body)) = tokens.last_mut()
        && body.delimiter() == Delimiter::Brace
    {
        let message = format!("specula cannot parse this function: {error}");
        *body =
            Group::new(Delimiter::Brace, quote!(let () = const { ::core::panic!("{}", #message) }; #body));
    }
    tokens.into_iter().collect()
}

/// `Error::to_compile_error` writes `::core`, which edition 2015 cannot resolve.
pub(crate) fn beside(error: Error, tokens: &impl ToTokens) -> TokenStream {
    let errors = error.into_iter().map(|error| {
        let message = error.to_string();
        quote_spanned!(error.span()=> compile_error! { #message })
    });
    quote!(#(#errors)* #tokens)
}

/// The names of the package being compiled. The compiler starts anew for each crate; a language server does not,
/// but there these names change no diagnostic.
pub(crate) fn package_names() -> Arc<Names> {
    static KNOWN: Mutex<Option<(PathBuf, Arc<Names>)>> = Mutex::new(None);
    let Some(directory) = std::env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from) else {
        return Arc::default();
    };
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    known.take_if(|(read, _)| *read != directory);
    known.get_or_insert_with(|| (directory.clone(), Arc::new(Names::of_package(&directory)))).1.clone()
}
