//! The `cargo specula` command line.

mod tla;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// The checker spends much of its time allocating small values.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
#[command(name = "cargo", bin_name = "cargo")]
enum Cargo {
    /// Model checking for Rust that hands back each bug as a failing test.
    #[command(version, subcommand)]
    Specula(Command),
}

#[derive(Subcommand)]
enum Command {
    /// Run the embedded checker on any TLA+ file.
    #[command(subcommand)]
    Tla(tla::Command),
}

fn main() -> ExitCode {
    let Cargo::Specula(command) = Cargo::parse();
    match command {
        Command::Tla(command) => command.run(),
    }
}
