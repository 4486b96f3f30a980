//! The branches that a step's event would record.

use proc_macro2::Span;

use super::{Machine, Turn};

/// A branch in the file of a step, taken after the step began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PathBranch {
    /// The line and column of the fork's token, as `specula_source::branches` chooses it.
    pub fork: (usize, usize),
    pub answer: bool,
    /// False where paths were joined, and only some of them take it.
    pub is_certain: bool,
}

impl Machine<'_> {
    /// Notes the answer at a fork, and gives it back.
    pub(super) fn took(&mut self, fork: Span, answer: bool) -> bool {
        if self.is_users() && !self.is_after_step() {
            let (file, start) = (self.program.file(self.frame.scope), fork.start());
            let branch = PathBranch { fork: (start.line, start.column), answer, is_certain: true };
            if let Some(event) = &mut self.state.turn.event
                && !event.branches.contains(&branch)
                && event.location.file == file
            {
                event.branches.push(branch);
            }
        }
        answer
    }
}

impl Turn {
    /// Makes this turn stand for the other's branches too.
    pub(super) fn join_branches(&mut self, other: &Turn) {
        let (Some(ours), Some(theirs)) = (&mut self.event, &other.event) else { return };
        ours.branches.iter_mut().for_each(|branch| branch.is_certain &= theirs.branches.contains(branch));
        for branch in &theirs.branches {
            let possible = PathBranch { is_certain: false, ..*branch };
            if !ours.branches.contains(branch) && !ours.branches.contains(&possible) {
                ours.branches.push(possible);
            }
        }
    }
}
