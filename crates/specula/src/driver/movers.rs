//! The things that can take a turn, with their options.

use std::panic::Location;
use std::pin::Pin;

use specula_trace::job::Place;

use crate::run::{Interruption, Link, observing};

/// Where the driver declared something.
#[derive(Clone, Copy)]
pub(crate) struct Source(pub(crate) &'static Location<'static>);

impl Source {
    pub(crate) fn place(self) -> Place {
        Place { file: self.0.file().to_owned(), line: self.0.line() }
    }
}

pub(crate) enum Body {
    Thread(Box<dyn FnOnce() + Send>),
    Task(Pin<Box<dyn Future<Output = ()> + Send>>),
    LocalTask(Pin<Box<dyn Future<Output = ()>>>),
}

/// How many faults of each kind all the actors of a run may meet.
#[derive(Clone, Copy)]
pub(crate) struct Allowances {
    pub(crate) timeouts: usize,
    pub(crate) spurious_wakeups: usize,
}

impl Default for Allowances {
    fn default() -> Allowances {
        Allowances { timeouts: 3, spurious_wakeups: 0 }
    }
}

impl Allowances {
    /// Whether there was one left.
    pub(crate) fn take_timeout(&mut self) -> bool {
        self.timeouts.checked_sub(1).map(|left| self.timeouts = left).is_some()
    }
}

pub(crate) struct Actor {
    pub(crate) name: String,
    pub(crate) source: Source,
    /// It runs on the driver's own thread.
    pub(crate) is_local: bool,
    pub(crate) may_wait: bool,
    pub(crate) may_stop: bool,
    pub(crate) may_cancel: bool,
}

impl Actor {
    pub(super) fn new(name: String, source: Source, is_local: bool) -> Actor {
        Actor { name, source, is_local, may_wait: false, may_stop: false, may_cancel: false }
    }

    /// One that the run adds. It works in the background, so it may wait for ever.
    #[cfg(feature = "tokio")]
    pub(crate) fn added(name: String, source: Source) -> Actor {
        Actor { may_wait: true, ..Actor::new(name, source, false) }
    }

    pub(super) fn describe(&self) -> String {
        let faults = [(self.may_stop, " (may stop)"), (self.may_cancel, " (may be cancelled)")];
        faults.iter().filter(|(allowed, _)| *allowed).fold(self.name.clone(), |text, (_, fault)| text + fault)
    }
}

/// Options for threads or tasks that were just declared.
///
/// ```
/// # async fn serve() {}
/// # async fn request() {}
/// #[specula::driver]
/// fn an_impatient_client(d: &mut specula::Driver) {
///     d.task(serve()).named("server").may_wait();
///     d.task(request()).named("client").may_cancel();
/// }
/// ```
pub struct Actors<'a>(pub(super) &'a mut [Actor]);

impl Actors<'_> {
    /// The name in reports and reproductions. Several actors get it with their numbers.
    pub fn named(self, name: &str) -> Self {
        let alone = self.0.len() == 1;
        for actor in self.0.iter_mut() {
            let number = actor.name.rsplit(' ').next().unwrap_or_default();
            actor.name = if alone { name.to_owned() } else { format!("{name} {number}") };
        }
        self
    }

    /// It is no deadlock if they wait for ever, as an idle worker does.
    pub fn may_wait(self) -> Self {
        self.0.iter_mut().for_each(|actor| actor.may_wait = true);
        self
    }

    /// A fault: between two calls they may stop for good, and keep what they hold.
    pub fn may_stop(self) -> Self {
        self.0.iter_mut().for_each(|actor| actor.may_stop = true);
        self
    }

    /// A fault: the task may be dropped wherever a poll has returned `Pending`.
    pub fn may_cancel(self) -> Self {
        self.0.iter_mut().for_each(|actor| actor.may_cancel = true);
        self
    }
}

/// Asks a condition of the call `name`. It does not hold while a parked actor has a lock that it needs.
fn holds(name: &str, link: &Link, condition: impl FnOnce() -> bool) -> bool {
    observing(condition).unwrap_or_else(|interruption| {
        if let Interruption::Panic(failure) = interruption {
            link.report_misuse(format!("the condition of `{name}` {}", failure.message));
        }
        false
    })
}

/// Options for a call or a fault.
pub struct Call {
    pub(crate) name: String,
    work: Box<dyn FnMut()>,
    conditions: Vec<Box<dyn Fn() -> bool>>,
    limit: Option<usize>,
    made: usize,
    pub(crate) source: Source,
    pub(crate) is_fault: bool,
    /// It is bound to happen, so there is no quiescence while it can.
    pub(crate) is_obliged: bool,
}

impl Call {
    pub(super) fn new(name: &str, work: Box<dyn FnMut()>, source: Source) -> Call {
        let name = name.to_owned();
        Call {
            name,
            work,
            conditions: Vec::new(),
            limit: None,
            made: 0,
            source,
            is_fault: false,
            is_obliged: false,
        }
    }

    /// At most this many times in a run.
    pub fn at_most(&mut self, count: usize) -> &mut Self {
        self.limit = Some(count);
        self
    }

    /// Only while `condition` holds.
    pub fn when(&mut self, condition: impl Fn() -> bool + 'static) -> &mut Self {
        self.conditions.push(Box::new(condition));
        self
    }

    pub(crate) fn is_enabled(&self, link: &Link) -> bool {
        self.limit.is_none_or(|limit| self.made < limit)
            && self.conditions.iter().all(|condition| holds(&self.name, link, condition))
    }

    pub(crate) fn make(&mut self) {
        self.made += 1;
        (self.work)();
    }

    pub(super) fn describe(&self) -> String {
        match self.limit {
            Some(limit) => format!("{} (at most {limit})", self.name),
            None => self.name.clone(),
        }
    }
}
