//! Work in child processes, with progress and cancellation. Its crash cannot hurt the server.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use lsp_types::ProgressToken;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use crate::server::{Handle, Outgoing, Server};
use crate::workspaces::Member;

/// A child that is asked to stop has so long to end its own children.
const GRACE: Duration = Duration::from_secs(5);
pub(crate) const CANCELLED: &str = "cancelled";

pub(crate) struct Task {
    /// The member that it is for.
    pub(crate) folder: PathBuf,
    pub(crate) is_check: bool,
    /// What it is doing, in a few words.
    pub(crate) activity: String,
    progress: UnboundedSender<String>,
    running: Arc<Running>,
}

impl Task {
    pub(crate) fn stop(&self) {
        let mut state = self.running.lock();
        if state.stopped.is_none() {
            state.stopped = Some(Instant::now());
            state.child.iter_mut().for_each(|child| signal(child, false));
        }
    }
}

#[derive(Default)]
struct State {
    child: Option<Child>,
    stopped: Option<Instant>,
}

#[derive(Default)]
struct Running(Mutex<State>);

impl Running {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(unix)]
fn signal(child: &mut Child, by_force: bool) {
    use rustix::process::{Pid, Signal, kill_process_group};
    _ = kill_process_group(Pid::from_child(child), if by_force { Signal::KILL } else { Signal::TERM });
}

#[cfg(not(unix))]
fn signal(child: &mut Child, _: bool) {
    _ = child.kill();
}

pub(crate) struct Finished {
    pub(crate) status: ExitStatus,
    pub(crate) stdout: String,
    /// Less the lines of progress.
    pub(crate) stderr: String,
}

impl Finished {
    pub(crate) fn output(&self) -> String {
        format!("{}\n{}", self.stderr.trim(), self.stdout.trim()).trim().to_owned()
    }
}

/// Runs the programs of one task.
pub(crate) struct Runner {
    number: u64,
    handle: Handle,
    running: Arc<Running>,
}

impl Runner {
    /// The error is [`CANCELLED`], or says why the program did not start.
    pub(crate) fn run(&self, command: &mut Command) -> Result<Finished, String> {
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .env("SPECULA_PROGRESS", "lines");
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        let program = command.get_program().display().to_string();
        let failure = |error| format!("cannot run {program}: {error}");
        let (stdout, stderr) = {
            let mut state = self.running.lock();
            if state.stopped.is_some() {
                return Err(CANCELLED.to_owned());
            }
            let child = state.child.insert(command.spawn().map_err(failure)?);
            (child.stdout.take(), child.stderr.take())
        };
        std::thread::scope(|scope| {
            let [stdout, stderr] = [scope.spawn(|| self.read(stdout)), scope.spawn(|| self.read(stderr))];
            let status = self.wait().map_err(failure)?;
            let [stdout, stderr] = [stdout, stderr].map(|reader| reader.join().unwrap_or_default());
            if self.running.lock().stopped.is_some() {
                Err(CANCELLED.to_owned())
            } else {
                Ok(Finished { status, stdout, stderr })
            }
        })
    }

    fn wait(&self) -> std::io::Result<ExitStatus> {
        loop {
            let mut state = self.running.lock();
            let is_overdue = state.stopped.is_some_and(|stopped| stopped.elapsed() > GRACE);
            let child = state.child.as_mut().ok_or(std::io::ErrorKind::NotFound)?;
            let status = child.try_wait()?;
            // Whatever it has left behind would keep the pipes open.
            if is_overdue || status.is_some() {
                signal(child, true);
            }
            if let Some(status) = status {
                state.child = None;
                return Ok(status);
            }
            drop(state);
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    fn read(&self, pipe: Option<impl Read>) -> String {
        let mut kept = String::new();
        for line in pipe.into_iter().flat_map(|pipe| BufReader::new(pipe).split(b'\n').map_while(Result::ok))
        {
            let (line, number) = (String::from_utf8_lossy(&line), self.number);
            match line.strip_prefix("progress: ").map(str::to_owned) {
                None => kept.extend([&line, "\n"]),
                Some(activity) => self.handle.change(move |server| {
                    if let Some(task) = server.tasks.get_mut(&number) {
                        _ = task.progress.send(activity.clone());
                        task.activity = activity;
                    }
                }),
            }
        }
        kept
    }
}

fn token(number: u64) -> ProgressToken {
    ProgressToken::String(format!("specula/{number}"))
}

/// A command of Cargo's, or of ours, on one package with the client's features.
pub(crate) fn for_member(mut command: Command, member: &Member) -> Command {
    let selection = &member.project.selection;
    command.current_dir(member.root()).env("CARGO_TERM_COLOR", "never");
    if member.project.metadata.workspace_members.len() > 1 {
        command.args(["--package", member.package().name()]);
    }
    command.args(selection.features.iter().flat_map(|feature| ["--features", feature]));
    command.args(selection.all_features.then_some("--all-features"));
    command.args(selection.no_default_features.then_some("--no-default-features"));
    command
}

pub(crate) fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

impl Server {
    pub(crate) fn cargo_specula(&self, member: &Member, subcommand: &str) -> Command {
        let configured =
            Some(self.settings.cargo_specula_path.clone()).filter(|path| *path != PathBuf::new());
        let name = format!("cargo-specula{}", std::env::consts::EXE_SUFFIX);
        let beside =
            std::env::current_exe().ok().map(|ours| ours.with_file_name(name)).filter(|it| it.is_file());
        let mut command = configured.or(beside).map_or_else(cargo, Command::new);
        command.args(["specula", subcommand]);
        for_member(command, member)
    }

    pub(crate) fn start_task<T: Send + 'static>(
        &mut self,
        folder: &Path,
        title: String,
        work: impl FnOnce(&Runner) -> T + Send + 'static,
        done: impl FnOnce(&mut Server, T) + Send + 'static,
    ) -> &mut Task {
        let (number, running) = (self.next_number(), Arc::<Running>::default());
        let (progress, messages) = unbounded_channel();
        if self.client.window.as_ref().and_then(|window| window.work_done_progress) == Some(true) {
            self.send(Outgoing::Progress { token: token(number), title: title.clone(), messages });
        }
        let runner = Runner { number, handle: self.handle.clone(), running: running.clone() };
        std::thread::spawn(move || {
            let result = work(&runner);
            runner.handle.change(move |server| {
                server.tasks.remove(&number);
                done(server, result);
            });
        });
        self.note_change();
        let task = Task { folder: folder.to_owned(), is_check: false, activity: title, progress, running };
        self.tasks.entry(number).or_insert(task)
    }

    pub(crate) fn cancel_task(&self, wanted: &ProgressToken) {
        self.tasks.iter().filter(|(number, _)| token(**number) == *wanted).for_each(|(_, task)| task.stop());
    }

    pub(crate) fn cancel_all(&mut self) {
        self.members.values_mut().for_each(|member| member.wish = None);
        self.tasks.values().for_each(Task::stop);
    }
}
