//! Tokio's `spawn`, and the calls of its locks and channels that are not awaited.

use tokio::sync::{Mutex, RwLock, Semaphore, broadcast, mpsc, oneshot, watch};
use tokio::task::JoinHandle;

use super::channel::Channel;
use super::lock::{Access, Lock};
use super::spawn::{AsWritten, Spawn};
use crate::observe::Probe;

impl<T: ?Sized> Lock for Mutex<T> {
    const IS_ASYNC: bool = true;

    fn is_free(&self, _: Access) -> bool {
        self.try_lock().is_ok()
    }
}

impl<T: ?Sized> Lock for RwLock<T> {
    const IS_ASYNC: bool = true;

    fn is_free(&self, access: Access) -> bool {
        if access == Access::TryRead { self.try_read().is_ok() } else { self.try_write().is_ok() }
    }
}

/// With the methods that only make a future, whose await is the synchronisation point.
macro_rules! channels {
    ($($type:ty: $awaited:expr;)*) => {$(
        impl<T> Channel for $type {
            const AWAITED: &[&str] = &$awaited;
        }
    )*};
}

channels! {
    mpsc::Sender<T>: ["send"];
    mpsc::Receiver<T>: ["recv"];
    mpsc::UnboundedSender<T>: [];
    mpsc::UnboundedReceiver<T>: ["recv"];
    oneshot::Sender<T>: [];
    oneshot::Receiver<T>: [];
    broadcast::Sender<T>: [];
    broadcast::Receiver<T>: ["recv"];
    watch::Sender<T>: [];
}

impl Channel for Semaphore {}

pub struct AsActor;

impl AsActor {
    #[track_caller]
    pub fn call<F, A>(self, call: Spawn<F, A, JoinHandle<A::Output>>) -> JoinHandle<A::Output>
    where
        F: FnOnce(A) -> JoinHandle<A::Output>,
        A: Future<Output: Send + 'static> + Send + 'static,
    {
        // A function of the user's own with the same signature must still be called.
        match super::link().filter(|_| std::any::type_name::<F>().starts_with("tokio::")) {
            Some(link) => crate::run::tokio::spawn(&link, call.argument),
            None => AsWritten.call(call),
        }
    }
}

pub trait TokioSpawn {
    fn specula_spawn(&self) -> AsActor {
        AsActor
    }
}

impl<F, A: Future<Output = T> + Send, T: Send> TokioSpawn for &Probe<'_, Spawn<F, A, JoinHandle<T>>> {}
