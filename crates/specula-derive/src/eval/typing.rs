//! The types of values and of the types that the source writes.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use specula_source::annotation::FieldOptions;
use syn::{Expr, GenericArgument, GenericParam, PathArguments, Type};

use super::{Frame, Machine, Value};
use crate::program::{Adt, Definition, Resolved, address, name_of};
use crate::term::Name;
use crate::types::{Kind, Ty};

/// Ends the expansion of aliases and constants that name each other.
const MAX_DEPTH: usize = 24;

type Generics = [(Name, Ty)];

/// Answers that are asked for again and again.
#[derive(Default)]
pub(super) struct KnownTypes {
    fields: RefCell<FxHashMap<(Ty, usize, usize), Ty>>,
    interior: RefCell<FxHashMap<Kind, bool>>,
    shapes: RefCell<FxHashMap<usize, Option<Kind>>>,
}

/// Reads a written type. `open` gives the type of a piece that does not say.
struct Lowering<'m, 'a> {
    machine: &'m Machine<'a>,
    open: &'m mut dyn FnMut(usize, usize) -> Ty,
    depth: usize,
}

fn parameter_names(generics: &syn::Generics) -> impl Iterator<Item = Name> {
    generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(it) => Some(name_of(&it.ident).into()),
        GenericParam::Const(it) => Some(name_of(&it.ident).into()),
        GenericParam::Lifetime(_) => None,
    })
}

fn lookup(generics: &Generics, name: &syn::Ident) -> Option<Ty> {
    generics.iter().rfind(|(known, _)| name == &**known).map(|(_, ty)| ty.clone())
}

