//! What a user's test process and `cargo specula` say to each other: values, events, traces and jobs.
//!
//! This crate is linked into users' code, so it has no dependencies. In particular `serde_json`'s
//! `impl PartialEq<Value> for u8` and its like break type inference in any crate that links it.

mod agree;
mod branch;
mod display;
mod event;
pub mod job;
mod json;
pub mod packed;
mod spool;
mod trace;
mod value;
mod wire;

pub use branch::Branch;
pub use event::{Event, Kind, PARKED, Site, same_name};
pub use json::{JsonError, write_json_string};
pub use spool::{
    SPOOL_DIR_VARIABLE, SPOOL_LIMIT_VARIABLE, SPOOL_TEST_VARIABLE, SpoolError, delta, layout, merge_spools,
};
pub use trace::{FORMAT_VERSION, Origin, Trace, TraceError};
pub use value::{Fields, Value};
pub use wire::Wire;
