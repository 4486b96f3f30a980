//! `cargo specula mcp`.

use std::process::ExitCode;

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_: &Args) -> ExitCode {
    eprintln!("error: this build has no MCP server");
    ExitCode::from(2)
}
