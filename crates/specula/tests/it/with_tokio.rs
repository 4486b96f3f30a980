//! Tasks, time and synchronisation on tokio.

use std::sync::Arc;
use std::time::Duration;

use specula::{Driver, Ghost, Reproduction};
use tokio::sync::{Mutex, Notify, Semaphore, mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout};

use crate::complaint;
use crate::runs::{line_with, movers, runs};

const MINUTE: Duration = Duration::from_secs(60);

#[specula::state]
struct Account {
    balance: Mutex<u8>,
    tellers: Semaphore,
}

impl Account {
    fn new() -> Account {
        Account { balance: Mutex::new(0), tellers: Semaphore::new(1) }
    }

    #[specula::operation]
    async fn deposit(&self) {
        let before = *self.balance.lock().await;
        *self.balance.lock().await = before + 1;
    }

    #[specula::operation]
    fn deposit_twice(&'static self) {
        for _ in 0..2 {
            tokio::spawn(self.deposit());
        }
    }

    #[specula::operation]
    fn serve(&self) {
        if self.tellers.available_permits() > 0 {
            self.tellers.try_acquire().unwrap().forget();
        }
    }

    #[specula::operation]
    fn is_busy(&self) -> bool {
        self.balance.try_lock().is_err()
    }

    #[specula::invariant]
    fn is_small(&self) -> bool {
        self.balance.try_lock().is_ok_and(|balance| *balance < 9)
    }
}

#[specula::driver]
fn spawned_deposits(d: &mut Driver) {
    let account = d.shared(Account::new());
    d.thread(|| account.deposit_twice());
}

#[test]
fn each_task_that_annotated_code_spawns_is_an_actor() {
    let runs = runs(spawned_deposits).pass();
    assert_eq!(runs.endings("balance"), ["1", "2"]);
    assert!(!runs.admits("as one actor"));
}

fn spawn_unmarked(future: impl Future<Output = ()> + Send + 'static) {
    tokio::spawn(future);
}

#[specula::driver]
fn unmarked_spawns(d: &mut Driver) {
    let account = d.shared(Account::new());
    spawn_unmarked(async { account.tellers.add_permits(1) });
    d.thread(|| {
        spawn_unmarked(async {
            sleep(MINUTE).await;
            account.deposit().await;
        })
    });
    d.task(account.deposit());
}

#[test]
fn other_tasks_run_as_one_actor_and_the_limits_say_so() {
    let runs = runs(unmarked_spawns).pass();
    assert_eq!(runs.endings("balance"), ["1", "2"]);
    assert_eq!(runs.endings("tellers"), ["2"]);
    assert!(runs.admits("as one actor"));
}

#[specula::driver]
fn panicking_task(_: &mut Driver) {
    tokio::spawn(async { panic!("in the background") });
}

#[test]
fn a_panic_in_a_spawned_task_is_a_finding() {
    for driver in [panicking_task, |_: &mut Driver| spawn_unmarked(async { panic!("in the background") })] {
        assert_eq!(runs(driver).breaking("no_panic").failure.message, "panicked: in the background");
    }
}

