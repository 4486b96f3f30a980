//! `#[invariant]`: a hidden public method through which a driver evaluates it, and the code that finds those methods.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use specula_source::annotation::InvariantOptions;
use syn::Ident;
use syn::ext::IdentExt;

use crate::shims::{Naming, Shims};
use crate::support::{Mode, local, on_function, package_names, place, private};

fn shim_name(invariant: &str) -> Ident {
    format_ident!("__specula_invariant_{invariant}")
}

pub(crate) fn expand(arguments: TokenStream, item: TokenStream, mode: Mode) -> TokenStream {
    on_function("invariant", item.clone(), |mut function| {
        let InvariantOptions { at_quiescence, over_all } = InvariantOptions::parse(arguments, &function.sig)?;
        if mode == Mode::Plain {
            return Ok(Some(quote!(#[allow(dead_code)] #item)));
        }
        let (private, out, peers) = (private(), local("out"), local("peers"));
        let method = function.sig.ident.clone();
        let name = method.unraw().to_string();
        if function.sig.constness.is_none() {
            Shims { naming: Naming::Silent, function: Some(&name), receiver: None }
                .rewrite_block(&mut function.block);
        }
        let (shim, place) = (shim_name(&name), place(method.span()));
        let check = |call: TokenStream| quote!(#out.invariant(#name, (#place), #at_quiescence, || #call));
        let (each, all) = (check(quote!(self.#method())), check(quote!(Self::#method(#peers))));
        let check = if over_all { quote!(if let #private::Some(#peers) = #peers { #all }) } else { each };
        Ok(Some(quote! {
            #function

            #[doc(hidden)]
            pub fn #shim(&self, #peers: #private::Peers<'_, Self>, #out: &mut #private::Encoder) { #check }
        }))
    })
}

/// Calls, on the reference `object`, the shim of every invariant in the package. An inherent method comes before
/// a trait's, so the fallback trait answers only for those that the type does not have.
pub(crate) fn probe(object: &impl ToTokens, peers: &Ident, out: &Ident) -> TokenStream {
    let private = private();
    let names = package_names();
    let names = names.invariants.iter().filter(|name| syn::parse_str::<Ident>(&format!("_{name}_")).is_ok());
    let shims: Vec<_> = names.map(|name| shim_name(name)).collect();
    quote! {
        trait __SpeculaAbsent {
            #(fn #shims(&self, _: #private::Peers<'_, Self>, _: &mut #private::Encoder) {})*
        }
        impl<__SpeculaAny: ?#private::Sized> __SpeculaAbsent for __SpeculaAny {}
        #(#object.#shims(#peers, #out);)*
    }
}
