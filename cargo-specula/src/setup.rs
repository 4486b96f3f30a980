//! `cargo specula init` and `cargo specula doctor`.

use std::path::Path;
use std::process::ExitCode;

use specula_check::report::{Problem, Verdict};
use specula_check::setup::{self, Health};

use crate::selection;
use crate::terminal::{print, printable};

pub(crate) fn init(args: &selection::Args) -> ExitCode {
    args.run(|project| {
        let packages = project.packages()?;
        if packages.len() > 1 && project.selection.packages.is_empty() && !project.selection.workspace {
            return Err(Problem::error("cargo", "the workspace has several packages").help("choose with `-p NAME`, or pass `--workspace`").into());
        }
        // A command built from a checkout goes with the runtime in that checkout.
        let beside = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("crates").join("specula");
        for package in &packages {
            let done = setup::init(package, beside.join("Cargo.toml").exists().then_some(&beside))?;
            print(&printable(&if done.is_empty() { format!("`{}` is already set up", package.name()) } else { done.join("\n") }));
        }
        setup::resolver_warning(project).iter().for_each(|warning| print(&format!("warning: {warning}")));
        print("next: mark a type with #[specula::state], its steps with #[specula::action] and what must hold with");
        print("      #[specula::invariant], then run `cargo specula check`");
        Ok(ExitCode::SUCCESS)
    })
}

pub(crate) fn doctor(args: &selection::Args) -> ExitCode {
    let mut lines = vec![(Health::Good, format!("cargo-specula {}", env!("CARGO_PKG_VERSION")))];
    lines.extend(setup::toolchain());
    lines.push(match specula_tlc::Tlc::new(&[]) {
        Ok(_) => (Health::Good, "TLC is there for `--engine tlc`".to_owned()),
        Err(_) => (Health::Good, "no TLC, which only `--engine tlc` needs".to_owned()),
    });
    let examined = args.open().and_then(|project| {
        let mut packages = project.packages()?;
        if packages.iter().any(|package| package.uses_specula()) && project.selection.packages.is_empty() {
            packages.retain(|package| package.uses_specula());
        }
        lines.extend(packages.iter().flat_map(setup::examine));
        lines.extend(setup::resolver_warning(&project).map(|warning| (Health::Warning, warning)));
        Ok(())
    });
    for problem in examined.err().into_iter().flatten() {
        lines.push((
            Health::Broken,
            [Some(problem.message), problem.output].into_iter().flatten().collect::<Vec<_>>().join(": "),
        ));
    }
    for (health, text) in &lines {
        let word = match health {
            Health::Good => "ok",
            Health::Warning => "warning",
            Health::Broken => "error",
        };
        print(&format!("{word:>7}  {}", printable(text)));
    }
    let is_broken = lines.iter().any(|(health, _)| *health == Health::Broken);
    ExitCode::from(if is_broken { Verdict::Error } else { Verdict::Passed }.exit_code())
}
