//! Walks the compiled code's states and the model's side by side.
//!
//! Both start in the same state, and in each the model must offer exactly the code's calls, each with exactly the
//! code's outcome. So neither reaches a state that the other does not.

use std::collections::BTreeMap;

use specula_derive::{Derived, Driver, Outcome, Request, StepPath, Written, derive};
use specula_engine::{At, Model, ModelOptions, State, Step, Value};

use crate::debug_text::{plain, read};
use crate::machine::Machine;
use crate::real::{Call, Node};
use crate::{FEW_STATES, OPEN_ORDER, Totals};

const PANIC: &str = "panic";
const RESULTS: &str = "PossibleResults";

pub(crate) fn compare(machine: &Machine<'_>, graph: &[Node], totals: &mut Totals) -> Result<(), String> {
    let derived = derive(&Request {
        index: &machine.index,
        name: &machine.state().name,
        state: Some(machine.state()),
        driver: Driver::Generated(&machine.driver()),
        root: machine.file.parent().unwrap_or(&machine.file),
        bounds: &BTreeMap::new(),
        written: &Written::default(),
    })
    .map_err(|failure| format!("no model: {failure:?}"))?;
    Pair::new(machine, &derived, graph)
        .and_then(|pair| pair.walk(totals))
        .or_else(|cause| crate::write(&machine.file.with_extension("tla"), &derived.module).and(Err(cause)))
}

struct Pair<'p> {
    machine: &'p Machine<'p>,
    derived: &'p Derived,
    graph: &'p [Node],
    model: Model,
    structs: Vec<String>,
}

/// Whether a name in the model stands for one in the code.
fn is_alike(one: &str, other: &str) -> bool {
    one.replace('_', "").eq_ignore_ascii_case(&other.replace('_', ""))
}

/// The module with a set for each action: the result by which traces are judged, and those of the paths that can
/// be taken, as `cargo specula paths` prints them.
fn with_results(derived: &Derived) -> String {
    let mut module = derived.module.trim_end().trim_end_matches('=').to_owned();
    for step in &derived.steps {
        let of_path = |path: &StepPath| {
            let Outcome::Returns(Some(result)) = &path.outcome else { return None };
            Some(path.requires.iter().rfold(
                format!("{{({result})}}"),
                |rest, part| match part.split_once(' ') {
                    Some(("LET", _)) => format!("({part} IN {rest})"),
                    Some(("any", pick)) => format!("(UNION {{{rest} : {pick}}})"),
                    _ => format!("(IF {part} THEN {rest} ELSE {{}})"),
                },
            ))
        };
        let parameters = if step.parameters.is_empty() {
            String::new()
        } else {
            format!("({})", step.parameters.join(", "))
        };
        let judged = format!("{}Result{parameters}", step.operator);
        let judged = derived.module.contains(&format!("\n{judged} ==")).then(|| format!("{{{judged}}}"));
        let sets: Vec<_> = step.paths.iter().filter_map(of_path).chain(judged).collect();
        module += &format!("{}{RESULTS}{parameters} == UNION {{{}}}\n", step.operator, sets.join(", "));
    }
    module + "====\n"
}

impl<'p> Pair<'p> {
    fn new(machine: &'p Machine<'p>, derived: &'p Derived, graph: &'p [Node]) -> Result<Self, String> {
        if let Some(hole) = derived.holes.first() {
            return Err(format!("a hole at {:?}: {}", hole.location.start, hole.reason));
        }
        if let Some(bound) = derived.bounds.first() {
            return Err(format!("the model bounds `{}`, which the code does itself", bound.name));
        }
        let (spec, cfg) = specula_tla::load_text(&with_results(derived), &derived.cfg)
            .map_err(|error| format!("the model does not load: {error}"))?;
        let actions = derived.steps.iter().filter_map(|step| spec.lookup(&step.operator)).collect();
        let model = Model::new(spec, &cfg, ModelOptions { actions, ..ModelOptions::default() })
            .map_err(|error| format!("the model does not compile: {error}"))?;
        let items = machine.index.modules.iter().flat_map(|module| &module.items);
        let structs = items.filter_map(|item| match item {
            syn::Item::Struct(item) => Some(item.ident.to_string()),
            _ => None,
        });
        Ok(Pair { machine, derived, graph, model, structs: structs.collect() })
    }

    /// The state as the code's type has it, or `None` after a panic.
    fn fields(&self, state: &State) -> Option<Value> {
        if self.model.variable(PANIC).is_some_and(|panic| state[panic] != Value::string("")) {
            return None;
        }
        let variables = self.model.variables().iter().zip(state.values());
        let fields = variables.filter(|(name, _)| &***name != PANIC);
        Some(Value::record(fields.map(|(name, value)| (name.trim_end_matches('_'), plain(value)))))
    }

