//! Steps that record why each branch of an action ended as it did.

use std::sync::Arc;

use specula_tla::Span;

use super::Emitter;
use super::code::Code;
use super::machine::{Machine, Tracer};
use super::steps::{Flow, Step};
use crate::compile::ir::{Act, Probe, Slot};
use crate::{Blocked, Branch, BranchEnd};

fn tracer<'a>(machine: &'a mut Machine<'_>) -> &'a mut Tracer {
    machine.tracer.get_or_insert_default()
}

struct Conjunct {
    span: Span,
    sides: Option<(Code, Code)>,
    reads: Vec<usize>,
    bound: Vec<(Arc<str>, Code)>,
}

impl Conjunct {
    fn blame(&self, machine: &mut Machine<'_>) {
        let sides = self.sides.as_ref().and_then(|(a, b)| a.run(machine).ok().zip(b.run(machine).ok()));
        let reads = self
            .reads
            .iter()
            .filter_map(|&index| Some((index, machine.get(index as Slot)?.clone())))
            .collect();
        let bound = self
            .bound
            .iter()
            .filter_map(|(name, code)| Some((name.clone(), code.run(machine).ok()?)))
            .collect();
        machine.end_branch(BranchEnd::Blocked(Blocked { span: self.span, sides, reads, bound }));
    }
}

impl Machine<'_> {
    pub(crate) fn end_branch(&mut self, end: BranchEnd) {
        let label = self.traced_label();
        let tracer = tracer(self);
        tracer.branches.push((label, Branch { label: None, passed: tracer.passed.clone(), end }));
    }

    fn credit(&mut self, mark: usize, span: Span) {
        let variables = self.assigned_since(mark);
        tracer(self).assigned_by.extend(variables.into_iter().map(|index| (index, span)));
    }
}

impl Emitter {
    pub(super) fn probe(&mut self, probe: &Probe, body: &Act) -> Step {
        let conjunct = Conjunct {
            span: probe.span,
            sides: probe.sides.as_ref().map(|(a, b)| (self.value(a), self.value(b))),
            reads: probe.reads.clone(),
            bound: probe.bound.iter().map(|(name, value)| (name.clone(), self.value(value))).collect(),
        };
        let (is_leaf, body) = (probe.is_leaf, self.steps(body));
        Step::branch(move |m, next| {
            let (mark, branches, passed) = (m.mark(), tracer(m).branches.len(), tracer(m).passed.len());
            let mut held = false;
            let flow = body.run(m, &mut |m| {
                held = true;
                if is_leaf {
                    m.credit(mark, conjunct.span);
                    tracer(m).passed.truncate(passed);
                    tracer(m).passed.push(conjunct.span);
                }
                next(m)
            })?;
            tracer(m).passed.truncate(passed);
            if !held && tracer(m).branches.len() == branches {
                m.undo(mark);
                conjunct.blame(m);
            }
            Ok(flow)
        })
    }

    /// A guard that was taken apart: if it holds, the ways in which it did not are of no interest.
    pub(super) fn once(&mut self, body: &Act) -> Step {
        let body = self.steps(body);
        Step::branch(move |m, next| {
            let branches = tracer(m).branches.len();
            let mut passed = None;
            body.run(m, &mut |m| {
                passed = Some(tracer(m).passed.clone());
                Ok(Flow::Stop)
            })?;
            let Some(passed) = passed else { return Ok(Flow::Continue) };
            tracer(m).branches.truncate(branches);
            let outer = std::mem::replace(&mut tracer(m).passed, passed);
            let flow = next(m);
            tracer(m).passed = outer;
            flow
        })
    }
}
