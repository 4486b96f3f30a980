//! Finds a cycle that meets an acceptance condition, by refining strongly connected components.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Bits;
use super::acceptance::Condition;
use super::product::Product;

type Component = SmallVec<[u32; 2]>;

/// A path from an initial node, and the cycle that follows it.
pub(super) fn accepted(product: &Product, condition: &Condition) -> Option<(Vec<u32>, Vec<u32>)> {
    let size = product.len();
    let mut finder =
        Finder { product, region: vec![0; size], current: 0, order: vec![0; size], low: vec![0; size] };
    let all: Vec<_> = (0..size as u32).collect();
    let cycle = finder.search(&all, &Bits::default(), condition)?;
    Some((product.path_before(*cycle.first()?), cycle))
}

struct Finder<'a> {
    product: &'a Product,
    /// Only nodes whose region is `current` are looked at.
    region: Vec<u64>,
    current: u64,
    /// Tarjan's numbers: 0 before a node is visited, and [`PLACED`] once it is in a component.
    order: Vec<u32>,
    low: Vec<u32>,
}

const PLACED: u32 = u32::MAX;

impl<'a> Finder<'a> {
    fn focus(&mut self, nodes: &[u32]) {
        self.current += 1;
        nodes.iter().for_each(|&node| self.region[node as usize] = self.current);
    }

    fn allowed(&self, (target, predicates): (u32, &Bits), banned: &Bits) -> bool {
        self.region[target as usize] == self.current && !predicates.intersects(banned)
    }

    fn edges(&self, node: u32, banned: &Bits) -> impl Iterator<Item = (u32, &'a Bits)> {
        let product = self.product;
        (0..product.edge_count(node))
            .map(move |index| product.edge(node, index))
            .filter(|&edge| self.allowed(edge, banned))
    }

    /// Looks among `nodes`, leaving out the edges of which a banned predicate holds.
    fn search(&mut self, nodes: &[u32], banned: &Bits, condition: &Condition) -> Option<Vec<u32>> {
        for component in self.components(nodes, banned) {
            self.focus(&component);
            let mut present: Option<Bits> = None;
            for (_, predicates) in component.iter().flat_map(|&node| self.edges(node, banned)) {
                present.get_or_insert_default().extend(predicates);
            }
            let found = present.and_then(|present| {
                crate::with_stack(|| self.examine(&component, banned, &present, condition))
            });
            if found.is_some() {
                return found;
            }
        }
        None
    }

    /// `present` has the predicates that hold of some edge within the component.
    fn examine(
        &mut self,
        component: &[u32],
        banned: &Bits,
        present: &Bits,
        condition: &Condition,
    ) -> Option<Vec<u32>> {
        let occurs = |predicate| present.contains(predicate);
        if !condition.holds(&occurs, &|_| true) {
            return None;
        }
        if condition.holds(&occurs, &|predicate| !occurs(predicate)) {
            return self.cycle(component, banned, present, condition);
        }
        let condition = condition.given(&|leaf| match leaf {
            Condition::Recurs(predicate) => (!occurs(*predicate)).then_some(false),
            Condition::Ceases(predicate) => (!occurs(*predicate)).then_some(true),
            _ => None,
        });
        if let Condition::Any(parts) = &condition {
            return parts.iter().find_map(|part| self.examine(component, banned, present, part));
        }
        let forced = condition.must_cease();
        if !forced.is_empty() {
            return self.search(component, &banned.union(&forced.into_iter().collect()), &condition);
        }
        let guess = condition.first_ceasing()?;
        self.search(component, &banned.union(&Bits::of(guess)), &condition).or_else(|| {
            let otherwise = condition.given(&|leaf| (*leaf == Condition::Ceases(guess)).then_some(false));
            self.examine(component, banned, present, &otherwise)
        })
    }

