//! What a driver declares: objects, actors, calls, faults and invariants.

mod cluster;
mod movers;
mod owned;
mod picks;
mod world;

use std::panic::Location;
use std::sync::Arc;

pub use cluster::{Cluster, Network};
pub(crate) use movers::{Actor, Allowances, Body, Source};
pub use movers::{Actors, Call};
pub use owned::{Ghost, Owned, OwnedGuard};
pub(crate) use picks::decide;
pub use picks::{actor, pick, pick_unobserved, yield_now};
pub use world::Peers;
use world::{Member, World};

use crate::observe::{Encoder, Observe, State};

/// Says who may call what. `cargo specula check` calls a `#[specula::driver]` function once for every run.
///
/// ```
/// # use std::sync::Mutex;
/// # #[specula::state]
/// # #[derive(Default)]
/// # pub struct Counter { count: Mutex<u8> }
/// # impl Counter { #[specula::action] pub fn add(&self, n: u8) { *self.count.lock().unwrap() += n } }
/// #[specula::driver]
/// fn two_adders(d: &mut specula::Driver) {
///     let counter = d.shared(Counter::default());
///     d.threads(2, move || counter.add(specula::pick("n", 1..3)));
/// }
/// ```
pub struct Driver {
    pub(crate) world: World,
    pub(crate) actors: Vec<Actor>,
    /// One for each actor.
    pub(crate) bodies: Vec<Body>,
    pub(crate) calls: Vec<Call>,
    pub(crate) allowances: Allowances,
    pub(crate) timeouts_source: Option<Source>,
    pub(crate) max_moves: usize,
}

impl Driver {
    pub(crate) fn new() -> Driver {
        Driver {
            world: World::default(),
            actors: Vec::new(),
            bodies: Vec::new(),
            allowances: Allowances::default(),
            timeouts_source: None,
            calls: Vec::new(),
            max_moves: 60,
        }
    }

    /// An object that actors use through `&self`. Its state and invariants are checked after every step.
    /// It is never dropped, which is what lets threads and futures borrow it.
    pub fn shared<T: State + 'static>(&mut self, object: T) -> &'static T {
        let object = Box::leak(Box::new(object));
        self.world.add(Member::Shared(object));
        object
    }

    /// An object that is used through `&mut self`, or replaced or dropped. It is checked like a shared one.
    pub fn owned<T: State + 'static>(&mut self, object: T) -> &'static Owned<T> {
        let owned = self.handle(object);
        self.world.add(Member::Owned(owned));
        owned
    }

    /// Like [`owned`](Self::owned), for a value that is no part of the state, such as a sender to drop later.
    ///
    /// ```
    /// #[specula::driver]
    /// fn a_sender_that_leaves(d: &mut specula::Driver) {
    ///     let (sender, receiver) = std::sync::mpsc::channel::<u8>();
    ///     let sender = d.handle(sender);
    ///     d.thread(move || while receiver.recv().is_ok() {});
    ///     d.call("send", || _ = sender.get().send(1)).when(|| sender.is_present()).at_most(2);
    ///     d.fault("leave", 1, || drop(sender.take()));
    /// }
    /// ```
    pub fn handle<T: 'static>(&mut self, value: T) -> &'static Owned<T> {
        let owned = Owned::leak(value);
        self.world.on_teardown(|| drop(owned.take_now()));
        owned
    }

    /// A variable that only the driver keeps, such as what callers have been told so far.
    ///
    /// ```
    /// # #[specula::state]
    /// # #[derive(Default)]
    /// # struct Tickets { last: u8 }
    /// # impl Tickets { #[specula::action] fn draw(&mut self) -> u8 { self.last += 1; self.last } }
    /// #[specula::driver]
    /// fn any_draws(d: &mut specula::Driver) {
    ///     let tickets = d.owned(Tickets::default());
    ///     let drawn = d.ghost("drawn", Vec::<u8>::new());
    ///     d.call("draw", || {
    ///         let ticket = tickets.get().draw();
    ///         drawn.update(|all| all.push(ticket));
    ///     });
    ///     d.invariant("tickets_rise", || drawn.get().windows(2).all(|pair| pair[0] < pair[1]));
    /// }
    /// ```
    pub fn ghost<T: Observe + 'static>(&mut self, name: &str, initial: T) -> &'static Ghost<T> {
        let ghost = Ghost::leak(initial);
        self.world.add_view(name, |out| ghost.update(|value| value.observe(out)));
        ghost
    }

    /// A variable that is computed after every step.
    pub fn view<T: Observe>(&mut self, name: &str, compute: impl Fn() -> T + 'static) {
        self.world.add_view(name, move |out| compute().observe(out));
    }

    /// A condition that must hold after every step.
    #[track_caller]
    pub fn invariant(&mut self, name: &'static str, holds: impl Fn() -> bool + 'static) {
        self.world.add_invariant(name, Location::caller(), false, holds);
    }

    /// A condition that must hold whenever no thread or task can move and no message can be delivered.
    #[track_caller]
    pub fn at_quiescence(&mut self, name: &'static str, holds: impl Fn() -> bool + 'static) {
        self.world.add_invariant(name, Location::caller(), true, holds);
    }

