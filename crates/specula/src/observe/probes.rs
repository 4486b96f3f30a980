//! Type-directed dispatch for values; see [`Probe`].

use super::{Container, Encoder, Observe, Pair, Probe, State};

/// One treatment of values. `$items` and `$others` record the parts whose types do not record themselves.
macro_rules! treatment {
    ($name:ident for $probe:ty where [$($bound:tt)*], $item:ty, $other:ty,
     |$value:ident, $out:ident, $items:pat_param, $others:pat_param| $body:expr) => {
        pub trait $name<Item: ?Sized, Other> {
            fn specula_observe(
                &self,
                out: &mut Encoder,
                items: impl Fn(&Item, &mut Encoder),
                others: impl Fn(&Other, &mut Encoder),
            );
        }

        impl<T: ?Sized + $($bound)*> $name<$item, $other> for $probe {
            #[inline]
            fn specula_observe(
                &self,
                $out: &mut Encoder,
                $items: impl Fn(&$item, &mut Encoder),
                $others: impl Fn(&$other, &mut Encoder),
            ) {
                let $value = self.0;
                $body
            }
        }
    };
}

treatment!(Whole for &&&Probe<'_, T> where [Observe], (), (), |value, out, _, _| value.observe(out));
treatment!(Shape for &&Probe<'_, T> where [Container], T::Item, (), |value, out, items, _| {
    value.observe_with(out, &items)
});
treatment!(ShapeOfPair for &Probe<'_, T> where [Pair], T::Item, T::Other, |value, out, items, others| {
    value.observe_with(out, &items, &others)
});
treatment!(Opaque for Probe<'_, T> where [], (), (), |_value, out, _, _| out.opaque::<T>());

pub trait WholeLeaf {
    fn specula_leaf(&self, out: &mut Encoder);
}

impl<T: Observe + ?Sized> WholeLeaf for &Probe<'_, T> {
    fn specula_leaf(&self, out: &mut Encoder) {
        self.0.observe(out);
    }
}

pub trait OpaqueLeaf {
    fn specula_leaf(&self, out: &mut Encoder);
}

impl<T: ?Sized> OpaqueLeaf for Probe<'_, T> {
    fn specula_leaf(&self, out: &mut Encoder) {
        out.opaque::<T>();
    }
}

pub trait IsState<'a> {
    fn specula_state(&self) -> Option<&'a dyn State>;
}

impl<'a, T: State> IsState<'a> for &Probe<'a, T> {
    #[inline]
    fn specula_state(&self) -> Option<&'a dyn State> {
        Some(self.0)
    }
}

pub trait IsNotState<'a> {
    fn specula_state(&self) -> Option<&'a dyn State> {
        None
    }
}

impl<'a, T: ?Sized> IsNotState<'a> for Probe<'a, T> {}
