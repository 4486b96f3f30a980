//! The state and the invariants that a driver looks at between turns.
//!
//! This is the one place that reads everything at once. It may, because no actor is running.

use std::any::Any;
use std::panic::Location;

use specula_trace::{Fields, PARKED, Value};

use super::Owned;
use crate::observe::{Encoder, Sight, State, Verdict};
use crate::run::{Interruption, observing};

/// All the driver's instances of a type, for the invariants that speak of several.
pub type Peers<'a, T> = Option<&'a [&'a T]>;

type Observer = Box<dyn Fn(&mut Encoder)>;

pub(super) enum Member<T: 'static> {
    Shared(&'static T),
    Owned(&'static Owned<T>),
}

/// The objects of one type.
struct Group<T: 'static> {
    members: Vec<Member<T>>,
    probe: fn(&T, Peers<'_, T>, &mut Encoder),
}

trait AnyGroup: Any {
    fn add_variables(&self, out: &mut Encoder, state: &mut Fields) -> Result<(), String>;
    fn check(&self, out: &mut Encoder);
}

impl<T: State> Group<T> {
    fn with_objects<R>(&self, out: &mut Encoder, work: impl FnOnce(&[&T], &mut Encoder) -> R) -> R {
        let (mut objects, mut guards) = (Vec::new(), Vec::new());
        for member in &self.members {
            match member {
                Member::Shared(object) => objects.push(*object),
                Member::Owned(owned) => match owned.peek() {
                    Ok(guard) => guards.extend(guard),
                    Err(()) => out.met_busy_lock = true,
                },
            }
        }
        objects.extend(guards.iter().map(|guard| &**guard));
        work(&objects, out)
    }
}

impl<T: State> AnyGroup for Group<T> {
    fn add_variables(&self, out: &mut Encoder, state: &mut Fields) -> Result<(), String> {
        let name = std::any::type_name::<T>();
        self.with_objects(out, |objects, out| {
            let (mut ours, mut ids) = (Fields::new(), Vec::new());
            for object in objects {
                let id = out.value(|out| _ = object.id(out));
                if ids.contains(&id) {
                    return Err(format!("the driver has two of `{name}` with no id to tell them apart; see `#[specula::state(id = ..)]`"));
                }
                let Value::Record(fields) = out.value(|out| object.variables(out)) else { continue };
                for (variable, value) in fields {
                    match (ours.iter_mut().find(|(known, _)| *known == variable), &id) {
                        (_, Value::Unknown) => ours.push((variable, value)),
                        (Some((_, Value::Partial(entries))), _) => entries.push((id.clone(), value)),
                        _ => ours.push((variable, Value::Partial(vec![(id.clone(), value)]))),
                    }
                }
                ids.push(id);
            }
            state.extend(ours);
            Ok(())
        })
    }

    fn check(&self, out: &mut Encoder) {
        self.with_objects(out, |objects, out| {
            for (at, object) in objects.iter().enumerate() {
                (self.probe)(object, (at == 0).then_some(objects), out);
                // The walk reaches the invariants of nested types.
                object.variables(out);
            }
        });
    }
}

#[derive(Default)]
pub(crate) struct World {
    groups: Vec<Box<dyn AnyGroup>>,
    views: Vec<(String, Observer)>,
    invariants: Vec<Observer>,
    teardown: Vec<Box<dyn FnOnce()>>,
}

impl World {
    fn group<T: State + 'static>(&mut self) -> Option<&mut Group<T>> {
        self.groups.iter_mut().find_map(|group| (group.as_mut() as &mut dyn Any).downcast_mut())
    }

    pub(super) fn add<T: State>(&mut self, member: Member<T>) {
        match self.group() {
            Some(group) => group.members.push(member),
            None => self.groups.push(Box::new(Group { members: vec![member], probe: T::invariants })),
        }
    }

    pub(super) fn set_probe<T: State + 'static>(&mut self, probe: fn(&T, Peers<'_, T>, &mut Encoder)) {
        self.group().into_iter().for_each(|group| group.probe = probe);
    }

    pub(super) fn add_view(&mut self, name: &str, write: impl Fn(&mut Encoder) + 'static) {
        self.views.push((name.to_owned(), Box::new(write)));
    }

    pub(super) fn add_invariant(
        &mut self,
        name: &'static str,
        at: &'static Location<'_>,
        at_quiescence: bool,
        holds: impl Fn() -> bool + 'static,
    ) {
        self.invariants
            .push(Box::new(move |out| out.invariant(name, (at.file(), at.line()), at_quiescence, &holds)));
    }

    pub(super) fn on_teardown(&mut self, work: impl FnOnce() + 'static) {
        self.teardown.push(Box::new(work));
    }

    pub(super) fn into_teardown(self) -> Vec<Box<dyn FnOnce()>> {
        self.teardown
    }

    /// The model's variables, and what the invariants say. They are not asked while a parked actor holds a lock
    /// of the state: they would block, and no caller could see that state either.
    pub(crate) fn inspect(
        &self,
        quiescent: bool,
        check: bool,
    ) -> Result<(Fields, Option<Vec<Verdict>>), String> {
        let mut out = Encoder::seeing(Sight::Everything);
        let mut state = Fields::new();
        let look = || {
            self.groups.iter().try_for_each(|group| group.add_variables(&mut out, &mut state))?;
            state.extend(
                self.views.iter().map(|(name, write)| (name.clone(), out.value(|out| out.projection(write)))),
            );
            if check && !out.met_busy_lock {
                out.checks = Some((quiescent, Vec::new()));
                self.groups.iter().for_each(|group| group.check(&mut out));
                self.invariants.iter().for_each(|invariant| invariant(&mut out));
            }
            Ok::<_, String>(())
        };
        match observing(look) {
            Ok(looked) => looked?,
            Err(Interruption::Panic(failure)) => {
                return Err(format!("reading the state {}", failure.message));
            }
            Err(Interruption::Abandoned) => {}
        }
        // After a panic the state may be anything, a poisoned lock included.
        if let Some(message) = out.failed_projection.filter(|_| check) {
            return Err(format!("a view or a `with` projection {message}"));
        }
        let taken =
            |at: usize, name: &str| name == PARKED || state[..at].iter().any(|(earlier, _)| earlier == name);
        if let Some((_, (name, _))) = state.iter().enumerate().find(|(at, (name, _))| taken(*at, name)) {
            return Err(format!(
                "two variables are named `{name}`; give the field `#[specula(rename = \"..\")]`"
            ));
        }
        state.retain(|(_, value)| *value != Value::Unknown);
        Ok((state, out.checks.map(|(_, verdicts)| verdicts)))
    }
}
