//! `step!` and `choose!`. Stable Rust allows no attribute on an expression, so these are macros.

use proc_macro2::TokenStream;
use quote::quote;
use specula_source::annotation::{Choice, Region};
use specula_source::atomicity::split_of_region;
use specula_source::branches::note_in_expression;
use specula_source::legacy;
use specula_source::points::{self, Point, PointKind, PointVisitor, Position};
use syn::Expr;
use syn::ext::IdentExt;
use syn::visit_mut::VisitMut;

use crate::fragments::Fragments;
use crate::shims::{Naming, Shims};
use crate::spawns::Spawns;
use crate::support::{Mode, beside, import_probes, local, observe, private, site, subject, uncoerced};

pub(crate) fn step(input: TokenStream, mode: Mode) -> TokenStream {
    let Region { receiver, name, mut body } = match legacy::parse(input) {
        Ok(region) => region,
        Err(error) => return failed(error, &TokenStream::new()),
    };
    Fragments.visit_expr_mut(&mut body);
    if let Some(split) = split_of_region(&body) {
        return failed(
            split.to_error(&format!("step `{name}`"), "give each a `step!` of its own"),
            &quote!(#body),
        );
    }
    if mode == Mode::Plain {
        return quote!((#body));
    }
    let (private, probes, [step, result, out]) =
        (private(), import_probes(), ["step", "result", "out"].map(local));
    let action = name.unraw().to_string();
    note_in_expression(&mut body, &crate::forks::note);
    Spawns::default().visit_expr_mut(&mut body);
    let mut blocks = Blocks(false);
    points::visit_expression(&mut body, &mut blocks);
    let naming = if blocks.0 { Naming::Region(&action) } else { Naming::Silent };
    Shims { naming, function: None, receiver }.rewrite_expression(&mut body);
    if blocks.0 {
        return quote!((#body));
    }
    let (site, subject) =
        (site(&action, "Step", None, name.span()), subject(receiver.map(|receiver| quote!(#receiver))));
    let value = observe(quote!(&#result), &out);
    // A `let` would end the temporaries of the user's expression early.
    uncoerced(quote! {
        match ({ #probes let #step = #private::Step::begin(#site, false); #step.enter(#subject, |_| {}); #step }, #body) {
            (#step, #result) => { #probes #step.leave(#subject, #private::Some(&|#out| #value)); #result }
        }
    })
}

pub(crate) fn choose(input: TokenStream, mode: Mode) -> TokenStream {
    let Choice { name, values, mut own } = match legacy::parse(input) {
        Ok(choice) => choice,
        Err(error) => return failed(error, &TokenStream::new()),
    };
    Fragments.visit_expr_mut(&mut own);
    if mode == Mode::Plain {
        return quote!((#own));
    }
    let (private, site) = (private(), site(&name.unraw().to_string(), "Segment", None, name.span()));
    let values = values.map_or(quote!([false, true]), |values| quote!(#values));
    quote!(#private::choose(#site, #own, || #values))
}

fn failed(error: syn::Error, expression: &TokenStream) -> TokenStream {
    // With no expression to keep, one that never ends fits wherever the macro stands.
    let content = beside(error, &if expression.is_empty() { quote!(loop {}) } else { expression.clone() });
    quote!({ #content })
}

/// Finds an await or a wait: others run in the middle of those, so the step starts there.
struct Blocks(bool);

impl PointVisitor for Blocks {
    fn point(&mut self, point: Point, position: Position, _: &mut Expr) {
        self.0 |= !position.is_detached && matches!(point.kind, PointKind::Await | PointKind::Wait);
    }
}
