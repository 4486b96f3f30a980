//! Finds the method or the associated item that a name means for a type.

use std::hash::{DefaultHasher, Hash, Hasher};

use syn::{FnArg, Type};

use super::{Flow, Frame, Machine, Spelling, Value};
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

    /// The library's blocks name no trait, and only two of its families stand for one.
    pub(super) fn is_inherent(&self, owner: usize) -> bool {
        self.program.impls[owner].trait_name.is_none()
            && !self.family_of(owner).is_some_and(|family| ["Iterator", "Any"].contains(&FAMILIES[family]))
    }

    /// The members for this very type that an operator or the standard library can reach.
    pub(super) fn exact_members(&self, ty: &Ty, name: &str) -> Vec<Member<'a>> {
        let mut members = self.spelled_members(ty, name);
        members.retain(|(owner, _)| self.program.is_implicit(*owner));
        members
    }

    /// The members of `impl` blocks for this very type: the package's first, inherent ones before a trait's, and
    /// those of a block for any type last.
    pub(super) fn spelled_members(&self, ty: &Ty, name: &str) -> Vec<Member<'a>> {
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
            let block = &self.program.impls[*owner];
            let is_blanket = self.impl_shape(block.scope, block.syntax).is_none();
            (block.scope == LIBRARY_SCOPE, block.trait_name.is_some(), is_blanket)
        });
        members
    }

    pub(super) fn user_member(&self, ty: &Ty, name: &str) -> Option<Member<'a>> {
        self.exact_members(ty, name)
            .into_iter()
            .find(|(owner, _)| self.program.impls[*owner].scope != LIBRARY_SCOPE)
    }

    /// The package's own member of that name, if the code that runs is the package's too.
    pub(super) fn visible_member(&self, ty: &Ty, name: &str) -> Option<Member<'a>> {
        let is_visible = |owner: usize| {
            self.program.impls[owner].scope != LIBRARY_SCOPE
                && (!self.in_library() || self.program.is_implicit(owner))
        };
        self.spelled_members(ty, name).into_iter().find(|(owner, _)| is_visible(*owner))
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
        self.exact_members(ty, name).into_iter().chain(self.general_member(ty, name)).collect()
    }

    /// That of the type's narrowest family.
    pub(super) fn general_member(&mut self, ty: &Ty, name: &str) -> Option<Member<'a>> {
        let kind = self.types.kind(ty);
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
        general.min_by_key(|(family, _)| *family).map(|(_, member)| member)
    }

    /// The frame of a member of the `impl` block `owner`, for the type `ty`.
    pub(super) fn member_frame(&mut self, owner: usize, scope: usize, ty: &Ty, route: usize) -> Frame<'a> {
        let (frame, fits) = self.instantiate(owner, scope, ty, route ^ owner);
        // One place may serve several types, as a derived `Default` does, and each needs type variables of its own.
        if fits { frame } else { self.instantiate(owner, scope, ty, route ^ owner ^ self.types.digest(ty)).0 }
    }

    fn instantiate(&mut self, owner: usize, scope: usize, ty: &Ty, route: usize) -> (Frame<'a>, bool) {
        let block = &self.program.impls[owner];
        self.in_frame(self.fresh_frame(block.scope, route), |machine| {
            let mut fits = true;
            if machine.family_of(owner).is_some() {
                machine.add_generics(&block.syntax.generics, &machine.types.args(ty));
            } else {
                machine.add_generics(&block.syntax.generics, &[]);
                let declared = machine.lower(&block.syntax.self_ty);
                fits = machine.types.may_be(&declared, ty);
                machine.types.unify(&declared, ty);
            }
            machine.set_self_type(ty);
            (Frame { scope, ..machine.frame.clone() }, fits)
        })
    }

    /// Whether the `impl` block applies to the type with these arguments.
    pub(super) fn is_for(&mut self, owner: usize, ty: &Ty, route: usize) -> bool {
        self.instantiate(owner, self.program.impls[owner].scope, ty, route ^ owner ^ self.types.digest(ty)).1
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
        self.call_spelled(ty, name, Spelling::Implicit, args)
    }

    pub(crate) fn call_spelled(
        &mut self,
        ty: &Ty,
        name: &str,
        spelling: Spelling<'_>,
        args: Vec<Value<'a>>,
    ) -> Flow<'a> {
        let members = self.candidates(ty, name, spelling)?;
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
