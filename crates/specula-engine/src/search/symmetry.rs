//! Fingerprints that are the same for states that differ only by a permutation of model values.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::value::hash::{combine, scramble};
use crate::{Error, Result, Value, View};

/// The most permutations that a `SYMMETRY` set may generate.
const MAX_PERMUTATIONS: usize = 50_000;
/// The words of memory in which one worker remembers hashes.
const CACHE_WORDS: usize = 1 << 19;
const SET: u64 = 0x3f84_d5b5_b547_0917;
const FUNCTION: u64 = 0x9216_d5d9_8979_fb1b;

/// A group of permutations.
pub(super) struct Symmetry {
    size: usize,
    /// For each model value that is moved, the hash of its image under each permutation.
    images: FxHashMap<Value, Vec<u64>>,
}

impl Symmetry {
    pub(super) fn size(&self) -> usize {
        self.size
    }

    /// The group that these functions generate.
    pub(super) fn generated_by(functions: &Value) -> Result<Self> {
        let mut maps = Vec::new();
        for function in functions.as_set()? {
            let pairs = function.pairs()?;
            let permutes = Value::set(pairs.iter().map(|pair| pair.1.clone())) == function.domain()?;
            if !permutes || pairs.iter().any(|(key, _)| !key.is_model_value()) {
                return Err(Error::expected(
                    "SYMMETRY to be a set of permutations of model values",
                    function,
                ));
            }
            maps.push(pairs);
        }
        let points = Value::set(maps.iter().flatten().map(|pair| pair.0.clone())).as_set()?.to_vec();
        let position = |value: &Value| points.binary_search(value).unwrap_or_default();
        let identity: Vec<usize> = (0..points.len()).collect();
        let (mut group, mut generators) = (vec![identity.clone()], Vec::new());
        let mut known: FxHashSet<_> = group.iter().cloned().collect();
        for pairs in &maps {
            let mut generator = identity.clone();
            pairs.iter().for_each(|(from, to)| generator[position(from)] = position(to));
            if !known.contains(&generator) {
                generators.push(generator);
                close(&mut group, &mut known, &generators)?;
            }
        }
        let images =
            |at: usize| group.iter().map(|permutation| points[permutation[at]].content_hash()).collect();
        Ok(Self { size: group.len(), images: points.iter().cloned().zip((0..).map(images)).collect() })
    }
}

fn close(
    group: &mut Vec<Vec<usize>>,
    known: &mut FxHashSet<Vec<usize>>,
    generators: &[Vec<usize>],
) -> Result<()> {
    let mut next = 0;
    while let Some(member) = group.get(next).cloned() {
        for generator in generators {
            let product: Vec<_> = member.iter().map(|&at| generator[at]).collect();
            if known.insert(product.clone()) {
                group.push(product);
            }
        }
        if group.len() > MAX_PERMUTATIONS {
            return Err(Error::limit(format!(
                "SYMMETRY generates more than {MAX_PERMUTATIONS} permutations"
            )));
        }
        next += 1;
    }
    Ok(())
}

type Lanes = SmallVec<[u64; 24]>;

/// Hashes a value under every permutation at once, one in each lane, without building the permuted values.
/// Sets and functions add up their elements' hashes, so their order does not matter.
pub(super) struct Hasher<'a> {
    symmetry: &'a Symmetry,
    /// Rows of a content hash and its lanes, indexed by the content hash.
    cache: Vec<u64>,
}

impl<'a> Hasher<'a> {
    pub(super) fn new(symmetry: &'a Symmetry) -> Self {
        Self { symmetry, cache: vec![0; CACHE_WORDS] }
    }

    fn lanes(&self) -> Lanes {
        smallvec::smallvec![0; self.symmetry.size]
    }

    pub(super) fn hash(&mut self, value: &Value, out: &mut [u64]) {
        let content = value.content_hash();
        if !value.is_set() && !value.is_function() {
            return match value.is_model_value().then(|| self.symmetry.images.get(value)).flatten() {
                Some(images) => out.copy_from_slice(images),
                None => out.fill(content),
            };
        }
        let width = out.len() + 1;
        let row = (content as usize % (CACHE_WORDS / width)) * width;
        if self.cache[row] == content {
            return out.copy_from_slice(&self.cache[row + 1..row + width]);
        }
        crate::with_stack(|| self.hash_parts(value, out));
        self.cache[row] = content;
        self.cache[row + 1..row + width].copy_from_slice(out);
    }

    fn hash_parts(&mut self, value: &Value, out: &mut [u64]) {
        let (mut keys, mut lanes) = (self.lanes(), self.lanes());
        out.fill(if value.is_set() { SET } else { FUNCTION });
        match value.view() {
            View::Tuple(items) => {
                for item in items {
                    self.hash(item, &mut lanes);
                    out.iter_mut().zip(&lanes).for_each(|(out, &lane)| *out = combine(*out, lane));
                }
            }
            View::Set(elements) => {
                for element in elements {
                    self.hash(element, &mut lanes);
                    out.iter_mut()
                        .zip(&lanes)
                        .for_each(|(out, &lane)| *out = out.wrapping_add(scramble(lane)));
                }
            }
            View::Record(entries) | View::Function(entries) => {
                for (key, value) in entries.iter() {
                    self.hash(key, &mut keys);
                    self.hash(value, &mut lanes);
                    let pairs = keys.iter().zip(&lanes).map(|(&key, &lane)| combine(key, lane));
                    out.iter_mut().zip(pairs).for_each(|(out, pair)| *out = out.wrapping_add(scramble(pair)));
                }
            }
            _ => out.fill(value.content_hash()),
        }
        out.iter_mut().for_each(|lane| *lane = scramble(*lane));
    }
}
