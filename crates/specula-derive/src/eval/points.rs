//! The synchronisation points at which the macros put a shim, with the names of the steps that start there.

use std::collections::HashMap;
use std::rc::Rc;

use specula_source::points::{self, Point, PointKind, PointVisitor, Position, segment_name};
use syn::visit::Visit;

use super::Points;
use crate::term::Name;

struct Namer<'n> {
    name: &'n dyn Fn(usize) -> String,
    names: HashMap<(usize, usize), Name>,
    /// There is a wait or an await, in the middle of which others run.
    blocks: bool,
}

/// The macros leave a channel or an `RwLock` alone that is a part of a call's result, since they cannot borrow it.
fn is_shimmed(point: Point, expression: &syn::Expr) -> bool {
    use syn::Expr::{Field, Index, Macro, MethodCall, Paren, Unary};
    struct Calls(bool);
    impl Visit<'_> for Calls {
        fn visit_expr(&mut self, expression: &syn::Expr) {
            self.0 |= matches!(expression, syn::Expr::Call(_) | syn::Expr::Try(_) | MethodCall(_) | Macro(_));
            syn::visit::visit_expr(self, expression);
        }
    }
    let (MethodCall(call), PointKind::Channel | PointKind::Read | PointKind::Write) =
        (expression, point.kind)
    else {
        return true;
    };
    let mut calls = Calls(false);
    calls.visit_expr(&call.receiver);
    !(calls.0 && matches!(*call.receiver, Field(_) | Index(_) | Paren(_) | Unary(_) | Macro(_)))
}

impl PointVisitor for Namer<'_> {
    fn point(&mut self, point: Point, position: Position, expression: &mut syn::Expr) {
        self.blocks |= !position.is_detached && matches!(point.kind, PointKind::Wait | PointKind::Await);
        if is_shimmed(point, expression) {
            let name = if point.kind.starts_step() { (self.name)(position.ordinal) } else { String::new() };
            self.names.insert((point.span.start().line, point.span.start().column), name.into());
        }
    }
}

pub(crate) fn points_of(body: &syn::Block, operation: Option<&str>) -> Points {
    let name = |ordinal| operation.map_or(String::new(), |operation| segment_name(operation, ordinal));
    let mut namer = Namer { name: &name, names: HashMap::new(), blocks: false };
    points::visit_block(&mut body.clone(), &mut namer);
    Rc::new(namer.names)
}

/// Those of a `step!`, and whether it has a wait or an await.
pub(super) fn points_of_region(body: &syn::Expr, name: &str) -> (Points, bool) {
    let mut namer = Namer { name: &|_| name.to_owned(), names: HashMap::new(), blocks: false };
    points::visit_expression(&mut body.clone(), &mut namer);
    (Rc::new(namer.names), namer.blocks)
}
