//! Threads and tasks as the scheduler runs them.

use std::cell::Cell;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, Weak};
use std::task::{self, Wake, Waker};

use specula_trace::job::Failure;

use super::Interruption;
use super::board::{Board, Order, SharedBoard, Status};
use super::gaps::Gap;
use super::interruption::{catch, instead_of_abort, is_catching};
use super::link::{Baton, Link};
use crate::driver::Body;
use crate::record::{Context, with_context};

/// What an actor's thread does, given its first order.
pub(super) type Work = Box<dyn FnOnce(&Link, Order) + Send>;

pub(super) enum Running {
    /// Its thread starts with its first order.
    Waiting(Work),
    Thread(Sender<Order>),
    /// A future that is not `Send`, polled on the driver's own thread.
    Local(Pin<Box<dyn Future<Output = ()>>>),
    Ended,
}

impl From<Body> for Running {
    fn from(body: Body) -> Running {
        match body {
            Body::Thread(work) => Running::Waiting(Box::new(|_, _| work())),
            Body::Task(future) => Running::Waiting(Box::new(|link, _| drive(future, link))),
            Body::LocalTask(future) => Running::Local(future),
        }
    }
}

/// Gives `work` a thread, which then waits for its first order.
pub(super) fn start(
    work: Work,
    actor: usize,
    driver: &Link,
    back: &Sender<()>,
) -> std::io::Result<Sender<Order>> {
    let (orders, inbox) = mpsc::channel();
    let (board, pulse, back) = (driver.board.clone(), driver.pulse.clone(), back.clone());
    let name = board.lock().seats[actor].actor.name.replace('\0', " ");
    std::thread::Builder::new().name(name).spawn(move || {
        let baton = Some(Baton { orders: inbox, back: back.clone() });
        let link = Rc::new(Link { board, pulse, actor: Cell::new(Some(actor)), baton });
        Context::attach(Some(link.clone()));
        let rescued = link.clone();
        instead_of_abort(move |failure| {
            failure.into_iter().for_each(|failure| report_panic(&rescued, failure));
            rescued.stay_behind()
        });
        take_turn(&link, || super::inside_runtime(&link, || work(&link, link.next_order())));
        finish(&link);
        _ = back.send(());
    })?;
    Ok(orders)
}

fn finish(link: &Link) {
    link.seat(|seat| (seat.status, seat.inside_call, seat.at_await) = (Status::Done, false, false));
}

/// Runs the user's code, closes its last step, and reports a panic to the board.
pub(super) fn take_turn(link: &Link, work: impl FnOnce()) {
    let outcome = catch(work);
    with_context(Context::close);
    if let Err(Interruption::Panic(failure)) = outcome {
        report_panic(link, failure);
    }
}

pub(super) fn report_panic(link: &Link, failure: Failure) {
    let mut board = link.board.lock();
    board.turn.events.last_mut().into_iter().for_each(|event| event.panicked = true);
    board.fatal.get_or_insert(failure);
}

/// Polls a task on a thread of its own. Any other order than to go on drops it.
pub(super) fn drive(future: impl Future<Output = ()>, link: &Link) {
    let mut future = std::pin::pin!(future);
    while !poll(future.as_mut(), link) && link.hand_back() == Order::Go {}
}

/// Gives a local task its turn, and gives it back unless it has ended.
pub(super) fn turn_of_local(
    mut future: Pin<Box<dyn Future<Output = ()>>>,
    order: Order,
    link: &Link,
) -> Running {
    let mut running = Running::Ended;
    take_turn(link, || {
        if order == Order::Go && !poll(future.as_mut(), link) {
            running = Running::Local(future);
        }
    });
    if matches!(running, Running::Ended) {
        finish(link);
    }
    running
}

/// Polls a task once, and says whether it has finished.
fn poll(future: Pin<&mut dyn Future<Output = ()>>, link: &Link) -> bool {
    let Some(actor) = link.actor() else { return true };
    let waker = {
        let seat = &mut link.board.lock().seats[actor];
        seat.woken = false;
        let board = Arc::downgrade(&link.board.0);
        seat.waker.get_or_insert_with(|| Waker::from(Arc::new(TaskWaker { board, actor }))).clone()
    };
    let done = future.poll(&mut task::Context::from_waker(&waker)).is_ready();
    with_context(Context::close);
    // The end of the run is not an await, even if the poll was let out at one.
    let done = done || link.is_tearing_down();
    if !done {
        link.seat(|seat| {
            (seat.at_await, seat.inside_call) = (true, seat.is_inside_operation());
            seat.status = if seat.woken { Status::Ready } else { Status::Pending };
        });
    }
    done
}

struct TaskWaker {
    /// Weak, because a leaked object may keep its wakers.
    board: Weak<Mutex<Board>>,
    actor: usize,
}

impl Wake for TaskWaker {
    fn wake(self: Arc<Self>) {
        let Some(board) = self.board.upgrade().map(SharedBoard) else { return };
        let mut board = board.lock();
        board.wakes += 1;
        board.seats[self.actor].wake();
        if !is_catching() {
            board.gaps.note(Gap::ForeignWake);
        }
    }
}
