//! `cargo specula doctor`.

use std::collections::BTreeSet;
use std::process::ExitCode;

use specula_agent::adapters::{self, CLIS};
use specula_check::Package;
use specula_check::project::AgentName;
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
    lines.push(agents());
    let examined = args.open().and_then(|project| {
        let mut packages = project.packages()?;
        if packages.iter().any(|package| package.uses_specula()) && project.selection.packages.is_empty() {
            packages.retain(|package| package.uses_specula());
        }
        lines.extend(packages.iter().flat_map(setup::examine));
        lines.extend(packages.iter().flat_map(configured_agents));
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

fn agents() -> (Health, String) {
    let listed =
        |names: Vec<AgentName>| names.iter().map(AgentName::to_string).collect::<Vec<_>>().join(", ");
    let text = match listed(adapters::installed()) {
        none if none.is_empty() => {
            let all = listed(CLIS.iter().map(|cli| cli.name).collect());
            format!("no coding agent, which only `run` needs; it drives {all}")
        }
        names => format!("coding agents for `run`: {names}"),
    };
    (Health::Good, text)
}

/// What is amiss with those that the settings choose. `check` runs all the same.
fn configured_agents(package: &Package<'_>) -> BTreeSet<(Health, String)> {
    let Ok(settings) = package.settings().map(|settings| settings.agent) else { return BTreeSet::new() };
    let all = settings.stages.keys().map(|stage| settings.at(*stage)).chain([settings.clone()]);
    all.filter(|it| it.name.map_or(!it.command.is_empty(), |name| name != AgentName::External))
        .filter_map(|chosen| Some((Health::Warning, adapters::for_settings(&chosen).err()?)))
        .collect()
}
