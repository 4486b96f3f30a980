//! An event as its difference from the last one of its site. Most of an event repeats, and the kernel's time for
//! each byte is a large part of what recording costs.
//!
//! Events are padded with zeros to whole blocks of eight words. A block is stored as a byte with a bit for each
//! word that differs, and then those words.

use crate::packed::Reader;

const WORD: usize = 4;
pub const BLOCK: usize = 8 * WORD;

/// The room that [`write()`] needs for an event of this many bytes.
#[inline]
pub fn room(length: usize) -> usize {
    length + length / BLOCK
}

/// Writes the difference of `event` from `last`, which have the same length in whole blocks, and gives its length.
#[inline]
pub fn write(event: &[u8], last: &[u8], out: &mut [u8]) -> usize {
    let mut used = 0;
    for (block, last) in event.as_chunks::<BLOCK>().0.iter().zip(last.as_chunks::<BLOCK>().0) {
        let (words, last) = (block.as_chunks::<WORD>().0, last.as_chunks::<WORD>().0);
        // Of a fixed length, so that it compiles to vector comparisons.
        let mut differing = (0..8).fold(0u8, |mask, at| mask | u8::from(words[at] != last[at]) << at);
        out[used] = differing;
        used += 1;
        while differing != 0 {
            out[used..used + WORD].copy_from_slice(&words[differing.trailing_zeros() as usize]);
            used += WORD;
            differing &= differing - 1;
        }
    }
    used
}

/// Turns `last` into the next event, which has this many blocks.
pub(super) fn read(reader: &mut Reader<'_>, blocks: usize, last: &mut Vec<u8>) -> Result<(), String> {
    if blocks > reader.0.len() {
        return Err("an event is longer than the file".into());
    }
    last.resize(blocks * BLOCK, 0);
    for block in last.chunks_mut(BLOCK) {
        let differing = reader.byte()?;
        for (_, word) in block.chunks_mut(WORD).enumerate().filter(|(at, _)| differing >> at & 1 == 1) {
            word.copy_from_slice(reader.take(WORD)?);
        }
    }
    Ok(())
}
