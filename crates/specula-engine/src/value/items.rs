//! The shared body of a tuple, a set or a function: a header and the values, in one allocation.
//!
//! This is an `Arc<[Value]>` of one word that can also be pinned. A pinned body lives as long as the
//! process and is not counted, so the workers do not fight over the cache lines of a model's constants.
//! With an `Arc` around a boxed slice, six public models took 1.05 times as long with one worker, and 1.14 with two.

#![expect(unsafe_code)]

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, fence};

use super::{Repr, Value};

/// Set in the count of a pinned body, whose other bits are then its number.
const PINNED: usize = 1 << (usize::BITS - 1);
const CACHE_LINE: usize = 64;

#[repr(C)]
struct Header {
    count: AtomicUsize,
    /// 0 until it is known. Racing threads store the same hash and weight.
    hash: AtomicU64,
    /// A function's domain.
    keys: Option<Items>,
    len: u32,
    weight: AtomicU32,
    values: [Value; 0],
}

/// Points to a live `Header`, which is followed by `len` initialised values.
pub(super) struct Items(NonNull<Header>);

// SAFETY: a body that is shared changes only in its atomic fields, and the count is kept as `Arc` keeps it.
unsafe impl Send for Items {}
// SAFETY: as for `Send`.
unsafe impl Sync for Items {}

#[inline(always)]
fn layout(len: u32) -> Layout {
    let size =
        (len as usize).checked_mul(size_of::<Value>()).and_then(|size| size.checked_add(size_of::<Header>()));
    size.and_then(|size| Layout::from_size_align(size, align_of::<Header>()).ok()).expect("it fits in memory")
}

impl Items {
    #[inline(always)]
    pub(super) fn new(keys: Option<Items>, values: impl ExactSizeIterator<Item = Value>) -> Self {
        Self::allocate(1, keys, values)
    }

    /// A body with the same keys and values, which nothing else refers to.
    #[inline(always)]
    pub(super) fn copy(&self) -> Self {
        Self::new(self.own_keys().cloned(), self.slice().iter().cloned())
    }

    /// A body that is never freed, on cache lines of its own.
    pub(super) fn pinned(number: u32, keys: Option<Items>, values: Vec<Value>) -> Self {
        Self::allocate(PINNED | number as usize, keys, values.into_iter())
    }

    /// If `values` panics or ends early, the allocation is leaked and never seen.
    #[inline(always)]
    fn allocate(count: usize, keys: Option<Items>, mut values: impl ExactSizeIterator<Item = Value>) -> Self {
        let len = u32::try_from(values.len()).expect("a value has fewer than 2^32 parts");
        let layout = match count & PINNED {
            0 => layout(len),
            _ => layout(len).align_to(CACHE_LINE).expect("it fits in memory").pad_to_align(),
        };
        // SAFETY: the layout is not empty, and has room for the header and for `len` values right after it.
        unsafe {
            let Some(header) = NonNull::new(alloc::alloc(layout).cast::<Header>()) else {
                alloc::handle_alloc_error(layout)
            };
            let (count, hash, weight) = (count.into(), 0.into(), 0.into());
            header.write(Header { count, hash, keys, len, weight, values: [] });
            for at in 0..len as usize {
                header.add(1).cast::<Value>().add(at).write(values.next().expect("the length is exact"));
            }
            Self(header)
        }
    }

    #[inline(always)]
    fn header(&self) -> &Header {
        // SAFETY: the header lives for as long as any `Items` points to it.
        unsafe { self.0.as_ref() }
    }

    #[inline(always)]
    fn values(&self) -> NonNull<[Value]> {
        // SAFETY: the values start right after the header, within the same allocation.
        NonNull::slice_from_raw_parts(unsafe { self.0.add(1) }.cast(), self.header().len as usize)
    }

    #[inline(always)]
    pub(super) fn slice(&self) -> &[Value] {
        // SAFETY: the values are initialised, and change only through the one and only reference.
        unsafe { self.values().as_ref() }
    }

    /// The values, if nothing else refers to them. The hash is forgotten.
    #[inline]
    pub(super) fn unique(&mut self) -> Option<&mut [Value]> {
        (self.header().count.load(Acquire) == 1).then(|| {
            self.header().hash.store(0, Relaxed);
            // SAFETY: this is the only reference to the body, and it is borrowed mutably.
            unsafe { self.values().as_mut() }
        })
    }

    #[inline(always)]
    pub(super) fn own_keys(&self) -> Option<&Items> {
        self.header().keys.as_ref()
    }

    /// The domain, if this is the body of a [`Repr::Map`].
    #[inline(always)]
    pub(super) fn keys(&self) -> &Items {
        self.own_keys().unwrap_or(self)
    }

    #[inline(always)]
    pub(super) fn address(&self) -> usize {
        self.0.addr().get()
    }

    #[inline(always)]
    pub(super) fn pin_number(&self) -> Option<u32> {
        let count = self.header().count.load(Relaxed);
        (count & PINNED != 0).then_some((count & !PINNED) as u32)
    }

    #[inline(always)]
    pub(super) fn known_hash(&self) -> Option<u64> {
        Some(self.header().hash.load(Acquire)).filter(|&hash| hash != 0)
    }

    /// Valid once the hash is known.
    #[inline(always)]
    pub(super) fn weight(&self) -> u32 {
        self.header().weight.load(Relaxed)
    }

    #[inline(always)]
    pub(super) fn remember(&self, hash: u64, weight: u32) {
        self.header().weight.store(weight, Relaxed);
        self.header().hash.store(hash, Release);
    }

    #[inline(always)]
    fn retain(&self) {
        let count = &self.header().count;
        if count.load(Relaxed) & PINNED == 0 && count.fetch_add(1, Relaxed) >= PINNED / 2 {
            std::process::abort();
        }
    }

    /// Gives up a reference to a body that is not pinned. Values may nest deeper than the stack is.
    #[inline(never)]
    fn release(&mut self) {
        let (count, len) = (&self.header().count, self.header().len);
        if count.load(Relaxed) != 1 && count.fetch_sub(1, Release) != 1 {
            return;
        }
        fence(Acquire);
        // SAFETY: that was the last reference, and `allocate` used this layout.
        crate::with_stack(|| unsafe {
            for value in self.values().as_mut() {
                match &mut value.0 {
                    Repr::Tuple(items) | Repr::Set(items) | Repr::Map(items) => {
                        std::ptr::drop_in_place(items)
                    }
                    Repr::Lazy(lazy) => std::ptr::drop_in_place(lazy),
                    Repr::False
                    | Repr::True
                    | Repr::Int(_)
                    | Repr::Big(_)
                    | Repr::Str(_)
                    | Repr::Model(_) => {}
                }
            }
            self.0.drop_in_place();
            alloc::dealloc(self.0.as_ptr().cast(), layout(len));
        });
    }
}

impl Clone for Items {
    #[inline(always)]
    fn clone(&self) -> Self {
        self.retain();
        Self(self.0)
    }
}

impl Drop for Items {
    #[inline(always)]
    fn drop(&mut self) {
        if self.pin_number().is_none() {
            self.release();
        }
    }
}

/// A derived `clone` jumps by the variant, which the processor predicts badly.
impl Clone for Value {
    #[inline(always)]
    fn clone(&self) -> Self {
        if let Some(items) = self.body() {
            items.retain();
        } else if let Repr::Lazy(lazy) = &self.0 {
            std::mem::forget(lazy.clone());
        }
        // SAFETY: the copy owns the reference that was just taken, and the other variants own nothing.
        unsafe { std::ptr::read(self) }
    }
}
