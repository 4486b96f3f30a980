//! Threads on `std`'s locks and condition variables.

use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::SeqCst};
use std::sync::{Condvar, Mutex, RwLock};
use std::time::Duration;

use specula::Driver;
use specula_trace::job::Level;

use crate::runs::{line_with, movers, runs};

const SOURCE: &str = include_str!("threads.rs");

#[specula::state]
#[derive(Default)]
struct Log {
    entries: Mutex<Vec<usize>>,
}

impl Log {
    #[specula::operation]
    fn write_twice(&self, who: usize) {
        self.entries.lock().unwrap().push(who);
        self.entries.lock().unwrap().push(who);
    }
}

#[specula::driver]
fn two_writers(d: &mut Driver) {
    let log = d.shared(Log::default());
    d.threads(2, || log.write_twice(specula::actor()));
}

#[test]
fn every_interleaving_is_explored() {
    assert_eq!(runs(two_writers).pass().endings("entries").len(), 6);
}

#[specula::state]
#[derive(Default)]
struct Flag {
    raised: Mutex<bool>,
    changed: Condvar,
}

impl Flag {
    #[specula::action]
    fn raise(&self) {
        *self.raised.lock().unwrap() = true;
        self.changed.notify_all();
    }

    #[specula::action]
    fn raise_in_silence(&self) {
        *self.raised.lock().unwrap() = true;
    }

    #[specula::operation]
    fn wait(&self) {
        let mut raised = self.raised.lock().unwrap();
        while !*raised {
            raised = self.changed.wait(raised).unwrap(); // the wait
        }
    }

    #[specula::operation]
    fn wait_once(&self) -> bool {
        let raised = self.raised.lock().unwrap();
        *raised || *self.changed.wait(raised).unwrap()
    }

    #[specula::operation]
    fn poll(&self) {
        let mut raised = self.raised.lock().unwrap();
        while !*raised {
            raised = self.changed.wait_timeout(raised, Duration::from_secs(3600)).unwrap().0;
        }
    }

    #[specula::operation]
    fn wait_an_hour(&self) -> bool {
        let hour = Duration::from_secs(3600);
        self.changed
            .wait_timeout_while(self.raised.lock().unwrap(), hour, |raised| !*raised)
            .unwrap()
            .1
            .timed_out()
    }

    #[specula::invariant(at = quiescence)]
    fn nobody_waits_in_vain(&self) -> bool {
        !*self.raised.lock().unwrap() || specula::waiting() == 0
    }
}

#[specula::driver]
fn woken_waiters(d: &mut Driver) {
    let flag = d.shared(Flag::default());
    d.threads(2, || flag.wait());
    d.thread(|| flag.raise());
}

#[test]
fn wake_ups_are_recorded_and_are_no_deadlock() {
    let runs = runs(woken_waiters).pass();
    assert!(runs.0.traces.iter().flat_map(|trace| &trace.events).any(|event| event.woke == [0, 1]));
    assert_eq!(runs.endings("parked"), ["{}"]);
}

#[specula::driver]
fn forgotten_waiter(d: &mut Driver) {
    let flag = d.shared(Flag::default());
    d.thread(|| flag.wait());
    d.thread(|| flag.raise_in_silence());
}

#[test]
fn a_lost_wake_up_breaks_the_invariant_and_a_caller_hangs() {
    let runs = runs(forgotten_waiter);
    let witness = runs.breaking("nobody_waits_in_vain");
    assert_eq!((movers(witness), witness.level), (vec!["thread 0", "thread 1"], Level::Order));
    let hang = witness.consequence.as_ref().unwrap();
    assert_eq!(hang.place.as_ref().unwrap().line, line_with(SOURCE, "// the wait"));
}

#[specula::driver]
fn polling_waiter(d: &mut Driver) {
    let flag = d.shared(Flag::default());
    d.thread(|| flag.poll());
    d.thread(|| flag.raise_in_silence());
    d.timeouts(2);
}

#[specula::driver]
fn polling_alone(d: &mut Driver) {
    let flag = d.shared(Flag::default());
    d.thread(|| flag.poll());
}

#[test]
fn a_timeout_is_bounded_and_is_neither_progress_nor_deadlock() {
    assert_eq!(runs(polling_alone).pass().most("poll_2"), 3);
    let runs = runs(polling_waiter);
    runs.breaking("nobody_waits_in_vain");
    assert_eq!(runs.0.failures.len(), 1);
    assert_eq!(runs.most("poll_2"), 2);
    assert!(runs.0.bounds.contains(&"timeouts (at most 2)".to_owned()) && runs.admits("`timeouts`"));
}

#[specula::driver]
fn impatient_waiter(d: &mut Driver) {
    let (flag, gave_up) = (d.shared(Flag::default()), d.ghost("gave_up", false));
    d.thread(|| {
        let timed_out = flag.wait_an_hour();
        gave_up.update(|gave_up| *gave_up = timed_out);
    });
    d.thread(|| flag.raise());
}

