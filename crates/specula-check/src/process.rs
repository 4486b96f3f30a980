//! Runs the user's programs so that none outlives its time, or us.

mod strays;

use std::io::{Read, Seek, SeekFrom};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::report::{Problem, Verdict};

/// Of a program's error output, only the end is kept.
const KEPT_BYTES: u64 = 8 << 10;
/// A program that prints more is ended, before it fills the disk.
const MAX_PRINTED_BYTES: u64 = 256 << 20;

pub(crate) struct Finished {
    /// `None` if it ran out of time.
    pub(crate) status: Option<ExitStatus>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Finished {
    pub(crate) fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }

    /// The end of all that it printed.
    pub(crate) fn output(&self) -> String {
        let start = (self.stdout.len().saturating_sub(KEPT_BYTES as usize)..)
            .find(|at| self.stdout.is_char_boundary(*at));
        format!("{}\n{}", self.stdout[start.unwrap_or(0)..].trim(), self.stderr.trim()).trim().to_owned()
    }
}

pub(crate) fn interrupted() -> Problem {
    Problem::new(Verdict::Incomplete, "interrupted", "the check was interrupted")
}

/// Runs a test program, and then ends also those of its children that have left its process group.
pub(crate) fn run_test(
    command: &mut Command,
    limit: Option<Duration>,
    cancel: &AtomicBool,
) -> Result<Finished, Problem> {
    let _strays = strays::Mark::on(command);
    run(command, limit, cancel)
}

pub(crate) fn run(
    command: &mut Command,
    limit: Option<Duration>,
    cancel: &AtomicBool,
) -> Result<Finished, Problem> {
    let program = command.get_program().to_string_lossy().into_owned();
    let attempt = |command: &mut Command| {
        // Files, not pipes: a grandchild that keeps a pipe open would keep us waiting.
        let (mut stdout, mut stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        let is_over = |elapsed| {
            if stdout.metadata()?.len() + stderr.metadata()?.len() > MAX_PRINTED_BYTES {
                let cause = format!("it printed more than {} MiB, and was ended", MAX_PRINTED_BYTES >> 20);
                return Err(std::io::Error::other(cause));
            }
            Ok(cancel.load(Ordering::Relaxed) || limit.is_some_and(|limit| elapsed > limit))
        };
        let status = wait(&mut Running(command.spawn()?), is_over)?;
        let (stdout, stderr) = (tail(&mut stdout, MAX_PRINTED_BYTES)?, tail(&mut stderr, KEPT_BYTES)?);
        Ok(Finished { status, stdout, stderr })
    };
    let finished = attempt(command)
        .map_err(|error: std::io::Error| Problem::error("io", format!("cannot run {program}: {error}")))?;
    if cancel.load(Ordering::Relaxed) { Err(interrupted()) } else { Ok(finished) }
}

fn tail(file: &mut std::fs::File, most: u64) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(most)))?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn wait(
    child: &mut Running,
    is_over: impl Fn(Duration) -> std::io::Result<bool>,
) -> std::io::Result<Option<ExitStatus>> {
    let started = Instant::now();
    loop {
        let status = child.0.try_wait()?;
        if is_over(started.elapsed())? || status.is_some() {
            return Ok(status);
        }
        std::thread::sleep(
            (started.elapsed() / 10).clamp(Duration::from_micros(500), Duration::from_millis(20)),
        );
    }
}

/// Takes its process group with it.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        #[cfg(unix)]
        let _ = rustix::process::kill_process_group(
            rustix::process::Pid::from_child(&self.0),
            rustix::process::Signal::KILL,
        );
        #[cfg(windows)]
        if matches!(self.0.try_wait(), Ok(None)) {
            _ = Command::new("taskkill").args(["/T", "/F", "/PID", &self.0.id().to_string()]).output();
        }
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// `work` for each item, on every core, with the results in order.
pub(crate) fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let queue = specula_queue::Queue::new(items.len());
    let take = || queue.claim().map(|at| (at, work(&items[at])));
    let cores = std::thread::available_parallelism().map_or(1, usize::from).min(items.len());
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> =
            (0..cores).map(|_| scope.spawn(|| std::iter::from_fn(take).collect::<Vec<_>>())).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    results.sort_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}
