use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
use std::sync::{Condvar, Mutex};

use specula::{Driver, Reproduction};

use crate::complaint;

#[specula::state]
#[derive(Default)]
struct Tally<T> {
    total: Mutex<u8>,
    added: AtomicU8,
    notes: Vec<T>,
}

impl<T: Ord> Tally<T> {
    #[specula::operation]
    fn add(&self) -> Option<u8> {
        let seen = *self.total.lock().ok()?;
        *self.total.lock().unwrap() = seen + 1;
        Some(self.added.fetch_add(1, SeqCst))
    }

    #[specula::invariant(at = quiescence)]
    fn nothing_is_lost(&self) -> bool {
        *self.total.lock().unwrap() == self.added.load(SeqCst)
    }
}

#[specula::driver]
fn two_adders(d: &mut Driver) {
    let tally = d.shared(Tally::<Foreign>::default());
    d.threads(2, || _ = tally.add());
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Foreign;

fn adders(schedule: &[(u8, &str)]) -> Reproduction {
    let start = Reproduction::of(two_adders).involves(&["add"]);
    schedule.iter().fold(start, |steps, (thread, action)| steps.step(&format!("thread {thread}"), action))
}

#[test]
fn an_operation_is_split_at_each_lock_and_atomic() {
    let racing = adders(&[(0, "add"), (1, "add"), (0, "add_2"), (1, "add_2"), (0, "add_3"), (1, "add_3")]);
    let text = complaint(racing, "nothing_is_lost");
    assert!(text.starts_with("invariant `nothing_is_lost` does not hold"), "{text}");
    assert!(
        text.contains("6. thread 1: add_3 -> Some(1) at") && text.contains("total = 1\n  added = 2"),
        "{text}"
    );

    let in_turn = adders(&[(0, "add"), (0, "add_2"), (0, "add_3"), (1, "add"), (1, "add_2"), (1, "add_3")]);
    assert_eq!(complaint(in_turn, "nothing_is_lost"), "");
}

#[test]
fn a_schedule_that_no_longer_fits_is_searched_nearby() {
    let text = complaint(adders(&[(0, "gone"), (1, "gone")]), "nothing_is_lost");
    assert!(text.contains("near the recorded one"), "{text}");
}

#[test]
fn a_reproduction_whose_code_or_invariant_is_gone_is_stale() {
    let text = complaint(adders(&[(0, "gone")]).involves(&["subtract"]), "no_panic");
    assert!(text.contains("stale: the driver never runs `subtract`"), "{text}");
    let text = complaint(adders(&[(0, "add")]).call("crash"), "no_panic");
    assert!(text.contains("stale: the driver never runs `crash`"), "{text}");
    let text = complaint(adders(&[(0, "add")]), "renamed");
    assert!(text.contains("stale: the driver never checks an invariant `renamed`"), "{text}");
}

#[specula::state]
#[derive(Default)]
struct Gate {
    open: Mutex<bool>,
    opened: Condvar,
}

impl Gate {
    #[specula::operation]
    fn pass(&self) {
        drop(self.opened.wait_while(self.open.lock().unwrap(), |open| !*open).unwrap());
    }

    #[specula::action]
    fn open(&self) {
        *self.open.lock().unwrap() = true;
        self.opened.notify_one();
    }
}

#[specula::driver]
fn two_at_the_gate(d: &mut Driver) {
    let gate = d.shared(Gate::default());
    d.threads(2, || gate.pass()).named("walker");
    d.thread(|| gate.open()).named("keeper");
}

#[test]
fn which_waiter_wakes_is_a_decision() {
    let steps = Reproduction::of(two_at_the_gate).step("walker 0", "pass").step("walker 1", "pass");
    let steps = steps.step("keeper", "open").pick("wake", "walker 1").step("walker 1", "pass_2");
    let text = complaint(steps, "no_deadlock");
    assert!(text.starts_with("deadlock: nothing can wake `walker 0`"), "{text}");
}

#[specula::state]
#[derive(Default)]
struct Pair {
    left: Mutex<u8>,
    right: Mutex<u8>,
}

#[specula::operation]
fn take_both(first: &Mutex<u8>, second: &Mutex<u8>) {
    let _first = first.lock().unwrap();
    *second.lock().unwrap() += 1;
}

#[specula::driver]
fn opposite_orders(d: &mut Driver) {
    let pair = d.shared(Pair::default());
    d.thread(|| take_both(&pair.left, &pair.right));
    d.thread(|| take_both(&pair.right, &pair.left));
}

#[test]
fn locks_taken_in_opposite_orders_deadlock() {
    let steps = Reproduction::of(opposite_orders).step("thread 0", "take_both").step("thread 1", "take_both");
    let text = complaint(steps.step("thread 0", "").step("thread 1", ""), "no_deadlock");
    assert!(text.starts_with("deadlock: nothing can wake `thread 0` or `thread 1`"), "{text}");
}
