//! The attributes of cargo specula. Depend on `specula`, which re-exports one of the two sets here.
//!
//! Both sets refuse the same misuse. The `plain_` set then gives back the user's own tokens. This crate has no
//! features, because a feature here could be on while the runtime's is off.

mod borrowing;
mod driver;
mod exits;
mod forks;
mod fragments;
mod function;
mod inside;
mod invariant;
mod region;
mod shims;
mod spawns;
mod state;
mod support;

use proc_macro::TokenStream;
use support::Mode;

macro_rules! attributes {
    ($($(#[$doc:meta])* $name:ident, $plain:ident => $expand:path;)*) => {$(
        $(#[$doc])*
        #[proc_macro_attribute]
        pub fn $name(arguments: TokenStream, item: TokenStream) -> TokenStream {
            $expand(arguments.into(), item.into(), Mode::Recording).into()
        }

        $(#[$doc])*
        #[proc_macro_attribute]
        pub fn $plain(arguments: TokenStream, item: TokenStream) -> TokenStream {
            $expand(arguments.into(), item.into(), Mode::Plain).into()
        }
    )*};
}

macro_rules! expressions {
    ($($(#[$doc:meta])* $name:ident, $plain:ident => $expand:path;)*) => {$(
        $(#[$doc])*
        #[proc_macro]
        pub fn $name(input: TokenStream) -> TokenStream {
            $expand(input.into(), Mode::Recording).into()
        }

        $(#[$doc])*
        #[proc_macro]
        pub fn $plain(input: TokenStream) -> TokenStream {
            $expand(input.into(), Mode::Plain).into()
        }
    )*};
}

attributes! {
    /// Marks a struct or enum whose fields are recorded, and are the variables of its model.
    ///
    /// `id = self.field` tells several instances apart, and `view(name = expression)` adds a computed variable.
    /// A field takes `#[specula(..)]` with `skip`, `len`, `with = function`, `flatten` or `rename = ".."`.
    ///
    /// ```
    /// #[specula::state(id = self.me, view(spare = 8 - self.log.len()))]
    /// struct Node {
    ///     #[specula(skip)]
    ///     me: u8,
    ///     #[specula(len)]
    ///     log: Vec<String>,
    ///     term: u64,
    /// }
    /// ```
    state, plain_state => state::expand;

    /// Marks a function that is one atomic step.
    ///
    /// `argument in values` gives the values that are tried where there is no driver.
    ///
    /// ```
    /// # #[specula::state]
    /// # struct Lease { holder: Option<u8> }
    /// impl Lease {
    ///     #[specula::action(client in 0..3)]
    ///     pub fn acquire(&mut self, client: u8) -> bool {
    ///         *self.holder.get_or_insert(client) == client
    ///     }
    /// }
    /// ```
    action, plain_action => function::action;

    /// Marks a function of several steps. It is split at every lock, atomic access, wait and await.
    ///
    /// ```
    /// # use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
    /// # #[specula::state]
    /// # struct Counter { count: AtomicU8 }
    /// impl Counter {
    ///     #[specula::operation]
    ///     pub fn add(&self) {
    ///         let seen = self.count.load(SeqCst); // the step `add`
    ///         self.count.store(seen + 1, SeqCst); // the step `add_2`
    ///     }
    /// }
    /// ```
    operation, plain_operation => function::operation;

    /// Marks a `fn(&self) -> bool` that must hold after every step; `at = quiescence`, whenever nobody can move.
    ///
    /// A `fn(all: &[&Self]) -> bool` sees every instance at once.
    ///
    /// ```
    /// # #[specula::state(id = self.me)]
    /// # struct Node { me: u8, leads: bool, queued: u8 }
    /// impl Node {
    ///     #[specula::invariant]
    ///     fn one_leader(all: &[&Self]) -> bool {
    ///         all.iter().filter(|node| node.leads).count() <= 1
    ///     }
    ///
    ///     #[specula::invariant(at = quiescence)]
    ///     fn nobody_sleeps_on_work(&self) -> bool {
    ///         self.queued == 0 || specula::waiting() == 0
    ///     }
    /// }
    /// ```
    invariant, plain_invariant => invariant::expand;

    /// Marks a `fn(d: &mut specula::Driver)` that says who may call what. It exists only when recording.
    ///
    /// ```
    /// # #[specula::state]
    /// # #[derive(Default)]
    /// # struct Lamp { is_on: bool }
    /// # impl Lamp { #[specula::action] fn set(&mut self, on: bool) { self.is_on = on } }
    /// #[specula::driver]
    /// fn any_switching(d: &mut specula::Driver) {
    ///     let lamp = d.owned(Lamp::default());
    ///     d.call("set", || lamp.get().set(specula::pick("on", [false, true])));
    /// }
    /// ```
    driver, plain_driver => driver::expand;
}

expressions! {
    /// `step!(Name, expression)` marks an expression that is one atomic step.
    ///
    /// ```
    /// # use std::sync::Mutex;
    /// # #[specula::state]
    /// # struct Counter { count: Mutex<u8> }
    /// impl Counter {
    ///     #[specula::operation]
    ///     pub fn add(&self) {
    ///         let seen = specula::step!(Read, *self.count.lock().unwrap());
    ///         specula::step!(Write, *self.count.lock().unwrap() = seen + 1);
    ///     }
    /// }
    /// ```
    step, plain_step => region::step;

    /// `choose!(Name, condition)` lets a driver decide the condition; `choose!(Name in values, expression)`, any value.
    ///
    /// ```
    /// # use std::time::Instant;
    /// # #[specula::state]
    /// # struct Lease { holder: Option<u8>, #[specula(skip)] ends: Instant }
    /// impl Lease {
    ///     #[specula::action]
    ///     pub fn tick(&mut self) {
    ///         if specula::choose!(Expired, Instant::now() > self.ends) {
    ///             self.holder = None;
    ///         }
    ///     }
    /// }
    /// ```
    choose, plain_choose => region::choose;
}
