//! States, steps and behaviours.

use std::fmt;
use std::ops::Index;
use std::sync::Arc;

use specula_tla::Span;
use specula_tla::tree::DefId;

use crate::Value;

/// A value for each variable, in the order of their declaration.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct State(Box<[Value]>);

impl State {
    pub fn new(values: Vec<Value>) -> Self {
        Self(values.into())
    }

    pub fn values(&self) -> &[Value] {
        &self.0
    }

    pub(crate) fn as_record(&self, names: &[Arc<str>]) -> Value {
        Value::record(names.iter().zip(self.0.iter().cloned()))
    }
}

impl Index<usize> for State {
    type Output = Value;

    fn index(&self, variable: usize) -> &Value {
        &self.0[variable]
    }
}

/// The action that took a step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub name: Arc<str>,
    /// `None` for a next-state relation that is not a definition.
    pub def: Option<DefId>,
    pub span: Span,
    /// An argument that has no value before the step is the model value `_`.
    pub args: Vec<Value>,
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let args: Vec<_> = self.args.iter().map(Value::brief).collect();
        if args.is_empty() {
            f.write_str(&self.name)
        } else {
            write!(f, "{}({})", self.name, args.join(", "))
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub label: Label,
    pub state: State,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Behavior {
    pub initial: State,
    pub steps: Vec<Step>,
    /// How it goes on forever, if it violates a temporal property.
    pub cycle: Option<Cycle>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cycle {
    /// It stays in its last state.
    Stutter,
    /// Its last state leads back to an earlier one, counted from 0.
    BackTo { state: usize, label: Label },
}

impl Behavior {
    pub fn states(&self) -> impl Iterator<Item = &State> {
        std::iter::once(&self.initial).chain(self.steps.iter().map(|step| &step.state))
    }

    pub fn last(&self) -> &State {
        self.steps.last().map_or(&self.initial, |step| &step.state)
    }
}
