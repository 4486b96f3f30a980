//! The standard and community modules, as tables of native operators.
//!
//! An operator that is declared but has no row here is refused as unsupported where a model uses it.

mod bags;
mod bags_ext;
mod bitwise;
mod combinatorics;
mod csv;
mod digraph;
mod files;
mod finite_sets_ext;
mod folds;
mod functions;
mod graphs;
mod io_utils;
mod json;
mod randomization;
mod relation;
mod sequences_ext;
mod subsequences;
mod support;
mod tlc;
mod tlc_ext;
mod undirected_graphs;

use crate::native::Native;

const MODULES: &[(&str, &[Native])] = &[
    ("Bags", bags::OPERATORS),
    ("BagsExt", bags_ext::OPERATORS),
    ("Bitwise", bitwise::OPERATORS),
    ("CSV", csv::OPERATORS),
    ("Combinatorics", combinatorics::OPERATORS),
    ("FiniteSetsExt", finite_sets_ext::OPERATORS),
    ("Folds", folds::OPERATORS),
    ("Functions", functions::OPERATORS),
    ("Graphs", graphs::OPERATORS),
    ("IOUtils", io_utils::OPERATORS),
    ("Json", json::OPERATORS),
    ("Randomization", randomization::OPERATORS),
    ("Relation", relation::OPERATORS),
    ("SequencesExt", sequences_ext::OPERATORS),
    ("SequencesExt", subsequences::OPERATORS),
    ("TLC", tlc::OPERATORS),
    ("TLCExt", tlc_ext::OPERATORS),
    ("UndirectedGraphs", undirected_graphs::OPERATORS),
];

pub(crate) fn find(module: &str, name: &str) -> Option<&'static Native> {
    let tables = MODULES.iter().filter(|(known, _)| *known == module);
    tables.flat_map(|(_, operators)| *operators).find(|operator| operator.name == name)
}
