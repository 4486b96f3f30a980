//! Recursion that is limited by memory and not by the thread's stack.

use std::cell::Cell;

/// What the code between two checks may use.
const RED_ZONE: usize = 512 << 10;
const SEGMENT: usize = 16 << 20;

thread_local! {
    /// The lowest address and the length of a part of the stack from which there is room to go on.
    static ROOMY: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
}

#[inline(always)]
fn position() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(&marker).addr()
}

/// Runs `work` on a fresh stack segment if the current one is nearly used up.
#[inline(always)]
pub(crate) fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    let (lowest, length) = ROOMY.get();
    if position().wrapping_sub(lowest) < length { work() } else { measured(work) }
}

#[cold]
#[inline(never)]
fn measured<T>(work: impl FnOnce() -> T) -> T {
    let (mut work, mut result) = (Some(work), None);
    make_room(&mut || result = work.take().map(|work| work()));
    result.expect("the work has run")
}

fn make_room(work: &mut dyn FnMut()) {
    struct Restore((usize, usize));
    impl Drop for Restore {
        fn drop(&mut self) {
            ROOMY.set(self.0);
        }
    }
    stacker::maybe_grow(RED_ZONE + (64 << 10), SEGMENT, || {
        let length = stacker::remaining_stack().map_or(0, |left| left.saturating_sub(RED_ZONE));
        let _outer = Restore(ROOMY.replace((position().saturating_sub(length), length)));
        work();
    });
}