impl<'a> Lowering<'_, 'a> {
    fn ty(&mut self, scope: usize, generics: &Generics, written: &Type) -> Ty {
        match written {
            Type::Reference(it) => self.ty(scope, generics, &it.elem),
            Type::Paren(it) => self.ty(scope, generics, &it.elem),
            Type::Group(it) => self.ty(scope, generics, &it.elem),
            Type::Slice(it) => Kind::Vec.of([self.ty(scope, generics, &it.elem)]),
            Type::Array(it) => {
                Kind::Array.of([self.ty(scope, generics, &it.elem), self.length(scope, generics, &it.len)])
            }
            Type::Tuple(it) => {
                Kind::Tuple.of(it.elems.iter().map(|element| self.ty(scope, generics, element)))
            }
            Type::Path(it) if it.qself.is_none() => self.path(scope, generics, &it.path, 0),
            Type::Infer(_) | Type::ImplTrait(_) | Type::Never(_) | Type::Path(_) => {
                (self.open)(address(written), 0)
            }
            _ => Kind::Foreign.ty(),
        }
    }

    fn length(&mut self, scope: usize, generics: &Generics, length: &Expr) -> Ty {
        if let Expr::Path(path) = length
            && let Some(parameter) = path.path.get_ident().and_then(|name| lookup(generics, name))
        {
            return parameter;
        }
        self.number(scope, generics, length)
            .map_or_else(|| (self.open)(address(length), 1), |number| Kind::Const(number).ty())
    }

    fn number(&mut self, scope: usize, generics: &Generics, written: &Expr) -> Option<i128> {
        match written {
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(number), .. }) => number.base10_parse().ok(),
            Expr::Paren(it) => self.number(scope, generics, &it.expr),
            Expr::Cast(it) => {
                self.number(scope, generics, &it.expr).filter(|number| (0..128).contains(number))
            }
            Expr::Binary(it) => {
                let (left, right) =
                    (self.number(scope, generics, &it.left)?, self.number(scope, generics, &it.right)?);
                match it.op {
                    syn::BinOp::Add(_) => left.checked_add(right),
                    syn::BinOp::Sub(_) => left.checked_sub(right),
                    syn::BinOp::Mul(_) => left.checked_mul(right),
                    syn::BinOp::Div(_) => left.checked_div(right),
                    syn::BinOp::Shl(_) => left.checked_shl(right.try_into().ok()?),
                    _ => None,
                }
            }
            Expr::Path(it) => self.constant(scope, generics, &it.path),
            _ => None,
        }
    }

    fn constant(&mut self, scope: usize, generics: &Generics, path: &syn::Path) -> Option<i128> {
        let program = self.machine.program;
        let constant =
            match (program.resolve(scope, path), program.members(&name_of(&path.segments.last()?.ident))) {
                (Resolved::Item(Definition::Constant(constant), 0), _) => constant,
                (_, [Definition::Constant(only)]) if path.segments.len() > 1 => *only,
                _ => return None,
            };
        self.depth = self.depth.checked_sub(1)?;
        let number = self.number(constant.scope, generics, constant.value);
        self.depth += 1;
        number
    }

    fn arguments(
        &mut self,
        scope: usize,
        generics: &Generics,
        written: Option<&syn::AngleBracketedGenericArguments>,
    ) -> Vec<Ty> {
        let lower = |argument: &GenericArgument| match argument {
            GenericArgument::Type(ty) => Some(self.ty(scope, generics, ty)),
            GenericArgument::Const(value) => Some(self.length(scope, generics, value)),
            _ => None,
        };
        written.iter().flat_map(|written| &written.args).filter_map(lower).collect()
    }

    /// The type that the path names without its last `trailing` segments.
    fn path(&mut self, scope: usize, generics: &Generics, path: &syn::Path, trailing: usize) -> Ty {
        let (program, count) = (self.machine.program, path.segments.len() - trailing);
        let segment = &path.segments[count.max(1) - 1];
        if let Some(parameter) = lookup(generics, &path.segments[0].ident) {
            return if count == 1 { parameter } else { (self.open)(address(path), 0) };
        }
        let mut given = self.arguments(scope, generics, angled(&segment.arguments)).into_iter();
        let mut arguments = |count: usize| -> Vec<Ty> {
            (0..count).map(|at| given.next().unwrap_or_else(|| (self.open)(address(path), at + 2))).collect()
        };
        match program.resolve(scope, path) {
            Resolved::Item(Definition::Adt(adt) | Definition::Variant(adt, _), _) => {
                Kind::Adt(adt).of(arguments(parameter_names(program.adts[adt].generics).count()))
            }
            Resolved::Item(Definition::Alias(home, alias), _) => {
                let names: Vec<_> = parameter_names(&alias.generics).collect();
                let mut bound: Vec<_> = names.iter().cloned().zip(arguments(names.len())).collect();
                let written = angled(&segment.arguments).map_or(0, |written| written.args.len());
                for parameter in alias.generics.params.iter().skip(written).filter(|_| trailing == 0) {
                    if let GenericParam::Type(syn::TypeParam { ident, default: Some(default), .. }) =
                        parameter
                    {
                        bound.push((name_of(ident).into(), self.ty(home, &bound, default)));
                    }
                }
                let Some(depth) = self.depth.checked_sub(1) else { return Kind::Foreign.ty() };
                let mut open = |inner: usize, at| (self.open)(inner ^ address(path).rotate_left(32), at);
                Lowering { machine: self.machine, open: &mut open, depth }.ty(home, &bound, &alias.ty)
            }
            Resolved::Builtin(kind, count, _) => kind.of(arguments(count)),
            Resolved::Erased(_) => arguments(1).remove(0),
            Resolved::Item(Definition::Constant(_), 0) => {
                self.constant(scope, generics, path).map_or(Kind::Foreign, Kind::Const).ty()
            }
            _ => Kind::Foreign.ty(),
        }
    }
}

pub(super) fn angled(arguments: &PathArguments) -> Option<&syn::AngleBracketedGenericArguments> {
    if let PathArguments::AngleBracketed(arguments) = arguments { Some(arguments) } else { None }
}

impl<'a> Machine<'a> {
    pub(super) fn open_type<T: ?Sized>(&mut self, syntax: &T, which: usize) -> Ty {
        self.types.open((self.frame.context, address(syntax), which), false)
    }

