//! `#[state]`: how a type's values are recorded.

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{format_ident, quote};
use specula_source::annotation::{FieldOptions, Projection, StateOptions};
use specula_source::legacy;
use specula_source::signature::{is_primitive, words};
use syn::ext::IdentExt;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Data, DeriveInput, Error, Expr, Field, Fields, Result};

use crate::fragments::Fragments;
use crate::invariant;
use crate::shims::{Naming, Shims};
use crate::support::{Mode, beside, import_probes, local, observe, private};

pub(crate) fn expand(arguments: TokenStream, item: TokenStream, mode: Mode) -> TokenStream {
    let Ok(mut input) = legacy::parse::<DeriveInput>(item.clone()) else {
        let misplaced = Error::new(Span::call_site(), "`#[specula::state]` goes on a struct or an enum");
        let is_whole = legacy::parse::<syn::Item>(item.clone()).is_ok();
        return if is_whole { beside(misplaced, &item) } else { half_typed(item) };
    };
    Fragments.visit_derive_input_mut(&mut input);
    let bare = without_field_options(input.clone());
    let expanded = StateOptions::parse(arguments).and_then(|options| {
        let implementation = implement(&input, &options)?;
        if mode == Mode::Plain {
            return keep_projections_alive(&input, &options);
        }
        let tests = crate::inside::tests_of(&input.ident.unraw().to_string());
        Ok(quote!(#implementation #tests))
    });
    expanded.map_or_else(|error| beside(error, &bare), |addition| quote!(#bare #addition))
}

/// The tokens less the `#[specula(..)]` of their fields, which would be errors beside the user's own.
fn half_typed(item: TokenStream) -> TokenStream {
    let mut kept: Vec<TokenTree> = Vec::new();
    for token in item {
        let TokenTree::Group(group) = &token else {
            kept.push(token);
            continue;
        };
        let is_attribute = matches!(kept.last(), Some(TokenTree::Punct(mark)) if mark.as_char() == '#');
        if is_attribute && words(group).first().is_some_and(|first| first == "specula") {
            kept.pop();
        } else {
            let mut inner = Group::new(group.delimiter(), half_typed(group.stream()));
            inner.set_span(group.span());
            kept.push(inner.into());
        }
    }
    kept.into_iter().collect()
}

/// What only a projection uses would be dead code without `record`. This mentions it, and compiles to nothing.
fn keep_projections_alive(input: &DeriveInput, options: &StateOptions) -> Result<TokenStream> {
    let mut uses: Vec<_> = options
        .id
        .iter()
        .chain(options.views.iter().map(|(_, view)| view))
        .map(|view| quote!(let _ = &(#view);))
        .collect();
    for field in all_fields(&mut input.clone()) {
        if let Projection::With(view) = FieldOptions::of(field)?.projection {
            let (ty, conditions, field) = (&field.ty, conditions(&field.attrs), local("field"));
            let view = projected(&view, &field);
            uses.push(quote!(#(#conditions)* let _ = |#field: &#ty| { let _ = #view; };));
        }
    }
    let (name, (generics, arguments, bounds)) = (&input.ident, input.generics.split_for_impl());
    Ok(if uses.is_empty() {
        TokenStream::new()
    } else {
        quote! {
            #[allow(dead_code, deprecated)]
            const _: () = {
                impl #generics #name #arguments #bounds {
                    fn __specula_projections(&self) { #(#uses)* }
                }
            };
        }
    })
}

fn all_fields(input: &mut DeriveInput) -> Vec<&mut Field> {
    match &mut input.data {
        Data::Struct(data) => data.fields.iter_mut().collect(),
        Data::Enum(data) => data.variants.iter_mut().flat_map(|variant| &mut variant.fields).collect(),
        Data::Union(data) => data.fields.named.iter_mut().collect(),
    }
}

fn without_field_options(mut input: DeriveInput) -> DeriveInput {
    for field in all_fields(&mut input) {
        field.attrs.retain(|attribute| !FieldOptions::is_ours(attribute));
    }
    input
}

fn implement(input: &DeriveInput, options: &StateOptions) -> Result<TokenStream> {
    let (private, probes, out, peers) = (private(), import_probes(), local("out"), local("peers"));
    let views = options.views.iter().map(|(name, view)| {
        let view = shimmed(view);
        let (name, value) = (name.unraw().to_string(), observe(quote!(&(#view)), &out));
        quote!(#out.key(#name).projection(|#out| #value);)
    });
    let own_name = snake_case(&input.ident.unraw().to_string());
    let (value, variables) = match &input.data {
        Data::Struct(data) => {
            let (pattern, fields) = (
                pattern(&data.fields),
                fields(
                    &data.fields,
                    options.views.iter().map(|(name, _)| name.unraw().to_string()).collect(),
                )?,
            );
            let is_packed = |attribute: &Attribute| {
                attribute.path().is_ident("repr") && words(attribute).iter().any(|word| word == "packed")
            };
            let bind = if input.attrs.iter().any(is_packed) {
                bind_packed(&data.fields)
            } else {
                quote!(let Self #pattern = self;)
            };
            match data.fields {
                Fields::Unnamed(_) => (quote!(#bind #fields), None),
                _ => {
                    let record = quote!(#bind #out.record(|#out| { #fields #(#views)* }););
                    (record.clone(), Some(record))
                }
            }
        }
        Data::Enum(data) => (variants(data)?, None),
        Data::Union(data) => return Err(Error::new(data.union_token.span, "a union cannot be recorded")),
    };
    if let Some((name, _)) = options.views.first().filter(|_| variables.is_none()) {
        return Err(Error::new(name.span(), "only a struct with named fields can have views"));
    }
    let (value, variables) = match variables {
        Some(variables) => (quote!(#private::State::variables(self, #out);), variables),
        None => (value, quote!(#out.record(|#out| #private::Observe::observe(self, #out.key(#own_name)));)),
    };
    let id = options
        .id
        .as_ref()
        .map(|id| observe(quote!(&(#id)), &out))
        .map_or(quote!(false), |id| quote!(#id; true));
    let type_hash = own_name.bytes().fold(0u16, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    let invariants = invariant::probe(&quote!(self), &peers, &out);
    let (name, (generics, arguments, bounds)) = (&input.ident, input.generics.split_for_impl());
    Ok(quote! {
        const _: () = {
            #probes

            // Unlike the method of `State`, this one is there for a type without a size too.
            trait __SpeculaChecked {
                fn __specula_check(&self, peers: #private::Peers<'_, Self>, out: &mut #private::Encoder);
            }

            #[allow(deprecated)]
            impl #generics __SpeculaChecked for #name #arguments #bounds {
                fn __specula_check(&self, #peers: #private::Peers<'_, Self>, #out: &mut #private::Encoder) { #invariants }
            }

            #[automatically_derived]
            #[allow(deprecated)]
            impl #generics #private::Observe for #name #arguments #bounds {
                fn observe(&self, #out: &mut #private::Encoder) {
                    if #out.wants_invariants() {
                        __SpeculaChecked::__specula_check(self, #private::None, #out);
                    }
                    #value
                }
            }

            #[automatically_derived]
            #[allow(deprecated)]
            impl #generics #private::State for #name #arguments #bounds {
                fn variables(&self, #out: &mut #private::Encoder) { #variables }

                fn type_hash(&self) -> #private::u16 { #type_hash }

                fn id(&self, #out: &mut #private::Encoder) -> #private::bool { #id }

                fn invariants(&self, #peers: #private::Peers<'_, Self>, #out: &mut #private::Encoder) {
                    __SpeculaChecked::__specula_check(self, #peers, #out);
                }
            }
        };
    })
}

fn conditions(attributes: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"))
}

fn binding(position: usize) -> syn::Ident {
    format_ident!("__specula_field_{position}", span = Span::mixed_site())
}

fn pattern(fields: &Fields) -> TokenStream {
    let bindings = fields.iter().zip(fields.members()).enumerate().map(|(position, (field, member))| {
        let (conditions, binding) = (conditions(&field.attrs), binding(position));
        quote!(#(#conditions)* #member: #binding)
    });
    quote!({ #(#bindings),* })
}

/// Named fields as the entries of a record, none of which may take one of `names`; others as one value.
fn fields(fields: &Fields, mut names: Vec<String>) -> Result<TokenStream> {
    let out = local("out");
    let mut written = Vec::new();
    for (position, field) in fields.iter().enumerate() {
        let options = FieldOptions::of(field)?;
        let Some(value) = field_value(field, &options.projection, &binding(position)) else { continue };
        let statement = match options.name(field).filter(|_| field.ident.is_some()) {
            Some(name) if names.contains(&name) && !options.flatten => {
                let message =
                    format!("the name `{name}` is taken; give this field `#[specula(rename = \"..\")]`");
                return Err(Error::new_spanned(&field.ident, message));
            }
            Some(name) if options.flatten => quote!(#out.flatten(#name, |#out| #value);),
            Some(name) => {
                names.extend(conditions(&field.attrs).next().is_none().then(|| name.clone()));
                quote!(#out.key(#name); #value;)
            }
            None => quote!(#value;),
        };
        let conditions = conditions(&field.attrs);
        written.push(quote!(#(#conditions)* { #statement }));
    }
    Ok(match fields {
        Fields::Unnamed(_) if written.len() != 1 => quote!(#out.tuple(|#out| { #(#written)* });),
        _ => quote!(#(#written)*),
    })
}

fn field_value(field: &Field, projection: &Projection, binding: &syn::Ident) -> Option<TokenStream> {
    let out = local("out");
    let is_guarded =
        words(&field.ty).iter().any(|word| ["Mutex", "RwLock", "RefCell"].contains(&word.as_str()));
    Some(match projection {
        Projection::Skip => return None,
        Projection::Whole => observe(binding, &out),
        Projection::Length if is_guarded => {
            let whole = observe(binding, &out);
            quote!(#out.length(|#out| #whole))
        }
        Projection::Length => observe(quote!(&#binding.len()), &out),
        Projection::With(view) => {
            let view = projected(&shimmed(view), binding);
            let value = observe(quote!(&#view), &out);
            quote!(#out.projection(|#out| #value))
        }
    })
}

/// With shims, a projection gives up at a lock that a suspended actor holds, as an invariant does.
fn shimmed(view: &Expr) -> Expr {
    let mut view = view.clone();
    Shims { naming: Naming::Silent, function: None, receiver: None }.rewrite_expression(&mut view);
    view
}

/// A closure gets the type of its argument from `project`; a function may take what the field coerces to.
fn projected(view: &Expr, field: &syn::Ident) -> TokenStream {
    if let Expr::Closure(_) = view {
        quote!(::specula::__project(#field, #view))
    } else {
        quote!((#view)(#field))
    }
}

/// A packed struct's fields cannot be borrowed, so the primitive ones are copied and the others are opaque.
fn bind_packed(fields: &Fields) -> TokenStream {
    let private = private();
    let bindings = fields.iter().zip(fields.members()).enumerate().map(|(position, (field, member))| {
        let (conditions, binding, ty) = (conditions(&field.attrs), binding(position), &field.ty);
        let value =
            if is_primitive(ty) { quote!({ self.#member }) } else { quote!(#private::PhantomData::<#ty>) };
        quote!(#(#conditions)* let #binding = &#value;)
    });
    bindings.collect()
}

/// TLA+ cannot compare a string with a record, so either all variants are strings or all are records.
fn variants(data: &syn::DataEnum) -> Result<TokenStream> {
    let out = local("out");
    let has_data = data.variants.iter().any(|variant| !variant.fields.is_empty());
    let mut arms = Vec::new();
    for variant in &data.variants {
        let (name, tag) = (&variant.ident, variant.ident.unraw().to_string());
        let (pattern, content) = (pattern(&variant.fields), fields(&variant.fields, vec!["tag".to_owned()])?);
        let key = matches!(variant.fields, Fields::Unnamed(_)).then(|| quote!(#out.key("value");));
        let value = if has_data {
            quote!(#out.record(|#out| { #out.key("tag").string(#tag); #key #content }))
        } else {
            quote!(#out.string(#tag))
        };
        let conditions = conditions(&variant.attrs);
        arms.push(quote!(#(#conditions)* Self::#name #pattern => #value,));
    }
    Ok(if arms.is_empty() { quote!(match *self {}) } else { quote!(match self { #(#arms)* }) })
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for c in name.chars() {
        snake.extend(
            (c.is_uppercase() && !snake.is_empty()).then_some('_').into_iter().chain(c.to_lowercase()),
        );
    }
    snake
}
