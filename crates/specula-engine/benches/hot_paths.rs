//! Guards the checker's hot paths: `cargo bench --package specula-engine`, on a quiet machine.
//!
//! Each figure is a ratio of two times from this run, and the run fails if one is beyond its bound.
//! A bound against the yardstick is about 1.5 times the ratio on the machine of `docs/performance.md`.
//! With `-- --large`, the searches and traces that are compared by size are ten times as large.

use std::collections::HashSet;
use std::hint::black_box;
use std::process::ExitCode;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use specula_engine::matching::Matcher;
use specula_engine::{Behavior, CheckOptions, Model, ModelOptions, Verdict, check, debug};
use specula_trace::Trace;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const DIALS: &str = include_str!("models/Dials.tla");
const LEASES: &str = include_str!("models/Leases.tla");
const RAFT: &str = include_str!("../../../examples/raft/specula/raft/Raft.tla");

fn model(text: &str, cfg: &str, actions: &[&str]) -> Model {
    let (spec, config) = specula_tla::load_text(text, cfg).unwrap_or_else(|error| panic!("{error}"));
    let actions = actions.iter().map(|name| spec.lookup(name).expect("the action is defined")).collect();
    Model::new(spec, &config, ModelOptions { actions, ..ModelOptions::default() })
        .expect("the model compiles")
}

/// The least of a few runs, in seconds for each of the things that `work` counts.
fn time_each(mut work: impl FnMut() -> usize) -> f64 {
    let (first, mut least) = (Instant::now(), f64::MAX);
    for _ in (0..5).take_while(|_| first.elapsed().as_secs() < 2) {
        let started = Instant::now();
        let count = work();
        least = least.min(started.elapsed().as_secs_f64() / count as f64);
    }
    least
}

/// What stands for the speed of the machine: putting one small vector into a `HashSet`.
fn yardstick() -> f64 {
    time_each(|| {
        (0..20).map(|_| black_box((0..50_000u64).map(|n| vec![n; 4]).collect::<HashSet<_>>()).len()).sum()
    })
}

fn time_for_a_state(text: &str, cfg: &str, workers: usize) -> f64 {
    time_each(|| {
        let options = CheckOptions { workers, ..CheckOptions::default() };
        let outcome = check(&model(text, cfg, &[]), &options, &mut |_| {}, &AtomicBool::new(false));
        assert_eq!(outcome.verdict(), Verdict::Ok, "{:?} {:?}", outcome.violations, outcome.failure);
        outcome.distinct_states as usize
    })
}

fn dials(positions: u32) -> String {
    format!(
        "CONSTANTS Names = {{1, 2, 3, 4, 5, 6}} Positions = {positions} INIT Init NEXT Next INVARIANT InRange"
    )
}

fn leases(clients: &str, rounds: u32, rest: &str) -> String {
    format!(
        "CONSTANTS Clients = {{{clients}}} Servers = {{s1, s2, s3}} Rounds = {rounds} SPECIFICATION Spec \
         INVARIANTS TypeOK OneHolderInARound CHECK_DEADLOCK FALSE {rest}"
    )
}

fn raft(elections: usize, proposals: usize, crashes: usize) -> String {
    format!(
        "CONSTANTS Nodes = {{0, 1, 2}} Commands = {{7}} MaxElections = {elections} MaxProposals = {proposals} \
         MaxCrashes = {crashes} INIT Init NEXT Next CHECK_DEADLOCK FALSE INVARIANT OneLeaderPerTerm"
    )
}

