//! A package's last report, which stands while no byte of its inputs has changed.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::digest::Digest;
use super::footprint::Footprint;
use super::inputs::Snapshot;
use super::{Memory, Outputs, store};
use crate::Report;

#[derive(Serialize, Deserialize)]
struct Last {
    /// It follows from files that it lists, so it holds as long as they do.
    footprint: Footprint,
    state: Digest,
    report: Report,
}

impl Memory<'_> {
    fn last_path(&self) -> PathBuf {
        self.package.output().join("last")
    }

    /// `position` is the package's among those that shards divide.
    fn last_key(&self, position: usize) -> Digest {
        let share = self.options.shard.map(|shard| (shard, position));
        let change = self.change.map(|change| (&change.base, &change.paths));
        self.flags.clone().add(format!("{share:?} {change:?}")).finish()
    }

    fn state(&self, footprint: &Footprint, files: &Snapshot, report: &Report) -> Option<Digest> {
        let mut hasher = self.flags.clone();
        footprint.add_variables(&mut hasher);
        files.iter().for_each(|(name, state)| _ = hasher.add(name).add(&state.digest));
        // From another root, the same `..` leads elsewhere.
        if footprint.places.keys().any(|place| Path::new(place).is_absolute()) {
            hasher.add(self.package.project.locator.root().as_os_str().as_encoded_bytes());
        }
        Outputs::of(self.package).names().for_each(|name| _ = hasher.add(name));
        Some(hasher.add(self.circumstances(report)?).finish())
    }

    pub(crate) fn last_report(&self, position: usize) -> Option<Report> {
        if self.options.no_cache || self.doubt.is_some() {
            return None;
        }
        let Last { footprint, state, mut report } = store::read(&self.last_path(), &self.last_key(position))?;
        let files = self.cache.snapshot(&footprint).ok()?;
        (self.state(&footprint, &files, &report)? == state).then(|| {
            report.models.iter_mut().for_each(|model| model.cached = true);
            report
        })
    }

    /// The traces and modules that go with it are about to be replaced.
    pub(crate) fn forget_last_report(&self) {
        _ = std::fs::remove_file(self.last_path());
    }

    pub(crate) fn keep_last_report(&self, position: usize, report: &Report) -> Option<()> {
        let is_ours = |name: &str| {
            report.findings.iter().flat_map(|finding| &finding.repro).any(|repro| repro.file == name)
        };
        let files = self.state_to_keep(report, is_ours)?;
        let footprint = self.inputs.as_ref()?.footprint.clone();
        let last = Last { state: self.state(&footprint, &files, report)?, footprint, report: report.clone() };
        store::write(&self.last_path(), &self.last_key(position), &last);
        Some(())
    }
}
