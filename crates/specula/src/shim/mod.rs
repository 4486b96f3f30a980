//! What the macros put at each synchronisation point. The user's own call stays in place wherever it can,
//! so that its types do not change; a shim before it waits for the actor's turn.

mod channel;
mod condvar;
mod future;
mod lock;
#[cfg(feature = "parking_lot")]
mod parking_lot;
mod question_mark;
mod spawn;
#[cfg(feature = "tokio")]
mod tokio;

use std::rc::Rc;
use std::sync::atomic::Ordering;

pub use channel::Slot;
pub use future::Awaited;
pub(crate) use lock::even_if_poisoned;
pub use lock::{Access, lock_taken};
pub use question_mark::{Branch, FromResidual};
pub use spawn::Spawn;

use crate::observe::{Observe, Probe, State};
use crate::record::{Opening, Site, with_context};
use crate::run::Link;

pub(crate) mod probes {
    pub use super::channel::probes::{
        Blocking0 as _, Blocking1 as _, Blocking2 as _, Blocking3 as _, NeverBlocks as _,
    };
    pub use super::channel::probes::{
        Channel0 as _, Channel1 as _, Channel2 as _, Channel3 as _, IsNotChannel as _,
    };
    pub use super::condvar::probes::{
        Condvar0 as _, Condvar1 as _, Condvar2 as _, Condvar3 as _, IsNotCondvar as _,
    };
    pub use super::lock::probes::{Guard as _, NoGuard as _, PoisonableGuard as _};
    pub use super::lock::probes::{Lock0 as _, Lock1 as _, Lock2 as _, Lock3 as _, UnknownLock as _};
    pub use super::spawn::OtherSpawn as _;
    #[cfg(feature = "tokio")]
    pub use super::tokio::TokioSpawn as _;
    pub use super::{Borrow as _, IsNotOrdering as _, IsOrdering as _};
}

/// Implements a probe's method for receivers that reach `$target` through up to three `Deref`s, as
/// method calls do. Each depth needs a trait of its own, and is tried before the deeper ones.
macro_rules! through_deref {
    ($names:tt, $target:path, fn $method:ident($($arg:ident: $type:ty),*) -> $out:ty, |$found:ident| $body:expr) => {
        $crate::shim::through_deref!(@all $names [$target] { $method ($($arg: $type),*) $out, $found $body });
    };
    (@all [$t0:ident $t1:ident $t2:ident $t3:ident] [$target:path] $rest:tt) => {
        $crate::shim::through_deref!(@one $t0 [&&&&Probe<'a, T>] [*] [T: ?Sized + $target] $rest);
        $crate::shim::through_deref!(@one $t1 [&&&Probe<'a, T>] [* *] [T: ?Sized + Deref<Target: $target>] $rest);
        $crate::shim::through_deref!(@one $t2 [&&Probe<'a, T>] [* * *] [T: ?Sized + Deref<Target: Deref<Target: $target>>] $rest);
        $crate::shim::through_deref!(
            @one $t3 [&Probe<'a, T>] [* * * *] [T: ?Sized + Deref<Target: Deref<Target: Deref<Target: $target>>>] $rest
        );
    };
    (@one $name:ident [$probe:ty] [$($star:tt)*] [$($bound:tt)*]
     { $method:ident ($($arg:ident: $type:ty),*) $out:ty, $found:ident $body:expr }) => {
        pub trait $name<'a> {
            fn $method(&self, $($arg: $type),*) -> $out;
        }

        impl<'a, $($bound)*> $name<'a> for $probe {
            #[inline]
            fn $method(&self, $($arg: $type),*) -> $out {
                let $found = &$($star)* self.0;
                $body
            }
        }
    };
}
use through_deref;

/// The run that this thread is part of.
fn link() -> Option<Rc<Link>> {
    with_context(|context| context.link()).flatten()
}

/// Ends the step before the synchronisation point `site` and waits for the actor's turn, unless the point is
/// inside an atomic step. `None` if nothing is recorded; else the driver's link, if a driver runs this.
#[inline]
fn arrive(site: &'static Site) -> Option<Option<Rc<Link>>> {
    let (link, atomic) = with_context(|context| {
        if context.is_atomic() {
            context.pass(site)
        } else {
            context.make_way()
        }
        (context.link(), context.is_atomic())
    })?;
    lock::forget_last();
    link.iter().for_each(|link| if atomic { link.await_owed_turn(site) } else { link.await_turn(site) });
    Some(link)
}

/// A synchronisation point that never blocks starts a step.
#[inline]
fn start_step(site: &'static Site, subject: Option<&dyn State>, opening: Opening) {
    if arrive(site).is_some() {
        with_context(|context| {
            if !context.is_atomic() {
                context.open(site, opening);
                context.subject(subject);
            }
        });
    }
}

/// Lends a method call's receiver to a probe.
pub trait Borrow {
    #[inline]
    fn specula_borrow(&self) -> &Self {
        self
    }
}

impl<T: ?Sized> Borrow for T {}

/// An atomic access is known by its `Ordering` argument, which also covers other crates' atomics.
pub trait IsOrdering {
    #[inline]
    fn specula_atomic(&self, site: &'static Site, subject: Option<&dyn State>) {
        start_step(site, subject, Opening::Interval);
    }
}

impl IsOrdering for &Probe<'_, Ordering> {}

pub trait IsNotOrdering {
    #[inline]
    fn specula_atomic(&self, _: &'static Site, _: Option<&dyn State>) {}
}

impl<T> IsNotOrdering for Probe<'_, T> {}

/// `choose!`: a driver decides among `options`; elsewhere the code's own answer stands. Either is recorded.
pub fn choose<T: Observe, I: IntoIterator<Item = T>>(
    site: &'static Site,
    own: T,
    options: impl FnOnce() -> I,
) -> T {
    let Some(link) = with_context(|context| context.link()) else { return own };
    let answer = match link {
        Some(link) => crate::driver::decide(&link, site.action, options(), T::observe, true).0,
        None => own,
    };
    with_context(|context| {
        if !context.argument(site.action, |out| answer.observe(out)) {
            context.open(site, Opening::Interval);
            context.argument(site.action, |out| answer.observe(out));
            context.close();
        }
    });
    answer
}
