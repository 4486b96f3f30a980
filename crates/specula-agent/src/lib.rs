//! The pipeline of `cargo specula run`. Agents propose files; programs judge them. Nothing here prints.

pub mod adapters;
mod agent;
mod answer;
mod copies;
mod desk;
mod files;
mod guards;
mod host;
pub mod mcp;
pub mod prompts;
pub mod run;
pub mod secrets;
mod stages;

pub use agent::*;
pub use host::Host;
