//! Wakers, tasks and tokio. Each type has a bug unless `MENDED` is set.

use std::collections::VecDeque;
use std::future::{poll_fn, Future};
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use tokio::sync::{mpsc, oneshot, Notify, OwnedSemaphorePermit, Semaphore};

const MENDED: bool = false;

/// Keeps only the last waker.
#[specula::state]
#[derive(Default)]
pub struct Gate {
    #[specula(flatten)]
    inner: Mutex<GateState>,
}

#[specula::state]
#[derive(Default)]
struct GateState {
    is_open: bool,
    wakers: Vec<Waker>,
}

impl Gate {
    #[specula::action]
    pub fn poll_open(&self, cx: &mut Context<'_>) -> Poll<()> {
        let mut inner = self.inner.lock().unwrap();
        if inner.is_open {
            return Poll::Ready(());
        }
        if !MENDED {
            inner.wakers.clear();
        }
        if !inner.wakers.iter().any(|known| known.will_wake(cx.waker())) {
            inner.wakers.push(cx.waker().clone());
        }
        Poll::Pending
    }

    #[specula::action]
    pub fn open(&self) {
        let mut inner = self.inner.lock().unwrap();
        inner.is_open = true;
        inner.wakers.drain(..).for_each(Waker::wake);
    }
}

#[specula::driver]
fn gate(d: &mut specula::Driver) {
    let gate = d.shared(Gate::default());
    d.task(poll_fn(|cx| gate.poll_open(cx)));
    d.local_task(async { poll_fn(|cx| gate.poll_open(cx)).await }).may_cancel();
    d.thread(|| gate.open());
    d.spurious_wakeups(1);
    d.at_quiescence("all_pass_the_gate", || specula::waiting() == 0);
}

/// A hand-written one-shot channel. A promise that is dropped wakes nobody.
#[specula::state]
#[derive(Default)]
pub struct Desk {
    promises: Mutex<VecDeque<Promise>>,
}

#[specula::state]
#[derive(Default)]
struct Slot {
    answer: Option<u8>,
    is_broken: bool,
    waker: Option<Waker>,
}

#[specula::state]
struct Promise(Arc<Mutex<Slot>>);

pub struct Answer(Arc<Mutex<Slot>>);

impl Drop for Promise {
    #[specula::operation]
    fn drop(&mut self) {
        let mut slot = self.0.lock().unwrap();
        slot.is_broken = true;
        if let Some(waker) = slot.waker.take().filter(|_| MENDED || slot.answer.is_some()) {
            waker.wake();
        }
    }
}

impl Future for Answer {
    type Output = Option<u8>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<u8>> {
        let mut slot = self.0.lock().unwrap();
        if slot.is_broken {
            return Poll::Ready(slot.answer);
        }
        slot.waker = Some(cx.waker().clone());
        Poll::Pending
    }
}

impl Desk {
    #[specula::operation]
    pub async fn ask(&self) -> Option<u8> {
        let slot = Arc::new(Mutex::new(Slot::default()));
        self.promises.lock().unwrap().push_back(Promise(slot.clone()));
        Answer(slot).await
    }

    #[specula::operation]
    pub fn answer(&self, answer: u8) {
        let first = self.promises.lock().unwrap().pop_front();
        first.inspect(|promise| promise.fill(answer));
    }

    #[specula::operation]
    pub fn refuse_all(&self) {
        self.promises.lock().unwrap().clear();
    }

    #[specula::invariant(at = quiescence)]
    fn who_waits_has_a_promise(&self) -> bool {
        specula::waiting() <= self.promises.lock().unwrap().len()
    }
}

impl Promise {
    #[specula::operation]
    fn fill(&self, answer: u8) {
        self.0.lock().unwrap().answer = Some(answer);
    }
}

#[specula::driver]
fn desk(d: &mut specula::Driver) {
    let desk = d.shared(Desk::default());
    for _ in 0..2 {
        d.task(async { assert_ne!(desk.ask().await, Some(0)) }).may_cancel().may_wait();
    }
    d.call("answer", || desk.answer(7)).at_most(1);
    d.thread(|| desk.refuse_all());
}

