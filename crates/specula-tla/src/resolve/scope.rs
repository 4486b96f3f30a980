//! What each name means, in a module and inside an expression.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Resolver;
use crate::syntax::{self, Definition, Unit, Word};
use crate::tree::{DefId, LocalId, Name, VarId};
use crate::{Diagnostic, Span, standard};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ScopeId(pub usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Symbol {
    Var(VarId),
    Local(LocalId),
    /// `leading` counts the parameters that belong to enclosing instances, which the text leaves out.
    Def {
        def: DefId,
        leading: usize,
    },
    Instance {
        scope: ScopeId,
        leading: usize,
        params: Arc<[usize]>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Visibility {
    Local,
    /// A constant or variable: `EXTENDS` passes it on, and `INSTANCE` replaces it.
    Parameter,
    Public,
}

#[derive(Clone, Debug)]
pub(crate) struct Named {
    pub symbol: Symbol,
    /// Where it is declared or defined.
    pub span: Span,
    pub visibility: Visibility,
    /// It came through an unnamed instance of a module with parameters.
    pub imported: bool,
}

/// The instance for which a module's text is being resolved.
#[derive(Clone, Debug, Default)]
pub(crate) struct Context {
    /// What stands for each constant and variable. Absent for the root module and those that it extends.
    pub substitutions: Option<Arc<FxHashMap<Name, Symbol>>>,
    /// The parameters of the enclosing instances. Each definition starts with a copy of them.
    pub frame: Vec<LocalId>,
    pub prefix: Name,
    /// The instance is in a `LET`, and so are its definitions.
    pub nested: bool,
}

/// A module within a module, which sees what precedes it.
#[derive(Debug)]
pub(crate) struct Submodule {
    pub syntax: Arc<syntax::Module>,
    pub outer: Scope,
}

/// One module in one context.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    pub module: Name,
    pub syntax: Option<Arc<syntax::Module>>,
    pub context: Context,
    pub names: FxHashMap<Name, Named>,
    pub submodules: FxHashMap<Name, Arc<Submodule>>,
    pub variables: Vec<Symbol>,
}

impl Resolver<'_> {
    pub(super) fn scope(&self) -> &Scope {
        &self.spec.names.scopes[self.place.scope.0]
    }

    pub(super) fn scope_mut(&mut self) -> &mut Scope {
        &mut self.spec.names.scopes[self.place.scope.0]
    }

    pub(super) fn find(&self, name: &str) -> Option<&Named> {
        let local = self.place.locals.iter().rev().find(|(local, _)| **local == *name);
        local.map(|(_, named)| named).or_else(|| self.scope().names.get(name))
    }

    /// Gives a name its meaning: in the module, or until the end of the enclosing `LET` or binder.
    pub(super) fn bind(&mut self, word: &Word, symbol: Symbol, visibility: Visibility) {
        if super::call::is_builtin(&word.name) {
            let message = format!("`{}` is part of TLA+ and cannot be given another meaning", word.name);
            self.error(Diagnostic::error(message, word.span));
        } else if let Some(earlier) = self.find(&word.name).filter(|_| !self.place.may_shadow) {
            let error = self.already_defined(word, earlier);
            self.error(error);
        }
        let inner = self.place.in_expression || matches!(symbol, Symbol::Local(_));
        let named = Named { symbol, span: word.span, visibility, imported: false };
        match inner {
            true => self.place.locals.push((word.name.clone(), named)),
            false => drop(self.scope_mut().names.insert(word.name.clone(), named)),
        }
    }

    pub(super) fn already_defined(&self, word: &Word, earlier: &Named) -> Diagnostic {
        let origin = match earlier.symbol {
            Symbol::Def { def, .. } if self.spec[def].module != self.scope().module => {
                format!("it comes from the module `{}`", self.spec[def].module)
            }
            _ => "its first meaning".to_owned(),
        };
        Diagnostic::error(format!("`{}` is already defined", word.name), word.span)
            .with_label(earlier.span, origin)
            .with_help("TLA+ lets no name hide another; choose a new name")
    }

    pub(super) fn unknown_name(&self, word: &Word) -> Diagnostic {
        let shown = if &*word.name == "-." { "-" } else { &word.name };
        let error = Diagnostic::error(format!("`{shown}` is not defined"), word.span);
        let syntax = self.scope().syntax.as_deref().filter(|syntax| syntax.name.span.file == word.span.file);
        if let Some((later, whole)) = syntax.and_then(|syntax| definition_of(syntax, &word.name)) {
            return match whole.contains(word.span) {
                true => error.with_label(later, "this definition uses itself").with_help(format!(
                    "declare it first, with `RECURSIVE {shown}(_)` and one `_` for each parameter"
                )),
                false => {
                    error.with_label(later, "defined here, too late").with_help("move the definition up")
                }
            };
        }
        if let Some(module) = built_in_module_of(&word.name) {
            return self.suggest_extends(error, syntax, module.name);
        }
        match shown {
            "&&" => return error.with_fix("conjunction is `/\\`", word.span, "/\\"),
            "||" => return error.with_fix("disjunction is `\\/`", word.span, "\\/"),
            _ => {}
        }
        let locals = self.place.locals.iter().map(|(name, _)| name);
        let visible = locals.chain(self.scope().names.keys()).map(|name| &**name);
        error.with_similar(word, visible.chain(["TRUE", "FALSE", "BOOLEAN", "STRING"]))
    }

    fn suggest_extends(
        &self,
        error: Diagnostic,
        syntax: Option<&syntax::Module>,
        module: &str,
    ) -> Diagnostic {
        let title = format!("it is defined in the module `{module}`");
        let Some(syntax) = syntax else { return error.with_help(title) };
        let (end, text) = match syntax.extends.last() {
            Some(last) => (last.span.end, format!(", {module}")),
            None => {
                let file = self.spec.sources.file(syntax.name.span.file);
                let line = file.position(syntax.name.span.end).line;
                (
                    file.line_start(line) + file.line_text(line).len() as u32,
                    format!("{}EXTENDS {module}", file.line_end()),
                )
            }
        };
        error.with_fix(title, Span { start: end, end, ..syntax.name.span }, text)
    }
}

pub(super) fn built_in_module_of(name: &str) -> Option<&'static standard::NativeModule> {
    standard::modules().find(|module| module.operators.iter().any(|operator| operator.name == name))
}

/// The name and the whole extent of a module's own definition or declaration.
fn definition_of(module: &syntax::Module, wanted: &str) -> Option<(Span, Span)> {
    module.units.iter().find_map(|unit| {
        let (word, end) = match unit {
            Unit::Definition { definition: Definition::Operator(operator), .. } => {
                (&operator.name, operator.body.span)
            }
            Unit::Definition {
                definition: Definition::Function { name, .. } | Definition::Instance { name, .. },
                ..
            } => (name, name.span),
            Unit::Variables(names) => {
                names.iter().find(|word| &*word.name == wanted).map(|word| (word, word.span))?
            }
            Unit::Constants(all) => {
                all.iter().find(|each| &*each.name.name == wanted).map(|each| (&each.name, each.name.span))?
            }
            _ => return None,
        };
        (&*word.name == wanted).then(|| (word.span, word.span.to(end)))
    })
}
