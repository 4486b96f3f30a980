//! Applies a cfg: gives constants their values, overrides definitions and resolves what is to be checked.

use rustc_hash::FxHashSet;

use crate::config::{Assignment, Config, Replacement, Value, ValueKind, Word};
use crate::resolve::Symbol;
use crate::tree::{BinaryOp, Body, Def, DefId, DefKind, Expr, ExprKind, Level, LocalId, Name};
use crate::{Behavior, Diagnostic, Entry, Model, Span, Spec, levels};

/// The lint code of every error about a cfg entry that names nothing.
const UNKNOWN: &str = "cfg-unknown-name";

impl Spec {
    /// Call it once; to try several cfgs, clone the specification first.
    pub fn configure(&mut self, config: &Config) -> Result<Model, Vec<Diagnostic>> {
        let mut configurer = Configurer { spec: self, errors: Vec::new(), model_values: Vec::new() };
        configurer.assign_all(&config.constants);
        configurer.require_constants(config);
        // An override may change levels, and TLC does not hold the result to the level rules.
        levels::check(configurer.spec);
        configurer.check_replacement_levels(&config.constants);
        let model = configurer.model(config);
        configurer.refuse_rewritten_overrides(&model);
        if configurer.errors.is_empty() { Ok(model) } else { Err(configurer.errors) }
    }

    fn for_each_expr_mut(&mut self, visit: &mut impl FnMut(&mut Expr)) {
        fn walk(expr: &mut Expr, visit: &mut impl FnMut(&mut Expr)) {
            visit(expr);
            crate::with_stack(|| expr.for_each_child_mut(|child| walk(child, visit)));
        }
        for def in &mut self.defs {
            if let Body::Expr(body) = &mut def.body {
                walk(body, visit);
            }
        }
        self.assumptions.iter_mut().for_each(|assumption| walk(&mut assumption.expr, visit));
    }
}

fn node(kind: ExprKind, span: Span) -> Expr {
    Expr { kind, span, level: Level::Constant }
}

struct Configurer<'a> {
    spec: &'a mut Spec,
    errors: Vec<Diagnostic>,
    model_values: Vec<Name>,
}

