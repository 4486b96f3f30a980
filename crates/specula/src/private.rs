//! What the macros' output calls. Not a public interface: the macro crate is pinned to this version.

#![allow(missing_docs)]

pub use std::iter::{IntoIterator, Iterator};
pub use std::marker::{PhantomData, Sized};
pub use std::ops::ControlFlow::{Break, Continue};
pub use std::option::Option::{None, Some};
pub use std::primitive::{bool, str, u16};
pub use std::string::String;
pub use std::vec::Vec;

pub use specula_trace::Kind;

pub use crate::__specula_observe as observe;
pub use crate::driver::Peers;
pub use crate::harness::{answer, harness};
pub use crate::observe::{Encoder, Observe, Probe, State, this};
pub use crate::record::{Adopted, Fork, Job, Operation, Parent, Site, Step, address_of, type_name_of};
pub use crate::shim::{Access, Awaited, Branch, FromResidual, Slot, Spawn, choose, lock_taken};

pub struct Uncoerced<T>(pub T);

impl<T> Uncoerced<T> {
    #[inline]
    pub fn into_inner(self) -> T {
        self.0
    }
}

/// The traits through which a [`Probe`] finds the best treatment for a type. They have no names here, so
/// that they shadow none of the user's.
pub mod probes {
    pub use crate::observe::probes::{
        IsNotState as _, IsState as _, Opaque as _, Shape as _, ShapeOfPair as _, Whole as _,
    };
    pub use crate::observe::probes::{OpaqueLeaf as _, WholeLeaf as _};
    pub use crate::shim::probes::*;
}
