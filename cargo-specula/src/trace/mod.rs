//! `cargo specula trace`: the inspector and the debugger, for traces and counterexamples alike.

mod debug;
mod inspect;
mod source;

use std::process::ExitCode;

use clap::Subcommand;
use serde_json::{Value as Json, json};
use specula_check::report::{Fallible, Verdict};

use crate::terminal::{self, Format};
use crate::{render, selection};
use source::{Place, Source};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the traces and counterexamples of the last check.
    List(Common),
    /// Show the steps of a trace, or those that match a query.
    Show(With<inspect::Query>),
    /// Show what differs between two states of a trace.
    Diff(With<inspect::Pair>),
    /// Evaluate a TLA+ expression in a state of a trace.
    Eval(With<inspect::Question>),
    /// Hold one trace against its model.
    Validate(With<Nothing>),
    /// Walk a trace through its model: break, count hits, inspect variables, and find where one drifted.
    Debug(With<debug::Args>),
}

#[derive(clap::Args)]
pub(crate) struct Common {
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
    #[command(flatten)]
    selection: selection::Args,
}

#[derive(clap::Args)]
pub(crate) struct Nothing {}

#[derive(clap::Args)]
pub(crate) struct With<T: clap::Args> {
    #[command(flatten)]
    source: source::Args,
    #[command(flatten)]
    own: T,
    #[command(flatten)]
    common: Common,
}

/// One result, in both its forms.
struct Answer {
    text: String,
    json: Json,
    verdict: Verdict,
}

impl Answer {
    fn new(text: String, json: Json) -> Answer {
        Answer { text, json, verdict: Verdict::Passed }
    }
}

impl Command {
    pub(crate) fn run(self) -> ExitCode {
        match &self {
            Self::List(common) => common.answer(false, inspect::list),
            Self::Show(args) => args.answer(inspect::show),
            Self::Diff(args) => args.answer(inspect::diff),
            Self::Eval(args) => args.answer(inspect::eval),
            Self::Validate(args) => args.answer(|source, _| debug::validate(source)),
            Self::Debug(args) => args.answer(debug::debug),
        }
    }
}

impl<T: clap::Args> With<T> {
    fn answer(&self, command: impl FnOnce(&Source<'_>, &T) -> Fallible<Answer>) -> ExitCode {
        self.common
            .answer(self.source.is_file(), |place| command(&Source::open(place, &self.source)?, &self.own))
    }
}

impl Common {
    fn answer(&self, needs_no_project: bool, command: impl FnOnce(&Place) -> Fallible<Answer>) -> ExitCode {
        let place = Place::new(self.selection.open(), needs_no_project);
        let root = place.as_ref().map(|place| place.locator().root().to_owned()).unwrap_or_default();
        let answer = place.and_then(|place| command(&place)).unwrap_or_else(|problems| Answer {
            text: problems.iter().map(|problem| render::problem(&root, problem)).collect(),
            json: json!({"problems": problems}),
            verdict: Verdict::Error,
        });
        match self.format {
            Format::Json => terminal::print(&answer.json.to_string()),
            Format::Human if answer.verdict == Verdict::Error => terminal::complain(&answer.text),
            Format::Human => terminal::print(&answer.text),
        }
        ExitCode::from(answer.verdict.exit_code())
    }
}
