//! Forks, the search through them, and the joining of paths that end alike.

use std::rc::Rc;

use specula_source::index::Location;

use super::{Flow, Jump, Machine, Place, State, Step, Turn, Value};
use crate::term::{Head, Name, Term};
use crate::types::Kind;

/// How many expressions one step's paths may evaluate together.
const FUEL: usize = 3_000_000;

#[derive(Clone, PartialEq)]
pub(crate) enum Condition {
    Holds(Term),
    /// Any one element of the set, under this name.
    Picks(Name, Term),
}

impl Condition {
    pub(crate) fn term(&self) -> &Term {
        let (Condition::Holds(term) | Condition::Picks(_, term)) = self;
        term
    }

    /// All of them as one formula, unless one picks.
    pub(crate) fn conjunction(conditions: &[Condition]) -> Option<Term> {
        let tests = conditions
            .iter()
            .map(|condition| if let Condition::Holds(test) = condition { Some(test.clone()) } else { None });
        Some(Term::new(Head::And, tests.collect::<Option<Vec<_>>>()?))
    }
}

#[derive(Clone, PartialEq)]
pub(crate) enum Stop {
    Panic(String),
    Hole(String),
    /// The step cannot be taken now.
    Blocked,
}

/// A path that does not reach an end.
#[derive(Clone)]
pub(crate) struct Stopped {
    pub conditions: Vec<Condition>,
    pub cause: Stop,
    pub location: Location,
    pub lines: Vec<(usize, usize)>,
    pub turn: Turn,
}

#[derive(Clone)]
pub(crate) struct End<'a> {
    pub state: State<'a>,
    pub flow: Flow<'a>,
    /// The decisions that lead here.
    pub trail: Vec<usize>,
}

#[derive(Clone, Default)]
pub(crate) struct Explored<'a> {
    pub ends: Vec<End<'a>>,
    pub stops: Vec<Stopped>,
}

#[derive(Default)]
pub(super) struct Search<'a> {
    /// For each fork the branch to take, and how many there are.
    trail: Vec<(usize, usize)>,
    /// Where in the source each fork was, when it was first met.
    forks: Vec<(u64, usize)>,
    cursor: usize,
    /// Up to here this run repeats the last one.
    repeated: usize,
    pub stops: Vec<Stopped>,
    /// How many searches whose paths are to be joined enclose this one.
    pub nesting: usize,
    /// The searches inside this one that the trail has led through, and how many of them this run has.
    inner: Vec<Inner<'a>>,
    passed: usize,
}

/// A search that the next runs need not repeat, as long as they take the same decisions up to it.
struct Inner<'a> {
    decisions: usize,
    /// Tells it from another, to which the same decisions can lead once more types are known.
    landmark: (u64, usize, usize, usize),
    start: State<'a>,
    found: Option<Explored<'a>>,
}

pub(crate) type Work<'w, 'a> = &'w dyn Fn(&mut Machine<'a>) -> Flow<'a>;

