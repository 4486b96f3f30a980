//! Whether code that should only look at the state can change it.

use std::collections::BTreeSet;

use proc_macro2::Span;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{BinOp, Expr, Ident, Pat, Token};

/// Methods whose names start so change their receiver.
const CHANGES: [&str; 34] = [
    "add_permits",
    "append",
    "borrow_mut",
    "clear",
    "close",
    "compare_",
    "dedup",
    "drain",
    "entry",
    "extend",
    "fetch_",
    "get_mut",
    "get_or_insert",
    "insert",
    "iter_mut",
    "notify_",
    "pop",
    "push",
    "recv",
    "remove",
    "replace",
    "resize",
    "retain",
    "reverse",
    "send",
    "set",
    "sort",
    "store",
    "swap",
    "truncate",
    "try_recv",
    "try_send",
    "values_mut",
    "wake",
];
/// Methods of `std` that only read, whatever a method of the package with such a name does.
pub(super) const READS: &str = "all any as_ref borrow contains contains_key first get is_empty is_none is_some iter \
    last len load lock read unwrap Some";
/// These give a value that is the caller's own.
const COPIES: [&str; 7] = ["clone", "cloned", "collect", "copied", "len", "to_owned", "to_vec"];
/// These lead back to the shared state, also from a clone of an `Arc`.
const OPENS: [&str; 5] = ["lock", "try_lock", "write", "borrow_mut", "upgrade"];

pub(super) struct Changes<'m> {
    /// The package's own methods that change `&self`.
    mutators: &'m BTreeSet<String>,
    /// Locals that hold no part of the state.
    owned: BTreeSet<Ident>,
    pub(super) first: Option<Span>,
}

impl<'m> Changes<'m> {
    pub(super) fn new(mutators: &'m BTreeSet<String>) -> Changes<'m> {
        Changes { mutators, owned: BTreeSet::new(), first: None }
    }

    fn is_shared(&self, expression: &Expr) -> bool {
        match expression {
            Expr::Path(path) => path.path.get_ident().is_none_or(|name| !self.owned.contains(name)),
            Expr::Field(it) => self.is_shared(&it.base),
            Expr::Index(it) => self.is_shared(&it.expr),
            Expr::Paren(it) => self.is_shared(&it.expr),
            Expr::Reference(it) => self.is_shared(&it.expr),
            Expr::Unary(it) => self.is_shared(&it.expr),
            Expr::MethodCall(call) if OPENS.iter().any(|name| call.method == name) => true,
            Expr::MethodCall(call) => {
                !COPIES.iter().any(|name| call.method == name) && self.is_shared(&call.receiver)
            }
            Expr::Call(call) => {
                last_name(&call.func).is_none_or(|name| !["from_iter", "with_capacity"].contains(&&*name))
                    && call.args.iter().any(|argument| self.is_shared(argument))
            }
            Expr::Lit(_) | Expr::Array(_) | Expr::Repeat(_) | Expr::Binary(_) => false,
            Expr::Macro(it) => !it.mac.path.is_ident("vec"),
            _ => true,
        }
    }

    /// A local or a parameter itself may be given a new value.
    fn is_shared_place(&self, place: &Expr) -> bool {
        !matches!(place, Expr::Path(_)) && self.is_shared(place)
    }
}

fn last_name(function: &Expr) -> Option<String> {
    let Expr::Path(path) = function else { return None };
    Some(path.path.segments.last()?.ident.to_string())
}

fn changes(name: &str) -> bool {
    let goes_on = |start: &str, rest: &str| rest.is_empty() || rest.starts_with('_') || start.ends_with('_');
    CHANGES.iter().any(|start| name.strip_prefix(start).is_some_and(|rest| goes_on(start, rest)))
}

fn assigns(operator: &BinOp) -> bool {
    let text = quote::quote!(#operator).to_string();
    text.ends_with('=') && !["==", "!=", "<=", ">="].contains(&text.as_str())
}

impl Visit<'_> for Changes<'_> {
    fn visit_local(&mut self, local: &syn::Local) {
        visit::visit_local(self, local);
        let pattern = if let Pat::Type(typed) = &local.pat { &*typed.pat } else { &local.pat };
        if let Pat::Ident(binding) = pattern {
            match local.init.as_ref().is_none_or(|init| self.is_shared(&init.expr)) {
                true => self.owned.remove(&binding.ident),
                false => self.owned.insert(binding.ident.clone()),
            };
        }
    }

    fn visit_expr(&mut self, expression: &Expr) {
        let is_change = match expression {
            Expr::Assign(it) => self.is_shared_place(&it.left),
            Expr::Binary(it) => assigns(&it.op) && self.is_shared_place(&it.left),
            Expr::Reference(it) => it.mutability.is_some() && self.is_shared(&it.expr),
            Expr::MethodCall(call) => {
                let name = call.method.to_string();
                let is_atomic = name == "store" || name.starts_with("fetch_");
                let is_own = match &*call.receiver {
                    Expr::Field(_) => {
                        !READS.split(' ').any(|it| it == name) && self.is_shared(&call.receiver)
                    }
                    other => last_name(other).is_some_and(|it| it == "self"),
                };
                let changes = changes(&name) || (name == "take" && call.args.is_empty());
                is_atomic
                    || (is_own && self.mutators.contains(&name))
                    || (changes && self.is_shared(&call.receiver))
            }
            Expr::Path(path) if path.path.segments.len() > 1 => {
                last_name(expression).is_some_and(|name| changes(&name) || self.mutators.contains(&name))
                    && path.path.segments.last().is_none_or(|last| last.ident != "new")
            }
            _ => false,
        };
        self.first = self.first.or(is_change.then(|| expression.span()));
        visit::visit_expr(self, expression);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
        arguments.iter().flatten().for_each(|argument| self.visit_expr(argument));
    }
}
