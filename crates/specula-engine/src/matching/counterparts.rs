//! What a recorded variable is compared with.

use specula_tla::tree::{DefId, Level};
use specula_trace::{Fields, Value as Recorded};

use super::convert::agree;
use super::{Matcher, to_recorded};
use crate::{At, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counterpart {
    Variable(usize),
    /// An operator that computes it from the model's variables.
    Definition(DefId),
}

/// A recorded variable that the model has with another value.
pub(super) struct Difference<'a> {
    pub(super) counterpart: Counterpart,
    pub(super) recorded: &'a Recorded,
    pub(super) expected: Recorded,
}

impl Matcher<'_> {
    /// A definition must be spelled exactly like the field: `Votes` is more likely its type than its value.
    pub fn counterpart(&self, name: &str) -> Option<Counterpart> {
        let defined = || self.definitions.get(name).copied().map(Counterpart::Definition);
        self.variable(name).map(Counterpart::Variable).or_else(defined)
    }

    /// Whether it is the same in every state.
    pub fn is_constant(&self, counterpart: Counterpart) -> bool {
        matches!(counterpart, Counterpart::Definition(def) if self.model.spec()[def].level == Level::Constant)
    }

    pub(super) fn name_of(&self, counterpart: Counterpart) -> String {
        match counterpart {
            Counterpart::Variable(variable) => self.model.variables()[variable].to_string(),
            Counterpart::Definition(def) => self.model.spec()[def].name.to_string(),
        }
    }

    /// A definition that cannot be evaluated has a value that agrees with nothing, and shows the cause.
    pub(super) fn value_of(&self, counterpart: Counterpart, state: &State) -> Recorded {
        match counterpart {
            Counterpart::Variable(variable) => to_recorded(&state[variable]),
            Counterpart::Definition(def) => match self.model.evaluate(def, &[], At::State(state)) {
                Ok(value) => to_recorded(&value),
                Err(error) => Recorded::Symbol(format!("an error ({})", error.message())),
            },
        }
    }

    pub(super) fn differences<'a>(
        &'a self,
        recorded: &'a Fields,
        state: &'a State,
    ) -> impl Iterator<Item = Difference<'a>> {
        recorded.iter().filter_map(|(name, recorded)| {
            let counterpart = self.counterpart(name)?;
            let agrees = match counterpart {
                Counterpart::Variable(variable) => agree(recorded, &state[variable]),
                Counterpart::Definition(def) => {
                    self.model.evaluate(def, &[], At::State(state)).is_ok_and(|value| agree(recorded, &value))
                }
            };
            let expected = (!agrees).then(|| self.value_of(counterpart, state))?;
            (!recorded.agrees_with(&expected)).then_some(Difference { counterpart, recorded, expected })
        })
    }

    pub(super) fn agrees(&self, recorded: &Fields, state: &State) -> bool {
        self.differences(recorded, state).next().is_none()
    }
}
