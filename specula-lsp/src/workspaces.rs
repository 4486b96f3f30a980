//! Finds the Cargo workspaces under the client's folders, and follows their files on disk.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use lsp_types::Url;
use notify::{RecursiveMode, Watcher as _};
use specula_check::live::{Cfg, Scans};
use specula_check::report::{Fallible, Problem};
use specula_check::sources::{self, Listing};
use specula_check::{Package, Project, Selection};

use crate::checks::{Checked, Wish};
use crate::documents::path_of;
use crate::server::{Handle, Outgoing, Server};

pub(crate) const MANIFEST: &str = "Cargo.toml";
/// Files come and go in bursts, as when git switches branches.
const SETTLE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(crate) struct Workspace {
    pub(crate) project: Option<Arc<Project>>,
    /// Why Cargo could not read it last time.
    pub(crate) trouble: Option<String>,
    /// The time and size of the stored report that was read last.
    pub(crate) report_seen: Option<(SystemTime, u64)>,
    due: Option<Instant>,
    is_loading: bool,
}

impl Workspace {
    pub(crate) fn reload(&mut self) {
        self.due = Some(Instant::now() + if self.project.is_some() { SETTLE } else { Duration::ZERO });
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.is_loading || self.due.is_some()
    }

    fn package_folders(&self) -> impl Iterator<Item = &Path> {
        let packages = self.project.iter().flat_map(|project| &project.metadata.packages);
        packages.filter_map(|package| package.manifest_path.as_std_path().parent())
    }
}

pub(crate) struct Member {
    pub(crate) project: Arc<Project>,
    /// Its position in the project's metadata.
    position: usize,
    pub(crate) folder: PathBuf,
    /// The folders of the packages that it depends on by path.
    pub(crate) upstream: BTreeSet<PathBuf>,
    pub(crate) cfg: Cfg,
    pub(crate) listing: Listing,
    pub(crate) scans: Arc<Scans>,
    pub(crate) checked: Option<Checked>,
    pub(crate) wish: Option<Wish>,
    /// Why its last check gave no report.
    pub(crate) failure: Option<String>,
}

impl Member {
    pub(crate) fn package(&self) -> Package<'_> {
        Package { project: &self.project, cargo: &self.project.metadata.packages[self.position] }
    }

    pub(crate) fn root(&self) -> &Path {
        self.project.locator.root()
    }

    pub(crate) fn manifest(&self) -> PathBuf {
        self.folder.join(MANIFEST)
    }
}

/// Watches each folder by itself, so that nothing under `target/` costs a watch.
pub(crate) struct Watcher {
    inner: notify::Result<notify::RecommendedWatcher>,
    folders: BTreeSet<PathBuf>,
}

impl Watcher {
    pub(crate) fn new(handle: Handle) -> Watcher {
        let inner = notify::recommended_watcher(move |event: notify::Result<notify::Event>| match event {
            Ok(event) if event.need_rescan() => handle.change(Server::reread_all),
            Ok(event) if !event.kind.is_access() => {
                handle.change(move |server| event.paths.iter().for_each(|path| server.changed_on_disk(path)));
            }
            _ => {}
        });
        Watcher { inner, folders: BTreeSet::new() }
    }

    /// A folder may have been made anew, so those that stay are watched again too.
    fn follow(&mut self, folders: BTreeSet<PathBuf>) -> Result<(), String> {
        let inner = self.inner.as_mut().map_err(|error| error.to_string())?;
        self.folders.difference(&folders).for_each(|folder| _ = inner.unwatch(folder));
        self.folders = folders;
        let mut present = self.folders.iter().filter(|folder| folder.exists());
        present
            .try_for_each(|folder| inner.watch(folder, RecursiveMode::NonRecursive))
            .map_err(|error| error.to_string())
    }
}

fn upstream(package: &Package<'_>) -> BTreeSet<PathBuf> {
    let (mut folders, mut pending) = (BTreeSet::new(), vec![package.cargo]);
    while let Some(cargo) = pending.pop() {
        for folder in cargo.dependencies.iter().filter_map(|dependency| dependency.path.as_deref()) {
            if folder != package.directory() && folders.insert(folder.into()) {
                let mut all = package.project.metadata.packages.iter();
                pending.extend(all.find(|other| other.manifest_path.parent() == Some(folder)));
            }
        }
    }
    folders
}

