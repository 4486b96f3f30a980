//! A runtime that runs its tasks, and moves its clock, only when told to.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::Notify;

use super::HORIZON;
use crate::record::{Context, with_context};
use crate::run::actors::report_panic;
use crate::run::board::{Order, Status};
use crate::run::interruption::take_panic;
use crate::run::link::Link;

/// Tasks that keep waking each other give the turn back after this many rounds.
const ROUNDS_IN_A_TURN: usize = 16;

/// A runtime that polls the future of `block_on` after every task, and takes tasks in the order of their waking.
pub(super) fn stepwise() -> Builder {
    let mut builder = Builder::new_current_thread();
    builder.event_interval(1).global_queue_interval(1);
    builder
}

pub(super) fn build(builder: &mut Builder) -> Runtime {
    builder.build().expect("a current-thread runtime without input and output needs no resources")
}

/// Polls each queued task once, and says whether there was one. Tokio does not show its local queue, so a
/// marker goes to the end of it.
fn round(runtime: &Runtime) -> bool {
    let (mut marker, mut polled) = (None, 0);
    runtime.block_on(poll_fn(|task| {
        if marker.get_or_insert_with(|| runtime.spawn(async {})).is_finished() {
            return Poll::Ready(polled > 1);
        }
        polled += 1;
        task.waker().wake_by_ref();
        Poll::Pending
    }))
}

pub(super) struct Paused {
    runtime: Runtime,
    unparked: Arc<Notify>,
    has_blocking_threads: Arc<AtomicBool>,
}

impl Paused {
    pub(super) fn new() -> Paused {
        let (unparked, has_blocking_threads) = (Arc::<Notify>::default(), Arc::<AtomicBool>::default());
        let (notify, flag) = (unparked.clone(), has_blocking_threads.clone());
        let mut builder = stepwise();
        builder.enable_time().start_paused(true);
        builder.on_thread_unpark(move || notify.notify_waiters());
        builder.on_thread_start(move || flag.store(true, Ordering::Relaxed));
        Paused { runtime: build(&mut builder), unparked, has_blocking_threads }
    }

    pub(super) fn handle(&self) -> &Handle {
        self.runtime.handle()
    }

    pub(super) fn has_tasks(&self) -> bool {
        self.runtime.metrics().num_alive_tasks() > 0
    }

    pub(super) fn has_blocking_threads(&self) -> bool {
        self.has_blocking_threads.load(Ordering::Relaxed)
    }

    pub(super) fn finish<F: Future>(&self, future: F) -> Option<F::Output> {
        self.runtime.block_on(async { tokio::time::timeout(HORIZON, future).await.ok() })
    }

    pub(super) fn shut_down(self) {
        self.runtime.shutdown_background();
    }

    /// The life of the runtime's actor.
    pub(super) fn act(&self, link: &Link, mut order: Order) {
        while order != Order::Unwind {
            if order == Order::TimeOut {
                let fired = self.pass_time(link);
                link.board.lock().tokio.has_no_timer = !fired;
            }
            let is_busy = (0..ROUNDS_IN_A_TURN).all(|_| self.run_tasks(link));
            if link.is_tearing_down() {
                return;
            }
            link.seat(|seat| {
                (seat.status, seat.at_await) = (if is_busy { Status::Ready } else { Status::Pending }, true)
            });
            order = link.hand_back();
        }
    }

    fn run_tasks(&self, link: &Link) -> bool {
        let ran = !link.is_tearing_down() && round(&self.runtime);
        with_context(Context::close);
        // Tokio catches a task's panic, and shows it only to whoever joins the task.
        take_panic().into_iter().for_each(|failure| report_panic(link, failure));
        ran
    }

    /// Moves the clock until a timer wakes somebody, and says whether one did.
    fn pass_time(&self, link: &Link) -> bool {
        // The steps of a task that wakes are turns of their own.
        link.spend();
        let wakes = link.board.lock().wakes;
        let horizon = tokio::time::Instant::now() + HORIZON;
        while tokio::time::Instant::now() < horizon {
            // A paused runtime that parks jumps to its next timer, or part of the way.
            self.runtime.block_on(async {
                let (mut unparked, mut end) =
                    (pin!(self.unparked.notified()), pin!(tokio::time::sleep_until(horizon)));
                let mut is_over = |task: &mut std::task::Context<'_>| {
                    unparked.as_mut().poll(task).is_ready() || end.as_mut().poll(task).is_ready()
                };
                poll_fn(|task| if is_over(task) { Poll::Ready(()) } else { Poll::Pending }).await;
            });
            let has_woken = link.board.lock().wakes != wakes;
            if has_woken || self.run_tasks(link) || link.is_tearing_down() {
                return true;
            }
        }
        false
    }
}
