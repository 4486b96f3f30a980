//! Digests of text and of files.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::store::Store;

/// The digest of a larger file is remembered between checks.
const LARGE_BYTES: u64 = 1 << 20;
/// A file that is younger could change again within one tick of the file system's clock.
const SETTLED: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Digest(String);

impl Digest {
    pub(crate) fn of(bytes: impl AsRef<[u8]>) -> Digest {
        let mut hasher = Hasher::default();
        hasher.0.update(bytes.as_ref());
        hasher.finish()
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

impl AsRef<[u8]> for Digest {
    fn as_ref(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

/// Digests a list of parts, of which no other list has the same bytes.
#[derive(Clone, Default)]
pub(crate) struct Hasher(blake3::Hasher);

impl Hasher {
    pub(crate) fn add(&mut self, part: impl AsRef<[u8]>) -> &mut Hasher {
        let part = part.as_ref();
        self.0.update(part).update(&(part.len() as u64).to_le_bytes());
        self
    }

    pub(crate) fn finish(&self) -> Digest {
        Digest(self.0.finalize().to_hex()[..32].to_owned())
    }
}

/// What every write to a file changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Stamp {
    length: u64,
    modified: SystemTime,
    /// No program can set this one back.
    changed: SystemTime,
    inode: u64,
}

impl Stamp {
    pub(super) fn of(metadata: &Metadata) -> io::Result<Stamp> {
        let modified = metadata.modified()?;
        #[cfg(unix)]
        let (changed, inode) = {
            use std::os::unix::fs::MetadataExt;
            let age = Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
            (SystemTime::UNIX_EPOCH + age, metadata.ino())
        };
        #[cfg(not(unix))]
        let (changed, inode) = (modified, 0);
        Ok(Stamp { length: metadata.len(), modified, changed, inode })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct FileState {
    pub(super) digest: Digest,
    pub(super) stamp: Stamp,
}

/// Reads a file again only once it has been written to.
#[derive(Default)]
pub(super) struct FileStates(RefCell<HashMap<PathBuf, FileState>>);

impl FileStates {
    pub(super) fn get(&self, path: &Path, store: &Store) -> io::Result<FileState> {
        let stamp = Stamp::of(&path.metadata()?)?;
        if let Some(known) = self.0.borrow().get(path).filter(|known| known.stamp == stamp) {
            return Ok(known.clone());
        }
        let is_settled = stamp.changed.elapsed().is_ok_and(|age| age > SETTLED);
        let key =
            (is_settled && stamp.length > LARGE_BYTES).then(|| Digest::of(format!("{path:?}{stamp:?}")));
        let digest = match key.as_ref().and_then(|key| store.get(key)) {
            Some(digest) => digest,
            None => {
                let mut hasher = Hasher::default();
                hasher.0.update_reader(File::open(path)?)?;
                let digest = hasher.finish();
                key.iter().for_each(|key| store.put(key, &digest));
                digest
            }
        };
        let state = FileState { digest, stamp };
        if is_settled {
            self.0.borrow_mut().insert(path.to_owned(), state.clone());
        }
        Ok(state)
    }
}
