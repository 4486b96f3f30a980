//! Questions about single states and steps.

use std::sync::{Arc, Mutex, PoisonError};

use specula_tla::tree::DefId;

use super::plan::Check;
use super::{Model, label};
use crate::compile::ir::Slot;
use crate::compile::{Compiler, Mode, SiteInfo};
use crate::run::{Code, Flow, Machine, Memory, Memos, Program, Steps, Tracer, Wanted};
use crate::{Behavior, Error, Result, State, Step, Value, View};

/// Where an expression is evaluated.
#[derive(Clone, Copy, Debug)]
pub enum At<'a> {
    Constant,
    State(&'a State),
    Step(&'a State, &'a State),
}

/// A program with the memories of its finished machines, so that a question allocates none.
pub(crate) struct Pool {
    pub program: Arc<Program>,
    idle: Mutex<Vec<(Memory, Memos)>>,
}

impl Pool {
    pub(super) fn new(program: Arc<Program>) -> Self {
        Self { program, idle: Mutex::default() }
    }

    pub(crate) fn run<T>(&self, at: At<'_>, work: impl FnOnce(&mut Machine<'_>) -> Result<T>) -> Result<T> {
        let (current, next) = match at {
            At::Constant => (None, None),
            At::State(state) => (Some(state), None),
            At::Step(state, next) => (Some(state), Some(next)),
        };
        let expected = self.program.variables;
        if let Some(odd) = current.into_iter().chain(next).find(|state| state.values().len() != expected) {
            let found = odd.values().len();
            return Err(Error::model(format!(
                "a state has {found} values, but the model has {expected} variables"
            )));
        }
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let known = idle().pop();
        let mut machine = match known {
            Some((memory, memos)) => Machine::with_memory(&self.program, memory, memos),
            None => Machine::new(&self.program),
        };
        machine.load(current.map(State::values));
        machine.context.level = usize::from(current.is_some());
        if next.is_some() {
            machine.load_next(next.map(State::values));
        }
        let result = crate::with_stack(|| work(&mut machine));
        // A failure can leave a recursive action's slots out of place.
        if result.is_ok() {
            let memos = std::mem::take(&mut machine.memos);
            idle().push((machine.into_memory(), memos));
        }
        result
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Purpose {
    Value(DefId),
    Action(DefId),
    /// An action operator, or `Next`.
    Explanation(Option<DefId>),
}

/// One entry point, compiled by itself.
pub(super) struct Unit {
    pool: Pool,
    params: Vec<Slot>,
    body: Body,
    pub sites: Vec<SiteInfo>,
}

enum Body {
    Value(Code),
    Action(Steps),
}

impl Unit {
    fn run<T>(
        &self,
        args: &[Value],
        at: At<'_>,
        work: impl FnOnce(&mut Machine<'_>) -> Result<T>,
    ) -> Result<T> {
        if args.len() != self.params.len() {
            return Err(Error::model(format!(
                "the operator takes {} arguments, not {}",
                self.params.len(),
                args.len()
            )));
        }
        self.pool.run(at, |machine| {
            self.params.iter().zip(args).for_each(|(&slot, value)| machine.set(slot, value.clone()));
            work(machine)
        })
    }

    /// Runs `work` with the action's code and a machine that is ready for it.
    pub(super) fn with_action<T>(
        &self,
        args: &[Value],
        state: &State,
        work: impl FnOnce(&Steps, &mut Machine<'_>) -> Result<T>,
    ) -> Result<T> {
        let Body::Action(steps) = &self.body else { return Err(Error::model("this is not an action")) };
        self.run(args, At::State(state), |machine| work(steps, machine))
    }
}

impl Model {
    pub(super) fn unit(&self, purpose: Purpose) -> Result<Arc<Unit>> {
        let mut units = self.units.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(unit) = units.get(&purpose) {
            return Ok(unit.clone());
        }
        let mut compiler = Compiler::new(&self.source, matches!(purpose, Purpose::Explanation(_)));
        let (body, params) = match purpose {
            Purpose::Value(def) => {
                let (expr, params) = compiler.definition(def, Mode::STEP);
                (Body::Value(compiler.emitter.value(&expr)), params)
            }
            Purpose::Action(def) | Purpose::Explanation(Some(def)) => {
                let (act, params) = compiler.action_definition(def);
                (Body::Action(compiler.emitter.steps(&act)), params)
            }
            Purpose::Explanation(None) => {
                let act = match &self.config.behavior {
                    specula_tla::Behavior::InitNext { next, .. } => compiler.action_definition(next.def).0,
                    specula_tla::Behavior::Specification(entry) => {
                        compiler.specification(entry.def, None)?.next
                    }
                    specula_tla::Behavior::None => return Err(no_behavior()),
                };
                (Body::Action(compiler.emitter.steps(&act)), Vec::new())
            }
        };
        let unit =
            Arc::new(Unit { pool: Pool::new(compiler.program()), params, body, sites: compiler.sites });
        units.insert(purpose, unit.clone());
        Ok(unit)
    }

    /// The distinct initial states, whether or not they are within the constraints.
    pub fn initial_states(&self) -> Result<Vec<State>> {
        let (init, _) = self.plan.behavior.as_ref().ok_or_else(no_behavior)?;
        self.plan
            .pool
            .run(At::Constant, |machine| solutions(init, machine))
            .map_err(|error| self.plan.located(error))
    }

    /// The distinct labelled steps of `Next`, whether or not they are within the constraints.
    pub fn successors(&self, state: &State) -> Result<Vec<Step>> {
        self.successors_like(state, None)
    }

    /// As [`Model::successors`], but it may leave out steps of another action, or with other arguments.
    pub(crate) fn successors_like(
        &self,
        state: &State,
        wanted: Option<(DefId, &[Option<Value>])>,
    ) -> Result<Vec<Step>> {
        let wanted = wanted.and_then(|(action, args)| {
            let site = self.plan.sites.iter().position(|site| site.is_action && site.def == Some(action))?;
            Some(Wanted { site: site as u32, args: args.to_vec() })
        });
        let (_, next) = self.plan.behavior.as_ref().ok_or_else(no_behavior)?;
        self.plan.pool.run(At::State(state), |machine| {
            let mut steps = Vec::new();
            machine.tracer = Some(Box::new(Tracer { wanted, ..Tracer::default() }));
            next.run(machine, &mut |machine| {
                let (traced, state) =
                    (machine.traced_label().unwrap_or_default(), machine.next_state_of(&self.plan.sites)?);
                steps.push((traced, state));
                Ok(Flow::Continue)
            })?;
            let step = |(traced, state)| Step { label: label(&self.plan.sites, traced), state };
            Ok(distinct(steps).into_iter().map(step).collect())
        })
    }

    /// The distinct successors under one action operator, whether or not `Next` offers these arguments.
    pub fn successors_under(&self, action: DefId, args: &[Value], state: &State) -> Result<Vec<State>> {
        let found = self.unit(Purpose::Action(action))?.with_action(args, state, solutions);
        found.map_err(|error| error.at(self.spec()[action].span))
    }

    pub fn within_constraints(&self, state: &State) -> Result<bool> {
        self.all_hold(&self.plan.constraints, state, state)
    }

    pub fn within_action_constraints(&self, from: &State, to: &State) -> Result<bool> {
        self.all_hold(&self.plan.action_constraints, from, to)
    }

    fn all_hold(&self, checks: &[Check], from: &State, to: &State) -> Result<bool> {
        let all = |machine: &mut Machine<'_>| {
            checks.iter().try_fold(true, |so_far, check| Ok(so_far && check.holds(machine)?))
        };
        if checks.is_empty() { Ok(true) } else { self.plan.pool.run(At::Step(from, to), all) }
    }

    /// The value of a top-level definition, applied to `args`.
    pub fn evaluate(&self, def: DefId, args: &[Value], at: At<'_>) -> Result<Value> {
        let unit = self.unit(Purpose::Value(def))?;
        let Body::Value(code) = &unit.body else { return Err(Error::model("this has no value")) };
        let value = unit.run(args, at, |machine| code.run(machine)).and_then(Value::evaluated);
        value.map_err(|error| error.at(self.spec()[def].span))
    }

    /// What to show of a state: the fields of the cfg's `ALIAS` if it has one, and otherwise the variables.
    /// The alias may read the state that follows.
    pub fn shown(&self, state: &State, next: Option<&State>) -> Result<Vec<(Arc<str>, Value)>> {
        let Some(alias) = &self.config.alias else {
            return Ok(self.variables().iter().cloned().zip(state.values().iter().cloned()).collect());
        };
        let record = self.evaluate(alias.def, &[], At::Step(state, next.unwrap_or(state)))?;
        let View::Record(fields) = record.view() else {
            return Err(Error::expected("the ALIAS to be a record", &record).at(alias.span));
        };
        fields.iter().map(|(name, value)| Ok((name.as_str()?.into(), value.clone()))).collect()
    }

    /// A random behaviour within the constraints, which ends early only where no step changes the state.
    /// Each step first draws an action, so that one with many solutions does not crowd out the others.
    pub fn sample(&self, seed: u64, max_steps: usize) -> Result<Behavior> {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut starts = Vec::new();
        for state in self.initial_states()? {
            starts.extend(self.within_constraints(&state)?.then_some(state));
        }
        let initial = random
            .choice(starts)
            .ok_or_else(|| Error::model("no initial state is within the constraints"))?;
        let mut behavior = Behavior { initial, steps: Vec::new(), cycle: None };
        while behavior.steps.len() < max_steps {
            let (from, mut steps) = (behavior.last(), Vec::new());
            for step in self.successors(from)? {
                if step.state != *from
                    && self.within_constraints(&step.state)?
                    && self.within_action_constraints(from, &step.state)?
                {
                    steps.push(step);
                }
            }
            let Some(step) = crate::search::draw(&mut random, steps, |step| step.label.span) else { break };
            behavior.steps.push(step);
        }
        Ok(behavior)
    }
}

fn no_behavior() -> Error {
    Error::model("the cfg names no SPECIFICATION, nor INIT and NEXT")
}

fn solutions(steps: &Steps, machine: &mut Machine<'_>) -> Result<Vec<State>> {
    let mut states = Vec::new();
    steps.run(machine, &mut |machine| {
        states.push(machine.next_state()?);
        Ok(Flow::Continue)
    })?;
    Ok(distinct(states))
}

fn distinct<T: Clone + Eq + std::hash::Hash>(mut items: Vec<T>) -> Vec<T> {
    if items.len() > 1 {
        let mut seen = rustc_hash::FxHashSet::default();
        items.retain(|item| seen.insert(item.clone()));
    }
    items
}

impl Machine<'_> {
    /// The next state; an error about it points at the action that made it.
    pub(crate) fn next_state_of(&self, sites: &[SiteInfo]) -> Result<State> {
        self.next_state().map_err(|error| match self.action.site {
            Some(site) => error.at(sites[site as usize].span),
            None => error,
        })
    }
}
