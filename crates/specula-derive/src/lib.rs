//! Derives a TLA+ model from annotated Rust. It builds nothing and prints nothing.
//!
//! [`derive`] runs a driver on symbolic values. Its set-up gives `Init`, each path through each of its moves a
//! disjunct of an action, and each invariant a formula. What cannot be derived exactly is a [`Hole`].

mod eval;
mod fingerprint;
mod model;
mod program;
mod survey;
mod term;
mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub use eval::PathBranch;
pub use fingerprint::{fingerprint, written_name};
use specula_source::index::{Function, Index, Location, StateType};
pub use survey::survey;

/// The step of a thread's turn that leaves no event in a trace.
pub const UNSEEN: &str = "unseen_turn";
/// The step of a turn that runs no marked code, and changes what is recorded.
const RESUME: &str = "resume";

#[derive(Clone, Copy)]
pub enum Driver<'i> {
    Declared(&'i Function),
    /// The text of a driver function that calls each action over its argument domains. Its model takes any
    /// arguments and starts from any state, so the traces of tests can be held against it too.
    Generated(&'i str),
}

/// The parts of a model that a person has written.
#[derive(Default)]
pub struct Written {
    /// The files of the modules that define the operators.
    pub modules: Vec<PathBuf>,
    /// By function: the operator that stands for it.
    pub operators: BTreeMap<String, Operator>,
}

pub struct Operator {
    pub name: String,
    /// A condition on the same arguments. Where it is false, the function stays derived.
    pub when: Option<String>,
}

pub struct Request<'i> {
    pub index: &'i Index,
    /// The name of the model.
    pub name: &'i str,
    /// The type that a generated driver is for.
    pub state: Option<&'i StateType>,
    pub driver: Driver<'i>,
    /// Comments name files from here.
    pub root: &'i Path,
    /// Limits that a person has set, by the names that [`Bound`] has.
    pub bounds: &'i BTreeMap<String, u64>,
    pub written: &'i Written,
}

/// Code that the model does not describe. The paths that reach it are left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hole {
    pub location: Location,
    pub reason: String,
    /// The step or the invariant that reaches it.
    pub within: String,
}

#[derive(Debug)]
pub enum Failure {
    /// The driver's set-up has a hole, so there is no initial state.
    SetUp(Hole),
    Invariant(Hole),
    /// A limit has a name that nothing in the model has. These are the names that it could have.
    UnknownBound(String, Vec<String>),
}

/// A limit on a number, or on the size of a collection, that would grow without one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bound {
    pub name: String,
    pub limit: u64,
    pub is_default: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// With what it returns, if that is known and not `()`.
    Returns(Option<String>),
    Panics(String),
    Hole(String),
}

/// One way through a step. The formulas are TLA+.
#[derive(Clone, Debug)]
pub struct StepPath {
    pub requires: Vec<String>,
    pub ensures: Vec<String>,
    pub outcome: Outcome,
    /// Where it ends.
    pub location: Location,
    /// The lines of the statements that it runs.
    pub lines: Vec<Location>,
    pub branches: Vec<PathBranch>,
}

/// An action of the model.
#[derive(Clone, Debug)]
pub struct Step {
    /// As traces name it.
    pub name: String,
    pub operator: String,
    pub parameters: Vec<String>,
    pub location: Location,
    pub paths: Vec<StepPath>,
}

#[derive(Clone, Debug)]
pub struct Derived {
    /// The name of the module.
    pub name: String,
    /// The name that was asked for.
    pub label: String,
    pub module: String,
    pub cfg: String,
    pub steps: Vec<Step>,
    pub holes: Vec<Hole>,
    pub bounds: Vec<Bound>,
    /// The actions and regions that some path runs, also as a part of another.
    pub reached: BTreeSet<String>,
    /// Its actions are the code's own, with no driver's state in them, so the traces of tests fit it too.
    pub takes_any_call: bool,
    /// A trace shows all of its state, so none can change unnoticed between two steps of a test.
    pub is_fully_recorded: bool,
    /// The code would have another model with `cfg(test)` the other way.
    pub varies_with_test: bool,
}

impl Step {
    /// It stands for turns in which an actor runs no marked code. There may turn out to be none.
    pub fn is_idle_turn(&self) -> bool {
        [UNSEEN, RESUME].contains(&self.name.as_str())
    }
}

impl Written {
    /// A loader that finds the modules.
    pub fn loader(&self) -> specula_tla::Loader {
        self.modules
            .iter()
            .filter_map(|module| module.parent())
            .fold(specula_tla::Loader::new(), specula_tla::Loader::search_path)
    }
}

/// The index must have been read on this thread, since spans are kept by thread.
pub fn derive(request: &Request<'_>) -> Result<Derived, Failure> {
    with_stack(|| model::derive(request))
}

fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(1 << 20, 16 << 20, work)
}
