//! `#[state]`: how a type's values are recorded.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use specula_source::annotation::{FieldOptions, Projection, StateOptions};
use specula_source::signature::words;
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Error, Expr, Field, Fields, Result};

use crate::invariant;
use crate::support::{Mode, beside, import_probes, local, observe, private};

pub(crate) fn expand(arguments: TokenStream, item: TokenStream, mode: Mode) -> TokenStream {
    let Ok(input) = syn::parse2::<DeriveInput>(item.clone()) else {
        let misplaced = Error::new(Span::call_site(), "`#[specula::state]` goes on a struct or an enum");
        return if syn::parse2::<syn::Item>(item.clone()).is_ok() { beside(misplaced, &item) } else { item };
    };
    let bare = without_field_options(input.clone());
    match StateOptions::parse(arguments).and_then(|options| implement(&input, &options)) {
        Ok(implementation) if mode == Mode::Recording => quote!(#bare #implementation),
        Ok(_) => bare.into_token_stream(),
        Err(error) => beside(error, &bare),
    }
}

fn without_field_options(mut input: DeriveInput) -> DeriveInput {
    let fields: Vec<&mut Field> = match &mut input.data {
        Data::Struct(data) => data.fields.iter_mut().collect(),
        Data::Enum(data) => data.variants.iter_mut().flat_map(|variant| &mut variant.fields).collect(),
        Data::Union(data) => data.fields.named.iter_mut().collect(),
    };
    fields.into_iter().for_each(|field| field.attrs.retain(|attribute| !FieldOptions::is_ours(attribute)));
    input
}

fn implement(input: &DeriveInput, options: &StateOptions) -> Result<TokenStream> {
    let (private, probes, out, peers) = (private(), import_probes(), local("out"), local("peers"));
    let views = options.views.iter().map(|(name, view)| {
        let (name, value) = (name.unraw().to_string(), observe(quote!(&(#view)), &out));
        quote!(#out.key(#name).projection(|#out| #value);)
    });
    let own_name = snake_case(&input.ident.unraw().to_string());
    let (value, variables) = match &input.data {
        Data::Struct(data) => {
            let (pattern, fields) = (pattern(&data.fields), fields(&data.fields, "")?);
            match data.fields {
                Fields::Unnamed(_) => (quote!(let Self #pattern = self; #fields), None),
                _ => {
                    let record =
                        quote!(let Self #pattern = self; #out.record(|#out| { #fields #(#views)* }););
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

            #[automatically_derived]
            #[allow(deprecated)]
            impl #generics #private::Observe for #name #arguments #bounds {
                fn observe(&self, #out: &mut #private::Encoder) {
                    if #out.wants_invariants() {
                        #private::State::invariants(self, #private::None, #out);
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

                fn invariants(&self, #peers: #private::Peers<'_, Self>, #out: &mut #private::Encoder) { #invariants }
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

/// Named fields as the entries of a record, none of which may be called `reserved`; others as one value.
fn fields(fields: &Fields, reserved: &str) -> Result<TokenStream> {
    let out = local("out");
    let (mut written, mut names) = (Vec::new(), vec![reserved.to_owned()]);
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
    let (private, out) = (private(), local("out"));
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
            let view = if let Expr::Closure(_) = **view {
                quote!(#private::project(#binding, #view))
            } else {
                quote!((#view)(#binding))
            };
            let value = observe(quote!(&#view), &out);
            quote!(#out.projection(|#out| #value))
        }
    })
}

/// TLA+ cannot compare a string with a record, so either all variants are strings or all are records.
fn variants(data: &syn::DataEnum) -> Result<TokenStream> {
    let out = local("out");
    let has_data = data.variants.iter().any(|variant| !variant.fields.is_empty());
    let mut arms = Vec::new();
    for variant in &data.variants {
        let (name, tag) = (&variant.ident, variant.ident.unraw().to_string());
        let (pattern, content) = (pattern(&variant.fields), fields(&variant.fields, "tag")?);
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
