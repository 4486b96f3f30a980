//! How the standard library's types are recorded.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell, RefCell};
use std::cmp::{self, Reverse};
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::num::{NonZero, Saturating, Wrapping};
use std::ops::{ControlFlow, Deref, Range};
use std::pin::Pin;
use std::rc::Rc;
use std::sync::atomic::{self, Ordering};
use std::sync::{Arc, Mutex, OnceLock, RwLock};
use std::task::Poll;

use specula_trace::packed::tag;

use super::{Container, Encoder, Observe, Pair};
use crate::shim::even_if_poisoned;

macro_rules! leaves {
    ($($($type:ty),+ => |$this:ident, $out:ident| $body:expr;)*) => {$($(
        impl Observe for $type {
            #[inline]
            fn observe(&self, $out: &mut Encoder) {
                let $this = self;
                $body
            }
        }
    )+)*};
}

leaves! {
    u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, i128, u128 => |this, out| out.digits(*this);
    NonZero<u8>, NonZero<u16>, NonZero<u32>, NonZero<u64>, NonZero<usize>,
    NonZero<i8>, NonZero<i16>, NonZero<i32>, NonZero<i64>, NonZero<isize> => |this, out| out.digits(this.get());
    bool => |this, out| _ = out.byte(if *this { tag::TRUE } else { tag::FALSE });
    char => |this, out| out.string(this.encode_utf8(&mut [0; 4]));
    str, String => |this, out| out.string(this);
    cmp::Ordering => |this, out| out.string(["Less", "Equal", "Greater"][(*this as i8 + 1) as usize]);
    () => |_this, out| out.tuple(|_| {});
    atomic::AtomicBool, atomic::AtomicU8, atomic::AtomicU16, atomic::AtomicU32, atomic::AtomicU64, atomic::AtomicUsize,
    atomic::AtomicI8, atomic::AtomicI16, atomic::AtomicI32, atomic::AtomicI64, atomic::AtomicIsize => |this, out| {
        if out.sees_atomics() { this.load(Ordering::SeqCst).observe(out) } else { out.unknown() }
    };
}

/// Implements `Container` with the given body, and `Observe` through it where the items allow.
macro_rules! containers {
    ($($([$($generics:tt)*] $type:ty),+ => |$this:ident, $out:ident, $item:ident| $body:expr;)*) => {$($(
        impl<$($generics)*> Container for $type {
            type Item = T;

            #[inline]
            fn observe_with(&self, $out: &mut Encoder, $item: &dyn Fn(&T, &mut Encoder)) {
                let $this = self;
                $body
            }
        }

        impl<$($generics)*> Observe for $type where T: Observe {
            #[inline]
            fn observe(&self, out: &mut Encoder) {
                self.observe_with(out, &T::observe);
            }
        }
    )+)*};
}

