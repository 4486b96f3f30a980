//! What a driver's code asks of the run while it runs.

use std::rc::Rc;

use specula_trace::Value;

use crate::observe::{Encoder, Observe, Sight};
use crate::record::with_context;
use crate::run::Link;

/// A domain is a handful of values; this is reached only by one that was meant to be narrower.
const MAX_OPTIONS: usize = 4096;

#[track_caller]
pub(super) fn link(function: &str) -> Rc<Link> {
    match with_context(|context| context.link()).flatten() {
        Some(link) => link,
        None => panic!("`specula::{function}` works only in a driver's set-up, calls, threads and tasks"),
    }
}

/// Any one of `options`: an argument, or the answer of a mock. Every one is explored.
///
/// Picked inside a step, it is recorded as an argument of that step.
///
/// ```
/// # fn send(_: u8, _: Result<(), ()>) {}
/// #[specula::driver]
/// fn a_link_that_may_fail(d: &mut specula::Driver) {
///     d.call("send", || send(specula::pick("to", 0..3), specula::pick("answer", [Ok(()), Err(())])));
/// }
/// ```
#[track_caller]
pub fn pick<T: Observe>(name: &str, options: impl IntoIterator<Item = T>) -> T {
    pick_with(name, options, T::observe)
}

/// [`pick`] for a type that is not marked `#[specula::state]`. Reproductions name the option by its position.
#[track_caller]
pub fn pick_unobserved<T>(name: &str, options: impl IntoIterator<Item = T>) -> T {
    pick_with(name, options, |_, out| out.opaque::<T>())
}

#[track_caller]
pub(super) fn pick_with<T>(
    name: &str,
    options: impl IntoIterator<Item = T>,
    observe: impl Fn(&T, &mut Encoder),
) -> T {
    assert!(
        name.chars().all(|c| c.is_alphanumeric() || c == '_'),
        "the name of a pick must be an identifier, not {name:?}"
    );
    let link = link("pick");
    let (chosen, value) = decide(&link, name, options, &observe, false);
    if with_context(|context| context.argument(name, |out| observe(&chosen, out))) != Some(true) {
        link.note_pick(name, value);
    }
    chosen
}

#[track_caller]
pub(crate) fn decide<T>(
    link: &Link,
    name: &str,
    options: impl IntoIterator<Item = T>,
    observe: impl Fn(&T, &mut Encoder),
    is_fault: bool,
) -> (T, Value) {
    let mut options: Vec<T> = options.into_iter().take(MAX_OPTIONS + 1).collect();
    assert!(
        options.len() <= MAX_OPTIONS,
        "`{name}` has more than {MAX_OPTIONS} options; give it a small domain"
    );
    if options.is_empty() {
        link.give_up();
    }
    let mut encoder = Encoder::seeing(Sight::Plain);
    let mut values: Vec<_> = options.iter().map(|option| encoder.value(|out| observe(option, out))).collect();
    let label = |(at, value): (usize, &Value)| match values[..at]
        .iter()
        .filter(|earlier| *earlier == value)
        .count()
    {
        0 => value.to_string(),
        twins => format!("{value} #{}", twins + 1),
    };
    let chosen = link.decide(name, values.iter().enumerate().map(label).collect(), is_fault);
    (options.swap_remove(chosen), values.swap_remove(chosen))
}

/// The number of the thread or task that calls this: 0 for the first that the driver declared.
///
/// # Panics
/// Outside a driver's threads and tasks.
#[track_caller]
pub fn actor() -> usize {
    link("actor").actor().expect("`specula::actor` works only in a driver's threads and tasks")
}

/// Lets others move here. Use it in a driver's thread before a call of code that has no annotations.
pub fn yield_now() {
    let link = with_context(|context| {
        context.link().filter(|_| !context.is_atomic()).inspect(|_| context.make_way())
    });
    if let Some(link) = link.flatten() {
        link.yield_if_spent();
        link.spend();
    }
}
