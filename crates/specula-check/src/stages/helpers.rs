//! Accesses that no shim reaches. Moving one into a helper or a macro must not turn a red check green.

use std::cell::RefCell;

use proc_macro2::{Span, TokenTree};
use specula_source::annotation::Projection;
use specula_source::atomicity::{Split, split_with_helpers};
use specula_source::index::{Function, Index, Location, Role};
use specula_source::points::{Point, PointKind};
use specula_source::signature::words;
use syn::Expr;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};

use super::Context;
use crate::report::{Problem, Report, Verdict};

/// Ends recursion.
const MAX_DEPTH: usize = 8;

/// A synchronisation point behind a call, with the call's span.
struct Hidden {
    point: Point,
    name: String,
    remedy: &'static str,
}

fn synchronises(type_name: &str) -> bool {
    ["Mutex", "RwLock"].contains(&type_name) || type_name.starts_with("Atomic")
}

fn is_atomic_method(name: &str) -> bool {
    ["load", "store", "swap", "fetch_", "compare_"].iter().any(|start| name.starts_with(start))
}

/// The unmarked function that a call names, where syntax tells: a method of a receiver whose type is declared, a
/// path, or a method that the package adds to a lock or an atomic.
fn callee<'i>(index: &'i Index, caller: &Function, call: &Expr) -> Option<&'i Function> {
    let is_it = |function: &&Function| match call {
        Expr::MethodCall(call) if call.method == function.name => {
            let on_self = matches!(&*call.receiver, Expr::Path(path) if path.path.is_ident("self"));
            function.owner.as_deref().is_some_and(|owner| {
                if on_self {
                    caller.owner.as_deref() == Some(owner)
                } else {
                    function.in_trait_impl && synchronises(owner)
                }
            })
        }
        Expr::Call(call) => match (
            words(&call.func).iter().filter(|word| *word != ":").collect::<Vec<_>>().as_slice(),
            &function.owner,
        ) {
            ([name], None) => **name == function.name && function.module == caller.module,
            ([.., module, name], None) => {
                **name == function.name
                    && index.modules[function.module]
                        .path
                        .last()
                        .map_or(*module == "crate", |last| last == *module)
            }
            ([.., ty, name], Some(owner)) => {
                **name == function.name && (*ty == owner || (*ty == "Self" && function.owner == caller.owner))
            }
            _ => false,
        },
        _ => false,
    };
    let by_type = if let Expr::MethodCall(call) = call { index.method_called(caller, call) } else { None };
    by_type
        .or_else(|| index.functions.iter().find(is_it))
        .filter(|function| matches!(function.role, Role::Unmarked) && function.steps.is_empty())
}

/// The first lock or ordering among a macro's words.
fn point_among(words: &[String], span: Span) -> Option<Point> {
    let kind = words.windows(2).find_map(|pair| match [pair[0].as_str(), pair[1].as_str()] {
        [".", "lock"] => Some(PointKind::Lock),
        [_, "SeqCst" | "AcqRel" | "Acquire" | "Release" | "Relaxed"] => Some(PointKind::Atomic(0)),
        _ => None,
    })?;
    Some(Point { kind, span, is_certain: true })
}

fn definition_of<'i>(index: &'i Index, call: &syn::Macro) -> Option<&'i syn::Macro> {
    let name = &call.path.segments.last()?.ident;
    index.modules.iter().flat_map(|module| &module.items).find_map(|item| match item {
        syn::Item::Macro(defined) if defined.ident.as_ref() == Some(name) => Some(&defined.mac),
        _ => None,
    })
}

fn in_macro(index: &Index, call: &syn::Macro) -> Option<Hidden> {
    Some(Hidden {
        point: point_among(&words(&definition_of(index, call)?.tokens), call.span())?,
        name: format!("{}!", call.path.segments.last()?.ident),
        remedy: "move the access out of the macro, into a function marked `#[specula::operation]`",
    })
}

