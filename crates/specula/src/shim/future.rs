//! Awaits. Each poll of the awaited future is a step, unless annotated code inside it takes steps of its own.

use std::pin::Pin;
use std::task::{Context, Poll};

use crate::record::{Opening, Site, with_context};

pin_project_lite::pin_project! {
    pub struct Awaited<F> {
        #[pin]
        future: F,
        site: &'static Site,
        // A named region ends with its await; an operation's step goes on to the next point.
        ends_step: bool,
    }
}

impl<F: Future> Awaited<F> {
    pub fn new(future: impl IntoFuture<IntoFuture = F>, site: &'static Site, ends_step: bool) -> Self {
        Awaited { future: future.into_future(), site, ends_step }
    }
}

impl<F: Future> Future for Awaited<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        if this.site.action.is_empty() {
            return poll_unrecorded(this.site, || this.future.poll(task));
        }
        super::start_step(this.site, None, Opening::Tentative);
        let poll = this.future.poll(task);
        with_context(|context| {
            if context.is_atomic() {
            } else if poll.is_pending() || *this.ends_step {
                context.close();
            } else {
                context.confirm();
            }
        });
        poll
    }
}

/// A driver's own await makes no event. It is a turn all the same, even if the future is ready at once.
fn poll_unrecorded<T>(site: &'static Site, poll: impl FnOnce() -> Poll<T>) -> Poll<T> {
    let link = super::arrive(site).flatten();
    let poll = poll();
    link.iter().for_each(|link| link.spend());
    poll
}