    fn lowering<T>(&mut self, work: impl FnOnce(&mut Lowering<'_, 'a>, usize, &Generics) -> T) -> T {
        let (mut types, context) = (std::mem::take(&mut self.types), self.frame.context);
        let mut open = |address, which| types.open((context, address, which), false);
        let result = work(
            &mut Lowering { machine: self, open: &mut open, depth: MAX_DEPTH },
            self.frame.scope,
            &self.frame.generics,
        );
        self.types = types;
        result
    }

    pub(crate) fn lower(&mut self, written: &Type) -> Ty {
        self.lowering(|lowering, scope, generics| lowering.ty(scope, generics, written))
    }

    pub(super) fn lower_prefix(&mut self, path: &syn::Path, trailing: usize) -> Ty {
        self.lowering(|lowering, scope, generics| lowering.path(scope, generics, path, trailing))
    }

    pub(super) fn lower_arguments(
        &mut self,
        written: Option<&syn::AngleBracketedGenericArguments>,
    ) -> Vec<Ty> {
        self.lowering(|lowering, scope, generics| lowering.arguments(scope, generics, written))
    }

    /// The type of an `impl` block, with each parameter left open.
    pub(super) fn impl_shape(&self, scope: usize, block: &syn::ItemImpl) -> Option<Kind> {
        *self
            .known_types
            .shapes
            .borrow_mut()
            .entry(address(block))
            .or_insert_with(|| self.written_shape(scope, block))
    }

    fn written_shape(&self, scope: usize, block: &syn::ItemImpl) -> Option<Kind> {
        let parameters: Vec<_> = parameter_names(&block.generics).map(|name| (name, Ty::Open(0))).collect();
        match (Lowering { machine: self, open: &mut |_, _| Ty::Open(0), depth: MAX_DEPTH }).ty(
            scope,
            &parameters,
            &block.self_ty,
        ) {
            Ty::Of(kind, _) => Some(kind),
            Ty::Open(_) => None,
        }
    }

    pub(super) fn generic(&self, name: &syn::Ident) -> Option<Ty> {
        lookup(&self.frame.generics, name)
    }

    /// Adds the parameters of `generics` to the frame, each as the type given for it or as an open one.
    pub(super) fn add_generics(&mut self, generics: &syn::Generics, given: &[Ty]) {
        if generics.params.is_empty() {
            return;
        }
        let mut all = self.frame.generics.to_vec();
        for (at, name) in parameter_names(generics).enumerate() {
            all.push((name, given.get(at).cloned().unwrap_or_else(|| self.open_type(generics, at))));
        }
        self.frame.generics = all.into();
    }

    /// A frame for code in `scope` that is reached through `route`.
    pub(crate) fn fresh_frame(&self, scope: usize, route: usize) -> Frame<'a> {
        let context = (self.frame.context ^ route as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
        Frame { scope, context, ..Frame::default() }
    }

    pub(crate) fn set_self_type(&mut self, ty: &Ty) {
        self.frame.generics =
            self.frame.generics.iter().cloned().chain([("Self".into(), ty.clone())]).collect::<Rc<_>>();
    }

    pub(crate) fn type_of(&self, value: &Value<'a>) -> Ty {
        match value {
            Value::Data(_, ty) | Value::Parts(ty, ..) | Value::Opaque(ty, _) => ty.clone(),
            Value::Ref(place) | Value::Guard(place, _) | Value::Alias(place) => {
                self.type_of(&self.read(place))
            }
            Value::Code(_) => Kind::Code.ty(),
            Value::Table(_) | Value::Gone => Kind::Foreign.ty(),
        }
    }

    /// Notes that the value has this type.
    pub(crate) fn expect(&mut self, value: &Value<'a>, ty: &Ty) {
        if !matches!(value, Value::Gone) {
            self.types.unify(&self.type_of(value), ty);
        }
    }

    pub(crate) fn adt_of(&self, ty: &Ty) -> Option<&'a Adt<'a>> {
        if let Some(Kind::Adt(adt)) = self.types.peek(ty) { Some(&self.program.adts[adt]) } else { None }
    }

