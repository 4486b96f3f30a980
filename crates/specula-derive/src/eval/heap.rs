//! Cells that several pointers reach: channels, and what an `Arc` shares once its clones go their own ways.
//!
//! The cells of one type are a map from number to content, and a pointer is such a number. An `Arc` is simply its
//! content, and a clone a reference to that, until a pass finds that this will not do for its type.

use super::{Flow, Machine, Place, Role, Step, Value, boolean, unit};
use crate::term::{Head, Term};
use crate::types::{Kind, Order, Ty, Width};

const COUNTED: &str = "SharedCell";

/// What one pass leaves for the next.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Sharing {
    /// The types of the cells.
    pub cells: Vec<Ty>,
    /// The pointers to which clones refer, and which therefore must stay where they are.
    pub cloned: Vec<Place>,
}

#[derive(Default)]
pub(crate) struct Heap {
    pub learnt: Sharing,
    /// The slot of the map, for each type that was known when the pass began.
    maps: Vec<(Ty, Place)>,
}

impl<'a> Machine<'a> {
    pub(crate) fn make_heap(&mut self, known: &Sharing) {
        self.heap.learnt = known.clone();
        for cell in &known.cells {
            let name = self.adt_of(cell).map(|adt| crate::model::snake_case(&adt.name) + "s");
            let ty = Kind::Map(Order::Sorted).of([Kind::Int(Width::USIZE).ty(), cell.clone()]);
            let empty = Value::Data(Term::new(Head::Map, []), ty);
            let place = self.allocate(&name.unwrap_or_default(), Role::Mutable, empty);
            self.heap.maps.push((cell.clone(), place));
            self.has_destructors = true;
        }
        self.state.pinned = self.state.slots.len();
    }

    fn is_same_type(&self, one: &Ty, other: &Ty) -> bool {
        match (self.types.shallow(one), self.types.shallow(other)) {
            (Ty::Of(kind, args), Ty::Of(same, others)) => {
                kind == same
                    && args.iter().zip(others.iter()).all(|(one, other)| self.is_same_type(one, other))
            }
            (one, other) => one == other,
        }
    }

    pub(super) fn is_settled(&self, ty: &Ty) -> bool {
        self.types.peek(ty).is_some() && self.types.args(ty).iter().all(|arg| self.is_settled(arg))
    }

    fn map_of(&self, cell: &Ty) -> Option<&Place> {
        self.heap.maps.iter().find(|(known, _)| self.is_same_type(known, cell)).map(|(_, place)| place)
    }

    fn want_cells(&mut self, cell: Ty) {
        if !self.heap.learnt.cells.iter().any(|known| self.is_same_type(known, &cell)) {
            self.heap.learnt.cells.push(cell);
        }
    }

    fn is_shared_pointer(&self, ty: &Ty) -> bool {
        self.adt_of(ty).is_some_and(|adt| adt.derives("Pointer") && adt.derives("Transparent"))
    }

    /// The map that a pointer of this type leads into, if it is a number.
    pub(super) fn counted_in(&self, pointer: &Ty) -> Option<&Place> {
        if self.heap.maps.is_empty() || !self.is_shared_pointer(pointer) {
            return None;
        }
        self.map_of(&self.library_type(COUNTED, [self.types.arg(pointer, 0)]))
    }

    pub(crate) fn is_counted(&self, pointer: &Ty) -> bool {
        self.counted_in(pointer).is_some()
    }

    /// Whether the type is an `Arc` or an `Rc` of which a clone cannot be a copy.
    pub(super) fn shares(&self, ty: &Ty) -> bool {
        self.is_shared_pointer(ty) && (self.is_interior(ty) || self.needs_drop(ty))
    }

    /// From the next pass on, pointers of this type are numbers.
    pub(crate) fn want_counted(&mut self, pointer: &Ty) {
        if self.shares(pointer) {
            self.want_cells(self.library_type(COUNTED, [self.types.arg(pointer, 0)]));
        }
    }

    /// What the smart pointer at the place leads to.
    pub(crate) fn behind(&self, pointer: &Place) -> Place {
        let value = self.read(pointer);
        match (self.counted_in(&self.type_of(&value)), self.project(&value, &Step::Part(0, 0)), value) {
            (Some(map), _, Value::Data(number, _)) => map.then(Step::Key(number)).field(0),
            (_, Value::Guard(content, _), _) => content,
            _ => pointer.field(0),
        }
    }

