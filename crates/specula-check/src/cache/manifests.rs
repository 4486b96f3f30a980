//! What Cargo's files say of a package's other inputs. Asking Cargo would resolve, and perhaps download.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::digest::{Digest, Hasher};
use crate::Package;
use crate::project::Locator;

/// They read only what we give them, so their bytes say all.
const OWN_CRATES: [&str; 4] = ["specula", "specula-macros", "specula-source", "specula-trace"];

pub(super) fn parse(bytes: &[u8]) -> Option<Value> {
    toml_edit::de::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)).ok()
}

fn read(path: &Path) -> Value {
    std::fs::read(path).ok().and_then(|bytes| parse(&bytes)).unwrap_or_default()
}

fn entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}

fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub(super) struct Crate {
    pub(super) is_ours: bool,
    pub(super) is_proc_macro: bool,
    pub(super) build_script: Option<PathBuf>,
    /// The roots of targets that the manifest places itself.
    pub(super) roots: Vec<PathBuf>,
}

/// A package, and what it needs by path.
#[derive(Default)]
pub(super) struct LocalCrates {
    pub(super) by_folder: BTreeMap<PathBuf, Crate>,
    pub(super) manifests: BTreeSet<PathBuf>,
    /// Code from a registry or from git, other than ours, takes part.
    pub(super) has_foreign: bool,
}

impl LocalCrates {
    pub(super) fn of(package: &Package<'_>, configs: &[PathBuf]) -> LocalCrates {
        let locator = &package.project.locator;
        let top = locator.root().join("Cargo.toml");
        let mut pending = vec![package.directory().to_owned()];
        pending.extend(overrides(&read(&top), locator.root(), locator));
        for config in configs {
            pending.extend(overrides(&read(config), config.ancestors().nth(2).unwrap_or(config), locator));
        }
        let mut found = LocalCrates { manifests: [top].into(), ..LocalCrates::default() };
        while let Some(folder) = pending.pop() {
            if !found.by_folder.contains_key(&folder) {
                pending.extend(found.add(&folder, folder == package.directory(), locator));
            }
        }
        found
    }

    /// Gives the folders of its path dependencies.
    fn add(&mut self, folder: &Path, is_tested: bool, locator: &Locator) -> Vec<PathBuf> {
        let manifest = read(&folder.join("Cargo.toml"));
        let at = |base: &Path, path: &Value| path.as_str().map(|path| locator.absolute(base.join(path)));
        let start = at(folder, &manifest["package"]["workspace"]).unwrap_or(folder.to_owned());
        let workspace = (start.ancestors().map(|home| (home, read(&home.join("Cargo.toml")))))
            .find(|(_, manifest)| manifest["workspace"].is_object());
        self.manifests.insert(folder.join("Cargo.toml"));
        self.manifests.extend(workspace.iter().map(|(home, _)| home.join("Cargo.toml")));

        let is_ours = manifest["package"]["name"].as_str().is_some_and(|name| OWN_CRATES.contains(&name));
        let sections =
            [&manifest].into_iter().chain(entries(&manifest["target"]).map(|(_, section)| section));
        let is_built = |kind: &str| kind.ends_with("dependencies") && (is_tested || !kind.starts_with("dev"));
        let tables = sections.flat_map(entries).filter(|(kind, _)| is_built(kind));
        let mut needed = Vec::new();
        for (name, dependency) in tables.flat_map(|(_, table)| entries(table)) {
            let path = match &workspace {
                Some((home, shared)) if dependency["workspace"] == true => {
                    at(home, &shared["workspace"]["dependencies"][name]["path"])
                }
                _ => at(folder, &dependency["path"]),
            };
            self.has_foreign |= path.is_none() && !is_ours && name != "specula";
            needed.extend(path);
        }

        let tests =
            ["bin", "test", "example", "bench"].into_iter().flat_map(|kind| elements(&manifest[kind]));
        let targets = [&manifest["lib"]].into_iter().chain(tests.filter(|_| is_tested));
        let usual_script = Some(folder.join("build.rs")).filter(|script| script.exists());
        let build_script = at(folder, &manifest["package"]["build"]).or(usual_script);
        let described = Crate {
            is_ours,
            is_proc_macro: manifest["lib"]["proc-macro"] == true || manifest["lib"]["proc_macro"] == true,
            roots: targets
                .filter_map(|target| at(folder, &target["path"]))
                .chain(build_script.clone())
                .collect(),
            build_script,
        };
        self.by_folder.insert(folder.to_owned(), described);
        needed
    }
}

/// The folders that `[patch]`, `[replace]` and `paths` put in the place of other sources.
fn overrides(settings: &Value, base: &Path, locator: &Locator) -> Vec<PathBuf> {
    let patches = entries(&settings["patch"]).map(|(_, table)| table).chain([&settings["replace"]]);
    let paths =
        patches.flat_map(entries).map(|(_, patch)| &patch["path"]).chain(elements(&settings["paths"]));
    paths.filter_map(Value::as_str).map(|path| locator.absolute(base.join(path))).collect()
}

/// A manifest without its layout, and without the list of the workspace's other members.
pub(super) fn manifest_digest(bytes: &[u8]) -> Digest {
    let Some(mut manifest) = parse(bytes) else { return Digest::of(bytes) };
    if let Some(workspace) = manifest.get_mut("workspace").and_then(Value::as_object_mut) {
        workspace.retain(|key, _| !["members", "default-members", "exclude"].contains(&key.as_str()));
    }
    Digest::of(manifest.to_string())
}

/// The entries of a `Cargo.lock` that the package needs, in every version that it has of them.
pub(super) fn lock_digest(bytes: &[u8], package: &str) -> Digest {
    let Some(lock) = parse(bytes) else { return Digest::of(bytes) };
    let (mut hasher, mut seen, mut pending) = (Hasher::default(), BTreeSet::new(), vec![package]);
    while let Some(name) = pending.pop() {
        if !seen.insert(name) {
            continue;
        }
        for entry in elements(&lock["package"]).filter(|entry| entry["name"] == name) {
            hasher.add(entry.to_string());
            pending.extend(
                elements(&entry["dependencies"]).filter_map(|needed| needed.as_str()?.split(' ').next()),
            );
        }
    }
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_needed_part_of_the_lock_counts() {
        let lock = |deep: u8, other: u8| {
            let text = format!(
                "[[package]]\nname = 'a'\ndependencies = ['b 1.0.0']\n[[package]]\nname = 'b'\ndependencies = ['c']\n\
                 [[package]]\nname = 'c'\nversion = '{deep}'\n[[package]]\nname = 'd'\nversion = '{other}'"
            );
            lock_digest(text.as_bytes(), "a")
        };
        assert_eq!(lock(1, 1), lock(1, 2));
        assert_ne!(lock(1, 1), lock(2, 1));
    }
}