    pub(crate) fn field_type(&self, ty: &Ty, variant: usize, field: usize) -> Ty {
        let key = (self.types.shallow(ty).clone(), variant, field);
        if let Some(known) = self.known_types.fields.borrow().get(&key) {
            return known.clone();
        }
        let found = self.declared_field_type(ty, variant, field);
        if matches!(key.0, Ty::Of(..)) {
            self.known_types.fields.borrow_mut().insert(key, found.clone());
        }
        found
    }

    fn declared_field_type(&self, ty: &Ty, variant: usize, field: usize) -> Ty {
        let Some(adt) = self.adt_of(ty) else { return self.types.arg(ty, field) };
        let Some(field) = adt.variants.get(variant).and_then(|variant| variant.fields.get(field)) else {
            return Kind::Foreign.ty();
        };
        let arguments = self.types.args(ty);
        let generics: Vec<_> = parameter_names(adt.generics)
            .zip(arguments.iter().cloned())
            .chain([("Self".into(), ty.clone())])
            .collect();
        Lowering { machine: self, open: &mut |_, _| Kind::Foreign.ty(), depth: MAX_DEPTH }
            .ty(adt.scope, &generics, &field.ty)
    }

    pub(super) fn array_length(&self, ty: &Ty) -> Option<i128> {
        match (self.types.peek(ty)?, self.types.peek(&self.types.arg(ty, 1))?) {
            (Kind::Array, Kind::Const(length)) => Some(length),
            _ => None,
        }
    }

    /// The types of a type's elements or fields.
    pub(crate) fn inner_types(&self, ty: &Ty) -> Vec<Ty> {
        let Some(adt) = self.adt_of(ty) else { return self.types.args(ty).to_vec() };
        let fields = adt
            .variants
            .iter()
            .enumerate()
            .flat_map(|(at, variant)| (0..variant.fields.len()).map(move |field| (at, field)));
        fields.map(|(variant, field)| self.field_type(ty, variant, field)).collect()
    }

    /// Whether `test` holds for the type or for any that its values contain.
    pub(crate) fn type_has(&self, ty: &Ty, test: &dyn Fn(&Self, &Ty) -> bool) -> bool {
        let (mut waiting, mut seen) = (vec![ty.clone()], Vec::new());
        while let Some(ty) = waiting.pop() {
            let ty = self.types.shallow(&ty);
            if !seen.contains(ty) && seen.len() < 200 {
                if test(self, ty) {
                    return true;
                }
                waiting.extend(self.inner_types(ty));
                seen.push(ty.clone());
            }
        }
        false
    }

    /// Whether a value of the type can change behind a shared reference.
    pub(super) fn is_interior(&self, ty: &Ty) -> bool {
        let ask = || {
            self.type_has(ty, &|machine, ty| machine.adt_of(ty).is_some_and(|adt| adt.derives("Interior")))
        };
        match self.types.shallow(ty) {
            Ty::Of(kind, args) if args.is_empty() => {
                *self.known_types.interior.borrow_mut().entry(*kind).or_insert_with(ask)
            }
            _ => ask(),
        }
    }

    /// Whether a trace has the same value for the type as the model, with no field skipped, renamed or projected.
    pub(crate) fn is_recorded_whole(&self, ty: &Ty) -> bool {
        let is_projected = |field: &&syn::Field| field.attrs.iter().any(FieldOptions::is_ours);
        !self.type_has(ty, &|machine, ty| {
            machine.adt_of(ty).is_some_and(|adt| {
                adt.state.is_some_and(|state| !state.options.views.is_empty())
                    || adt.variants.iter().flat_map(|variant| &variant.fields).any(is_projected)
            })
        })
    }

    pub(super) fn has_destructor(&self, ty: &Ty) -> bool {
        let is_drop = |owner: usize| self.program.impls[owner].trait_name.as_deref() == Some("Drop");
        self.has_destructors && self.exact_members(ty, "drop").iter().any(|(owner, _)| is_drop(*owner))
    }
}
