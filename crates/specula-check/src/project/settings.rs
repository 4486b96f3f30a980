//! `specula.toml`.

use std::num::NonZero;

use serde::Deserialize;

use super::{AgentSettings, Profiles};

/// `specula/specula.toml`. Times are in seconds.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub seed: u64,
    /// Seeded runs of each driver.
    pub runs: usize,
    /// Random behaviours of each model that the code must follow.
    pub samples: u64,
    /// Decisions that the search for one behaviour may spend.
    pub replay_budget: NonZero<u64>,
    /// For one step of a driver.
    pub watchdog: NonZero<u32>,
    pub test_timeout: NonZero<u32>,
    /// For exploring one model.
    pub timeout: NonZero<u32>,
    pub memory_mib: NonZero<u32>,
    /// The program that decides formulas over integers and booleans. Only this turns it on.
    pub z3: Option<std::path::PathBuf>,
    /// For a model whose model.toml has none.
    pub max_depth: Option<usize>,
    pub max_states: Option<NonZero<u64>>,
    /// [`Settings::at`] applies them.
    pub profile: Profiles,
    /// Whether results may be used again, or skipped by `--since`.
    pub cache: bool,
    /// Further files and folders, from the package's own, and variables on which its tests depend.
    pub inputs: Vec<std::path::PathBuf>,
    pub env: Vec<String>,
    pub agent: AgentSettings,
}

impl Default for Settings {
    fn default() -> Settings {
        let positive = |number| NonZero::new(number).unwrap_or(NonZero::<u32>::MIN);
        Settings {
            seed: 0,
            runs: 100,
            samples: 20,
            replay_budget: positive(400_000).into(),
            watchdog: positive(10),
            test_timeout: positive(120),
            timeout: positive(300),
            memory_mib: positive(4096),
            z3: None,
            max_depth: None,
            max_states: None,
            profile: Profiles::default(),
            cache: true,
            inputs: Vec::new(),
            env: Vec::new(),
            agent: AgentSettings::default(),
        }
    }
}
