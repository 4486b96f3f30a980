//! Reachability, for the modules on relations and graphs.

use crate::{Result, Value};

/// A directed graph whose nodes are named by their positions in a sorted set.
pub(super) struct Digraph<'a> {
    pub(super) nodes: &'a [Value],
    successors: Vec<Vec<usize>>,
}

impl<'a> Digraph<'a> {
    pub(super) fn new(nodes: &'a Value) -> Result<Self> {
        let nodes = nodes.as_set()?;
        Ok(Self { nodes, successors: vec![Vec::new(); nodes.len()] })
    }

    pub(super) fn index(&self, node: &Value) -> Option<usize> {
        self.nodes.binary_search(node).ok()
    }

    /// Adds an edge, unless one of its ends is no node.
    pub(super) fn link(&mut self, from: &Value, to: &Value) {
        if let Some((from, to)) = self.index(from).zip(self.index(to)) {
            self.successors[from].push(to);
        }
    }

    /// For each node, whether one or more edges lead to it from `start`.
    pub(super) fn beyond(&self, start: usize) -> Vec<bool> {
        let mut reached = vec![false; self.nodes.len()];
        let mut pending = vec![start];
        while let Some(node) = pending.pop() {
            let unseen = |next: &&usize| !std::mem::replace(&mut reached[**next], true);
            pending.extend(self.successors[node].iter().filter(unseen));
        }
        reached
    }

    /// Like [`Digraph::beyond`], with `start` itself.
    pub(super) fn within_reach(&self, start: usize) -> Vec<bool> {
        let mut reached = self.beyond(start);
        reached[start] = true;
        reached
    }

    pub(super) fn marked(&self, marks: Vec<bool>) -> Value {
        Value::set(self.nodes.iter().zip(marks).filter(|(_, marked)| *marked).map(|(node, _)| node.clone()))
    }

    pub(super) fn connects(&self, from: &Value, to: &Value) -> bool {
        self.index(from).zip(self.index(to)).is_some_and(|(from, to)| self.within_reach(from)[to])
    }

    pub(super) fn is_strongly_connected(&self) -> bool {
        (0..self.nodes.len()).all(|node| !self.within_reach(node).contains(&false))
    }

    pub(super) fn has_cycle(&self) -> bool {
        (0..self.nodes.len()).any(|node| self.beyond(node)[node])
    }

    /// The function from each pair of nodes to whether `reach` marks the second for the first.
    pub(super) fn closure(&self, reach: fn(&Self, usize) -> Vec<bool>) -> Result<Value> {
        Value::check_set_size((self.nodes.len() as u128).pow(2))?;
        Ok(Value::function(self.nodes.iter().enumerate().flat_map(|(index, from)| {
            let row = self.nodes.iter().zip(reach(self, index));
            row.map(|(to, reached)| (Value::tuple([from.clone(), to.clone()]), reached.into()))
        })))
    }

    /// The set of non-empty paths that visit no node twice.
    pub(super) fn simple_paths(&self) -> Result<Value> {
        let mut pending: Vec<_> = (0..self.nodes.len()).map(|node| vec![node]).collect();
        let mut paths = Vec::new();
        while let Some(path) = pending.pop() {
            Value::check_set_size(paths.len() as u128)?;
            paths.push(Value::tuple(path.iter().map(|&node| self.nodes[node].clone())));
            let onward = self.successors[path[path.len() - 1]].iter().filter(|next| !path.contains(next));
            pending.extend(onward.map(|&next| [&path[..], &[next]].concat()));
        }
        Ok(Value::set(paths))
    }
}
