//! A spawned task as an actor. It gets a runtime of its own, so its `JoinHandle` and `abort` are tokio's.

use std::future::poll_fn;
use std::panic::Location;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Wake, Waker};

use tokio::runtime::{Handle, Runtime};
use tokio::task::JoinHandle;

use super::runtime::{build, stepwise};
use super::runtime_of;
use crate::driver::Source;
use crate::run::actors::{drive, report_panic};
use crate::run::interruption::take_panic;
use crate::run::link::Link;

/// In place of `tokio::spawn`. A runtime that the code under test has built keeps its tasks.
#[track_caller]
pub(crate) fn spawn<F>(link: &Link, future: F) -> JoinHandle<F::Output>
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    let context = Handle::current();
    if link.is_tearing_down() || context.id() != runtime_of(link).handle().id() {
        return context.spawn(future);
    }
    let host = Host(Some(build(&mut stepwise())));
    let (handle, seat_waker) = (host.runtime().handle().clone(), Arc::new(OnceLock::new()));
    let task = handle.spawn(Hosted {
        future: Some(Box::pin(future)),
        context,
        seat_waker: seat_waker.clone(),
        waker: None,
    });
    let work = move |link: &Link, _| {
        let poll = |task: &mut Context<'_>| {
            seat_waker.get_or_init(|| task.waker().clone());
            host.poll_task(link)
        };
        drive(poll_fn(poll), link);
    };
    link.board.lock().tokio.spawned.push((Source(Location::caller()), handle, Box::new(work)));
    task
}

struct Host(Option<Runtime>);

impl Host {
    fn runtime(&self) -> &Runtime {
        self.0.as_ref().expect("it is taken only by the destructor")
    }

    fn poll_task(&self, link: &Link) -> Poll<()> {
        let mut has_yielded = false;
        self.runtime().block_on(poll_fn(|task| {
            task.waker().wake_by_ref();
            if std::mem::replace(&mut has_yielded, true) { Poll::Ready(()) } else { Poll::Pending }
        }));
        take_panic().into_iter().for_each(|failure| report_panic(link, failure));
        if self.runtime().metrics().num_alive_tasks() == 0 { Poll::Ready(()) } else { Poll::Pending }
    }
}

impl Drop for Host {
    /// An ordinary drop of a runtime panics inside another runtime's task.
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// The user's future, polled and dropped in the context of the run's runtime, where the clock is.
struct Hosted<F> {
    future: Option<Pin<Box<F>>>,
    context: Handle,
    seat_waker: Arc<OnceLock<Waker>>,
    waker: Option<Waker>,
}

impl<F: Future> Future for Hosted<F> {
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<F::Output> {
        let Hosted { future: Some(future), context, seat_waker, waker } = &mut *self else {
            return Poll::Pending;
        };
        let both = || Wakers(seat_waker.get().into_iter().chain([task.waker()]).cloned().collect());
        let waker = waker.get_or_insert_with(|| Waker::from(Arc::new(both())));
        let _inside = context.enter();
        let poll = future.as_mut().poll(&mut Context::from_waker(waker));
        // The task has caught any panic so far by itself.
        take_panic();
        poll
    }
}

impl<F> Drop for Hosted<F> {
    fn drop(&mut self) {
        let _inside = self.context.enter();
        self.future = None;
    }
}

struct Wakers(Vec<Waker>);

impl Wake for Wakers {
    fn wake(self: Arc<Self>) {
        self.0.iter().for_each(Waker::wake_by_ref);
    }
}
