//! One way in which a change checks less than its base.

use std::collections::BTreeSet;

use heck::ToSnakeCase;

use super::catalog::digest;
use super::facts::{CHANGED, Loss, shown};
use super::inventory::CODE;
use super::lock::Accepted;
use super::logic::Standing;
use crate::report::{Location, Problem, Verdict};

#[derive(Clone, Debug)]
pub(super) struct Weakening {
    /// What has changed, and its extent before and after. An acceptance is for exactly these.
    pub(super) what: String,
    pub(super) from: String,
    pub(super) to: String,
    pub(super) message: String,
    pub(super) location: Option<Location>,
    pub(super) notes: Vec<String>,
    /// It can be why a model has fewer states.
    pub(super) may_shrink: bool,
}

impl Weakening {
    /// `how` completes a sentence that starts with `what`.
    pub(super) fn new(
        what: impl Into<String>,
        how: &str,
        from: impl ToString,
        to: impl ToString,
    ) -> Weakening {
        let what = what.into();
        let (message, from, to) = (format!("{what} {how}"), from.to_string(), to.to_string());
        Weakening { what, from, to, message, location: None, notes: Vec::new(), may_shrink: false }
    }

    /// `None` if logic shows that nothing is lost.
    pub(super) fn of(loss: &Loss<'_>, standing: Option<Standing>) -> Option<Weakening> {
        let name = match loss.name.split_once("`: ") {
            Some((whole, aspect)) => format!("{aspect} of {whole}`"),
            None => loss.name.to_owned(),
        };
        let what = match (loss.part, name.as_str()) {
            (whole, "") | (CODE, whole) => whole.to_owned(),
            (part, name) => format!("{name} in {part}"),
        };
        let is_formula = loss.how == CHANGED;
        let (how, note) = match standing {
            Some(Standing::Kept) => return None,
            Some(Standing::Weaker(state)) if is_formula => {
                ("is weaker than before", Some(format!("only the new one allows: {state}")))
            }
            Some(Standing::Weaker(state)) if loss.new.is_some() => {
                ("leaves out more than before", Some(format!("no longer searched: {state}")))
            }
            Some(Standing::Weaker(state)) => {
                (&*loss.how, Some(format!("no new invariant rules out: {state}")))
            }
            Some(Standing::Undetermined(cause)) => (&*loss.how, loss.new.map(|_| cause)),
            None => (&*loss.how, None),
        };
        let from = if loss.name.is_empty() { "present".to_owned() } else { shown(loss.old) };
        let location = loss.new.and_then(|fact| fact.location.clone());
        let was = loss.old.and_then(|fact| fact.location.as_ref()).filter(|_| location.is_none());
        let notes = note.into_iter().chain(was.map(|place| format!("the base has it at {place}"))).collect();
        let may_shrink =
            !["invariant ", "property ", "runs ", "samples "].iter().any(|it| loss.name.starts_with(it));
        Some(Weakening { location, notes, may_shrink, ..Weakening::new(what, how, from, shown(loss.new)) })
    }

    /// It starts with the first name in it, and ends with a digest of the change.
    pub(super) fn id(&self) -> String {
        let name = self.what.split('`').nth(1).unwrap_or(&self.what).to_snake_case();
        format!("{name}-{}", &digest(&format!("{:?}", [&self.what, &self.from, &self.to]))[..6])
    }

    /// Several commits of one pull request may each have accepted a part of the way.
    pub(super) fn is_covered_by(&self, accepted: &[&Accepted]) -> bool {
        let mut steps: Vec<_> = accepted.iter().filter(|it| it.what.as_ref() == Some(&self.what)).collect();
        let mut reached = BTreeSet::new();
        while let Some(next) = steps.iter().position(|step| {
            step.from.as_ref().is_some_and(|from| *from == self.from || reached.contains(from))
        }) {
            reached.extend(steps.swap_remove(next).to.clone());
        }
        reached.contains(&self.to)
    }

    /// `flags` are those of the check that `accept` needs too.
    pub(super) fn problem(&self, flags: &str) -> Problem {
        let help = format!("if that is meant: cargo specula accept {}{flags} --reason \"why\"", self.id());
        let problem = Problem::new(Verdict::Weak, "weakened", &self.message).at(self.location.clone());
        Problem { notes: self.notes.clone(), ..problem.help(help) }
    }
}
