//! `cargo specula model` and `cargo specula paths`. Neither builds anything.

use std::fmt::Write;
use std::path::Path;
use std::process::ExitCode;

use specula_check::report::{ActionCoverage, Fallible, ModelSummary, Origin, Problem};
use specula_check::{Package, Project, Report, Subject};
use specula_derive::{Derived, Outcome, Step, StepPath};
use specula_source::index::{Function, Index, Location, SourcePath};

use crate::{render, selection, terminal};

#[derive(clap::Args)]
pub(crate) struct ModelArgs {
    /// The model, where there are several.
    name: Option<String>,
    /// Print the cfg file in place of the module.
    #[arg(long)]
    cfg: bool,
    /// Derive the model even where a written one stands for the code.
    #[arg(long)]
    derived: bool,
    /// Print this scenario of the model's model.toml.
    #[arg(long, value_name = "NAME", conflicts_with = "derived")]
    scenario: Option<String>,
    #[command(flatten)]
    selection: selection::Args,
}

#[derive(clap::Args)]
pub(crate) struct PathsArgs {
    /// Only this action, or the actions of this model.
    name: Option<String>,
    /// Derive guards and effects even where a written model stands for the code.
    #[arg(long)]
    derived: bool,
    #[command(flatten)]
    selection: selection::Args,
}

fn finish(selection: &selection::Args, work: impl FnOnce(&Project) -> Fallible<String>) -> ExitCode {
    let project = selection.open();
    let root = project.as_ref().map(|project| project.locator.root().to_owned()).unwrap_or_default();
    match project.and_then(|project| work(&project)) {
        Ok(text) => {
            terminal::print(&text);
            ExitCode::SUCCESS
        }
        Err(problems) => {
            let report = Report::of_problems(problems);
            crate::terminal::complain(&render::report(&root, &report));
            ExitCode::from(report.verdict.exit_code())
        }
    }
}