    fn walk(&self, totals: &mut Totals) -> Result<(), String> {
        let real: Vec<_> =
            self.graph.iter().map(|node| read(&node.state, &self.structs)).collect::<Result<_, _>>()?;
        let mut states = self.model.initial_states().map_err(|error| format!("Init: {error}"))?;
        let initial: Vec<_> = states.iter().filter_map(|state| self.fields(state)).collect();
        if states.len() != 1 || initial != real[..1] {
            return Err(format!("the code starts in {}, and the model in {initial:?}", real[0]));
        }
        for (at, node) in self.graph.iter().enumerate() {
            let (state, here) = (states[at].clone(), |cause| format!("{cause}\n    in {}", node.state));
            self.verdicts(node, &state).map_err(here)?;
            let mut steps = self.model.successors(&state).map_err(|error| here(error.to_string()))?;
            for call in &node.calls {
                let in_call = |cause| here(format!("{}{}: {cause}", call.action, call.args));
                let next = self.call(call, &state, &mut steps, &real).map_err(in_call)?;
                match call.outcome.as_ref().map(|(_, number)| states.get(*number)) {
                    Some(None) => states.push(next),
                    Some(Some(known)) if *known != next => {
                        return Err(in_call("the model has two states for one of the code's".to_owned()));
                    }
                    _ => {}
                }
            }
            if let Some(step) = steps.first() {
                return Err(here(format!("only the model has the step {}", step.label)));
            }
            totals.states += 1;
            totals.transitions += node.calls.len();
            totals.panics += node.calls.iter().filter(|call| call.outcome.is_none()).count();
            totals.verdicts += node.verdicts.len();
            totals.violations += node.verdicts.iter().filter(|holds| !**holds).count();
        }
        totals.small += usize::from(self.graph.len() < FEW_STATES);
        Ok(())
    }

    fn verdicts(&self, node: &Node, state: &State) -> Result<(), String> {
        for (invariant, holds) in self.machine.invariants().zip(&node.verdicts) {
            let name = &invariant.name;
            let entry = self.model.invariants().iter().find(|entry| is_alike(&entry.name, name));
            let entry = entry.ok_or_else(|| format!("the model lacks the invariant `{name}`"))?;
            let modelled = self.model.evaluate(entry.def, &[], At::State(state));
            if modelled.map_err(|error| format!("{name}: {error}"))? != Value::bool(*holds) {
                return Err(format!("`{name}` is {holds} in the code, and not in the model"));
            }
        }
        Ok(())
    }

    /// Takes the call's steps out of `steps`, and gives the state after the one that the code took.
    fn call(
        &self,
        call: &Call,
        state: &State,
        steps: &mut Vec<Step>,
        real: &[Value],
    ) -> Result<State, String> {
        let action = self.derived.steps.iter().find(|step| step.name == call.action);
        let (action, args) = (action.ok_or("the model lacks this action")?, read(&call.args, &self.structs)?);
        let is_this = |step: &mut Step| {
            *step.label.name == action.operator && Value::tuple(step.label.args.iter().map(plain)) == args
        };
        let steps: Vec<_> = steps.extract_if(.., is_this).collect();
        let outcomes: Vec<_> = steps.iter().map(|step| self.fields(&step.state)).collect();
        let wanted = call.outcome.as_ref().map(|(_, next)| real[*next].clone());
        let is_open = self.machine.program.source.contains(OPEN_ORDER);
        let same = outcomes.iter().position(|outcome| *outcome == wanted);
        let Some(same) = same.filter(|_| is_open || outcomes.iter().all(|outcome| *outcome == wanted)) else {
            let shown = |outcome: &Option<Value>| outcome.as_ref().map_or("a panic".into(), Value::to_string);
            let modelled: Vec<_> = outcomes.iter().map(shown).collect();
            return Err(format!(
                "the code gives\n    {}\n  and the model\n    {}",
                shown(&wanted),
                modelled.join("\n    ")
            ));
        };
        let Step { label, state: next, .. } = &steps[same];
        let Some((result, _)) = call.outcome.as_ref().filter(|(result, _)| result != "()") else {
            return Ok(next.clone());
        };
        let results =
            self.model.spec().lookup(&format!("{}{RESULTS}", action.operator)).ok_or("it has no results")?;
        let results = self.model.evaluate(results, &label.args, At::State(state));
        let results = results.map_err(|error| format!("its result: {error}"))?;
        let (all, wanted) = (results.as_set().unwrap_or_default(), read(result, &self.structs)?);
        let same = all.iter().filter(|result| plain(result) == wanted).count();
        if same == 0 || (same < all.len() && !is_open) {
            return Err(format!("the code returns {result}, and the model one of {results}"));
        }
        Ok(next.clone())
    }
}
