//! What a run starts from. A project that cannot be checked is refused before an agent is paid.

use specula_check::report::{Fallible, Problem, Verdict};

use super::{Checked, since};
use crate::answer::none_of;
use crate::copies;
use crate::run::{Goal, Run};

/// No annotation, driver or model mends these.
const FATAL: [&str; 8] = ["build", "cargo", "compile", "git", "io", "lock", "no-base", "test-failed"];

pub(crate) fn prepare(run: &mut Run<'_>) -> Fallible<()> {
    match run.record.goal.clone() {
        Goal::Since(reference) => since::prepare(run, &reference),
        Goal::Model(name) => since::prepare_model(run, &name),
        Goal::Whole => set_up(run),
    }
}

/// Adds the dependency if it is missing, and makes the first full check.
pub(super) fn set_up(run: &mut Run<'_>) -> Fallible<()> {
    let edits = &mut run.record.progress.edits;
    run.bench.show(edits)?;
    let init = run.bench.specula("init", &[])?;
    if !init.succeeded {
        return Err(Problem::error("run", "`cargo specula init` failed in the private copy")
            .output(init.stderr)
            .into());
    }
    edits.extend(run.bench.written(edits)?);
    check(run, &[])?;
    if run.record.progress.checked.report.problems.iter().any(|problem| problem.code == "nothing-marked") {
        (run.host.progress)("running the package's tests");
        let tests = run.bench.test(&["--tests", "--quiet"])?;
        if !tests.succeeded {
            let problem =
                Problem::error("test-failed", "the package's own tests fail, and that stops every check");
            return Err(problem
                .output(tests.stdout + &tests.stderr)
                .help("mend them, or mark them `#[ignore]`")
                .into());
        }
    }
    Ok(())
}

pub(super) fn check(run: &mut Run<'_>, flags: &[&str]) -> Fallible<()> {
    let edits = &run.record.progress.edits;
    let checked = Checked::of(run, edits, edits, flags)?.without_weakenings();
    let is_fatal = |it: &&Problem| it.verdict == Verdict::Error && FATAL.contains(&&*it.code);
    none_of(checked.report.problems.iter().filter(is_fatal).cloned().map(with_remedy).collect())?;
    run.record.progress.checked = checked;
    // Every copy then builds the same versions, and none asks a registry again.
    let versions = format!("{}Cargo.lock", run.record.origin.workspace);
    if run.bench.root.join(&versions).exists() {
        copies::copy(&run.bench.root.join(&versions), &run.bench.original.join(&versions))?;
    }
    Ok(())
}

/// The recorder may need a newer tokio or parking_lot than the project's Cargo.lock has.
fn with_remedy(problem: Problem) -> Problem {
    let conflict = problem.output.as_ref().and_then(|it| it.split_once("failed to select a version for `"));
    let Some((name, _)) = conflict.and_then(|(_, rest)| rest.split_once('`')) else { return problem };
    let help = format!(
        "specula may need a newer `{name}`: run `cargo update {name}` in the project, and start again"
    );
    problem.help(help)
}
