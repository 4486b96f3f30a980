//! `cargo specula mutate`.

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use specula_check::report::{Mutation, Verdict};
use specula_check::{Options, Project, Report, mutate};

use crate::render::{self, View};
use crate::terminal::{self, Format};
use crate::tla::limits;
use crate::{output, selection};

pub(crate) const EXIT_CODES: &str = "Exit codes; where several apply, the first in this order:
  2  could not run, or a model fails without any mutation
  4  no mutant breaks some invariant, or there is nothing to mutate
  5  time ran out, or an invariant is unbroken while some mutants are undecided
  0  each invariant goes red for some mutant";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only this model.
    name: Option<String>,
    /// `json` prints one object and nothing else.
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
    /// Leave a property out, such as one with an accepted finding; may be repeated.
    #[arg(long, value_name = "PROPERTY")]
    ignore: Vec<String>,
    /// Give up on one search after this long: 30s, 10m, 2h [default: 5m, or as in specula.toml]
    #[arg(long, value_name = "TIME", value_parser = limits::duration)]
    timeout: Option<Duration>,
    #[command(flatten)]
    selection: selection::Args,
}

pub(crate) fn run(args: &Args) -> ExitCode {
    let project = args.selection.open();
    let mutation = match &project {
        Ok(project) => with_page(project, mutants(args, project)),
        Err(problems) => Mutation::of_problems(problems.clone()),
    };
    let root = project.as_ref().map_or(Path::new(""), |project| project.locator.root());
    match args.format {
        Format::Human => output::print_for_person(&render::mutation(root, &mutation)),
        Format::Json => terminal::print(&render::inert_json(&mutation.to_json())),
    }
    ExitCode::from(mutation.verdict.exit_code())
}

fn mutants(args: &Args, project: &Project) -> Mutation {
    let status = terminal::Status::new();
    let options = Options {
        timeout: args.timeout,
        progress: &|text| status.show(text),
        cancel: terminal::cancel_on_interrupt(),
        ..Options::default()
    };
    mutate::run(project, &mutate::Choice { model: args.name.as_deref(), ignored: &args.ignore }, &options)
}

/// The mutants join the last check on its page.
fn with_page(project: &Project, mut mutation: Mutation) -> Mutation {
    let last = Report::read(&project.report_path()).unwrap_or_default();
    if let Err(problem) =
        output::write_page(project, &View::new(project.locator.root(), &last, Some(&mutation)))
    {
        mutation.problems.insert(0, problem);
        mutation.verdict = Verdict::Error;
    }
    mutation
}
