//! Finds the synchronisation points of a body: locks, atomic accesses, waits and awaits.
//!
//! Syntax alone cannot always tell: `read()` may belong to a file. Such points are only candidates, and the
//! shim that the macros put there decides by the receiver's type.

use proc_macro2::Span;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprCall, ExprMethodCall, Macro, Stmt};

use crate::arguments::Arguments;
use crate::signature::words;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PointKind {
    Lock,
    Read,
    Write,
    TryLock,
    /// With the position of its `Ordering` argument.
    Atomic(usize),
    Wait,
    Await,
    /// Wakes waiters. It belongs to the step under way and starts none.
    Notify,
    /// A use of a channel or a semaphore.
    Channel,
    /// Starts a task. It belongs to the step under way and starts none.
    Spawn,
}

impl PointKind {
    pub fn starts_step(self) -> bool {
        !matches!(self, PointKind::Notify | PointKind::Spawn)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub kind: PointKind,
    pub span: Span,
    /// The syntax leaves little doubt that this synchronises.
    pub is_certain: bool,
}

impl Point {
    pub fn of(expression: &Expr) -> Option<Point> {
        match expression {
            Expr::Await(awaited) => {
                Some(Point { kind: PointKind::Await, span: awaited.await_token.span, is_certain: true })
            }
            Expr::MethodCall(call) => Point::of_call(call),
            Expr::Call(call) => Point::of_spawn(call),
            _ => None,
        }
    }

    /// `tokio::spawn(..)`, `task::spawn(..)`, or `spawn(async ..)`, where the name alone could be anything.
    fn of_spawn(call: &ExprCall) -> Option<Point> {
        let (Expr::Path(function), 1) = (&*call.func, call.args.len()) else { return None };
        let mut names = function.path.segments.iter().rev().map(|segment| &segment.ident);
        let name = names.next().filter(|name| *name == "spawn")?;
        let may_be_tokio = match names.next() {
            Some(module) => module == "tokio" || module == "task",
            None => words(&call.args[0]).iter().any(|word| word == "async"),
        };
        let point = Point { kind: PointKind::Spawn, span: name.span(), is_certain: false };
        (may_be_tokio && !matches!(call.args[0], Expr::Closure(_))).then_some(point)
    }

    fn of_call(call: &ExprMethodCall) -> Option<Point> {
        let method = call.method.to_string();
        let atomic = |at: usize| {
            let is_certain = ordering_of(&call.args[at]).is_some();
            matches!(call.args[at], Expr::Path(_) | Expr::Field(_))
                .then_some((PointKind::Atomic(at), is_certain))
        };
        let (kind, is_certain) = match (method.as_str(), call.args.len()) {
            ("lock", 0) => (PointKind::Lock, true),
            ("upgradable_read", 0) => (PointKind::Lock, true),
            ("read", 0) => (PointKind::Read, false),
            ("write", 0) => (PointKind::Write, false),
            ("try_lock" | "try_read" | "try_write", 0) => (PointKind::TryLock, method == "try_lock"),
            ("load", 1) | ("fetch_update", 3) => atomic(0)?,
            ("store" | "swap", 2) => atomic(1)?,
            ("compare_exchange" | "compare_exchange_weak", 4) | ("compare_and_swap", 3) => atomic(2)?,
            (_, count @ 1..=2) if method.starts_with("fetch_") => atomic(count - 1)?,
            ("wait", 1)
            | ("wait_while" | "wait_timeout" | "wait_for" | "wait_until", 2)
            | ("wait_timeout_while" | "wait_while_for" | "wait_while_until", 3) => (PointKind::Wait, false),
            ("recv" | "try_recv" | "try_acquire" | "try_acquire_owned" | "available_permits", 0)
            | (
                "send" | "try_send" | "send_replace" | "recv_timeout" | "try_acquire_many" | "add_permits",
                1,
            ) => (PointKind::Channel, false),
            ("notify_one" | "notify_all", 0) => (PointKind::Notify, false),
            _ => return None,
        };
        Some(Point { kind, span: call.method.span(), is_certain })
    }