/// Listens only after it has looked.
#[specula::state]
#[derive(Default)]
pub struct Latch {
    is_set: AtomicBool,
    changed: Notify,
}

impl Latch {
    #[specula::operation]
    pub async fn until_set(&self) {
        if MENDED {
            let changed = self.changed.notified();
            if !self.is_set.load(SeqCst) {
                changed.await;
            }
        } else if !self.is_set.load(SeqCst) {
            tokio::task::yield_now().await;
            self.changed.notified().await;
        }
    }

    #[specula::action]
    pub fn set(&self) {
        self.is_set.store(true, SeqCst);
        self.changed.notify_waiters();
    }
}

#[specula::driver]
fn latch(d: &mut specula::Driver) {
    let latch = d.shared(Latch::default());
    d.task(latch.until_set());
    d.task(latch.until_set()).may_cancel();
    d.thread(|| latch.set());
    d.at_quiescence("all_see_the_latch", || specula::waiting() == 0);
}

/// Two notifications leave one permit.
#[specula::state]
#[derive(Default)]
pub struct Jobs {
    ready: Mutex<u8>,
    added: Notify,
}

impl Jobs {
    #[specula::action]
    pub fn add(&self) {
        *self.ready.lock().unwrap() += 1;
        self.added.notify_one();
    }

    #[specula::operation]
    pub async fn take(&self) {
        loop {
            let mut added = std::pin::pin!(self.added.notified());
            if MENDED {
                added.as_mut().enable();
            }
            {
                let mut ready = self.ready.lock().unwrap();
                if *ready > 0 {
                    return *ready -= 1;
                }
            }
            added.await;
        }
    }

    #[specula::invariant(at = quiescence)]
    fn no_job_is_left_waiting(&self) -> bool {
        specula::waiting() == 0 || *self.ready.lock().unwrap() == 0
    }
}

#[specula::driver]
fn jobs(d: &mut specula::Driver) {
    let jobs = d.shared(Jobs::default());
    d.task(jobs.take()).may_cancel();
    d.task(jobs.take());
    d.thread(|| (0..2).for_each(|_| jobs.add()));
}

/// Takes a large share one permit at a time, so two can each hold half.
#[specula::state]
pub struct Budget {
    permits: Semaphore,
}

impl Budget {
    #[specula::operation]
    pub async fn spend_two(&self) -> bool {
        if MENDED {
            let Ok(_both) = self.permits.acquire_many(2).await else { return false };
            tokio::task::yield_now().await;
            return true;
        }
        let _first = self.permits.acquire().await;
        self.permits.acquire().await.is_ok()
    }

    #[specula::operation]
    pub async fn try_one(&self) {
        if let Ok(_one) = self.permits.try_acquire() {
            tokio::task::yield_now().await;
        }
    }

    #[specula::action]
    pub fn close(&self) {
        self.permits.close();
    }
}

#[specula::driver]
fn budget(d: &mut specula::Driver) {
    let budget = d.shared(Budget { permits: Semaphore::new(2) });
    for _ in 0..2 {
        d.task(async { _ = budget.spend_two().await }).may_cancel();
    }
    d.task(budget.try_one());
    d.fault("close", 1, || budget.close());
    d.at_quiescence("nobody_starves", || specula::waiting() == 0);
}

/// Keeps the permit of a guest who has left.
#[specula::state]
pub struct Hotel {
    rooms: Arc<Semaphore>,
    keys: Mutex<Vec<OwnedSemaphorePermit>>,
    guests: AtomicU8,
}

impl Hotel {
    #[specula::operation]
    pub async fn stay(&self) {
        let key = self.rooms.clone().acquire_owned().await.unwrap();
        self.guests.fetch_add(1, SeqCst);
        self.keys.lock().unwrap().push(key);
        self.guests.fetch_sub(1, SeqCst);
        if MENDED {
            self.keys.lock().unwrap().pop();
        }
    }

    #[specula::invariant]
    fn one_guest_a_room(&self) -> bool {
        self.guests.load(SeqCst) <= 1
    }
}

