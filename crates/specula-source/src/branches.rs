//! The branches of a body, which recorded steps note as their path.
//!
//! A branch is a fork and its answer. A fork goes by the position of one token, and not by a count, since another
//! attribute may add forks of its own before ours sees the body.

use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, BinOp, Block, Expr, ExprIf, Stmt, parse_quote};

use crate::annotation::Region;
use crate::signature::words;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ForkKind {
    /// At `if`: whether the condition held.
    If,
    /// At `=>`: the arm was taken.
    Arm,
    /// At `let`: whether the pattern matched.
    LetElse,
    /// At `?`: whether the code went on.
    Try,
    /// At `for` or `while`: the body ran.
    Loop,
    /// At `&&` or `||` in a condition: the value of the left side, where the right side was needed.
    ShortCircuit,
}

#[derive(Clone, Copy, Debug)]
pub struct Fork {
    pub kind: ForkKind,
    pub token: Span,
    /// In a loop or a closure, so one step may pass it any number of times.
    pub repeats: bool,
    /// What it tests, and the pattern if it has one.
    pub subject: Span,
    pub pattern: Option<Span>,
}

#[derive(Clone, Copy, Debug)]
pub struct Branch {
    pub fork: Fork,
    pub answer: bool,
    /// Where the code goes on.
    pub place: Span,
    /// The position of the branch that leads to its fork.
    pub parent: Option<usize>,
    pub is_recorded: bool,
}

/// Makes an expression that notes the fork's answer and gives the value: a `bool`, or the operand of `?`.
pub type Note<'n> = &'n dyn Fn(&Fork, Expr) -> Expr;

pub fn note_in_block(block: &mut Block, note: Note<'_>) {
    Walker::new(note, true).visit_block_mut(block);
}

pub fn note_in_expression(expression: &mut Expr, note: Note<'_>) {
    Walker::new(note, true).visit_expr_mut(expression);
}

/// The branches of a function. Of an unmarked one, only those inside `step!` are recorded.
pub fn branches_of(body: &Block, is_marked: bool) -> Vec<Branch> {
    let mut walker = Walker::new(&|_, value| value, is_marked);
    walker.visit_block_mut(&mut body.clone());
    walker.found
}

struct Walker<'n> {
    note: Note<'n>,
    found: Vec<Branch>,
    within: Option<usize>,
    repeats: bool,
    records: bool,
}

/// Which code a `cfg` leaves in depends on the build, so none of it counts.
fn is_conditional(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| attribute.path().is_ident("cfg"))
}

fn is_left_alone(expression: &Expr) -> bool {
    match expression {
        Expr::Const(_) => true,
        Expr::If(it) => {
            is_conditional(&it.attrs) || words(&it.cond).windows(2).any(|pair| pair == ["cfg", "!"])
        }
        Expr::Block(syn::ExprBlock { attrs, .. })
        | Expr::Call(syn::ExprCall { attrs, .. })
        | Expr::ForLoop(syn::ExprForLoop { attrs, .. })
        | Expr::Loop(syn::ExprLoop { attrs, .. })
        | Expr::Match(syn::ExprMatch { attrs, .. })
        | Expr::MethodCall(syn::ExprMethodCall { attrs, .. })
        | Expr::Return(syn::ExprReturn { attrs, .. })
        | Expr::Try(syn::ExprTry { attrs, .. })
        | Expr::Unsafe(syn::ExprUnsafe { attrs, .. })
        | Expr::While(syn::ExprWhile { attrs, .. }) => is_conditional(attrs),
        _ => false,
    }
}

fn leaves(block: &Block) -> bool {
    matches!(block.stmts.last(), Some(Stmt::Expr(Expr::Return(_) | Expr::Break(_) | Expr::Continue(_), _)))
}

fn start_of(block: &Block) -> Span {
    block.stmts.first().map_or(block.brace_token.span.open(), Spanned::span)
}

fn take(expression: &mut Expr) -> Expr {
    std::mem::replace(expression, Expr::PLACEHOLDER)
}