    /// A thread. Others may move before each of its steps.
    #[track_caller]
    pub fn thread(&mut self, work: impl FnOnce() + Send + 'static) -> Actors<'_> {
        self.add_actors("thread", [Body::Thread(Box::new(work))])
    }

    /// Several threads that do the same; [`actor`] tells them apart.
    #[track_caller]
    pub fn threads(&mut self, count: usize, work: impl Fn() + Send + Sync + 'static) -> Actors<'_> {
        let copies = std::iter::repeat_n(Arc::new(work), count);
        self.add_actors("thread", copies.map(|work| Body::Thread(Box::new(move || work()))))
    }

    /// A future, polled only when it has been woken. Others may move before each of its steps.
    #[track_caller]
    pub fn task(&mut self, future: impl Future<Output = ()> + Send + 'static) -> Actors<'_> {
        self.add_actors("task", [Body::Task(Box::pin(future))])
    }

    /// A future that is not `Send`. Others may move only between its polls.
    #[track_caller]
    pub fn local_task(&mut self, future: impl Future<Output = ()> + 'static) -> Actors<'_> {
        self.add_actors("task", [Body::LocalTask(Box::pin(future))])
    }

    #[track_caller]
    fn add_actors(&mut self, kind: &str, bodies: impl IntoIterator<Item = Body>) -> Actors<'_> {
        let (first, source) = (self.actors.len(), Source(Location::caller()));
        for (number, body) in (first..).zip(bodies) {
            self.actors.push(Actor::new(
                format!("{kind} {number}"),
                source,
                matches!(body, Body::LocalTask(_)),
            ));
            self.bodies.push(body);
        }
        Actors(&mut self.actors[first..])
    }

    /// Something that may be called at any time, any number of times. Nobody else moves while it runs.
    #[track_caller]
    pub fn call(&mut self, name: &str, work: impl FnMut() + 'static) -> &mut Call {
        let number = self.calls.len();
        self.calls.push(Call::new(name, Box::new(work), Source(Location::caller())));
        &mut self.calls[number]
    }

    /// Something that may go wrong, at most `count` times in a run. A fault never counts as progress.
    #[track_caller]
    pub fn fault(&mut self, name: &str, count: usize, work: impl FnMut() + 'static) -> &mut Call {
        let call = self.call(name, work).at_most(count);
        call.is_fault = true;
        call
    }

    /// How often in a run a timed wait may run out, or tokio's clock jump to its next timer; 3 unless set.
    #[track_caller]
    pub fn timeouts(&mut self, count: usize) {
        (self.allowances.timeouts, self.timeouts_source) = (count, Some(Source(Location::caller())));
    }

    /// How often in a run a wait on a condition variable may return, or a task be polled, with no wake-up.
    pub fn spurious_wakeups(&mut self, count: usize) {
        self.allowances.spurious_wakeups = count;
    }

    /// Runs a future of the set-up, such as an async constructor, to its end. Time passes as it needs.
    ///
    /// # Panics
    /// If the future waits for an actor, since none moves before the set-up has ended.
    #[cfg(feature = "tokio")]
    #[track_caller]
    pub fn block_on<F: Future>(&mut self, future: F) -> F::Output {
        let output = crate::run::tokio::block_on(&picks::link("Driver::block_on"), future);
        output.expect("`block_on` waits for a thread or a task, and none moves during the set-up")
    }

    /// The length at which seeded runs end; 60 unless set. Replay is not limited by it.
    pub fn max_moves(&mut self, moves: usize) {
        self.max_moves = moves;
    }

    /// The driver macro passes a probe for invariants that only exist for the concrete type.
    #[doc(hidden)]
    pub fn __probed<T: State + 'static>(
        &mut self,
        _like: Option<&T>,
        probe: fn(&T, Peers<'_, T>, &mut Encoder),
    ) {
        self.world.set_probe(probe);
    }

    /// Decisions are stored by name, so names must differ.
    pub(crate) fn validate(&self) -> Result<(), (String, Source)> {
        let actors = self.actors.iter().map(|actor| (&actor.name, actor.source));
        let movers: Vec<_> = actors.chain(self.calls.iter().map(|call| (&call.name, call.source))).collect();
        for (at, (name, source)) in movers.iter().enumerate() {
            let fault = match movers[..at].iter().any(|(earlier, _)| earlier == name) {
                _ if name.is_empty() => "this one's is empty".to_owned(),
                true => format!("{name:?} is taken; in a loop, put the round's number into it"),
                false => continue,
            };
            return Err((
                format!("each actor, call and fault needs a name of its own, and {fault}"),
                *source,
            ));
        }
        Ok(())
    }

    pub(crate) fn bounds(&self) -> Vec<String> {
        let actors = self.actors.iter().map(Actor::describe);
        let spurious = Some(self.allowances.spurious_wakeups).filter(|count| *count > 0);
        let spurious = spurious.map(|count| format!("spurious wake-ups (at most {count})"));
        actors.chain(self.calls.iter().map(Call::describe)).chain(spurious).collect()
    }

    /// Drops the user's values one by one through `guarded`, since any of their destructors may panic.
    pub(crate) fn dismantle(self, guarded: impl Fn(Box<dyn FnOnce()>)) {
        guarded(Box::new(|| drop((self.bodies, self.calls))));
        self.world.into_teardown().into_iter().rev().for_each(guarded);
    }
}
