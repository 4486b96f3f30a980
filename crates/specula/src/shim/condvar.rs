//! Condition variables. Under a driver a wait is simulated, and which waiter wakes is a decision.

use std::alloc::Layout;
use std::cell::RefCell;
use std::sync::{Condvar, LockResult, Mutex, MutexGuard, OnceLock, PoisonError, WaitTimeoutResult};
use std::time::{Duration, Instant};

use super::lock::{Access, Lock, even_if_poisoned};
use crate::observe::State;
use crate::record::{Site, address_of, with_context};

thread_local! {
    /// The mutexes that annotated code took on this thread: the address and layout of the data, and the mutex.
    static TAKEN: RefCell<Vec<(usize, Layout, *const ())>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn remember<T>(mutex: &Mutex<T>) {
    let Some(data) = even_if_poisoned(mutex.try_lock()).map(|guard| address_of::<T>(&guard)) else { return };
    _ = TAKEN.try_with(|taken| {
        taken.borrow_mut().retain(|(known, ..)| *known != data);
        taken.borrow_mut().push((data, Layout::new::<T>(), std::ptr::from_ref(mutex).cast()));
    });
}

/// A simulated wait must give the lock back and take it again, and `std` has no way from a guard to its mutex.
#[allow(unsafe_code)]
fn mutex_of<'a, T>(guard: &MutexGuard<'a, T>) -> Option<&'a Mutex<T>> {
    let key = (address_of::<T>(guard), Layout::new::<T>());
    let mutex = TAKEN
        .with_borrow(|taken| taken.iter().find(|entry| (entry.0, entry.1) == key).map(|entry| entry.2))?;
    // SAFETY: the layout of the data fixes its offset in a mutex, so `mutex` is the address of the mutex that
    // `guard` belongs to, and the guard's lifetime shows that this mutex is alive and shared for 'a.
    Some(unsafe { &*mutex.cast::<Mutex<T>>() })
}

/// `std` gives no constructor, so each value comes from a real wait on a private condition variable.
fn timeout_result(timed_out: bool) -> WaitTimeoutResult {
    static RESULTS: OnceLock<[WaitTimeoutResult; 2]> = OnceLock::new();
    let wait = |condition: bool| {
        let mutex = Mutex::new(());
        let guard = mutex.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = Condvar::new().wait_timeout_while(guard, Duration::ZERO, |()| condition);
        waited.unwrap_or_else(PoisonError::into_inner).1
    };
    RESULTS.get_or_init(|| [wait(false), wait(true)])[usize::from(timed_out)]
}

/// Stands in for a `Condvar` in one call.
pub struct StdCondvar<'a> {
    real: &'a Condvar,
    site: &'static Site,
    subject: Option<&'a dyn State>,
}

type Timed<'g, T> = LockResult<(MutexGuard<'g, T>, WaitTimeoutResult)>;

