//! Values that `From` puts into a holder, `Cow`, and sizes.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::sync::{Arc, Mutex};

#[specula::state]
#[derive(Clone, Debug, Default)]
pub struct Wrappers {
    items: Vec<u8>,
    last: Option<u8>,
}

fn without_zeros(items: &[u8]) -> Cow<'_, [u8]> {
    if items.contains(&0) {
        Cow::Owned(items.iter().copied().filter(|item| *item != 0).collect())
    } else {
        Cow::Borrowed(items)
    }
}

impl Wrappers {
    #[specula::action(item in 0..3)]
    pub fn push(&mut self, item: u8) {
        if self.items.len() < 2 {
            self.items.push(item);
            self.last = item.into();
        }
    }

    #[specula::action(item in 0..2)]
    pub fn wrap(&self, item: u8) -> (u8, bool, [u8; 4], usize) {
        let atomic: AtomicU8 = 200.into();
        let (flag, lock) = (AtomicBool::from(item > 0), Mutex::from(item));
        let (cell, checked, counted): (Cell<u8>, RefCell<u8>, Rc<u8>) = (item.into(), 7.into(), item.into());
        let shared: Arc<[u8]> = self.items.clone().into();
        let again: Arc<[u8]> = Arc::from(shared);
        let contents = [lock.into_inner().unwrap(), cell.get(), checked.into_inner(), *counted];
        (atomic.into_inner() + 55 * item, flag.into_inner(), contents, again.len())
    }

    #[specula::action]
    pub fn copy_on_write(&mut self) -> (Vec<u8>, usize, String, bool) {
        let mut kept = without_zeros(&self.items);
        kept.to_mut().push(9);
        let mut name: Cow<'_, str> = if self.last.is_some() { "some".into() } else { Cow::default() };
        let is_some = name == "some";
        name.to_mut().push('!');
        (kept.into_owned(), self.items.len(), name.into_owned(), is_some)
    }

    #[specula::action]
    pub fn sizes(&self) -> [usize; 4] {
        [std::mem::size_of::<u32>(), size_of::<usize>(), size_of::<bool>(), size_of::<char>()]
    }

    #[specula::invariant]
    fn the_last_is_known(&self) -> bool {
        self.last == self.items.last().copied()
    }
}
