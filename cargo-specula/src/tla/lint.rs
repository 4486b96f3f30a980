//! `cargo specula tla lint`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;
use specula_tla::{LintReport, Loader, Severity};

use super::diagnostic;
use crate::terminal::Format;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The root module.
    spec: PathBuf,
    /// The cfg file [default: the one beside the module, with its name, if there is one]
    #[arg(long, value_name = "CFG")]
    config: Option<PathBuf>,
    /// Another folder in which to look for modules; may be repeated.
    #[arg(long, short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
    /// Fail on warnings too.
    #[arg(long)]
    deny_warnings: bool,
}

pub(super) fn run(args: &Args) -> ExitCode {
    let config =
        args.config.clone().or_else(|| Some(args.spec.with_extension("cfg")).filter(|cfg| cfg.is_file()));
    let report =
        args.include.iter().fold(Loader::new(), Loader::search_path).lint(&args.spec, config.as_deref());
    let (errors, warnings): (Vec<_>, Vec<_>) =
        report.diagnostics.iter().partition(|each| each.severity != Severity::Warning);
    let (result, code) = match errors.iter().any(|error| error.code.is_none()) {
        true => ("error", 2),
        false if !errors.is_empty() || (args.deny_warnings && !warnings.is_empty()) => ("findings", 1),
        false => ("ok", 0),
    };
    let text = match args.format {
        Format::Human => {
            diagnostic::emit(&report.sources, &report.diagnostics);
            summary(&report, errors.len(), warnings.len(), code == 2)
        }
        Format::Json => {
            let diagnostics: Vec<_> =
                report.diagnostics.iter().map(|each| diagnostic::to_json(&report.sources, each)).collect();
            let answer = json!({
                "result": result, "errors": errors.len(), "warnings": warnings.len(),
                "checked": report.checked, "diagnostics": diagnostics,
            });
            answer.to_string()
        }
    };
    // A reader that has closed the pipe wants no more.
    let _ = writeln!(io::stdout(), "{text}");
    ExitCode::from(code)
}

fn summary(report: &LintReport, errors: usize, warnings: usize, broken: bool) -> String {
    let count = |number, noun| format!("{number} {noun}{}", if number == 1 { "" } else { "s" });
    let coverage = match &report.checked[..] {
        [] if broken => "No action was checked.".to_owned(),
        [] => "No action was checked: no cfg names one, and the module defines neither `Spec` nor `Next`."
            .to_owned(),
        actions => format!("Checked the branches of `{}`.", actions.join("`, `")),
    };
    format!("{}, {}. {coverage}", count(errors, "error"), count(warnings, "warning"))
}
