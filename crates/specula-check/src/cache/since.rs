//! What the changes since a commit can affect. No earlier result takes part, so every machine skips the same.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::digest::Digest;
use super::manifests::{lock_digest, manifest_digest};
use super::results::roots_of;
use super::{Key, Memory};
use crate::git::{Commit, Repository};
use crate::report::Problem;
use crate::{Project, Subject};

/// How the work tree differs from the merge base.
pub(crate) struct Change {
    repository: Repository,
    pub(crate) base: Commit,
    pub(super) paths: BTreeSet<PathBuf>,
}

impl Change {
    pub(crate) fn since(project: &Project, reference: &str) -> Result<Change, Problem> {
        let repository = Repository::containing(project.locator.root())?.ok_or_else(|| {
            Problem::error(
                "no-base",
                format!("`--since {reference}` needs a git repository, and the project is in none"),
            )
        })?;
        let base = repository.merge_base(reference)?;
        let changes = repository.changes_since(&base)?;
        let paths = changes.iter().flat_map(|change| change.paths());
        let paths = paths.filter(|path| !path.starts_with(&project.metadata.target_directory));
        Ok(Change { paths: paths.map(Path::to_owned).collect(), repository, base })
    }

    fn is_committed(&self, path: &Path) -> bool {
        let last = self.repository.last_commit().ok().flatten();
        last.iter().chain([&self.base]).any(|commit| !matches!(self.repository.read(commit, path), Ok(None)))
    }

    fn before(&self, path: &Path) -> Option<Vec<u8>> {
        self.repository.read(&self.base, path).ok()?
    }
}

impl Memory<'_> {
    /// The changed files that are inputs of the package. `None` if that cannot be told.
    fn changed_inputs(&self) -> Option<Vec<&Path>> {
        let (change, inputs, project) = (self.change?, self.inputs.as_ref()?, self.package.project);
        // Git knows a file behind a link by its own name.
        let linked: BTreeSet<_> = inputs
            .files
            .keys()
            .filter_map(|name| project.locator.absolute(name).canonicalize().ok())
            .collect();
        let counts = |path: &&Path| {
            let differs = |digest: &dyn Fn(&[u8]) -> Digest| {
                change
                    .before(path)
                    .zip(std::fs::read(path).ok())
                    .is_none_or(|(then, now)| digest(&then) != digest(&now))
            };
            match project.locator.relative(path) {
                // Any build writes a lock. One that is not committed is no part of the change.
                name if name == "Cargo.lock" => {
                    change.is_committed(path) && differs(&|bytes| lock_digest(bytes, self.package.name()))
                }
                name if inputs.manifests.contains(&name) => differs(&manifest_digest),
                _ => {
                    inputs.footprint.covers(project, path)
                        || linked.contains(*path)
                        || self.cache.configs.iter().any(|config| config == path)
                }
            }
        };
        let mut changed: Vec<_> = change.paths.iter().map(PathBuf::as_path).filter(counts).collect();
        changed
            .extend(self.joined_workspace(change).then_some(self.package.cargo.manifest_path.as_std_path()));
        Some(changed)
    }

    /// Whether the list of members has changed so that the package may not have been checked at the base.
    fn joined_workspace(&self, change: &Change) -> bool {
        let locator = &self.package.project.locator;
        let (path, folder) = (locator.root().join("Cargo.toml"), locator.relative(self.package.directory()));
        let naming = |bytes: Option<Vec<u8>>| {
            let manifest = super::manifests::parse(&bytes?)?;
            let may_name = |pattern: &&serde_json::Value| {
                let start = pattern.as_str().and_then(|pattern| pattern.split(['*', '?', '[']).next());
                start.is_none_or(|start| folder.starts_with(start.trim_start_matches('.').trim_matches('/')))
            };
            let workspace = &manifest["workspace"];
            let lists = ["members", "default-members", "exclude"].map(|list| {
                Vec::from_iter(workspace[list].as_array().into_iter().flatten().filter(may_name).cloned())
            });
            Some((lists, workspace["default-members"].is_null()))
        };
        change.paths.contains(&path) && naming(change.before(&path)) != naming(std::fs::read(&path).ok())
    }

    pub(crate) fn is_package_unaffected(&self) -> bool {
        self.changed_inputs().is_some_and(|changed| changed.is_empty())
    }

    /// Whether the changes keep to other models' TLA+, and to Rust files in which this one reaches nothing.
    pub(crate) fn is_model_unaffected(&self, subject: &Subject, key: &Key) -> bool {
        let (Some(change), Some(inputs), Some(changed)) = (self.change, &self.inputs, self.changed_inputs())
        else {
            return false;
        };
        if subject.types().is_none()
            || !subject.config.written.is_empty()
            || !inputs.code.build_scripts.is_empty()
        {
            return false;
        }
        let mut code = inputs.code.clone();
        for path in changed {
            let name = self.package.project.locator.relative(path);
            let Some(before) = change.before(path).filter(|_| path.exists()) else { return false };
            let is_others = name.strip_prefix(&self.models_folder()).is_some_and(|inner| inner.contains('/'))
                && !subject.folder.as_ref().is_some_and(|folder| path.starts_with(folder));
            match code.files.get_mut(&name) {
                Some(file) if !key.0.homes.contains(&name) => {
                    *file = (Digest::of(&before), self.cache.source(&before))
                }
                None if is_others && (name.ends_with(".tla") || name.ends_with(".cfg")) => {}
                _ => return false,
            }
        }
        let then = code.reach(roots_of(subject));
        then.digest == key.0.digest && !then.is_shared && !key.0.is_shared
    }
}
