//! What the annotations of a package ask to have checked.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use specula_source::annotation::{Choice, Projection};
use specula_source::index::{Function, Index, Role, StateType};
use specula_source::signature::{is_named, parameters, words};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, Stmt};

use super::Sheet;
use super::evaluation::Evaluator;
use crate::gate::catalog::Catalog;
use crate::gate::facts::{Detail, Extent, Meaning};
use crate::gate::version::Version;

pub(super) fn facts(version: &Version<'_>, catalog: &Catalog<'_>, drivers: &[(&Function, Sheet)]) -> Sheet {
    let (index, mut sheet) = (&version.index, Sheet::default());
    let evaluator = Evaluator { catalog, locals: BTreeMap::new() };
    for function in &index.functions {
        let is_in = |at: &usize| version.subjects[*at].functions(index).any(|it| std::ptr::eq(it, function));
        let subjects: Vec<_> = (0..version.subjects.len()).filter(is_in).collect();
        if subjects.is_empty() {
            continue;
        }
        let (name, place) = (specula_derive::written_name(function), version.place(&function.location));
        match &function.role {
            Role::Invariant(options) => {
                let when = if options.at_quiescence { quote!(quiescence) } else { quote!() };
                let inputs = &function.signature.inputs;
                let around = Vec::from_iter(function.owner.clone());
                let code = conjuncts(catalog, &quote!(#when #inputs), &function.body.stmts, &around);
                let meaning = Meaning::Rust { name: function.name.clone(), subjects };
                sheet.add_formula(format!("invariant `{name}`"), code, place, Some(meaning));
            }
            Role::Action(options) | Role::Operation(options) => {
                sheet.add(format!("action `{name}`"), Extent::PRESENT, place.clone());
                // By position, so that an argument can be renamed.
                for (at, parameter) in parameters(&function.signature).iter().enumerate() {
                    let given = options.domains.iter().find(|domain| domain.argument == parameter.name);
                    let values = given.map(|domain| domain.values.clone());
                    let Some(values) = values.or_else(|| all_values(index, &parameter.picked().0)) else {
                        continue;
                    };
                    let key = format!("action `{name}`: the domain of argument {}", at + 1);
                    // A declared driver's pick of that name takes the domain's place.
                    let own = drivers.iter().filter(|(it, _)| version.driven_by(it).contains(&subjects[0]));
                    let picks: Vec<_> =
                        own.filter_map(|(_, it)| it.0.get(&format!("pick `{}`", parameter.name))).collect();
                    if picks.is_empty() {
                        sheet.add(&key, evaluator.extent(&values), place.clone());
                    }
                    picks.iter().for_each(|pick| sheet.add(&key, pick.extent.clone(), pick.location.clone()));
                }
            }
            Role::Unmarked if !function.steps.is_empty() => {
                sheet.add(format!("action `{name}`"), Extent::number(function.steps.len()), place);
            }
            _ => {}
        }
        add_choices(&mut sheet, version, &evaluator, function, function.body.to_token_stream());
    }
    for name in catalog.types_within(index.types.iter().map(|state| state.name.clone())) {
        match index.state_type(&name) {
            Some(state) => add_state(&mut sheet, version, catalog, state),
            None => sheet.add(format!("type `{name}`"), Extent::Recorded(Detail::Opaque), None),
        }
    }
    sheet
}

/// The domain of an argument that needs none.
fn all_values(index: &Index, ty: &syn::Type) -> Option<Expr> {
    if is_named(ty, "bool") {
        return Some(syn::parse_quote!([false, true]));
    }
    let (_, declared) = index.plain_enum(ty)?;
    let (name, variants) = (&declared.ident, declared.variants.iter().map(|variant| &variant.ident));
    Some(syn::parse_quote!([#(#name::#variants),*]))
}

/// The digests of what a body's result is the conjunction of. More of them can only be stronger.
pub(super) fn conjuncts(
    catalog: &Catalog<'_>,
    context: &TokenStream,
    body: &[Stmt],
    around: &[String],
) -> Extent {
    fn split<'e>(expr: &'e Expr, parts: &mut Vec<&'e Expr>) {
        match expr {
            Expr::Paren(inner) => split(&inner.expr, parts),
            Expr::Binary(both) if matches!(both.op, BinOp::And(_)) => {
                [&both.left, &both.right].into_iter().for_each(|side| split(side, parts));
            }
            _ => parts.push(expr),
        }
    }
    let (mut parts, mut code) = (Vec::new(), BTreeSet::new());
    match body {
        [before @ .., Stmt::Expr(result, None)] if !words(result).iter().any(|word| word == "return") => {
            split(result, &mut parts);
            code.extend(parts.iter().map(|part| catalog.digest(&quote!(#context #(#before)* #part), around)));
        }
        _ => _ = code.insert(catalog.digest(&quote!(#context #(#body)*), around)),
    }
    Extent::Code { code }
}

/// A `choose!` is a fault, or an answer of the environment. It may stand inside other macros.
fn add_choices(
    sheet: &mut Sheet,
    version: &Version<'_>,
    evaluator: &Evaluator<'_>,
    function: &Function,
    code: TokenStream,
) {
    let tokens: Vec<_> = code.into_iter().collect();
    for (at, token) in tokens.iter().enumerate() {
        let TokenTree::Group(group) = token else { continue };
        let is_choice =
            matches!(&tokens[..at], [.., TokenTree::Ident(name), TokenTree::Punct(_)] if name == "choose");
        if let Some(Ok(choice)) = is_choice.then(|| syn::parse2::<Choice>(group.stream())) {
            let values = choice.values.as_ref().map_or(Extent::PRESENT, |values| evaluator.extent(values));
            sheet.add(format!("choice `{}`", choice.name), values, version.place(&function.location));
        }
        add_choices(sheet, version, evaluator, function, group.stream());
    }
}

fn add_state(sheet: &mut Sheet, version: &Version<'_>, catalog: &Catalog<'_>, state: &StateType) {
    let (name, place) = (&state.name, version.place(&state.location));
    sheet.add(format!("type `{name}`"), Extent::Recorded(Detail::Whole), place.clone());
    for (view, value) in &state.options.views {
        let code = Extent::code(catalog.digest(value, std::slice::from_ref(name)));
        sheet.add(format!("type `{name}`: view `{view}`"), code, place.clone());
    }
    for (at, (field, options)) in state.fields.iter().enumerate() {
        let extent = match &options.projection {
            Projection::Whole => Extent::Recorded(Detail::Whole),
            Projection::Length => Extent::Recorded(Detail::Length),
            Projection::With(function) => {
                Extent::Through { with: catalog.digest(function, &words(&field.ty)) }
            }
            // Some types are skipped unasked, since they hold no state.
            Projection::Skip if !field.attrs.iter().flat_map(words).any(|word| word == "skip") => continue,
            Projection::Skip => Extent::Recorded(Detail::Skipped),
        };
        let span = field.ident.as_ref().map_or(field.ty.span(), syn::Ident::span);
        let place = version.place(&specula_source::index::Location::of(&state.location.file, span));
        let field = field.ident.as_ref().map_or(at.to_string(), ToString::to_string);
        sheet.add(format!("type `{name}`: field `{field}`"), extent, place);
    }
}
