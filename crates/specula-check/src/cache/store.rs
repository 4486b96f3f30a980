//! Entries on disk. One that is absent, cut short, altered or of another version is simply not there.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::digest::{Digest, Hasher};
use crate::files;

const FORMAT: &str = "specula cache 1";

pub(super) struct Store {
    pub(super) folder: PathBuf,
}

fn heading(key: &Digest, body: &str) -> String {
    format!("{FORMAT} {}", Hasher::default().add(key).add(body).finish().as_str())
}

pub(super) fn read<T: DeserializeOwned>(path: &Path, key: &Digest) -> Option<T> {
    let text = fs::read_to_string(path).ok()?;
    let (first, body) = text.split_once('\n')?;
    (first == heading(key, body)).then(|| serde_json::from_str(body).ok())?
}

/// A cache that cannot be written costs only time.
pub(super) fn write(path: &Path, key: &Digest, entry: &impl Serialize) {
    if let Ok(body) = serde_json::to_string(entry) {
        _ = files::write(path, &format!("{}\n{body}", heading(key, &body)));
    }
}

impl Store {
    pub(super) fn get<T: DeserializeOwned>(&self, key: &Digest) -> Option<T> {
        let path = self.folder.join(key.as_str());
        let entry = read(&path, key)?;
        _ = File::options().append(true).open(path).and_then(|file| file.set_modified(SystemTime::now()));
        Some(entry)
    }

    pub(super) fn put(&self, key: &Digest, entry: &impl Serialize) {
        write(&self.folder.join(key.as_str()), key, entry);
    }

    /// Keeps the entries that were used last.
    pub(super) fn trim(&self, most_bytes: u64) {
        let described = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.path()))
        };
        let mut entries: Vec<_> =
            fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(described).collect();
        entries.sort();
        let mut kept = 0;
        for (_, length, path) in entries.into_iter().rev() {
            // A small file takes a whole block.
            kept += length.next_multiple_of(4096);
            if kept > most_bytes {
                _ = fs::remove_file(path);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_cut_or_altered_anywhere_or_under_another_key_is_absent() {
        let folder = tempfile::tempdir().unwrap();
        let (store, key, other) = (Store { folder: folder.path().into() }, Digest::of("a"), Digest::of("b"));
        store.put(&key, &1234);
        assert_eq!(store.get(&key), Some(1234));
        let path = folder.path().join(key.as_str());
        let whole = fs::read(&path).unwrap();
        for at in 0..whole.len() {
            let mut altered = whole.clone();
            altered[at] ^= 1;
            for bytes in [&altered, &whole[..at]] {
                fs::write(&path, bytes).unwrap();
                assert_eq!(store.get::<u32>(&key), None);
            }
        }
        fs::write(folder.path().join(other.as_str()), whole).unwrap();
        assert_eq!(store.get::<u32>(&other), None);
    }

    #[test]
    fn trimming_keeps_what_was_used_last() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store { folder: folder.path().into() };
        let keys = ["a", "b", "c"].map(Digest::of);
        for (second, key) in (1..).zip(&keys) {
            store.put(key, &second);
            let file = File::options().append(true).open(folder.path().join(key.as_str())).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(second)).unwrap();
        }
        store.get::<u64>(&keys[0]);
        store.trim(2 * 4096);
        assert_eq!(keys.map(|key| store.get(&key)), [Some(1), None, Some(3)]);
    }
}
