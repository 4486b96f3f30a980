//! The two orders of a trace, and traces that end early.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::{env, fs, process, thread};

use specula::action;
use specula_trace::{SPOOL_LIMIT_VARIABLE, Trace, Value, merge_spools};

use super::{lines, record_into, this_test, trace, trace_with};

#[specula::state]
#[derive(Clone, Default)]
struct Handle {
    total: Arc<Mutex<u32>>,
}

impl Handle {
    #[action]
    fn add(&mut self, before_lock: &dyn Fn()) -> u32 {
        before_lock();
        let mut total = self.total.lock().unwrap();
        *total += 1;
        *total
    }
}

#[specula::state]
#[derive(Default)]
struct Counter {
    n: AtomicU32,
}

impl Counter {
    #[action]
    fn add(&self, meanwhile: &dyn Fn()) -> u32 {
        let n = self.n.fetch_add(1, SeqCst) + 1;
        meanwhile();
        n
    }

    #[action]
    fn set(&mut self, to: u32) -> u32 {
        *self.n.get_mut() = to;
        to
    }
}

fn results(trace: &Trace) -> Vec<u32> {
    let number = |result: &Option<Value>| result.as_ref().unwrap().to_string().parse().unwrap();
    trace.events.iter().map(|event| number(&event.result)).collect()
}

fn orders(trace: &Trace) -> Vec<[u64; 2]> {
    trace.events.iter().map(|event| event.order).collect()
}

#[test]
fn steps_under_a_lock_are_one_sequence() {
    let trace = trace(|| {
        let handle = Handle::default();
        thread::scope(|scope| {
            for mut handle in vec![handle; 4] {
                scope.spawn(move || (0..2000).for_each(|_| _ = handle.add(&|| {})));
            }
        });
    });
    assert_eq!(results(&trace), Vec::from_iter(1..=8000));
    assert_eq!(orders(&trace), Vec::from_iter((0..8000).map(|place| [place; 2])));
    assert_eq!(trace.events.iter().filter_map(|event| event.actor).max(), Some(3));
}

#[test]
fn a_step_takes_its_place_at_its_lock_and_not_at_its_call() {
    let trace = trace(|| {
        let mut first = Handle::default();
        let second = first.clone();
        first.add(&|| thread::scope(|scope| _ = scope.spawn(|| second.clone().add(&|| {}))));
    });
    assert_eq!(results(&trace), [1, 2]);
}

#[test]
fn child_processes_join_the_sequence() {
    let trace = trace(|| {
        let mut counter = Counter::default();
        if let Ok(number) = env::var("NUMBER") {
            counter.set(number.parse().unwrap());
            return;
        }
        for number in [1, 3] {
            counter.set(number);
            assert!(this_test().env("NUMBER", (number + 1).to_string()).status().unwrap().success());
        }
        counter.set(5);
    });
    assert_eq!(results(&trace), [1, 2, 3, 4, 5]);
    assert_eq!(Vec::from_iter(trace.events.iter().filter_map(|event| event.actor)), [0, 1, 0, 2, 0]);
}

/// The outer step is under way for all of the inner one, which a lock on the recording path would not allow.
#[test]
fn intervals_overlap_and_then_keep_no_state() {
    let trace = trace(|| {
        let counter = Counter::default();
        counter.add(&|| thread::scope(|scope| _ = scope.spawn(|| counter.add(&|| {}))));
        counter.add(&|| {});
    });
    assert_eq!(orders(&trace), [[0, 1], [0, 2], [3, 4]]);
    assert_eq!(
        lines(&trace),
        ["add(meanwhile = _) -> 2", "add(meanwhile = _) -> 1", "add(meanwhile = _) -> 3 | n=2 | n=3"]
    );
}

#[test]
fn intervals_allow_the_order_that_really_happened() {
    let trace = trace(|| {
        let (counter, start) = (Counter::default(), Barrier::new(4));
        let work = || {
            start.wait();
            (0..3000).for_each(|_| _ = counter.add(&|| {}));
        };
        thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(work)));
    });
    let mut real: Vec<_> = results(&trace).into_iter().zip(orders(&trace)).collect();
    real.sort_unstable();
    assert_eq!(real.len(), 12_000);
    let mut latest_start = 0;
    for (result, [start, end]) in real {
        latest_start = latest_start.max(start);
        assert!(latest_start < end, "step {result} ended before an earlier one started");
    }
}

