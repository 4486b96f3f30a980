//! Whether two runs that break one property show one bug or two.
//!
//! A fault can lie hidden for some steps, and then come to light in any of several actions. So two runs show two bugs
//! only if nothing that they have in common could be the cause.

use std::collections::BTreeSet;

use specula_source::index::Index;
use specula_trace::Kind;
use specula_trace::job::{NO_DEADLOCK, NO_PANIC, Witness};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::stages) enum Kinship {
    Same,
    /// The new run breaks the property with an action that the known one never takes, perhaps for the same cause.
    OtherWay,
    Unrelated,
}

/// Its steps of marked code. A driver's own calls and faults are not where a bug is.
fn actions(witness: &Witness) -> impl Iterator<Item = &str> {
    let events = witness.moves.iter().flat_map(|made| &made.events);
    events.filter(|event| event.site.kind != Kind::Driver).map(|event| event.site.action.as_str())
}

/// The action with which the run breaks the property.
pub(in crate::stages) fn breaker(witness: &Witness) -> Option<&str> {
    actions(witness).last()
}

/// The functions of the package that an action may run, by their positions in the index.
fn reach(index: &Index, action: &str) -> BTreeSet<usize> {
    let functions = || index.functions.iter().enumerate();
    let holders = functions().filter(|(_, function)| function.steps.iter().any(|step| step.name == action));
    let (mut pending, mut found) = (Vec::from_iter(holders), BTreeSet::new());
    while let Some((at, caller)) = pending.pop() {
        if found.insert(at) {
            pending.extend(functions().filter(|(_, function)| caller.callees.contains(&function.name)));
        }
    }
    found
}

pub(in crate::stages) fn kinship(index: &Index, known: &Witness, new: &Witness) -> Kinship {
    let (one, other) = (&known.failure, &new.failure);
    if one.property != other.property || (one.property == NO_PANIC && one.place != other.place) {
        return Kinship::Unrelated;
    }
    let (Some(first), Some(second)) = (breaker(known), breaker(new)) else { return Kinship::Same };
    let [in_known, in_new] = [known, new].map(|witness| actions(witness).collect::<BTreeSet<_>>());
    let shared: Vec<_> = in_known.intersection(&in_new).copied().collect();
    if one.property == NO_PANIC || (shared.contains(&first) && shared.contains(&second)) {
        return Kinship::Same;
    }
    // One run's last action may prepare the other run, as `acquire` does for `release`.
    let is_apart = shared.iter().all(|action| [first, second].contains(action));
    match () {
        () if is_apart && reach(index, first).is_disjoint(&reach(index, second)) => Kinship::Unrelated,
        // Who happens to block last says nothing of the cause.
        () if in_known.contains(second) || one.property == NO_DEADLOCK => Kinship::Same,
        () => Kinship::OtherWay,
    }
}
