//! The end of an actor's turn: what it keeps, and the locks that it holds meanwhile.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use super::{Access, Condition, Flow, HELD, Jump, Machine, Pause, Place, Role, Step, Stop, Value, Wait};
use crate::program::{address, name_of};
use crate::term::{Binder, Head, Name, Term};

impl<'a> Machine<'a> {
    /// Gives every variable the value that it has at the start of a turn.
    pub(crate) fn refresh(&mut self) -> Flow<'a, ()> {
        for (place, name) in self.scheduling.variables.clone() {
            let variable = Term::leaf(Head::Variable(name, self.state.turn.number));
            self.store(&place, Value::Data(variable, self.type_of(&self.read(&place))))?;
        }
        Ok(())
    }

    pub(super) fn pause(&mut self, label: &str, wait: Wait) -> Flow<'a, ()> {
        self.refuse_joining()?;
        if self.scheduling.actor.is_none() {
            return self.stop(Stop::Blocked);
        }
        let mut keeper = Keeper {
            key: DefaultHasher::new(),
            turn: self.state.turn.number + 1,
            locals: Vec::new(),
            slots: Vec::new(),
            name: "".into(),
        };
        (&self.route, address(self.site.syntax), wait).hash(&mut keeper.key);
        self.state.live.iter().for_each(|slot| keeper.reach(*slot, self.scheduling.shared));
        let (locks, mut kept) = (self.locks(), Vec::new());
        while let Some(slot) = keeper.slots.get(kept.len()).map(|slot| self.state.slots[*slot].clone()) {
            keeper.name = slot.name.clone();
            kept.push(keeper.keep(self, &slot.value, slot.role == Role::Mutable));
        }
        if self.state.turn.number == self.scheduling.turn {
            let hides_state = locks.iter().any(|(place, _)| self.hides_state(place));
            let locks = locks
                .iter()
                .map(|(place, access)| (self.lock_name(place), self.holding_of(place, *access)))
                .collect();
            let is_inside_call = !self.state.turn.operations.is_empty() && self.state.turn.entered.is_none();
            return Err(Jump::Paused(Rc::new(Pause {
                key: keeper.key.finish(),
                label: label.into(),
                locals: keeper.locals,
                locks,
                is_inside_call,
                wait,
                hides_state,
            })));
        }
        keeper.slots.iter().zip(kept).for_each(|(slot, value)| self.set_slot(*slot, value));
        let turn = &mut self.state.turn;
        (turn.number, turn.event, turn.is_spent, turn.is_fault) = (turn.number + 1, None, false, false);
        turn.entered.iter_mut().flatten().for_each(|(_, value)| *value = None);
        (self.state.conditions, self.state.facts, self.state.lines) = Default::default();
        self.search.stops.clear();
        self.refresh()
    }

    /// The locks whose guards are in scope.
    pub(super) fn locks(&self) -> Vec<(Place, Access)> {
        self.guards().into_iter().map(|(place, access)| (self.real(&place), access)).collect()
    }

    pub(super) fn guards(&self) -> Vec<(Place, Access)> {
        let mut locks = Vec::new();
        for slot in &self.state.live {
            self.state.slots[*slot].value.any(&mut |part| {
                locks.extend(if let Value::Guard(place, access) = part {
                    Some((place.clone(), *access))
                } else {
                    None
                });
                false
            });
        }
        locks
    }

    /// The fields on the way to a place.
    pub(super) fn lock_name(&self, place: &Place) -> Name {
        let (place, mut names) = (self.real(place), Vec::new());
        for (at, step) in place.path.iter().enumerate() {
            let ty = self.type_of(&self.read(&Place { slot: place.slot, path: place.path[..at].to_vec() }));
            if let (Step::Part(variant, field), Some(adt)) =
                (step, self.adt_of(&ty).filter(|adt| !adt.derives("Transparent")))
            {
                names.push(
                    adt.variants[*variant].fields[*field].ident.as_ref().map_or(field.to_string(), name_of),
                );
            }
        }
        let is_first =
            (0..place.slot).all(|slot| self.state.slots[slot].name != self.state.slots[place.slot].name);
        if names.is_empty() {
            names.push(self.state.slots[place.slot].name.to_string());
        }
        names.extend((!is_first || place.path.is_empty()).then(|| place.slot.to_string()));
        names.join(".").into()
    }

    /// A term that differs for any two locks or condition variables.
    pub(super) fn identity(&self, place: &Place) -> Term {
        let keys = self
            .real(place)
            .path
            .into_iter()
            .filter_map(|step| if let Step::Key(key) = step { Some(key) } else { None });
        let (name, keys) = (Term::string(&self.lock_name(place)), keys.collect::<Vec<_>>());
        if keys.is_empty() {
            name
        } else {
            name.concat(&Term::call("ToString", [&Term::new(Head::Seq, keys)]))
        }
    }

    pub(super) fn holding_of(&self, place: &Place, access: Access) -> Term {
        Term::new(
            Head::Seq,
            [self.identity(place), Term::string(if access == Access::Shared { "read" } else { "write" })],
        )
    }

    pub(super) fn is_taken(&mut self, place: &Place, access: Access) -> Term {
        let conflicts = |other: Access| access == Access::Exclusive || other == Access::Exclusive;
        let place = self.real(place);
        let same = |other: &Place| {
            let steps = place.path.iter().zip(&other.path).map(|steps| match steps {
                (Step::Key(one), Step::Key(other)) => one.equals(other),
                (one, other) => Term::bool(one == other),
            });
            Term::new(
                Head::And,
                steps.chain([Term::bool(place.slot == other.slot && place.path.len() == other.path.len())]),
            )
        };
        let own = Term::new(
            Head::Or,
            self.locks().iter().filter(|(_, other)| conflicts(*other)).map(|(other, _)| same(other)),
        );
        let Some(actors) = self
            .scheduling
            .actors
            .clone()
            .filter(|_| self.scheduling.contended.contains(&self.lock_name(&place)))
        else {
            return own;
        };
        let (other, held) =
            (Term::bound(self.level), Term::leaf(Head::Variable(HELD.into(), self.state.turn.number)));
        let kinds = [Access::Exclusive, Access::Shared].into_iter().filter(|kind| conflicts(*kind));
        let holds =
            Term::new(Head::Or, kinds.map(|kind| self.holding_of(&place, kind).is_in(&held.at(&other))));
        let is_another =
            self.scheduling.actor.as_ref().map_or(Term::bool(true), |actor| other.equals(actor).not());
        own.or(&Term::bind(Binder::Exists, self.level, "other", &actors, &is_another.and(&holds)))
    }

    /// Goes on once `is_taken` gives false. What the turn has done until then is a step of its own.
    pub(super) fn wait_while(&mut self, is_taken: &Value<'a>) -> Flow<'a, ()> {
        let ask =
            |machine: &mut Self| machine.apply(is_taken, Vec::new()).and_then(|taken| machine.term(&taken));
        let (mut taken, number) = (ask(self)?, self.state.turn.number);
        if self.scheduling.is_observing {
            return Ok(());
        }
        let has_picked =
            self.state.conditions.iter().any(|condition| matches!(condition, Condition::Picks(..)));
        let is_changed = |(place, name): &(Place, Name)| {
            !self
                .encode(&self.read(place))
                .is_ok_and(|now| now == Term::leaf(Head::Variable(name.clone(), number)))
        };
        if self.takes_steps()
            && self.can_pause()
            && !taken.is_literal()
            && (has_picked || self.scheduling.variables.iter().any(is_changed))
            && self.branch(&taken)?
        {
            self.pause("locked", Wait::Nothing)?;
            taken = ask(self)?;
        }
        self.require(&taken.not(), Stop::Blocked)
    }
}

