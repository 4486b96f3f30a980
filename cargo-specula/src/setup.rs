//! `cargo specula doctor`.

use std::process::ExitCode;

use specula_check::report::Verdict;
use specula_check::setup::{self, Health};

use crate::selection;
use crate::terminal::{print, printable};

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
        let warnings = [setup::version_warning(&project), setup::resolver_warning(&project)];
        lines.extend(warnings.into_iter().flatten().map(|warning| (Health::Warning, warning)));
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
