//! The module `Graphs`. A graph is a record of a set `node` and a set `edge` of pairs.

use std::fmt;

use itertools::Itertools;

use super::digraph::Digraph;
use super::support::{all, check_subset_count, try_set};
use crate::native::{Call, Native};
use crate::value::CustomSet;
use crate::{Error, Result, Value};

pub(super) const OPERATORS: &[Native] = &[
    Native::pure("IsDirectedGraph", |call| graph(call)?.is_directed().map(Value::bool)),
    Native::pure("IsUndirectedGraph", |call| graph(call)?.is_symmetric().map(Value::bool)),
    Native::pure("DirectedSubgraph", |call| graph(call)?.subgraphs(Graph::is_directed)),
    Native::pure("UndirectedSubgraph", |call| graph(call)?.subgraphs(Graph::is_symmetric)),
    Native::pure("Transpose", |call| Ok(graph(call)?.transposed()?.into())),
    Native::pure("Path", |call| Ok(graph(call)?.paths(|a, b| Value::tuple([a, b])))),
    Native::pure("SimplePath", |call| graph(call)?.digraph()?.simple_paths()),
    Native::pure("AreConnectedIn", are_connected),
    Native::pure("IsStronglyConnected", |call| Ok(graph(call)?.digraph()?.is_strongly_connected().into())),
    Native::pure("ConnectionsIn", |call| graph(call)?.digraph()?.closure(Digraph::within_reach)),
    Native::pure("IsTreeWithRoot", is_tree),
    Native::pure("GraphUnion", union),
    Native::pure("IsBipartiteWithPartitions", is_bipartite),
    Native::pure("HasCycle", |call| Ok(graph(call)?.digraph()?.has_cycle().into())),
    Native::pure("IsDag", is_acyclic),
    Native::pure("Successors", |call| around(call, graph(call)?, Graph::neighbours)),
    Native::pure("AllSuccessors", |call| all_neighbours(call, Ok)),
    Native::pure("Predecessors", |call| around(call, graph(call)?.transposed()?, Graph::neighbours)),
    Native::pure("AllPredecessors", |call| all_neighbours(call, |graph| graph.transposed())),
    Native::pure("Descendants", |call| around(call, graph(call)?, Graph::descendants)),
    Native::pure("Ancestors", |call| around(call, graph(call)?.transposed()?, Graph::descendants)),
    Native::pure("OutDegree", |call| degree(call, graph(call)?)),
    Native::pure("InDegree", |call| degree(call, graph(call)?.transposed()?)),
    Native::pure("Roots", |call| graph(call)?.roots()),
    Native::pure("Leaves", |call| graph(call)?.transposed()?.roots()),
    Native::pure("EmptyGraph", |_| Ok(Graph::new(Value::set([]), Value::set([])).into())),
    Native::pure("Graphs", |call| graphs_on(call.arg(0), &pairs_of(call.arg(0))?)),
];

/// The two fields of a graph, whose edges may be pairs or sets.
pub(super) struct Graph {
    pub(super) nodes: Value,
    pub(super) edges: Value,
    has_other_fields: bool,
}

pub(super) fn graph(call: &Call<'_>) -> Result<Graph> {
    Graph::of(call.arg(0))
}

impl From<Graph> for Value {
    fn from(graph: Graph) -> Self {
        Self::record([("node", graph.nodes), ("edge", graph.edges)])
    }
}

impl Graph {
    fn new(nodes: Value, edges: Value) -> Self {
        Self { nodes, edges, has_other_fields: false }
    }

    pub(super) fn of(record: &Value) -> Result<Self> {
        let field = |name: &str| {
            let refusal = || Error::expected("a record with the fields `node` and `edge`", record);
            record.get(&name.into()).cloned().ok_or_else(refusal)
        };
        Ok(Self {
            nodes: field("node")?,
            edges: field("edge")?,
            has_other_fields: record.values()?.len() > 2,
        })
    }

    /// Whether the record has only the two fields, and each edge passes the test.
    pub(super) fn is_well_formed(&self, test: impl FnMut(&Value) -> Result<bool>) -> Result<bool> {
        Ok(!self.has_other_fields && all(self.edges.as_set()?, test)?)
    }

    /// The well-formed graphs made of some of the nodes and edges.
    pub(super) fn subgraphs(&self, well_formed: fn(&Self) -> Result<bool>) -> Result<Value> {
        check_subset_count(self.nodes.as_set()?.len() + self.edges.as_set()?.len())?;
        let candidates = Value::product(&Self::new(self.nodes.subsets()?, self.edges.subsets()?).into())?;
        candidates.filter(|candidate| well_formed(&Self::of(candidate)?))
    }

    /// The set of all walks, where `edge` names the edge between two nodes.
    pub(super) fn paths(self, edge: fn(Value, Value) -> Value) -> Value {
        Value::custom_set(Paths { graph: self, edge })
    }

    fn is_directed(&self) -> Result<bool> {
        let pairs = pairs_of(&self.nodes)?;
        self.is_well_formed(|edge| pairs.contains(edge))
    }

    fn is_symmetric(&self) -> Result<bool> {
        Ok(self.is_directed()? && self.transposed()?.edges == self.edges)
    }

    /// The ends of each edge. What is not a pair connects nothing.
    fn arcs(&self) -> Result<impl Iterator<Item = (&Value, &Value)>> {
        Ok(self.edges.as_set()?.iter().filter_map(|edge| edge.as_seq().ok()?.iter().collect_tuple()))
    }

