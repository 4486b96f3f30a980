//! Tells whether a tuple or record that is written out is in a set, by its hash and without building it.

use super::Emitter;
use super::code::{Code, Test};
use super::machine::Machine;
use crate::compile::ir::{Expr, Op};
use crate::value::hash::{self, combine, scramble};
use crate::{Result, Value};

/// An index of a set pays after about one look-up for each so many elements.
const ELEMENTS_PER_LOOKUP: usize = 12;
const MAX_INDEXED: usize = 1 << 16;

/// The hashes of the elements of the sets that were last asked about.
#[derive(Default)]
pub(super) struct Indexes([Index; 8]);

#[derive(Default)]
struct Index {
    set: u64,
    lookups: usize,
    /// Open addressing; empty until it pays.
    hashes: Vec<u64>,
}

impl Index {
    #[inline]
    fn slot(&self, hash: u64) -> usize {
        let mask = self.hashes.len() - 1;
        let mut slot = hash as usize & mask;
        while self.hashes[slot] != hash && self.hashes[slot] != 0 {
            slot = (slot + 1) & mask;
        }
        slot
    }

    fn fill(&mut self, elements: &[Value]) {
        self.hashes.resize((elements.len() * 3).next_power_of_two(), 0);
        for hash in elements.iter().map(Value::content_hash) {
            let slot = self.slot(hash);
            self.hashes[slot] = hash;
        }
    }
}

impl Indexes {
    /// `None` unless the set is explicit, holds functions, and has been asked about often enough.
    #[inline]
    fn contains(&mut self, set: &Value, function: u64) -> Option<bool> {
        let elements = Some(set.parts()).filter(|parts| set.is_set() && parts.len() <= MAX_INDEXED)?;
        let hash = elements.last().filter(|last| last.is_function()).and_then(|_| set.settled_hash())?;
        let index = &mut self.0[hash as usize % 8];
        if index.set != hash {
            (index.set, index.lookups) = (hash, 0);
            index.hashes.clear();
        }
        if index.hashes.is_empty() {
            index.lookups += 1;
            (index.lookups * ELEMENTS_PER_LOOKUP >= elements.len()).then(|| index.fill(elements))?;
        }
        Some(index.hashes[index.slot(function)] != 0)
    }
}

impl Emitter {
    /// `element \in set`, which is left to `otherwise` wherever it is not plain.
    pub(super) fn lookup(&mut self, element: &Expr, set: &Expr, wanted: bool, otherwise: Test) -> Test {
        // The two are emitted twice, so they must be small.
        let is_simple = |expr: &Expr| expr.is_path() && !expr.facts.impure;
        let (seed, parts) = match &element.op {
            Op::Tuple(parts) => (hash::TUPLE, parts),
            Op::Record(shape, parts) => (shape.seed(), parts),
            _ => return otherwise,
        };
        if !parts.iter().all(is_simple) || !is_simple(set) {
            return otherwise;
        }
        let (parts, set) = (self.values(parts), self.value(set));
        Test::new(move |m| match look_up(m, seed, &parts, &set)? {
            Some(found) => Ok(found == wanted),
            None => otherwise.run(m),
        })
    }
}

#[inline(always)]
fn look_up(machine: &mut Machine<'_>, mut hash: u64, parts: &[Code], set: &Code) -> Result<Option<bool>> {
    for part in parts {
        let Some(part) = part.with(machine, |part| Ok(part.settled_hash()))? else { return Ok(None) };
        hash = combine(hash, part);
    }
    let mut indexes = machine.indexes.take().unwrap_or_default();
    let found = set.with(machine, |set| Ok(indexes.contains(set, scramble(hash))));
    machine.indexes = Some(indexes);
    found
}
