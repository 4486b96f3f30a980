//! A slab with a free list.

use std::mem;

#[derive(Clone, Debug)]
pub enum Slot {
    Free { next: Option<usize> },
    Used(Box<Item>),
}

#[derive(Clone, Debug)]
pub struct Item {
    pinned: bool,
}

#[specula::state]
#[derive(Clone, Debug, Default)]
pub struct Slab {
    slots: Vec<Slot>,
    head: Option<usize>,
}

impl std::ops::Index<usize> for Slab {
    type Output = Slot;
    fn index(&self, key: usize) -> &Slot {
        &self.slots[key]
    }
}

impl Slab {
    #[specula::action]
    pub fn insert(&mut self, pinned: bool) -> Option<usize> {
        let used = Slot::Used(Box::new(Item { pinned }));
        let Some(key) = self.head else {
            return (self.slots.len() < 3).then(|| {
                self.slots.push(used);
                self.slots.len() - 1
            });
        };
        match mem::replace(&mut self.slots[key], used) {
            Slot::Free { next } => self.head = next,
            other => unreachable!("{other:?} is on the free list"),
        }
        Some(key)
    }

    #[specula::action(key in 0..3)]
    pub fn remove(&mut self, key: usize) {
        match self.slots.get_mut(key) {
            Some(Slot::Used(item)) if item.pinned => item.pinned = false,
            Some(slot @ Slot::Used(_)) => *slot = Slot::Free { next: self.head.replace(key) },
            Some(_) | None => (),
        }
    }

    #[specula::invariant]
    fn free_list_is_whole(&self) -> bool {
        let (mut length, mut cursor) = (0, self.head);
        while let Some(key) = cursor {
            let Slot::Free { next } = self[key] else { return false };
            (length, cursor) = (length + 1, next);
        }
        length == self.slots.iter().filter(|slot| matches!(slot, Slot::Free { .. })).count()
    }
}
