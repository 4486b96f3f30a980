//! Notes the branches that a step takes.

use quote::quote_spanned;
use specula_source::branches::Fork;
use syn::{Expr, parse_quote};

use crate::support::private;

/// It names no local, so a closure captures nothing new, and a future holds nothing new.
pub(crate) fn note(fork: &Fork, value: Expr) -> Expr {
    let (private, repeats) = (private(), fork.repeats);
    let place = quote_spanned!(fork.token=> file!(), line!(), column!());
    let mut call: syn::ExprCall = parse_quote!(#private::Fork::took());
    call.args.push(Expr::Verbatim(quote::quote!(#private::Fork::new(#place, #repeats))));
    // The value stays a tree, because its synchronisation points are found afterwards.
    call.args.push(value);
    Expr::Call(call)
}
