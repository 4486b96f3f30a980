//! `cargo specula explain`.

use std::process::ExitCode;

use specula_check::Report;
use specula_check::report::Problem;

use crate::{render, selection, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The finding's id, or a part of it that no other has.
    id: String,
    #[command(flatten)]
    selection: selection::Args,
}

pub(crate) fn run(args: &Args) -> ExitCode {
    args.selection.run(|project| {
        let path = project.report_path();
        let report = Report::read(&path).map_err(|cause| {
            Problem::error("no-report", format!("cannot read {}: {cause}", project.locator.relative(&path)))
                .help("run `cargo specula check` first")
        })?;
        let alike: Vec<_> = report.findings.iter().filter(|finding| finding.id.contains(&args.id)).collect();
        let Some(finding) = alike.iter().find(|finding| finding.id == args.id || alike.len() == 1) else {
            let ids: Vec<_> = report.findings.iter().map(|finding| finding.id.as_str()).collect();
            let how_many = if alike.is_empty() { "no finding" } else { "more than one finding" };
            let known = if ids.is_empty() {
                "it has none at all".to_owned()
            } else {
                format!("it has: {}", ids.join(", "))
            };
            return Err(Problem::error("no-finding", format!("the last check has {how_many} `{}`", args.id))
                .note(known)
                .into());
        };
        terminal::print(&render::explanation(project.locator.root(), &report, finding));
        Ok(ExitCode::SUCCESS)
    })
}
