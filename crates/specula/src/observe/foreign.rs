//! How the locks of `parking_lot` and `tokio` are recorded.

use super::{Container, Encoder, Observe};

/// A lock is its content.
macro_rules! locks {
    ($($feature:literal, $type:ty => |$lock:ident| $try_lock:expr;)*) => {$(
        #[cfg(feature = $feature)]
        impl<T: ?Sized> Container for $type {
            type Item = T;

            fn observe_with(&self, out: &mut Encoder, item: &dyn Fn(&T, &mut Encoder)) {
                let $lock = self;
                out.locked(self, || $try_lock, |data, out| item(data, out));
            }
        }

        #[cfg(feature = $feature)]
        impl<T: Observe + ?Sized> Observe for $type {
            fn observe(&self, out: &mut Encoder) {
                self.observe_with(out, &T::observe);
            }
        }
    )*};
}

locks! {
    "parking_lot", parking_lot::Mutex<T> => |lock| lock.try_lock();
    "parking_lot", parking_lot::FairMutex<T> => |lock| lock.try_lock();
    "parking_lot", parking_lot::RwLock<T> => |lock| lock.try_read();
    "tokio", tokio::sync::Mutex<T> => |lock| lock.try_lock().ok();
    "tokio", tokio::sync::RwLock<T> => |lock| lock.try_read().ok();
}

/// A semaphore is its number of free permits.
#[cfg(feature = "tokio")]
impl Observe for tokio::sync::Semaphore {
    fn observe(&self, out: &mut Encoder) {
        out.projection(|out| self.available_permits().observe(out));
    }
}
