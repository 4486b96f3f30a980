//! Mutants of a derived model, as changes to the text of the Rust code from which it is derived.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;

use specula_derive::{Derived, written_name};
use specula_source::index::{Function, Index, Location, Role};
use specula_source::signature::words;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{BinOp, Block, Expr, Stmt};

use super::candidates::{self, Candidate, one_line};
use crate::project::{Locator, ModelConfig};
use crate::report::MutantKind;

const INTEGERS: [&str; 12] =
    ["u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize"];

pub(super) struct Edit {
    file: PathBuf,
    bytes: Range<usize>,
    /// It has as many lines as what it replaces, so that all else stays where it is.
    text: String,
}

impl Edit {
    pub(super) fn applied(&self, mut sources: BTreeMap<PathBuf, String>) -> BTreeMap<PathBuf, String> {
        sources
            .entry(self.file.clone())
            .and_modify(|text| text.replace_range(self.bytes.clone(), &self.text));
        sources
    }
}

/// In each function that some step runs. `shared` gets the helpers that are left alone.
pub(super) fn candidates(
    index: &Index,
    models: &[&Derived],
    config: &ModelConfig,
    locator: &Locator,
    shared: &mut Vec<String>,
) -> Vec<Candidate> {
    let (protected, numbers) = (used_by_invariants(index), integer_fields(index));
    let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
    for step in models.iter().flat_map(|model| &model.steps) {
        let lines: BTreeSet<_> = step.paths.iter().flat_map(|path| &path.lines).collect();
        for function in lines.iter().filter_map(|line| index.function_at(&line.file, line.line())) {
            let is_code = !matches!(function.role, Role::Driver | Role::Invariant(_))
                && !config.written.contains_key(&written_name(function));
            let Some(source) = index.sources.get(&function.location.file) else { continue };
            if !is_code || !seen.insert(&function.location) {
                continue;
            }
            let action = if function.steps.is_empty() { &step.name } else { &function.name };
            let mut finder =
                Finder { index, function, source, action, numbers: &numbers, locator, found: Vec::new() };
            finder.visit_block(&function.body);
            if !protected.contains(&function.location) {
                found.extend(finder.found);
            } else if !finder.found.is_empty() {
                shared.push(written_name(function));
            }
        }
    }
    found
}

/// The unmarked functions that an invariant may call, going by names. A change to one would change what is checked.
fn used_by_invariants(index: &Index) -> BTreeSet<&Location> {
    struct InDriver<'n>(&'n mut Vec<String>);
    impl Visit<'_> for InDriver<'_> {
        fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
            if call.method == "invariant" || call.method == "at_quiescence" {
                self.0.extend(words(&call.args));
            }
            visit::visit_expr_method_call(self, call);
        }
    }
    let mut names = Vec::new();
    for function in &index.functions {
        match function.role {
            Role::Invariant(_) => names.extend(words(&function.body)),
            Role::Driver => InDriver(&mut names).visit_block(&function.body),
            _ => {}
        }
    }
    let only_looks = |function: &&Function| {
        function.steps.is_empty() && function.signature.receiver().is_none_or(|it| it.mutability.is_none())
    };
    let mut used = BTreeSet::new();
    while let Some(name) = names.pop() {
        for function in index.functions.iter().filter(only_looks) {
            if function.name == name && used.insert(&function.location) {
                names.extend(words(&function.body));
            }
        }
    }
    used
}

fn is_integer(ty: &syn::Type) -> bool {
    matches!(ty, syn::Type::Path(ty) if INTEGERS.iter().any(|name| ty.path.is_ident(name)))
}

/// The names of fields that are integers in every struct that has them.
fn integer_fields(index: &Index) -> BTreeSet<String> {
    let structs = index.modules.iter().flat_map(|module| &module.items).filter_map(|item| match item {
        syn::Item::Struct(declared) => Some(&declared.fields),
        _ => None,
    });
    let (integers, others): (Vec<_>, Vec<_>) = structs.flatten().partition(|field| is_integer(&field.ty));
    let names = |fields: Vec<&syn::Field>| -> BTreeSet<_> {
        fields.iter().filter_map(|field| Some(field.ident.as_ref()?.to_string())).collect()
    };
    &names(integers) - &names(others)
}

