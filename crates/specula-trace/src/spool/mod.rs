//! Spools: what each thread of a running test writes, and how they become traces.

mod attribution;
pub mod delta;
pub mod layout;
mod merge;
mod read;

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use layout::{CLOCK_FILE, EXITED_EXTENSION, SPOOL_EXTENSION, clock};

use crate::Trace;

/// Recording is on in a process whose environment names a folder for its spools under this key.
pub const SPOOL_DIR_VARIABLE: &str = "SPECULA_RECORD";
/// The one test that the process runs, to which all its threads and child processes then belong.
pub const SPOOL_TEST_VARIABLE: &str = "SPECULA_TEST";
/// The bytes that one thread may record, in place of the default.
pub const SPOOL_LIMIT_VARIABLE: &str = "SPECULA_RECORD_LIMIT";

/// A file of a recording that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpoolError {
    pub path: PathBuf,
    pub message: String,
}

impl SpoolError {
    fn of<E: ToString>(path: &Path) -> impl Fn(E) -> SpoolError {
        move |cause| SpoolError { path: path.to_owned(), message: cause.to_string() }
    }
}

impl fmt::Display for SpoolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot read the recording {}: {}", self.path.display(), self.message)
    }
}

impl std::error::Error for SpoolError {}

/// Joins the spools in a folder into one trace a test, sorted by name. Nothing was recorded if it is missing.
pub fn merge_spools(directory: &Path) -> Result<Vec<Trace>, SpoolError> {
    let entries = match fs::read_dir(directory) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(SpoolError::of(directory))?,
    };
    let (mut spools, mut unrecorded_from) = (Vec::new(), None);
    for entry in entries {
        let path = entry.map_err(SpoolError::of(directory))?.path();
        let content = || fs::read(&path).map_err(SpoolError::of(&path));
        if path.extension().is_some_and(|extension| extension == SPOOL_EXTENSION) {
            spools.extend(read::spool(&content()?).map_err(SpoolError::of(&path))?);
        } else if path.ends_with(CLOCK_FILE) {
            unrecorded_from =
                read::word(&content()?, clock::UNRECORDED).filter(|&word| word != 0).map(|word| !word);
        }
    }
    for spool in spools.iter_mut().filter(|spool| spool.ended.is_none()) {
        spool.crashed = !directory.join(format!("{}.{EXITED_EXTENSION}", spool.thread.process)).exists();
    }
    spools.sort_by_key(|spool| spool.thread.number);
    let names = attribution::traces_of(&spools);
    let mut traces = merge::traces(spools, &names, unrecorded_from);
    traces.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(traces)
}
