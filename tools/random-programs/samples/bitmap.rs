//! An allocator of slots in one word, with flags and a checksum that wraps.

use std::ops::{BitOr, BitOrAssign};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Flags(u8);

impl Flags {
    const DIRTY: Flags = Flags(1 << 0);
    const FULL: Flags = Flags(0b10);
}

impl BitOr for Flags {
    type Output = Self;
    fn bitor(self, other: Self) -> Self::Output {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Flags {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other
    }
}

/// The positions of the bits that are set.
struct Bits(u64);

impl Iterator for Bits {
    type Item = u32;
    fn next(&mut self) -> Option<Self::Item> {
        let lowest = (self.0 != 0).then(|| self.0.trailing_zeros())?;
        self.0 &= self.0 - 1;
        Some(lowest)
    }
}

#[specula::state]
#[derive(Clone, Debug, Default)]
pub struct Bitmap {
    used: u64,
    flags: Flags,
    checksum: u64,
}

impl Bitmap {
    fn sum(&self) -> u64 {
        Bits(self.used).fold(0, |hash, bit| (hash ^ u64::from(bit + 1)).wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }

    #[specula::action]
    pub fn allocate(&mut self) -> Option<u32> {
        let slot = self.used.trailing_ones();
        if slot == 3 {
            self.flags |= Flags::FULL | Flags::DIRTY;
            return None;
        }
        self.used |= 1 << slot;
        self.checksum = self.sum();
        Some(slot)
    }

    #[specula::action(slot in 0..3)]
    pub fn free(&mut self, slot: u32) {
        self.used &= !(1 << slot);
        self.checksum = self.sum();
    }

    #[specula::invariant]
    fn bits_agree(&self) -> bool {
        Bits(self.used).count() == self.used.count_ones() as usize && self.checksum == self.sum()
    }
}
