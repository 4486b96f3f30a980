//! Statements and control flow.

use syn::{BinOp, Block, Expr, ExprMatch, Local, Pat, Stmt};

use super::calls::RETURN;
use super::patterns::binds;
use super::{Flow, Jump, Machine, Place, Role, Step, Value, unit};
use crate::program::{address, name_of};
use crate::term::Term;
use crate::types::{Kind, Ty};

/// The labels of the nearest loop. One that has a label of its own answers to these with that added.
pub(super) const BREAK: &str = "'break";
pub(super) const CONTINUE: &str = "'continue";

impl<'a> Machine<'a> {
    /// Runs `work`, which a jump to any of the labels ends.
    pub(super) fn labelled(&mut self, labels: &[&str], work: impl FnOnce(&mut Self) -> Flow<'a>) -> Flow<'a> {
        let (target, names) = (self.depth, self.frame.names.clone());
        labels.iter().for_each(|label| self.frame.names.add(label, target));
        self.depth += 1;
        let flow = work(self);
        (self.depth, self.frame.names) = (target, names);
        match flow {
            Err(Jump::To(reached, value)) if reached == target => Ok(value),
            flow => flow,
        }
    }

    fn jump(&mut self, kind: &str, label: Option<&syn::Lifetime>, value: Value<'a>) -> Flow<'a> {
        let label = label.map_or_else(|| kind.to_owned(), |label| format!("{kind}{}", label.ident));
        if let (RETURN, Some(ty)) = (kind, self.frame.returns.clone()) {
            self.expect(&value, &ty);
        }
        match self.frame.names.find(&label) {
            Some(target) => Err(Jump::To(target, value)),
            None => self.hole("this jump has no target"),
        }
    }

    pub(super) fn control(&mut self, expression: &'a Expr) -> Flow<'a> {
        let given = |machine: &mut Self, value: &'a Option<Box<Expr>>| {
            value.as_ref().map_or(Ok(unit()), |value| machine.eval(value))
        };
        let value = match expression {
            Expr::Block(it) => match &it.label {
                Some(label) => self
                    .labelled(&[&format!("{BREAK}{}", label.name.ident)], |machine| machine.block(&it.block)),
                None => self.block(&it.block),
            },
            Expr::Const(it) => self.block(&it.block),
            Expr::If(it) => self.scoped(|machine| {
                let holds = machine.condition(&it.cond)?;
                match (machine.took(it.if_token.span, holds), &it.else_branch) {
                    (true, _) => machine.block(&it.then_branch),
                    (false, Some((_, otherwise))) => machine.eval(otherwise),
                    (false, None) => Ok(unit()),
                }
            }),
            Expr::Match(it) => self.matching(it),
            Expr::ForLoop(it) => self.for_loop(it),
            Expr::While(it) => self.repeat(it.label.as_ref(), Some(&it.cond), &it.body),
            Expr::Loop(it) => self.repeat(it.label.as_ref(), None, &it.body),
            Expr::Return(it) => given(self, &it.expr).and_then(|value| self.jump(RETURN, None, value)),
            Expr::Break(it) => {
                given(self, &it.expr).and_then(|value| self.jump(BREAK, it.label.as_ref(), value))
            }
            Expr::Continue(it) => self.jump(CONTINUE, it.label.as_ref(), unit()),
            Expr::Try(it) => self.question_mark(it),
            Expr::Yield(it) if self.in_library() => {
                let (item, sink) = (given(self, &it.expr)?, self.frame.sink.clone());
                sink.map_or(Ok(unit()), |(sink, _)| sink(self, item))
            }
            Expr::Unsafe(it) => self.unsafe_block(it),
            _ => {
                self.blame(expression);
                self.hole("this kind of expression is not supported")
            }
        }?;
        if matches!(expression, Expr::If(_) | Expr::Match(_) | Expr::Loop(_)) {
            let ty = self.open_type(expression, 6);
            self.expect(&value, &ty);
        }
        Ok(value)
    }

    /// Decides the condition of an `if`, a `while` or a guard, and binds what its `let`s name.
    pub(super) fn condition(&mut self, condition: &'a Expr) -> Flow<'a, bool> {
        match condition {
            Expr::Let(it) => {
                let subject = self.place(&it.expr)?;
                self.try_bind(&it.pat, &subject)
            }
            Expr::Binary(it) if matches!(it.op, BinOp::And(_)) && has_let(condition) => {
                Ok(self.condition(&it.left)? && self.condition(&it.right)?)
            }
            _ => {
                let value =
                    self.scoped(|machine| machine.eval(condition).map(|value| machine.snapshot(&value)))?;
                self.blame(condition);
                let truth = self.truth(&value)?;
                self.branch(&truth)
            }
        }
    }

    pub(super) fn truth(&mut self, value: &Value<'a>) -> Flow<'a, Term> {
        self.expect(value, &Kind::Bool.ty());
        self.known(value)
    }

    fn matching(&mut self, matching: &'a ExprMatch) -> Flow<'a> {
        let subject = self.place(&matching.expr)?;
        let arms: Vec<_> = matching.arms.iter().filter(|arm| self.program.keeps(&arm.attrs)).collect();
        // A guard is tried with each alternative that fits.
        let cases = |arm: &'a syn::Arm| match (&arm.pat, &arm.guard) {
            (Pat::Or(it), Some(_)) if binds(&arm.pat) => it.cases.iter().map(|case| (case, arm)).collect(),
            (pattern, _) => vec![(pattern, arm)],
        };
        let arms: Vec<_> = arms.into_iter().flat_map(cases).collect();
        for (at, &(pattern, arm)) in arms.iter().enumerate() {
            let mut is_taken = false;
            let value = self.scoped(|machine| {
                is_taken = match &arm.guard {
                    Some((_, guard)) => machine.passes(pattern, guard, &subject)?,
                    // The compiler has checked that the last arm takes whatever is left.
                    None if at + 1 == arms.len() => machine.bind(pattern, &subject).map(|()| true)?,
                    None => machine.try_bind(pattern, &subject)?,
                };
                if !is_taken {
                    return Ok(unit());
                }
                machine.visit(&arm.pat);
                machine.took(arm.fat_arrow_token.spans[0], true);
                machine.eval(&arm.body)
            })?;
            if is_taken {
                return Ok(value);
            }
        }
        Err(Jump::Ended)
    }

    /// A guard only borrows what the pattern binds, so a value with a destructor moves once the guard holds.
    fn passes(&mut self, pattern: &'a Pat, guard: &'a Expr, subject: &Place) -> Flow<'a, bool> {
        let is_lent = self.has_destructors && !has_let(guard);
        let tried = if is_lent { self.temporary(Value::Ref(subject.clone())) } else { subject.clone() };
        let holds = self.try_bind(pattern, &tried)? && self.condition(guard)?;
        if holds && is_lent {
            self.bind(pattern, subject)?;
        }
        Ok(holds)
    }

    fn question_mark(&mut self, attempt: &'a syn::ExprTry) -> Flow<'a> {
        let value = self.eval(&attempt.expr)?;
        self.blame(&attempt.question_token);
        let (ty, returned) = (self.type_of(&value), self.frame.returns.clone());
        let is = |name: &str| self.adt_of(&ty).is_some_and(|adt| adt.is_library(name));
        let (name, good, count) = match (is("Option"), is("Result")) {
            (true, _) => ("Option", 1, 1),
            (_, true) => ("Result", 0, 2),
            _ => return self.baffled(&value),
        };
        let is_good = self.is_variant(&value, good)?;
        let goes_on = self.branch(&is_good)?;
        if self.took(attempt.question_token.span, goes_on) {
            return Ok(self.project(&value, &Step::Part(good, 0)));
        }
        let arguments: Vec<_> = (0..count).map(|at| self.open_type(attempt, at)).collect();
        let failure = self.library_type(name, arguments);
        returned.iter().for_each(|returned| self.types.unify(&failure, returned));
        let mut parts = Vec::new();
        if name == "Result" {
            let (error, wanted) = (self.project(&value, &Step::Part(1, 0)), self.types.arg(&failure, 1));
            let is_open = self.types.kind(&wanted).is_none();
            parts.push(if is_open { error } else { self.convert(error, &wanted)? });
        }
        self.visit(&attempt.question_token);
        self.jump(RETURN, None, Value::Parts(failure, 1 - good, parts.into()))
    }

    fn visit(&mut self, syntax: &'a dyn quote::ToTokens) {
        if self.is_users() && !self.is_after_step() {
            let line = (self.frame.scope, self.program.location(self.frame.scope, syntax).line());
            self.state.lines.retain(|earlier| *earlier != line);
            self.state.lines.push(line);
        }
    }

    pub(crate) fn block(&mut self, block: &'a Block) -> Flow<'a> {
        let outer = self.frame.scope;
        self.frame.scope = self.program.scope_of(block).unwrap_or(outer);
        let flow = self.scoped(|machine| {
            let mut last = unit();
            for (at, statement) in block
                .stmts
                .iter()
                .enumerate()
                .filter(|(_, it)| machine.program.keeps(attributes(it)))
                .collect::<Vec<_>>()
            {
                last = machine.statement(statement, at + 1 == block.stmts.len())?.unwrap_or(last);
            }
            Ok(last)
        });
        self.frame.scope = outer;
        flow
    }

    /// Gives the value of a statement that has no semicolon.
    fn statement(&mut self, statement: &'a Stmt, is_last: bool) -> Flow<'a, Option<Value<'a>>> {
        let has_value = match statement {
            Stmt::Item(_) => return Ok(None),
            Stmt::Local(local) => {
                self.visit(&local.let_token);
                return self.declaration(local).map(|()| None);
            }
            Stmt::Expr(_, semicolon) => semicolon.is_none(),
            Stmt::Macro(it) => it.semi_token.is_none() && is_last,
        };
        self.visit(statement);
        let run = |machine: &mut Self| {
            machine.scoped(|machine| {
                let value = match statement {
                    Stmt::Expr(expression, _) => machine.eval(expression)?,
                    Stmt::Macro(it) => machine.macro_call(&it.mac)?,
                    _ => unit(),
                };
                if has_value {
                    return Ok(value);
                }
                machine.temporary(value);
                Ok(unit())
            })
        };
        let value = if self.merges && !self.in_library() { self.joined(&run) } else { run(self) }?;
        Ok(has_value.then_some(value))
    }

    fn declaration(&mut self, local: &'a Local) -> Flow<'a, ()> {
        let Some(init) = &local.init else {
            let (pattern, written) =
                if let Pat::Type(it) = &local.pat { (&*it.pat, Some(&it.ty)) } else { (&local.pat, None) };
            let Pat::Ident(binding) = pattern else {
                return self.hole("a pattern that is declared without a value");
            };
            let (name, ty) =
                (name_of(&binding.ident), self.types.open((self.frame.context, address(local), 3), false));
            if let Some(written) = written.map(|written| self.lower(written)) {
                self.types.unify(&ty, &written);
            }
            if let Ty::Open(variable) = ty {
                self.frame.names.add(&format!("{name}:"), variable);
            }
            self.declare(&name, Role::Mutable, Value::Gone);
            return Ok(());
        };
        let mark = self.state.live.len();
        let subject = match &*init.expr {
            Expr::If(_) | Expr::Match(_) | Expr::Call(_) | Expr::MethodCall(_)
                if self.merges && !self.in_library() =>
            {
                let value = self.joined(&|machine| machine.scoped(|machine| machine.eval(&init.expr)))?;
                self.temporary(value)
            }
            expression => self.place(expression)?,
        };
        match &init.diverge {
            Some((_, otherwise)) => {
                let fits = self.try_bind(&local.pat, &subject)?;
                if !self.took(local.let_token.span, fits) {
                    self.release(mark, false)?;
                    self.eval(otherwise)?;
                }
            }
            None => self.bind(&local.pat, &subject)?,
        }
        // A temporary that the initialiser borrows lives as long as the local.
        if matches!(&*init.expr, Expr::Reference(_)) { Ok(()) } else { self.release(mark, false) }
    }
}

fn has_let(condition: &Expr) -> bool {
    match condition {
        Expr::Let(_) => true,
        Expr::Binary(it) => has_let(&it.left) || has_let(&it.right),
        _ => false,
    }
}

fn attributes(statement: &Stmt) -> &[syn::Attribute] {
    match statement {
        Stmt::Local(it) => &it.attrs,
        Stmt::Macro(it) => &it.attrs,
        Stmt::Item(_) => &[],
        Stmt::Expr(expression, _) => match expression {
            Expr::Block(it) => &it.attrs,
            Expr::Call(it) => &it.attrs,
            Expr::MethodCall(it) => &it.attrs,
            Expr::If(it) => &it.attrs,
            Expr::Match(it) => &it.attrs,
            Expr::ForLoop(it) => &it.attrs,
            Expr::While(it) => &it.attrs,
            Expr::Loop(it) => &it.attrs,
            Expr::Macro(it) => &it.attrs,
            Expr::Return(it) => &it.attrs,
            _ => &[],
        },
    }
}