/// `Mutex::lock(&m)`, which the macros do not take for a method call.
fn in_path(call: &Expr) -> Option<Hidden> {
    let Expr::Call(syn::ExprCall { func, .. }) = call else { return None };
    let Expr::Path(path) = &**func else { return None };
    let mut names = path.path.segments.iter().rev().map(|segment| segment.ident.to_string());
    let (method, ty) = (names.next()?, names.next()?);
    let kind = match method.as_str() {
        "lock" | "read" | "write" | "try_lock" => PointKind::Lock,
        name if is_atomic_method(name) => PointKind::Atomic(0),
        _ => return None,
    };
    let point = Point { kind, span: call.span(), is_certain: true };
    synchronises(&ty).then(|| Hidden {
        point,
        name: format!("{ty}::{method}"),
        remedy: "write it as a method call",
    })
}

/// A helper that only adds to statistics in a skipped field. Additions commute, and it tells its caller nothing.
fn only_counts(index: &Index, helper: &Function, call: &Expr) -> bool {
    let Expr::MethodCall(syn::ExprMethodCall { receiver, .. }) = call else { return false };
    let Expr::Field(syn::ExprField { member: syn::Member::Named(name), .. }) = &**receiver else {
        return false;
    };
    let fields = index.types.iter().flat_map(|state| &state.fields);
    let namesakes: Vec<_> = fields.filter(|(field, _)| field.ident.as_ref() == Some(name)).collect();
    let additions = words(&helper.body).iter().filter(|word| *word == "fetch_add").count();
    !namesakes.is_empty()
        && namesakes.iter().all(|(_, options)| matches!(options.projection, Projection::Skip))
        && helper.signature.output == syn::ReturnType::Default
        && additions == helper.unseen_points.len()
        && additions == count_discarded(&helper.body)
        && all_in(index, helper, MAX_DEPTH - 1).is_empty()
}

/// The calls of `fetch_add` whose results go nowhere: as statements, or as the arms of a `match` that is one.
fn count_discarded(body: &syn::Block) -> usize {
    fn of(expression: &Expr) -> usize {
        match expression {
            Expr::MethodCall(call) => usize::from(call.method == "fetch_add"),
            Expr::Match(it) => it.arms.iter().map(|arm| of(&arm.body)).sum(),
            Expr::If(it) => {
                count_discarded(&it.then_branch) + it.else_branch.iter().map(|(_, it)| of(it)).sum::<usize>()
            }
            Expr::Block(it) => count_discarded(&it.block),
            _ => 0,
        }
    }
    body.stmts.iter().map(|it| if let syn::Stmt::Expr(expression, _) = it { of(expression) } else { 0 }).sum()
}

fn behind(index: &Index, caller: &Function, call: &Expr, depth: usize) -> Option<Hidden> {
    if let Expr::Macro(call) = call {
        return in_macro(index, &call.mac);
    }
    let Some(helper) = callee(index, caller, call).filter(|_| depth < MAX_DEPTH) else {
        return in_path(call);
    };
    if only_counts(index, helper, call) {
        return None;
    }
    let own =
        helper.unseen_points.iter().map(|(_, point, _)| *point).find(|point| point.kind != PointKind::Notify);
    let point = own.or_else(|| Some(all_in(index, helper, depth + 1).first()?.point))?;
    Some(Hidden {
        point: Point { span: call.span(), ..point },
        name: helper.name.clone(),
        remedy: "mark it `#[specula::operation]`",
    })
}

/// Every expression of a body, and the macros that stand as statements.
#[derive(Default)]
struct Calls<'e> {
    expressions: Vec<&'e Expr>,
    statements: Vec<&'e syn::Macro>,
}

impl<'e> Calls<'e> {
    fn of(function: &'e Function) -> Self {
        let mut all = Calls::default();
        all.visit_block(&function.body);
        all
    }

    fn macros(self) -> impl Iterator<Item = &'e syn::Macro> {
        let as_macro =
            |expression: &'e Expr| if let Expr::Macro(call) = expression { Some(&call.mac) } else { None };
        self.expressions.into_iter().filter_map(as_macro).chain(self.statements)
    }
}

