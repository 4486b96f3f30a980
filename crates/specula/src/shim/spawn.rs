//! Calls of a function named `spawn`. Only its type can tell whether it is tokio's.

use std::marker::PhantomData;

use crate::observe::Probe;

/// A call that has not been made yet.
pub struct Spawn<F, A, R> {
    pub(super) function: F,
    pub(super) argument: A,
    result: PhantomData<fn() -> R>,
}

impl<F: FnOnce(A) -> R, A, R> Spawn<F, A, R> {
    pub fn new(function: F, argument: A) -> Self {
        Spawn { function, argument, result: PhantomData }
    }
}

pub struct AsWritten;

impl AsWritten {
    pub fn call<F: FnOnce(A) -> R, A, R>(self, call: Spawn<F, A, R>) -> R {
        (call.function)(call.argument)
    }
}

pub trait OtherSpawn {
    fn specula_spawn(&self) -> AsWritten {
        AsWritten
    }
}

impl<T> OtherSpawn for Probe<'_, T> {}
