//! Why no candidate could take the next event.

use specula_tla::Span;
use specula_tla::tree::DefId;
use specula_trace::{Event, Fields, Origin, Trace, Value as Recorded};

use super::counterparts::Difference;
use super::step::stranger;
use super::{Counterpart, Matcher, to_recorded};
use crate::{Blocked, Branch, BranchEnd, Result, State};

#[derive(Clone, Debug)]
pub struct Rejection {
    /// Its position in the trace; `None` if the state at the start is not an initial state.
    pub event: Option<usize>,
    /// The model's state before it, on the closest candidate.
    pub state: Fields,
    /// One for each candidate and branch, the closest first.
    pub reasons: Vec<Reason>,
    /// Other events that could have come at this point, and did not fit either.
    pub overlapping: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The model's step leads elsewhere. `span` is the conjunct that gives the variable its value; a step that
    /// the model does not have must leave it as it is, and has none.
    After {
        variable: String,
        recorded: Recorded,
        expected: Recorded,
        span: Option<Span>,
    },
    /// The step found the state different from how the model's earlier steps left it.
    Before {
        variable: String,
        recorded: Recorded,
        expected: Recorded,
    },
    /// The step is said to be that of an instance whose state it does not show.
    Instance {
        recorded: Recorded,
        shown: Recorded,
    },
    Result {
        recorded: Recorded,
        expected: Recorded,
        span: Span,
    },
    /// A Rust invariant and its TLA+ twin differ on the same state.
    Twin {
        name: String,
        in_rust: bool,
        span: Span,
    },
    /// The disjunct at `span` leads there, but the event's path has this branch too, or lacks it.
    Path {
        branch: specula_trace::Branch,
        is_recorded: bool,
        span: Span,
    },
    WakeUps {
        recorded: Recorded,
        expected: Recorded,
    },
    /// A conjunct is false.
    Disabled {
        span: Span,
        sides: Option<(Recorded, Recorded)>,
        reads: Fields,
    },
    /// The action allows the step, but `Next` does not offer it with these arguments in this state.
    NotOffered {
        span: Span,
    },
}

/// How far a reason is from a match: less is closer.
type Distance = (usize, std::cmp::Reverse<usize>);

