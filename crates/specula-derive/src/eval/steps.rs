//! Turns and steps, as the driver's scheduler makes them.
//!
//! An actor's turn has one step, and runs on to the next synchronisation point. To go on from there, the decisions
//! that led to it are replayed, and at each pause on the way all state is replaced by fresh variables.

use std::collections::BTreeSet;

use proc_macro2::Span;
use specula_source::index::{self, Location};
use specula_source::signature::{Receiver, parameters};

use super::explore::Work;
use super::futures::Awaited;
use super::points::{points_of, points_of_region};
use super::{
    Access, Condition, Flow, Frame, Jump, Machine, Place, Points, Role, Step, Stop, Value, boolean, unit,
};
use crate::program::{Function, address, name_of};
use crate::term::{Name, Term};
use crate::types::{Kind, Width};

/// What the recorder would record.
#[derive(Clone)]
pub(crate) struct Event {
    pub name: Name,
    pub location: Location,
    pub args: Vec<(Name, Option<Term>)>,
    pub instance: Option<Term>,
    /// How many picks the turn had made when it began, that of the actor among them.
    pub earlier_picks: usize,
    /// `Some(None)` for a result that the model cannot give.
    pub result: Option<Option<Term>>,
    pub branches: Vec<super::PathBranch>,
    /// The operation that it is a part of.
    operation: Option<usize>,
}

#[derive(Clone, Default)]
pub(crate) struct Turn {
    /// How many turns the actor has had.
    pub number: usize,
    /// The last event of the turn.
    pub event: Option<Event>,
    pub is_fault: bool,
    pub(super) is_spent: bool,
    /// The lock that was taken at the last synchronisation point.
    last_lock: Option<Place>,
    /// Inside an action or a `step!`, where further marks are only helpers.
    is_atomic: bool,
    /// The operations under way.
    pub(super) operations: Vec<usize>,
    /// The arguments of an operation that has no event yet.
    pub(super) entered: Option<Vec<(Name, Option<Term>)>>,
    /// The awaits under way, and the one whose poll is this turn's step unless another starts.
    pub(super) awaits: Vec<Awaited>,
    pub(super) tentative: Option<Awaited>,
    /// The driver has had one of its owned objects, which spends the turn once it lets go of it.
    has_used_object: bool,
}

/// What an actor waits for at a pause, beside its turn.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) enum Wait {
    #[default]
    Nothing,
    Waker,
    Notification {
        is_timed: bool,
        is_channel: bool,
    },
}

/// Where an actor waits for its next turn.
pub(crate) struct Pause {
    /// Equal for two pauses from which the actor does the same.
    pub key: u64,
    pub label: Name,
    pub locals: Vec<(Name, Term)>,
    /// The name of each lock that it holds, and the lock's identity with the kind of access.
    pub locks: Vec<(Name, Term)>,
    pub is_inside_call: bool,
    pub wait: Wait,
    /// One of its locks is a part of the state.
    pub hides_state: bool,
}

#[derive(Default)]
pub(crate) struct Scheduling<'a> {
    pub is_setting_up: bool,
    pub driver: Option<Value<'a>>,
    /// The slots below this belong to the set-up.
    pub shared: usize,
    pub variables: Vec<(Place, Name)>,
    /// The slots of the driver's objects.
    pub objects: Vec<usize>,
    /// The mover, if it is a thread or a task, and how the driver has declared it.
    pub actor: Option<Term>,
    pub declaration: Option<Value<'a>>,
    /// The mover is a task that nobody can interrupt between its polls.
    pub is_local: bool,
    pub actors: Option<Term>,
    /// The turn that is being derived. Earlier ones are replayed.
    pub turn: usize,
    /// The locks that some actor holds between turns.
    pub contended: BTreeSet<Name>,
    /// The places of the driver's declarations.
    pub declarations: Vec<Location>,
    /// Code that only looks, such as an invariant, takes no steps.
    pub is_observing: bool,
    /// The names of the actions and regions that have been run.
    pub reached: BTreeSet<String>,
    /// Some call is recorded in parts.
    pub has_parts: bool,
}

/// The variable that maps each actor to the locks that it holds between turns.
pub(crate) const HELD: &str = "held";

