//! The state of a project's inputs, for a front end that checks again when they change.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::Cache;
use super::digest::Digest;
use crate::sources::Listing;
use crate::{Package, Project};

/// Reproductions are results of a check, and are left out.
#[derive(Default)]
pub struct Watched {
    /// Every change shows in one of these, without what lies below them.
    pub folders: BTreeSet<PathBuf>,
    files: BTreeMap<PathBuf, Digest>,
}

impl Watched {
    pub fn of(project: &Project) -> Watched {
        let (cache, mut watched) = (Cache::new(project), Watched::default());
        let mut files: BTreeSet<_> = cache.configs.iter().cloned().collect();
        files.insert(project.locator.root().join("Cargo.toml"));
        for package in project.packages().unwrap_or_default() {
            let (own, folders) = places(&cache, &package);
            files.extend(own);
            watched.folders.extend(folders);
        }
        for file in files.into_iter().filter(|file| !crate::project::is_reproduction(file)) {
            if let Ok(state) = cache.states.get(&file, &cache.store) {
                watched.folders.extend(file.parent().map(Path::to_owned));
                watched.files.insert(file, state.digest);
            }
        }
        watched
    }

    /// The files that came, went or changed.
    pub fn changes_since<'w>(&'w self, earlier: &'w Watched) -> impl Iterator<Item = &'w Path> {
        let all: BTreeSet<_> = self.files.keys().chain(earlier.files.keys()).collect();
        all.into_iter().filter(|file| self.files.get(*file) != earlier.files.get(*file)).map(PathBuf::as_path)
    }
}

/// Its files and its folders.
fn places(cache: &Cache<'_>, package: &Package<'_>) -> (BTreeSet<PathBuf>, BTreeSet<PathBuf>) {
    let inputs = cache.inputs(package, &package.settings().unwrap_or_default());
    inputs.and_then(|inputs| inputs.footprint.walk(package.project)).unwrap_or_else(|_| {
        let listing = Listing::of(package);
        (listing.sources.into_iter().collect(), listing.folders.into_iter().collect())
    })
}
