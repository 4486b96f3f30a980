//! A loaded specification.

use std::ops::Index;

use crate::SourceMap;
use crate::tree::{Assumption, Def, DefId, Local, LocalId, Name, VarId, Variable};

/// A root module with all that it extends and instantiates, resolved and level-checked.
/// Index it with a [`DefId`], [`VarId`] or [`LocalId`].
#[derive(Clone, Debug)]
pub struct Spec {
    /// The root module's name.
    pub name: Name,
    pub sources: SourceMap,
    /// In order of declaration, those of extended modules first.
    pub variables: Vec<Variable>,
    /// Used or not, so compile them on demand.
    pub defs: Vec<Def>,
    pub locals: Vec<Local>,
    pub assumptions: Vec<Assumption>,
    /// Every string literal and record field, in the order of first appearance.
    pub strings: Vec<Name>,
}

impl Index<DefId> for Spec {
    type Output = Def;

    fn index(&self, id: DefId) -> &Def {
        &self.defs[id.index()]
    }
}

impl Index<VarId> for Spec {
    type Output = Variable;

    fn index(&self, id: VarId) -> &Variable {
        &self.variables[id.index()]
    }
}

impl Index<LocalId> for Spec {
    type Output = Local;

    fn index(&self, id: LocalId) -> &Local {
        &self.locals[id.index()]
    }
}
