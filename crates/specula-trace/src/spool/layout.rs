//! The files in a recording's folder. The recorder maps them into memory, so a crash loses nothing written.
//!
//! | file | content |
//! |---|---|
//! | [`CLOCK_FILE`] | the [`clock`] words, which all threads and processes share |
//! | `<thread>.spool` | the [`header`] words, a window with the newest [`record`]s, then the older ones |
//! | `<process>.exited` | nothing; the process ended in an orderly way |
//!
//! A step that reads the clock as `n` starts at time `2n`. One that advances it from `n` has time `2n + 1`.

use crate::wire::wire_struct;

pub const CLOCK_FILE: &str = "clock";
pub const SPOOL_EXTENSION: &str = "spool";
pub const EXITED_EXTENSION: &str = "exited";

/// Each file starts with this many bytes of 64-bit words, in the machine's byte order.
pub const HEADER_BYTES: usize = 64;
pub const WINDOW_BYTES: usize = 32 << 10;
/// Changes with the layout or the packed form.
pub const MAGIC: u64 = u64::from_ne_bytes(*b"specula2");

/// Positions of the clock file's words.
pub mod clock {
    pub const TICKS: usize = 0;
    /// Numbers the threads and the processes.
    pub const SERIAL: usize = 1;
    /// The complement of the earliest time at which a thread could not create its spool; 0 if none.
    pub const UNRECORDED: usize = 2;
}

/// Positions of a spool's words.
pub mod header {
    pub const MAGIC: usize = 0;
    /// The bytes of records that follow the window.
    pub const FLUSHED: usize = 1;
    /// The bytes of all records; the window has those that are not flushed.
    pub const WRITTEN: usize = 2;
    /// One more than the start of the first step that is not written; 0 if there is none.
    pub const MISSING_FROM: usize = 3;
    /// Steps that found the spool full or unwritable.
    pub const DROPPED: usize = 4;
    /// One more than the time at which the thread ended; 0 if it has not.
    pub const ENDED: usize = 5;
}

/// The first byte of a record.
pub mod record {
    /// A [`Thread`](super::Thread) as a string of JSON. It comes first.
    pub const THREAD: u8 = 0;
    /// A number, and the site as a string of JSON.
    pub const SITE: u8 = 1;
    /// The number of the thread that the next events are on behalf of.
    pub const OWNER: u8 = 2;
    /// The site's number, the time from the last event's end to the start, from there to the end, the length
    /// in blocks, and the [`delta`](crate::delta) of its parts.
    pub const EVENT: u8 = 3;
    /// A branch that was taken after the last event was written, in the form that it has as a part of one.
    pub const BRANCH: u8 = crate::packed::part::BRANCH;
}

wire_struct! {
    /// Whose spool it is.
    pub struct Thread {
        /// A thread that takes steps while it is torn down has a second spool with the same number.
        pub number: u64,
        pub process: u64,
        /// The test that the whole process runs.
        pub test: Option<String>,
        pub name: Option<String>,
        /// Its `ThreadId`, which is above those of the threads that spawned it.
        pub id: Option<u64>,
    }
}
