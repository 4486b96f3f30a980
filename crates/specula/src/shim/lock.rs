//! Locks. Only one actor runs, so a lock that was free just now can be taken by the user's own call.

use std::cell::Cell;
use std::sync::{Mutex, RwLock, TryLockError, TryLockResult};

use super::arrive;
use crate::observe::{Encoder, State};
use crate::record::{Opening, Site, address_of, with_context};
use crate::run::{self, Link};

thread_local! {
    /// If this thread's last synchronisation point took a lock: the addresses at which that lock's data may be.
    static LAST: Cell<(usize, usize)> = const { Cell::new(NOWHERE) };
}

const NOWHERE: (usize, usize) = (1, 0);

#[inline]
pub(super) fn forget_last() {
    LAST.set(NOWHERE);
}

pub(super) fn note_last<T: ?Sized>(lock: &T) {
    LAST.set((address_of(lock), address_of(lock) + size_of_val(lock)));
}

/// Whether the lock of `data` was taken at this thread's last synchronisation point.
pub(super) fn is_last<T: ?Sized>(data: &T) -> bool {
    let (first, last) = LAST.get();
    (first..=last).contains(&address_of(data))
}

/// What a call asks of a lock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// `lock()`, which is taken for a lock whatever its receiver, or `upgradable_read()`.
    Lock,
    Read,
    Write,
    TryLock,
    TryRead,
    TryWrite,
}

/// A lock whose state the scheduler can see.
pub trait Lock {
    /// Its `lock` gives a future, and the await is the synchronisation point.
    const IS_ASYNC: bool = false;

    fn is_free(&self, access: Access) -> bool;

    /// Called just before the lock is taken under a driver.
    fn prepare(&self, _: &Link) {}
}

pub(crate) fn even_if_poisoned<G>(attempt: TryLockResult<G>) -> Option<G> {
    match attempt {
        Ok(guard) => Some(guard),
        Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
        Err(TryLockError::WouldBlock) => None,
    }
}

impl<T: ?Sized> Lock for Mutex<T> {
    fn is_free(&self, _: Access) -> bool {
        // Now or never: at the end of a run, another actor's destructor may have the lock a moment later.
        even_if_poisoned(self.try_lock()).inspect(|guard| super::condvar::remember(self, guard)).is_some()
    }

    fn prepare(&self, link: &Link) {
        if link.owes_unpoisoning(address_of(self)) {
            self.clear_poison();
        }
    }
}

impl<T: ?Sized> Lock for RwLock<T> {
    fn is_free(&self, access: Access) -> bool {
        match access {
            Access::Read | Access::TryRead => even_if_poisoned(self.try_read()).is_some(),
            _ => even_if_poisoned(self.try_write()).is_some(),
        }
    }

    fn prepare(&self, link: &Link) {
        if link.owes_unpoisoning(address_of(self)) {
            self.clear_poison();
        }
    }
}

/// Follows every call that may have taken a lock; `data` records what the guard shows.
#[inline]
pub fn lock_taken(subject: Option<&dyn State>, data: impl FnOnce(&mut Encoder)) {
    with_context(|context| {
        if let Some((site, lock)) = context.taking.take() {
            context.hold(site, lock, subject, data);
        }
    });
}

#[inline]
fn before<L: Lock + ?Sized>(lock: &L, site: &'static Site, access: Access) {
    if matches!(access, Access::TryLock | Access::TryRead | Access::TryWrite) {
        super::start_step(site, None, Opening::Interval);
        note_last(lock);
        if let Some(link) = super::link() {
            link.note_try(site, !lock.is_free(access));
            lock.prepare(&link);
        }
        return;
    }
    if L::IS_ASYNC {
        return;
    }
    match arrive(site) {
        None if run::is_observing() && !lock.is_free(access) => return run::abandon(),
        None => return,
        Some(None) => {}
        Some(Some(link)) => {
            link.await_lock(site, &|| lock.is_free(access));
            lock.prepare(&link);
        }
    }
    note_last(lock);
    with_context(|context| context.taking = Some((site, address_of(lock))));
}

pub(crate) mod probes {
    use std::ops::Deref;
    use std::sync::{LockResult, PoisonError};

    use super::{Access, Lock, arrive, before};
    use crate::observe::{Encoder, Observe, Probe};
    use crate::record::{Opening, Site, with_context};
    use crate::shim::through_deref;

    through_deref! {
        [Lock0 Lock1 Lock2 Lock3], Lock,
        fn specula_lock(site: &'static Site, access: Access) -> (),
        |lock| before(lock, site, access)
    }

    pub trait UnknownLock {
        /// An unknown lock is still a place to switch. If it then blocks, the watchdog fires.
        fn specula_lock(&self, site: &'static Site, access: Access) {
            if access == Access::Lock && arrive(site).is_some() {
                super::LAST.set((0, usize::MAX));
                with_context(|context| context.taking = Some((site, usize::MAX)));
            } else if access == Access::TryLock {
                crate::shim::start_step(site, None, Opening::Interval);
            }
        }
    }

    impl<T: ?Sized> UnknownLock for Probe<'_, T> {}

    pub trait PoisonableGuard<'a, T: ?Sized> {
        fn specula_guarded(&self) -> &'a T;
    }

    impl<'a, G: Deref> PoisonableGuard<'a, G::Target> for &&Probe<'a, LockResult<G>> {
        fn specula_guarded(&self) -> &'a G::Target {
            self.0.as_ref().unwrap_or_else(PoisonError::get_ref)
        }
    }

    pub trait Guard<'a, T: ?Sized> {
        fn specula_guarded(&self) -> &'a T;
    }

    impl<'a, G: Deref> Guard<'a, G::Target> for &Probe<'a, G> {
        fn specula_guarded(&self) -> &'a G::Target {
            self.0
        }
    }

    pub struct Unseen;

    impl Observe for Unseen {
        fn observe(&self, out: &mut Encoder) {
            out.unknown();
        }
    }

    pub trait NoGuard {
        fn specula_guarded(&self) -> &'static Unseen {
            &Unseen
        }
    }

    impl<G> NoGuard for Probe<'_, G> {}
}
