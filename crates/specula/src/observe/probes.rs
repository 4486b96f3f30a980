//! Type-directed dispatch for values; see [`Probe`].

use super::{Container, Encoder, Observe, Probe, State};

type Items<'a, T> = &'a dyn Fn(&T, &mut Encoder);

pub trait Whole {
    fn specula_observe(&self, out: &mut Encoder, items: Items<'_, ()>);
}

impl<T: Observe + ?Sized> Whole for &&Probe<'_, T> {
    #[inline]
    fn specula_observe(&self, out: &mut Encoder, _: Items<'_, ()>) {
        self.0.observe(out);
    }
}

pub trait Shape<Item: ?Sized> {
    fn specula_observe(&self, out: &mut Encoder, items: Items<'_, Item>);
}

impl<T: Container + ?Sized> Shape<T::Item> for &Probe<'_, T> {
    fn specula_observe(&self, out: &mut Encoder, items: Items<'_, T::Item>) {
        self.0.observe_with(out, items);
    }
}

pub trait Opaque {
    fn specula_observe(&self, out: &mut Encoder, items: Items<'_, ()>);
}

impl<T: ?Sized> Opaque for Probe<'_, T> {
    fn specula_observe(&self, out: &mut Encoder, _: Items<'_, ()>) {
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
