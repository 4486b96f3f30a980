//! Chooses among methods of one name, inherent or of several traits.
//!
//! Rust decides that by the type that the caller's source declares, and the evaluator has only that of the value.
//! Where the declaration is not at hand and the choice matters, the call is a hole.

use std::collections::BTreeSet;

use specula_source::signature::words;
use syn::visit::Visit;
use syn::{Expr, FnArg, ImplItem, Pat, Stmt, Type};

use super::members::Member;
use super::{Flow, Machine};
use crate::program::{Definition, Function, LIBRARY_SCOPE, Resolved, name_of};
use crate::types::Ty;

/// How the source asks for a member.
#[derive(Clone, Copy)]
pub(crate) enum Spelling<'s> {
    /// By an operator, a loop or the standard library, which see only standard traits.
    Implicit,
    /// On a type that is known not to be generic.
    Direct,
    /// With its receiver.
    Method(&'s Expr),
    Path(Option<&'s syn::QSelf>, &'s syn::Path),
}

/// What the caller knows of the type.
enum Declared {
    Concrete,
    /// Only that it has these traits.
    Bounded(Vec<String>),
    Unknown,
}

impl<'a> Machine<'a> {
    /// The members that the call may mean, the likeliest first.
    pub(super) fn candidates(
        &mut self,
        ty: &Ty,
        name: &str,
        spelling: Spelling<'_>,
    ) -> Flow<'a, Vec<Member<'a>>> {
        if matches!(spelling, Spelling::Implicit) || self.in_library() {
            return Ok(self.members(ty, name));
        }
        let mut all = self.spelled_members(ty, name);
        let has_own = all.iter().any(|(owner, _)| self.program.impls[*owner].scope != LIBRARY_SCOPE);
        all.extend(self.general_member(ty, name));
        if all.len() < 2 || !has_own {
            return Ok(all);
        }
        let chosen = match self.declared(spelling) {
            Declared::Bounded(traits) => self.through_traits(all, traits),
            Declared::Unknown if self.may_be_generic(&all) && self.has_rivals(&all, name) => None,
            _ => self.on_concrete_type(all, name, matches!(spelling, Spelling::Method(_))),
        };
        chosen.map_or_else(
            || {
                let ty = self.describe(ty);
                self.hole(format!(
                    "{ty} has several methods `{name}`; write `Trait::{name}(..)` or `Type::{name}(..)`"
                ))
            },
            Ok,
        )
    }

