//! A run's copies of the project: the original, the agent's, and the bench on which we judge.
//!
//! A state of the work is the original and a set of [`Edits`]. Nothing else of the agent's copy is ever used.

mod bench;
mod git;
mod origin;
mod patch;
mod relocate;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

pub(crate) use bench::Bench;
pub(crate) use git::{commit_all, git, mirror};
pub(crate) use origin::Origin;
pub(crate) use patch::{apply, patch};
pub(crate) use relocate::{Relocation, relocate};
use specula_check::report::Problem;

use crate::files;

/// By path from the top of a copy, with `/`: the new text, or `None` for a file that is deleted.
pub(crate) type Edits = BTreeMap<String, Option<String>>;

/// The folder in the agent's copy that holds what we hand over, and the answer.
pub(crate) const DESK: &str = ".specula";

/// Copies a user's files: those that git does not ignore, or all outside git.
pub(crate) fn snapshot(origin: &Origin, to: &Path, target: &Path) -> Result<(), Problem> {
    let (from, mut names) = (&origin.home, BTreeSet::new());
    if origin.is_in_git {
        let listed = git(from, &["ls-files", "-z", "--cached", "--others", "--exclude-standard"])?;
        let versions = format!("{}Cargo.lock", origin.workspace);
        for name in listed.split('\0').filter(|name| !name.is_empty()).chain([&*versions]) {
            if !from.join(name).starts_with(target) && from.join(name).symlink_metadata().is_ok() {
                visit(from, name.trim_end_matches('/'), &mut names)?;
            }
        }
    } else {
        names = list(from)?;
    }
    names.retain(|name| !from.join(name).starts_with(target));
    names.iter().try_for_each(|name| copy(&from.join(name), &to.join(name)))
}

/// The files and links of a copy, less what git, Cargo and we keep there.
pub(crate) fn list(root: &Path) -> Result<BTreeSet<String>, Problem> {
    let mut names = BTreeSet::new();
    if root.exists() {
        visit(root, "", &mut names)?;
    }
    Ok(names)
}

fn visit(root: &Path, name: &str, names: &mut BTreeSet<String>) -> Result<(), Problem> {
    let path = root.join(name);
    let unreadable = |error| files::failed("read", &path, &error);
    let kind = path.symlink_metadata().map_err(unreadable)?;
    let last = name.rsplit('/').next().unwrap_or(name);
    let is_built = last == "target" && path.with_file_name("Cargo.toml").exists();
    if last == ".git" || name == DESK || is_built || (!name.is_empty() && path.join("CACHEDIR.TAG").exists())
    {
        return Ok(());
    }
    if kind.is_dir() {
        for entry in std::fs::read_dir(&path).map_err(unreadable)? {
            let inner = entry.map_err(unreadable)?.file_name();
            let Some(inner) = inner.to_str() else { continue };
            visit(root, format!("{name}/{inner}").trim_start_matches('/'), names)?;
        }
    } else if kind.is_file() || kind.is_symlink() {
        names.insert(name.to_owned());
    }
    Ok(())
}

#[derive(PartialEq)]
enum Content {
    Absent,
    File(Vec<u8>),
    Link(std::path::PathBuf),
}

fn content(path: &Path) -> Content {
    match std::fs::read_link(path) {
        Ok(target) => Content::Link(target),
        Err(_) => std::fs::read(path).map_or(Content::Absent, Content::File),
    }
}

/// The copy gets today's time, so that Cargo sees it as new.
pub(crate) fn copy(from: &Path, to: &Path) -> Result<(), Problem> {
    files::remove(to)?;
    let attempt = || {
        to.parent().map(std::fs::create_dir_all).transpose()?;
        #[cfg(unix)]
        if let Ok(target) = std::fs::read_link(from) {
            return std::os::unix::fs::symlink(target, to);
        }
        std::fs::write(to, std::fs::read(from)?)?;
        std::fs::set_permissions(to, from.metadata()?.permissions())
    };
    attempt().map_err(|error| files::failed("copy", from, &error))
}

/// Cargo rewrites it in every copy, so it is never compared.
fn is_cargos(name: &str) -> bool {
    name.rsplit('/').next() == Some("Cargo.lock")
}

/// An empty folder in `specula` would be taken for a model.
fn remove_with_empty_folders(path: &Path, root: &Path) -> Result<(), Problem> {
    files::remove(path)?;
    _ = path.ancestors().skip(1).find(|it| *it == root || std::fs::remove_dir(it).is_err());
    Ok(())
}

/// Makes `copy_root` the original with these edits, and leaves alone each file that is right already.
pub(crate) fn restore(original: &Path, edits: &Edits, copy_root: &Path) -> Result<(), Problem> {
    let (kept, present) = (list(original)?, list(copy_root)?);
    for name in present.iter().filter(|name| !is_cargos(name)) {
        if edits.get(name).map_or(!kept.contains(name), Option::is_none) {
            remove_with_empty_folders(&copy_root.join(name), copy_root)?;
        }
    }
    for name in kept.iter().filter(|name| !edits.contains_key(*name)) {
        let (from, to) = (original.join(name), copy_root.join(name));
        if !present.contains(name) || (!is_cargos(name) && content(&from) != content(&to)) {
            copy(&from, &to)?;
        }
    }
    for (name, text) in edits.iter().filter_map(|(name, text)| Some((name, text.as_ref()?))) {
        if content(&copy_root.join(name)) != Content::File(text.clone().into_bytes()) {
            files::put(&copy_root.join(name), text)?;
        }
    }
    Ok(())
}

/// How a copy differs from the original with some edits.
#[derive(Default)]
pub(crate) struct Difference {
    pub(crate) texts: Edits,
    /// Links, and files that are not text.
    pub(crate) others: Vec<String>,
}

pub(crate) fn difference(original: &Path, edits: &Edits, copy_root: &Path) -> Result<Difference, Problem> {
    let (kept, present) = (list(original)?, list(copy_root)?);
    let all: BTreeSet<_> = kept.iter().chain(&present).chain(edits.keys()).collect();
    let mut difference = Difference::default();
    for name in all.into_iter().filter(|name| !is_cargos(name)) {
        let within = |names: &BTreeSet<String>, root: &Path| {
            if names.contains(name) { content(&root.join(name)) } else { Content::Absent }
        };
        let before = match edits.get(name) {
            Some(text) => text.clone().map_or(Content::Absent, |text| Content::File(text.into_bytes())),
            None => within(&kept, original),
        };
        match (within(&present, copy_root), before) {
            (now, before) if now == before => {}
            (Content::Absent, Content::File(_)) => _ = difference.texts.insert(name.clone(), None),
            (Content::File(bytes), Content::File(_) | Content::Absent) => match String::from_utf8(bytes) {
                Ok(text) => _ = difference.texts.insert(name.clone(), Some(text)),
                Err(_) => difference.others.push(name.clone()),
            },
            _ => difference.others.push(name.clone()),
        }
    }
    Ok(difference)
}

/// A file's text in the original with these edits.
pub(crate) fn text_in(original: &Path, edits: &Edits, name: &str) -> Option<String> {
    edits.get(name).cloned().unwrap_or_else(|| std::fs::read_to_string(original.join(name)).ok())
}
