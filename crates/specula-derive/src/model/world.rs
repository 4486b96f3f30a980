//! Runs a driver's set-up, and finds the model's variables in what it has built.

use std::rc::Rc;

use specula_source::index::Location;

use super::fields::{Fields, View, columns};
use super::{Lessons, Model, Variable, actors, bounds, invariants, moves, visibility};
use crate::eval::{End, Flow, Machine, Place, Role, Step, Stop, Value, points_of};
use crate::program::{Function, LIBRARY_SCOPE};
use crate::term::{Binder, Head, Name, Term};
use crate::types::{Kind, Ty};
use crate::{Failure, Hole};

/// The driver's objects of one type.
pub(super) struct Group<'a> {
    pub ty: Ty,
    /// Each with its id, its place and the place that says whether it is present.
    pub members: Vec<(Option<Term>, Place, Place)>,
    /// The slot of the table, if they have ids.
    pub table: Option<Place>,
    /// Recorded values that are computed from an object: the name, the path to the field or struct, and how.
    views: Vec<(Name, Vec<Step>, View<'a>)>,
}

pub(super) struct World<'a> {
    pub driver: Value<'a>,
    pub groups: Vec<Group<'a>>,
    variables: Vec<(Variable, Place)>,
    /// How many of the variables traces record.
    recorded: usize,
    /// The variables of which traces have another form: the name there, and the position.
    seen_otherwise: Vec<(Name, usize)>,
}

/// The field of a struct of the library, by its name.
pub(super) fn part<'a>(machine: &Machine<'a>, whole: &Value<'a>, name: &str) -> Value<'a> {
    let whole = machine.read_through(whole);
    let fields = machine.adt_of(&machine.type_of(&whole)).map(|adt| &adt.variants[0].fields);
    let position = fields.and_then(|fields| {
        fields.iter().position(|field| field.ident.as_ref().is_some_and(|own| own == name))
    });
    position.map_or(Value::Gone, |position| machine.project(&whole, &Step::Part(0, position)))
}

pub(super) fn list<'a>(machine: &Machine<'a>, whole: &Value<'a>, name: &str) -> Vec<Value<'a>> {
    if let Value::Parts(_, _, items) = part(machine, whole, name) { items.to_vec() } else { Vec::new() }
}

pub(super) fn setting<'a>(machine: &Machine<'a>, whole: &Value<'a>, name: &str) -> Term {
    machine.encode(&machine.snapshot(&part(machine, whole, name))).unwrap_or(Term::bool(false))
}

pub(super) fn is_set<'a>(machine: &Machine<'a>, whole: &Value<'a>, name: &str) -> bool {
    setting(machine, whole, name).as_bool() == Some(true)
}

/// Where the driver declared something.
pub(super) fn declared_at<'a>(machine: &Machine<'a>, declared: &Value<'a>) -> Location {
    let number =
        setting(machine, declared, "declared").as_int().and_then(|number| usize::try_from(number).ok());
    number
        .and_then(|number| machine.scheduling.declarations.get(number).cloned())
        .unwrap_or_else(|| machine.location())
}

fn place_of(reference: &Value<'_>) -> Place {
    if let Value::Ref(place) = reference { place.clone() } else { Place::of(0) }
}

/// Runs code that must have one path and no panic, and keeps its effects.
fn straight<'a>(
    machine: &mut Machine<'a>,
    work: &dyn Fn(&mut Machine<'a>) -> Flow<'a>,
) -> Result<Value<'a>, Failure> {
    let mut found = machine.paths(&[], 1, work).unwrap_or_default();
    let failure = |location, reason| {
        Failure::SetUp(Hole { location, reason, within: "the driver's set-up".to_owned() })
    };
    match (found.ends.pop(), found.stops.into_iter().next()) {
        (_, Some(stopped)) => Err(failure(
            stopped.location,
            match stopped.cause {
                Stop::Hole(reason) => reason,
                Stop::Panic(message) => format!("this may panic: {message}"),
                Stop::Blocked => "this blocks".to_owned(),
            },
        )),
        (Some(End { state, flow: Ok(value), .. }), _)
            if found.ends.is_empty() && state.conditions.is_empty() =>
        {
            machine.state = state;
            Ok(value)
        }
        _ => Err(failure(machine.location(), "it picks, or depends on the order of a hash table".to_owned())),
    }
}