    /// The strongly connected components, each sorted, those nearest to the start first.
    fn components(&mut self, nodes: &[u32], banned: &Bits) -> Vec<Component> {
        self.focus(nodes);
        nodes.iter().for_each(|&node| self.order[node as usize] = 0);
        let (mut found, mut open, mut calls, mut count) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for &root in nodes {
            calls.extend((self.order[root as usize] == 0).then_some((root, 0)));
            while let Some((node, index)) = calls.pop() {
                let at = node as usize;
                if self.order[at] == 0 {
                    count += 1;
                    (self.order[at], self.low[at]) = (count, count);
                    open.push(node);
                }
                if index < self.product.edge_count(node) {
                    calls.push((node, index + 1));
                    let edge = self.product.edge(node, index);
                    match self.order[edge.0 as usize] {
                        _ if !self.allowed(edge, banned) => {}
                        0 => calls.push((edge.0, 0)),
                        order => self.low[at] = self.low[at].min(order),
                    }
                } else if self.low[at] == self.order[at] {
                    found.push(self.close(node, &mut open));
                } else if let Some(&(caller, _)) = calls.last() {
                    self.low[caller as usize] = self.low[caller as usize].min(self.low[at]);
                }
            }
        }
        found.sort_unstable_by_key(|component: &Component| component[0]);
        found
    }

    fn close(&mut self, root: u32, open: &mut Vec<u32>) -> Component {
        let start = open.iter().rposition(|&node| node == root).unwrap_or_default();
        let mut component: Component = open.drain(start..).collect();
        component.iter().for_each(|&node| self.order[node as usize] = PLACED);
        component.sort_unstable();
        component
    }

    /// A cycle through the component's first node that takes in just enough predicates.
    fn cycle(
        &mut self,
        component: &[u32],
        banned: &Bits,
        present: &Bits,
        condition: &Condition,
    ) -> Option<Vec<u32>> {
        self.focus(component);
        let start = *component.first()?;
        let ceases = |predicate| !present.contains(predicate);
        let (mut cycle, mut taken) = (vec![start], Bits::default());
        let mut needed: Vec<_> = present.iter().collect();
        // What stuttering at the start provides is free, so it is the last to be done without.
        let free = |predicate: &usize| {
            self.edges(start, banned).any(|(to, holds)| to == start && holds.contains(*predicate))
        };
        needed.sort_by_key(free);
        for spare in needed.clone() {
            if condition.holds(&|predicate| predicate != spare && needed.contains(&predicate), &ceases) {
                needed.retain(|&predicate| predicate != spare);
            }
        }
        while let Some(&predicate) = needed.iter().find(|&&predicate| !taken.contains(predicate)) {
            self.extend(&mut cycle, &mut taken, banned, |_, holds| holds.contains(predicate))?;
        }
        if cycle.len() == 1 || cycle.last() != Some(&start) {
            self.extend(&mut cycle, &mut taken, banned, |target, _| target == start)?;
        }
        cycle.pop();
        Some(cycle)
    }

    /// Lengthens `path` by a shortest way that ends in a wanted edge.
    fn extend(
        &self,
        path: &mut Vec<u32>,
        taken: &mut Bits,
        banned: &Bits,
        wanted: impl Fn(u32, &Bits) -> bool,
    ) -> Option<()> {
        let from = *path.last()?;
        let (mut reached, mut queue) = (FxHashMap::default(), VecDeque::from([from]));
        while let Some(node) = queue.pop_front() {
            for (target, holds) in self.edges(node, banned) {
                if wanted(target, holds) {
                    let (mut way, mut step) = (vec![target], Some(&(node, holds)));
                    while let Some(&(before, holds)) = step {
                        taken.extend(holds);
                        way.push(before);
                        step = reached.get(&before);
                    }
                    path.extend(way.into_iter().rev().skip(1));
                    return Some(());
                }
                if target != from && !reached.contains_key(&target) {
                    reached.insert(target, (node, holds));
                    queue.push_back(target);
                }
            }
        }
        None
    }
}
