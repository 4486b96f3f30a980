//! Correct code in further shapes: the model must follow each exactly.

use std::collections::{BTreeMap, HashMap};
use std::future::Future;
use std::pin::Pin;
use std::sync::{mpsc, Arc, Mutex};
use std::task::{Context, Poll, Waker};
use tokio::sync::oneshot;

/// Keeps senders in a hash table that traces skip.
#[specula::state]
#[derive(Default)]
pub struct Rpc {
    #[specula(skip)]
    pending: Mutex<HashMap<u8, oneshot::Sender<u8>>>,
    calls: Mutex<u8>,
}

impl Rpc {
    #[specula::operation]
    pub fn call(&self, id: u8) -> impl Future<Output = Option<u8>> + '_ {
        async move {
            let (tx, rx) = oneshot::channel();
            *self.calls.lock().unwrap() += 1;
            self.pending.lock().unwrap().insert(id, tx);
            rx.await.ok()
        }
    }
    #[specula::action]
    pub fn reply(&self, id: u8) {
        if let Some(tx) = self.pending.lock().unwrap().remove(&id) {
            let _ = tx.send(id);
        }
    }
    #[specula::action]
    pub fn fail_all(&self) {
        for (_, tx) in self.pending.lock().unwrap().drain() {
            let _ = tx.send(9);
        }
    }
}

#[specula::driver]
fn rpc(d: &mut specula::Driver) {
    let rpc = d.shared(Rpc::default());
    for _ in 0..2 {
        d.task(async move {
            let id = specula::pick("id", 0..2);
            let r = rpc.call(id).await;
            assert!(r.is_none_or(|r| r == id || r == 9));
        })
        .may_cancel()
        .may_wait();
    }
    d.call("reply", || rpc.reply(specula::pick("id", 0..2))).at_most(1);
    d.call("fail", || rpc.fail_all()).at_most(1);
}

/// Its future is written by hand, and passes a wake-up on when it is cancelled.
#[specula::state]
#[derive(Default)]
pub struct Lock {
    inner: Mutex<Inner>,
}

#[specula::state]
#[derive(Default)]
struct Inner {
    held: bool,
    waiters: BTreeMap<u8, Waker>,
}

pub struct Locking<'a> {
    lock: &'a Lock,
    id: u8,
    queued: bool,
}

impl Future for Locking<'_> {
    type Output = ();
    #[specula::action]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let this = self.get_mut();
        let mut inner = this.lock.inner.lock().unwrap();
        if !inner.held {
            inner.held = true;
            inner.waiters.remove(&this.id);
            this.queued = false;
            return Poll::Ready(());
        }
        inner.waiters.insert(this.id, cx.waker().clone());
        this.queued = true;
        Poll::Pending
    }
}

impl Drop for Locking<'_> {
    #[specula::operation]
    fn drop(&mut self) {
        if self.queued {
            let mut inner = self.lock.inner.lock().unwrap();
            if inner.waiters.remove(&self.id).is_none() {
                if let Some((_, w)) = inner.waiters.pop_first() {
                    w.wake()
                }
            }
        }
    }
}

impl Lock {
    #[specula::action]
    pub fn unlock(&self) {
        let mut inner = self.inner.lock().unwrap();
        inner.held = false;
        if let Some((_, w)) = inner.waiters.pop_first() {
            w.wake()
        }
    }
}

#[specula::driver]
fn lock(d: &mut specula::Driver) {
    let lock = d.shared(Lock::default());
    for id in 0..3 {
        d.task(async move {
            Locking { lock, id, queued: false }.await;
            lock.unlock();
        })
        .may_cancel();
    }
}

#[specula::state]
#[derive(Default)]
struct Shared {
    items: Vec<u8>,
    senders: u8,
}
/// One of two halves that share a cell.
#[specula::state]
pub struct Rx {
    shared: Arc<Mutex<Shared>>,
}

pub struct Tx {
    shared: Arc<Mutex<Shared>>,
}

fn pair() -> (Tx, Rx) {
    let shared = Arc::new(Mutex::new(Shared { items: vec![], senders: 1 }));
    (Tx { shared: Arc::clone(&shared) }, Rx { shared })
}

impl Clone for Tx {
    fn clone(&self) -> Tx {
        self.shared.lock().unwrap().senders += 1;
        Tx { shared: self.shared.clone() }
    }
}

impl Drop for Tx {
    #[specula::action]
    fn drop(&mut self) {
        self.shared.lock().unwrap().senders -= 1;
    }
}

impl Tx {
    #[specula::action]
    pub fn put(&self, n: u8) {
        self.shared.lock().unwrap().items.push(n)
    }
}

impl Rx {
    #[specula::action]
    pub fn get(&mut self) -> Option<u8> {
        self.shared.lock().unwrap().items.pop()
    }
    #[specula::invariant]
    fn few(&self) -> bool {
        self.shared.lock().unwrap().items.len() < 3
    }
}

#[specula::driver]
fn halves(d: &mut specula::Driver) {
    let (tx, rx): (Tx, Rx) = pair();
    let rx = d.owned(rx);
    let other = d.handle(tx.clone());
    d.thread(move || tx.put(1));
    d.thread(|| {
        other.get().put(2);
        drop(other.take());
    });
    d.thread(|| {
        rx.get().get();
        rx.get().get();
    });
}

/// Sends twice in one step to a receiver that may be waiting.
#[specula::state]
pub struct Out {
    tx: mpsc::SyncSender<u8>,
    dropped: u8,
}

impl Out {
    #[specula::action]
    pub fn emit(&mut self) {
        for n in 0..2 {
            if self.tx.try_send(n).is_err() {
                self.dropped += 1
            }
        }
    }
    #[specula::invariant]
    fn few(&self) -> bool {
        self.dropped < 4
    }
}

#[specula::driver]
fn out(d: &mut specula::Driver) {
    let (tx, rx) = mpsc::sync_channel(1);
    let out = d.owned(Out { tx, dropped: 0 });
    d.thread(|| {
        out.get().emit();
        out.get().emit();
        drop(out.take());
    });
    d.thread(move || while rx.recv().is_ok() {});
}
