//! How to check.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use specula_engine::{CheckOptions, Model, Outcome, Progress};

/// A checker other than the embedded one, or an error that says why it gave no answer.
pub type Explorer<'a> = &'a (
        dyn Fn(&Model, &CheckOptions, &mut dyn FnMut(&Progress), &AtomicBool) -> Result<Outcome, String>
            + Sync
    );

pub struct Options<'a> {
    /// Keep reproductions under `target/`.
    pub no_write: bool,
    /// For exploring one model; overrides `specula.toml`.
    pub timeout: Option<Duration>,
    pub explorer: Option<Explorer<'a>>,
    /// Is told what is going on, in a few words.
    pub progress: &'a (dyn Fn(&str) + Sync),
    pub cancel: &'a AtomicBool,
}
