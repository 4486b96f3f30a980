//! What the client may set, as initialization options or under `specula` in its configuration.

use std::path::PathBuf;

use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Settings {
    pub(crate) check_on_save: bool,
    /// For the search of one model after an edit.
    pub(crate) live_budget_ms: u64,
    pub(crate) features: Vec<String>,
    pub(crate) all_features: bool,
    pub(crate) no_default_features: bool,
    /// Empty for the one beside the server, or else the one that Cargo finds.
    pub(crate) cargo_specula_path: PathBuf,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            check_on_save: true,
            live_budget_ms: 1000,
            features: Vec::new(),
            all_features: false,
            no_default_features: false,
            cargo_specula_path: PathBuf::new(),
        }
    }
}
