//! Trace validation: is what the code did a behaviour of the model?
//!
//! Nothing here is written for one model. Events, variables and parameters meet the model by their names.

mod convert;
mod counterparts;
mod objects;
mod paths;
mod pieces;
mod rejection;
mod search;
mod step;

use std::sync::Arc;

pub use convert::{from_recorded, to_recorded};
pub use counterparts::Counterpart;
pub use paths::ExpectedPath;
pub use rejection::{Reason, Rejection};
use rustc_hash::FxHashMap;
use specula_tla::tree::{DefId, DefKind, Level};
use specula_trace::{Fields, same_name};

use crate::{Error, Label, Model, Result, State, Step, Value};

/// The successors of this many states are kept, since traces come through the same states again and again.
const MAX_CACHED_STATES: usize = 50_000;

/// An action, with those of its arguments that are known.
type Call = (DefId, Vec<Option<Value>>);

pub struct Matcher<'m> {
    model: &'m Model,
    /// Actions of the model for which the code records nothing.
    hidden: Vec<DefId>,
    /// The operator `<Action>Result` of each action that has one.
    results: FxHashMap<DefId, DefId>,
    /// By name, the operators that could stand for a recorded variable.
    definitions: FxHashMap<&'m str, DefId>,
    initial: Vec<State>,
    successors: FxHashMap<(State, Option<Call>), Arc<[Step]>>,
    paths: paths::Paths,
}

/// What became of one trace.
#[derive(Debug, Default)]
pub struct Validation {
    /// The events that the model explains, as positions in the trace, with the model's steps in between.
    pub path: Vec<Matched>,
    pub remarks: Vec<Remark>,
    pub rejection: Option<Rejection>,
    /// The model could not be evaluated at this event of a driver's trace.
    pub error: Option<(usize, Error)>,
}

#[derive(Clone, Debug)]
pub struct Matched {
    /// `None` for a starting state or a hidden step.
    pub event: Option<usize>,
    /// `None` where the model did not move.
    pub label: Option<Label>,
    pub state: State,
}

/// Where a trace was checked less than fully. Only a test's trace can have the first four.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remark {
    /// The event satisfies its action, but `Next` does not offer it there.
    BeyondNext { event: usize },
    /// The object was built, moved or changed by unmarked code, so validation starts again from what it saw.
    Resumed { event: usize },
    /// The rest lies outside what the model can say.
    Outside { event: usize, cause: String },
    /// The test gave this constant of the model another value.
    OtherConstant { name: String },
    /// There were too many possible orders or hidden steps.
    GaveUp { event: usize },
}

impl<'m> Matcher<'m> {
    pub fn new(model: &'m Model, hidden: Vec<DefId>) -> Result<Self> {
        let spec = model.spec();
        let visible = spec.visible_defs();
        let result_of = |action: DefId| {
            let name = format!("{}Result", spec[action].name);
            Some((action, *visible.iter().find(|def| same_name(&spec[**def].name, &name))?))
        };
        let results = model.actions().iter().filter_map(|action| result_of(action.def?)).collect();
        let is_value = |def: &&DefId| {
            let def = &spec[**def];
            matches!(def.kind, DefKind::Operator | DefKind::Function)
                && def.params.is_empty()
                && def.level < Level::Action
        };
        let definitions = visible.iter().filter(is_value).map(|def| (&*spec[*def].name, *def)).collect();
        Ok(Self {
            model,
            hidden,
            results,
            definitions,
            initial: model.initial_states()?,
            successors: FxHashMap::default(),
            paths: paths::Paths::default(),
        })
    }

    /// The model's action of this name.
    pub fn action(&self, name: &str) -> Option<DefId> {
        let named = self.model.actions().iter().filter(|action| same_name(&action.name, name));
        named.min_by_key(|action| &*action.name != name)?.def
    }

    /// Whether the results of this action are compared.
    pub fn compares_result(&self, action: DefId) -> bool {
        self.results.contains_key(&action)
    }

    /// The model's variable of this name.
    pub fn variable(&self, name: &str) -> Option<usize> {
        self.model
            .variable(name)
            .or_else(|| self.model.variables().iter().position(|variable| same_name(variable, name)))
    }

    pub fn parameters(&self, operator: DefId) -> impl Iterator<Item = &'m str> + use<'m> {
        let spec = self.model.spec();
        spec[operator].params.iter().map(move |&parameter| &*spec[parameter].name)
    }

    pub fn fields(&self, state: &State) -> Fields {
        self.model
            .variables()
            .iter()
            .zip(state.values())
            .map(|(name, value)| (name.to_string(), to_recorded(value)))
            .collect()
    }

    /// With `wanted`, steps that are not that call may be left out.
    fn successors(&mut self, state: &State, wanted: Option<Call>) -> Result<Arc<[Step]>> {
        let key = (state.clone(), wanted);
        if let Some(known) = self.successors.get(&key) {
            return Ok(known.clone());
        }
        if self.successors.len() >= MAX_CACHED_STATES {
            self.successors.clear();
        }
        let wanted = key.1.as_ref().map(|(action, args)| (*action, args.as_slice()));
        let steps: Arc<[Step]> = self.model.successors_like(state, wanted)?.into();
        self.successors.insert(key, steps.clone());
        Ok(steps)
    }
}
