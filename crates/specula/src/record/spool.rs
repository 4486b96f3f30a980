//! One file for each thread of an ordinary test, so that recording takes no shared lock.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, Release};

use specula_trace::layout::{MAGIC, SPOOL_EXTENSION, Thread, WINDOW_BYTES, header, record};
use specula_trace::packed::{part, tag};
use specula_trace::{Wire, delta};

use super::Site;
use super::mapped::Mapped;
use super::path::Taken;
use super::process::{Process, complain};
use crate::observe::Encoder;

pub(super) struct Spool {
    pub(super) process: &'static Process,
    /// No descriptor stays open: a test with many threads would run out of them.
    path: PathBuf,
    file: Mapped,
    flushed: u64,
    /// The bytes in use of the window.
    filled: usize,
    /// It takes no more records, and only counts the steps.
    pub(super) is_full: bool,
    /// The bytes of all events, as the reader will unpack them.
    recorded: u64,
    pending: Encoder,
    /// By site number: its last event, which is empty until this file has declared the site.
    last_events: Vec<Vec<u8>>,
    last_end: u64,
}

impl Spool {
    #[cold]
    pub(super) fn open(process: &'static Process, number: u64) -> Option<Spool> {
        let path = process.directory.join(format!("{}.{SPOOL_EXTENSION}", process.serial()));
        let file = Mapped::open(&path, WINDOW_BYTES).inspect_err(|error| {
            complain(&path, error);
            process.note_unrecorded();
        });
        let mut spool = Spool {
            process,
            path,
            file: file.ok()?,
            flushed: 0,
            filled: 0,
            is_full: false,
            recorded: 0,
            pending: Encoder::default(),
            last_events: Vec::new(),
            last_end: 0,
        };
        let thread = std::thread::current();
        let id = format!("{:?}", thread.id()).trim_matches(|c: char| !c.is_ascii_digit()).parse().ok();
        let (test, name) = (process.test.clone(), thread.name().map(str::to_owned));
        let thread = Thread { number, process: process.number, test, name, id };
        spool.pending.byte(record::THREAD).string(&thread.to_value().to_json());
        spool.commit();
        spool.file.word(header::MAGIC).store(MAGIC, Release);
        Some(spool)
    }

    /// Says when the step under way started, so that a reader knows of it if it is never written.
    #[inline]
    pub(super) fn mark(&self, start: Option<u64>) {
        if !self.is_full {
            self.file.word(header::MISSING_FROM).store(start.map_or(0, |start| start + 1), Release);
        }
    }

    /// Takes the event in `parts`, which lack their end, and leaves another buffer there.
    #[inline]
    pub(super) fn write(&mut self, site: &'static Site, parts: &mut Vec<u8>, [start, end]: [u64; 2]) {
        self.recorded += parts.len() as u64;
        self.is_full |= self.recorded > self.process.limit;
        if !self.is_full {
            let mut number = site.number.load(Relaxed) as usize;
            if self.last_events.get(number).is_none_or(Vec::is_empty) {
                number = self.declare(site);
            }
            let blocks = parts.len() / delta::BLOCK + 1;
            parts.extend_from_slice(&[part::END; delta::BLOCK]);
            parts.truncate(blocks * delta::BLOCK);
            self.last_events[number].resize(parts.len(), 0);
            self.write_event([number as u64, start - self.last_end, end - start, blocks as u64], parts);
            std::mem::swap(parts, &mut self.last_events[number]);
            self.last_end = end;
        }
        if self.is_full {
            self.file.word(header::DROPPED).fetch_add(1, Relaxed);
        }
        self.mark(None);
    }

    #[inline]
    fn write_event(&mut self, head: [u64; 4], parts: &[u8]) {
        const HEAD_BYTES: usize = 5;
        let (last, room) = (&self.last_events[head[0] as usize], delta::room(parts.len()));
        match self.file.body()[self.filled..].get_mut(..HEAD_BYTES + room) {
            // Nearly always: straight into the window.
            Some(window)
                if self.pending.bytes.is_empty() && head.iter().all(|&number| number <= tag::SMALL) =>
            {
                window[0] = record::EVENT;
                window[1..HEAD_BYTES].copy_from_slice(&head.map(|number| number as u8 + tag::ZERO));
                self.filled += HEAD_BYTES + delta::write(parts, last, &mut window[HEAD_BYTES..]);
                self.file.word(header::WRITTEN).store(self.flushed + self.filled as u64, Release);
            }
            _ => {
                self.pending.byte(record::EVENT);
                head.into_iter().for_each(|number| self.pending.number(number));
                let (start, pending) = (self.pending.bytes.len(), &mut self.pending.bytes);
                pending.resize(start + room, 0);
                let used = delta::write(parts, last, &mut pending[start..]);
                pending.truncate(start + used);
                self.commit();
            }
        }
    }

    /// The next events are on behalf of that thread.
    pub(super) fn set_owner(&mut self, owner: u64) {
        if !self.is_full {
            self.pending.byte(record::OWNER).number(owner);
            self.commit_if_it_fits();
        }
    }

    /// Adds to the path of the last event.
    pub(super) fn add_branch(&mut self, taken: &Taken) {
        if !self.is_full {
            taken.write("", &mut self.pending);
            self.commit_if_it_fits();
        }
    }

    /// A failure to write is noted where a step is lost by it.
    fn commit_if_it_fits(&mut self) {
        if self.filled + self.pending.bytes.len() <= WINDOW_BYTES {
            self.commit();
        }
    }

    pub(super) fn end(&self) {
        self.file.word(header::ENDED).store(self.process.now() + 1, Release);
    }

    #[cold]
    fn declare(&mut self, site: &'static Site) -> usize {
        static SITES: AtomicU32 = AtomicU32::new(1);
        let assign = |number| (number == 0).then(|| SITES.fetch_add(1, Relaxed));
        _ = site.number.fetch_update(Relaxed, Relaxed, assign);
        let number = site.number.load(Relaxed);
        self.last_events.resize(self.last_events.len().max(number as usize + 1), Vec::new());
        self.pending.byte(record::SITE).number(number.into());
        self.pending.string(&site.describe().to_value().to_json());
        number as usize
    }

    /// Writes the pending records. A reader sees all of them or none.
    #[inline]
    fn commit(&mut self) {
        match self.file.body()[self.filled..].get_mut(..self.pending.bytes.len()) {
            Some(room) => {
                room.copy_from_slice(&self.pending.bytes);
                self.filled += room.len();
                self.file.word(header::WRITTEN).store(self.flushed + self.filled as u64, Release);
            }
            None => self.overflow(),
        }
        self.pending.bytes.clear();
    }

    /// Empties the window into the file, with the records that did not fit.
    #[cold]
    fn overflow(&mut self) {
        let pieces = [&self.file.body()[..self.filled], &self.pending.bytes];
        let appended = OpenOptions::new()
            .append(true)
            .open(&self.path)
            .and_then(|mut file| file.write_all(&pieces.concat()));
        if let Err(error) = appended {
            self.is_full = true;
            return complain(&self.path, &error);
        }
        self.flushed += (std::mem::take(&mut self.filled) + self.pending.bytes.len()) as u64;
        self.file.word(header::FLUSHED).store(self.flushed, Release);
        self.file.word(header::WRITTEN).store(self.flushed, Release);
    }
}
