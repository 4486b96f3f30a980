//! The slots of one path. Each fork copies them, so they are shared in chunks.

use std::rc::Rc;

use super::{Slot, Value};

const CHUNK: usize = 32;

#[derive(Clone, Default)]
pub(crate) struct Slots<'a>(Vec<Rc<Vec<Rc<Slot<'a>>>>>);

impl<'a> Slots<'a> {
    pub(crate) fn len(&self) -> usize {
        self.0.last().map_or(0, |last| (self.0.len() - 1) * CHUNK + last.len())
    }

    pub(crate) fn get(&self, at: usize) -> Option<&Rc<Slot<'a>>> {
        self.0.get(at / CHUNK)?.get(at % CHUNK)
    }

    pub(super) fn push(&mut self, slot: Slot<'a>) {
        match self.0.last_mut().filter(|last| last.len() < CHUNK) {
            Some(last) => Rc::make_mut(last).push(Rc::new(slot)),
            None => self.0.push(Rc::new(vec![Rc::new(slot)])),
        }
    }

    pub(super) fn set(&mut self, at: usize, value: Value<'a>) {
        Rc::make_mut(&mut Rc::make_mut(&mut self.0[at / CHUNK])[at % CHUNK]).value = value;
    }

    pub(super) fn truncate(&mut self, length: usize) {
        if length < self.len() {
            self.0.truncate(length.div_ceil(CHUNK));
            if let Some(last) = self.0.last_mut().filter(|_| !length.is_multiple_of(CHUNK)) {
                Rc::make_mut(last).truncate(length % CHUNK);
            }
        }
    }

    /// The slots of both that have been written in one since they parted.
    pub(super) fn differences(&self, other: &Slots<'a>) -> Vec<usize> {
        let mut found = Vec::new();
        for (chunk, (ours, theirs)) in self.0.iter().zip(&other.0).enumerate() {
            if !Rc::ptr_eq(ours, theirs) {
                let differs = |at: &usize| !Rc::ptr_eq(&ours[*at], &theirs[*at]);
                found.extend((0..ours.len().min(theirs.len())).filter(differs).map(|at| chunk * CHUNK + at));
            }
        }
        found
    }
}

impl<'a> std::ops::Index<usize> for Slots<'a> {
    type Output = Rc<Slot<'a>>;

    fn index(&self, at: usize) -> &Rc<Slot<'a>> {
        &self.0[at / CHUNK][at % CHUNK]
    }
}
