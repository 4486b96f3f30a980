//! The method that a call names, where declarations tell the type of its receiver. Whatever is in doubt is `None`.

use syn::visit::{self, Visit};
use syn::{Expr, ExprMethodCall, Item, Pat, Type, parse_quote};

use super::{Function, Index};
use crate::signature::{parameters, words};

/// Ends aliases and locals that refer to each other.
const MAX_DEPTH: usize = 24;
/// Method calls see through these.
const POINTERS: [&str; 7] = ["Arc", "Rc", "Box", "Pin", "MutexGuard", "RwLockReadGuard", "RwLockWriteGuard"];
const SEQUENCES: [&str; 3] = ["Vec", "VecDeque", "Option"];
const MAPS: [&str; 2] = ["HashMap", "BTreeMap"];

impl Index {
    /// The package's method that a call in `caller` runs.
    pub fn method_called(&self, caller: &Function, call: &ExprMethodCall) -> Option<&Function> {
        let typing = Typing { index: self, caller };
        typing.method(&typing.of(&call.receiver, 0)?, call)
    }

    /// The name of the package's type of which `expression` is a literal or a constructor.
    pub fn type_built(&self, caller: &Function, expression: &Expr) -> Option<String> {
        Typing { index: self, caller }.built(expression)
    }

    /// The name that `name` stands for in `caller`, through `use .. as` or a type alias.
    pub fn original_name(&self, caller: &Function, name: &syn::Ident) -> String {
        fn renamed(tree: &syn::UseTree, name: &syn::Ident) -> Option<String> {
            match tree {
                syn::UseTree::Path(it) => renamed(&it.tree, name),
                syn::UseTree::Group(it) => it.items.iter().find_map(|it| renamed(it, name)),
                syn::UseTree::Rename(it) if it.rename == *name => Some(it.ident.to_string()),
                _ => None,
            }
        }
        let original = |item: &Item| match item {
            Item::Use(it) => renamed(&it.tree, name),
            Item::Type(it) if it.ident == *name => Some(name_and_arguments(&it.ty)?.0),
            _ => None,
        };
        let mut near = caller.inner_items().into_iter().chain(&self.modules[caller.module].items);
        near.find_map(original).unwrap_or_else(|| name.to_string())
    }
}

impl Function {
    /// Those that its body declares, in any block.
    pub fn inner_items(&self) -> Vec<&Item> {
        struct Items<'b>(Vec<&'b Item>);
        impl<'b> Visit<'b> for Items<'b> {
            fn visit_item(&mut self, item: &'b Item) {
                self.0.push(item);
            }
        }
        let mut items = Items(Vec::new());
        items.visit_block(&self.body);
        items.0
    }

    /// Whether it has a parameter or a local of that name.
    pub fn binds(&self, name: &syn::Ident) -> bool {
        let mut bindings = Bindings { name, count: 0, source: None };
        bindings.visit_block(&self.body);
        bindings.visit_signature(&self.signature);
        bindings.count > 0
    }
}

struct Typing<'i, 'f> {
    index: &'i Index,
    caller: &'f Function,
}

fn name_and_arguments(ty: &Type) -> Option<(String, Vec<&Type>)> {
    let Type::Path(path) = ty else { return None };
    let last = path.path.segments.last()?;
    let mut types = Vec::new();
    if let syn::PathArguments::AngleBracketed(all) = &last.arguments {
        types.extend(all.args.iter().filter_map(|argument| match argument {
            syn::GenericArgument::Type(ty) => Some(ty),
            _ => None,
        }));
    }
    Some((last.ident.to_string(), types))
}

fn only<T>(mut all: impl Iterator<Item = T>) -> Option<T> {
    all.next().filter(|_| all.next().is_none())
}

