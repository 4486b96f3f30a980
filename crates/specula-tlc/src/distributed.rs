//! TLC's distributed mode, which checks less than TLC and says less. This module makes up for it.

use std::sync::atomic::AtomicBool;

use specula_engine::{
    At, Behavior, CheckOptions, Failure, Model, ModelOptions, Outcome, Violation, ViolationKind,
};

use crate::launch::COMPOSITION;
use crate::{Error, places};

/// A server on this machine, which holds the states, and workers anywhere, which compute successors.
#[derive(Clone, Debug)]
pub struct Distributed {
    pub local_workers: usize,
    /// The name by which workers on other machines reach this one.
    pub host: Option<String>,
    pub port: u16,
}

impl Distributed {
    pub const DEFAULT_PORT: u16 = 10997;
    pub(crate) const WORKER_CLASS: &str = "tlc2.tool.distributed.TLCWorker";

    /// What to run on another machine to join the search, if other machines can.
    pub fn worker_command(&self) -> Option<String> {
        let (host, port) = (self.host.as_ref()?, self.port_property());
        Some(format!("java {COMPOSITION} {port} -cp tla2tools.jar {} {host}", Self::WORKER_CLASS))
    }

    fn port_property(&self) -> String {
        format!("-Dtlc2.tool.distributed.TLCServer.port={}", self.port)
    }

    pub(crate) fn properties(&self) -> [String; 2] {
        let host = self.host.as_deref().unwrap_or("127.0.0.1");
        [self.port_property(), format!("-Djava.rmi.server.hostname={host}")]
    }
}

/// The server passes a model without checking its temporal properties or postconditions, and checks
/// action properties only on steps to new states.
pub(crate) fn require_supported(model: &Model, options: &CheckOptions) -> Result<(), Error> {
    let config = model.config();
    let refusal = if let Some(entry) = config.properties.iter().chain(&config.postconditions).next() {
        let place = model.spec().sources.location(entry.span);
        format!("checks only invariants and deadlock, and would pass `{}` ({place}) unchecked", entry.name)
    } else if options.simulation.is_some() {
        "cannot simulate".to_owned()
    } else if matches!(config.behavior, specula_tla::Behavior::None) {
        "needs a SPECIFICATION, or INIT and NEXT".to_owned()
    } else {
        return Ok(());
    };
    Err(Error::Unsupported(format!("TLC's distributed mode {refusal}")))
}

/// The server skips them.
pub(crate) fn check_assumptions(model: &Model, cancel: &AtomicBool) -> Outcome {
    let behavior = specula_tla::Behavior::None;
    let config = specula_tla::Model { behavior, invariants: Vec::new(), ..model.config().clone() };
    let options = ModelOptions { host: model.host().clone(), ..ModelOptions::default() };
    match Model::new(model.spec().clone(), &config, options) {
        Ok(model) => specula_engine::check(&model, &CheckOptions::default(), &mut |_| {}, cancel),
        Err(error) => {
            Outcome { failure: Some(Failure { error, action: None, behavior: None }), ..Outcome::default() }
        }
    }
}

/// What is wrong with the last state of a behaviour that the server printed without a reason.
pub(crate) fn diagnose(model: &Model, behavior: Behavior) -> Result<Violation, Box<Failure>> {
    let find = || {
        for entry in model.invariants() {
            if !model.evaluate(entry.def, &[], At::State(behavior.last()))?.as_bool()? {
                return Ok((ViolationKind::Invariant, entry.name.clone(), model.spec()[entry.def].span));
            }
        }
        if model.successors(behavior.last())?.is_empty() {
            return Ok((ViolationKind::Deadlock, places::DEADLOCK.into(), places::next(model)));
        }
        Err(specula_engine::Error::model(
            "TLC stopped in this state and gave no reason; run it on one machine",
        ))
    };
    match find() {
        Ok((kind, name, span)) => Ok(Violation { kind, name, span, behavior: Some(behavior) }),
        Err(error) => Err(Box::new(Failure { error, action: None, behavior: Some(behavior) })),
    }
}