#[specula::driver]
fn impatient_call(d: &mut Driver) {
    let (flag, gave_up) = (d.shared(Flag::default()), d.ghost("gave_up", false));
    d.call("wait", || {
        let timed_out = flag.wait_an_hour();
        gave_up.update(|gave_up| *gave_up = timed_out);
    })
    .at_most(1);
}

#[test]
fn a_timed_wait_ends_either_way_without_sleeping() {
    assert_eq!(runs(impatient_waiter).pass().endings("gave_up"), ["false", "true"]);
    assert_eq!(runs(impatient_call).pass().endings("gave_up"), ["true"]);
}

#[specula::driver]
fn trusting_waiter(d: &mut Driver) {
    let flag = d.shared(Flag::default());
    d.thread(|| assert!(flag.wait_once()));
    d.thread(|| flag.raise());
    d.spurious_wakeups(1);
}

#[test]
fn a_spurious_wake_up_is_a_fault() {
    assert_eq!(movers(runs(trusting_waiter).breaking("no_panic")), ["thread 0", "thread 0 wakes spuriously"]);
}

#[specula::driver]
fn idle_worker(d: &mut Driver) {
    let flag = d.shared(Flag::default());
    d.thread(|| flag.wait()).may_wait();
}

#[specula::driver]
fn raiser_may_stop(d: &mut Driver) {
    let flag = d.shared(Flag::default());
    d.thread(|| flag.wait());
    d.thread(|| flag.raise()).may_stop();
}

#[specula::driver]
fn raised_by_a_call(d: &mut Driver) {
    let flag = d.shared(Flag::default());
    d.thread(|| flag.wait());
    d.call("raise", || flag.raise()).at_most(1);
}

#[test]
fn waiting_is_no_deadlock_if_it_is_allowed_or_a_call_can_end_it_or_somebody_stopped() {
    assert_eq!(runs(idle_worker).pass().endings("parked"), ["{0}"]);
    assert_eq!(runs(raiser_may_stop).pass().endings("parked"), ["{0}", "{}"]);
    assert_eq!(runs(raised_by_a_call).pass().endings("parked"), ["{}"]);
}

#[specula::driver]
fn writer_may_stop(d: &mut Driver) {
    let log = d.shared(Log::default());
    d.thread(|| (0..2).for_each(|round| log.write_twice(round))).may_stop();
}

#[test]
fn an_actor_stops_only_between_calls() {
    assert_eq!(runs(writer_may_stop).pass().endings("entries"), ["[0, 0, 1, 1]", "[0, 0]", "[]"]);
}

#[specula::state]
#[derive(Default)]
struct Table {
    rows: RwLock<u8>,
    readers: AtomicU8,
    most_readers: AtomicU8,
    writing: AtomicBool,
}

impl Table {
    #[specula::operation]
    fn read(&self) {
        let _rows = self.rows.read().unwrap();
        self.most_readers.fetch_max(self.readers.fetch_add(1, SeqCst) + 1, SeqCst);
        assert!(!self.writing.load(SeqCst));
        self.readers.fetch_sub(1, SeqCst);
    }

    #[specula::operation]
    fn write(&self) {
        let _rows = self.rows.write().unwrap();
        self.writing.store(true, SeqCst);
        self.writing.store(false, SeqCst);
    }

    #[specula::operation]
    fn upgrade(&self) {
        let rows = self.rows.read().unwrap();
        *self.rows.write().unwrap() = *rows + 1; // the upgrade
    }

    #[specula::operation]
    fn is_busy(&self) -> bool {
        self.rows.try_read().is_err() // the attempt
    }
}

#[specula::driver]
fn readers_and_writer(d: &mut Driver) {
    let table = d.shared(Table::default());
    d.threads(2, || table.read());
    d.thread(|| table.write());
}

#[test]
fn readers_share_a_lock_and_a_writer_does_not() {
    assert_eq!(runs(readers_and_writer).pass().endings("most_readers"), ["1", "2"]);
}

#[specula::driver]
fn upgrading_thread(d: &mut Driver) {
    let table = d.shared(Table::default());
    d.thread(|| table.upgrade());
}

#[specula::driver]
fn upgrading_call(d: &mut Driver) {
    let table = d.shared(Table::default());
    d.call("upgrade", || table.upgrade());
}

#[specula::driver]
fn upgrading_beside_a_call(d: &mut Driver) {
    let table = d.shared(Table::default());
    d.thread(|| table.upgrade());
    d.call("look", || _ = table.is_busy());
}

#[test]
fn waiting_for_ones_own_lock_is_a_deadlock() {
    for driver in [upgrading_thread, upgrading_call, upgrading_beside_a_call] {
        let place = runs(driver).breaking("no_deadlock").failure.place.clone().unwrap();
        assert_eq!(place.line, line_with(SOURCE, "// the upgrade"));
    }
}

