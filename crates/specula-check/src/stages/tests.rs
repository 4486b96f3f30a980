//! Runs the user's own tests and gathers their traces.
//!
//! Each test gets a process of its own. Nothing else ties the threads, tasks and child processes that it starts
//! to it, and an abort or a hang then takes no other test along.

use std::path::Path;
use std::time::Duration;

use specula_trace::{SPOOL_DIR_VARIABLE, SPOOL_TEST_VARIABLE, Trace, merge_spools};

use super::Context;
use super::build::{TestProgram, test_command};
use crate::report::{Fallible, Problem};
use crate::{files, process};

/// Failures beyond these add nothing that `cargo test` would not show.
const MAX_FAILURES: usize = 5;
/// Each thread has a limit of its own; this one is for a test with a great many threads.
const MAX_RECORDED_BYTES: u64 = 256 << 20;

struct Test<'a> {
    program: &'a TestProgram,
    /// `None` for a program with `harness = false`, which runs as a whole.
    name: Option<String>,
}

pub(super) fn trace(context: &Context<'_>) -> Fallible<Vec<Trace>> {
    let manifest = files::read(context.package.cargo.manifest_path.as_std_path())?
        .parse::<toml_edit::DocumentMut>()
        .unwrap_or_default();
    let mut tests = Vec::new();
    for program in &context.build.tests {
        if has_own_harness(&manifest, program) {
            tests.push(Test { program, name: None });
            continue;
        }
        let ignored = list(context, program, true)?;
        // A reproduction inside the crate is meant to fail.
        let is_ordinary =
            |name: &String| !ignored.contains(name) && !name.contains(specula_source::inside::MODULE_PREFIX);
        tests.extend(
            list(context, program, false)?
                .into_iter()
                .filter(is_ordinary)
                .map(|name| Test { program, name: Some(name) }),
        );
    }
    (context.options.progress)(&format!("tracing {} tests", tests.len()));
    let (package, scratch, cancel) = (context.package, context.scratch.path(), context.options.cancel);
    let limit = Duration::from_secs(context.settings.test_timeout.get().into());
    let numbered: Vec<_> = tests.iter().enumerate().collect();
    let outcomes = process::in_parallel(&numbered, |(number, test)| {
        let name = test.name.as_deref().unwrap_or(&test.program.target);
        let spools = scratch.join(format!("spools-{number}"));
        let mut command = test_command(package, &test.program.path);
        command.args(test.name.iter().flat_map(|name| ["--exact", name, "--test-threads", "1"]));
        let finished = process::run_test(
            command.env(SPOOL_DIR_VARIABLE, &spools).env(SPOOL_TEST_VARIABLE, name),
            Some(limit),
            cancel,
        )
        .map_err(|problem| problem.note(format!("in test `{name}`")))?;
        let how = match finished.status {
            Some(status) if status.success() => return read_spools(&spools, name),
            Some(status) if status.code().is_some() => "fails".to_owned(),
            Some(status) => format!("was ended by {status}"),
            None => format!("did not end within {limit:?} (`test_timeout` in specula.toml)"),
        };
        Err(Problem::error("test-failed", format!("test `{name}` {how}")).output(finished.output()))
    });

    let (mut traces, mut failures) = (Vec::new(), Vec::new());
    for (test, outcome) in tests.iter().zip(outcomes) {
        match outcome {
            Ok(recorded) => traces.extend(recorded),
            Err(problem) => failures.push(problem.at(locate(context, test))),
        }
    }
    failures.truncate(MAX_FAILURES);
    if failures.is_empty() { Ok(traces) } else { Err(failures) }
}

fn locate(context: &Context<'_>, test: &Test<'_>) -> Option<crate::report::Location> {
    let index = &context.index;
    let is_it = |function: &&specula_source::index::Function| {
        let path = index.modules[function.module].path.iter().chain([&function.name]);
        index.target_of(function.module).root == test.program.root
            && test.name.as_ref().is_some_and(|name| name.split("::").eq(path))
    };
    index.functions.iter().find(is_it).map(|function| context.locator.source(&function.location))
}

fn has_own_harness(manifest: &toml_edit::DocumentMut, program: &TestProgram) -> bool {
    let mut declared =
        manifest.get("test").and_then(|tests| tests.as_array_of_tables()).into_iter().flatten();
    declared.any(|test| {
        test.get("name").and_then(|name| name.as_str()) == Some(&program.target)
            && test.get("harness").and_then(|on| on.as_bool()) == Some(false)
    })
}

fn list(context: &Context<'_>, program: &TestProgram, ignored: bool) -> Result<Vec<String>, Problem> {
    let mut command = test_command(context.package, &program.path);
    command.args(["--list", "--format", "terse"]).args(ignored.then_some("--ignored"));
    let finished = process::run_test(
        &mut command,
        Some(Duration::from_secs(context.settings.test_timeout.get().into())),
        context.options.cancel,
    )?;
    if !finished.succeeded() {
        return Err(Problem::error("test-failed", format!("cannot list the tests of `{}`", program.target))
            .output(finished.output()));
    }
    Ok(finished.stdout.lines().filter_map(|line| line.strip_suffix(": test")).map(str::to_owned).collect())
}

fn read_spools(folder: &Path, test: &str) -> Result<Vec<Trace>, Problem> {
    let sizes = files::entries(folder)?.into_iter().filter_map(|spool| Some(spool.metadata().ok()?.len()));
    if sizes.sum::<u64>() > MAX_RECORDED_BYTES {
        let message =
            format!("test `{test}` recorded more than the limit of {} MiB", MAX_RECORDED_BYTES >> 20);
        return Err(
            Problem::error("trace", message).help("give it fewer threads or steps, or mark it `#[ignore]`")
        );
    }
    let merged = merge_spools(folder).map_err(|error| {
        Problem::error("trace", format!("what test `{test}` recorded cannot be read: {error}"))
            .help("use the same version of specula and cargo-specula")
    })?;
    Ok(merged.into_iter().filter(|trace| !trace.events.is_empty() || trace.cut.is_some()).collect())
}
