//! The arguments of the standard macros that evaluate them as ordinary expressions.
//!
//! What any other macro does with its tokens is unknown. `debug_assert!` is left out too, so that a build's
//! profile cannot change the steps.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::{Expr, Macro, Token};

pub struct Arguments {
    pub expressions: Vec<Expr>,
    /// A pattern, or a message that is evaluated only on failure.
    rest: TokenStream,
}

impl Arguments {
    pub fn of(call: &Macro) -> Option<Arguments> {
        let count = match call.path.segments.last()?.ident.to_string().trim_start_matches("r#") {
            "assert" | "matches" | "ready" | "try" => 1,
            "assert_eq" | "assert_ne" => 2,
            "vec" | "format" | "print" | "println" | "eprint" | "eprintln" | "write" | "writeln" => {
                usize::MAX
            }
            _ => return None,
        };
        let read = |input: ParseStream<'_>| {
            let mut expressions = Vec::new();
            while expressions.len() < count && !input.is_empty() {
                expressions.push(input.parse()?);
                if !input.is_empty() {
                    input.parse::<Token![,]>()?;
                }
            }
            Ok(Arguments { expressions, rest: input.parse()? })
        };
        read.parse2(call.tokens.clone()).ok().filter(|_| !has_fragment(call.tokens.clone()))
    }

    /// Puts the expressions back, if they have changed. An assertion fails with the same words as before.
    pub fn store(self, call: &mut Macro) {
        let Some(original) = Arguments::of(call) else { return };
        let text = |expressions: &[Expr]| quote!(#(#expressions),*).to_string();
        if text(&self.expressions) == text(&original.expressions) {
            return;
        }
        let Arguments { expressions, mut rest } = self;
        if let Some(name) = call.path.segments.last().filter(|last| last.ident == "assert" && rest.is_empty())
        {
            let condition = &call.tokens;
            rest = quote_spanned!(name.ident.span()=> "{}", concat!("assertion failed: ", stringify!(#condition)));
        }
        let comma = (!rest.is_empty()).then(<Token![,]>::default);
        call.tokens = quote!(#(#expressions),* #comma #rest);
    }
}

/// A fragment of `macro_rules!` would lose its precedence on the way back.
fn has_fragment(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => group.delimiter() == Delimiter::None || has_fragment(group.stream()),
        _ => false,
    })
}
