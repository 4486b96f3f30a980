//! `cargo specula model` and `cargo specula paths`. Neither builds anything.

use std::fmt::Write;
use std::path::Path;
use std::process::ExitCode;

use specula_check::report::{Fallible, Problem};
use specula_check::{Project, Report, Subject};
use specula_derive::{Derived, Outcome, Step};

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
    #[command(flatten)]
    selection: selection::Args,
}

#[derive(clap::Args)]
pub(crate) struct PathsArgs {
    /// Only this action, or the actions of this model.
    name: Option<String>,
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
            eprint!("{}", render::report(&root, &report));
            ExitCode::from(report.verdict.exit_code())
        }
    }
}

/// Calls `work` for each subject of the selected packages.
fn each_subject(
    project: &Project,
    mut work: impl FnMut(&Subject, &dyn Fn() -> Fallible<Vec<Derived>>) -> Fallible<()>,
) -> Fallible<()> {
    for package in project.packages()?.iter().filter(|package| package.uses_specula()) {
        let index = package.index(&package.features())?;
        for subject in Subject::discover(package, &index)? {
            work(&subject, &|| subject.derive_all(package, &index))?;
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
        let (mut text, mut known) = (String::new(), Vec::new());
        each_subject(project, |subject, derive| {
            let is_whole = is_wanted(args.name.as_ref(), &subject.name);
            known.push(subject.name.clone());
            match subject.written().filter(|_| !args.derived) {
                Some(module) if is_whole => {
                    let file = module.with_extension(if args.cfg { "cfg" } else { "tla" });
                    let unreadable =
                        |error| Problem::error("io", format!("cannot read {}: {error}", file.display()));
                    text += &std::fs::read_to_string(&file).map_err(unreadable)?;
                }
                None if is_whole
                    || args.name.as_ref().is_some_and(|name| name.starts_with(&subject.name)) =>
                {
                    for derived in derive()?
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
        let (mut text, mut known) = (String::new(), Vec::new());
        each_subject(project, |subject, derive| {
            for step in derive()?.iter().flat_map(|derived| &derived.steps) {
                known.push(step.name.clone());
                if is_wanted(args.name.as_ref(), &step.name) || is_wanted(args.name.as_ref(), &subject.name) {
                    describe(&mut text, project.locator.root(), step);
                }
            }
            Ok(())
        })?;
        if text.is_empty() { Err(nothing_named("action", args.name.as_ref(), &known)) } else { Ok(text) }
    })
}

fn describe(text: &mut String, root: &Path, step: &Step) {
    let place = |file: &Path, line| format!("{}:{line}", file.strip_prefix(root).unwrap_or(file).display());
    let gap = if text.is_empty() { "" } else { "\n" };
    _ = writeln!(
        text,
        "{gap}{}({})  {}",
        step.name,
        step.parameters.join(", "),
        place(&step.location.file, step.location.line())
    );
    for (number, path) in (1..).zip(&step.paths) {
        _ = writeln!(text, "  path {number}  {}", place(&path.location.file, path.location.line()));
        let mut list = |word: &str, items: &[String], otherwise: &str| {
            let lines = if items.is_empty() { otherwise.to_owned() } else { items.join("\n              ") };
            _ = writeln!(text, "    {word:<8}  {lines}");
        };
        list("requires", &path.requires, "nothing");
        match &path.outcome {
            Outcome::Returns(result) => {
                list("ensures", &path.ensures, "no change");
                result.iter().for_each(|result| list("returns", &[], result));
            }
            Outcome::Panics(message) => list("panics", &[], message),
            Outcome::Hole(reason) => list("hole", &[], reason),
        }
    }
}
