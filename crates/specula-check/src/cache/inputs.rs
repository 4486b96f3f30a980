//! Finds a package's inputs from its source alone, and takes their state.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use super::Cache;
use super::digest::{Digest, FileState, Hasher};
use super::footprint::{Breadth, Footprint, is_rust};
use super::manifests::LocalCrates;
use super::reach::Code;
use super::source::Source;
use crate::Package;
use crate::project::{Settings, is_reproduction};

/// Code without any of these words opens no file itself.
const FILE_WORDS: [&str; 6] = ["fs", "process", "Path", "PathBuf", "CARGO_MANIFEST_DIR", "extern"];
/// With these, a TLA+ module reads what we cannot list.
const TLA_READERS: [&str; 3] = ["Deserialize", "IOEnv", "CSVRe"];

/// By their paths in reports.
pub(super) type Snapshot = BTreeMap<String, FileState>;

pub(super) struct Inputs {
    pub(super) footprint: Footprint,
    pub(super) files: Snapshot,
    pub(super) code: Code,
    pub(super) manifests: BTreeSet<String>,
    pub(super) reproductions: BTreeSet<String>,
}

impl Cache<'_> {
    pub(super) fn snapshot(&self, footprint: &Footprint) -> io::Result<Snapshot> {
        let (files, _) = footprint.walk(self.project)?;
        let state =
            |path: &PathBuf| Ok((self.project.locator.relative(path), self.states.get(path, &self.store)?));
        files.iter().map(state).collect()
    }

    pub(super) fn inputs(&self, package: &Package<'_>, settings: &Settings) -> io::Result<Inputs> {
        let locator = &self.project.locator;
        let crates = LocalCrates::of(package, &self.configs);
        let mut inputs = Inputs {
            footprint: declared(package, settings, &crates),
            files: Snapshot::new(),
            code: Code::default(),
            manifests: crates.manifests.iter().map(|path| locator.relative(path)).collect(),
            reproductions: BTreeSet::new(),
        };
        for described in crates.by_folder.values().filter(|described| !described.is_ours) {
            inputs.code.has_proc_macro |= described.is_proc_macro;
            inputs
                .code
                .build_scripts
                .extend(described.build_script.iter().map(|path| locator.relative(path)));
        }
        // Code names further files, and those may be code.
        loop {
            let known = inputs.footprint.clone();
            inputs.files = self.snapshot(&known)?;
            self.read_code(&mut inputs, package, &crates)?;
            inputs.widen_for_data(package, &crates);
            if inputs.footprint == known {
                break;
            }
        }
        Ok(inputs)
    }

    fn read_code(&self, inputs: &mut Inputs, package: &Package<'_>, crates: &LocalCrates) -> io::Result<()> {
        let locator = &self.project.locator;
        for (name, state) in inputs.files.iter().filter(|(name, _)| is_rust(name)) {
            let path = locator.absolute(name);
            let home = crates.by_folder.iter().rev().find(|(folder, _)| path.starts_with(folder));
            if inputs.code.files.contains_key(name) || home.is_some_and(|(_, described)| described.is_ours) {
                continue;
            }
            if is_reproduction(&path) {
                inputs.reproductions.insert(name.clone());
                continue;
            }
            let bytes = std::fs::read(&path)?;
            let source = self.source(&bytes);
            let homes = [package.directory(), home.map_or(package.directory(), |(folder, _)| folder)];
            follow(&source, &path, homes, package, &mut inputs.footprint);
            if Digest::of(&bytes) != state.digest {
                return Err(io::Error::other(format!("{name} is being written")));
            }
            inputs.code.files.insert(name.clone(), (state.digest.clone(), source));
        }
        match inputs
            .code
            .files
            .iter()
            .find(|(name, (digest, _))| inputs.files.get(*name).is_none_or(|state| state.digest != *digest))
        {
            Some((name, _)) => Err(io::Error::other(format!("{name} is being written"))),
            None => Ok(()),
        }
    }
}

/// What the manifests and our settings name.
fn declared(package: &Package<'_>, settings: &Settings, crates: &LocalCrates) -> Footprint {
    let (locator, own) = (&package.project.locator, package.directory());
    let mut footprint =
        Footprint { variables: settings.env.iter().cloned().collect(), ..Footprint::default() };
    for (folder, described) in &crates.by_folder {
        footprint.add(locator.relative(folder), Breadth::Rust);
        let unbuilt =
            ["benches", "examples", "specula"].into_iter().chain((folder != own).then_some("tests"));
        footprint.fenced.extend(unbuilt.map(|name| locator.relative(folder.join(name))));
        for parent in described.roots.iter().filter_map(|root| root.parent()) {
            footprint.add(locator.relative(parent), Breadth::Rust);
        }
    }
    let listed = settings.inputs.iter().map(|path| own.join(path));
    let lock = locator.root().join("Cargo.lock");
    for path in crates.manifests.iter().cloned().chain(listed).chain([lock, own.join("specula")]) {
        footprint.add(locator.relative(path), Breadth::Everything);
    }
    footprint
}

