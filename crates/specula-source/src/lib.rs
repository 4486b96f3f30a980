//! Reads annotated Rust. The macros and the indexer share this grammar, so they cannot disagree on it.

pub mod annotation;
pub mod arguments;
pub mod atomicity;
pub mod branches;
#[cfg(feature = "index")]
pub mod file;
#[cfg(feature = "index")]
pub mod index;
pub mod inside;
pub mod legacy;
pub mod names;
pub mod points;
pub mod signature;
