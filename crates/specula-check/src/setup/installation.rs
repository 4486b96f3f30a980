//! Where this command came from, which is where the runtime that goes with it is.

use std::path::{Path, PathBuf};

use toml_edit::{DocumentMut, InlineTable, Item};

use crate::{Project, files};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// What a user's crate compiles.
const RUNTIME_CRATES: [&str; 4] = ["specula", "specula-macros", "specula-source", "specula-trace"];

#[derive(Debug, PartialEq, Eq)]
pub enum Installation {
    Registry,
    Git {
        url: String,
        commit: String,
    },
    /// With the runtime's folder in it.
    Checkout(PathBuf),
    /// With the folder in which the archives of `cargo package` were unpacked side by side.
    Unpacked(PathBuf),
}

impl Installation {
    /// `built_in` is the folder of the command's own manifest, when it was compiled.
    pub fn of_this_program(built_in: &Path) -> Installation {
        let program = std::env::current_exe().and_then(std::fs::canonicalize).unwrap_or_default();
        let record = program.ancestors().nth(2).and_then(|root| files::read(&root.join(".crates.toml")).ok());
        Installation::of(record.as_deref().and_then(source_in).as_deref(), built_in)
    }

    fn of(source: Option<&str>, built_in: &Path) -> Installation {
        if let Some((url, commit)) = source.and_then(|source| source.strip_prefix("git+")?.rsplit_once('#')) {
            let url = url.split_once('?').map_or(url, |(url, _branch)| url);
            return Installation::Git { url: url.to_owned(), commit: commit.to_owned() };
        }
        let beside = built_in.parent().unwrap_or(built_in);
        // Cargo marks the copies in its own cache, which it may delete at any time.
        let is_cached = [built_in, beside].iter().any(|folder| folder.join(".cargo-ok").exists());
        let has = |folder: &Path| folder.join("Cargo.toml").exists();
        let runtime = beside.join("crates").join("specula");
        match () {
            () if is_cached || source.is_some_and(|source| !source.starts_with("path+")) => {
                Installation::Registry
            }
            () if has(&runtime) => Installation::Checkout(runtime),
            () if RUNTIME_CRATES.iter().all(|name| has(&unpacked(beside, name))) => {
                Installation::Unpacked(beside.to_owned())
            }
            () => Installation::Registry,
        }
    }

    pub(super) fn dependency(&self) -> InlineTable {
        match self {
            Installation::Registry | Installation::Unpacked(_) => {
                InlineTable::from_iter([("version", VERSION)])
            }
            Installation::Git { url, commit } => InlineTable::from_iter([("git", url), ("rev", commit)]),
            Installation::Checkout(runtime) => at_path(runtime),
        }
    }

    /// Packaged crates name one another by version alone, so the workspace must say where they are.
    pub(super) fn add_patches(&self, workspace: &mut DocumentMut) -> Vec<String> {
        let Installation::Unpacked(folder) = self else { return Vec::new() };
        let implicit = || {
            let mut table = toml_edit::Table::new();
            table.set_implicit(true);
            Item::Table(table)
        };
        let patches = workspace.entry("patch").or_insert_with(implicit)["crates-io"].or_insert(implicit());
        let missing: Vec<_> = RUNTIME_CRATES.into_iter().filter(|name| patches.get(name).is_none()).collect();
        missing.iter().for_each(|name| patches[name] = toml_edit::value(at_path(&unpacked(folder, name))));
        (!missing.is_empty())
            .then(|| format!("{} to [patch.crates-io]", missing.join(", ")))
            .into_iter()
            .collect()
    }

    /// What tells this build from others, for [`Installation::command`].
    pub(super) fn version(&self) -> &str {
        self.remote().map_or(VERSION, |(_, commit)| commit)
    }

    /// The shell command that installs `version` on another machine.
    pub(super) fn command(&self, version: &str) -> String {
        match self.remote().and_then(|(url, _)| shlex::try_quote(url).ok()) {
            Some(url) => format!("cargo install --locked cargo-specula --git {url} --rev {version}"),
            None => format!("cargo install --locked cargo-specula --version {version}"),
        }
    }

    fn remote(&self) -> Option<(&str, &str)> {
        match self {
            Installation::Git { url, commit } if !url.starts_with("file:") => Some((url, commit)),
            _ => None,
        }
    }
}

fn unpacked(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}-{VERSION}"))
}

fn at_path(folder: &Path) -> InlineTable {
    InlineTable::from_iter([("path", folder.to_string_lossy().as_ref())])
}

/// `cargo install` lists each package as `NAME VERSION (SOURCE)`.
fn source_in(record: &str) -> Option<String> {
    let (record, start) = (record.parse::<DocumentMut>().ok()?, format!("cargo-specula {VERSION} ("));
    let mut installed = record.get("v1")?.as_table()?.iter();
    installed.find_map(|(package, _)| Some(package.strip_prefix(&start)?.strip_suffix(')')?.to_owned()))
}

/// The macros and the indexer must read annotations alike, which only equal versions promise.
pub fn version_warning(project: &Project) -> Option<String> {
    let lock = files::read(&project.locator.root().join("Cargo.lock")).ok()?;
    let mut lines = lock.lines();
    let version_of_next = || {
        lines.find(|line| *line == "name = \"specula\"")?;
        lines.next()?.strip_prefix("version = \"")?.strip_suffix('"')
    };
    let other = std::iter::from_fn(version_of_next).find(|version| *version != VERSION)?;
    Some(format!(
        "the code is built with specula {other} and checked by cargo-specula {VERSION}, which may read its \
         annotations differently; run `cargo update specula --precise {VERSION}`, or install cargo-specula {other}"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tree(files: &[String]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        files.iter().for_each(|file| files::write(&root.path().join(file), "").unwrap());
        root
    }

    #[test]
    fn an_install_from_git_names_its_commit_and_not_cargo_s_cache() {
        let root = tree(&["crates/specula/Cargo.toml".into(), ".cargo-ok".into()]);
        let built_in = root.path().join("cargo-specula");
        let record = format!(
            "[v1]\n\"other 1.0.0 (path+file:///x)\" = []\n\
             \"cargo-specula {VERSION} (git+https://example.com/s.git?branch=next#abc123)\" = [\"cargo-specula\"]"
        );
        let installation = Installation::of(source_in(&record).as_deref(), &built_in);
        assert_eq!(
            installation.dependency().to_string(),
            r#"{ git = "https://example.com/s.git", rev = "abc123" }"#
        );
        assert_eq!(
            installation.command(installation.version()),
            "cargo install --locked cargo-specula --git https://example.com/s.git --rev abc123"
        );
        assert_eq!(Installation::of(None, &built_in), Installation::Registry);
    }

    #[test]
    fn unpacked_crates_are_patched_in_once() {
        let root = tree(&RUNTIME_CRATES.map(|name| format!("{name}-{VERSION}/Cargo.toml")));
        let built_in = unpacked(root.path(), "cargo-specula");
        assert_eq!(Installation::of(Some("registry+x"), &built_in), Installation::Registry);
        let installation = Installation::of(Some("path+file:///x"), &built_in);
        let mut manifest = "[workspace]\n".parse().unwrap();
        assert_eq!(installation.add_patches(&mut manifest).len(), 1);
        assert!(installation.add_patches(&mut manifest).is_empty());
        assert!(
            manifest.to_string().starts_with("[workspace]\n\n[patch.crates-io]\nspecula = { path = "),
            "{manifest}"
        );
    }
}