struct Finder<'a> {
    index: &'a Index,
    function: &'a Function,
    source: &'a str,
    action: &'a str,
    numbers: &'a BTreeSet<String>,
    locator: &'a Locator,
    found: Vec<Candidate>,
}

impl Finder<'_> {
    fn bytes(&self, syntax: &impl Spanned) -> Range<usize> {
        let offset = |at: proc_macro2::LineColumn| {
            let text = self.source.trim_start_matches('\u{feff}');
            let before: usize =
                text.split_inclusive('\n').take(at.line.saturating_sub(1)).map(str::len).sum();
            let within: usize = text[before..].chars().take(at.column).map(char::len_utf8).sum();
            self.source.len() - text.len() + before + within
        };
        offset(syntax.span().start())..offset(syntax.span().end())
    }

    fn text(&self, syntax: &impl Spanned) -> &str {
        self.source.get(self.bytes(syntax)).unwrap_or_default()
    }

    fn add(&mut self, kind: MutantKind, expr: &Expr, mut text: String, shown: &str) {
        let (file, original) = (&self.function.location.file, self.text(expr));
        if original.is_empty() {
            return;
        }
        text += &"\n".repeat(original.lines().count().saturating_sub(text.lines().count()));
        self.found.push(Candidate {
            action: self.action.to_owned(),
            kind,
            original: one_line(original),
            replacement: one_line(shown),
            location: self.locator.source(&Location::of(file, expr.span())),
            edit: candidates::Edit::Rust(Edit { file: file.clone(), bytes: self.bytes(expr), text }),
        });
    }

    /// Each part of the condition that keeps it from being `value`.
    fn guard(&mut self, condition: &Expr, value: bool) {
        match condition {
            Expr::Paren(inner) => self.guard(&inner.expr, value),
            Expr::Binary(both)
                if matches!((both.op, value), (BinOp::And(_), true) | (BinOp::Or(_), false)) =>
            {
                self.guard(&both.left, value);
                self.guard(&both.right, value);
            }
            _ if binds(condition) || matches!(condition, Expr::Lit(_)) => {}
            _ => {
                // It is still evaluated, since it may be an update too, as `set.insert(x)` is.
                let text = format!("({{ let _guard = {}; {value} }})", self.text(condition));
                self.add(MutantKind::DropGuard, condition, text, &value.to_string());
            }
        }
    }

    fn update(&mut self, update: &Expr) {
        self.add(MutantKind::DropUpdate, update, "()".to_owned(), "");
    }

    /// A call of one of the package's methods that gives nothing, which needs no semicolon to be a statement.
    fn is_unit_call(&self, expr: &Expr) -> bool {
        let Expr::MethodCall(call) = expr else { return false };
        let mut named =
            self.index.functions.iter().filter(|function| call.method == function.name).peekable();
        self.text(&call.receiver) == "self"
            && named.peek().is_some()
            && named.all(|function| matches!(function.signature.output, syn::ReturnType::Default))
    }

    fn binary(&mut self, expr: &Expr, binary: &syn::ExprBinary) {
        let (left, right) = (self.text(&binary.left), self.text(&binary.right));
        let operator = self.text(&binary.op);
        let shifted = match binary.op {
            BinOp::Lt(_) | BinOp::Gt(_) => format!("{left} {operator}= {right}"),
            // `a as u8 < b` would start generic arguments.
            BinOp::Le(_) if matches!(*binary.left, Expr::Cast(_) | Expr::Binary(_)) => {
                format!("({left}) < {right}")
            }
            BinOp::Le(_) | BinOp::Ge(_) => format!("{left} {} {right}", operator.trim_end_matches('=')),
            BinOp::Eq(_) | BinOp::Ne(_) if self.is_number(&binary.left) || self.is_number(&binary.right) => {
                match *binary.right {
                    Expr::Binary(_) => format!("{left} {operator} ({right}) + 1"),
                    _ => format!("{left} {operator} {right} + 1"),
                }
            }
            BinOp::Eq(_) | BinOp::Ne(_) => return,
            _ if operator.ends_with('=') => return self.update(expr),
            _ => return,
        };
        self.add(MutantKind::ShiftComparison, expr, shifted.clone(), &shifted);
    }

    fn is_number(&self, expr: &Expr) -> bool {
        let is_integer_named = |input: &syn::FnArg, name: &syn::Ident| matches!(input, syn::FnArg::Typed(typed) if is_integer(&typed.ty) && words(&typed.pat).contains(&name.to_string()));
        match expr {
            Expr::Lit(literal) => matches!(literal.lit, syn::Lit::Int(_)),
            Expr::Cast(cast) => is_integer(&cast.ty),
            Expr::MethodCall(call) => call.method == "len" || call.method == "count",
            Expr::Field(field) => self.numbers.contains(self.text(&field.member)),
            Expr::Path(path) => path.path.get_ident().is_some_and(|name| {
                self.function.signature.inputs.iter().any(|input| is_integer_named(input, name))
            }),
            Expr::Paren(inner) => self.is_number(&inner.expr),
            Expr::Binary(both) => {
                matches!(
                    both.op,
                    BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_) | BinOp::Div(_) | BinOp::Rem(_)
                ) && (self.is_number(&both.left) || self.is_number(&both.right))
            }
            _ => false,
        }
    }
}

