//! One event against one state.

use specula_tla::tree::DefId;
use specula_trace::{Event, Kind, PARKED, Value as Recorded, same_name};

use super::convert::agree;
use super::{Matcher, Reason, from_recorded, to_recorded};
use crate::{At, Label, Result, State, Value};

/// A way in which the model explains an event.
pub(super) struct Explanation {
    pub(super) label: Option<Label>,
    pub(super) state: State,
    pub(super) beyond_next: bool,
}

impl Matcher<'_> {
    pub(super) fn fits_label(&self, event: &Event, action: DefId, label: &Label) -> bool {
        let fits =
            |(name, value): (&str, &Value)| event.parameter(name).is_none_or(|given| agree(&given, value));
        label.def == Some(action) && self.parameters(action).zip(&label.args).all(fits)
    }

    /// The operator's arguments, if the event, or else the step's label, gives them all.
    pub(super) fn arguments(
        &self,
        event: &Event,
        operator: DefId,
        label: Option<&Label>,
    ) -> Option<Vec<Value>> {
        let labelled = |name: &str| {
            let label = label?;
            self.parameters(label.def?)
                .zip(&label.args)
                .find(|(known, _)| same_name(known, name))
                .map(|(_, value)| value.clone())
        };
        self.parameters(operator)
            .map(|name| labelled(name).or_else(|| from_recorded(&event.parameter(name)?)))
            .collect()
    }

    /// `strict` demands steps of `Next`; otherwise it is enough that the event's own action allows it.
    pub(super) fn explanations(
        &mut self,
        event: &Event,
        from: &State,
        strict: bool,
    ) -> Result<Vec<Explanation>> {
        if !self.agrees(&event.before, from) || stranger(event, strict).is_some() {
            return Ok(Vec::new());
        }
        let stutter = || vec![Explanation { label: None, state: from.clone(), beyond_next: false }];
        let mut ways = match self.action(&event.site.action) {
            None => stutter(),
            Some(action) => {
                let given = |name| from_recorded(&event.parameter(name)?);
                let wanted = (action, self.parameters(action).map(given).collect());
                let steps = self.successors(from, Some(wanted))?;
                let offered = steps.iter().filter(|step| self.fits_label(event, action, &step.label));
                let offered = offered.map(|step| Explanation {
                    label: Some(step.label.clone()),
                    state: step.state.clone(),
                    beyond_next: false,
                });
                let mut ways: Vec<_> = offered.collect();
                if ways.is_empty() && !strict {
                    ways = self.beyond_next(event, action, from)?;
                }
                if ways.is_empty() && self.may_be_refusal(event, action) { stutter() } else { ways }
            }
        };
        ways.retain(|way| self.agrees(&event.after, &way.state));
        let mut fitting = Vec::new();
        for way in ways {
            if self.objection(event, from, &way.state, way.label.as_ref())?.is_none() {
                fitting.push(way);
            }
        }
        Ok(fitting)
    }

    pub(super) fn beyond_next(&self, event: &Event, action: DefId, from: &State) -> Result<Vec<Explanation>> {
        let Some(args) = self.arguments(event, action, None) else { return Ok(Vec::new()) };
        let states = self.model.successors_under(action, &args, from)?;
        let definition = &self.model.spec()[action];
        let label =
            Label { name: definition.name.as_ref().into(), def: Some(action), span: definition.span, args };
        Ok(states
            .into_iter()
            .map(|state| Explanation { label: Some(label.clone()), state, beyond_next: true })
            .collect())
    }

    /// A whole call may have done nothing where the model's action is disabled, if something recorded can show that.
    fn may_be_refusal(&self, event: &Event, action: DefId) -> bool {
        let shows_state =
            event.before.iter().chain(&event.after).any(|(name, _)| self.counterpart(name).is_some());
        let is_call = matches!(event.site.kind, Kind::Action | Kind::Driver)
            && event.actor.is_none_or(|_| event.site.kind == Kind::Action);
        is_call
            && stranger(event, false).is_none()
            && (shows_state || (event.result.is_some() && self.compares_result(action)))
    }

    /// What speaks against the step, other than the state that it leads to.
    pub(super) fn objection(
        &self,
        event: &Event,
        from: &State,
        to: &State,
        label: Option<&Label>,
    ) -> Result<Option<Reason>> {
        let operator = self.action(&event.site.action).and_then(|action| self.results.get(&action));
        if let Some((&operator, recorded)) = operator.zip(event.result.as_ref()) {
            let span = self.model.spec()[operator].span;
            let Some(args) = self.arguments(event, operator, label) else {
                // A refusal has no label to take the other arguments from.
                let unbound = crate::Error::model(
                    "this operator has a parameter that neither the event nor its action gives",
                );
                return if label.is_some() { Err(unbound.at(span)) } else { Ok(None) };
            };
            let expected = to_recorded(&self.model.evaluate(operator, &args, At::Step(from, to))?);
            if !recorded.agrees_with(&expected) {
                return Ok(Some(Reason::Result { recorded: recorded.clone(), expected, span }));
            }
        }
        for (name, in_rust) in &event.invariants {
            let Some(twin) = self.model.invariants().iter().find(|twin| same_name(&twin.name, name)) else {
                continue;
            };
            if self.model.evaluate(twin.def, &[], At::State(to))?.as_bool()? != *in_rust {
                return Ok(Some(Reason::Twin {
                    name: name.clone(),
                    in_rust: *in_rust,
                    span: self.model.spec()[twin.def].span,
                }));
            }
        }
        Ok(self.wrong_wake_ups(event, from, to).or(self.wrong_path(event, from, label, to)?))
    }

    fn wrong_wake_ups(&self, event: &Event, from: &State, to: &State) -> Option<Reason> {
        let parked =
            self.counterpart(PARKED).filter(|_| event.after.iter().any(|(name, _)| name == PARKED))?;
        let (Recorded::Set(mut woken), Recorded::Set(still)) =
            (self.value_of(parked, from), self.value_of(parked, to))
        else {
            return None;
        };
        let number = |actor: u32| Recorded::Int(actor.into());
        woken.retain(|actor| !still.contains(actor) && event.actor.map(number).as_ref() != Some(actor));
        let (recorded, expected) =
            (Recorded::set(event.woke.iter().copied().map(number).collect()), Recorded::Set(woken));
        (recorded != expected).then_some(Reason::WakeUps { recorded, expected })
    }
}

/// Why the event's instance cannot be, if the state that it shows is that of others. A driver shows all its
/// objects, and `of_driver` lets a step be that of one which the driver does not hold.
pub(super) fn stranger(event: &Event, of_driver: bool) -> Option<Reason> {
    let instance = event.instance.as_ref().filter(|_| !of_driver)?;
    let shown = event.before.iter().chain(&event.after).filter_map(|(_, value)| match value {
        Recorded::Partial(entries) => Some(entries),
        _ => None,
    });
    let ids = || shown.clone().flatten().map(|(id, _)| id);
    (ids().next().is_some() && ids().all(|id| id != instance)).then(|| Reason::Instance {
        recorded: instance.clone(),
        shown: Recorded::set(ids().cloned().collect()),
    })
}
