//! Futures that the driver polls, with cancellation, handles and mock answers.

use std::future::poll_fn;
use std::rc::Rc;
use std::sync::Mutex;
use std::task::{Poll, Waker};

use specula::Driver;

use crate::runs::{movers, runs};

async fn pause() {
    let mut has_paused = false;
    poll_fn(|task| {
        task.waker().wake_by_ref();
        if std::mem::replace(&mut has_paused, true) { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}

#[specula::state]
#[derive(Default)]
struct Journey {
    stage: Mutex<u8>,
    cleanups: Mutex<u8>,
    #[specula(skip)]
    waker: Mutex<Option<Waker>>,
}

struct Cleanup(&'static Journey);

impl Drop for Cleanup {
    #[specula::operation(name = "clean_up")]
    fn drop(&mut self) {
        let before = *self.0.cleanups.lock().unwrap();
        *self.0.cleanups.lock().unwrap() = before + 1;
    }
}

impl Journey {
    #[specula::operation]
    async fn travel(&self) {
        for stage in 1..=3 {
            *self.stage.lock().unwrap() = stage;
            if stage < 3 {
                pause().await;
            }
        }
    }

    #[specula::operation]
    async fn meet(&self) {
        poll_fn(|task| {
            if *self.stage.lock().unwrap() > 0 {
                return Poll::Ready(());
            }
            *self.waker.lock().unwrap() = Some(task.waker().clone());
            Poll::Pending
        })
        .await;
    }

    #[specula::operation]
    fn arrive(&self) {
        *self.stage.lock().unwrap() = 1;
        self.waker.lock().unwrap().take().into_iter().for_each(Waker::wake);
    }

    #[specula::action]
    fn book(&self) -> bool {
        let is_late = specula::choose!(Late, false);
        *self.stage.lock().unwrap() = specula::choose!(Platform in [4, 5], 4) + 10 * u8::from(is_late);
        is_late
    }
}

#[specula::driver]
fn cancelled_traveller(d: &mut Driver) {
    let journey = d.shared(Journey::default());
    d.task(async {
        let _cleanup = Cleanup(journey);
        journey.travel().await;
    })
    .may_cancel();
}

#[specula::driver]
fn cancelled_local_traveller(d: &mut Driver) {
    let journey = d.shared(Journey::default());
    d.local_task(async {
        let _cleanup = Rc::new(Cleanup(journey));
        journey.travel().await;
    })
    .may_cancel();
}

#[test]
fn a_task_is_cancelled_at_any_await_once_and_its_destructors_run() {
    for driver in [cancelled_traveller, cancelled_local_traveller] {
        let runs = runs(driver).pass();
        assert_eq!(runs.endings("stage"), ["1", "2", "3"]);
        assert_eq!((runs.most("cancel"), runs.endings("cleanups")), (1, vec!["1".to_owned()]));
    }
}

#[specula::driver]
fn traveller_may_stop(d: &mut Driver) {
    let journey = d.shared(Journey::default());
    d.task(journey.travel()).may_stop();
}

#[test]
fn a_task_does_not_stop_at_an_await_inside_a_call() {
    assert_eq!(runs(traveller_may_stop).pass().endings("stage"), ["0", "3"]);
}

#[specula::driver]
fn meeting(d: &mut Driver) {
    let journey = d.shared(Journey::default());
    d.task(journey.meet());
    d.thread(|| journey.arrive());
}

#[specula::driver]
fn local_meeting(d: &mut Driver) {
    let journey = d.shared(Journey::default());
    d.local_task(journey.meet());
    d.thread(|| journey.arrive());
}

#[test]
fn others_move_inside_a_poll_unless_the_task_is_local() {
    let runs = runs(meeting);
    assert_eq!(movers(runs.breaking("no_deadlock")), ["task 0", "thread 1", "thread 1", "task 0"]);
    assert_eq!(crate::runs::runs(local_meeting).pass().endings("parked"), ["{}"]);
}

#[specula::driver]
fn unmarked_awaits(d: &mut Driver) {
    let order = d.ghost("order", Vec::new());
    let note = move || async move { order.update(|order| order.push(specula::actor())) };
    for _ in 0..2 {
        d.task(async move {
            note().await;
            note().await;
        });
    }
}

#[test]
fn others_move_at_a_drivers_await_even_if_it_is_ready() {
    assert_eq!(runs(unmarked_awaits).pass().endings("order").len(), 6);
}

struct Ticket(&'static specula::Ghost<Vec<u8>>);

impl Drop for Ticket {
    fn drop(&mut self) {
        self.0.update(|order| order.push(1));
    }
}

#[specula::driver]
fn dropped_handle(d: &mut Driver) {
    let order = d.ghost("order", Vec::new());
    let [first, second] = [(); 2].map(|()| d.handle(Ticket(order)));
    d.thread(|| {
        drop(first.take());
        drop(second.take());
    });
    d.thread(|| order.update(|order| order.push(2)));
}

#[test]
fn dropping_a_handle_is_a_step() {
    assert_eq!(runs(dropped_handle).pass().endings("order"), ["[1, 1, 2]", "[1, 2, 1]", "[2, 1, 1]"]);
}

#[specula::driver]
fn guards_across_awaits(d: &mut Driver) {
    let (turns, order) = (d.handle(0), d.ghost("order", Vec::new()));
    for _ in 0..2 {
        d.task(async {
            let mut turns = turns.get();
            let before = *turns;
            pause().await;
            *turns = before + 1;
            order.update(|order| order.push(*turns));
        });
    }
}

#[test]
fn a_task_keeps_an_owned_object_to_itself_across_an_await() {
    assert_eq!(runs(guards_across_awaits).pass().endings("order"), ["[1, 2]"]);
}

#[specula::driver]
fn mock_answers(d: &mut Driver) {
    let journey = d.shared(Journey::default());
    let seat = d.ghost("seat", specula::pick("first_seat", [1, 2]));
    d.thread(|| {
        journey.book();
        let further = specula::pick("further", [0, 10]);
        seat.update(|seat| *seat += further);
    });
}

#[test]
fn every_answer_of_the_environment_is_explored_and_recorded() {
    let runs = runs(mock_answers).pass();
    assert_eq!(runs.endings("stage"), ["14", "15", "4", "5"]);
    assert_eq!(runs.endings("seat"), ["1", "11", "12", "2"]);
    let events = runs.0.traces.iter().flat_map(|trace| &trace.events);
    assert!(events.map(ToString::to_string).any(|event| event == "book(Late = true, Platform = 5) -> true"));
}
