//! Values as plain words, which can go to another thread or to disk and come back within one process.
//!
//! A reference is one word. It holds a small value itself, or the position of a node. A node is a word for
//! its kind and length, two for its hash, one for a function's keys, and a reference for each part.
//! Equal values are written once, and are read only if the reader does not have them already.

use rustc_hash::FxHashMap;

use super::{Items, Name, Repr, Value, pin};
use crate::cache::Cache;

pub(crate) type Word = [u8; 4];

const TAG_BITS: u32 = 3;
const TAG_MASK: u32 = (1 << TAG_BITS) - 1;

// The tags of references.
const NODE: u32 = 0;
const SMALL: u32 = 1;
const STRING: u32 = 2;
const MODEL: u32 = 3;
const BOOLEAN: u32 = 4;
const PINNED: u32 = 5;

// The tags of nodes. A number stands where the hash would.
const TUPLE: u32 = 0;
const SET: u32 = 1;
const MAP: u32 = 2;
const INT: u32 = 3;
const BIG: u32 = 4;

#[inline(always)]
fn tagged(tag: u32, payload: usize) -> Word {
    assert!(payload < 1 << (u32::BITS - TAG_BITS), "a block of states is smaller than 2 GiB");
    ((payload as u32) << TAG_BITS | tag).to_le_bytes()
}

#[derive(Default)]
pub(crate) struct Packer {
    nodes: Vec<Word>,
    written: FxHashMap<u64, Word>,
    /// The references of the nodes that are being written.
    parts: Vec<Word>,
}

impl Packer {
    pub(crate) fn nodes(&self) -> &[Word] {
        &self.nodes
    }

    pub(crate) fn clear(&mut self) {
        self.nodes.clear();
        self.written.clear();
    }

    /// The reference to a value that can be listed.
    #[inline]
    pub(crate) fn pack(&mut self, value: &Value) -> Word {
        const LIMIT: i64 = 1 << (u32::BITS - TAG_BITS - 1);
        match &value.0 {
            Repr::False => tagged(BOOLEAN, 0),
            Repr::True => tagged(BOOLEAN, 1),
            Repr::Int(n) if (-LIMIT..LIMIT).contains(n) => ((*n as u32) << TAG_BITS | SMALL).to_le_bytes(),
            Repr::Str(name) => tagged(STRING, name.index()),
            Repr::Model(name) => tagged(MODEL, name.index()),
            _ => self.pack_other(value),
        }
    }

    fn pack_other(&mut self, value: &Value) -> Word {
        let (tag, items) = match &value.0 {
            Repr::Tuple(items) => (TUPLE, items),
            Repr::Set(items) => (SET, items),
            Repr::Map(items) => (MAP, items),
            Repr::Int(n) => return self.start_node(INT, 0, *n as u64),
            Repr::Big(n) => return self.start_node(BIG, 0, *n),
            Repr::Lazy(lazy) => {
                return self.pack(lazy.expanded().expect("the values of a state can be listed"));
            }
            _ => return self.pack(value),
        };
        if let Some(number) = items.pin_number() {
            return tagged(PINNED, number as usize);
        }
        let hash = value.content_hash();
        if let Some(&known) = self.written.get(&hash) {
            return known;
        }
        let start = self.parts.len();
        crate::with_stack(|| {
            for part in items.own_keys().map(Value::of_keys).iter().chain(items.slice()) {
                let part = self.pack(part);
                self.parts.push(part);
            }
        });
        let reference = self.start_node(tag, items.slice().len(), hash);
        self.nodes.extend_from_slice(&self.parts[start..]);
        self.parts.truncate(start);
        self.written.insert(hash, reference);
        reference
    }

    fn start_node(&mut self, tag: u32, length: usize, hash: u64) -> Word {
        let reference = tagged(NODE, self.nodes.len());
        self.nodes.extend([
            tagged(tag, length),
            (hash as u32).to_le_bytes(),
            ((hash >> 32) as u32).to_le_bytes(),
        ]);
        reference
    }
}

/// What it gives belongs to this reader alone, or is pinned.
#[derive(Default)]
pub(crate) struct Unpacker {
    recent: Cache<Value>,
    names: Vec<Name>,
    pinned: Vec<Value>,
}

impl Unpacker {
    #[inline]
    pub(crate) fn unpack(&mut self, nodes: &[Word], reference: Word) -> Value {
        let word = u32::from_le_bytes(reference);
        let payload = (word >> TAG_BITS) as usize;
        match word & TAG_MASK {
            SMALL => Value::int((word as i32 >> TAG_BITS).into()),
            STRING => Value(Repr::Str(self.name(payload))),
            MODEL => Value(Repr::Model(self.name(payload))),
            BOOLEAN => Value::bool(payload == 1),
            PINNED => {
                if payload >= self.pinned.len() {
                    pin::extend_list(&mut self.pinned);
                }
                self.pinned[payload].clone()
            }
            _ => self.node(nodes, payload),
        }
    }

    #[inline]
    fn name(&mut self, index: usize) -> Name {
        if index >= self.names.len() {
            Name::extend_list(&mut self.names);
        }
        self.names[index]
    }

    fn node(&mut self, nodes: &[Word], at: usize) -> Value {
        let [head, low, high] = [0, 1, 2].map(|offset| u32::from_le_bytes(nodes[at + offset]));
        let (tag, hash) = (head & TAG_MASK, u64::from(high) << 32 | u64::from(low));
        match tag {
            INT => return Value::int(hash as i64),
            BIG => return hash.into(),
            _ => {}
        }
        if let Some(known) = self.recent.get(hash) {
            return known.clone();
        }
        let items = crate::with_stack(|| {
            let keys = (tag == MAP).then(|| self.unpack(nodes, nodes[at + 3]));
            let parts = &nodes[at + 3 + usize::from(tag == MAP)..][..(head >> TAG_BITS) as usize];
            let keys = keys.as_ref().and_then(Value::body).cloned();
            Items::new(keys, parts.iter().map(|&part| self.unpack(nodes, part)))
        });
        items.remember(hash, super::hash::weight_of(items.slice()));
        let value = Value(match tag {
            TUPLE => Repr::Tuple(items),
            SET => Repr::Set(items),
            _ => Repr::Map(items),
        });
        self.recent.insert(hash, value.weight(), value.clone());
        value
    }
}
