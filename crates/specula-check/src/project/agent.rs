//! The table `[agent]` of `specula.toml`. Only `cargo specula run` acts on it.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    /// Without it, the first one that is installed.
    pub name: Option<AgentName>,
    pub model: Option<String>,
    /// For `command`: the program and its arguments.
    pub command: Vec<String>,
    /// Further arguments for the agent's own program.
    pub args: Vec<String>,
    /// For an agent that reports tokens and no money.
    pub price: Option<Price>,
    /// Further variables that hold keys.
    pub secrets: Vec<String>,
    /// What the user wants the agent to know, from the package's folder.
    pub guidance: Option<PathBuf>,
    pub budget: Budget,
    pub stages: BTreeMap<Stage, StageAgent>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AgentName {
    Claude,
    Codex,
    Copilot,
    Opencode,
    Command,
    /// Whoever calls `cargo specula task`.
    External,
}

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
}

/// For a whole run, with all its resumptions.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    pub usd: Option<f64>,
    pub tokens: Option<NonZero<u64>>,
    pub minutes: Option<NonZero<u64>>,
    /// Answers that are judged.
    pub rounds: Option<NonZero<u32>>,
}

impl Default for Budget {
    fn default() -> Budget {
        Budget { usd: None, tokens: None, minutes: NonZero::new(240), rounds: NonZero::new(100) }
    }
}

/// What one stage has in place of the keys of `[agent]`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StageAgent {
    pub name: Option<AgentName>,
    pub model: Option<String>,
    pub command: Option<Vec<String>>,
    pub args: Option<Vec<String>>,
    pub price: Option<Price>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    #[serde(alias = "analyze")]
    Analyse,
    Instrument,
    Model,
    Conform,
    Hunt,
    Reproduce,
    Review,
}

impl AgentSettings {
    /// The settings with the stage's own applied. Another agent inherits no model, arguments or price.
    pub fn at(&self, stage: Stage) -> AgentSettings {
        let own = self.stages.get(&stage).cloned().unwrap_or_default();
        let mut settings = self.clone();
        if own.name.is_some_and(|name| Some(name) != self.name) {
            (settings.name, settings.model, settings.args, settings.price) =
                (own.name, None, Vec::new(), None);
        }
        settings.model = own.model.or(settings.model);
        settings.command = own.command.unwrap_or(settings.command);
        settings.args = own.args.unwrap_or(settings.args);
        settings.price = own.price.or(settings.price);
        settings
    }
}

/// Gives a type the words of its TOML form, for flags and messages.
macro_rules! named_as_in_toml {
    ($($type:ty),*) => {$(
        impl std::str::FromStr for $type {
            type Err = String;

            fn from_str(word: &str) -> Result<Self, String> {
                serde_json::from_value(word.into()).map_err(|error| error.to_string())
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&format!("{self:?}").to_lowercase())
            }
        }
    )*};
}

named_as_in_toml!(AgentName, Stage);
