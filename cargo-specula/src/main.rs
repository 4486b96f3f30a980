//! The `cargo specula` command line.

mod accept;
mod check;
mod completions;
mod explain;
mod help;
mod init;
mod mcp;
mod merge;
mod model;
mod mutate;
mod output;
mod render;
mod run;
mod selection;
mod setup;
mod task;
mod terminal;
mod tla;
mod trace;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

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
    /// Hold each model against the code, explore it, and write a failing test for each bug.
    #[command(after_help = check::EXIT_CODES)]
    Check(check::Args),
    /// Record what is checked in specula.lock, or live with a weakening or a finding, for a reason.
    #[command(after_help = accept::EXAMPLES)]
    Accept(accept::Args),
    /// Join the reports of `check --shard`, and refuse if one is missing.
    #[command(after_help = check::EXIT_CODES)]
    Merge(merge::Args),
    /// Show one finding of the last check, step by step, on Rust lines.
    Explain(explain::Args),
    /// Print the TLA+ of a model.
    Model(model::ModelArgs),
    /// Print each action's paths, with what each requires and ensures.
    Paths(model::PathsArgs),
    /// Plant one fault at a time in each model, and show which invariant goes red.
    #[command(after_help = mutate::EXIT_CODES)]
    Mutate(mutate::Args),
    /// Have a coding agent annotate, model and hunt, under guards, and hand back a report and a patch.
    #[command(after_help = run::EXAMPLES)]
    Run(run::Args),
    /// Get and submit the tasks of `run --agent external`.
    #[command(subcommand)]
    Task(task::Command),
    /// Serve the checker's tools to a coding agent, over MCP on standard input and output.
    Mcp(mcp::Args),
    /// Add the dependency and the `specula` folder to a package, and perhaps a CI workflow and a git hook.
    Init(init::Args),
    /// Say what is installed, and what is amiss.
    Doctor(selection::Args),
    /// List, query, validate and debug traces and counterexamples.
    #[command(subcommand)]
    Trace(trace::Command),
    /// Run the embedded checker on any TLA+ file.
    #[command(subcommand)]
    Tla(tla::Command),
    /// Print completions for a shell.
    Completions(completions::Args),
}

fn command_line() -> clap::Command {
    Cargo::command().mut_subcommand("specula", help::with_examples)
}

fn main() -> ExitCode {
    match std::thread::Builder::new().stack_size(specula_source::file::STACK_BYTES).spawn(dispatch) {
        Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        // Under a tight limit on address space, ordinary input still fits this thread's stack.
        Err(_) => dispatch(),
    }
}

fn dispatch() -> ExitCode {
    let mut words: Vec<_> = std::env::args_os().collect();
    // Cargo passes the subcommand's name; a person who starts the program directly does not.
    if words.get(1).is_none_or(|word| word != "specula") {
        words.insert(words.len().min(1), "specula".into());
    }
    let matches = command_line().get_matches_from(words);
    let Cargo::Specula(command) = Cargo::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    match command {
        Command::Completions(args) => completions::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Accept(args) => accept::run(&args),
        Command::Merge(args) => merge::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Model(args) => model::model(&args),
        Command::Paths(args) => model::paths(&args),
        Command::Mutate(args) => mutate::run(&args),
        Command::Run(args) => run::run(&args),
        Command::Task(command) => command.run(),
        Command::Mcp(args) => mcp::run(&args),
        Command::Init(args) => init::run(&args),
        Command::Doctor(args) => setup::doctor(&args),
        Command::Trace(command) => command.run(),
        Command::Tla(command) => command.run(),
    }
}
