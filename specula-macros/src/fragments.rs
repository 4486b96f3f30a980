//! Keeps the precedence of what `macro_rules!` has substituted.
//!
//! The compiler hands `$e` over in an invisible group and ignores such groups in what it gets back, so `$e * 2`
//! with `1 + 1` for `$e` would come back as `1 + 1 * 2`.

use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Type};

pub(crate) struct Fragments;

impl VisitMut for Fragments {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        visit_mut::visit_expr_mut(self, expression);
        let Expr::Group(group) = expression else { return };
        let binds_tightly = match &*group.expr {
            Expr::Lit(literal) => !quote::quote!(#literal).to_string().starts_with('-'),
            Expr::Path(_)
            | Expr::Paren(_)
            | Expr::Group(_)
            | Expr::Tuple(_)
            | Expr::Array(_)
            | Expr::Repeat(_) => true,
            Expr::Call(_)
            | Expr::MethodCall(_)
            | Expr::Index(_)
            | Expr::Try(_)
            | Expr::Await(_)
            | Expr::Macro(_) => true,
            // In parentheses, a `$b:block` that stands as a statement would need a semicolon.
            Expr::Block(_) | Expr::Field(_) => true,
            _ => false,
        };
        if !binds_tightly {
            let (attrs, expr) = (std::mem::take(&mut group.attrs), group.expr.clone());
            *expression = Expr::Paren(syn::ExprParen { attrs, paren_token: Default::default(), expr });
        }
    }

    fn visit_stmt_mut(&mut self, statement: &mut syn::Stmt) {
        match statement {
            syn::Stmt::Expr(Expr::Group(whole), _) => self.visit_expr_mut(&mut whole.expr),
            _ => visit_mut::visit_stmt_mut(self, statement),
        }
    }

    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        if let Type::Group(group) = ty
            && matches!(&*group.elem, Type::TraitObject(object) if object.bounds.len() > 1)
        {
            *ty = Type::Paren(syn::TypeParen { paren_token: Default::default(), elem: group.elem.clone() });
        }
    }
}
