//! `cargo specula check --watch`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use notify::{RecursiveMode, Watcher};
use specula_check::Watched;
use specula_check::report::{Problem, Verdict};
use specula_check::sources::is_source;

use super::Args;
use crate::{render, terminal};

/// An editor saves in several steps, and git changes many files.
const QUIET: Duration = Duration::from_millis(150);

pub(super) fn run(args: &Args) -> ExitCode {
    watch(args).unwrap_or_else(|error| {
        let problem = Problem::error("watch", format!("cannot watch the project's files: {error}"));
        terminal::complain(&render::problem(Path::new(""), &problem));
        ExitCode::from(Verdict::Error.exit_code())
    })
}

/// Gives the exit code of the last check once Ctrl-C is pressed.
fn watch(args: &Args) -> notify::Result<ExitCode> {
    let cancel = terminal::cancel_on_interrupt();
    let mut folders = Folders::new()?;
    // With a manifest that Cargo cannot read, there is no state.
    let state = || args.selection.open().ok().map(|project| Watched::of(&project));
    let Some(first) = state() else { return Ok(super::once(args)) };
    // A check may write the lock, and tests may write data. Each such file starts only one more check.
    let (mut before, mut written) = (Some(first), BTreeSet::new());
    loop {
        folders.follow(before.as_ref())?;
        let code = super::once(args);
        let after = state();
        folders.follow(after.as_ref())?;
        let mut causes = changed(&before, &after);
        causes.retain(|file| {
            is_source(file) || (!file.ends_with("Cargo.lock") && written.insert(file.clone()))
        });
        before = after;
        if causes.is_empty() && !cancel.load(Ordering::Relaxed) {
            terminal::complain("\nwaiting for changes; Ctrl-C ends");
            written.clear();
        }
        while causes.is_empty() && !cancel.load(Ordering::Relaxed) {
            if folders.have_changed() {
                let now = state();
                folders.follow(now.as_ref())?;
                causes = changed(&before, &now);
                before = now;
            }
        }
        let Some(file) = causes.first().filter(|_| !cancel.load(Ordering::Relaxed)) else { return Ok(code) };
        let shown = file.strip_prefix(std::env::current_dir()?).unwrap_or(file).to_string_lossy();
        terminal::complain(&format!("\n{} changed\n", terminal::printable(&shown)));
    }
}

fn changed(then: &Option<Watched>, now: &Option<Watched>) -> Vec<PathBuf> {
    match (then, now) {
        (Some(then), Some(now)) => now.changes_since(then).map(Path::to_owned).collect(),
        (None, None) => Vec::new(),
        _ => vec!["Cargo.toml".into()],
    }
}

/// Each folder is watched by itself: watching the root with all below it would take in `target/`.
struct Folders {
    watcher: notify::RecommendedWatcher,
    events: Receiver<()>,
    watched: BTreeSet<PathBuf>,
}

impl Folders {
    fn new() -> notify::Result<Folders> {
        let (sender, events) = mpsc::channel();
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                _ = sender.send(());
            }
        })?;
        Ok(Folders { watcher, events, watched: BTreeSet::new() })
    }

    fn follow(&mut self, state: Option<&Watched>) -> notify::Result<()> {
        let Some(wanted) = state.map(|state| &state.folders) else { return Ok(()) };
        self.watched.difference(wanted).for_each(|folder| _ = self.watcher.unwatch(folder));
        // Also those that are watched already: one may have been deleted and made again.
        for folder in wanted {
            self.watcher
                .watch(folder, RecursiveMode::NonRecursive)
                .or_else(|error| if folder.exists() { Err(error) } else { Ok(()) })?;
        }
        self.watched = wanted.clone();
        Ok(())
    }

    /// Waits a moment for a change, and then until no more follow.
    fn have_changed(&self) -> bool {
        // A file that is written without pause must not keep us here.
        let burst = std::time::Instant::now();
        let events = std::iter::from_fn(|| self.events.recv_timeout(QUIET).ok());
        let mut any = false;
        for () in events {
            any = true;
            if burst.elapsed() > 10 * QUIET {
                break;
            }
        }
        any
    }
}
