//! Unwinding: the user's panics, caught quietly with their place, and our own way out of their code.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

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
    /// The last two panics on this thread, the later one last.
    static PANICS: RefCell<[Option<Failure>; 2]> = const { RefCell::new([None, None]) };
    static RESCUE: Cell<Option<Rescue>> = const { Cell::new(None) };
}

static HAS_RESCUED: AtomicBool = AtomicBool::new(false);

type Rescue = Box<dyn FnOnce(Option<Failure>)>;

/// What `std` says just before it aborts the process.
const DOUBLE_PANIC: &str = "panic in a destructor during cleanup";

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
        Interruption::Panic(failure(&*payload, take_panic().and_then(|panic| panic.place)))
    })
}

pub(super) fn is_catching() -> bool {
    CATCHING.get()
}

/// The last panic on this thread, even if somebody else caught it.
pub(super) fn take_panic() -> Option<Failure> {
    let [_, last] = PANICS.take();
    last
}

/// If a destructor panics while this thread unwinds, `rescue` gets the first panic, and never returns.
///
/// That leaves the thread inside the panic hook, and the test harness hangs when it takes the hook back at its
/// end. So this is done only in a process that serves a job, which [`must_exit`] tells to leave before that.
pub(super) fn instead_of_abort(rescue: impl FnOnce(Option<Failure>) + 'static) {
    if super::serves_job() {
        RESCUE.set(Some(Box::new(rescue)));
    }
}

pub(crate) fn must_exit() -> bool {
    HAS_RESCUED.load(Ordering::Relaxed)
}

fn text_of(payload: &(dyn Any + Send)) -> Option<&str> {
    payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied())
}

fn failure(payload: &(dyn Any + Send), place: Option<Place>) -> Failure {
    let message = format!("panicked: {}", text_of(payload).unwrap_or("(with a value that is not text)"));
    Failure { property: NO_PANIC.to_owned(), message, place }
}

fn install_quiet_hook() {
    let earlier = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !CATCHING.get() {
            return earlier(info);
        }
        let [first, second] = PANICS.take();
        if text_of(info.payload()) == Some(DOUBLE_PANIC) {
            let cause = first.or(second);
            if let Some(rescue) = RESCUE.take() {
                HAS_RESCUED.store(true, Ordering::Relaxed);
                rescue(cause.clone());
            }
            // What `println!` writes in a test is captured, and lost in an abort.
            cause.iter().for_each(|cause| _ = writeln!(std::io::stdout(), "{}", cause.message));
            return earlier(info);
        }
        let place = info.location().map(|at| Place { file: at.file().to_owned(), line: at.line() });
        PANICS.set([second, Some(failure(info.payload(), place))]);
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
