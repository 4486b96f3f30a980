//! Why an action does or does not lead anywhere from a state.

use std::sync::Arc;

use specula_tla::Span;
use specula_tla::tree::DefId;

use super::stepping::Purpose;
use super::{Model, label};
use crate::run::Flow;
use crate::{Label, Result, State, Value};

/// One way through an action's disjunctions and quantifiers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Branch {
    pub label: Option<Label>,
    /// The conjuncts and conditions that held, in order.
    pub passed: Vec<Span>,
    pub end: BranchEnd,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BranchEnd {
    Blocked(Blocked),
    Successor {
        state: State,
        /// For each variable, the conjunct that gave it its value.
        assigned_by: Vec<Span>,
    },
}

/// The innermost conjunct that was false, or an `\E` with nothing to try.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blocked {
    pub span: Span,
    /// Both operands, if it is a comparison or membership, negated or not.
    pub sides: Option<(Value, Value)>,
    /// The variables that it mentions, by index, with their current values.
    pub reads: Vec<(usize, Value)>,
    /// The parameters and quantified names in scope, outermost first.
    pub bound: Vec<(Arc<str>, Value)>,
}

impl Model {
    /// Every branch of an action operator applied to arguments, or of `Next`, in the order tried.
    pub fn explain(&self, action: Option<(DefId, &[Value])>, state: &State) -> Result<Vec<Branch>> {
        let unit = self.unit(Purpose::Explanation(action.map(|(def, _)| def)))?;
        let branches = unit.with_action(action.map_or(&[], |(_, args)| args), state, |steps, machine| {
            machine.tracer = Some(Box::default());
            steps.run(machine, &mut |machine| {
                let state = machine.next_state_of(&unit.sites)?;
                let spans = &machine.tracer.get_or_insert_default().assigned_by;
                let declared = self.spec().variables.iter().enumerate();
                let assigned_by =
                    declared.map(|(index, variable)| *spans.get(&index).unwrap_or(&variable.span)).collect();
                machine.end_branch(BranchEnd::Successor { state, assigned_by });
                Ok(Flow::Continue)
            })?;
            Ok(machine.tracer.take().unwrap_or_default().branches)
        })?;
        let named = |(traced, branch): (Option<_>, Branch)| Branch {
            label: traced.map(|traced| label(&unit.sites, traced)),
            ..branch
        };
        Ok(branches.into_iter().map(named).collect())
    }
}
