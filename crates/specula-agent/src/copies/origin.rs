//! The package that a run is about.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use specula_check::git::Repository;
use specula_check::project::Locator;
use specula_check::report::Problem;
use specula_check::{Package, Selection};

/// Where the user's project is, and how it lies in a copy.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// The top of the repository, or else of the workspace.
    pub(crate) home: PathBuf,
    pub(crate) is_in_git: bool,
    /// From `home`, each empty or ending in `/`.
    pub(crate) workspace: String,
    pub(crate) folder: String,
    pub(crate) package: String,
    pub(crate) features: Vec<String>,
    pub(crate) all_features: bool,
    pub(crate) no_default_features: bool,
}

impl Origin {
    pub(crate) fn of(package: &Package<'_>) -> Result<Origin, Problem> {
        let (root, selection) = (package.project.locator.root(), &package.project.selection);
        let repository = Repository::containing(root)?;
        let home = repository.as_ref().map_or(root, Repository::root).to_owned();
        if !package.directory().starts_with(&home) {
            let message =
                format!("`{}` lies outside {}, so it cannot be copied", package.name(), home.display());
            return Err(Problem::error("run", message));
        }
        let within = |folder: &Path| match Locator::new(home.clone()).relative(folder) {
            path if path.is_empty() => path,
            path => path + "/",
        };
        Ok(Origin {
            is_in_git: repository.is_some(),
            workspace: within(root),
            folder: within(package.directory()),
            package: package.name().to_owned(),
            features: selection.features.clone(),
            all_features: selection.all_features,
            no_default_features: selection.no_default_features,
            home,
        })
    }

    pub(crate) fn history(&self) -> Option<&Path> {
        self.is_in_git.then_some(&self.home)
    }

    /// The package in the copy at `root`.
    pub(crate) fn selection(&self, root: &Path) -> Selection {
        Selection {
            manifest_path: Some(root.join(&self.workspace).join("Cargo.toml")),
            packages: vec![self.package.clone()],
            workspace: false,
            features: self.features.clone(),
            all_features: self.all_features,
            no_default_features: self.no_default_features,
        }
    }

    pub(crate) fn flags(&self) -> Vec<String> {
        let mut flags = vec!["-p".to_owned(), self.package.clone()];
        flags.extend(self.features.iter().flat_map(|list| ["--features".to_owned(), list.clone()]));
        flags.extend(self.all_features.then(|| "--all-features".to_owned()));
        flags.extend(self.no_default_features.then(|| "--no-default-features".to_owned()));
        flags
    }
}
