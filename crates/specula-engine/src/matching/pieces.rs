//! Where validation starts. A driver's trace is one behaviour. A test may hold several objects, build them in
//! any state, and change them with unmarked code; none of that is a fault of the model.

use specula_tla::tree::{DefId, DefKind};
use specula_trace::{Event, Fields, Origin, Trace, Value as Recorded, same_name};

use super::counterparts::Difference;
use super::objects::{Piece, by_object};
use super::search::{Ending, Found};
use super::{Counterpart, Matcher, Remark, Validation, from_recorded, to_recorded};
use crate::{At, State, Value};

impl Matcher<'_> {
    pub fn validate(&mut self, trace: &Trace) -> Validation {
        let mut validation = Validation::default();
        // A step that panicked did not finish, and what follows it is clean-up.
        let events: Piece<'_> = trace.events.iter().take_while(|event| !event.panicked).enumerate().collect();
        if trace.origin != Origin::Test {
            let starts = self.initial_like(&trace.start);
            if starts.is_empty() {
                validation.rejection = Some(self.reject_start(&trace.start));
            } else {
                let found = self.search(starts, &events, true);
                self.conclude(found, trace, &mut validation);
            }
            return validation;
        }
        for piece in by_object(events, |state| !self.initial_like(state).is_empty()) {
            match self.other_constant(&piece) {
                Some(name) => validation.remarks.push(Remark::OtherConstant { name }),
                None => self.validate_object(&piece, trace, &mut validation),
            }
            if validation.rejection.is_some() {
                break;
            }
        }
        validation
    }

    fn initial_like(&self, recorded: &Fields) -> Vec<State> {
        self.initial.iter().filter(|state| self.agrees(recorded, state)).cloned().collect()
    }

    fn validate_object(
        &mut self,
        mut events: &[(usize, &Event)],
        trace: &Trace,
        validation: &mut Validation,
    ) {
        while let Some(&(number, first)) = events.first() {
            let mut starts = self.initial_like(&first.before);
            if starts.is_empty() {
                let initial = self.initial.clone();
                if let Some(state) = initial.into_iter().find(|state| self.misreports_before(first, state)) {
                    validation.rejection = self.reject(&[(number, state)], trace);
                    return;
                }
                let Some(state) = self.state_from(&first.before) else {
                    let cause = "the object is in a state that is not initial, and the model has more variables than it shows";
                    return validation
                        .remarks
                        .push(Remark::Outside { event: number, cause: cause.to_owned() });
                };
                validation.remarks.push(Remark::Resumed { event: number });
                starts.push(state);
            }
            let mut found = self.search(starts, events, false);
            let Some(at) = self.fresh_start(&found, events) else {
                return self.conclude(found, trace, validation);
            };
            found.ending = Ending::Explained;
            self.conclude(found, trace, validation);
            events = &events[at..];
            if let Some((event, _)) = events.first().filter(|(_, event)| event.instance.is_some()) {
                let cause = "unmarked code replaced or changed one of several instances".to_owned();
                return validation.remarks.push(Remark::Outside { event: *event, cause });
            }
        }
    }

    /// The position of the event at which the search is stuck, if a new or changed object explains that.
    fn fresh_start(&mut self, found: &Found, events: &[(usize, &Event)]) -> Option<usize> {
        let Ending::Stuck(dead_ends) = &found.ending else { return None };
        let (number, state) = dead_ends.first()?;
        let at = events.iter().position(|(known, _)| known == number).filter(|at| *at > 0)?;
        let event = events[at].1;
        let previous = events[..at].iter().rev().find(|(_, earlier)| earlier.instance == event.instance);
        let changed_in_between = previous.is_some_and(|(_, previous)| {
            Recorded::first_difference(&event.before, &previous.after).is_some()
        });
        let is_new = event.instance.is_none() && !self.initial_like(&event.before).is_empty();
        let differs = !self.agrees(&event.before, state);
        (differs && (is_new || (changed_in_between && !self.misreports_before(event, state)))).then_some(at)
    }

    /// Whether the event's own outcome belies the state that it claims to have found: from `state` the model
    /// takes exactly this step, and from the claimed one it does not. Unmarked code is then no excuse.
    fn misreports_before(&mut self, event: &Event, state: &State) -> bool {
        let wrong: Vec<_> = self.differences(&event.before, state).collect();
        let is_seen_after = |wrong: &Difference<'_>| {
            event.after.iter().any(|(name, _)| self.counterpart(name) == Some(wrong.counterpart))
        };
        if !wrong.iter().all(is_seen_after) {
            return false;
        }
        let outcome = Event { before: Vec::new(), ..event.clone() };
        let changes_a_constant = wrong.iter().any(|wrong| self.is_constant(wrong.counterpart));
        let claimed = with_recorded(state, &wrong);
        let mut leads_there =
            |from| self.explanations(&outcome, from, false).map(|ways| !ways.is_empty()).ok();
        leads_there(state) == Some(true)
            && (changes_a_constant
                || claimed.as_ref().is_some_and(|claimed| leads_there(claimed) == Some(false)))
    }

    fn state_from(&self, recorded: &Fields) -> Option<State> {
        let value = |variable: usize| {
            from_recorded(&recorded.iter().find(|(name, _)| self.variable(name) == Some(variable))?.1)
        };
        (0..self.model.variables().len()).map(value).collect::<Option<_>>().map(State::new)
    }

    /// A number or flag that never changes in the test, and that the model has as a constant with another value.
    fn other_constant(&self, piece: &Piece<'_>) -> Option<String> {
        let spec = self.model.spec();
        let states = || piece.iter().flat_map(|(_, event)| event.before.iter().chain(&event.after));
        let is_compared = |def: DefId| {
            self.counterpart(&spec[def].name)
                .is_some_and(|it| it == Counterpart::Definition(def) && self.is_constant(it))
        };
        let constants = spec.visible_defs().into_iter().filter(|def| {
            (spec[*def].kind == DefKind::Constant && spec[*def].params.is_empty()) || is_compared(*def)
        });
        constants.into_iter().find_map(|constant| {
            let mut values =
                states().filter(|(name, _)| same_name(name, &spec[constant].name)).map(|(_, value)| value);
            let first =
                values.next().filter(|value| matches!(value, Recorded::Int(_) | Recorded::Bool(_)))?;
            let ours = to_recorded(&self.model.evaluate(constant, &[], At::Constant).ok()?);
            let comparable = std::mem::discriminant(first) == std::mem::discriminant(&ours);
            (comparable && *first != ours && values.all(|value| value == first))
                .then(|| spec[constant].name.to_string())
        })
    }

    fn conclude(&mut self, found: Found, trace: &Trace, validation: &mut Validation) {
        let strict = trace.origin != Origin::Test;
        validation.path.extend(found.path);
        validation.remarks.extend(found.beyond_next.map(|event| Remark::BeyondNext { event }));
        match found.ending {
            Ending::Explained => {}
            Ending::GaveUp(event) => validation.remarks.push(Remark::GaveUp { event }),
            Ending::Failed(event, error) if strict => validation.error = Some((event, error)),
            Ending::Failed(event, error) => {
                validation.remarks.push(Remark::Outside { event, cause: error.message().to_owned() })
            }
            Ending::Stuck(dead_ends) => validation.rejection = self.reject(&dead_ends, trace),
        }
    }
}

/// `None` unless each is a variable whose recorded value is known.
fn with_recorded(state: &State, differences: &[Difference<'_>]) -> Option<State> {
    let mut values = state.values().to_vec();
    for difference in differences {
        let Counterpart::Variable(variable) = difference.counterpart else { return None };
        values[variable] = overlay(difference.recorded, &difference.expected)?;
    }
    Some(State::new(values))
}

/// The recorded value, with the model's own for the instances that it leaves out.
fn overlay(recorded: &Recorded, model: &Recorded) -> Option<Value> {
    let Recorded::Partial(seen) = recorded else { return from_recorded(recorded) };
    let unseen = model.entries()?.into_iter().filter(|(id, _)| seen.iter().all(|(known, _)| known != id));
    from_recorded(&Recorded::map(
        unseen.map(|(id, value)| (id, value.clone())).chain(seen.iter().cloned()).collect(),
    ))
}
