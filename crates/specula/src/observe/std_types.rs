//! How the standard library's types are recorded.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell, RefCell};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::num::{NonZero, Saturating, Wrapping};
use std::ops::Deref;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::atomic::{self, Ordering};
use std::sync::{Arc, Mutex, OnceLock, RwLock};
use std::task::Poll;

use super::{Container, Encoder, Observe, Sight};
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
    u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, i128 => |this, out| out.digits(*this);
    u128 => |this, out| if i128::try_from(*this).is_ok() { out.digits(*this) } else { out.opaque::<u128>() };
    NonZero<u8>, NonZero<u16>, NonZero<u32>, NonZero<u64>, NonZero<usize> => |this, out| out.digits(this.get());
    bool => |this, out| out.raw(if *this { "true," } else { "false," });
    char => |this, out| out.string(this.encode_utf8(&mut [0; 4]));
    str, String, Cow<'_, str> => |this, out| out.string(this);
    () => |_this, out| out.tuple(|_| {});
    atomic::AtomicBool, atomic::AtomicU8, atomic::AtomicU16, atomic::AtomicU32, atomic::AtomicU64, atomic::AtomicUsize,
    atomic::AtomicI8, atomic::AtomicI16, atomic::AtomicI32, atomic::AtomicI64, atomic::AtomicIsize => |this, out| {
        if out.sight == Sight::Plain { out.unknown() } else { this.load(Ordering::SeqCst).observe(out) }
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
    [K: Observe, T] BTreeMap<K, T>, [K: Observe, T, S] HashMap<K, T, S> => |this, out, item| out.map(|out| {
        for (key, value) in this {
            out.sequence(|out| {
                key.observe(out);
                item(value, out);
            });
        }
    });
    [T] Option<T> => |this, out, item| optional(out, ["None", "Some"], this.as_ref(), item);
    [T] OnceCell<T> => |this, out, item| optional(out, ["None", "Some"], this.get(), item);
    [T] OnceLock<T> => |this, out, item| {
        if out.sight == Sight::Plain { out.unknown() } else { optional(out, ["None", "Some"], this.get(), item) }
    };
    [T] Poll<T> => |this, out, item| {
        optional(out, ["Pending", "Ready"], if let Poll::Ready(value) = this { Some(value) } else { None }, item)
    };
    [T] Wrapping<T>, [T] Saturating<T>, [T] Reverse<T> => |this, out, item| item(&this.0, out);
    [T: ?Sized] Box<T>, [T: ?Sized] &mut T, [T: ?Sized] Rc<T>, [T: ?Sized, P: Deref<Target = T>] Pin<P> => |this, out, item| {
        item(this, out)
    };
    [T: ?Sized] &T, [T: ?Sized] Arc<T> => |this, out, item| out.aliased(|out| item(this, out));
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

impl<T, E> Container for Result<T, E> {
    type Item = T;

    fn observe_with(&self, out: &mut Encoder, item: &dyn Fn(&T, &mut Encoder)) {
        match self {
            Ok(value) => variant(out, "Ok", |out| item(value, out)),
            Err(_) => variant(out, "Err", Encoder::opaque::<E>),
        }
    }
}

impl<T: Observe, E: Observe> Observe for Result<T, E> {
    fn observe(&self, out: &mut Encoder) {
        match self {
            Ok(value) => variant(out, "Ok", |out| value.observe(out)),
            Err(error) => variant(out, "Err", |out| error.observe(out)),
        }
    }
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
    (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6) (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}
