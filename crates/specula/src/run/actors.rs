//! Threads and tasks as the scheduler runs them.

use std::pin::Pin;
use std::rc::Rc;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, Weak};
use std::task::{self, Wake, Waker};

use super::Interruption;
use super::interruption::catch;
use super::link::{Baton, Board, Link, Order, SharedBoard, Status};
use crate::driver::Body;
use crate::record::{Context, with_context};

pub(super) enum Running {
    Thread(Sender<Order>),
    /// A future that is not `Send`, polled on the driver's own thread. `None` once it has ended.
    Local(Option<Pin<Box<dyn Future<Output = ()>>>>),
}

/// Starts an actor, which then waits for its first turn.
pub(super) fn start(body: Body, actor: usize, driver: &Link, back: &Sender<()>) -> std::io::Result<Running> {
    let work: Box<dyn FnOnce(&Link) + Send> = match body {
        Body::LocalTask(future) => return Ok(Running::Local(Some(future))),
        Body::Thread(work) => Box::new(|_| work()),
        Body::Task(future) => Box::new(|link| drive(future, link)),
    };
    let (orders, inbox) = mpsc::channel();
    let (board, pulse, back) = (driver.board.clone(), driver.pulse.clone(), back.clone());
    let name = board.lock().seats[actor].name.replace('\0', " ");
    std::thread::Builder::new().name(name).spawn(move || {
        let link = Rc::new(Link::new(board, pulse, Some(actor), Some(Baton { orders: inbox, back: back.clone() })));
        Context::attach(Some(link.clone()));
        take_turn(&link, || {
            if link.baton.as_ref().is_some_and(|baton| link.next_order(baton) == Order::Go) {
                work(&link);
            }
        });
        link.seat(|seat| (seat.status, seat.inside_call, seat.at_await) = (Status::Done, false, false));
        _ = back.send(());
    })?;
    Ok(Running::Thread(orders))
}

/// Runs the user's code, closes its last step, and reports a panic to the board.
pub(super) fn take_turn(link: &Link, work: impl FnOnce()) {
    let outcome = catch(work);
    with_context(Context::close);
    if let Err(Interruption::Panic(failure)) = outcome {
        let mut board = link.board.lock();
        board.turn.events.last_mut().into_iter().for_each(|event| event.panicked = true);
        board.panic.get_or_insert(failure);
    }
}

fn drive(mut future: Pin<Box<dyn Future<Output = ()> + Send>>, link: &Link) {
    while !poll(future.as_mut(), link) && link.baton.as_ref().is_some_and(|baton| link.park(baton) == Order::Go) {}
}

/// Polls a task once, and says whether it has finished.
pub(super) fn poll(future: Pin<&mut dyn Future<Output = ()>>, link: &Link) -> bool {
    let Some(actor) = link.actor() else { return true };
    let waker = {
        let seat = &mut link.board.lock().seats[actor];
        (seat.at_await, seat.woken) = (false, false);
        let board = Arc::downgrade(&link.board.0);
        seat.waker.get_or_insert_with(|| Waker::from(Arc::new(TaskWaker { board, actor }))).clone()
    };
    let done = future.poll(&mut task::Context::from_waker(&waker)).is_ready();
    with_context(Context::close);
    link.seat(|seat| {
        seat.at_await = !done;
        seat.inside_call = false;
        seat.status = match (done, seat.woken) {
            (true, _) => Status::Done,
            (false, true) => Status::Ready,
            (false, false) => Status::Pending,
        };
    });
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
        let seat = &mut board.lock().seats[self.actor];
        seat.woken = true;
        if seat.status == Status::Pending {
            seat.status = Status::Ready;
        }
    }
}
