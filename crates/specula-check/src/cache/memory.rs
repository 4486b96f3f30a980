//! The cache as the check of one package sees it.

use std::collections::BTreeSet;
use std::io;

use super::digest::{Digest, Hasher};
use super::footprint::{Breadth, is_rust};
use super::inputs::{Inputs, Snapshot};
use super::manifests::{lock_digest, manifest_digest};
use super::{Cache, Change, Observed};
use crate::project::{Settings, is_reproduction};
use crate::report::{Report, Verdict};
use crate::{Options, Package};

const LOCK: &str = "Cargo.lock";

pub(crate) struct Memory<'a> {
    pub(crate) cache: &'a Cache<'a>,
    pub(super) package: &'a Package<'a>,
    pub(super) options: &'a Options<'a>,
    pub(super) change: Option<&'a Change>,
    /// Of the tools and of the flags.
    pub(super) flags: Hasher,
    pub(super) inputs: Option<Inputs>,
    /// Of the inputs that are not Rust and belong to no one model. Without it, no result is used or kept.
    pub(super) common: Option<Hasher>,
    /// Why no result is used or kept.
    pub(crate) doubt: Option<String>,
}

impl<'a> Memory<'a> {
    pub(crate) fn new(
        cache: &'a Cache<'a>,
        package: &'a Package<'a>,
        settings: &Settings,
        options: &'a Options<'a>,
        change: Option<&'a Change>,
    ) -> Memory<'a> {
        let mut flags = Hasher::default();
        let features = package.project.selection.feature_flags();
        flags.add(package.name()).add(format!("{features:?} {:?} {:?}", options.profile, options.timeout));
        if let Some(z3) = &settings.z3 {
            flags.add(
                std::process::Command::new(z3)
                    .arg("-version")
                    .output()
                    .map(|z3| z3.stdout)
                    .unwrap_or_default(),
            );
        }
        let doubt = match cache.environment() {
            _ if options.explorer.is_some() => Some("TLC takes part".to_owned()),
            Err(cause) => Some(cause.clone()),
            Ok(environment) => {
                flags.add(environment);
                None
            }
        };
        Memory { cache, package, options, change, flags, inputs: None, common: None, doubt }
    }

    /// Takes the state of the inputs, before anything has read them.
    pub(crate) fn read_inputs(&mut self, settings: &Settings) {
        let inputs = self.cache.inputs(self.package, settings).map_err(|error| error.to_string());
        match inputs.and_then(|inputs| inputs.doubt(self.package, settings).map_or(Ok(inputs), Err)) {
            Ok(inputs) => self.inputs = Some(inputs),
            Err(doubt) => (self.inputs, self.doubt) = (None, Some(doubt)),
        }
    }

    pub(crate) fn after_build(&mut self, observed: &Observed) {
        if self.doubt.is_none() {
            match self.settle(observed) {
                Ok(common) => self.common = common,
                Err(error) => self.doubt = Some(error.to_string()),
            }
        }
    }

    fn settle(&mut self, observed: &Observed) -> io::Result<Option<Hasher>> {
        let (locator, models) = (&self.package.project.locator, self.models_folder());
        let Some(inputs) = &mut self.inputs else { return Ok(None) };
        let before = self.cache.snapshot(&inputs.footprint)?;
        // The first build writes the lock.
        let is_new_lock = |name: &str| name == LOCK && !inputs.files.contains_key(LOCK);
        if let Some(name) = differing(&inputs.files, &before, true).find(|name| !is_new_lock(name)) {
            return Err(io::Error::other(format!("{name} changed during the build")));
        }
        let unlisted = observed.places.iter().map(|path| (path, locator.relative(path)));
        for (_, name) in unlisted.filter(|(path, name)| !before.contains_key(name) && !is_reproduction(path))
        {
            inputs.footprint.add(name, Breadth::Everything);
        }
        inputs.footprint.variables.extend(observed.variables.iter().cloned());
        inputs.files = self.cache.snapshot(&inputs.footprint)?;
        inputs.files.extend(before);

        let mut common = self.flags.clone();
        inputs.footprint.add_variables(&mut common);
        common.add(format!("{:?}", observed.settings));
        let mut strings = inputs.code.files.values().flat_map(|(_, source)| source.strings());
        let reads_models = strings.any(|string| string.contains("specula/") || string.ends_with(".tla"));
        for (name, state) in &inputs.files {
            let digest = match name.strip_prefix(&models) {
                _ if inputs.code.files.contains_key(name) || inputs.reproductions.contains(name) => continue,
                Some(inner) if inner != "specula.toml" && !reads_models => continue,
                _ if name == LOCK => {
                    lock_digest(&std::fs::read(locator.absolute(name))?, self.package.name())
                }
                inner if inner == Some("specula.toml") || inputs.manifests.contains(name) => {
                    manifest_digest(&std::fs::read(locator.absolute(name))?)
                }
                _ => state.digest.clone(),
            };
            common.add(name).add(digest);
        }
        Ok(Some(common))
    }

    /// With a closing slash.
    pub(super) fn models_folder(&self) -> String {
        self.package.project.locator.relative(self.package.directory().join("specula")) + "/"
    }

    /// The state of the inputs, if the report is final and none has changed since it was begun. A reproduction
    /// that has come or gone counts unless `is_ours` says that this check wrote it.
    pub(super) fn state_to_keep(&self, report: &Report, is_ours: impl Fn(&str) -> bool) -> Option<Snapshot> {
        let problems = report.problems.iter().map(|problem| problem.verdict);
        let mut verdicts = problems.chain(report.findings.iter().map(|finding| finding.verdict()));
        let is_open = verdicts.any(|verdict| matches!(verdict, Verdict::Error | Verdict::Incomplete));
        if is_open || self.common.is_none() || self.options.cancel.load(std::sync::atomic::Ordering::Relaxed)
        {
            return None;
        }
        let inputs = self.inputs.as_ref()?;
        let now = self.cache.snapshot(&inputs.footprint).ok()?;
        // We touch the file that includes a reproduction.
        let is_included = |name: &String| name.contains("tests/specula/");
        let by_stamp = !now.keys().any(|name| is_included(name) && !inputs.files.contains_key(name));
        let is_same = differing(&inputs.files, &now, by_stamp).all(is_ours);
        is_same.then_some(now)
    }

    /// What else a report depends on once it holds paths and commands.
    pub(super) fn circumstances(&self, report: &Report) -> Option<Digest> {
        let (project, mut hasher) = (self.package.project, Hasher::default());
        for repro in report.findings.iter().filter_map(|finding| finding.repro.as_ref()) {
            let here = project.locator.relative(std::env::current_dir().ok()?);
            let (manifest, members) = (&project.selection.manifest_path, &project.metadata.workspace_members);
            hasher.add(format!("{here} {manifest:?} {} {}", members.len() > 1, self.options.no_write));
            hasher.add(std::fs::read(project.locator.absolute(&repro.file)).ok()?);
        }
        let root = project.locator.root().to_string_lossy();
        if report.to_json().contains(&*root) {
            hasher.add(&*root);
        }
        Some(hasher.add(project.locator.relative(project.output())).finish())
    }
}

/// With `by_stamp`, Rust that was changed and changed back counts too: the compiler may have seen either.
fn differing<'s>(then: &'s Snapshot, now: &'s Snapshot, by_stamp: bool) -> impl Iterator<Item = &'s str> {
    let names: BTreeSet<_> = then.keys().chain(now.keys()).map(String::as_str).collect();
    names.into_iter().filter(move |name| match (then.get(*name), now.get(*name)) {
        (Some(then), Some(now)) => {
            then.digest != now.digest || (by_stamp && is_rust(name) && then.stamp != now.stamp)
        }
        _ => true,
    })
}