fn load(selection: Selection) -> Fallible<(Arc<Project>, Vec<Member>)> {
    let project = Arc::new(Project::open(selection)?);
    let (mut members, mut of_compiler) = (Vec::new(), None);
    for (position, cargo) in project.metadata.packages.iter().enumerate() {
        let package = Package { project: &project, cargo };
        if !package.uses_specula() {
            continue;
        }
        let mut cfg = of_compiler.take().map_or_else(|| package.cfg(&[]), Ok)?;
        of_compiler = Some(cfg.clone());
        cfg.0.extend(package.features().iter().map(|feature| format!("feature={feature:?}")));
        members.push(Member {
            project: project.clone(),
            position,
            folder: package.directory().to_owned(),
            upstream: upstream(&package),
            cfg,
            listing: Listing::of(&package),
            scans: Arc::default(),
            checked: None,
            wish: None,
            failure: None,
        });
    }
    Ok((project, members))
}

impl Server {
    pub(crate) fn member_of(&self, file: &Path) -> Option<&Member> {
        let folder = file.ancestors().find(|folder| self.members.contains_key(*folder));
        let by_output = || self.members.values().find(|member| file.starts_with(member.package().output()));
        by_output().or(folder.map(|folder| &self.members[folder]))
    }

    /// A folder with no manifest may have projects right below it.
    pub(crate) fn add_folder(&mut self, uri: &Url) {
        let Some((real, spelled)) = path_of(uri).zip(uri.to_file_path().ok()) else { return };
        let mut manifests = vec![real.join(MANIFEST)];
        if !manifests[0].is_file() {
            manifests =
                real.read_dir().into_iter().flatten().flatten().map(|it| it.path().join(MANIFEST)).collect();
        }
        for manifest in manifests.into_iter().filter_map(|manifest| dunce::canonicalize(manifest).ok()) {
            self.workspaces.entry(manifest).or_default().reload();
        }
        self.documents.folders.insert(real, spelled);
    }

    pub(crate) fn remove_folder(&mut self, uri: &Url) {
        let Some(gone) = path_of(uri) else { return };
        self.documents.folders.remove(&gone);
        let folders = &self.documents.folders;
        self.workspaces.retain(|manifest, _| {
            let root = manifest.parent().unwrap_or(manifest);
            let touches = |folder: &PathBuf| root.starts_with(folder) || folder.starts_with(root);
            !touches(&gone) || folders.keys().any(touches)
        });
        self.members.retain(|_, member| self.workspaces.contains_key(&member.root().join(MANIFEST)));
        self.tidy();
    }

    /// Cargo is never run for a file outside the folders that the user has opened.
    pub(crate) fn discover_around(&mut self, file: &Path) {
        let folders = &self.documents.folders;
        let Some(folder) = file.ancestors().find(|folder| folder.join(MANIFEST).is_file()) else { return };
        let manifest = folder.join(MANIFEST);
        if (folders.is_empty() || folders.keys().any(|open| file.starts_with(open)))
            && !self.workspaces.contains_key(&manifest)
            && !self.workspaces.values().flat_map(Workspace::package_folders).any(|known| known == folder)
            && sources::read(&manifest).is_some_and(|text| text.contains("specula"))
        {
            self.workspaces.entry(manifest).or_default().reload();
        }
    }

    pub(crate) fn load_workspaces(&mut self) -> Option<Instant> {
        for (manifest, workspace) in self.workspaces.iter_mut().filter(|(_, it)| !it.is_loading) {
            if workspace.due.take_if(|due| *due <= Instant::now()).is_none() {
                continue;
            }
            workspace.is_loading = true;
            let selection = Selection {
                manifest_path: Some(manifest.clone()),
                features: self.settings.features.clone(),
                all_features: self.settings.all_features,
                no_default_features: self.settings.no_default_features,
                ..Selection::default()
            };
            let (handle, manifest) = (self.handle.clone(), manifest.clone());
            std::thread::spawn(move || {
                let loaded = load(selection);
                handle.change(move |server| server.loaded(manifest, loaded));
            });
        }
        self.workspaces.values().filter(|it| !it.is_loading).filter_map(|it| it.due).min()
    }

