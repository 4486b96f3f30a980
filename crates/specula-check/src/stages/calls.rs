//! The unmarked functions that a body runs, as far as syntax tells.

use std::collections::BTreeSet;

use specula_source::index::{Function, Index, Role};
use specula_source::signature::words;
use syn::visit::{self, Visit};
use syn::{Expr, Item};

pub(super) fn synchronises(type_name: &str) -> bool {
    ["Mutex", "RwLock"].contains(&type_name) || type_name.starts_with("Atomic")
}

fn is_unmarked(function: &Function) -> bool {
    matches!(function.role, Role::Unmarked) && function.steps.is_empty()
}

/// The unmarked function that `call` names: a method of a receiver whose type is declared, a method that the package
/// adds to a lock or an atomic, or a path. A function that is passed as a value counts as called.
pub(super) fn callee<'i>(index: &'i Index, caller: &Function, call: &Expr) -> Option<&'i Function> {
    let found = match call {
        Expr::MethodCall(call) => {
            index.method_called(caller, call).or_else(|| method_by_name(index, caller, call))
        }
        Expr::Call(call) if matches!(*call.func, Expr::Path(_)) => return callee(index, caller, &call.func),
        Expr::Path(path) => function_at(index, caller, path),
        _ => None,
    };
    found.filter(|function| is_unmarked(function))
}

/// A trait's own body for a method.
fn is_provided(function: &Function) -> bool {
    function.in_trait_impl && function.owner.is_none()
}

/// Where the type is left open, any implementation may run. One that synchronises unseen stands for them all.
fn any_implementation<'i>(namesakes: impl Iterator<Item = &'i Function>) -> Option<&'i Function> {
    namesakes.filter(|it| it.in_trait_impl && is_unmarked(it)).max_by_key(|it| it.unseen_points.len())
}

fn method_by_name<'i>(
    index: &'i Index,
    caller: &Function,
    call: &syn::ExprMethodCall,
) -> Option<&'i Function> {
    let mut namesakes = index.functions.iter().filter(|function| call.method == function.name);
    if matches!(&*call.receiver, Expr::Path(path) if path.path.is_ident("self")) {
        if is_provided(caller) {
            return any_implementation(namesakes);
        }
        let own = namesakes.clone().find(|it| it.owner.is_some() && it.owner == caller.owner);
        own.or_else(|| namesakes.find(|it| is_provided(it)))
    } else {
        namesakes.find(|it| it.in_trait_impl && it.owner.as_deref().is_some_and(synchronises))
    }
}

fn function_at<'i>(index: &'i Index, caller: &Function, path: &syn::ExprPath) -> Option<&'i Function> {
    let mut segments = path.path.segments.iter().rev().map(|segment| &segment.ident);
    let written = segments.next()?;
    let of_qself = path.qself.as_ref().and_then(|qself| match &*qself.ty {
        syn::Type::Path(ty) => Some(&ty.path.segments.last()?.ident),
        _ => None,
    });
    let Some(outer) = of_qself.or(segments.next()) else {
        let name = index.original_name(caller, written);
        let mut free =
            index.functions.iter().filter(|it| it.name == name && it.owner.is_none() && !it.in_trait_impl);
        let own = free.clone().find(|function| function.module == caller.module && *written == name);
        let found = own.or_else(|| free.find(|function| is_imported(index, caller, function)));
        return found.filter(|_| !caller.binds(written));
    };
    let outer = index.original_name(caller, outer);
    let mut namesakes = index.functions.iter().filter(|function| *written == function.name);
    let is_parameter = caller.signature.generics.type_params().any(|it| it.ident == outer);
    if is_parameter || (outer == "Self" && is_provided(caller)) {
        return any_implementation(namesakes);
    }
    let declared = namesakes.clone().find(|function| match &function.owner {
        Some(owner) => outer == *owner || (outer == "Self" && function.owner == caller.owner),
        None => !function.in_trait_impl && may_name_home(index, &outer, function),
    });
    declared.or_else(|| namesakes.find(|it| is_provided(it)).filter(|_| is_own_type_or_trait(index, &outer)))
}

fn is_own_type_or_trait(index: &Index, name: &str) -> bool {
    let is_it = |item: &Item| match item {
        Item::Struct(syn::ItemStruct { ident, .. })
        | Item::Enum(syn::ItemEnum { ident, .. })
        | Item::Trait(syn::ItemTrait { ident, .. }) => ident == name,
        _ => false,
    };
    name == "Self" || index.modules.iter().flat_map(|module| &module.items).any(is_it)
}

