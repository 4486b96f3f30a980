//! The commit that a change is held to, and the project as it was there.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::version::members_below;
use crate::git::{Commit, FileChange, Repository};
use crate::project::{Locator, is_reproduction};
use crate::report::{Fallible, Problem};
use crate::{Package, Project, Selection, files};

const MANIFEST: &str = "Cargo.toml";

pub(super) struct Base<'a> {
    project: &'a Project,
    repository: Repository,
    pub(super) commit: Commit,
    /// Of the files that say what is checked.
    pub(super) changes: Vec<FileChange>,
    /// No file at all differs, beyond those that a check writes.
    pub(super) is_unchanged: bool,
    exported: OnceCell<Fallible<Exported>>,
}

struct Exported {
    folder: tempfile::TempDir,
    /// `None` if the base does not have it.
    project: Option<Project>,
}

/// Whether a file can say something about what is checked.
fn is_source(file: &Path) -> bool {
    let in_model_folder =
        file.parent().into_iter().flat_map(Path::ancestors).take(2).any(|it| it.ends_with("specula"));
    in_model_folder
        || file.extension().is_some_and(|end| ["rs", "toml", "tla", "cfg"].iter().any(|it| end == *it))
}

impl<'a> Base<'a> {
    /// `None` outside a repository and before its first commit, unless a base was asked for.
    pub(super) fn find(project: &'a Project, since: Option<&str>) -> Result<Option<Base<'a>>, Problem> {
        let repository = Repository::containing(project.locator.root())?;
        let commit = match (&repository, since) {
            (Some(repository), Some(reference)) => Some(repository.merge_base(reference)?),
            (Some(repository), None) => repository.last_commit()?,
            (None, Some(_)) => {
                return Err(Problem::error(
                    "no-base",
                    "cannot find the base: the project is in no git repository",
                ));
            }
            (None, None) => None,
        };
        let Some((repository, commit)) = repository.zip(commit) else { return Ok(None) };
        let mut changes = repository.changes_since(&commit)?;
        let is_ours =
            |file: &Path| file.starts_with(&project.metadata.target_directory) || is_reproduction(file);
        changes.retain(|change| !change.paths().all(is_ours));
        let is_unchanged = changes.is_empty();
        changes.retain(|change| change.paths().any(is_source));
        Ok(Some(Base { project, repository, commit, changes, is_unchanged, exported: OnceCell::new() }))
    }

    fn changed_files(&self) -> impl Iterator<Item = &Path> {
        self.changes.iter().flat_map(FileChange::paths)
    }

    pub(super) fn has_changed_manifests(&self) -> bool {
        self.changed_files().any(|file| file.ends_with(MANIFEST))
    }

    /// The members that a package depends on, and in which something has changed.
    pub(super) fn changed_below(&self, package: &Package<'_>) -> BTreeSet<String> {
        let has_changed =
            |it: &Package<'_>| self.changed_files().any(|file| file.starts_with(it.directory()));
        members_below(package).into_iter().filter(has_changed).map(|it| it.name().to_owned()).collect()
    }

    /// Whether the change may alter what is checked in a package. A file of no member's may be anybody's module.
    pub(super) fn touches(&self, package: &Package<'_>) -> bool {
        let (root, members) = (self.project.locator.root(), self.project.metadata.workspace_packages());
        let is_stray = |file: &Path| {
            let is_member =
                |folder: &Path| members.iter().any(|it| it.manifest_path == folder.join(MANIFEST));
            let home = file.ancestors().skip(1).find(|folder| folder.join(MANIFEST).exists());
            let is_module = file.extension().is_some_and(|end| end == "rs" || end == "tla");
            file == root.join(MANIFEST)
                || (is_module && home.is_none_or(|home| home == root && !is_member(home)))
        };
        self.changed_files().any(|file| file.starts_with(package.directory()) || is_stray(file))
            || !self.changed_below(package).is_empty()
    }

    /// The project as the base has it.
    pub(super) fn project(&self) -> Fallible<Option<&Project>> {
        Ok(self.exported()?.project.as_ref())
    }

    /// Where a file or a folder of now stands in the copy of the base.
    pub(super) fn copy_of(&self, path: &Path) -> Fallible<PathBuf> {
        Ok(self.within(self.exported()?.folder.path(), path))
    }

    /// Where a file of now was, if git sees that it moved.
    pub(super) fn origin_of<'p>(&'p self, file: &'p Path) -> &'p Path {
        let moved = self.changes.iter().find(|change| change.after.as_deref() == Some(file));
        moved.and_then(|change| change.before.as_deref()).unwrap_or(file)
    }

    fn within(&self, folder: &Path, path: &Path) -> PathBuf {
        folder.join("tree").join(path.strip_prefix(self.repository.root()).unwrap_or(Path::new("")))
    }

    fn exported(&self) -> Fallible<&Exported> {
        self.exported.get_or_init(|| self.export()).as_ref().map_err(Vec::clone)
    }

    fn export(&self) -> Fallible<Exported> {
        // Not under `target/`: Cargo would take the workspace around it for the copy's own.
        let temporary = std::env::temp_dir();
        let folder = temporary.canonicalize().and_then(tempfile::tempdir_in);
        let folder = folder.map_err(files::failure("create a folder in", &temporary))?;
        let manifests = std::cell::RefCell::new(Vec::new());
        self.repository.export(&self.commit, &folder.path().join("tree"), &|file| {
            manifests
                .borrow_mut()
                .extend(file.ends_with(MANIFEST).then(|| self.repository.root().join(file)));
            is_source(file)
        })?;
        for manifest in manifests.into_inner() {
            self.anchor_paths(&manifest, &self.within(folder.path(), &manifest))?;
        }
        let Some(manifest) = self.root_manifest(folder.path()) else {
            return Ok(Exported { folder, project: None });
        };
        let mut project =
            Project::open(Selection { manifest_path: Some(manifest), ..self.project.selection.clone() })?;
        project.metadata.target_directory =
            folder.path().join("target").to_string_lossy().into_owned().into();
        Ok(Exported { folder, project: Some(project) })
    }

    /// The workspace's own manifest, or else a vanished one with the name of one of its members.
    fn root_manifest(&self, folder: &Path) -> Option<PathBuf> {
        let root = self.project.locator.root().join(MANIFEST);
        let same = self.within(folder, self.origin_of(&root));
        let vanished = self.changes.iter().filter_map(|change| change.before.as_deref());
        let vanished = vanished.filter(|file| file.ends_with(MANIFEST) && !file.exists());
        let is_ours = |copy: &PathBuf| {
            let manifest =
                files::read(copy).ok().and_then(|text| text.parse::<toml_edit::DocumentMut>().ok());
            let name = manifest.as_ref().and_then(|it| it.get("package")?.get("name")?.as_str());
            self.project.metadata.workspace_packages().iter().any(|member| Some(member.name.as_str()) == name)
        };
        same.exists().then_some(same).or_else(|| vanished.map(|file| self.within(folder, file)).find(is_ours))
    }

    /// Makes the copy of a manifest name the real folders of its dependencies that lie outside the repository.
    fn anchor_paths(&self, manifest: &Path, copy: &Path) -> Result<(), Problem> {
        let text = files::read(copy).ok().filter(|text| text.contains("..") && !copy.is_symlink());
        let Some(mut document) = text.and_then(|text| text.parse::<toml_edit::DocumentMut>().ok()) else {
            return Ok(());
        };
        let locator = Locator::new(manifest.parent().unwrap_or(manifest).to_owned());
        let mut pending = vec![document.as_item_mut()];
        while let Some(item) = pending.pop() {
            for (key, inner) in item.as_table_like_mut().into_iter().flat_map(|table| table.iter_mut()) {
                match inner.as_str().filter(|_| key == "path").map(|path| locator.absolute(path)) {
                    Some(path) if !path.starts_with(self.repository.root()) => {
                        *inner = toml_edit::value(&*path.to_string_lossy());
                    }
                    _ => pending.push(inner),
                }
            }
        }
        files::write(copy, &document.to_string())
    }
}
