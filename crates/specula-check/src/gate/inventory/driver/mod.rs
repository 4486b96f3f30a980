//! What a driver allows and demands, counted from its source.

mod walk;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use specula_source::index::{self, Function};
use specula_source::signature::{parameters, words};
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{Expr, ExprMethodCall, Lit, Stmt};

use super::evaluation::{Evaluator, Known};
use super::{Sheet, code};
use crate::gate::catalog::Catalog;
use crate::gate::facts::{Extent, Meaning};
use crate::gate::version::Version;
use crate::report::Location;

const UNLIMITED: i64 = i64::MAX;
const MAX_HELPER_DEPTH: usize = 8;
const ACTORS: &str = "the number of threads and tasks";
/// Methods that set a number: what it counts, and its default.
const COUNTS: [(&str, &str, i64); 7] = [
    ("timeouts", "timeouts", 3),
    ("max_moves", "moves in a seeded run", 60),
    ("spurious_wakeups", "spurious wake-ups", 0),
    ("crashes", "crashes", 0),
    ("losses", "lost messages", 0),
    ("duplicates", "duplicated messages", 0),
    ("partitions", "partitions", 0),
];

struct Reader<'a> {
    version: &'a Version<'a>,
    driver: &'a Function,
    evaluator: Evaluator<'a>,
    sheet: Sheet,
    /// The functions that take a step, themselves or through another.
    stepping: BTreeSet<&'a str>,
    /// What the names in scope were bound to.
    bindings: BTreeMap<String, TokenStream>,
    file: &'a Path,
    /// How often the code at hand runs, and whether that depends on a condition.
    times: i64,
    is_conditional: bool,
    /// The driver, and the helpers through which the code at hand was reached.
    callers: Vec<&'a Function>,
    early_exits: usize,
    /// What `.at_most`, `.may_wait` and the like refer to.
    last_call: String,
    last_actors: i64,
    waiting_actors: i64,
}

pub(super) fn facts(version: &Version<'_>, catalog: &Catalog<'_>, driver: &Function) -> Sheet {
    let shipped = || version.index.functions.iter().filter(|it| !version.index.modules[it.module].is_test);
    let marked: BTreeSet<_> =
        version.index.functions.iter().filter(|it| !it.steps.is_empty()).map(|it| it.name.as_str()).collect();
    let wrappers = shipped().filter(|it| it.callees.iter().any(|callee| marked.contains(callee.as_str())));
    let mut reader = Reader {
        version,
        driver,
        evaluator: Evaluator { catalog, locals: BTreeMap::new() },
        sheet: Sheet::default(),
        stepping: wrappers.map(|it| it.name.as_str()).chain(marked.iter().copied()).collect(),
        bindings: BTreeMap::new(),
        file: &driver.location.file,
        times: 1,
        is_conditional: false,
        callers: vec![driver],
        early_exits: 0,
        last_call: String::new(),
        last_actors: 0,
        waiting_actors: 0,
    };
    reader.visit_block(&driver.body);
    let (mut sheet, place) = (reader.sheet, version.place(&driver.location));
    for (_, what, default) in COUNTS.into_iter().filter(|(.., default)| *default > 0) {
        let name = format!("the number of {what}");
        if !sheet.0.contains_key(&name) {
            sheet.add(name, Extent::Number(default), place.clone());
        }
    }
    let waiting = (1..=reader.waiting_actors.min(100)).map(|number| format!("may_wait {number}"));
    sheet.add("the list of actors that may wait for ever", Extent::except(waiting), place);
    sheet
}

