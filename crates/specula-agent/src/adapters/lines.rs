//! Reads a program's output line by line, in bounded memory, without ever blocking the reader's owner.

use std::io::{BufRead, BufReader, Read};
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
