//! Channels and semaphores. Each use starts a step; those of `std`'s channels that block are simulated.

use std::any::type_name;
use std::marker::PhantomData;
use std::sync::mpsc::{
    Receiver, RecvError, RecvTimeoutError, SendError, Sender, SyncSender, TryRecvError, TrySendError,
};
use std::time::Duration;

use crate::observe::State;
use crate::record::{Context, Opening, Site, with_context};
use crate::run::{Link, Wait};

/// One end of a channel, or a semaphore.
pub trait Channel {
    /// The methods that only make a future.
    const AWAITED: &[&str] = &[];

    /// Called before each use under a driver.
    fn prepare(&self, _: &Link) {}
}

impl<T> Channel for Sender<T> {}
impl<T> Channel for SyncSender<T> {}

impl<T> Channel for Receiver<T> {
    /// Room may come of this, so the senders that wait try again.
    fn prepare(&self, link: &Link) {
        link.notify(Wait::Room(type_name::<T>()), true);
    }
}

/// An action may send and receive as often as it likes: its messages are its effect.
fn before<C: Channel + ?Sized>(channel: &C, method: &str, site: &'static Site, subject: Option<&dyn State>) {
    if !C::AWAITED.contains(&method) && with_context(|context| context.is_atomic()) == Some(false) {
        super::start_step(site, subject, Opening::Interval);
    }
    if let Some(link) = super::link() {
        link.await_owed_turn(site);
        channel.prepare(&link);
    }
}

/// The ends of a channel that have a method that blocks.
pub trait Blocks {}

impl<T> Blocks for SyncSender<T> {}
impl<T> Blocks for Receiver<T> {}

/// The way from a call's receiver `H` to the channel `C`.
pub struct Reach<'s, H: ?Sized, C> {
    channel: fn(&H) -> &C,
    site: &'static Site,
    subject: Option<&'s dyn State>,
}

impl<'s, H: ?Sized, C> Reach<'s, H, C> {
    /// For a receiver that is a place.
    pub fn beside(self, receiver: &H) -> Option<StandIn<'s, &C, C>> {
        let reach: Reach<'s, &C, C> =
            Reach { channel: |channel| channel, site: self.site, subject: self.subject };
        Some(reach.around((self.channel)(receiver)))
    }

    /// For a receiver that is a temporary, which must live as long as it did.
    pub fn around(self, receiver: H) -> StandIn<'s, H, C>
    where
        H: Sized,
    {
        StandIn { receiver, reach: self }
    }
}

/// Stands in for a channel in one call.
pub struct StandIn<'s, H, C> {
    receiver: H,
    reach: Reach<'s, H, C>,
}

impl<H, C> StandIn<'_, H, C> {
    fn channel(&self) -> &C {
        (self.reach.channel)(&self.receiver)
    }

    /// Like an await, this is a step each time that it is tried. `None` if the time runs out.
    fn simulate<R>(
        &self,
        link: &Link,
        on: Wait,
        is_timed: bool,
        mut attempt: impl FnMut() -> Option<R>,
    ) -> Option<R> {
        let Reach { site, subject, .. } = self.reach;
        let between_steps = |work: &dyn Fn(&mut Context)| {
            with_context(|context| (!context.is_atomic()).then(|| work(context)))
        };
        let mut outcome = attempt();
        while outcome.is_none() {
            between_steps(&Context::make_way);
            let timed_out = link.await_channel(site, on, is_timed, &mut || {
                outcome = attempt();
                outcome.is_some()
            });
            between_steps(&|context| {
                context.open(site, Opening::Interval);
                context.subject(subject);
            });
            if timed_out {
                break;
            }
            outcome = outcome.or_else(&mut attempt);
        }
        outcome
    }
}

impl<H, T> StandIn<'_, H, Receiver<T>> {
    fn receive(&self, link: &Link, is_timed: bool) -> Option<Result<T, RecvError>> {
        let attempt = || match self.channel().try_recv() {
            Err(TryRecvError::Empty) => None,
            received => Some(received.map_err(|_| RecvError)).inspect(|_| self.channel().prepare(link)),
        };
        self.simulate(link, Wait::Message(type_name::<T>()), is_timed, attempt)
    }

    pub fn recv(&self) -> Result<T, RecvError> {
        super::link().map_or_else(
            || self.channel().recv(),
            |link| self.receive(&link, false).unwrap_or(Err(RecvError)),
        )
    }

    pub fn recv_timeout(&self, timeout: Duration) -> Result<T, RecvTimeoutError> {
        let Some(link) = super::link() else { return self.channel().recv_timeout(timeout) };
        Ok(self.receive(&link, true).ok_or(RecvTimeoutError::Timeout)??)
    }
}

