//! Runs the reproductions of earlier checks. A bug that is known and still there is no pass, whatever this
//! check's own search came across.

use std::time::Duration;

use specula_source::inside::MODULE_PREFIX;

use super::Context;
use super::build::test_command;
use crate::process;
use crate::report::{Problem, Report, Verdict};

pub(super) fn run(context: &Context<'_>, report: &mut Report) -> Result<(), Problem> {
    let has_inner = context.package.directory().join("tests/specula").exists();
    let inner = context.build.tests.iter().filter(|_| has_inner).map(|program| (program, MODULE_PREFIX));
    let limit = Duration::from_secs(context.settings.test_timeout.get().into());
    let accepted = crate::gate::accepted_tests(context.package);
    let outer = context.build.reproductions.iter().filter(|program| !accepted.contains(&program.target));
    for (program, filter) in outer.map(|program| (program, "")).chain(inner) {
        (context.options.progress)(&format!("running {}", program.target));
        // The driver's file may have tests of the user's, which have been run.
        let mut command = test_command(context.package, &program.path);
        command
            .args([filter, "--skip", if filter.is_empty() { "drivers::" } else { "specula_driver_" }])
            .args(accepted.iter().flat_map(|name| ["--skip".to_owned(), format!("::{name}::")]))
            .env("RUST_BACKTRACE", "0");
        let finished = process::run_test(&mut command, Some(limit), context.options.cancel)?;
        if finished.succeeded() {
            continue;
        }
        let output = finished.output();
        let (verdict, how) = match finished.status {
            None => (Verdict::Incomplete, "does not end"),
            Some(_) if output.contains("reproduction is stale") || output.contains("could not run") => {
                (Verdict::Error, "no longer fits the code")
            }
            Some(_) => (Verdict::Violation, "still fails"),
        };
        let message = format!("a reproduction in {} {how}", context.locator.relative(&program.root));
        report.problems.push(Problem::new(verdict, "earlier-reproduction", message).output(output));
    }
    Ok(())
}
