//! Ends a job whose code blocks or spins where the scheduler cannot see it.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use specula_trace::job::{Place, Trouble, TroubleKind};

use super::Runner;
use crate::Driver;

/// Drivers' calls run on this stack, and tests' own threads have 2 MiB.
const STACK_BYTES: usize = 16 << 20;

#[derive(Default)]
struct Progress {
    turns: u64,
    mover: String,
    place: Option<(&'static str, u32)>,
}

#[derive(Clone, Default)]
pub(super) struct Pulse(Arc<Mutex<Progress>>);

impl Pulse {
    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn turn(&self, mover: &str) {
        let mut progress = self.progress();
        progress.turns += 1;
        mover.clone_into(&mut progress.mover);
        progress.place = None;
    }

    pub(super) fn passed(&self, file: &'static str, line: u32) {
        self.progress().place = Some((file, line));
    }
}

/// Runs `job` on a thread of its own, and gives up on it when one turn takes longer than `patience`.
pub(crate) fn supervise<R: Send + 'static>(
    driver: fn(&mut Driver),
    patience: Duration,
    job: impl FnOnce(&mut Runner) -> Result<R, Trouble> + Send + 'static,
) -> Result<R, Trouble> {
    crate::record::switch_on();
    let pulse = Pulse::default();
    let (sender, result) = mpsc::channel();
    let mut runner = Runner::new(driver, pulse.clone());
    let misuse = |message| Trouble { kind: TroubleKind::Misuse, message, place: None };
    let worker = std::thread::Builder::new().name("driver".to_owned()).stack_size(STACK_BYTES);
    worker
        .spawn(move || sender.send(job(&mut runner)))
        .map_err(|error| misuse(format!("cannot start a thread: {error}")))?;
    let mut seen = 0;
    loop {
        match result.recv_timeout(patience) {
            Ok(outcome) => return outcome,
            Err(RecvTimeoutError::Disconnected) => {
                return Err(misuse("the scheduler's thread died".to_owned()));
            }
            Err(RecvTimeoutError::Timeout) => {}
        }
        let progress = pulse.progress();
        if std::mem::replace(&mut seen, progress.turns) == progress.turns {
            let message = format!(
                "{} blocked or ran on for {patience:?} where the scheduler cannot see it",
                progress.mover
            );
            let place = progress.place.map(|(file, line)| Place { file: file.to_owned(), line });
            return Err(Trouble { kind: TroubleKind::Stuck, message, place });
        }
    }
}
