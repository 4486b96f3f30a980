//! `cargo specula accept`.

use std::process::ExitCode;

use specula_check::Options;
use specula_check::gate::{self, Decision};
use specula_check::project::Profile;

use crate::{selection, terminal};

pub(crate) const EXAMPLES: &str = "Examples:
  cargo specula accept                       record what is checked now, if nothing is weakened
  cargo specula accept ID --reason \"why\"     live with one weakening or finding
  cargo specula accept --reason \"why\"        live with every weakening of this change";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Weakenings or findings, as `check` names them; a part that only one id has is enough.
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Why; it goes into the lock, and heads the pull request's report.
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Compare with the merge base of this revision, and not with the last commit.
    #[arg(long, value_name = "REF")]
    since: Option<String>,
    /// The profile of the check that showed it.
    #[arg(long, value_name = "NAME", default_value = "pr")]
    profile: Profile,
    #[command(flatten)]
    selection: selection::Args,
}

pub(crate) fn run(args: &Args) -> ExitCode {
    args.selection.run(|project| {
        let status = terminal::Status::new();
        let options = Options {
            since: args.since.as_deref(),
            profile: args.profile,
            progress: &|text| status.show(text),
            cancel: terminal::cancel_on_interrupt(),
            ..Options::default()
        };
        let lines =
            gate::accept(project, &options, Decision { ids: &args.ids, reason: args.reason.as_deref() })?;
        drop(status);
        terminal::print(&lines.iter().map(|line| terminal::printable(line)).collect::<Vec<_>>().join("\n"));
        Ok(ExitCode::SUCCESS)
    })
}
