//! The standard and community modules. They have no TLA+ text: this table declares their operators, and
//! the engine implements each under the same module and name.

mod community;

use crate::tree::Level;

#[derive(Debug)]
pub struct NativeModule {
    pub name: &'static str,
    /// Modules whose operators it passes on, as `EXTENDS` does and `LOCAL INSTANCE` does not.
    pub extends: &'static [&'static str],
    pub operators: &'static [NativeOperator],
    /// Whether a file of this name on the search path is read instead. A user's own `Graphs.tla` need not
    /// be the community's, whereas a copy of `Naturals.tla` could never be evaluated.
    pub yields_to_file: bool,
}

#[derive(Debug)]
pub struct NativeOperator {
    /// Symbols have their first ASCII spelling: `<=`, `>=`, `\o`, `(+)`, `(-)`, `\div`, and `-.` for negation.
    pub name: &'static str,
    /// The arity of each parameter: 0 for a value, more for an operator.
    pub params: &'static [usize],
    /// Its level for level checking, given constant arguments. `TLCGet` and `Print` are constant here,
    /// so this does not say whether a call may be folded.
    pub level: Level,
}

pub fn module(name: &str) -> Option<&'static NativeModule> {
    modules().find(|module| module.name == name)
}

pub fn modules() -> impl Iterator<Item = &'static NativeModule> {
    MODULES.iter().chain(community::MODULES)
}

const fn op(name: &'static str, params: &'static [usize]) -> NativeOperator {
    NativeOperator { name, params, level: Level::Constant }
}

const fn standard(
    name: &'static str,
    extends: &'static [&'static str],
    operators: &'static [NativeOperator],
) -> NativeModule {
    NativeModule { name, extends, operators, yields_to_file: false }
}

/// Proofs are skipped, so the theorems and pragmas of these modules need no declaration.
const fn proofs(name: &'static str, extends: &'static [&'static str]) -> NativeModule {
    standard(name, extends, &[])
}

const NONE: &[usize] = &[];
const ONE: &[usize] = &[0];
const TWO: &[usize] = &[0, 0];
const THREE: &[usize] = &[0, 0, 0];

static MODULES: &[NativeModule] = &[
    standard(
        "Naturals",
        &[],
        &[
            op("Nat", NONE),
            op("+", TWO),
            op("-", TWO),
            op("*", TWO),
            op("^", TWO),
            op("<", TWO),
            op(">", TWO),
            op("<=", TWO),
            op(">=", TWO),
            op("%", TWO),
            op("\\div", TWO),
            op("..", TWO),
        ],
    ),
    standard("Integers", &["Naturals"], &[op("Int", NONE), op("-.", ONE)]),
    standard("Reals", &["Integers"], &[op("Real", NONE), op("/", TWO), op("Infinity", NONE)]),
    standard(
        "Sequences",
        &[],
        &[
            op("Seq", ONE),
            op("Len", ONE),
            op("\\o", TWO),
            op("Append", TWO),
            op("Head", ONE),
            op("Tail", ONE),
            op("SubSeq", THREE),
            op("SelectSeq", &[0, 1]),
        ],
    ),
    standard("FiniteSets", &[], &[op("IsFiniteSet", ONE), op("Cardinality", ONE)]),
    standard(
        "Bags",
        &["TLC"],
        &[
            op("IsABag", ONE),
            op("BagToSet", ONE),
            op("SetToBag", ONE),
            op("BagIn", TWO),
            op("EmptyBag", NONE),
            op("(+)", TWO),
            op("(-)", TWO),
            op("BagUnion", ONE),
            op("\\sqsubseteq", TWO),
            op("SubBag", ONE),
            op("BagOfAll", &[1, 0]),
            op("BagCardinality", ONE),
            op("CopiesIn", TWO),
        ],
    ),
    standard(
        "TLC",
        &[],
        &[
            op("Print", TWO),
            op("PrintT", ONE),
            op("Assert", TWO),
            op("JavaTime", NONE),
            op("TLCGet", ONE),
            op("TLCSet", TWO),
            op(":>", TWO),
            op("@@", TWO),
            op("Permutations", ONE),
            op("SortSeq", &[0, 2]),
            op("RandomElement", ONE),
            op("Any", NONE),
            op("ToString", ONE),
            op("TLCEval", ONE),
        ],
    ),
    proofs("TLAPS", &[]),
    proofs("NaturalsInduction", &["Integers"]),
    proofs("WellFoundedInduction", &["NaturalsInduction"]),
    proofs("FiniteSetTheorems", &["FiniteSets", "Functions", "Integers", "Sequences"]),
    proofs("SequenceTheorems", &["Sequences", "Functions", "Integers", "WellFoundedInduction"]),
    proofs("BagsTheorems", &["Bags", "FiniteSetTheorems"]),
];