impl<'i> Typing<'i, '_> {
    fn items(&self) -> impl Iterator<Item = &'i Item> {
        self.index.modules.iter().flat_map(|module| &module.items)
    }

    /// The type behind references, pointers and aliases.
    fn peeled(&self, ty: &Type) -> Type {
        self.layers(ty).pop().unwrap_or_else(|| ty.clone())
    }

    fn layers(&self, ty: &Type) -> Vec<Type> {
        let inner = |ty: &Type| match ty {
            Type::Reference(it) => Some((*it.elem).clone()),
            Type::Paren(it) => Some((*it.elem).clone()),
            _ => match name_and_arguments(ty)? {
                (name, arguments) if POINTERS.contains(&name.as_str()) => Some((*arguments.first()?).clone()),
                (name, _) => only(self.items().filter_map(|item| match item {
                    Item::Type(it) if it.ident == name && it.generics.params.is_empty() => {
                        Some((*it.ty).clone())
                    }
                    _ => None,
                })),
            },
        };
        std::iter::successors(Some(ty.clone()), inner).take(MAX_DEPTH).collect()
    }

    fn is_own_root(&self, root: &str) -> bool {
        ["crate", "self", "super"].contains(&root)
            || self.index.modules.iter().any(|module| module.path.last().is_some_and(|last| last == root))
            || self.index.targets.iter().any(|target| target.name.replace('-', "_") == root)
    }

    /// The name of the type, unless another crate's may be meant by it.
    fn own_name(&self, ty: &Type) -> Option<String> {
        let Type::Path(path) = self.peeled(ty) else { return None };
        let segments = &path.path.segments;
        let (root, name) = (segments.first()?.ident.to_string(), segments.last()?.ident.to_string());
        let imports_it = |item: &Item| {
            let Item::Use(import) = item else { return false };
            let words = words(&import.tree);
            words.contains(&name) && !self.is_own_root(&words[0])
        };
        let is_own = if segments.len() > 1 { self.is_own_root(&root) } else { !self.items().any(imports_it) };
        is_own.then_some(name)
    }

    fn member(&self, owner: &str, name: &syn::Ident) -> Option<&'i Function> {
        only(self.index.functions.iter().filter(|it| it.owner.as_deref() == Some(owner) && *name == it.name))
    }

    fn method(&self, receiver: &Type, call: &ExprMethodCall) -> Option<&'i Function> {
        // A shared pointer has a `clone` of its own.
        let is_shared =
            self.layers(receiver).iter().flat_map(words).any(|word| word == "Arc" || word == "Rc");
        let owner = self.own_name(receiver)?;
        let own = self.member(&owner, &call.method).filter(|_| !is_shared || call.method != "clone");
        own.or_else(|| self.conversion(&owner, &call.method))
    }

    /// The `from` behind an `into`, if the package has only one for that type.
    fn conversion(&self, source: &str, method: &syn::Ident) -> Option<&'i Function> {
        let (_, name) = [("into", "from"), ("try_into", "try_from")].into_iter().find(|it| method == it.0)?;
        only(self.index.functions.iter().filter(|it| {
            it.in_trait_impl
                && it.name == name
                && parameters(&it.signature).iter().any(|it| self.own_name(&it.ty).as_deref() == Some(source))
        }))
    }

    /// The type that a path's segment names, with `Self` spelt out.
    fn type_named(&self, segment: &syn::PathSegment) -> Option<String> {
        if segment.ident == "Self" {
            self.caller.owner.clone()
        } else {
            Some(self.index.original_name(self.caller, &segment.ident))
        }
    }

    fn built(&self, expression: &Expr) -> Option<String> {
        let path = match expression {
            Expr::Struct(it) => &it.path,
            Expr::Path(it) => &it.path,
            Expr::Call(it) if matches!(*it.func, Expr::Path(_)) => return self.built(&it.func),
            _ => return None,
        };
        let mut segments = path.segments.iter().rev();
        let last = segments.next().filter(|last| last.ident.to_string().starts_with(char::is_uppercase))?;
        let last = self.type_named(last)?;
        let outer = segments.next().and_then(|it| self.type_named(it));
        self.caller.inner_items().into_iter().chain(self.items()).find_map(|item| match item {
            Item::Struct(it) if it.ident == last => Some(last.clone()),
            Item::Enum(it) if it.variants.iter().any(|variant| variant.ident == last) => {
                outer.clone().filter(|outer| it.ident == outer)
            }
            _ => None,
        })
    }

    /// What indexing gives.
    fn element(&self, ty: &Type) -> Option<Type> {
        match self.peeled(ty) {
            Type::Array(syn::TypeArray { elem, .. }) | Type::Slice(syn::TypeSlice { elem, .. }) => {
                Some(*elem)
            }
            ty => {
                let (name, arguments) = name_and_arguments(&ty)?;
                let is_map = MAPS.contains(&name.as_str());
                let is_known = is_map || SEQUENCES.contains(&name.as_str()) || name == "Result";
                arguments.get(usize::from(is_map)).filter(|_| is_known).map(|ty| (*ty).clone())
            }
        }
    }

    fn field(&self, ty: &Type, member: &syn::Member) -> Option<Type> {
        let name = self.own_name(ty)?;
        let fields = only(self.items().filter_map(|item| match item {
            Item::Struct(it) if it.ident == name => Some(&it.fields),
            _ => None,
        }))?;
        let (_, field) = fields.members().zip(fields).find(|(known, _)| known == member)?;
        Some(with_self(&field.ty, &name))
    }

    fn returned(function: &Function) -> Option<Type> {
        let syn::ReturnType::Type(_, ty) = &function.signature.output else { return None };
        Some(with_self(ty, function.owner.as_deref().unwrap_or("Self")))
    }

    /// For the methods of `std` that lead from a container to what is in it.
    fn returned_by_std(&self, receiver: Type, method: &str) -> Option<Type> {
        let peeled = self.peeled(&receiver);
        let (name, arguments) = name_and_arguments(&peeled).unwrap_or_default();
        let content = arguments.first().map(|ty| (*ty).clone());
        match (name.as_str(), method) {
            ("Option" | "Result", "unwrap" | "expect") => content,
            // Of a lock's result, which `parking_lot` does not have.
            (_, "unwrap" | "expect") | (_, "clone" | "as_ref" | "as_deref" | "cloned") => Some(receiver),
            ("Mutex" | "RwLock", "lock" | "read" | "write") => content,
            ("Weak", "upgrade") => content.map(|ty| parse_quote!(Option<#ty>)),
            (_, "get" | "first" | "last" | "front" | "back") => {
                self.element(&receiver).map(|ty| parse_quote!(Option<#ty>))
            }
            (_, "iter" | "values") if MAPS.contains(&name.as_str()) == (method == "values") => {
                self.element(&receiver).map(|ty| parse_quote!([#ty]))
            }
            _ => None,
        }
    }

    fn of(&self, expression: &Expr, depth: usize) -> Option<Type> {
        let of = |inner: &Expr| {
            Some(depth + 1).filter(|depth| *depth < MAX_DEPTH).and_then(|it| self.of(inner, it))
        };
        if let Some(name) = self.built(expression) {
            return syn::parse_str(&name).ok();
        }
        match expression {
            Expr::Paren(syn::ExprParen { expr, .. })
            | Expr::Reference(syn::ExprReference { expr, .. })
            | Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. }) => of(expr),
            Expr::Field(it) => self.field(&of(&it.base)?, &it.member),
            Expr::Index(it) if matches!(*it.index, Expr::Range(_)) => of(&it.expr),
            Expr::Index(syn::ExprIndex { expr, .. }) | Expr::Try(syn::ExprTry { expr, .. }) => {
                self.element(&of(expr)?)
            }
            Expr::MethodCall(call) => {
                let receiver = of(&call.receiver)?;
                match self.method(&receiver, call) {
                    Some(method) => Self::returned(method),
                    None => self.returned_by_std(receiver, &call.method.to_string()),
                }
            }
            Expr::Call(call) => match &*call.func {
                Expr::Path(it) if it.path.segments.last()?.ident == "clone" => of(call.args.first()?),
                Expr::Path(it) if it.path.segments.len() > 1 => {
                    let mut segments = it.path.segments.iter().rev();
                    let (name, owner) = (segments.next()?, self.type_named(segments.next()?)?);
                    let owner = self.own_name(&syn::parse_str(&owner).ok()?)?;
                    Self::returned(self.member(&owner, &name.ident)?)
                }
                Expr::Path(it) => {
                    let name = &it.path.get_ident()?;
                    let free =
                        self.index.functions.iter().filter(|it| it.owner.is_none() && **name == it.name);
                    Self::returned(only(free)?)
                }
                _ => None,
            },
            Expr::Path(it) => self.variable(&it.path.segments.last()?.ident, &of),
            _ => None,
        }
    }

    fn variable(&self, name: &syn::Ident, of: &dyn Fn(&Expr) -> Option<Type>) -> Option<Type> {
        let owner = self.caller.owner.as_deref().unwrap_or("Self");
        if name == "self" {
            return syn::parse_str(owner).ok();
        }
        let mut bindings = Bindings { name, count: 0, source: None };
        bindings.visit_block(&self.caller.body);
        let parameter = parameters(&self.caller.signature).into_iter().find(|it| it.name == *name);
        match (parameter, bindings.count, bindings.source) {
            (Some(parameter), 0, _) => Some(with_self(&parameter.ty, owner)),
            (None, 1, Some(Source::Declared(ty))) => Some(with_self(ty, owner)),
            (None, 1, Some(Source::Value(value))) => of(value),
            (None, 1, Some(Source::ElementOf(all))) => {
                // A map gives pairs.
                let is_map = |ty: &Type| {
                    name_and_arguments(&self.peeled(ty))
                        .is_some_and(|(name, _)| MAPS.contains(&name.as_str()))
                };
                self.element(&of(all).filter(|ty| !is_map(ty))?)
            }
            (None, 0, _) => only(self.items().filter_map(|item| match item {
                Item::Static(it) if it.ident == *name => Some((*it.ty).clone()),
                _ => None,
            })),
            _ => None,
        }
    }
}

fn with_self(ty: &Type, owner: &str) -> Type {
    struct Replace(syn::Ident);
    impl syn::visit_mut::VisitMut for Replace {
        fn visit_ident_mut(&mut self, ident: &mut syn::Ident) {
            if ident == "Self" {
                *ident = self.0.clone();
            }
        }
    }
    let mut ty = ty.clone();
    if let Ok(owner) = syn::parse_str(owner) {
        syn::visit_mut::VisitMut::visit_type_mut(&mut Replace(owner), &mut ty);
    }
    ty
}

enum Source<'b> {
    Declared(&'b Type),
    Value(&'b Expr),
    ElementOf(&'b Expr),
}

/// Counts the patterns that bind a name, since one that is shadowed is in doubt.
struct Bindings<'b> {
    name: &'b syn::Ident,
    count: usize,
    source: Option<Source<'b>>,
}

impl<'b> Bindings<'b> {
    fn is_it(&self, pattern: &Pat) -> bool {
        matches!(pattern, Pat::Ident(it) if it.ident == *self.name)
    }

    fn bind(&mut self, pattern: &'b Pat, value: &'b Expr) {
        match pattern {
            Pat::TupleStruct(it) if it.path.is_ident("Some") && it.elems.iter().any(|it| self.is_it(it)) => {
                self.source = Some(Source::ElementOf(value))
            }
            _ if self.is_it(pattern) => self.source = Some(Source::Value(value)),
            _ => {}
        }
    }
}

impl<'b> Visit<'b> for Bindings<'b> {
    fn visit_pat(&mut self, pattern: &'b Pat) {
        self.count += usize::from(self.is_it(pattern));
        if let Pat::Type(typed) = pattern
            && self.is_it(&typed.pat)
        {
            self.source = Some(Source::Declared(&typed.ty));
        }
        visit::visit_pat(self, pattern);
    }

    fn visit_local(&mut self, local: &'b syn::Local) {
        local.init.iter().for_each(|init| self.bind(&local.pat, &init.expr));
        visit::visit_local(self, local);
    }

    fn visit_expr(&mut self, expression: &'b Expr) {
        match expression {
            Expr::Let(it) => self.bind(&it.pat, &it.expr),
            Expr::Match(it) => it.arms.iter().for_each(|arm| self.bind(&arm.pat, &it.expr)),
            Expr::ForLoop(it) if self.is_it(&it.pat) => self.source = Some(Source::ElementOf(&it.expr)),
            // The closure of an adapter such as `map` or `for_each` gets the elements.
            Expr::MethodCall(call)
                if ["map", "for_each", "all", "any", "filter", "find"]
                    .iter()
                    .any(|name| call.method == name) =>
            {
                if let Some(Expr::Closure(closure)) = call.args.first()
                    && closure.inputs.iter().any(|input| self.is_it(input))
                {
                    self.source = Some(Source::ElementOf(&call.receiver));
                }
            }
            _ => {}
        }
        visit::visit_expr(self, expression);
    }
}
