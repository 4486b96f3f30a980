//! Turns `return` and `?` into a `break` out of the body, so that the result can be recorded.
//!
//! A closure around the body would change what compiles, and when arguments are dropped. An exit hidden in a
//! macro is left alone: its step is still recorded, without a result.

use quote::quote_spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Lifetime, Stmt, parse_quote};

use crate::support::{local, private};

pub(crate) struct Exits<'a> {
    pub(crate) label: &'a Lifetime,
}

impl VisitMut for Exits<'_> {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        if matches!(expression, Expr::Closure(_) | Expr::Async(_) | Expr::Const(_) | Expr::TryBlock(_)) {
            return;
        }
        visit_mut::visit_expr_mut(self, expression);
        let (private, label, value) = (private(), self.label, local("value"));
        match expression {
            Expr::Return(exit) => {
                let break_token = syn::Token![break](exit.return_token.span.resolved_at(label.span()));
                let (attrs, expr) = (std::mem::take(&mut exit.attrs), exit.expr.take());
                *expression =
                    Expr::Break(syn::ExprBreak { attrs, break_token, label: Some(label.clone()), expr });
            }
            Expr::Try(exit) => {
                let convert = quote_spanned!(exit.question_token.span.resolved_at(label.span())=> from_residual(#value));
                let mut outcome: syn::ExprMatch = parse_quote!(match () {
                    #private::Continue(#value) => #value,
                    #private::Break(#value) => break #label (#private::FromResidual::#convert),
                });
                // The operand stays a tree, because its synchronisation points are found afterwards.
                let mut branch: syn::ExprCall = parse_quote!(#private::Branch::branch());
                branch.args.push((*exit.expr).clone());
                *outcome.expr = Expr::Call(branch);
                let attrs = std::mem::take(&mut exit.attrs);
                *expression = Expr::Paren(syn::ExprParen {
                    attrs,
                    paren_token: Default::default(),
                    expr: Box::new(Expr::Match(outcome)),
                });
            }
            _ => {}
        }
    }

    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        if !matches!(statement, Stmt::Item(_)) {
            visit_mut::visit_stmt_mut(self, statement);
        }
    }
}
