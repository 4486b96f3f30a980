//! The order in which states wait to be explored, and where each state came from.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::store::Block;

/// Consecutive states of a block.
pub(super) struct Piece {
    pub block: Arc<Block>,
    pub positions: Range<usize>,
}

#[derive(Default)]
pub(super) struct Frontier {
    pieces: VecDeque<Piece>,
    len: usize,
}

impl Frontier {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn push(&mut self, block: &Arc<Block>, position: usize) {
        self.len += 1;
        match self.pieces.back_mut() {
            Some(last) if last.positions.end == position && Arc::ptr_eq(&last.block, block) => {
                last.positions.end += 1
            }
            _ => self.pieces.push_back(Piece { block: block.clone(), positions: position..position + 1 }),
        }
    }

    /// Removes the first `count` states.
    pub(super) fn take(&mut self, mut count: usize) -> Vec<Piece> {
        let mut taken = Vec::new();
        self.len -= count;
        while let Some(first) = self.pieces.front_mut().filter(|_| count > 0) {
            if first.positions.len() > count {
                let positions = first.positions.start..first.positions.start + count;
                first.positions.start = positions.end;
                taken.push(Piece { block: first.block.clone(), positions });
                break;
            }
            count -= first.positions.len();
            taken.extend(self.pieces.pop_front());
        }
        taken
    }
}

/// The parent of an initial state.
pub(super) const NOBODY: u32 = u32::MAX;

/// A state is solution number `index` of `Next` in its parent.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub parent: u32,
    pub index: u32,
}

/// By the numbers of the states. It is kept in segments, so that growing copies little.
#[derive(Default)]
pub(super) struct Origins(Vec<Vec<Origin>>);

impl Origins {
    const SEGMENT: usize = 1 << 16;

    #[inline]
    pub(super) fn push(&mut self, origin: Origin) {
        match self.0.last_mut() {
            Some(last) if last.len() < Self::SEGMENT => last.push(origin),
            _ => self.0.push(vec![origin]),
        }
    }

    pub(super) fn of(&self, state: u32) -> Origin {
        self.0[state as usize / Self::SEGMENT][state as usize % Self::SEGMENT]
    }
}
