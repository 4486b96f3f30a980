//! The paths of a function's steps as syntax alone shows them: one to each branch that has no fork inside.

use proc_macro2::Span;

use super::{Function, Location, Role, StepSite};
use crate::branches::{Branch, ForkKind, branches_of};

pub struct SourcePath {
    /// The conditions on the way, in Rust.
    pub requires: Vec<String>,
    pub location: Location,
    /// The branch that it ends in; `None` in a step without branches.
    pub branch: Option<Branch>,
}

fn text(span: Span) -> String {
    span.source_text().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
}

fn condition(Branch { fork, answer, .. }: &Branch) -> String {
    let subject = text(fork.subject);
    match (fork.kind, fork.pattern.map(text), answer) {
        (ForkKind::Loop, Some(pattern), _) => format!("a round of `for {pattern} in {subject}`"),
        (ForkKind::Loop, None, _) => format!("a round of `while {subject}`"),
        (ForkKind::Try, _, true) => format!("`{subject}?` goes on"),
        (ForkKind::Try, _, false) => format!("`{subject}?` returns"),
        (_, Some(pattern), true) => format!("`{subject}` matches `{pattern}`"),
        (_, Some(pattern), false) => format!("`{subject}` does not match `{pattern}`"),
        (_, None, true) => format!("`{subject}`"),
        (_, None, false) => format!("not `{subject}`"),
    }
}

impl Function {
    pub fn branches(&self) -> Vec<Branch> {
        let is_marked = matches!(self.role, Role::Action(_) | Role::Operation(_));
        branches_of(&self.body, is_marked && self.signature.constness.is_none())
    }

    /// Each step with its paths. A branch belongs to the last step that starts before it.
    pub fn paths(&self) -> Vec<(&StepSite, Vec<SourcePath>)> {
        let mut steps: Vec<_> = self.steps.iter().map(|step| (step, Vec::new())).collect();
        steps.sort_by_key(|(step, _)| step.location.start);
        let branches = self.branches();
        let counts = |branch: &Branch| branch.is_recorded && branch.fork.kind != ForkKind::ShortCircuit;
        let is_parent = |at| branches.iter().any(|child| child.parent == Some(at) && counts(child));
        for (_, branch) in
            branches.iter().enumerate().filter(|(at, branch)| counts(branch) && !is_parent(*at))
        {
            let location = Location::of(&self.location.file, branch.place);
            let way = std::iter::successors(Some(branch), |branch| Some(&branches[branch.parent?]));
            let mut requires: Vec<_> = way.map(condition).collect();
            requires.reverse();
            if let Some((_, paths)) =
                steps.iter_mut().rfind(|(step, _)| step.location.start <= location.start)
            {
                paths.push(SourcePath { requires, location, branch: Some(*branch) });
            }
        }
        // An operation that is made of regions has no step under its own name.
        let is_all_regions = matches!(self.role, Role::Operation(_))
            && steps.len() > 1
            && steps[1..].iter().all(|(step, _)| step.is_named);
        steps.retain(|(step, paths)| step.is_named || !is_all_regions || !paths.is_empty());
        for (step, paths) in steps.iter_mut().filter(|(_, paths)| paths.is_empty()) {
            paths.push(SourcePath { requires: Vec::new(), location: step.location.clone(), branch: None });
        }
        steps
    }
}
