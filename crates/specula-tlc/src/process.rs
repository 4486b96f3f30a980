//! Runs TLC's processes to their end, and never leaves one behind.

use std::io::{self, BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use specula_engine::{Outcome, Progress, Stop};

use crate::launch::Launcher;
use crate::transcript::Event;
use crate::{Error, Transcript};

const POLL: Duration = Duration::from_millis(50);
/// Workers leave just before their server at a normal end. If it outlives them by this long, they failed.
const LAST_WORDS: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Main,
    Worker,
}

/// A line of output, or `None` at its end.
type Output = (Role, Option<String>);

struct Process(Child);

impl Process {
    fn start(mut command: Command, role: Role, lines: Sender<Output>) -> Result<Self, Error> {
        let (reader, writer) = io::pipe()?;
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        let child =
            command.spawn().map_err(|source| Error::NoJava { java: command.get_program().into(), source })?;
        std::thread::spawn(move || {
            let decode =
                |line: Vec<u8>| Some(String::from_utf8_lossy(&line).trim_end_matches('\r').to_owned());
            let all = BufReader::new(reader).split(b'\n').map_while(Result::ok).map(decode).chain([None]);
            all.map(|line| lines.send((role, line))).all(|sent| sent.is_ok())
        });
        Ok(Self(child))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only if it has already gone.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The workers on this machine. A server waits for ever if none of them joins it.
#[derive(Default)]
struct Workers {
    running: Vec<Process>,
    ended: usize,
    output: Vec<String>,
    give_up: Option<Instant>,
}

impl Workers {
    fn hear(&mut self, line: Option<String>, others_may_join: bool) {
        self.ended += usize::from(line.is_none());
        if line.as_ref().is_some_and(|line| line.contains("Failed to start worker")) {
            self.give_up = Some(Instant::now() + POLL * 4);
        } else if self.ended == self.running.len() && !others_may_join {
            self.give_up.get_or_insert(Instant::now() + LAST_WORDS);
        }
        self.output.extend(line.filter(|line| !line.starts_with("\tat ")));
    }

    fn require_alive(&self) -> Result<(), Error> {
        if self.give_up.is_none_or(|deadline| Instant::now() < deadline) {
            return Ok(());
        }
        let mut output = self.output[self.output.len().saturating_sub(3)..].join("\n");
        if output.contains("NotSerializableException") {
            output +=
                "\nThe distributed mode of this build of TLC is broken; use one from before 9 February 2026.";
        }
        Err(Error::Worker(output))
    }
}

pub(crate) fn run(
    launcher: &Launcher<'_>,
    progress: &mut dyn FnMut(&Progress),
    cancel: &AtomicBool,
) -> Result<Outcome, Error> {
    let (started, distributed) = (Instant::now(), launcher.tlc.distributed.as_ref());
    let (sender, lines) = mpsc::channel();
    let mut main = Process::start(launcher.main()?, Role::Main, sender.clone())?;
    let (mut transcript, mut workers) = (Transcript::default(), Workers::default());
    loop {
        let received = lines.recv_timeout(POLL);
        if cancel.load(Ordering::Relaxed) {
            return Ok(transcript.stopped(launcher.model, Stop::Cancelled));
        } else if launcher.options.max_time.is_some_and(|limit| started.elapsed() > limit) {
            return Ok(transcript.stopped(launcher.model, Stop::Time));
        }
        match received {
            Ok((Role::Main, None)) => break,
            Ok((Role::Main, Some(line))) => match (transcript.read_line(&line), distributed) {
                (Some(Event::Printed), _) => {
                    launcher.model.host().printer.iter().for_each(|print| print(&line))
                }
                (Some(Event::Progress), _) => progress(&transcript.progress(started.elapsed())),
                // Only now is the port known to be our server's.
                (Some(Event::ServerReady), Some(distributed)) => {
                    for _ in 0..distributed.local_workers {
                        let command = launcher.worker(distributed)?;
                        workers.running.push(Process::start(command, Role::Worker, sender.clone())?);
                    }
                }
                _ => {}
            },
            Ok((Role::Worker, line)) => {
                workers.hear(line, distributed.is_some_and(|mode| mode.host.is_some()))
            }
            Err(_) => {}
        }
        workers.require_alive()?;
    }
    let succeeded = main.0.wait()?.success();
    match transcript.outcome(launcher.model, succeeded) {
        // Ctrl-C reaches Java too, which may be quicker to act on it.
        Err(Error::NoVerdict(_)) if cancel.load(Ordering::Relaxed) => {
            Ok(transcript.stopped(launcher.model, Stop::Cancelled))
        }
        Err(Error::NoVerdict(output)) if output.contains("ClassNotFoundException: tlc2.") => {
            Err(Error::NotTlc { jars: launcher.class_path()?.to_string_lossy().into() })
        }
        outcome => outcome,
    }
}
