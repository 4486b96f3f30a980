//! The locks and the condition variable of `parking_lot`.

use std::time::{Duration, Instant};

use parking_lot::lock_api::{self, RawMutex};
use parking_lot::{Condvar, Mutex, MutexGuard, RwLock, WaitTimeoutResult};

use super::condvar::{AsCondvar, Waiter, notify};
use super::lock::{Access, Lock};
use crate::record::address_of;

impl<R: RawMutex, T: ?Sized> Lock for lock_api::Mutex<R, T> {
    fn is_free(&self, _: Access) -> bool {
        !self.is_locked()
    }
}

impl<T: ?Sized> Lock for RwLock<T> {
    fn is_free(&self, access: Access) -> bool {
        match access {
            Access::Read | Access::TryRead => self.try_read().is_some(),
            Access::Lock | Access::TryLock => self.try_upgradable_read().is_some(),
            Access::Write | Access::TryWrite => !self.is_locked(),
        }
    }
}

impl AsCondvar for Condvar {}

/// There is no constructor, so each value comes from a real wait on a private condition variable.
fn timeout_result(timed_out: bool) -> WaitTimeoutResult {
    Condvar::new().wait_while_for(&mut Mutex::new(()).lock(), |()| timed_out, Duration::ZERO)
}

/// When a wait is over, outside a driver. A duration too long for the clock never is.
type Deadline = Option<Instant>;

impl Waiter<'_, Condvar> {
    /// Says whether the time ran out.
    fn block<T: ?Sized>(&self, guard: &mut MutexGuard<'_, T>, deadline: Option<Deadline>) -> bool {
        let mutex = MutexGuard::mutex(guard);
        let timed_out = match (self.begin(&**guard), deadline.flatten()) {
            (Some(link), _) => {
                MutexGuard::unlocked(guard, || self.simulate(&link, deadline.is_some(), mutex))
            }
            (None, Some(deadline)) => self.real.wait_until(guard, deadline).timed_out(),
            (None, None) => {
                self.real.wait(guard);
                false
            }
        };
        self.end(&**guard, deadline.map(|_| timed_out));
        timed_out
    }

    fn block_while<T: ?Sized>(
        &self,
        guard: &mut MutexGuard<'_, T>,
        mut condition: impl FnMut(&mut T) -> bool,
        deadline: Option<Deadline>,
    ) -> WaitTimeoutResult {
        let mut timed_out = false;
        while !timed_out && condition(guard) {
            timed_out = self.block(guard, deadline);
        }
        timeout_result(timed_out)
    }

    pub fn wait<T: ?Sized>(self, guard: &mut MutexGuard<'_, T>) {
        self.block(guard, None);
    }

    pub fn wait_for<T: ?Sized>(self, guard: &mut MutexGuard<'_, T>, timeout: Duration) -> WaitTimeoutResult {
        timeout_result(self.block(guard, Some(Instant::now().checked_add(timeout))))
    }

    pub fn wait_until<T: ?Sized>(
        self,
        guard: &mut MutexGuard<'_, T>,
        deadline: Instant,
    ) -> WaitTimeoutResult {
        timeout_result(self.block(guard, Some(Some(deadline))))
    }

    pub fn wait_while<T: ?Sized>(self, guard: &mut MutexGuard<'_, T>, condition: impl FnMut(&mut T) -> bool) {
        self.block_while(guard, condition, None);
    }

    pub fn wait_while_for<T: ?Sized>(
        self,
        guard: &mut MutexGuard<'_, T>,
        condition: impl FnMut(&mut T) -> bool,
        timeout: Duration,
    ) -> WaitTimeoutResult {
        self.block_while(guard, condition, Some(Instant::now().checked_add(timeout)))
    }

    pub fn wait_while_until<T: ?Sized>(
        self,
        guard: &mut MutexGuard<'_, T>,
        condition: impl FnMut(&mut T) -> bool,
        deadline: Instant,
    ) -> WaitTimeoutResult {
        self.block_while(guard, condition, Some(Some(deadline)))
    }

    pub fn notify_one(self) -> bool {
        notify(address_of(self.real), false) > 0 || self.real.notify_one()
    }

    pub fn notify_all(self) -> usize {
        notify(address_of(self.real), true) + self.real.notify_all()
    }
}
