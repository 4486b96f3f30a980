//! Makes the threads and tasks that annotated code spawns record on behalf of the test that spawned them.

use specula_source::points::{self, Point, PointVisitor, Position};
use specula_source::signature::words;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprClosure, parse_quote};

use crate::support::{local, private};

const SPAWNS: [&str; 4] = ["spawn", "spawn_blocking", "spawn_local", "spawn_scoped"];

#[derive(Default)]
pub(crate) struct Spawns {
    /// Inside the closure of a `scope(..)`.
    in_scope: bool,
}

impl VisitMut for Spawns {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        let path = match expression {
            Expr::Call(call) if matches!(*call.func, Expr::Path(_)) => words(&call.func),
            Expr::MethodCall(call) => vec![call.method.to_string()],
            Expr::Const(_) => return,
            _ => Vec::new(),
        };
        let was_in_scope = self.in_scope;
        self.in_scope |= path.last().is_some_and(|name| name == "scope");
        visit_mut::visit_expr_mut(self, expression);
        self.in_scope = was_in_scope;
        if let Expr::Closure(closure @ ExprClosure { capture: Some(_), asyncness: None, .. }) = expression
            && has_point(&closure.body)
        {
            let (private, job) = (private(), local("job"));
            begin_with(closure, parse_quote!(let #job = #private::Job::begin();));
        }
        if !path.last().is_some_and(|name| SPAWNS.contains(&name.as_str())) {
            return;
        }
        let is_of = |module: &str| path.iter().any(|word| word == module);
        let (work, is_method) = match expression {
            Expr::Call(call) => (call.args.last_mut(), false),
            Expr::MethodCall(call) => (call.args.last_mut(), true),
            _ => return,
        };
        let Some(work) = work else { return };
        // Any other `spawn` may ask for more than `FnOnce`, or for a future of one type.
        let calls_once = is_of("thread") || is_of("spawn_blocking") || (is_method && self.in_scope);
        let takes_any_future = is_of("tokio") && !is_of("spawn_blocking");
        let private = private();
        match work {
            Expr::Closure(closure)
                if closure.asyncness.is_none() && (closure.capture.is_some() || calls_once) =>
            {
                *work = adopting(closure.clone());
            }
            Expr::Closure(_) => {}
            _ if takes_any_future || matches!(work, Expr::Async(_)) => {
                let mut adopted: syn::ExprCall = parse_quote!(#private::Adopted::new());
                adopted.args.push(work.clone());
                *work = Expr::Call(adopted);
            }
            _ => {}
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

fn has_point(body: &Expr) -> bool {
    struct Found(bool);
    impl PointVisitor for Found {
        fn point(&mut self, point: Point, _: Position, _: &mut Expr) {
            self.0 |= point.kind.starts_step();
        }
    }
    let mut found = Found(false);
    points::visit_expression(&mut body.clone(), &mut found);
    found.0
}

fn begin_with(closure: &mut ExprClosure, first: syn::Stmt) {
    match &mut *closure.body {
        Expr::Block(own) if own.label.is_none() && own.attrs.is_empty() => own.block.stmts.insert(0, first),
        other => {
            let mut body: syn::ExprBlock = parse_quote!({ #first });
            body.block.stmts.push(syn::Stmt::Expr(other.clone(), None));
            *other = Expr::Block(body);
        }
    }
}

/// The user's closure stays a closure in the same place, so that its types are inferred as before. Its parts stay
/// trees, because their synchronisation points are found afterwards.
fn adopting(mut closure: ExprClosure) -> Expr {
    let (private, parent, adoption) = (private(), local("parent"), local("adoption"));
    begin_with(&mut closure, parse_quote!(let #adoption = #parent.adopt();));
    let moved = closure.capture.is_none().then(|| quote::quote!(.moved()));
    let mut outer: syn::ExprBlock = parse_quote!({ let #parent = #private::Parent::current() #moved; });
    outer.block.stmts.push(syn::Stmt::Expr(Expr::Closure(closure), None));
    Expr::Block(outer)
}
