//! A queue as firmware writes it: a bounded deque behind a lock of its own making.

#![no_std]

use core::cell::{RefCell, UnsafeCell};

use heapless::Deque;

const MENDED: bool = false;

struct Critical<T>(UnsafeCell<T>);

impl<T> Critical<T> {
    fn enter<R>(&self, work: impl FnOnce(&T) -> R) -> R {
        let content = self.0.get() as *const T;
        work(unsafe { &*content })
    }
}

#[specula::state]
pub struct Keys {
    #[specula(with = |it| it.enter(|keys| keys.borrow().iter().fold(0u8, |all, key| all * 3 + key)))]
    pressed: Critical<RefCell<Deque<u8, 2>>>,
}

impl Default for Keys {
    fn default() -> Keys {
        Keys { pressed: Critical(UnsafeCell::new(RefCell::new(Deque::new()))) }
    }
}

impl Keys {
    fn with<R>(&self, work: impl FnOnce(&mut Deque<u8, 2>) -> R) -> R {
        self.pressed.enter(|keys| work(&mut keys.borrow_mut()))
    }

    #[specula::action(key in 1..=2)]
    pub fn press(&self, key: u8) -> Result<(), u8> {
        self.with(|keys| keys.push_back(key))
    }

    #[specula::action(key in 1..=2)]
    pub fn interrupt(&self, key: u8) {
        self.with(|keys| {
            if MENDED && keys.is_full() {
                keys.pop_back();
            }
            keys.push_front(key).unwrap();
        })
    }

    #[specula::action]
    pub fn read(&self) -> Option<u8> {
        self.with(|keys| keys.pop_front())
    }

    #[specula::action]
    pub fn swap_ends(&self) {
        self.with(|keys| {
            let Some((first, last)) = keys.front().copied().zip(keys.back().copied()) else { return };
            *keys.front_mut().unwrap() = last;
            *keys.back_mut().unwrap() = first;
        })
    }

    #[specula::action]
    pub fn invert(&self) {
        self.with(|keys| keys.iter_mut().for_each(|key| *key = 3 - *key))
    }

    #[specula::action]
    pub fn flush(&self) -> (bool, usize) {
        self.with(|keys| {
            let before = (keys.is_empty(), keys.capacity() - keys.len());
            keys.clear();
            before
        })
    }

    #[specula::invariant]
    fn every_key_exists(&self) -> bool {
        self.with(|keys| keys.iter().all(|key| (1..=2).contains(key)))
    }
}
