//! What the threads of a recording process share: its folder and its clock.

use std::env;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::Ordering::SeqCst;

use specula_trace::layout::{CLOCK_FILE, EXITED_EXTENSION, clock};
use specula_trace::{SPOOL_DIR_VARIABLE, SPOOL_LIMIT_VARIABLE, SPOOL_TEST_VARIABLE};

use super::mapped::{Mapped, at_exit};

/// Some 300,000 small steps. A thread that floods its trace is cut off here, and the reader says so.
const DEFAULT_LIMIT: u64 = 16 << 20;

pub(super) struct Process {
    pub(super) directory: PathBuf,
    pub(super) number: u64,
    pub(super) test: Option<String>,
    /// The bytes that one thread may write.
    pub(super) limit: u64,
    clock: Mapped,
}

impl Process {
    /// `None` unless the environment asks for recording.
    pub(super) fn get() -> Option<&'static Process> {
        static PROCESS: LazyLock<Option<Process>> = LazyLock::new(|| {
            let directory = PathBuf::from(env::var_os(SPOOL_DIR_VARIABLE).filter(|name| !name.is_empty())?);
            Process::start(&directory).inspect_err(|error| complain(&directory, error)).ok()
        });
        PROCESS.as_ref()
    }

    fn start(directory: &Path) -> io::Result<Process> {
        let limit = match env::var(SPOOL_LIMIT_VARIABLE) {
            Ok(text) => text.parse().map_err(|_| {
                io::Error::other(format!(
                    "{SPOOL_LIMIT_VARIABLE} is {text:?}, which is not a number of bytes"
                ))
            })?,
            Err(_) => DEFAULT_LIMIT,
        };
        // A test may change its working directory.
        let directory = std::path::absolute(directory)?;
        std::fs::create_dir_all(&directory)?;
        let clock = Mapped::open(&directory.join(CLOCK_FILE), 0)?;
        let named = |key| env::var(key).ok().filter(|name| !name.is_empty());
        let test = named(SPOOL_TEST_VARIABLE).or_else(|| named("NEXTEST_TEST_NAME"));
        at_exit(note_exit);
        Ok(Process { directory, number: clock.word(clock::SERIAL).fetch_add(1, SeqCst), test, limit, clock })
    }

    /// A number that no other thread or process of the recording has.
    pub(super) fn serial(&self) -> u64 {
        self.clock.word(clock::SERIAL).fetch_add(1, SeqCst)
    }

    /// A time after every tick so far, and before all others.
    #[inline]
    pub(super) fn now(&self) -> u64 {
        2 * self.clock.word(clock::TICKS).load(SeqCst)
    }

    /// A time that nothing else has.
    #[inline]
    pub(super) fn tick(&self) -> u64 {
        2 * self.clock.word(clock::TICKS).fetch_add(1, SeqCst) + 1
    }

    /// From now on some steps are in no spool.
    pub(super) fn note_unrecorded(&self) {
        self.clock.word(clock::UNRECORDED).fetch_max(!self.now(), SeqCst);
    }
}

pub(super) fn complain(path: &Path, error: &io::Error) {
    eprintln!("specula: cannot record to {}: {error}", path.display());
}

/// Threads that outlive the process then do not look like a crash.
extern "C" fn note_exit() {
    if let Some(Process { directory, number, .. }) = Process::get() {
        _ = std::fs::File::create(directory.join(format!("{number}.{EXITED_EXTENSION}")));
    }
}