    fn digraph(&self) -> Result<Digraph<'_>> {
        let mut digraph = Digraph::new(&self.nodes)?;
        self.arcs()?.for_each(|(from, to)| digraph.link(from, to));
        Ok(digraph)
    }

    fn transposed(&self) -> Result<Self> {
        let reversed = |edge: &Value| Ok(Value::tuple([edge.apply(&2.into())?, edge.apply(&1.into())?]));
        Ok(Self::new(self.nodes.clone(), try_set(self.edges.as_set()?.iter().map(reversed))?))
    }

    fn successors<'a>(&self, sources: impl IntoIterator<Item = &'a Value>) -> Result<Value> {
        let sources = sources.into_iter().collect_vec();
        let targets = self.arcs()?.filter(|(from, _)| sources.contains(from)).map(|(_, to)| to.clone());
        Value::set(targets).intersection(&self.nodes)
    }

    fn neighbours(&self, node: &Value) -> Result<Value> {
        self.successors([node])
    }

    fn roots(&self) -> Result<Value> {
        self.nodes.difference(&self.successors(self.nodes.as_set()?)?)
    }

    fn descendants(&self, node: &Value) -> Result<Value> {
        let digraph = self.digraph()?;
        match digraph.index(node) {
            Some(start) => Ok(digraph.marked(digraph.beyond(start))),
            None => Err(Error::expected("a node of the graph", node)),
        }
    }
}

fn pairs_of(nodes: &Value) -> Result<Value> {
    Value::product(&Value::tuple([nodes.clone(), nodes.clone()]))
}

/// The graphs with all these nodes and any of these edges.
pub(super) fn graphs_on(nodes: &Value, edges: &Value) -> Result<Value> {
    Value::product(&Graph::new(Value::set([nodes.clone()]), edges.subsets()?).into())
}

/// The nodes that `find` gives for the call's second argument, which an empty graph does not need.
fn around(call: &Call<'_>, graph: Graph, find: fn(&Graph, &Value) -> Result<Value>) -> Result<Value> {
    if graph.nodes.cardinality()? == 0 { Ok(graph.nodes) } else { find(&graph, call.arg(1)) }
}

fn degree(call: &Call<'_>, graph: Graph) -> Result<Value> {
    Ok(around(call, graph, Graph::neighbours)?.as_set()?.len().into())
}

/// With no sources, the graph is not needed.
fn all_neighbours(call: &Call<'_>, orient: fn(Graph) -> Result<Graph>) -> Result<Value> {
    match call.arg(1).as_set()? {
        [] => Ok(Value::set([])),
        sources => orient(graph(call)?)?.successors(sources),
    }
}

fn are_connected(call: &mut Call<'_>) -> Result<Value> {
    Ok(Graph::of(call.arg(2))?.digraph()?.connects(call.arg(0), call.arg(1)).into())
}

/// Edges point towards the root.
fn is_tree(call: &mut Call<'_>) -> Result<Value> {
    let (graph, root) = (graph(call)?, call.arg(1));
    if !graph.is_directed()? || !graph.nodes.contains(root)? {
        return Ok(Value::FALSE);
    }
    let one_parent_each = graph.arcs()?.map(|(from, _)| from).chain([root]).all_unique();
    let digraph = graph.digraph()?;
    Ok((one_parent_each && digraph.nodes.iter().all(|node| digraph.connects(node, root))).into())
}

fn union(call: &mut Call<'_>) -> Result<Value> {
    let (a, b) = (graph(call)?, Graph::of(call.arg(1))?);
    Ok(Graph::new(a.nodes.union(&b.nodes)?, a.edges.union(&b.edges)?).into())
}

fn is_bipartite(call: &mut Call<'_>) -> Result<Value> {
    let (graph, left, right) = (graph(call)?, call.arg(1), call.arg(2));
    let crosses = |a: &Value, b: &Value| Ok::<_, Error>(left.contains(a)? && right.contains(b)?);
    Ok((left.intersection(right)?.cardinality()? == 0
        && graph.nodes.is_subset(&left.union(right)?)?
        && all(graph.arcs()?, |(a, b)| Ok(crosses(a, b)? || crosses(b, a)?))?)
    .into())
}

fn is_acyclic(call: &mut Call<'_>) -> Result<Value> {
    let graph = graph(call)?;
    Ok((graph.is_directed()? && !graph.digraph()?.has_cycle()).into())
}

struct Paths {
    graph: Graph,
    edge: fn(Value, Value) -> Value,
}

impl fmt::Display for Paths {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Path([node |-> {}, edge |-> {}])", self.graph.nodes, self.graph.edges)
    }
}

impl CustomSet for Paths {
    fn contains(&self, path: &Value) -> Result<bool> {
        if !self.graph.nodes.sequences()?.contains(path)? {
            return Ok(false);
        }
        let nodes = path.as_seq()?;
        let steps = nodes.iter().cloned().tuple_windows();
        Ok(!nodes.is_empty() && all(steps, |(from, to)| self.graph.edges.contains(&(self.edge)(from, to)))?)
    }

    fn list(&self) -> Result<Vec<Value>> {
        Err(Error::model(
            "`Path` can be infinite, so only membership can be tested; `SimplePath` can be listed",
        ))
    }
}
