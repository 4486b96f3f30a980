//! The recorder: builds one event a step, and hands it to a spool file or to the running driver.

mod context;
mod mapped;
mod path;
mod process;
mod spawned;
mod spool;
mod step;

use std::sync::atomic::{AtomicU8, AtomicU32, Ordering};

pub(crate) use context::{Context, Opening, with_context};
pub use path::Fork;
pub use spawned::{Adopted, Job, Parent};
use specula_trace::Kind;
pub use step::{Operation, Step};

const UNDECIDED: u8 = 0;
const OFF: u8 = 1;
const ON: u8 = 2;
static SWITCH: AtomicU8 = AtomicU8::new(UNDECIDED);

/// Whether anything in this process records. Cargo can leak the `record` feature into any build.
#[inline]
pub(crate) fn is_on() -> bool {
    match SWITCH.load(Ordering::Relaxed) {
        UNDECIDED => decide(),
        switch => switch == ON,
    }
}

#[cold]
fn decide() -> bool {
    SWITCH.fetch_max(if process::Process::get().is_some() { ON } else { OFF }, Ordering::Relaxed);
    is_on()
}

pub(crate) fn switch_on() {
    SWITCH.store(ON, Ordering::Relaxed);
}

/// A place in the source where a step can start.
pub struct Site {
    /// Empty where the site only yields to the scheduler.
    pub(crate) action: &'static str,
    pub(crate) kind: Kind,
    function: &'static str,
    /// Where the macro cannot see the function: gives the path of an item declared inside it.
    inner_item: Option<fn() -> &'static str>,
    pub(crate) file: &'static str,
    pub(crate) line: u32,
    /// Its number in spools, from 1, once it has one.
    number: AtomicU32,
}

impl Site {
    pub const fn new(
        action: &'static str,
        kind: Kind,
        function: &'static str,
        file: &'static str,
        line: u32,
    ) -> Site {
        Site { action, kind, function, inner_item: None, file, line, number: AtomicU32::new(0) }
    }

    pub const fn around(mut self, inner_item: fn() -> &'static str) -> Site {
        self.inner_item = Some(inner_item);
        self
    }

    pub(crate) fn function(&self) -> &'static str {
        let enclosing = |path: &'static str| path.rsplit("::").skip(1).find(|part| *part != "{{closure}}");
        self.inner_item.and_then(|path| enclosing(path())).unwrap_or(self.function)
    }

    pub(crate) fn describe(&self) -> specula_trace::Site {
        let (action, function, file) = (self.action.into(), self.function().into(), self.file.into());
        specula_trace::Site { action, kind: self.kind, function, file, line: self.line }
    }
}

pub fn type_name_of<T>(_: T) -> &'static str {
    std::any::type_name::<T>()
}

#[inline]
pub fn address_of<T: ?Sized>(value: &T) -> usize {
    std::ptr::from_ref(value).cast::<u8>().addr()
}
