//! Ties the work that annotated code spawns to the test that spawned it.

use std::pin::Pin;
use std::task::{self, Poll};

use super::{Context, with_context};

/// The thread on whose behalf a spawn is made.
#[derive(Clone, Copy)]
pub struct Parent(Option<u64>);

/// A [`Parent`] that a closure without `move` takes by value.
pub struct MovedParent(Parent);

/// While this lives, the thread's steps belong to the parent's test.
pub struct Adoption {
    earlier: Option<Option<u64>>,
}

impl Parent {
    pub fn current() -> Parent {
        Parent(with_context(Context::owner).flatten())
    }

    pub fn moved(self) -> MovedParent {
        MovedParent(self)
    }

    pub fn adopt(self) -> Adoption {
        Adoption { earlier: self.0.and_then(|owner| with_context(|context| context.work_for(Some(owner)))) }
    }
}

impl MovedParent {
    pub fn adopt(self) -> Adoption {
        self.0.adopt()
    }
}

impl Drop for Adoption {
    fn drop(&mut self) {
        if let Some(earlier) = self.earlier {
            with_context(|context| context.work_for(earlier));
        }
    }
}

pin_project_lite::pin_project! {
    /// A spawned future, each poll of which belongs to the parent's test.
    pub struct Adopted<F> {
        #[pin]
        future: F,
        parent: Parent,
    }
}

impl<F> Adopted<F> {
    pub fn new(future: F) -> Self {
        Adopted { future, parent: Parent::current() }
    }
}

impl<F: Future> Future for Adopted<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, task: &mut task::Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let _adoption = this.parent.adopt();
        this.future.poll(task)
    }
}

/// Ends the step that a closure began, since no operation may be there to end it: the closure of a thread pool.
pub struct Job {
    started: Option<u64>,
}

impl Job {
    pub fn begin() -> Job {
        // A driver ends each turn's step itself.
        Job { started: with_context(|context| context.link().is_none().then_some(context.started)).flatten() }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let Some(started) = self.started else { return };
        with_context(|context| {
            if !context.atomic && context.started != started {
                context.make_way();
            }
        });
    }
}
