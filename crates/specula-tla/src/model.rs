//! What a cfg asks to have checked, with its names resolved.

use crate::Span;
use crate::tree::{DefId, Name};

/// A cfg entry and the definition, without parameters, that it names.
#[derive(Clone, Debug)]
pub struct Entry {
    pub name: Name,
    /// The name in the cfg.
    pub span: Span,
    pub def: DefId,
}

#[derive(Clone, Debug)]
pub enum Behavior {
    /// Only the assumptions are checked.
    None,
    InitNext {
        init: Entry,
        next: Entry,
    },
    Specification(Entry),
}

/// The cfg's constants and overrides are not here: they have become the bodies of their definitions.
#[derive(Clone, Debug)]
pub struct Model {
    pub behavior: Behavior,
    pub invariants: Vec<Entry>,
    pub properties: Vec<Entry>,
    pub constraints: Vec<Entry>,
    pub action_constraints: Vec<Entry>,
    pub symmetry: Option<Entry>,
    pub view: Option<Entry>,
    pub alias: Option<Entry>,
    pub postconditions: Vec<Entry>,
    pub check_deadlock: bool,
    /// Every model value, in the order in which the cfg first mentions it.
    pub model_values: Vec<Name>,
}

impl Model {
    /// Everything that the cfg names.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        let behavior = match &self.behavior {
            Behavior::None => Vec::new(),
            Behavior::InitNext { init, next } => vec![init, next],
            Behavior::Specification(specification) => vec![specification],
        };
        let lists = [
            &self.invariants,
            &self.properties,
            &self.constraints,
            &self.action_constraints,
            &self.postconditions,
        ];
        let singles = [&self.symmetry, &self.view, &self.alias];
        behavior.into_iter().chain(lists.into_iter().flatten()).chain(singles.into_iter().flatten())
    }
}

impl Default for Model {
    /// What an empty cfg gives.
    fn default() -> Model {
        let (invariants, properties, constraints, action_constraints, postconditions, model_values) =
            Default::default();
        Model {
            behavior: Behavior::None,
            invariants,
            properties,
            constraints,
            action_constraints,
            symmetry: None,
            view: None,
            alias: None,
            postconditions,
            check_deadlock: true,
            model_values,
        }
    }
}
