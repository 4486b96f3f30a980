//! From syntax trees to the resolved [`tree`](crate::tree).
//!
//! A module's text is resolved once for each distinct set of substitutions, straight into the one flat
//! [`Spec`], so no tree is ever rewritten and no name can be captured.

mod call;
mod definition;
mod expr;
mod module;
mod scope;
mod select;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::scope::{Named, Scope, ScopeId, Symbol, Visibility};
use crate::loader::{Found, Library};
use crate::syntax::{self, Declaration, Word};
use crate::tree::{DefId, Level, LocalId, Name};
use crate::{Diagnostic, LoadError, SourceMap, Span, Spec, levels};

/// More would only be consequences of the first.
const MAX_ERRORS: usize = 50;

/// What a [`Spec`] keeps of its modules, so that a cfg and further expressions can name things.
#[derive(Clone, Debug)]
pub(crate) struct Names {
    library: Library,
    pub scopes: Vec<Scope>,
    pub root: ScopeId,
    resolved: FxHashMap<module::Key, ScopeId>,
    /// The text of each operator and its scope, for selectors such as `Op!2`.
    origins: FxHashMap<DefId, (Arc<syntax::Operator>, ScopeId)>,
    /// The calls written as `I!Op`, which a cfg's override of `Op` leaves alone.
    pub qualified_calls: FxHashSet<Span>,
    /// The calls of a name that came through an unnamed instance.
    pub imported_calls: FxHashSet<Span>,
    /// Where the text's own body of each overridden definition went.
    pub originals: FxHashMap<DefId, DefId>,
    pub level_limits: Vec<LevelLimit>,
}

impl Names {
    pub(crate) fn copy_origin(&mut self, from: DefId, to: DefId) {
        if let Some(origin) = self.origins.get(&from).cloned() {
            self.origins.insert(to, origin);
        }
    }

    /// The scope in which an operator's text was resolved.
    pub(crate) fn scope_of(&self, def: DefId) -> Option<&Scope> {
        self.origins.get(&def).map(|(_, scope)| &self.scopes[scope.0])
    }
}

/// The highest level that may be substituted for a constant or variable.
#[derive(Clone, Debug)]
pub(crate) struct LevelLimit {
    pub parameter: Name,
    pub symbol: Symbol,
    pub limit: Level,
    pub span: Span,
}

/// Where in the text the resolver is.
struct Place {
    scope: ScopeId,
    locals: Vec<(Name, Named)>,
    /// The current definition's copy of its instances' parameters.
    frame: Vec<LocalId>,
    in_expression: bool,
    /// The text has been checked before, and its scope may have grown since.
    may_shadow: bool,
    /// `@` of each enclosing `EXCEPT` value, made when it is first used.
    old_values: Vec<Option<LocalId>>,
}

impl Place {
    fn module(scope: ScopeId) -> Place {
        let (locals, frame, old_values) = Default::default();
        Place { scope, locals, frame, in_expression: false, may_shadow: false, old_values }
    }
}

struct Resolver<'a> {
    spec: &'a mut Spec,
    place: Place,
    errors: Vec<Diagnostic>,
    /// After a missing module or an exceeded limit, nothing more is worth resolving.
    stopped: bool,
    /// The definitions made so far for the innermost `LET`.
    let_defs: Vec<DefId>,
    open_modules: Vec<Name>,
    parameters: FxHashMap<usize, Arc<[module::Parameter]>>,
    nodes: usize,
    /// Whether the built-in modules are in scope without `EXTENDS`.
    open_library: bool,
}

pub(crate) fn root(
    sources: SourceMap,
    library: Library,
    module: Arc<syntax::Module>,
) -> Result<Spec, LoadError> {
    let names = Names {
        library,
        scopes: vec![Scope::default()],
        root: ScopeId(0),
        resolved: FxHashMap::default(),
        origins: FxHashMap::default(),
        qualified_calls: FxHashSet::default(),
        imported_calls: FxHashSet::default(),
        originals: FxHashMap::default(),
        level_limits: Vec::new(),
    };
    let (variables, defs, locals, assumptions, warnings) = Default::default();
    let name = module.name.name.clone();
    let mut spec = Spec { name, sources, variables, defs, locals, assumptions, warnings, names };
    let mut resolver = Resolver::new(&mut spec);
    let source = module::Source::Found(Found::File(module.clone()));
    let root = resolver.resolve_module(&source, &module.name, &scope::Context::default());
    let mut diagnostics = resolver.errors;
    if let (Some(root), true) = (root, diagnostics.is_empty()) {
        spec.names.root = root;
        diagnostics = levels::check(&mut spec);
    }
    if diagnostics.is_empty() { Ok(spec) } else { Err(LoadError { sources: spec.sources, diagnostics }) }
}

/// Resolves `body` in the root module's scope as a new definition, which no name refers to.
pub(crate) fn expression(
    spec: &mut Spec,
    name: &str,
    params: &[&str],
    body: syntax::Expr,
) -> Result<DefId, Vec<Diagnostic>> {
    let word = |name: &str| Word { name: name.into(), span: body.span };
    let params = params.iter().map(|name| Declaration { name: word(name), arity: 0 }).collect();
    let operator = syntax::Operator { name: word(name), params, body };
    let mut resolver = Resolver::new(spec);
    (resolver.place.may_shadow, resolver.open_library) = (true, true);
    let def = resolver.anonymous(&operator);
    if resolver.errors.is_empty() { Ok(def) } else { Err(resolver.errors) }
}

impl<'a> Resolver<'a> {
    fn new(spec: &'a mut Spec) -> Self {
        let place = Place::module(spec.names.root);
        let (errors, let_defs, open_modules, parameters) = Default::default();
        Resolver {
            spec,
            place,
            errors,
            stopped: false,
            let_defs,
            open_modules,
            parameters,
            nodes: 0,
            open_library: false,
        }
    }

    fn error(&mut self, error: Diagnostic) {
        // The same text is resolved for each of its instances.
        if !self.stopped && !self.errors.contains(&error) {
            self.errors.push(error);
            self.stopped = self.errors.len() >= MAX_ERRORS;
        }
    }

    fn warn(&mut self, warning: Diagnostic) {
        if !self.spec.warnings.contains(&warning) {
            self.spec.warnings.push(warning);
        }
    }

    fn stop(&mut self, error: Diagnostic) {
        self.error(error);
        self.stopped = true;
    }

    /// Runs `work` at another place.
    fn at<T>(&mut self, place: Place, work: impl FnOnce(&mut Self) -> T) -> T {
        let here = std::mem::replace(&mut self.place, place);
        let result = crate::with_stack(|| work(self));
        self.place = here;
        result
    }

    /// Runs `work`, then forgets the local names that it bound.
    fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, in_expression) = (self.place.locals.len(), self.place.in_expression);
        self.place.in_expression = true;
        let result = work(self);
        self.place.locals.truncate(outer);
        self.place.in_expression = in_expression;
        result
    }
}
