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
    state, plain_state => state::expand;

    /// Marks a function that is one atomic step.
    ///
    /// `argument in values` gives the values that are tried where there is no driver.
    action, plain_action => function::action;

    /// Marks a function of several steps. It is split at every lock, atomic access, wait and await.
    operation, plain_operation => function::operation;

    /// Marks a `fn(&self) -> bool` that must hold after every step; `at = quiescence`, whenever nobody can move.
    ///
    /// A `fn(all: &[&Self]) -> bool` sees every instance at once.
    invariant, plain_invariant => invariant::expand;

    /// Marks a `fn(d: &mut specula::Driver)` that says who may call what. It exists only when recording.
    driver, plain_driver => driver::expand;
}

expressions! {
    /// `step!(Name, expression)` marks an expression that is one atomic step.
    step, plain_step => region::step;

    /// `choose!(Name, condition)` lets a driver decide the condition; `choose!(Name in values, expression)`, any value.
    choose, plain_choose => region::choose;
}
