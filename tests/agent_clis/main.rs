//! Our MCP server, and the real agent CLIs against a scripted model. They show the plumbing, not the quality.
#![cfg(unix)]

mod cli;
mod mcp;
mod model_server;
mod processes;
#[allow(dead_code, reason = "the tests of `check` use the rest")]
#[path = "../check/project.rs"]
mod project;
mod runs;
