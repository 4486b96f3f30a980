//! Values of which it matters who has them: dropping, cloning, and what closures and collections own.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use specula_source::signature::words;

use super::{Code, Flow, Frame, Machine, Names, Place, Role, Step, Value, unit};
use crate::program::{Definition, Function, LIBRARY_SCOPE, address, name_of};
use crate::term::Term;
use crate::types::{Kind, Ty};

/// The library's `impl` blocks that copy items about as they please, and so neither move nor drop them.
const COLLECTIONS: &str = "Sequence VecDeque BinaryHeap Set Map Collection Entry OccupiedEntry VacantEntry";

/// Their functions that end up with each item in exactly one place all the same.
const PRESERVING: &str = "len is_empty reserve shrink_to_fit as_slice as_mut_slice make_contiguous iter iter_mut \
    get get_mut first first_mut last last_mut front front_mut back back_mut push push_back push_front pop pop_back \
    pop_front insert remove remove_entry swap swap_remove split_off drain reverse contains_key keys values values_mut \
    entry first_key_value last_key_value pop_first pop_last first_entry last_entry";

/// The same for sequences only: a map drops the value of a key that comes twice.
const PRESERVING_IN_ORDER: &str = "add_item extend from_iter append";

#[derive(Default)]
pub(super) struct Droppable(RefCell<FxHashMap<Ty, bool>>);

fn lists(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}

impl<'a> Code<'a> {
    /// The frame of a closure or a future, with the slots that it owns.
    pub(super) fn frame(&self) -> Option<&Frame<'a>> {
        match self {
            Code::Closure(_, frame) | Code::Async(_, frame, _) | Code::Call(_, frame) => Some(frame),
            Code::Path(..) | Code::Suspended(..) => None,
        }
    }

    /// The address of its code.
    pub(super) fn syntax(&self) -> usize {
        match self {
            Code::Closure(closure, _) => address(*closure),
            Code::Async(block, ..) => address(*block),
            Code::Path(path, _) => address(*path),
            Code::Call(function, _) | Code::Suspended(function, ..) => address(function.body),
        }
    }

    fn with_frame(&self, frame: Frame<'a>) -> Value<'a> {
        Value::code(match self {
            Code::Closure(closure, _) => Code::Closure(closure, frame),
            Code::Async(block, _, marked) => Code::Async(block, frame, *marked),
            Code::Call(function, _) => Code::Call(*function, frame),
            Code::Path(path, _) => Code::Path(path, frame),
            Code::Suspended(function, _, args, back) => {
                Code::Suspended(*function, frame, args.clone(), *back)
            }
        })
    }
}

impl<'a> Machine<'a> {
    /// Whether dropping a value of the type runs any code.
    pub(crate) fn needs_drop(&self, ty: &Ty) -> bool {
        let ty = self.types.shallow(ty);
        if !self.has_destructors || matches!(ty, Ty::Open(_) | Ty::Of(Kind::Bool | Kind::Int(_), _)) {
            return false;
        }
        if let Some(known) = self.droppable.0.borrow().get(ty) {
            return *known;
        }
        let found = self.type_has(ty, &|machine, ty| machine.has_destructor(ty) || machine.is_counted(ty));
        if found || self.is_settled(ty) {
            self.droppable.0.borrow_mut().insert(ty.clone(), found);
        }
        found
    }

    pub(super) fn holds_droppable(&self, value: &Value<'a>) -> bool {
        self.has_destructors
            && value.any(&mut |part| match part {
                Value::Data(_, ty) => self.needs_drop(ty),
                Value::Parts(ty, ..) => self.has_destructor(ty),
                Value::Code(code) => match (&**code, code.frame()) {
                    (Code::Suspended(_, _, args, _), _) => args.iter().any(|arg| self.holds_droppable(arg)),
                    (_, frame) => frame.is_some_and(|frame| {
                        frame.captured.iter().any(|slot| self.holds_droppable(&self.read(&Place::of(*slot))))
                    }),
                },
                _ => false,
            })
    }

