//! Divides the solutions of the initial predicate, so that workers can enumerate them side by side.

use std::ops::Range;

use super::machine::Machine;
use super::steps::{self, Continuation, Flow, Step, Steps};
use crate::Result;

const WANTED_PARTS: usize = 64;
/// Each part runs the first steps again, which may take so many rounds of loops.
const MAX_ROUNDS: u64 = 1 << 14;

/// The solutions that go on from some of the solutions of the first steps.
pub(crate) struct Part {
    first_steps: usize,
    beginnings: Range<usize>,
}

impl Steps {
    /// Parts that have all solutions, in order. None if the first steps are costly or fail.
    pub(crate) fn parts(&self, machine: &mut Machine<'_>) -> Vec<Part> {
        let (mut first_steps, mut count) = (0, 0);
        for end in (1..=self.0.len()).filter(|end| matches!(self.0[end - 1], Step::Branch(_))) {
            machine.load(None);
            let (limit, mut found) = (machine.rounds + MAX_ROUNDS, 0);
            let flow = steps::run(&self.0[..end], machine, &mut |machine| {
                found += 1;
                Ok(Flow::unless_stopped(machine.rounds + found as u64 <= limit))
            });
            if count >= WANTED_PARTS || !matches!(flow, Ok(Flow::Continue)) || machine.rounds > limit {
                break;
            }
            (first_steps, count) = (end, found);
        }
        let size = count.div_ceil(WANTED_PARTS).max(1);
        (0..count).step_by(size).map(|start| Part { first_steps, beginnings: start..start + size }).collect()
    }

    /// As [`Steps::run`], which it is without a part.
    pub(crate) fn run_part<'p>(
        &self,
        part: Option<&Part>,
        machine: &mut Machine<'p>,
        next: Continuation<'_, 'p>,
    ) -> Result<Flow> {
        let Some(part) = part else { return self.run(machine, next) };
        let ((first, rest), mut count) = (self.0.split_at(part.first_steps), 0);
        steps::run(first, machine, &mut |machine| {
            count += 1;
            match part.beginnings.contains(&(count - 1)) {
                true => crate::with_stack(|| steps::run(rest, machine, next)),
                false => Ok(Flow::Continue),
            }
        })
    }
}
