//! The counts and domains that drivers and annotations spell out, without a build.

use std::collections::BTreeMap;

use syn::punctuated::Punctuated;
use syn::{BinOp, Expr, Lit, RangeLimits, Token, UnOp};

use crate::gate::catalog::Catalog;
use crate::gate::facts::Extent;

/// A longer range is compared as text.
const MAX_ITEMS: i64 = 1000;
/// Ends a cycle of constants.
const MAX_DEPTH: usize = 32;

#[derive(Clone, PartialEq)]
pub(super) enum Known {
    /// Booleans are 0 and 1. A pick stands for its greatest option.
    Number(i64),
    Items(Vec<String>),
}

pub(super) struct Evaluator<'a> {
    pub(super) catalog: &'a Catalog<'a>,
    /// `None` hides a constant of the same name.
    pub(super) locals: BTreeMap<String, Option<Known>>,
}

pub(super) fn last_name(expr: &Expr) -> Option<String> {
    let Expr::Path(path) = expr else { return None };
    path.path.segments.last().map(|last| last.ident.to_string())
}

pub(super) fn arguments(call: &syn::Macro) -> Vec<Expr> {
    call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)
        .map(Vec::from_iter)
        .unwrap_or_default()
}

/// The name and the options, if this is a call of `specula::pick`.
pub(super) fn as_pick(call: &syn::ExprCall) -> Option<(&Expr, &Expr)> {
    let is_pick =
        matches!(last_name(&call.func)?.as_str(), "pick" | "pick_unobserved") && call.args.len() == 2;
    is_pick.then(|| (&call.args[0], &call.args[1]))
}

impl Evaluator<'_> {
    pub(super) fn value(&self, expr: &Expr) -> Option<Known> {
        self.within(expr, MAX_DEPTH)
    }

    /// A number, or how many items there are.
    pub(super) fn count(&self, expr: &Expr) -> Option<i64> {
        Some(match self.value(expr)? {
            Known::Number(number) => number,
            Known::Items(items) => items.len() as i64,
        })
    }

    /// What cannot be evaluated must stay as it is.
    pub(super) fn extent(&self, expr: &Expr) -> Extent {
        match self.value(expr) {
            Some(Known::Number(number)) => Extent::Number(number),
            Some(Known::Items(items)) => Extent::values(items),
            None => Extent::code(self.catalog.digest(expr, &[])),
        }
    }

    fn within(&self, expr: &Expr, depth: usize) -> Option<Known> {
        let value = |expr: &Expr| self.within(expr, depth.checked_sub(1)?);
        let number = |expr: &Expr| if let Known::Number(number) = value(expr)? { Some(number) } else { None };
        let items = |all: &mut dyn Iterator<Item = &Expr>| {
            let item = |item| match (item, number(item)) {
                (&Expr::Lit(syn::ExprLit { lit: Lit::Bool(_), .. }), _) | (_, None) => {
                    self.catalog.label(item)
                }
                (_, Some(number)) => number.to_string(),
            };
            Known::Items(all.map(item).collect())
        };
        Some(match expr {
            Expr::Lit(syn::ExprLit { lit: Lit::Int(it), .. }) => Known::Number(it.base10_parse().ok()?),
            Expr::Lit(syn::ExprLit { lit: Lit::Bool(it), .. }) => Known::Number(it.value.into()),
            Expr::Paren(it) => value(&it.expr)?,
            Expr::Cast(it) => value(&it.expr)?,
            Expr::Reference(it) => value(&it.expr)?,
            Expr::Unary(it) if matches!(it.op, UnOp::Neg(_)) => {
                Known::Number(number(&it.expr)?.checked_neg()?)
            }
            Expr::Binary(it) => {
                let (left, right) = (number(&it.left)?, number(&it.right)?);
                Known::Number(match it.op {
                    BinOp::Add(_) => left.checked_add(right)?,
                    BinOp::Sub(_) => left.checked_sub(right)?,
                    BinOp::Mul(_) => left.checked_mul(right)?,
                    BinOp::Div(_) => left.checked_div(right)?,
                    _ => return None,
                })
            }
            Expr::Path(_) => {
                let name = last_name(expr)?;
                if let Some(local) = self.locals.get(&name) {
                    return local.clone();
                }
                let mut namesakes = self.catalog.constants.get(&name)?.iter().map(value);
                let first = namesakes.next()?;
                namesakes.all(|other| other == first).then_some(first)??
            }
            Expr::Range(it) => {
                let (start, end) = (number(it.start.as_ref()?)?, number(it.end.as_ref()?)?);
                let end = end.checked_add(matches!(it.limits, RangeLimits::Closed(_)).into())?;
                let is_short = end.checked_sub(start)? <= MAX_ITEMS;
                Known::Items(is_short.then(|| (start..end).map(|item| item.to_string()).collect())?)
            }
            Expr::Array(it) => items(&mut it.elems.iter()),
            Expr::Macro(it) if it.mac.path.is_ident("vec") => {
                items(&mut Some(arguments(&it.mac)).filter(|all| !all.is_empty())?.iter())
            }
            Expr::Call(call) => {
                let Known::Items(options) = value(as_pick(call)?.1)? else { return None };
                Known::Number(
                    options
                        .iter()
                        .map(|option| option.parse().ok())
                        .collect::<Option<Vec<_>>>()?
                        .into_iter()
                        .max()?,
                )
            }
            Expr::MethodCall(call) if call.args.is_empty() => {
                match (call.method.to_string().as_str(), value(&call.receiver)?) {
                    ("len", Known::Items(items)) => Known::Number(items.len() as i64),
                    ("iter" | "into_iter" | "copied" | "cloned" | "clone" | "rev" | "to_vec", same) => same,
                    _ => return None,
                }
            }
            _ => return None,
        })
    }
}