    pub(crate) fn drop_at(&mut self, place: &Place) -> Flow<'a, ()> {
        let value = self.read(place);
        if self.frame.copies_items || !self.holds_droppable(&value) {
            return Ok(());
        }
        let ty = self.type_of(&value);
        if let Value::Code(code) = &value {
            return self.drop_code(code);
        }
        if self.is_counted(&ty) {
            return self.on_cell("release_cell", &value).map(drop);
        }
        if self.is_pointer(place) {
            self.note_departure(place);
        }
        if !place.path.iter().any(|step| matches!(step, Step::Key(key) if !key.is_literal())) {
            return self.drop_whole(&ty, &|_| place.clone());
        }
        // In a slot, the item's index is kept up to date if a destructor ends the turn.
        let drop_item = |machine: &mut Self| {
            let held = machine.temporary(Value::Ref(place.clone()));
            machine.drop_whole(&ty, &|machine| machine.referent(&held)).map(|()| unit())
        };
        self.scoped(drop_item).map(drop)
    }

    /// Runs the destructor of the value at `place`, and then drops its parts.
    fn drop_whole(&mut self, ty: &Ty, place: &dyn Fn(&Self) -> Place) -> Flow<'a, ()> {
        if self.has_destructor(ty) {
            self.call_member(ty, "drop", vec![Value::Ref(place(self))])?;
        }
        let is_sequence = self.types.peek(ty).is_some_and(Kind::is_sequence);
        match self.read(&place(self)) {
            Value::Parts(_, variant, parts) => (0..parts.len()).try_for_each(|at| {
                let step =
                    if is_sequence { Step::Key(Term::int(at as i128 + 1)) } else { Step::Part(variant, at) };
                self.drop_at(&place(self).then(step))
            }),
            _ if self.adt_of(ty).is_some() || self.types.peek(ty) == Some(Kind::Tuple) => {
                let drop_fields = |machine: &mut Self| {
                    let (variant, count) = machine.variant_at(&place(machine))?;
                    (0..count)
                        .try_for_each(|at| machine.drop_at(&place(machine).then(Step::Part(variant, at))))?;
                    Ok(unit())
                };
                self.joined(&drop_fields).map(drop)
            }
            _ => self.on_collection("drop", &place(self)).map(drop),
        }
    }

    fn drop_code(&mut self, code: &Code<'a>) -> Flow<'a, ()> {
        let owned: Vec<_> = match (code, code.frame()) {
            (Code::Suspended(_, _, args, _), _) => {
                args.iter().map(|arg| self.allocate("items", Role::Mutable, arg.clone()).slot).collect()
            }
            (_, frame) => frame.map_or(Vec::new(), |frame| frame.captured.to_vec()),
        };
        self.drop_slots(&owned)
    }

    pub(super) fn drop_slots(&mut self, slots: &[usize]) -> Flow<'a, ()> {
        for slot in slots {
            let place = Place::of(*slot);
            if self.holds_droppable(&self.read(&place)) {
                self.drop_at(&place)?;
                // What the set-up has built cannot be forgotten, but it is not used again.
                if *slot >= self.scheduling.shared {
                    self.set_slot(*slot, Value::Gone);
                }
            }
        }
        Ok(())
    }

    /// Decides which variant stands at the place, and gives its number of fields too.
    fn variant_at(&mut self, place: &Place) -> Flow<'a, (usize, usize)> {
        let value = self.read(place);
        let ty = self.type_of(&value);
        let Some(adt) = self.adt_of(&ty) else { return Ok((0, self.types.args(&ty).len())) };
        for (at, variant) in adt.variants.iter().enumerate() {
            let is_variant = self.is_variant(&value, at)?;
            if at + 1 == adt.variants.len() || self.branch(&is_variant)? {
                return Ok((at, variant.fields.len()));
            }
        }
        Err(super::Jump::Ended)
    }

    fn on_cell(&mut self, function: &str, pointer: &Value<'a>) -> Flow<'a> {
        let map = self.counted_in(&self.type_of(pointer)).cloned().map_or(Value::Gone, Value::Ref);
        let (route, number) = (self.route_for(function, pointer), self.term(pointer)?);
        let number = Value::Data(number, Kind::Int(crate::types::Width::USIZE).ty());
        self.call_library(function, route, vec![map, number])
    }

    /// Tells the types of a call that the source does not spell out from those of others.
    fn route_for(&self, function: &str, value: &Value<'a>) -> usize {
        use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
        let ty = self.type_of(value);
        let kinds: Vec<_> = self.types.args(&ty).iter().chain([&ty]).map(|ty| self.types.peek(ty)).collect();
        BuildHasherDefault::<DefaultHasher>::default().hash_one((function, kinds)) as usize
    }

    /// The library's `{name}_sequence` or `{name}_map`, which minds the items' destructors.
    fn careful(&self, name: &str, ty: &Ty) -> Option<String> {
        let family = match self.types.peek(ty)? {
            Kind::Vec | Kind::Deque | Kind::Array => "sequence",
            Kind::Map(_) => "map",
            _ => return None,
        };
        Some(format!("{name}_{family}"))
            .filter(|name| matches!(self.program.library(name), Some(Definition::Function(_))))
    }

    fn on_collection(&mut self, name: &str, place: &Place) -> Flow<'a> {
        let value = self.read(place);
        match self.careful(name, &self.type_of(&value)) {
            Some(function) => {
                self.call_library(&function, self.route_for(name, &value), vec![Value::Ref(place.clone())])
            }
            None => {
                self.hole(format!("`{name}` of a set or a heap whose items have a destructor or are shared"))
            }
        }
    }

    pub(super) fn copies_items(&self, function: &Function<'a>) -> bool {
        let owner = function.owner.filter(|_| self.has_destructors && function.scope == LIBRARY_SCOPE);
        owner.is_some_and(|owner| {
            matches!(&*self.program.impls[owner].syntax.self_ty,
                syn::Type::Path(ty) if lists(COLLECTIONS, &name_of(&ty.path.segments[0].ident)))
        })
    }

    /// Stands in for a function that copies items, where those have destructors and it would lose or repeat one.
    pub(super) fn in_place_of(
        &mut self,
        function: &Function<'a>,
        frame: &Frame<'a>,
        args: &[Value<'a>],
    ) -> Flow<'a, Option<Value<'a>>> {
        let own = frame.generics.iter().rfind(|(name, _)| &**name == "Self").map(|(_, ty)| ty.clone());
        let holds =
            |arg: &Value<'a>| !matches!(arg, Value::Code(_)) && self.holds_droppable(&self.read_through(arg));
        let Some(ty) = own.filter(|_| args.iter().any(holds)) else { return Ok(None) };
        let name = name_of(&function.signature.ident);
        if let Some(careful) = self.careful(&name, &ty) {
            return self.call_library(&careful, frame.context as usize, args.to_vec()).map(Some);
        }
        let is_preserving = match self.types.peek(&ty) {
            Some(Kind::Set(_) | Kind::Heap) => false,
            Some(kind) if kind.is_sequence() && lists(PRESERVING_IN_ORDER, &name) => true,
            _ => lists(PRESERVING, &name),
        };
        if is_preserving || self.frame.copies_items {
            return Ok(None);
        }
        self.hole(format!("`{name}` is not supported for a collection whose items have a destructor"))
    }

    /// What a derived `Clone` gives.
    pub(super) fn cloned(&mut self, place: &Place) -> Flow<'a> {
        let value = self.read(place);
        let ty = self.type_of(&value);
        let has_own = |machine: &Self, ty: &Ty| !machine.exact_members(ty, "clone").is_empty();
        match &value {
            Value::Ref(_) | Value::Opaque(..) => Ok(value),
            Value::Code(_) if self.holds_droppable(&value) => {
                self.hole("a clone of a closure that owns a value with a destructor")
            }
            _ if self.is_counted(&ty) => self.on_cell("retain_cell", &value).map(|_| value),
            _ if self.shares(&ty) => Ok(self.alias(place)),
            _ if self.is_pointer(place) => Ok(value),
            _ if !self.type_has(&ty, &|machine, ty| has_own(machine, ty) || machine.shares(ty)) => Ok(value),
            _ if has_own(self, &ty) => self.call_member(&ty, "clone", vec![self.borrow(place)]),
            _ if self.adt_of(&ty).is_some() || self.types.peek(&ty) == Some(Kind::Tuple) => {
                self.joined(&|machine| {
                    let (variant, count) = machine.variant_at(place)?;
                    let parts = (0..count).map(|at| machine.cloned(&place.then(Step::Part(variant, at))));
                    Ok(Value::Parts(ty.clone(), variant, parts.collect::<Flow<'a, _>>()?))
                })
            }
            _ => self.on_collection("clone", place),
        }
    }

    /// The frame for a closure or an async block. It has only the locals that the body names.
    pub(super) fn capturing(&mut self, moves: bool, body: &dyn quote::ToTokens) -> Flow<'a, Frame<'a>> {
        let (mut names, mut captured) = (Names::default(), Vec::new());
        for word in words(&body) {
            let Some(mut slot) = self.frame.names.find(&word).filter(|_| names.find(&word).is_none()) else {
                continue;
            };
            if moves && let Some(own) = self.capture(slot)? {
                captured.push(own);
                slot = own;
            }
            names.add(&word, slot);
        }
        Ok(Frame { names, captured: captured.into(), ..self.frame.clone() })
    }

    /// Moves a local into a slot that no scope drops, unless clones may refer to it and nothing runs when it goes.
    fn capture(&mut self, slot: usize) -> Flow<'a, Option<usize>> {
        let (place, local) = (Place::of(slot), self.state.slots[slot].clone());
        if self.is_pointer(&place)
            && self.shares(&self.type_of(&local.value))
            && !self.holds_droppable(&local.value)
        {
            return Ok(None);
        }
        let value = self.take(&place)?;
        Ok(Some(self.allocate(&local.name, local.role, value).slot))
    }

    /// The closure or future as one that outlives the set-up. It cannot borrow a local then, so it has moved it.
    pub(super) fn owning(&mut self, value: &Value<'a>) -> Flow<'a> {
        let code = match value {
            Value::Code(code) => code,
            Value::Parts(ty, variant, parts) if value.refers() => {
                let parts = parts.iter().map(|part| self.owning(part)).collect::<Flow<'a, _>>()?;
                return Ok(Value::Parts(ty.clone(), *variant, parts));
            }
            _ => return Ok(value.clone()),
        };
        let Some(frame) = code.frame().filter(|frame| frame.captured.is_empty()) else {
            return Ok(value.clone());
        };
        let mut moved = Vec::new();
        for slot in frame.names.slots().collect::<Vec<_>>().into_iter().rev() {
            if self.holds_droppable(&self.read(&Place::of(slot))) {
                moved.extend(self.capture(slot)?.map(|own| (slot, own)));
            }
        }
        Ok(code.with_frame(moved_frame(frame, &moved)))
    }

    /// Whether two closures or futures are the same code with the same captures.
    pub(crate) fn is_same_work(&self, one: &Value<'a>, other: &Value<'a>) -> bool {
        let (Value::Code(one), Value::Code(other)) = (one, other) else { return self.is_same(one, other) };
        let (Some(ours), Some(theirs)) = (one.frame(), other.frame()) else { return false };
        let slots =
            |frame: &Frame<'a>| frame.names.slots().chain(frame.captured.iter().copied()).collect::<Vec<_>>();
        let is_alike = |(one, other): (usize, usize)| {
            let (value, same) = (self.read(&Place::of(one)), self.read(&Place::of(other)));
            one == other || (ours.captured.contains(&one) && self.is_same_work(&value, &same))
        };
        one.syntax() == other.syntax()
            && ours.context == theirs.context
            && slots(ours).into_iter().zip(slots(theirs)).all(is_alike)
    }

    /// A copy of a closure or future whose captures stand in new slots, where an actor can change them.
    pub(super) fn relocated(&mut self, value: &Value<'a>) -> Value<'a> {
        let code = match value {
            Value::Code(code) => code,
            Value::Parts(ty, variant, parts) if value.refers() => {
                return Value::Parts(
                    ty.clone(),
                    *variant,
                    parts.iter().map(|part| self.relocated(part)).collect(),
                );
            }
            _ => return value.clone(),
        };
        let Some(frame) = code.frame() else { return value.clone() };
        let mut moved = Vec::new();
        for slot in frame.captured.iter() {
            let (local, value) = (self.state.slots[*slot].clone(), self.read(&Place::of(*slot)));
            let value = self.relocated(&value);
            moved.push((*slot, self.allocate(&local.name, local.role, value).slot));
        }
        code.with_frame(moved_frame(frame, &moved))
    }
}

/// The frame as the owner of the second slot of each pair, which it names in place of the first.
fn moved_frame<'a>(frame: &Frame<'a>, moved: &[(usize, usize)]) -> Frame<'a> {
    let mut names = Names::default();
    for (name, slot, _) in frame.names.all().collect::<Vec<_>>().into_iter().rev() {
        names.add(name, moved.iter().find(|(old, _)| old == slot).map_or(*slot, |(_, new)| *new));
    }
    Frame { names, captured: moved.iter().map(|(_, new)| *new).collect::<Rc<_>>(), ..frame.clone() }
}