#[specula::driver]
fn attempt_beside_writer(d: &mut Driver) {
    let table = d.shared(Table::default());
    d.thread(|| assert!(!table.is_busy()));
    d.thread(|| table.write());
}

#[specula::driver]
fn attempt_alone(d: &mut Driver) {
    let table = d.shared(Table::default());
    d.thread(|| assert!(!table.is_busy()));
}

#[test]
fn an_attempt_to_lock_fails_or_is_said_never_to_have_failed() {
    let contended = runs(attempt_beside_writer);
    assert_eq!(contended.breaking("no_panic").level, Level::Switches);
    assert!(!contended.admits("never failed"));
    assert!(
        runs(attempt_alone)
            .pass()
            .admits(&format!("threads.rs:{} never failed", line_with(SOURCE, "// the attempt")))
    );
}

#[specula::operation]
fn count_up(counter: &Mutex<dyn Iterator<Item = u8> + Send>, inside: &AtomicBool) {
    let mut counter = counter.lock().unwrap();
    assert!(!inside.swap(true, SeqCst));
    counter.next();
    inside.store(false, SeqCst);
}

#[specula::driver]
fn unsized_data(d: &mut Driver) {
    let shared = std::sync::Arc::new((Mutex::new(0..9), AtomicBool::new(false)));
    d.threads(2, move || count_up(&shared.0, &shared.1));
}

#[test]
fn a_lock_of_unsized_data_is_seen() {
    assert_eq!(runs(unsized_data).pass().most("count_up"), 2);
}

#[specula::state]
#[derive(Default)]
struct Alarm {
    rung: AtomicBool,
    bed: Mutex<()>,
    bell: Condvar,
}

impl Alarm {
    #[specula::operation]
    fn sleep(&self) {
        let mut bed = self.bed.lock().unwrap();
        while !self.rung.load(SeqCst) {
            bed = self.bell.wait(bed).unwrap();
        }
    }

    #[specula::action]
    fn ring(&self) {
        self.rung.store(true, SeqCst);
        self.bell.notify_all();
    }
}

#[specula::driver]
fn ringing_without_the_lock(d: &mut Driver) {
    let alarm = d.shared(Alarm::default());
    d.thread(|| alarm.sleep());
    d.thread(|| alarm.ring());
}

#[test]
fn others_move_between_an_atomic_and_the_wait_that_depends_on_it() {
    let runs = runs(ringing_without_the_lock);
    let actions: Vec<_> = runs.breaking("no_deadlock").moves[1..].iter().map(|step| step.actions()).collect();
    assert_eq!(actions, ["sleep", "sleep_2", "ring", "sleep_3"]);
}

struct Pen(&'static Log);

impl Pen {
    #[specula::action]
    fn sign(&mut self) {
        self.0.entries.lock().unwrap().push(specula::actor());
    }
}

#[specula::driver]
fn two_pens(d: &mut Driver) {
    let log = d.shared(Log::default());
    d.threads(2, || (0..2).for_each(|_| Pen(log).sign()));
}

#[test]
fn others_move_before_an_exclusive_action_takes_a_shared_lock() {
    assert_eq!(runs(two_pens).pass().endings("entries").len(), 6);
}

#[specula::state(view(newest = self.entries.lock().unwrap().last().copied()))]
#[derive(Default)]
struct Journal {
    #[specula(with = |entries| entries.lock().unwrap().iter().sum::<u8>())]
    entries: Mutex<Vec<u8>>,
    written: AtomicU8,
}

impl Journal {
    #[specula::operation]
    fn write(&self, entry: u8) {
        let mut entries = self.entries.lock().unwrap();
        self.written.fetch_add(1, SeqCst);
        entries.push(entry);
    }

    #[specula::operation]
    fn write_while_reading(&self) {
        let _entries = self.entries.lock().unwrap();
        self.write(0);
    }
}

#[specula::driver]
fn two_journalists(d: &mut Driver) {
    let journal = d.shared(Journal::default());
    d.thread(|| journal.write(1));
    d.thread(|| journal.write(2));
}

#[test]
fn a_projection_gives_up_at_a_lock_that_a_suspended_actor_holds() {
    let runs = runs(two_journalists).pass();
    assert_eq!(runs.endings("entries"), ["3"]);
    assert_eq!(runs.endings("newest").len(), 2);
}

#[specula::driver]
fn one_of_several_locks_twice(d: &mut Driver) {
    let (journal, flag) = (d.shared(Journal::default()), d.shared(Flag::default()));
    d.thread(|| journal.write_while_reading());
    d.threads(2, || (0..6).for_each(|_| flag.raise_twice()));
}

impl Flag {
    #[specula::operation]
    fn raise_twice(&self) {
        *self.raised.lock().unwrap() = true;
        *self.raised.lock().unwrap() = true;
    }
}

#[test]
fn a_thread_that_blocks_itself_needs_no_switch_inside_a_call() {
    assert_eq!(runs(one_of_several_locks_twice).breaking("no_deadlock").level, Level::Order);
}
