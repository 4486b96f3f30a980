//! The end of a run: actors that are still parked unwind, and the driver's objects are dropped.

use std::time::{Duration, Instant};

use super::Turn;
use super::actors::Running;
use super::board::{Order, Status};
use super::execution::Execution;
use super::interruption::catch;

/// How often destructors' timed waits may run out, before they count as endless.
const TIMEOUTS: usize = 64;
/// After this long, a destructor is taken to be blocked on another actor where the scheduler cannot see it.
const PATIENCE: Duration = Duration::from_millis(250);
const GLANCE: Duration = Duration::from_millis(1);

impl Execution<'_> {
    /// Actors go one after another, since destructors that race could hang where no run would. The next goes
    /// early only if it may have a lock that an earlier one needs.
    pub(super) fn tear_down(self) -> Vec<Turn> {
        self.link.pulse.turn("a destructor at the end of the run");
        let mut unwinding = 0;
        for actor in self.begin_teardown() {
            let Running::Thread(orders) = &self.running[actor] else { continue };
            unwinding += usize::from(orders.send(Order::Unwind).is_ok());
            let started = Instant::now();
            while unwinding > 0 && started.elapsed() < PATIENCE {
                if self.returned.recv_timeout(GLANCE).is_ok() {
                    unwinding -= 1;
                } else if matches!(self.link.board.lock().seats[actor].status, Status::Locked | Status::Done)
                {
                    break;
                }
            }
        }
        self.returned.iter().take(unwinding).count();
        self.running.into_iter().for_each(|running| _ = catch(|| drop(running)));
        self.driver.dismantle(|drop_one| _ = catch(drop_one));
        #[cfg(feature = "tokio")]
        super::tokio::shut_down(&self.link);
        self.turns
    }

    /// Gives the actors that have a thread to unwind, starting with those most likely to hold a lock.
    fn begin_teardown(&self) -> Vec<usize> {
        let mut board = self.link.board.lock();
        (board.tearing_down, board.allowances.timeouts) = (true, TIMEOUTS);
        let mut alive = Vec::new();
        for (actor, (seat, running)) in board.seats.iter_mut().zip(&self.running).enumerate() {
            let unwinds = seat.status != Status::Done && matches!(running, Running::Thread(_));
            alive.extend(unwinds.then_some((!seat.inside_call, seat.status != Status::Ready, actor)));
            seat.status = if unwinds { Status::Ready } else { Status::Done };
        }
        alive.sort_unstable();
        alive.into_iter().map(|(.., actor)| actor).collect()
    }
}
