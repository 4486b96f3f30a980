//! The four figures by which a model is scored. They follow from the rest of the report.

use serde::{Deserialize, Serialize};
use specula_trace::same_name;

use super::{Finding, ModelSummary, Problem, Report};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Figures {
    pub model: String,
    pub parses: bool,
    /// The search took them, and none of their steps gave an error.
    pub actions_run: Share,
    /// They explain an event of some trace, and no event of theirs was rejected.
    pub actions_validated: Share,
    pub invariants_hold: Share,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub count: usize,
    pub of: usize,
    /// Rounded down, so 100 means all. A share of nothing is 0.
    pub percent: usize,
}

impl Share {
    pub fn among<T>(items: impl IntoIterator<Item = T>, counts: impl Fn(T) -> bool) -> Share {
        let (count, of) =
            items.into_iter().fold((0, 0), |(count, of), item| (count + usize::from(counts(item)), of + 1));
        Share { count, of, percent: count * 100 / of.max(1) }
    }
}

impl std::fmt::Display for Share {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.count, self.of)
    }
}

/// What a check makes of one property.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Holds,
    Violated,
    /// The search did not come to its end.
    Undecided,
}

impl ModelSummary {
    /// Whether this is the model `name`, or one of those that are derived for its several drivers.
    fn belongs_to(&self, name: &str) -> bool {
        let rest = self.name.strip_prefix(name);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
    }

    pub fn has_finding(&self, finding: &Finding) -> bool {
        let broke_it = || self.violated.iter().any(|name| same_name(name, &finding.property));
        self.name == finding.model || (self.belongs_to(&finding.model) && broke_it())
    }

    fn is_cut_short_by(&self, problem: &Problem) -> bool {
        match problem.code.as_str() {
            "search-incomplete" => problem.message.split('`').nth(1).is_none_or(|name| self.belongs_to(name)),
            // An evaluation failed, and the problem does not say in which model.
            "model" => problem.unparsed_model.is_none(),
            code => code == "interrupted" || code == "io",
        }
    }
}

impl Report {
    pub fn standing(&self, model: &ModelSummary, property: &str) -> Standing {
        let breaks = |finding: &Finding| model.has_finding(finding) && same_name(&finding.property, property);
        if self.findings.iter().any(breaks) {
            Standing::Violated
        } else if self.problems.iter().any(|problem| model.is_cut_short_by(problem)) {
            Standing::Undecided
        } else {
            Standing::Holds
        }
    }

    /// One for each of `models`, in their order, and then one for each model that does not parse.
    pub(super) fn score(&self) -> Vec<Figures> {
        let of_model = |model: &ModelSummary| Figures {
            model: model.name.clone(),
            parses: true,
            actions_run: Share::among(&model.actions, |action| action.fired && !action.failed),
            actions_validated: Share::among(&model.actions, |action| {
                action.validated > 0 && !action.rejected
            }),
            invariants_hold: Share::among(&model.properties, |name| {
                self.standing(model, name) == Standing::Holds
            }),
        };
        let mut all: Vec<_> = self.models.iter().map(of_model).collect();
        for name in self.problems.iter().filter_map(|problem| problem.unparsed_model.as_ref()) {
            let unparsed = Figures { model: name.clone(), ..Figures::default() };
            if !all.contains(&unparsed) {
                all.push(unparsed);
            }
        }
        all
    }
}

/// Marks the problems as those that keep the model `name` from being read.
pub(crate) fn unparsed(name: &str, problems: Vec<Problem>) -> Vec<Problem> {
    problems.into_iter().map(|problem| Problem { unparsed_model: Some(name.to_owned()), ..problem }).collect()
}
