//! Which Rust stands for which TLA+.

use std::collections::BTreeSet;

use specula_derive::{Derived, Outcome};
use specula_source::annotation::Projection;
use specula_source::index::{Location as Place, Role};
use specula_tla::tree::{DefId, Expr, ExprKind, Level, UnaryOp};
use specula_tla::{Span, Spec};
use specula_trace::same_name;
use syn::ext::IdentExt;

use super::super::{Context, Loaded, Subject};
use crate::report::Location;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Action,
    /// A part of an operation that the model need not have.
    Segment,
    Variable,
    Invariant,
}

/// An action, a field or an invariant, with all the places that mean it.
#[derive(Clone)]
pub struct Symbol {
    pub kind: SymbolKind,
    pub name: String,
    /// Its name in Rust. A property or an action that only the model has, has none.
    pub code: Option<Location>,
    /// One in each model that has it.
    pub definitions: Vec<Definition>,
    /// In TLA+ and cfg files.
    pub uses: Vec<Location>,
    pub paths: Vec<CodePath>,
    /// The variables that an action sets or an invariant reads. A variable has itself.
    pub variables: BTreeSet<String>,
    /// What `model.toml` says of an invariant.
    pub statement: Option<String>,
    pub evidence: Vec<Citation>,
}

#[derive(Clone)]
pub struct Definition {
    /// Of the name.
    pub location: Location,
    pub name: String,
    pub text: String,
}

/// One way through an action. The formulas are TLA+.
#[derive(Clone)]
pub struct CodePath {
    /// Where it ends.
    pub location: Location,
    pub requires: Vec<String>,
    pub ensures: Vec<String>,
    pub outcome: Outcome,
}

/// A piece of evidence.
#[derive(Clone)]
pub struct Citation {
    pub text: String,
    /// The lines that it cites, where they are in a file of today.
    pub cited: Option<Location>,
}

fn symbol(kind: SymbolKind, name: &str, code: Option<Location>) -> Symbol {
    let (definitions, uses, paths, variables, statement, evidence) = Default::default();
    Symbol { kind, name: name.to_owned(), code, definitions, uses, paths, variables, statement, evidence }
}

pub(super) fn of_code(context: &Context<'_>, subject: &Subject) -> Vec<Symbol> {
    let mut symbols = Vec::new();
    let mut add = |kind, name: &str, place: &Place| {
        symbols.push(symbol(kind, name, Some(context.locator.source(place))))
    };
    for state in subject.state_types(&context.index) {
        let named: Vec<_> = state
            .fields
            .iter()
            .filter_map(|(field, options)| Some((field.ident.as_ref()?, options)))
            .collect();
        if named.is_empty() {
            add(SymbolKind::Variable, &state.name, &state.location);
        }
        for (field, options) in
            named.into_iter().filter(|(_, it)| !it.flatten && !matches!(it.projection, Projection::Skip))
        {
            let name = options.rename.clone().unwrap_or_else(|| field.unraw().to_string());
            add(SymbolKind::Variable, &name, &Place::of(&state.location.file, field.span()));
        }
    }
    for function in subject.functions(&context.index) {
        if matches!(function.role, Role::Invariant(_)) {
            add(SymbolKind::Invariant, &function.name, &function.location);
        }
        for step in &function.steps {
            add(
                if step.is_named { SymbolKind::Action } else { SymbolKind::Segment },
                &step.name,
                &step.location,
            );
        }
    }
    symbols
}

pub(super) fn add_paths(context: &Context<'_>, derived: &Derived, symbols: &mut [Symbol]) {
    for step in &derived.steps {
        let place = Some(context.locator.source(&step.location));
        let is_it = |symbol: &&mut Symbol| {
            symbol.name == step.name && (symbol.code == place || symbol.kind == SymbolKind::Action)
        };
        let Some(symbol) = symbols.iter_mut().find(is_it).filter(|symbol| symbol.paths.is_empty()) else {
            continue;
        };
        symbol.paths.extend(step.paths.iter().map(|path| CodePath {
            location: context.locator.source(&path.location),
            requires: path.requires.clone(),
            ensures: path.ensures.clone(),
            outcome: path.outcome.clone(),
        }));
    }
}

