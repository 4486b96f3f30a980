//! Refuses an action that is not one atomic step, since marking it so would hide the race inside it.
//!
//! Only what the syntax makes certain is refused here. The recorder catches the rest when it runs.

use proc_macro2::{Span, TokenStream, TokenTree};
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Error, Expr, Label, Lifetime, Stmt};

use crate::annotation::Region;
use crate::arguments::Arguments;
use crate::points::{Point, PointKind};

/// Two points that one run through the body can pass. They are the same if it is an await, or in a loop.
#[derive(Clone, Copy, Debug)]
pub struct Split {
    pub first: Point,
    pub second: Point,
    pub is_one_place: bool,
}

impl Split {
    /// One error at each place. `what` is the action or region, and `remedy` says what to use instead.
    pub fn to_error(self, what: &str, remedy: &str) -> Error {
        let (first, second) = (self.first.describe(), self.second.describe());
        let start = format!("{what} is not one atomic step");
        if self.is_one_place {
            let again =
                if self.first.kind == PointKind::Await { "and others run meanwhile" } else { "in a loop" };
            return Error::new(self.first.span, format!("{start}: it {first} here, {again}; {remedy}"));
        }
        let mut error = Error::new(
            self.first.span,
            format!("{start}: it {first} here, and others can run before its next access"),
        );
        error.combine(Error::new(self.second.span, format!("..and then it {second} here; {remedy}")));
        error
    }
}

/// An action may pass one point, and no await.
pub fn split_of_action(body: &Block) -> Option<Split> {
    split_with_helpers(body, &|_| None)
}

/// `helper` gives the point that a call passes inside the function that it calls.
pub fn split_with_helpers(body: &Block, helper: &dyn Fn(&Expr) -> Option<Point>) -> Option<Split> {
    let mut flow = Flow { refuses_await: true, helper: Some(helper), ..Flow::default() };
    flow.visit_block_mut(&mut body.clone());
    flow.split
}

/// A `step!` may pass one point.
pub fn split_of_region(body: &Expr) -> Option<Split> {
    let mut flow = Flow::default();
    flow.visit_expr_mut(&mut body.clone());
    flow.split
}

/// What is known of the paths that reach a place.
#[derive(Clone, Copy, Default)]
enum Reach {
    Never,
    #[default]
    Clean,
    /// With its number in the source, which tells whether a loop has come round to it.
    After(Point, usize),
}

impl Reach {
    fn or(self, other: Reach) -> Reach {
        match (self, other) {
            (Reach::After(..), _) | (_, Reach::Never) => self,
            _ => other,
        }
    }
}

/// How jumps reach the end of a loop or block, and its next round.
struct Target {
    label: Option<Lifetime>,
    left: Reach,
    next: Reach,
}

type Helper<'a> = &'a dyn Fn(&Expr) -> Option<Point>;

#[derive(Default)]
struct Flow<'a> {
    helper: Option<Helper<'a>>,
    refuses_await: bool,
    reach: Reach,
    /// The loops and labelled blocks around the place.
    targets: Vec<Target>,
    /// How many points stand before the place.
    points: usize,
    split: Option<Split>,
}

