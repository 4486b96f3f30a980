//! Cells for what a driver owns.

use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::record::with_context;
use crate::run;
use crate::shim::even_if_poisoned;

/// An object of a driver's that one actor at a time can change, replace or drop.
pub struct Owned<T>(Mutex<Option<Box<T>>>);

/// Access to an [`Owned`] object.
pub struct OwnedGuard<'a, T>(MutexGuard<'a, Option<Box<T>>>);

impl<T> Owned<T> {
    /// Only the empty cell outlives the run.
    pub(super) fn leak(value: T) -> &'static Owned<T> {
        Box::leak(Box::new(Owned(Mutex::new(Some(Box::new(value))))))
    }

    fn cell(&self) -> MutexGuard<'_, Option<Box<T>>> {
        let is_free = || even_if_poisoned(self.0.try_lock()).is_some();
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
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The object. A thread or task lets others move first.
    ///
    /// # Panics
    /// If it has been taken.
    #[track_caller]
    pub fn get(&self) -> OwnedGuard<'_, T> {
        let cell = self.cell();
        assert!(
            cell.is_some(),
            "the driver uses an object that it has taken; guard the call with `is_present`"
        );
        OwnedGuard(cell)
    }

    /// Takes the object out, for instance to drop it.
    pub fn take(&self) -> Option<T> {
        let taken = self.cell().take();
        spend_turn();
        taken.map(|boxed| *boxed)
    }

    /// Puts an object in, and gives back the one that was there.
    pub fn replace(&self, value: T) -> Option<T> {
        let replaced = self.cell().replace(Box::new(value));
        spend_turn();
        replaced.map(|boxed| *boxed)
    }

    /// Whether the object has not been taken.
    pub fn is_present(&self) -> bool {
        even_if_poisoned(self.0.try_lock()).is_none_or(|cell| cell.is_some())
    }

    pub(super) fn take_now(&self) -> Option<Box<T>> {
        even_if_poisoned(self.0.try_lock())?.take()
    }

    /// `Err` while a parked actor holds the object, `None` if it has been taken.
    pub(super) fn peek(&self) -> Result<Option<OwnedGuard<'_, T>>, ()> {
        let cell = even_if_poisoned(self.0.try_lock()).ok_or(())?;
        Ok(cell.is_some().then(|| OwnedGuard(cell)))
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
    }
}

impl<T> Deref for OwnedGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("a guard is made only for a full cell")
    }
}

impl<T> DerefMut for OwnedGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().expect("a guard is made only for a full cell")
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
