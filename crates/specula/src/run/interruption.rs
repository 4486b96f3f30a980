//! Unwinding: the user's panics, caught quietly with their place, and our own way out of their code.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use specula_trace::job::{Failure, NO_PANIC, Place};

use crate::record::Context;

pub(crate) enum Interruption {
    Panic(Failure),
    /// The scheduler called [`abandon`].
    Abandoned,
}

struct Abandon;

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static OBSERVING: Cell<bool> = const { Cell::new(false) };
    static PANIC_PLACE: RefCell<Option<Place>> = const { RefCell::new(None) };
}

/// Leaves the user's code, unless that is already under way: a second unwinding would abort.
pub(crate) fn abandon() {
    if !std::thread::panicking() {
        panic::resume_unwind(Box::new(Abandon));
    }
}

pub(super) fn catch<R>(work: impl FnOnce() -> R) -> Result<R, Interruption> {
    static HOOK: Once = Once::new();
    if !std::thread::panicking() {
        HOOK.call_once(install_quiet_hook);
    }
    let was_catching = CATCHING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    CATCHING.set(was_catching);
    outcome.map_err(|payload| {
        if payload.is::<Abandon>() {
            return Interruption::Abandoned;
        }
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        let message = format!("panicked: {}", text.unwrap_or("(with a value that is not text)"));
        Interruption::Panic(Failure { property: NO_PANIC.to_owned(), message, place: PANIC_PLACE.take() })
    })
}

fn install_quiet_hook() {
    let earlier = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if CATCHING.get() {
            PANIC_PLACE.set(info.location().map(|at| Place { file: at.file().to_owned(), line: at.line() }));
        } else {
            earlier(info);
        }
    }));
}

/// Runs an invariant or a projection: it takes no steps, and gives up at a lock that a parked actor holds.
pub(crate) fn observing<R>(work: impl FnOnce() -> R) -> Result<R, Interruption> {
    let (was_observing, was_muted) = (OBSERVING.replace(true), Context::mute(true));
    let outcome = catch(work);
    OBSERVING.set(was_observing);
    Context::mute(was_muted);
    outcome
}

pub(crate) fn is_observing() -> bool {
    OBSERVING.get()
}
