//! What a model can learn about the run: `TLCGet`, `TLCSet`, `Trace` and their kin.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use specula_tla::Span;

use super::code::Code;
use super::machine::Machine;
use super::{Emitter, values};
use crate::compile::ir::{Expr, Special};
use crate::{Behavior, Error, ErrorKind, Located, Result, State, Value};

/// A state that the search has kept, because the model can observe the search.
#[derive(Clone)]
pub(crate) struct Visit {
    pub state: State,
    pub parent: Option<usize>,
}

#[derive(Clone, Default)]
pub(crate) struct Context {
    /// The number of states up to and including the current one; 0 where there is none.
    pub level: usize,
    pub generated: u64,
    pub distinct: u64,
    pub queue: u64,
    pub diameter: usize,
    pub started: Option<Instant>,
    pub simulating: bool,
    pub check_deadlock: bool,
    pub muted: bool,
    /// Varies the random draws of a state from one visit to the next.
    pub salt: u64,
    pub registers: BTreeMap<Value, Value>,
    /// The model has asked for the run to end.
    pub exit: bool,
    pub history: Vec<Visit>,
    /// The current state's place in `history`.
    pub current: Option<usize>,
    pub counterexample: Option<Value>,
}

const COUNTERS: [&str; 7] = ["generated", "distinct", "queue", "diameter", "duration", "stats", "all"];

/// Whether `TLCGet(key)` is the same in whatever order states are explored.
pub(crate) fn is_order_independent(key: &str) -> bool {
    !COUNTERS.contains(&key) && !key.starts_with("s:")
}

impl Emitter {
    pub(super) fn special(&mut self, special: Special, args: &[Expr], span: Span) -> Code {
        let args = self.values(args);
        Code::new(move |m| {
            match (special, args.as_slice()) {
                (Special::Assert, [condition, message]) => assert(m, condition, message),
                (Special::AssertError, [_, expression]) => match expression
                    .run(m)
                    .and_then(|value| value.require_listable())
                {
                    Err(error) if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::Unsupported) => {
                        Err(error)
                    }
                    result => Ok(result.is_err().into()),
                },
                _ => values::run_all(&args, m).and_then(|args| m.observe(special, &args)),
            }
            .at(span)
        })
    }
}

fn assert(machine: &mut Machine<'_>, condition: &Code, message: &Code) -> Result<Value> {
    if condition.with(machine, Value::as_bool)? {
        return Ok(Value::TRUE);
    }
    let message = message.run(machine)?;
    let message = message.as_str().map_or_else(|_| message.to_string(), str::to_owned);
    Err(Error::new(ErrorKind::Assertion, format!("an Assert failed: {message}")))
}

impl Machine<'_> {
    fn observe(&mut self, special: Special, args: &[Value]) -> Result<Value> {
        match (special, args) {
            (Special::Get { next }, [key]) => self.get_register(key, next),
            (Special::GetOrDefault, [key, default]) => {
                Ok(self.context.registers.get(key).unwrap_or(default).clone())
            }
            (Special::Set, [key, value]) => self.set_register(key, value).map(|()| Value::TRUE),
            (Special::Trace { next }, []) => Ok(self.trace(next)),
            (Special::CounterExample, []) => (self.context.counterexample.clone())
                .ok_or_else(|| Error::model("CounterExample has a value only in a POSTCONDITION")),
            _ => Err(Error::model("this operator takes a different number of arguments")),
        }
    }

    fn get_register(&self, key: &Value, next: bool) -> Result<Value> {
        let context = &self.context;
        let duration = || Value::from(context.started.map_or(0, |started| started.elapsed().as_secs()));
        let counters = || {
            [
                ("generated", context.generated.into()),
                ("distinct", context.distinct.into()),
                ("queue", context.queue.into()),
                ("diameter", context.diameter.into()),
                ("duration", duration()),
                ("initial", context.history.iter().take_while(|visit| visit.parent.is_none()).count().into()),
                ("worker", Value::int(0)),
            ]
        };
        let unset = || Error::model(format!("the register {} has not been set with TLCSet", key.brief()));
        match key.as_str() {
            Ok("level") => Ok((context.level + usize::from(next)).into()),
            Ok("stats") => Ok(Value::record(counters())),
            Ok("all") => Ok(Value::function(
                context.registers.iter().map(|(key, value)| (key.clone(), Value::tuple([value.clone()]))),
            )),
            Ok("config") => Ok(Value::record([
                ("mode", if context.simulating { "simulate" } else { "bfs" }.into()),
                ("deadlock", context.check_deadlock.into()),
                // Results do not depend on the workers, so to the model there is always one.
                ("worker", Value::int(1)),
                ("seed", self.host().seed.to_string().as_str().into()),
            ])),
            Ok("-Dtlc2.tool.impl.Tool.cdot") => Ok("true".into()),
            Ok(name) if COUNTERS.contains(&name) => Value::record(counters()).apply(key),
            Ok(name) if !name.starts_with("s:") => {
                Err(Error::unsupported(format!("TLCGet(\"{name}\") is not supported")))
            }
            _ => context.registers.get(key).cloned().ok_or_else(unset),
        }
    }

    fn set_register(&mut self, key: &Value, value: &Value) -> Result<()> {
        match key.as_str() {
            Ok("exit") => self.context.exit |= value.as_bool()?,
            Ok(name) if !name.starts_with("s:") => {
                return Err(Error::unsupported(format!("TLCSet(\"{name}\", ...) is not supported")));
            }
            Err(_) if key.as_int()? < 0 => {
                return Err(Error::expected("a register number of 0 or more", key));
            }
            _ => drop(self.context.registers.insert(key.clone(), value.clone())),
        }
        Ok(())
    }

    fn trace(&self, next: bool) -> Value {
        let (history, names) = (&self.context.history, &self.program.setting.variables);
        let visits = std::iter::successors(self.context.current, |&at| history[at].parent);
        let mut states: Vec<_> = visits.map(|at| history[at].state.as_record(names)).collect();
        states.reverse();
        states.extend(next.then(|| self.next_state().ok()).flatten().map(|state| state.as_record(names)));
        Value::tuple(states)
    }
}

/// The value of `CounterExample`: a graph whose nodes are numbered states.
pub(crate) fn counterexample_value(behavior: Option<&Behavior>, names: &[Arc<str>]) -> Value {
    let states = behavior.into_iter().flat_map(Behavior::states).zip(1usize..);
    let nodes: Vec<_> =
        states.map(|(state, number)| Value::tuple([number.into(), state.as_record(names)])).collect();
    let steps = behavior.into_iter().flat_map(|behavior| &behavior.steps).zip(nodes.windows(2));
    let edges = steps.map(|(step, pair)| {
        Value::tuple([
            pair[0].clone(),
            Value::record([("name", Value::string(&step.label.name))]),
            pair[1].clone(),
        ])
    });
    Value::record([("action", Value::set(edges)), ("state", Value::set(nodes.iter().cloned()))])
}
