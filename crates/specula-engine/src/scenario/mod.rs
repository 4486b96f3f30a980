//! Scenarios: projections of a reference model, written out as modules that extend it.
//!
//! Nothing that a scenario finds is trusted. [`Scenario::expand`] turns its behaviours into steps of the reference
//! model, and [`Model::violations_in`] judges them there.

mod branches;
mod domains;
mod expand;
mod follow;
mod module;
mod quote;
mod selector;

pub use branches::Relation;
pub use expand::Unexpanded;
pub use follow::{Fit, Follower};
pub use module::{Checks, Projection};
pub use selector::{Mistake, Selector};

#[cfg(doc)]
use crate::Model;

/// `\cdot` nests only so deep.
pub const MAX_GROUP_STEPS: usize = 24;

#[derive(Clone, Debug, Default)]
pub struct Scenario {
    pub name: String,
    pub disabled: Vec<Selector>,
    /// How often each may happen.
    pub bounds: Vec<(Target, u32)>,
    pub groups: Vec<Group>,
    /// What no phase lists may happen in any.
    pub phases: Vec<Vec<Target>>,
    /// The states that a search can be told to look for.
    pub goals: Vec<Goal>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Steps(Selector),
    /// An index into [`Scenario::groups`].
    Group(usize),
}

/// One step of the scenario for several of the reference model, which then never happen alone.
#[derive(Clone, Debug)]
pub struct Group {
    pub name: String,
    pub first: Selector,
    pub rest: Rest,
}

#[derive(Clone, Debug)]
pub enum Rest {
    /// Each once, in this order.
    InOrder(Vec<Selector>),
    /// In any order, until none can change the state or the group has `max_steps` steps.
    /// `written` is an action that claims to give the same outcomes.
    UntilSettled { any_of: Vec<Selector>, max_steps: usize, written: Option<String> },
}

#[derive(Clone, Debug)]
pub enum Goal {
    /// A TLA+ condition on the reference model's variables.
    State(String),
    /// A state in which such a condition is false.
    Breach(String),
    /// The state after such a step.
    After(Target),
}

impl Group {
    pub fn members(&self) -> impl Iterator<Item = &Selector> {
        let (Rest::InOrder(rest) | Rest::UntilSettled { any_of: rest, .. }) = &self.rest;
        std::iter::once(&self.first).chain(rest)
    }

    pub fn max_steps(&self) -> usize {
        match &self.rest {
            Rest::InOrder(rest) => 1 + rest.len(),
            Rest::UntilSettled { max_steps, .. } => *max_steps,
        }
    }

    /// Whether its step number `at`, counted from 0, may have this label.
    fn allows(&self, at: usize, label: &crate::Label) -> bool {
        match (&self.rest, at.checked_sub(1)) {
            (_, None) => self.first.matches(label),
            (Rest::InOrder(rest), Some(at)) => rest.get(at).is_some_and(|next| next.matches(label)),
            (Rest::UntilSettled { any_of, max_steps, .. }, _) => {
                at < *max_steps && any_of.iter().any(|next| next.matches(label))
            }
        }
    }

    fn written(&self) -> Option<&str> {
        match &self.rest {
            Rest::InOrder(_) => None,
            Rest::UntilSettled { written, .. } => written.as_deref(),
        }
    }
}

/// A scenario's state has the reference model's variables first, and then its own.
fn projected(reference: &crate::Model, state: &crate::State) -> crate::State {
    crate::State::new(state.values().iter().take(reference.variables().len()).cloned().collect())
}
