//! Futures and awaits, as the driver's scheduler polls them.
//!
//! The body of an `async fn` or block runs where it is awaited. Any other future is polled there until it is ready,
//! with a pause after each `Pending`. A cancellation jumps from that pause out of the task, and drops what is in scope.

use specula_source::index::Location;
use specula_source::points::returned_future;

use super::{Code, Flow, Frame, Jump, Machine, Place, Role, Step, Value, Wait, boolean, unit};
use crate::program::{Function, address};
use crate::term::{Name, Term};

/// The target of the jump that a cancellation is.
const CANCELLED: usize = usize::MAX - 1;

/// An await that the macros have wrapped. Each of its polls is a step, unless code inside it takes one.
#[derive(Clone)]
pub(super) struct Awaited {
    /// Empty in a driver, where no event is recorded.
    name: Name,
    location: Location,
}

/// Whether the function only makes a future, which then takes the steps that the function is marked for.
pub(super) fn only_makes_future(function: &Function<'_>) -> bool {
    let [syn::Stmt::Expr(tail, None)] = function.body.stmts.as_slice() else { return false };
    let last = if let syn::Expr::Call(call) = tail { call.args.last() } else { Some(tail) };
    matches!(last, Some(syn::Expr::Async(_))) && returned_future(&mut function.body.clone()).is_some()
}

impl<'a> Machine<'a> {
    pub(super) fn async_block(&mut self, block: &'a syn::ExprAsync) -> Flow<'a> {
        let frame = self.capturing(block.capture.is_some(), &block.block)?;
        Ok(Value::code(Code::Async(block, frame, None)))
    }

    /// The future of an `async fn`. Its arguments wait in slots, since the turn may end before it is polled.
    pub(super) fn async_call(
        &mut self,
        function: Function<'a>,
        frame: Frame<'a>,
        args: Vec<Value<'a>>,
    ) -> Value<'a> {
        let captured = args.into_iter().map(|arg| self.allocate("argument", Role::Fixed, arg).slot).collect();
        Value::code(Code::Call(function, Frame { captured, ..frame }))
    }

    /// Runs a marked function that only makes a future, and passes the mark on to that.
    pub(super) fn marked_future(&mut self, function: Function<'a>) -> Flow<'a> {
        let future = self.returning(|machine| machine.block(function.body))?;
        let Value::Code(code) = &future else { return Ok(future) };
        let Code::Async(block, frame, _) = &**code else { return Ok(future) };
        Ok(Value::code(Code::Async(block, frame.clone(), Some(function))))
    }

    pub(super) fn awaited(&mut self, awaited: &'a syn::ExprAwait) -> Flow<'a> {
        let future = self.eval(&awaited.base)?;
        self.refuse_joining()?;
        self.scoped(|machine| {
            let future = machine.temporary(future);
            machine.blame(&awaited.await_token);
            let Some(name) = machine.point_at(awaited.await_token.span).filter(|_| machine.takes_steps())
            else {
                return machine.finish(&future, address(awaited));
            };
            machine.give_way(&name)?;
            let location = machine.location();
            machine.state.turn.awaits.push(Awaited { name, location });
            machine.start_poll();
            let flow = machine.finish(&future, address(awaited));
            if flow.is_ok() {
                machine.end_poll()?;
            }
            machine.state.turn.awaits.pop();
            flow
        })
    }

    /// A poll passes each await on its way in, and the innermost names the step.
    fn start_poll(&mut self) {
        let turn = &mut self.state.turn;
        turn.tentative = turn.awaits.last().filter(|awaited| !awaited.name.is_empty()).cloned();
    }

    fn end_poll(&mut self) -> Flow<'a, ()> {
        if let Some(Awaited { name, location }) = self.state.turn.tentative.take() {
            self.begin(&name, self.state.turn.operations.last().copied())?;
            self.state.turn.event.iter_mut().for_each(|event| event.location = location.clone());
        }
        self.state.turn.is_spent |= self.state.turn.awaits.last().is_some_and(|it| it.name.is_empty());
        Ok(())
    }

    /// Runs the future at the place to its end.
    fn finish(&mut self, future: &Place, route: usize) -> Flow<'a> {
        self.route.push(route);
        let flow = match self.read(&self.referent(future)) {
            Value::Code(code) => {
                self.write(&self.referent(future), Value::Gone).and_then(|()| self.run_body(&code))
            }
            _ => self.poll_until_ready(future, route),
        };
        self.route.pop();
        flow
    }

