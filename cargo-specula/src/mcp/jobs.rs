//! The tools that no command for people answers. The server runs each as a hidden subcommand.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use specula_check::live::{self, Analysis, Lint, Outline, SymbolKind};
use specula_check::report::{Fallible, Problem, Verdict};
use specula_check::sources::{self, Listing};
use specula_check::{Options, Package, Project, files};

use super::simulate;
use crate::terminal::{self, print, printable};
use crate::{render, selection};

/// Long enough for the first evaluation errors to show.
const FIRST_STEPS: Duration = Duration::from_millis(300);

#[derive(clap::Subcommand)]
pub(super) enum Job {
    #[command(hide = true)]
    Parse(selection::Args),
    #[command(hide = true)]
    Lint(selection::Args),
    #[command(hide = true)]
    Simulate(simulate::Args),
    #[command(hide = true)]
    Replay {
        finding: Option<String>,
        #[command(flatten)]
        selection: selection::Args,
    },
}

impl Job {
    pub(super) fn run(&self) -> ExitCode {
        match self {
            Job::Parse(selection) => selection.run(parse),
            Job::Lint(selection) => selection.run(lint),
            Job::Simulate(args) => simulate::run(args),
            Job::Replay { finding, selection } => selection.run(|it| Ok(replay(it, finding.as_deref()))),
        }
    }
}

pub(super) fn packages(project: &Project) -> Fallible<Vec<Package<'_>>> {
    let mut packages = project.packages()?;
    packages.retain(|package| package.uses_specula());
    if packages.is_empty() {
        return Err(Problem::error("cargo", "no selected package depends on specula")
            .help("`cargo specula init` adds the dependency")
            .into());
    }
    Ok(packages)
}

fn analyse(package: &Package<'_>, budget: Duration) -> Fallible<Analysis> {
    let files = Listing::of(package).sources.into_iter();
    let request = live::Request {
        package,
        cfg: &package.cfg(&package.features())?,
        texts: files.filter_map(|file| Some((file.clone(), sources::read(&file)?))).collect(),
        scans: &Default::default(),
        budget,
        cancel: Options::default().cancel,
    };
    let analysis = live::analyse(&request, &|_| {});
    // Problems may point into a derived module.
    for (file, text) in analysis.generated.iter().filter_map(|file| analysis.texts.get_key_value(file)) {
        _ = files::write(file, &**text);
    }
    Ok(analysis)
}

fn parse(project: &Project) -> Fallible<ExitCode> {
    let (root, mut faults, mut models) = (project.locator.root(), 0, 0);
    for package in packages(project)? {
        // The analysis leaves Rust that does not parse to the compiler.
        package.index(&package.features())?;
        let analysis = analyse(&package, FIRST_STEPS)?;
        let errors: Vec<_> = analysis.lints.iter().filter(|lint| !lint.is_warning).collect();
        errors.iter().for_each(|lint| print_lint(root, lint));
        analysis.problems.iter().for_each(|problem| print(&render::problem(root, problem)));
        analysis.models.iter().for_each(|model| print(&printable(&outline(model))));
        faults += errors.len() + analysis.problems.len();
        models += analysis.models.len();
    }
    print(&match (faults, models) {
        (0, 0) => "Nothing is marked yet, so there is no model.".to_owned(),
        (0, _) => {
            "Everything loads. Nothing was built or compared with the code: that takes `check`.".to_owned()
        }
        _ => format!("Problems to repair: {faults}."),
    });
    Ok(ExitCode::from(u8::from(faults > 0)))
}

fn outline(model: &Outline) -> String {
    let kinds = [
        ("actions", SymbolKind::Action),
        ("segments", SymbolKind::Segment),
        ("variables", SymbolKind::Variable),
        ("invariants", SymbolKind::Invariant),
    ];
    let mut text = format!("model {} ({})", model.name, format!("{:?}", model.origin).to_lowercase());
    for (heading, kind) in kinds {
        let names: Vec<_> = model.symbols.iter().filter(|it| it.kind == kind).map(|it| &*it.name).collect();
        match names.join(", ") {
            none if none.is_empty() && kind == SymbolKind::Segment => {}
            none if none.is_empty() => text += &format!("\n  {heading}: none"),
            names => text += &format!("\n  {heading}: {names}"),
        }
    }
    text
}

fn print_lint(root: &Path, lint: &Lint) {
    let mut problem = lint.problem.clone();
    problem.notes.extend(lint.is_warning.then(|| "the model can run all the same".to_owned()));
    problem.help = problem.help.or(lint.fix.as_ref().map(|fix| fix.title.clone()));
    print(&render::problem(root, &problem));
}

fn lint(project: &Project) -> Fallible<ExitCode> {
    let (mut lints, mut modules) = (Vec::new(), 0);
    for package in packages(project)? {
        let analysis = analyse(&package, Duration::ZERO)?;
        let home = package.directory().join("specula");
        let is_written =
            |file: &&PathBuf| file.starts_with(&home) && file.extension() == Some("tla".as_ref());
        modules += analysis.texts.keys().filter(is_written).count();
        lints.extend(analysis.lints);
    }
    lints.iter().for_each(|lint| print_lint(project.locator.root(), lint));
    print(&format!("Written modules: {modules}. Faults: {}.", lints.len()));
    Ok(ExitCode::from(u8::from(!lints.is_empty())))
}

fn replay(project: &Project, wanted: Option<&str>) -> ExitCode {
    let options = Options { no_write: true, cancel: terminal::cancel_on_interrupt(), ..Options::default() };
    let (report, root) = (specula_check::check(project, &options), project.locator.root());
    let (chosen, others): (Vec<_>, Vec<_>) =
        report.findings.iter().partition(|finding| wanted.is_none_or(|wanted| finding.id.contains(wanted)));
    for finding in &chosen {
        print(&format!(
            "finding {}\n{}",
            printable(&finding.id),
            render::explanation(root, &report, finding)
        ));
    }
    if chosen.is_empty() {
        print(&printable(&match wanted {
            _ if report.verdict == Verdict::Error => {
                "Nothing was replayed, since the check could not run.".to_owned()
            }
            Some(wanted) => format!("The check now has no finding `{wanted}`."),
            None => "The check now has no finding, so there is nothing to replay.".to_owned(),
        }));
    }
    others.iter().for_each(|other| print(&format!("another finding: {}", printable(&other.id))));
    report.problems.iter().for_each(|problem| print(&render::problem(root, problem)));
    ExitCode::from(report.verdict.exit_code())
}
