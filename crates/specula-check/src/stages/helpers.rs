//! Unmarked helpers that synchronise. Moving an access into one must not turn a red check green.

use specula_source::atomicity::split_with_helpers;
use specula_source::index::{Function, Index, Location, Role};
use specula_source::points::{Point, PointKind};
use syn::Expr;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};

use super::Context;
use crate::report::{Problem, Report, Verdict};

/// Ends recursion.
const MAX_DEPTH: usize = 8;

/// The unmarked function that `self.f()`, `Self::f()` or `f()` calls. Of other calls, syntax does not tell.
fn callee<'i>(index: &'i Index, caller: &Function, call: &Expr) -> Option<&'i Function> {
    let (name, owner) = match call {
        Expr::MethodCall(call) if matches!(&*call.receiver, Expr::Path(path) if path.path.is_ident("self")) => {
            (&call.method, Some(caller.owner.as_ref()?))
        }
        Expr::Call(call) => {
            let Expr::Path(path) = &*call.func else { return None };
            match Vec::from_iter(&path.path.segments).as_slice() {
                [name] => (&name.ident, None),
                [this, name] if this.ident == "Self" => (&name.ident, Some(caller.owner.as_ref()?)),
                _ => return None,
            }
        }
        _ => return None,
    };
    let is_it = |function: &&Function| {
        *name == function.name
            && function.owner.as_ref() == owner
            && (owner.is_some() || function.module == caller.module)
    };
    index
        .functions
        .iter()
        .find(is_it)
        .filter(|function| matches!(function.role, Role::Unmarked) && function.steps.is_empty())
}

/// The calls in a function of helpers that synchronise, each with the first such point.
fn calls<'i>(index: &'i Index, caller: &Function, depth: usize) -> Vec<(Point, &'i Function)> {
    struct Calls<'e>(Vec<&'e Expr>);
    impl<'e> Visit<'e> for Calls<'e> {
        fn visit_expr(&mut self, expression: &'e Expr) {
            self.0.push(expression);
            visit::visit_expr(self, expression);
        }
    }
    let mut all = Calls(Vec::new());
    all.visit_block(&caller.body);
    all.0.into_iter().filter_map(|call| point_of(index, caller, call, depth)).collect()
}

fn point_of<'i>(
    index: &'i Index,
    caller: &Function,
    call: &Expr,
    depth: usize,
) -> Option<(Point, &'i Function)> {
    let helper = callee(index, caller, call).filter(|_| depth < MAX_DEPTH)?;
    let own =
        helper.unseen_points.iter().map(|(_, point, _)| *point).find(|point| point.kind != PointKind::Notify);
    let point = own.or_else(|| Some(calls(index, helper, depth + 1).first()?.0))?;
    Some((Point { span: call.span(), ..point }, helper))
}

pub(super) fn require_marked(context: &Context<'_>, report: &mut Report) {
    let index = &context.index;
    for function in &index.functions {
        let place = |point: Point| context.locator.source(&Location::of(&function.location.file, point.span));
        match function.role {
            Role::Action(_) => {
                let Some(split) =
                    split_with_helpers(&function.body, &|call| Some(point_of(index, function, call, 0)?.0))
                else {
                    continue;
                };
                let problem =
                    Problem::error("not-atomic", format!("`{}` is not one atomic step", function.name))
                        .at(context.locator.source(&function.location));
                let problem = problem.label(
                    place(split.first),
                    format!("it {} here, and others can run after that", split.first.describe()),
                );
                let problem = problem
                    .label(place(split.second), format!("and then it {} here", split.second.describe()));
                report.problems.push(problem.help("mark it and its helpers `#[specula::operation]`, which makes each access a step of its own"));
            }
            Role::Operation(_) => {
                report.problems.extend(calls(index, function, 0).into_iter().map(|(point, helper)| {
                    let message = format!(
                        "`{}` {}, and is not marked, so no switch of threads is tried there",
                        helper.name,
                        point.describe()
                    );
                    Problem::new(Verdict::Weak, "unmarked-helper", message)
                        .at(place(point))
                        .help("mark it `#[specula::operation]`")
                }))
            }
            _ => {}
        }
    }
}
