//! Whether `&mut self` can still be read once the body has run.
//!
//! Where the syntax leaves a doubt it is not read, since that might not compile. The next step's record of its
//! starting state makes up for the loss.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use specula_source::signature::words;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Lifetime, Pat, Signature, Type};

use crate::support::package_names;

/// Names of the standard library that hide no lifetime.
const OWNING: &str = "bool char str u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64 Self String Option Result \
    Poll Box Arc Rc Vec VecDeque BTreeMap BTreeSet HashMap HashSet Duration Instant ControlFlow Ordering Error Range \
    Pin Send Sync Waker Any Debug Display Fn FnMut FnOnce Future Iterator";

pub(crate) fn outlives_body(signature: &Signature, returned: &Type, body: &Block) -> bool {
    let named = signature.receiver().and_then(|receiver| match &*receiver.ty {
        Type::Reference(to) => to.lifetime.as_ref().filter(|lifetime| lifetime.ident != "_"),
        _ => None,
    });
    // The body may lend `self` for all of a named lifetime. `async_trait` invents one that the body cannot name.
    let is_lent = named.is_some_and(|lifetime| !lifetime.ident.to_string().starts_with("life"));
    let mut result = MayBorrow { signature, own: named, found: false };
    result.visit_type_mut(&mut returned.clone());
    let mut moves = MayMove(false);
    moves.visit_block_mut(&mut body.clone());
    !is_lent && !result.found && !moves.0
}

/// Looks for the receiver's lifetime in a result.
struct MayBorrow<'a> {
    signature: &'a Signature,
    own: Option<&'a Lifetime>,
    found: bool,
}

impl VisitMut for MayBorrow<'_> {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        self.found |= lifetime.ident == "_" || self.own.is_some_and(|own| own.ident == lifetime.ident);
    }

    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        self.found |= reference.lifetime.is_none();
        visit_mut::visit_type_reference_mut(self, reference);
    }

    /// A path can hide a lifetime, so only names known to have none are safe.
    fn visit_path_mut(&mut self, path: &mut syn::Path) {
        let (Some(first), Some(last)) = (path.segments.first(), path.segments.last()) else { return };
        let (name, names) = (last.ident.to_string(), package_names());
        let is_parameter = |name: &str| {
            self.signature.generics.type_params().any(|parameter| parameter.ident == name)
                || name == "Self"
                || (name.len() == 1 && name.starts_with(char::is_uppercase))
        };
        let names_lifetimes = matches!(&last.arguments, syn::PathArguments::AngleBracketed(arguments)
            if matches!(arguments.args.first(), Some(syn::GenericArgument::Lifetime(_))));
        self.found |= !(names_lifetimes
            || is_parameter(&first.ident.to_string())
            || OWNING.split(' ').any(|known| known == name)
            || (path.segments.len() == 1 || first.ident == "crate")
                && names.types_without_lifetimes.contains(&name));
        visit_mut::visit_path_mut(self, path);
    }
}

/// Looks for a use of `self` that is not surely a reborrow.
struct MayMove(bool);

pub(crate) fn is_self(expression: &Expr) -> bool {
    match expression {
        Expr::Path(path) => path.path.is_ident("self"),
        Expr::Group(group) => is_self(&group.expr),
        _ => false,
    }
}

pub(crate) fn mentions_self(syntax: &impl ToTokens) -> bool {
    words(syntax).iter().any(|word| word == "self")
}

/// A name in lower case takes the whole value; one in upper case is a variant or a constant.
fn binds_whole(pattern: &Pat) -> bool {
    matches!(pattern, Pat::Ident(binding) if !binding.ident.to_string().starts_with(char::is_uppercase))
}

fn has_bare_self(tokens: TokenStream) -> bool {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let is_punct = |at: usize, among: &str| matches!(tokens.get(at), Some(TokenTree::Punct(mark)) if among.contains(mark.as_char()));
    tokens.iter().enumerate().any(|(at, token)| match token {
        TokenTree::Group(group) => has_bare_self(group.stream()),
        TokenTree::Ident(word) if word == "self" => {
            !is_punct(at + 1, ".:") && !is_punct(at.wrapping_sub(1), "*&")
        }
        TokenTree::Ident(word) => word == "move",
        _ => false,
    })
}

impl VisitMut for MayMove {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        match expression {
            Expr::Field(field) if is_self(&field.base) => {}
            Expr::Unary(syn::ExprUnary { expr, .. }) | Expr::Reference(syn::ExprReference { expr, .. })
                if is_self(expr) => {}
            Expr::Index(index) if is_self(&index.expr) => self.visit_expr_mut(&mut index.index),
            Expr::MethodCall(call) if is_self(&call.receiver) => {
                call.args.iter_mut().for_each(|each| self.visit_expr_mut(each))
            }
            Expr::Let(test) if is_self(&test.expr) && !binds_whole(&test.pat) => {}
            Expr::Match(choice)
                if is_self(&choice.expr) && !choice.arms.iter().any(|arm| binds_whole(&arm.pat)) =>
            {
                choice.arms.iter_mut().for_each(|arm| self.visit_arm_mut(arm));
            }
            Expr::Call(call) if words(&call.func).iter().any(|word| word == "mem") => {
                self.0 |= words(&call.func)
                    .last()
                    .is_some_and(|last| last == "drop" || last == "forget" || last == "transmute");
                call.args.iter_mut().filter(|each| !is_self(each)).for_each(|each| self.visit_expr_mut(each));
            }
            Expr::Closure(syn::ExprClosure { capture: Some(_), .. })
            | Expr::Async(syn::ExprAsync { capture: Some(_), .. }) => {
                self.0 |= mentions_self(expression);
            }
            _ if is_self(expression) => self.0 = true,
            _ => visit_mut::visit_expr_mut(self, expression),
        }
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        let takes_apart = matches!(local.pat, Pat::Struct(_) | Pat::TupleStruct(_));
        match &mut local.init {
            Some(init) if takes_apart && is_self(&init.expr) => {
                init.diverge.iter_mut().for_each(|(_, otherwise)| self.visit_expr_mut(otherwise));
            }
            _ => visit_mut::visit_local_mut(self, local),
        }
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        self.0 |= has_bare_self(call.tokens.clone());
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}
