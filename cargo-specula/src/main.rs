//! The `cargo specula` command line.

use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo", bin_name = "cargo")]
enum Cargo {
    /// Model checking for Rust that hands back each bug as a failing test.
    #[command(version)]
    Specula,
}

fn main() {
    let Cargo::Specula = Cargo::parse();
}
