//! The flags that decide what a model may do outside itself.

use std::io::{self, Write};
use std::sync::Arc;

use specula_engine::{Host, ModelOptions};

#[derive(clap::Args)]
#[group(id = "host")]
pub(super) struct Args {
    /// Seeds every random choice.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Let the model write files.
    #[arg(long, help_heading = "Permissions")]
    allow_write: bool,
    /// Let the model run commands.
    #[arg(long, help_heading = "Permissions")]
    allow_exec: bool,
}

impl Args {
    /// What the model prints goes to stderr, so that stdout holds only the answer.
    pub(super) fn model_options(&self) -> ModelOptions {
        let host = Host {
            printer: Some(Arc::new(|line| drop(writeln!(io::stderr(), "{line}")))),
            seed: self.seed,
            allow_write: self.allow_write,
            allow_exec: self.allow_exec,
            ..Host::default()
        };
        ModelOptions { host, ..ModelOptions::default() }
    }
}
