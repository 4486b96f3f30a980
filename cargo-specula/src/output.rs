//! Where a report goes, and in which formats.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, fs, io};

use clap::ValueEnum;
use specula_check::report::{Mutation, Problem, Verdict};
use specula_check::{Project, Report, files};

use crate::render::{self, Format, View};
use crate::terminal;

#[derive(clap::Args)]
#[group(id = "outputs")]
pub(crate) struct Args {
    /// What to print, with nothing else on stdout. `github` also writes the job summary.
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
    /// Also write the report to a file, as in `--output sarif=specula.sarif`; may be repeated.
    #[arg(long, value_name = "FORMAT=PATH", value_parser = destination)]
    output: Vec<(Format, PathBuf)>,
}

fn destination(text: &str) -> Result<(Format, PathBuf), String> {
    let parts = text.split_once('=').filter(|(_, path)| !path.is_empty());
    parts.and_then(|(name, path)| Some((Format::from_str(name, false).ok()?, path.into()))).ok_or_else(|| {
        let formats = Format::value_variants().iter().filter_map(Format::to_possible_value);
        let names: Vec<_> = formats.map(|format| format.get_name().to_owned()).collect();
        format!("write FORMAT=PATH; the formats are {}", names.join(", "))
    })
}

impl Args {
    /// Writes every output and the project's `report.html`. One that cannot be written is an error of the check.
    pub(crate) fn emit(&self, project: Option<&Project>, mut report: Report) -> ExitCode {
        let root = project.map_or_else(
            || env::current_dir().unwrap_or_default(),
            |project| project.locator.root().to_owned(),
        );
        let mutation = project.and_then(Mutation::current);
        let view = View::new(&root, &report, mutation.as_ref());
        let mut failures = Vec::new();
        for (format, path) in &self.output {
            failures.extend(files::write(path, &render::plain(*format, &view)).err());
        }
        let summary = env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty());
        if let Some(path) = summary.filter(|_| self.format == Format::Github).map(PathBuf::from) {
            let file = fs::OpenOptions::new().create(true).append(true).open(&path);
            let text = render::plain(Format::Markdown, &view);
            failures.extend(
                file.and_then(|mut file| file.write_all(text.as_bytes()))
                    .err()
                    .map(files::failure("write", &path)),
            );
        }
        failures.extend(project.and_then(|project| write_page(project, &view).err()));
        if !failures.is_empty() {
            report.problems.splice(..0, failures);
            report.verdict = Verdict::Error;
        }
        match self.format {
            Format::Human => print_for_person(&render::report(&root, &report)),
            // A reader that has closed the pipe wants no more.
            format => {
                let text = render::plain(format, &View::new(&root, &report, mutation.as_ref()));
                _ = io::stdout().write_all(text.as_bytes());
            }
        }
        ExitCode::from(report.verdict.exit_code())
    }
}

/// In a job of GitHub Actions, a line of the user's own text could be taken for a command.
pub(crate) fn print_for_person(text: &str) {
    if env::var_os("GITHUB_ACTIONS").is_some() && (text.contains("::") || text.contains("##[")) {
        terminal::print(&render::without_commands(text));
    } else {
        terminal::print(text);
    }
}

pub(crate) fn write_page(project: &Project, view: &View<'_>) -> Result<(), Problem> {
    files::write(&project.output().join("report.html"), &render::plain(Format::Html, view))
}