impl Flow<'_> {
    fn pass(&mut self, point: Point) {
        self.points += 1;
        let place = self.points;
        match self.reach {
            Reach::Never => {}
            Reach::After(first, earlier) => {
                _ = self.split.get_or_insert(Split { first, second: point, is_one_place: earlier == place })
            }
            Reach::Clean if point.kind == PointKind::Await && self.refuses_await => {
                self.split.get_or_insert(Split { first: point, second: point, is_one_place: true });
            }
            Reach::Clean => self.reach = Reach::After(point, place),
        }
    }

    /// Visits something that may be taken instead of the others, and gives how its end is reached.
    fn branch(&mut self, from: Reach, visit: impl FnOnce(&mut Self)) -> Reach {
        self.reach = from;
        visit(self);
        self.reach
    }

    /// The recorder sees nothing in a helper, so there a call is taken to run one of the closures that it borrows.
    fn call_closures(&mut self, call: &mut Expr) {
        let (Expr::Call(syn::ExprCall { args, .. }) | Expr::MethodCall(syn::ExprMethodCall { args, .. })) =
            call
        else {
            return;
        };
        let (from, mut end) = (self.reach, self.reach);
        for argument in args {
            if let Expr::Closure(closure @ syn::ExprClosure { capture: None, asyncness: None, .. }) = argument
                && self.helper.is_some()
            {
                end = end.or(self.branch(from, |flow| flow.visit_expr_mut(&mut closure.body)));
            }
        }
        self.reach = end;
    }

    /// Two rounds show whatever more would.
    fn repeat(&mut self, label: Option<Label>, mut round: impl FnMut(&mut Self) -> Reach) {
        self.targets.push(Target {
            label: label.map(|label| label.name),
            left: Reach::Never,
            next: Reach::Never,
        });
        let (mut end, points) = (Reach::Never, self.points);
        for _ in 0..2 {
            self.points = points;
            end = end.or(round(self));
            self.reach = self.targets.last().map_or(self.reach, |target| self.reach.or(target.next));
        }
        self.reach = self.targets.pop().map_or(end, |target| end.or(target.left));
    }

    fn target(&mut self, label: Option<&Lifetime>) -> Option<&mut Target> {
        let name = label.map(|label| &label.ident);
        self.targets
            .iter_mut()
            .rfind(|target| name.is_none() || target.label.as_ref().map(|own| &own.ident) == name)
    }
}

/// An `.await` among a macro's arguments, unless they make a future of their own.
fn await_among(tokens: TokenStream) -> Option<Span> {
    let mut after_dot = false;
    for token in tokens {
        match &token {
            TokenTree::Ident(word) if word == "async" => return None,
            TokenTree::Ident(word) if word == "await" && after_dot => return Some(word.span()),
            TokenTree::Group(group) => {
                if let Some(span) = await_among(group.stream()) {
                    return Some(span);
                }
            }
            _ => {}
        }
        after_dot = matches!(token, TokenTree::Punct(mark) if mark.as_char() == '.');
    }
    None
}