fn timed<T>(guard: LockResult<MutexGuard<'_, T>>, timed_out: bool) -> Timed<'_, T> {
    let result = timeout_result(timed_out);
    guard.map(|guard| (guard, result)).map_err(|poisoned| PoisonError::new((poisoned.into_inner(), result)))
}

impl StdCondvar<'_> {
    fn block<'g, T>(
        &self,
        guard: MutexGuard<'g, T>,
        timeout: Option<Duration>,
    ) -> (LockResult<MutexGuard<'g, T>>, bool) {
        let link = with_context(|context| {
            if context.is_atomic() {
                context.pass(self.site)
            } else {
                context.make_way()
            }
            context.link()
        });
        let outcome = match (link.flatten().zip(mutex_of(&guard)), timeout) {
            (Some((link, mutex)), _) => {
                drop(guard);
                let timed_out = link.await_notification(self.site, address_of(self.real), timeout.is_some());
                link.await_lock(self.site, &|| mutex.is_free(Access::Lock));
                (mutex.lock(), timed_out)
            }
            (None, None) => (self.real.wait(guard), false),
            (None, Some(timeout)) => match self.real.wait_timeout(guard, timeout) {
                Ok((guard, result)) => (Ok(guard), result.timed_out()),
                Err(poisoned) => {
                    let (guard, result) = poisoned.into_inner();
                    (Err(PoisonError::new(guard)), result.timed_out())
                }
            },
        };
        with_context(|context| {
            context.hold(self.site, usize::MAX, self.subject, |out| out.unknown());
            if timeout.is_some() {
                context.argument("timed_out", |out| crate::observe::Observe::observe(&outcome.1, out));
            }
        });
        outcome
    }

    pub fn wait<'g, T>(self, guard: MutexGuard<'g, T>) -> LockResult<MutexGuard<'g, T>> {
        self.block(guard, None).0
    }

    pub fn wait_while<'g, T>(
        self,
        mut guard: MutexGuard<'g, T>,
        mut condition: impl FnMut(&mut T) -> bool,
    ) -> LockResult<MutexGuard<'g, T>> {
        while condition(&mut guard) {
            guard = self.block(guard, None).0?;
        }
        Ok(guard)
    }

    pub fn wait_timeout<T>(self, guard: MutexGuard<'_, T>, timeout: Duration) -> Timed<'_, T> {
        let (guard, timed_out) = self.block(guard, Some(timeout));
        timed(guard, timed_out)
    }

    pub fn wait_timeout_while<T>(
        self,
        mut guard: MutexGuard<'_, T>,
        timeout: Duration,
        mut condition: impl FnMut(&mut T) -> bool,
    ) -> Timed<'_, T> {
        // Under a driver only the scheduler decides when the time is up.
        let started = with_context(|context| context.link()).flatten().is_none().then(Instant::now);
        let mut timed_out = false;
        while condition(&mut guard) {
            let left = timeout.checked_sub(started.map_or(Duration::ZERO, |started| started.elapsed()));
            let Some(left) = left.filter(|_| !timed_out) else { return timed(Ok(guard), true) };
            (guard, timed_out) = match self.block(guard, Some(left)) {
                (Ok(guard), timed_out) => (guard, timed_out),
                (poisoned, timed_out) => return timed(poisoned, timed_out),
            };
        }
        timed(Ok(guard), false)
    }

    pub fn notify_one(self) {
        notify(address_of(self.real), false);
        self.real.notify_one();
    }

    pub fn notify_all(self) {
        notify(address_of(self.real), true);
        self.real.notify_all();
    }
}

fn notify(condvar: usize, all: bool) {
    if let Some(link) = with_context(|context| context.link()).flatten() {
        link.notify(condvar, all);
    }
}

pub trait AsStdCondvar {
    fn as_condvar(&self) -> &Condvar;
}

impl AsStdCondvar for Condvar {
    fn as_condvar(&self) -> &Condvar {
        self
    }
}

/// The stand-in for any other receiver. It has no value; its methods diverge so that the borrow checker
/// does not count the arguments as moved in the branch that calls them.
pub enum NoCondvar {}

impl NoCondvar {
    pub fn wait<G>(self, _: G) -> ! {
        match self {}
    }

    pub fn wait_while<G: std::ops::Deref>(self, _: &mut G, _: impl FnMut(&mut G::Target) -> bool) -> ! {
        match self {}
    }

    pub fn wait_timeout<G, D>(self, _: G, _: D) -> ! {
        match self {}
    }

    pub fn wait_timeout_while<G, D, F>(self, _: G, _: D, _: F) -> ! {
        match self {}
    }

    pub fn notify_one(self) -> ! {
        match self {}
    }

    pub fn notify_all(self) -> ! {
        match self {}
    }
}

pub(crate) mod probes {
    use std::ops::Deref;

    use super::{AsStdCondvar, NoCondvar, StdCondvar};
    use crate::observe::{Probe, State};
    use crate::record::Site;
    use crate::shim::through_deref;

    through_deref! {
        [Condvar0 Condvar1 Condvar2 Condvar3], AsStdCondvar,
        fn specula_condvar(site: &'static Site, subject: Option<&'a dyn State>) -> Option<StdCondvar<'a>>,
        |condvar| Some(StdCondvar { real: condvar.as_condvar(), site, subject })
    }

    pub trait IsNotCondvar {
        fn specula_condvar(&self, _: &'static Site, _: Option<&dyn State>) -> Option<NoCondvar> {
            None
        }
    }

    impl<T: ?Sized> IsNotCondvar for Probe<'_, T> {}
}
