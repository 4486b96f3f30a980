//! Runs on tokio. Every actor is inside the context of one runtime, whose clock is paused.
//!
//! That runtime holds the timers, and the tasks that code without annotations spawns. It runs only when its
//! actor, `runtime`, has the turn. A task that annotated code spawns is an actor of its own.

mod runtime;
mod task;

use std::sync::Arc;
use std::time::Duration;

use runtime::Paused;
pub(crate) use task::spawn;
use tokio::runtime::Handle;

use super::actors::{Running, Work};
use super::board::Status;
use super::execution::Execution;
use super::gaps::Gap;
use super::interruption::catch;
use super::link::Link;
use crate::driver::{Actor, Source};

/// A timer beyond this is taken never to fire.
const HORIZON: Duration = Duration::from_secs(365 * 24 * 60 * 60);

#[derive(Default)]
pub(super) struct Shared {
    runtime: Option<Arc<Paused>>,
    /// Spawned in this turn, and not yet seated.
    spawned: Vec<(Source, Handle, Work)>,
    /// The seat of each spawned task, and the runtime that holds it.
    hosts: Vec<(usize, Handle)>,
    /// The clock has just moved to the horizon and nothing fired.
    has_no_timer: bool,
}

impl Shared {
    pub(super) fn forget_timers(&mut self) {
        self.has_no_timer = false;
    }
}

fn runtime_of(link: &Link) -> Arc<Paused> {
    link.board.lock().tokio.runtime.get_or_insert_with(|| Arc::new(Paused::new())).clone()
}

pub(super) fn inside_runtime<R>(link: &Link, work: impl FnOnce() -> R) -> R {
    let handle = runtime_of(link).handle().clone();
    let _inside = handle.enter();
    work()
}

/// Runs a future of the driver's set-up. `None` if it would never finish.
pub(crate) fn block_on<F: Future>(link: &Link, future: F) -> Option<F::Output> {
    runtime_of(link).finish(future)
}

/// Drops the tasks that are left, while the run still swallows what their destructors do.
pub(super) fn shut_down(link: &Link) {
    let shared = std::mem::take(&mut link.board.lock().tokio);
    _ = catch(|| {
        drop(shared.spawned);
        shared.runtime.and_then(Arc::into_inner).into_iter().for_each(Paused::shut_down);
    });
}

impl Execution<'_> {
    /// The runtime's actor comes right after the driver's own.
    pub(super) fn seat_runtime(&mut self) {
        let runtime = runtime_of(&self.link);
        let status = if runtime.has_tasks() { Status::Ready } else { Status::Pending };
        let first = self.link.board.lock().seats.first().map(|seat| seat.actor.source);
        let source = first.or(self.driver.calls.first().map(|call| call.source));
        let actor =
            Actor::added("runtime".to_owned(), source.unwrap_or(Source(std::panic::Location::caller())));
        self.seat(actor, Running::Waiting(Box::new(move |link, order| runtime.act(link, order))));
        let seat = &mut self.link.board.lock().seats[self.declared];
        (seat.status, seat.at_await) = (status, true);
    }

    /// Seats the tasks that have been spawned, and readies those that tokio has queued, for instance to abort them.
    pub(super) fn follow_runtimes(&mut self) {
        let spawned = std::mem::take(&mut self.link.board.lock().tokio.spawned);
        for (source, host, work) in spawned {
            let number = self.link.board.lock().seats.len();
            self.seat(Actor::added(format!("spawned task {number}"), source), Running::Waiting(work));
            self.link.board.lock().tokio.hosts.push((number, host));
        }
        let runtime = runtime_of(&self.link);
        let board = &mut *self.link.board.lock();
        let hosts = board.tokio.hosts.iter().map(|(actor, host)| (*actor, host));
        for (actor, host) in hosts.chain([(self.declared, runtime.handle())]) {
            if host.metrics().global_queue_depth() > 0 && board.seats[actor].status == Status::Pending {
                board.seats[actor].wake();
            }
        }
        if runtime.has_tasks() {
            board.gaps.note(Gap::SharedRuntime);
        }
        if runtime.has_blocking_threads() {
            board.gaps.note(Gap::ForeignWake);
        }
    }

    /// The runtime's actor, if it is free to move the clock and a timer may be pending.
    pub(super) fn clock(&self) -> Option<usize> {
        let has_tasks = runtime_of(&self.link).has_tasks();
        let board = self.link.board.lock();
        let pending = board.seats.iter().filter(|seat| seat.status == Status::Pending).count();
        let is_idle = board.seats.get(self.declared)?.status == Status::Pending;
        (is_idle && !board.tokio.has_no_timer && (has_tasks || pending > 1)).then_some(self.declared)
    }

    pub(super) fn has_fired_timer(&self) -> bool {
        !self.link.board.lock().tokio.has_no_timer
    }
}
