//! Constants that live as long as the process, so that using one costs no reference count.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use super::{Items, Value};

/// The heaviest constant that is pinned.
const MAX_WEIGHT: u32 = 1 << 12;
/// Equal constants share a body, and past this many parts in all no more are pinned. So a process that
/// loads one model after another stays bounded.
const MAX_PARTS: usize = 1 << 19;

#[derive(Default)]
struct Pins {
    by_hash: FxHashMap<u64, Value>,
    by_number: Vec<Value>,
    parts: usize,
}

fn pins() -> MutexGuard<'static, Pins> {
    static PINS: LazyLock<Mutex<Pins>> = LazyLock::new(Mutex::default);
    PINS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Brings a copy of the list of pinned values up to date.
pub(super) fn extend_list(list: &mut Vec<Value>) {
    list.extend_from_slice(&pins().by_number[list.len()..]);
}

impl Pins {
    /// `None` if there is no room, or if a part is symbolic and so may hold a whole model.
    fn pin(&mut self, value: &Value) -> Option<Value> {
        let Some(items) = value.body().filter(|items| items.pin_number().is_none()) else {
            return (!value.is_symbolic()).then(|| value.clone());
        };
        let hash = value.content_hash();
        if let Some(known) = self.by_hash.get(&hash) {
            return (known == value).then(|| known.clone());
        }
        if self.parts > MAX_PARTS {
            return None;
        }
        let keys = match items.own_keys() {
            Some(keys) => Some(self.pin(&Value::of_keys(keys))?.body()?.clone()),
            None => None,
        };
        let parts =
            crate::with_stack(|| items.slice().iter().map(|part| self.pin(part)).collect::<Option<_>>())?;
        let body = Items::pinned(self.by_number.len() as u32, keys, parts);
        body.remember(hash, items.weight());
        let pinned = value.with_body(body);
        self.parts += items.slice().len() + 8;
        self.by_number.push(pinned.clone());
        self.by_hash.insert(hash, pinned.clone());
        Some(pinned)
    }
}

impl Value {
    /// The same value, pinned if it is small. Only for what a model's text fixes.
    pub(crate) fn pinned(self) -> Self {
        let is_small = |items: &Items| items.slice().len() <= MAX_WEIGHT as usize;
        if self.body().is_some_and(is_small) && self.settled_hash().is_some() && self.weight() <= MAX_WEIGHT {
            return pins().pin(&self).unwrap_or(self);
        }
        self
    }
}
