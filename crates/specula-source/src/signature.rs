//! What a function's signature says about how to record and call it.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident};
use syn::ext::IdentExt;
use syn::{FnArg, Ident, Pat, Signature, Type};

/// An argument that is bound to one name.
#[derive(Clone)]
pub struct Parameter {
    pub name: Ident,
    pub ty: Type,
}

impl Parameter {
    /// The type of the values in its domain, and whether the call borrows the value.
    pub fn picked(&self) -> (Type, bool) {
        match &self.ty {
            Type::Reference(to) if is_named(&to.elem, "str") => (syn::parse_quote!(&'static str), false),
            Type::Reference(to) => ((*to.elem).clone(), true),
            ty => (ty.clone(), false),
        }
    }
}

pub fn parameters(signature: &Signature) -> Vec<Parameter> {
    let named = |input: &FnArg| match input {
        FnArg::Typed(typed) if typed.attrs.iter().all(|attribute| !attribute.path().is_ident("cfg")) => {
            match &*typed.pat {
                Pat::Ident(binding) => {
                    Some(Parameter { name: binding.ident.clone(), ty: (*typed.ty).clone() })
                }
                _ => None,
            }
        }
        _ => None,
    };
    signature.inputs.iter().filter_map(named).collect()
}

/// How a method takes `self`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Receiver {
    None,
    /// `&self`.
    Shared,
    /// `&mut self`.
    Exclusive,
    /// `self: Pin<&mut Self>`, which the body may consume.
    Pinned,
    /// `self`.
    Owned,
    /// `self: Arc<Self>` and the like.
    Pointer,
}

impl Receiver {
    pub fn of(signature: &Signature) -> Receiver {
        match signature.receiver().map(|receiver| &*receiver.ty) {
            None => Receiver::None,
            Some(Type::Reference(to)) if is_named(&to.elem, "Self") => {
                if to.mutability.is_some() {
                    Receiver::Exclusive
                } else {
                    Receiver::Shared
                }
            }
            Some(ty) if is_named(ty, "Self") => Receiver::Owned,
            Some(ty) if is_named(ty, "Pin") && words(ty).iter().any(|word| word == "mut") => Receiver::Pinned,
            Some(_) => Receiver::Pointer,
        }
    }

    pub fn is_exclusive(self) -> bool {
        matches!(self, Receiver::Exclusive | Receiver::Pinned)
    }
}

/// Whether the type is a path that ends in `name`.
pub fn is_named(ty: &Type, name: &str) -> bool {
    match ty {
        Type::Group(group) => is_named(&group.elem, name),
        Type::Path(path) => path.path.segments.last().is_some_and(|last| last.ident == name),
        _ => false,
    }
}

/// Whether the type is an integer, `bool` or `char`.
pub fn is_primitive(ty: &Type) -> bool {
    "bool char u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize".split(' ').any(|name| is_named(ty, name))
}

/// The identifiers and punctuation of a piece of syntax, in order, without its brackets.
pub fn words(syntax: &impl ToTokens) -> Vec<String> {
    fn collect(tokens: TokenStream, words: &mut Vec<String>) {
        for token in tokens {
            match token {
                TokenTree::Group(group) => collect(group.stream(), words),
                TokenTree::Ident(_) | TokenTree::Punct(_) => words.push(token.to_string()),
                TokenTree::Literal(_) => {}
            }
        }
    }
    let mut words = Vec::new();
    collect(syntax.to_token_stream(), &mut words);
    words
}

/// The hidden public function that gives a generated driver the domain of an argument.
pub fn domain_shim(function: &Ident, argument: &Ident) -> Ident {
    format_ident!("__specula_domain_{}_{}", function.unraw(), argument.unraw())
}

/// Such a domain names nothing, so a driver anywhere can spell it out.
pub fn is_literal_range(values: &syn::Expr) -> bool {
    let is_number = |end: &Option<Box<syn::Expr>>| matches!(end.as_deref(), Some(syn::Expr::Lit(_)));
    matches!(values, syn::Expr::Range(range) if is_number(&range.start) && is_number(&range.end))
}
