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

use super::Context;
use super::calls::{Calls, callee, destructors, synchronises};
use crate::report::{Problem, Report, Verdict};

/// Ends recursion.
const MAX_DEPTH: usize = 8;

/// A synchronisation point behind a call, with the call's span.
struct Hidden {
    point: Point,
    name: String,
    remedy: &'static str,
}

fn is_atomic_method(name: &str) -> bool {
    ["load", "store", "swap", "fetch_", "compare_"].iter().any(|start| name.starts_with(start))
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
    let point = first_point(index, helper, depth + 1)?;
    Some(Hidden {
        point: Point { span: call.span(), ..point },
        name: helper.name.clone(),
        remedy: "mark it `#[specula::operation]`",
    })
}

/// Of an unmarked function, or of its helpers.
fn first_point(index: &Index, helper: &Function, depth: usize) -> Option<Point> {
    let own =
        helper.unseen_points.iter().map(|(_, point, _)| *point).find(|point| point.kind != PointKind::Notify);
    own.or_else(|| Some(all_in(index, helper, depth).first()?.point))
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

fn out_of_sight(what: &str, point: Point) -> Problem {
    let message = format!(
        "{what} {} out of the scheduler's sight, so no switch of threads is tried there",
        point.describe()
    );
    Problem::new(Verdict::Weak, "unmarked-helper", message)
}

pub(super) fn require_marked(context: &Context<'_>, report: &mut Report) {
    let index = &context.index;
    for (ty, destructor) in destructors(index) {
        report.problems.extend(first_point(index, destructor, 1).map(|point| {
            out_of_sight(&format!("dropping a `{ty}`"), point)
                .at(context.locator.source(&destructor.location))
                .help("mark its `drop` `#[specula::operation]`")
        }));
    }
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
            Role::Operation(_) => report.problems.extend(all_in(index, function, 0).into_iter().map(
                |Hidden { point, name, remedy }| {
                    out_of_sight(&format!("`{name}`"), point).at(place(function, point)).help(remedy)
                },
            )),
            _ => {}
        }
    }
}