impl Configurer<'_> {
    fn assign_all(&mut self, assignments: &[Assignment]) {
        let mut done = FxHashSet::default();
        for assignment in assignments {
            let key = |each: &Assignment| {
                (each.target.name.clone(), each.module.as_ref().map(|module| module.name.clone()))
            };
            if let Replacement::Value(value) = &assignment.replacement {
                // Model values exist even if their entry has no effect.
                assignment.arguments.iter().chain([value]).for_each(|value| drop(self.value(value)));
            }
            if done.insert(key(assignment)) {
                let group: Vec<_> = assignments.iter().filter(|each| key(each) == key(assignment)).collect();
                self.assign(&group);
            }
        }
        self.redirect_qualified_calls();
        assignments.iter().for_each(|assignment| self.warn_of_cycle(assignment));
    }

    fn warn_of_cycle(&mut self, assignment: &Assignment) {
        let (target, Replacement::Definition(name)) = (&assignment.target, &assignment.replacement) else {
            return;
        };
        let (Some(def), Some(replacement)) = (self.spec.lookup(&target.name), self.spec.lookup(&name.name))
        else {
            return;
        };
        if assignment.module.is_none()
            && def != replacement
            && self.spec.reachable([replacement]).contains(&def)
        {
            let message = format!("`{1}` uses `{0}`, which now means `{1}` itself", target.name, name.name);
            let help = format!(
                "to reach the original, define `I == INSTANCE {}` and write `I!{}`",
                self.spec[def].module, target.name
            );
            let warning = Diagnostic::warning(message, target.span.to(name.span));
            self.spec.warnings.push(warning.with_code("cfg-override-cycle").with_help(help));
        }
    }

    /// Applies all entries for one name: a table of its values, or else the last of them.
    fn assign(&mut self, group: &[&Assignment]) {
        let by_name = group.iter().rfind(|each| matches!(each.replacement, Replacement::Definition(_)));
        let Some(&assignment) = by_name.or(group.last()) else { return };
        if group.len() > 1 && assignment.arguments.is_empty() {
            let warning = Diagnostic::warning(
                format!("`{}` is given a value twice", assignment.target.name),
                assignment.target.span,
            );
            self.spec.warnings.push(
                warning.with_code("cfg-duplicate").with_label(assignment.target.span, "this one is used"),
            );
        }
        for (def, leading) in self.targets(assignment) {
            let params = self.spec[def].params[leading..].to_vec();
            let body = match &assignment.replacement {
                Replacement::Definition(name) => self.forward(&assignment.target, def, &params, name),
                Replacement::Value(value) if assignment.arguments.is_empty() => Some(self.value(value)),
                Replacement::Value(_) => self.table(&params, group),
            };
            if let Some(body) = body {
                let target = &mut self.spec.defs[def.index()];
                target.body = Body::Expr(body);
                target.recursive = false;
                if target.kind == DefKind::Function {
                    target.kind = DefKind::Operator;
                }
            }
        }
    }

    /// The definitions that an entry replaces, each with the number of its leading parameters.
    fn targets(&mut self, assignment: &Assignment) -> Vec<(DefId, usize)> {
        let target = &assignment.target;
        let found = match &assignment.module {
            Some(module) => self.targets_in(module, target),
            None if target.name.contains('!') => self.qualified_target(target),
            None => self.root_targets(target),
        };
        if found.is_empty() {
            self.unknown_target(assignment);
        }
        found
    }

    fn targets_in(&self, module: &Word, target: &Word) -> Vec<(DefId, usize)> {
        let scopes = self.spec.names.scopes.iter().filter(|scope| scope.module == module.name);
        let mut found: Vec<_> = scopes
            .filter_map(|scope| match scope.names.get(&target.name)?.symbol {
                Symbol::Def { def, leading } => Some((def, leading)),
                _ => None,
            })
            .collect();
        found.sort_unstable();
        found.dedup();
        found
    }

    /// `I!Op <- Other` replaces the calls that are written that way.
    fn qualified_target(&mut self, target: &Word) -> Vec<(DefId, usize)> {
        let Some(def) = self.spec.lookup(&target.name) else { return Vec::new() };
        let calls = self.spec.names.qualified_calls.clone();
        let prefix = target.name.split('!').next().unwrap_or_default();
        let calls = calls.into_iter().filter(|span| {
            let written = self.spec.sources.text(*span).trim_start_matches(['(', ' ']);
            written.split(['!', '(']).next().map(str::trim) == Some(prefix)
        });
        let calls = calls.collect();
        vec![(self.split_off(def, &calls), 0)]
    }

    /// As in TLC, an override of `Op` changes what `Op` means to the root module and to every module that it
    /// shares the definition's text with, but neither `I!Op` nor the inside of an unnamed instance.
    fn root_targets(&mut self, target: &Word) -> Vec<(DefId, usize)> {
        let root = self.spec.names.root.0;
        let Some(named) = self.spec.names.scopes[root].names.get(&target.name).cloned() else {
            return Vec::new();
        };
        let Symbol::Def { def, .. } = named.symbol else { return Vec::new() };
        if named.imported {
            let copy = self.split_off(def, &self.spec.names.imported_calls.clone());
            let symbol = Symbol::Def { def: copy, leading: 0 };
            self.spec.names.scopes[root]
                .names
                .insert(target.name.clone(), crate::resolve::Named { symbol, ..named });
            return vec![(copy, 0)];
        }
        let overridden = &self.spec[def];
        if overridden.kind == DefKind::Constant {
            return vec![(def, 0)];
        }
        let (span, name, arity) = (overridden.span, overridden.name.clone(), overridden.params.len());
        let is_copy =
            |other: &Def| other.span == span && other.name == name && other.kind != DefKind::Substitution;
        let copies: Vec<_> =
            (0..self.spec.defs.len() as u32).map(DefId).filter(|&other| is_copy(&self.spec[other])).collect();
        let keep_original = |copy: DefId| {
            let original = self.duplicate(copy);
            self.spec.names.originals.insert(copy, original);
            (copy, self.spec[copy].params.len() - arity)
        };
        copies.into_iter().map(keep_original).collect()
    }

    /// Moves a definition's parameters and body to a new id, and leaves a call of that in their place.
    fn duplicate(&mut self, def: DefId) -> DefId {
        let moved = DefId(self.spec.defs.len() as u32);
        self.spec.defs.push(self.spec[def].clone());
        self.spec.names.copy_origin(def, moved);
        self.make_forwarder(def, moved);
        if self.spec[def].nested {
            self.spec.for_each_expr_mut(&mut |expr| match &mut expr.kind {
                ExprKind::Let(defs, _) if defs.contains(&def) => defs.push(moved),
                _ => {}
            });
        }
        moved
    }

    /// A new definition, to which the given calls of `def` go from now on.
    fn split_off(&mut self, def: DefId, calls: &FxHashSet<Span>) -> DefId {
        let copy = DefId(self.spec.defs.len() as u32);
        self.spec.for_each_expr_mut(&mut |expr| match &mut expr.kind {
            ExprKind::Call(called, _) if *called == def && calls.contains(&expr.span) => *called = copy,
            _ => {}
        });
        self.spec.defs.push(self.spec[def].clone());
        self.make_forwarder(copy, def);
        copy
    }

    fn make_forwarder(&mut self, def: DefId, to: DefId) {
        let params: Vec<_> =
            self.spec[to].params.clone().into_iter().map(|param| self.copy_local(param)).collect();
        let call = self.call_with(to, &params, self.spec[to].span);
        let forwarder = &mut self.spec.defs[def.index()];
        (forwarder.params, forwarder.body) = (params, Body::Expr(call));
    }

    fn redirect_qualified_calls(&mut self) {
        if self.spec.names.originals.is_empty() || self.spec.names.qualified_calls.is_empty() {
            return;
        }
        let (originals, calls) = (self.spec.names.originals.clone(), self.spec.names.qualified_calls.clone());
        self.spec.for_each_expr_mut(&mut |expr| match &mut expr.kind {
            ExprKind::Call(def, _) if calls.contains(&expr.span) => *def = *originals.get(def).unwrap_or(def),
            _ => {}
        });
    }

    /// TLC passes over such a value, and existing cfgs rely on that to declare model values.
    fn unknown_target(&mut self, assignment: &Assignment) {
        let target = &assignment.target;
        let module = assignment.module.as_ref().map_or(&self.spec.name, |module| &module.name);
        let message = format!("the module `{module}` has no constant or definition `{}`", target.name);
        match &assignment.replacement {
            Replacement::Value(Value { kind: ValueKind::ModelValue(name), .. }) if *name == target.name => {}
            Replacement::Value(_) if assignment.module.is_none() => {
                let warning = self.suggest(Diagnostic::warning(message, target.span), target);
                self.spec.warnings.push(warning.with_help("the entry has no effect"));
            }
            _ => self.errors.push(self.suggest(Diagnostic::error(message, target.span), target)),
        }
    }

    fn suggest(&self, diagnostic: Diagnostic, word: &Word) -> Diagnostic {
        let names = self.spec.names.scopes[self.spec.names.root.0].names.keys().map(|name| &**name);
        // After a list of names, a misspelt keyword passes for one more.
        let in_capitals = word.name.to_uppercase() == *word.name;
        let keywords = crate::parse::cfg::KEYWORDS.iter().copied().filter(|_| in_capitals);
        diagnostic.with_code(UNKNOWN).with_similar(word, names.chain(keywords))
    }

    fn find(&mut self, word: &Word) -> Option<DefId> {
        let found = self.spec.lookup(&word.name);
        if found.is_none() {
            let message = format!("the module `{}` has no definition `{}`", self.spec.name, word.name);
            self.errors.push(self.suggest(Diagnostic::error(message, word.span), word));
        }
        found
    }

    fn forward(&mut self, target: &Word, def: DefId, params: &[LocalId], name: &Word) -> Option<Expr> {
        let replacement = self.find(name)?;
        let arities =
            |params: &[LocalId]| params.iter().map(|&param| self.spec[param].arity).collect::<Vec<_>>();
        let message = if replacement == def {
            format!("`{}` cannot be replaced by itself", target.name)
        } else if arities(params) != arities(&self.spec[replacement].params) {
            format!("`{}` and `{}` do not take the same arguments", target.name, name.name)
        } else {
            return Some(self.call_with(replacement, params, name.span));
        };
        self.errors.push(Diagnostic::error(message, target.span.to(name.span)));
        None
    }

    fn copy_local(&mut self, local: LocalId) -> LocalId {
        self.spec.locals.push(self.spec[local].clone());
        LocalId(self.spec.locals.len() as u32 - 1)
    }

    fn call_with(&mut self, def: DefId, params: &[LocalId], span: Span) -> Expr {
        let pass = |&param: &LocalId| {
            if self.spec[param].arity == 0 {
                return node(ExprKind::Local(param), span);
            }
            let own: Vec<_> = (0..self.spec[param].arity).map(|_| self.copy_local(param)).collect();
            own.iter().for_each(|local| self.spec.locals[local.index()].arity = 0);
            let arguments = own.iter().map(|&local| node(ExprKind::Local(local), span)).collect();
            node(ExprKind::Lambda(own, Box::new(node(ExprKind::CallLocal(param, arguments), span))), span)
        };
        node(ExprKind::Call(def, params.iter().map(pass).collect()), span)
    }

    /// `F(1) = a  F(2) = b` as a `CASE`.
    fn table(&mut self, params: &[LocalId], rows: &[&Assignment]) -> Option<Expr> {
        let mut arms = Vec::new();
        for row in rows {
            let span = row.target.span;
            let Replacement::Value(value) = &row.replacement else { continue };
            if row.arguments.len() != params.len() || params.iter().any(|&param| self.spec[param].arity > 0) {
                self.errors.push(Diagnostic::error(
                    format!("`{}` does not take these arguments", row.target.name),
                    span,
                ));
                return None;
            }
            let equal = |(&param, argument)| {
                let (param, argument) = (node(ExprKind::Local(param), span), self.value(argument));
                node(ExprKind::Binary(BinaryOp::Equal, Box::new(param), Box::new(argument)), span)
            };
            let guard = node(ExprKind::And(params.iter().zip(&row.arguments).map(equal).collect()), span);
            arms.push((guard, self.value(value)));
        }
        Some(node(ExprKind::Case(arms, None), rows.first()?.target.span))
    }

    fn value(&mut self, value: &Value) -> Expr {
        let kind = match &value.kind {
            ValueKind::Bool(value) => ExprKind::Bool(*value),
            ValueKind::Int(value) => ExprKind::Int(*value),
            ValueKind::String(text) => ExprKind::String(text.clone()),
            ValueKind::ModelValue(name) => {
                if !self.model_values.contains(name) {
                    self.model_values.push(name.clone());
                }
                ExprKind::ModelValue(name.clone())
            }
            ValueKind::Set(items) => {
                ExprKind::Set(crate::with_stack(|| items.iter().map(|item| self.value(item)).collect()))
            }
        };
        node(kind, value.span)
    }

    fn require_constants(&mut self, config: &Config) {
        let attempted = |def: &Def| config.constants.iter().any(|each| each.target.name == def.name);
        for def in self
            .spec
            .defs
            .iter()
            .filter(|def| def.kind == DefKind::Constant && matches!(def.body, Body::Unset))
        {
            if !attempted(def) || self.errors.is_empty() {
                let entry = if def.params.is_empty() { "= …" } else { "<- …" };
                let error = Diagnostic::error(
                    format!("the cfg gives the constant `{}` no value", def.name),
                    def.span,
                );
                self.errors.push(
                    error
                        .with_code("cfg-missing-constant")
                        .with_help(format!("add `CONSTANT {} {entry}` to the cfg", def.name)),
                );
            }
        }
    }

    fn check_replacement_levels(&mut self, assignments: &[Assignment]) {
        for assignment in assignments.iter().filter(|assignment| assignment.module.is_none()) {
            let Some(def) = self.spec.lookup(&assignment.target.name).map(|def| &self.spec[def]) else {
                continue;
            };
            if def.kind == DefKind::Constant && def.params.is_empty() && def.level > Level::Constant {
                let message = format!(
                    "the constant `{}` cannot be replaced by {}",
                    def.name,
                    levels::describe(def.level)
                );
                self.errors.push(Diagnostic::error(message, assignment.target.span));
            }
        }
    }

    /// Within an instance, TLC applies the instance's substitutions to an overriding definition too.
    fn refuse_rewritten_overrides(&mut self, model: &Model) {
        let names = &self.spec.names;
        let root = &names.scopes[names.root.0];
        let substitutes = |def: DefId| {
            names.scope_of(def).is_some_and(|scope| {
                scope.names.iter().any(|(name, named)| {
                    scope.variables.contains(&named.symbol)
                        && root.names.get(name).is_none_or(|own| own.symbol != named.symbol)
                })
            })
        };
        let suspects: Vec<_> = names
            .originals
            .keys()
            .filter(|def| self.spec[**def].level > Level::Constant && substitutes(**def))
            .collect();
        if suspects.is_empty() {
            return;
        }
        let used = self.spec.reachable(model.entries().map(|entry| entry.def));
        for def in suspects.into_iter().filter(|def| used.contains(def)).map(|def| &self.spec[*def]) {
            let message = format!(
                "`{}` is overridden and also used inside an instance that replaces its variables",
                def.name
            );
            let error = Diagnostic::unsupported(message, def.expr().map_or(def.span, |body| body.span));
            self.errors.push(error.with_help("name the overriding definition in the specification instead"));
        }
    }

    fn entry(&mut self, keyword: &str, word: &Word, limit: Level) -> Option<Entry> {
        let is_variable = self.spec.variables.iter().any(|variable| variable.name == word.name);
        let id = if is_variable {
            self.spec.add_expression(&word.name, &word.name, &[]).ok()?
        } else {
            self.find(word)?
        };
        let def = &self.spec[id];
        let message = if !def.params.is_empty() {
            format!("`{keyword}` needs a definition without parameters, but `{}` has some", word.name)
        } else if def.level > limit {
            format!("`{keyword}` cannot take `{}`, which is {}", word.name, levels::describe(def.level))
        } else {
            return Some(Entry { name: word.name.clone(), span: word.span, def: id });
        };
        let mut error = Diagnostic::error(message, word.span).with_label(def.span, "defined here");
        if keyword == "INVARIANT" && def.level > limit {
            error = error.with_help(
                "a temporal formula belongs under `PROPERTY`, and so does an action, as `[][Action]_vars`",
            );
        }
        self.errors.push(error);
        None
    }

    fn entries<'w>(
        &mut self,
        keyword: &str,
        words: impl IntoIterator<Item = &'w Word>,
        limit: Level,
    ) -> Vec<Entry> {
        words.into_iter().filter_map(|word| self.entry(keyword, word, limit)).collect()
    }

    fn behavior(&mut self, config: &Config) -> Option<Behavior> {
        let (message, word) = match (&config.specification, &config.init, &config.next) {
            (None, None, None) => return None,
            (Some(name), None, None) => {
                return self.entry("SPECIFICATION", name, Level::Temporal).map(Behavior::Specification);
            }
            (None, Some(init), Some(next)) => {
                let (init, next) =
                    (self.entry("INIT", init, Level::State), self.entry("NEXT", next, Level::Action));
                return Some(Behavior::InitNext { init: init?, next: next? });
            }
            (Some(name), _, _) => {
                ("a cfg has either `SPECIFICATION`, or `INIT` and `NEXT`, but not both", name)
            }
            (None, Some(init), None) => ("`INIT` needs a `NEXT`", init),
            (None, None, Some(next)) => ("`NEXT` needs an `INIT`", next),
        };
        self.errors.push(Diagnostic::error(message, word.span));
        None
    }

    fn model(&mut self, config: &Config) -> Model {
        let experimental = [
            ("_PERIODIC", config.periodic.as_ref()),
            ("_RL_REWARD", config.reward.as_ref()),
            ("_POSSIBLE", config.possible.first()),
        ];
        for (keyword, word) in experimental {
            self.errors.extend(
                word.map(|word| Diagnostic::unsupported(format!("`{keyword}` is not supported"), word.span)),
            );
        }
        Model {
            behavior: self.behavior(config).unwrap_or(Behavior::None),
            invariants: self.entries("INVARIANT", &config.invariants, Level::State),
            properties: self.entries("PROPERTY", &config.properties, Level::Temporal),
            constraints: self.entries("CONSTRAINT", &config.constraints, Level::Action),
            action_constraints: self.entries("ACTION_CONSTRAINT", &config.action_constraints, Level::Action),
            symmetry: self.entries("SYMMETRY", &config.symmetry, Level::State).pop(),
            view: self.entries("VIEW", &config.view, Level::State).pop(),
            alias: self.entries("ALIAS", &config.alias, Level::Action).pop(),
            postconditions: self.entries("POSTCONDITION", &config.postconditions, Level::State),
            check_deadlock: config.check_deadlock.is_none_or(|(check, _)| check),
            model_values: std::mem::take(&mut self.model_values),
        }
    }
}