    fn trait_of(&self, (owner, _): &Member<'a>) -> Option<&'a str> {
        self.program.impls[*owner].trait_name.as_deref()
    }

    fn is_of_own_trait(&self, (owner, _): &Member<'a>) -> bool {
        self.program.impls[*owner].own_trait.is_some()
    }

    fn trait_count(&self, members: &[Member<'a>]) -> usize {
        members.iter().filter_map(|member| self.trait_of(member)).collect::<BTreeSet<_>>().len()
    }

    fn through_traits(&self, mut all: Vec<Member<'a>>, mut traits: Vec<String>) -> Option<Vec<Member<'a>>> {
        self.program.add_supertraits(&mut traits);
        let is_bound =
            |it: &Member<'a>| self.trait_of(it).is_some_and(|name| traits.iter().any(|it| it == name));
        if all.iter().any(is_bound) {
            all.retain(is_bound);
        } else {
            // A standard trait's, or that of a trait for every type with these bounds.
            all.retain(|(owner, _)| {
                let block = &self.program.impls[*owner];
                self.program.is_implicit(*owner) || self.impl_shape(block.scope, block.syntax).is_none()
            });
        }
        (self.trait_count(&all) < 2).then_some(all)
    }

    fn on_concrete_type(
        &self,
        mut all: Vec<Member<'a>>,
        name: &str,
        is_method: bool,
    ) -> Option<Vec<Member<'a>>> {
        let Some(inherent) = all.iter().find(|(owner, _)| self.is_inherent(*owner)).copied() else {
            if self.trait_count(&all) > 1 {
                let is_named = |name| self.program.sees_trait(self.frame.scope, name);
                all.retain(|it| !self.is_of_own_trait(it) || self.trait_of(it).is_some_and(is_named));
            }
            return (self.trait_count(&all) < 2).then_some(all);
        };
        // Lookup tries `self`, `&self` and `&mut self` in turn, from wherever the receiver's own type starts.
        let goes_first = |rival: &Member<'a>| {
            self.is_of_own_trait(rival) && borrowing(rival) != borrowing(&inherent) && !forwards(rival, name)
        };
        if is_method && all.iter().any(goes_first) {
            return None;
        }
        all.sort_by_key(|it| self.is_of_own_trait(it));
        Some(all)
    }

    fn may_be_generic(&self, members: &[Member<'a>]) -> bool {
        self.frame.generics.iter().any(|(name, _)| &**name != "Self")
            || self.frame.function.is_some_and(|function| self.providing_trait(&function).is_some())
            || members
                .iter()
                .filter_map(|it| self.trait_of(it))
                .any(|name| self.program.stands_for_types(name))
    }

    /// Whether a generic caller would run other code than one that knows the type.
    fn has_rivals(&self, members: &[Member<'a>], name: &str) -> bool {
        let inherent = members.iter().find(|(owner, _)| self.is_inherent(*owner));
        let is_rival = |it: &Member<'a>| {
            let is_ours =
                inherent.is_some_and(|(owner, _)| self.program.impls[*owner].scope != LIBRARY_SCOPE);
            self.trait_of(it).is_some() && (is_ours || self.is_of_own_trait(it)) && !forwards(it, name)
        };
        inherent.map_or(self.trait_count(members) > 1, |_| members.iter().any(is_rival))
    }

    /// The trait whose default body this is.
    fn providing_trait(&self, function: &Function<'a>) -> Option<String> {
        let block = &self.program.impls[function.owner?];
        let is_it =
            |item: &ImplItem| matches!(item, ImplItem::Fn(it) if std::ptr::eq(&it.sig, function.signature));
        block.trait_name.clone().filter(|_| !block.syntax.items.iter().any(is_it))
    }

    fn declared(&self, spelling: Spelling<'_>) -> Declared {
        match spelling {
            Spelling::Implicit | Spelling::Direct => Declared::Concrete,
            Spelling::Method(receiver) => self.declared_value(receiver).unwrap_or(Declared::Unknown),
            Spelling::Path(Some(qself), _) if qself.position == 0 => self.declared_by(&qself.ty),
            Spelling::Path(qself, path) => match (self.program.resolve(self.frame.scope, path), qself) {
                (Resolved::Item(Definition::Trait(_, it), 1), _) => {
                    Declared::Bounded(vec![name_of(&it.ident)])
                }
                (_, Some(qself)) => {
                    Declared::Bounded(vec![name_of(&path.segments[qself.position - 1].ident)])
                }
                _ => self.declared_name(&path.segments[0].ident),
            },
        }
    }

    fn declared_value(&self, value: &Expr) -> Option<Declared> {
        let function = self.frame.function?;
        match value {
            Expr::Paren(it) => self.declared_value(&it.expr),
            Expr::Reference(it) => self.declared_value(&it.expr),
            Expr::Unary(it) if matches!(it.op, syn::UnOp::Deref(_)) => self.declared_value(&it.expr),
            Expr::Struct(_) => Some(Declared::Concrete),
            Expr::Path(it) if it.path.is_ident("self") => Some(self.declared_self()),
            Expr::Path(it) if self.local(it).is_none() => matches!(
                self.program.resolve(self.frame.scope, &it.path),
                Resolved::Item(Definition::Adt(_), 0)
            )
            .then_some(Declared::Concrete),
            Expr::Path(it) => {
                let name = it.path.get_ident().filter(|name| !is_bound_in(function.body, name))?;
                function.signature.inputs.iter().find_map(|input| match input {
                    FnArg::Typed(it) if matches!(&*it.pat, Pat::Ident(own) if own.ident == *name) => {
                        Some(self.declared_by(&it.ty))
                    }
                    _ => None,
                })
            }
            Expr::Field(it) if matches!(&*it.base, Expr::Path(base) if base.path.is_ident("self")) => {
                let (_, this) = self.frame.generics.iter().rfind(|(name, _)| &**name == "Self")?;
                let adt = self.adt_of(this)?;
                let fields = adt.variants.first()?;
                let ty = &fields.fields[fields.position(&it.member)?].ty;
                // The `impl` block may have other names for the parameters, or fix them.
                let is_lost =
                    |name: &syn::Ident| words(ty).contains(&name_of(name)) && self.generic(name).is_none();
                (!adt.generics.type_params().any(|it| is_lost(&it.ident))).then(|| self.declared_by(ty))
            }
            _ => None,
        }
    }

    fn declared_self(&self) -> Declared {
        let Some((function, owner)) = self.frame.function.and_then(|it| Some((it, it.owner?))) else {
            return Declared::Concrete;
        };
        match self.providing_trait(&function) {
            Some(name) => Declared::Bounded(vec![name]),
            None => self.declared_by(&self.program.impls[owner].syntax.self_ty),
        }
    }

    fn declared_by(&self, ty: &Type) -> Declared {
        match ty {
            Type::Reference(it) => self.declared_by(&it.elem),
            Type::Paren(it) => self.declared_by(&it.elem),
            Type::Group(it) => self.declared_by(&it.elem),
            Type::ImplTrait(_) | Type::TraitObject(_) => Declared::Bounded(words(ty)),
            Type::Path(syn::TypePath { qself: None, path }) => {
                let last = &path.segments[path.segments.len() - 1];
                let inner = super::typing::angled(&last.arguments).and_then(|it| it.args.last());
                match (inner, self.program.resolve(self.frame.scope, path)) {
                    (Some(syn::GenericArgument::Type(inner)), _)
                        if POINTERS.split(' ').any(|name| last.ident == name) =>
                    {
                        self.declared_by(inner)
                    }
                    _ if self.generic(&path.segments[0].ident).is_some() && path.segments.len() == 1 => {
                        self.declared_name(&last.ident)
                    }
                    (_, Resolved::Item(Definition::Adt(_), 0) | Resolved::Builtin(..)) => Declared::Concrete,
                    _ => Declared::Unknown,
                }
            }
            Type::Array(_) | Type::Slice(_) | Type::Tuple(_) => Declared::Concrete,
            _ => Declared::Unknown,
        }
    }

    /// Of the type with this name, which may be a parameter.
    fn declared_name(&self, name: &syn::Ident) -> Declared {
        let Some(function) = self.frame.function.filter(|_| self.generic(name).is_some()) else {
            return Declared::Concrete;
        };
        if name == "Self" {
            return self.declared_self();
        }
        let outer = function.owner.map(|owner| &self.program.impls[owner].syntax.generics);
        let mut traits = Vec::new();
        for generics in outer.into_iter().chain([&function.signature.generics]) {
            traits.extend(generics.type_params().filter(|it| it.ident == *name).flat_map(words));
            let clauses = generics.where_clause.iter().flat_map(|it| &it.predicates).map(words);
            traits.extend(clauses.filter(|clause| clause.contains(&name_of(name))).flatten());
        }
        Declared::Bounded(traits)
    }
}

/// Method lookup goes through these.
const POINTERS: &str = "Box Arc Rc Pin Ref RefMut MutexGuard RwLockReadGuard RwLockWriteGuard";

/// Whether the receiver is a reference, and a mutable one.
fn borrowing((_, definition): &Member<'_>) -> Option<(bool, bool)> {
    let Definition::Function(function) = definition else { return None };
    let receiver = function.signature.receiver()?;
    Some((receiver.reference.is_some(), receiver.reference.is_some() && receiver.mutability.is_some()))
}

/// Whether all that a trait's method does is to call its namesake with the same arguments.
fn forwards((_, definition): &Member<'_>, name: &str) -> bool {
    let Definition::Function(function) = definition else { return false };
    let (callee, given): (_, Vec<&Expr>) = match &function.body.stmts[..] {
        [Stmt::Expr(Expr::MethodCall(call), _)] => {
            (&call.method, [&*call.receiver].into_iter().chain(&call.args).collect())
        }
        [Stmt::Expr(Expr::Call(syn::ExprCall { func, args, .. }), _)] => match &**func {
            Expr::Path(it) if it.qself.is_none() && it.path.segments.len() == 2 => {
                (&it.path.segments[1].ident, args.iter().collect())
            }
            _ => return false,
        },
        _ => return false,
    };
    let passes = |(input, given): (&FnArg, &&Expr)| match (input, given) {
        (FnArg::Receiver(_), Expr::Path(it)) => it.path.is_ident("self"),
        (FnArg::Typed(input), Expr::Path(it)) => {
            matches!(&*input.pat, Pat::Ident(own) if it.path.is_ident(&own.ident))
        }
        _ => false,
    };
    let inputs = &function.signature.inputs;
    callee == name && inputs.len() == given.len() && inputs.iter().zip(&given).all(passes)
}

fn is_bound_in(body: &syn::Block, name: &syn::Ident) -> bool {
    struct Finder<'n>(&'n syn::Ident, bool);
    impl Visit<'_> for Finder<'_> {
        fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
            self.1 |= pattern.ident == *self.0;
            syn::visit::visit_pat_ident(self, pattern);
        }
    }
    let mut finder = Finder(name, false);
    finder.visit_block(body);
    finder.1
}
