//! The copy in which we rerun everything. It lies outside the agent's, as do its build folder and traces.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use specula_check::report::{Fallible, Problem};
use specula_check::{Package, Project, Report};
use specula_source::index::Index;

use super::{Edits, Origin, commit_all, difference, mirror, restore};
use crate::host::Ran;
use crate::secrets::Secrets;
use crate::{Host, files};

pub(crate) struct Bench<'h> {
    host: &'h Host<'h>,
    origin: Origin,
    pub(crate) original: PathBuf,
    /// All runs of a project take turns on it, and so share its builds.
    pub(crate) root: PathBuf,
    pub(crate) secrets: Secrets,
    pub(crate) deadline: Cell<Option<Instant>>,
    is_set_up: Cell<bool>,
}

impl<'h> Bench<'h> {
    /// `folder` is the run's.
    pub(crate) fn new(host: &'h Host<'h>, origin: Origin, folder: &Path, secrets: Secrets) -> Bench<'h> {
        let (original, root) = (folder.join("original"), folder.with_file_name("bench"));
        Bench {
            host,
            origin,
            original,
            root,
            secrets,
            deadline: Cell::new(None),
            is_set_up: Cell::new(false),
        }
    }

    pub(crate) fn workspace(&self) -> PathBuf {
        self.root.join(&self.origin.workspace)
    }

    pub(crate) fn show(&self, edits: &Edits) -> Result<(), Problem> {
        if self.is_set_up.replace(true) {
            return restore(&self.original, edits, &self.root);
        }
        files::remove(&self.workspace().join("Cargo.lock"))?;
        restore(&self.original, edits, &self.root)?;
        mirror(self.origin.history(), &self.root)
    }

    /// What the last command has written, beyond these edits.
    pub(crate) fn written(&self, edits: &Edits) -> Result<Edits, Problem> {
        Ok(difference(&self.original, edits, &self.root)?.texts)
    }

    /// Reads the annotations as they are with these edits, and builds nothing.
    pub(crate) fn read<T>(
        &self,
        edits: &Edits,
        work: impl FnOnce(&Package<'_>, &Index) -> Fallible<T>,
    ) -> Fallible<T> {
        self.show(edits)?;
        let project = Project::open(self.origin.selection(&self.root))?;
        let package = project.packages()?.remove(0);
        work(&package, &package.index(&package.features())?)
    }

    /// Checks `edits`, and holds them to `base` with the ratchet.
    pub(crate) fn check(&self, base: &Edits, edits: &Edits, flags: &[&str]) -> Result<Report, Problem> {
        self.show(base)?;
        commit_all(&self.root)?;
        self.show(edits)?;
        let ran = self.specula("check", &[&["--format", "json"], flags].concat())?;
        serde_json::from_str(&ran.stdout)
            .map_err(|_| Problem::error("run", "the check ended without a report").output(ran.stderr))
    }

    pub(crate) fn specula(&self, command: &str, flags: &[&str]) -> Result<Ran, Problem> {
        let mut specula = Command::new(&self.host.program);
        self.run(specula.args(["specula", command]).args(self.origin.flags()).args(flags))
    }

    pub(crate) fn test(&self, flags: &[&str]) -> Result<Ran, Problem> {
        let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        self.run(cargo.arg("test").args(self.origin.flags()).args(flags))
    }

    /// Gives a copy our built dependencies, so that it need not build them again. Nothing ever comes back.
    pub(crate) fn lend_builds(&self, copy: &Path) {
        let to = copy.join(&self.origin.workspace).join("target");
        if !to.exists() && copy_with_times(&self.build_folder().join("debug"), &to.join("debug")).is_err() {
            _ = files::remove(&to);
        }
    }

    fn build_folder(&self) -> PathBuf {
        self.root.with_file_name("build")
    }

    fn run(&self, command: &mut Command) -> Result<Ran, Problem> {
        self.secrets.withhold(command);
        command.current_dir(self.workspace()).env("CARGO_TARGET_DIR", self.build_folder());
        super::git::leave_hook(command);
        let Ran { succeeded, stdout, stderr } = self.host.run(command, self.deadline.get())?;
        Ok(Ran { succeeded, stdout: self.secrets.redact(&stdout), stderr: self.secrets.redact(&stderr) })
    }
}

/// Cargo judges by the times whether a build is fresh.
fn copy_with_times(from: &Path, to: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(to)?;
    for entry in std::fs::read_dir(from)? {
        let entry = entry?;
        let (kind, to) = (entry.metadata()?, to.join(entry.file_name()));
        if kind.is_dir() && entry.file_name() != "incremental" {
            copy_with_times(&entry.path(), &to)?;
        } else if kind.is_file() {
            std::fs::copy(entry.path(), &to)?;
            std::fs::File::options().write(true).open(&to)?.set_modified(kind.modified()?)?;
        }
    }
    Ok(())
}
