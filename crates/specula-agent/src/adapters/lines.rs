//! Reads a program's output line by line, in bounded memory, without ever blocking the reader's owner.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::mpsc::SyncSender;

const LONGEST: u64 = 16 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stream {
    Output,
    Errors,
}

/// The thread ends with the stream, or with the receiver.
pub(super) fn forward(source: impl Read + Send + 'static, stream: Stream, to: SyncSender<(Stream, String)>) {
    std::thread::spawn(move || {
        let mut source = BufReader::new(source);
        while let Some(line) = next(&mut source) {
            if to.send((stream, line)).is_err() {
                break;
            }
        }
    });
}

/// A line that is too long is left out whole: a cut could split a key, which would then escape redaction.
fn next(source: &mut impl BufRead) -> Option<String> {
    let mut bytes = Vec::new();
    match source.take(LONGEST).read_until(b'\n', &mut bytes).ok()? as u64 {
        0 => None,
        LONGEST if !bytes.ends_with(b"\n") => {
            source.skip_until(b'\n').ok()?;
            Some(format!("[a line of over {} MiB]", LONGEST >> 20))
        }
        _ => Some(String::from_utf8_lossy(&bytes).trim_end().to_owned()),
    }
}

/// A file to which another program appends lines.
pub(super) struct Journal {
    file: BufReader<File>,
    unfinished: Vec<u8>,
}

impl Journal {
    pub(super) fn open(path: &Path) -> Option<Journal> {
        Some(Journal { file: BufReader::new(File::open(path).ok()?), unfinished: Vec::new() })
    }

    /// `None` until a further line is whole. One that is too long comes in pieces.
    pub(super) fn next_line(&mut self) -> Option<Vec<u8>> {
        (&mut self.file).take(LONGEST).read_until(b'\n', &mut self.unfinished).ok()?;
        let is_due = self.unfinished.ends_with(b"\n") || self.unfinished.len() as u64 >= LONGEST;
        is_due.then(|| std::mem::take(&mut self.unfinished))
    }
}
