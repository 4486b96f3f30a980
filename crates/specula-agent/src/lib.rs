//! The pipeline of `cargo specula run`. Agents propose files; programs judge them. Nothing here prints.

mod agent;

pub use agent::*;
