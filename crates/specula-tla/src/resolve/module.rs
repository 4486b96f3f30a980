//! Modules, `EXTENDS` and `INSTANCE`.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::scope::{Context, Submodule};
use super::{LevelLimit, Named, Place, Resolver, Scope, ScopeId, Symbol, Visibility};
use crate::Diagnostic;
use crate::loader::Found;
use crate::standard::NativeModule;
use crate::syntax::{self, Declaration, Unit, Word};
use crate::tree::{Body, DefKind, ExprKind, Level, Name, VarId, Variable};

#[derive(Clone)]
pub(super) enum Source {
    Found(Found),
    Submodule(Arc<Submodule>),
}

impl Source {
    fn syntax(&self) -> Option<&Arc<syntax::Module>> {
        match self {
            Source::Found(Found::Native(_)) => None,
            Source::Found(Found::File(module)) => Some(module),
            Source::Submodule(submodule) => Some(&submodule.syntax),
        }
    }

    /// The specification keeps every source alive, so its address identifies it.
    fn identity(&self) -> usize {
        match self {
            Source::Found(Found::Native(module)) => std::ptr::from_ref(*module).addr(),
            Source::Found(Found::File(module)) => Arc::as_ptr(module).addr(),
            Source::Submodule(submodule) => Arc::as_ptr(submodule).addr(),
        }
    }
}

/// A module and what stands for its parameters; `None` where it declares them.
pub(super) type Key = (usize, Option<Vec<Symbol>>);

/// A constant or variable of a module, or of one that it extends.
#[derive(Clone)]
pub(super) struct Parameter {
    declaration: Declaration,
    variable: bool,
}

