//! The results of the tests and of each model, by the tokens that they reach.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use specula_trace::Trace;

use super::Memory;
use super::digest::{Digest, Stamp};
use super::reach::{Reach, Roots};
use super::relocate::Moves;
use super::tokens::Position;
use crate::project::is_reproduction;
use crate::{Package, Report, Subject, files};

/// The code of a model, or of all tests.
pub(crate) struct Key(pub(super) Reach);

impl Key {
    pub(crate) fn may_be_run_by(&self, driver: &str) -> bool {
        self.0.entries.contains(driver)
    }
}

#[derive(Serialize, Deserialize)]
struct Entry {
    report: Report,
    circumstances: Digest,
    /// Traces and generated modules, by their paths in the package's output.
    files: Vec<(String, String)>,
    /// By Rust file: its bytes' digest, and where the key's tokens stood.
    layout: BTreeMap<String, (Digest, Vec<Position>)>,
}

/// A result whose places are those of today's source.
pub(crate) struct Recalled {
    pub(crate) report: Report,
    files: Vec<(String, String)>,
    has_moved: bool,
}

impl Recalled {
    pub(crate) fn restore_files(&self, package: &Package<'_>) -> Result<(), crate::report::Problem> {
        self.files.iter().try_for_each(|(name, text)| files::write(&package.output().join(name), text))
    }
}

pub(super) fn roots_of(subject: &Subject) -> Roots<'_> {
    subject.types().map_or(Roots::Marked, Roots::Types)
}

impl Memory<'_> {
    pub(crate) fn key_of(&self, subject: &Subject) -> Option<Key> {
        Some(Key(self.inputs.as_ref()?.code.reach(roots_of(subject))))
    }

    /// `depth` says all that the settings and the shard ask of this model.
    fn model_digest(&self, key: &Key, subject: &Subject, depth: &str) -> Option<Digest> {
        let mut hasher = self.common.clone()?;
        hasher.add(&key.0.digest).add(&subject.name).add(format!("{:?}", subject.types())).add(depth);
        if let Some(folder) = &subject.folder {
            let folder = self.package.project.locator.relative(folder) + "/";
            let own = self.inputs.as_ref()?.files.iter().filter(|(name, _)| name.starts_with(&folder));
            own.for_each(|(name, state)| _ = hasher.add(name).add(&state.digest));
        }
        Some(hasher.finish())
    }

    pub(crate) fn recall_model(&self, key: &Key, subject: &Subject, depth: &str) -> Option<Recalled> {
        let mut recalled = self.recall(&self.model_digest(key, subject, depth)?, key)?;
        recalled.report.models.iter_mut().for_each(|model| model.cached = true);
        Some(recalled)
    }

    pub(crate) fn keep_model(
        &self,
        key: &Key,
        subject: &Subject,
        depth: &str,
        report: &Report,
        written: &[PathBuf],
    ) -> Option<()> {
        let output = self.package.output();
        let read = |path: &PathBuf| {
            Some((path.strip_prefix(&output).ok()?.to_str()?.to_owned(), std::fs::read_to_string(path).ok()?))
        };
        self.keep(
            &self.model_digest(key, subject, depth)?,
            key,
            report,
            written.iter().map(read).collect::<Option<_>>()?,
        )
    }

    fn tests_key(&self) -> Option<(Digest, Key)> {
        let mut hasher = self.common.clone()?;
        let key = Key(self.inputs.as_ref()?.code.reach(Roots::Everything));
        Some((hasher.add(&key.0.digest).finish(), key))
    }

    /// The traces of the package's tests, which all passed. Their lines are exact only if the code has not moved.
    pub(crate) fn recall_tests(&self, must_be_exact: bool) -> Option<Vec<Trace>> {
        let (digest, key) = self.tests_key()?;
        let recalled =
            self.recall(&digest, &key).filter(|recalled| !(must_be_exact && recalled.has_moved))?;
        recalled.files.iter().map(|(_, text)| Trace::from_ndjson(text).ok()).collect()
    }

    pub(crate) fn keep_tests(&self, traces: &[Trace]) -> Option<()> {
        let (digest, key) = self.tests_key()?;
        let files = traces.iter().map(|trace| (trace.name.clone(), trace.to_ndjson())).collect();
        self.keep(&digest, &key, &Report::default(), files)
    }

    fn recall(&self, digest: &Digest, key: &Key) -> Option<Recalled> {
        let entry: Entry = (!self.options.no_cache).then(|| self.cache.store.get(digest))??;
        if self.circumstances(&entry.report)? != entry.circumstances {
            return None;
        }
        let code = &self.inputs.as_ref()?.code;
        let mut moves = Moves(BTreeMap::new());
        for (file, (bytes, then)) in &entry.layout {
            if code.files.get(file).is_none_or(|(now, _)| now != bytes) {
                moves.0.insert(file, (then, key.0.layout.get(file).map_or(&[], Vec::as_slice)));
            }
        }
        let moved = |(name, text): &(String, String)| Some((name.clone(), moves.file(text)?));
        Some(Recalled {
            report: moves.report(&entry.report)?,
            files: entry.files.iter().map(moved).collect::<Option<_>>()?,
            has_moved: moves.0.values().any(|(then, now)| then != now),
        })
    }

    fn keep(&self, digest: &Digest, key: &Key, report: &Report, files: Vec<(String, String)>) -> Option<()> {
        let (inputs, locator) = (self.inputs.as_ref()?, &self.package.project.locator);
        self.state_to_keep(report, |name| {
            inputs.reproductions.contains(name)
                || (!inputs.files.contains_key(name) && is_reproduction(&locator.absolute(name)))
        })?;
        let placed = |(file, (bytes, _)): (&String, &(Digest, _))| {
            (file.clone(), (bytes.clone(), key.0.layout.get(file).cloned().unwrap_or_default()))
        };
        let layout = inputs.code.files.iter().map(placed).collect();
        let entry =
            Entry { report: report.clone(), circumstances: self.circumstances(report)?, files, layout };
        self.cache.store.put(digest, &entry);
        Some(())
    }
}

/// The files in a package's output that a report points to, and that other commands read.
pub(crate) struct Outputs {
    folder: PathBuf,
    files: BTreeMap<PathBuf, Option<Stamp>>,
}

impl Outputs {
    pub(crate) fn of(package: &Package<'_>) -> Outputs {
        let mut outputs = Outputs { folder: package.output(), files: BTreeMap::new() };
        let mut pending = vec![package.output()];
        while let Some(folder) = pending.pop() {
            let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
            // Scratch folders and half-written files are hidden.
            for entry in entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
                let path = entry.path();
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    pending.push(path);
                } else if path.extension().is_some_and(|end| end == "ndjson" || end == "tla" || end == "cfg")
                {
                    outputs
                        .files
                        .insert(path, entry.metadata().and_then(|metadata| Stamp::of(&metadata)).ok());
                }
            }
        }
        outputs
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &[u8]> {
        let inner = self.files.keys().filter_map(|path| path.strip_prefix(&self.folder).ok());
        inner.map(|path| path.as_os_str().as_encoded_bytes())
    }

    pub(crate) fn written_since(&self, earlier: &Outputs) -> impl Iterator<Item = PathBuf> {
        let written = self.files.iter().filter(|(path, stamp)| earlier.files.get(*path) != Some(stamp));
        written.map(|(path, _)| path.clone())
    }
}
