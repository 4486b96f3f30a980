//! `specula.toml` and `model.toml`.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Locator;
use crate::report::{Fallible, Problem};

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
        }
    }
}

/// `specula/<model>/model.toml`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelConfig {
    pub module: Option<String>,
    pub types: Vec<String>,
    pub hidden: Vec<String>,
    pub ignore_tests: Vec<String>,
    pub max_depth: Option<usize>,
    pub max_states: Option<NonZero<u64>>,
    /// For a derived model: the greatest value of a number, or size of a collection.
    pub bounds: BTreeMap<String, u64>,
    /// For a derived model: by function, the TLA+ that stands for it.
    pub written: BTreeMap<String, WrittenPart>,
    /// By property: the mitigation that hides its consequence.
    pub masked: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenPart {
    pub operator: String,
    /// Of the function's code when the operator was written. Another crate's function has none.
    pub hash: Option<String>,
}

/// A file that is absent says nothing.
pub(super) fn read<T: DeserializeOwned + Default>(path: &Path, locator: &Locator) -> Fallible<T> {
    if !path.exists() {
        return Ok(T::default());
    }
    let text = crate::files::read(path)?;
    toml_edit::de::from_str(&text).map_err(|error| {
        let location = locator.bytes(path, &text, error.span().unwrap_or(0..0));
        Problem::error("config", error.message()).at(location).into()
    })
}
