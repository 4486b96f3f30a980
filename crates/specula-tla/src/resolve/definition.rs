//! Definitions, in a module or a `LET`.

use std::sync::Arc;

use super::{Resolver, Symbol, Visibility};
use crate::Diagnostic;
use crate::syntax::{self, Declaration, Definition, Statement, Word};
use crate::tree::{Assumption, Body, Def, DefId, DefKind, Expr, ExprKind, Level, Local, LocalId};

impl Resolver<'_> {
    pub(super) fn new_local(&mut self, word: &Word, arity: usize) -> LocalId {
        self.spec.locals.push(Local { name: word.name.clone(), span: word.span, arity });
        LocalId(self.spec.locals.len() as u32 - 1)
    }

    pub(super) fn bind_local(&mut self, word: &Word, arity: usize) -> LocalId {
        let local = self.new_local(word, arity);
        self.bind(word, Symbol::Local(local), Visibility::Local);
        local
    }

    /// Fresh locals for the parameters of the enclosing instances.
    pub(super) fn copy_frame(&mut self) -> Vec<LocalId> {
        let frame = self.scope().context.frame.clone();
        let copy = |local: LocalId| {
            self.spec.locals.push(self.spec[local].clone());
            LocalId(self.spec.locals.len() as u32 - 1)
        };
        frame.into_iter().map(copy).collect()
    }

    /// A definition that has its leading parameters, and no body yet.
    pub(super) fn new_def(&mut self, name: &Word, kind: DefKind) -> DefId {
        let params = if self.place.in_expression { Vec::new() } else { self.copy_frame() };
        let scope = self.scope();
        let nested = self.place.in_expression || scope.context.nested;
        let def = Def {
            name: name.name.clone(),
            prefix: scope.context.prefix.clone(),
            module: scope.module.clone(),
            span: name.span,
            kind,
            params,
            body: Body::Unset,
            level: Level::Constant,
            recursive: false,
            nested,
        };
        let id = DefId(self.spec.defs.len() as u32);
        self.spec.defs.push(def);
        self.let_defs.extend(nested.then_some(id));
        id
    }

    pub(super) fn add_placeholders(&mut self, def: DefId, count: usize) {
        let placeholder = Word { name: "_".into(), span: self.spec[def].span };
        let params: Vec<_> = (0..count).map(|_| self.new_local(&placeholder, 0)).collect();
        self.spec.defs[def.index()].params.extend(params);
    }

    fn leading_count(&self) -> usize {
        if self.place.in_expression { 0 } else { self.scope().context.frame.len() }
    }

    pub(super) fn definition(&mut self, definition: &Definition, visibility: Visibility) {
        let leading = self.leading_count();
        match definition {
            Definition::Recursive(declarations) => {
                for Declaration { name, arity } in declarations {
                    let def = self.new_def(name, DefKind::Operator);
                    self.add_placeholders(def, *arity);
                    self.spec.defs[def.index()].recursive = true;
                    self.bind(name, Symbol::Def { def, leading }, Visibility::Public);
                }
            }
            Definition::Operator(operator) => self.operator(operator, visibility),
            Definition::Function { name, bounds, body } => {
                let def = self.declared_recursive(name, &[], visibility).unwrap_or_else(|| {
                    let def = self.new_def(name, DefKind::Function);
                    self.bind(name, Symbol::Def { def, leading }, visibility);
                    def
                });
                self.spec.defs[def.index()].kind = DefKind::Function;
                self.fill(def, &[], |this| {
                    let bounds = this.bounds(bounds);
                    let kind = ExprKind::Function(bounds, Box::new(this.expr(body)));
                    Expr { kind, span: name.span.to(body.span), level: Level::Constant }
                });
            }
            Definition::Instance { name, params, instance } => {
                let leading = self.scope().context.frame.len();
                if let Some((scope, _)) = self.instantiate(instance, Some(name), params) {
                    let params = params.iter().map(|param| param.arity).collect();
                    self.bind(name, Symbol::Instance { scope, leading, params }, visibility);
                }
            }
        }
    }

    fn operator(&mut self, operator: &Arc<syntax::Operator>, visibility: Visibility) {
        let def = match self.declared_recursive(&operator.name, &operator.params, visibility) {
            Some(def) => {
                self.fill(def, &operator.params, |this| this.expr(&operator.body));
                def
            }
            None => {
                let def = self.anonymous(operator);
                self.bind(&operator.name, Symbol::Def { def, leading: self.leading_count() }, visibility);
                def
            }
        };
        self.spec.names.origins.insert(def, (operator.clone(), self.place.scope));
    }

    /// The definition that a `RECURSIVE` declaration made for this operator.
    fn declared_recursive(
        &mut self,
        name: &Word,
        params: &[Declaration],
        visibility: Visibility,
    ) -> Option<DefId> {
        let Symbol::Def { def, leading } = self.find(&name.name)?.symbol else { return None };
        let declared = &self.spec[def];
        let same_level = !self.place.in_expression || self.let_defs.contains(&def);
        if !awaits_body(declared) || !same_level {
            return None;
        }
        let arity = declared.params.len() - leading;
        if arity != params.len() || params.iter().any(|param| param.arity > 0) {
            let error = Diagnostic::error(
                format!("`{}` does not match its `RECURSIVE` declaration", name.name),
                name.span,
            )
            .with_label(declared.span, format!("declared with {}", super::call::count(arity, "parameter")))
            .with_help("a recursive operator has one plain parameter for each `_`");
            self.stop(error);
        }
        let declared = &mut self.spec.defs[def.index()];
        declared.params.truncate(leading);
        declared.span = name.span;
        if !self.place.in_expression
            && let Some(named) = self.scope_mut().names.get_mut(&name.name)
        {
            (named.span, named.visibility) = (name.span, visibility);
        }
        Some(def)
    }

    /// Resolves an operator without giving its name a meaning.
    pub(super) fn anonymous(&mut self, operator: &syntax::Operator) -> DefId {
        let def = self.new_def(&operator.name, DefKind::Operator);
        self.fill(def, &operator.params, |this| this.expr(&operator.body));
        def
    }

    fn fill(&mut self, def: DefId, params: &[Declaration], body: impl FnOnce(&mut Self) -> Expr) {
        if !self.place.in_expression {
            self.place.frame = self.spec[def].params.clone();
        }
        let body = self.scoped(|this| {
            let params: Vec<_> =
                params.iter().map(|param| this.bind_local(&param.name, param.arity)).collect();
            this.spec.defs[def.index()].params.extend(params);
            body(this)
        });
        self.spec.defs[def.index()].body = Body::Expr(body);
    }

    /// Checks the definitions of this module or `LET`, of which `first` is the first.
    pub(super) fn require_recursive_bodies(&mut self, first: usize) {
        let missing: Vec<_> =
            self.spec.defs[first..].iter().filter(|def| awaits_body(def)).cloned().collect();
        for def in missing {
            self.error(Diagnostic::error(
                format!("`{}` is declared `RECURSIVE` but never defined", def.name),
                def.span,
            ));
        }
    }

    pub(super) fn assumption(&mut self, statement: &Statement) {
        self.define_statement(statement);
        if self.scope().context.substitutions.is_none() {
            self.assume(statement);
        }
    }

    pub(super) fn assume(&mut self, statement: &Statement) {
        let expr = self.scoped(|this| this.expr(&statement.expr));
        self.spec
            .assumptions
            .push(Assumption { name: statement.name.as_ref().map(|name| name.name.clone()), expr });
    }

    /// A theorem may mention the definitions of the proof modules, which we do not declare. Where one of
    /// those is in use, a theorem that does not resolve is skipped.
    pub(super) fn theorem(&mut self, statement: &Statement) {
        let (errors, defs, let_defs) = (self.errors.len(), self.spec.defs.len(), self.let_defs.len());
        let known = statement.name.as_ref().is_some_and(|name| self.find(&name.name).is_some());
        self.define_statement(statement);
        let is_for_proofs = |scope: &super::Scope| {
            scope.syntax.is_none()
                && crate::standard::module(&scope.module).is_some_and(|module| module.operators.is_empty())
        };
        if self.errors.len() > errors
            && !self.stopped
            && !known
            && self.spec.names.scopes.iter().any(is_for_proofs)
        {
            self.errors.truncate(errors);
            self.let_defs.truncate(let_defs);
            // Other definitions may have been made meanwhile, so these stay, with nothing to refer to them.
            let span = statement.expr.span;
            self.spec.defs[defs].body =
                Body::Expr(Expr { kind: ExprKind::Bool(true), span, level: Level::Constant });
            if let Some(name) = &statement.name {
                self.scope_mut().names.remove(&name.name);
            }
        }
    }

    fn define_statement(&mut self, statement: &Statement) {
        let unnamed = || Word { name: "_".into(), span: statement.expr.span };
        let name = statement.name.clone().unwrap_or_else(unnamed);
        let operator = syntax::Operator { name, params: Vec::new(), body: statement.expr.clone() };
        match statement.name {
            Some(_) => self.operator(&Arc::new(operator), Visibility::Public),
            None => drop(self.anonymous(&operator)),
        }
    }
}

fn awaits_body(def: &Def) -> bool {
    def.kind == DefKind::Operator && def.recursive && matches!(def.body, Body::Unset)
}
