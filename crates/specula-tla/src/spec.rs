//! A loaded specification.

use std::ops::Index;

use rustc_hash::FxHashSet;

use crate::resolve::{self, Names, Symbol};
use crate::tree::{Assumption, Def, DefId, Expr, ExprKind, Local, LocalId, Name, VarId, Variable};
use crate::{Diagnostic, SourceMap, levels};

/// A root module with all that it extends and instantiates, resolved and level-checked.
/// Index it with a [`DefId`], [`VarId`] or [`LocalId`].
#[derive(Clone, Debug)]
pub struct Spec {
    /// The root module's name.
    pub name: Name,
    pub sources: SourceMap,
    /// In order of declaration, those of extended modules first.
    pub variables: Vec<Variable>,
    /// Used or not, so compile them on demand.
    pub defs: Vec<Def>,
    pub locals: Vec<Local>,
    pub assumptions: Vec<Assumption>,
    /// What is suspicious but does not keep the model from running.
    pub warnings: Vec<Diagnostic>,
    pub(crate) names: Names,
}

impl Spec {
    /// The definition or constant that the root module knows as `Name` or `Instance!Name`.
    pub fn lookup(&self, path: &str) -> Option<DefId> {
        let mut scope = self.names.root;
        let mut parts = path.split('!').peekable();
        loop {
            match (&self.names.scopes[scope.0].names.get(parts.next()?)?.symbol, parts.peek()) {
                (Symbol::Instance { scope: inner, .. }, Some(_)) => scope = *inner,
                (Symbol::Def { def, .. }, None) if scope == self.names.root => return Some(*def),
                (Symbol::Def { def, .. }, None) => {
                    return Some(*self.names.originals.get(def).unwrap_or(def));
                }
                _ => return None,
            }
        }
    }

    /// The definitions and constants that the root module can name without a prefix, in order of definition.
    pub fn visible_defs(&self) -> Vec<DefId> {
        let symbols = self.names.scopes[self.names.root.0].names.values().map(|named| &named.symbol);
        let mut defs: Vec<_> = symbols
            .filter_map(|symbol| if let Symbol::Def { def, .. } = symbol { Some(*def) } else { None })
            .collect();
        defs.sort_unstable();
        defs
    }

    /// Resolves an expression in the root module's scope, as a new definition with the given parameters.
    /// It may also use any built-in module's operators that the root's own names do not hide.
    /// `label` is its name, and that of its file in messages. No existing id changes.
    pub fn add_expression(
        &mut self,
        label: &str,
        text: &str,
        params: &[&str],
    ) -> Result<DefId, Vec<Diagnostic>> {
        let file = self.sources.add(label, text);
        let body = crate::parse_expression(&self.sources, file).map_err(|error| vec![error])?;
        let def = resolve::expression(self, label, params, body)?;
        let mut errors = levels::check(self);
        errors.retain(|error| error.span.is_some_and(|span| span.file == file));
        if errors.is_empty() { Ok(def) } else { Err(errors) }
    }

    /// The definitions that evaluating these may call, themselves included.
    pub fn reachable(&self, roots: impl IntoIterator<Item = DefId>) -> FxHashSet<DefId> {
        let mut found = FxHashSet::from_iter(roots);
        let mut pending: Vec<&Expr> = found.iter().filter_map(|def| self[*def].expr()).collect();
        while let Some(expr) = pending.pop() {
            if let ExprKind::Call(def, _) = expr.kind
                && found.insert(def)
            {
                pending.extend(self[def].expr());
            }
            expr.for_each_child(|child| pending.push(child));
        }
        found
    }

    /// What an expression is, behind any `LET`s and calls. The result may mention the parameters of those calls.
    pub fn unfold<'a>(&'a self, mut expr: &'a Expr) -> &'a Expr {
        // A cfg's overrides can close a cycle that no `RECURSIVE` declares.
        for _ in 0..=2 * self.defs.len() {
            expr = match &expr.kind {
                ExprKind::Let(_, body) => body,
                ExprKind::Call(def, _) => self[*def].expr().unwrap_or(expr),
                _ => break,
            };
            if matches!(expr.kind, ExprKind::Call(def, _) if self[def].expr().is_none()) {
                break;
            }
        }
        expr
    }
}

impl Index<DefId> for Spec {
    type Output = Def;

    fn index(&self, id: DefId) -> &Def {
        &self.defs[id.index()]
    }
}

impl Index<VarId> for Spec {
    type Output = Variable;

    fn index(&self, id: VarId) -> &Variable {
        &self.variables[id.index()]
    }
}

impl Index<LocalId> for Spec {
    type Output = Local;

    fn index(&self, id: LocalId) -> &Local {
        &self.locals[id.index()]
    }
}
