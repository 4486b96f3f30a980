//! The module `UndirectedGraphs`. An edge is a set of two nodes, or of one for a loop.

use std::ops::RangeInclusive;

use itertools::iproduct;

use super::digraph::Digraph;
use super::graphs::{Graph, graph, graphs_on};
use crate::native::{Call, Native};
use crate::{Result, Value};

pub(super) const OPERATORS: &[Native] = &[
    Native::pure("IsUndirectedGraph", |call| has_edges_of(&graph(call)?, 1..=2).map(Value::bool)),
    Native::pure("IsLoopFreeUndirectedGraph", |call| has_edges_of(&graph(call)?, 2..=2).map(Value::bool)),
    Native::pure("UndirectedSubgraph", |call| graph(call)?.subgraphs(|part| has_edges_of(part, 1..=2))),
    Native::pure("Path", |call| Ok(graph(call)?.paths(|a, b| Value::set([a, b])))),
    Native::pure("SimplePath", |call| both_ways(&graph(call)?)?.simple_paths()),
    Native::pure("AreConnectedIn", are_connected),
    Native::pure("ConnectedComponents", |call| components(&graph(call)?)),
    Native::pure("IsStronglyConnected", |call| Ok((components(&graph(call)?)?.cardinality()? == 1).into())),
    Native::pure("UndirectedGraphs", all_graphs),
];

fn has_edges_of(graph: &Graph, ends: RangeInclusive<u128>) -> Result<bool> {
    graph.is_well_formed(|edge| Ok(ends.contains(&edge.cardinality()?) && edge.is_subset(&graph.nodes)?))
}

fn both_ways(graph: &Graph) -> Result<Digraph<'_>> {
    let mut digraph = Digraph::new(&graph.nodes)?;
    for edge in graph.edges.as_set()? {
        if let [a, b] = edge.as_set()? {
            digraph.link(a, b);
            digraph.link(b, a);
        }
    }
    Ok(digraph)
}

fn are_connected(call: &mut Call<'_>) -> Result<Value> {
    Ok(both_ways(&Graph::of(call.arg(2))?)?.connects(call.arg(0), call.arg(1)).into())
}

fn components(graph: &Graph) -> Result<Value> {
    let digraph = both_ways(graph)?;
    Ok(Value::set((0..digraph.nodes.len()).map(|node| digraph.marked(digraph.within_reach(node)))))
}

fn all_graphs(call: &mut Call<'_>) -> Result<Value> {
    let nodes = call.arg(0).as_set()?;
    Value::check_set_size((nodes.len() as u128).pow(2))?;
    graphs_on(
        call.arg(0),
        &Value::set(iproduct!(nodes, nodes).map(|(a, b)| Value::set([a.clone(), b.clone()]))),
    )
}
