//! The TLA+ operators that stand for Rust's library. A model gets only those that it uses.

use std::collections::BTreeSet;

const TEXT: &str = include_str!("helpers.tla");

/// What `Integers`, `Sequences`, `FiniteSets` and `TLC` define, and the names that every model has.
const TAKEN: &str = "Nat Int Seq Len Append Head Tail SubSeq SelectSeq IsFiniteSet Cardinality Print PrintT Assert JavaTime \
    TLCGet TLCSet Permutations SortSeq RandomElement Any ToString TLCEval Init Next Spec vars";

fn words(text: &str) -> impl Iterator<Item = &str> {
    let code = text.lines().filter(|line| !line.starts_with("\\*"));
    code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'))
        .filter(|word| !word.is_empty())
}

/// Each definition's name and text. One uses only those before it.
fn all() -> impl DoubleEndedIterator<Item = (&'static str, &'static str)> {
    let paragraphs: Vec<_> = TEXT.split("\n\n").map(str::trim_end).collect();
    paragraphs.into_iter().filter_map(|text| Some((words(text).find(|word| *word != "RECURSIVE")?, text)))
}

pub(super) fn reserved() -> impl Iterator<Item = &'static str> {
    // Variables are declared ahead of the helpers, so the names that those bind are taken too.
    all().map(|(name, _)| name).chain(words(TAKEN)).chain(words(TEXT).filter(|word| word.ends_with('_')))
}

/// The definitions of the operators in `used`, and of those that they use.
pub(super) fn definitions(used: &BTreeSet<&'static str>) -> Vec<&'static str> {
    let (mut needed, mut texts) = (used.clone(), Vec::new());
    for (name, text) in all().rev() {
        if needed.contains(name) {
            needed.extend(words(text));
            texts.insert(0, text);
        }
    }
    texts
}
