//! Expressions, as values and as places.

use specula_source::signature::is_named;
use syn::{Expr, ExprPath, Lit, UnOp};

use super::calls::Named;
use super::{Flow, Machine, Place, Step, Value, boolean, opaque, shown, unit};
use crate::program::{Definition, address, name_of};
use crate::term::Term;
use crate::types::{Kind, Ty, Width};

pub(super) const OUT_OF_BOUNDS: &str = "index out of bounds";

impl<'a> Machine<'a> {
    pub(crate) fn eval(&mut self, expression: &'a Expr) -> Flow<'a> {
        self.spend_fuel()?;
        crate::with_stack(|| self.eval_here(expression))
    }

    fn eval_here(&mut self, expression: &'a Expr) -> Flow<'a> {
        match expression {
            Expr::Lit(it) => self.literal(&it.lit),
            Expr::Paren(it) => self.eval(&it.expr),
            Expr::Group(it) => self.eval(&it.expr),
            Expr::Path(it) if self.local(it).is_none() => self.path_value(it),
            Expr::Path(_)
            | Expr::Field(_)
            | Expr::Index(_)
            | Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), .. }) => {
                let place = self.place(expression)?;
                self.take(&place)
            }
            Expr::Reference(it) => {
                let place = self.place(&it.expr)?;
                Ok(if it.mutability.is_some() { Value::Ref(place) } else { self.borrow(&place) })
            }
            Expr::Unary(it) => self.unary(it),
            Expr::Binary(it) => self.binary(it),
            Expr::Cast(it) => self.cast(it),
            Expr::Assign(it) => {
                let value = self.eval(&it.right)?;
                let held = self.temporary(value);
                self.assign(&it.left, &held).map(|()| unit())
            }
            Expr::Tuple(it) => {
                let parts = self.eval_all(&it.elems)?;
                Ok(Value::Parts(Kind::Tuple.of(parts.iter().map(|part| self.type_of(part))), 0, parts.into()))
            }
            Expr::Array(_) | Expr::Repeat(_) => self.list(expression, Kind::Array),
            Expr::Struct(it) => self.structure(it),
            Expr::Range(it) => self.range(it),
            Expr::Call(it) => self.call(it),
            Expr::MethodCall(it) => self.method(it),
            Expr::Closure(it) => self.closure(it),
            Expr::Macro(it) => self.macro_call(&it.mac),
            Expr::Async(it) => self.async_block(it),
            Expr::Await(it) => self.awaited(it),
            _ => self.control(expression),
        }
    }

    /// Each value waits in a slot while the later ones are computed, since those may end the turn.
    pub(super) fn eval_all(
        &mut self,
        expressions: impl IntoIterator<Item = &'a Expr>,
    ) -> Flow<'a, Vec<Value<'a>>> {
        let mut slots = Vec::new();
        for expression in expressions {
            let value = self.eval(expression)?;
            slots.push(self.temporary(value));
        }
        slots.iter().map(|slot| self.take(slot)).collect()
    }

    pub(super) fn local(&self, path: &ExprPath) -> Option<usize> {
        self.frame.names.find(&name_of(path.path.get_ident()?))
    }

    pub(super) fn literal(&mut self, literal: &'a Lit) -> Flow<'a> {
        Ok(match literal {
            Lit::Bool(it) => boolean(Term::bool(it.value)),
            Lit::Str(it) => Value::Data(Term::string(&it.value()), Kind::Str.ty()),
            Lit::Char(it) => Value::Data(Term::string(&it.value().to_string()), Kind::Char.ty()),
            Lit::Byte(it) => {
                Value::Data(Term::int(it.value().into()), Kind::Int(Width { bits: 8, is_signed: false }).ty())
            }
            Lit::Int(it) if !it.suffix().starts_with('f') && it.base10_parse::<i128>().is_ok() => {
                let ty = match Width::named(it.suffix()) {
                    Some(width) => Kind::Int(width).ty(),
                    None => self.types.open((self.frame.context, address(literal), 0), true),
                };
                Value::Data(Term::int(it.base10_parse().unwrap_or_default()), ty)
            }
            _ => opaque(Kind::Foreign.ty(), "a floating-point number or a byte string"),
        })
    }

    pub(super) fn list(&mut self, expression: &'a Expr, kind: Kind) -> Flow<'a> {
        let element = self.open_type(expression, 5);
        let ty = |length: Option<i128>| match length.filter(|_| kind == Kind::Array) {
            Some(length) => kind.of([element.clone(), Kind::Const(length).ty()]),
            None => Kind::Vec.of([element.clone()]),
        };
        match expression {
            Expr::Repeat(it) => {
                let parts = self.eval_all([&*it.expr, &it.len])?;
                if kind == Kind::Vec && self.holds_droppable(&parts[0]) {
                    return self.hole("`vec![..; n]` of a value that has a destructor");
                }
                self.expect(&parts[0], &element);
                self.expect(&parts[1], &Kind::Int(Width::USIZE).ty());
                let count = self.known(&parts[1])?;
                self.repeated(parts[0].clone(), &count, ty(count.as_int()))
            }
            Expr::Array(it) => {
                let items = self.eval_all(&it.elems)?;
                items.iter().for_each(|item| self.expect(item, &element));
                Ok(Value::Parts(ty(Some(items.len() as i128)), 0, items.into()))
            }
            _ => self.eval(expression),
        }
    }

    fn structure(&mut self, literal: &'a syn::ExprStruct) -> Flow<'a> {
        self.blame(&literal.path);
        let found = match self.named(literal.qself.as_ref(), &literal.path) {
            Named::Constructor(ty, variant) => {
                self.adt_of(&ty).map(|adt| (ty, variant, &adt.variants[variant]))
            }
            _ => None,
        };
        let Some((ty, variant, declared)) = found else {
            return self.hole(format!("`{}` is not a type of this package", shown(&literal.path)));
        };
        let written: Vec<_> =
            literal.fields.iter().filter(|field| self.program.keeps(&field.attrs)).collect();
        let values = self.eval_all(written.iter().map(|field| &field.expr).chain(literal.rest.as_deref()))?;
        let rest = values.get(written.len()).inspect(|rest| self.expect(rest, &ty));
        let part =
            |at: usize| match written.iter().position(|field| declared.position(&field.member) == Some(at)) {
                Some(given) => values[given].clone(),
                None => rest.map_or(Value::Gone, |rest| self.project(rest, &Step::Part(variant, at))),
            };
        let parts = (0..declared.fields.len()).map(part).collect();
        Ok(self.construct(ty, variant, parts))
    }

    /// Every kind of range is the library's `Range`, with options for its ends.
    fn range(&mut self, range: &'a syn::ExprRange) -> Flow<'a> {
        let mut ends = self.eval_all(range.start.iter().chain(&range.end).map(|end| &**end))?.into_iter();
        let element = self.open_type(range, 5);
        let [start, end] = [&range.start, &range.end].map(|end| {
            let end = end.as_ref().and_then(|_| ends.next()).map(|end| self.snapshot(&end));
            self.construct(
                self.library_type("Option", [element.clone()]),
                usize::from(end.is_some()),
                Vec::from_iter(end),
            )
        });
        let is_closed = boolean(Term::bool(matches!(range.limits, syn::RangeLimits::Closed(_))));
        Ok(self.construct(self.library_type("Range", [element]), 0, vec![start, end, is_closed]))
    }

    pub(crate) fn library_type(&self, name: &str, args: impl IntoIterator<Item = Ty>) -> Ty {
        if let Some(Definition::Adt(adt)) = self.program.library(name) {
            Kind::Adt(adt).of(args)
        } else {
            Kind::Foreign.ty()
        }
    }

    pub(super) fn place(&mut self, expression: &'a Expr) -> Flow<'a, Place> {
        match expression {
            Expr::Paren(it) => return self.place(&it.expr),
            Expr::Path(path) => {
                if let Some(slot) = self.local(path) {
                    return Ok(Place::of(slot));
                }
            }
            Expr::Field(it) => {
                let base = self.place(&it.base)?;
                return self.field(&base, it);
            }
            Expr::Index(it) => {
                let base = self.place(&it.expr)?;
                let held = self.temporary(Value::Ref(base));
                let index = self.eval(&it.index)?;
                self.blame(it);
                return self.element(&self.pointee(&held), index);
            }
            Expr::Unary(it) if matches!(it.op, UnOp::Deref(_)) => {
                let place = self.place(&it.expr)?;
                self.blame(it);
                return match self.read(&place) {
                    Value::Ref(target) | Value::Guard(target, _) => Ok(target),
                    _ if self.is_pointer(&place) && !self.in_library() => Ok(self.behind(&place)),
                    value
                        if self.user_member(&self.type_of(&value), "deref").is_some()
                            && shown(&it.expr) != "self" =>
                    {
                        self.dereferenced(&it.expr, place)
                    }
                    Value::Opaque(_, mystery) if mystery.skipped.is_none() => {
                        self.baffled(&self.read(&place))
                    }
                    _ => Ok(place),
                };
            }
            _ => {}
        }
        let value = self.eval(expression)?;
        Ok(self.temporary(value))
    }

    /// References are erased, so only a field's declaration tells whether `*` calls the type's `Deref`.
    fn dereferenced(&mut self, written: &Expr, place: Place) -> Flow<'a, Place> {
        let ty = self.type_of(&self.read(&place));
        let declared = || {
            let (Expr::Field(_), [outer @ .., Step::Part(0, field)]) = (written, &place.path[..]) else {
                return None;
            };
            let owner = self.read(&Place { slot: place.slot, path: outer.to_vec() });
            Some(is_named(
                &self.adt_of(&self.type_of(&owner))?.variants[0].fields[*field].ty,
                &self.adt_of(&ty)?.name,
            ))
        };
        if declared() != Some(true) {
            return self.hole("`*` on a type with a `Deref` of its own");
        }
        let name = if self.user_member(&ty, "deref_mut").is_some() { "deref_mut" } else { "deref" };
        let target = self.call_member(&ty, name, vec![Value::Ref(place)])?;
        let target = self.temporary(target);
        Ok(self.referent(&target))
    }

    fn field(&mut self, base: &Place, access: &'a syn::ExprField) -> Flow<'a, Place> {
        let base = self.pointee(base);
        let value = self.read(&base);
        let ty = self.type_of(&value);
        let position = match (self.adt_of(&ty), &access.member) {
            (Some(adt), syn::Member::Named(name)) if adt.is_library("Range") && !self.in_library() => {
                return Ok(base.field(usize::from(name == "end")).then(Step::Part(1, 0)));
            }
            (Some(adt), member) => adt.variants.first().and_then(|only| only.position(member)),
            (None, syn::Member::Unnamed(index)) if self.types.kind(&ty) == Some(Kind::Tuple) => {
                Some(index.index as usize)
            }
            _ => None,
        };
        self.blame(access);
        match (position, &value) {
            (Some(position), _) => Ok(base.field(position)),
            (None, Value::Opaque(..)) => Ok(base.field(0)),
            _ => {
                let Some(deref) =
                    ["deref_mut", "deref"].into_iter().find(|deref| self.user_member(&ty, deref).is_some())
                else {
                    return self.baffled(&value);
                };
                let target = self.call_member(&ty, deref, vec![Value::Ref(base)])?;
                let target = self.temporary(target);
                self.field(&target, access)
            }
        }
    }

    pub(super) fn length(&mut self, sequence: &Value<'a>) -> Flow<'a, Term> {
        match sequence {
            Value::Parts(_, _, items) => Ok(Term::int(items.len() as i128)),
            Value::Data(term, ty) => Ok(self.array_length(ty).map_or_else(|| term.length(), Term::int)),
            Value::Ref(place) => self.length(&self.read(place)),
            other => self.baffled(other),
        }
    }

    fn element(&mut self, base: &Place, index: Value<'a>) -> Flow<'a, Place> {
        let whole = self.read(base);
        let ty = self.type_of(&whole);
        match self.types.kind(&ty) {
            _ if matches!(&whole, Value::Opaque(_, mystery) if mystery.skipped.is_some()) => {
                Ok(base.then(Step::Key(Term::int(1))))
            }
            Some(kind) if kind.is_sequence() && self.adt_of(&self.type_of(&index)).is_some() => {
                let is_all =
                    self.fields(&index).iter().take(2).all(|end| matches!(end, Value::Parts(_, 0, _)));
                if is_all {
                    return Ok(base.clone());
                }
                let ends = self.call_member(&ty, "checked_ends", vec![whole, index])?;
                let [from, to] = [0, 1].map(|end| self.project(&ends, &Step::Part(0, end)));
                Ok(base.then(Step::Slice(self.known(&from)?, self.known(&to)?)))
            }
            Some(kind) if kind.is_sequence() => {
                self.expect(&index, &Kind::Int(Width::USIZE).ty());
                let (index, length) = (self.integer(&index)?, self.length(&whole)?);
                self.check(&index.less(&length), OUT_OF_BOUNDS)?;
                self.item_at(base, &index)
            }
            Some(Kind::Map(_)) => {
                self.expect(&index, &self.types.arg(&ty, 0));
                let (key, map) = (self.key(&index)?, self.term(&whole)?);
                self.check(&key.is_in(&map.domain()), "key not found in the map")?;
                Ok(base.then(Step::Key(key)))
            }
            _ => {
                let name = if self.user_member(&ty, "index_mut").is_some() { "index_mut" } else { "index" };
                let found = self.call_member(&ty, name, vec![Value::Ref(base.clone()), index])?;
                let found = self.temporary(found);
                Ok(self.referent(&found))
            }
        }
    }

    /// The place of an item that exists. Where the items are not data, each position is a path of its own.
    pub(super) fn item_at(&mut self, base: &Place, index: &Term) -> Flow<'a, Place> {
        let whole = self.read(base);
        if let (Value::Parts(_, _, items), Err(_), None) = (&whole, self.encode(&whole), index.as_int()) {
            for at in 0..items.len() as i128 {
                if self.branch(&index.equals(&Term::int(at)))? {
                    return Ok(base.then(Step::Key(Term::int(at + 1))));
                }
            }
            return Err(super::Jump::Ended);
        }
        Ok(base.then(Step::Key(index.offset(1))))
    }

    /// Moves the value at `from` to the place, or the tuple of places, that `target` names.
    fn assign(&mut self, target: &'a Expr, from: &Place) -> Flow<'a, ()> {
        match target {
            Expr::Infer(_) => Ok(()),
            Expr::Tuple(it) if !it.elems.iter().any(|part| matches!(part, Expr::Range(_))) => {
                it.elems.iter().enumerate().try_for_each(|(at, part)| self.assign(part, &from.field(at)))
            }
            Expr::Tuple(_) | Expr::Array(_) | Expr::Struct(_) | Expr::Call(_) => {
                self.hole("this kind of destructuring assignment is not supported")
            }
            _ => {
                let place = self.place(target)?;
                let (old, value) = (self.read(&place), self.take(from)?);
                self.blame(target);
                let ty =
                    if let Value::Gone = old { self.declared_type(place.slot) } else { self.type_of(&old) };
                self.expect(&value, &ty);
                if self.has_destructors {
                    self.drop_at(&place)?;
                }
                self.write(&place, value)
            }
        }
    }

    /// The type of a local that is declared without a value.
    pub(super) fn declared_type(&mut self, slot: usize) -> Ty {
        let name = self.state.slots[slot].name.clone();
        self.frame.names.find(&format!("{name}:")).map_or(Kind::Foreign.ty(), Ty::Open)
    }
}