impl Resolver<'_> {
    fn find_module(&mut self, name: &Word, within: Option<&Source>) -> Option<Source> {
        let scope = match within {
            None => Some(self.scope()),
            Some(Source::Submodule(submodule)) => Some(&submodule.outer),
            Some(Source::Found(_)) => None,
        };
        if let Some(submodule) = scope.and_then(|scope| scope.submodules.get(&name.name)) {
            return Some(Source::Submodule(submodule.clone()));
        }
        if self.stopped {
            return None;
        }
        let found = self.spec.names.library.find(&mut self.spec.sources, name);
        found.map(Source::Found).map_err(|error| self.stop(error)).ok()
    }

    pub(super) fn find_built_in(&mut self, word: &Word) -> Option<Named> {
        let module = super::scope::built_in_module_of(&word.name).filter(|_| self.open_library)?;
        let name = Word { name: module.name.into(), span: word.span };
        let context = Context { substitutions: Some(Arc::default()), ..Context::default() };
        let scope = self.resolve_module(&Source::Found(Found::Native(module)), &name, &context)?;
        self.spec.names.scopes[scope.0].names.get(&word.name).cloned()
    }

    /// Runs `work` unless the module is already open, which would be a cycle.
    fn within_module<T>(&mut self, name: &Word, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if let Some(first) = self.open_modules.iter().position(|open| *open == name.name) {
            let cycle = self.open_modules[first..].join(" → ");
            self.stop(Diagnostic::error(
                format!("a module depends on itself: {cycle} → {}", name.name),
                name.span,
            ));
            return None;
        }
        self.open_modules.push(name.name.clone());
        let result = crate::with_stack(|| work(self));
        self.open_modules.pop();
        Some(result)
    }

    fn parameters(&mut self, source: &Source, name: &Word) -> Arc<[Parameter]> {
        let Some(module) = source.syntax() else { return Arc::default() };
        if let Some(known) = self.parameters.get(&source.identity()) {
            return known.clone();
        }
        let mut all = Vec::<Parameter>::new();
        self.within_module(name, |this| {
            for extended in &module.extends {
                if let Some(inner) = this.find_module(extended, Some(source)) {
                    all.extend_from_slice(&this.parameters(&inner, extended));
                }
            }
        });
        for unit in &module.units {
            match unit {
                Unit::Variables(names) => all.extend(names.iter().map(|name| Parameter {
                    declaration: Declaration { name: name.clone(), arity: 0 },
                    variable: true,
                })),
                Unit::Constants(constants) => {
                    all.extend(
                        constants.iter().map(|each| Parameter { declaration: each.clone(), variable: false }),
                    );
                }
                _ => {}
            }
        }
        let mut seen = rustc_hash::FxHashSet::default();
        all.retain(|parameter| seen.insert(parameter.declaration.name.name.clone()));
        self.parameters.entry(source.identity()).or_insert(all.into()).clone()
    }

    /// The scope of a module in a context, shared with every context that gives its parameters the same meaning.
    pub(super) fn resolve_module(
        &mut self,
        source: &Source,
        name: &Word,
        context: &Context,
    ) -> Option<ScopeId> {
        let parameters = self.parameters(source, name);
        let meanings = |meaning: &dyn Fn(&Name) -> Option<Symbol>| -> Vec<Symbol> {
            parameters.iter().filter_map(|each| meaning(&each.declaration.name.name)).collect()
        };
        let symbols = context.substitutions.as_ref().map(|all| meanings(&|name| all.get(name).cloned()));
        let mut context = context.clone();
        let is_submodule = matches!(source, Source::Submodule(_));
        if let (Some(symbols), false) = (&symbols, is_submodule) {
            self.narrow(&mut context, symbols);
        }
        let key = (source.identity(), symbols);
        let shareable = !is_submodule || context.substitutions.is_none();
        if let Some(&scope) = self.spec.names.resolved.get(&key).filter(|_| shareable) {
            return Some(scope);
        }
        // A module without parameters that was first instantiated still has its assumptions to add.
        let twin =
            self.spec.names.resolved.get(&(key.0, Some(Vec::new()))).filter(|_| !is_submodule).copied();
        let scope = match twin {
            Some(scope) => self.adopt(scope),
            None => self.within_module(name, |this| this.build_scope(source, name, context))?,
        };
        let names = &mut self.spec.names;
        let declared =
            meanings(&|name| names.scopes[scope.0].names.get(name).map(|named| named.symbol.clone()));
        names.resolved.entry((key.0, Some(declared))).or_insert(scope);
        names.resolved.insert(key, scope);
        Some(scope)
    }

    /// Keeps only as much of the enclosing instances as the substituted symbols need.
    fn narrow(&self, context: &mut Context, symbols: &[Symbol]) {
        let defs = symbols.iter().filter_map(|symbol| match symbol {
            Symbol::Def { def, leading } => Some((*def, *leading)),
            _ => None,
        });
        context.frame.truncate(defs.clone().map(|(_, leading)| leading).max().unwrap_or(0));
        context.nested = defs.clone().any(|(def, _)| self.spec[def].nested);
        if symbols.is_empty() {
            context.prefix = Name::default();
        }
    }

    /// Makes the root responsible for the assumptions of a module that so far was only instantiated.
    fn adopt(&mut self, scope: ScopeId) -> ScopeId {
        let adopted = &mut self.spec.names.scopes[scope.0];
        adopted.context.substitutions = None;
        let Some(module) = adopted.syntax.clone() else { return scope };
        self.at(Place { may_shadow: true, ..Place::module(scope) }, |this| {
            for name in &module.extends {
                if let Some(source) = this.find_module(name, None) {
                    this.resolve_module(&source, name, &Context::default());
                }
            }
            for unit in &module.units {
                if let Unit::Assumption(statement) = unit {
                    this.assume(statement);
                }
            }
        });
        scope
    }

    fn build_scope(&mut self, source: &Source, name: &Word, context: Context) -> ScopeId {
        let mut scope = match source {
            Source::Submodule(submodule) => submodule.outer.clone(),
            Source::Found(_) => Scope::default(),
        };
        scope.names.values_mut().for_each(|named| named.visibility = Visibility::Local);
        let id = ScopeId(self.spec.names.scopes.len());
        self.spec.names.scopes.push(Scope {
            module: name.name.clone(),
            syntax: source.syntax().cloned(),
            context,
            ..scope
        });
        self.at(Place::module(id), |this| match (source, source.syntax()) {
            (Source::Found(Found::Native(module)), _) => this.native_module(module, name),
            (_, module) => module.into_iter().for_each(|module| this.written_module(module)),
        });
        id
    }

    fn native_module(&mut self, module: &'static NativeModule, mention: &Word) {
        let word = |name: &str| Word { name: name.into(), span: mention.span };
        module.extends.iter().for_each(|name| self.extend(&word(name)));
        let parameter = word("_");
        for operator in module.operators {
            let name = word(operator.name);
            let def = self.new_def(&name, DefKind::Operator);
            let params = operator.params.iter().map(|&arity| self.new_local(&parameter, arity)).collect();
            let defined = &mut self.spec.defs[def.index()];
            (defined.params, defined.level) = (params, operator.level);
            defined.body = Body::Native { module: module.name, operator };
            let symbol = Symbol::Def { def, leading: 0 };
            let named = Named { symbol, span: name.span, visibility: Visibility::Public, imported: false };
            self.scope_mut().names.insert(name.name, named);
        }
    }

    fn written_module(&mut self, module: &syntax::Module) {
        module.extends.iter().for_each(|name| self.extend(name));
        let first_def = self.spec.defs.len();
        for unit in &module.units {
            match unit {
                _ if self.stopped => return,
                Unit::Variables(names) => names.iter().for_each(|name| self.declare(name, None)),
                Unit::Constants(all) => {
                    all.iter().for_each(|each| self.declare(&each.name, Some(each.arity)))
                }
                Unit::Definition { local, definition } => self.definition(definition, visibility(*local)),
                Unit::Instance { local, instance } => self.unnamed_instance(instance, visibility(*local)),
                Unit::Assumption(statement) => self.assumption(statement),
                Unit::Theorem(statement) => self.theorem(statement),
                Unit::Module(syntax) => {
                    let submodule = Submodule { syntax: syntax.clone(), outer: self.scope().clone() };
                    self.scope_mut().submodules.insert(syntax.name.name.clone(), Arc::new(submodule));
                }
            }
        }
        self.require_recursive_bodies(first_def);
    }

    /// Declares a constant of the given arity, or a variable.
    fn declare(&mut self, name: &Word, arity: Option<usize>) {
        if let Some(earlier) =
            self.find(&name.name).filter(|earlier| earlier.visibility == Visibility::Parameter)
            && self.scope().variables.contains(&earlier.symbol) == arity.is_none()
            && self.arities(&earlier.symbol).len() == arity.unwrap_or(0)
        {
            let warning = Diagnostic::warning(format!("`{}` is declared twice", name.name), name.span);
            let warning = warning.with_code("duplicate-name").with_label(earlier.span, "first declared here");
            return self.warn(warning);
        }
        let substituted =
            self.scope().context.substitutions.as_ref().and_then(|all| all.get(&name.name).cloned());
        let symbol = substituted.unwrap_or_else(|| match arity {
            Some(arity) => {
                let def = self.new_def(name, DefKind::Constant);
                self.add_placeholders(def, arity);
                Symbol::Def { def, leading: self.scope().context.frame.len() }
            }
            None => {
                self.spec.variables.push(Variable { name: name.name.clone(), span: name.span });
                Symbol::Var(VarId(self.spec.variables.len() as u32 - 1))
            }
        });
        self.bind(name, symbol.clone(), Visibility::Parameter);
        self.scope_mut().variables.extend(arity.is_none().then_some(symbol));
    }

    fn extend(&mut self, name: &Word) {
        let context = self.scope().context.clone();
        let Some(source) = self.find_module(name, None) else { return };
        let Some(inner) = self.resolve_module(&source, name, &context) else { return };
        let Scope { names, submodules, variables, .. } = self.spec.names.scopes[inner.0].clone();
        for (key, named) in names.into_iter().filter(|(_, named)| named.visibility != Visibility::Local) {
            self.import(key, named, name);
        }
        let scope = self.scope_mut();
        scope.submodules.extend(submodules);
        for variable in variables {
            if !scope.variables.contains(&variable) {
                scope.variables.push(variable);
            }
        }
    }

    fn unnamed_instance(&mut self, instance: &syntax::Instance, visibility: Visibility) {
        let Some((inner, imported)) = self.instantiate(instance, None, &[]) else { return };
        let names = self.spec.names.scopes[inner.0].names.clone();
        for (key, named) in names.into_iter().filter(|(_, named)| named.visibility == Visibility::Public) {
            let has_parameters = self.is_parameterised(&named.symbol);
            let imported = named.imported || (imported && has_parameters);
            self.import(key, Named { visibility, imported, ..named }, &instance.module);
        }
    }

    /// Whether a definition's own module has constants or variables.
    fn is_parameterised(&self, symbol: &Symbol) -> bool {
        let Symbol::Def { def, .. } = symbol else { return false };
        self.spec.names.origins.get(def).is_some_and(|(_, scope)| {
            let key =
                self.spec.names.scopes[scope.0].syntax.as_ref().map(|module| Arc::as_ptr(module).addr());
            key.and_then(|key| self.parameters.get(&key)).is_none_or(|parameters| !parameters.is_empty())
        })
    }

    /// Of two meanings that arrive for one name the first stays, as in TLC.
    fn import(&mut self, name: Name, named: Named, from: &Word) {
        let Some(earlier) = self.scope().names.get(&name).cloned() else {
            self.scope_mut().names.insert(name, named);
            return;
        };
        if earlier.symbol == named.symbol {
            if earlier.visibility == Visibility::Local {
                self.scope_mut().names.insert(name, named);
            }
            return;
        }
        let message = format!("`{}` brings a second meaning for `{name}`", from.name);
        let is_parameter = |named: &Named| named.visibility == Visibility::Parameter;
        let alike = is_parameter(&earlier) == is_parameter(&named)
            && self.arities(&earlier.symbol) == self.arities(&named.symbol);
        if !alike {
            let error = Diagnostic::error(message, from.span).with_label(earlier.span, "its first meaning");
            self.error(error.with_label(named.span, "its second meaning"));
        } else {
            let warning = Diagnostic::warning(message, from.span).with_code("duplicate-name");
            self.warn(warning.with_label(earlier.span, "this one is used"));
        }
    }

    /// The instance's scope, and whether its module has parameters.
    pub(super) fn instantiate(
        &mut self,
        instance: &syntax::Instance,
        name: Option<&Word>,
        params: &[Declaration],
    ) -> Option<(ScopeId, bool)> {
        let source = self.find_module(&instance.module, None)?;
        let parameters = self.parameters(&source, &instance.module);
        self.check_substitutions(instance, &parameters);
        let mut context = self.scope().context.clone();
        context.nested |= self.place.in_expression;
        if let Some(name) = name {
            context.prefix = format!("{}{}!", context.prefix, name.name).into();
        }
        let has_variables = parameters.iter().any(|parameter| parameter.variable);
        let (mut substitutions, mut renamed) = (FxHashMap::default(), Vec::new());
        for parameter in parameters.iter() {
            let value = self.substituted(instance, parameter, params)?;
            let alias = self
                .alias(&value, parameter, params)
                .filter(|alias| !parameter.variable || !renamed.contains(alias));
            let symbol = alias.unwrap_or_else(|| self.substitution(parameter, &value, params, &context));
            renamed.extend(parameter.variable.then(|| symbol.clone()));
            let parameter_name = parameter.declaration.name.name.clone();
            if has_variables {
                let limit = if parameter.variable { Level::State } else { Level::Constant };
                let limit = LevelLimit {
                    parameter: parameter_name.clone(),
                    symbol: symbol.clone(),
                    limit,
                    span: value.span,
                };
                self.spec.names.level_limits.push(limit);
            }
            substitutions.insert(parameter_name, symbol);
        }
        let own: Vec<_> = params.iter().map(|each| self.new_local(&each.name, each.arity)).collect();
        context.frame.extend(own);
        context.substitutions = Some(Arc::new(substitutions));
        Some((self.resolve_module(&source, &instance.module, &context)?, !parameters.is_empty()))
    }

    fn check_substitutions(&mut self, instance: &syntax::Instance, parameters: &[Parameter]) {
        let names = parameters.iter().map(|parameter| &*parameter.declaration.name.name);
        for (index, (target, _)) in instance.substitutions.iter().enumerate() {
            if !names.clone().any(|name| name == &*target.name) {
                let message =
                    format!("`{}` has no constant or variable `{}`", instance.module.name, target.name);
                self.error(Diagnostic::error(message, target.span).with_similar(target, names.clone()));
            } else if instance.substitutions[..index].iter().any(|(earlier, _)| earlier == target) {
                self.error(Diagnostic::error(format!("`{}` is substituted twice", target.name), target.span));
            }
        }
    }

    /// The expression after `<-`, or else the parameter's own name.
    fn substituted(
        &mut self,
        instance: &syntax::Instance,
        parameter: &Parameter,
        params: &[Declaration],
    ) -> Option<syntax::Expr> {
        let declared = &parameter.declaration.name;
        if let Some((_, value)) = instance.substitutions.iter().find(|(target, _)| target == declared) {
            return Some(value.clone());
        }
        let (name, span) = (declared.name.clone(), instance.module.span);
        if self.find(&name).is_none() && !params.iter().any(|param| param.name == *declared) {
            let error = Diagnostic::error(format!("this instance needs a value for `{name}`"), span)
                .with_label(declared.span, "declared here")
                .with_help(format!(
                    "write `WITH {name} <- …`, or declare or define `{name}` before the instance"
                ));
            self.stop(error);
            return None;
        }
        Some(syntax::Expr { kind: syntax::ExprKind::Call(Word { name, span }, Vec::new()), span })
    }

    /// What a substitution names, where that can stand for the parameter with no definition in between.
    fn alias(&self, value: &syntax::Expr, parameter: &Parameter, params: &[Declaration]) -> Option<Symbol> {
        let syntax::ExprKind::Call(word, arguments) = &value.kind else { return None };
        let named = self.find(&word.name).filter(|named| !named.imported)?;
        let fits = match &named.symbol {
            Symbol::Def { def, .. } if self.spec[*def].nested => false,
            Symbol::Def { .. } if parameter.variable => self.scope().variables.contains(&named.symbol),
            Symbol::Def { .. } | Symbol::Var(_) => {
                self.arities(&named.symbol) == vec![0; parameter.declaration.arity]
            }
            Symbol::Local(_) | Symbol::Instance { .. } => false,
        };
        (fits && arguments.is_empty() && !params.iter().any(|param| param.name == *word))
            .then(|| named.symbol.clone())
    }

    fn substitution(
        &mut self,
        parameter: &Parameter,
        value: &syntax::Expr,
        params: &[Declaration],
        context: &Context,
    ) -> Symbol {
        let Declaration { name, arity } = &parameter.declaration;
        let def = self.new_def(&Word { span: value.span, ..name.clone() }, DefKind::Substitution);
        // Even in a `LET`, the instance's definitions pass their own copy of the frame.
        let mut all = self.copy_frame();
        let outer_frame = std::mem::replace(&mut self.place.frame, all.clone());
        let mut body = self.scoped(|this| {
            all.extend(params.iter().map(|param| this.bind_local(&param.name, param.arity)));
            this.argument(value, *arity)
        });
        self.place.frame = outer_frame;
        let leading = all.len();
        if let ExprKind::Lambda(own, inner) = body.kind {
            all.extend(own);
            body = *inner;
        }
        let defined = &mut self.spec.defs[def.index()];
        (defined.params, defined.body, defined.prefix) = (all, Body::Expr(body), context.prefix.clone());
        Symbol::Def { def, leading }
    }
}

fn visibility(local: bool) -> Visibility {
    if local { Visibility::Local } else { Visibility::Public }
}