#[test]
fn an_abort_between_steps_loses_none() {
    let (trace, outcome) = trace_with(&[], || {
        let mut counter = Counter::default();
        (1..=5000).for_each(|number| _ = counter.set(number));
        process::abort();
    });
    assert!(outcome.is_err());
    assert_eq!(results(&trace), Vec::from_iter(1..=5000));
    assert_eq!((trace.cut.as_deref(), trace.lost), (Some("a process was killed or aborted"), None));
}

#[test]
fn an_abort_inside_a_step_cuts_the_trace_where_that_step_began() {
    let (trace, _) = trace_with(&[], || {
        let counter = Counter::default();
        counter.add(&|| {});
        counter.add(&|| {
            thread::scope(|scope| _ = scope.spawn(|| counter.add(&|| {})));
            process::abort();
        });
    });
    assert_eq!(results(&trace), [1]);
    assert_eq!((trace.cut.as_deref(), trace.lost), (Some("a process was killed or aborted"), Some(2)));
}

fn leave_a_thread_behind(is_in_a_step: bool) {
    let (arrived, arrival) = mpsc::channel();
    let stay = move || {
        arrived.send(()).unwrap();
        loop {
            thread::park();
        }
    };
    thread::spawn(move || {
        let counter = Counter::default();
        counter.add(&|| {});
        if is_in_a_step { _ = counter.add(&stay) } else { stay() }
    });
    arrival.recv().unwrap();
}

#[test]
fn a_thread_that_outlives_its_test_cuts_nothing() {
    assert_eq!(results(&trace(|| leave_a_thread_behind(false))), [1]);
}

#[test]
fn a_step_that_never_ends_is_reported() {
    let (trace, outcome) = trace_with(&[], || leave_a_thread_behind(true));
    assert_eq!((outcome, results(&trace), trace.lost), (Ok(()), vec![1], Some(1)));
    assert!(trace.cut.unwrap().contains("in the middle of a step"));
}

#[test]
fn steps_past_the_limit_are_counted() {
    let (trace, outcome) = trace_with(&[(SPOOL_LIMIT_VARIABLE, "50000")], || {
        let mut counter = Counter::default();
        (1..=5000).for_each(|number| _ = counter.set(number));
        thread::spawn(move || counter.set(0)).join().unwrap();
    });
    let kept = trace.events.len() as u32;
    assert!(outcome.is_ok() && (500..4000).contains(&kept), "{kept}");
    assert_eq!((results(&trace), trace.lost), (Vec::from_iter(1..=kept), Some(u64::from(5001 - kept))));
    assert!(trace.cut.unwrap().contains(SPOOL_LIMIT_VARIABLE));
}

#[test]
fn a_damaged_spool_is_an_error_that_names_it() {
    let folder = tempfile::tempdir().unwrap();
    record_into(folder.path(), &[], || (0..3).for_each(|number| _ = Counter::default().set(number))).unwrap();
    let mut paths = fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path());
    let path = paths.find(|path| path.extension().is_some_and(|extension| extension == "spool")).unwrap();
    let whole = fs::read(&path).unwrap();
    let read = |content: &[u8]| {
        fs::write(&path, content).unwrap();
        merge_spools(folder.path()).map_err(|error| error.to_string())
    };
    assert_eq!(
        read(&whole[..1000]),
        Err(format!("cannot read the recording {}: it is truncated", path.display()))
    );
    assert!(read(b"{\"thread\":1}\n").unwrap_err().contains("not a spool of this version"));
    let refused =
        (0..500).filter(|&at| read(&[&whole[..at], &[!whole[at]], &whole[at + 1..]].concat()).is_err());
    assert!(refused.count() > 50);
}

#[test]
fn a_folder_that_cannot_be_made_fails_no_test() {
    let file = tempfile::NamedTempFile::new().unwrap();
    record_into(file.path(), &[], || assert_eq!(Counter::default().set(1), 1)).unwrap();
    assert_eq!(fs::read(file.path()).unwrap(), []);
}

#[specula::operation]
fn job(total: Arc<Mutex<u32>>) -> Box<dyn FnOnce() + Send> {
    Box::new(move || *total.lock().unwrap() += 1)
}

#[test]
fn a_closure_ends_its_step_on_a_thread_that_lives_on() {
    let trace = trace(|| {
        let (job, (done, wait)) = (job(Arc::default()), mpsc::channel());
        thread::spawn(move || {
            job();
            done.send(()).unwrap();
            loop {
                thread::park();
            }
        });
        wait.recv().unwrap();
    });
    assert_eq!(lines(&trace), ["job(total = _) -> _", "job"]);
}