pub(crate) fn snake_case(name: &str) -> String {
    let pieces = name
        .char_indices()
        .map(|(at, c)| format!("{}{}", if at > 0 && c.is_uppercase() { "_" } else { "" }, c.to_lowercase()));
    pieces.collect()
}

impl<'a> World<'a> {
    pub(super) fn set_up(
        machine: &mut Machine<'a>,
        function: Function<'a>,
        lessons: &Lessons,
    ) -> Result<World<'a>, Failure> {
        machine.scheduling.is_setting_up = true;
        let driver = straight(machine, &|machine| machine.call_library("new_driver", 0, Vec::new()))?;
        machine.scheduling.driver = Some(driver.clone());
        machine.make_heap(&lessons.sharing);
        straight(machine, &|machine| {
            let frame = machine.in_frame(machine.fresh_frame(function.scope, 1), |machine| {
                machine.set_points(points_of(function.body, None));
                machine.frame.clone()
            });
            machine.invoke(function, frame, &[], vec![driver.clone()])
        })?;
        let world = std::cell::RefCell::new(World {
            driver,
            groups: Vec::new(),
            variables: Vec::new(),
            recorded: 0,
            seen_otherwise: Vec::new(),
        });
        straight(machine, &|machine| {
            world.borrow_mut().find_variables(machine, lessons).map(|()| Value::Gone)
        })?;
        machine.scheduling.is_setting_up = false;
        machine.scheduling.shared = machine.state.slots.len();
        machine.scheduling.contended.clone_from(&lessons.contended);
        machine.state.lines.clear();
        Ok(world.into_inner())
    }

    fn find_variables(&mut self, machine: &mut Machine<'a>, lessons: &Lessons) -> Flow<'a, ()> {
        for owned in list(machine, &self.driver, "objects") {
            let (place, present) =
                (place_of(&part(machine, &owned, "object")), place_of(&part(machine, &owned, "present")));
            let place = machine.pointee(&place);
            if place.path.iter().any(|step| matches!(step, Step::Key(_))) {
                return machine
                    .hole("the driver's object is behind a pointer whose clones are moved or kept as data");
            }
            let ty = machine.type_of(&machine.read(&place));
            let written =
                machine.adt_of(&ty).and_then(|adt| Some((adt.scope, adt.state?.options.id.as_ref()?)));
            let id = written
                .map(|(scope, id)| {
                    machine
                        .eval_in(scope, &ty, Value::Ref(place.clone()), id)
                        .and_then(|id| machine.known(&id))
                })
                .transpose()?;
            match self.groups.iter_mut().find(|group| machine.types.may_be(&group.ty, &ty)) {
                Some(group) => group.members.push((id, place, present)),
                None => self.groups.push(Group {
                    ty,
                    members: vec![(id, place, present)],
                    table: None,
                    views: Vec::new(),
                }),
            }
        }
        for at in 0..self.groups.len() {
            self.add_group(machine, at, lessons)?;
        }
        let objects = self
            .groups
            .iter()
            .flat_map(|group| group.members.iter().map(|(_, place, _)| place).chain(&group.table));
        machine.scheduling.objects = objects.map(|place| place.slot).collect();
        let has_actors = !list(machine, &self.driver, "actors").is_empty();
        for ghost in list(machine, &self.driver, "ghosts")
            .iter()
            .chain(has_actors.then(|| part(machine, &self.driver, "parked")).iter())
        {
            let place = place_of(ghost);
            self.add_variable(machine, machine.state.slots[place.slot].name.clone(), place, true)?;
        }
        self.recorded = self.variables.len();
        lessons
            .changing
            .iter()
            .try_for_each(|(place, name)| self.add_variable(machine, name.clone(), place.clone(), false))?;
        let is_symbolic = |(variable, _): &&(Variable, Place)| !lessons.constant.contains(&variable.name);
        machine.scheduling.variables = self
            .variables
            .iter()
            .filter(is_symbolic)
            .map(|(variable, place)| (place.clone(), variable.name.clone()))
            .collect();
        machine.refresh()
    }

    fn add_variable(
        &mut self,
        machine: &mut Machine<'a>,
        name: Name,
        place: Place,
        is_recorded: bool,
    ) -> Flow<'a, ()> {
        let value = machine.read(&place);
        let ty = machine.type_of(&value);
        if matches!(value, Value::Opaque(..)) || machine.types.peek(&ty) == Some(Kind::Foreign) {
            return Ok(());
        }
        // A variable is compared with what is recorded under its name.
        let (shown, is_seen_otherwise) = (name.clone(), is_recorded && machine.is_recorded_otherwise(&ty));
        let mut name = if is_seen_otherwise || (is_recorded && !machine.is_recorded_whole(&ty)) {
            format!("{name}_whole")
        } else {
            name.to_string()
        };
        let views = || self.groups.iter().flat_map(|group| &group.views).map(|(name, ..)| name);
        while self
            .variables
            .iter()
            .map(|(variable, _)| &variable.name)
            .chain(views())
            .any(|used| **used == name)
        {
            name += "2";
        }
        let variable = Variable {
            name: name.into(),
            initial: machine.term(&value)?,
            ty: Some(ty),
            is_column: place.path.first() == Some(&Step::Columns),
        };
        if is_seen_otherwise
            && !shown.ends_with("_whole")
            && variable.ty.as_ref().is_some_and(|ty| machine.is_recorded_whole(ty))
        {
            self.seen_otherwise.push((shown, self.variables.len()));
        }
        self.variables.push((variable, place));
        Ok(())
    }

    fn add_group(&mut self, machine: &mut Machine<'a>, at: usize, lessons: &Lessons) -> Flow<'a, ()> {
        let members = self.groups[at].members.clone();
        let mut fields = Fields { lessons, recorded: Vec::new(), views: Vec::new() };
        let mut rows = Vec::new();
        for (_, place, _) in &members {
            (fields.recorded, fields.views) = (Vec::new(), Vec::new());
            let value = machine.read(place);
            let name =
                machine.adt_of(&machine.type_of(&value)).map_or(String::new(), |adt| snake_case(&adt.name));
            rows.push(fields.spread(machine, &value, &name, Vec::new(), true));
        }
        let base = match members
            .iter()
            .map(|(id, ..)| id.clone().filter(Term::is_literal))
            .collect::<Option<Vec<_>>>()
        {
            Some(ids) => {
                let columns = columns(
                    machine,
                    &ids,
                    &rows,
                    &fields.recorded.iter().map(|(_, path)| &path[..]).collect::<Vec<_>>(),
                )?;
                let table = machine.allocate("table", Role::Mutable, Value::Table(Rc::new(columns)));
                for (id, (_, place, _)) in ids.into_iter().zip(&members) {
                    if !place.path.is_empty() {
                        return machine.hole("instances with an id that stand behind a pointer");
                    }
                    machine.set_slot(place.slot, Value::Alias(table.then(Step::Key(id))));
                }
                self.groups[at].table = Some(table.clone());
                table.then(Step::Columns)
            }
            None if members.len() > 1 => {
                return machine.hole("several objects of one type need `#[specula::state(id = ..)]`");
            }
            None => {
                machine.store(&members[0].1, rows.remove(0))?;
                members[0].1.clone()
            }
        };
        self.groups[at].views = fields.views;
        let below = |path: Vec<Step>| Place { slot: base.slot, path: [base.path.clone(), path].concat() };
        fields
            .recorded
            .into_iter()
            .try_for_each(|(name, path)| self.add_variable(machine, name, below(path), true))
    }

    pub(super) fn recorded(&self) -> &[(Variable, Place)] {
        &self.variables[..self.recorded]
    }

    pub(super) fn model(self, machine: &mut Machine<'a>, learnt: &mut Lessons) -> Result<Model, Failure> {
        let mut model = Model::default();
        let before = learnt.clone();
        let calls = moves::calls(machine, &self, &mut model, learnt);
        model.views = self.views(machine);
        let idle = actors::derive(machine, &self, &mut model, learnt);
        model.reached = std::mem::take(&mut machine.scheduling.reached);
        model.takes_any_call =
            idle.is_none() && machine.program.generated.is_some() && !machine.scheduling.has_parts;
        let is_unmarked = |machine: &Machine<'a>, ty: &Ty| {
            machine.adt_of(ty).is_some_and(|adt| adt.state.is_none() && adt.scope != LIBRARY_SCOPE)
        };
        let is_seen = |ty: &Ty| machine.is_recorded_whole(ty) && !machine.type_has(ty, &is_unmarked);
        model.is_fully_recorded = self.variables.len() == self.recorded
            && learnt.needed_fields.is_empty()
            && self.variables.iter().all(|(variable, _)| {
                !variable.name.ends_with("_whole") && variable.ty.as_ref().is_some_and(is_seen)
            });
        invariants::derive(machine, &self, &calls, idle, &mut model)?;
        let is_changed = |name: &Name| {
            model
                .transitions
                .iter()
                .flat_map(|transition| &transition.updates)
                .any(|(changed, _)| changed == name)
        };
        if *learnt == before
            && machine.needed_fields.is_subset(&learnt.needed_fields)
            && machine.heap.learnt == learnt.sharing
            && !machine.types.has_learnt
            && machine.program.generated.is_none()
        {
            let recorded = self.variables[..self.recorded].iter().map(|(variable, _)| variable);
            learnt.constant.extend(
                recorded
                    .filter(|variable| variable.initial.is_literal() && !is_changed(&variable.name))
                    .map(|variable| variable.name.clone()),
            );
        }
        let own = std::mem::replace(
            &mut model.variables,
            self.variables.into_iter().map(|(variable, _)| variable).collect(),
        );
        model.measures =
            bounds::measures(machine, model.variables.iter().filter(|variable| is_changed(&variable.name)));
        model.variables.extend(own);
        Ok(model)
    }

    /// A view that cannot be derived is left out, and the report then lists it as not compared.
    fn views(&self, machine: &mut Machine<'a>) -> Vec<(Name, Term)> {
        let mut views = Vec::new();
        for group in &self.groups {
            for (name, path, view) in &group.views {
                let id = Term::argument("id");
                let base = group
                    .table
                    .as_ref()
                    .map_or(group.members[0].1.clone(), |table| table.then(Step::Key(id.clone())));
                let place = Place { slot: base.slot, path: [&base.path[..], path].concat() };
                let term = invariants::value_of(machine, &|machine| view.of(machine, &place));
                let ids = Term::new(Head::Set, group.members.iter().filter_map(|(id, ..)| id.clone()));
                let by_id = |term: Term| {
                    Term::bind(Binder::Function, 0, "id", &ids, &term.replace(&id, &Term::bound(0)))
                };
                views.extend(
                    term.map(|term| (name.clone(), if group.table.is_some() { by_id(term) } else { term })),
                );
            }
        }
        for (name, at) in &self.seen_otherwise {
            views
                .extend(visibility::observed(machine, &self.variables[*at]).map(|term| (name.clone(), term)));
        }
        for view in list(machine, &self.driver, "views") {
            let parts = machine.fields(&view);
            let name = machine.encode(&parts[0]).ok().and_then(|name| name.as_str().cloned());
            views.extend(
                name.zip(invariants::value_of(machine, &|machine| machine.apply(&parts[1], Vec::new()))),
            );
        }
        views
    }
}