impl<'e> Visit<'e> for Calls<'e> {
    fn visit_expr(&mut self, expression: &'e Expr) {
        self.expressions.push(expression);
        visit::visit_expr(self, expression);
    }

    fn visit_stmt_macro(&mut self, statement: &'e syn::StmtMacro) {
        self.statements.push(&statement.mac);
    }
}

fn all_in(index: &Index, caller: &Function, depth: usize) -> Vec<Hidden> {
    let Calls { expressions, statements } = Calls::of(caller);
    let in_expressions = expressions.into_iter().filter_map(|call| behind(index, caller, call, depth));
    in_expressions.chain(statements.into_iter().filter_map(|call| in_macro(index, call))).collect()
}

/// Two points on one path through `function`, or through a helper that it calls, with the function that has them.
fn split_in<'i>(index: &'i Index, function: &'i Function, depth: usize) -> Option<(&'i Function, Split)> {
    let helpers = RefCell::new(Vec::<&Function>::new());
    let point_of = |call: &Expr| {
        let Some(hidden) = behind(index, function, call, depth) else {
            // In the action itself, the recorder tells by the type whether a `read()` takes a lock.
            let point = Point::of(call).filter(|point| depth > 0 && point.kind.starts_step())?;
            let is_it = |(_, unseen, _): &(_, Point, _)| unseen.span.start() == point.span.start();
            return function.unseen_points.iter().any(is_it).then_some(point);
        };
        helpers.borrow_mut().extend(callee(index, function, call));
        Some(hidden.point)
    };
    let own = split_with_helpers(&function.body, &point_of).map(|split| (function, split));
    let in_macro =
        || Some((function, Calls::of(function).macros().find_map(|call| split_in_macro(index, call))?));
    own.or_else(in_macro)
        .or_else(|| helpers.take().into_iter().find_map(|helper| split_in(index, helper, depth + 1)))
}

/// A rule with two accesses is taken to make both.
fn split_in_macro(index: &Index, call: &syn::Macro) -> Option<Split> {
    let is_access = |pair: &&[String]| pair[0] == "." && (pair[1] == "lock" || is_atomic_method(&pair[1]));
    let has_two = |part: TokenTree| words(&part).windows(2).filter(is_access).count() > 1;
    let point = in_macro(index, call)?.point;
    let split = Split { first: point, second: point, is_one_place: true };
    definition_of(index, call)?.tokens.clone().into_iter().any(has_two).then_some(split)
}

pub(super) fn require_marked(context: &Context<'_>, report: &mut Report) {
    let index = &context.index;
    for function in &index.functions {
        let place = |home: &Function, point: Point| {
            context.locator.source(&Location::of(&home.location.file, point.span))
        };
        match function.role {
            Role::Action(_) => {
                let Some((home, split)) = split_in(index, function, 0) else { continue };
                let problem =
                    Problem::error("not-atomic", format!("`{}` is not one atomic step", function.name))
                        .at(context.locator.source(&function.location));
                let problem = problem.label(
                    place(home, split.first),
                    format!("it {} here, and others can run after that", split.first.describe()),
                );
                let problem = problem.label(
                    place(home, split.second),
                    format!("and then it {} here", split.second.describe()),
                );
                report.problems.push(problem.help("mark it and its helpers `#[specula::operation]`, which makes each access a step of its own"));
            }
            Role::Operation(_) => {
                report
                    .problems
                    .extend(all_in(index, function, 0).into_iter().map(|Hidden { point, name, remedy }| {
                    let message = format!(
                        "`{name}` {} out of the scheduler's sight, so no switch of threads is tried there",
                        point.describe()
                    );
                    Problem::new(Verdict::Weak, "unmarked-helper", message)
                        .at(place(function, point))
                        .help(remedy)
                }))
            }
            _ => {}
        }
    }
}
