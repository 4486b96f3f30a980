//! `#[driver]`: the function with shims at its synchronisation points, and the test that runs it.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use specula_source::annotation::check_driver;
use specula_source::signature::parameters;
use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Ident};

use crate::invariant;
use crate::shims::{Naming, Shims};
use crate::support::{Mode, local, on_function, private};

pub(crate) fn expand(arguments: TokenStream, item: TokenStream, mode: Mode) -> TokenStream {
    on_function("driver", item, |mut function| {
        check_driver(arguments, &function.sig)?;
        if mode == Mode::Plain {
            return Ok(Some(TokenStream::new()));
        }
        let (private, method) = (private(), function.sig.ident.clone());
        let name = method.unraw().to_string();
        Shims { naming: Naming::Silent, function: Some(&name), receiver: None }
            .rewrite_block(&mut function.block);
        if let Some(driver) = parameters(&function.sig).pop() {
            ConcreteInvariants { driver: driver.name }.visit_block_mut(&mut function.block);
        }
        // A reproduction calls it from another module or crate.
        function.vis = syn::parse_quote!(pub);
        let test = format_ident!("specula_driver_{name}");
        let reproductions = crate::inside::tests_of(&name);
        Ok(Some(quote! {
            #[allow(missing_docs, unreachable_pub, dead_code)]
            #function

            #[test]
            #[ignore = "a driver, run by `cargo specula check`"]
            fn #test() {
                #private::harness(#name, #method);
            }

            #reproductions
        }))
    })
}

/// An invariant in `impl<T: Bound>` exists only for some `T`, so the type's own generic code cannot find it.
/// Here the types are concrete.
struct ConcreteInvariants {
    driver: Ident,
}

impl VisitMut for ConcreteInvariants {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        visit_mut::visit_expr_mut(self, expression);
        let Expr::MethodCall(call) = expression else { return };
        let driver = &self.driver;
        if !matches!(&*call.receiver, Expr::Path(path) if path.path.is_ident(driver)) {
            return;
        }
        let (private, [made, object, peers, out]) =
            (private(), ["made", "object", "peers", "out"].map(local));
        let probe = invariant::probe(&object, &peers, &out);
        let probe = quote!(|#object, #peers, #out| { #probe });
        let like = match call.method.to_string().as_str() {
            "shared" => quote!(#private::Some(#made)),
            "owned" => quote!(#made.__like()),
            "cluster" => return *expression = Expr::Verbatim(quote!(#call.__probed(#probe))),
            _ => return,
        };
        *expression =
            Expr::Verbatim(quote!((match #call { #made => { #driver.__probed(#like, #probe); #made } })));
    }
}