/// Calls `work` for each subject of the selected packages.
fn each_subject(
    project: &Project,
    mut work: impl FnMut(&Subject, &Package<'_>, &Index) -> Fallible<()>,
) -> Fallible<()> {
    for package in project.packages()?.iter().filter(|package| package.uses_specula()) {
        let index = package.index(&package.features())?;
        for subject in Subject::discover(package, &index)? {
            work(&subject, package, &index)?;
        }
    }
    Ok(())
}

fn is_wanted(wanted: Option<&String>, name: &str) -> bool {
    wanted.is_none_or(|wanted| specula_trace::same_name(wanted, name))
}

fn nothing_named(what: &str, wanted: Option<&String>, known: &[String]) -> Vec<Problem> {
    let problem = match wanted.filter(|_| !known.is_empty()) {
        Some(name) => Problem::error("usage", format!("there is no {what} `{name}`"))
            .help(format!("there are: {}", known.join(", "))),
        None => Problem::error("usage", "there are no marked steps here")
            .help("mark a type with `#[specula::state]`, and its methods with `#[specula::action]`"),
    };
    problem.into()
}

pub(crate) fn model(args: &ModelArgs) -> ExitCode {
    finish(&args.selection, |project| {
        if let Some(scenario) = &args.scenario {
            return project.scenario_text(args.name.as_deref(), scenario, args.cfg);
        }
        let (mut text, mut known) = (String::new(), Vec::new());
        each_subject(project, |subject, package, index| {
            let is_whole = is_wanted(args.name.as_ref(), &subject.name);
            known.push(subject.name.clone());
            match subject.written().filter(|_| !args.derived) {
                Some(module) if is_whole => {
                    let file = module.with_extension(if args.cfg { "cfg" } else { "tla" });
                    text += &specula_check::files::read(&file)?;
                }
                None if is_whole
                    || args.name.as_ref().is_some_and(|name| name.starts_with(&subject.name)) =>
                {
                    for derived in subject
                        .derive_all(package, index)?
                        .iter()
                        .filter(|derived| is_whole || is_wanted(args.name.as_ref(), &derived.name))
                    {
                        text += if args.cfg { &derived.cfg } else { &derived.module };
                    }
                }
                _ => {}
            }
            Ok(())
        })?;
        if text.is_empty() { Err(nothing_named("model", args.name.as_ref(), &known)) } else { Ok(text) }
    })
}

pub(crate) fn paths(args: &PathsArgs) -> ExitCode {
    finish(&args.selection, |project| {
        let (mut blocks, mut known) = (Vec::new(), Vec::new());
        each_subject(project, |subject, package, index| {
            let report = current_report(project, index);
            let models = match subject.written().filter(|_| !args.derived) {
                Some(_) => vec![(subject.name.clone(), as_in_source(subject, index))],
                None => subject.derive_all(package, index)?.iter().map(as_derived).collect(),
            };
            for (model, steps) in &models {
                let is_checked = |summary: &&ModelSummary| {
                    (summary.package.as_str(), &summary.name) == (package.name(), model)
                        && (summary.origin != Origin::Written || !args.derived)
                };
                let summary = report.iter().flat_map(|report| &report.models).find(is_checked);
                let is_whole = [&subject.name, model].iter().any(|name| is_wanted(args.name.as_ref(), name));
                known.extend(steps.iter().map(|step| step.name.clone()));
                for step in steps.iter().filter(|step| is_whole || is_wanted(args.name.as_ref(), &step.name))
                {
                    let coverage = summary.iter().flat_map(|it| &it.actions).find(|it| it.name == step.name);
                    let of_model = if models.len() > 1 { format!("  in {model}") } else { String::new() };
                    blocks.push(describe(project.locator.root(), step, &of_model, coverage));
                }
            }
            Ok(())
        })?;
        if blocks.is_empty() {
            Err(nothing_named("action", args.name.as_ref(), &known))
        } else {
            Ok(blocks.join("\n"))
        }
    })
}

/// The report of the last check, unless the code has changed since.
fn current_report(project: &Project, index: &Index) -> Option<Report> {
    let modified = |file: &Path| std::fs::metadata(file).and_then(|file| file.modified()).ok();
    let checked = modified(&project.report_path())?;
    let is_current = index.sources.keys().all(|file| modified(file).is_some_and(|edited| edited <= checked));
    is_current.then(|| Report::read(&project.report_path()).ok())?
}

/// A step as it is printed.
struct Listed {
    name: String,
    /// Known for a derived model.
    parameters: Option<String>,
    location: Location,
    paths: Vec<(Location, Vec<Clause>)>,
}

/// A word such as `requires`, with its lines.
type Clause = (&'static str, Vec<String>);

fn clause(word: &'static str, items: &[String], otherwise: &str) -> Clause {
    (word, if items.is_empty() { vec![otherwise.to_owned()] } else { items.to_vec() })
}

fn as_derived(derived: &Derived) -> (String, Vec<Listed>) {
    let path = |path: &StepPath| {
        let mut clauses = vec![clause("requires", &path.requires, "nothing")];
        match &path.outcome {
            Outcome::Returns(result) => {
                clauses.push(clause("ensures", &path.ensures, "no change"));
                clauses.extend(result.iter().map(|result| clause("returns", &[], result)));
            }
            Outcome::Panics(message) => clauses.push(clause("panics", &[], message)),
            Outcome::Hole(reason) => clauses.push(clause("hole", &[], reason)),
        }
        (path.location.clone(), clauses)
    };
    let step = |step: &Step| Listed {
        name: step.name.clone(),
        parameters: Some(step.parameters.join(", ")),
        location: step.location.clone(),
        paths: step.paths.iter().map(path).collect(),
    };
    (derived.label.clone(), derived.steps.iter().map(step).collect())
}

fn as_in_source(subject: &Subject, index: &Index) -> Vec<Listed> {
    let path = |path: SourcePath| (path.location, vec![clause("requires", &path.requires, "nothing")]);
    let steps = subject.functions(index).flat_map(Function::paths).map(|(step, paths)| Listed {
        name: step.name.clone(),
        parameters: None,
        location: step.location.clone(),
        paths: paths.into_iter().map(path).collect(),
    });
    steps.collect()
}

fn describe(root: &Path, step: &Listed, of_model: &str, coverage: Option<&ActionCoverage>) -> String {
    let place =
        |at: &Location| format!("{}:{}", at.file.strip_prefix(root).unwrap_or(&at.file).display(), at.line());
    let parameters = step.parameters.as_ref().map(|names| format!("({names})")).unwrap_or_default();
    let mut text = format!("{}{parameters}  {}{of_model}\n", step.name, place(&step.location));
    let covered = coverage.map(|action| &action.paths).filter(|paths| paths.len() == step.paths.len());
    for (at, (location, clauses)) in step.paths.iter().enumerate() {
        let status = covered.map_or("", |paths| match (paths[at].taken, paths[at].reachable) {
            (true, _) => "  taken",
            (false, true) => "  not taken",
            (false, false) => "  not reached by the search",
        });
        _ = writeln!(text, "  path {}  {}{status}", at + 1, place(location));
        for (word, lines) in clauses {
            let lines: Vec<_> = lines.iter().flat_map(|item| item.lines()).map(terminal::printable).collect();
            _ = writeln!(text, "    {word:<8}  {}", lines.join("\n              "));
        }
    }
    text
}
