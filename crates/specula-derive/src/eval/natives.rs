//! What the library calls as `native::..`: the operations on terms that Rust cannot spell.

use std::rc::Rc;

use super::typing::angled;
use super::{Code, Flow, Machine, Place, Role, Step, Value, boolean, unit};
use crate::program::{address, name_of};
use crate::term::{Head, Term};
use crate::types::{Kind, Order, Ty, Width};

/// The operators that the library may name in `native::apply`.
const OPERATORS: [&str; 11] = [
    "Min",
    "Max",
    "CountOnes",
    "BitLength",
    "TrailingZeros",
    "Reversed",
    "Put",
    "Without",
    "WithCopy",
    "WithoutCopy",
    "Sides",
];

fn size<'a>(term: Term) -> Value<'a> {
    Value::Data(term, Kind::Int(Width::USIZE).ty())
}

fn text<'a>(term: Term) -> Value<'a> {
    Value::Data(term, Kind::Str.ty())
}

impl<'a> Machine<'a> {
    pub(super) fn native(&mut self, path: &'a syn::ExprPath, args: Vec<Value<'a>>) -> Flow<'a> {
        let last = &path.path.segments[path.path.segments.len() - 1];
        let (name, given) = (name_of(&last.ident), self.lower_arguments(angled(&last.arguments)));
        let mut found = match given.first() {
            Some(ty) => self.typed_native(&name, ty, &args)?,
            None => self.value_native(&name, &args, address(path))?,
        };
        for more in [Self::collection_native, Self::task_native, Self::heap_native] {
            if found.is_none() {
                found = more(self, &name, &args)?;
            }
        }
        found.map_or_else(|| self.step_native(&name, &args), Ok)
    }

    /// A string that the source writes out, such as a name.
    pub(crate) fn written_text(&mut self, value: &Value<'a>) -> Flow<'a, Rc<str>> {
        match self.known(value)?.as_str() {
            Some(text) => Ok(text.clone()),
            None => self.hole("this name must be a string that is written out"),
        }
    }

    /// The place that a reference names. Any other value gets one.
    pub(super) fn target(&mut self, value: &Value<'a>) -> Place {
        match value {
            Value::Ref(place) | Value::Guard(place, _) => self.referent(place),
            other => self.allocate("value", Role::Copy, other.clone()),
        }
    }

    fn width_of(&mut self, ty: &Ty) -> Flow<'a, Width> {
        match self.width(ty) {
            Some(width) => Ok(width),
            None => self.hole(format!("this is supported for integers, and not for {}", self.describe(ty))),
        }
    }

    /// Whether the conversion only puts the value into a cell, a lock, an atomic, a pointer or an `Option`.
    fn wraps(&mut self, ty: &Ty, value: &Value<'a>) -> bool {
        let (given, content) = (self.type_of(value), self.types.arg(ty, 0));
        self.adt_of(ty).is_some_and(|adt| adt.derives("Transparent") || adt.is_library("Option"))
            && self.types.kind(&given).is_some()
            && self.types.may_be(&given, &content)
            && !self.types.may_be(&given, ty)
    }

    /// Whether nothing can tell a value of the type from its clone, or notice when one is made or dropped.
    fn is_plain(&self, ty: &Ty) -> bool {
        !self.is_interior(ty)
            && !self.needs_drop(ty)
            && !self.type_has(ty, &|machine, ty| machine.user_member(ty, "clone").is_some())
    }

    fn typed_native(&mut self, name: &str, ty: &Ty, args: &[Value<'a>]) -> Flow<'a, Option<Value<'a>>> {
        Ok(Some(match (name, args) {
            ("default", []) => self.default_of(ty)?,
            ("convert", [value]) if self.wraps(ty, value) => match self.derives(ty, "Transparent") {
                true => self.call_member(ty, "new", args.to_vec())?,
                false => self.construct(ty.clone(), 1, args.to_vec()),
            },
            ("convert", [value]) => self.convert(value.clone(), ty)?,
            ("is_plain", []) => boolean(Term::bool(self.is_plain(ty))),
            ("least", []) => Value::Data(Term::int(self.width_of(ty)?.range().0), ty.clone()),
            ("greatest", []) => Value::Data(Term::int(self.width_of(ty)?.range().1), ty.clone()),
            ("bits", []) => Value::Data(
                Term::int(self.width_of(ty)?.bits.into()),
                Kind::Int(Width { bits: 32, is_signed: false }).ty(),
            ),
            ("is_within", [value]) => {
                let is_typed = self.types.peek(&self.type_of(value)) != self.types.peek(ty);
                let (number, width) =
                    (if is_typed { self.integer(value)? } else { self.known(value)? }, self.width_of(ty)?);
                boolean(self.in_range(&number, width))
            }
            ("is_open", []) => boolean(Term::bool(self.types.kind(ty).is_none() && !self.types.is_final)),
            ("same", [value]) => {
                self.expect(value, ty);
                self.snapshot(value)
            }
            ("only", [item]) => {
                self.expect(item, &self.types.arg(ty, 0));
                Value::Data(Term::new(Head::Set, [self.key(item)?]), ty.clone())
            }
            ("retyped", [Value::Data(term, _)]) => Value::Data(term.clone(), ty.clone()),
            ("retyped", [Value::Parts(_, variant, parts)]) => {
                Value::Parts(ty.clone(), *variant, parts.clone())
            }
            ("retyped", [other]) => return self.baffled(other),
            _ => return self.typed_heap_native(name, ty),
        }))
    }

    fn value_native(&mut self, name: &str, args: &[Value<'a>], route: usize) -> Flow<'a, Option<Value<'a>>> {
        Ok(Some(match (name, args) {
            ("clone", [value]) => {
                let place = self.target(value);
                self.cloned(&place)?
            }
            ("snapshot", [value]) => self.snapshot(value),
            ("read", [Value::Ref(place)]) => {
                self.note_departure(place);
                self.read(place)
            }
            ("put", [Value::Ref(place), value]) => self.write(place, value.clone()).map(|()| unit())?,
            ("content", [value]) if self.adt_of(&self.type_of(value)).is_some() => {
                self.project(value, &Step::Part(0, 0))
            }
            ("content", [value]) => value.clone(),
            ("discriminant", [value]) => Value::Data(
                self.discriminant(&self.snapshot(value))?,
                Kind::Int(Width { is_signed: true, ..Width::USIZE }).ty(),
            ),
            ("text", [value]) => self.display(value),
            ("text_length", [value]) => size(self.known(value)?.length()),
            ("joined", [one, other]) => text(self.known(one)?.concat(&self.known(other)?)),
            ("check", [holds, message]) => {
                let message = self.encode(message).ok().and_then(|message| message.as_str().cloned());
                let holds = self.known(holds)?;
                self.check(&holds, message.as_deref().unwrap_or("expect failed")).map(|()| unit())?
            }
            ("exact" | "fits", [operation, one, other]) => {
                let (operation, ty) = (self.written_text(operation)?, self.type_of(one));
                // A running sum may be out of its type's range, so no range is noted for the operands of `exact`.
                let term = |machine: &mut Self, value| {
                    if name == "fits" { machine.integer(value) } else { machine.known(value) }
                };
                let (one, other, width) = (term(self, one)?, term(self, other)?, self.width_of(&ty)?);
                if name == "fits" {
                    boolean(self.fits(&operation, &one, &other, width))
                } else {
                    Value::Data(self.exact(&operation, &one, &other, width), ty)
                }
            }
            ("sum_fits", [sum]) => {
                let (term, width) = (self.known(sum)?, self.width_of(&self.type_of(sum))?);
                self.state.facts.limit(&term, (0, i128::MAX));
                boolean(self.total_fits(&term, width))
            }
            ("wrap", [value]) => {
                let (number, width) = (self.known(value)?, self.width_of(&self.type_of(value))?);
                Value::Data(self.wrapped(&number, width), Kind::Int(width).ty())
            }
            ("unsigned", [value]) => Value::Data(
                self.known(value)?,
                Kind::Int(Width { is_signed: false, ..self.width_of(&self.type_of(value))? }).ty(),
            ),
            ("apply", [operator, operands @ ..]) => {
                let operator = self.written_text(operator)?;
                let Some(operator) = OPERATORS.into_iter().find(|known| **known == *operator) else {
                    return Ok(None);
                };
                let terms =
                    operands.iter().map(|operand| self.term(operand)).collect::<Flow<'a, Vec<_>>>()?;
                Value::Data(Term::new(Head::Call(operator), terms), self.type_of(&operands[0]))
            }
            ("is_backwards", []) => {
                boolean(Term::bool(self.frame.sink.as_ref().is_some_and(|(_, is_backwards)| *is_backwards)))
            }
            ("reversed", [Value::Code(code)]) => match &**code {
                Code::Suspended(function, frame, args, is_reversed) => {
                    Value::code(Code::Suspended(*function, frame.clone(), args.clone(), !is_reversed))
                }
                _ => return Ok(None),
            },
            ("is_range", [value]) => boolean(Term::bool(self.adt_of(&self.type_of(value)).is_some())),
            ("options", [options])
                if self.adt_of(&self.type_of(options)).is_some_and(|adt| adt.is_library("Range"))
                    && self.letters(options).is_none() =>
            {
                let source = self.numbers(options, false)?;
                let ends = source.set.args().iter().map(|end| end.offset(source.shift));
                Value::Data(Term::new(Head::Range, ends), Kind::Set(Order::Hashed).of([source.element]))
            }
            ("options", [options]) => self.call_library("option_set", route, vec![self.snapshot(options)])?,
            _ => return self.iterator_native(name, args, route),
        }))
    }

    fn collection_native(&mut self, name: &str, args: &[Value<'a>]) -> Flow<'a, Option<Value<'a>>> {
        let Some(first) = args.first() else { return Ok(None) };
        let ty = self.type_of(first);
        let element = self.types.arg(&ty, 0);
        Ok(Some(match (name, &args[1..]) {
            ("length", []) => size(self.length(first)?),
            ("at", [index]) => {
                let (place, index) = (self.target(first), self.known(index)?);
                Value::Ref(self.item_at(&place, &index)?)
            }
            ("entry", [key]) => Value::Ref(self.target(first).then(Step::Key(self.known(key)?))),
            ("between", [from, to]) => {
                let (from, to) = (self.known(from)?, self.known(to)?);
                self.between(&self.read_through(first), &from, &to)
            }
            ("concat", [other]) => {
                self.types.unify(&element, &self.types.arg(&self.type_of(other), 0));
                match (first, other) {
                    (Value::Parts(_, _, one), Value::Parts(_, _, other)) => {
                        Value::Parts(Kind::Vec.of([element]), 0, [&one[..], other].concat().into())
                    }
                    _ => Value::Data(self.term(first)?.concat(&self.term(other)?), Kind::Vec.of([element])),
                }
            }
            ("sorted", [is_before]) => {
                let order = self.formula(&["a", "b"], &|machine, sides| {
                    machine.apply(
                        is_before,
                        sides.iter().map(|side| machine.data(side.clone(), element.clone())).collect(),
                    )
                })?;
                Value::Data(Term::call("Sorted", [&self.term(first)?, &order]), ty)
            }
            ("key", []) => Value::Data(self.key(first)?, ty),
            ("size", []) => size(Term::call("Cardinality", [&self.known(first)?])),
            ("has", [item]) => boolean(self.key(item)?.is_in(&self.known(first)?)),
            ("is_subset", [other]) => {
                boolean(Term::new(Head::Subset, [self.known(first)?, self.known(other)?]))
            }
            ("union", [other]) => Value::Data(self.known(first)?.union(&self.known(other)?), ty),
            ("minus", [other]) => Value::Data(self.known(first)?.without(&self.known(other)?), ty),
            ("intersect", [other]) => {
                Value::Data(Term::new(Head::Intersect, [self.known(first)?, self.known(other)?]), ty)
            }
            ("first" | "last", []) => {
                let set = self.known(first)?;
                let extreme = self.extreme(&set, &element, name == "last")?;
                self.state.facts.assume(&extreme.is_in(&set));
                self.data(extreme, element)
            }
            ("keys", []) => {
                let order =
                    if let Some(Kind::Map(order)) = self.types.peek(&ty) { order } else { Order::Hashed };
                Value::Data(self.known(first)?.domain(), Kind::Set(order).of([element]))
            }
            _ => return Ok(None),
        }))
    }

    /// What a reference refers to, with the references inside it left alone.
    pub(crate) fn read_through(&self, value: &Value<'a>) -> Value<'a> {
        if let Value::Ref(place) | Value::Guard(place, _) = value {
            self.read(&self.referent(place))
        } else {
            value.clone()
        }
    }
}
