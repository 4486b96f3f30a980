//! Cells for what a driver owns.

use std::ops::{Deref, DerefMut};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::record::with_context;
use crate::run;

/// An object of a driver's that one actor at a time can change, replace or drop.
pub struct Owned<T> {
    content: Mutex<Content<T>>,
    given_back: Condvar,
}

struct Content<T> {
    object: Option<Box<T>>,
    /// A guard has the object.
    is_lent: bool,
}

/// Access to an [`Owned`] object. It holds no lock, so a task can keep it across an await and stay `Send`.
pub struct OwnedGuard<'a, T> {
    object: Option<Box<T>>,
    home: &'a Owned<T>,
}

impl<T> Owned<T> {
    /// Only the empty cell outlives the run.
    pub(super) fn leak(value: T) -> &'static Owned<T> {
        let content = Mutex::new(Content { object: Some(Box::new(value)), is_lent: false });
        Box::leak(Box::new(Owned { content, given_back: Condvar::new() }))
    }

    fn content(&self) -> MutexGuard<'_, Content<T>> {
        self.content.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn lend(&self, content: &mut Content<T>) -> Option<OwnedGuard<'_, T>> {
        let object = content.object.take()?;
        content.is_lent = true;
        Some(OwnedGuard { object: Some(object), home: self })
    }

    /// Waits until no guard has the object.
    fn cell(&self) -> MutexGuard<'_, Content<T>> {
        let is_free = || !self.content().is_lent;
        let link = with_context(|context| {
            (!context.is_atomic()).then(|| context.make_way());
            context.link().map(|link| (link, context.is_atomic()))
        });
        match link.flatten() {
            Some((link, atomic)) => {
                (!atomic).then(|| link.yield_if_spent());
                link.await_free(&is_free);
            }
            None if run::is_observing() && !is_free() => run::abandon(),
            None => {}
        }
        self.given_back.wait_while(self.content(), |it| it.is_lent).unwrap_or_else(PoisonError::into_inner)
    }

    /// The object. A thread or task lets others move first.
    ///
    /// # Panics
    /// If it has been taken.
    #[track_caller]
    pub fn get(&self) -> OwnedGuard<'_, T> {
        let guard = self.lend(&mut self.cell());
        guard.expect("the driver uses an object that it has taken; guard the call with `is_present`")
    }

    /// Takes the object out, for instance to drop it.
    pub fn take(&self) -> Option<T> {
        let taken = self.cell().object.take();
        spend_turn();
        taken.map(|boxed| *boxed)
    }

    /// Puts an object in, and gives back the one that was there.
    pub fn replace(&self, value: T) -> Option<T> {
        let replaced = self.cell().object.replace(Box::new(value));
        spend_turn();
        replaced.map(|boxed| *boxed)
    }

    /// Whether the object has not been taken.
    pub fn is_present(&self) -> bool {
        let content = self.content();
        content.is_lent || content.object.is_some()
    }

    pub(super) fn take_now(&self) -> Option<Box<T>> {
        self.content().object.take()
    }

    /// `Err` while a parked actor holds the object, `None` if it has been taken.
    pub(super) fn peek(&self) -> Result<Option<OwnedGuard<'_, T>>, ()> {
        let mut content = self.content();
        if content.is_lent { Err(()) } else { Ok(self.lend(&mut content)) }
    }

    #[doc(hidden)]
    pub fn __like(&self) -> Option<&T> {
        None
    }
}

/// Using the object is a step even if no marked code ran, so others may move before the next one.
fn spend_turn() {
    with_context(|context| context.link().iter().for_each(|link| link.spend()));
}

impl<T> Drop for OwnedGuard<'_, T> {
    fn drop(&mut self) {
        spend_turn();
        *self.home.content() = Content { object: self.object.take(), is_lent: false };
        self.home.given_back.notify_all();
    }
}

impl<T> Deref for OwnedGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.object.as_ref().expect("a guard is made only for a full cell")
    }
}

impl<T> DerefMut for OwnedGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.object.as_mut().expect("a guard is made only for a full cell")
    }
}

/// A variable of the driver's own. Using it is part of the step under way: nobody else moves first.
pub struct Ghost<T>(Mutex<T>);

impl<T> Ghost<T> {
    pub(super) fn leak(value: T) -> &'static Ghost<T> {
        Box::leak(Box::new(Ghost(Mutex::new(value))))
    }

    /// Reads or changes the value. `work` should not call the code under test.
    pub fn update<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// A copy of the value.
    pub fn get(&self) -> T
    where
        T: Clone,
    {
        self.update(|value| value.clone())
    }
}