impl<'a> Machine<'a> {
    pub(crate) fn choose(&mut self, count: usize) -> Flow<'a, usize> {
        let search = &mut self.search;
        if count < 2 {
            return if count == 0 { Err(Jump::Ended) } else { Ok(0) };
        }
        if search.cursor == search.trail.len() {
            search.trail.push((0, count));
            search.forks.truncate(search.cursor);
        }
        let fork = (self.frame.context, crate::program::address(self.site.syntax));
        match search.forks.get(search.cursor) {
            None => search.forks.push(fork),
            // A decision that was meant for another fork would lose paths. After a new type, the pass is run again.
            Some(known) if *known != fork && !self.types.has_learnt => {
                return self
                    .hole("the paths through this could not be followed twice alike; please report that");
            }
            Some(_) => {}
        }
        search.cursor += 1;
        Ok(search.trail[search.cursor - 1].0.min(count - 1))
    }

    pub(crate) fn assume(&mut self, condition: &Term) {
        let parts =
            if *condition.head() == Head::And { condition.args() } else { std::slice::from_ref(condition) };
        for part in parts.iter().filter(|part| part.as_bool() != Some(true)) {
            self.state.conditions.push(Condition::Holds(part.clone()));
        }
        self.state.facts.assume(condition);
    }

    pub(crate) fn branch(&mut self, condition: &Term) -> Flow<'a, bool> {
        let condition = self.state.facts.refine(condition);
        if *condition.head() == Head::Undefined {
            return Err(Jump::Ended);
        }
        if let Some(truth) = condition.as_bool() {
            return Ok(truth);
        }
        let truth = self.choose(2)? == 0;
        self.assume(&if truth { condition } else { condition.not() });
        Ok(truth)
    }

    /// Any one element of `set`.
    pub(crate) fn pick(&mut self, name: &str, set: &Term) -> Term {
        let is_used = |name: &str| {
            self.state
                .conditions
                .iter()
                .any(|condition| matches!(condition, Condition::Picks(used, _) if &**used == name))
        };
        let names =
            (1..).map(|number| if number == 1 { name.to_owned() } else { format!("{name}_{number}") });
        let name = names.into_iter().find(|name| !is_used(name)).unwrap_or_default();
        self.state.conditions.push(Condition::Picks(name.as_str().into(), set.clone()));
        Term::argument(&name)
    }

    pub(super) fn report(&mut self, stopped: Stopped) {
        if self.search.cursor >= self.search.repeated {
            self.search.stops.push(stopped);
        }
    }

    pub(super) fn stopped(&self, cause: Stop, when: &Term) -> Stopped {
        let mut conditions = self.state.conditions.clone();
        conditions.extend(when.as_bool().is_none().then(|| Condition::Holds(when.clone())));
        Stopped {
            conditions,
            cause,
            location: self.location(),
            lines: self.state.lines.clone(),
            turn: self.state.turn.clone(),
        }
    }

    pub(crate) fn stop<T>(&mut self, cause: Stop) -> Flow<'a, T> {
        self.report(self.stopped(cause, &Term::bool(true)));
        Err(Jump::Ended)
    }

    /// Goes on only where `condition` holds. It costs no second run, as a fork would.
    pub(crate) fn require(&mut self, condition: &Term, otherwise: Stop) -> Flow<'a, ()> {
        let condition = self.state.facts.refine(condition);
        match condition.as_bool() {
            Some(true) => {}
            Some(false) => return self.stop(otherwise),
            None => {
                self.report(self.stopped(otherwise, &condition.not()));
                self.assume(&condition);
            }
        }
        Ok(())
    }

    pub(super) fn check(&mut self, condition: &Term, panic: &str) -> Flow<'a, ()> {
        self.require(condition, Stop::Panic(panic.to_owned()))
    }

    pub(super) fn spend_fuel(&mut self) -> Flow<'a, ()> {
        self.fuel = self.fuel.saturating_sub(1);
        if self.fuel == 0 { self.hole("there are too many paths through this to follow") } else { Ok(()) }
    }

    /// Every path through `work` from the present state that starts with the decisions `prefix`.
    /// `None` if there are more than `limit`.
    pub(crate) fn paths(
        &mut self,
        prefix: &[usize],
        limit: usize,
        work: Work<'_, 'a>,
    ) -> Option<Explored<'a>> {
        self.fuel = FUEL;
        let trail = prefix.iter().map(|chosen| (*chosen, 0)).collect();
        self.search(Search { trail, ..Search::default() }, limit, work)
    }

    /// Every path through `work`, to be joined. `None` if they must not be.
    pub(super) fn explore(&mut self, work: Work<'_, 'a>) -> Flow<'a, Option<Explored<'a>>> {
        self.explore_once(work, |_, found| found)
    }

    fn explore_once(
        &mut self,
        work: Work<'_, 'a>,
        finish: fn(&Self, Explored<'a>) -> Explored<'a>,
    ) -> Flow<'a, Option<Explored<'a>>> {
        let State { slots, live, conditions, .. } = &self.state;
        let (decisions, passed) = (self.search.cursor, self.search.passed);
        let landmark = (self.frame.context, slots.len(), live.len(), conditions.len());
        if self
            .search
            .inner
            .get(passed)
            .is_none_or(|inner| (inner.decisions, inner.landmark) != (decisions, landmark))
        {
            self.search.inner.truncate(passed);
            let found = self.search(
                Search { nesting: self.search.nesting + 1, ..Search::default() },
                usize::MAX,
                work,
            );
            let found = found.map(|found| finish(self, found));
            self.search.inner.push(Inner { decisions, landmark, start: self.state.clone(), found });
        } else {
            // It is equal to the present state, and it shares its slots with the ends.
            self.state = self.search.inner[passed].start.clone();
        }
        self.search.passed += 1;
        match self.search.inner[passed].found.clone() {
            None if self.search.nesting > 0 => Err(Jump::Unmergeable),
            found => Ok(found),
        }
    }

    fn search(&mut self, search: Search<'a>, limit: usize, work: Work<'_, 'a>) -> Option<Explored<'a>> {
        let outer = std::mem::replace(&mut self.search, search);
        let (start, frame, site) = (self.state.clone(), self.frame.clone(), self.site.clone());
        let mut found = Some(Explored::default());
        while let Some(so_far) = &mut found {
            let flow = work(self);
            let state = std::mem::replace(&mut self.state, start.clone());
            (self.frame, self.site) = (frame.clone(), site.clone());
            let Search { trail, cursor, repeated, stops, inner, passed, .. } = &mut self.search;
            so_far.stops.append(stops);
            if matches!(flow, Err(Jump::Unmergeable)) || so_far.ends.len() > limit {
                found = None;
                break;
            }
            if !matches!(flow, Err(Jump::Ended)) {
                so_far.ends.push(End {
                    state,
                    flow,
                    trail: trail.iter().map(|(chosen, _)| *chosen).collect(),
                });
            }
            while trail.pop_if(|(chosen, count)| *chosen + 1 >= *count).is_some() {}
            // Out of fuel, the paths that are left would all end in the same hole.
            let Some((chosen, _)) = trail.last_mut().filter(|_| self.fuel > 0) else { break };
            *chosen += 1;
            (*cursor, *repeated, *passed) = (0, trail.len(), 0);
            inner.retain(|inner| inner.decisions < trail.len());
        }
        self.search = outer;
        found
    }

    /// Runs `work`, and goes on with as few paths as can stand for all of its own.
    pub(crate) fn joined(&mut self, work: Work<'_, 'a>) -> Flow<'a> {
        match self.explore_once(work, Self::joining)? {
            Some(found) => self.go_on_with(found),
            None => work(self),
        }
    }

    pub(super) fn go_on_with(&mut self, mut found: Explored<'a>) -> Flow<'a> {
        found.stops.into_iter().for_each(|stopped| self.report(stopped));
        let end = found.ends.swap_remove(self.choose(found.ends.len())?);
        self.state = end.state;
        end.flow
    }

    /// The same paths, with those that leave in the same way made one where their values allow.
    pub(super) fn joining(&self, found: Explored<'a>) -> Explored<'a> {
        let target =
            |end: &End<'a>| if let Err(Jump::To(target, _)) = end.flow { Some(target) } else { None };
        let mut groups: Vec<Vec<End<'a>>> = Vec::new();
        for end in found.ends {
            match groups.iter_mut().find(|group| target(&group[0]) == target(&end)) {
                Some(group) => group.push(end),
                None => groups.push(vec![end]),
            }
        }
        let is_whole = groups.len() == 1 && found.stops.is_empty();
        let ends =
            groups.into_iter().flat_map(|group| self.join(&group, is_whole).map_or(group, |end| vec![end]));
        Explored { ends: ends.collect(), stops: found.stops }
    }

    fn join(&self, group: &[End<'a>], is_whole: bool) -> Option<End<'a>> {
        let base = &self.state;
        let picks = |end: &End<'a>| {
            end.state.conditions[base.conditions.len()..].iter().any(|it| matches!(it, Condition::Picks(..)))
        };
        if group.len() < 2 || group.iter().any(picks) {
            return None;
        }
        let (guard, mut end) = self.join_from(&group.iter().collect::<Vec<_>>(), base.conditions.len())?;
        end.state.slots.truncate(base.slots.len());
        end.state.pinned = base.pinned;
        (end.state.conditions, end.state.facts) = (base.conditions.clone(), base.facts.clone());
        if !is_whole && guard.as_bool() != Some(true) {
            end.state.facts.assume(&guard);
            end.state.conditions.push(Condition::Holds(guard));
        }
        Some(end)
    }

    /// Joins ends that agree on their first `depth` conditions. The guard says when one of them is taken.
    fn join_from(&self, group: &[&End<'a>], depth: usize) -> Option<(Term, End<'a>)> {
        if let [end] = group {
            return Some((Condition::conjunction(end.state.conditions.get(depth..)?)?, (*end).clone()));
        }
        let first = group[0].state.conditions.get(depth)?;
        let (with, without): (Vec<_>, Vec<_>) =
            group.iter().partition(|end| end.state.conditions.get(depth) == Some(first));
        let (rest, one) = self.join_from(&with, depth + 1)?;
        let guard = first.term().and(&rest);
        if without.is_empty() {
            return Some((guard, one));
        }

        let opposite = first.term().not();

        let is_fork = without
            .iter()
            .all(|end| end.state.conditions.get(depth).is_some_and(|it| *it.term() == opposite));
        let (other_guard, other) = self.join_from(&without, depth + usize::from(is_fork))?;
        let end = self.blend_ends(if is_fork { first.term() } else { &guard }, one, &other)?;
        Some((if is_fork { first.term().select(&rest, &other_guard) } else { guard.or(&other_guard) }, end))
    }

    fn blend_ends(&self, condition: &Term, mut one: End<'a>, other: &End<'a>) -> Option<End<'a>> {
        match (&mut one.flow, &other.flow) {
            (Ok(value), Ok(other)) | (Err(Jump::To(_, value)), Err(Jump::To(_, other))) => {
                *value = self.blend(condition, value, other)?
            }
            _ => return None,
        }
        for slot in one
            .state
            .slots
            .differences(&other.state.slots)
            .into_iter()
            .filter(|slot| *slot < self.state.slots.len())
        {
            let value =
                self.blend(condition, &one.state.slots[slot].value, &other.state.slots[slot].value)?;
            one.state.slots.set(slot, value);
        }
        let new: Vec<_> =
            other.state.lines.iter().filter(|line| !one.state.lines.contains(line)).copied().collect();
        one.state.lines.extend(new);
        one.state.turn.join_branches(&other.state.turn);
        (one.state.live == other.state.live).then_some(one)
    }

    /// `one` where the condition holds, and `other` elsewhere.
    fn blend(&self, condition: &Term, one: &Value<'a>, other: &Value<'a>) -> Option<Value<'a>> {
        Some(match (one, other) {
            (Value::Parts(ty, variant, parts), Value::Parts(_, same, others))
                if variant == same && parts.len() == others.len() =>
            {
                let parts =
                    parts.iter().zip(others.iter()).map(|(one, other)| self.blend(condition, one, other));
                Value::Parts(ty.clone(), *variant, parts.collect::<Option<_>>()?)
            }
            (Value::Ref(one), Value::Ref(other)) => Value::Ref(self.blend_places(condition, one, other)?),
            (Value::Guard(one, access), Value::Guard(other, _)) => {
                Value::Guard(self.blend_places(condition, one, other)?, *access)
            }
            (Value::Table(one), Value::Table(other)) => {
                Value::Table(Rc::new(self.blend(condition, one, other)?))
            }
            (Value::Code(code), Value::Code(same)) if Rc::ptr_eq(code, same) => one.clone(),
            (Value::Alias(place), Value::Alias(same)) if place == same => one.clone(),
            (Value::Gone, Value::Gone) => Value::Gone,
            (known, unknown @ Value::Opaque(..)) | (unknown @ Value::Opaque(..), known)
                if !known.refers() =>
            {
                unknown.clone()
            }
            _ => {
                let (ty, other_ty) = (self.type_of(one), self.type_of(other));
                let is_slice = self.types.peek(&ty) == Some(Kind::Array) && ty != other_ty && {
                    self.array_length(&ty).is_none() || self.array_length(&ty) != self.array_length(&other_ty)
                };
                let ty = if is_slice { Kind::Vec.of([self.types.arg(&ty, 0)]) } else { ty };
                Value::Data(condition.select(&self.encode(one).ok()?, &self.encode(other).ok()?), ty)
            }
        })
    }

    fn blend_places(&self, condition: &Term, one: &Place, other: &Place) -> Option<Place> {
        let steps = one.path.iter().zip(&other.path).map(|steps| match steps {
            (Step::Key(one), Step::Key(other)) => Some(Step::Key(condition.select(one, other))),
            (one, other) => (one == other).then(|| one.clone()),
        });
        let is_alike =
            one.slot == other.slot && one.slot < self.state.slots.len() && one.path.len() == other.path.len();
        is_alike.then_some(Place { slot: one.slot, path: steps.collect::<Option<_>>()? })
    }

    /// A formula over `count` new bound variables, from code that only computes.
    pub(super) fn formula(
        &mut self,
        names: &[&str],
        work: &dyn Fn(&mut Self, &[Term]) -> Flow<'a>,
    ) -> Flow<'a, Term> {
        let level = self.reserve_levels(names.len())?;
        let variables: Vec<_> = (level..self.level).map(Term::bound).collect();
        let found = self.explore(&|machine| work(machine, &variables));
        self.level = level;
        let found = found?.map(|found| self.joining(found)).unwrap_or_default();
        if let Some(stopped) = found.stops.iter().find(|stopped| matches!(stopped.cause, Stop::Hole(_))) {
            self.report(Stopped { conditions: self.state.conditions.clone(), ..stopped.clone() });
            return Err(Jump::Ended);
        }
        match found.ends.as_slice() {
            [End { state, flow: Ok(value), .. }] if found.stops.is_empty() && !self.differs_from(state) => {
                Ok(Term::lambda(level, names, &self.term(value)?))
            }
            _ => self.hole("a comparison of elements must not panic or change anything"),
        }
    }

    /// Whether a slot that exists now has been written in `later`.
    pub(super) fn differs_from(&self, later: &State<'a>) -> bool {
        !self.state.slots.differences(&later.slots).is_empty()
    }
}
