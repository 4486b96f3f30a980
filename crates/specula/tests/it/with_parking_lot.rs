//! The locks and the condition variable of `parking_lot`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, RwLock};
use specula::Driver;

use crate::runs::{movers, runs};

#[specula::state]
#[derive(Default)]
struct Shelf {
    items: Mutex<u8>,
    #[specula(skip)]
    stocked: Arc<Condvar>,
    price: RwLock<u8>,
    repricing: AtomicBool,
}

impl Shelf {
    #[specula::action]
    fn stock(&self, count: u8) -> bool {
        *self.items.lock() += count;
        self.stocked.notify_one()
    }

    #[specula::operation]
    fn take(&self) {
        let mut items = self.items.lock();
        self.stocked.wait_while(&mut items, |items| *items == 0);
        *items -= 1;
    }

    #[specula::operation]
    fn browse(&self) -> bool {
        let mut items = self.items.lock();
        *items > 0 || !self.stocked.wait_for(&mut items, Duration::from_secs(3600)).timed_out()
    }

    #[specula::operation]
    fn reprice(&self) {
        let mut price = self.price.write();
        self.repricing.store(true, SeqCst);
        *price += 1;
        self.repricing.store(false, SeqCst);
    }

    #[specula::operation]
    fn quote(&self) -> u8 {
        let price = self.price.read();
        assert!(!self.repricing.load(SeqCst));
        *price
    }
}

#[specula::driver]
fn two_customers(d: &mut Driver) {
    let shelf = d.shared(Shelf::default());
    d.threads(2, || shelf.take());
    d.thread(|| _ = shelf.stock(2));
}

#[test]
fn one_notification_wakes_one_waiter() {
    let runs = runs(two_customers);
    assert_eq!(movers(runs.breaking("no_deadlock")).len(), 4);
    assert_eq!(runs.endings("items"), ["0", "1"]);
}

#[specula::driver]
fn window_shopper(d: &mut Driver) {
    let (shelf, seen) = (d.shared(Shelf::default()), d.ghost("seen", (false, false)));
    d.thread(|| {
        let found = shelf.browse();
        seen.update(|seen| seen.0 = found);
    });
    d.thread(|| {
        let woke = shelf.stock(1);
        seen.update(|seen| seen.1 = woke);
    });
}

#[test]
fn a_timed_wait_and_a_notification_give_true_answers() {
    assert_eq!(
        runs(window_shopper).pass().endings("seen"),
        ["(false, false)", "(true, false)", "(true, true)"]
    );
}

#[specula::driver]
fn quotes_and_prices(d: &mut Driver) {
    let shelf = d.shared(Shelf::default());
    d.threads(2, || shelf.reprice());
    d.thread(|| _ = shelf.quote());
}

#[test]
fn a_writer_keeps_others_out() {
    assert_eq!(runs(quotes_and_prices).pass().endings("price"), ["2"]);
}

#[test]
fn outside_a_driver_the_real_condition_variable_waits() {
    let shelf = Shelf::default();
    std::thread::scope(|scope| {
        scope.spawn(|| shelf.take());
        shelf.stock(1);
    });
    assert_eq!(*shelf.items.lock(), 0);
}
