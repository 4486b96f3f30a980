//! A loop of unknown length as one term.
//!
//! The body runs once on a bound item, with a bound variable for each value that it carries from round to round.
//! That gives the next values and the condition under which the loop goes on. Usual shapes become quantifiers,
//! comprehensions and sums; any other becomes `For` or `While`. The round that leaves the loop is then run again
//! as ordinary code, so that what it returns, changes or panics with needs no encoding.

use super::explore::{Explored, Work};
use super::loops::Source;
use super::rounds::{Carried, Form, Round, Together};
use super::{Condition, Flow, Jump, Machine, Place, State, Step, Stop, Stopped, Value};
use crate::program::{LIBRARY_SCOPE, name_of};
use crate::term::{Binder, Head, Level, MAX_LEVEL, Name, Term};
use crate::types::{Kind, Order};

type Body<'w, 'a> = &'w dyn Fn(&mut Machine<'a>, Value<'a>) -> Flow<'a>;

impl<'a> Machine<'a> {
    /// Takes `count` levels, and gives the first, to which the caller sets the level back.
    pub(super) fn reserve_levels(&mut self, count: usize) -> Flow<'a, Level> {
        if usize::from(self.level) + count > usize::from(MAX_LEVEL) {
            return self.hole("loops nest too deeply here");
        }
        self.level += count as Level;
        Ok(self.level - count as Level)
    }

    /// Notes the smallest places at which `new` differs from `old`.
    fn changes(
        &self,
        place: Place,
        name: Name,
        old: &Value<'a>,
        new: &Value<'a>,
        found: &mut Vec<(Place, Name)>,
    ) {
        let ty = self.type_of(old);
        let adt = self.adt_of(&ty);
        match (old, new) {
            (Value::Parts(_, _, parts), Value::Parts(_, _, others))
                if adt.map_or(self.types.peek(&ty) == Some(Kind::Tuple), |adt| !adt.is_enum) =>
            {
                for (at, (old, new)) in parts.iter().zip(others.iter()).enumerate() {
                    let field = adt
                        .filter(|adt| adt.scope != LIBRARY_SCOPE)
                        .and_then(|adt| adt.variants[0].fields[at].ident.as_ref())
                        .map(|field| name_of(field).into());
                    self.changes(place.field(at), field.unwrap_or(name.clone()), old, new, found);
                }
            }
            (Value::Opaque(..), _) | (Value::Gone, Value::Gone) => {}
            _ if self.is_same(old, new) => {}
            _ => found.push((place, name)),
        }
    }

    pub(crate) fn is_same(&self, one: &Value<'a>, other: &Value<'a>) -> bool {
        match (one, other) {
            (Value::Parts(_, variant, parts), Value::Parts(_, same, others)) => {
                variant == same
                    && parts.len() == others.len()
                    && parts.iter().zip(others.iter()).all(|(one, other)| self.is_same(one, other))
            }
            (Value::Ref(one), Value::Ref(other))
            | (Value::Alias(one), Value::Alias(other))
            | (Value::Guard(one, _), Value::Guard(other, _)) => one == other,
            (Value::Table(one), Value::Table(other)) => self.is_same(one, other),
            (Value::Code(one), Value::Code(other)) => std::rc::Rc::ptr_eq(one, other),
            (Value::Gone, Value::Gone) | (Value::Opaque(..), Value::Opaque(..)) => true,
            _ => self.encode(one).is_ok_and(|one| self.encode(other).is_ok_and(|other| one == other)),
        }
    }

    /// The places that have changed in a later state, the columns of a table one by one.
    pub(crate) fn changed_places<'s>(
        &self,
        later: impl IntoIterator<Item = &'s State<'a>>,
    ) -> Vec<(Place, Name)>
    where
        'a: 's,
    {
        let mut places = Vec::new();
        for state in later {
            for slot in self.state.slots.differences(&state.slots) {
                let (old, new) = (&self.state.slots[slot], &state.slots[slot]);
                match (&old.value, &new.value) {
                    (Value::Table(one), Value::Table(other)) => self.changes(
                        Place::of(slot).then(Step::Columns),
                        old.name.clone(),
                        one,
                        other,
                        &mut places,
                    ),
                    (one, other) => self.changes(Place::of(slot), old.name.clone(), one, other, &mut places),
                }
            }
        }
        places
    }

    /// Runs the body until it is known what it carries. `None` if its rounds take steps.
    fn round(&mut self, source: Option<&Source>, body: Body<'_, 'a>) -> Flow<'a, Option<Round<'a>>> {
        let (mut start, mut carried) = (self.state.clone(), Vec::<Carried>::new());
        loop {
            let level = self.reserve_levels(carried.len() + 2)?;
            let item = Term::bound(level);
            source.iter().for_each(|source| self.state.facts.assume(&item.is_in(&source.set)));
            let attempt = self.set_carried(&carried, |carried| carried.variable.clone()).and_then(|()| {
                self.explore(&|machine| {
                    body(machine, source.map_or(Value::Gone, |source| machine.item(source, &item)))
                })
            });
            self.level = level;
            let changed = attempt.as_ref().ok().and_then(Option::as_ref).map(|found| {
                self.changed_places(found.ends.iter().filter(|end| end.flow.is_ok()).map(|end| &end.state))
            });
            let attempt = attempt.map(|found| found.map(|found| self.joining(found)));
            if carried.is_empty() {
                // A search that was not run again shares its slots with these, and `differs_from` goes by sharing.
                start.slots = self.state.slots.clone();
            }
            self.state = start.clone();
            let (Some(found), Some(changed)) = (attempt?, changed) else { return Ok(None) };
            let count = carried.len();
            for (place, name) in changed {
                if !carried
                    .iter()
                    .any(|known| known.place.slot == place.slot && place.path.starts_with(&known.place.path))
                {
                    carried.retain(|known| {
                        known.place.slot != place.slot || !known.place.path.starts_with(&place.path)
                    });
                    let value = self.read(&place);
                    let (initial, ty) = (self.term(&value)?, self.type_of(&value));
                    let name = if carried.iter().any(|known| known.name == name) {
                        format!("{name}{}", carried.len()).into()
                    } else {
                        name
                    };
                    carried.push(Carried {
                        place,
                        name,
                        ty,
                        variable: initial.clone(),
                        next: initial.clone(),
                        initial,
                        form: None,
                    });
                }
            }
            if carried.len() == count && carried.iter().all(|known| known.variable != known.initial) {
                let Some(table) = self.unordered_table(level, &found) else {
                    return self.conclude(level, carried, found).map(Some);
                };
                self.pick("order", &Term::call("Orders", [&table]));
                start = self.state.clone();
            }
            (level + 2..)
                .zip(&mut carried)
                .for_each(|(level, carried)| carried.variable = Term::bound(level));
        }
    }

    fn conclude(
        &mut self,
        level: Level,
        mut carried: Vec<Carried>,
        found: Explored<'a>,
    ) -> Flow<'a, Round<'a>> {
        let base = self.state.conditions.len();
        let (going, exits): (Vec<_>, Vec<_>) = found.ends.into_iter().partition(|end| end.flow.is_ok());
        let guard = |conditions: &[Condition]| Condition::conjunction(&conditions[base..]);
        let goes_on = going.first().map_or(Some(Term::bool(false)), |end| guard(&end.state.conditions));
        let stops = found
            .stops
            .into_iter()
            .map(|stopped| Some((guard(&stopped.conditions)?, stopped)))
            .collect::<Option<Vec<_>>>();
        let (Some(goes_on), Some(stops), ..=1) = (goes_on, stops, going.len()) else {
            return self.hole("a loop of unknown length that keeps references, picks, or depends on the order of a hash table that differs from round to round");
        };
        for end in going {
            let start = std::mem::replace(&mut self.state, end.state);
            let values: Vec<_> = carried.iter().map(|carried| self.read(&carried.place)).collect();
            self.state = start;
            for (carried, value) in carried.iter_mut().zip(values) {
                carried.next = self.term(&value)?;
            }
        }
        Ok(Round { level, carried, goes_on, exits, stops })
    }

    fn set_carried(&mut self, carried: &[Carried], value: impl Fn(&Carried) -> Term) -> Flow<'a, ()> {
        carried.iter().try_for_each(|carried| {
            self.write(&carried.place, Value::Data(value(carried), carried.ty.clone()))
        })
    }

    /// Runs the round that is known to leave the loop.
    fn last_round(&mut self, round: &Round<'a>, work: Work<'_, 'a>) -> Flow<'a, bool> {
        let level = self.reserve_levels(round.carried.len() + 2)?;
        let flow = work(self);
        self.level = level;
        flow.and(Err(Jump::Ended))
    }

    /// Comes back only if the rounds take steps, so that the loop cannot be summarised.
    pub(super) fn summarise_while(&mut self, work: Work<'_, 'a>) -> Flow<'a, ()> {
        let Some(round) = self.round(None, &|machine, _| work(machine))? else { return Ok(()) };
        if round.carried.is_empty() {
            self.require(
                &round.goes_on.not(),
                Stop::Hole("this loop changes nothing, so it never ends".to_owned()),
            )?;
        }
        let together = Together(&round);
        let lambda =
            |body: &Term| Term::lambda(round.level + 1, &[together.name()], &together.over_one(body));
        let last = Term::call(
            "While",
            [
                &together.pack(|it| &it.initial),
                &lambda(&round.goes_on),
                &lambda(&together.pack(|it| &it.next)),
            ],
        );
        self.set_carried(&round.carried, |carried| together.unpack(&last, carried))?;
        self.state
            .facts
            .assume(&together.over_one(&round.goes_on).replace(&Term::bound(round.level + 1), &last).not());
        self.last_round(&round, work).map(drop)
    }

    /// `false` if the rounds take steps, so that the loop cannot be summarised.
    pub(super) fn summarise_for(&mut self, source: &Source, body: Body<'_, 'a>) -> Flow<'a, bool> {
        let Some(general) = self.round(Some(source), body)? else { return Ok(false) };
        let mut round = Round {
            carried: general.carried.clone(),
            goes_on: general.goes_on.clone(),
            exits: general.exits.clone(),
            stops: general.stops.clone(),
            ..general
        };
        let mut facts = self.state.facts.clone();
        facts.assume(&Term::bound(round.level).is_in(&source.set));
        round.recognise(source, &facts);
        let is_closed = round.carried.iter().all(|carried| carried.form.is_some())
            && round
                .stops
                .iter()
                .map(|(when, _)| when)
                .chain([&round.goes_on])
                .all(|term| round.is_independent(term))
            && (round.exits.is_empty() || round.carried.is_empty() || source.order.is_none());
        if is_closed {
            self.closed_loop(source, &round, body)
        } else {
            self.general_loop(source, &general, body)
        }
    }

    fn closed_loop(&mut self, source: &Source, round: &Round<'a>, body: Body<'_, 'a>) -> Flow<'a, bool> {
        let name = if source.order.is_none() { "i" } else { "x" };
        let (item, is_hashed) = (Term::bound(round.level), source.order == Some(Order::Hashed));
        let over = |binder, body: &Term| Term::bind(binder, round.level, name, &source.set, body);
        let stops_come_first = round.exits.is_empty() || is_hashed;
        for (when, stopped) in round.stops.iter().filter(|_| stops_come_first) {
            let happens = over(Binder::Exists, when);
            self.report(Stopped {
                location: stopped.location.clone(),
                lines: stopped.lines.clone(),
                ..self.stopped(stopped.cause.clone(), &happens)
            });
            self.assume(&happens.not());
        }
        if round.exits.is_empty() || !self.branch(&over(Binder::Exists, &round.goes_on.not()))? {
            return self.settle(source, round, &source.set).map(|()| true);
        }
        if let ([exit], true) =
            (round.exits.as_slice(), round.carried.is_empty() && (stops_come_first || round.stops.is_empty()))
            && let Err(Jump::To(_, value)) = &exit.flow
            && !self.differs_from(&exit.state)
            && !value.refers()
            && !value.any(&mut |part| matches!(part, Value::Data(term, _) if term.mentions(round.level)))
        {
            self.state.lines.clone_from(&exit.state.lines);
            return exit.flow.clone().map(|_| true);
        }
        let leaving = over(Binder::Filter, &round.goes_on.not());
        let first = if is_hashed {
            self.pick("key", &leaving)
        } else {
            self.extreme(&leaving, &source.element, source.is_backwards)?
        };
        if let (Head::Range, [low, high]) = source.set.view() {
            self.settle(
                source,
                round,
                &if source.is_backwards { first.offset(1).up_to(high) } else { low.up_to(&first.offset(-1)) },
            )?;
        }
        self.state.facts.assume(&first.is_in(&source.set).and(&round.goes_on.replace(&item, &first).not()));
        self.last_round(round, &|machine| body(machine, machine.item(source, &first)))
    }

    /// Gives each carried value what it is after the rounds for the items of `done`.
    fn settle(&mut self, source: &Source, round: &Round<'a>, done: &Term) -> Flow<'a, ()> {
        let (level, item) = (round.level, Term::bound(round.level));
        let name = if source.order.is_none() { "i" } else { "x" };
        let bind = |binder, set: &Term, body: &Term| Term::bind(binder, level, name, set, body);
        for Carried { place, ty, initial, form, .. } in &round.carried {
            let value = match form.as_ref() {
                Some(Form::Sum(step)) => initial.plus(&match step.view() {
                    (Head::Int(_), _) => Term::call("Cardinality", [done]).times(step),
                    (Head::If, [when, one, zero]) if one.is_literal() && zero.as_int() == Some(0) => {
                        Term::call("Cardinality", [&bind(Binder::Filter, done, when)]).times(one)
                    }
                    (Head::If, [when, zero, one]) if one.is_literal() && zero.as_int() == Some(0) => {
                        Term::call("Cardinality", [&bind(Binder::Filter, done, &when.not())]).times(one)
                    }
                    _ => Term::call("Sum", [done, &Term::lambda(level, &[name], step)]),
                }),
                Some(Form::Pointwise(entry)) => {
                    let is_all = *done == initial.domain() || *done == Term::int(1).up_to(&initial.length());
                    match is_all {
                        true => bind(Binder::Function, done, entry),
                        false => bind(
                            Binder::Function,
                            &initial.domain(),
                            &item.is_in(done).select(entry, &initial.at(&item)),
                        ),
                    }
                }
                Some(Form::Gathered(head, when, term)) => {
                    let chosen = bind(Binder::Filter, done, when);
                    let gathered = match head {
                        Head::And => bind(Binder::All, &chosen, term),
                        Head::Or => bind(Binder::Exists, &chosen, term),
                        Head::Concat => self.listed(source, level, done, when, term)?,
                        _ => bind(Binder::Image, &chosen, term),
                    };
                    Term::new(head.clone(), [initial.clone(), gathered])
                }
                None => continue,
            };
            self.write(place, Value::Data(value, ty.clone()))?;
        }
        Ok(())
    }

    /// The sequence of `term` for each item of `done` for which `when` holds.
    fn listed(
        &mut self,
        source: &Source,
        level: Level,
        done: &Term,
        when: &Term,
        term: &Term,
    ) -> Flow<'a, Term> {
        let (item, lambda) = (Term::bound(level), |body: &Term| Term::lambda(level, &["x"], body));
        if let (None, false, (Head::Range, [low, high])) = (source.order, source.is_backwards, done.view())
            && low.as_int() == Some(1)
        {
            if when.as_bool() == Some(true) {
                return Ok(Term::bind(Binder::Function, level, "i", done, term));
            }
            if let (Head::Index, [items, key]) = term.view()
                && (*key == item && *high == items.length() && !items.mentions(level))
                && !when.replace(term, &Term::bound(level + 1)).mentions(level)
            {
                return Ok(Term::call(
                    "SelectSeq",
                    [items, &Term::lambda(level + 1, &["x"], &when.replace(term, &Term::bound(level + 1)))],
                ));
            }
        }
        let chosen = match source.order {
            None => Term::call("SelectSeq", [&self.in_order(source, done)?, &lambda(when)]),
            Some(_) => self.in_order(source, &Term::bind(Binder::Filter, level, "x", done, when))?,
        };
        Ok(if *term == item { chosen } else { Term::call("Mapped", [&chosen, &lambda(term)]) })
    }

    /// The elements of `set` in the order in which the loop meets them. For a hash table that is any order.
    fn in_order(&mut self, source: &Source, set: &Term) -> Flow<'a, Term> {
        let forwards = match (source.order, set.view()) {
            (None, (Head::Range, [low, high])) => Term::call("Counting", [low, high]),
            (Some(Order::Hashed), _) => {
                self.picked_order(set).unwrap_or_else(|| self.pick("order", &Term::call("Orders", [set])))
            }
            _ => Term::call("Ascending", [set, &self.order_of(&source.element)?]),
        };
        Ok(if source.is_backwards { Term::call("Reversed", [&forwards]) } else { forwards })
    }

    fn general_loop(&mut self, source: &Source, round: &Round<'a>, body: Body<'_, 'a>) -> Flow<'a, bool> {
        let (order, together, item) = (
            self.in_order(source, &source.set)?,
            Together(round),
            Term::bound(round.level + 2 + round.carried.len() as Level),
        );
        let lambda = |body: &Term| {
            // `For` passes the state first, so the item moves to the level above it.
            let body = together
                .over_one(&body.replace(&Term::bound(round.level), &item))
                .replace(&item, &Term::bound(round.level + 2));
            Term::lambda(round.level + 1, &[together.name(), "x"], &body)
        };
        let run = Term::call(
            "For",
            [
                &order,
                &together.pack(|it| &it.initial),
                &lambda(&round.goes_on),
                &lambda(&together.pack(|it| &it.next)),
            ],
        );
        self.set_carried(&round.carried, |carried| together.unpack(&run.field("state"), carried))?;
        if round.goes_on.as_bool() == Some(true) || self.branch(&order.length().less(&run.field("at")))? {
            return Ok(true);
        }
        let last = order.at(&run.field("at"));
        let goes_on =
            together.over_one(&round.goes_on).replace(&Term::bound(round.level + 1), &run.field("state"));
        self.state
            .facts
            .assume(&last.is_in(&source.set).and(&goes_on.replace(&Term::bound(round.level), &last).not()));
        self.last_round(round, &|machine| body(machine, machine.item(source, &last)))
    }
}