impl Reader<'_> {
    fn place(&self, span: Span) -> Option<Location> {
        self.version.place(&index::Location::of(self.file, span))
    }

    fn name(&self, expr: &Expr) -> String {
        match expr {
            Expr::Lit(syn::ExprLit { lit: Lit::Str(name), .. }) => name.value(),
            other => self.evaluator.catalog.text(other),
        }
    }

    /// Something that happens as often as the code at hand runs, times `each`.
    fn count(&mut self, name: &str, each: i64, span: Span) {
        let total = self.times.saturating_mul(each);
        let extent = if total == UNLIMITED { Extent::PRESENT } else { Extent::Number(total) };
        if self.is_conditional {
            self.sheet.add(format!("{name} under a condition"), extent, self.place(span));
        } else {
            self.sheet.add(name, extent, self.place(span));
        }
    }

    fn declare(&mut self, name: impl Into<String>, extent: Extent, span: Span) {
        self.sheet.add(name, extent, self.place(span));
    }

    /// Code that must stay as it is, since nothing tells whether other code would do as much.
    fn pin(&mut self, name: &str, code: &impl ToTokens) {
        let label = self.evaluator.catalog.label(&self.with_captures(code));
        self.declare(format!("the list of {name}"), Extent::values([label]), code.span());
    }

    /// The code, after the bindings that it uses. Those of the objects under test are left out.
    fn with_captures(&self, code: &impl ToTokens) -> TokenStream {
        let (mut captured, mut pending) = (BTreeMap::new(), words(code));
        while let Some(word) = pending.pop() {
            let is_object = |value: &TokenStream| {
                words(value)
                    .iter()
                    .any(|word| ["shared", "owned", "handle", "ghost", "cluster"].contains(&&**word))
            };
            if let Some(value) = self.bindings.get(&word).filter(|value| !is_object(value))
                && captured.insert(word, value).is_none()
            {
                pending.extend(words(value));
            }
        }
        let values = captured.values();
        quote!(#(#values;)* #code)
    }

    fn repeated(&mut self, factor: i64, is_conditional: bool, read: impl FnOnce(&mut Self)) {
        let outer = (self.times, self.is_conditional, self.evaluator.locals.clone(), self.bindings.clone());
        self.times = self.times.saturating_mul(factor.max(0));
        self.is_conditional |= is_conditional;
        if self.times > 0 {
            read(self);
        }
        (self.times, self.is_conditional, self.evaluator.locals, self.bindings) = outer;
    }

    /// How often a loop runs, or how many actors there are.
    fn factor(&mut self, expr: &Expr) -> i64 {
        self.visit_expr(expr);
        self.evaluator.count(expr).unwrap_or_else(|| {
            self.pin("counts and conditions", expr);
            1
        })
    }

    fn bind(&mut self, pattern: &impl ToTokens, value: &Expr, known: Option<Known>) {
        let captured = self.with_captures(value);
        let is_name = |word: &String| word.starts_with(char::is_lowercase) && word != "mut";
        let is_mutable = words(pattern).iter().any(|word| word == "mut");
        for name in words(pattern).into_iter().take_while(|word| word != ":").filter(is_name) {
            self.evaluator.locals.insert(name.clone(), known.clone().filter(|_| !is_mutable));
            self.bindings.insert(name, captured.clone());
        }
    }

    fn invariant(&mut self, call: &ExprMethodCall, name: &Expr, holds: &Expr) {
        let (body, method) =
            (if let Expr::Closure(closure) = holds { &closure.body } else { holds }, &call.method);
        let statements = match body {
            Expr::Block(block) => block.block.stmts.clone(),
            other => vec![Stmt::Expr(other.clone(), None)],
        };
        let used: Vec<TokenStream> = words(holds)
            .iter()
            .filter(|word| self.bindings.contains_key(*word))
            .filter_map(|word| word.parse().ok())
            .collect();
        let used: BTreeMap<_, _> = used.into_iter().map(|word| (word.to_string(), word)).collect();
        let used = used.values();
        let context = self.with_captures(&quote!(#method #(#used)*));
        let around: Vec<_> = self.version.index.types.iter().map(|state| state.name.clone()).collect();
        let code = code::conjuncts(self.evaluator.catalog, &context, &statements, &around);
        let (name, subjects) = (self.name(name), self.version.driven_by(self.driver));
        let (key, place) = (format!("invariant `{name}`"), self.place(method.span()));
        self.sheet.add_formula(key, code, place, Some(Meaning::Rust { name, subjects }));
    }

    fn restrict_call(&mut self, condition: &Expr) {
        let label = self.evaluator.catalog.label(&self.with_captures(condition));
        let name = format!("{}: the list of conditions", self.last_call);
        self.declare(name, Extent::except([label]), condition.span());
    }

    /// `false` if it is no method of a driver.
    fn declaration(&mut self, call: &ExprMethodCall) -> bool {
        let (method, span) = (call.method.to_string(), call.method.span());
        if self.stepping.contains(method.as_str()) && !matches!(call.args.last(), Some(Expr::Closure(_))) {
            return false;
        }
        match (method.as_str(), &call.args.iter().collect::<Vec<_>>()[..]) {
            ("thread" | "task" | "local_task", [work]) | ("threads", [_, work]) => {
                let each = if method == "threads" { self.factor(&call.args[0]) } else { 1 };
                self.last_actors = each;
                self.count(ACTORS, each, span);
                self.repeated(each, false, |reader| reader.visit_expr(work));
            }
            ("may_cancel", []) => {
                self.count("the number of tasks that may be cancelled", self.last_actors, span)
            }
            ("may_stop", []) => self.count("the number of actors that may stop", self.last_actors, span),
            ("may_wait", []) => {
                self.waiting_actors =
                    self.waiting_actors.saturating_add(self.times.saturating_mul(self.last_actors));
            }
            ("call", [name, work]) | ("call_if" | "fault", [name, _, work]) => {
                let kind = if method == "fault" { "fault" } else { "call" };
                self.last_call = format!("{kind} `{}`", self.name(name));
                let extent =
                    if method == "fault" { self.evaluator.extent(&call.args[1]) } else { Extent::PRESENT };
                self.declare(self.last_call.clone(), extent, span);
                if method == "call_if" {
                    self.restrict_call(&call.args[1]);
                }
                self.repeated(UNLIMITED, false, |reader| reader.visit_expr(work));
            }
            ("at_most", [limit]) => match self.evaluator.count(limit) {
                Some(limit) => self.declare(
                    format!("{}: the number of times", self.last_call),
                    Extent::at_most(limit),
                    span,
                ),
                None => self.restrict_call(limit),
            },
            ("when", [condition]) => self.restrict_call(condition),
            ("invariant" | "at_quiescence", [name, holds]) => self.invariant(call, name, holds),
            ("ghost", [name, _]) => {
                self.declare(format!("variable `{}`", self.name(name)), Extent::PRESENT, span)
            }
            ("view", [name, value]) => {
                let code = Extent::code(self.evaluator.catalog.label(&self.with_captures(value)));
                self.declare(format!("variable `{}`", self.name(name)), code, span);
            }
            ("update", [change @ Expr::Closure(_)]) => {
                self.pin("updates of ghosts", change);
                self.count("the number of updates of ghosts", 1, span);
                self.visit_expr(change);
            }
            ("shared" | "owned", [object]) => {
                self.count("the number of objects", 1, span);
                self.sizes(object);
                self.visit_expr(object);
            }
            ("cluster", [ids, _]) => {
                let nodes = self.factor(ids);
                self.count("the number of nodes", nodes, span);
            }
            ("for_each", [work]) => {
                let factor = self.evaluator.count(&call.receiver);
                if factor.is_none() {
                    self.pin("counts and conditions", &call.receiver);
                }
                self.repeated(factor.unwrap_or(1), false, |reader| reader.visit_expr(work));
            }
            (_, [amount, rest @ ..]) => {
                let Some((_, what, _)) = COUNTS.iter().find(|(name, ..)| *name == method) else {
                    return false;
                };
                // The last setting holds.
                let name = format!("the number of {what}");
                self.sheet.0.remove(&name);
                self.declare(name, self.evaluator.extent(amount), span);
                rest.iter().for_each(|recovery| self.pin("ways to recover from a crash", recovery));
            }
            _ => return false,
        }
        true
    }

    /// The numbers that an object is built with, such as its capacity.
    fn sizes(&mut self, object: &Expr) {
        let Expr::Call(call) = object else { return };
        let constructor = self.evaluator.catalog.text(&call.func);
        for (position, argument) in (1..).zip(&call.args) {
            if let Some(Known::Number(size)) = self.evaluator.value(argument) {
                self.declare(
                    format!("argument {position} of `{constructor}`"),
                    Extent::Number(size),
                    argument.span(),
                );
            }
        }
    }

    fn helper(&mut self, name: &str, is_method: bool, args: &[&Expr], span: Span) {
        let version = self.version;
        let is_helper = |it: &&Function| {
            let is_ours = version.index.modules[it.module].is_test
                || words(&it.signature.inputs).iter().any(|word| word == "Driver");
            it.name == name
                && it.steps.is_empty()
                && is_ours
                && (!is_method || it.signature.receiver().is_some())
        };
        let Some(helper) = version.index.functions.iter().find(is_helper) else {
            if self.stepping.contains(name) {
                self.count(&format!("the number of calls of `{name}`"), 1, span);
            }
            return;
        };
        if self.callers.len() <= MAX_HELPER_DEPTH && !self.callers.iter().any(|it| std::ptr::eq(*it, helper))
        {
            self.repeated(1, false, |reader| {
                let known: Vec<_> = args.iter().map(|argument| reader.evaluator.value(argument)).collect();
                for ((parameter, argument), known) in
                    parameters(&helper.signature).iter().zip(args).zip(known)
                {
                    reader.bind(&parameter.name, argument, known);
                }
                let caller = std::mem::replace(&mut reader.file, &helper.location.file);
                reader.callers.push(helper);
                reader.visit_block(&helper.body);
                reader.callers.pop();
                reader.file = caller;
            });
        }
    }
}
