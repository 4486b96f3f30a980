//! The arguments of each attribute and macro.

use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, Expr, Ident, LitStr, Meta, Result, Signature, Token};

use crate::signature::parameters;

/// `argument in values`.
#[derive(Clone)]
pub struct Domain {
    pub argument: Ident,
    pub values: Expr,
}

/// `#[action(..)]` and `#[operation(..)]`.
#[derive(Clone, Default)]
pub struct ActionOptions {
    /// The name in the model, where it is not the function's.
    pub name: Option<String>,
    pub domains: Vec<Domain>,
}

impl ActionOptions {
    pub fn parse(tokens: TokenStream, signature: &Signature) -> Result<ActionOptions> {
        let mut options = ActionOptions::default();
        let known = parameters(signature);
        each_option(tokens, |key, input| {
            if key == "name" && input.parse::<Option<Token![=]>>()?.is_some() {
                options.name = Some(identifier(input)?);
                return Ok(());
            }
            if input.parse::<Option<Token![in]>>()?.is_none() {
                return Err(Error::new(
                    key.span(),
                    format!("expected a domain such as `{key} in 0..3`, or `name = \"..\"`"),
                ));
            }
            if !known.iter().any(|parameter| parameter.name == key) {
                return Err(Error::new(key.span(), format!("`{}` has no argument `{key}`", signature.ident)));
            }
            if options.domains.iter().any(|domain| domain.argument == key) {
                return Err(Error::new(key.span(), format!("`{key}` already has a domain")));
            }
            options.domains.push(Domain { argument: key, values: input.parse()? });
            Ok(())
        })?;
        Ok(options)
    }

    pub fn action_name(&self, signature: &Signature) -> String {
        self.name.clone().unwrap_or_else(|| signature.ident.unraw().to_string())
    }
}

/// `#[invariant(..)]`, with what the signature says.
#[derive(Clone, Copy)]
pub struct InvariantOptions {
    pub at_quiescence: bool,
    /// It takes `&[&Self]`, all instances at once, in place of `&self`.
    pub over_all: bool,
}

impl InvariantOptions {
    pub fn parse(tokens: TokenStream, signature: &Signature) -> Result<InvariantOptions> {
        let mut at_quiescence = false;
        each_option(tokens, |key, input| {
            let value = (key == "at" && input.parse::<Token![=]>().is_ok())
                .then(|| input.parse::<Ident>().ok())
                .flatten();
            at_quiescence = value.is_some_and(|value| value == "quiescence");
            if at_quiescence { Ok(()) } else { Err(Error::new(key.span(), "expected `at = quiescence`")) }
        })?;
        let by_reference =
            |receiver: &syn::Receiver| receiver.reference.is_some() && receiver.mutability.is_none();
        let fits = signature.inputs.len() == 1 && signature.receiver().is_none_or(by_reference);
        let returns_bool = matches!(&signature.output, syn::ReturnType::Type(_, ty) if crate::signature::is_named(ty, "bool"));
        if !fits
            || !returns_bool
            || signature.asyncness.is_some()
            || signature.generics.type_params().next().is_some()
        {
            let message =
                "an invariant is `fn(&self) -> bool`, or `fn(all: &[&Self]) -> bool` to see every instance";
            return Err(Error::new(signature.ident.span(), message));
        }
        Ok(InvariantOptions { at_quiescence, over_all: signature.receiver().is_none() })
    }
}

/// `#[state(..)]`.
#[derive(Clone, Default)]
pub struct StateOptions {
    pub id: Option<Expr>,
    /// Variables that are computed from the fields.
    pub views: Vec<(Ident, Expr)>,
}

impl StateOptions {
    pub fn parse(tokens: TokenStream) -> Result<StateOptions> {
        let mut options = StateOptions::default();
        each_option(tokens, |key, input| {
            if key == "id" {
                options.id = Some(value(input)?);
            } else if key == "view" {
                let content;
                syn::parenthesized!(content in input);
                options
                    .views
                    .extend(content.parse_terminated(|view| Ok((view.parse()?, value(view)?)), Token![,])?);
            } else {
                return Err(Error::new(key.span(), "expected `id = ..` or `view(name = ..)`"));
            }
            Ok(())
        })?;
        Ok(options)
    }
}

/// What is recorded of a field.
#[derive(Clone, Default)]
pub enum Projection {
    #[default]
    Whole,
    Skip,
    Length,
    /// A function or closure that takes a reference to the field.
    With(Box<Expr>),
}

/// `#[specula(..)]` on a field.
#[derive(Clone, Default)]
pub struct FieldOptions {
    pub projection: Projection,
    /// The fields of its value stand in its place.
    pub flatten: bool,
    pub rename: Option<String>,
}

impl FieldOptions {
    pub fn is_ours(attribute: &Attribute) -> bool {
        Self::arguments(attribute).is_some()
    }