impl Matcher<'_> {
    pub(super) fn reject_start(&self, recorded: &Fields) -> Rejection {
        let closest = self.initial.iter().min_by_key(|state| self.differences(recorded, state).count());
        let reasons = closest.map(|state| self.before(recorded, state)).unwrap_or_default();
        Rejection {
            event: None,
            state: closest.map(|state| self.fields(state)).unwrap_or_default(),
            reasons,
            overlapping: Vec::new(),
        }
    }

    pub(super) fn reject(&mut self, dead_ends: &[(usize, State)], trace: &Trace) -> Option<Rejection> {
        let (event, _) = *dead_ends.first()?;
        let mut ranked = Vec::new();
        for (_, state) in dead_ends.iter().filter(|(other, _)| *other == event) {
            // The search has evaluated all of this once without an error.
            let reasons =
                self.reasons(&trace.events[event], state, trace.origin != Origin::Test).unwrap_or_default();
            ranked.extend(reasons.into_iter().map(|(distance, reason)| (distance, reason, state)));
        }
        ranked.sort_by_key(|(distance, ..)| *distance);
        let state = self.fields(ranked.first().map_or(&dead_ends[0].1, |(.., state)| state));
        let mut reasons = Vec::new();
        for (_, reason, _) in ranked {
            if !reasons.contains(&reason) {
                reasons.push(reason);
            }
        }
        let mut overlapping: Vec<_> =
            dead_ends.iter().map(|(other, _)| *other).filter(|other| *other != event).collect();
        overlapping.sort_unstable();
        overlapping.dedup();
        Some(Rejection { event: Some(event), state, reasons, overlapping })
    }

    fn before(&self, recorded: &Fields, state: &State) -> Vec<Reason> {
        let reason = |Difference { counterpart, recorded, expected }| Reason::Before {
            variable: self.name_of(counterpart),
            recorded: recorded.clone(),
            expected,
        };
        self.differences(recorded, state).map(reason).collect()
    }

    fn reasons(&mut self, event: &Event, from: &State, strict: bool) -> Result<Vec<(Distance, Reason)>> {
        let rank = |class: usize| (class, std::cmp::Reverse(0));
        if !self.agrees(&event.before, from) {
            return Ok(self
                .before(&event.before, from)
                .into_iter()
                .map(|reason| (rank(usize::MAX), reason))
                .collect());
        }
        if let Some(reason) = stranger(event, strict) {
            return Ok(vec![(rank(0), reason)]);
        }
        let Some(action) = self.action(&event.site.action) else {
            let stutter = Branch {
                label: None,
                passed: Vec::new(),
                end: BranchEnd::Successor { state: from.clone(), assigned_by: Vec::new() },
            };
            return self.of_branch(event, from, stutter);
        };
        let mut reasons = Vec::new();
        for branch in self.branches(event, action, from)? {
            let leads_on = matches!(branch.end, BranchEnd::Successor { .. });
            let found = self.of_branch(event, from, branch)?;
            if leads_on && found.is_empty() && strict {
                reasons.push((rank(0), Reason::NotOffered { span: self.model.spec()[action].span }));
            }
            reasons.extend(found);
        }
        if reasons.is_empty() {
            reasons.push((rank(0), Reason::NotOffered { span: self.model.spec()[action].span }));
        }
        Ok(reasons)
    }

    fn branches(&self, event: &Event, action: DefId, from: &State) -> Result<Vec<Branch>> {
        let of_action = self
            .arguments(event, action, None)
            .and_then(|args| self.model.explain(Some((action, &args)), from).ok());
        let of_next = || {
            let mut branches = self.model.explain(None, from)?;
            branches.retain(|branch| {
                branch.label.as_ref().is_some_and(|label| self.fits_label(event, action, label))
            });
            Ok(branches)
        };
        of_action.map_or_else(of_next, Ok)
    }

    /// A branch that leads to a wrong state is closer than one that is blocked.
    fn of_branch(&self, event: &Event, from: &State, branch: Branch) -> Result<Vec<(Distance, Reason)>> {
        let passed = std::cmp::Reverse(branch.passed.len());
        let (state, assigned_by) = match branch.end {
            BranchEnd::Blocked(blocked) => {
                return Ok(vec![((usize::MAX - 1, passed), self.disabled(blocked))]);
            }
            BranchEnd::Successor { state, assigned_by } => (state, assigned_by),
        };
        let wrong =
            self.differences(&event.after, &state).map(|Difference { counterpart, recorded, expected }| {
                let span = match counterpart {
                    Counterpart::Variable(variable) => assigned_by.get(variable).copied(),
                    Counterpart::Definition(def) => Some(self.model.spec()[def].span),
                };
                Reason::After {
                    variable: self.name_of(counterpart),
                    recorded: recorded.clone(),
                    expected,
                    span,
                }
            });
        let mut reasons: Vec<_> = wrong.collect();
        let distance = (1 + reasons.len(), passed);
        if reasons.is_empty() {
            reasons.extend(self.objection(event, from, &state, branch.label.as_ref())?);
        }
        Ok(reasons.into_iter().map(|reason| (distance, reason)).collect())
    }

    fn disabled(&self, blocked: Blocked) -> Reason {
        let read = |(variable, value): &(usize, _)| {
            (self.model.variables()[*variable].to_string(), to_recorded(value))
        };
        let sides = blocked.sides.map(|(left, right)| (to_recorded(&left), to_recorded(&right)));
        Reason::Disabled { span: blocked.span, sides, reads: blocked.reads.iter().map(read).collect() }
    }
}
