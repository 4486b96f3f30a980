//! The flags of `tla check` that hand a model to TLC.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use clap::ValueEnum;
use specula_engine::{CheckOptions, Model, Outcome, Progress, Verdict};
use specula_tlc::{Distributed, Tlc};

#[derive(clap::Args)]
#[group(id = "tlc")]
#[command(next_help_heading = "TLC")]
pub(crate) struct Args {
    /// Which checker runs the model. TLC needs Java.
    #[arg(long, value_enum, default_value = "embedded")]
    engine: Engine,
    /// Run both checkers, and fail if they differ.
    #[arg(long, conflicts_with_all = ["engine", "distributed"])]
    cross_check: bool,
    /// tla2tools.jar; repeat it to add CommunityModules-deps.jar [default: $SPECULA_TLC_JAR]
    #[arg(long, value_name = "JAR")]
    tlc_jar: Vec<PathBuf>,
    /// Use TLC's distributed mode, with this many worker processes on this machine. It opens a port that
    /// asks for no password.
    #[arg(long, value_name = "LOCAL_WORKERS")]
    distributed: Option<usize>,
    /// The name by which workers on other machines reach this one.
    #[arg(long, value_name = "HOST", requires = "distributed", required_if_eq("distributed", "0"))]
    tlc_host: Option<String>,
    /// The port at which workers join.
    #[arg(long, value_name = "PORT", requires = "distributed", default_value_t = Distributed::DEFAULT_PORT)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    tlc_port: u16,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Engine {
    Embedded,
    Tlc,
}

/// Why the chosen checkers gave no answer that can be trusted.
pub(crate) struct NoAnswer {
    pub(crate) verdict: Verdict,
    pub(crate) message: String,
}

impl NoAnswer {
    fn error(message: impl Into<String>) -> Self {
        Self { verdict: Verdict::Error, message: message.into() }
    }
}

impl From<specula_tlc::Error> for NoAnswer {
    fn from(error: specula_tlc::Error) -> Self {
        let is_unsupported = matches!(error, specula_tlc::Error::Unsupported(_));
        Self {
            verdict: if is_unsupported { Verdict::Unsupported } else { Verdict::Error },
            message: error.to_string(),
        }
    }
}

impl Args {
    /// Whether the outcome is TLC's, which tells nothing of coverage.
    pub(crate) fn replaces_engine(&self) -> bool {
        self.engine == Engine::Tlc
    }

    /// Whether any of these flags was given.
    pub(crate) fn is_wanted(&self) -> bool {
        self.replaces_engine() || self.cross_check || self.distributed.is_some() || !self.tlc_jar.is_empty()
    }

    pub(crate) fn check(
        &self,
        model: &Model,
        options: &CheckOptions,
        progress: &mut dyn FnMut(&Progress),
        cancel: &AtomicBool,
    ) -> Result<Outcome, NoAnswer> {
        if self.replaces_engine() {
            return Ok(self.tlc()?.check(model, options, progress, cancel)?);
        } else if self.distributed.is_some() {
            return Err(NoAnswer::error("--distributed needs --engine tlc"));
        } else if !self.cross_check {
            return match self.tlc_jar.is_empty() {
                true => Ok(specula_engine::check(model, options, progress, cancel)),
                false => Err(NoAnswer::error("--tlc-jar needs --engine tlc or --cross-check")),
            };
        }
        let theirs =
            self.tlc()?.check(model, &CheckOptions { workers: 1, ..options.clone() }, progress, cancel)?;
        let ours = specula_engine::check(model, options, progress, cancel);
        let differences = specula_tlc::differences(model, &ours, &theirs);
        if !differences.is_empty() {
            return Err(NoAnswer::error(format!("the two checkers differ: {}", differences.join("; "))));
        }
        let stopped = ours.stopped.or(theirs.stopped);
        note(if stopped.is_none() {
            "TLC agrees."
        } else {
            "Not compared with TLC, since a run was cut short."
        });
        Ok(Outcome { stopped, ..ours })
    }

    fn tlc(&self) -> Result<Tlc, NoAnswer> {
        let tlc = Tlc::new(&self.tlc_jar)?;
        let Some(local_workers) = self.distributed else { return Ok(tlc) };
        let distributed = Distributed { local_workers, host: self.tlc_host.clone(), port: self.tlc_port };
        if let Some(command) = distributed.worker_command() {
            note(&format!("To add a machine, run there:\n  {command}"));
        }
        Ok(tlc.distributed(distributed))
    }
}

fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}
