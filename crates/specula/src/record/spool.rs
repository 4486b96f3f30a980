//! One file for each thread of an ordinary test, so that recording takes no shared lock.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::{env, process};

use specula_trace::{SPOOL_DIR_VARIABLE, SPOOL_TEST_VARIABLE, UNBUFFERED_EVENTS, Value, Wire};

use super::Site;
use crate::observe::Encoder;

const BUFFER_BYTES: usize = 64 << 10;
/// A test that floods its trace is cut off here, and the reader says so.
const MAX_BYTES: usize = 256 << 20;

static DIRECTORY: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| env::var_os(SPOOL_DIR_VARIABLE).filter(|dir| !dir.is_empty()).map(PathBuf::from));

pub(super) fn is_wanted() -> bool {
    DIRECTORY.is_some()
}

pub(super) struct Spool {
    /// `None` once writing has failed or hit the limit; the missing end then marks the trace as cut.
    file: Option<File>,
    buffer: Encoder,
    clock: Arc<AtomicU64>,
    /// By site number: whether this file has declared it.
    declared: Vec<bool>,
    events: usize,
    bytes: usize,
}

impl Spool {
    #[cold]
    pub(super) fn open() -> Option<Spool> {
        static THREADS: AtomicU32 = AtomicU32::new(0);
        static CLOCKS: LazyLock<Mutex<HashMap<String, Arc<AtomicU64>>>> = LazyLock::new(Mutex::default);

        let directory = DIRECTORY.as_ref()?;
        let thread = THREADS.fetch_add(1, Ordering::Relaxed);
        // The test harness names each test's thread after the test. Nothing ties another thread to its parent,
        // which is why `check` gives each test a process of its own and names it.
        let test = [SPOOL_TEST_VARIABLE, "NEXTEST_TEST_NAME"].into_iter().find_map(|key| env::var(key).ok());
        let test = test.or_else(|| std::thread::current().name().map(str::to_owned));
        let test = test.unwrap_or_else(|| format!("unnamed thread {thread} of process {}", process::id()));
        let clock =
            CLOCKS.lock().unwrap_or_else(PoisonError::into_inner).entry(test.clone()).or_default().clone();
        let path = directory.join(format!("{}-{thread}.spool", process::id()));
        let file = std::fs::create_dir_all(directory).and_then(|()| File::create(&path));
        let file =
            file.inspect_err(|error| eprintln!("specula: cannot record to {}: {error}", path.display())).ok();
        let mut spool =
            Spool { file, buffer: Encoder::default(), clock, declared: Vec::new(), events: 0, bytes: 0 };
        spool.line([("thread_of", test.to_value()), ("process", process::id().to_value())]);
        spool.flush();
        Some(spool)
    }

    #[inline]
    pub(super) fn tick(&self) -> u64 {
        self.clock.fetch_add(1, Ordering::SeqCst)
    }

    #[inline]
    pub(super) fn write(&mut self, site: &'static Site, fields: &str, ticks: [u64; 2]) {
        let mut number = site.number.load(Ordering::Relaxed);
        if self.declared.get(number as usize) != Some(&true) {
            number = self.declare(site);
        }
        self.buffer.raw("{\"at\":");
        self.buffer.digits(number);
        self.buffer.raw(fields);
        self.buffer.raw("\"t\":[");
        ticks.into_iter().for_each(|tick| self.buffer.digits(tick));
        self.buffer.close("]}\n");
        self.events += 1;
        if self.events <= UNBUFFERED_EVENTS || self.buffer.text.len() >= BUFFER_BYTES {
            self.flush();
        }
    }

    #[cold]
    fn declare(&mut self, site: &'static Site) -> u32 {
        static SITES: AtomicU32 = AtomicU32::new(1);
        let assign = |number| (number == 0).then(|| SITES.fetch_add(1, Ordering::Relaxed));
        _ = site.number.fetch_update(Ordering::Relaxed, Ordering::Relaxed, assign);
        let number = site.number.load(Ordering::Relaxed);
        self.declared.resize(self.declared.len().max(number as usize + 1), false);
        self.declared[number as usize] = true;
        self.line([("n", number.to_value()), ("site", site.describe().to_value())]);
        number
    }

    fn line<const N: usize>(&mut self, fields: [(&str, Value); N]) {
        let record = Value::Record(fields.into_iter().map(|(key, value)| (key.to_owned(), value)).collect());
        self.buffer.raw(&(record.to_json() + "\n"));
    }

    fn flush(&mut self) {
        self.bytes += self.buffer.text.len();
        let written =
            self.file.as_mut().is_some_and(|file| file.write_all(self.buffer.text.as_bytes()).is_ok());
        if !written || self.bytes > MAX_BYTES {
            self.file = None;
        }
        self.buffer.text.clear();
    }
}

impl Drop for Spool {
    fn drop(&mut self) {
        self.line([("end", Value::Bool(true))]);
        self.flush();
    }
}
