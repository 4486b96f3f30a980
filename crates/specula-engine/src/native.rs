//! Operators that are implemented in Rust.
//!
//! A module's operators are a table of [`Native`] rows. The compiler uses a row in place of the
//! definition with that module and name.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::path::PathBuf;
use std::sync::Arc;

use crate::value::ChoiceOrder;
use crate::{Error, Result, Value};

#[derive(Clone, Copy)]
pub struct Native {
    /// As the module defines it; for an infix operator, its symbol.
    pub name: &'static str,
    pub effect: Effect,
    pub run: fn(&mut Call<'_>) -> Result<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// The same arguments give the same value throughout a run, so calls may be folded and cached.
    /// Reading a file or the environment counts as pure.
    Pure,
    /// Prints, writes, or reads a clock or the random generator: evaluated at each use. A constant
    /// definition without parameters is still evaluated only once, as in TLC.
    Impure,
}

impl Native {
    pub const fn pure(name: &'static str, run: fn(&mut Call<'_>) -> Result<Value>) -> Self {
        Self { name, effect: Effect::Pure, run }
    }

    pub const fn impure(name: &'static str, run: fn(&mut Call<'_>) -> Result<Value>) -> Self {
        Self { name, effect: Effect::Impure, run }
    }

    pub(crate) fn is_pure(&self) -> bool {
        self.effect == Effect::Pure
    }

    /// TLA+ evaluates an argument only where it is used. So one that failed is passed as a dummy, and its
    /// error becomes the result only if the operator asks for it.
    #[inline]
    pub(crate) fn call(
        &self,
        arguments: &[Value],
        failures: &[(usize, Error)],
        caller: &mut dyn Caller,
    ) -> Result<Value> {
        let mut call = Call { arguments, failures, used_failure: OnceCell::new(), caller };
        let result = (self.run)(&mut call);
        call.used_failure.get().map_or(result, |&error| Err(error.clone()))
    }
}

/// Receives each line that a model prints.
pub type Printer = Arc<dyn Fn(&str) + Send + Sync>;

/// What a model may see and do outside itself.
#[derive(Clone, Default)]
pub struct Host {
    /// Without one, printed lines are dropped.
    pub printer: Option<Printer>,
    /// Seeds every random choice of the run.
    pub seed: u64,
    pub allow_write: bool,
    pub allow_exec: bool,
    /// Relative paths start here; when empty, in the working directory.
    pub directory: PathBuf,
    /// Variables that `IOEnv` shows on top of the process's own.
    pub environment: Vec<(String, String)>,
}

/// The evaluator, as a native operator sees it.
pub(crate) trait Caller {
    fn apply(&mut self, parameter: usize, arguments: &[Value]) -> Result<Value>;
    fn host(&self) -> &Host;
    fn order(&self) -> &ChoiceOrder;
    fn random(&mut self) -> &mut fastrand::Rng;
}

/// One call of a native operator. The evaluator adds the call's place to any error.
pub struct Call<'a> {
    arguments: &'a [Value],
    failures: &'a [(usize, Error)],
    used_failure: OnceCell<&'a Error>,
    caller: &'a mut dyn Caller,
}

impl<'a> Call<'a> {
    /// The evaluated argument at this position, counting operator arguments too. Sets may be symbolic.
    pub fn arg(&self, position: usize) -> &'a Value {
        if let Some((_, error)) = self.failures.iter().find(|(failed, _)| *failed == position) {
            self.used_failure.get_or_init(|| error);
        }
        &self.arguments[position]
    }

    /// Applies the operator that was passed at this position.
    pub fn apply(&mut self, position: usize, arguments: &[Value]) -> Result<Value> {
        self.caller.apply(position, arguments)
    }

    /// A set's elements in the order in which TLC, and so `CHOOSE`, visits them.
    pub fn ordered<'v>(&self, set: &'v Value) -> Result<Cow<'v, [Value]>> {
        Ok(self.order().arrange(set.as_set()?))
    }

    pub fn order(&self) -> &ChoiceOrder {
        self.caller.order()
    }

    pub fn host(&self) -> &Host {
        self.caller.host()
    }

    /// Seeded from the run's seed and the current state, so draws do not depend on the workers.
    pub fn random(&mut self) -> &mut fastrand::Rng {
        self.caller.random()
    }

    pub fn print(&self, line: &str) {
        if let Some(printer) = &self.host().printer {
            printer(line);
        }
    }

    /// Fails unless the user allowed the model to write files.
    pub fn require_write(&self, path: &str) -> Result<()> {
        let refusal =
            || Error::model(format!("the model wants to write `{path}`; pass --allow-write to let it"));
        self.host().allow_write.then_some(()).ok_or_else(refusal)
    }

    /// Fails unless the user allowed the model to run commands.
    pub fn require_exec(&self, command: &str) -> Result<()> {
        let refusal =
            || Error::model(format!("the model wants to run `{command}`; pass --allow-exec to let it"));
        self.host().allow_exec.then_some(()).ok_or_else(refusal)
    }
}