/// A random run of Raft with at most six messages in flight. Terms keep rising, so no state comes twice.
/// Its events show what the example's driver shows, or without `whole` only the nodes' terms.
fn raft_trace(model: &Model, events: usize, whole: bool) -> Trace {
    let network = model.variable("network").expect("Raft has a network");
    let (mut random, initial) = (fastrand::Rng::with_seed(1), model.initial_states().unwrap().remove(0));
    let mut part = Behavior { initial, steps: Vec::new(), cycle: None };
    let mut trace = debug::trace_of(model, &part, "random");
    while trace.events.len() < events {
        while part.steps.len() < 1000 {
            let mut steps = model.successors(part.last()).unwrap();
            steps.retain(|step| step.state[network].values().unwrap().len() <= 6);
            part.steps.push(random.choice(steps).expect("Raft can always go on"));
        }
        for mut event in debug::trace_of(model, &part, "").events {
            event.after.retain(|(name, _)| whole || name == "term");
            event.after.shrink_to_fit();
            event.invariants = vec![("one_leader_per_term".to_owned(), true)];
            event.order = [trace.events.len() as u64; 2];
            trace.events.push(event);
        }
        part = Behavior { initial: part.last().clone(), steps: Vec::new(), cycle: None };
    }
    trace
}

fn time_for_an_event(model: &Model, trace: &Trace) -> f64 {
    time_each(|| {
        let validation = Matcher::new(model, Vec::new()).unwrap().validate(trace);
        assert_eq!(validation.path.len(), trace.events.len() + 1, "{:?}", validation.rejection);
        trace.events.len()
    })
}

#[derive(Default)]
struct Report {
    failed: bool,
}

impl Report {
    fn at_most(&mut self, bound: f64, what: &str, time: f64, reference: f64) {
        let ratio = time / reference;
        self.failed |= ratio > bound;
        let verdict = if ratio > bound { "TOO SLOW" } else { "ok" };
        println!("{what:<52} {:>9.2} µs  ratio {ratio:>8.2}, at most {bound:<6} {verdict}", time * 1e6);
    }
}

fn main() -> ExitCode {
    // `cargo test --all-targets` runs this too, unoptimised.
    if !std::env::args().any(|arg| arg == "--bench") {
        return ExitCode::SUCCESS;
    }
    let large = std::env::args().any(|arg| arg == "--large");
    let (mut report, unit) = (Report::default(), yardstick());
    println!("the yardstick takes {:.3} µs", unit * 1e6);

    let (messages, symmetric) =
        (leases("c1, c2", 3, ""), leases("c1, c2, c3", 3, "SYMMETRY Interchangeable"));
    let plain = time_for_a_state(LEASES, &messages, 1);
    report.at_most(220.0, "a state with a set of messages", plain, unit);
    report.at_most(500.0, "a state under 36 permutations", time_for_a_state(LEASES, &symmetric, 1), unit);
    let temporal = time_for_a_state(LEASES, &leases("c1, c2", 3, "PROPERTY Settles"), 1);
    report.at_most(380.0, "a state with fairness and a temporal property", temporal, unit);
    let alone = time_for_a_state(RAFT, &raft(2, 1, 1), 1);
    report.at_most(400.0, "a state of Raft", alone, unit);
    if std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1) {
        report.at_most(
            0.7,
            "  with two workers, against one",
            time_for_a_state(RAFT, &raft(2, 1, 1), 2),
            alone,
        );
    }

    // Each has ten times the states of the one before: 1, 11 and 113 million.
    let [usual, larger] =
        if large { [15, 22] } else { [10, 15] }.map(|size| time_for_a_state(DIALS, &dials(size), 1));
    report.at_most(85.0, "a state of Dials", usual, unit);
    report.at_most(1.5, "  at ten times the size, against that", larger, usual);

    let tiny = time_for_a_state(DIALS, &dials(1), 1);
    report.at_most(20_000.0, "loading and checking a tiny model", tiny, unit);

    let endless =
        model(RAFT, &raft(1 << 30, 3, 1 << 30), &["TimeOut", "Propose", "Receive", "Crash", "Restart"]);
    let event = time_for_an_event(&endless, &raft_trace(&endless, 20_000, true));
    report.at_most(600.0, "an event of a Raft trace", event, unit);
    let mut long = raft_trace(&endless, if large { 1_000_000 } else { 100_000 }, false);
    let of_long = time_for_an_event(&endless, &long);
    long.events.truncate(long.events.len() / 10);
    report.at_most(
        1.5,
        "  in a trace ten times as long, against a short one",
        of_long,
        time_for_an_event(&endless, &long),
    );

    if report.failed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