    fn run_body(&mut self, code: &Code<'a>) -> Flow<'a> {
        match code {
            Code::Call(function, frame) => {
                let args = frame.captured.iter().map(|slot| self.read(&Place::of(*slot))).collect();
                self.enter(*function, frame.clone(), args)
            }
            Code::Async(block, frame, marked) => self.in_frame(frame.clone(), |machine| {
                machine.frame.returns = Some(machine.open_type(*block, 8));
                machine.scoped(|machine| {
                    machine.state.live.extend(frame.captured.iter().rev());
                    let body = |machine: &mut Self| machine.returning(|machine| machine.block(&block.block));
                    match marked {
                        Some(function) => machine.as_step(*function, &body),
                        None => body(machine),
                    }
                })
            }),
            _ => self.hole("this is not a future that the model knows"),
        }
    }

    fn poll_until_ready(&mut self, future: &Place, route: usize) -> Flow<'a> {
        if self.scheduling.is_setting_up {
            return self.poll(future, route)?.map_or_else(|| self.stop(super::Stop::Blocked), Ok);
        }
        if self.scheduling.actor.is_none() || !self.takes_steps() {
            return self
                .hole("an `await` must stand in one of the driver's tasks, and outside any `#[action]`");
        }
        loop {
            if let Some(value) = self.poll(future, route)? {
                return Ok(value);
            }
            self.end_poll()?;
            self.call_library("await_wake_up", route, Vec::new())?;
            self.start_poll();
        }
    }

    fn poll(&mut self, future: &Place, route: usize) -> Flow<'a, Option<Value<'a>>> {
        let poll = self.scoped(|machine| {
            let context = machine.call_library("own_context", route, Vec::new())?;
            let context = machine.temporary(context);
            machine.call_method(
                future,
                ("poll", super::Spelling::Implicit),
                &[],
                vec![Value::Ref(context)],
                route,
            )
        })?;
        let is_ready = self.is_variant(&poll, 1)?;
        Ok(self.branch(&is_ready)?.then(|| self.project(&poll, &Step::Part(1, 0))))
    }

    /// Whether the actor has a second future of this type on the same semaphore or `Notify`, its first field.
    fn has_twin(&self, future: &Value<'a>) -> bool {
        let target = |value: &Value<'a>| match self.project(value, &Step::Part(0, 0)) {
            Value::Ref(place) => Some(self.lock_name(&place)),
            _ => None,
        };
        let (own, mut count) = (self.read_through(future), 0);
        let kind = self.types.peek(&self.type_of(&own));
        for slot in &self.state.live {
            self.state.slots[*slot].value.any(&mut |part| {
                let is_like = matches!(part, Value::Parts(ty, ..) if self.types.peek(ty) == kind);
                count += usize::from(is_like && target(part) == target(&own));
                false
            });
        }
        count > 1
    }

    pub(super) fn task_native(&mut self, name: &str, args: &[Value<'a>]) -> Flow<'a, Option<Value<'a>>> {
        Ok(Some(match (name, args) {
            ("run_task", [Value::Ref(future)]) => match self.finish(future, 0) {
                Err(Jump::To(CANCELLED, _)) => unit(),
                flow => flow?,
            },
            ("pause_at_await", []) => {
                let label = self.state.turn.awaits.iter().rfind(|awaited| !awaited.name.is_empty());
                let label = label.map_or("await".to_owned(), |awaited| format!("{} pending", awaited.name));
                self.pause(&label, Wait::Waker).map(|()| unit())?
            }
            ("either", []) => boolean(Term::bool(self.choose(2)? == 1)),
            ("cancel", []) => {
                // Unlike a step of the code's, this leaves the turn to the first step of a destructor.
                let entered = self.state.turn.entered.take();
                self.begin("cancel", None)?;
                (self.state.turn.is_spent, self.state.turn.entered) = (false, entered);
                return Err(Jump::To(CANCELLED, unit()));
            }
            ("has_twin", [future]) => boolean(Term::bool(self.has_twin(future))),
            ("has_actor", []) => boolean(Term::bool(self.scheduling.actor.is_some())),
            ("can_pause", []) => boolean(Term::bool(self.can_pause())),
            ("declaration", []) => self.scheduling.declaration.clone().unwrap_or(Value::Gone),
            ("is_observing", []) => boolean(Term::bool(self.scheduling.is_observing)),
            ("is_at_point", []) => boolean(Term::bool(self.site.point.is_some())),
            ("leave_unjudged", []) => return Err(Jump::Ended),
            ("hole", [reason]) => return self.written_text(reason).and_then(|reason| self.hole(&*reason)),
            _ => return Ok(None),
        }))
    }
}
