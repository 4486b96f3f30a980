//! Runs plain tests, proptest, loom, shuttle and `cargo specula` on each bug of the examples, and on its fix.

mod bench;
mod case;
mod copy;
mod lines;

use std::env;
use std::process::ExitCode;

use bench::{Bench, Runs};
use case::{Case, Rival};
use copy::{Files, Version};
use support::Result;

/// Most rivals are random, so one run says little.
const RUNS_ON_THE_BUG: usize = 10;

fn main() -> ExitCode {
    support::exit_code(run())
}

fn run() -> Result<bool> {
    let mut cases = Case::read_all()?;
    let (lint, wanted): (Vec<_>, Vec<_>) = env::args().skip(1).partition(|word| word == "--clippy");
    let known: Vec<_> = cases.iter().map(|case| case.name.clone()).collect();
    if wanted.iter().any(|name| !known.contains(name)) {
        let known = known.join(", ");
        return Err(format!("usage: comparison [--clippy] [BUG..], where a bug is one of: {known}").into());
    }
    cases.retain(|case| wanted.is_empty() || wanted.contains(&case.name));
    if lint.is_empty() { compare(&cases) } else { lint_tests(&cases).map(|()| true) }
}

fn tests(case: &Case) -> impl Iterator<Item = (Rival, String)> {
    Rival::ALL.into_iter().filter_map(|rival| Some((rival, case.test(rival)?)))
}

fn lint_tests(cases: &[Case]) -> Result<()> {
    for case in cases {
        for (rival, test) in tests(case) {
            Bench::new().lint(&Files::for_rival(case, Version::Buggy, rival, &test)?)?;
        }
    }
    Ok(())
}

/// Prints the table, and says whether every tool passes every fixed version.
fn compare(cases: &[Case]) -> Result<bool> {
    let (bench, program) = (Bench::new(), support::specula_program()?);
    println!(
        "| Bug | Tool | Found | Lines | Seconds | Fixed version | Seconds |\n|---|---|---|--:|--:|---|--:|"
    );
    let mut fixes_pass = true;
    for case in cases {
        let mut row = |tool: &str, lines: usize, buggy: Runs, fixed: Runs| {
            fixes_pass &= fixed.found() == 0;
            let verdict = if fixed.found() == 0 { "passes" } else { "fails" };
            let (name, before, after) = (&case.name, buggy.median_seconds(), fixed.median_seconds());
            println!("| {name} | {tool} | {buggy} | {lines} | {before:.1} | {verdict} | {after:.1} |");
        };
        for (rival, test) in tests(case) {
            let run = |version, runs| {
                bench.rival(&Files::for_rival(case, version, rival, &test)?, &case.property, runs)
            };
            let lines = lines::of_rival(&test, case.port(rival));
            row(&rival.name(), lines, run(Version::Buggy, RUNS_ON_THE_BUG)?, run(Version::Fixed, 1)?);
        }
        let (buggy, fixed) =
            (Files::for_specula(case, Version::Buggy)?, Files::for_specula(case, Version::Fixed)?);
        let run = |files| bench.specula(&program, files, &case.property);
        row("specula", lines::of_specula(&buggy), run(&buggy)?, run(&fixed)?);
    }
    Ok(fixes_pass)
}
