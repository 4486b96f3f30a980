//! One trace a test, although the tests run side by side in one process.

use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
use std::sync::{Barrier, LazyLock, mpsc};
use std::thread;

use specula::{action, operation};
use specula_trace::{SPOOL_DIR_VARIABLE, merge_spools};

use super::{block_on, tests};

/// Who made each step is its argument.
#[specula::state]
#[derive(Default)]
struct Board {
    marks: AtomicU8,
}

impl Board {
    #[action]
    fn mark(&self, by: &str) {
        self.marks.fetch_add(by.len() as u8, SeqCst);
    }
}

#[action]
fn note(by: &str) {
    _ = by;
}

/// An executor with one thread for all tests, as a global runtime is.
fn spawn(task: impl Future<Output = ()> + Send + 'static) {
    type Job = Box<dyn FnOnce() + Send>;
    static QUEUE: LazyLock<mpsc::Sender<Job>> = LazyLock::new(|| {
        let (queue, jobs) = mpsc::channel::<Job>();
        thread::spawn(|| jobs.into_iter().for_each(|job| job()));
        queue
    });
    let (done, wait) = mpsc::channel();
    QUEUE
        .send(Box::new(move || {
            block_on(task);
            done.send(()).unwrap();
        }))
        .unwrap();
    wait.recv().unwrap();
}

#[operation]
fn start_workers(by: &'static str) {
    thread::spawn(move || note(by)).join().unwrap();
    thread::scope(|scope| _ = scope.spawn(|| note(by)));
    spawn(async move { note(by) });
}

static COMMON: Board = Board { marks: AtomicU8::new(0) };

fn work(by: &'static str) {
    static BOTH: Barrier = Barrier::new(2);
    let side_by_side = || _ = std::env::var_os(SPOOL_DIR_VARIABLE).map(|_| BOTH.wait());
    side_by_side();
    let board = Board::default();
    let named = |name: &str, work: &(dyn Fn() + Sync)| {
        thread::scope(|scope| _ = thread::Builder::new().name(name.into()).spawn_scoped(scope, work));
    };
    named("worker", &|| board.mark(by));
    thread::scope(|scope| _ = scope.spawn(|| board.mark(by)));
    board.mark(by);
    start_workers(by);
    COMMON.mark(by);
    named("torn between", &|| COMMON.mark("either"));
    side_by_side();
    assert_eq!(board.marks.load(SeqCst), 9);
}

#[test]
fn neighbour_one() {
    work("one");
}

#[test]
fn neighbour_two() {
    work("two");
}

#[test]
fn threads_and_tasks_follow_their_test_and_none_is_given_to_another() {
    let folder = tempfile::tempdir().unwrap();
    let mut both = tests("shared_process::neighbour_");
    assert!(
        both.arg("--test-threads=2")
            .env(SPOOL_DIR_VARIABLE, folder.path())
            .output()
            .unwrap()
            .status
            .success()
    );
    let traces = merge_spools(folder.path()).unwrap();
    let steps = |at: usize| -> Vec<_> {
        traces[at].events.iter().filter(|event| !event.args.is_empty()).map(ToString::to_string).collect()
    };
    for (at, by) in ["one", "two"].into_iter().enumerate() {
        assert_eq!(traces[at].name, format!("recording::shared_process::neighbour_{by}"));
        let own = ["mark", "mark", "mark", "note", "note", "note", "start_workers", "mark"];
        assert_eq!(steps(at), own.map(|action| format!("{action}(by = \"{by}\")")));
    }
    let doubtful: Vec<_> = (2..traces.len()).flat_map(steps).collect();
    assert_eq!(doubtful, ["mark(by = \"either\")"; 2]);
}
