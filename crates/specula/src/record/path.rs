//! The branches that a step takes.
//!
//! A path is a set, so a loop cannot make it grow. It runs from the start of a step, or of the operation that the
//! step begins, to the start of the thread's next one.

use specula_trace::packed::{branch, part};

use super::with_context;
use crate::observe::Encoder;
use crate::shim::Branch;

/// A fork in the source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Fork {
    line: u32,
    column: u32,
    repeats: bool,
    file: &'static str,
}

impl Fork {
    #[inline(always)]
    pub const fn new(file: &'static str, line: u32, column: u32, repeats: bool) -> Fork {
        Fork { line, column, repeats, file }
    }

    /// Notes the answer, and hands the value on.
    #[inline]
    pub fn took<T: Answer>(self, value: T) -> T {
        let taken = Taken { answer: value.is_yes(), fork: self };
        with_context(|context| context.took(taken));
        value
    }
}

/// What decides a fork.
#[diagnostic::on_unimplemented(message = "the `?` operator cannot be applied to `{Self}`")]
pub trait Answer {
    fn is_yes(&self) -> bool;
}

impl Answer for bool {
    #[inline(always)]
    fn is_yes(&self) -> bool {
        *self
    }
}

impl<T: Branch> Answer for T {
    #[inline(always)]
    fn is_yes(&self) -> bool {
        self.goes_on()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Taken {
    answer: bool,
    fork: Fork,
}

impl Taken {
    /// The file is left out if it is `home`.
    #[inline]
    pub(super) fn write(&self, home: &str, out: &mut Encoder) {
        let Fork { line, column, repeats, file } = self.fork;
        let is_abroad = !std::ptr::eq(file, home) && file != home;
        let flags = (u8::from(self.answer) * branch::YES)
            | (u8::from(repeats) * branch::REPEATS)
            | (u8::from(is_abroad) * branch::HAS_FILE);
        let ([a, b, c, d], [e, f, g, h]) = (line.to_le_bytes(), column.to_le_bytes());
        out.bytes.extend_from_slice(&[part::BRANCH, flags, a, b, c, d, e, f, g, h]);
        if is_abroad {
            out.string(file);
        }
    }
}
