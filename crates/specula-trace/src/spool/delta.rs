//! An event as its difference from the last one of its site. Most of an event repeats, and the kernel's time for
//! each byte is a large part of what recording costs.
//!
//! Events are padded with zeros to whole words of four bytes. Each run of up to 32 words is stored as a word with
//! a bit for each one that differs, and then those.

use crate::packed::Reader;

pub const WORD: usize = 4;
const RUN: usize = 32 * WORD;

/// The room that [`write`] needs for an event of this many bytes.
#[inline]
pub fn room(length: usize) -> usize {
    length + WORD * length.div_ceil(RUN)
}

/// Writes the difference of `event` from `last`, which have the same length in whole words, and gives its length.
#[inline]
pub fn write(event: &[u8], last: &[u8], out: &mut [u8]) -> usize {
    let (out, mut used) = (out.as_chunks_mut::<WORD>().0, 0);
    for (run, last) in event.chunks(RUN).zip(last.chunks(RUN)) {
        let (mask, mut differing, mut bit) = (used, 0u32, 1u32);
        used += 1;
        for (word, last) in run.as_chunks::<WORD>().0.iter().zip(last.as_chunks::<WORD>().0) {
            if word != last {
                (out[used], used, differing) = (*word, used + 1, differing | bit);
            }
            bit <<= 1;
        }
        out[mask] = differing.to_le_bytes();
    }
    used * WORD
}

/// Turns `last` into the next event, which has this many words.
pub(super) fn read(reader: &mut Reader<'_>, words: usize, last: &mut Vec<u8>) -> Result<(), String> {
    let length = words.checked_mul(WORD).filter(|length| length / 32 <= reader.0.len());
    last.resize(length.ok_or("an event is longer than the file")?, 0);
    for run in last.chunks_mut(RUN) {
        let differing = reader.take(WORD)?;
        for (at, word) in run.chunks_mut(WORD).enumerate() {
            if differing[at / 8] >> (at % 8) & 1 == 1 {
                word.copy_from_slice(reader.take(WORD)?);
            }
        }
    }
    Ok(())
}
