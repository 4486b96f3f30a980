//! A specification bound to its cfg, compiled, and open to questions one state at a time.

mod appearance;
mod explain;
mod plan;
mod stepping;

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;
use specula_tla::tree::DefId;
use specula_tla::{Entry, Span, Spec};

pub use explain::{Blocked, Branch, BranchEnd};
pub(crate) use plan::{Atom, Check, Plan, View};
pub use stepping::At;

use crate::compile::{SiteInfo, Source};
use crate::run::Setting;
use crate::{Host, Label, Result, Value};
use stepping::{Purpose, Unit};

#[derive(Clone, Default)]
pub struct ModelOptions {
    /// Action operators. The outermost call of one labels a step, wherever in `Next` it stands. Other
    /// steps are labelled as by TLC: by the innermost definition reached through disjunctions and `\E`.
    pub actions: Vec<DefId>,
    pub host: Host,
}

/// One of the actions that label the steps of `Next`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Action {
    pub name: Arc<str>,
    /// `None` for a next-state relation that is not a definition.
    pub def: Option<DefId>,
    pub span: Span,
}

pub struct Model {
    source: Source,
    config: specula_tla::Model,
    pub(crate) plan: Plan,
    actions: Vec<Action>,
    /// Code that is compiled when it is first asked for.
    units: Mutex<FxHashMap<Purpose, Arc<Unit>>>,
}

impl Model {
    pub fn new(
        spec: impl Into<Arc<Spec>>,
        config: &specula_tla::Model,
        options: ModelOptions,
    ) -> Result<Self> {
        let spec = spec.into();
        let setting = Setting {
            muted_host: Host { printer: None, ..options.host.clone() },
            host: options.host,
            order: appearance::choice_order(&spec, config),
            tlc_order: config.view.is_some(),
            variables: spec.variables.iter().map(|variable| variable.name.clone()).collect(),
        };
        let source = Source::new(spec, setting, options.actions);
        let plan = Plan::new(&source, config)?;
        let action = |&id: &u32| {
            let SiteInfo { name, def, span, .. } = plan.sites[id as usize].clone();
            Action { name, def, span }
        };
        let actions = plan.actions.iter().map(action).collect();
        Ok(Self { source, config: config.clone(), plan, actions, units: Mutex::default() })
    }

    pub fn spec(&self) -> &Spec {
        &self.source.spec
    }

    pub fn host(&self) -> &Host {
        &self.source.setting.host
    }

    pub fn config(&self) -> &specula_tla::Model {
        &self.config
    }

    /// The names of the variables, in the order of a [`State`](crate::State)'s values.
    pub fn variables(&self) -> &[Arc<str>] {
        &self.source.setting.variables
    }

    pub fn variable(&self, name: &str) -> Option<usize> {
        self.variables().iter().position(|variable| &**variable == name)
    }

    pub fn actions(&self) -> &[Action] {
        &self.actions
    }

    /// Whether it is among [`ModelOptions::actions`].
    pub(crate) fn is_named(&self, def: DefId) -> bool {
        self.source.named_actions.contains(&def)
    }

    /// The same specification with this as its only property.
    pub fn checking(&self, property: Entry) -> Result<Model> {
        let config =
            specula_tla::Model { invariants: Vec::new(), properties: vec![property], ..self.config.clone() };
        let options = ModelOptions { actions: self.source.named_actions.clone(), host: self.host().clone() };
        Model::new(self.source.spec.clone(), &config, options)
    }

    pub fn invariants(&self) -> &[Entry] {
        &self.config.invariants
    }

    /// Whether some property needs more than a look at each state and step.
    pub fn checks_liveness(&self) -> bool {
        self.plan.checks_liveness()
    }

    pub fn seed(&self) -> u64 {
        self.source.setting.host.seed
    }
}

pub(crate) fn label(sites: &[SiteInfo], (site, args): (u32, Vec<Value>)) -> Label {
    let SiteInfo { name, def, span, .. } = sites[site as usize].clone();
    Label { name, def, span, args }
}
