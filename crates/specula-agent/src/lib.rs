//! The pipeline of `cargo specula run`. Agents propose files; programs judge them. Nothing here prints.

pub mod adapters;
mod agent;
pub mod mcp;
pub mod secrets;

pub use agent::*;
