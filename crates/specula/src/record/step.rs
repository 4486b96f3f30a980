//! The guards that the macros put around actions, regions and operations.

use specula_trace::packed::part;

use super::context::{identify, write_argument};
use super::{Context, Opening, Site, with_context};
use crate::observe::{Encoder, Sight, State};

/// An atomic step under way. Dropping it ends the step, so every way out of the body is recorded.
pub struct Step {
    on: bool,
    sight: Sight,
    /// It began in a destructor during an unwinding, which is not its own.
    was_panicking: bool,
}

impl Step {
    /// `exclusive` says that the step has `&mut self`. Its caller may hold a lock, so it never yields.
    #[inline]
    pub fn begin(site: &'static Site, exclusive: bool) -> Step {
        let sight = if exclusive { Sight::Exclusive } else { Sight::Shared };
        let opening = if exclusive { Opening::Exclusive } else { Opening::Interval };
        let start = |context: &mut Context| {
            context.open(site, opening);
            context.atomic = true;
        };
        let outermost = with_context(|context| {
            (!context.atomic).then(|| {
                let gate = context.link().filter(|_| !exclusive);
                if gate.is_some() {
                    context.make_way()
                } else {
                    start(context)
                }
                gate
            })
        });
        let Some(gate) = outermost.flatten() else { return Step { on: false, sight, was_panicking: false } };
        if let Some(link) = gate {
            link.await_turn(site);
            with_context(start);
        }
        Step { on: true, sight, was_panicking: std::thread::panicking() }
    }

    #[inline]
    fn record(&self, write: impl FnOnce(&mut Context)) {
        if self.on {
            with_context(write);
        }
    }

    /// Records the object, and the arguments that `args` writes with [`Step::argument`].
    #[inline]
    pub fn enter(&self, subject: Option<&dyn State>, args: impl FnOnce(&mut Encoder)) {
        self.record(|context| {
            context.subject(subject);
            if let Some(subject) = subject {
                context.state_before(subject, self.sight);
            }
            args(&mut context.line);
        });
    }

    #[inline]
    pub fn argument(out: &mut Encoder, name: &str, value: impl FnOnce(&mut Encoder)) {
        write_argument(out, name, value);
    }

    /// Records the state after the step and its result, and ends it.
    #[inline]
    pub fn leave(mut self, subject: Option<&dyn State>, result: Option<&dyn Fn(&mut Encoder)>) {
        self.record(|context| {
            if let Some(subject) = subject {
                context.state_after(subject, self.sight);
            }
            if let Some(result) = result {
                result(context.line.byte(part::RESULT));
            }
            context.atomic = false;
            context.close();
        });
        self.on = false;
    }
}

impl Drop for Step {
    #[inline]
    fn drop(&mut self) {
        self.record(|context| {
            if std::thread::panicking() && !self.was_panicking {
                context.line.byte(part::PANICKED);
            }
            context.atomic = false;
            context.close();
        });
    }
}

/// A function of several steps under way. Its synchronisation points start the steps.
pub struct Operation {
    site: &'static Site,
    on: bool,
    /// No other operation's arguments were waiting for an event, nor was a step open.
    first: bool,
    /// How much of the waiting arguments is its callers'.
    inherited: usize,
    was_entered: bool,
    /// How many steps the thread had started when it began.
    started: u64,
}

impl Operation {
    /// `subject` is given for `&mut self` only: with `&self`, each synchronisation point names it.
    pub fn begin(
        site: &'static Site,
        subject: Option<&dyn State>,
        args: impl FnOnce(&mut Encoder),
    ) -> Operation {
        let mut operation =
            Operation { site, on: false, first: false, inherited: 0, was_entered: false, started: 0 };
        with_context(|context| {
            if context.atomic {
                return;
            }
            operation.on = true;
            operation.first = !context.entered && context.open.is_none();
            operation.inherited = context.entry_args.bytes.len();
            (operation.was_entered, operation.started) = (context.entered, context.started);
            context.entered = true;
            context.link().iter().for_each(|link| link.enter_call());
            if let Some(subject) = subject.filter(|_| operation.first) {
                identify(subject, &mut context.entry_args);
                if context.link().is_none() {
                    let out = context.entry_args.byte(part::BEFORE);
                    out.with_sight(Sight::Exclusive, |out| subject.variables(out));
                }
            }
            args(&mut context.entry_args);
        });
        operation
    }

    /// Records the result in the operation's last step, and ends it.
    pub fn leave(mut self, subject: Option<&dyn State>, result: Option<&dyn Fn(&mut Encoder)>) {
        self.end(subject, result);
    }

    fn end(&mut self, subject: Option<&dyn State>, result: Option<&dyn Fn(&mut Encoder)>) {
        if !std::mem::take(&mut self.on) {
            return;
        }
        with_context(|context| {
            context.link().iter().for_each(|link| link.leave_call());
            if context.atomic {
                return;
            }
            if context.entered && self.first && context.open.is_none() {
                // It met no synchronisation point, so it is one step.
                context.open(self.site, Opening::Interval);
            }
            if self.started == context.started && context.entered {
                // It was a helper within its caller's step.
                context.entry_args.bytes.truncate(self.inherited);
                context.entered = self.was_entered;
                context.settle_path();
            } else if context.open.as_ref().is_some_and(|open| open.site.function() == self.site.function) {
                if let Some(subject) = subject {
                    context.subject(Some(subject));
                    context.state_after(subject, Sight::Exclusive);
                }
                if let Some(result) = result {
                    result(context.line.byte(part::RESULT));
                }
                context.close();
            }
        });
    }
}

impl Drop for Operation {
    fn drop(&mut self) {
        self.end(None, None);
    }
}
