//! What a front end gives a run, and how a run starts other programs.

use std::io::{BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use specula_check::Report;
use specula_check::report::{Finding, Problem};

use crate::files;

/// How long a program has to end its own children.
const GRACE: Duration = Duration::from_secs(5);

/// The code of the problem that says that Ctrl-C or the clock has ended a program.
pub(crate) const CUT_SHORT: &str = "cut-short";

pub struct Host<'h> {
    /// `cargo-specula` itself.
    pub program: PathBuf,
    /// A few words that the next call replaces.
    pub progress: &'h (dyn Fn(&str) + Sync),
    /// A line that stays.
    pub announce: &'h dyn Fn(&str),
    pub cancel: &'h AtomicBool,
    /// These two give plain text for an agent, with source lines from the workspace at the path.
    pub show_problem: fn(&Path, &Problem) -> String,
    pub show_finding: fn(&Path, &Report, &Finding) -> String,
}

pub(crate) struct Ran {
    pub(crate) succeeded: bool,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Host<'_> {
    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancel.load(Ordering::Relaxed)
    }

    /// Nothing that the program has started outlives it.
    pub(crate) fn run(&self, command: &mut Command, deadline: Option<Instant>) -> Result<Ran, Problem> {
        command.env("SPECULA_PROGRESS", "lines").stdin(Stdio::null()).stderr(Stdio::piped());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        let program = PathBuf::from(command.get_program());
        let mut attempt = || -> std::io::Result<_> {
            let mut stdout = tempfile::tempfile()?;
            let mut child = command.stdout(stdout.try_clone()?).spawn()?;
            let (errors, progress) = (child.stderr.take(), self.progress);
            let (ended, stderr) = std::thread::scope(|scope| {
                let reader = scope.spawn(move || errors.map(|it| relay(it, progress)).unwrap_or_default());
                (self.wait(&mut child, deadline), reader.join().unwrap_or_default())
            });
            let mut bytes = Vec::new();
            stdout.rewind().and_then(|()| stdout.read_to_end(&mut bytes))?;
            let stdout = String::from_utf8_lossy(&bytes).into_owned();
            Ok(ended?.map(|succeeded| Ran { succeeded, stdout, stderr }))
        };
        let ran = attempt().map_err(|error| files::failed("run", &program, &error))?;
        ran.ok_or_else(|| Problem::error(CUT_SHORT, format!("{} was cut short", program.display())))
    }

    /// Whether it succeeded; `None` if we ended it.
    fn wait(&self, child: &mut Child, deadline: Option<Instant>) -> std::io::Result<Option<bool>> {
        let mut asked: Option<Instant> = None;
        let status = loop {
            let status = child.try_wait()?;
            if status.is_some() || asked.is_some_and(|asked| asked.elapsed() > GRACE) {
                break status;
            }
            let is_late = deadline.is_some_and(|deadline| Instant::now() >= deadline);
            if asked.is_none() && (is_late || self.is_cancelled()) {
                end_group(child, false);
                asked = Some(Instant::now());
            }
            std::thread::sleep(Duration::from_millis(10));
        };
        end_group(child, true);
        child.wait()?;
        Ok(status.filter(|_| asked.is_none()).map(|status| status.success()))
    }
}

fn end_group(child: &mut Child, by_force: bool) {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        _ = kill_process_group(Pid::from_child(child), if by_force { Signal::KILL } else { Signal::TERM });
    }
    if by_force || cfg!(not(unix)) {
        _ = child.kill();
    }
}

/// Passes on the lines of progress, and gives the others.
fn relay(errors: impl Read, progress: &(dyn Fn(&str) + Sync)) -> String {
    let mut rest = String::new();
    for line in BufReader::new(errors).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        match line.strip_prefix("progress: ") {
            Some(text) => progress(text),
            None => rest.extend([&line, "\n"]),
        }
    }
    rest
}
