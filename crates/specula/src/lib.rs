//! Mark the steps of a protocol or a concurrent type, and `cargo specula check` explores their interleavings.
//!
//! ```
//! #[specula::state]
//! #[derive(Default)]
//! pub struct Seats {
//!     taken: u8,
//! }
//!
//! impl Seats {
//!     #[specula::action(count in 1..3)]
//!     pub fn book(&mut self, count: u8) {
//!         if self.taken + count <= 4 {
//!             self.taken += count;
//!         }
//!     }
//!
//!     #[specula::invariant]
//!     fn never_overbooked(&self) -> bool {
//!         self.taken <= 4
//!     }
//! }
//! ```
//!
//! Where the order of calls, threads or faults matters, write a [`macro@driver`].
//!
//! Without the `record` feature the macros give back your own code, and this crate is `no_std`. With it,
//! recording stays inert until `cargo specula check` or a reproduction starts it.

#![cfg_attr(not(feature = "record"), no_std)]
#![warn(missing_docs)]

#[cfg(not(feature = "record"))]
pub use specula_macros::{
    plain_action as action, plain_choose as choose, plain_driver as driver, plain_invariant as invariant,
    plain_operation as operation, plain_state as state, plain_step as step,
};

// These three are public only for the macros' output.
#[cfg(feature = "record")]
#[allow(missing_docs)]
mod observe;
#[cfg(feature = "record")]
#[allow(missing_docs)]
mod record;
#[cfg(feature = "record")]
#[allow(missing_docs)]
mod shim;

#[cfg(feature = "record")]
#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
#[cfg(feature = "record")]
mod driver;
#[cfg(feature = "record")]
mod harness;
#[cfg(feature = "record")]
mod reproduction;
#[cfg(feature = "record")]
mod run;
#[cfg(feature = "record")]
mod search;
#[cfg(feature = "record")]
pub use driver::{Actors, Call, Cluster, Driver, Ghost, Network, Owned, OwnedGuard};
#[cfg(feature = "record")]
pub use driver::{actor, pick, pick_unobserved, yield_now};
#[cfg(feature = "record")]
pub use reproduction::Reproduction;
#[cfg(feature = "record")]
pub use specula_macros::{action, choose, driver, invariant, operation, state, step};

/// In an invariant: how many of the driver's threads and tasks wait and have not been woken.
pub fn waiting() -> usize {
    #[cfg(feature = "record")]
    return run::waiting();
    #[cfg(not(feature = "record"))]
    0
}

/// Gives the closure of a `with = ..` projection the type of its argument.
#[doc(hidden)]
pub fn __project<'a, T: ?Sized, R>(field: &'a T, view: impl FnOnce(&'a T) -> R) -> R {
    view(field)
}
