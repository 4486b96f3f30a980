//! How runs end badly: panics, destructors, the watchdog, and code that is not deterministic.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
use std::sync::{Condvar, Mutex};
use std::time::SystemTime;

use specula::Driver;
use specula_trace::job::TroubleKind;

use crate::runs::{line_with, movers, runs, runs_in_own_process, trouble, trouble_in_a_second};

const SOURCE: &str = include_str!("endings.rs");

#[specula::state]
#[derive(Default)]
struct Room {
    guests: Mutex<u8>,
    empty: Condvar,
    visits: AtomicU8,
}

impl Room {
    #[specula::operation]
    fn visit(&self) {
        let _guests = self.guests.lock().unwrap();
        self.visits.fetch_add(1, SeqCst);
    }

    #[specula::operation]
    fn evict(&self) {
        let mut guests = self.guests.lock().unwrap();
        *guests = guests.checked_sub(1).expect("the room is empty"); // the panic
    }
}

struct Unmarked(&'static Room);

impl Drop for Unmarked {
    fn drop(&mut self) {
        drop(self.0.guests.lock().unwrap());
    }
}

struct Locking(&'static Room);

impl Drop for Locking {
    #[specula::operation]
    fn drop(&mut self) {
        *self.0.guests.lock().unwrap() += 1;
    }
}

struct Waiting(&'static Room);

impl Drop for Waiting {
    #[specula::operation]
    fn drop(&mut self) {
        drop(self.0.empty.wait_while(self.0.guests.lock().unwrap(), |_| true));
    }
}

#[specula::driver]
fn panic_under_a_guard(d: &mut Driver) {
    let room = d.shared(Room::default());
    d.thread(|| {
        let _guard = Unmarked(room);
        room.evict();
    });
}

#[test]
fn a_panic_is_a_finding_even_if_a_destructor_then_meets_the_poison() {
    let runs = runs_in_own_process("endings::specula_driver_panic_under_a_guard");
    let failure = &runs.breaking("no_panic").failure;
    assert_eq!(failure.message, "panicked: the room is empty");
    assert_eq!(failure.place.as_ref().unwrap().line, line_with(SOURCE, "// the panic"));
}

#[specula::driver]
fn assertion_before_a_destructor(d: &mut Driver) {
    let room = d.shared(Room::default());
    d.thread(|| {
        let _guard = Locking(room);
        room.visit();
        assert_eq!(specula::actor(), 1, "somebody came");
    });
}

#[test]
fn a_failed_assertion_is_reported_in_its_own_turn() {
    let runs = runs(assertion_before_a_destructor);
    assert_eq!(movers(runs.breaking("no_panic")).len(), 2);
    assert!(runs.breaking("no_panic").failure.message.contains("somebody came"));
}

fn cut_short<G: 'static>(d: &mut Driver, guard: fn(&'static Room) -> G) {
    let room = d.shared(Room::default());
    d.threads(2, move || {
        let _guard = guard(room);
        (0..3).for_each(|_| room.visit());
    });
    d.max_moves(3);
}

#[test]
fn a_run_that_is_cut_off_survives_destructors_that_lock_or_wait() {
    let drivers: [fn(&mut Driver); 3] =
        [|d| cut_short(d, Locking), |d| cut_short(d, Unmarked), |d| cut_short(d, Waiting)];
    for driver in drivers {
        assert!(runs(driver).pass().admits("reached `max_moves`"));
    }
}

#[specula::driver]
fn static_lock(d: &mut Driver) {
    static ROOM: Room = Room { guests: Mutex::new(0), empty: Condvar::new(), visits: AtomicU8::new(0) };
    d.thread(|| {
        let _guests = ROOM.guests.lock().unwrap();
        specula::yield_now();
    });
    d.max_moves(1);
}

#[test]
fn the_end_of_one_run_does_not_poison_the_next() {
    assert!(runs(static_lock).pass().admits("reached `max_moves`"));
}

#[specula::operation]
fn block_unseen(room: &Room) {
    drop(room.guests.lock()); // the last point
    std::sync::Barrier::new(2).wait();
}

#[specula::driver]
fn at_a_barrier(d: &mut Driver) {
    let room = d.shared(Room::default());
    d.thread(|| block_unseen(room)).named("sleeper");
}

#[test]
fn blocking_that_cannot_be_seen_trips_the_watchdog() {
    let trouble = trouble_in_a_second(at_a_barrier);
    assert_eq!(trouble.kind, TroubleKind::Stuck);
    assert!(trouble.message.starts_with("`sleeper` blocked"), "{}", trouble.message);
    assert_eq!(trouble.place.unwrap().line, line_with(SOURCE, "// the last point"));
}

#[specula::driver]
fn woken_from_outside(d: &mut Driver) {
    let mut is_first = true;
    d.task(std::future::poll_fn(move |task| {
        if std::mem::take(&mut is_first) {
            let waker = task.waker().clone();
            std::thread::spawn(|| waker.wake()).join().unwrap();
        }
        std::task::Poll::Pending
    }));
}

#[test]
fn waiting_for_a_thread_outside_the_run_is_incomplete_and_no_deadlock() {
    let trouble = trouble(woken_from_outside);
    assert!(trouble.kind == TroubleKind::Stuck && trouble.message.contains("did not start"), "{trouble:?}");
}

#[specula::state]
#[derive(Default)]
struct Lottery {
    drawn: u64,
    tickets: HashSet<u64>,
}

impl Lottery {
    #[specula::action]
    fn by_hash_order(&mut self) {
        self.drawn = *self.tickets.iter().next().unwrap();
    }

    #[specula::action]
    fn by_clock(&mut self) {
        self.drawn = SystemTime::UNIX_EPOCH.elapsed().unwrap().subsec_nanos().into();
    }

    #[specula::action]
    fn by_chance(&mut self) -> bool {
        RandomState::new().hash_one(0) & 1 == 0
    }

    #[specula::action]
    fn by_size(&mut self) {
        self.drawn = *self.tickets.iter().min().unwrap();
    }
}

fn draw(d: &mut Driver, way: fn(&mut Lottery)) {
    let lottery = d.owned(Lottery { drawn: 0, tickets: (1..=3).collect() });
    d.call("draw", move || way(&mut lottery.get())).at_most(1);
}

#[test]
fn hash_order_clocks_and_randomness_are_noticed_with_their_place() {
    let drivers: [fn(&mut Driver); 3] = [
        |d| draw(d, Lottery::by_hash_order),
        |d| draw(d, Lottery::by_clock),
        |d| draw(d, |lottery| _ = lottery.by_chance()),
    ];
    for (function, driver) in ["fn by_hash_order", "fn by_clock", "fn by_chance"].into_iter().zip(drivers) {
        let trouble = trouble(driver);
        assert_eq!(trouble.kind, TroubleKind::Nondeterministic);
        assert_eq!(trouble.place.unwrap().line, line_with(SOURCE, function), "{}", trouble.message);
    }
}

#[test]
fn a_hash_set_in_the_state_is_deterministic() {
    assert_eq!(runs(|d| draw(d, Lottery::by_size)).pass().endings("drawn"), ["1"]);
}

#[test]
fn a_faulty_driver_is_named_and_is_no_finding() {
    let drivers: [fn(&mut Driver); 4] = [
        |_| panic!("no database"),
        |d| _ = d.call("twice", || {}).when(|| panic!("no answer")),
        |d| (0..2).for_each(|_| _ = d.call("twice", || {})),
        |d| d.view("size", || -> u8 { panic!("no size") }),
    ];
    let causes = [
        "set-up failed: panicked: no database",
        "condition of `twice` panicked",
        "\"twice\" is taken",
        "no size",
    ];
    for (driver, cause) in drivers.into_iter().zip(causes) {
        let trouble = trouble(driver);
        assert!(trouble.kind == TroubleKind::Misuse && trouble.message.contains(cause), "{trouble:?}");
    }
}
