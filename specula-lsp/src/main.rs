//! The language server of cargo specula.
//!
//! One thread owns the [`server::Server`] and answers from what it has. Whatever can take long runs on
//! another thread or in a child process, and sends its result back.

mod agent;
mod analysis;
mod checks;
mod documents;
mod features;
mod places;
mod reproductions;
mod results;
mod server;
mod settings;
mod tasks;
mod text;
mod transport;
mod workspaces;

use std::process::ExitCode;

/// Parsing allocates so much that the system's allocator takes a third of an analysis.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const USAGE: &str = "usage: specula-lsp [--stdio | --version]
The language server of cargo specula. An editor starts it, and speaks to it on stdin and stdout.";

fn main() -> ExitCode {
    match std::env::args_os().nth(1).as_deref().map(|flag| flag.to_string_lossy()).as_deref() {
        None | Some("--stdio") => transport::serve(),
        Some("--version" | "-V") => println!("specula-lsp {}", env!("CARGO_PKG_VERSION")),
        Some("--help" | "-h") => println!("{USAGE}"),
        Some(_) => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    }
    ExitCode::SUCCESS
}