/// The branch cannot do without a pattern that it has.
fn binds(condition: &Expr) -> bool {
    match condition {
        Expr::Let(_) => true,
        Expr::Binary(both) => binds(&both.left) || binds(&both.right),
        _ => false,
    }
}

/// Whether the branch turns the call away, as `return false`, `Err(Full)` and `panic!()` do.
fn refuses(block: &Block) -> bool {
    let is_failure =
        |path: &syn::Path| ["None", "Err", "panic", "unreachable"].iter().any(|it| path.is_ident(it));
    match block.stmts.as_slice() {
        [] => true,
        [Stmt::Macro(only)] => is_failure(&only.mac.path),
        [Stmt::Expr(only, _)] => match only {
            Expr::Return(_) | Expr::Continue(_) | Expr::Break(_) => true,
            Expr::Lit(literal) => matches!(&literal.lit, syn::Lit::Bool(truth) if !truth.value),
            Expr::Path(path) => is_failure(&path.path),
            Expr::Macro(call) => is_failure(&call.mac.path),
            Expr::Call(call) => matches!(&*call.func, Expr::Path(path) if is_failure(&path.path)),
            _ => false,
        },
        _ => false,
    }
}

fn leaves(block: &Block) -> bool {
    matches!(block.stmts.last(), Some(Stmt::Expr(Expr::Return(_) | Expr::Continue(_) | Expr::Break(_), _)))
}

impl Visit<'_> for Finder<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::If(choice) => {
                let other_refuses = match choice.else_branch.as_ref().map(|(_, other)| &**other) {
                    Some(Expr::Block(other)) => refuses(&other.block),
                    Some(_) => false,
                    // What follows an early exit is the other branch.
                    None => !leaves(&choice.then_branch),
                };
                if refuses(&choice.then_branch) {
                    self.guard(&choice.cond, false);
                } else {
                    self.guard(&choice.cond, true);
                    if !other_refuses {
                        self.guard(&choice.cond, false);
                    }
                }
            }
            Expr::While(wait) => self.guard(&wait.cond, false),
            // An assignment to a local may be its first, without which the code means nothing.
            Expr::Assign(assign) if !matches!(*assign.left, Expr::Path(_)) => self.update(expr),
            Expr::Binary(binary) => self.binary(expr, binary),
            _ => {}
        }
        visit::visit_expr(self, expr);
    }

    fn visit_arm(&mut self, arm: &syn::Arm) {
        arm.guard.iter().for_each(|(_, guard)| self.guard(guard, true));
        if self.is_unit_call(&arm.body) {
            self.update(&arm.body);
        }
        visit::visit_arm(self, arm);
    }

    fn visit_stmt(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Item(_) => return,
            Stmt::Expr(Expr::Call(call), _) if self.text(&call.func).ends_with("drop") => {}
            Stmt::Expr(call @ (Expr::MethodCall(_) | Expr::Call(_)), Some(_)) => self.update(call),
            Stmt::Expr(call, None) if self.is_unit_call(call) => self.update(call),
            _ => {}
        }
        visit::visit_stmt(self, statement);
    }

    /// Only ours hold steps. An assertion is a check, and stays as it is.
    fn visit_macro(&mut self, call: &syn::Macro) {
        if call.path.segments.last().is_some_and(|name| name.ident == "step") {
            let arguments = call.parse_body_with(Punctuated::<Expr, syn::Token![,]>::parse_terminated);
            arguments.iter().flatten().for_each(|argument| self.visit_expr(argument));
        }
    }
}
