//! `cargo specula tla`: the embedded checker on any TLA+ file, outside a Cargo project too.

mod check;
mod compare;
mod diagnostic;
mod eval;
mod host;
mod json;
pub(crate) mod limits;
mod lint;
mod report;
pub(crate) mod tlc;

use std::process::ExitCode;

use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Explore every behaviour of a model, and check what its cfg names.
    Check(check::Args),
    /// Find missing, doubled and premature assignments without running the model.
    Lint(lint::Args),
    /// Print the value of a constant expression.
    Eval(eval::Args),
    /// Say whether an invariant or an action has become stronger or weaker.
    Compare(compare::Args),
}

impl Command {
    pub(crate) fn run(self) -> ExitCode {
        match self {
            Self::Check(args) => check::run(&args),
            Self::Lint(args) => lint::run(&args),
            Self::Eval(args) => eval::run(&args),
            Self::Compare(args) => compare::run(&args),
        }
    }
}