#[specula::driver]
fn hotel(d: &mut specula::Driver) {
    let rooms = Arc::new(Semaphore::new(1));
    let hotel = d.shared(Hotel { rooms, keys: Mutex::default(), guests: AtomicU8::new(0) });
    d.task(hotel.stay());
    d.task(hotel.stay()).may_cancel();
    d.at_quiescence("every_guest_gets_a_room", || specula::waiting() == 0);
}

/// Lets go of the lock between reading and writing.
#[specula::state]
#[derive(Default)]
pub struct Account {
    balance: tokio::sync::Mutex<u8>,
}

impl Account {
    #[specula::operation]
    pub async fn deposit(&self) {
        let mut balance = self.balance.lock().await;
        let seen = *balance;
        if !MENDED {
            drop(balance);
            balance = self.balance.lock().await;
        }
        tokio::task::yield_now().await;
        *balance = seen + 1;
    }
}

#[specula::driver]
fn account(d: &mut specula::Driver) {
    let (account, made) = (d.shared(Account::default()), d.ghost("made", 0u8));
    for _ in 0..2 {
        d.task(async {
            account.deposit().await;
            made.update(|made| *made += 1);
        })
        .may_cancel();
    }
    d.invariant("no_deposit_is_lost", || *account.balance.try_lock().unwrap() == made.get());
}

/// Takes it for granted that whoever asked still listens.
#[specula::state]
#[derive(Default)]
pub struct Counter {
    served: AtomicU8,
}

pub enum Request {
    Next(oneshot::Sender<u8>),
    Ping,
}

impl Counter {
    #[specula::operation]
    pub async fn serve(&self, mut requests: mpsc::Receiver<Request>) {
        while let Some(request) = requests.recv().await {
            if let Request::Next(reply) = request {
                let sent = reply.send(self.served.fetch_add(1, SeqCst));
                assert!(MENDED || sent.is_ok(), "nobody listens");
            }
        }
    }
}

#[specula::operation]
pub async fn next_number(requests: &mpsc::Sender<Request>) -> Option<u8> {
    let (reply, answer) = oneshot::channel();
    requests.send(Request::Next(reply)).await.ok()?;
    answer.await.ok()
}

#[specula::driver]
fn counter(d: &mut specula::Driver) {
    let counter = d.shared(Counter::default());
    let (requests, inbox) = mpsc::channel(1);
    d.task(counter.serve(inbox)).may_cancel();
    for _ in 0..2 {
        let requests = requests.clone();
        d.task(async move { assert_ne!(next_number(&requests).await, Some(2)) }).may_cancel();
    }
    d.thread(move || _ = requests.try_send(Request::Ping));
}

/// Forgets a subscriber's sender when it shuts down.
#[specula::state]
#[derive(Default)]
pub struct Feed {
    subscribers: Mutex<Option<Vec<mpsc::UnboundedSender<u8>>>>,
}

impl Feed {
    #[specula::action]
    pub fn subscribe(&self) -> mpsc::UnboundedReceiver<u8> {
        let (sender, receiver) = mpsc::unbounded_channel();
        if let Some(subscribers) = self.subscribers.lock().unwrap().as_mut() {
            subscribers.push(sender);
        }
        receiver
    }

    #[specula::action]
    pub fn publish(&self, item: u8) {
        if let Some(subscribers) = self.subscribers.lock().unwrap().as_mut() {
            subscribers.retain(|subscriber| subscriber.send(item).is_ok());
        }
    }

    #[specula::action]
    pub fn shut_down(&self) {
        let mut subscribers = self.subscribers.lock().unwrap();
        if MENDED || subscribers.as_ref().is_some_and(|all| all.len() < 2) {
            *subscribers = None;
        }
    }
}

#[specula::driver]
fn feed(d: &mut specula::Driver) {
    let feed = d.shared(Feed { subscribers: Mutex::new(Some(Vec::new())) });
    for _ in 0..2 {
        d.task(async {
            let mut items = feed.subscribe();
            while let Some(item) = items.recv().await {
                assert_eq!(item, 5);
            }
        })
        .may_cancel();
    }
    d.thread(|| {
        feed.publish(5);
        feed.shut_down();
    });
    d.at_quiescence("every_feed_ends", || specula::waiting() == 0);
}
