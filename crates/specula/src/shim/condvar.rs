//! Condition variables. Under a driver a wait is simulated, and which waiter wakes is a decision.

use std::alloc::Layout;
use std::cell::RefCell;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::{Condvar, LockResult, Mutex, MutexGuard, OnceLock, PoisonError, WaitTimeoutResult};
use std::time::{Duration, Instant};

use super::lock::{Access, Lock, is_last, note_last};
use crate::observe::{Observe, State};
use crate::record::{Opening, Site, address_of, with_context};
use crate::run::{Link, Wait};

thread_local! {
    /// The mutexes that annotated code took on this thread: the address and layout of the data, and the mutex.
    static TAKEN: RefCell<Vec<(usize, Layout, *const ())>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn remember<T: ?Sized>(mutex: &Mutex<T>, own_guard: &MutexGuard<'_, T>) {
    let (data, layout) = (address_of::<T>(own_guard), Layout::for_value::<T>(own_guard));
    _ = TAKEN.try_with(|taken| {
        taken.borrow_mut().retain(|(known, ..)| *known != data);
        taken.borrow_mut().push((data, layout, std::ptr::from_ref(mutex).cast()));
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

/// A condition variable that the scheduler can simulate.
pub trait AsCondvar {}

impl AsCondvar for Condvar {}

/// Stands in for a condition variable in one call.
pub struct Waiter<'a, C> {
    pub(super) real: &'a C,
    site: &'static Site,
    subject: Option<&'a dyn State>,
}

impl<C> Waiter<'_, C> {
    /// Ends the step before the wait, and gives the driver's link if a driver runs this.
    pub(super) fn begin<T: ?Sized>(&self, data: &T) -> Option<Rc<Link>> {
        // The lock does not keep others from changing what was read elsewhere, and notifying, before the wait
        // begins. So going to sleep is a step of its own then.
        if !is_last(data) && with_context(|context| context.is_atomic()) == Some(false) {
            super::start_step(self.site, self.subject, Opening::Interval);
        }
        with_context(
            |context| if context.is_atomic() { context.pass(self.site) } else { context.make_way() },
        );
        super::link()
    }

    /// Waits, with `mutex` given up, until it can be taken again. Says whether the time ran out.
    pub(super) fn simulate(&self, link: &Link, may_time_out: bool, mutex: &(impl Lock + ?Sized)) -> bool {
        let timed_out = link.await_notification(self.site, address_of(self.real), may_time_out);
        link.await_lock(self.site, &|| mutex.is_free(Access::Lock));
        mutex.prepare(link);
        timed_out
    }

    /// Starts the step after the wait.
    pub(super) fn end<T: ?Sized>(&self, data: &T, timed_out: Option<bool>) {
        note_last(data);
        with_context(|context| {
            context.hold(self.site, usize::MAX, self.subject, |out| out.unknown());
            timed_out.inspect(|timed_out| _ = context.argument("timed_out", |out| timed_out.observe(out)));
        });
    }
}

type Timed<'g, T> = LockResult<(MutexGuard<'g, T>, WaitTimeoutResult)>;

fn timed<T>(guard: LockResult<MutexGuard<'_, T>>, timed_out: bool) -> Timed<'_, T> {
    let result = timeout_result(timed_out);
    guard.map(|guard| (guard, result)).map_err(|poisoned| PoisonError::new((poisoned.into_inner(), result)))
}

impl Waiter<'_, Condvar> {
    fn block<'g, T>(
        &self,
        guard: MutexGuard<'g, T>,
        timeout: Option<Duration>,
    ) -> (LockResult<MutexGuard<'g, T>>, bool) {
        let outcome = match (self.begin(&*guard).zip(mutex_of(&guard)), timeout) {
            (Some((link, mutex)), _) => {
                drop(guard);
                let timed_out = self.simulate(&link, timeout.is_some(), mutex);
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
        self.end(&**outcome.0.as_ref().unwrap_or_else(PoisonError::get_ref), timeout.map(|_| outcome.1));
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
        let started = super::link().is_none().then(Instant::now);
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

/// Says how many of a driver's actors it woke.
pub(super) fn notify(condvar: usize, all: bool) -> usize {
    super::link().map_or(0, |link| link.notify(Wait::Condvar(condvar), all))
}

/// The stand-in for any other receiver. It has no value; its methods diverge so that the borrow checker
/// does not count the arguments as moved in the branch that calls them.
pub enum NoCondvar {}

macro_rules! diverging {
    ($($method:ident($($argument:ident),*))*) => {$(
        pub fn $method<$($argument),*>(self, $(_: $argument),*) -> ! {
            match self {}
        }
    )*};
}

impl NoCondvar {
    diverging! {
        wait(G) wait_timeout(G, D) wait_for(G, D) wait_until(G, D) wait_timeout_while(G, D, F) notify_one() notify_all()
    }

    // A closure's parameter needs a type even in code that never runs. These fit a wrapper of `parking_lot`'s.
    pub fn wait_while<G: Deref>(self, _: &mut G, _: impl FnMut(&mut G::Target) -> bool) -> ! {
        match self {}
    }

    pub fn wait_while_for<G: Deref, D>(self, _: &mut G, _: impl FnMut(&mut G::Target) -> bool, _: D) -> ! {
        match self {}
    }

    pub fn wait_while_until<G: Deref, D>(self, _: &mut G, _: impl FnMut(&mut G::Target) -> bool, _: D) -> ! {
        match self {}
    }
}

pub(crate) mod probes {
    use std::ops::Deref;

    use super::{AsCondvar, NoCondvar, Waiter};
    use crate::observe::{Probe, State};
    use crate::record::Site;

    macro_rules! condvars {
        ($($name:ident for $probe:ty, [$($bound:tt)*], $condvar:ty;)*) => {$(
            pub trait $name<'a, C> {
                fn specula_condvar(&self, site: &'static Site, subject: Option<&'a dyn State>) -> Option<Waiter<'a, C>>;
            }

            impl<'a, T: $($bound)*> $name<'a, $condvar> for $probe {
                fn specula_condvar(&self, site: &'static Site, subject: Option<&'a dyn State>) -> Option<Waiter<'a, $condvar>> {
                    Some(Waiter { real: self.0, site, subject })
                }
            }
        )*};
    }

    condvars! {
        Condvar0 for &&&&Probe<'a, T>, [AsCondvar], T;
        Condvar1 for &&&Probe<'a, T>, [Deref<Target = C>, C: AsCondvar], C;
        Condvar2 for &&Probe<'a, T>, [Deref<Target: Deref<Target = C>>, C: AsCondvar], C;
        Condvar3 for &Probe<'a, T>, [Deref<Target: Deref<Target: Deref<Target = C>>>, C: AsCondvar], C;
    }

    pub trait IsNotCondvar {
        fn specula_condvar(&self, _: &'static Site, _: Option<&dyn State>) -> Option<NoCondvar> {
            None
        }
    }

    impl<T: ?Sized> IsNotCondvar for Probe<'_, T> {}
}

#[test]
fn a_mutex_that_was_seen_free_can_be_waited_on_whoever_takes_it_next() {
    let mutex = Mutex::new(0);
    assert!(mutex.is_free(Access::Lock));
    assert!(mutex_of(&mutex.lock().unwrap()).is_some_and(|found| std::ptr::eq(found, &mutex)));
}