/// Whether a path that ends in `module` may lead to a free function. The root may export that of any module.
fn may_name_home(index: &Index, module: &str, function: &Function) -> bool {
    ["crate", "self", "super"].contains(&module)
        || index.modules[function.module].path.last().is_some_and(|last| last == module)
        || index.targets.iter().any(|target| target.name.replace('-', "_") == module)
}

fn is_imported(index: &Index, caller: &Function, function: &Function) -> bool {
    fn brings(tree: &syn::UseTree, name: &str) -> bool {
        match tree {
            syn::UseTree::Path(it) => brings(&it.tree, name),
            syn::UseTree::Group(it) => it.items.iter().any(|it| brings(it, name)),
            syn::UseTree::Name(syn::UseName { ident })
            | syn::UseTree::Rename(syn::UseRename { ident, .. }) => ident == name,
            syn::UseTree::Glob(_) => true,
        }
    }
    index.modules[caller.module].items.iter().chain(caller.inner_items()).any(|item| {
        matches!(item, Item::Use(import) if brings(&import.tree, &function.name)
            && words(&import.tree).iter().any(|word| may_name_home(index, word, function)))
    })
}

/// The unmarked destructors of the types that marked code, drivers and their helpers build, with those types' names.
/// A driver's own types are left out, and so is the state that it sets up, which goes when the run is over.
pub(super) fn destructors(index: &Index) -> Vec<(&str, &Function)> {
    let is_destructor = |it: &&Function| {
        it.in_trait_impl && it.name == "drop" && is_unmarked(it) && !index.modules[it.module].is_test
    };
    let mut all: Vec<_> = index
        .functions
        .iter()
        .filter(is_destructor)
        .filter_map(|it| Some((it.owner.as_deref()?, it)))
        .collect();
    if !all.is_empty() {
        let by_steps = types_built(index, |function| !function.steps.is_empty());
        let by_drivers = types_built(index, |function| matches!(function.role, Role::Driver));
        all.retain(|(ty, _)| {
            by_steps.contains(*ty) || (by_drivers.contains(*ty) && index.state_type(ty).is_none())
        });
    }
    all
}

fn types_built(index: &Index, is_root: fn(&Function) -> bool) -> BTreeSet<String> {
    let mut reached: Vec<_> = index.functions.iter().filter(|function| is_root(function)).collect();
    let (mut built, mut next) = (BTreeSet::new(), 0);
    while let Some(caller) = reached.get(next).copied() {
        for expression in Calls::of(caller).expressions {
            built.extend(index.type_built(caller, expression));
            let is_new = |helper: &&Function| !reached.iter().any(|known| std::ptr::eq(*known, *helper));
            reached.extend(callee(index, caller, expression).filter(is_new));
        }
        next += 1;
    }
    built
}

/// Every expression of a body, and the macros that stand as statements.
#[derive(Default)]
pub(super) struct Calls<'e> {
    pub(super) expressions: Vec<&'e Expr>,
    pub(super) statements: Vec<&'e syn::Macro>,
}

impl<'e> Calls<'e> {
    pub(super) fn of(function: &'e Function) -> Self {
        let mut all = Calls::default();
        all.visit_block(&function.body);
        all
    }

    pub(super) fn macros(self) -> impl Iterator<Item = &'e syn::Macro> {
        let as_macro =
            |expression: &'e Expr| if let Expr::Macro(call) = expression { Some(&call.mac) } else { None };
        self.expressions.into_iter().filter_map(as_macro).chain(self.statements)
    }
}

impl<'e> Visit<'e> for Calls<'e> {
    fn visit_expr(&mut self, expression: &'e Expr) {
        self.expressions.push(expression);
        visit::visit_expr(self, expression);
    }

    /// The call stands for the function that it names.
    fn visit_expr_call(&mut self, call: &'e syn::ExprCall) {
        let func = Some(&*call.func).filter(|func| !matches!(func, Expr::Path(_)));
        func.into_iter().chain(&call.args).for_each(|expression| self.visit_expr(expression));
    }

    fn visit_item(&mut self, _: &Item) {}

    fn visit_stmt_macro(&mut self, statement: &'e syn::StmtMacro) {
        self.statements.push(&statement.mac);
    }
}