/// The expression as a block. An arm ends its temporaries with or without the braces.
fn as_block(expression: &mut Expr) -> &mut Block {
    if !matches!(expression, Expr::Block(it) if it.attrs.is_empty()) {
        let mut block: syn::ExprBlock = parse_quote!({});
        block.block.stmts.push(Stmt::Expr(take(expression), None));
        *expression = Expr::Block(block);
    }
    let Expr::Block(it) = expression else { unreachable!("it was made a block") };
    &mut it.block
}

impl<'n> Walker<'n> {
    fn new(note: Note<'n>, records: bool) -> Self {
        Walker { note, found: Vec::new(), within: None, repeats: false, records }
    }

    fn fork(&self, kind: ForkKind, token: Span, subject: Span, pattern: Option<Span>) -> Fork {
        Fork { kind, token, repeats: self.repeats, subject, pattern }
    }

    fn add(&mut self, fork: Fork, answer: bool, place: Span) -> usize {
        self.found.push(Branch { fork, answer, place, parent: self.within, is_recorded: self.records });
        self.found.len() - 1
    }

    fn noted(&self, branch: usize) -> Expr {
        let Branch { fork, answer, .. } = &self.found[branch];
        (self.note)(fork, parse_quote!(#answer))
    }

    fn statement(&self, branch: usize) -> Stmt {
        let noted = self.noted(branch);
        Stmt::Expr(Expr::Verbatim(quote::quote!(let _ = #noted)), Some(Default::default()))
    }

    fn enter(&mut self, branch: usize, block: &mut Block) {
        let outer = self.within.replace(branch);
        self.visit_block_mut(block);
        block.stmts.insert(0, self.statement(branch));
        self.within = outer;
    }

    fn repeating(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer = (std::mem::replace(&mut self.repeats, true), self.within);
        visit(self);
        (self.repeats, self.within) = outer;
    }

    fn condition(&mut self, condition: &mut Expr) {
        match condition {
            Expr::Paren(inner) => self.condition(&mut inner.expr),
            Expr::Binary(it) if matches!(it.op, BinOp::And(_) | BinOp::Or(_)) => {
                let fork = self.fork(ForkKind::ShortCircuit, it.op.span(), it.left.span(), None);
                self.condition(&mut it.left);
                let branch = self.add(fork, matches!(it.op, BinOp::And(_)), it.right.span());
                let outer = self.within;
                self.condition(&mut it.right);
                self.within = outer;
                let (left, right) = (Box::new(take(&mut it.left)), Box::new(self.noted(branch)));
                *it.left = Expr::Binary(syn::ExprBinary { attrs: Vec::new(), left, op: it.op, right });
            }
            _ => self.visit_expr_mut(condition),
        }
    }

    fn choice(&mut self, it: &mut ExprIf) {
        let fork = self.fork(ForkKind::If, it.if_token.span, it.cond.span(), None);
        self.condition(&mut it.cond);
        let (ends, opening) = (leaves(&it.then_branch), it.then_branch.brace_token.span.open());
        let then = self.add(fork, true, start_of(&it.then_branch));
        self.enter(then, &mut it.then_branch);
        let written = it.else_branch.as_ref().and_then(|(_, other)| match &**other {
            Expr::Block(other) => Some(start_of(&other.block)),
            _ => None,
        });
        let otherwise = self.add(fork, false, written.unwrap_or(opening));
        let goes_on_there = ends && it.else_branch.is_none();
        match &mut *it.else_branch.get_or_insert_with(|| (Default::default(), parse_quote!({}))).1 {
            Expr::Block(other) => self.enter(otherwise, &mut other.block),
            // The next `if` shows that this one was false.
            chained => {
                self.found[otherwise].is_recorded = false;
                let outer = self.within.replace(otherwise);
                self.visit_expr_mut(chained);
                self.within = outer;
            }
        }
        if goes_on_there {
            self.within = Some(otherwise);
        }
    }

    fn arms(&mut self, it: &mut syn::ExprMatch) {
        let subject = it.expr.span();
        self.visit_expr_mut(&mut it.expr);
        let outer = self.within;
        for arm in it.arms.iter_mut().filter(|arm| !is_conditional(&arm.attrs)) {
            let (arrow, pattern) = (arm.fat_arrow_token.spans[0], arm.pat.span());
            let guarded = arm.guard.as_ref().and_then(|(_, guard)| pattern.join(guard.span()));
            arm.guard.iter_mut().for_each(|(_, guard)| self.condition(guard));
            let fork = self.fork(ForkKind::Arm, arrow, subject, guarded.or(Some(pattern)));
            let branch = self.add(fork, true, arrow);
            self.enter(branch, as_block(&mut arm.body));
            self.within = outer;
        }
    }

    fn attempt(&mut self, it: &mut syn::ExprTry) {
        let fork = self.fork(ForkKind::Try, it.question_token.span, it.expr.span(), None);
        self.visit_expr_mut(&mut it.expr);
        self.add(fork, false, fork.token);
        self.within = Some(self.add(fork, true, fork.token));
        // Around an argument, the user's parentheses would be called needless.
        *it.expr = match take(&mut it.expr) {
            Expr::Paren(operand) => (self.note)(&fork, *operand.expr),
            operand => (self.note)(&fork, operand),
        };
    }

    /// Gives the branch in which the pattern of a `let else` matched.
    fn declaration(&mut self, local: &mut syn::Local) -> Option<usize> {
        let init = local.init.as_mut()?;
        let subject = init.diverge.is_some().then(|| init.expr.span());
        self.visit_expr_mut(&mut init.expr);
        let fork = self.fork(ForkKind::LetElse, local.let_token.span, subject?, Some(local.pat.span()));
        let otherwise = as_block(&mut init.diverge.as_mut()?.1);
        let refused = self.add(fork, false, start_of(otherwise));
        self.enter(refused, otherwise);
        self.within = Some(self.add(fork, true, local.semi_token.span));
        self.within
    }

    fn round(&mut self, fork: Fork, body: &mut Block) {
        let branch = self.add(fork, true, start_of(body));
        self.enter(branch, body);
    }
}

impl VisitMut for Walker<'_> {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        match expression {
            _ if is_left_alone(expression) => {}
            Expr::If(it) => self.choice(it),
            Expr::Match(it) => self.arms(it),
            Expr::Try(it) => self.attempt(it),
            Expr::ForLoop(it) => {
                let (subject, pattern) = (it.expr.span(), Some(it.pat.span()));
                self.visit_expr_mut(&mut it.expr);
                self.repeating(|walker| {
                    walker
                        .round(walker.fork(ForkKind::Loop, it.for_token.span, subject, pattern), &mut it.body)
                });
            }
            Expr::While(it) => self.repeating(|walker| {
                let fork = walker.fork(ForkKind::Loop, it.while_token.span, it.cond.span(), None);
                walker.condition(&mut it.cond);
                walker.round(fork, &mut it.body);
            }),
            Expr::Loop(_) | Expr::Closure(_) | Expr::Async(_) => {
                self.repeating(|walker| visit_mut::visit_expr_mut(walker, expression))
            }
            // The length is a constant.
            Expr::Repeat(it) => self.visit_expr_mut(&mut it.expr),
            _ => visit_mut::visit_expr_mut(self, expression),
        }
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        let outer = self.within;
        for mut statement in std::mem::take(&mut block.stmts) {
            let mut matched = None;
            match &mut statement {
                Stmt::Local(local) if !is_conditional(&local.attrs) => matched = self.declaration(local),
                Stmt::Macro(call) if !is_conditional(&call.attrs) => self.visit_macro_mut(&mut call.mac),
                Stmt::Expr(expression, _) => self.visit_expr_mut(expression),
                _ => {}
            }
            block.stmts.push(statement);
            block.stmts.extend(matched.map(|branch| self.statement(branch)));
        }
        self.within = outer;
    }

    /// `step!` notes its own branches, so they are only listed.
    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        if call.path.segments.last().is_some_and(|last| last.ident == "step")
            && let Ok(mut region) = call.parse_body::<Region>()
        {
            let outer = std::mem::replace(&mut self.records, true);
            self.visit_expr_mut(&mut region.body);
            self.records = outer;
        }
    }

    // The expressions in these are constants.
    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
    fn visit_pat_mut(&mut self, _: &mut syn::Pat) {}
    fn visit_generic_argument_mut(&mut self, _: &mut syn::GenericArgument) {}
    fn visit_attribute_mut(&mut self, _: &mut Attribute) {}
}
