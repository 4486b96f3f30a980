//! `cargo specula check`.

mod watch;

use std::process::ExitCode;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use specula_check::project::Profile;
use specula_check::report::Shard;
use specula_check::{Explorer, Options, Project, Report};
use specula_engine::{CheckOptions, Model, Progress};

use crate::tla::{limits, tlc};
use crate::{output, selection, terminal};

pub(crate) const EXIT_CODES: &str = "Exit codes; where several apply, the first in this order:
  2  could not run
  1  a violation, reproduced on the code
  3  model and code disagree
  4  the check is vacuous or weakened
  5  incomplete
  0  passed";

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    output: output::Args,
    /// Keep reproductions under target/, and leave tests/ alone.
    #[arg(long)]
    no_write: bool,
    /// Check only what the changes since the merge base with this git revision can affect.
    #[arg(long, value_name = "REF")]
    since: Option<String>,
    /// How deep to go: `pr` or `nightly`.
    #[arg(long, value_name = "NAME", default_value = "pr")]
    profile: Profile,
    /// Do one of N parts of the check; `merge` joins their JSON reports.
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Use no result of an earlier check.
    #[arg(long)]
    no_cache: bool,
    /// Check again whenever a file that the check depends on changes.
    #[arg(long, conflicts_with = "shard")]
    watch: bool,
    /// Give up on a model, as incomplete, after this long: 30s, 10m, 2h [default: 5m, or as in specula.toml]
    #[arg(long, value_name = "TIME", value_parser = limits::duration)]
    timeout: Option<Duration>,
    #[command(flatten)]
    selection: selection::Args,
    #[command(flatten)]
    tlc: tlc::Args,
}

pub(crate) fn run(args: &Args) -> ExitCode {
    if args.watch { watch::run(args) } else { once(args) }
}

fn once(args: &Args) -> ExitCode {
    match args.selection.open() {
        Ok(project) => args.output.emit(Some(&project), check(args, &project)),
        Err(problems) => args.output.emit(None, Report::of_problems(problems)),
    }
}

fn check(args: &Args, project: &Project) -> Report {
    let status = terminal::Status::new();
    let with_tlc =
        |model: &Model, options: &CheckOptions, progress: &mut dyn FnMut(&Progress), cancel: &AtomicBool| {
            args.tlc.check(model, options, progress, cancel).map_err(|refusal| refusal.message)
        };
    let options = Options {
        no_write: args.no_write,
        timeout: args.timeout,
        explorer: args.tlc.is_wanted().then_some(&with_tlc as Explorer<'_>),
        progress: &|text| status.show(text),
        cancel: terminal::cancel_on_interrupt(),
        no_cache: args.no_cache,
        since: args.since.as_deref(),
        profile: args.profile,
        shard: args.shard,
    };
    specula_check::check(project, &options)
}