    /// `cfg_attr(.., specula(..))` counts too: its condition is that under which the type is marked.
    fn arguments(attribute: &Attribute) -> Option<Result<TokenStream>> {
        let mut meta = attribute.meta.clone();
        if meta.path().is_ident("cfg_attr") {
            let parts = attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).ok()?;
            [_, meta] = Vec::from_iter(parts).try_into().ok()?;
        }
        meta.path().is_ident("specula").then(|| Ok(meta.require_list()?.tokens.clone()))
    }

    pub fn of(field: &syn::Field) -> Result<FieldOptions> {
        let mut options = FieldOptions::default();
        let mut projected = false;
        for arguments in field.attrs.iter().filter_map(Self::arguments) {
            each_option(arguments?, |key, input| {
                let projection = match key.to_string().as_str() {
                    "flatten" | "rename" if field.ident.is_none() => {
                        return Err(Error::new(key.span(), format!("`{key}` goes on a field with a name")));
                    }
                    "flatten" => {
                        options.flatten = true;
                        return Ok(());
                    }
                    "rename" => {
                        return input
                            .parse::<Token![=]>()
                            .and(identifier(input))
                            .map(|name| options.rename = Some(name));
                    }
                    "skip" => Projection::Skip,
                    "len" => Projection::Length,
                    "with" => Projection::With(Box::new(value(input)?)),
                    _ => {
                        return Err(Error::new(
                            key.span(),
                            "expected `skip`, `len`, `with = ..`, `flatten` or `rename = \"..\"`",
                        ));
                    }
                };
                if std::mem::replace(&mut projected, true) {
                    return Err(Error::new(key.span(), "a field takes only one of `skip`, `len` and `with`"));
                }
                options.projection = projection;
                Ok(())
            })?;
        }
        // These hold no state of their own.
        if !projected
            && ["Condvar", "PhantomData", "PhantomPinned"]
                .iter()
                .any(|name| crate::signature::is_named(&field.ty, name))
        {
            options.projection = Projection::Skip;
        }
        Ok(options)
    }

    /// The name under which the field is recorded.
    pub fn name(&self, field: &syn::Field) -> Option<String> {
        self.rename.clone().or_else(|| Some(field.ident.as_ref()?.unraw().to_string()))
    }
}

/// `step!(Name, expression)`.
pub struct Region {
    /// `#[operation]` hands its `self` on in this way: `step!(@self Name, ..)`.
    pub receiver: Option<Token![self]>,
    pub name: Ident,
    pub body: Expr,
}

impl Parse for Region {
    fn parse(input: ParseStream<'_>) -> Result<Region> {
        let receiver = input.parse::<Option<Token![@]>>()?.map(|_| input.parse()).transpose()?;
        let name = name_of(input, "step!(Name, expression)")?;
        Ok(Region { receiver, name, body: last_expression(input)? })
    }
}

/// `choose!(Name, condition)` or `choose!(Name in values, expression)`.
pub struct Choice {
    pub name: Ident,
    /// `None` for `false` and `true`.
    pub values: Option<Expr>,
    pub own: Expr,
}

impl Parse for Choice {
    fn parse(input: ParseStream<'_>) -> Result<Choice> {
        let name = name_of(input, "choose!(Name, condition)")?;
        let values = input.parse::<Option<Token![in]>>()?.map(|_| input.parse()).transpose()?;
        Ok(Choice { name, values, own: last_expression(input)? })
    }
}

/// Checks the signature of a `#[driver]`.
pub fn check_driver(tokens: TokenStream, signature: &Signature) -> Result<()> {
    if !tokens.is_empty() {
        return Err(Error::new_spanned(tokens, "`#[specula::driver]` takes no arguments"));
    }
    let plain = signature.generics.params.is_empty()
        && signature.asyncness.is_none()
        && matches!(signature.output, syn::ReturnType::Default);
    if plain && signature.inputs.len() == 1 && signature.receiver().is_none() {
        return Ok(());
    }
    Err(Error::new(signature.ident.span(), "a driver is a free function `fn(d: &mut specula::Driver)`"))
}

fn name_of(input: ParseStream<'_>, usage: &str) -> Result<Ident> {
    if input.peek(Ident) && (input.peek2(Token![,]) || input.peek2(Token![in])) {
        input.parse()
    } else {
        Err(input.error(format!("expected a name first: `{usage}`")))
    }
}

fn last_expression(input: ParseStream<'_>) -> Result<Expr> {
    input.parse::<Token![,]>()?;
    let expression = input.parse()?;
    input.parse::<Option<Token![,]>>()?;
    Ok(expression)
}

fn value(input: ParseStream<'_>) -> Result<Expr> {
    input.parse::<Token![=]>()?;
    input.parse()
}

fn identifier(input: ParseStream<'_>) -> Result<String> {
    let text: LitStr = input.parse()?;
    let name = Ident::parse_any
        .parse_str(&text.value())
        .map_err(|_| Error::new(text.span(), "the name must be an identifier"))?;
    Ok(name.unraw().to_string())
}

/// Calls `read` for each comma-separated option, with the input just after its first word.
fn each_option(
    tokens: TokenStream,
    mut read: impl FnMut(Ident, ParseStream<'_>) -> Result<()>,
) -> Result<()> {
    let options = |input: ParseStream<'_>| {
        while !input.is_empty() {
            read(Ident::parse_any(input)?, input)?;
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(())
    };
    options.parse2(tokens)
}
