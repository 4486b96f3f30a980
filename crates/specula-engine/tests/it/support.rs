//! Small models from text.

use std::sync::atomic::AtomicBool;

use specula_engine::{At, Behavior, CheckOptions, Model, ModelOptions, Outcome, Result, Value, check};
use specula_tla::tree::DefId;

/// `body` stands in a module that extends the standard ones; `actions` are named as action operators.
pub(crate) fn try_model(body: &str, cfg: &str, actions: &[&str]) -> Result<Model> {
    let text =
        format!("---- MODULE M ----\nEXTENDS Integers, Sequences, FiniteSets, TLC, TLCExt\n{body}\n====\n");
    let (spec, config) = specula_tla::load_text(&text, cfg).unwrap_or_else(|error| panic!("{error}"));
    let actions = actions.iter().map(|name| spec.lookup(name).expect("the action is defined")).collect();
    Model::new(spec, &config, ModelOptions { actions, ..ModelOptions::default() })
}

pub(crate) fn model(body: &str, cfg: &str) -> Model {
    try_model(body, cfg, &[]).unwrap_or_else(|error| panic!("{error}"))
}

pub(crate) fn def(model: &Model, name: &str) -> DefId {
    model.spec().lookup(name).expect("the name is defined")
}

pub(crate) fn run_with(model: &Model, options: &CheckOptions) -> Outcome {
    check(model, options, &mut |_| {}, &AtomicBool::new(false))
}

pub(crate) fn run(body: &str, cfg: &str) -> Outcome {
    run_with(&model(body, cfg), &CheckOptions::default())
}

/// The value of `expression` after `definitions`.
pub(crate) fn evaluate(definitions: &str, expression: &str) -> Result<Value> {
    let model = model(&format!("{definitions}\nResult == {expression}"), "");
    model.evaluate(def(&model, "Result"), &[], At::Constant)
}

pub(crate) fn counterexample(outcome: &Outcome) -> &Behavior {
    let violation = outcome.violations.first().unwrap_or_else(|| panic!("no violation: {outcome:?}"));
    violation.behavior.as_ref().expect("the violation has a behaviour")
}

pub(crate) fn labels(behavior: &Behavior) -> Vec<String> {
    behavior.steps.iter().map(|step| step.label.to_string()).collect()
}

/// The values that the first variable goes through.
pub(crate) fn first_variable(behavior: &Behavior) -> String {
    behavior.states().map(|state| state[0].to_string()).collect::<Vec<_>>().join(" ")
}
