//! Slots: reading, writing, moving, borrowing, and their scopes.

use std::rc::Rc;

use super::{Code, Flow, Jump, Layout, Machine, Place, Role, Slot, Step, Value, opaque};
use crate::term::{Head, Term};
use crate::types::{Kind, Ty};

impl<'a> Machine<'a> {
    /// A slot that belongs to no scope.
    pub(crate) fn allocate(&mut self, name: &str, role: Role, value: Value<'a>) -> Place {
        self.state.slots.push(Slot { value, name: name.into(), role });
        Place::of(self.state.slots.len() - 1)
    }

    pub(super) fn declare(&mut self, name: &str, role: Role, value: Value<'a>) {
        let slot = self.allocate(name, role, value).slot;
        self.state.live.push(slot);
        self.frame.names.add(name, slot);
    }

    pub(crate) fn temporary(&mut self, value: Value<'a>) -> Place {
        let place = self.allocate("value", Role::Temporary, value);
        self.state.live.push(place.slot);
        place
    }

    pub(crate) fn set_slot(&mut self, slot: usize, value: Value<'a>) {
        self.state.slots.set(slot, value);
    }

    /// The place under the name that it has in the end.
    pub(super) fn real(&self, place: &Place) -> Place {
        match self.state.slots.get(place.slot).map(|slot| &slot.value) {
            Some(Value::Alias(target)) => {
                Place { slot: target.slot, path: [&target.path[..], &place.path].concat() }
            }
            _ => place.clone(),
        }
    }