    fn loaded(&mut self, manifest: PathBuf, loaded: Fallible<(Arc<Project>, Vec<Member>)>) {
        let Some(mut workspace) = self.workspaces.remove(&manifest) else { return };
        workspace.is_loading = false;
        let (project, members) = match loaded {
            Ok(loaded) => loaded,
            // While a manifest is half typed, what was known stays.
            Err(problems) => {
                let said =
                    |it: &Problem| format!("{}\n{}", it.message, it.output.as_deref().unwrap_or_default());
                workspace.trouble = problems.first().map(said);
                workspace.trouble.iter().for_each(|trouble| self.send(Outgoing::Log(trouble.clone())));
                self.workspaces.insert(manifest, workspace);
                return self.tidy();
            }
        };
        let root = project.locator.root().to_owned();
        let workspace = Workspace { project: Some(project), trouble: None, ..workspace };
        self.workspaces.entry(root.join(MANIFEST)).or_insert(workspace);
        let (mut earlier, others) =
            std::mem::take(&mut self.members).into_iter().partition(|(_, it)| it.root() == root);
        self.members = others;
        let mut changed = Vec::new();
        for mut member in members {
            let old = std::collections::BTreeMap::remove(&mut earlier, &member.folder);
            let is_same = |old: &Member| {
                old.listing.sources == member.listing.sources
                    && old.cfg.0 == member.cfg.0
                    && old.package().cargo == member.package().cargo
            };
            changed.extend((!old.as_ref().is_some_and(is_same)).then(|| member.folder.clone()));
            if let Some(Member { scans, mut checked, wish, failure, cfg, .. }) = old {
                // Other features make other code.
                checked.iter_mut().for_each(|checked| checked.is_outdated |= cfg.0 != member.cfg.0);
                member = Member { scans, checked, wish, failure, ..member };
            }
            self.members.insert(member.folder.clone(), member);
        }
        self.tidy();
        changed.iter().for_each(|folder| self.analyse(folder));
    }

    /// Watches first and reads then, so that no change falls between the two.
    fn tidy(&mut self) {
        let roots = self.workspaces.keys().filter_map(|manifest| manifest.parent());
        let packages = self.workspaces.values().flat_map(Workspace::package_folders);
        let inner = self.members.values().flat_map(|member| &member.listing.folders).map(PathBuf::as_path);
        if let Err(error) =
            self.watcher.follow(roots.chain(packages).chain(inner).map(Path::to_owned).collect())
        {
            self.send(Outgoing::Log(format!(
                "files that change outside the editor may go unnoticed: {error}"
            )));
        }
        let sources: BTreeSet<_> = self.members.values().flat_map(|member| &member.listing.sources).collect();
        self.documents.saved.retain(|file, _| sources.contains(file));
        for file in sources {
            if !self.documents.saved.contains_key(file) {
                self.documents.reread(file);
            }
        }
        let keys = self.live.keys().filter(|key| !self.members.contains_key(*key) && !self.is_loose(key));
        keys.cloned().collect::<Vec<_>>().iter().for_each(|key| _ = self.live.remove(key));
    }

    pub(crate) fn changed_on_disk(&mut self, path: &Path) {
        let is_known = self.documents.saved.contains_key(path);
        let has_changed = is_known && self.documents.reread(path);
        if has_changed && self.documents.version(path).is_none() {
            self.edited(path);
        }
        let is_in_member = self
            .member_of(path)
            .is_some_and(|it| it.listing.folders.iter().any(|folder| path.parent() == Some(folder)));
        let is_listed =
            self.member_of(path).is_some_and(|it| it.listing.reproductions.iter().any(|file| file == path));
        let is_new_or_gone = match is_known || is_listed {
            true => !path.exists(),
            false => {
                path.is_dir()
                    || self.watcher.folders.contains(path)
                    || sources::is_source(path)
                    || path.extension().is_some_and(|end| end == "rs")
            }
        };
        if (is_in_member && is_new_or_gone) || (path.ends_with(MANIFEST) && (has_changed || !is_known)) {
            for (manifest, workspace) in &mut self.workspaces {
                if manifest
                    .parent()
                    .into_iter()
                    .chain(workspace.package_folders())
                    .any(|folder| path.starts_with(folder))
                {
                    workspace.reload();
                }
            }
        }
    }

    fn reread_all(&mut self) {
        Vec::from_iter(self.documents.saved.keys().cloned())
            .iter()
            .for_each(|file| self.changed_on_disk(file));
        self.workspaces.values_mut().for_each(Workspace::reload);
    }
}
