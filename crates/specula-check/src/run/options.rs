//! How to check.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use specula_engine::{CheckOptions, Model, Outcome, Progress};

use crate::project::Profile;
use crate::report::Shard;

/// A checker other than the embedded one, or an error that says why it gave no answer.
pub type Explorer<'a> = &'a (
        dyn Fn(&Model, &CheckOptions, &mut dyn FnMut(&Progress), &AtomicBool) -> Result<Outcome, String>
            + Sync
    );

#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// Keep reproductions under `target/`.
    pub no_write: bool,
    /// Use no result of an earlier check.
    pub no_cache: bool,
    /// A git revision: only what the changes since its merge base can affect is checked.
    pub since: Option<&'a str>,
    pub profile: Profile,
    pub shard: Option<Shard>,
    /// For exploring one model; overrides `specula.toml`.
    pub timeout: Option<Duration>,
    pub explorer: Option<Explorer<'a>>,
    /// Is told what is going on, in a few words.
    pub progress: &'a (dyn Fn(&str) + Sync),
    pub cancel: &'a AtomicBool,
}

impl Default for Options<'_> {
    fn default() -> Self {
        static NEVER: AtomicBool = AtomicBool::new(false);
        Options {
            no_write: false,
            no_cache: false,
            since: None,
            profile: Profile::default(),
            shard: None,
            timeout: None,
            explorer: None,
            progress: &|_| {},
            cancel: &NEVER,
        }
    }
}