containers! {
    [T] [T], [T, const N: usize] [T; N], [T] Vec<T>, [T] VecDeque<T>, [T] LinkedList<T> => |this, out, item| {
        out.sequence(|out| this.iter().for_each(|each| item(each, out)))
    };
    [T: Ord] BinaryHeap<T> => |this, out, item| {
        let sorted = this.iter().collect::<BinaryHeap<_>>().into_sorted_vec();
        out.sequence(|out| sorted.into_iter().for_each(|each| item(each, out)))
    };
    [T] BTreeSet<T>, [T, S] HashSet<T, S> => |this, out, item| out.set(|out| this.iter().for_each(|each| item(each, out)));
    [T] Option<T> => |this, out, item| optional(out, ["None", "Some"], this.as_ref(), item);
    [T] OnceCell<T> => |this, out, item| optional(out, ["None", "Some"], this.get(), item);
    [T] OnceLock<T> => |this, out, item| {
        if out.sees_atomics() { optional(out, ["None", "Some"], this.get(), item) } else { out.unknown() }
    };
    [T] Poll<T> => |this, out, item| {
        optional(out, ["Pending", "Ready"], if let Poll::Ready(value) = this { Some(value) } else { None }, item)
    };
    [T] Wrapping<T>, [T] Saturating<T>, [T] Reverse<T> => |this, out, item| item(&this.0, out);
    [T: ?Sized] Box<T>, [T: ?Sized] &mut T, [T: ?Sized] Rc<T> => |this, out, item| item(this, out);
    [T] Range<T> => |this, out, item| out.record(|out| {
        item(&this.start, out.key("start"));
        item(&this.end, out.key("end"));
    });
    [T: ?Sized] &T, [T: ?Sized] Arc<T>, [T: ?Sized + ToOwned] Cow<'_, T>,
    [T: ?Sized, P: Deref<Target = T>] Pin<P> => |this, out, item| out.aliased(|out| item(this, out));
    [T: Copy] Cell<T> => |this, out, item| item(&this.get(), out);
    [T: ?Sized] RefCell<T> => |this, out, item| match this.try_borrow() {
        Ok(data) => item(&data, out),
        Err(_) => {
            out.met_busy_lock = true;
            out.unknown()
        }
    };
    [T: ?Sized] Mutex<T> => |this, out, item| out.locked(this, || even_if_poisoned(this.try_lock()), |data, out| item(data, out));
    [T: ?Sized] RwLock<T> => |this, out, item| out.locked(this, || even_if_poisoned(this.try_read()), |data, out| item(data, out));
}

fn variant(out: &mut Encoder, tag: &str, value: impl FnOnce(&mut Encoder)) {
    out.record(|out| {
        out.key("tag").string(tag);
        value(out.key("value"));
    });
}

fn optional<T>(
    out: &mut Encoder,
    [empty, full]: [&str; 2],
    value: Option<&T>,
    item: &dyn Fn(&T, &mut Encoder),
) {
    match value {
        Some(value) => variant(out, full, |out| item(value, out)),
        None => out.record(|out| out.key("tag").string(empty)),
    }
}

/// Implements `Pair` with the given body, and `Observe` through it where both kinds allow.
macro_rules! pairs {
    ($($([$($generics:tt)*] $type:ty),+ => |$this:ident, $out:ident, $item:ident, $other:ident| $body:expr;)*) => {$($(
        impl<$($generics)*> Pair for $type {
            type Item = T;
            type Other = K;

            #[inline]
            fn observe_with(&self, $out: &mut Encoder, $item: &dyn Fn(&T, &mut Encoder), $other: &dyn Fn(&K, &mut Encoder)) {
                let $this = self;
                $body
            }
        }

        impl<$($generics)*> Observe for $type where T: Observe, K: Observe {
            #[inline]
            fn observe(&self, out: &mut Encoder) {
                self.observe_with(out, &T::observe, &K::observe);
            }
        }
    )+)*};
}

pairs! {
    [K, T] BTreeMap<K, T>, [K, T, S] HashMap<K, T, S> => |this, out, item, key| out.map(|out| {
        for entry in this {
            out.sequence(|out| {
                key(entry.0, out);
                item(entry.1, out);
            });
        }
    });
    [T, K] Result<T, K> => |this, out, item, error| match this {
        Ok(value) => variant(out, "Ok", |out| item(value, out)),
        Err(cause) => variant(out, "Err", |out| error(cause, out)),
    };
    [K, T] (K, T) => |this, out, second, first| out.tuple(|out| {
        first(&this.0, out);
        second(&this.1, out);
    });
    [K, T] ControlFlow<K, T> => |this, out, item, other| match this {
        ControlFlow::Continue(value) => variant(out, "Continue", |out| item(value, out)),
        ControlFlow::Break(value) => variant(out, "Break", |out| other(value, out)),
    };
}

macro_rules! tuples {
    ($(($($name:ident $index:tt),+))*) => {$(
        impl<$($name: Observe),+> Observe for ($($name,)+) {
            fn observe(&self, out: &mut Encoder) {
                out.tuple(|out| { $(self.$index.observe(out);)+ });
            }
        }
    )*};
}

tuples! {
    (A 0) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6) (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}
