//! Fetches published crates with known bugs, annotates them outside the repository, and checks each version.

mod annotate;
mod bench;
mod copy;
mod effort;
mod table;
mod target;

use std::collections::BTreeMap;
use std::env;
use std::path::Path;
use std::process::ExitCode;

use bench::Bench;
use support::{Result, specula_program};
use target::Target;

fn main() -> ExitCode {
    support::exit_code(run())
}

fn run() -> Result<bool> {
    let mut targets = Target::read_all(&Path::new(env!("CARGO_MANIFEST_DIR")).join("targets"))?;
    let (wanted, known): (Vec<_>, Vec<_>) =
        (env::args().skip(1).collect(), targets.iter().map(|target| target.name.clone()).collect());
    if wanted.iter().any(|name| !known.contains(name)) {
        return Err(format!(
            "usage: published-bugs [CRATE..], where a crate is one of: {}",
            known.join(", ")
        )
        .into());
    }
    targets.retain(|target| wanted.is_empty() || wanted.contains(&target.name));
    let bench = Bench { work: env::temp_dir().join("specula-published-bugs"), specula: specula_program()? };
    let mut rows = Vec::new();
    for target in &targets {
        let mut checked = BTreeMap::new();
        for version in target.bugs.iter().flat_map(|bug| [&bug.buggy, &bug.fixed]) {
            if !checked.contains_key(version) {
                checked.insert(version, bench.check(target, version)?);
            }
        }
        for bug in &target.bugs {
            let versions = [&checked[&bug.buggy], &checked[&bug.fixed]];
            let file =
                versions[0].finding(&bug.property).and_then(|finding| finding["repro"]["file"].as_str());
            let tests =
                file.map(|file| bench.test_both(versions, Path::new(file), &bug.property)).transpose()?;
            rows.push(table::judge(&target.name, bug, versions, tests));
        }
    }
    table::print(&rows);
    eprintln!("The annotated crates are in {}, each with its report.json.", bench.work.display());
    Ok(rows.iter().all(|row| row.is_proven))
}
