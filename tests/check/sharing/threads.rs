//! Threads, their channels and their faults. Each type has a bug unless `MENDED` is set.

use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

const MENDED: bool = false;

/// Closing drops only a copy of the sender.
#[specula::state]
pub struct Workers {
    sender: Mutex<Option<Sender<u8>>>,
    done: AtomicU8,
}

impl Workers {
    #[specula::action]
    pub fn submit(&self, job: u8) -> bool {
        self.sender.lock().unwrap().as_ref().is_some_and(|sender| sender.send(job).is_ok())
    }

    #[specula::action]
    pub fn close(&self) {
        let mut sender = self.sender.lock().unwrap();
        drop(if MENDED { sender.take() } else { sender.clone() });
    }

    #[specula::operation]
    pub fn work(&self, jobs: &Mutex<Receiver<u8>>) {
        loop {
            let Ok(job) = jobs.lock().unwrap().recv() else { return };
            self.done.fetch_add(job, SeqCst);
        }
    }
}

#[specula::driver]
fn workers(d: &mut specula::Driver) {
    let (sender, jobs) = mpsc::channel();
    let workers = d.shared(Workers { sender: Mutex::new(Some(sender)), done: AtomicU8::new(0) });
    let jobs = Arc::new(Mutex::new(jobs));
    d.threads(2, move || workers.work(&jobs));
    d.thread(|| {
        assert!(workers.submit(1) && workers.submit(2));
        workers.close();
    });
    d.at_quiescence("all_jobs_are_done", || workers.done.load(SeqCst) == 3);
}

/// Takes a timeout for the end of the stream, and its producers never expect that.
#[specula::state]
#[derive(Default)]
pub struct Pipe {
    received: Mutex<Vec<u8>>,
}

impl Pipe {
    #[specula::operation]
    pub fn produce(&self, out: &SyncSender<u8>, item: u8) {
        let sent = out.send(item);
        assert!(MENDED || sent.is_ok(), "the consumer has left");
    }

    #[specula::operation]
    pub fn consume(&self, items: Receiver<u8>) {
        loop {
            match items.recv_timeout(Duration::from_millis(10)) {
                Ok(item) => self.received.lock().unwrap().push(item),
                Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => return,
            }
            if self.received.lock().unwrap().len() == 2 && MENDED {
                return;
            }
        }
    }
}

#[specula::driver]
fn pipe(d: &mut specula::Driver) {
    let pipe = d.shared(Pipe::default());
    let (out, items) = mpsc::sync_channel(1);
    d.threads(2, move || (0..2).for_each(|item| pipe.produce(&out, item)));
    d.thread(|| pipe.consume(items));
    d.timeouts(1);
}

/// Trusts that a wait ends only when it is notified.
#[specula::state]
#[derive(Default)]
pub struct Tokens {
    tokens: Mutex<u8>,
    added: Condvar,
}

impl Tokens {
    #[specula::action]
    pub fn add(&self) {
        *self.tokens.lock().unwrap() += 1;
        self.added.notify_one();
    }

    #[specula::operation]
    pub fn take(&self) -> bool {
        let mut tokens = self.tokens.lock().unwrap();
        while *tokens == 0 {
            let (guard, wait) = self.added.wait_timeout(tokens, Duration::from_secs(1)).unwrap();
            tokens = guard;
            if wait.timed_out() {
                return false;
            }
            if !MENDED {
                break;
            }
        }
        *tokens -= 1;
        true
    }
}

#[specula::driver]
fn tokens(d: &mut specula::Driver) {
    let tokens = d.shared(Tokens::default());
    d.thread(|| (0..2).for_each(|_| _ = tokens.take()));
    d.thread(|| tokens.add());
    d.timeouts(1);
    d.spurious_wakeups(1);
}

/// Counts a visitor out only if all went well.
#[specula::state]
#[derive(Default)]
pub struct Room {
    inside: parking_lot::Mutex<u8>,
    emptied: parking_lot::Condvar,
    visits: parking_lot::RwLock<u8>,
}

struct Visit<'a>(&'a Room, bool);

impl Drop for Visit<'_> {
    #[specula::operation]
    fn drop(&mut self) {
        if MENDED || self.1 {
            *self.0.inside.lock() -= 1;
            self.0.emptied.notify_all();
        }
    }
}

impl Room {
    #[specula::operation]
    pub fn visit(&self) -> Option<()> {
        *self.inside.lock() += 1;
        let mut visit = Visit(self, false);
        specula::choose!(is_welcome, true).then_some(())?;
        *self.visits.write() += 1;
        visit.1 = true;
        Some(())
    }

    #[specula::operation]
    pub fn until_empty(&self) -> u8 {
        let mut inside = self.inside.lock();
        while *inside > 0 {
            self.emptied.wait(&mut inside);
        }
        *self.visits.read()
    }

    #[specula::operation]
    pub fn is_empty_soon(&self) -> bool {
        let mut inside = self.inside.lock();
        *inside == 0 || !self.emptied.wait_for(&mut inside, Duration::from_secs(1)).timed_out()
    }
}

#[specula::driver]
fn room(d: &mut specula::Driver) {
    let (room, welcomed) = (d.shared(Room::default()), d.ghost("welcomed", 0u8));
    d.threads(2, || {
        if room.visit().is_some() {
            welcomed.update(|count| *count += 1);
        }
    });
    d.thread(|| assert!(room.until_empty() <= 2));
    d.thread(|| _ = room.is_empty_soon());
    d.timeouts(1);
    d.view("is_busy", || *room.inside.lock() > 0);
    d.invariant("no_visit_is_made_up", || welcomed.get() <= *room.visits.read());
    d.at_quiescence("the_room_empties", || *room.inside.lock() == 0);
}

/// Moves money in two calls, between which the mover may stop.
#[specula::state]
pub struct Bank {
    accounts: Mutex<(u8, u8)>,
}

impl Bank {
    #[specula::action]
    pub fn withdraw(&self) {
        let mut accounts = self.accounts.lock().unwrap();
        accounts.0 -= 1;
        accounts.1 += u8::from(MENDED);
    }

    #[specula::action]
    pub fn pay_in(&self) {
        self.accounts.lock().unwrap().1 += u8::from(!MENDED);
    }

    #[specula::invariant(at = quiescence)]
    fn no_money_is_lost(&self) -> bool {
        let accounts = self.accounts.lock().unwrap();
        accounts.0 + accounts.1 == 2
    }
}

#[specula::driver]
fn bank(d: &mut specula::Driver) {
    let bank = d.shared(Bank { accounts: Mutex::new((2, 0)) });
    d.threads(2, || {
        bank.withdraw();
        bank.pay_in();
    })
    .may_stop();
}

/// Its action, and a function of another crate, are written in TLA+.
#[specula::state]
#[derive(Default)]
pub struct Odometer {
    turns: u8,
    checksum: u8,
}

impl Odometer {
    #[specula::action]
    pub fn turn(&mut self, by: u8) -> bool {
        self.turns = ((f32::from(self.turns) + f32::from(by)) % 4.0) as u8;
        self.turns == 0
    }

    #[specula::action]
    pub fn seal(&mut self) {
        self.checksum = std::hint::black_box(self.turns) + u8::from(!MENDED);
    }

    #[specula::invariant]
    fn the_checksum_is_a_position(&self) -> bool {
        self.checksum < 4
    }
}

#[specula::driver]
fn odometer(d: &mut specula::Driver) {
    let odometer = d.owned(Odometer::default());
    d.call("turn", || _ = odometer.get().turn(specula::pick("by", 1..3)));
    d.call("seal", || odometer.get().seal());
}
