//! Disjoint sets, with path compression.

#[specula::state]
#[derive(Clone, Debug)]
pub struct Groups {
    parent: Vec<usize>,
    count: usize,
}

impl Groups {
    pub fn new() -> Self {
        Self { parent: (0..4).collect(), count: 4 }
    }

    fn root(&mut self, item: usize) -> usize {
        let mut root = item;
        while self.parent[root] != root {
            root = self.parent[root];
        }
        self.parent[item] = root;
        root
    }

    #[specula::action(a in 0..4, b in 0..4)]
    pub fn join(&mut self, a: usize, b: usize) -> bool {
        let [a, b] = [a, b].map(|item| self.root(item));
        if a != b {
            self.parent[a.max(b)] = a.min(b);
            self.count -= 1;
        }
        a != b
    }

    #[specula::invariant]
    fn count_is_of_roots(&self) -> bool {
        self.count == self.parent.iter().enumerate().filter(|&(item, &parent)| item == parent).count()
    }
}