/// Names meet as they do in trace validation.
pub(super) fn link(context: &Context<'_>, loaded: &Loaded, symbols: &mut Vec<Symbol>) {
    let (model, spec) = (&loaded.model, loaded.model.spec());
    let config = model.config();
    let properties =
        config.invariants.iter().chain(&config.properties).map(|entry| (SymbolKind::Invariant, entry.def));
    let actions = model.actions().iter().filter_map(|action| Some((SymbolKind::Action, action.def?)));
    let locate = |span| context.locator.tla(&spec.sources, span);
    for (kind, def) in properties.chain(actions).collect::<Vec<_>>() {
        let name = &*spec[def].name;
        let step =
            loaded.derived.iter().flat_map(|derived| &derived.steps).find(|step| step.operator == name);
        let is_it = |symbol: &Symbol| {
            (symbol.kind == kind || (kind, symbol.kind) == (SymbolKind::Action, SymbolKind::Segment))
                && step.map_or_else(|| same_name(&symbol.name, name), |step| symbol.name == step.name)
        };
        if !symbols.iter().any(is_it) && loaded.derived.is_none() {
            symbols.push(symbol(kind, name, None));
        }
        let location = locate(spec[def].span);
        let whole = spec[def].expr().map_or(spec[def].span, |body| spec[def].span.to(body.span));
        for symbol in symbols
            .iter_mut()
            .filter(|it| is_it(it) && it.definitions.iter().all(|known| known.location != location))
        {
            symbol.kind = kind;
            symbol.definitions.push(Definition {
                location: location.clone(),
                name: name.to_owned(),
                text: spec.sources.text(whole).to_owned(),
            });
            let in_cfg = config
                .entries()
                .filter(|entry| entry.def == def && loaded.derived.is_none())
                .map(|entry| entry.span);
            let in_modules =
                uses(spec, name, &|kind| matches!(kind, ExprKind::Call(called, _) if *called == def));
            symbol.uses.extend(in_modules.into_iter().chain(in_cfg).map(locate));
            symbol.variables.extend(variables(spec, def, kind == SymbolKind::Action));
        }
    }
    for symbol in symbols.iter_mut().filter(|symbol| symbol.kind == SymbolKind::Variable) {
        let Some(at) = spec.variables.iter().position(|it| same_name(&it.name, &symbol.name)) else {
            continue;
        };
        let (name, span) = (spec.variables[at].name.to_string(), spec.variables[at].span);
        let found =
            uses(spec, &name, &|kind| matches!(kind, ExprKind::Var(variable) if variable.index() == at));
        symbol.uses.extend(found.into_iter().map(locate));
        symbol.variables.insert(name.clone());
        symbol.definitions.push(Definition {
            location: locate(span),
            text: format!("VARIABLE {name}"),
            name,
        });
    }
}

/// Every expression in these, but for the bodies of the definitions that they call.
fn each_inside<'s>(roots: impl IntoIterator<Item = &'s Expr>) -> Vec<&'s Expr> {
    let (mut found, mut pending) = (Vec::new(), Vec::from_iter(roots));
    while let Some(expr) = pending.pop() {
        found.push(expr);
        expr.for_each_child(|child| pending.push(child));
    }
    found
}

fn uses(spec: &Spec, name: &str, is_use: &dyn Fn(&ExprKind) -> bool) -> BTreeSet<Span> {
    let of_name = |expr: &Expr| {
        let start = expr.span.start as usize + spec.sources.text(expr.span).find(name)?;
        Some(Span::new(expr.span.file, start..start + name.len()))
    };
    let all = each_inside(spec.defs.iter().filter_map(|def| def.expr()));
    all.into_iter().filter(|expr| is_use(&expr.kind)).filter_map(of_name).collect()
}

/// Those that a definition mentions, or only those under a prime.
fn variables(spec: &Spec, def: DefId, only_primed: bool) -> BTreeSet<String> {
    let behind =
        |defs: Vec<DefId>| each_inside(spec.reachable(defs).into_iter().filter_map(|def| spec[def].expr()));
    let mut all = behind(vec![def]);
    if only_primed {
        all = each_inside(
            all.into_iter().filter(|expr| matches!(expr.kind, ExprKind::Unary(UnaryOp::Prime, _))),
        );
        let called = all.iter().filter_map(|expr| match expr.kind {
            ExprKind::Call(def, _) if spec[def].level == Level::State => Some(def),
            _ => None,
        });
        all.extend(behind(called.collect()));
    }
    let name = |expr: &Expr| {
        if let ExprKind::Var(variable) = expr.kind { Some(spec[variable].name.to_string()) } else { None }
    };
    all.into_iter().filter_map(name).collect()
}
