//! `cargo specula init`.

use std::path::Path;
use std::process::ExitCode;

use specula_agent::adapters::{CLIS, Cli};
use specula_check::report::{Fallible, Problem};
use specula_check::setup::{AgentInCi, Installation};
use specula_check::{Project, setup};

use crate::selection;
use crate::terminal::{print, printable};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Also write a workflow for GitHub Actions.
    #[arg(long)]
    ci: bool,
    /// With --ci, also a workflow in which this agent keeps the models up to date: claude, codex, copilot or opencode.
    #[arg(long, value_name = "NAME", requires = "ci", value_parser = cli)]
    agent: Option<Cli>,
    /// Also run the check before each git commit, beside any hook that exists.
    #[arg(long)]
    hook: bool,
    #[command(flatten)]
    selection: selection::Args,
}

fn cli(name: &str) -> Result<Cli, String> {
    let known = || format!("a workflow can install {}", CLIS.map(|cli| cli.name.to_string()).join(", "));
    name.parse().ok().and_then(Cli::named).ok_or_else(known)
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
        if let Some(Cli { name, package, key }) = args.agent {
            let agent = AgentInCi { name, package, key };
            print(&printable(&setup::add_agent_workflow(project, &installation, &agent)?));
            print(&format!(
                "next: give the repository the secret {key}, and set a budget under [agent.budget]"
            ));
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
