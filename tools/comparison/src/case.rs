//! A folder under `targets/`: one bug, its fix, and each rival's test for it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use support::{Result, repository};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Rival {
    Plain,
    Proptest,
    Loom,
    Shuttle,
}

impl Rival {
    pub(crate) const ALL: [Rival; 4] = [Rival::Plain, Rival::Proptest, Rival::Loom, Rival::Shuttle];

    pub(crate) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub(crate) fn dependency(self) -> &'static str {
        match self {
            Rival::Plain => "",
            Rival::Proptest => "proptest = \"=1.12.0\"",
            Rival::Loom => "loom = \"=0.7.3\"",
            Rival::Shuttle => "shuttle = \"=0.9.12\"",
        }
    }
}

/// `case.toml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Case {
    #[serde(skip)]
    pub(crate) name: String,
    #[serde(skip)]
    folder: PathBuf,
    example: String,
    /// The name of the invariant, which is also the message of the rivals' assertions.
    pub(crate) property: String,
    /// Whether the example's TLA+ is used. Otherwise the model is derived.
    #[serde(default)]
    pub(crate) written_model: bool,
    /// The case whose tests and ports this one uses.
    tests_of: Option<String>,
    /// What makes the buggy version, where that is not the example itself.
    #[serde(default)]
    pub(crate) plant: Vec<Edit>,
    /// What makes the fixed version from the buggy one.
    pub(crate) fix: Vec<Edit>,
    /// What a rival needs changed in the example.
    #[serde(default)]
    port: BTreeMap<Rival, Vec<Edit>>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Edit {
    #[serde(default = "library")]
    pub(crate) file: String,
    from: String,
    pub(crate) to: String,
}

fn library() -> String {
    "src/lib.rs".to_owned()
}

impl Edit {
    pub(crate) fn apply(&self, text: &str) -> Result<String> {
        match text.matches(&self.from).count() {
            1 => Ok(text.replace(&self.from, &self.to)),
            count => Err(format!("{:?} stands {count} times in {}", self.from, self.file).into()),
        }
    }
}

impl Case {
    pub(crate) fn read_all() -> Result<Vec<Case>> {
        let targets = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("targets"))?;
        let mut folders = targets.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        folders.sort();
        folders.into_iter().map(Case::read).collect()
    }

    fn read(folder: PathBuf) -> Result<Case> {
        let path = folder.join("case.toml");
        let parse = || -> Result<Case> { Ok(toml_edit::de::from_str(&fs::read_to_string(&path)?)?) };
        let case = parse().map_err(|error| format!("{}: {error}", path.display()))?;
        let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(match &case.tests_of {
            Some(other) => {
                let Case { folder, port, .. } = Case::read(folder.with_file_name(other))?;
                Case { name, folder, port, ..case }
            }
            None => Case { name, folder, ..case },
        })
    }

    pub(crate) fn example(&self) -> PathBuf {
        repository().join("examples").join(&self.example)
    }

    /// There is none where the rival does not apply.
    pub(crate) fn test(&self, rival: Rival) -> Option<String> {
        fs::read_to_string(self.folder.join(rival.name()).with_extension("rs")).ok()
    }

    pub(crate) fn port(&self, rival: Rival) -> &[Edit] {
        self.port.get(&rival).map_or(&[], Vec::as_slice)
    }
}
