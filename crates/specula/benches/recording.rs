//! The cost of recording a small step, with the writing of the spool: `cargo bench -p specula`.
//!
//! The fastest round is the one that other work disturbed least.

use std::env;
use std::hint::black_box;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Instant;

use specula_trace::{SPOOL_DIR_VARIABLE, SPOOL_TEST_VARIABLE, merge_spools};

/// Processes for each figure, spread over the whole run, and rounds in each.
const PASSES: usize = 10;
const ROUNDS: usize = 10;
/// Enough to fill the spool's window, and write it out, several times.
const STEPS: u64 = 10_000;

#[specula::state]
#[derive(Default)]
struct Shared {
    count: AtomicU64,
}

#[specula::state]
#[derive(Default)]
struct Owned {
    count: u64,
}

#[specula::state]
#[derive(Default)]
struct Locked {
    count: Mutex<u64>,
}

impl Shared {
    #[specula::action]
    fn add(&self, amount: u64) -> u64 {
        self.count.fetch_add(amount, SeqCst)
    }

    #[specula::action]
    fn add_some(&self, amount: u64) -> u64 {
        let Some(amount) = amount.checked_sub(1) else { return 0 };
        if amount == 0 { 0 } else { self.count.fetch_add(amount, SeqCst) }
    }
}

impl Owned {
    #[specula::action]
    fn add(&mut self, amount: u64) -> u64 {
        self.count += amount;
        self.count
    }
}

impl Locked {
    #[specula::action]
    fn add(&self, amount: u64) -> u64 {
        let mut count = self.count.lock().unwrap();
        *count += amount;
        *count
    }
}

/// Each kind of step, with the nanoseconds that recording it may cost.
const KINDS: [(&str, f64, fn()); 4] = [
    ("interval, atomic", 100.0, || steps(|shared: &mut Shared, amount| shared.add(amount))),
    ("interval, 2 branches", 100.0, || steps(|shared: &mut Shared, amount| shared.add_some(amount))),
    ("sequence, &mut self", 300.0, || steps(Owned::add)),
    ("sequence, mutex", 300.0, || steps(|locked: &mut Locked, amount| locked.add(amount))),
];

fn steps<T: Default>(step: impl Fn(&mut T, u64) -> u64) {
    let mut object = T::default();
    (0..STEPS).for_each(|_| _ = black_box(step(black_box(&mut object), black_box(3))));
}

fn fastest_round(work: fn()) -> f64 {
    let round = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_nanos() as f64 / STEPS as f64
    };
    (0..ROUNDS).map(round).fold(f64::INFINITY, f64::min)
}

/// The environment decides once for a process whether it records.
fn in_new_process(kind: &str, folder: &Path) -> f64 {
    let mut command = Command::new(env::current_exe().unwrap());
    let output = command.env(SPOOL_TEST_VARIABLE, kind).env(SPOOL_DIR_VARIABLE, folder).output().unwrap();
    String::from_utf8(output.stdout).unwrap().parse().unwrap()
}

fn main() -> ExitCode {
    if let Some((.., work)) =
        KINDS.iter().find(|(kind, ..)| env::var(SPOOL_TEST_VARIABLE).as_deref() == Ok(kind))
    {
        print!("{}", fastest_round(*work));
        return ExitCode::SUCCESS;
    }
    let mut fastest = [[f64::INFINITY; 2]; KINDS.len()];
    for (at, (kind, ..)) in KINDS.iter().enumerate().cycle().take(PASSES * KINDS.len()) {
        let ([inert, recording], folder) = (fastest[at], tempfile::tempdir().unwrap());
        fastest[at] = [
            inert.min(in_new_process(kind, Path::new(""))),
            recording.min(in_new_process(kind, folder.path())),
        ];
        let trace = merge_spools(folder.path()).unwrap().remove(0);
        assert_eq!((trace.events.len(), trace.cut), (ROUNDS * STEPS as usize, None));
    }
    println!("{:<22}{:>8}{:>11}{:>8}{:>8}   (ns a step)", "step", "inert", "recording", "ratio", "budget");
    let mut all_hold = true;
    for ((kind, budget, _), [inert, recording]) in KINDS.into_iter().zip(fastest) {
        println!("{kind:<22}{inert:>8.1}{recording:>11.1}{:>8.1}{budget:>8}", recording / inert);
        all_hold &= recording <= budget;
    }
    if all_hold { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
