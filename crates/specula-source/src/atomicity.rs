//! Refuses an action that is not one atomic step, since marking it so would hide the race inside it.
//!
//! Only what the syntax makes certain is refused here. The recorder catches the rest when it runs.

use syn::visit_mut::{self, VisitMut};
use syn::{Block, Error, Expr, Stmt};

use crate::points::{Point, PointKind};

/// Two points that one run through the body can pass. They are the same if it is an await, or in a loop.
#[derive(Clone, Copy, Debug)]
pub struct Split {
    pub first: Point,
    pub second: Point,
}

impl Split {
    /// One error at each place. `what` is the action or region, and `remedy` says what to use instead.
    pub fn to_error(self, what: &str, remedy: &str) -> Error {
        let (first, second) = (self.first.describe(), self.second.describe());
        let start = format!("{what} is not one atomic step");
        if format!("{:?}", self.first.span) == format!("{:?}", self.second.span) {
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
    let mut flow = Flow { refuses_await: true, ..Flow::default() };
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
    After(Point),
}

impl Reach {
    fn or(self, other: Reach) -> Reach {
        match (self, other) {
            (Reach::After(_), _) | (_, Reach::Never) => self,
            _ => other,
        }
    }
}

#[derive(Default)]
struct Flow {
    refuses_await: bool,
    reach: Reach,
    /// For the loops around the place: how their end, and their next round, are reached by jumps.
    jumps: Vec<(Reach, Reach)>,
    split: Option<Split>,
}

impl Flow {
    fn pass(&mut self, point: Point) {
        match self.reach {
            Reach::Never => {}
            Reach::After(first) => _ = self.split.get_or_insert(Split { first, second: point }),
            Reach::Clean if point.kind == PointKind::Await && self.refuses_await => {
                self.split.get_or_insert(Split { first: point, second: point });
            }
            Reach::Clean => self.reach = Reach::After(point),
        }
    }

    /// Visits something that may be taken instead of the others, and gives how its end is reached.
    fn branch(&mut self, from: Reach, visit: impl FnOnce(&mut Self)) -> Reach {
        self.reach = from;
        visit(self);
        self.reach
    }

    /// Two rounds show whatever more would.
    fn repeat(&mut self, mut round: impl FnMut(&mut Self) -> Reach) {
        self.jumps.push((Reach::Never, Reach::Never));
        let mut end = Reach::Never;
        for _ in 0..2 {
            end = end.or(round(self));
            self.reach = self.jumps.last().map_or(self.reach, |(_, next)| self.reach.or(*next));
        }
        self.reach = self.jumps.pop().map_or(end, |(left, _)| end.or(left));
    }
}

impl VisitMut for Flow {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        let point = Point::of(expression).filter(|point| point.is_certain);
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
            Expr::Loop(repeated) => self.repeat(|flow| {
                flow.visit_block_mut(&mut repeated.body);
                Reach::Never
            }),
            Expr::While(repeated) => self.repeat(|flow| {
                flow.visit_expr_mut(&mut repeated.cond);
                let end = flow.reach;
                flow.visit_block_mut(&mut repeated.body);
                end
            }),
            Expr::ForLoop(repeated) => {
                self.visit_expr_mut(&mut repeated.expr);
                self.repeat(|flow| {
                    let end = flow.reach;
                    flow.visit_block_mut(&mut repeated.body);
                    end
                });
            }
            Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) => {
                visit_mut::visit_expr_mut(self, expression);
                let reach = std::mem::replace(&mut self.reach, Reach::Never);
                match (expression, self.jumps.last_mut()) {
                    (Expr::Break(_), Some((left, _))) => *left = left.or(reach),
                    (Expr::Continue(_), Some((_, next))) => *next = next.or(reach),
                    _ => {}
                }
            }
            _ => visit_mut::visit_expr_mut(self, expression),
        }
        point.into_iter().for_each(|point| self.pass(point));
    }

    fn visit_local_init_mut(&mut self, init: &mut syn::LocalInit) {
        self.visit_expr_mut(&mut init.expr);
        let matched = self.reach;
        init.diverge.iter_mut().for_each(|(_, otherwise)| self.visit_expr_mut(otherwise));
        self.reach = matched;
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        if let Some(mut region) = call
            .path
            .segments
            .last()
            .filter(|last| last.ident == "step")
            .and_then(|_| call.parse_body::<crate::annotation::Region>().ok())
        {
            self.visit_expr_mut(&mut region.body);
        }
    }

    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        if !matches!(statement, Stmt::Item(_)) {
            visit_mut::visit_stmt_mut(self, statement);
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
        ] {
            assert!(!is_refused(body), "{body}");
        }
    }
}
