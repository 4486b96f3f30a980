//! Finds the method or the associated item that a name means for a type.

use std::hash::{DefaultHasher, Hash, Hasher};

use syn::{FnArg, Type};

use super::{Flow, Frame, Machine, Value};
use crate::program::{Definition, Function, LIBRARY_SCOPE, address};
use crate::types::{Kind, Ty};

/// The library writes `impl Sequence<T>` for all of a family of types. The earlier ones come first.
const FAMILIES: [&str; 7] = ["Integer", "Sequence", "Set", "Map", "Collection", "Iterator", "Any"];

pub(super) type Member<'a> = (usize, Definition<'a>);

fn family(block: &syn::ItemImpl) -> Option<usize> {
    let Type::Path(path) = &*block.self_ty else { return None };
    FAMILIES.iter().position(|family| path.path.segments[0].ident == family)
}

impl<'a> Machine<'a> {
    fn all_members(&self, name: &str) -> impl Iterator<Item = Member<'a>> + use<'a> {
        self.program.members(name).iter().filter_map(|definition| match definition {
            Definition::Function(it) => Some((it.owner?, *definition)),
            Definition::Constant(it) => Some((it.owner?, *definition)),
            _ => None,
        })
    }

    fn family_of(&self, owner: usize) -> Option<usize> {
        let block = &self.program.impls[owner];
        family(block.syntax).filter(|_| block.scope == LIBRARY_SCOPE)
    }

    /// The members of `impl` blocks for this very type: the package's first, and inherent ones before a trait's.
    pub(super) fn exact_members(&self, ty: &Ty, name: &str) -> Vec<Member<'a>> {
        let Some(kind) = self.types.peek(ty).filter(|kind| *kind != Kind::Foreign) else { return Vec::new() };
        let fits = |(owner, _): &Member<'a>| {
            let block = &self.program.impls[*owner];
            self.family_of(*owner).is_none()
                && self
                    .impl_shape(block.scope, block.syntax)
                    .is_none_or(|shape| shape == kind || (shape, kind) == (Kind::Vec, Kind::Array))
        };
        let mut members: Vec<_> = self.all_members(name).filter(fits).collect();
        members.sort_by_key(|(owner, _)| {
            (
                self.program.impls[*owner].scope == LIBRARY_SCOPE,
                self.program.impls[*owner].trait_name.is_some(),
            )
        });
        members
    }

    pub(super) fn user_member(&self, ty: &Ty, name: &str) -> Option<Member<'a>> {
        self.exact_members(ty, name)
            .into_iter()
            .find(|(owner, _)| self.program.impls[*owner].scope != LIBRARY_SCOPE)
    }

    pub(super) fn is_iterator(&self, ty: &Ty) -> bool {
        self.types.peek(ty) == Some(Kind::Code)
            || self.adt_of(ty).is_some_and(|adt| adt.derives("Iterator"))
            || self.has_own_next(ty)
    }

    /// Whether the package implements `Iterator` for the type.
    pub(super) fn has_own_next(&self, ty: &Ty) -> bool {
        self.user_member(ty, "next")
            .is_some_and(|(owner, _)| self.program.impls[owner].trait_name.as_deref() == Some("Iterator"))
    }

    pub(super) fn members(&mut self, ty: &Ty, name: &str) -> Vec<Member<'a>> {
        let (exact, kind) = (self.exact_members(ty, name), self.types.kind(ty));
        let belongs = |family: usize| match (FAMILIES[family], kind) {
            ("Integer", Some(Kind::Int(_))) | ("Any", Some(_)) => true,
            ("Set" | "Collection", Some(Kind::Set(_))) | ("Map" | "Collection", Some(Kind::Map(_))) => true,
            ("Sequence" | "Collection", Some(kind)) => kind.is_sequence(),
            ("Iterator", _) => self.is_iterator(ty),
            _ => false,
        };
        let general = self
            .all_members(name)
            .filter_map(|member| Some((self.family_of(member.0).filter(|family| belongs(*family))?, member)));
        exact.into_iter().chain(general.min_by_key(|(family, _)| *family).map(|(_, member)| member)).collect()
    }

    /// The frame of a member of the `impl` block `owner`, for the type `ty`.
    pub(super) fn member_frame(&mut self, owner: usize, scope: usize, ty: &Ty, route: usize) -> Frame<'a> {
        let block = &self.program.impls[owner];
        self.in_frame(self.fresh_frame(block.scope, route ^ owner), |machine| {
            if machine.family_of(owner).is_some() {
                machine.add_generics(&block.syntax.generics, &machine.types.args(ty));
            } else {
                machine.add_generics(&block.syntax.generics, &[]);
                let declared = machine.lower(&block.syntax.self_ty);
                machine.types.unify(&declared, ty);
            }
            machine.set_self_type(ty);
            Frame { scope, ..machine.frame.clone() }
        })
    }

    /// The one function among `members` that takes these arguments, with its frame.
    pub(super) fn select(
        &mut self,
        members: &[Member<'a>],
        ty: &Ty,
        args: &[Value<'a>],
        route: usize,
    ) -> Option<(Function<'a>, Frame<'a>)> {
        for (owner, definition) in members {
            let Definition::Function(function) = definition else { continue };
            let frame = self.member_frame(*owner, function.scope, ty, route);
            let is_overloaded = members.len() > 1 && self.program.impls[*owner].scope != LIBRARY_SCOPE;
            let fits = |machine: &mut Self| {
                machine.add_generics(&function.signature.generics, &[]);
                let declared = machine.lower(&machine.program.impls[*owner].syntax.self_ty);
                let inputs = function.signature.inputs.iter().rev().zip(args.iter().rev());
                machine.types.may_be(&declared, ty)
                    && inputs.into_iter().all(|(input, arg)| {
                        let FnArg::Typed(input) = input else { return true };
                        let declared = machine.lower(&input.ty);
                        machine.types.may_be(&declared, &machine.type_of(arg))
                    })
            };
            if !is_overloaded || self.in_frame(frame.clone(), fits) {
                return Some((*function, frame));
            }
        }
        None
    }

    /// Calls `ty::name(args)`, for an operator or for something else that the source does not spell out.
    pub(crate) fn call_member(&mut self, ty: &Ty, name: &str, args: Vec<Value<'a>>) -> Flow<'a> {
        let members = self.members(ty, name);
        let mut route = DefaultHasher::new();
        (address(self.site.syntax), name, self.types.peek(ty)).hash(&mut route);
        let route = route.finish() as usize;
        match self.select(&members, ty, &args, route) {
            Some((function, frame)) => self.invoke(function, frame, &[], args),
            None => self.hole(format!("`{name}` is not known for {}", self.describe(ty))),
        }
    }

    pub(super) fn describe(&self, ty: &Ty) -> String {
        let name = match self.types.peek(ty) {
            Some(Kind::Adt(adt)) => {
                return format!("`{}`", self.program.adts[adt].name.rsplit('_').next().unwrap_or_default());
            }
            Some(Kind::Bool) => "`bool`",
            Some(Kind::Int(_)) => "an integer",
            Some(Kind::Str | Kind::Char) => "a string, which is an atom",
            Some(Kind::Tuple) => "a tuple",
            Some(Kind::Vec | Kind::Array | Kind::Deque | Kind::Heap) => "a sequence",
            Some(Kind::Set(_)) => "a set",
            Some(Kind::Map(_)) => "a map",
            Some(Kind::Code) => "an iterator or a closure",
            Some(_) => "a type that the model cannot hold",
            None => "a type that could not be inferred; write the type out",
        };
        name.to_owned()
    }
}
