//! Files mapped into memory. A store to one costs a nanosecond where a `write` costs a microsecond, and unlike a
//! buffer it survives an abort and is seen by other processes.

#![allow(unsafe_code)]

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::AtomicU64;

use memmap2::{MmapOptions, MmapRaw};
use specula_trace::layout::HEADER_BYTES;

/// A header of words, and the bytes after it.
pub(super) struct Mapped(MmapRaw);

impl Mapped {
    /// Creates the file if need be. Its zeros are written, since a store into a hole kills the process when the
    /// disk is full; and they are appended, since another process may be using the file already.
    pub(super) fn open(path: &Path, body_bytes: usize) -> io::Result<Mapped> {
        let length = HEADER_BYTES + body_bytes;
        let mut appender = OpenOptions::new().append(true).create(true).open(path)?;
        if appender.metadata()?.len() < length as u64 {
            appender.write_all(&vec![0; length])?;
        }
        let file = OpenOptions::new().read(true).write(true).open(path)?;
        Ok(Mapped(MmapOptions::new().len(length).map_raw(&file)?))
    }

    #[inline]
    pub(super) fn word(&self, position: usize) -> &AtomicU64 {
        // SAFETY: the mapping starts on a page, is at least a header long and lives as long as `self`. Every process
        // reaches the header through atomics alone.
        let words = unsafe { &*self.0.as_mut_ptr().cast::<[AtomicU64; HEADER_BYTES / 8]>() };
        &words[position]
    }

    #[inline]
    pub(super) fn body(&mut self) -> &mut [u8] {
        // SAFETY: these are the mapping's bytes after the header. Only spools have any, and each spool's file is
        // mapped once, by the thread whose serial number names it.
        unsafe {
            std::slice::from_raw_parts_mut(self.0.as_mut_ptr().add(HEADER_BYTES), self.0.len() - HEADER_BYTES)
        }
    }
}

/// Has the C runtime call `hook` when the process ends by `exit` or by returning from `main`.
pub(super) fn at_exit(hook: extern "C" fn()) {
    // SAFETY: this is the signature that the C standard gives `atexit`, which asks nothing of its caller.
    unsafe extern "C" {
        safe fn atexit(hook: extern "C" fn()) -> std::ffi::c_int;
    }
    atexit(hook);
}