/// Parts what an actor has at a pause into the shape, which goes into the key, and the locals.
struct Keeper {
    key: DefaultHasher,
    turn: usize,
    locals: Vec<(Name, Term)>,
    /// The actor's own slots that can be reached, in the order in which they were.
    slots: Vec<usize>,
    name: Name,
}

impl Keeper {
    fn reach(&mut self, slot: usize, shared: usize) {
        if slot >= shared && !self.slots.contains(&slot) {
            self.slots.push(slot);
        }
        self.slots.iter().position(|known| *known == slot).ok_or(slot).hash(&mut self.key);
    }

    fn local(&mut self, term: &Term, may_change: bool) -> Term {
        if term.is_literal() && !may_change {
            term.hash(&mut self.key);
            return term.clone();
        }
        let names =
            (1..).map(
                |number| {
                    if number == 1 { self.name.clone() } else { format!("{}_{number}", self.name).into() }
                },
            );
        let name = names
            .into_iter()
            .find(|name| self.locals.iter().all(|(used, _)| used != name))
            .unwrap_or_default();
        name.hash(&mut self.key);
        self.locals.push((name.clone(), term.clone()));
        Term::leaf(Head::Local(name, self.turn))
    }

    fn place(&mut self, machine: &Machine<'_>, place: &Place) -> Place {
        self.reach(place.slot, machine.scheduling.shared);
        let steps = place.path.iter().map(|step| match step {
            Step::Key(key) => Step::Key(self.local(key, false)),
            Step::Part(variant, field) => {
                (variant, field).hash(&mut self.key);
                step.clone()
            }
            Step::Slice(from, to) => Step::Slice(self.local(from, false), self.local(to, false)),
            Step::Columns => Step::Columns,
        });
        Place { slot: place.slot, path: steps.collect() }
    }

    fn keep<'a>(&mut self, machine: &Machine<'a>, value: &Value<'a>, may_change: bool) -> Value<'a> {
        match (value, machine.encode(value)) {
            (Value::Data(_, ty), Ok(term)) => return Value::Data(self.local(&term, may_change), ty.clone()),
            (Value::Parts(ty, ..), Ok(term)) if may_change => {
                return Value::Data(self.local(&term, true), ty.clone());
            }
            _ => std::mem::discriminant(value).hash(&mut self.key),
        }
        match value {
            Value::Parts(ty, variant, parts) => {
                (variant, parts.len()).hash(&mut self.key);
                Value::Parts(
                    ty.clone(),
                    *variant,
                    parts.iter().map(|part| self.keep(machine, part, may_change)).collect(),
                )
            }
            Value::Ref(place) => Value::Ref(self.place(machine, place)),
            Value::Guard(place, access) => Value::Guard(self.place(machine, place), *access),
            Value::Code(code) => {
                if let Some(frame) = code.frame() {
                    code.syntax().hash(&mut self.key);
                    let slots = frame.names.slots().chain(frame.captured.iter().copied());
                    slots.for_each(|slot| self.reach(slot, machine.scheduling.shared));
                }
                value.clone()
            }
            _ => value.clone(),
        }
    }
}
