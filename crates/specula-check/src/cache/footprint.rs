//! The files and variables that a package's verdict can depend on.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::Project;
use crate::report::SCHEMA;

/// Watching more costs more than it saves.
const MAX_FILES: usize = 50_000;

/// Which files of a folder count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Breadth {
    Rust,
    /// All but prose and the files of editors and forges.
    Data,
    Everything,
}

/// Paths are as a report gives them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Footprint {
    /// Files, and folders with what is in them. They need not exist.
    pub(super) places: BTreeMap<String, Breadth>,
    /// Folders that count only as a place of their own: the tests of a dependency, say.
    pub(super) fenced: BTreeSet<String>,
    pub(super) variables: BTreeSet<String>,
}

pub(super) fn is_rust(path: impl AsRef<Path>) -> bool {
    path.as_ref().extension().is_some_and(|end| end == "rs")
}

/// One of ours, saved beside the code. It differs after every check.
fn is_report(path: &Path) -> bool {
    let expected = format!("{{\n  \"schema\": {SCHEMA},\n  \"verdict\": ");
    let mut start = vec![0; expected.len()];
    path.extension().is_some_and(|end| end == "json")
        && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == expected.as_bytes()
}

impl Breadth {
    fn has_file(self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match self {
            Breadth::Rust => is_rust(path),
            Breadth::Data => {
                ![".md", ".swp", "~", ".orig", ".sarif"].iter().any(|end| name.ends_with(end))
                    && !["LICENSE", ".git", ".#"].iter().any(|start| name.starts_with(start))
            }
            Breadth::Everything => name != ".git",
        }
    }

    fn has_folder(self, folder: &Path) -> bool {
        let name = folder.file_name().and_then(OsStr::to_str).unwrap_or_default();
        let is_left_out = match self {
            _ if [".git", ".hg", ".jj", "node_modules"].contains(&name) => true,
            Breadth::Rust => name.starts_with('.') || folder.join("Cargo.toml").exists(),
            Breadth::Data => [".github", ".gitlab", ".idea", ".vscode"].contains(&name),
            Breadth::Everything => false,
        };
        !is_left_out && !folder.join("CACHEDIR.TAG").exists()
    }
}

impl Footprint {
    pub(super) fn add(&mut self, place: String, breadth: Breadth) {
        let known = self.places.entry(place).or_insert(breadth);
        *known = breadth.max(*known);
    }

    fn enters(&self, project: &Project, folder: &Path, breadth: Breadth) -> bool {
        let is_member = |member: &cargo_metadata::Package| {
            member.manifest_path.parent().is_some_and(|home| home.as_std_path() == folder)
        };
        breadth.has_folder(folder)
            && folder != project.metadata.target_directory
            && !self.fenced.contains(&project.locator.relative(folder))
            && !(folder.join("Cargo.toml").exists() && project.metadata.packages.iter().any(is_member))
    }

    /// Whether a change at this path counts. It may be gone, or be a whole submodule.
    pub(super) fn covers(&self, project: &Project, path: &Path) -> bool {
        self.places.iter().any(|(place, breadth)| {
            let place = project.locator.absolute(place);
            let mut between = path.ancestors().skip(1).take_while(|folder| *folder != place);
            place.starts_with(path)
                || (path.starts_with(&place)
                    && (breadth.has_file(path) || path.is_dir())
                    && between.all(|folder| self.enters(project, folder, *breadth)))
        })
    }

    /// The files and the folders that exist now.
    pub(super) fn walk(&self, project: &Project) -> io::Result<(BTreeSet<PathBuf>, BTreeSet<PathBuf>)> {
        let (mut files, mut folders) = (BTreeSet::new(), BTreeSet::new());
        for (place, breadth) in &self.places {
            let place = project.locator.absolute(place);
            if place.is_file() {
                files.insert(place);
                continue;
            }
            let mut pending = Vec::from_iter(place.is_dir().then_some(place));
            let mut links = BTreeSet::new();
            while let Some(folder) = pending.pop() {
                for entry in std::fs::read_dir(&folder)? {
                    let (path, kind) = entry.and_then(|entry| Ok((entry.path(), entry.file_type()?)))?;
                    // Each link is followed once, which ends a cycle.
                    let is_folder = kind.is_dir()
                        || (kind.is_symlink() && path.is_dir() && links.insert(path.canonicalize()?));
                    if is_folder {
                        pending.extend(self.enters(project, &path, *breadth).then_some(path));
                    } else if breadth.has_file(&path) && path.is_file() && !is_report(&path) {
                        files.insert(path);
                    }
                }
                folders.insert(folder);
                if files.len() + folders.len() > MAX_FILES {
                    return Err(io::Error::other(format!("it may read more than {MAX_FILES} files")));
                }
            }
        }
        Ok((files, folders))
    }
}
