//! One file for each thread of an ordinary test, so that recording takes no shared lock.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, Release};

use specula_trace::Wire;
use specula_trace::layout::{MAGIC, SPOOL_EXTENSION, Thread, WINDOW_BYTES, header, record};

use super::Site;
use super::mapped::Mapped;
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
    /// The record that is being written, up to the parts of its event.
    head: Encoder,
    /// By site number: whether this file has declared it.
    declared: Vec<bool>,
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
            head: Encoder::default(),
            declared: Vec::new(),
            last_end: 0,
        };
        let thread = std::thread::current();
        let id = format!("{:?}", thread.id()).trim_matches(|c: char| !c.is_ascii_digit()).parse().ok();
        let (test, name) = (process.test.clone(), thread.name().map(str::to_owned));
        let thread = Thread { number, process: process.number, test, name, id };
        spool.head.byte(record::THREAD).string(&thread.to_value().to_json());
        spool.commit(&[]);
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

    #[inline]
    pub(super) fn write(&mut self, site: &'static Site, parts: &[u8], [start, end]: [u64; 2]) {
        let mut number = site.number.load(Relaxed);
        if self.declared.get(number as usize) != Some(&true) {
            number = self.declare(site);
        }
        self.head.byte(record::EVENT).number(number.into());
        self.head.number(start - self.last_end);
        self.head.number(end - start);
        self.last_end = end;
        self.commit(parts);
        if self.is_full {
            self.file.word(header::DROPPED).fetch_add(1, Relaxed);
        }
        self.mark(None);
    }

    /// The next events are on behalf of that thread.
    pub(super) fn set_owner(&mut self, owner: u64) {
        self.head.byte(record::OWNER).number(owner);
        if !self.is_full && self.filled + self.head.bytes.len() <= WINDOW_BYTES {
            self.commit(&[]);
        }
    }

    pub(super) fn end(&self) {
        self.file.word(header::ENDED).store(self.process.now() + 1, Release);
    }

    #[cold]
    fn declare(&mut self, site: &'static Site) -> u32 {
        static SITES: AtomicU32 = AtomicU32::new(1);
        let assign = |number| (number == 0).then(|| SITES.fetch_add(1, Relaxed));
        _ = site.number.fetch_update(Relaxed, Relaxed, assign);
        let number = site.number.load(Relaxed);
        self.declared.resize(self.declared.len().max(number as usize + 1), false);
        self.declared[number as usize] = true;
        self.head.byte(record::SITE).number(number.into());
        self.head.string(&site.describe().to_value().to_json());
        number
    }

    /// Writes the head and then `rest`. A reader sees both or neither.
    #[inline]
    fn commit(&mut self, rest: &[u8]) {
        let head = &self.head.bytes;
        match self.file.body()[self.filled..].get_mut(..head.len() + rest.len()) {
            _ if self.is_full => {}
            Some(room) => {
                let (for_head, for_rest) = room.split_at_mut(head.len());
                for_head.copy_from_slice(head);
                for_rest.copy_from_slice(rest);
                self.filled += room.len();
                self.file.word(header::WRITTEN).store(self.flushed + self.filled as u64, Release);
            }
            None => self.overflow(rest),
        }
        self.head.bytes.clear();
    }

    /// Empties the window into the file, with the record that did not fit.
    #[cold]
    fn overflow(&mut self, rest: &[u8]) {
        let pieces = [&self.file.body()[..self.filled], &self.head.bytes, rest];
        let total = self.flushed + pieces.iter().map(|piece| piece.len() as u64).sum::<u64>();
        let append = || -> io::Result<()> {
            let mut file = OpenOptions::new().append(true).open(&self.path)?;
            pieces.iter().try_for_each(|piece| file.write_all(piece))
        };
        self.is_full =
            total > self.process.limit || append().inspect_err(|error| complain(&self.path, error)).is_err();
        if !self.is_full {
            (self.flushed, self.filled) = (total, 0);
            self.file.word(header::FLUSHED).store(total, Release);
            self.file.word(header::WRITTEN).store(total, Release);
        }
    }
}
