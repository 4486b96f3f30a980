//! Where validation starts. A driver's trace is one behaviour. A test may hold several objects, build them in
//! any state, and change them with unmarked code; none of that is a fault of the model.

use std::collections::BTreeMap;

use specula_tla::tree::DefKind;
use specula_trace::{Event, Fields, Origin, Trace, Value as Recorded, same_name};

use super::search::{Ending, Found};
use super::{Matcher, Remark, Validation, from_recorded, to_recorded};
use crate::{At, State};

type Piece<'a> = Vec<(usize, &'a Event)>;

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
        for piece in by_object(events) {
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
    fn fresh_start(&self, found: &Found, events: &[(usize, &Event)]) -> Option<usize> {
        let Ending::Stuck(dead_ends) = &found.ending else { return None };
        let (number, state) = dead_ends.first()?;
        let at = events.iter().position(|(known, _)| known == number).filter(|at| *at > 0)?;
        let event = events[at].1;
        let previous = events[..at].iter().rev().find(|(_, earlier)| earlier.instance == event.instance);
        let changed_in_between = previous.is_some_and(|(_, previous)| {
            Recorded::first_difference(&event.before, &previous.after).is_some()
        });
        let is_new = event.instance.is_none() && !self.initial_like(&event.before).is_empty();
        (!self.agrees(&event.before, state) && (changed_in_between || is_new)).then_some(at)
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
        let constants = spec
            .visible_defs()
            .into_iter()
            .filter(|def| spec[*def].kind == DefKind::Constant && spec[*def].params.is_empty());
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

/// Objects of one type with no id have nothing to do with each other. Anything else is one system.
fn by_object(events: Piece<'_>) -> Vec<Piece<'_>> {
    let mut variables: BTreeMap<u64, Vec<&str>> = BTreeMap::new();
    for (_, event) in &events {
        let names = event.before.iter().chain(&event.after).map(|(name, _)| name.as_str());
        variables.entry(event.object.unwrap_or(u64::MAX)).or_default().extend(names.take(64));
    }
    variables.remove(&u64::MAX);
    variables.values_mut().for_each(|names| {
        names.sort_unstable();
        names.dedup();
    });
    let seen: Vec<_> = variables.values().filter(|names| !names.is_empty()).collect();
    let one_type = seen.windows(2).all(|pair| pair[0].iter().any(|name| pair[1].contains(name)));
    if variables.len() < 2 || !one_type || events.iter().any(|(_, event)| event.instance.is_some()) {
        return vec![events];
    }
    // A step that names no object goes with the last that its thread used.
    let mut last_used = BTreeMap::new();
    let mut pieces: BTreeMap<u64, Piece<'_>> = BTreeMap::new();
    for (number, event) in events {
        let object = event.object.or_else(|| last_used.get(&event.actor).copied()).unwrap_or(0);
        last_used.insert(event.actor, object);
        pieces.entry(object).or_default().push((number, event));
    }
    pieces.into_values().collect()
}