    pub fn describe(self) -> &'static str {
        match self.kind {
            PointKind::Lock | PointKind::Read | PointKind::Write | PointKind::TryLock => "takes a lock",
            PointKind::Atomic(_) => "accesses an atomic",
            PointKind::Wait => "waits",
            PointKind::Await => "awaits",
            PointKind::Notify => "wakes a waiter",
            PointKind::Channel => "uses a channel",
            PointKind::Spawn => "spawns a task",
        }
    }
}

pub(crate) const ORDERINGS: [&str; 5] = ["SeqCst", "AcqRel", "Acquire", "Release", "Relaxed"];

/// The memory ordering that an argument names.
pub fn ordering_of(argument: &Expr) -> Option<&'static str> {
    let Expr::Path(path) = argument else { return None };
    let last = &path.path.segments.last()?.ident;
    ORDERINGS.into_iter().find(|ordering| last == ordering)
}

/// The name of an operation's step: the first has the operation's own.
pub fn segment_name(operation: &str, ordinal: usize) -> String {
    if ordinal == 1 { operation.to_owned() } else { format!("{operation}_{ordinal}") }
}

/// Where a point stands in its function.
#[derive(Clone, Copy)]
pub struct Position {
    /// From 1, in the order of evaluation within a statement. A notification or a spawn has that of the point before it.
    pub ordinal: usize,
    /// Inside a closure or an async block, which must not come to capture anything new.
    pub is_detached: bool,
}

/// Is told of each point and macro call, and may replace it.
pub trait PointVisitor {
    fn point(&mut self, point: Point, position: Position, expression: &mut Expr);

    fn macro_call(&mut self, _call: &mut Macro, _is_detached: bool) {}
}

pub fn visit_block(block: &mut syn::Block, visitor: &mut dyn PointVisitor) {
    Walker { visitor, ordinal: 0, is_detached: false }.visit_block_mut(block);
}

pub fn visit_expression(expression: &mut Expr, visitor: &mut dyn PointVisitor) {
    Walker { visitor, ordinal: 0, is_detached: false }.visit_expr_mut(expression);
}

struct Walker<'a> {
    visitor: &'a mut dyn PointVisitor,
    ordinal: usize,
    is_detached: bool,
}

impl VisitMut for Walker<'_> {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        let point = Point::of(expression);
        let was_detached = self.is_detached;
        self.is_detached |= matches!(expression, Expr::Closure(_) | Expr::Async(_));
        match expression {
            // `lock().await` is one point, the await.
            Expr::Await(awaited) => visit_mut::visit_expr_mut(self, &mut awaited.base),
            Expr::Const(_) => {}
            _ => visit_mut::visit_expr_mut(self, expression),
        }
        self.is_detached = was_detached;
        if let Some(point) = point {
            self.ordinal += usize::from(point.kind.starts_step());
            self.visitor.point(
                point,
                Position { ordinal: self.ordinal, is_detached: self.is_detached },
                expression,
            );
        }
    }

    fn visit_macro_mut(&mut self, call: &mut Macro) {
        let Some(mut arguments) = Arguments::of(call) else {
            return self.visitor.macro_call(call, self.is_detached);
        };
        arguments.expressions.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
        arguments.store(call);
    }

    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        if !matches!(statement, Stmt::Item(_)) {
            visit_mut::visit_stmt_mut(self, statement);
        }
    }
}

/// The async block that a function's body ends in, as `async_trait` and `-> impl Future` write it.
pub fn returned_future(block: &mut syn::Block) -> Option<&mut syn::ExprAsync> {
    let [Stmt::Expr(tail, None)] = block.stmts.as_mut_slice() else { return None };
    match tail {
        Expr::Async(future) => Some(future),
        Expr::Call(call)
            if call.args.len() == 1 && words(&call.func).last().is_some_and(|last| last == "pin") =>
        {
            if let Expr::Async(future) = &mut call.args[0] {
                Some(future)
            } else {
                None
            }
        }
        _ => None,
    }
}
