//! Follows a driver's loops, branches and helpers, to know how often each part of it runs.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Expr, Lit, Stmt};

use super::{Reader, UNLIMITED};
use crate::gate::facts::Extent;
use crate::gate::inventory::evaluation::{arguments, as_pick, last_name};

impl<'ast> Visit<'ast> for Reader<'_> {
    fn visit_expr(&mut self, expr: &'ast Expr) {
        match expr {
            Expr::MethodCall(call) => {
                self.visit_expr(&call.receiver);
                if !self.declaration(call) {
                    call.args.iter().for_each(|argument| self.visit_expr(argument));
                    self.helper(
                        &call.method.to_string(),
                        true,
                        &Vec::from_iter(&call.args),
                        call.method.span(),
                    );
                }
            }
            Expr::Call(call) => {
                if let Some((name, options)) = as_pick(call) {
                    self.declare(
                        format!("pick `{}`", self.name(name)),
                        self.evaluator.extent(options),
                        call.span(),
                    );
                }
                call.args.iter().for_each(|argument| self.visit_expr(argument));
                match last_name(&call.func) {
                    Some(name) => self.helper(&name, false, &Vec::from_iter(&call.args), call.span()),
                    None => self.visit_expr(&call.func),
                }
            }
            // A function that is passed on, such as `Node::tick`.
            Expr::Path(_) => {
                let name = last_name(expr).filter(|name| !self.bindings.contains_key(name));
                name.into_iter().for_each(|name| self.helper(&name, false, &[], expr.span()));
            }
            Expr::ForLoop(it) => {
                let factor = self.factor(&it.expr);
                self.repeated(factor, false, |reader| {
                    reader.bind(&it.pat, &it.expr, None);
                    reader.visit_block(&it.body);
                });
            }
            Expr::While(it) => self.repeated(UNLIMITED, false, |reader| {
                if !matches!(*it.cond, Expr::Let(_)) {
                    reader.pin("counts and conditions", &it.cond);
                }
                visit::visit_expr_while(reader, it);
            }),
            Expr::Loop(it) => self.repeated(UNLIMITED, false, |reader| reader.visit_block(&it.body)),
            Expr::If(it) => {
                self.visit_expr(&it.cond);
                let known = self.evaluator.count(&it.cond).filter(|_| !matches!(*it.cond, Expr::Call(_)));
                if known.is_none() && !matches!(*it.cond, Expr::Let(_)) {
                    self.pin("counts and conditions", &it.cond);
                }
                self.repeated(known.unwrap_or(1), known.is_none(), |reader| {
                    reader.visit_block(&it.then_branch)
                });
                self.repeated(1 - known.unwrap_or(0), known.is_none(), |reader| {
                    it.else_branch.iter().for_each(|(_, otherwise)| reader.visit_expr(otherwise));
                });
            }
            Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) => {
                self.early_exits += 1;
                let exit = format!("exit {}", self.early_exits);
                self.declare("the list of early exits", Extent::except([exit]), expr.span());
                visit::visit_expr(self, expr);
            }
            _ => visit::visit_expr(self, expr),
        }
    }

    fn visit_arm(&mut self, arm: &'ast syn::Arm) {
        self.repeated(1, true, |reader| visit::visit_arm(reader, arm));
    }

    fn visit_stmt(&mut self, statement: &'ast Stmt) {
        let leading = |input: syn::parse::ParseStream<'_>| {
            let attributes = syn::Attribute::parse_outer(input)?;
            input.parse::<TokenStream>().map(|_| attributes)
        };
        let attributes = syn::parse::Parser::parse2(leading, statement.to_token_stream()).unwrap_or_default();
        if !self.version.index.cfg.keeps(&attributes, true) {
            return;
        }
        match statement {
            Stmt::Local(syn::Local { pat, init: Some(init), .. }) => {
                visit::visit_local_init(self, init);
                self.bind(pat, &init.expr, self.evaluator.value(&init.expr));
            }
            Stmt::Item(syn::Item::Const(it)) => {
                self.evaluator.locals.insert(it.ident.to_string(), self.evaluator.value(&it.expr));
                self.bindings.insert(it.ident.to_string(), it.expr.to_token_stream());
            }
            _ => visit::visit_stmt(self, statement),
        }
    }

    fn visit_macro(&mut self, call: &'ast syn::Macro) {
        let (name, mut args) = (call.path.segments.last().map(|last| &last.ident), arguments(call));
        args.iter().for_each(|argument| self.visit_expr(argument));
        let is_oracle = |name: &String| name.contains("assert") || name == "panic" || name == "unreachable";
        if name.map(ToString::to_string).as_ref().is_some_and(is_oracle) {
            // A message is no part of what is asserted.
            let is_text = |it: &Expr| matches!(it, Expr::Lit(syn::ExprLit { lit: Lit::Str(_), .. }));
            let compared = if name.is_some_and(|name| name.to_string().contains("assert_")) { 2 } else { 0 };
            args.truncate(
                args.iter().skip(compared).position(is_text).map_or(args.len(), |at| at + compared),
            );
            self.pin("assertions", &quote!(#name!(#(#args),*)));
            self.count("the number of assertions", 1, call.span());
        }
    }
}
