//! The inputs that the compiler and build scripts say they had. They catch what reading the source missed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cargo_metadata::{Artifact, BuildScript, PackageId};
use specula_source::inside::DRIVER_VARIABLE;

use super::Cache;
use super::digest::Digest;
use crate::project::{Locator, is_reproduction};

#[derive(Default)]
pub(crate) struct Observed {
    /// Files and folders.
    pub(super) places: BTreeSet<PathBuf>,
    pub(super) variables: BTreeSet<String>,
    /// What build scripts told the compiler.
    pub(super) settings: BTreeSet<String>,
    /// For each build of a local crate: the file that lists its sources, and those sources.
    builds: Vec<(PathBuf, Vec<PathBuf>)>,
}

fn is_local(package: &PackageId) -> bool {
    package.repr.contains("path+file:")
}

impl Observed {
    pub(crate) fn add_artifact(&mut self, artifact: &Artifact, locator: &Locator) {
        if !is_local(&artifact.package_id) || is_reproduction(artifact.target.src_path.as_std_path()) {
            return;
        }
        let lists = artifact.filenames.iter().flat_map(|file| {
            let stem = file.file_stem().unwrap_or_default();
            [stem, stem.get(3..).unwrap_or(stem)]
                .map(|stem| file.with_file_name(stem).with_extension("d").into_std_path_buf())
        });
        // The list beside a final artifact is Cargo's, and names the sources of dependencies too.
        for list in lists
            .filter(|list| list.parent().is_some_and(|folder| folder.ends_with("deps")))
            .collect::<BTreeSet<_>>()
        {
            let Ok(text) = std::fs::read_to_string(&list) else { continue };
            let mut sources = Vec::new();
            for line in text.lines() {
                if let Some(variable) = line.strip_prefix("# env-dep:") {
                    self.add_variable(variable.split('=').next().unwrap_or(variable));
                } else if let Some(file) = line.strip_suffix(':') {
                    sources.push(locator.absolute(file.replace("\\ ", " ")));
                }
            }
            self.places.extend(sources.iter().cloned());
            self.builds.push((list, sources));
        }
    }

    pub(crate) fn add_script(&mut self, script: &BuildScript) {
        let output = std::fs::read_to_string(script.out_dir.with_file_name("output")).unwrap_or_default();
        let folder =
            script.package_id.repr.split_once("path+file://").and_then(|(_, rest)| rest.split('#').next());
        let told = output
            .lines()
            .filter_map(|line| line.strip_prefix("cargo:")?.trim_start_matches(':').split_once('='));
        for (key, value) in told {
            match (key, folder) {
                ("rerun-if-env-changed", _) => self.add_variable(value),
                ("rerun-if-changed", Some(folder)) => _ = self.places.insert(Path::new(folder).join(value)),
                ("rustc-cfg" | "rustc-env" | "rustc-link-lib", Some(_)) => {
                    _ = self.settings.insert(format!("{key}={value}"))
                }
                _ => {}
            }
        }
    }

    fn add_variable(&mut self, name: &str) {
        let is_cargos = [
            "CARGO_MANIFEST_",
            "CARGO_PKG_",
            "CARGO_BIN_",
            "CARGO_TARGET_TMPDIR",
            "OUT_DIR",
            DRIVER_VARIABLE,
        ];
        if !is_cargos.iter().any(|start| name.starts_with(start)) && !name.is_empty() {
            self.variables.insert(name.to_owned());
        }
    }
}

impl Cache<'_> {
    /// Cargo goes by the times of files, and so misses a change that comes with an old time. This gives such files
    /// a new one, and tells whether there were any.
    pub(crate) fn expose_missed_changes(&self, observed: &Observed) -> bool {
        let (locator, mut any) = (&self.project.locator, false);
        for (list, sources) in &observed.builds {
            let Ok(built) = list.metadata().and_then(|list| list.modified()) else { continue };
            let key = Digest::of(format!("{list:?} {built:?}"));
            // By relative names, since two checkouts that share a target folder also share its builds.
            let digest = |file: &PathBuf| {
                Some((locator.relative(file), self.states.get(file, &self.store).ok()?.digest))
            };
            let now: BTreeMap<_, _> = sources.iter().filter_map(digest).collect();
            let Some(then) = self.store.get::<BTreeMap<String, Digest>>(&key) else {
                self.store.put(&key, &now);
                continue;
            };
            for (file, _) in now.iter().filter(|(file, now)| then.get(*file).is_some_and(|then| then != *now))
            {
                let touched = std::fs::File::open(locator.absolute(file))
                    .and_then(|file| file.set_modified(std::time::SystemTime::now()));
                any |= touched.is_ok();
            }
        }
        any
    }
}