impl<H, T> StandIn<'_, H, SyncSender<T>> {
    pub fn send(&self, message: T) -> Result<(), SendError<T>> {
        let Some(link) = super::link() else { return self.channel().send(message) };
        let mut unsent = Some(message);
        let attempt = || match self.channel().try_send(unsent.take()?) {
            Ok(()) => Some(Ok(())),
            Err(TrySendError::Disconnected(message)) => Some(Err(SendError(message))),
            Err(TrySendError::Full(message)) => {
                unsent = Some(message);
                None
            }
        };
        let outcome = self.simulate(&link, Wait::Room(type_name::<T>()), false, attempt);
        unsent.map(|message| Err(SendError(message))).or(outcome).unwrap_or(Ok(()))
    }
}

/// The [`Reach`] of any other receiver.
pub struct NoReach;

impl NoReach {
    pub fn beside<H: ?Sized>(self, _: &H) -> Option<NoChannel> {
        None
    }

    pub fn around<H>(self, receiver: H) -> H {
        receiver
    }
}

/// It has no value; its methods diverge so that the branch that calls them moves nothing.
pub enum NoChannel {}

impl NoChannel {
    pub fn send<T>(self, _: T) -> ! {
        match self {}
    }

    pub fn recv(self) -> ! {
        match self {}
    }

    pub fn recv_timeout<T>(self, _: T) -> ! {
        match self {}
    }
}

/// Lets an argument be evaluated before its call, and still be coerced to the type of the parameter.
pub struct Slot<T>(PhantomData<fn() -> T>);

impl<T> Slot<T> {
    pub const EMPTY: Slot<T> = Slot(PhantomData);

    /// Passed to the user's method in code that never runs, which settles `T`.
    pub fn sample(&self) -> T {
        self.stop()
    }

    /// Ends that code, so that it moves nothing.
    pub fn stop(&self) -> ! {
        unreachable!("the macros call this only under `if false`")
    }

    pub fn fill(&self, _settled: (), argument: T) -> T {
        argument
    }
}

pub(crate) mod probes {
    use std::ops::Deref;

    use super::{Blocks, Channel, NoReach, Reach, before};
    use crate::observe::{Probe, State};
    use crate::record::Site;
    use crate::shim::through_deref;

    through_deref! {
        [Channel0 Channel1 Channel2 Channel3], Channel,
        fn specula_channel(method: &str, site: &'static Site, subject: Option<&dyn State>) -> (),
        |channel| before(channel, method, site, subject)
    }

    pub trait IsNotChannel {
        #[inline]
        fn specula_channel(&self, _: &str, _: &'static Site, _: Option<&dyn State>) {}
    }

    impl<T: ?Sized> IsNotChannel for Probe<'_, T> {}

    macro_rules! blocking {
        ($($name:ident for $probe:ty, $channel:ty, [$($bound:tt)*], |$receiver:ident| $reach:expr;)*) => {$(
            pub trait $name<H: ?Sized, C> {
                fn specula_blocking<'s>(&self, site: &'static Site, subject: Option<&'s dyn State>) -> Reach<'s, H, C>;
            }

            impl<H: $($bound)*> $name<H, $channel> for $probe {
                fn specula_blocking<'s>(&self, site: &'static Site, subject: Option<&'s dyn State>) -> Reach<'s, H, $channel> {
                    Reach { channel: |$receiver| $reach, site, subject }
                }
            }
        )*};
    }

    blocking! {
        Blocking0 for &&&&Probe<'_, H>, H, [Blocks], |receiver| receiver;
        Blocking1 for &&&Probe<'_, H>, C, [Deref<Target = C>, C: Blocks], |receiver| receiver;
        Blocking2 for &&Probe<'_, H>, C, [Deref<Target: Deref<Target = C>>, C: Blocks], |receiver| receiver;
        Blocking3 for &Probe<'_, H>, C, [Deref<Target: Deref<Target: Deref<Target = C>>>, C: Blocks], |receiver| receiver;
    }

    pub trait NeverBlocks {
        #[inline]
        fn specula_blocking(&self, _: &'static Site, _: Option<&dyn State>) -> NoReach {
            NoReach
        }
    }

    impl<T: ?Sized> NeverBlocks for Probe<'_, T> {}
}
