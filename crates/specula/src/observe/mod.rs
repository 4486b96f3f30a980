//! Turns the user's values into packed values without asking any trait of them.

mod encoder;
#[cfg(any(feature = "parking_lot", feature = "tokio"))]
mod foreign;
pub(crate) mod probes;
mod std_types;

pub use encoder::Encoder;
pub(crate) use encoder::{Sight, Verdict};

/// A type whose every part can be recorded.
#[diagnostic::on_unimplemented(
    message = "specula cannot record a `{Self}`",
    note = "mark your own types with `#[specula::state]`"
)]
pub trait Observe {
    fn observe(&self, out: &mut Encoder);
}

/// A type marked `#[specula::state]`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not marked `#[specula::state]`")]
pub trait State: Observe {
    /// Writes the record of model variables that the value stands for.
    fn variables(&self, out: &mut Encoder);

    /// Differs between a type and that of its first field.
    fn type_hash(&self) -> u16;

    /// Writes the id of the instance, and says whether the type has one.
    fn id(&self, out: &mut Encoder) -> bool;

    /// Evaluates the type's invariants; those over several instances only if `peers` is given.
    fn invariants(&self, peers: crate::driver::Peers<'_, Self>, out: &mut Encoder)
    where
        Self: Sized;
}

/// A holder whose shape can be recorded even if its items cannot.
pub trait Container {
    type Item: ?Sized;

    fn observe_with(&self, out: &mut Encoder, item: &dyn Fn(&Self::Item, &mut Encoder));
}

/// A holder of two kinds of thing, such as a map. Only its items are looked into if their type is not marked.
pub trait Pair {
    type Item;
    type Other;

    fn observe_with(
        &self,
        out: &mut Encoder,
        item: &dyn Fn(&Self::Item, &mut Encoder),
        other: &dyn Fn(&Self::Other, &mut Encoder),
    );
}

/// Finds the object behind a receiver such as `&Arc<Self>`, by coercion.
#[inline]
pub fn this<T: ?Sized>(object: &T) -> &T {
    object
}

/// Method lookup on `&&&&Probe(value)` peels off one `&` after another, so it finds the most specific
/// of several traits that the value's type allows.
pub struct Probe<'a, T: ?Sized>(pub &'a T);

/// Records `*$value` as deeply as its type allows.
#[doc(hidden)]
#[macro_export]
macro_rules! __specula_observe {
    ($value:expr, $out:expr) => { $crate::__private::observe!(@ [+ + + +] $value, $out) };
    (@ [] $value:expr, $out:expr) => { (&&$crate::__private::Probe($value)).specula_leaf($out) };
    (@ [+ $($depth:tt)*] $value:expr, $out:expr) => {
        (&&&&$crate::__private::Probe($value)).specula_observe(
            $out,
            |item, out| $crate::__private::observe!(@ [$($depth)*] item, out),
            |other, out| $crate::__private::observe!(@ [] other, out),
        )
    };
}