impl VisitMut for Flow<'_> {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        let point =
            Point::of(expression).filter(|point| point.is_certain).or_else(|| self.helper?(expression));
        match expression {
            // These may run later, or never.
            Expr::Closure(_) | Expr::Async(_) | Expr::Const(_) => {}
            Expr::Await(awaited) => visit_mut::visit_expr_mut(self, &mut awaited.base),
            Expr::If(choice) => {
                self.visit_expr_mut(&mut choice.cond);
                let from = self.reach;
                let then = self.branch(from, |flow| flow.visit_block_mut(&mut choice.then_branch));
                let other = self.branch(from, |flow| {
                    choice.else_branch.iter_mut().for_each(|(_, other)| flow.visit_expr_mut(other))
                });
                self.reach = then.or(other);
            }
            Expr::Match(choice) => {
                self.visit_expr_mut(&mut choice.expr);
                let from = self.reach;
                let ends: Vec<_> = choice
                    .arms
                    .iter_mut()
                    .map(|arm| self.branch(from, |flow| flow.visit_arm_mut(arm)))
                    .collect();
                self.reach = ends.into_iter().fold(Reach::Never, Reach::or);
            }
            Expr::Loop(repeated) => self.repeat(repeated.label.clone(), |flow| {
                flow.visit_block_mut(&mut repeated.body);
                Reach::Never
            }),
            Expr::While(repeated) => self.repeat(repeated.label.clone(), |flow| {
                flow.visit_expr_mut(&mut repeated.cond);
                let end = flow.reach;
                flow.visit_block_mut(&mut repeated.body);
                end
            }),
            Expr::ForLoop(repeated) => {
                self.visit_expr_mut(&mut repeated.expr);
                self.repeat(repeated.label.clone(), |flow| {
                    let end = flow.reach;
                    flow.visit_block_mut(&mut repeated.body);
                    end
                });
            }
            Expr::Block(block) if block.label.is_some() => self.repeat(block.label.clone(), |flow| {
                flow.visit_block_mut(&mut block.block);
                std::mem::replace(&mut flow.reach, Reach::Never)
            }),
            Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) => {
                visit_mut::visit_expr_mut(self, expression);
                let reach = std::mem::replace(&mut self.reach, Reach::Never);
                match expression {
                    Expr::Break(jump) => self
                        .target(jump.label.as_ref())
                        .into_iter()
                        .for_each(|to| to.left = to.left.or(reach)),
                    Expr::Continue(jump) => self
                        .target(jump.label.as_ref())
                        .into_iter()
                        .for_each(|to| to.next = to.next.or(reach)),
                    _ => {}
                }
            }
            _ => {
                visit_mut::visit_expr_mut(self, expression);
                self.call_closures(expression);
            }
        }
        point.into_iter().for_each(|point| self.pass(point));
    }

    /// The call stands for the function that it names, which must not count again as a value.
    fn visit_expr_call_mut(&mut self, call: &mut syn::ExprCall) {
        if !matches!(*call.func, Expr::Path(_)) {
            self.visit_expr_mut(&mut call.func);
        }
        call.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
    }

    fn visit_local_init_mut(&mut self, init: &mut syn::LocalInit) {
        self.visit_expr_mut(&mut init.expr);
        let matched = self.reach;
        init.diverge.iter_mut().for_each(|(_, otherwise)| self.visit_expr_mut(otherwise));
        self.reach = matched;
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        if let Some(mut arguments) = Arguments::of(call) {
            return arguments.expressions.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
        }
        let (Some(first), Some(last)) = (call.path.segments.first(), call.path.segments.last()) else {
            return;
        };
        let name = last.ident.to_string();
        // A bare `select!` may be one that blocks, but that is no atomic step either.
        let is_of_runtime = first.ident == "tokio" || first.ident == "futures" || first.ident == "select";
        let awaited = match name.as_str() {
            "step" => {
                return call
                    .parse_body::<Region>()
                    .iter_mut()
                    .for_each(|region| self.visit_expr_mut(&mut region.body));
            }
            "panic" | "unreachable" | "unimplemented" | "todo" => return self.reach = Reach::Never,
            "select" | "select_biased" | "join" | "try_join" if is_of_runtime => Some(last.ident.span()),
            _ => await_among(call.tokens.clone()),
        };
        if let Some(span) = awaited {
            self.pass(Point { kind: PointKind::Await, span, is_certain: true });
        }
    }

    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        match statement {
            Stmt::Item(_) => {}
            Stmt::Macro(call) => self.visit_expr_mut(&mut Expr::Macro(syn::ExprMacro {
                attrs: Vec::new(),
                mac: call.mac.clone(),
            })),
            _ => visit_mut::visit_stmt_mut(self, statement),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_refused(body: &str) -> bool {
        split_of_action(&syn::parse_str(&format!("{{ {body} }}")).unwrap()).is_some()
    }

    #[test]
    fn two_points_on_one_path_are_refused() {
        for body in [
            "let n = *a.lock(); *a.lock() = n + 1;",
            "a.store(a.load(SeqCst) + 1, Ordering::SeqCst)",
            "let g = m.lock(); if x { flag.store(true, SeqCst) }",
            "for a in all { a.lock().clear() }",
            "while a.load(Acquire) {}",
            "loop { if x { a.lock(); break } } b.lock();",
            "let Some(x) = y else { return }; a.lock(); b.lock();",
            "rx.recv().await",
            "ensure!(rx.recv().await.is_some())",
            "assert!(!a.load(SeqCst)); a.store(true, SeqCst)",
            "tokio::select! { _ = a => {} }",
            "'found: { if x { a.lock(); break 'found } return } b.lock();",
            "'all: for a in all { loop { a.lock(); continue 'all } }",
        ] {
            assert!(is_refused(body), "{body}");
        }
    }

    #[test]
    fn one_point_a_path_is_atomic() {
        for body in [
            "if x { a.lock() } else { b.lock() }",
            "match x { 0 => a.load(SeqCst), _ => b.load(SeqCst) }",
            "if x { return a.lock(); } b.lock()",
            "for a in all { if a.ok { a.lock(); break; } }",
            "let g = m.lock(); g.items.swap(i, j); cv.notify_all();",
            "'all: loop { loop { a.lock(); break 'all } }",
            "if x { a.lock(); panic!() } b.lock();",
            "debug_assert!(!a.load(SeqCst)); a.store(true, SeqCst)",
            "spawn!(async move { rx.recv().await })",
        ] {
            assert!(!is_refused(body), "{body}");
        }
    }
}
