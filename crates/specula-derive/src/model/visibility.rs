//! Which turns a trace shows. One that runs no marked code is recorded only if it changes what is recorded.

use super::world::World;
use super::{Model, Transition, Variable};
use crate::eval::{Condition, Machine, Place, Step, Value};
use crate::term::{Binder, Head, Name, Term};

/// What is recorded, each with the condition on which it is.
pub(super) struct Visible(Vec<(Term, Term)>);

/// The variable as traces have it.
pub(super) fn observed(machine: &mut Machine<'_>, (variable, place): &(Variable, Place)) -> Option<Term> {
    let value = machine.read(place);
    if !variable.is_column {
        return machine.observed(&value, 0);
    }
    let column = machine.encode(&value).ok()?;
    let entry = machine.observed(&Value::Data(column.at(&Term::bound(0)), variable.ty.clone()?), 1)?;
    let is_plain = entry == column.at(&Term::bound(0));
    Some(if is_plain { column } else { Term::bind(Binder::Function, 0, "id", &column.domain(), &entry) })
}

impl Visible {
    pub(super) fn of(machine: &mut Machine<'_>, world: &World<'_>, model: &Model) -> Visible {
        let always = |term: Term| (Term::bool(true), term);
        let members = || world.groups.iter().flat_map(|group| &group.members);
        let term_at = |machine: &Machine<'_>, place| machine.encode(&machine.read(place)).ok();
        let mut all: Vec<_> =
            members().filter_map(|(.., present)| term_at(machine, present)).map(always).collect();
        all.extend(model.views.iter().map(|(_, view)| always(view.clone())));
        for recorded @ (variable, place) in world.recorded() {
            if model.views.iter().any(|(view, _)| variable.name.strip_suffix("_whole") == Some(view)) {
                continue;
            }
            let owner =
                members().find(|(_, own, _)| own.slot == place.slot && !place.path.contains(&Step::Columns));
            let is_present = owner.and_then(|(.., present)| term_at(machine, present));
            let term = observed(machine, recorded).or_else(|| term_at(machine, place));
            all.extend(term.map(|term| (is_present.unwrap_or(Term::bool(true)), term)));
        }
        Visible(all)
    }

    /// The transition under the name that a trace has for it, which may depend on the state.
    pub(super) fn cases(&self, transition: Transition) -> Vec<Transition> {
        if transition.event.is_some() || transition.stop.is_some() {
            return vec![transition];
        }
        let after = |term: &Term| {
            term.rewritten(&mut |part| {
                let is_changed =
                    |(name, _): &&(Name, Term)| matches!(part.head(), Head::Variable(own, _) if own == name);
                transition.updates.iter().find(is_changed).map_or(part.clone(), |(_, value)| value.clone())
            })
        };
        let stays = self.0.iter().map(|(when, term)| when.not().or(&after(term).equals(term)));
        let is_same = Term::new(Head::And, stays);
        let cases = [(transition.name.clone(), is_same.not()), (crate::UNSEEN.into(), is_same)];
        let case = |(name, when): (Name, Term)| {
            let conditions = transition
                .conditions
                .iter()
                .cloned()
                .chain((!when.is_literal()).then(|| Condition::Holds(when.clone())));
            (when.as_bool() != Some(false)).then(|| Transition {
                name,
                conditions: conditions.collect(),
                ..transition.clone()
            })
        };
        cases.into_iter().filter_map(case).collect()
    }
}
