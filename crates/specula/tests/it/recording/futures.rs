//! It is a future's body that is recorded, and the future stays `Send`.

use std::pin::Pin;
use std::sync::Mutex;
use std::task::{Context, Poll};

use specula::{action, operation};

use super::{block_on, events};

#[specula::state]
#[derive(Default)]
struct Meter {
    n: u8,
}

impl Future for Meter {
    type Output = Result<u8, u8>;

    #[action]
    fn poll(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        if this.n > 0 {
            this.n -= 1;
            task.waker().wake_by_ref();
            return Poll::Pending;
        }
        Poll::Ready(Err::<u8, u8>(4)).map(|result| result)?.map(Ok)
    }
}

#[test]
fn each_poll_is_a_step() {
    assert_eq!(
        events(|| _ = block_on(Meter { n: 1 })),
        ["poll -> Pending | n=1", "poll -> Ready(Err(4)) | n=0"]
    );
}

fn sendable<F: Future + Send>(future: F) -> F {
    future
}

async fn pause() {
    let mut paused = false;
    std::future::poll_fn(
        |_| if std::mem::replace(&mut paused, true) { Poll::Ready(()) } else { Poll::Pending },
    )
    .await;
}

impl Meter {
    #[action]
    async fn add(&mut self, amount: u8) -> Option<u8> {
        self.n = self.n.checked_add(amount)?;
        Some(self.n)
    }

    #[action]
    #[allow(clippy::manual_async_fn)]
    fn later(&mut self, amount: u8, _borrowed: &str) -> impl Future<Output = u8> + use<'_> {
        async move {
            self.n += amount;
            self.n
        }
    }

    #[operation]
    async fn slowly(&mut self, amount: u8) -> u8 {
        pause().await;
        self.n += amount;
        self.n
    }
}

#[test]
fn an_async_body_is_recorded_when_it_runs() {
    let recorded = events(|| {
        let mut meter = Meter::default();
        drop(meter.add(50));
        block_on(sendable(meter.add(1)));
        drop(meter.later(50, ""));
        let future = sendable(meter.later(2, &String::from("gone")));
        block_on(future);
        block_on(sendable(meter.slowly(3)));
    });
    assert_eq!(
        recorded,
        [
            "add(amount = 1) -> Some(1) | n=0 | n=1",
            "later(amount = 2) -> 3 | n=1 | n=3",
            "slowly(amount = 3) | n=3",
            "slowly -> 6 | | n=6",
        ]
    );
}

#[async_trait::async_trait]
trait Service {
    async fn set(&mut self, to: u8) -> Result<u8, ()>;

    async fn view(&mut self) -> &u8;

    #[operation]
    async fn ping(&self, word: &str) -> usize {
        pause().await;
        word.len()
    }
}

#[async_trait::async_trait]
impl Service for Meter {
    #[action]
    async fn set(&mut self, to: u8) -> Result<u8, ()> {
        Ok(std::mem::replace(&mut self.n, to.checked_sub(1).ok_or(())?))
    }

    #[action]
    async fn view(&mut self) -> &u8 {
        &self.n
    }
}

#[test]
fn under_async_trait_the_body_is_recorded_and_not_the_call() {
    let recorded = events(|| {
        let service: &mut (dyn Service + Sync) = &mut Meter::default();
        drop(service.set(50));
        _ = block_on(service.set(3));
        block_on(service.view());
        block_on(service.ping("hi"));
    });
    assert_eq!(
        recorded,
        ["set(to = 3) -> Ok(0) | n=0 | n=2", "view -> 2 | n=2", "ping(word = \"hi\")", "ping -> 2"]
    );
}

#[specula::state]
#[derive(Default)]
struct Inbox {
    letters: Mutex<Vec<u8>>,
}

impl Inbox {
    /// A guard or an `Rc` that lived across the await would cost the future its `Send`.
    #[operation]
    async fn post(&self, letter: u8) -> usize {
        self.letters.lock().unwrap().push(*std::rc::Rc::new(letter));
        pause().await;
        self.letters.lock().unwrap().len()
    }
}

#[test]
fn tasks_on_one_thread_keep_their_own_arguments_and_results() {
    let recorded = events(|| {
        let inbox = Inbox::default();
        let mut cancelled = Box::pin(sendable(inbox.post(1)));
        _ = cancelled.as_mut().poll(&mut Context::from_waker(std::task::Waker::noop()));
        block_on(inbox.post(2));
    });
    assert_eq!(
        recorded,
        [
            "post(letter = 1) | letters=[]",
            "post_2",
            "post(letter = 2) | letters=[1]",
            "post_2",
            "post_2",
            "post_3 -> 2 | letters=[1, 2]",
        ]
    );
}
