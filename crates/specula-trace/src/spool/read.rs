//! One thread's spool, as it was when the thread ended or its process died.

use std::collections::HashMap;

use super::delta;
use super::layout::{HEADER_BYTES, MAGIC, Thread, WINDOW_BYTES, header, record};
use crate::packed::Reader;
use crate::{Event, Site, Wire};

pub(super) struct Recorded {
    pub(super) event: Event,
    /// Whether its `before` and its `after` hold only if no other step overlapped.
    pub(super) racy: [bool; 2],
    pub(super) thread: u64,
    /// The thread that spawned the work, where annotated code did; else the one that ran it.
    pub(super) owner: u64,
}

pub(super) struct Spool {
    pub(super) thread: Thread,
    pub(super) events: Vec<Recorded>,
    /// Whom it worked for last.
    pub(super) owner: u64,
    /// The start of the first step that it did not write.
    pub(super) missing_from: Option<u64>,
    pub(super) dropped: u64,
    pub(super) ended: Option<u64>,
    pub(super) crashed: bool,
}

pub(super) fn word(file: &[u8], position: usize) -> Option<u64> {
    Some(u64::from_ne_bytes(*file.get(position * 8..)?.first_chunk()?))
}

/// `None` if the process died while it created the file, and so before the thread's first step.
pub(super) fn spool(file: &[u8]) -> Result<Option<Spool>, String> {
    let word = |position| word(file, position).unwrap_or(0);
    match word(header::MAGIC) {
        0 => return Ok(None),
        MAGIC => {}
        _ => {
            return Err(
                "it is not a spool of this version; use the same one of specula and cargo-specula".into()
            );
        }
    }
    let records = records(file, word(header::FLUSHED), word(header::WRITTEN)).ok_or("it is truncated")?;
    let mut reader = Reader(&records);
    if reader.byte()? != record::THREAD {
        return Err("it does not name its thread".into());
    }
    let thread = Thread::parse(&reader.read::<String>()?)?;
    let mut spool = Spool {
        owner: thread.number,
        thread,
        events: Vec::new(),
        missing_from: word(header::MISSING_FROM).checked_sub(1),
        dropped: word(header::DROPPED),
        ended: word(header::ENDED).checked_sub(1),
        crashed: false,
    };
    let mut sites = HashMap::new();
    while !reader.0.is_empty() {
        let count = spool.events.len();
        spool.read(&mut reader, &mut sites).map_err(|cause| format!("after {count} events, {cause}"))?;
    }
    Ok(Some(spool))
}

fn records(file: &[u8], flushed: u64, written: u64) -> Option<Vec<u8>> {
    let (window, older) = file.get(HEADER_BYTES..)?.split_at_checked(WINDOW_BYTES)?;
    let newest = window.get(..written.saturating_sub(flushed).try_into().ok()?)?;
    Some([older.get(..flushed.try_into().ok()?)?, newest].concat())
}

impl Spool {
    fn read(
        &mut self,
        reader: &mut Reader<'_>,
        sites: &mut HashMap<u64, (Site, Vec<u8>)>,
    ) -> Result<(), String> {
        match reader.byte()? {
            record::SITE => {
                _ = sites.insert(reader.read()?, (Site::parse(&reader.read::<String>()?)?, Vec::new()))
            }
            record::OWNER => self.owner = reader.read()?,
            record::BRANCH => {
                let branch = reader.branch()?;
                if let Some(last) = self.events.last_mut() {
                    last.event.add_branch(branch);
                }
            }
            record::EVENT => {
                let (site, parts) = sites.get_mut(&reader.read()?).ok_or("an event has an unknown site")?;
                let last = self.events.last().map_or(0, |last| last.event.order[1]);
                let start = last.saturating_add(reader.read()?);
                let end = start.saturating_add(reader.read()?);
                let blocks = reader.read()?;
                delta::read(reader, blocks, parts)?;
                let (mut event, racy) = Reader(parts).unpack(site.clone())?;
                event.order = [start, end];
                self.events.push(Recorded { event, racy, thread: self.thread.number, owner: self.owner });
            }
            other => return Err(format!("no record starts with byte {other}")),
        }
        Ok(())
    }
}
