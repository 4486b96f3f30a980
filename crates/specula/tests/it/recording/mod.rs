//! What ordinary tests record. Each test runs itself again in a process that has recording on.

#![forbid(unsafe_code)]
#![deny(warnings)]

mod functions;
mod futures;
mod orders;
mod paths;
mod shared_process;
mod state;

use std::path::Path;
use std::process::Command;
use std::task::{Context, Poll, Waker};

use specula_trace::{Fields, SPOOL_DIR_VARIABLE, SPOOL_TEST_VARIABLE, Trace, Value, merge_spools};

/// Runs this binary's tests whose names contain `filter`.
fn tests(filter: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([filter, "--nocapture"]).env_remove("NEXTEST_TEST_NAME");
    command
}

fn this_test() -> Command {
    let mut command = tests(std::thread::current().name().unwrap());
    command.arg("--exact");
    command
}

/// Runs `work` in the recording process, which then ends; elsewhere gives whether that went well.
fn record_into(folder: &Path, environment: &[(&str, &str)], work: impl FnOnce()) -> Result<(), String> {
    if std::env::var_os(SPOOL_TEST_VARIABLE).is_some() {
        work();
        std::process::exit(0);
    }
    let mut command = this_test();
    command.env(SPOOL_DIR_VARIABLE, folder).env(SPOOL_TEST_VARIABLE, "it").envs(environment.iter().copied());
    let output = command.output().unwrap();
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) }
}

fn trace_with(environment: &[(&str, &str)], work: impl FnOnce()) -> (Trace, Result<(), String>) {
    if std::env::var_os(SPOOL_TEST_VARIABLE).is_some() {
        work();
        std::process::exit(0);
    }
    let folder = tempfile::tempdir().unwrap();
    let outcome = record_into(folder.path(), environment, work);
    match <[Trace; 1]>::try_from(merge_spools(folder.path()).unwrap()) {
        Ok([trace]) => (trace, outcome),
        Err(traces) => panic!("expected one trace, found {traces:?} after {outcome:?}"),
    }
}

/// The whole trace of `work`, which must not fail.
fn trace(work: impl FnOnce()) -> Trace {
    let (trace, outcome) = trace_with(&[], work);
    outcome.unwrap_or_else(|complaint| panic!("{complaint}"));
    assert_eq!((&trace.cut, trace.lost), (&None, None));
    trace
}

/// Each event as `name(arguments) -> result | before | after`.
fn lines(trace: &Trace) -> Vec<String> {
    let state = |fields: &Fields| {
        let shown = |(name, value): &(String, Value)| format!(" {name}={value}");
        fields.iter().map(shown).collect::<String>()
    };
    let line =
        |event: &specula_trace::Event| format!("{event} |{} |{}", state(&event.before), state(&event.after));
    trace.events.iter().map(|event| line(event).trim_end_matches([' ', '|']).to_owned()).collect()
}

fn events(work: impl FnOnce()) -> Vec<String> {
    lines(&trace(work))
}

fn block_on<F: Future>(future: F) -> F::Output {
    let mut future = std::pin::pin!(future);
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return output;
        }
    }
}