impl<'a> Machine<'a> {
    pub(crate) fn set_points(&mut self, points: Points) {
        self.frame.points = points;
    }

    pub(super) fn note_point(&mut self, span: Span) {
        if !self.in_library() && !self.frame.points.is_empty() {
            self.site.point = self.point_at(span);
        }
    }

    pub(super) fn point_at(&self, span: Span) -> Option<Name> {
        self.frame.points.get(&(span.start().line, span.start().column)).cloned()
    }

    pub(super) fn can_pause(&self) -> bool {
        self.scheduling.actor.is_some() && !self.scheduling.is_local
    }

    /// Whether the turn's step is over, and only the driver's own code runs.
    pub(super) fn is_after_step(&self) -> bool {
        let turn = &self.state.turn;
        turn.event.is_some()
            && !turn.is_atomic
            && (turn.operations.is_empty()
                || turn.event.as_ref().is_some_and(|event| event.operation.is_none()))
    }

    pub(super) fn takes_steps(&self) -> bool {
        !self.scheduling.is_setting_up && !self.scheduling.is_observing && !self.state.turn.is_atomic
    }

    pub(super) fn refuse_joining(&self) -> Flow<'a, ()> {
        if self.search.nesting > 0 { Err(Jump::Unmergeable) } else { Ok(()) }
    }

    /// Lets others move first, if this actor has had its step.
    pub(super) fn give_way(&mut self, label: &str) -> Flow<'a, ()> {
        if !self.takes_steps() || self.scheduling.actor.is_none() {
            return Ok(());
        }
        self.refuse_joining()?;
        let is_object =
            |place: &Place| place.path.is_empty() && &*self.state.slots[place.slot].name == "handle";
        let has_let_go =
            self.state.turn.has_used_object && !self.guards().iter().any(|(place, _)| is_object(place));
        self.state.turn.tentative = None;
        if self.can_pause() && (self.state.turn.is_spent || has_let_go) {
            self.pause(label, Wait::Nothing)?;
            self.state.turn.has_used_object &= !has_let_go;
        }
        Ok(())
    }

    pub(super) fn begin(&mut self, name: &str, operation: Option<usize>) -> Flow<'a, ()> {
        self.refuse_joining()?;
        (self.state.turn.is_spent, self.state.turn.tentative) = (true, None);
        if !name.is_empty() {
            let args = self.state.turn.entered.take().unwrap_or_default();
            let picks =
                self.state.conditions.iter().filter(|condition| matches!(condition, Condition::Picks(..)));
            let earlier_picks = picks.count() + usize::from(self.scheduling.actor.is_some());
            self.state.turn.event = Some(Event {
                name: name.into(),
                location: self.location(),
                args,
                instance: None,
                earlier_picks,
                result: None,
                branches: Vec::new(),
                operation,
            });
        }
        Ok(())
    }

    fn recorded(&self, value: &Value<'a>) -> Option<Term> {
        let value = self.snapshot(value);
        let ty = self.type_of(&value);
        let is_alike =
            self.is_recorded_whole(&ty) && !self.is_recorded_otherwise(&ty) && !self.needs_drop(&ty);
        self.encode(&value).ok().filter(|_| is_alike)
    }

    fn note_result(&mut self, value: &Value<'a>) {
        let is_unit = matches!(value, Value::Parts(ty, _, parts) if parts.is_empty() && self.adt_of(ty).is_none() && self.types.peek(ty) == Some(Kind::Tuple));
        let result = (!is_unit).then(|| self.recorded(value));
        self.state
            .turn
            .event
            .iter_mut()
            .for_each(|event| (event.result, event.operation) = (result.clone(), None));
    }

    /// Runs the body of a function, as the step or steps that its mark makes of it.
    pub(super) fn as_step(&mut self, function: Function<'a>, body: Work<'_, 'a>) -> Flow<'a> {
        let indexed = self.program.indexed(&function);
        let Some(index::Role::Action(options) | index::Role::Operation(options)) =
            indexed.map(|indexed| &indexed.role)
        else {
            return body(self);
        };
        let (signature, name) = (function.signature, options.action_name(function.signature));
        self.scheduling.reached.insert(name.clone());
        if !self.takes_steps() {
            return body(self);
        }
        let is_action = indexed.is_some_and(|indexed| matches!(indexed.role, index::Role::Action(_)));
        self.refuse_joining()?;
        self.blame(&signature.ident);
        self.frame.points = points_of(function.body, (!is_action).then_some(&name));
        if is_action && (!Receiver::of(signature).is_exclusive() || !self.frame.points.is_empty()) {
            self.give_way(&name)?;
        }
        let local = |name: &str| self.frame.names.find(name).map(|slot| self.read(&Place::of(slot)));
        let names = parameters(signature).into_iter().map(|parameter| name_of(&parameter.name));
        let args = names
            .filter_map(|name| Some((name.as_str().into(), self.recorded(&local(&name)?))))
            .collect::<Vec<_>>();
        let instance = local("self").and_then(|this| {
            if let Value::Ref(place) = this { self.real(&place).path.first().cloned() } else { None }
        });
        let inherited = self.state.turn.entered.as_ref().map(Vec::len);
        self.state.turn.entered.get_or_insert_default().extend(args);
        if !is_action {
            let value = self.operation(function, &name, body)?;
            // If its arguments still wait for an event, it was a helper within its caller's step.
            self.state.turn.entered =
                self.state.turn.entered.take().zip(inherited).map(|(mut args, count)| {
                    args.truncate(count);
                    args
                });
            return Ok(value);
        }
        self.begin(&name, None)?;
        self.state.turn.event.iter_mut().for_each(|event| {
            event.instance = if let Some(Step::Key(id)) = &instance { Some(id.clone()) } else { None }
        });
        self.atomically(body)
    }

    fn atomically(&mut self, body: Work<'_, 'a>) -> Flow<'a> {
        self.state.turn.is_atomic = true;
        let flow = body(self);
        self.state.turn.is_atomic = false;
        flow.inspect(|value| self.note_result(value))
    }

    fn operation(&mut self, function: Function<'a>, name: &str, body: Work<'_, 'a>) -> Flow<'a> {
        let this = address(function.body);
        let is_outermost = self.state.turn.operations.is_empty() && self.state.turn.tentative.is_none();
        self.state.turn.operations.push(this);
        self.scheduling.has_parts = true;
        let flow = body(self);
        self.state.turn.operations.pop();
        let value = flow?;
        if is_outermost && self.state.turn.entered.is_some() {
            // It met no synchronisation point, so it is one step.
            self.blame(&function.signature.ident);
            self.begin(name, Some(this))?;
        }
        if self.state.turn.event.as_ref().is_some_and(|event| event.operation == Some(this)) {
            self.note_result(&value);
        }
        Ok(value)
    }

    /// `step!`.
    pub(super) fn region(&mut self, name: &str, body: &'a syn::Expr) -> Flow<'a> {
        self.scheduling.reached.insert(name.to_owned());
        if !self.takes_steps() {
            return self.eval(body);
        }
        self.scheduling.has_parts = true;
        let (points, blocks) = points_of_region(body, name);
        self.in_frame(Frame { points, ..self.frame.clone() }, |machine| {
            // Others run in the middle of a wait, so the step starts there.
            if blocks {
                return machine.eval(body);
            }
            machine.give_way(name)?;
            machine.begin(name, None)?;
            machine.atomically(&|machine| machine.eval(body))
        })
    }

    pub(crate) fn observing<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let was_observing = std::mem::replace(&mut self.scheduling.is_observing, true);
        let result = work(self);
        self.scheduling.is_observing = was_observing;
        result
    }

    pub(super) fn step_native(&mut self, name: &str, args: &[Value<'a>]) -> Flow<'a> {
        let point = self.site.point.clone().filter(|_| self.takes_steps());
        let is_true = |flag: &Value<'a>| matches!(flag, Value::Data(term, _) if term.as_bool() == Some(true));
        let access = |exclusive| if is_true(exclusive) { Access::Exclusive } else { Access::Shared };
        let number = |term| Value::Data(term, Kind::Int(Width::USIZE).ty());
        match (name, args) {
            ("arrive", []) => {
                point.map_or(Ok(()), |point| self.give_way(&point))?;
                if self.site.point.is_some() || self.state.turn.is_atomic {
                    self.state.turn.last_lock = None;
                }
            }
            ("is_last_lock", [Value::Ref(place)]) => {
                return Ok(boolean(Term::bool(self.state.turn.last_lock == Some(self.real(place)))));
            }
            ("note_lock", [Value::Ref(place)]) => self.state.turn.last_lock = Some(self.real(place)),
            ("begin", []) => point
                .map_or(Ok(()), |point| self.begin(&point, self.state.turn.operations.last().copied()))?,
            ("give_way", []) => self.give_way("")?,
            ("spend", []) if self.takes_steps() => self.begin("", None)?,
            ("spend", []) => {}
            ("use_object", []) => self.state.turn.has_used_object |= self.takes_steps(),
            ("pause", _) if point.is_none() => {
                return self.hole("a wait must stand in an `#[operation]`, where the scheduler sees it");
            }
            ("pause", [timed, channel]) => {
                let wait = Wait::Notification { is_timed: is_true(timed), is_channel: is_true(channel) };
                self.pause(&point.unwrap_or_default(), wait)?
            }
            ("fault", []) => self.state.turn.is_fault = true,
            ("wait_while", [is_taken]) => self.wait_while(is_taken)?,
            ("assume", [condition]) => {
                self.known(condition).and_then(|condition| self.require(&condition, Stop::Blocked))?
            }
            ("is_taken", [Value::Ref(place), exclusive]) => {
                return Ok(boolean(self.is_taken(place, access(exclusive))));
            }
            ("guard", [Value::Ref(place), exclusive]) => {
                return Ok(Value::Guard(place.clone(), access(exclusive)));
            }
            ("identity", [Value::Ref(place)]) => {
                return Ok(Value::Data(self.identity(place), Kind::Str.ty()));
            }
            ("observe", [work]) => return self.observing(|machine| machine.apply(work, Vec::new())),
            ("is_setting_up", []) => return Ok(boolean(Term::bool(self.scheduling.is_setting_up))),
            ("driver", []) => return Ok(self.scheduling.driver.clone().unwrap_or(Value::Gone)),
            ("actor", []) => {
                return self
                    .scheduling
                    .actor
                    .clone()
                    .map_or_else(|| self.stop(Stop::Blocked), |actor| Ok(number(actor)));
            }
            ("here", []) => {
                self.scheduling.declarations.push(self.location());
                return Ok(number(Term::int(self.scheduling.declarations.len() as i128 - 1)));
            }
            ("cell", [name, value]) => {
                let name = self.written_text(name)?;
                let place = self.allocate(&name, Role::Mutable, value.clone());
                self.state.pinned = self.state.slots.len();
                return Ok(Value::Ref(place));
            }
            ("pick", [name, options]) => {
                let (name, set) = (self.written_text(name)?, self.known(options)?);
                let picked = self.pick(&name, &set);
                return Ok(self.data(picked, self.types.arg(&self.type_of(options), 0)));
            }
            ("instance", [nodes, id]) => return self.instance(nodes, id),
            _ => return self.baffled(args.first().unwrap_or(&Value::Gone)),
        }
        Ok(unit())
    }

    /// The node with this id, among pairs of an id and an owned node.
    fn instance(&mut self, nodes: &Value<'a>, id: &Value<'a>) -> Flow<'a> {
        let Value::Parts(_, _, nodes) = self.read_through(nodes) else { return self.baffled(nodes) };
        let mut table = None;
        for node in nodes.iter() {
            let (own_id, object) = (
                self.project(node, &Step::Part(0, 0)),
                self.project(&self.project(node, &Step::Part(0, 1)), &Step::Part(0, 0)),
            );
            let (own_id, object) = (self.known(&own_id)?, self.target(&object));
            table = Some(self.real(&object)).filter(|place| place.path == [Step::Key(own_id)]);
            if table.is_none() {
                break;
            }
        }
        match table {
            Some(table) => Ok(Value::Ref(Place::of(table.slot).then(Step::Key(self.known(id)?)))),
            None => self.hole(
                "each node of a cluster needs the cluster's id for it as its `#[specula::state(id = ..)]`",
            ),
        }
    }
}