    /// Code that compiles reads only what exists, so anything else comes back as a mystery.
    pub(crate) fn read(&self, place: &Place) -> Value<'a> {
        let place = self.real(place);
        let whole = self.state.slots.get(place.slot).map_or(Value::Gone, |slot| slot.value.clone());
        match place.path.iter().fold(whole, |value, step| self.project(&value, step)) {
            Value::Data(term, ty) => Value::Data(self.state.facts.resolve(&term), ty),
            value => value,
        }
    }

    pub(crate) fn project(&self, value: &Value<'a>, step: &Step) -> Value<'a> {
        let unknown = || opaque(Kind::Foreign.ty(), "a part of a value that the model cannot look into");
        match (value, step) {
            (_, Step::Slice(from, to)) => self.between(value, from, to),
            (Value::Parts(_, variant, parts), Step::Part(wanted, field)) if variant == wanted => {
                parts.get(*field).cloned().unwrap_or_else(unknown)
            }
            (Value::Parts(ty, _, items), Step::Key(key)) => {
                match (position(key, items.len()), self.encode(value)) {
                    (Some(at), _) => items[at].clone(),
                    (None, Ok(term)) => self.data(term.at(key), self.types.arg(ty, 0)),
                    (None, Err(culprit)) => {
                        if let Value::Opaque(..) = culprit {
                            culprit
                        } else {
                            unknown()
                        }
                    }
                }
            }
            (Value::Data(term, ty), Step::Key(key)) => {
                let is_map = matches!(self.types.peek(ty), Some(Kind::Map(_)));
                self.data(self.state.facts.resolve(term).at(key), self.types.arg(ty, usize::from(is_map)))
            }
            (Value::Data(term, ty), Step::Part(variant, field)) => {
                let route = Layout::route(self, ty, *variant, *field);
                let part =
                    route.iter().fold(self.state.facts.resolve(term), |term, selector| selector.get(&term));
                self.data(part, self.field_type(ty, *variant, *field))
            }
            (Value::Table(shape), Step::Columns) => (**shape).clone(),
            (Value::Table(shape), Step::Key(id)) => shape.map_leaves(&mut |column| column.at(id)),
            (Value::Opaque(ty, mystery), Step::Part(variant, field)) => {
                Value::Opaque(self.field_type(ty, *variant, *field), mystery.clone())
            }
            (Value::Opaque(_, mystery), _) => Value::Opaque(Kind::Foreign.ty(), mystery.clone()),
            (Value::Gone, _) => Value::Gone,
            _ => unknown(),
        }
    }

    pub(crate) fn data(&self, term: Term, ty: Ty) -> Value<'a> {
        match self.types.peek(&ty) {
            Some(Kind::Foreign | Kind::Code) => opaque(ty, "a value of a type that the model cannot hold"),
            _ => Value::Data(term, ty),
        }
    }

    pub(crate) fn write(&mut self, place: &Place, value: Value<'a>) -> Flow<'a, ()> {
        self.note_departure(place);
        self.store(place, value)
    }

    /// Writes another form of the value that is there.
    pub(crate) fn store(&mut self, place: &Place, value: Value<'a>) -> Flow<'a, ()> {
        let place = self.real(place);
        let Some(slot) = self.state.slots.get(place.slot).filter(|slot| slot.role != Role::Copy).cloned()
        else {
            return self.hole("a change through this reference is not supported");
        };
        if value.refers() {
            self.state.pinned = self.state.slots.len();
        }
        let whole = self.updated(&slot.value, &place.path, value)?;
        self.set_slot(place.slot, whole);
        Ok(())
    }

    fn updated(&mut self, old: &Value<'a>, path: &[Step], value: Value<'a>) -> Flow<'a> {
        let Some((step, rest)) = path.split_first() else { return Ok(value) };
        let part = self.updated(&self.project(old, step), rest, value)?;
        Ok(match (old, step) {
            (_, Step::Slice(from, to)) => self.spliced(old, from, to, &part)?,
            (Value::Parts(ty, variant, parts), _) => {
                let at = match step {
                    Step::Part(_, field) => Some(*field).filter(|field| *field < parts.len()),
                    Step::Key(key) => position(key, parts.len()),
                    Step::Slice(..) | Step::Columns => None,
                };
                let Some(at) = at else {
                    let whole = Value::Data(self.term(old)?, ty.clone());
                    return self.updated(&whole, std::slice::from_ref(step), part);
                };
                let mut parts = parts.to_vec();
                parts[at] = part;
                Value::Parts(ty.clone(), *variant, parts.into())
            }
            (Value::Data(term, ty), Step::Key(key)) => {
                Value::Data(self.state.facts.resolve(term).except(key, &self.term(&part)?), ty.clone())
            }
            // A value is laid open when a part of it is moved out.
            (Value::Data(_, ty), Step::Part(variant, field))
                if part.any(&mut |it| matches!(it, Value::Gone)) =>
            {
                let count = self
                    .adt_of(ty)
                    .map_or(self.types.args(ty).len(), |adt| adt.variants[*variant].fields.len());
                let mut parts: Vec<_> =
                    (0..count).map(|at| self.project(old, &Step::Part(*variant, at))).collect();
                parts[*field] = part;
                Value::Parts(ty.clone(), *variant, parts.into())
            }
            (Value::Data(term, ty), Step::Part(variant, field)) => {
                let (route, new) = (Layout::route(self, ty, *variant, *field), self.term(&part)?);
                Value::Data(Layout::put(&self.state.facts.resolve(term), &route, new), ty.clone())
            }
            (Value::Table(_), Step::Columns) => Value::Table(Rc::new(part)),
            (Value::Table(shape), Step::Key(id)) => Value::Table(Rc::new(self.with_row(shape, id, &part)?)),
            (Value::Opaque(..), _) => old.clone(),
            _ => return self.baffled(old),
        })
    }

    fn with_row(&mut self, shape: &Value<'a>, id: &Term, row: &Value<'a>) -> Flow<'a> {
        Ok(match shape {
            Value::Data(column, ty) => Value::Data(column.except(id, &self.term(row)?), ty.clone()),
            Value::Parts(ty, variant, parts) => {
                let parts = parts
                    .iter()
                    .enumerate()
                    .map(|(at, part)| self.with_row(part, id, &self.project(row, &Step::Part(0, at))));
                Value::Parts(ty.clone(), *variant, parts.collect::<Flow<'a, _>>()?)
            }
            other => other.clone(),
        })
    }

    /// Whether it matters who has the value: it holds a lock, has a destructor, or is used up by a loop.
    fn is_owning(&self, value: &Value<'a>) -> bool {
        self.holds_droppable(value)
            || value.any(&mut |part| match part {
                Value::Guard(..) => true,
                Value::Code(code) => matches!(**code, Code::Suspended(..)),
                Value::Parts(ty, ..) => self.shares(ty),
                _ => false,
            })
    }

    /// Moves or copies the value out of the place.
    pub(crate) fn take(&mut self, place: &Place) -> Flow<'a> {
        let value = self.read(place);
        if !self.is_owning(&value) || (self.frame.copies_items && self.holds_droppable(&value)) {
            return Ok(value);
        }
        // Only the library takes an item out of its collection, and through a reference it puts another there.
        let real = self.real(place);
        let is_in_data = |at: usize| {
            let whole = || self.read(&Place { slot: real.slot, path: real.path[..at].to_vec() });
            matches!(real.path[at], Step::Key(_)) && !matches!(whole(), Value::Parts(..))
        };
        if !(0..real.path.len()).any(is_in_data) {
            self.write(place, Value::Gone)?;
        } else if self.frame.names.slots().any(|own| own == real.slot) && self.holds_droppable(&value) {
            return self.hole("this is not supported for items that have a destructor");
        }
        Ok(value)
    }

    pub(crate) fn borrow(&self, place: &Place) -> Value<'a> {
        match self.read(place) {
            value @ Value::Ref(_) => value,
            Value::Guard(content, _) => Value::Ref(content),
            value @ Value::Opaque(..) => value,
            value if self.is_interior(&self.type_of(&value)) || self.is_owning(&value) => {
                Value::Ref(place.clone())
            }
            value => value,
        }
    }

    /// Follows references and guards.
    pub(crate) fn referent(&self, place: &Place) -> Place {
        match self.read(place) {
            Value::Ref(target) | Value::Guard(target, _) => self.referent(&target),
            _ => place.clone(),
        }
    }

    /// Follows references, guards and smart pointers.
    pub(crate) fn pointee(&self, place: &Place) -> Place {
        let place = self.referent(place);
        if self.is_pointer(&place) { self.pointee(&self.behind(&place)) } else { place }
    }

    pub(super) fn is_pointer(&self, place: &Place) -> bool {
        self.adt_of(&self.type_of(&self.read(place))).is_some_and(|adt| adt.derives("Pointer"))
    }

    /// The value with every reference in it replaced by what it refers to now.
    pub(crate) fn snapshot(&self, value: &Value<'a>) -> Value<'a> {
        match value {
            Value::Ref(place) | Value::Guard(place, _) => self.snapshot(&self.read(place)),
            Value::Parts(ty, variant, parts) if value.refers() => {
                Value::Parts(ty.clone(), *variant, parts.iter().map(|part| self.snapshot(part)).collect())
            }
            _ => value.clone(),
        }
    }

    /// Ends the lives of the slots from position `mark` on: all of them, or only the temporaries.
    pub(super) fn release(&mut self, mark: usize, all: bool) -> Flow<'a, ()> {
        for at in (mark..self.state.live.len()).rev() {
            let slot = self.state.live[at];
            if all || self.state.slots[slot].role == Role::Temporary {
                if self.has_destructors {
                    self.drop_at(&Place::of(slot))?;
                }
                self.state.live.remove(at);
            }
        }
        Ok(())
    }

    /// Runs `work`, and then drops the locals and temporaries that it made.
    pub(crate) fn scoped(&mut self, work: impl FnOnce(&mut Self) -> Flow<'a>) -> Flow<'a> {
        let (mark, names) = (self.state.live.len(), self.frame.names.clone());
        let flow = work(self);
        self.frame.names = names;
        match flow {
            Ok(value) => self.holding(value, mark),
            Err(Jump::To(target, value)) => Err(Jump::To(target, self.holding(value, mark)?)),
            _ => flow,
        }
    }

    /// A destructor may end the turn, so the result waits in a slot meanwhile.
    fn holding(&mut self, value: Value<'a>, mark: usize) -> Flow<'a> {
        if !self.has_destructors {
            self.state.live.truncate(mark);
            return Ok(value);
        }
        let held = self.allocate("result", Role::Fixed, value);
        self.state.live.insert(mark, held.slot);
        self.release(mark + 1, true)?;
        self.state.live.truncate(mark);
        Ok(self.read(&held))
    }

    /// The term of an integer, of which the range of its type is noted.
    pub(super) fn integer(&mut self, value: &Value<'a>) -> Flow<'a, Term> {
        let term = self.term(&self.snapshot(value))?;
        let is_atom = !matches!(term.head(), Head::Int(_) | Head::Add | Head::Subtract | Head::Multiply);
        if let (true, Some(Kind::Int(width))) = (is_atom, self.types.peek(&self.type_of(value))) {
            self.state.facts.limit(&term, width.range());
        }
        Ok(term)
    }
}

fn position(key: &Term, length: usize) -> Option<usize> {
    usize::try_from(key.as_int()? - 1).ok().filter(|at| *at < length)
}