struct Held(&'static Ghost<bool>);

impl Drop for Held {
    fn drop(&mut self) {
        self.0.update(|held| *held = false);
    }
}

#[specula::driver]
fn aborted_child(d: &mut Driver) {
    let (held, outcome) = (d.ghost("held", true), d.ghost("outcome", 0));
    d.task(async {
        let guard = Held(held);
        let child = tokio::spawn(async move {
            let _guard = guard;
            tokio::task::yield_now().await;
            7
        });
        tokio::task::yield_now().await;
        child.abort();
        let joined = child.await.unwrap_or(1);
        assert!(!held.get());
        outcome.update(|outcome| *outcome = joined);
    });
}

#[test]
fn a_spawned_task_is_joined_or_aborted_as_tokio_does_it() {
    assert_eq!(runs(aborted_child).pass().endings("outcome"), ["1", "7"]);
}

fn sleepers(d: &mut Driver, timeouts: usize) {
    let (woken, start) = (d.ghost("woken", Vec::new()), Instant::now());
    for minutes in [90, 2] {
        d.task(async move {
            tokio::time::sleep_until(start + MINUTE * minutes).await;
            woken.update(|woken| woken.push((minutes, start.elapsed().as_secs() / 60)));
        });
    }
    d.timeouts(timeouts);
}

#[test]
fn the_clock_jumps_from_timer_to_timer() {
    let endings = runs(|d| sleepers(d, 2)).pass().endings("woken");
    assert_eq!(endings, ["[(2, 2), (90, 90)]", "[(2, 90), (90, 90)]", "[(90, 90), (2, 90)]"]);
}

#[test]
fn a_task_that_sleeps_is_no_deadlock_when_time_is_spent() {
    let runs = runs(|d| sleepers(d, 0)).pass();
    assert_eq!((runs.most("elapse"), runs.endings("parked")), (0, vec!["{0, 1}".to_owned()]));
    assert!(runs.admits("a timer or a timed wait pending"));
}

#[specula::driver]
fn late_listener(d: &mut Driver) {
    let bell = Arc::new(Notify::new());
    let ringer = bell.clone();
    d.task(async move { bell.notified().await }).may_cancel(); // the listener
    d.thread(move || ringer.notify_waiters());
    d.timeouts(0);
}

#[test]
fn a_task_that_no_timer_can_wake_is_a_deadlock() {
    let runs = runs(late_listener);
    let witness = runs.breaking("no_deadlock");
    assert_eq!(movers(witness), ["thread 1", "task 0"]);
    assert_eq!(
        witness.failure.place.as_ref().unwrap().line,
        line_with(include_str!("with_tokio.rs"), "// the listener")
    );
    let steps = Reproduction::of(late_listener).step("thread 1", "").step("task 0", "resume");
    assert!(complaint(steps, "no_deadlock").starts_with("deadlock: nothing can wake `task 0`"));
}

#[specula::driver]
fn listener_with_timeout(d: &mut Driver) {
    let (bell, has_rung) = (Arc::new(Notify::new()), d.ghost("has_rung", false));
    let ringer = bell.clone();
    d.task(async move { _ = timeout(MINUTE, bell.notified()).await });
    d.thread(move || {
        ringer.notify_waiters();
        has_rung.update(|has_rung| *has_rung = true);
    });
    d.at_quiescence("is_heard", || !has_rung.get() || specula::waiting() == 0);
}

#[test]
fn a_timeout_does_not_hide_a_lost_wake_up() {
    let runs = runs(listener_with_timeout);
    assert_eq!(runs.breaking("is_heard").consequence, None);
    assert_eq!(runs.0.failures.len(), 1);
}

#[specula::driver]
fn two_at_the_counter(d: &mut Driver) {
    let account = d.shared(Account::new());
    d.threads(2, || account.serve());
}

#[specula::driver]
fn held_across_an_await(d: &mut Driver) {
    let account = d.shared(Account::new());
    d.task(async {
        let _balance = account.balance.lock().await;
        std::future::pending::<()>().await;
    })
    .may_wait();
    d.thread(|| assert!(!account.is_busy()));
}

#[specula::driver]
fn two_reporters(d: &mut Driver) {
    let (got, (sender, mut receiver)) = (d.ghost("got", Vec::new()), mpsc::unbounded_channel());
    d.threads(2, move || (0..2).for_each(|_| sender.send(specula::actor()).unwrap()));
    d.task(async move {
        while let Some(who) = receiver.recv().await {
            got.update(|got| got.push(who));
        }
    });
    d.timeouts(0);
}

#[test]
fn calls_that_are_not_awaited_are_steps_too() {
    assert_eq!(runs(two_at_the_counter).endings("tellers"), ["0"]);
    assert!(runs(two_at_the_counter).breaking("no_panic").failure.message.contains("NoPermits"));
    assert_eq!(runs(two_reporters).pass().endings("got").len(), 6);
    let held = runs(held_across_an_await);
    assert_eq!(movers(held.breaking("no_panic")), ["task 0", "thread 1"]);
    assert!(held.admits("invariants were not checked"));
}

#[specula::driver]
fn async_set_up(d: &mut Driver) {
    let (sender, receiver) = oneshot::channel();
    let slept = d.block_on(async {
        let start = Instant::now();
        sleep(MINUTE).await;
        tokio::spawn(async { sender.send(1) });
        start.elapsed().as_secs()
    });
    let total = d.ghost("total", slept);
    d.task(async {
        let answer = receiver.await.unwrap();
        total.update(|total| *total += answer);
    });
}

#[test]
fn the_set_up_may_await_and_spawn() {
    assert_eq!(runs(async_set_up).pass().endings("total"), ["61"]);
}

#[test]
fn a_function_that_is_only_named_spawn_is_called() {
    fn spawn<F: Future>(_: F) -> usize {
        size_of::<F::Output>()
    }

    #[specula::operation]
    fn measure(borrowed: &std::rc::Rc<u16>) -> usize {
        spawn(async { **borrowed })
    }

    assert_eq!(measure(&0.into()), 2);
}