    /// A clone of a pointer that is its content. Only what the set-up has built stays in one place.
    pub(super) fn alias(&mut self, pointer: &Place) -> Value<'a> {
        let place = self.real(pointer);
        let steps = place.path.iter().map(|step| match step {
            Step::Key(_) => Step::Key(Term::int(1)),
            other => other.clone(),
        });
        let place = Place { slot: place.slot, path: steps.collect() };
        if !self.scheduling.is_setting_up && place.slot >= self.scheduling.shared {
            self.want_counted(&self.type_of(&self.read(pointer)));
        } else if !self.heap.learnt.cloned.contains(&place) {
            self.heap.learnt.cloned.push(place);
        }
        Value::Ref(pointer.clone())
    }

    /// The value at the place is moved, replaced or dropped, which no clone that refers into it could follow.
    pub(super) fn note_departure(&mut self, place: &Place) {
        let place = self.real(place);
        for at in 0..self.heap.learnt.cloned.len() {
            let cloned = &self.heap.learnt.cloned[at];
            let is_alike =
                |steps: (&Step, &Step)| matches!(steps, (Step::Key(_), Step::Key(_))) || steps.0 == steps.1;
            if cloned.slot == place.slot
                && cloned.path.len() >= place.path.len()
                && cloned.path.iter().zip(&place.path).all(is_alike)
            {
                self.want_counted(&self.type_of(&self.read(cloned)));
            }
        }
    }

    /// Whether the state may be out of sight while an actor holds the lock at the place.
    pub(super) fn hides_state(&self, lock: &Place) -> bool {
        let slot = self.real(lock).slot;
        self.scheduling.objects.contains(&slot) || self.heap.maps.iter().any(|(_, map)| map.slot == slot)
    }

    pub(super) fn typed_heap_native(&mut self, name: &str, ty: &Ty) -> Flow<'a, Option<Value<'a>>> {
        if ["cells", "is_counted"].contains(&name) && !self.heap.maps.is_empty() && !self.is_settled(ty) {
            self.types.has_doubted = true;
        }
        Ok(Some(match (name, self.map_of(ty)) {
            ("cells", Some(map)) => Value::Ref(map.clone()),
            ("cells", None) => {
                self.want_cells(ty.clone());
                return self.hole("a channel needs a driver, and a type that is known");
            }
            ("is_counted", _) => boolean(Term::bool(self.is_counted(ty))),
            _ => return Ok(None),
        }))
    }

    pub(super) fn heap_native(&mut self, name: &str, args: &[Value<'a>]) -> Flow<'a, Option<Value<'a>>> {
        Ok(Some(match (name, args) {
            ("free_number", [map]) => {
                let used = self.known(map)?.domain();
                let is_free = |number: &i128| Term::int(*number).is_in(&used).as_bool() != Some(true);
                let free = match used.is_literal() {
                    true => Term::int((0..).find(is_free).unwrap_or_default()),
                    false => {
                        let all = Term::int(0).up_to(&Term::call("Cardinality", [&used]));
                        Term::call("Least", [&all.without(&used)])
                    }
                };
                Value::Data(free, Kind::Int(Width::USIZE).ty())
            }
            ("at_start_of_turn", [Value::Ref(place)]) => {
                let whole = self.scheduling.variables.iter().find(|(own, _)| *own == Place::of(place.slot));
                let Some((whole, name)) = whole else { return Ok(Some(self.read(place))) };
                let start = Term::leaf(Head::Variable(name.clone(), self.state.turn.number));
                let start = Value::Data(start, self.type_of(&self.read(whole)));
                place.path.iter().fold(start, |value, step| self.project(&value, step))
            }
            ("drop_in_place", [Value::Ref(place)]) => self.drop_at(place).map(|()| unit())?,
            ("needs_drop", [value]) => boolean(Term::bool(self.holds_droppable(&self.read_through(value)))),
            ("forget", [value]) if value.any(&mut |part| matches!(part, Value::Guard(..))) => {
                return self.hole("a lock's guard is forgotten");
            }
            ("forget", [_]) => unit(),
            ("hides_state", [Value::Ref(place)]) => boolean(Term::bool(self.hides_state(place))),
            ("owning", [code]) => self.owning(code)?,
            ("relocated", [code]) => self.relocated(&self.read_through(code)),
            _ => return Ok(None),
        }))
    }
}
