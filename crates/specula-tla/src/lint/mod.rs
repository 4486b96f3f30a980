//! Checks, without running a model, that every branch of every action gives each variable one next value.
//!
//! A finding is an error only if no guard that the lint cannot evaluate is needed to explain it away;
//! otherwise it is a warning.

mod branches;
mod env;
mod facts;
mod findings;
mod fixes;

use std::path::Path;

use self::branches::{Branch, Walker};
use self::env::Term;
use crate::config::Config;
use crate::tree::{ExprKind, Level, UnaryOp};
use crate::{Diagnostic, LoadError, Loader, SourceMap, Spec};

/// Everything that is wrong with a model, from syntax errors to lints.
#[derive(Debug)]
pub struct LintReport {
    pub sources: SourceMap,
    /// In order of file and position.
    pub diagnostics: Vec<Diagnostic>,
    /// The next-state actions whose branches were followed. If there is none, the report says little.
    pub checked: Vec<String>,
}

impl Loader {
    /// Lints what the cfg names, or without one, the module's `Spec`, or its `Init` and `Next`.
    pub fn lint(&self, root: &Path, cfg: Option<&Path>) -> LintReport {
        let mut spec = match self.load(root) {
            Ok(spec) => spec,
            Err(LoadError { sources, diagnostics }) => {
                return LintReport { sources, diagnostics, checked: Vec::new() };
            }
        };
        let mut diagnostics = Vec::new();
        let config = cfg.map(|cfg| self.read_config(&mut spec.sources, cfg));
        let (formulas, checked) = match &config {
            Some(Err(error)) => {
                diagnostics.push(error.clone());
                Default::default()
            }
            Some(Ok(config)) => {
                diagnostics.extend(spec.configure(config).err().unwrap_or_default());
                Formulas::named(&spec, config).lint(&spec)
            }
            None => Formulas::conventional(&spec).lint(&spec),
        };
        diagnostics.extend(formulas.into_iter().chain(spec.warnings));
        diagnostics.sort_by(|one, other| (one.span, &one.message).cmp(&(other.span, &other.message)));
        diagnostics.dedup();
        LintReport { sources: spec.sources, diagnostics, checked }
    }
}

#[derive(Default)]
struct Formulas<'a> {
    /// The conjuncts of the initial predicate.
    init: Vec<Term<'a>>,
    next: Vec<Term<'a>>,
}

impl<'a> Formulas<'a> {
    fn named(spec: &'a Spec, config: &Config) -> Self {
        let name = |word: &Option<crate::config::Word>| {
            word.as_ref().map(|word| word.name.to_string()).unwrap_or_default()
        };
        Formulas::find(spec, &name(&config.specification), &name(&config.init), &name(&config.next))
    }

    fn conventional(spec: &'a Spec) -> Self {
        Formulas::find(spec, "Spec", "Init", "Next")
    }

    fn find(spec: &'a Spec, specification: &str, init: &str, next: &str) -> Self {
        let body = |name| {
            spec.lookup(name)
                .filter(|def| spec[*def].params.is_empty())
                .and_then(|def| Term::body_of(spec, def))
        };
        let mut formulas = Formulas::default();
        if let Some(specification) = body(specification) {
            formulas.split(spec, specification);
        }
        if formulas.next.is_empty() {
            formulas =
                Formulas { init: body(init).into_iter().collect(), next: body(next).into_iter().collect() };
        }
        formulas
    }

    /// Takes `Init /\ [][Next]_vars /\ Fairness` apart.
    fn split(&mut self, spec: &'a Spec, specification: Term<'a>) {
        let mut pending = vec![specification];
        // A cfg's overrides can make a formula contain itself.
        for _ in 0..10_000 {
            let Some(written) = pending.pop() else { return };
            let term = written.chase(spec);
            match &term.expr.kind {
                _ if term.level() <= Level::State => self.init.push(term),
                ExprKind::And(items) => pending.extend(items.iter().rev().map(|item| term.part(item))),
                ExprKind::Unary(UnaryOp::Always, operand) => {
                    let operand = term.part(operand).chase(spec);
                    if let ExprKind::ActionOrStutter { action, .. } = &operand.expr.kind {
                        self.next.push(operand.part(action));
                    }
                }
                _ => {}
            }
        }
    }

    /// The findings, and the names of the actions.
    fn lint(&self, spec: &'a Spec) -> (Vec<Diagnostic>, Vec<String>) {
        let mut found = Vec::new();
        for (conjuncts, level) in [(&self.init, Level::State), (&self.next, Level::Action)] {
            let Some(root) = conjuncts.first() else { continue };
            let mut walker = Walker::new(spec, level);
            let branches = conjuncts
                .iter()
                .fold(vec![Branch::default()], |branches, term| walker.action(term, branches));
            found.extend(walker.findings(root, &branches));
        }
        let name = |action: &Term| match action.expr.kind {
            ExprKind::Call(def, _) if spec[action.owner].level == Level::Temporal => spec[def].full_name(),
            _ => spec[action.owner].full_name(),
        };
        (found, self.next.iter().map(name).collect())
    }
}