/// Adds the paths and variables that the file's strings may name. `homes` are where it runs and is compiled.
fn follow(source: &Source, file: &Path, homes: [&Path; 2], package: &Package<'_>, footprint: &mut Footprint) {
    let locator = &package.project.locator;
    let beside = file.parent().unwrap_or(file);
    for included in source.items.iter().flat_map(|item| &item.tokens.included) {
        let path = beside.join(included);
        if !path.is_dir() {
            footprint.add(locator.relative(path), Breadth::Everything);
        }
    }
    let reads_variables = source.has_word("env") || source.has_word("option_env");
    for string in source.strings().filter(|string| !string.contains(['\n', '\0']) && string.len() < 256) {
        let name = string
            .strip_prefix("cargo:")
            .and_then(|rest| rest.split_once('='))
            .map_or(&**string, |(_, name)| name);
        let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && !name.is_empty();
        // Cargo gives these its own values.
        let is_cargos =
            ["CARGO_MANIFEST_", "CARGO_PKG_", "OUT_DIR"].iter().any(|start| name.starts_with(start));
        if is_name && name != "_" && !is_cargos && (reads_variables || name == name.to_uppercase()) {
            footprint.variables.insert(name.to_owned());
        }
        let is_special = ["/proc", "/sys", "/dev"].iter().any(|start| name.starts_with(start));
        if Path::new(name).is_absolute() && !is_special && Path::new(name).is_file() {
            footprint.add(locator.relative(name), Breadth::Everything);
        }
        let (name, breadth) = match name.strip_suffix(".rs/..") {
            Some(_) => (name, Breadth::Rust),
            None => (name.split('{').find(|part| part.contains("..")).unwrap_or(name), Breadth::Everything),
        };
        let Some(start) =
            name.find("../").or((name == "..").then_some(0)).or((breadth == Breadth::Rust).then_some(0))
        else {
            continue;
        };
        let bases = [beside].into_iter().chain(homes.into_iter().filter(|_| breadth != Breadth::Rust));
        for path in bases.map(|base| locator.absolute(base.join(&name[start..]))) {
            // From `src`, `..` is the package; from there it may be the whole disk.
            let path = if locator.root().starts_with(&path) { locator.root() } else { &path };
            footprint.add(locator.relative(path), breadth);
        }
    }
}

impl Inputs {
    /// Why these may not be all, so that the package must always be checked in full.
    pub(super) fn doubt(&self, package: &Package<'_>, settings: &Settings) -> Option<String> {
        let reads = |file: &&String| {
            let text = crate::sources::read(&package.project.locator.absolute(file));
            text.is_none_or(|text| TLA_READERS.iter().any(|reader| text.contains(reader)))
        };
        let reader = self.files.keys().filter(|file| file.ends_with(".tla")).find(reads);
        (!settings.cache)
            .then(|| "specula.toml turns the cache off".to_owned())
            .or(reader.map(|file| format!("{file} reads files or variables")))
    }

    /// Files other than Rust count as far as something could open them.
    fn widen_for_data(&mut self, package: &Package<'_>, crates: &LocalCrates) {
        let locator = &package.project.locator;
        let has_word = |word: &&str| self.code.files.values().any(|(_, source)| source.has_word(word));
        let opens_files = FILE_WORDS.iter().any(has_word) || !self.code.build_scripts.is_empty();
        let breadth = match (opens_files, crates.has_foreign) {
            (true, _) => Breadth::Everything,
            (false, true) => Breadth::Data,
            (false, false) => return,
        };
        for (folder, _) in crates.by_folder.iter().filter(|(_, described)| !described.is_ours) {
            self.footprint.add(locator.relative(folder), breadth);
        }
        if opens_files && ["examples", "benches"].iter().any(has_word) {
            for name in ["examples", "benches"] {
                self.footprint.add(locator.relative(package.directory().join(name)), breadth);
            }
        }
        if opens_files && ["parent", "ancestors", "current_dir"].iter().any(has_word) {
            self.footprint.add(String::new(), Breadth::Data);
        }
    }
}

impl Footprint {
    pub(super) fn add_variables(&self, hasher: &mut Hasher) {
        let set = self.variables.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        hasher.add(format!("{:?}", Vec::from_iter(set)));
    }
}
