//! A folder under `targets/`: the crate, its bugs, and the lines that we add to it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::Result;

/// `target.toml`. The folder has the crate's name.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Target {
    #[serde(skip)]
    pub(crate) name: String,
    #[serde(skip)]
    pub(crate) folder: PathBuf,
    /// Of `specula`, beside `record`.
    #[serde(default)]
    pub(crate) features: Vec<String>,
    /// By name: the version that the driver needs.
    #[serde(default)]
    pub(crate) dev_dependencies: BTreeMap<String, String>,
    #[serde(rename = "bug")]
    pub(crate) bugs: Vec<Bug>,
    #[serde(rename = "annotate")]
    pub(crate) edits: Vec<Edit>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Bug {
    pub(crate) property: String,
    pub(crate) buggy: String,
    pub(crate) fixed: String,
}

/// Lines of ours, and where they go. No edit can change or remove a published line.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Edit {
    pub(crate) file: String,
    /// `Type`, `Type.field`, `Type::method` or `function`. With none, the lines go at the end of the file.
    #[serde(default)]
    pub(crate) above: Vec<String>,
    pub(crate) lines: String,
    /// Every version, if there are none.
    #[serde(default)]
    pub(crate) versions: Vec<String>,
}

impl Target {
    pub(crate) fn read_all(targets: &Path) -> Result<Vec<Target>> {
        let mut folders =
            fs::read_dir(targets)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        folders.sort();
        folders.into_iter().map(Target::read).collect()
    }

    fn read(folder: PathBuf) -> Result<Target> {
        let path = folder.join("target.toml");
        let parsed = fs::read_to_string(&path).map_err(|error| error.to_string());
        let parsed =
            parsed.and_then(|text| toml_edit::de::from_str(&text).map_err(|error| error.to_string()));
        let target: Target = parsed.map_err(|error| format!("{}: {error}", path.display()))?;
        let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Target { name, folder, ..target })
    }

    pub(crate) fn edits_of(&self, version: &str) -> impl Iterator<Item = &Edit> {
        self.edits
            .iter()
            .filter(move |edit| edit.versions.is_empty() || edit.versions.iter().any(|one| one == version))
    }
}
