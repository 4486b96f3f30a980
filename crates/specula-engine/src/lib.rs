//! A TLA+ model checker. It knows no Rust and prints nothing.

mod error;
mod modules;
pub mod native;
pub mod value;

pub use error::{Error, ErrorKind, Result};
pub use value::{Value, View};
