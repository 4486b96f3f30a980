//! `cargo specula init`.

use std::path::Path;
use std::process::ExitCode;

use specula_check::report::{Fallible, Problem};
use specula_check::setup::Installation;
use specula_check::{Project, setup};

use crate::selection;
use crate::terminal::{print, printable};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Also write a workflow for GitHub Actions.
    #[arg(long)]
    ci: bool,
    /// Also run the check before each git commit, beside any hook that exists.
    #[arg(long)]
    hook: bool,
    #[command(flatten)]
    selection: selection::Args,
}

pub(crate) fn run(args: &Args) -> ExitCode {
    let installation = Installation::of_this_program(Path::new(env!("CARGO_MANIFEST_DIR")));
    args.selection.run(|project| {
        let is_chosen = !project.selection.packages.is_empty() || project.selection.workspace;
        let is_set_up = project.packages()?.iter().any(|package| package.uses_specula());
        if is_chosen || !is_set_up || !(args.ci || args.hook) {
            set_up_packages(project, is_chosen, &installation)?;
        }
        if args.ci {
            print(&printable(&setup::add_workflow(project, &installation)?));
        }
        if args.hook {
            print(&printable(&setup::add_hook(project)?));
        }
        Ok(ExitCode::SUCCESS)
    })
}

fn set_up_packages(project: &Project, is_chosen: bool, installation: &Installation) -> Fallible<()> {
    let packages = project.packages()?;
    if packages.len() > 1 && !is_chosen {
        let problem = Problem::error("cargo", "the workspace has several packages");
        return Err(problem.help("choose with `-p NAME`, or pass `--workspace`").into());
    }
    for package in &packages {
        let mut done = setup::init(package, installation)?;
        done.extend(done.is_empty().then(|| format!("`{}` is already set up", package.name())));
        print(&printable(&done.join("\n")));
    }
    setup::resolver_warning(project).iter().for_each(|warning| print(&format!("warning: {warning}")));
    print(
        "next: mark a type with #[specula::state], its steps with #[specula::action] and what must hold with",
    );
    print("      #[specula::invariant], then run `cargo specula check`");
    Ok(())
}
